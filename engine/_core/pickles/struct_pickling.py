"""Pickles of a script's msgspec.Struct classes.

cloudpickle makes an empty class and then sets its attributes, but a Struct has to be made with its fields and options.
"""

import inspect
from contextlib import suppress
from functools import partial
from typing import Any, get_type_hints

import msgspec

_OPTIONS = (
    *("frozen", "eq", "order", "array_like", "gc", "weakref", "dict", "cache_hash"),
    *("omit_defaults", "repr_omit_defaults", "forbid_unknown_fields", "tag", "tag_field"),
)


def with_fields(cls: Any, reduced: tuple[Any, ...]) -> tuple[Any, ...]:
    """Return what cloudpickle has `reduced` the class to, with a maker in place of its metaclass.

    This alone knows the shape of that result, which is private to cloudpickle.
    """
    make, (metaclass, *arguments), (attributes, slots), *rest = reduced
    names, annotations = cls.__struct_fields__, inspect.get_annotations(cls)
    stored_as = dict(zip(names, cls.__struct_encode_fields__, strict=True))
    defaults = dict(zip(reversed(names), reversed(cls.__struct_defaults__), strict=False))
    fields = {
        name: {"name": stored_as[name], **_default(defaults.get(name, msgspec.NODEFAULT))}
        for name in annotations
        if name in names
    }
    options = {name: getattr(cls.__struct_config__, name) for name in _OPTIONS}
    options["tag"] = False if options["tag"] is None else options["tag"]  # None would mean the base's.
    options["kw_only"] = not fields.keys() <= set(cls.__match_args__)
    with suppress(NameError):  # A worker has none of the script's names to resolve them with.
        hints = get_type_hints(cls, include_extras=True)
        attributes["__annotations__"] = {name: hints[name] for name in annotations}
    attributes.pop("__msgspec_cache__", None)
    maker = partial(_make, metaclass, fields, options, "__post_init__" in attributes, attributes.get("__orig_bases__"))
    return make, (maker, *arguments), (attributes, slots), *rest


def _default(default: Any) -> dict[str, Any]:
    kind = type(default)
    is_factory = kind.__name__ == "Factory" and kind.__module__.startswith("msgspec")
    return {"default_factory": default.factory} if is_factory else {"default": default}


def _make(
    metaclass: Any,
    fields: dict[str, dict[str, Any]],
    options: dict[str, Any],
    has_post_init: bool,
    generic_bases: object,
    name: str,
    bases: tuple[type, ...],
    namespace: dict[str, Any],
) -> Any:
    namespace |= {field: msgspec.field(**settings) for field, settings in fields.items()}
    namespace["__annotations__"] = dict.fromkeys(fields, Any)
    if has_post_init:  # msgspec keeps the hook that it finds now, and the real one is set later.
        namespace["__post_init__"] = lambda self: type(self).__post_init__(self)
    if generic_bases:
        namespace["__orig_bases__"] = generic_bases
    return metaclass(name, bases, namespace, **options)

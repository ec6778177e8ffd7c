"""Which of the standard library's types and functions compiled code may call on.

A record may be run twice, first compiled and then interpreted. So whatever compiled code calls must change nothing,
and must run no code of the user's. The names are given as text, so that this imports none of their modules.
"""

from collections.abc import Iterable
from itertools import chain
from types import BuiltinFunctionType, FunctionType
from typing import Any

IMMUTABLE, HOLDER, MUTABLE = "immutable", "immutable, but holds other objects", "mutable"
OF_A_ZONE = "immutable, and as plain as its tzinfo"


def _names(**by_module: str) -> set[tuple[str, str]]:
    return {(module.replace("__", "."), name) for module, names in by_module.items() for name in names.split()}


_KINDS = {
    **dict.fromkeys(
        _names(
            builtins="str bytes int float bool complex NoneType range",
            datetime="date timedelta timezone IsoCalendarDate",
            calendar="_localized_day _localized_month",
            decimal="Decimal",
            zoneinfo="ZoneInfo",
            time="struct_time",
            re="Pattern Match RegexFlag",
            urllib__parse="DefragResult ParseResult SplitResult",
            _hashlib="HASH",
            _blake2="blake2b blake2s",
            fractions="Fraction",
            ipaddress="IPv4Address IPv6Address IPv4Network IPv6Network",
            uuid="UUID",
        ),
        IMMUTABLE,
    ),
    **dict.fromkeys(_names(builtins="tuple frozenset type"), HOLDER),
    **dict.fromkeys(_names(datetime="datetime time"), OF_A_ZONE),
    **dict.fromkeys(_names(builtins="list dict set", collections="Counter OrderedDict"), MUTABLE),
}

_READING_METHODS = frozenset(
    {"copy", "count", "index", "get", "most_common", "total", "isdisjoint", "issubset", "issuperset"}
    | {"union", "intersection", "difference", "symmetric_difference"}
)
_CHANGING_METHODS = frozenset({"update", "clear_cache", "mro"})  # Of the types that are otherwise immutable.

SLOW_ATTRIBUTES = frozenset({"hostname", "port", "username", "password", "is_private", "is_global"})
"""Properties of IMMUTABLE types that take Python a microsecond or more."""

# These are written in Python, and nothing but their arguments decides their results.
_WORTH_REMEMBERING = _names(
    urllib__parse="parse_qs parse_qsl quote quote_plus unquote unquote_plus urldefrag urljoin urlparse urlsplit",
    ipaddress="ip_address IPv4Address IPv6Address ip_network IPv4Network IPv6Network",
    calendar="monthrange weekday",
    email__utils="parseaddr parsedate_to_datetime",
    posixpath="basename dirname normpath split splitext",
    fnmatch="fnmatch fnmatchcase",
    html="unescape",
    re="compile escape",
    string="capwords",
)
_FUNCTIONS = _WORTH_REMEMBERING | _names(
    builtins="abs ascii bin bytes chr complex divmod float format frozenset hash hex int isinstance oct ord pow repr "
    "round str type",
    re="findall fullmatch match search split sub subn",
    json="dumps loads",
    datetime="date datetime time timedelta timezone",
    decimal="Decimal",
    time="gmtime localtime mktime strftime strptime",
    zoneinfo="ZoneInfo",
    calendar="isleap timegm",
    fractions="Fraction",
    uuid="UUID uuid3 uuid5",
    urllib__parse="urlencode urlunparse urlunsplit",
    _hashlib="openssl_md5 openssl_sha1 openssl_sha224 openssl_sha256 openssl_sha384 openssl_sha512 openssl_sha3_256",
    _blake2="blake2b blake2s",
    hashlib="__hash_new",
    hmac="digest",
    _bisect="bisect_left bisect_right",
    _struct="pack unpack",
    zlib="adler32 crc32",
    binascii="crc32 hexlify unhexlify",
    base64="b16encode b32encode b64decode b64encode urlsafe_b64decode urlsafe_b64encode",
    html="escape",
    posixpath="join",
    textwrap="shorten",
    statistics="correlation covariance fmean geometric_mean harmonic_mean mean median median_high median_low mode "
    "multimode pstdev pvariance quantiles stdev variance",
)
_DESCRIBING = frozenset(
    {"__module__", "__doc__", "__slots__", "__dict__", "__match_args__", "__annotations__", "__orig_bases__"}
    | {"__firstlineno__", "__static_attributes__", "__annotate_func__", "__annotations_cache__", "__classdictcell__"}
)
_PURE_MODULES = frozenset({"math", "unicodedata"})


def kind_of(cls: type) -> str | None:
    """One of the four kinds for a plain type of the library's, and None for any other."""
    return _KINDS.get((cls.__module__, cls.__qualname__))


def is_named_tuple(cls: object) -> bool:
    """Whether it is a class of named tuples that are made and used as tuples are, whatever other methods it has."""
    if type(cls) is not type or not issubclass(cls, tuple) or not hasattr(cls, "_fields"):
        return False
    return all(
        name in _DESCRIBING or _is_from_namedtuple(entry)
        for base in cls.__mro__[:-2]
        for name, entry in vars(base).items()
        if name.startswith("__") or name in ("_make", "_replace", "_asdict")
    )


def _is_from_namedtuple(entry: object) -> bool:
    name = library_name(getattr(entry, "__func__", entry))
    return name is not None and name[0].startswith(("collections", "namedtuple_"))


def kind_of_named_tuple(cls: type) -> str | None:
    """HOLDER if it is one, and if reading an attribute runs no code of the user's."""
    entries = (entry for base in cls.__mro__ for entry in vars(base).values())
    return HOLDER if is_named_tuple(cls) and not any(isinstance(entry, property) for entry in entries) else None


def parts_of(holder: Any) -> Iterable[object]:
    """The objects that a HOLDER or a MUTABLE refers to."""
    if isinstance(holder, dict):
        return chain(holder, holder.values())
    if isinstance(holder, type):
        return () if kind_of(holder) else (object(),)
    return holder  # type: ignore[no-any-return]


def is_pure_method(cls: type, name: str) -> bool:
    """Whether that method of a plain type, or of its instances, changes nothing."""
    kind = kind_of(cls)
    if kind is None or cls is type or (name.startswith("_") and name != "_replace"):
        return False
    return name in _READING_METHODS if kind is MUTABLE else name not in _CHANGING_METHODS


def library_name(function: object) -> tuple[str, str] | None:
    """The module and the name that a function or a class was defined with. A wrapper cannot borrow them."""
    if isinstance(function, FunctionType):
        return function.__globals__.get("__name__", ""), function.__code__.co_qualname
    if isinstance(function, BuiltinFunctionType) and isinstance(function.__self__, type):
        return function.__self__.__module__, function.__qualname__
    if isinstance(function, BuiltinFunctionType | type):
        return function.__module__, function.__qualname__
    if (type(function).__module__, type(function).__name__) == ("functools", "_lru_cache_wrapper"):
        return library_name(getattr(function, "__wrapped__", None))
    return None


def is_pure_function(function: object) -> bool:
    """Whether calling it on plain arguments changes nothing."""
    name = library_name(function)
    if name is None:
        return False
    if isinstance(function, BuiltinFunctionType) and isinstance(function.__self__, type):
        return is_pure_method(function.__self__, function.__name__)
    return name in _FUNCTIONS or (name[0] in _PURE_MODULES and isinstance(function, BuiltinFunctionType))


def is_worth_remembering(function: object) -> bool:
    """Whether a pure function is slow, and always gives the same for the same arguments."""
    return library_name(function) in _WORTH_REMEMBERING

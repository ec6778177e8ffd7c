"""The native mapper that picks fields."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from engine._core.sinks.sink import Sink
from engine.context import Context
from engine.errors import InputError, JobError
from engine.formats.tables.columns import is_label
from engine.formats.tables.header import index_of
from engine.formats.tables.reader import Layout, layout_of
from engine.lib._selection import FieldSelector, Shape
from engine.mapper import SinkMapper

Field: TypeAlias = "int | str | slice[Any, Any, Any]"
Chosen: TypeAlias = "Field | Sequence[Field] | None"
_Choice: TypeAlias = tuple[Shape, list[tuple[int, int | None]]]


class Fields(SinkMapper[Any, Any, Any, Any]):
    """A native mapper that gives (key, value) made of some fields of each record, as in `Fields("shop", "cents")`.

    A record is a table's tuple or list, or a line that is cut at the separator.

    key, value: one field, by its name or its index from 0; or a slice or a list of these, which gives a tuple; or None.
        Default for `value`: None.
    separator: where a line is cut. Default: a tab.
    join: whether several fields are joined by the separator, as in Hadoop's field selection. One that the record lacks
        is then empty, and an open slice stops at the last that is not. Default: False.
    with_key: whether the record's key and value are cut together, as if the separator stood between. Default: False.
    """

    def __init__(
        self,
        key: Chosen,
        value: Chosen = None,
        *,
        separator: str | bytes = "\t",
        join: bool = False,
        with_key: bool = False,
    ) -> None:
        if not isinstance(separator, str | bytes) or not separator:
            raise JobError(f"the separator must be some text or bytes, not {separator!r:.80}")
        self.key, self.value, self.join, self.with_key = key, value, join, with_key
        self.separator = separator.encode("utf-8", "surrogatepass") if isinstance(separator, str) else separator
        if join and key is None:
            raise JobError("with join=True the key must be some fields; [] gives an empty one")
        for field in (*_listed(key), *_listed(value)):
            if not (is_label(field) or _is_range(field)):
                raise JobError(f"a field is a name, an index from 0 or a slice of such indexes; not {field!r:.80}")

    def __mrengine_open__(self, out: Sink, context: Context) -> Sink:
        by_name = any(isinstance(field, str) for field in (*_listed(self.key), *_listed(self.value)))
        last: Layout | None = None

        def choose() -> list[_Choice] | None:
            nonlocal last
            if by_name:
                if (layout := layout_of(context)) is None or not layout.labels:
                    raise JobError("Fields knows names only in a CSV or delimited input with columns= or header=True")
                if layout is last:
                    return None
                last = layout
            try:
                return [self._choice(chosen, last.labels if last else ()) for chosen in (self.key, self.value)]
            except InputError as error:
                error.path = context.split.path
                raise

        def too_short(offset: int, width: int, wanted: int, record: Any) -> None:
            what = f"this record has {width} field{'s' * (width != 1)}, and Fields needs {wanted}; check the separator"
            context.bad_record(InputError(what, record=record), offset if offset >= 0 else None)
            context.meter.records_read -= 1  # Its reader has counted it too.

        return FieldSelector(context.meter, out, self.separator, self.with_key, by_name, choose, too_short)

    def _choice(self, chosen: Chosen, labels: Sequence[object]) -> _Choice:
        ranges: list[tuple[int, int | None]] = []
        for field in _listed(chosen):
            if not isinstance(field, slice):
                index = index_of(field, labels) if isinstance(field, str) else field
                ranges.append((index, index + 1))
            elif field.stop is None or field.stop > (field.start or 0):
                ranges.append((field.start or 0, field.stop))
        if chosen is None:
            return Shape.NOTHING, ranges
        return Shape.JOINED if self.join else Shape.ONE if isinstance(chosen, int | str) else Shape.SEVERAL, ranges


def _listed(chosen: Any) -> list[Any]:
    return [] if chosen is None else list(chosen) if isinstance(chosen, list | tuple | range) else [chosen]


def _is_range(field: object) -> bool:
    return (
        isinstance(field, slice)
        and field.step is None
        and all(end is None or (isinstance(end, int) and is_label(end)) for end in (field.start, field.stop))
    )

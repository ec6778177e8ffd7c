"""A reducer's `values`, which `runtime/reducing.pyx` reads."""

from contextlib import suppress

from engine.jit.frontend.flow import NO_VALUE, Flow, Label, PathEnds, integer
from engine.jit.frontend.ir import VALUE_BYTES, Operand
from engine.jit.frontend.symbols import Body, Data, Lazy, Symbol, Tuple
from engine.jit.frontend.types import ANY, FLOAT, INT, LIST, NONE, NUMBERS, TUPLE, Type
from engine.jit.runtime.machine import OTHER_TYPES
from engine.jit.runtime.reducing import MAX_FIELDS

_LEFT, _HAS_ENDED = 0, 8  # Places in the runtime's Reader.
_TURNS_FOR_A_VALUE = 64


class Values(Lazy):
    """Unlike other iterators it can be used again, since its position is kept while the code runs."""

    def __init__(self, flow: Flow, reader: Operand, item: Type) -> None:
        super().__init__(flow.unique("values"), self._run)
        self._flow, self.reader, self._item = flow, integer(reader), item
        flow.variables[self.token] = NO_VALUE
        flow.allow_turns(flow.code.calculate("mul", self._load(_LEFT), _TURNS_FOR_A_VALUE))

    def _load(self, field: int) -> Operand:
        return self._flow.code.load(self._flow.code.pointer(self.reader.word), field)

    def start(self) -> None:
        """Only the interpreter can tell whether a pass that starts after the end is a mistake."""
        self._flow.require(self._flow.code.compare("eq", self._load(_HAS_ENDED), 0))

    def as_list(self) -> Data:
        self.start()
        return self._flow.operate_surely("list_values", self.reader, gives=Type(LIST, self._item))

    def total(self, start: Data) -> Data:
        """`sum(values, start)`, where `start` is an int."""
        self.start()
        gives = Type(INT | self._item.kinds & FLOAT) if self._item.is_only(NUMBERS) else ANY
        return self._flow.operate_surely("sum_values", self.reader, start, gives=gives)

    def _run(self, body: Body) -> None:
        flow, end = self._flow, Label()
        flow.variables[self.token] = NO_VALUE
        self.start()

        def turn() -> None:
            flow.when(flow.code.compare("eq", self._load(_LEFT), 0), lambda: flow.jump(end))
            body(self._next())

        flow.loop(turn)
        flow.arrive(end)
        flow.code.store(1, flow.code.pointer(self.reader.word), _HAS_ENDED)

    def _next(self) -> Symbol:
        flow, fields = self._flow, self._item.fields
        if self._item.kinds != TUPLE or not fields or len(fields) > MAX_FIELDS:
            value = flow.operate_surely("next_value", self.reader)
            return flow.check(value.head, value.word, self._item, OTHER_TYPES)
        value = flow.operate_surely("next_fields", self.reader, integer(len(fields)), gives=Type(TUPLE | NONE))
        flow.require(flow.has_kind(value, TUPLE), OTHER_TYPES)
        code, items = flow.code, flow.code.pointer(value.word)
        places = [
            (code.load(items, i * VALUE_BYTES), code.load(items, i * VALUE_BYTES + 8)) for i in range(len(fields))
        ]
        return Tuple([flow.check(*place, guess, OTHER_TYPES) for place, guess in zip(places, fields, strict=True)])

    def emit(self, key: Data, value: Data) -> None:
        """A reducer may give more pairs than can wait, and then those so far are passed on."""
        flow, refused, end = self._flow, Label(), Label()
        with flow.handled_by(refused):
            flow.walk(lambda: flow.operate("emit", key, value, gives=Type(NONE)), end)
        with suppress(PathEnds):
            flow.arrive(refused)
            flow.operate_surely("pass_early", self.reader, gives=Type(NONE))
            flow.jump(end, flow.operate_surely("emit", key, value, gives=Type(NONE)))
        flow.arrive(end)

"""A reducer's `values`, which `runtime/reducing.pyx` reads."""

from collections.abc import Hashable
from contextlib import suppress

from engine.jit.emitting.flow import NO_VALUE, Flow, Label, PathEnds, integer
from engine.jit.emitting.ir import VALUE_BYTES, Condition, Operand
from engine.jit.emitting.symbols import Body, Data, Lazy, Symbol, Tuple
from engine.jit.emitting.types import ABSENT, ANY, FLOAT, INT, LIST, NONE, NUMBERS, TEXTS, TUPLE, Type
from engine.jit.runtime import numbers, reducing, texts
from engine.jit.runtime.machine import OTHER_TYPES

_LEFT, _HAS_ENDED = 0, 8  # Places in the runtime's Reader.
_ARENA_TOP = 16  # In the Frame.
_TURNS_FOR_A_VALUE = 64
_IN_REGISTERS = ABSENT | NONE | NUMBERS
_FREES, _NEVER_FREES = "each turn over the values frees its memory", "no turn over the values frees its memory"
_TAKING_NO_MEMORY = {"emit", "compare", "truth", "length", *reducing.OPERATIONS}
_READING = {*_TAKING_NO_MEMORY, *numbers.OPERATIONS, *texts.OPERATIONS}
_READING |= {"copy_as", "contains", "get", "get_item", "get_slice", "concatenate", "multiply", "add_counters", "join"}


class Values(Lazy):
    """Unlike other iterators it can be used again, since its position is kept while the code runs."""

    def __init__(self, flow: Flow, reader: Operand, item: Type) -> None:
        super().__init__(flow.unique("values"), self._run, self._step)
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
            before, top = dict(flow.variables), flow.code.load("%frame", _ARENA_TOP)
            body(self._step(end))
            if _FREES in flow.guesses:
                self._free_turn(before, top)

        flow.loop(turn)
        flow.arrive(end)

    def _step(self, end: Label) -> Symbol:
        flow = self._flow

        def finish() -> None:
            flow.code.store(1, flow.code.pointer(self.reader.word), _HAS_ENDED)
            flow.jump(end)

        flow.when(flow.code.compare("eq", self._load(_LEFT), 0), finish)
        return self._next()

    def _free_turn(self, before: dict[Hashable, Symbol], top: Operand) -> None:
        """Give back a turn's memory, unless a variable holds something new from it, or a list that `+=` may extend."""
        flow, code = self._flow, self._flow.code
        is_unused: Condition = True
        pending = [(old, flow.variables.get(name, old)) for name, old in before.items()]
        while pending:
            old, new = pending.pop()
            if isinstance(old, Tuple) and isinstance(new, Tuple) and len(old.items) == len(new.items):
                pending += zip(old.items, new.items, strict=True)
            elif isinstance(old, Data) and isinstance(new, Data) and old.word != "%key.word":
                is_same = code.both(code.compare("eq", old.head, new.head), code.compare("eq", old.word, new.word))
                is_new = code.both(code.negate(is_same), code.negate(flow.has_kind(new, _IN_REGISTERS)))
                is_unused = code.both(is_unused, code.negate(is_new))
                is_unused = code.both(is_unused, flow.has_kind(old, _IN_REGISTERS | TEXTS))
            elif new is not old:
                return
        code.store(code.select(is_unused, top, code.load("%frame", _ARENA_TOP)), "%frame", _ARENA_TOP)

    def review_freeing(self) -> None:
        """Turns may free their memory if no operation of the whole program adds to a container."""
        flow = self._flow
        operations = {key for key in flow.constants if isinstance(key, str)}
        has_objects = any(each.stays_object and each.binding is not None for _, each in flow.constants.values())
        takes_memory = not (operations <= _TAKING_NO_MEMORY and self._is_flat())
        if operations <= _READING and not has_objects:
            if takes_memory and not (flow.is_stale or _NEVER_FREES in flow.guesses):
                flow.revise(_FREES)
        elif flow.guesses.pop(_FREES, False):
            flow.revise(_NEVER_FREES)

    def _is_flat(self) -> bool:
        fields = self._item.fields if self._item.kinds == TUPLE and self._item.fields else [self._item]
        return all(field.is_only(_IN_REGISTERS | TEXTS) for field in fields)

    def _next(self) -> Symbol:
        flow, fields = self._flow, self._item.fields
        if self._item.kinds != TUPLE or not fields or len(fields) > reducing.MAX_FIELDS:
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

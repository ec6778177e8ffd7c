"""Translates a row of mappers, or another function of a job, into one function that takes one record."""

import ast
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from engine.jit.bindings import Bindings
from engine.jit.emitting.flow import KEEPS_STATE, NONE_VALUE, Flow, PathEnds, TooLarge, assume, integer
from engine.jit.emitting.symbols import Callee, Data, Fields, Known, Lazy, Symbol, Tuple
from engine.jit.emitting.types import INTS, LIST, NONE, TUPLE, Type
from engine.jit.emitting.values import Values
from engine.jit.frontend import state
from engine.jit.frontend.iteration import for_each, readable, unpack
from engine.jit.frontend.names import Names
from engine.jit.frontend.operators import compare
from engine.jit.frontend.source import Sources
from engine.jit.frontend.statements import Default, Function, PairTaker, parameters_with_defaults
from engine.jit.policy import Role
from engine.jit.program import Mapping, Program, Site
from engine.jit.runtime.lookups import FIELD, ITEM
from engine.jit.runtime.machine import DONE, OTHER_TYPES

_MAX_PASSES = 20


def translate(
    mappings: Sequence[Mapping],
    record: tuple[Type, Type],
    sources: Sources,
    is_set_up: bool = True,
    role: Role = Role.MAPPER,
) -> Program:
    """The program for records of that type. If it could finish no record that gives anything, it has no code."""
    guesses: dict[Hashable, Any] = {}
    for _ in range(_MAX_PASSES):
        translation = _Pass(mappings, sources, Flow(guesses), is_set_up)
        flow = translation.flow
        try:
            translation.emit(record, role)
        except TooLarge:
            break
        if not flow.is_stale:
            sites, constants = list(flow.sites), [constant for _, constant in flow.constants.values()]
            gives = not flow.constants.keys().isdisjoint(("emit", "increment", "write", "keep_state"))
            is_useful = translation.can_finish and (gives or not any(site.is_certain for site in sites))
            code = flow.code.text() if is_useful else None
            return Program(code, constants, sites, translation.bindings, KEEPS_STATE in guesses)
    return Program(None, [], [Site("", 0, "its size", True)], translation.bindings)


class _Pass:
    def __init__(self, mappings: Sequence[Mapping], sources: Sources, flow: Flow, is_set_up: bool) -> None:
        self.flow, self._mappings, self._sources = flow, mappings, sources
        self.bindings = Bindings(mappings)
        self._names = Names(flow, self.bindings, self._inline, is_set_up)
        self.can_finish = False
        self._values: Values | None = None
        self._only_key: Data | None = None

    def emit(self, record: tuple[Type, Type], role: Role) -> None:
        flow = self.flow
        with suppress(PathEnds):
            state.start(flow)
            key = flow.check("%key.head", "%key.word", record[0], OTHER_TYPES)
            if role is Role.MAPPER:
                self._map(0, key, flow.check("%value.head", "%value.word", record[1], OTHER_TYPES))
            elif role in (Role.REDUCER, Role.COMBINER):
                self._values = Values(flow, "%value.word", record[1])
                self._only_key = key if role is Role.COMBINER else None
                self._map(0, key, self._values)
            else:
                self._give_result(key, role)
            self.can_finish = True
            flow.leave(DONE)
        if self._values is not None:
            self._values.review_freeing()

    def _give(self, key: Symbol, value: Symbol) -> None:
        flow = self.flow
        if self._only_key is not None and key is not self._only_key:
            with flow.handled_by(None):
                flow.require(compare(flow, ast.Eq, key, self._only_key))
            key = self._only_key
        if self._values is None:
            flow.operate_surely("emit", readable(flow, key), readable(flow, value), gives=NONE_VALUE.type)
        else:
            self._values.emit(readable(flow, key), readable(flow, value))

    def _give_result(self, key: Symbol, role: Role) -> None:
        function = self._names.symbol(0)
        assert isinstance(function, Callee)
        if role is Role.PARTITIONER:
            chosen = function.call([key, integer("%value.word")], {})
            self._give(self.flow.narrow(self.flow.data(chosen), INTS), NONE_VALUE)
            return
        from engine.jit.frontend.key_functions import pairs_of_order

        for pair in pairs_of_order(self.flow, function, key):
            self._give(*pair)

    def _map(self, index: int, key: Symbol, value: Symbol) -> None:
        flow = self.flow
        if index == len(self._mappings):
            self._give(key, value)
            return
        function, context = self._names.symbol(2 * index), self._names.symbol(2 * index + 1)
        assert isinstance(function, Callee)
        take_pair = partial(self._take_pair, index + 1)
        taker = PairTaker(take_pair, partial(self._take_result, take_pair), index + 1 == len(self._mappings))
        flow.takes_result = taker
        try:
            result = function.call([key, value] if context is NONE_VALUE else [key, value, context], {})
        finally:
            flow.takes_result = None
        taker.take_result(result)

    def _take_result(self, take_pair: Any, result: Symbol) -> None:
        flow = self.flow
        if isinstance(result, Lazy):
            for_each(flow, result, take_pair)
        else:
            data = flow.narrow(flow.data(result), LIST | NONE)
            flow.when(flow.has_kind(data, LIST), lambda: for_each(flow, assume(data, LIST), take_pair))

    def _take_pair(self, index: int, pair: Symbol) -> None:
        if not isinstance(pair, Tuple | Fields):
            pair = self.flow.narrow(self.flow.data(pair), TUPLE | LIST)
        self._map(index, *unpack(self.flow, pair, 2))

    def _inline(self, function: Known, arguments: list[Symbol], named: dict[str, Symbol]) -> Symbol:
        flow, bindings, live = self.flow, self.bindings, function.live
        code = bindings.pin(bindings.follow(FIELD, function.binding, "__code__"))
        is_library = self._sources.is_library(code.co_filename)
        definition = None if is_library else self._sources.definition_of(live)
        if definition is None:
            if flow.place[1] is None:
                flow.place = code.co_filename, _Line(code.co_firstlineno)
            flow.give_up(f"a call of `{code.co_name}`" + ("" if is_library else ", whose source is missing or changed"))
        by_place = bindings.follow(FIELD, function.binding, "__defaults__")
        by_name = bindings.follow(FIELD, function.binding, "__kwdefaults__")
        names = parameters_with_defaults(definition, len(live.__defaults__ or ()))
        defaults: dict[str, Default] = {
            **{name: partial(self._names.look_up, ITEM, by_place, index) for index, name in enumerate(names)},
            **{name: partial(self._names.look_up, ITEM, by_name, name) for name in live.__kwdefaults__ or ()},
        }
        return Function(flow, self._names, definition, function, defaults).call(arguments, named)


class _Line:
    def __init__(self, lineno: int) -> None:
        self.lineno = lineno

"""Compiles a stage's functions in a worker, and keeps the program in use for as long as it holds and pays."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any, NamedTuple

from engine._core.sinks.sink import Sink
from engine.context import MAX_COUNTERS, Context
from engine.errors import describe
from engine.jit.emitting.types import ANY, NONE, Type, tuple_type, type_of_sample, union
from engine.jit.frontend.source import Sources
from engine.jit.frontend.translation import translate
from engine.jit.policy import JitPlan, Role, When
from engine.jit.program import Mapping, Program
from engine.jit.race import Race
from engine.jit.runtime import (
    bridge,
    comparing,
    mappings,
    numbers,
    output,
    reducing,
    sequences,
    sorting,
    state,
    tables,
    texts,
)
from engine.jit.runtime.executable import Executable
from engine.jit.runtime.machine import COUNTER_LIMIT, FIRST_SITE, OTHER_TYPES, Machine, Workspace
from engine.jit.runtime.samples import Samples

_MAX_TRANSLATIONS = 8
_REDUCER_MEMORY = 4  # Times a mapper's, since the map task's buffers are gone by then.
_ADDRESSES = {
    name: address
    for module in (bridge, comparing, mappings, numbers, output, reducing, sequences, sorting, state, tables, texts)
    for name, address in module.OPERATIONS.items()
}


def _type_of(sample: object) -> Type:
    if isinstance(sample, Samples):
        return reduce(union, map(_exact_type, sample)) if sample else ANY
    return type_of_sample(sample)


def _exact_type(value: object) -> Type:
    """With several samples at hand, a field is taken to be missing only if it is in one of them."""
    guess = type_of_sample(value)
    if type(value) is tuple and guess.fields:
        return tuple_type([Type(NONE) if field is None else type_of_sample(field, 1) for field in value])
    return Type(NONE) if value is None else guess


class Surroundings(NamedTuple):
    """What compiled code is placed between."""

    context: Context
    out: Sink | None
    is_last: bool
    """No native mapper comes after them."""
    only_numbers: bool
    """`out` adds the values up."""
    settle: Callable[[], None] | None
    """Lets counts and writes stand, in a job that could otherwise take them back with a skipped record."""
    compile_function: Callable[[str], bytes | str]
    returns: Counter[str]
    """Counts the records that are left to the interpreter, by the reason."""
    tells_copies: bool = False
    """The interpreter's pairs would not be stored exactly once on their way, which changes some objects."""


class Compiler:
    """The compiled form of one input's mappers, or of another function. It outlasts the copies that a worker makes."""

    def __init__(self, plan: JitPlan, role: Role = Role.MAPPER) -> None:
        self.role = role
        self.sources = Sources(plan.sources)
        self.workspace = Workspace(plan.memory * (_REDUCER_MEMORY if role is Role.REDUCER else 1))
        self.race = Race(is_forced=plan.when is When.ALWAYS)
        self.program: Program | None = None
        self.executable: Executable | None = None
        self.record: tuple[Type, Type] | None = None
        self.refusal = ""
        """Why there is no executable."""
        self.faults = 0
        self._translations_left = _MAX_TRANSLATIONS

    def prepare(self, mappings: Sequence[Mapping], record: tuple[Type, Type], around: Surroundings) -> bool:
        """Have `executable` fit these mappers and records. Returns false if they are left to the interpreter."""
        if self.program is None or record != self.record or not self.program.bindings.retrace(mappings):
            if not self._translations_left:
                self.refusal = self.refusal or "names that keep changing their types"
                return False
            self._translations_left -= 1
            try:
                self._compile(mappings, record, around)
            except Exception as error:
                self.program, self.executable, self._translations_left = None, None, 0
                self.refusal = f"a fault in the compiler ({describe(error)})"
                self.faults += 1
        return self.executable is not None

    def widened(self, record: tuple[Any, Any]) -> tuple[Type, Type]:
        """The types to compile for, now that this record has been seen."""
        key, value = map(_type_of, record)
        if self.record is None:
            return key, value
        wider = union(self.record[0], key), union(self.record[1], value)
        return wider if self._translations_left else self.record

    def _compile(self, mappings: Sequence[Mapping], record: tuple[Type, Type], around: Surroundings) -> None:
        before = self.program
        self.program, self.record = translate(mappings, record, self.sources, role=self.role), record
        if self.program.code is None:
            self.executable, self.refusal = None, self.program.refusal
        elif before is None or before.code != self.program.code:
            machine_code = around.compile_function(self.program.code)
            if isinstance(machine_code, str):
                raise RuntimeError(machine_code)
            self.executable, self.refusal = Executable(machine_code), ""


class Supervisor:
    """Answers the calls of one `Machine`."""

    def __init__(self, compiler: Compiler, mappings: Sequence[Mapping], around: Surroundings) -> None:
        self._compiler, self._mappings, self._around = compiler, mappings, around
        self._reasons: list[str] = []
        self._pause_reason = "the interpreter was faster"
        self._explained_records = 0
        self._executable: Executable | None = None
        meter = around.context.meter
        self.machine = Machine(meter, around.out, around.is_last, around.only_numbers, self, compiler.workspace)
        self._resume()

    @contextmanager
    def parsing_json(self, shape: tuple[Any, ...]) -> Iterator[None]:
        """Meanwhile the records are lines of JSON, which the program parses before it maps them."""
        from engine.jit.library.json_lines import read_line

        mappings = self._mappings
        self._mappings = [Mapping(partial(read_line, shape), None), *mappings]
        try:
            yield
        finally:
            self._mappings = mappings

    def _resume(self) -> None:
        self.machine.is_paused = self._compiler.race.is_interpreting
        self._compiler.race.start_lap(self.machine)

    def prepare(self, record: tuple[Any, Any], has_other_types: bool) -> bool:
        """Install a program that holds for this record, or pause. Returns false if nothing is worth trying again."""
        compiler = self._compiler
        types = compiler.widened(record) if has_other_types or compiler.record is None else compiler.record
        if has_other_types and types == compiler.record:
            return False
        before, started = compiler.program, time.thread_time()
        if not (compiler.prepare(self._mappings, types, self._around) and self._install()):
            self.machine.is_paused = True
            self._pause_reason = compiler.refusal or "constants that are too large"
        if compiler.program is not before:
            compiler.race.leave_out(time.thread_time() - started)
        return True

    def _install(self) -> bool:
        program, self._executable = self._compiler.program, self._compiler.executable
        assert program is not None and self._executable is not None
        addresses = _ADDRESSES | {"emit": _ADDRESSES["emit_if_unchanged" if self._around.tells_copies else "emit"]}
        constants = [
            (addresses[operation], False)
            if operation
            else (literal if binding is None else program.bindings.objects[binding], stays_object)
            for literal, binding, stays_object, operation in program.constants
        ]
        self._reasons = ["a record that is too large, or a write that failed"] * FIRST_SITE + [*map(str, program.sites)]
        self._reasons[OTHER_TYPES] = "a record of other types"
        return self.machine.install(self._executable.address, constants, program.bindings.watched())

    @property
    def keeps_state(self) -> bool:
        return self._compiler.program is not None and self._compiler.program.keeps_state

    def returned(self, outcome: int) -> None:
        self._around.returns[self._reasons[outcome]] += 1
        self._explained_records += 1

    def review(self) -> None:
        """Called every few thousand records, and at the end."""
        machine = self.machine
        if paused := machine.records - machine.compiled_records - self._explained_records:
            self._around.returns[self._pause_reason] += paused
            self._explained_records += paused
        if self._compiler.executable is not None:
            self._compiler.race.end_lap(machine)
        self._resume()

    def may_count(self) -> bool:
        return self._around.context.counter_count() + COUNTER_LIMIT < MAX_COUNTERS

    def count(self, group: str, name: str, amount: int) -> None:
        self._around.context.increment(group, name, amount)
        if self._around.settle is not None:
            self._around.settle()

    def write(self, calls: list[tuple[Any, Any, Any]]) -> bool:
        """Make a finished record's writes. Returns false if one fails, which the interpreter is to report."""
        try:
            for call in calls:
                self._around.context.write(*call)
        except Exception:
            return False
        if self._around.settle is not None:
            self._around.settle()
        return True

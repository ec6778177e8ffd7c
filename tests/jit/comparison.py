"""Runs mappers with and without the compiler, with no job around them, and compares all that they do.

`python -m tests.jit.comparison FIRST COUNT` tries that many random programs. With `--quick` LLVM does not optimize
them, which takes less than half the time.
"""

import linecache
import signal
import sys
import warnings
from collections import Counter
from functools import cache
from unittest.mock import patch

from llvmlite import binding

from engine._core.calls.mapping import PythonMapper, RecordLoop
from engine._core.sinks.sink import CallingSink, Sink
from engine.context import Context
from engine.jit.backend import llvm
from engine.jit.policy import JitPlan, When
from engine.jit.program import Mapping
from engine.jit.runtime.sink import CompiledMapper
from engine.jit.supervisor import Compiler, Supervisor, Surroundings
from tests.jit.random_programs import PRELUDE, program

target_machine = cache(llvm.target_machine)


class NotingContext(Context):
    def __init__(self):
        super().__init__()
        self.writes = []

    def write(self, output_name, key, value):
        self.writes.append(ascii((output_name, key, value)))


def load(source, name, names=None):
    """The globals of a module that exists only as a notebook's cell does."""
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    names = dict(names or {})
    with warnings.catch_warnings(action="ignore"):
        exec(compile(source, name, "exec"), names)
    return names


def run(mappers, records, compiler=None, in_batches=False):
    """What happened, how many records ran compiled, and why the others did not."""
    context, events, returns = NotingContext(), [], Counter()
    head = out = CallingSink(context.meter, lambda key, value: events.append(ascii((key, value))))
    mappings = [Mapping(mapper, context if mapper.__code__.co_argcount == 3 else None) for mapper in mappers]
    for mapping in reversed(mappings):
        head = PythonMapper(context.meter, *mapping, head)
    head = RecordLoop(context.meter, head, [], lambda error, *record: events.append(ascii((error, record))), None)
    if compiler:
        compile_function = lambda code: llvm.compile_function(code, target_machine())  # noqa: E731
        around = Surroundings(context, out, True, False, None, compile_function, returns)
        machine = Supervisor(compiler, mappings, around).machine
        head = CompiledMapper(context.meter, machine, head)
    for key, value in records:
        if in_batches:
            Sink.put(head, key, value)
        else:
            head.put(key, value)
        out.flush()
    if compiler:
        head.flush()
        machine.release()
    return (events, context.writes, context.counters()), machine.compiled_records if compiler else 0, returns


def compare(make_mappers, records, sources=None, in_batches=False):
    """Asserts that both ways agree. Returns how many records ran compiled, and the reasons for the others."""
    compiler = Compiler(JitPlan(When.ALWAYS, {}, 1 << 20))
    compiler.sources = sources or compiler.sources
    expected, _, _ = run(make_mappers(), records)
    found, compiled, returns = run(make_mappers(), records, compiler, in_batches)
    assert not compiler.faults, compiler.refusal
    for got, wanted in zip(found, expected, strict=True):
        assert got == wanted, next(
            (pair for pair in zip(got, wanted, strict=False) if pair[0] != pair[1]), (got, wanted)
        )
    return compiled, returns or compiler.refusal


def calls_of_python(mappers, lines):
    """How often compiled code has Python do something for those records, besides handing each over."""
    made = []
    with patch(f"{__name__}.Supervisor", lambda *given, real=Supervisor: made.append(real(*given)) or made[0]):
        run(mappers, list(enumerate(lines)), Compiler(JitPlan(When.ALWAYS, {}, 1 << 20)))
    return made[0].machine.python_calls - len(lines)


def compare_random(seed):
    source, lines = program(seed)
    name = f"<program {seed}>"
    try:
        prelude = load(PRELUDE, "<prelude>")
        return compare(lambda: load(source, name, load_again(prelude))["MAPPERS"], list(enumerate(lines)))[0], len(
            lines
        )
    except AssertionError as error:
        raise AssertionError(f"seed {seed}: {error}\n{source}") from None
    finally:
        linecache.cache.pop(name, None)


def load_again(prelude):
    """A mapper may change the prelude's containers, so each run gets copies."""
    rates = {key: list(value) if isinstance(value, list) else value for key, value in prelude["RATES"].items()}
    return prelude | {"STOP": set(prelude["STOP"]), "NAMES": list(prelude["NAMES"]), "RATES": rates}


def compile_quickly(code, machine):
    with binding.parse_assembly(code, binding.create_context()) as module:
        module.triple = machine.triple
        module.verify()
        return llvm._link(_quick_machine(machine.triple).emit_object(module))


@cache
def _quick_machine(triple):
    return binding.Target.from_triple(triple).create_target_machine(opt=0, reloc="pic", codemodel="small")


class Endless(BaseException):
    pass


def _time_is_up(*_):
    raise Endless


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    if "--quick" in sys.argv:
        llvm.compile_function = compile_quickly
    totals = Counter()
    signal.signal(signal.SIGVTALRM, _time_is_up)
    for seed in range(first, first + count):
        signal.setitimer(signal.ITIMER_VIRTUAL, 2)
        try:
            compiled, records = compare_random(seed)
            totals.update(equal=1, compiled_programs=compiled > 0, compiled_records=compiled, records=records)
        except AssertionError as error:
            totals["unequal"] += 1
            print(error, flush=True)
        except Endless:
            totals["endless"] += 1
    print(dict(totals))
    sys.exit(totals["unequal"] > 0)

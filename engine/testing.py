"""Run a mapper, a reducer or a job on a list, for tests.

The real engine does the work, in the calling thread, so encoding, order and errors are those of any run.
No monitor watches it, so tests leave no record in the history.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Unpack

from engine.context import Context, Counters
from engine.errors import JobError, ShortTracebacks
from engine.formats.input import InputFormat, InputSplit
from engine.job import Job, JobOptions, Pipeline
from engine.mapper import K2, V2, MapperLike
from engine.plan.settings import Settings
from engine.process.signals import clean_termination
from engine.reducer import ReducerLike
from engine.result import Result
from engine.runtime.driver import JobRun

__all__ = ["Outcome", "run_job", "run_mapper", "run_reducer"]

Records = Iterable[str | bytes | tuple[Any, Any]]
"""Pairs, or lines, which get their byte offsets for keys. One string stands for its lines."""


@dataclass
class Outcome(Generic[K2, V2]):
    """What a test run gave: `pairs` is the list of (key, value), and `counters[group][name]` is an amount."""

    pairs: list[tuple[K2, V2]]
    counters: Counters
    _result: Result[K2, V2]

    def output(self, name: str) -> list[tuple[Any, Any]]:
        """Return the pairs that `context.write(name, ...)` wrote."""
        return list(self._result.output(name))


def run_job(job: Pipeline[K2, V2], records: Records) -> Outcome[K2, V2]:
    """Run a job or a pipeline over `records`, and return an Outcome. The job's own formats are not used.

    `records` holds (key, value) pairs, or lines, which get their byte offsets as keys. One string stands for its lines.
    """
    stages = list(job.stages)
    stages[0] = stages[0]._replace(input_format=_ListFormat())
    stages[-1] = stages[-1]._replace(output_format=None)
    run = JobRun(stages, _ListSplit(_as_pairs(records)), None, Settings.of({"workers": 0}))
    with ShortTracebacks(), clean_termination(run.state.stop):
        result: Result[K2, V2] = Result(run.run_here())
    return Outcome(list(result), result.counters, result)


def run_mapper(
    mapper: MapperLike[Any, Any, K2, V2], records: Records, **options: Unpack[JobOptions]
) -> Outcome[K2, V2]:
    """Map `records`, which are as for `run_job`, and return an Outcome with the pairs in the mapper's order.

    `options` are those of `Job`, such as `files`.
    """
    options["map_only"] = True
    return run_job(Job(mapper, **options), records)


def run_reducer(
    reducer: ReducerLike[Any, Any, K2, V2],
    pairs: Iterable[tuple[Any, Any]] | Mapping[Any, Iterable[Any]],
    **options: Unpack[JobOptions],
) -> Outcome[K2, V2]:
    """Group the pairs by key, reduce the keys in order, and return an Outcome.

    `pairs` holds (key, value) tuples, or maps each key to a list of values. `options` are those of `Job`, such as
    `sort_values`.
    """
    if isinstance(pairs, Mapping):
        pairs = [(key, value) for key, values in pairs.items() for value in values]
    return run_job(Job(None, reducer, **options), pairs)


def _as_pairs(records: Records) -> list[tuple[Any, Any]]:
    if isinstance(records, bytes):
        records = records.splitlines()
    # The text is cut as bytes, since str.splitlines() would end a line at more than LF, CRLF and CR.
    elif isinstance(records, str):
        records = [line.decode(errors="surrogatepass") for line in _encoded(records).splitlines()]
    pairs: list[tuple[Any, Any]] = []
    offset = 0
    for record in records:
        if isinstance(record, str | bytes):
            pairs.append((offset, record))
            offset += len(_encoded(record)) + 1
        elif isinstance(record, tuple) and len(record) == 2:
            pairs.append(record)
        else:
            raise JobError(f"a record must be a line or a (key, value) tuple, not {record!r:.80}")
    return pairs


def _encoded(line: str | bytes) -> bytes:
    return line.encode(errors="surrogatepass") if isinstance(line, str) else line


class _ListSplit(InputSplit):
    def __init__(self, records: list[tuple[Any, Any]]) -> None:
        super().__init__()
        self.records = records


class _ListFormat(InputFormat[Any, Any]):
    __mrengine_native__ = True  # It runs none of the user's code, so no failure is put down to it.

    def splits(self, inputs: Sequence[Any], split_size: int) -> Iterable[Any]:
        return inputs

    def reader(self, split: _ListSplit, context: Context) -> Iterable[tuple[Any, Any]]:
        return split.records

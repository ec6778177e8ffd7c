"""Hadoop's MapReduce model on one machine: all cores, bounded memory, one right answer."""

from typing import TYPE_CHECKING

from engine.lazy import exports

if TYPE_CHECKING:
    from engine.batch import Batch as Batch
    from engine.batch import BatchMapper as BatchMapper
    from engine.compiled import __version__ as __version__
    from engine.compiled import get_include as get_include
    from engine.context import Context as Context
    from engine.descending import Descending as Descending
    from engine.errors import Cancelled as Cancelled
    from engine.errors import EngineError as EngineError
    from engine.errors import InputError as InputError
    from engine.errors import JobError as JobError
    from engine.errors import OutputError as OutputError
    from engine.errors import TaskError as TaskError
    from engine.formats.input import Input as Input
    from engine.formats.input import InputFormat as InputFormat
    from engine.formats.input import InputSplit as InputSplit
    from engine.formats.input import RecordReader as RecordReader
    from engine.formats.output import OutputFormat as OutputFormat
    from engine.formats.output import OutputTask as OutputTask
    from engine.formats.output import RecordWriter as RecordWriter
    from engine.handle import JobHandle as JobHandle
    from engine.job import Job as Job
    from engine.job import Pipeline as Pipeline
    from engine.mapper import Mapper as Mapper
    from engine.mapper import chain as chain
    from engine.partitioner import Partitioner as Partitioner
    from engine.reducer import Reducer as Reducer
    from engine.result import Result as Result
    from engine.runtime.spark.runner import SparkRunner as SparkRunner
else:
    __getattr__, __all__ = exports(
        __name__,
        {
            "batch": "Batch BatchMapper",
            "compiled": "__version__ get_include",
            "context": "Context",
            "descending": "Descending",
            "errors": "Cancelled EngineError InputError JobError OutputError TaskError",
            "formats.input": "Input InputFormat InputSplit RecordReader",
            "formats.output": "OutputFormat OutputTask RecordWriter",
            "handle": "JobHandle",
            "job": "Job Pipeline",
            "mapper": "Mapper chain",
            "partitioner": "Partitioner",
            "reducer": "Reducer",
            "result": "Result",
            "runtime.spark.runner": "SparkRunner",
        },
    )

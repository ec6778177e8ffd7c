"""Hadoop's MapReduce model on one machine: all cores, bounded memory, one right answer."""

from engine.context import Context
from engine.descending import Descending
from engine.errors import Cancelled, EngineError, InputError, JobError, OutputError, TaskError
from engine.formats.input import Input, InputFormat, InputSplit, RecordReader
from engine.formats.output import OutputFormat, OutputTask, RecordWriter
from engine.handle import JobHandle
from engine.job import Job, Pipeline
from engine.mapper import Mapper, chain
from engine.partitioner import Partitioner
from engine.reducer import Reducer
from engine.result import Result

__all__ = [
    "Cancelled",
    "Context",
    "Descending",
    "EngineError",
    "Input",
    "InputError",
    "InputFormat",
    "InputSplit",
    "Job",
    "JobError",
    "JobHandle",
    "Mapper",
    "OutputError",
    "OutputFormat",
    "OutputTask",
    "Partitioner",
    "Pipeline",
    "RecordReader",
    "RecordWriter",
    "Reducer",
    "Result",
    "TaskError",
    "chain",
]

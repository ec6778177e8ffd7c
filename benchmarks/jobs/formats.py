"""Jobs over the input and output formats: formats.py INPUT OUTPUT JOB."""

import sys
from collections.abc import Callable
from typing import Any

from engine import Job, formats
from engine.lib import Count, Fields, Sum, Words


def converted(output_format: Any) -> Job[Any, Any]:
    return Job(input_format=formats.KeyValueTextInputFormat(), output_format=output_format, map_only=True)


JOBS: dict[str, Callable[[], Job[Any, Any]]] = {
    "json-in": lambda: Job(Fields(0, 1), Sum(), input_format=formats.JsonLinesInputFormat({"shop": str, "cents": int})),
    "json-out": lambda: converted(formats.JsonLinesOutputFormat()),
    "key-value": lambda: Job(reducer=Count(), input_format=formats.KeyValueTextInputFormat()),
    "wide-values": lambda: Job(input_format=formats.KeyValueTextInputFormat()),
    "gzip-out": lambda: converted(formats.TextOutputFormat(compression="gzip")),
    "sequence-in": lambda: Job(reducer=Count(), input_format=formats.SequenceFileInputFormat()),
    "sequence-out": lambda: converted(formats.SequenceFileOutputFormat(compression="snappy")),
    "n-lines": lambda: Job(Words(), Sum(), input_format=formats.NLineInputFormat(50_000)),
    "whole-files": lambda: Job(Words(), Sum(), input_format=formats.WholeFileInputFormat()),
}

if __name__ == "__main__":
    source, output, name = sys.argv[1:]
    JOBS[name]().run(source, output)

"""Jobs over the input and output formats: formats.py INPUT OUTPUT JOB."""

import sys
from collections.abc import Callable
from typing import Any

from engine import Job, formats
from engine.lib import Count, Fields, Sum

JOBS: dict[str, Callable[[], Job[Any, Any]]] = {
    "json-in": lambda: Job(Fields(0, 1), Sum(), input_format=formats.JsonLinesInputFormat({"shop": str, "cents": int})),
    "json-out": lambda: Job(
        input_format=formats.KeyValueTextInputFormat(), output_format=formats.JsonLinesOutputFormat(), map_only=True
    ),
    "key-value": lambda: Job(reducer=Count(), input_format=formats.KeyValueTextInputFormat()),
    "sequence": lambda: Job(reducer=Count(), input_format=formats.SequenceFileInputFormat()),
}

if __name__ == "__main__":
    source, output, name = sys.argv[1:]
    JOBS[name]().run(source, output)

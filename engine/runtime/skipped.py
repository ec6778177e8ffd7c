"""The list of the records that a job passed over."""

from collections.abc import Iterable
from itertools import groupby

from engine.formats.file_split import FileSplit
from engine.runtime.task import Skipped, with_lines

SKIPPED = "_skipped"


def in_order_with_lines(skipped: list[Skipped]) -> Iterable[Skipped]:
    for path, same_file in groupby(skipped, key=lambda record: record.path):
        # A reader finds its bad records a block ahead of the mapper.
        records = sorted(same_file, key=lambda record: record.offset or 0)
        yield from records if path is None else with_lines(records, FileSplit(path, 0, 0))


def json_lines(skipped: Iterable[Skipped]) -> bytes:
    import json

    def text(record: object) -> object:
        return record.decode(errors="backslashreplace") if isinstance(record, bytes) else record

    rows = ({"path": r.path, "line": r.line, "reason": r.reason, "record": text(r.record)} for r in skipped)
    return "".join(json.dumps(row) + "\n" for row in rows).encode()

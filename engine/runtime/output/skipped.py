"""The list of the records that a job passed over."""

from collections.abc import Iterable
from itertools import groupby

from engine.context import TASK_GROUP, Counters
from engine.formats.file_split import FileSplit
from engine.printable import printable
from engine.runtime.tasks.task import Skipped, with_lines

SKIPPED = "_skipped"


def in_order_with_lines(skipped: list[Skipped]) -> Iterable[Skipped]:
    for path, same_file in groupby(skipped, key=lambda record: record.path):
        # A reader finds its bad records a block ahead of the mapper.
        records = sorted(same_file, key=lambda record: record.offset or 0)
        yield from records if path is None else with_lines(records, FileSplit(path, 0, 0))


def skipped_notice(skipped: list[Skipped], counters: Counters) -> str:
    """Return a line for standard error. Even a script or a quiet command says that it left out some input."""
    notice = ""
    if skipped:
        first = skipped[0]
        place = ", ".join(filter(None, [first.path, f"line {first.line}" if first.line else "", first.reason[:200]]))
        notice += f"Skipped {len(skipped):,} bad record{'s' * (len(skipped) > 1)}; the first: {printable(place)}\n"
    # A table's reader only counts the rows that it passes over.
    if (rows := counters[TASK_GROUP]["MAP_SKIPPED_RECORDS"] - len(skipped)) > 0:
        notice += f'Skipped {rows:,} bad row{"s" * (rows > 1)} because of bad_rows="skip"\n'
    return notice


def json_lines(skipped: Iterable[Skipped]) -> bytes:
    import json

    def text(record: object) -> object:
        return record.decode(errors="backslashreplace") if isinstance(record, bytes) else record

    rows = ({"path": r.path, "line": r.line, "reason": r.reason, "record": text(r.record)} for r in skipped)
    return "".join(json.dumps(row) + "\n" for row in rows).encode()

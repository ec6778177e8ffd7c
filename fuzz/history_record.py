"""A job's record is refused with an EngineError, or is read to the same again once it has been written out."""

import json
from pathlib import Path

from engine import EngineError
from engine.monitor.history import parse_record
from fuzz.harness import run

SAMPLE = next((Path(__file__).parent.parent / "tests/history-format-1").glob("*/job.json")).read_bytes()


def test_one_input(data: bytes) -> None:
    at = int.from_bytes(data[:2]) % len(SAMPLE)
    for candidate in (data, SAMPLE[:at] + data[3:] + SAMPLE[at + int.from_bytes(data[2:3]) :]):
        try:
            record = parse_record(candidate)
        except EngineError:
            continue
        assert parse_record(json.dumps(record).encode()) == record


if __name__ == "__main__":
    run(test_one_input)

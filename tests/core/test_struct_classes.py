"""A script's msgspec.Struct classes reach worker processes whole."""

import subprocess
import sys

SCRIPT = """
from __future__ import annotations
import os, sys
from datetime import date
from typing import Generic, TypeVar
import msgspec
from engine import Job

T = TypeVar("T")

class Base(msgspec.Struct, frozen=True, rename="camel", kw_only=True, tag=True):
    user_id: int
    labels: list[str] = []

class Event(Base):
    on_day: date
    cause: Event | None = None

    def __post_init__(self):
        msgspec.structs.force_setattr(self, "user_id", abs(self.user_id))

    def year(self):
        return self.on_day.year

class Box(msgspec.Struct, Generic[T], array_like=True):
    item: T
    size: int = msgspec.field(default_factory=lambda: 3)

def parse(offset, line):
    event = msgspec.json.decode(line, type=Event)
    yield os.getpid(), (event, event.year(), msgspec.json.encode(Box(event)))

line = '{"type": "Event", "userId": -1, "onDay": "2020-01-01", "cause": {"userId": 2, "onDay": "2019-01-01"}}'
[(here, expected)] = parse(0, line)
with open(sys.argv[1], "w") as file:
    file.write(line + " " * 2_000_000)
[(there, found)] = Job(parse).run(sys.argv[1], workers=2)
assert there != here and found == expected and found[0].user_id == 1
"""


def test_a_scripts_structs_work_in_workers(tmp_path):
    subprocess.run([sys.executable, "-c", SCRIPT, tmp_path / "events"], check=True, timeout=60)

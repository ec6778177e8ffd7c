"""The shortcuts of the value codec and of the writers, against pickle and repr."""

import json
import math
import pickle
import random
import struct
import threading
from collections import OrderedDict
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import pytest

from engine import Job, TaskError
from engine._core.base.meter import Meter
from engine._core.calls.mapping import Holdback
from engine._core.pickles import pickling
from engine._core.sinks.sink import CallingSink
from engine.formats import JsonLinesOutputFormat
from engine.testing import run_job
from tests.support import ListFormat


def numbers(rng, count):
    for _ in range(count):
        near = 10.0 ** rng.randint(-6, 17) if rng.random() < 0.5 else 2.0 ** rng.randint(-16, 55)
        yield rng.choice([1, -1]) * rng.choice(
            [
                near,
                math.nextafter(near, rng.choice([0, math.inf])),
                near * rng.random(),
                round(near * rng.random(), rng.randint(0, 8)),
                rng.getrandbits(53) / 2 ** rng.randint(0, 8),  # some lie halfway between their shortest spellings
                struct.unpack("d", rng.randbytes(8))[0],
                0.0,
                rng.getrandbits(rng.randint(0, 63)),
                10 ** rng.randint(0, 18) - rng.randint(0, 1),
            ]
        )


def test_numbers_are_written_as_repr_spells_them(tmp_path):
    values = [-(2**63), 2**63 - 1, *numbers(random.Random(1), 60_000)]
    source = ListFormat([(0, value) for value in values], 10**6)
    (text,) = Job(input_format=source).run("numbers", tmp_path / "text", workers=0).files
    assert text.read_text().splitlines() == [f"0\t{value!r}" for value in values]
    lines = JsonLinesOutputFormat(value_only=True)
    (part,) = Job(input_format=source, output_format=lines).run("numbers", tmp_path / "json", workers=0).files
    assert [repr(json.loads(line)) for line in part.read_text().splitlines()] == list(map(repr, values))


def test_texts_and_tuples_whose_size_takes_several_bytes():
    texts = [letter * count for letter in "é€\U0001f600\udc80" for count in (1, 31, 32, 43, 64, 4096, 5462, 8192)]
    pairs = [((text, *range(len(text) % 200)), text) for text in texts]
    assert run_job(Job(), pairs).pairs == sorted(pairs)


class Point(NamedTuple):
    x: object
    y: object


@dataclass(frozen=True)
class Frozen:
    x: object
    y: object


@dataclass(slots=True)
class Slotted:
    x: object
    y: object


class Loose:
    def __init__(self, **attributes):
        self.__dict__.update(attributes)


class Guarded(Loose):
    x = property(lambda self: "hidden", lambda self, value: 1 / 0)


class Undeletable:
    def __delete__(self, instance):
        raise AttributeError


class Pinned(Loose):
    x = Undeletable()


class Forgetful(Loose):
    def __getstate__(self):
        return {"x": "forgotten"}


class Listing(list):
    def __init__(self, items):
        super().__init__(items)
        self.x = 1


def described(value):
    slots = [getattr(value, name, "unset") for name in getattr(value, "__slots__", ())]
    return repr((type(value), getattr(value, "__dict__", None), slots, isinstance(value, tuple | list) and [*value]))


@pytest.mark.parametrize("workers", [0, 1])
def test_objects_come_back_as_from_pickle(workers):
    half_set = Slotted(1, 2)
    del half_set.y
    ordered = Loose()
    ordered.__dict__ = OrderedDict(x=1, y=2)
    fields = [(1, "é" * 200), (None, date(2024, 1, 1)), (10**30, -0.0), ([1], Point(1, 2))]
    values = [kind(x, y) for kind in (Point, Frozen, Slotted) for x, y in fields]
    values += [Loose(x=1, y=2), Loose(y=3, x=4), Loose(x=5), Loose(), Loose(x=1, y=2, z=3), half_set, ordered]
    values += [Guarded(x=1), Pinned(x=1), Forgetful(x=1), Listing([1])]
    source = ListFormat([(0, at) for at in range(len(values))])
    job = Job(lambda key, at: [(key, values[at])], input_format=source)
    expected = pickle.loads(pickle.dumps(values))
    found = [value for _, value in job.run("values", workers=workers)]
    assert list(map(described, found)) == list(map(described, expected))


def test_an_object_keeps_its_cycles():
    loop = Loose(x=1)
    loop.x = loop
    [(_, first), (_, second)] = run_job(Job(), [(0, Loose(x=1)), (0, loop)]).pairs
    assert first.x == 1
    assert second.x is second


def test_a_class_that_cannot_be_pickled_is_named():
    def mapper(key, value):
        yield key, type("Locked", (Loose,), {"lock": threading.Lock()})(x=1)

    with pytest.raises(TaskError, match="a value of type Locked cannot be pickled"):
        run_job(Job(mapper), [(0, 0)])


def test_a_worker_sees_that_a_class_has_changed_since_its_last_job():
    class Changing(Loose):
        pass

    found, meter = [], Meter()
    codec = Holdback(meter, CallingSink(meter, lambda key, value: found.append(value.x)))
    definitions = pickling.define_classes(None)
    codec.put(0, Changing(x="kept"))
    codec.release()
    Changing.__getstate__ = Forgetful.__getstate__
    pickling.load_classes(definitions)
    codec.put(0, Changing(x="kept"))
    codec.release()
    assert found == ["kept", "forgotten"]


def test_fields_are_not_swapped_when_their_class_is_changed(monkeypatch):
    result = Job(lambda key, _: [(key, Frozen(1, 2))], input_format=ListFormat([(0, 0)])).run("one", workers=0)
    monkeypatch.setattr(Frozen, "__match_args__", ("y", "x"))
    with pytest.raises(TypeError, match="has been changed"):
        list(result)

"""JSON output of the types of NumPy, pandas and the standard library."""

import io
from array import array
from collections import Counter, UserDict, deque
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from ipaddress import ip_address
from pathlib import Path
from types import MappingProxyType, SimpleNamespace
from uuid import UUID

import msgspec
import numpy as np
import pytest

from engine import Job, OutputError
from engine.formats import JsonLinesOutputFormat
from tests.support import ListFormat

ODD_ZONE = timezone(timedelta(minutes=19, seconds=32))


@dataclass
class Box:
    content: object


class Order(msgspec.Struct, rename="camel", tag=True, omit_defaults=True, frozen=True):
    shop_names: frozenset
    extras: tuple = ()


class Day(date):
    pass


class Moment(datetime):
    pass


class Wait(timedelta):
    pass


def json_of(value):
    output = JsonLinesOutputFormat(value_only=True)
    job = Job(lambda *_: [(0, value)], input_format=ListFormat([(0, 0)]), output_format=output, map_only=True)
    job.run("records", stream := io.BytesIO(), workers=0)
    return stream.getvalue().decode().rstrip()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ([Decimal("-Infinity"), Decimal("sNaN"), Decimal("1.10")], "[-Infinity,NaN,1.10]"),
        (Box([{*"dcba"}, float("nan"), Decimal("Infinity")]), '{"content":[["a","b","c","d"],NaN,Infinity]}'),
        (Order(frozenset("dcba")), '{"type":"Order","shopNames":["a","b","c","d"]}'),
        (Enum("Vowels", {"ALL": frozenset("iea")}).ALL, '["a","e","i"]'),
        ([Day(2020, 1, 2), Wait(seconds=90)], '["2020-01-02","PT90S"]'),
        (Moment(2020, 1, 2, 3, tzinfo=UTC), '"2020-01-02T03:00:00Z"'),
        (datetime(1930, 1, 1, 12, tzinfo=ODD_ZONE), '"1930-01-01T11:40:28Z"'),
        ({datetime(1930, 1, 1, 12, tzinfo=ODD_ZONE): 1}, '{"1930-01-01T11:40:28Z":1}'),
        (time(12, tzinfo=ODD_ZONE), '"12:00:00+00:19:32"'),
        ({None: 1, True: 2, 1.5: 3, float("inf"): 4}, '{"null":1,"true":2,"1.5":3,"Infinity":4}'),
        ([deque([1]), range(2), array("d", [0.5]), {"a": 1}.items()], '[[1],[0,1],[0.5],[["a",1]]]'),
        ([MappingProxyType({"a": 1}), UserDict(b=2), SimpleNamespace(c=3)], '[{"a":1},{"b":2},{"c":3}]'),
        ([Path("a/b"), ip_address("::1"), UUID(int=0)], '["a/b","::1","00000000-0000-0000-0000-000000000000"]'),
        (Counter(np.array([3, 3, 4])), '{"3":2,"4":1}'),
        ({np.str_("a"): np.True_, np.datetime64("2020-01-02"): np.float32("nan")}, '{"a":true,"2020-01-02":NaN}'),
        (np.ma.array([[1.5, 2]], mask=[[False, True]]), "[[1.5,null]]"),
        (np.ma.masked, "null"),
        (np.array([[0, 1, "NaT"]], "M8[ns]"), '[["1970-01-01T00:00:00","1970-01-01T00:00:00.000000001",null]]'),
        (np.ma.array(np.array([0, 1], "M8[ns]"), mask=[False, True]), '["1970-01-01T00:00:00",null]'),
        (np.array([10**9, -1], "m8[ns]"), '["PT1S","-PT0.000000001S"]'),
        (np.array([(1, 0)], "i4,M8[ns]"), '[[1,"1970-01-01T00:00:00"]]'),
        (np.array([0.5], np.longdouble), "[0.5]"),
        (np.array([{2, 1}, None]), "[[1,2],null]"),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_value_is_written_exactly(value, text):
    assert json_of(value) == text


def test_the_types_of_pandas():
    pandas = pytest.importorskip("pandas")
    assert (
        json_of([pandas.NA, pandas.NaT, pandas.array([1, None]), pandas.Index(["a"])]) == '[null,null,[1,null],["a"]]'
    )
    assert json_of({pandas.Period("2020-01"): pandas.Interval(0, 1)}) == '{"2020-01":"(0, 1]"}'
    times = [pandas.Timestamp(1, tz="UTC"), pandas.Timedelta(-1), pandas.Timedelta(seconds=2)]
    assert json_of(times) == '["1970-01-01T00:00:00.000000001Z","-PT0.000000001S","PT2S"]'
    with pytest.raises(OutputError, match=r"\.tolist\(\) or \.to_dict\(\)"):
        json_of(pandas.Series([1]))


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        ({1: "a", "1": "b"}, "one name"),
        ({(1, 2): 3}, "tuple cannot be the key"),
        (Box(iter([1])), r"list\(\)"),
        (Fraction(1, 3), "no Fraction"),
        (np.array([1j]), "no complex"),
        (np.timedelta64(1, "M"), "as JSON"),
    ],
    ids=lambda each: type(each).__name__,
)
def test_what_json_cannot_hold_is_refused(value, reason):
    with pytest.raises(OutputError, match=reason):
        json_of(value)

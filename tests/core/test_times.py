"""Dates, datetimes and timedeltas come back from the codecs as they went in, and sort as Python sorts them."""

import random
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import pytest

from engine import Descending, Job
from engine._core.codec.keys import key_bytes
from engine._core.codec.values import append_pair, replay_pairs

OSLO = ZoneInfo("Europe/Oslo")
ZONES = [
    UTC,
    OSLO,
    timezone(timedelta(hours=5, minutes=30)),
    timezone(-timedelta(hours=23, minutes=59, seconds=59)),
    timezone(timedelta(0), "UTC"),
    timezone(timedelta(hours=1), "Zeit \udc80ö" * 30),
    timezone(timedelta(hours=1), ""),
]
SPANS = [timedelta(0), timedelta.min, timedelta.max, timedelta.resolution, -timedelta.resolution, timedelta(-3, 5, 7)]
MOMENTS = [
    moment.replace(tzinfo=zone, fold=fold)
    for moment in (datetime.min, datetime.max, datetime(2023, 10, 29, 2, 30))
    for zone in ZONES
    for fold in (0, 1)
]


class Nowhere(tzinfo):
    def utcoffset(self, _):
        return timedelta(hours=2)

    def __repr__(self):
        return "Nowhere()"


class Wait(timedelta):
    pass


def stored(value):
    data = bytearray()
    append_pair(data, None, value)
    return bytes(data)


def returned(value):
    found = []
    replay_pairs(stored(value), lambda _, each: found.append(each))
    return found[0]


def test_times_keep_their_type_zone_and_fold_without_pickle():
    for value in [*MOMENTS, *SPANS, date.min, date.max, datetime.min, datetime.max]:
        assert repr(returned(value)) == repr(value)
        assert b"datetime" not in stored(value)
    assert returned(datetime(2020, 1, 1, tzinfo=OSLO)).tzinfo is OSLO
    assert returned(datetime(2020, 1, 1, tzinfo=UTC)).tzinfo is UTC


@pytest.mark.parametrize(
    "value",
    [
        datetime(2020, 1, 1, fold=1),
        datetime(2020, 1, 1, tzinfo=Nowhere()),
        datetime(2020, 1, 1, tzinfo=timezone(timedelta(microseconds=5))),
        datetime(2020, 1, 1, tzinfo=ZoneInfo.no_cache("Europe/Oslo")),
        Wait(3),
    ],
)
def test_unusual_times_come_back_too(value):
    assert repr(returned(value)) == repr(value)


def test_the_calendar_agrees_with_pythons_over_a_whole_cycle():
    days = [date.fromordinal(ordinal) for ordinal in [*range(1, 146097 + 800, 1), *range(3651000, 3652060)]]
    for start in range(0, len(days), 200):
        some = tuple(days[start : start + 200])
        assert returned(some) == some
    assert sorted(days[::97], key=key_bytes) == days[::97]


def test_timedeltas_sort_as_keys():
    rng = random.Random(1)
    spans = SPANS + [timedelta(microseconds=rng.randint(-(10**size), 10**size)) for size in range(19)] + [Wait(2)]
    assert sorted(spans, key=key_bytes) == sorted(spans)
    assert sorted(spans, key=lambda span: key_bytes((Descending(span), 1))) == sorted(spans, reverse=True)


def test_equal_moments_are_one_key_whatever_their_zones():
    noon = datetime(2023, 6, 1, 12, tzinfo=UTC)
    spellings = [noon.astimezone(zone) for zone in ZONES] + [datetime(2023, 6, 1, 14, tzinfo=Nowhere())]
    assert {key_bytes(each) for each in spellings} == {key_bytes(noon)}
    late = datetime(2023, 10, 29, 2, 30, tzinfo=OSLO, fold=1)
    assert key_bytes(late) == key_bytes(late.astimezone(UTC)) > key_bytes(late.replace(fold=0))


def test_a_job_groups_by_timedeltas(tmp_path):
    (tmp_path / "in").write_text("3\n-1\n3\n")

    def mapper(_, line):
        yield (timedelta(hours=int(line)), "x"), datetime(2020, 1, 1, tzinfo=OSLO)

    def reducer(key, moments):
        yield repr(key[0]), len([moment for moment in moments if moment.tzinfo is OSLO])

    assert list(Job(mapper, reducer).run(tmp_path / "in")) == [
        (repr(timedelta(hours=-1)), 1),
        (repr(timedelta(hours=3)), 2),
    ]

"""Random mappers that read, change and write dates. `python -m tests.jit.random_dates COUNT` tries that many."""

import random
import sys
from datetime import datetime, timedelta, timezone

from tests.jit.comparison import compare, load

PRELUDE = """\
import calendar, time
from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo
GAP, START = timedelta(minutes=30), datetime(2000, 1, 1)
EAST, NAMED, OSLO = timezone(timedelta(hours=5, minutes=30)), timezone(timedelta(0), "Z"), ZoneInfo("Europe/Oslo")
"""
ZONES = ["UTC", "EAST", "NAMED", "OSLO"]
_READ = [["%Y", "%y"], ["%m", "%b", "%B"], ["%d"], ["%H", "%I", "%I%p"], ["%M"], ["%S"], ["%f"], ["%z"], ["%a", "%A"]]
_WRITE = [f"%{letter}" for letter in "YymdHIpMSfjaAbBUWVGuwFTzZ%"] + ["%-d", "%-I", "%-U", "%-j", "%e", "-", " "]
_MARKS = ["", "", "-", "/", " ", "  ", ":", "T", ".", ", "]
_NUMBERS = ["0", "1", "-1", "7", "59", "365", "-40000", "2.5", "3.0", "n", "n % 28 + 1", "n * 10**9", "True"]
_FIELDS = ["year", "month", "day", "hour", "minute", "second", "microsecond"]
_UNITS = ["days", "seconds", "microseconds", "milliseconds", "minutes", "hours", "weeks"]


def _span(rng, depth):
    if depth and rng.random() < 0.6:
        a, b, span = _moment(rng, depth - 1), _moment(rng, depth - 1), _span(rng, depth - 1)
        return rng.choice([f"({a} - {b})", f"({span} * {rng.choice(_NUMBERS)})", f"({span} + GAP)", f"(GAP - {span})"])
    return f"timedelta({', '.join(f'{unit}={rng.choice(_NUMBERS)}' for unit in rng.sample(_UNITS, 2))})"


def _moment(rng, depth):
    if not depth:
        return rng.choice(["d", "d", "d", "START"])
    inner, zone = _moment(rng, depth - 1), rng.choice(ZONES)
    return rng.choice(
        [
            f"({inner} {rng.choice('+-')} {_span(rng, depth - 1)})",
            f"{inner}.date()",
            f"{inner}.replace({rng.choice(_FIELDS)}={rng.choice(_NUMBERS)})",
            f"{inner}.replace(tzinfo={rng.choice([zone, 'None'])})",
            f"{inner}.replace(tzinfo=UTC).astimezone({zone})",
            f"datetime.fromtimestamp({inner}.timestamp() + n / 3, {rng.choice([zone, 'None'])})",
            f"datetime.fromisoformat({inner}.isoformat()[: n % 40 + 10])",
        ]
    )


def _result(rng):
    a, b, span = _moment(rng, rng.randrange(3)), _moment(rng, rng.randrange(2)), _span(rng, rng.randrange(3))
    format = repr("".join(rng.choices(_WRITE, k=5)))
    return rng.choice(
        [
            a,
            span,
            f"{a}.{rng.choice([*_FIELDS, 'tzinfo', 'weekday()', 'toordinal()', 'utcoffset()', 'timestamp()'])}",
            f"{span}.{rng.choice([*_UNITS[:3], 'total_seconds()'])}",
            f"{span} {rng.choice(['/', '//', '<', '=='])} {_span(rng, 0)}",
            f"{a}.strftime({format})",
            f"time.strftime({format}, {a}.timetuple())",
            f"str({a})",
            f"str({a}.isocalendar(){rng.choice(['', '[0]', '.week', '[-1]'])})",
            f"{a} {rng.choice(['<', '>=', '==', '!='])} {b}",
            f"len({{{a}, {b}}}), sorted([{a}, {b}])",
        ]
    )


def _spell(rng, format):
    zone = timezone(timedelta(minutes=rng.choice([0, 60, -330, 1439])))
    years = rng.choice([(1, 1), (9999, 9999), (1, 9999), *[(1960, 2070)] * 7])
    moment = datetime(rng.randint(*years), 1, 1, tzinfo=zone) + timedelta(microseconds=rng.randrange(365 * 864 * 10**8))
    text = moment.strftime(format)
    while rng.random() < 0.3:
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", "", "0", "3", "6", " ", ":", "\t", "Z", "٣"]) + text[at + rng.randrange(2) :]
    return text


def compare_random(seed):
    """Returns how many records ran compiled, and how many there were."""
    rng = random.Random(seed)
    read = [rng.choice(each) for index, each in enumerate(_READ) if not index or rng.random() < 0.7]
    rng.shuffle(read)
    format = "".join(directive + rng.choice(_MARKS) for directive in read)
    lines = [f"d = datetime.strptime(line, {format!r})", "yield d, n"]
    for _ in range(3):
        lines += ["try:", f"    yield n, ({_result(rng)})", "except (TypeError, ValueError):", "    yield n, None"]
    source = PRELUDE + "def mapper(n, line):\n" + "".join(f"    {line}\n" for line in lines)
    records = [(n, _spell(rng, format)) for n in range(40)]
    try:
        return compare(lambda: [load(source, "<random dates>")["mapper"]], records)[0], len(records)
    except AssertionError as error:
        raise AssertionError(f"seed {seed}: {error}\n{source}") from None


if __name__ == "__main__":
    print(*map(sum, zip(*map(compare_random, range(int(sys.argv[1]))), strict=True)))

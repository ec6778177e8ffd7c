"""Dates and times in compiled code, against the interpreter."""

import locale
import textwrap
import time

import pytest

from tests.jit.comparison import calls_of_python, compare, load
from tests.jit.random_dates import PRELUDE, ZONES, compare_random

STAMPS = ["2023-04-05 06:07:08", "2024-02-29 23:59:59", "1969-12-31 00:00:00"]
ODD_STAMPS = ["2023-4-5 6:7:8", "2023-04-05\t06:07:08", "2023-04- 5 06:07:08", "2023-02-29 00:00:00", "", "when"]
ODD_STAMPS += ["2016-12-31 23:59:60", "0001-01-01 00:00:00", "9999-12-31 23:59:59", "２０２３-04-05 06:07:08"]
SECONDS = ["0", "1700000000", "-86401", "951782400"]
PARSE = 'd = datetime.strptime(line, "%Y-%m-%d %H:%M:%S")\n'


def mappers(body):
    source = f"{PRELUDE}\ndef mapper(_, line):\n{textwrap.indent(textwrap.dedent(body), '    ')}\n"
    return lambda: [load(source, f"<dates {hash(body)}>")["mapper"]]


def check(body, usual, odd=(), is_native=True):
    """The usual records run compiled, and unless `is_native` is false, with no help from Python."""
    assert compare(mappers(body), list(enumerate(usual)))[0] == len(usual)
    if is_native:
        assert calls_of_python(mappers(body)(), usual) == 0
    compare(mappers(body), list(enumerate([*odd, *usual])))


@pytest.fixture
def new_york(monkeypatch):
    monkeypatch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    "result",
    [
        "d.date(), (d.year, d.month, d.day, d.hour, d.minute, d.second, d.microsecond, d.tzinfo)",
        "d, (d.weekday(), d.isoweekday(), d.toordinal(), d.timetuple().tm_yday, d.utcoffset())",
        'd.strftime("%Y %y %m %d %H %I %p %M %S %f %j %a %A %b %B %U %W %V %G %u %w %F %T %-d %% %z"), 1',
        'f"{d:%Y-%m} {d} {d.date()}", (d.isoformat(), d.isoformat(" "), d.date().isoformat(), str(d))',
        "d + GAP, (d - GAP, GAP + d, d - START, (d - START).days, (d - START).seconds, (d - START).total_seconds())",
        "d.date() - timedelta(d.weekday()), (d.date() + -1 * GAP, d.date() - GAP)",
        "d.isocalendar()[1], (d.isocalendar().year, d.date().isocalendar().weekday, d.timetuple()[2])",
        "d.isocalendar()[:2], datetime(*d.timetuple()[:6])",
        "(d - START) // GAP, (d - START) / GAP",
        "d < START, (d == START, d == d.date(), d != None, bool(d), bool(d - d), sorted([d, START]), max(d, START))",
        "{d: 1, START: 2}[d], (d.date() in {START.date()}, {d - d: 3}.get(timedelta(0)))",
        "d.replace(minute=0, second=0), (d.date().replace(day=1), date(d.year, d.month, 1), datetime(d.year, 1, 2, 3))",
        "d.replace(tzinfo=EAST), (d.replace(tzinfo=UTC).astimezone(EAST), d.replace(tzinfo=EAST).timestamp())",
        "d.replace(tzinfo=timezone(timedelta(hours=-d.hour))).isoformat(), timedelta(weeks=1, hours=2.0, days=d.day)",
        "d.timestamp(), (time.mktime(d.timetuple()), calendar.timegm(d.timetuple()), date.fromordinal(d.toordinal()))",
    ],
)
def test_what_a_parsed_time_gives(result):
    check(f"{PARSE}yield {result}", STAMPS, ODD_STAMPS)


@pytest.mark.parametrize(
    "result",
    [
        "str(d.isocalendar()), (d.time(), d.timetuple(), abs(START - d), isinstance(d, date), GAP * 1.5)",
        'd.replace(tzinfo=UTC).astimezone(OSLO), d.replace(tzinfo=OSLO).strftime("%H %Z")',
        'd.replace(tzinfo=OSLO).isocalendar()[1], d.replace(tzinfo=OSLO).strftime("%H %z")',
        'd.replace(fold=1), (d.replace(tzinfo=NAMED), d.strftime("%c é"), datetime.strftime(d, "%Y"))',
    ],
)
def test_the_rest_is_left_to_python(result):
    check(f"{PARSE}yield {result}", STAMPS, ODD_STAMPS, is_native=False)


@pytest.mark.parametrize(
    "wrong",
    [
        "d < d.date()",
        "d - d.replace(tzinfo=UTC)",
        "d.date().hour",
        "d.days",
        "d + d",
        "GAP - d",
        "d.date().replace(hour=1)",
        "d.replace(month=13)",
        "date(d.year, 2, 30)",
        "date(d.year, 2)",
        "date(d.year, 2, 3, 4)",
        "timedelta(years=1)",
        "timedelta(days=10**9)",
        "d + timedelta(days=3000000)",
        'd.date().isoformat("T")',
        "timezone(timedelta(hours=24))",
        "GAP / (d - d)",
    ],
)
def test_errors_are_pythons_own(wrong):
    check(f"{PARSE}try:\n    yield 1, {wrong}\nexcept Exception:\n    yield 2, 0", [], STAMPS, is_native=False)
    compare(mappers(f"{PARSE}yield 1, {wrong}"), list(enumerate(STAMPS)))


@pytest.mark.parametrize(
    ("format", "usual", "odd"),
    [
        (
            "%d/%b/%Y:%H:%M:%S %z",
            ["10/Oct/2000:13:55:36 -0700", "01/jAN/2020:00:00:00 Z"],
            ["1/May/2020:0:0:0 +010030"],
        ),
        ("%m/%d/%y %I:%M %p", ["1/5/68 12:30 AM", "12/31/69 12:00 pm"], ["13/1/20 1:00 AM", "1/1/20 0:00 AM"]),
        ("%Y%m%d%H", ["2020010203"], ["202011", "2020131", "20201231", "2020123124"]),
        ("%A, %B %d, %Y", ["Monday, May  1, 2023"], ["Friday, May 1, 2023", "Mon, May 1, 2023"]),
        ("%H:%M:%S.%f", ["01:02:03.5", "01:02:03.123456"], ["01:02:03.1234567", "01:02:03."]),
    ],
)
def test_formats(format, usual, odd):
    check(f"yield datetime.strptime(line, {format!r}), 1", usual, odd)
    body = f'yield time.strftime("%F %T %a %j", time.strptime(line, {format!r})), 1'
    check(body, usual, odd, is_native="%z" not in format)
    check(f"t = time.strptime(line, {format!r})\nyield 1, (t, t.tm_zone, t.tm_gmtoff)", usual, odd, is_native=False)


def test_formats_are_tried_in_turn_without_python():
    body = """
        for format in "%Y-%m-%d", "%d/%m/%Y", "%d.%m.%Y":
            try:
                yield datetime.strptime(line, format).date(), 1
                break
            except ValueError:
                pass
    """
    check(body, ["2020-01-02", "3/4/2021", "5.6.2022", "NA"], ["31/02/2020"])


def test_iso_text():
    usual = ["2020-01-02", "2020-01-02T03:04", "2020-01-02 03:04:05.678Z", "2020-01-02T03:04:05.123456789-05:30"]
    odd = ["20200102", "2020-W01-1", "2020-01-02T03", "2020-01-02T24:00", "2020-01-02T03:04+01:00:30", "2020-1-2"]
    check("d = datetime.fromisoformat(line)\nyield d, (str(d), date.fromisoformat(line[:10]))", usual, odd)


def test_timestamps(new_york):
    body = """
        n = int(line)
        yield datetime.fromtimestamp(n), (datetime.fromtimestamp(n / 7, EAST), date.fromtimestamp(n - 0.5))
        yield time.strftime("%F %T", time.gmtime(n)), (time.localtime(n).tm_hour, time.gmtime(n + 0.5).tm_wday)
        yield datetime.fromtimestamp(n).timestamp(), time.mktime(time.gmtime(n))
    """
    changes = [str(change + 1800 * step) for change in (1678604400, 1699164000) for step in range(-3, 4)]
    check(body, SECONDS, [*changes, str(10**11), str(10**12), str(-(10**11)), str(2**62)])


def test_a_struct_time_is_built_where_it_is_needed(new_york):
    body = 't = time.gmtime(int(line))\nyield t[-3:], (t, t.tm_zone, time.strftime("%Z %z", time.gmtime(int(line))))'
    check(body, SECONDS, is_native=False)
    check(body.replace("gmtime", "localtime"), [*SECONDS, "1699164000", "1699160400"], is_native=False)


def test_names_follow_the_locale():
    before = locale.setlocale(locale.LC_TIME)
    try:
        locale.setlocale(locale.LC_TIME, "C.UTF-8")
        assert calls_of_python(mappers(f'{PARSE}yield d.strftime("%b"), 1')(), STAMPS) == len(STAMPS)
    finally:
        locale.setlocale(locale.LC_TIME, before)


def test_a_record_may_hold_any_time():
    names = load(PRELUDE, "<prelude of dates>")
    start = names["START"]
    values = [start, start.date(), names["GAP"], names["timedelta"].max, start.replace(fold=1), None, "x"]
    values += [start.replace(tzinfo=names[zone]) for zone in ZONES]
    compiled, _ = compare(mappers("yield line, (str(line), line == START, line)"), list(enumerate(values)))
    assert compiled == len(values)


def test_random_programs():
    compiled, records = map(sum, zip(*map(compare_random, range(25)), strict=True))
    assert compiled > records / 3

"""Which rows of a table are data: by name and by index, at every split size, plain and compressed."""

import csv
import gzip
import io
import random
import re
import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal

import pytest

from engine import InputError, Job, JobError, TaskError
from engine.formats import CsvInputFormat, DelimitedInputFormat

CLEAN = [("Oslo", "7"), ("Rome", "35")]
WAYS = {
    "by name": {"columns": ["town", "n"]},
    "by index": {"columns": [0, 1], "header": True},
    "as lists": {"header": True},
}


def run(format, path, **options):
    return Job(input_format=format, map_only=True).run(path, workers=0, **options)


def outcome(format, path, size):
    try:
        return [tuple(row) for _, row in run(format, path, split_size=size)]
    except InputError as error:
        return f"line {error.line}: {error.message}"


@pytest.fixture
def read(write):
    """The rows of a text, or its error, which must not depend on how it is stored or cut."""

    def read(text, format, sizes=(3, 11)):
        plain, packed = write(text), write(gzip.compress(text.encode()), "in.gz")
        whole = outcome(format, plain, 1 << 20)
        for path, size in [(packed, 1 << 20), (packed, sizes[0]), *((plain, size) for size in sizes)]:
            assert outcome(format, path, size) == whole
        return whole

    return read


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "text",
    [
        "town,n\nOslo,7\ntown,n\nRome,35\n",
        'town,n\nOslo,7\n\ufeff"Town","N"\n\ufeffRome,35\n',
        "sep=;\ntown;n\nOslo;7\nsep=;\ntown;n\nRome;35\n",
        "town\tn\nOslo\t7\nRome\t35",
        "Visits in May\ntown,n\nOslo,7\nRome,35\n",
        "Visits in May,\n,\ntown,n\nOslo,7\n,\n \nRome,35\n",
        "town,n\n----,-\nOslo,7\nRome,35\n====,===\n\n(2 rows)\n\n",
        "```csv\ntown,n\nOslo,7\nRome,35\n```\n",
        "town,n\nOslo,7,,\nRome,35,,\n",
        "town,n,\nOslo,7,\nRome,35\n",
        "#Software: x\n#Fields: town n\nOslo 7\n#Date: today\n#Fields: town n\nRome 35\n",
        "#Fields: town n\nOslo\t7\nRome\t35\n",
        "## note\n" * 120 + "town,n\nOslo,7\nRome,35\n",
    ],
    ids=range(13),
)
def test_a_file_with_one_reading_gives_the_clean_rows(read, way, text):
    rows = read(text, CsvInputFormat(**WAYS[way]), sizes=(3, 11) if len(text) < 200 else (300,))
    assert [row[:2] for row in rows] == CLEAN, rows


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("text", "message", "settled_by"),
    [
        ('town,n\nOslo,7\n"Rome,35\n"Bern",1\n', "line 3: a stray quote .* next 1 line; .*quote=None", {"quote": None}),
        ('town,n\nA,1\n"Oslo,7\n\nBern,1\n5",2\nB,1\nC,1\nD,1\n', "line 3: two stray quotes .* of 4", {"quote": '"'}),
        ('town,n\n"Old" Oslo,7\n', "line 2: a field goes on after its closing quote", {"quote": None}),
        ('town,n\n"a \\"b\\"",7\n', "line 2: .*escape=", {"escape": "\\"}),
        ("town,n,tax\nOslo,7,1\nRome,35\nBern,1,1\n", "line 3: this row has 2 fields and the header 3", None),
        ("town,n,note\nOslo,1,200,\nRome,35,\n", "line 2: this row has 4 fields and the header only 3", None),
        ("town,n,tax\nOslo,7,1,\nRome,35,\nBern,1,1,\n", "line 3: this row has 3 fields and most rows 4", None),
        ("town,n\nOslo,7\nn,town\n35,Rome\n", "line 3: this row looks like another header", None),
        ("town,n\nOslo,7\nRome,35\nTotal,42\n", "line 4: .*footer=1", {"footer": 1}),
        ("town,n\nOslo,7\nRome,35\n,42\n", "line 4: .*footer=0", {"footer": 0}),
        ("town,n\nOslo,7\nRome,35\nSum:,42\n\nMean,21\n", "line 4: .*footer=2", {"footer": 2}),
        ("town,n\nOslo,7\nRome,35\nPrinted on Monday\n", "line 4: .*footer=1", {"footer": 1}),
        ("town,n\nOslo,7\n# checked\nRome,35\n", 'line 3: .*comment="#"', {"comment": "#"}),
        ("town,n\n,(people)\nOslo,7\nRome,35\n", "line 2: .*units", {"bad_rows": "skip"}),
        ("#Fields: town n\nOslo 7\n#Fields: n town\n35 Rome\n", "line 3: this #Fields: line names other", None),
    ],
    ids=range(15),
)
def test_a_file_with_two_readings_is_refused_until_an_option_settles_it(read, write, way, text, message, settled_by):
    assert re.match(message, str(read(text, CsvInputFormat(**WAYS[way]))))
    if settled_by:
        assert isinstance(read(text, CsvInputFormat(**WAYS[way], **settled_by)), list)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("town,n\nOslo,7\nTotal,35\n", [("Oslo", "7"), ("Total", "35")]),
        ("town,n\nOslo,7\ntown,8\n--,--\n-5,n\n", [("Oslo", "7"), ("town", "8"), ("--", "--"), ("-5", "n")]),
        ('town,n\n"a, 1\nb, 2\nc",3\n"d" ,4\n5" e,5\n', [("a, 1\nb, 2\nc", "3"), ("d ", "4"), ('5" e', "5")]),
        ("town,n\n,NA\nOslo,7\n#1,8\n", [("", "NA"), ("Oslo", "7"), ("#1", "8")]),
    ],
)
@pytest.mark.parametrize("way", WAYS)
def test_data_that_only_resembles_something_else_is_kept(read, way, text, rows):
    assert read(text, CsvInputFormat(**WAYS[way])) == rows


def test_data_above_a_late_header(read):
    format = CsvInputFormat(columns={"town": str, "n": int})
    assert re.match("line 1: .*on line 3.*skip_lines=2", read("Bern,1\nOslo,7\ntown,n\nzurich,2\n", format))
    assert re.match("line 1: .*on line 2", read("Bern,1\ntown,n\n", format))
    assert read("Report\nYear,2024\n\ntown,n\nOslo,7\n", format) == [("Oslo", 7)]
    assert re.match("line 1: .*on line 2", read("kind,n\ntown,1\nfarm,2\n", CsvInputFormat(columns=["town"])))


def test_a_missing_word_in_the_first_row_is_no_unit(read):
    format = CsvInputFormat(columns={"n": int}, missing="unknown")
    assert read("note,n\n,unknown\na,1\n", format) == [(None,), (1,)]


def test_the_header_by_index(read):
    format = CsvInputFormat(header=True)
    assert read(",n\nOslo,7\nRome,35\n", format) == CLEAN
    assert read("town,2024\nOslo,7\nRome,35\n", format) == CLEAN
    assert read(",Count\ntown,n\nOslo,7\nRome,35\n", format) == CLEAN
    assert read("town;share\nOslo;7,5\nRome;3,5\n", format) == [("Oslo", "7,5"), ("Rome", "3,5")]
    assert "give that as the separator" in read("town;share, %\nOslo;7,5\nRome;3,5\n", format)
    assert re.match("line 1: .*on line 3", read("Bern,1\nOslo,7\ntown,n\nzurich,2\n", format))
    for title in ("May", "May,"):
        assert "line 1: this row may be the header or a title" in read(f"{title}\nname,town\nAda,Oslo\n", format)
    assert "line 2: this row has 2 fields" in read("name\nDoe, Jane\n", format)


def test_a_file_with_no_header(read):
    assert read("\ufeffa,1\n\ufeffa,2,x\nb\n", CsvInputFormat(columns=[0])) == [("a",), ("a",), ("b",)]
    assert read("sep=,\na,1\n\nb\nTotal,1\n", CsvInputFormat()) == [("a", "1"), (), ("b",), ("Total", "1")]
    assert "';'; give that as the separator" in read("a;2,50\nb;4,25\n", CsvInputFormat(columns={1: float}))
    assert "header=True" in read("town,n\nOslo,7\n", CsvInputFormat(columns={1: int}))


def test_one_column_that_has_its_own_name_as_a_value(read):
    assert "line 3: this row may be the header again" in read("word\na\nword\n", CsvInputFormat(columns=["word"]))
    assert read("word\na\nword\n", CsvInputFormat(columns=[0], skip_lines=1)) == [("a",), ("word",)]


def test_a_quoted_header_shows_that_a_tsv_has_quotes(read):
    text = '"town"\t"n"\n"Oslo"\t7\n"Ro\nme"\t35\n'
    assert read(text, DelimitedInputFormat(columns=["town"])) == [("Oslo",), ("Ro\nme",)]
    assert read(text[:20], DelimitedInputFormat(columns=["town"], quote=None)) == [('"Oslo"',)]


def test_lines_that_are_left_out_by_request_may_have_any_quotes(read):
    text = '"May\r\nx,"\n; a,"b\ntown,n\nOslo,7\n; more\nRome,35\n"two\nlines"\n\nend\n,\n'
    assert read(text, CsvInputFormat(header=True, skip_lines=2, comment=";", footer=2), sizes=(1, 7)) == CLEAN
    assert read("a\nb\n", CsvInputFormat(footer=5)) == read("a\nb\n", CsvInputFormat(skip_lines=5)) == []


def test_the_end_of_a_long_table(read):
    text = "town,n\n" + "Oslo,7\n" * 30_000
    format, sizes = CsvInputFormat(columns={"n": int}), (len(text) // 3, len(text) - 1)
    assert re.match("line 30002: .*footer=1", read(text + "Total,210000\n", format, sizes))
    assert len(read(text + "Total,8\n", format, sizes)) == 30_001
    assert read(text + "Total,210000\n", CsvInputFormat(columns={"n": int}, footer=900), sizes) == [(7,)] * 29_101


def test_a_header_below_the_limit_is_found_with_skip_lines(write):
    path = write("note\n" * 150 + "town,n\nOslo,7\n")
    assert "first 100 rows is found only with skip_lines=" in outcome(CsvInputFormat(columns=["town"]), path, 999)
    assert outcome(CsvInputFormat(columns=["town"], skip_lines=150), path, 200) == [("Oslo",)]


def test_rows_that_a_stray_quote_took_in_are_never_skipped(write):
    format = CsvInputFormat(columns=["town"], bad_rows="skip")
    for text in ('town,n\n"Oslo,7\nBern,1\n"Rome",35\n', 'town,n\nOslo,"7\nBern,1\nRome",35\n'):
        with pytest.raises(InputError, match="line 2: a stray quote"):
            run(format, write(text), skip_errors=9)
    result = run(format, write('town,n\n"Old" Oslo,7\ntown,n\nRome,35\n'))
    assert result.counters["Table"] == {"stray quotes": 1, "repeated headers": 1}


@pytest.mark.parametrize(("quote", "escape"), [("'", None), ('"', "\\"), (None, "\\"), ("'", "^")])
def test_other_quotes_and_escapes_read_what_pythons_csv_writes(read, quote, escape):
    rng = random.Random(f"{quote}{escape}")
    for _ in range(3):
        rows = [
            tuple("".join(rng.choices(["a" * 20, "é", *",\n'\"\\^"], k=rng.randint(1, 9))) for _ in range(3))
            for _ in range(8)
        ]
        out = io.StringIO()
        quoting = csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE
        csv.writer(out, quotechar=quote, escapechar=escape, doublequote=not escape, quoting=quoting).writerows(rows)
        assert read(out.getvalue(), CsvInputFormat(quote=quote, escape=escape), sizes=(5, 64)) == rows


def test_a_pipe_that_one_task_reads_loses_nothing_to_the_search_for_its_header(write):
    source = "from engine import Job, formats\njob = Job(input_format=formats.CsvInputFormat(columns=['n']))"
    text = "## note\n" * 10_000 + "town,n\n" + "Oslo,7\n" * 50_000
    command = [sys.executable, "-m", "engine", "task", "map", write(source, "job.py")]
    done = subprocess.run(command, input=text, text=True, capture_output=True, check=True)
    assert done.stdout.count("\n") == 50_000


def test_whole_numbers_with_a_point(read):
    format = CsvInputFormat(columns={"n": int})
    assert read("n\n12.0\n-3.00\n1234.000\n", format) == [(12,), (-3,), (1234,)]
    for text in ("12.5", "1.000", ".0", "1 .0"):
        assert "cannot read" in read(f"n\n{text}\n", format)


def test_na_is_text_to_a_function_that_gives_text(read):
    format = CsvInputFormat(columns={"a": str.strip, "b": lambda text: float(text.rstrip("%")), "c": len, "d": Decimal})
    assert read("a,b,c,d\nNA ,NA,NA,NA\n,5%,abc,\n", format) == [("NA", None, None, None), ("", 5.0, 3, None)]
    assert read("a\nNA\n", CsvInputFormat(columns={"a": str.strip}, missing="NA")) == [(None,)]


def test_dates_as_types(read):
    format = CsvInputFormat(columns={"a": date, "b": datetime})
    assert read("a,b\n2024-02-29,2024-01-01 10:00\nNA,\n", format) == [
        (date(2024, 2, 29), datetime(2024, 1, 1, 10)),
        (None, None),
    ]


@pytest.mark.parametrize("convert", [lambda text: text.stirp(), lambda: 1, lambda text: text + 1])
def test_a_mistake_in_a_converter_is_never_skipped(write, convert):
    with pytest.raises(TaskError, match="line 2: the converter of the column 'n' failed"):
        run(CsvInputFormat(columns={"n": convert}, bad_rows="skip"), write("n\n7\n"), skip_errors=9)


@pytest.mark.parametrize("convert", [{"7": "7"}.__getitem__, lambda text: re.match(r"\d", text).group()])
def test_a_value_that_a_converter_refuses_is_skipped(read, convert):
    assert read("n\nx\n7\n", CsvInputFormat(columns={"n": convert}, bad_rows="skip")) == [("7",)]


@pytest.mark.parametrize(
    "options", [{"header": 0}, {"header": 1}, {"footer": -1}, {"skip_lines": "1"}, {"quote": "''"}, {"escape": ","}]
)
def test_wrong_options(options):
    with pytest.raises(JobError):
        CsvInputFormat(**options)

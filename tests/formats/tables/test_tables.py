import csv
import gzip
import io
import random
import struct
import subprocess
import sys
from decimal import Decimal

import pytest

from engine import InputError, Job, JobError, TaskError
from engine.formats import CsvInputFormat, DelimitedInputFormat
from fuzz.fields import by_python


def pairs(format, path, **options):
    return list(Job(input_format=format, map_only=True).run(path, workers=0, **options))


def records(format, path, **options):
    return [record for _, record in pairs(format, path, **options)]


@pytest.mark.parametrize("seed", range(4))
def test_csv_gives_pythons_records_at_every_split_size(write, seed):
    rng = random.Random(seed)
    for _ in range(12):
        weights = [rng.random() for _ in range(8)]
        text = "".join(rng.choices(['"', '""', ",", "\n", "\r\n", "\r", "é", "a" * 9], weights, k=rng.randint(0, 70)))
        while by_python(text) is None:
            with pytest.raises(InputError, match="quote"):
                pairs(CsvInputFormat(), write(text), split_size=rng.randint(20, 70))
            text = "".join(part + '"' * (rng.random() < 0.5) for part in text.split('"')[:-1]) + text.split('"')[-1]
        data = (rng.choice(["", "\ufeff"]) + text).encode()
        plain, packed = write(data), write(gzip.compress(data), "in.csv.gz")
        whole = pairs(CsvInputFormat(), plain)
        assert [record for _, record in whole] == by_python(text)
        for path, size in [(plain, 1), (plain, rng.randint(2, 70)), (packed, rng.randint(1, 20))]:
            assert pairs(CsvInputFormat(), path, split_size=size) == whole


def test_splits_that_are_read_last_to_first_give_the_same_records(write):
    from engine import Context

    text = 'a,"\n,"\n"""\n" ,x"y,",\n\n""\r\n","\n"\n' * 3
    format = CsvInputFormat()
    found = []
    for split in reversed(list(format.splits([write(text)], 1))):
        with format.reader(split, Context()) as reader:
            found[:0] = [record for _, record in reader]
    assert found == by_python(text)


def test_records_longer_than_a_block(write):
    rows = [[str(i), 'x,"\n' * (i % 7 * 20_000), "y" * 1000] for i in range(9)]
    out = io.StringIO()
    csv.writer(out).writerows(rows)
    path = write(out.getvalue())
    assert records(CsvInputFormat(), path) == records(CsvInputFormat(), path, split_size=70_000) == rows


@pytest.mark.parametrize("separator", ["\t", "|", "::", "§", "aba"])
def test_delimited_is_split(write, separator):
    rng = random.Random(separator)
    lines = ["".join(rng.choices([separator, ":", "a", "b", '"', "¢"], k=rng.randint(0, 60))) for _ in range(20)]
    path = write("".join(line + rng.choice(["\n", "\r\n"]) for line in lines))
    for size in (7, 10**6):
        assert records(DelimitedInputFormat(separator), path, split_size=size) == [x.split(separator) for x in lines]


def test_numbers_are_pythons(write):
    rng = random.Random(1)
    ints = [str(sign * (2**bits + d)) for bits in (0, 26, 53, 63, 64, 200) for d in (-1, 0, 1) for sign in (1, -1)]
    ints += ["+5", " 7 ", "1_000", "-0", "007", "٣", "0" * 30, *(str(rng.randint(-(10**n), 10**n)) for n in range(22))]
    floats = [*ints, ".5", "5.", "-0.0", "1e22", "1e23", "1E-400", "1e400", "nan", "-inf", "4.9e-324", "0." + "3" * 200]
    for _ in range(5000):
        floats.append(repr(struct.unpack("d", rng.randbytes(8))[0]))
        floats.append(repr(rng.random() * 10 ** rng.randint(-9, 9)))
        floats.append(f"{rng.randrange(10 ** rng.randint(1, 21))}e{rng.randint(-30, 30)}")
        floats.append(f"{rng.randrange(2**52, 2**53)}.{rng.choice(['5', '499', '501'])}")  # at and around ties
    for kind, texts in ((int, ints), (float, floats)):
        found = records(CsvInputFormat(columns={0: kind}), write("\n".join(texts)))
        assert list(map(repr, found)) == [repr((kind(text),)) for text in texts]


@pytest.mark.parametrize("kind", [int, float])
@pytest.mark.parametrize("text", ["-", "+", ".", "1e", "1e+", "--1", "1 2", "1:", "/", "0x10", "1.2.3", "1\0"])
def test_what_is_no_number_is_refused(write, kind, text):
    with pytest.raises(InputError, match=r"line 2: the column 0 has .* cannot read"):
        records(CsvInputFormat(columns={0: kind}), write(f"1\n{text}\n"))


def test_converters_and_missing_words(write):
    path = write('a,b,c,d\n1,NA,"2.50",x\n NA ,,\\N,y\n-999,?,,z\n')
    columns = {"a": int, "b": str, "c": Decimal, 3: bytes}
    expected = [(1, "NA", Decimal("2.50"), b"x"), (None, "", None, b"y"), (-999, "?", None, b"z")]
    assert records(CsvInputFormat(columns=columns), path) == expected
    format = CsvInputFormat(columns={"a": int, "b": str}, missing=["-999", "NA", "?"])
    assert records(format, path) == [(1, None), (None, ""), (None, None)]
    format = CsvInputFormat(columns={"a": int, "b": str}, missing={"b": "?"})
    assert records(format, path) == [(1, "NA"), (None, ""), (-999, None)]


def test_each_file_has_its_header(write):
    paths = [write("a,b\n1,2\n", "1.csv"), write("", "2.csv"), write("b,x,a\n4,,3", "3.csv"), write("a,b", "4.csv")]
    for size in (1, 100):
        assert records(CsvInputFormat(columns={"a": int, "b": int}), paths, split_size=size) == [(1, 2), (3, 4)]
        assert records(CsvInputFormat(header=True), paths, split_size=size) == [["1", "2"], ["4", "", "3"]]


SAVED = [
    'Dep Delay;NAME\n5;"a,\nb"\n;c\n',
    ' name \tdep_delay\r\n"a,\nb"\t5\r\nc\t\r\n',
    '\ufeff"Name",DepDelay\n"a,\nb",5\n,\n\nc,NA\n,,\n',
    'Flights, 2004\n\nsep=;\nName;DepDelay;\n"a,\nb";5;\nc;;\n',
]


@pytest.mark.parametrize("text", SAVED)
def test_files_as_people_save_them(write, text):
    format = CsvInputFormat(columns={"Name": str, "DepDelay": int})
    for path in (write(text), write(gzip.compress(text.encode()), "in.gz")):
        for size in (1, 1000):
            assert records(format, path, split_size=size) == [("a,\nb", 5), ("c", None)]


def test_a_space_after_each_separator(write):
    format = CsvInputFormat(columns={"b": str, "c": float})
    assert records(format, write('a, b, c\n1, x y, 1.5\n2, "z", NA\n')) == [("x y", 1.5), ("z", None)]
    assert records(format, write("a,b,c\n1, x,2\n")) == [(" x", 2.0)]
    assert records(CsvInputFormat(";", columns={"b": float}), write("a;b\n1;1.557\n")) == [(1.557,)]


def test_a_pipes_pieces_know_its_header():
    program = (
        "from engine import Job; from engine.formats import CsvInputFormat; from engine.lib import Count\n"
        "job = Job(lambda _, row: [(row, 1)], Count(), input_format=CsvInputFormat(columns={'b': str}))\n"
        "print(list(job.run('-', split_size=5000, workers=0)))"
    )
    text = "title\na;b\n" + '1;"x\ny"\n' * 5000
    done = subprocess.run([sys.executable, "-c", program], input=text, text=True, capture_output=True, check=True)
    assert done.stdout == "[(('x\\ny',), 5000)]\n"


@pytest.mark.parametrize(
    ("text", "message", "line"),
    [
        ("a,b\n1,2\n3\n", "1 field, too few for the column 'b'", 3),
        ("a,b\n1,2,3\n", "3 fields and the header only 2", 2),
        ('a,b\n"1\n",2\n1,"1,5"\n', "'b' has '1,5'", 4),
        ('a,b\n1,2\n1,"2\n3,4\n', "never closed", 3),
        ('a,"b\n1,2\n', "never closed", 1),
        ("a;b\n1;0.125\n1;1.557\n", "'1.557'.* may mark thousands", 3),
        ("title\na,c\n1,2\n", "no column 'b'; it has 'a', 'c'", 2),
        ("a,B,b \n1,2,3\n", "columns 1 and 2 could both be 'b'", None),
        (b"a,b\n1,2\n1,\xe9\n", "not utf-8", 3),
        ("a,b\n1,2\n".encode("utf-16"), "encoding=", 1),
    ],
)
@pytest.mark.parametrize("size", [1, 1000])
def test_bad_input_is_located(write, text, message, line, size):
    path = write(text)
    with pytest.raises(InputError, match=message) as caught:
        records(CsvInputFormat(columns={"a": int, "b": float}), path, split_size=size)
    assert (caught.value.path, caught.value.line) == (str(path), line)


def test_bad_rows_are_counted_or_skipped(write):
    path = write(f"a,b\n{2**70},x\n1,2\n3\n\n4,5,6\n{2**80},8\n9,y\n")
    good = [(1, 2), (2**80, 8)]
    format = CsvInputFormat(columns={"a": int, "b": int}, bad_rows="skip")
    result = Job(input_format=format, map_only=True).run(path)
    assert [row for _, row in result] == good
    assert result.counters["Table"] == {"short rows": 1, "long rows": 1, "bad values": 2, "empty rows": 1}
    assert result.counters["task"]["MAP_INPUT_RECORDS"] == 6
    result = Job(input_format=CsvInputFormat(columns={"a": int, "b": int}), map_only=True).run(path, skip_errors=4)
    assert [row for _, row in result] == good
    assert sorted(record.line for record in result.skipped) == [2, 4, 6, 8]


def test_a_mappers_failure_names_its_record(write):
    job = Job(lambda _, row: [(1 / row[0], 1)], input_format=CsvInputFormat(columns={"a": int}))
    with pytest.raises(TaskError) as caught:
        job.run(write('a,b\n1,"\n"\n0,x\n'))
    assert (caught.value.line, caught.value.record) == (4, (0,))


@pytest.mark.parametrize("size", [3, 1000])
def test_long_records(write, size):
    path = write("a\n" + "b" * 900 + "\nc\n")
    assert records(DelimitedInputFormat(max_record_size=10), path, skip_errors=1, split_size=size) == [["a"], ["c"]]
    with pytest.raises(InputError, match="line 2: a record is longer than 10 bytes"):
        records(CsvInputFormat(max_record_size=10), path, skip_errors=1, split_size=size)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-8-sig"])
def test_encodings(write, encoding):
    path = write('café,n\n"é,""\n",1\nx,2\n'.encode(encoding))
    format = CsvInputFormat(columns={"CAFÉ": str, "n": int}, encoding=encoding)
    assert records(format, path, split_size=2) == records(format, path) == [('é,"\n', 1), ("x", 2)]


def test_undecodable_bytes(write):
    path = write(b'\xff,"a\xfe"\n\n""\n')
    assert records(CsvInputFormat(errors="replace"), path) == [["\ufffd", "a\ufffd"], [], [""]]
    assert records(CsvInputFormat(encoding=None), path) == [[b"\xff", b"a\xfe"], [], [b""]]


@pytest.mark.parametrize(
    "options",
    [
        {"separator": ";;"},
        {"separator": "\n"},
        {"columns": {-1: int}},
        {"columns": {"a": "int"}},
        {"columns": {"a": bool}},
        {"columns": {"a": int}, "header": False},
        {"columns": {0: int}, "missing": [-999]},
        {"columns": {0: int}, "bad_rows": "ignore"},
        {"missing": ["NA"]},
    ],
)
def test_wrong_options(options):
    with pytest.raises(JobError):
        CsvInputFormat(**options)


@pytest.mark.parametrize("rows", [1, 5000])
@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("City,,\nid,city,n\n", "1,Rome,3\n"),
        ("City\n\nid,city,n\n", "1,Rome,3\n"),
        ("City\t\nid\tcity\n", "1\tRome\n"),
        ("city\n", "Rome\n"),
        ('"id", "city"\n', '"1", "Rome"\n'),
    ],
)
def test_a_title_that_is_the_columns_name(write, head, row, rows):
    job = Job(input_format=CsvInputFormat(columns=["city"]), map_only=True)
    assert [row for _, row in job.run(write(head + row * rows), split_size=9000, workers=0)] == [("Rome",)] * rows


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("City\n\nid;city\n1;Rome\n", ["city"], "line 3: this line may be the header"),
        ("a;b\n1.557;2\n", {"a": Decimal}, "a point may mark thousands"),
        ('a, b, c\n1, "x, y", \n', ["a", "b"], "with a space before them"),
    ],
)
def test_what_could_be_misread_is_refused(write, text, columns, message):
    with pytest.raises(InputError, match=message):
        Job(input_format=CsvInputFormat(columns=columns)).run(write(text))

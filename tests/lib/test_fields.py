import random

import pytest

from engine import InputError, Job, JobError, chain
from engine.formats import CsvInputFormat, DelimitedInputFormat, TextInputFormat
from engine.lib import Fields, Sum
from tests.support import ListFormat


def mapped(mapper, path, format=None, **options):
    return list(Job(mapper, input_format=format, map_only=True).run(path, workers=0, **options))


def same(key, value):
    yield key, value


def picked(fields, chosen):
    if chosen is None or isinstance(chosen, int):
        return chosen if chosen is None else fields[chosen]
    return tuple(x for item in chosen for x in (fields[item] if isinstance(item, slice) else [fields[item]]))


@pytest.mark.parametrize(
    ("key", "value"), [(1, None), (0, 2), ([2, 0], [1, slice(2, None)]), (None, [slice(0, 2)]), ([], [slice(5, None)])]
)
def test_fields_equals_its_twin(write, key, value):
    rng = random.Random(3)
    rows = [[str(rng.randint(0, 2**64)), *rng.choices(["", "é", "a:\0"], k=rng.randint(2, 6))] for _ in range(50)]
    path = write("".join("::".join(row) + "\n" for row in rows))
    fields = Fields(key, value, separator="::")
    formats = [None, TextInputFormat(encoding=None), DelimitedInputFormat("::")]
    formats += [DelimitedInputFormat("::", columns={0: kind, 1: str, 2: bytes}) for kind in (int, float)]
    for format in formats:
        records = [record for _, record in mapped(None, path, format)]
        split = [
            r.split("::") if isinstance(r, str) else r.split(b"::") if isinstance(r, bytes) else r for r in records
        ]
        expected = [(picked(row, key), picked(row, value)) for row in split]
        for mapper in (fields, chain(same, fields), chain(fields, same)):
            assert repr(mapped(mapper, path, format)) == repr(expected)


def test_names_are_found_in_each_file(write):
    paths = [write("to,n\na,1\n\nb,2\n", "1.csv"), write("N,To\n4,a\n", "2.csv")]
    for mapper in (Fields("to", "n"), chain(Fields("to", "n"), same)):
        job = Job(mapper, Sum(), input_format=CsvInputFormat(columns={"n": int, "to": str}))
        assert list(job.run(paths)) == [("a", 5), ("b", 2)]
    assert mapped(Fields("to", "n"), paths, CsvInputFormat(header=True)) == [("a", "1"), ("b", "2"), ("a", "4")]
    with pytest.raises(InputError, match="no column 'from'"):
        mapped(Fields("from"), paths, CsvInputFormat(header=True))
    with pytest.raises(JobError, match="header=True"):
        mapped(Fields("to"), paths)


def test_joined_fields(write):
    fields = Fields([1, 0, 7], [slice(0, 2), slice(3, None)], separator=b".", join=True)
    found = mapped(fields, write("a.b.c.d..e..\nx\n"), TextInputFormat(encoding=None))
    assert found == [(b"b.a.", b"a.b.d..e"), (b".x.", b"x.")]
    both = Fields([1, 2], [], separator=".", join=True, with_key=True)
    assert mapped(both, "x", ListFormat([("a.b", "c.d")])) == [("b.c", "")]


def test_a_record_of_very_many_fields():
    assert mapped(Fields(299, 1), "x", ListFormat([(0, list(range(300)))])) == [(299, 1)]


@pytest.mark.parametrize("format", [None, DelimitedInputFormat()])
def test_a_short_record(write, format):
    path = write("a\tb\nc\n")
    with pytest.raises(InputError, match="line 2: this record has 1 field, and Fields needs 2"):
        mapped(Fields(1), path, format)
    result = Job(Fields(1), input_format=format).run(path, skip_errors=1)
    assert (list(result), result.counters["task"]["MAP_INPUT_RECORDS"]) == ([("b", None)], 2)

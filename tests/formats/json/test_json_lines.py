import gzip
import json
import math
import random
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pytest

from engine import Descending, Input, InputError, Job, JobError, OutputError, TaskError
from engine.formats import JsonLinesInputFormat, JsonLinesOutputFormat
from engine.lib import Sum, Words
from fuzz import json_fields
from tests.support import ListFormat


@dataclass
class Trip:
    day: date
    miles: float


def records(path, format=None, mapper=None, **options):
    job = Job(mapper, input_format=format or JsonLinesInputFormat(), map_only=True)
    return list(job.run(path, workers=0, **options))


def written(pairs, folder, **options):
    job = Job(input_format=ListFormat(pairs), output_format=JsonLinesOutputFormat(**options), map_only=True)
    return job.run("list", folder, workers=0).files[0]


def test_values_are_those_of_pythons_json_at_every_split_size(write):
    lines = ['{"a": [1, null, "é\u2028"]}', "", " \t", "1" + "0" * 30, "-9223372036854775809", "[NaN, -Infinity]"]
    lines += ["null", '"\\ud800"', "1e999", " 0.1 "]
    path = write("\ufeff" + "\r\n".join(lines))
    whole = records(path)
    assert repr([value for _, value in whole]) == repr([json.loads(line) for line in lines if line.strip()])
    for size in (1, 7):
        assert repr(records(path, split_size=size)) == repr(whole)
    assert repr(records(write(gzip.compress(path.read_bytes()), "in.gz"), split_size=9)) == repr(whole)


@pytest.mark.parametrize("bad", [b'{"a": 1', b"1 2", b"[" * 100_000, b'"\xff"', b"9" * 5000], ids=range(5))
def test_a_bad_line_is_located_and_can_be_skipped(bad, write):
    path = write(b"1\n\n" + bad + b"\n2\n")
    with pytest.raises(InputError) as caught:
        records(path)
    assert (caught.value.path, caught.value.line) == (str(path), 3)
    assert [value for _, value in records(path, skip_errors=1)] == [1, 2]


def test_a_mappers_failure_is_located(write):
    with pytest.raises(TaskError) as caught:
        records(write('{"a": 1}\n{}\n'), mapper=lambda offset, row: [(row["a"], 1)])
    assert caught.value.line == 2


def test_fields(write):
    path = write('{"a day": "2024-02-29", "miles": Infinity, "other": []}\n{"miles": "far"}\n{"miles": 1}\n[]')
    format = JsonLinesInputFormat({"miles": float, "a day": date})
    with pytest.raises(InputError, match=r"line 2: .*\$\.miles"):
        records(path, format)
    found = Job(input_format=format, map_only=True).run(path, workers=1, skip_errors=2)
    assert [value for _, value in found] == [(math.inf, date(2024, 2, 29)), (1.0, None)]
    found = records(path, JsonLinesInputFormat(fields=["other", "miles"]), skip_errors=1)
    assert [value for _, value in found] == [([], math.inf), (None, "far"), (None, 1)]
    with pytest.raises(JobError):
        JsonLinesInputFormat(fields="miles")


def test_native_fields_agree_with_the_library():
    rng = random.Random(1)
    values = ["0", "-0", "-0.0", "12", "-1.25", "0.1", "1e3", "9" * 18, "9" * 19, "0." + "3" * 17, "true", "false"]
    values += ["null", '""', '"é and more text"', r'"a\"\u00e9\\"', "[]", '[1, {"a": [null]} ]', "NaN"]
    for _ in range(800):
        names = rng.choices(["a", "a", "s", "i", "f", "b", "other", "more", "\\u0061"], k=rng.randint(0, 3))
        line = list("{" + ", ".join(f'"{name}":{rng.choice(values)}' for name in names) + "}")
        if rng.random() < 0.5:
            at = rng.randrange(len(line))
            line[at : at + rng.randint(0, 1)] = rng.choice(["", *'{}[],:"\\ \t\n\1-0.eux'])
        json_fields.test_one_input("".join(line).encode())


def test_a_line_is_not_taken_for_the_one_before():
    rng = random.Random(2)
    names = ['"a"', '"i"', '"i" ', '"ii"', '"\\u0069"', '"s"', f'"{"n" * 29}"', f'"{"n" * 30}"']
    values = ["1", "2", '"x"', "1" * 16, "1" * 17, '{"i":7}', '{"\\u0069":{"a":8}}', '[{"s":"y"}]']
    for _ in range(100):
        members = [[f"{rng.choice(names)}:{rng.choice(values[:2] * 9 + values)}" for _ in range(3)] for _ in range(3)]
        lines = ["{" + ",".join(rng.choice(members)[: rng.randint(1, 3)]) + "}" for _ in range(6)]
        lines.append(lines[-1][: rng.choice([rng.randrange(12), 999])])
        json_fields.test_one_input("\n".join(lines).encode())


def test_native_fields_keep_their_order_among_unusual_lines(write):
    rows = [{"k": "a\n" if n % 97 == 0 else "b", "v": n * 10 ** (n % 20)} for n in range(3000)]
    path = write("".join(json.dumps(row) + "\n" * (1 + (row["v"] % 7 == 0)) for row in rows))
    result = Job(input_format=JsonLinesInputFormat({"k": str, "v": int}), map_only=True).run(path)
    assert [value for _, value in result] == [(row["k"], row["v"]) for row in rows]
    assert result.counters["task"]["MAP_INPUT_RECORDS"] == len(rows)


def test_pairs_from_native_code_are_written_as_pythons_json_would(tmp_path):
    values = ["".join(map(chr, range(200))), -(2**63), 0, (True, False, None), [[], ["x" * 9 + '"']]] * 200
    pairs = list(enumerate([*values, 0.5, "after"]))
    Job(input_format=ListFormat(pairs), output_format=JsonLinesOutputFormat()).run("list", tmp_path / "out")
    lines = [json.dumps({"key": k, "value": v}, ensure_ascii=False, separators=(",", ":")) for k, v in pairs]
    assert (tmp_path / "out/part-00000").read_text("utf-8").split("\n") == [*lines, ""]


def test_what_each_type_is_written_as(tmp_path):
    cases = [
        (("a\n", 1, None), '["a\\n",1,null]'),
        (-(10**5000), "-1" + "0" * 5000),
        ({"x": [math.nan, -math.inf]}, '{"x":[NaN,-Infinity]}'),
        (Decimal("0.10000000000000000000001"), "0.10000000000000000000001"),
        ([date(2024, 2, 29), datetime(2024, 1, 1, 12)], '["2024-02-29","2024-01-01T12:00:00"]'),
        (b"\xff\0", '"/wA="'),
        (Descending((1, Descending("é"))), '[1,"é"]'),
        ("\udc80", '"\\udc80"'),
        (set("cab"), '["a","b","c"]'),
        ([np.int8(1), np.array([0.5, np.nan])], "[1,[0.5,NaN]]"),
        (Trip(date(2024, 1, 1), math.inf), '{"day":"2024-01-01","miles":Infinity}'),
    ]
    part = written([(None, value) for value, _ in cases], tmp_path / "out", value_only=True)
    assert part.read_text("utf-8").splitlines() == [text for _, text in cases]


@pytest.mark.parametrize("value", [object(), {(1, 2): 3}, 1j])
def test_what_json_cannot_hold_is_an_error(value, tmp_path, nothing_left):
    with pytest.raises(OutputError, match="cannot be written as JSON"):
        written([(1, value)], tmp_path / "out")
    nothing_left()


def test_pairs_read_back(write, tmp_path):
    pairs = [(("a", (1, None)), [1, {"b": math.inf}]), (None, "\t")]
    format = JsonLinesInputFormat(pairs=True)
    assert records(written(pairs, tmp_path / "pairs", compression="zstd"), format) == pairs
    (part,) = Job(Words(), Sum(), output_format=JsonLinesOutputFormat()).run(write("b a b"), tmp_path / "out").files
    assert part.read_text() == '{"key":"a","value":1}\n{"key":"b","value":2}\n'
    with pytest.raises(InputError, match=r"line 1: .* pair"):
        records(write("[1, 2]"), format)


def values(path, fields, **options):
    return [value for _, value in records(path, JsonLinesInputFormat(fields), **options)]


@pytest.mark.parametrize("size", [5, 1000])
@pytest.mark.parametrize("kind", [str, date])
def test_a_field_that_no_line_has(write, kind, size):
    path = write('{"n": 1}\n{"n": 2}\n{"n": 3, "late": null}\n')
    assert values(path, {"late": kind}, split_size=size) == [(None,)] * 3
    assert values(path, {"never": kind | None}, split_size=size) == [(None,)] * 3
    for fields in ({"n": int, "never": kind}, ["never"]):
        with pytest.raises(InputError, match="no line has the field 'never'"):
            values(path, fields, split_size=size)
    assert values(write(""), {"never": kind}) == []


def test_each_input_must_have_its_own_fields(write):
    inputs = [
        Input(write('{"id": 1, "a": 1}', "a"), JsonLinesInputFormat(["id", "a"])),
        Input(write('{"key": 1, "b": 1}', "b"), JsonLinesInputFormat(["id", "b"])),
    ]
    with pytest.raises(InputError, match="no line has the field 'id'"):
        Job(map_only=True).run(inputs)


@pytest.mark.parametrize("kind", [int, Decimal])
def test_dotted_names(write, kind):
    path = write('{"a": {"b": {"c": 1}}}\n{"a.b.c": 2, "a": {"b": {"c": 9}}}\n{"a": {"b.c": 3}}\n{"a": 4}\n{}')
    assert values(path, {"a.b.c": kind}) == [(1,), (2,), (3,), (None,), (None,)]


def test_joined_files_whole_floats_and_decimals_beside_a_nan(write):
    path = write('\ufeff{"n": 1.0}\n\ufeff{"n": 2, "x": NaN, "d": 0.10000000000000000001}\n\ufeff')
    assert repr(values(path, {"n": int, "d": Decimal})) == repr([(1, None), (2, Decimal("0.10000000000000000001"))])


def test_a_function_in_place_of_a_type(write):
    path = write('{"day": "2024-02-29"}\n{"day": null}\n{"day": "soon"}\n')
    assert values(path, {"day": date.fromisoformat}, skip_errors=1) == [(date(2024, 2, 29),), (None,)]
    with pytest.raises(TaskError, match="line 1: the converter of the field 'day' failed"):
        values(path, {"day": lambda text: text.stirp()}, skip_errors=9)
    with pytest.raises(JobError, match="'day'"):
        JsonLinesInputFormat({"day": 5})


@pytest.mark.parametrize("text", ['[\n  {"n": 1}\n]', '{\n  "n": 1\n}', '[{"n": 1}]'])
def test_a_document_is_named_as_one(write, text):
    with pytest.raises(InputError, match=r"line 1: .*jq -c"):
        values(write(text), ["n"])

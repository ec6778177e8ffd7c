"""Whole jobs with and without the compiler: every kind of input, effects, errors, and when it is used."""

import json
import string
import subprocess
import sys
from datetime import date
from enum import Enum
from functools import partial

import pytest

from engine import BatchMapper, EngineError, Job, JobError, Mapper, RecordWriter, chain
from engine.formats import (
    CsvInputFormat,
    FileOutputFormat,
    JsonLinesInputFormat,
    JsonLinesOutputFormat,
    KeyValueTextInputFormat,
    SequenceFileInputFormat,
    SequenceFileOutputFormat,
    TextInputFormat,
    TextOutputFormat,
)
from engine.jit import policy
from engine.jit.backend import processes
from engine.jit.explaining import explain_mappers
from engine.lib import Sum, Words
from tests.support import ListFormat, mrengine, words

ROWS = [(f"k{n % 7}", n) for n in range(3000)]
STOP = {"the", "a"}


def outcome(job, source, output=None, **options):
    """All that a user can see of a run, and how many records ran compiled."""
    try:
        result = job.run(source, output, **options)
    except EngineError as error:
        return (str(error), error.line, error.record, repr(error.__cause__)), None
    task = result.counters.pop("task")
    written = {file.name: file.read_bytes() for file in result.files} if output else repr(list(result))
    skipped = [(each.line, each.reason) for each in result.skipped]
    return (written, result.counters, skipped, task["MAP_INPUT_RECORDS"], task["MAP_OUTPUT_RECORDS"]), task


@pytest.fixture
def both(tmp_path):
    """Runs a job both ways, and returns what they agree on and how many records ran compiled."""

    def run(job, source, to_files=False, **options):
        output = tmp_path / "out" if to_files else None
        expected, _ = outcome(job, source, output, jit=False, overwrite=True, **options)
        found, task = outcome(job, source, output, jit=True, overwrite=True, **options)
        assert found == expected
        return found, task and task["JIT_MAP_RECORDS"]

    return run


def inverse_of_row(offset, row):
    name, number = row
    yield name, 6000 // (int(number) - 2000)


def inverse_of_pair(name, number):
    yield name, 6000 // (int(number) - 2000)


def inverse_of_line(offset, line):
    yield from inverse_of_row(offset, line.split())


INPUTS = {
    "lines": (inverse_of_line, TextInputFormat(), "{} {}"),
    "bytes": (inverse_of_line, TextInputFormat(encoding=None), "{} {}"),
    "rows": (inverse_of_row, CsvInputFormat(), '"{}",{}'),
    "columns": (inverse_of_row, CsvInputFormat(columns={0: str, 1: int}), "{},{}"),
    "pairs": (inverse_of_pair, KeyValueTextInputFormat(), "{}\t{}"),
    "json": (inverse_of_row, JsonLinesInputFormat(fields=["k", "n"]), '{{"k": "{}", "n": {}}}'),
}


def change_event(offset, event, context):
    context.increment("Events", "seen")
    event["tags"].append(offset)
    yield event["user"]["name"], (repr(event["n"]), event["tags"])


@pytest.mark.parametrize("files", [1, 3])
def test_json_lines_are_parsed_by_compiled_code_and_bad_ones_are_located(files, both, tmp_path):
    numbers = ["1", "-0", "-0.0", "1e400", "NaN", "0.1234567890123456789", str(-(2**63))] * 100
    lines = [f'{{"user": {{"name": "\\u00e9{len(n)}"}}, "n": {n}, "tags": ["é"]}}' for n in numbers]
    lines[300:300] = ["", " ", "\ufeff" + lines[0], lines[0].replace(": 1,", f": {10**30},"), "{", "{}"]
    for n in range(files):
        (tmp_path / f"{n}.jsonl").write_text("\n".join(lines))
    job, source = Job(change_event, input_format=JsonLinesInputFormat()), str(tmp_path / "*.jsonl")
    assert both(job, source)[0][1] == 305
    (_, _, skipped, records, _), compiled = both(job, source, skip_errors=10)
    assert [line for line, _ in skipped] == [305, 306] * files
    assert (records, compiled) == (704 * files, 700 * files)


def use_fields(offset, record):
    name, weight, user, city, tags = record
    yield name, (weight, city, user and (user["id"], len(user) if offset % 2 else 0), tags and tags[0])


def test_json_fields_of_any_depth_are_built_by_compiled_code(both, write):
    lines = [
        r'{"name": "\u00e9", "weight": 2, "user": {"id": 1, "home": {"city": "Oslo"}}, "tags": [{"a": 1}]}',
        '{"weight": 0.5, "user": {"id": null, "home.city": "Rome", "home": {"city": "Nice"}}, "tags": null}',
        '{"name": null, "user.home.city": null, "user": {"id": 2, "home": {"city": "Bern"}}}',
        '{"user": {"id": 3, "home": 5}}',
    ]
    fields = {"name": str, "weight": float, "user": None, "user.home.city": str, "tags": None}
    job = Job(use_fields, input_format=JsonLinesInputFormat(fields))
    (_, _, skipped, *_), compiled = both(job, write("\n".join([*lines * 9, '{"name": 1}', "[]"])), skip_errors=2)
    assert (compiled, len(skipped)) == (36, 2)


def test_json_pairs_are_built_by_compiled_code(both, write):
    source = write('{"key": "a", "value": {"n": 1}}\n{"key": ["b", 2], "value": {"n": 2}}\n{"key": [[]], "value": {}}')
    job = Job(lambda key, value: [(key, value.get("n"))], input_format=JsonLinesInputFormat(pairs=True))
    assert both(job, source)[1] == 2


@pytest.mark.parametrize("kind", INPUTS)
def test_each_format_is_compiled_and_a_failure_has_its_line(kind, both, write):
    mapper, format, form = INPUTS[kind]
    job, source = Job(mapper, Sum(), input_format=format), write("".join(form.format(*row) + "\n" for row in ROWS))
    (_, line, _, cause), _ = both(job, source)
    assert (line, cause[:17]) == (2001, "ZeroDivisionError")
    (_, _, skipped, *_), compiled = both(job, source, skip_errors=1, split_size=9000)
    assert ([line for line, _ in skipped], compiled) == ([2001], 2999)


def test_a_reader_of_the_users_a_sequence_file_and_a_later_stage_are_compiled(both, tmp_path):
    listed = ListFormat(ROWS[:1500], per_split=700)
    assert both(Job(inverse_of_pair, Sum(), input_format=listed), "x")[1] == 1500
    assert both(Job(input_format=listed).then(Job(inverse_of_pair, Sum())), "x")[1] == 1500
    Job(input_format=listed, output_format=SequenceFileOutputFormat()).run("x", tmp_path / "seq")
    assert both(Job(inverse_of_pair, Sum(), input_format=SequenceFileInputFormat()), tmp_path / "seq")[1] == 1500


def test_a_later_stage_whose_values_change_their_type_is_compiled_again(both):
    pairs = [(n, n if n < 100 else str(n) if n < 200 else (n, [n])) for n in range(300)]
    job = Job(input_format=ListFormat(pairs, 300)).then(Job(lambda key, value: [(str(value), value * 2)]))
    assert both(job, "x")[1] == 300


class Seen(Enum):
    WORDS = 1


class Cleaner(Mapper):
    def __init__(self, shortest):
        self.shortest = shortest

    def setup(self, context):
        self.weights = {"rose": 2.5, "é": None}
        self.start = context.split.start

    def clean(self, word):
        return word.strip(string.punctuation).lower()

    def map(self, key, value, context):
        context.increment("Lines", "empty" if not value else "full")
        for word in map(self.clean, value.split()):
            context.increment(Seen.WORDS, len(word))
            if len(word) < self.shortest or word in STOP:
                context.write("dropped", word, (key - self.start, value[:3]))
            else:
                yield word, self.weights.get(word, int(word) ** 2 if word.isdigit() else 1)


@pytest.mark.parametrize("options", [{}, {"skip_errors": 1}, {"workers": 2}])
def test_counters_and_extra_outputs_stand_once_though_a_record_is_run_twice(both, write, options):
    source = write(f"The rose, a ROSE!\n\nis É {2**40} so\n12 roses\n" * 50)
    _, compiled = both(Job(Cleaner(2), Sum()), source, to_files=True, split_size=700, **options)
    assert compiled == 150


def test_a_chain_is_compiled_up_to_a_native_mapper_whose_failure_has_its_line(both, write):
    def tag(offset, line, *, mark, context):
        return [(offset, line + mark if line != "7" else 7)]

    job = Job(chain(lambda k, v: [(k, v.upper())], partial(tag, mark=" !"), Words()), Sum())
    assert both(job, write("a b\n" * 900))[1] == 900
    assert both(job, write("a b\n" * 900 + "7\nc\n"))[0][1] == 901


@pytest.mark.parametrize(
    "job",
    [
        Job(lambda k, v: [(v, 1 if v != "bad" else v)], Sum()),
        Job(lambda k, v: [(k, {1: 0, v[:1] == "b" and "1": 0})], map_only=True, output_format=JsonLinesOutputFormat()),
        Job(lambda k, v: [(v, 1 if v != "bad" else [1])], sort_values=True),
    ],
)
def test_a_pair_that_is_refused_further_on_is_blamed_on_its_record(job, both, write):
    (_, line, *_), _ = both(job, write("good\n" * 700 + "bad\n" + "good\n" * 700), to_files=True)
    assert line == 701


def test_a_refused_pair_keeps_its_record_past_the_end_of_a_batch(both, write):
    def copies(offset, line):
        yield from [(offset, 0), (offset, 0), (offset, {1: 0, line == "bad" and "1": 0})]

    job = Job(copies, map_only=True, output_format=JsonLinesOutputFormat())
    assert both(job, write("good\n" * 170 + "bad\n" + "good\n" * 700), to_files=True)[0][1] == 171


def test_a_refused_pair_does_not_run_records_again_that_changed_state(write, tmp_path):
    def unique(offset, line, seen=set()):  # noqa: B006
        if line in seen:
            raise ValueError("a duplicate")
        seen.add(line)
        yield line, {(1, 2): 3} if line == "c" else 0

    job = Job(unique, map_only=True, output_format=JsonLinesOutputFormat())
    with pytest.raises(EngineError, match="cannot be written as JSON"):
        job.run(write("a\nb\nc\nd\n"), tmp_path / "out", jit=True)


class ReprWriter(RecordWriter):
    def __init__(self, file):
        self.file = file

    def write(self, key, value):
        self.file.write(f"{key!r} {value!r}\n".encode())

    def close(self):
        self.file.close()


class ReprFormat(FileOutputFormat):
    def writer(self, task):
        return ReprWriter(self.open(task))


def unlike_their_copies(offset, line):
    numbers = [int(word) for word in line.split()]
    if len(numbers) == 1:
        day = date.fromordinal(numbers[0]).isocalendar()
        yield day, 0
        yield 0, [day]
    elif len(numbers) == 2:
        yield 0, [{"set": {number for number in numbers}}]  # noqa: C416
    elif numbers:
        yield 0, frozenset(numbers)
    else:
        yield date.fromordinal(1), [{0}]


@pytest.mark.parametrize("format", [ReprFormat(), TextOutputFormat()])
@pytest.mark.parametrize("in_reducer", [False, True])
def test_a_writer_gets_objects_as_the_interpreter_gives_them(format, in_reducer, both, write):
    def reducer(offset, lines):
        yield from unlike_their_copies(offset, next(lines))

    steps = (lambda *pair: [pair], reducer) if in_reducer else (unlike_their_copies,)
    job = Job(*steps, map_only=not in_reducer, output_format=format)
    (written, *_), _ = both(job, write("700000\n7 15\n\n7 15 7\n"), to_files=True, skip_errors=int(not in_reducer))
    assert written["part-00000"].count(b"\n") == 5


def test_a_record_past_the_limits_is_interpreted(both, write):
    def count(offset, line):
        total = 0
        while total < int(line.split()[0]):
            total += 1
        yield from ((word, total) for word in line.split())

    assert both(Job(count, Sum()), write(f"1 a\n{2**20 + 5}\n2{' w' * 40_000}\n3 b\n"))[1] == 2


def test_a_table_that_the_interpreter_changes_is_read_anew(both, write):
    def learn(offset, line, known=set()):  # noqa: B006
        if line.startswith("+"):
            known.add(line[1:])
        yield offset, line in known

    (pairs, *_), _ = both(Job(learn, map_only=True), write("a\n" * 20 + "+a\n" + "a\n" * 20))
    assert pairs.count("True") == 20


def compiled_records(source, **options):
    return Job(words, Sum()).run(source, **options).counters["task"]["JIT_MAP_RECORDS"]


def test_when_it_is_used(write, monkeypatch):
    source = write("a b\n" * 10)
    monkeypatch.delenv("MRENGINE_JIT", raising=False)
    assert compiled_records(source) == 0
    monkeypatch.setattr(policy, "MIN_INPUT_BYTES", 40)
    assert (compiled_records(source), compiled_records(source, workers=0)) == (10, 0)
    sys.setprofile(lambda *event: None)
    try:
        assert compiled_records(source) == 0
    finally:
        sys.setprofile(None)
    monkeypatch.setenv("MRENGINE_JIT", "0")
    assert (compiled_records(source), compiled_records(source, jit=True)) == (0, 10)
    monkeypatch.setenv("MRENGINE_JIT", "1")
    assert (compiled_records(source, workers=0), compiled_records(source, jit=False)) == (10, 0)
    with pytest.raises(JobError, match="jit must be"):
        compiled_records(source, jit="yes")


def test_a_small_job_does_not_load_the_compiler(write, monkeypatch):
    monkeypatch.delenv("MRENGINE_JIT", raising=False)
    script = "import sys, engine; engine.Job(lambda k, v: [(v, 1)]).run(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, write("a\n")], text=True).split()
    assert [name for name in loaded if name.startswith(("llvmlite", "engine.jit."))] == ["engine.jit.policy"]


def test_without_llvm_the_job_is_interpreted(write, monkeypatch, no_compiler_faults):
    no_compiler_faults.expected = True
    monkeypatch.setattr(processes, "find_spec", lambda name: None)
    result = Job(lambda k, v: [(v, 271828)], Sum()).run(write("a\n"), jit=True)
    assert list(result) == [("a", 271828)]
    assert "llvmlite is not installed" in no_compiler_faults.reasons[0]


def test_explaining_names_the_line():
    def opens(offset, line):
        with open(line) as file:
            yield line, file.read()

    def rarely(offset, line):
        if not line:
            import this  # noqa: F401
        yield line, 1

    assert explain_mappers([(words, None)], (0, "")) == (True, [])
    for mapper, compiles, lines_down in (opens, False, 1), (rarely, True, 2):
        found = explain_mappers([(mapper, None)], (0, ""))
        assert found.compiles is compiles
        assert found.reasons[0].endswith(f"{__file__}:{mapper.__code__.co_firstlineno + lines_down}")


def test_the_summary_and_the_record_give_the_share_and_the_line(write, tmp_path, monkeypatch):
    monkeypatch.setenv("MRENGINE_HISTORY", str(tmp_path / "history"))
    job = write("from engine import Job\ndef square(k, v):\n    yield v, int(v) ** 2\njob = Job(square)\n", "job.py")
    told = mrengine("run", job, write(f"1\n2\n3\n{2**40}\n"), "--jit").stderr.decode()
    assert "75% of the records ran compiled" in told
    assert "job.py:3 (1)" in told
    (record,) = (tmp_path / "history").glob("*/job.json")
    assert json.loads(record.read_text())["stages"][0]["most_returned"].endswith("job.py:3 (1)")


def test_a_batch_mapper_behind_compiled_code_names_its_batchs_first_line(both, write):
    class Inverses(BatchMapper):
        batch_size = 3

        def map_batch(self, batch, context):
            yield 1, [1 / number for number in batch]

    job = Job(chain(lambda k, v: [(k, int(v))], Inverses()))
    assert both(job, write("1\n2\n3\n4\n0\n"))[0][1] == 4

"""No attribute or helper method of a user's class changes how the engine runs it."""

import pytest

from engine import BatchMapper, Job, Mapper, Partitioner, Reducer, chain
from engine.formats import JsonLinesInputFormat, LineRecordReader, TextInputFormat, TextOutputFormat
from engine.formats.input import RecordReader
from engine.lib import Command, Distinct, Max, Sum, Words
from engine.plan.describe import describe_format, describe_mapper, describe_reducer
from engine.traits import RunsAs

NAMES = """native per_split per_partition one_at_a_time runs_program as_combiner is_combiner open _open feed fold
combines distinct parallel parts func native_sorting native_partitioning traits make"""
COUNTS = [("a", 3), ("b", 2), ("c", 1)]


@pytest.fixture
def text(tmp_path):
    (path := tmp_path / "in.txt").write_text("a b a\nc b a\n")
    return path


@pytest.fixture(params=["true attributes", "false attributes", "methods"])
def crowded(request):
    """Gives an object every one of NAMES."""
    kind = request.param

    def helper(self):
        raise AssertionError("the engine called a method of the user's")

    def crowd(base, *arguments, also=()):
        names = [*NAMES.split(), *also]
        if kind == "methods":
            return type("Crowded", (base,), dict.fromkeys(names, helper))(*arguments)
        step = type("Crowded", (base,), {})(*arguments)
        vars(step).update(dict.fromkeys(names, "en" if kind == "true attributes" else 0))
        return step

    return crowd


class Split(Mapper):
    def map(self, key, line, context):
        return [(word, 1) for word in line.split()]


class Add(Reducer):
    def reduce(self, key, values, context):
        yield key, sum(values)


class LinesSoFar(BatchMapper):
    lines = 0

    def map_batch(self, batch, context):
        self.lines += len(batch)
        yield "lines", self.lines


class Backwards:
    def __call__(self, key):
        return -ord(key)


def test_python_steps(crowded, text):
    job = Job(chain(crowded(Split, also=["map_batch"])), crowded(Add), combiner=crowded(Add))
    assert list(job.run(text)) == COUNTS


def test_subclasses_of_built_in_steps(crowded, text):
    assert list(Job(crowded(Words), crowded(Sum), combiner=crowded(Sum)).run(text)) == COUNTS
    assert list(Job(Words(), crowded(Distinct, True)).run(text)) == [("a", 1), ("b", 1), ("c", 1)]
    program = crowded(Command, "tr a-c A-C", also=["words", "reader", "writer", "environment"])
    assert list(Job(program, map_only=True).run(text)) == [("A B A", ""), ("C B A", "")]


def test_each_run_gets_a_fresh_batch_mapper(crowded, text):
    job = Job(crowded(LinesSoFar), Max())
    assert [list(job.run(text)) for _ in range(2)] == [[("lines", 2)]] * 2


def test_partitioners_and_sort_keys(crowded, text):
    assert list(Job(Words(), Sum(), sort_key=crowded(Backwards)).run(text)) == COUNTS[::-1]
    hashed = list(Job(Words(), Sum(), partitions=3).run(text))
    assert list(Job(Words(), Sum(), partitions=3, partitioner=crowded(Partitioner)).run(text)) == hashed


def test_formats_and_readers(crowded, text):
    class Reader(RecordReader):
        def __iter__(self):
            yield 0, "a b a c b a"

    class Counting(TextInputFormat):
        calls = 0

        def reader(self, split, context):
            self.calls += 1
            return crowded(Reader)

    format = crowded(Counting)
    assert list(Job(Words(), Sum(), input_format=format).run(text)) == COUNTS
    assert format.calls == 0  # The task had a copy.
    assert describe_format(crowded(TextOutputFormat), "writer").native


@pytest.mark.parametrize("split_size", [None, 4])
def test_a_text_format_and_its_reader_with_everyday_names(crowded, text, split_size):
    names = ["files", "cut", "cutter", "records", "text", "expected"]

    class Own(TextInputFormat):
        def reader(self, split, context):
            return crowded(LineRecordReader, split, context, also=names)

    for base in (TextInputFormat, Own):
        job = Job(Words(), Sum(), input_format=crowded(base, also=names))
        assert list(job.run(text, split_size=split_size)) == COUNTS


def test_an_override_counts_even_from_a_mixin(text):
    class Upper:
        def __iter__(self):
            return ((offset, line.upper()) for offset, line in super().__iter__())

    class Reading:
        def reader(self, split, context):
            return type("Reader", (Upper, LineRecordReader), {})(split, context)

        def writer(self, task):
            return super().writer(task)

    format = type("Format", (Reading, TextInputFormat), {})()
    assert list(Job(Words(), Sum(), input_format=format).run(text)) == [("A", 3), ("B", 2), ("C", 1)]
    assert not describe_format(format, "reader").native
    assert not describe_format(type("Json", (Reading, JsonLinesInputFormat), {})(["a"]), "reader").native
    assert not type("Output", (Reading, TextOutputFormat), {}).joinable


def test_a_built_in_step_is_native_until_its_method_is_overridden():
    class Mapping(Words):
        def map(self, key, value, context):
            return super().map(key, value, context)

    class Prepared(Sum):
        def setup(self, context):
            pass

    words, mapping = describe_mapper(chain(Words(), Mapping())).steps
    assert words.native
    assert (mapping.traits.runs_as, mapping.traits.why) == (RunsAs.PYTHON, "map() is overridden")
    prepared = describe_reducer(Prepared())
    assert (prepared.native, prepared.has_sink, prepared.hooks) == (False, True, ("setup",))

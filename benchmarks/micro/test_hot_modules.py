"""Each hot module alone, on one core: `make microbenchmark`."""

import io
import random

import pytest

from engine._core.base.meter import Meter
from engine._core.calls.mapping import PythonMapper
from engine._core.calls.reducing import reduce_groups
from engine._core.scan.scanners import Decoder, LineScanner, ParagraphScanner
from engine._core.shuffle.arena import Arena
from engine._core.shuffle.collector import Collector
from engine._core.shuffle.groups import Groups
from engine._core.shuffle.merge import Folded, Merger
from engine._core.shuffle.order import Order
from engine._core.shuffle.runs import SegmentWriter
from engine._core.shuffle.sort_buffer import SortBuffer, SortedSegments
from engine._core.shuffle.sum_fold import SumFold
from engine._core.sinks.sink import NullSink
from engine.formats.text._writer import TextWriter
from engine.lib._ranking import ValuesAsKeys
from engine.lib._words import WordsMapper

MEMORY = 1 << 30
METER = Meter()


@pytest.fixture(scope="module")
def text():
    """A million words with a long tail, in lines and paragraphs."""
    rng = random.Random(1)
    ends = rng.choices([" ", "\n", "\n\n"], [40, 5, 1], k=1_000_000)
    return "".join(f"wörd{int(rng.paretovariate(0.2)) % 10**9}{end}" for end in ends).encode()


def lines(data):
    return LineScanner(METER, io.BytesIO(data), 0, -1, 1 << 62, None, False, 1 << 20, None, 1 << 18)


def decoded(scanner):
    return Decoder(METER, scanner, "utf-8", "strict", None)


def collected(data, mapper, fold=None, partitions=1):
    collector = Collector(METER, MEMORY, fold, SortBuffer(METER, MEMORY, Order(partitions), None))
    sink = mapper(collector)
    decoded(lines(data)).feed(sink)
    sink.close()
    return collector.finish()


def words(out):
    return WordsMapper(METER, out, False)


@pytest.fixture(scope="module")
def runs(text):
    parts = text.splitlines()
    return [in_memory(collected(b"\n".join(parts[n::16]), words)) for n in range(16)]


def in_memory(buffer):
    arena = Arena(MEMORY)
    writer = SegmentWriter(METER, arena.write)
    writer.write_run(SortedSegments(METER, buffer), buffer.size)
    return memoryview(arena), 0, writer.size, b""


@pytest.mark.parametrize(
    "reader", [lines, lambda data: ParagraphScanner(METER, lines(data), "utf-8")], ids=["lines", "paragraphs"]
)
def test_readers(benchmark, text, reader):
    benchmark(lambda: decoded(reader(text)).feed(ValuesAsKeys(METER, NullSink(METER))))


def test_words(benchmark, text):
    benchmark(lambda: decoded(lines(text)).feed(words(NullSink(METER))))


@pytest.mark.parametrize(
    "pair", [("word", 1), (12345, 0.5), (("word", 7), (1, "text"))], ids=["str", "number", "tuple"]
)
def test_codec_and_mapper_loop(benchmark, pair):
    pairs = [pair] * 100_000
    benchmark(PythonMapper(METER, lambda *_: pairs, None, SegmentWriter(METER, len)).put, None, None)


@pytest.mark.parametrize("partitions", [1, 64])
def test_hash_grouping_and_partitioner(benchmark, text, partitions):
    benchmark(collected, text, words, SumFold(METER), partitions)


def test_sort_buffer(benchmark, text):
    benchmark(collected, text, lambda out: ValuesAsKeys(METER, out))


def test_merge_fold_and_spill(benchmark, runs):
    def spill():
        SegmentWriter(METER, len).write_run(Folded(METER, Merger(METER, runs, 0), Order(), SumFold(METER), False), 0)

    benchmark(spill)


def test_grouping_iterator_and_reducer_loop(benchmark, runs):
    def reducer(key, values):
        yield key, sum(values)

    benchmark(lambda: reduce_groups(Groups(Merger(METER, runs, 0), Order()), reducer, None, NullSink(METER), False))


def test_text_writer(benchmark, runs):
    benchmark(lambda: Groups(Merger(METER, runs[:1], 0), Order()).feed(TextWriter(METER, len, b"\t", False)))

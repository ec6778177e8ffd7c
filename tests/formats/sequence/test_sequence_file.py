import gzip
import math
import random
import struct

import numpy as np
import pytest

from engine import Context, Descending, InputError, Job, JobError, OutputError
from engine.formats import KeyValueTextInputFormat, SequenceFileInputFormat, SequenceFileOutputFormat
from engine.lib import Sum, Words
from tests.support import ListFormat, mrengine

SYNC = bytes(range(16))
MARKER = b"\xff" * 4 + SYNC
INTEGERS = [0, 1, -1, 127, -112, -113, -128]
WIDE = [*INTEGERS, 128, 255, 256, -129, 2**31 - 1, -(2**31)]
FLOATS = [0.0, -0.0, 0.5, -1e10, math.inf, math.nan]
SAMPLES = {
    "Text": ["", "é€\U0001f600", "a\tb\n", "x" * 70_000],
    "BytesWritable": [b"", b"\0\n\xff", MARKER],
    "NullWritable": [None],
    "BooleanWritable": [True, False],
    "ByteWritable": INTEGERS,
    "ShortWritable": [*INTEGERS, 2**15 - 1, -(2**15)],
    "IntWritable": WIDE,
    "VIntWritable": WIDE,
    "LongWritable": [*WIDE, 2**63 - 1, -(2**63)],
    "VLongWritable": [*WIDE, 2**40, 2**63 - 1, -(2**63)],
    "FloatWritable": FLOATS,
    "DoubleWritable": [*FLOATS, 0.1, 5e-324],
}


def made(pairs, folder, *classes, **options):
    output = SequenceFileOutputFormat(*classes, **options)
    job = Job(input_format=ListFormat(pairs, 1000), output_format=output, map_only=True)
    (part,) = job.run("list", folder, workers=0).files
    return part


def read(path, split_size=1 << 40, **options):
    format, records = SequenceFileInputFormat(**options), []
    for split in format.splits([path], split_size):
        with format.reader(split, Context()) as reader:
            records += reader
    return records


def header(key="Text", value="IntWritable", flags=b"\0\0"):
    names = (b"org.apache.hadoop.io." + name.encode() for name in (key, value))
    return b"SEQ\6" + b"".join(bytes([len(name)]) + name for name in names) + flags + bytes(4) + SYNC


def record(key, number):
    return struct.pack(">iiB", len(key) + 5, len(key) + 1, len(key)) + key + struct.pack(">i", number)


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("kind", ["none", "record", "block"])
def test_each_class_reads_back(name, kind, tmp_path):
    pairs = [(sample, sample) for sample in SAMPLES[name]]
    part = made(pairs, tmp_path / "out", name, name, compression_type=kind)
    assert part.name == "part-00000"
    assert repr(read(part)) == repr(pairs)
    assert repr(list(Job(input_format=SequenceFileInputFormat(), map_only=True).run(part))) == repr(pairs)


@pytest.mark.parametrize("codec", ["gzip", "bzip2", "zstd", "deflate", "snappy", "lz4"])
def test_blocks_give_the_same_records_at_every_split_size(codec, tmp_path):
    pairs = [(f"key {n}", n) for n in range(40)]
    part = made(pairs, tmp_path / "out", compression=codec, block_size=100)
    for size in (1, 19, 20, 21, 150):
        assert read(part, size) == pairs


def test_records_give_the_same_records_at_every_split_size(write, tmp_path):
    path = write(header() + MARKER + record(b"a", 1) + record(b"", -1) + MARKER * 2 + record(b"c", 3) + MARKER)
    for size in range(1, 120):
        assert read(path, size) == [("a", 1), ("", -1), ("c", 3)]
    pairs = [(n, "v" * 500) for n in range(1000)]
    part = made(pairs, tmp_path / "out")
    assert part.read_bytes().count(b"\xff" * 4) >= 4
    assert read(part, 30_000) == pairs


def test_a_file_of_sequence_files_splits_rightly(tmp_path):
    inner = made([(n, bytes(50_000)) for n in range(5)], tmp_path / "inner").read_bytes()
    assert read(made([(0, inner)], tmp_path / "outer"), 10_000) == [(0, inner)]


def test_jobs_in_a_row_with_inferred_classes_and_metadata(write, tmp_path):
    output = SequenceFileOutputFormat(compression="snappy", metadata={"b": "é", "a": ""})
    Job(Words(), Sum(), output_format=output, partitions=5).run(write("a b a"), tmp_path / "out", workers=2)
    format = SequenceFileInputFormat()
    twice = Job(lambda word, count: [(word, 2 * count)], Sum(), input_format=format)
    assert list(twice.run(tmp_path / "out")) == [("a", 4), ("b", 2)]
    with format.reader(next(iter(format.splits([tmp_path / "out"], 1 << 20))), Context()) as reader:
        assert reader.header.metadata == {"a": "", "b": "é"}


@pytest.mark.parametrize(
    ("name", "value", "text"),
    [
        ("BytesWritable", b"\0\n\xff", "00 0a ff"),
        ("BytesWritable", b"", ""),
        ("NullWritable", None, "(null)"),
        ("BooleanWritable", True, "true"),
        ("VLongWritable", -(2**63), "-9223372036854775808"),
        ("FloatWritable", 0.1, "0.1"),
        ("FloatWritable", 1e-45, "1.4E-45"),
        ("FloatWritable", 3.4028235e38, "3.4028235E38"),
        ("DoubleWritable", 1e7, "1.0E7"),
        ("DoubleWritable", 100, "100.0"),
        ("DoubleWritable", -0.0, "-0.0"),
        ("DoubleWritable", -math.inf, "-Infinity"),
    ],
)
def test_text_forms(name, value, text, tmp_path):
    part = made([("k", value)], tmp_path / "out", str, name)
    assert read(part, as_text=True) == [("k", text)]
    assert read(part, as_text=True, encoding=None) == [(b"k", text.encode())]


def test_the_forms_that_pipes_need(tmp_path):
    part = made([(7, b"\0a")], tmp_path / "out", "IntWritable", "TypedBytesWritable")
    assert b"org.apache.hadoop.typedbytes.TypedBytesWritable" in part.read_bytes()
    assert read(part, as_text=True, keep_bytes=True, encoding=None) == [(b"7", b"\0a")]
    assert read(part, serialized=True) == [(b"\0\0\0\7", b"\0\0\0\2\0a")]


def test_text_that_is_not_utf8(tmp_path):
    part = made([(b"a\xff", "b\udcfe"), ("c", "d")], tmp_path / "out", "Text")
    assert read(part, encoding=None) == [(b"a\xff", b"b\xfe"), (b"c", b"d")]
    assert read(part, encoding="latin-1")[0] == ("aÿ", "bþ")
    with pytest.raises(InputError, match=r"at byte \d+, this is not utf-8"):
        read(part)
    assert list(Job(input_format=SequenceFileInputFormat()).run(part, skip_errors=1)) == [("c", "d")]


def test_equal_values_of_other_types_fit(tmp_path):
    pairs = [(Descending("a"), np.int32(1)), (np.str_("b"), 2)]
    assert read(made(pairs, tmp_path / "out")) == [("a", 1), ("b", 2)]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        (None, [1, 0.5]),
        (None, [(1, 2)]),
        (None, [2**63]),
        (None, ["\ud800"]),
        ("IntWritable", [2**31]),
        ("VIntWritable", [-(2**31) - 1]),
        ("DoubleWritable", [2**53 + 1]),
        ("FloatWritable", [1e39]),
        ("BytesWritable", ["text"]),
        ("Text", [None]),
    ],
)
def test_a_value_that_does_not_fit(name, values, tmp_path, nothing_left):
    with pytest.raises(OutputError, match=r"a value of type \w+ does not fit .* value_class="):
        made([("k", value) for value in values], tmp_path / "out", None, name)
    nothing_left()


@pytest.mark.parametrize("kind", ["none", "record", "block"])
def test_cut_and_damaged_files(kind, tmp_path, write):
    whole = made([("key", "value")], tmp_path / "one", compression_type=kind).read_bytes()
    header_size = made([], tmp_path / "none", compression_type=kind).stat().st_size
    for size in range(len(whole)):
        path = write(whole[:size])
        if size in (0, header_size):
            assert read(path) == []
        else:
            with pytest.raises(InputError, match=r"in\.txt: .*cut short at byte \d"):
                read(path)
    rng = random.Random(1)
    for at in range(header_size, len(whole)):
        try:
            assert len(read(write(whole[:at] + bytes([whole[at] ^ rng.randint(1, 255)]) + whole[at + 1 :]), 50)) == 1
        except InputError as error:
            assert "at byte" in str(error)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"plain text", "not a SequenceFile"),
        (b"SEQ\4", "version 4"),
        (b"SEQ\6\x8c\x7f\xff\xff\xff", "limit of 1 MB"),
        (header(value="MapWritable"), "org.apache.hadoop.io.MapWritable"),
        (header(flags=b"\1\0\3Lzo"), "compressed with 'Lzo'"),
        (header() + b"\x7f\xff\xff\xff", "max_record_size="),
        (header() + record(b"a", 1) + b"\xff" * 20, "byte 99: a sync marker is wrong"),
        (header(value="LongWritable") + record(b"a", 1), "does not suit its class"),
    ],
)
def test_files_that_cannot_be_read(data, message, write):
    with pytest.raises(InputError, match=message):
        read(write(data))


def test_a_block_that_expands_past_the_limit(tmp_path):
    part = made([(0, bytes(2 << 20))], tmp_path / "out", compression="gzip")
    with pytest.raises(InputError, match="more than 102,400 bytes"):
        read(part, max_record_size="100KB")


@pytest.mark.parametrize(
    "options", [{"compression": "xz"}, {"compression_type": "all"}, {"key_class": tuple}, {"metadata": {"a": 1}}]
)
def test_wrong_options(options):
    with pytest.raises(JobError):
        SequenceFileOutputFormat(**options)


def test_cat_prints_every_kind_of_file(write, tmp_path):
    write(b"SEQUENCE\xff", "in/part-00000")
    write(gzip.compress(b"a\t1\n"), "in/part-00001.gz")
    sequence = write(header() + record(b"b", 2), "in/part-00002")
    write("not this", "in/_SUCCESS")
    assert mrengine("cat", tmp_path / "in").stdout == b"SEQUENCE\xff\na\t1\nb\t2\n"
    assert mrengine("cat", "-", input=sequence.read_bytes()).stdout == b"b\t2\n"
    failed = mrengine("cat", write(sequence.read_bytes()[:-1]))
    assert (failed.returncode, b"in.txt: the SequenceFile is damaged" in failed.stderr) == (1, True)


@pytest.mark.parametrize("codec", ["snappy", "deflate"])
def test_large_blocks_keep_their_order(tmp_path, codec):
    rng = random.Random(1)
    pairs = [(number, rng.randbytes(rng.choice([10, 20_000]))) for number in range(1200)]
    assert read(made(pairs, tmp_path / "out", compression=codec, block_size=300_000)) == pairs


@pytest.mark.parametrize("name", ["in.txt", "in.txt.gz"])
def test_a_conversion_gives_one_file(write, tmp_path, name):
    pairs = [(f"key{number}", "a value") for number in range(100_000)]
    text = "".join(f"{key}\t{value}\n" for key, value in pairs).encode()
    job = Job(input_format=KeyValueTextInputFormat(), output_format=SequenceFileOutputFormat(), map_only=True)
    (part,) = job.run(write(gzip.compress(text, 1) if name.endswith("gz") else text, name), tmp_path / "out").files
    assert read(part) == pairs

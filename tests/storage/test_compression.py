import bz2
import gzip
import io
import lzma
import random
import tracemalloc
import zlib

import pytest

from engine import InputError, Job, JobError
from engine.formats import FileSplit, TextOutputFormat
from engine.storage.compression import CODECS, codec_named

each_codec = pytest.mark.parametrize("codec", CODECS, ids=lambda codec: codec.name)
OUTSIDE = {"gzip": gzip, "bzip2": bz2, "xz": lzma, "deflate": zlib}


def text(count, seed=0):
    rng = random.Random(seed)
    return b"".join(b"%x line\n" % rng.getrandbits(rng.randint(1, 90)) for _ in range(count))


def lines_of(path, **options):
    return [line for _, line in Job(map_only=True).run(path, **options)]


def read(path):
    with FileSplit(str(path), 0, 0, whole=True).open() as stream:
        return stream.read()


@each_codec
def test_every_member_is_read(codec, write):
    members = [text(count, count) for count in (3, 0, 30_000, 1, 0)]
    compress = OUTSIDE.get(codec.name, codec).compress
    path = write(b"".join(map(compress, members)), "in" + codec.extension.upper())
    for split_size in (None, 50_000):
        assert lines_of(path, split_size=split_size) == b"".join(members).decode().splitlines()


def test_gzip_members_with_names_and_padding_wherever_a_read_ends(write):
    def member(data):
        out = io.BytesIO()
        with gzip.GzipFile("a name" * 20, "wb", fileobj=out) as file:
            file.write(data)
        return out.getvalue()

    members = [text(seed % 4, seed) for seed in range(5000)]
    assert read(write(b"".join(map(member, members)) + bytes(200_000), "in.gz")) == b"".join(members)


@each_codec
def test_output_written_in_pieces_reads_back(codec, write, tmp_path):
    def some(offset, line):
        if not 20_000 < offset < 60_000:  # so that some pieces are empty
            yield None, line

    job = Job(some, map_only=True, output_format=TextOutputFormat(compression=codec.extension))
    source = write(text(5000))
    (part,) = job.run(source, tmp_path / "out", split_size=9000, workers=0).files
    expected = [line for _, line in Job(some, map_only=True).run(source)]
    assert part.name == "part-00000" + codec.extension
    assert lines_of(tmp_path / "out") == expected
    if codec.name in ("gzip", "bzip2", "xz"):
        assert OUTSIDE[codec.name].decompress(part.read_bytes()).decode().splitlines() == expected


@each_codec
def test_a_file_cut_anywhere_is_an_error(codec, write):
    whole = codec.compress(text(12))
    for size in range(1, len(whole)):
        for before in (b"", whole):
            path = write(before + whole[:size], "in" + codec.extension)
            with pytest.raises(InputError, match=r"damaged or cut short before byte \d") as caught:
                read(path)
            assert caught.value.path == str(path)


@pytest.mark.parametrize("name", ["gzip", "bzip2", "xz", "zstd", "deflate"])
def test_a_changed_byte_never_gives_other_data(name, write):
    codec, plain = codec_named(name), text(20)
    whole = codec.compress(plain)
    for at in range(len(whole)):
        try:
            assert read(write(whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :], "in" + codec.extension)) == plain
        except InputError as error:
            assert name in str(error)


@each_codec
def test_empty_files_garbage_and_failed_jobs(codec, write, tmp_path, nothing_left):
    assert lines_of(write(b"", "in" + codec.extension)) == []
    path = write(codec.compress(text(5)) + b"plain text\n", "in" + codec.extension)
    job = Job(map_only=True, output_format=TextOutputFormat(compression=codec.name))
    with pytest.raises(InputError, match="damaged"):
        job.run(path, tmp_path / "out", skip_errors=10)
    nothing_left()


@pytest.mark.parametrize("name", ["gzip", "xz", "zstd", "lz4"])
def test_a_bomb_is_read_in_little_memory(name, write):
    codec = codec_named(name)
    path = write(codec.compress(bytes(24 << 20)), "in" + codec.extension)
    tracemalloc.start()
    try:
        with FileSplit(str(path), 0, 0).open() as stream:
            assert sum(map(len, iter(lambda: stream.read(1 << 16), b""))) == 24 << 20
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("in.lz4", b"\x7f\xff\xff\xff\x7f\xff\xff\xff", "the limit is 64 MB"),
        ("in.snappy", b"\x7f\xff\xff\xff\0\0\0\5\xff\xff\xff\xff\7", "claims 2,147,483,647 plain bytes"),
        ("in.lz4", b"\0\0\0\2\0\0\0\4\x30abc", "damaged"),
        ("in.lz4", b"\x02\x21\x4c\x18\x64\x40\xa7", "legacy format of the lz4 command"),
        ("in.snappy", b"\xff\6\0\0sNaPpY", "Snappy framing format"),
    ],
)
def test_false_sizes_and_other_framings_are_refused(name, data, message, write):
    with pytest.raises(InputError, match=message) as caught:
        read(write(data, name))
    assert caught.value.path.endswith(name)


def test_a_hadoop_block_may_have_several_chunks(write):
    assert read(write(b"\0\0\0\5" + b"\0\0\0\4\x30abc" + b"\0\0\0\3\x20de" + bytes(4), "in.lz4")) == b"abcde"


def test_names():
    assert codec_named("org.apache.hadoop.io.compress.DefaultCodec").name == "deflate"
    with pytest.raises(JobError, match="choose from gzip"):
        TextOutputFormat(compression="zip")

"""What a file is taken for, by its name and its first bytes."""

import gzip
import io
import lzma
import random
import subprocess
import sys
import tarfile
import zipfile
import zlib

import lz4.frame
import pytest

from engine import InputError, Job, JobError
from engine.formats import (
    CsvInputFormat,
    FileInputFormat,
    JsonLinesInputFormat,
    LineRecordReader,
    SequenceFileInputFormat,
    TextInputFormat,
    WholeFileInputFormat,
)
from engine.storage.compression import _zstd, codec_named

LINES = [str(number) for number in random.Random(0).choices(range(10**9), k=500)]
TEXT = "".join(line + "\n" for line in LINES).encode()
COMPRESSORS = {name: codec_named(name).compress for name in ["gzip", "bzip2", "xz", "zstd"]}
COMPRESSORS["lz4"] = lz4.frame.compress
each_compressor = pytest.mark.parametrize("compress", COMPRESSORS.values(), ids=COMPRESSORS)


def values(input, format=None, **options):
    return [value for _, value in Job(input_format=format, map_only=True).run(input, workers=0, **options)]


def tar():
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo("numbers")
        member.size = len(TEXT)
        archive.addfile(member, io.BytesIO(TEXT))
    return data.getvalue()


def zipped(name):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(name, TEXT)
    return data.getvalue()


class OwnLines(FileInputFormat):
    def splittable(self, path):
        return True

    def reader(self, split, context):
        return LineRecordReader(split, context)


@each_compressor
@pytest.mark.parametrize("name", ["log.1", "log.gz"])
@pytest.mark.parametrize("split_size", [300, None])
def test_the_first_bytes_choose_the_codec(write, compress, name, split_size):
    path = write(compress(TEXT) + compress(TEXT) + b"\r\n", name)
    assert values(path, split_size=split_size) == values(path, OwnLines(), split_size=split_size) == LINES * 2
    assert values(path, WholeFileInputFormat()) == [TEXT.decode() * 2]


def test_small_files_that_are_read_together_are_looked_at_too(write, tmp_path):
    write(b"a\n", "in/a"), write(gzip.compress(b"b\n"), "in/b"), write(b"c\n", "in/c")
    assert values(tmp_path / "in", TextInputFormat(encoding=None)) == [b"a", b"b", b"c"]
    write(tar(), "in/d"), write(b"e\n", "in/e")
    with pytest.raises(InputError, match="in/d: this is a tar archive"):
        values(tmp_path / "in")


def test_a_pipe_is_decompressed():
    command = [sys.executable, "-m", "engine", "sort", "-", "--quiet"]
    assert subprocess.run(command, input=gzip.compress(b"b\na\n"), capture_output=True).stdout == b"a\nb\n"


@pytest.mark.parametrize(
    "format", [TextInputFormat(errors="replace"), CsvInputFormat(), JsonLinesInputFormat(), WholeFileInputFormat()]
)
@pytest.mark.parametrize("split_size", [300, None])
@pytest.mark.parametrize(
    ("data", "what"),
    [
        (tar(), "a tar archive"),
        (gzip.compress(tar()), "a tar archive"),
        (gzip.compress(gzip.compress(TEXT)), "data compressed with gzip"),
        (zipped("numbers"), "a zip archive"),
        (zipped("[Content_Types].xml"), "a workbook"),
        (b"PAR1\x15\x04" + TEXT, "a Parquet file"),
        (TEXT.decode().encode("utf-16"), 'UTF-16 text.*encoding="utf-16"'),
        (TEXT.decode().encode("utf-32"), 'UTF-32 text.*encoding="utf-32"'),
        (TEXT.decode().encode("utf-16-be"), 'UTF-16-BE text.*encoding="utf-16-be"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_says_what_the_file_is(write, format, split_size, data, what):
    with pytest.raises(InputError, match=f"in.txt(, line 1)?: this is {what}"):
        values(write(data), format, split_size=split_size, skip_errors=1000)


def test_other_formats_name_the_file_too_or_take_it_as_it_is(write):
    with pytest.raises(InputError, match="not a SequenceFile but a zip archive"):
        values(write(zipped("a")), SequenceFileInputFormat())
    for data in (tar(), gzip.compress(TEXT)):
        assert values(write(data), WholeFileInputFormat(encoding=None)) == [data]
    with pytest.raises(InputError, match=r"take \.gz off its name"):
        values(write(TEXT, "in.gz"))


@pytest.mark.parametrize("line", ["PAR1,PAR2", "BZh9 is bzip2", "PK", "SEQ\tID", "%PDF-1.4", "x" * 257 + "ustar"])
def test_text_that_is_like_a_signature_is_text(write, line):
    assert values(write(line + "\n")) == [line]


def test_a_cut_lz4_frame_is_an_error(write):
    whole = lz4.frame.compress(TEXT * 200)
    assert values(write(whole, "in.lz4")) == LINES * 200
    for size in [*range(1, 20), len(whole) // 2, len(whole) - 1]:
        with pytest.raises(InputError, match="cut short"):
            values(write(whole[:size], "in.lz4"))


def zstd_with_window(data, log):
    compressor = _zstd().ZstdCompressor()
    frame = compressor.compress(data) + compressor.flush()
    return frame[:5] + bytes([log - 10 << 3]) + frame[6:]


def test_a_long_zstd_window_costs_only_what_fills_it(write, monkeypatch):
    monkeypatch.setattr("engine.storage.compression._USUAL_WINDOW", 1 << 20)
    assert values(write(zstd_with_window(TEXT, 31)), memory="2MB") == LINES
    path = write(zstd_with_window((b"x" * 9999 + b"\n") * 300, 31))
    assert len(values(path, memory="4MB")) == 300
    with pytest.raises(InputError, match=r"in.txt: the zstd data has a window of 2,048 MB.* 2 MB .*memory="):
        values(path, memory="2MB")
    with pytest.raises(InputError, match=r"in.txt: the zstd data has a window .*that is the limit"):
        values(write(zstd_with_window(TEXT, 32)))


def test_a_large_xz_dictionary_needs_a_budget_for_it(write):
    data = bytearray(lzma.compress(TEXT, preset=0))
    data[16] = 34  # The dictionary has 512 MB.
    data[20:24] = zlib.crc32(data[12:20]).to_bytes(4, "little")
    assert values(write(data), memory="1GB") == LINES
    with pytest.raises(InputError, match=r"in.txt: the xz data has a window that needs over 256 MB.*memory="):
        values(write(data), memory="64MB")


@pytest.mark.parametrize(("codec", "module"), [("bzip2", "bz2"), ("snappy", "cramjam")])
def test_a_missing_module_is_named(write, monkeypatch, codec, module):
    path = write(codec_named(codec).compress(TEXT), "in" + codec_named(codec).extension)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"^[^ ]*: reading {codec} data needs a module .*{module}"):
        values(path)


def test_a_delimiter_is_not_a_pattern():
    with pytest.raises(JobError, match="delimiter must be plain text or bytes, not the list"):
        TextInputFormat(delimiter=["\n"])


def test_sort_does_not_take_r_for_another_option(write):
    done = subprocess.run([sys.executable, "-m", "engine", "sort", "-r", write("a\n")], capture_output=True, text=True)
    assert done.returncode and "no reverse order" in done.stderr

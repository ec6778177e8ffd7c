"""`mrengine wordcount` and `mrengine sort`."""

import os
import random
import subprocess
import sys

import pytest

from tests.support import mrengine


def test_wordcount_to_standard_output_and_to_a_folder(write, tmp_path):
    path = write("\ufeffb a\u3000B\r\na")
    assert mrengine("wordcount", path, "-", input=b"b").stdout == b"B\t1\na\t2\nb\t2\n"
    done = mrengine("wordcount", path, "-o", tmp_path / "out", "--ignore-case", "--workers", 2, "--memory", "1mb")
    assert (done.returncode, done.stdout) == (0, b"")
    assert (tmp_path / "out/part-00000").read_text() == "a\t2\nb\t2\n"


def test_encoding_options(write):
    path = write(b"caf\xe9")
    assert mrengine("wordcount", path, "--encoding", "latin-1").stdout == "café\t1\n".encode()
    assert mrengine("wordcount", path, "--errors", "surrogateescape").stdout == b"caf\xe9\t1\n"


@pytest.mark.parametrize("options", [[], ["--memory", "1MB", "--workers", "3"]])
@pytest.mark.parametrize("piped", [False, True])
def test_sort_keeps_every_byte(write, options, piped):
    data = b"\xef\xbb\xbf" + bytes(random.Random(2).choices(b"ab\0\1\t\r\n\xff", k=5_000_000)) + b"x"
    done = mrengine("sort", "-" if piped else write(data), *options, input=data if piped else b"")
    assert done.stdout == b"".join(line + b"\n" for line in sorted(data.split(b"\n")))


def test_a_reader_that_leaves_early_is_no_error(write, scratch):
    path = write("".join(f"{n}\n" for n in range(400_000)))
    command = [sys.executable, "-m", "engine", "sort", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"0\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    assert os.listdir(scratch) == []


@pytest.mark.parametrize(
    ("closed", "arguments", "message"),
    [
        (0, ["sort", "-"], b"cannot read the input"),
        (1, ["sort", "in.txt"], b"cannot write the output"),
        (1, ["cat", "in.txt"], b"cannot write the output"),
        (1, ["jobs"], b"cannot write the output"),
        (2, ["sort", "gone.txt"], b""),
    ],
)
def test_a_closed_stream_is_an_error(write, tmp_path, nothing_left, monkeypatch, closed, arguments, message):
    monkeypatch.setenv("MRENGINE_HISTORY", str(tmp_path / "history"))
    write("a\n")
    done = mrengine(*arguments, cwd=tmp_path, preexec_fn=lambda: os.close(closed))
    assert (done.returncode, done.stdout) == (1, b"")
    assert message in done.stderr and b"Traceback" not in done.stderr
    nothing_left()


def test_a_job_with_an_output_folder_needs_no_streams(write, tmp_path):
    arguments = ["grep", "a", write("a a"), "-o", tmp_path / "out", "--workers", 2]
    assert mrengine(*arguments, preexec_fn=lambda: os.closerange(0, 3)).returncode == 0
    assert (tmp_path / "out/part-00000").read_text() == "a\t2\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gone.txt"], "gone.txt: cannot read the input: No such file"),
        (["in.txt", "-o", "in.txt"], "already exists"),
        (["in.txt", "-o", "in.txt/out"], "in.txt: cannot make a folder"),
        (["in.txt", "-o", "out"], "in.txt, line 2: this is not utf-8 text"),
        (["-"], "line 3: this is not utf-8 text"),
        (["in.txt", "--memory", "much"], "memory must be"),
        (["in.txt", "--encoding", "klingon"], "unknown encoding"),
        (["in.txt", "--frobnicate"], "unrecognized"),
    ],
)
def test_a_mistake_is_one_message(write, tmp_path, nothing_left, arguments, message):
    write(b"a\n\xff")
    done = mrengine("wordcount", *arguments, cwd=tmp_path, input=b"\n\n\xff")
    assert done.returncode > 0 and done.stdout == b""
    assert message in done.stderr.decode() and b"Traceback" not in done.stderr
    nothing_left()

"""A job reads the version of a file that it listed, or fails."""

import gzip
import hashlib
import http.server
import os
import subprocess
import sys
import threading
from collections import Counter

import pytest

from engine import Context, InputError, Job
from engine.formats import (
    CsvInputFormat,
    JsonLinesInputFormat,
    NLineInputFormat,
    ParagraphInputFormat,
    SequenceFileInputFormat,
    SequenceFileOutputFormat,
    TextInputFormat,
    WholeFileInputFormat,
)
from engine.lib import Sum
from tests.support import ListFormat

OLD, NEW = b"11\n" * 3000, b"22\n" * 3000


def replace(path, data):
    path.with_name("next").write_bytes(data)
    os.replace(path.with_name("next"), path)


def rewrite_keeping_the_time(path, data):
    before = path.stat()
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


CHANGES = {
    "replaced": replace,
    "rewritten": lambda path, data: path.write_bytes(data),
    "rewritten with its old time": rewrite_keeping_the_time,
    "regrown": lambda path, data: path.write_bytes(data * 2),
}
each_change = pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)


@pytest.fixture(params=["lines", "paragraphs", "n lines", "csv", "json", "whole", "utf-16", "gzip", "sequence"])
def case(request, write, tmp_path):
    """A format, a file for it, and other content for that file."""

    def sequence_file(value):
        job = Job(input_format=ListFormat([(1, value)] * 900), output_format=SequenceFileOutputFormat(), map_only=True)
        return job.run("pairs", tmp_path / value, workers=0).files[0].read_bytes()

    format, convert, name = {
        "lines": (TextInputFormat(), bytes, "in"),
        "paragraphs": (ParagraphInputFormat(), bytes, "in"),
        "n lines": (NLineInputFormat(700), bytes, "in"),
        "csv": (CsvInputFormat(), bytes, "in"),
        "json": (JsonLinesInputFormat(), bytes, "in"),
        "whole": (WholeFileInputFormat(), bytes, "in"),
        "utf-16": (TextInputFormat(encoding="utf-16"), lambda data: data.decode().encode("utf-16"), "in"),
        "gzip": (TextInputFormat(), gzip.compress, "in.gz"),
        "sequence": (SequenceFileInputFormat(), lambda data: sequence_file(data[:2].decode()), "in"),
    }[request.param]
    path = write(convert(OLD), name)
    os.utime(path, (1e9, 1e9))
    return format, path, convert(NEW)


def records(format, splits):
    return [record for split in splits for record in format.reader(split, Context())]


@each_change
@pytest.mark.parametrize("split_size", [2000, 1 << 20])
def test_every_reader_refuses_another_version(case, change, split_size):
    format, path, other = case
    splits = list(format.splits([path], split_size))
    change(path, other)
    with pytest.raises(InputError, match=r"replaced|rewritten|shrunk") as caught:
        records(format, splits)
    assert caught.value.path == str(path)


@pytest.mark.parametrize("split_size", [2000, 1 << 20])
def test_every_reader_stops_at_the_listed_size_of_a_file_that_grows(case, split_size):
    format, path, other = case
    splits = list(format.splits([path], split_size))
    listed = records(format, splits)
    append(path, other)
    path.chmod(0o600)
    assert records(format, splits) == listed != []


def count_lines(inputs, at_first_line, **options):
    def mapper(offset, line, context):
        if not offset and not context.counter("test", "begun"):
            context.increment("test", "begun")
            at_first_line()
        yield line, 1

    return dict(Job(mapper, Sum()).run(inputs, workers=0, split_size="1GB", **options))


@pytest.mark.parametrize("change", list(CHANGES.values())[1:])
def test_a_change_in_the_middle_of_a_split(write, change):
    path = write(OLD * 100)
    with pytest.raises(InputError, match="rewritten"):
        count_lines(path, lambda: change(path, NEW * 100), skip_errors=5)


@pytest.mark.parametrize("change", [append, replace])
def test_an_open_file_is_read_to_its_listed_end(write, change):
    path = write(OLD * 100)
    assert count_lines(path, lambda: change(path, NEW)) == {"11": 300_000}


@pytest.mark.parametrize("change", [*CHANGES.values(), append])
def test_small_files_that_are_read_together(write, tmp_path, change):
    paths = [write(b"11\n", f"in/{number:03}") for number in range(300)]
    os.utime(paths[-2], (1e9, 1e9))
    if change is append:
        assert count_lines(tmp_path / "in", lambda: append(paths[-2], b"22\n")) == {"11": 300}
    else:
        with pytest.raises(InputError, match=r"298: the file has been"):
            count_lines(tmp_path / "in", lambda: change(paths[-2], b"22\n"))


def test_an_empty_log_that_grows_stays_empty(write):
    log = write(b"", "log")
    splits = list(TextInputFormat().splits([log], 100))
    append(log, NEW)
    assert records(TextInputFormat(), splits) == []


@pytest.mark.skipif(not os.path.exists("/proc/version"), reason="needs /proc")
def test_a_file_that_is_made_as_it_is_read():
    assert [line[:5] for _, line in Job(map_only=True).run("/proc/version")] == ["Linux"]


def test_another_machine_may_have_its_own_copy(write):
    path, format = write(OLD), TextInputFormat()
    (split,) = format.splits([path], 1 << 20)
    split.version = split.version._replace(machine="driver")
    replace(path, OLD)
    assert len(records(format, [split])) == 3000
    split.version = split.version._replace(inode=0)
    replace(path, NEW)
    with pytest.raises(InputError, match="differs from the one"):
        records(format, [split])


def test_a_streaming_job_fails_when_its_log_is_rotated(write, tmp_path):
    first, later = write(OLD * 2, "in/first"), write(OLD, "in/later")
    rotate = write(f"#!/bin/sh\ncp {later} {later}.1 && mv {later}.1 {later}\ncat\n", "rotate")
    rotate.chmod(0o755)
    options = ["-input", first.parent, "-output", tmp_path / "out", "-mapper", rotate, "--workers", "1"]
    done = subprocess.run([sys.executable, "-m", "engine", "streaming", *options], capture_output=True, text=True)
    assert done.returncode and "later: the file has been replaced" in done.stderr


class _Objects(http.server.BaseHTTPRequestHandler):
    """Serves the server's `data` in ranges, as a web server or S3 does."""

    def do_HEAD(self, body=False):
        data = self.server.data
        self.server.requests[self.command] += 1
        first, last = map(int, self.headers.get("Range", f"bytes=0-{len(data) - 1}")[6:].split("-"))
        self.send_response(206 if "Range" in self.headers else 200)
        self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
        self.send_header("Content-Length", str(len(data[first : last + 1])))
        if "Range" in self.headers:
            self.send_header("Content-Range", f"bytes {first}-{last}/{len(data)}")
        self.end_headers()
        self.wfile.write(data[first : last + 1] if body else b"")

    def do_GET(self):
        self.do_HEAD(body=True)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    pytest.importorskip("s3fs")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Objects) as server:
        server.data, server.requests = OLD, Counter()
        site = f"http://127.0.0.1:{server.server_port}"
        server.urls = {"http": f"{site}/log", "s3": f"s3://key:secret@bucket/log?endpoint_url={site}"}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("scheme", ["http", "s3"])
@pytest.mark.parametrize("other", [NEW, NEW * 2], ids=["as long", "longer"])
def test_an_object_with_another_etag_is_refused(server, scheme, other):
    format = TextInputFormat()
    splits = list(format.splits([server.urls[scheme]], 4000))
    assert len(records(format, splits)) == 3000
    server.data = other
    with pytest.raises(InputError, match=r"/log: the file has been (replaced|rewritten)"):
        records(format, splits[1:])


def test_the_etag_costs_no_request_on_s3(server):
    format = TextInputFormat()
    assert len(records(format, format.splits([server.urls["s3"]], 1 << 20))) == 3000
    assert server.requests == {"HEAD": 1, "GET": 1}


def test_a_log_on_a_web_server_may_grow(server):
    format = TextInputFormat()
    splits = list(format.splits([server.urls["http"]], 4000))
    server.data += NEW
    assert [line for _, line in records(format, splits)] == ["11"] * 3000

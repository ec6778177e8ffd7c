"""URLs, on stores that need no server of their own. tests/cluster has those on S3."""

import functools
import gzip
import http.server
import io
import os
import pickle
import subprocess
import sys
import threading
import traceback
import zipfile
from pathlib import Path

import pytest

from engine import InputError, Job, JobError, OutputError, TaskError
from engine.formats import TextInputFormat
from engine.lib import Sum
from engine.storage.urls import credentials, parsed
from tests.support import words

fsspec = pytest.importorskip("fsspec")

COUNT = Job(words, Sum())
LINES = Job(map_only=True)


@pytest.fixture
def memory():
    store = fsspec.filesystem("memory")
    store.pipe("/in", b"a b\na\n")
    yield store
    store.store.clear()
    store.pseudo_dirs[:] = [""]


@pytest.mark.parametrize(
    ("given", "shown", "private"),
    [
        ("s3://key:a/b+c@bucket/x", "s3://bucket/x", ("key:a/b+c", "")),
        ("s3://key:12/b@bucket/x@y", "s3://bucket/x@y", ("key:12/b", "")),
        ("s3://bucket/a?.txt?anon=true", "s3://bucket/a?.txt", ("", "anon=true")),
        ("s3://bucket/12:00/a@b", "s3://bucket/12:00/a@b", ("", "")),
        ("sftp://me:p@ss@host:22/x", "sftp://host:22/x", ("me:p@ss", "")),
        ("hdfs://host:8020/a@b", "hdfs://host:8020/a@b", ("", "")),
        ("HTTPS://token@host/x.gz?signed", "https://host/x.gz", ("token", "signed")),
        ("abfs://container@account/x", "abfs://container@account/x", ("", "")),
        ("file:///a%20b", "/a b", ("", "")),
        ("a:b@c?d=e", "a:b@c?d=e", ("", "")),
    ],
)
def test_credentials_travel_with_a_url_but_are_not_in_its_text(given, shown, private):
    url = pickle.loads(pickle.dumps(parsed(given)))
    assert (url, repr(url), credentials(url)) == (shown, repr(shown), private)


@pytest.mark.parametrize("url", ["file://host/x", "simplecache::s3://key:hush@bucket/x", "zip://a::s3://key:hush@b/x"])
def test_unsupported_urls_are_refused_unshown(url):
    with pytest.raises(JobError) as caught:
        COUNT.run(url)
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize("url", ["s3://key:hush@b/x", "sftp://me:hush@host/x", "https://host/x?hush", "oss://b?k=hush"])
@pytest.mark.parametrize("wrap", [Path, os.path.normpath, os.path.abspath, " {}".format])
def test_a_url_taken_for_a_path_is_refused_unshown(url, wrap, write):
    for use in (lambda path: COUNT.run(path), lambda path: Job(files=path).run(write("a"))):
        with pytest.raises(JobError, match="a URL must be text") as caught:
            use(wrap(url))
        assert "hush" not in str(caught.value)


@pytest.mark.parametrize("place", ["input", "output", "scratch"])
def test_a_url_in_a_path_object_leaves_no_record_or_folder(place, write, tmp_path, monkeypatch):
    monkeypatch.setenv("MRENGINE_HISTORY", str(tmp_path / "history"))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(JobError, match="a URL must be text"):
        COUNT.run(**{"input": write("a"), place: Path("s3://key:hush@bucket/x")})
    assert not (tmp_path / "history").exists() and not (tmp_path / "s3:").exists()


def test_a_path_object_that_keeps_its_url_whole_is_read_as_one(memory, tmp_path, monkeypatch):
    class Whole(os.PathLike):
        def __fspath__(self):
            return "memory://in?token=hush-word"

    monkeypatch.setenv("MRENGINE_HISTORY", str(tmp_path / "history"))
    assert list(COUNT.run(Whole(), workers=0)) == [("a", 2), ("b", 1)]
    (record,) = (tmp_path / "history").rglob("job.json")
    assert "memory://in" in record.read_text() and "hush" not in record.read_text()


def test_scratch_cannot_be_a_url(write):
    with pytest.raises(JobError, match="local folder"):
        COUNT.run(write("a"), scratch="s3://key:hush@bucket/x")


def test_a_local_folder_may_be_named_like_a_scheme(write):
    assert list(COUNT.run(write("a", "s3:/me@home"))) == [("a", 1)]


def test_file_urls_need_no_fsspec(write, tmp_path):
    program = "import sys, engine; engine.Job(files=sys.argv[1]).run(*sys.argv[1:]); assert 'fsspec' not in sys.modules"
    urls = [write("x\n", "a b").as_uri(), (tmp_path / "out").as_uri()]
    subprocess.run([sys.executable, "-c", program, *urls], check=True)
    assert (tmp_path / "out/part-00000").read_text() == "0\tx\n"


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(InputError, match=r"pip install 'mapreduce-engine\[remote\]'"):
        COUNT.run("memory://needs-the-extra/x")


def test_an_unknown_scheme_is_named():
    with pytest.raises(InputError, match="not known: nosuch"):
        COUNT.run("nosuch://x/y")


@pytest.mark.parametrize(
    "pattern",
    ["", "/", "/*.txt", "/{b,a}.txt", "/[^a].txt", "/**/*.txt", "/**", "/*/c.txt", "/s*", "/_hidden/*", "/[x]"],
)
def test_listing_follows_the_rules_of_local_folders(memory, write, tmp_path, pattern):
    for name in [
        "a.txt",
        "b.txt",
        "[x]",
        "_SUCCESS",
        ".h.txt",
        "sub/c.txt",
        "sub/deep/d.txt",
        "sub.txt",
        "_hidden/e.txt",
    ]:
        write(name, f"top/{name}")
        memory.pipe(f"/top/{name}", name.encode())

    def listed(root):
        files = TextInputFormat(recursive=True).listed_files([f"{root}top{pattern}"])
        return [(file.path.removeprefix(root), file.size) for file in files]

    assert listed("memory://") == listed(f"{tmp_path}/") != []


@pytest.mark.parametrize(
    ("name", "message"), [("absent", "no such file"), ("top/*.gz", "no file matches"), ("top", "recursive=True")]
)
def test_bad_inputs(memory, name, message):
    memory.pipe("/top/sub/a", b"a")
    with pytest.raises(InputError, match=f"memory://{name.split('/')[0]}.*{message}"):
        COUNT.run(f"memory://{name}")


@pytest.mark.parametrize("split_size", [999, 70_000, None])
def test_splits_give_the_lines_of_a_local_file(memory, write, split_size):
    data = b"".join(b"x" * (number % 40) + b"\r\n" for number in range(3000)) + b"y" * 200_000 + b"\nend"
    memory.pipe({"/plain": data, "/packed.gz": gzip.compress(data)})
    pairs = LINES.run(["memory://plain", "memory://packed.gz"], split_size=split_size, workers=0)
    assert list(pairs) == list(LINES.run(write(data))) * 2


def test_a_file_that_shrinks_is_an_error(memory, monkeypatch):
    monkeypatch.setattr("engine.storage.store._RETRY_PAUSE_SECONDS", ())
    (split,) = TextInputFormat().splits(["memory://in"], 100)
    memory.pipe("/in", b"a b\n")
    with pytest.raises(InputError, match="shrunk"), split.open() as stream:
        stream.read()


def test_a_failed_job_leaves_nothing(memory, nothing_left):
    with pytest.raises(TaskError):
        Job(lambda key, value: 1 / 0).run("memory://in", "memory://out")
    assert memory.find("/") == ["/in"] and not memory.exists("/out")
    nothing_left()


def test_extra_outputs_are_replaced_with_their_result(memory):
    Job(lambda key, line, context: context.write("x", line, 1)).run("memory://in", "memory://out")
    assert memory.cat("/out/x-m-00000") == b"a b\t1\na\t1\n"
    COUNT.run("memory://in", "memory://out", overwrite=True)
    assert memory.cat("/out", recursive=True, on_error="omit") == {
        "/out/part-00000": b"a\t2\nb\t1\n",
        "/out/_SUCCESS": b"",
    }


@pytest.mark.parametrize(
    ("names", "source", "message"),
    [
        (["out"], "in", "is a file"),
        (["out/_SUCCESS", "out/sub/mine"], "in", "'sub/mine', which no finished job wrote"),
        (["out/part-00000"], "in", "no finished job wrote"),
        (["out/_SUCCESS", "out/part-00000"], "out", "holds the input"),
    ],
)
def test_only_a_jobs_result_is_overwritten(memory, names, source, message):
    memory.pipe({f"/{name}": b"x" for name in names})
    before = memory.find("/")
    with pytest.raises(OutputError, match=message):
        COUNT.run(f"memory://{source}", "memory://out", overwrite=True)
    assert memory.find("/") == before


@pytest.mark.parametrize("overwrite", [False, True])
def test_of_two_jobs_with_one_output_one_fails(memory, overwrite):
    def starts_another(offset, line):
        if offset == 0:
            try:
                COUNT.run("memory://in", "memory://out", overwrite=overwrite, workers=0)
            except OutputError as error:
                yield "refused", "already exists" in error.message

    job = Job(starts_another)
    if overwrite:
        with pytest.raises(OutputError, match="another job has replaced"):
            job.run("memory://in", "memory://out", overwrite=True, workers=0)
    else:
        job.run("memory://in", "memory://out", workers=0)
    assert memory.cat("/out/part-00000") == (b"a\t2\nb\t1\n" if overwrite else b"refused\tTrue\n")


def test_side_files_and_archives(memory):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
        zipped.writestr("inner", "zipped")
    memory.pipe({"/side/a.zip": archive.getvalue(), "/side/b": b"plain"})

    def read(offset, line, context):
        yield (context.file("a.zip") / "inner").read_text(), context.file("alias").read_text()

    job = Job(read, files=["memory://side/a.zip?token=hush", "memory://side/b#alias"])
    assert set(job.run("memory://in")) == {("zipped", "plain")}


@pytest.fixture
def web(tmp_path):
    """Python's own file server, which sends whole files whatever range is asked for."""
    pytest.importorskip("aiohttp")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://me:hush-word@127.0.0.1:{server.server_port}/{{}}?signature=hush-sign".format
        server.shutdown()


def test_http(web, write):
    write(gzip.compress(b"a b\na\n"), "in.gz")
    write("line\n" * 100_000, "long")
    assert list(COUNT.run(web("in.gz"))) == [("a", 2), ("b", 1)]
    for name, message in [("absent", "no such file"), ("long", "does not send parts")]:
        with pytest.raises(InputError, match=message) as caught:
            COUNT.run(web(name), workers=0)
        assert "hush" not in "".join(traceback.format_exception(caught.value))

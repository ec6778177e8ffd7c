"""Streaming jobs whose input, output and shipped files are URLs."""

import io
import zipfile
from pathlib import Path

import pytest

from engine.cli import main

fsspec = pytest.importorskip("fsspec")

LOGIN = "memory://me:hush@"


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = fsspec.filesystem("memory")
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("word", "z\n")
    store.pipe({"/in/a": b"b\n", "/in/b": b"a\n", "/m.sh": b"cat - lib/word; ls a.zip\n", "/a.zip": archive.getvalue()})
    yield store
    store.store.clear()
    store.pseudo_dirs[:] = [""]


def test_input_output_and_shipped_files(store, capfd):
    job = ["streaming", "-input", "memory://in/a,memory://in/[b]", "-output", "memory://out", "-mapper", "run"]
    job += ["-files", "memory://m.sh#run,memory://a.zip", "-archives", "memory://a.zip#lib", "-reducer", "uniq"]
    assert main(job) == 0
    assert store.cat("/out/part-00000") == b"a\t\na.zip\t\nb\t\nz\t\n"
    assert store.exists("/out/_SUCCESS")
    assert main(job) == 5
    assert "memory://out: the output already exists" in capfd.readouterr().err


def test_credentials_reach_no_variable_message_or_record(store, tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("MRENGINE_HISTORY", str(tmp_path / "history"))
    monkeypatch.delenv("PYTEST_CURRENT_TEST")
    job = ["streaming", "-verbose", "-input", f"{LOGIN}in?token=hush", "-files", f"{LOGIN}m.sh?token=hush#m"]
    job += ["-D", f"mapred.cache.archives={LOGIN}a.zip", "-output", f"{LOGIN}out"]
    assert main([*job, "-mapper", "sh -c 'env >&2; false'"]) == 1
    assert main([*job, "-mapper", "env"]) == 0
    printed = store.cat("/out/part-00000")
    assert b"\nmap_input_file=memory://in/a\t" in printed
    assert b"\nmapreduce_job_cache_files=memory://m.sh#m\t" in printed
    kept = [path.read_bytes() for path in Path("history").rglob("*") if path.is_file()]
    assert kept
    assert not any(b"hush" in data for data in [printed, "".join(capfd.readouterr()).encode(), *kept])


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["-input", f"{LOGIN}absent"], "memory://absent"),
        (["-files", f"{LOGIN}absent"], "memory://absent"),
        (["-archives", f"{LOGIN}m.sh"], "memory://m.sh: cannot unpack"),
        (["-input", "memory://me:hush,hush@in"], "%2C"),
        (["-input", "memory://in?token=hush,hush"], "%2C"),
        (["-files", "memory://me:hush#hush@m.sh"], "%23"),
        (["-cacheFile", f"{LOGIN}m.sh"], "needs a name"),
        ([f"{LOGIN}in"], "belongs to no flag"),
        (["-fs", f"{LOGIN}in"], "-fs"),
        (["-D", f"fs.defaultFS={LOGIN}in"], "fs.defaultFS"),
        (["-D", "fs.s3a.secret.key=hush"], "fs.s3a.secret.key"),
    ],
)
def test_errors_show_no_credentials(flags, named, capfd):
    assert main(["streaming", "-input", "memory://in", "-output", "out", *flags])
    message = capfd.readouterr().err
    assert named in message
    assert "hush" not in message

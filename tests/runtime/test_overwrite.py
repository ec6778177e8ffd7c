"""Replacing a result loses nothing, and shows it to nobody new."""

import itertools
import os
import stat
from pathlib import Path

import pytest

from engine import Job, OutputError
from engine.runtime.output import destination
from engine.storage import store
from tests.support import ListFormat


def labelled(label, meanwhile=lambda: None):
    """A job with two parts and an extra output, which all hold `label`."""

    def mapper(key, value, context):
        meanwhile()
        context.write(label, 2, label)
        return [(0, label), (1, label)]

    return Job(mapper, input_format=ListFormat([(0, 0)]), partitions=2, partitioner=lambda key, count: key)


def run(job, out):
    job.run("records", out, overwrite=True, workers=0)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_old_permissions_stay(tmp_path):
    run(labelled("old"), out := tmp_path / "out")
    out.chmod(0o710)
    for file in out.glob("[op]*"):
        file.chmod(0o600)
    if os.geteuid() == 0:
        os.chown(out, 12, 34)
    before = out.stat()
    run(labelled("new"), out)
    assert (mode(out), mode(out / "part-00001"), mode(out / "new-m-00000")) == (0o710, 0o600, 0o600)
    assert (out.stat().st_uid, out.stat().st_gid) == (before.st_uid, before.st_gid)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_read_only_result_is_refused_before_any_work(tmp_path):
    run(labelled("old"), out := tmp_path / "out")
    out.chmod(0o555)
    with pytest.raises(OutputError, match="read-only"):
        run(labelled("new", lambda: 1 / 0), out)


def test_a_folder_with_only_view_settings_is_replaced_and_stays_private(tmp_path):
    (out := tmp_path / "out").mkdir(mode=0o700)
    for label in ("old", "new"):
        (out / ".DS_Store").touch()
        run(labelled(label), out)
        assert (mode(out), (out / "part-00000").read_text()) == (0o700, f"0\t{label}\n")


def test_the_new_result_is_on_the_disk_before_the_old_one_goes(tmp_path, monkeypatch):
    run(labelled("old"), out := tmp_path / "out")
    synced = {}
    monkeypatch.setattr(destination, "sync", lambda path: synced.update({path.name: (out / "old-m-00000").exists()}))
    run(labelled("new"), out)
    before_swap = ["part-00000", "part-00001", "new-m-00000", "_MANIFEST", "_SUCCESS", "output"]
    assert synced == {**dict.fromkeys(before_swap, True), tmp_path.name: False}


@pytest.mark.parametrize("had_result", [False, True])
@pytest.mark.parametrize("rivals", [1, 2])
def test_a_job_does_not_replace_a_result_that_came_while_it_ran(tmp_path, had_result, rivals):
    out = tmp_path / "out"
    if had_result:
        run(labelled("first"), out)
    with pytest.raises(OutputError, match="another job has replaced"):
        run(labelled("slow", lambda: [run(labelled("quick"), out) for _ in range(rivals)] and None), out)
    assert (out / "part-00000").read_text() == "0\tquick\n"
    assert os.listdir(tmp_path) == ["out"]


def result(label):
    return {
        "part-00000": f"0\t{label}\n".encode(),
        "part-00001": f"1\t{label}\n".encode(),
        f"{label}-m-00000": f"2\t{label}\n".encode(),
        "_MANIFEST": f"{label}-m-00000".encode(),
        "_SUCCESS": b"",
    }


@pytest.mark.parametrize("comes_back", [False, True])
def test_a_store_that_fails_at_any_step_keeps_a_whole_result(monkeypatch, comes_back):
    memory = pytest.importorskip("fsspec").filesystem("memory")
    monkeypatch.setattr(store, "_RETRY_PAUSE_SECONDS", ())
    failing, steps = range(0), itertools.count()

    def flaky(method):
        def call(self, path, *arguments, **options):
            if "rb" not in (*arguments, options.get("mode")) and next(steps) in failing:
                raise OSError("unavailable")
            return method(self, path, *arguments, **options)

        return call

    def folders():
        found = {}
        for path in map(Path, memory.find("/replaced")):
            found.setdefault(str(path.parent), {})[path.name] = memory.cat_file(str(path))
        return found

    for name in ("_open", "rm_file"):
        monkeypatch.setattr(type(memory), name, flaky(getattr(type(memory), name)))
    for step in itertools.count():
        failing = range(0)
        run(labelled("old"), "memory://replaced")
        assert folders() == {"/replaced": result("old")}
        failing, steps = range(step, step + 1 if comes_back else 1000), itertools.count()
        try:
            run(labelled("new"), "memory://replaced")
            break
        except OutputError as error:
            marked = {name: files for name, files in folders().items() if "_SUCCESS" in files}
            if marked.get("/replaced") != result("old"):
                [(kept, files)] = marked.items()
                assert files == result("new")
                assert kept in str(error)
    assert step > 15
    assert folders()["/replaced"] == result("new")
    failing = range(0)
    memory.rm("/replaced", recursive=True)

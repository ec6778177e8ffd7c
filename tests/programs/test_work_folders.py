"""What outside programs find in their working directory, and what they cannot do from there."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from engine import Job, TaskError
from engine.lib import Command
from engine.programs import work_contents, work_folders
from engine.programs.work_contents import Amount, Contents
from tests.support import mrengine

CARELESS = """
cat notes.txt tmp/kept data/table ../beside.txt linked/far
echo more >> notes.txt; echo new > fresh.txt; echo new > data/table; echo new > ../beside.txt; echo new > linked/far
rm tmp/*; chmod 0 notes.txt; mv data moved
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """The folder where the job starts, with four inputs elsewhere."""
    for name in ["home/start/notes.txt", "home/start/tmp/kept", "home/start/data/table", "home/beside.txt", "away/far"]:
        put(tmp_path / name, f"{Path(name).stem}\n")
    for number in range(4):
        put(tmp_path / f"in/{number}", "line\n")
    monkeypatch.chdir(tmp_path / "home/start")
    os.symlink(tmp_path / "away", "linked")
    return tmp_path / "home/start"


def put(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def state_of(*folders):
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return {path: (path.read_bytes(), path.stat().st_mode) for path in files}


def printed(command, tmp_path, **options):
    return [key for key, _ in Job(Command(command), map_only=True, **options).run(tmp_path / "in/0")]


@pytest.mark.parametrize("shipped", [[], ["notes.txt", "data"]])
@pytest.mark.parametrize("through", ["streaming", "Command"])
def test_each_task_sees_the_users_files_and_changes_none(start, tmp_path, through, shipped):
    put("careless.sh", CARELESS)
    before = state_of(tmp_path / "home", tmp_path / "away")
    if through == "Command":
        job = Job(Command("sh careless.sh"), files=shipped)
        job.run(tmp_path / "in", tmp_path / "out", workers=2)
    else:
        flags = [word for name in shipped for word in ("-file", name)]
        places = ["-input", tmp_path / "in", "-output", tmp_path / "out"]
        done = mrengine("streaming", *places, *flags, "-mapper", "sh careless.sh", "-workers", "2")
        assert done.returncode == 0, done.stderr
    assert (tmp_path / "out/part-00000").read_text().split() == sorted(["notes", "kept", "table", "beside", "far"] * 4)
    assert state_of(tmp_path / "home", tmp_path / "away") == before


def test_a_large_shipped_folder_is_a_copy_too(start, tmp_path, monkeypatch):
    monkeypatch.setattr(work_folders, "_MAX_PRIVATE", Amount(1, 1))
    assert printed("sh -c 'test -L data && cat data/table && rm data/table'", tmp_path, files="data") == ["table"]
    assert Path("data/table").read_text() == "table\n"


def test_in_a_crowded_folder_only_what_is_named_is_copied(start, tmp_path):
    for number in range(150):
        put(f"file{number}.dat", "")
    put("bin/map.py", "import helper\nprint(helper.WORD, open('notes.txt').read(), end='')\n")
    put("bin/helper.py", "WORD = 'helped'\n")
    assert printed([sys.executable, "bin/map.py"], tmp_path) == ["helped notes"]
    chosen = Contents(str(start), {}, ["cat"])
    assert (chosen.required, chosen.optional) == ({}, {})


def test_a_failure_names_what_was_too_large_to_copy(start, tmp_path, monkeypatch):
    monkeypatch.setattr(work_contents, "_MAX_NAMED", Amount(1, 1))
    monkeypatch.setattr(work_contents, "_MAX_NEARBY", Amount(1, 1))
    with pytest.raises(TaskError, match=r"unless shipped .*'notes\.txt'"):
        printed("sh -c 'cat notes.txt'", tmp_path)


def test_a_binary_runs_where_it_is(start, tmp_path):
    os.makedirs("env/bin")
    os.symlink(os.path.realpath(shutil.which("sh")), "env/bin/sh")
    assert printed("env/bin/sh -c 'echo $0'", tmp_path) == [str(start / "env/bin/sh")]

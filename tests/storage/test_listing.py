"""Links, hidden names and unreadable folders among a job's inputs."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from engine import InputError, Job
from engine.formats import TextInputFormat
from engine.storage.listing import ListingRules, list_files


@pytest.fixture(autouse=True)
def logs(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["logs/d1/a.txt", "logs/d2/b.txt"]:
        write(name, name)


def listed(*inputs, recursive=True, **rules):
    return " ".join(file.path for file in list_files(inputs, ListingRules(bool, recursive, **rules)))


@pytest.mark.parametrize("input", ["logs", "logs/*", "logs/*/", "logs/*/*.txt", "logs/**", "logs/**/*.txt"])
@pytest.mark.parametrize(
    ("link", "target"), [("logs/current", "d2"), ("logs/d1/up", ".."), ("logs/d1/0.txt", "../d2/b.txt")]
)
def test_a_file_is_listed_once_under_its_own_name(input, link, target, capsys):
    os.symlink(target, link)
    assert listed(input) == "logs/d1/a.txt logs/d2/b.txt"
    assert capsys.readouterr().err == ""


def test_links_lead_to_files_outside_and_inputs_are_separate(write):
    write("", "far/c.txt")
    os.symlink("../far", "logs/d0")
    os.symlink("../far", "logs/d3")
    assert listed("logs", "far") == "logs/d0/c.txt logs/d1/a.txt logs/d2/b.txt far/c.txt"


def test_a_second_hard_link_is_left_out_and_named(capsys):
    os.link("logs/d1/a.txt", "logs/d2/c.txt")
    assert listed("logs") == "logs/d1/a.txt logs/d2/b.txt"
    assert "left out logs/d2/c.txt: a file with several hard links" in capsys.readouterr().err


@pytest.mark.parametrize("input", ["logs/d1", "logs/*/*.txt", "logs/**"])
def test_a_link_that_leads_nowhere_is_an_error(input):
    os.symlink("gone", "logs/d1/z.txt")
    with pytest.raises(InputError, match=r"logs/d1/z\.txt: .*No such file"):
        listed(input)
    assert listed("logs/**/b.txt") == "logs/d2/b.txt"


@pytest.mark.parametrize("input", ["logs", "logs/*", "logs/*/*.txt", "logs/**/*.txt"])
def test_a_folder_that_cannot_be_read_is_an_error(input, monkeypatch):
    def listdir(folder, listdir=os.listdir):
        if folder == "logs/d2":  # Root may read any folder, so a mode would not do.
            raise PermissionError(errno.EACCES, "Permission denied", folder)
        return listdir(folder)

    monkeypatch.setattr(os, "listdir", listdir)
    with pytest.raises(InputError, match=r"logs/d2: .*Permission denied"):
        listed(input)


@pytest.mark.parametrize("input", ["logs", "logs/*", "logs/*/*.txt", "logs/**/*.txt"])
def test_underscore_names_are_told_once_but_marks_are_not(write, input, capsys):
    marks = ["_SUCCESS", "d1/_MANIFEST", "d1/_skipped", "_temporary/0.txt"]
    for name in ["_old/c.txt", "d1/_e.txt", ".git/f.txt", "d1/.g.txt", *marks]:
        write("hidden", f"logs/{name}")
    job = Job(input_format=TextInputFormat(recursive=True), map_only=True)
    Path("logs/d1/a.txt").write_text("a\n" * 200_000)
    assert {line for _, line in job.run(input, workers=0)} == {"a", "logs/d2/b.txt"}
    (warning,) = capsys.readouterr().err.splitlines()
    assert sorted(warning.split(": ")[2].removeprefix("left out ").split(", ")) == ["logs/_old", "logs/d1/_e.txt"]


def test_a_glob_may_ask_for_hidden_names(write):
    write("", "logs/_old/_c.txt"), write("", "logs/.d.txt")
    assert listed("logs/_*/_*.txt", "logs/.*") == "logs/_old/_c.txt logs/.d.txt"


def test_hadoop_has_its_own_rules_for_names(write, capsys):
    write("", "logs/_old/c.txt"), write("", "logs/d1/_e.txt"), write("", "logs/d1/sub/f.txt")
    assert listed("logs/*/*.txt", hadoop_names=True) == "logs/_old/c.txt logs/d1/a.txt logs/d2/b.txt"
    assert listed("logs/d*", recursive=False, ignores_subfolders=True, hadoop_names=True) == (
        "logs/d1/a.txt logs/d2/b.txt"
    )
    with pytest.raises(InputError, match="no file matches"):
        listed("logs/d1/_*", hadoop_names=True)
    assert capsys.readouterr().err == ""


def test_standard_input_by_name_may_be_a_file(write):
    command = [sys.executable, "-m", "engine", "grep", "x+", "/dev/stdin", "--quiet", "--workers", "2"]
    with write("x y\n" * 100_000).open() as file:
        assert subprocess.run(command, stdin=file, capture_output=True, text=True).stdout == "x\t100000\n"

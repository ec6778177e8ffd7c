"""What Python's tools, and `--version`, show of the package."""

import pydoc
import subprocess
import sys
from importlib.metadata import version

import pytest

import engine
from engine.job import JobOptions
from engine.plan.settings import RunOptions
from tests.support import mrengine


@pytest.mark.parametrize("package", ["engine", "engine.lib", "engine.formats"])
def test_dir_lists_names_that_are_not_imported_yet(package):
    program = f"import {package} as p; print(len(p.__all__) > 5, set(p.__all__) - set(dir(p)))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True set()\n"


def test_help_shows_the_classes():
    assert "class Mapper(" in pydoc.plain(pydoc.render_doc(engine))


@pytest.mark.parametrize(("subject", "options"), [(engine.Job, JobOptions), (engine.Job.run, RunOptions)])
def test_help_describes_every_option(subject, options):
    assert [name for name in options.__annotations__ if f" {name}: " not in pydoc.render_doc(subject)] == []


def test_the_version_is_that_of_the_distribution():
    assert engine.__version__ == version("mapreduce-engine")
    assert mrengine("--version", text=True).stdout == f"mrengine {engine.__version__}\n"

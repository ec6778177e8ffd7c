"""What Python's tools, and `--version`, show of the package."""

import inspect
import pydoc
import re
import subprocess
import sys
from importlib import import_module
from importlib.metadata import version

import pytest

import engine
from engine._core.arrays.gapped_column import GappedColumn
from engine._core.arrays.text_column import TextColumn
from engine.context import Counters
from engine.job import JobOptions
from engine.plan.settings import RunOptions
from engine.reducer import Values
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


def public_objects():
    for package in map(import_module, ["engine", "engine.lib", "engine.formats", "engine.testing"]):
        yield from (getattr(package, name) for name in package.__all__)
    yield from (Counters, GappedColumn, TextColumn, Values)


def test_every_public_class_function_and_method_has_a_docstring():
    missing = []
    for subject in public_objects():
        if not subject.__doc__:  # A class does not inherit this attribute.
            missing.append(subject.__name__)
        for name, member in inspect.getmembers(subject) if inspect.isclass(subject) else ():
            is_ours = str(getattr(getattr(member, "fget", member), "__module__", "")).startswith("engine.")
            if is_ours and not name.startswith("_") and not inspect.getdoc(member):
                missing.append(f"{subject.__name__}.{name}")
    assert missing == []


def test_the_docstring_of_a_format_or_a_ready_made_step_names_every_argument():
    missing = []
    for package in map(import_module, ["engine.lib", "engine.formats"]):
        for subject in (getattr(package, name) for name in package.__all__):
            words = re.findall(r"\w+", f"{subject.__doc__} {subject.__init__.__doc__}")
            missing += [(subject.__name__, name) for name in inspect.signature(subject).parameters if name not in words]
    assert missing == []

"""Users' compiled mappers and reducers, built outside the checkout as a user builds them."""

import importlib
import os
import random
import shutil
import subprocess
import sys
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest

import engine
from engine import Job, TaskError, chain
from engine.lib import Sum, Words
from engine.testing import run_job, run_mapper, run_reducer
from tests.support import random_key, random_value, words

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.xdist_group("compiled")

PROBE = r"""
#include "mrengine.h"
static int number_words(mre_task *task, mre_item line) {
    mre_words words;
    mre_item word;
    mre_split(task, line, &words);
    for (int64_t n = 0; mre_next_word(&words, &word); n++)
        if (mre_emit(task, word, n % 700 == 3 ? mre_none() : mre_int(-n * n * n * n))) return -1;
    return 0;
}
static int probe(mre_task *task, const mre_item *key, const mre_item *value) {
    mre_item fields[] = {mre_field(task, *value, 1), mre_field(task, *value, 9), mre_float(0.5), task->parameter};
    switch (task->parameter.integer) {
    case 0: return mre_emit(task, *key, *value);
    case 1: return mre_emit(task, *key, mre_tuple(fields, 4));
    case 2: mre_emit(task, mre_text(value->data, 1), mre_none()); return 0; /* cuts a character, and ignores that */
    case 4: return number_words(task, *value);
    default: return -1;
    }
}
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "NAME", NULL, -1};
PyMODINIT_FUNC PyInit_NAME(void) {
    PyObject *module = PyModule_Create(&definition);
    PyObject *mapper = mre_mapper(PyModule_GetNameObject(module), probe);
    return mapper && PyModule_AddObject(module, "probe", mapper) == 0 ? module : NULL;
}
"""


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = shutil.copytree(ROOT / "examples/compiled", tmp_path_factory.mktemp("user") / "project")
    header = Path(engine.get_include(), "mrengine.h").read_text()
    (folder / "old.h").write_text(header.replace('MRE_VERSION "', 'MRE_VERSION "old-'))
    (folder / "probe.c").write_text(PROBE.replace("NAME", "probe"))
    (folder / "stale.c").write_text(PROBE.replace("NAME", "stale").replace("mrengine.h", "old.h"))
    more = "".join(f'Extension("{name}", ["{name}.c"], include_dirs=include), ' for name in ("probe", "stale"))
    (folder / "setup.py").write_text((folder / "setup.py").read_text().replace("ext_modules=[", f"ext_modules=[{more}"))
    command = [sys.executable, "setup.py", "build_ext", "--inplace"]
    done = subprocess.run(command, cwd=folder, env=os.environ | {"CFLAGS": "-O0"}, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    sys.path.append(str(folder))
    yield importlib.import_module
    sys.path.remove(str(folder))


@pytest.fixture
def text(write):
    rng = random.Random(1)
    lengths = [*rng.choices(range(9), k=500), 2000]
    parts = ["a", "é", "bc", "x" * 40, " ", " ", "\t", "\u3000"]
    return write("\n".join("".join(rng.choices(parts, k=length)) for length in lengths))


def test_the_cython_example_counts_as_python_does(load, text):
    fast, counts = load("fast_words"), Counter(text.read_text().split())
    assert list(Job(fast.words, Sum()).run(text, split_size=999, workers=2)) == sorted(counts.items())
    result = Job(words, fast.frequent.with_parameter(3)).run(text, split_size=999, workers=2)
    assert list(result) == sorted(pair for pair in counts.items() if pair[1] >= 3)
    assert result.counters["Words"]["rare"] == sum(count < 3 for count in counts.values()) > 0


def test_compiled_stages_mix_with_python_in_workers(load, text):
    mapper = chain(lambda offset, line: [(offset, line.upper())], load("fast_words").words, lambda w, n: [(w, 2 * n)])
    counts = Counter(2 * text.read_text().upper().split())
    assert list(Job(mapper, Sum()).run(text, split_size=999, workers=2)) == sorted(counts.items())


def test_the_cpp_example_keeps_state_for_each_split(load, write):
    result = Job(load("line_lengths").by_first_byte, Sum()).run(write("ab\n\nb\nabc\n" * 100), split_size=64)
    assert list(result) == [(b"a", (200, 500)), (b"b", (100, 100))]
    assert result.counters["Lines"]["empty"] == 100


def test_every_kind_of_item_passes_through(load):
    rng, probe = random.Random(2), load("probe").probe
    pairs = [(random_key(rng), random_value(rng)) for _ in range(500)]
    assert repr(run_mapper(probe, pairs).pairs) == repr(pairs)
    assert run_mapper(probe.with_parameter(1), [(0, ("a", Decimal(2)))]).pairs == [(0, (Decimal(2), None, 0.5, 1))]


def test_queued_pairs_keep_their_place_among_the_others(load, write):
    lines = ["é " * 2000, "", " ".join("x" * size for size in range(1, 40)), *["a b"] * 600]
    result = Job(load("probe").probe.with_parameter(4), map_only=True).run(write("\n".join(lines)))
    expected = [(word, None if n % 700 == 3 else -(n**4)) for line in lines for n, word in enumerate(line.split())]
    assert list(result) == expected
    assert result.counters["task"]["MAP_OUTPUT_RECORDS"] == len(expected)


def test_failures_name_their_place(load, write):
    fast, probe = load("fast_words"), load("probe").probe
    with pytest.raises(TaskError, match=r"line 2: the mapper failed: UnicodeDecodeError"):
        Job(probe.with_parameter(2)).run(write("a\né\nb\n"))
    with pytest.raises(TaskError, match="without calling mre_fail"):
        run_mapper(probe.with_parameter(3), ["a"])
    with pytest.raises(TaskError, match="a record is not text"):
        run_job(Job(chain(Words(), fast.words)), ["a"])
    with pytest.raises(TaskError, match=r"reducer failed on the key 'b'.*a count is not an integer"):
        run_reducer(fast.frequent, [("a", 1), ("b", "x"), ("c", 1)])


def test_a_module_for_another_release_does_not_import(load):
    version = engine.__version__
    with pytest.raises(ImportError, match=f"stale was compiled for .* old-{version}, but this is {version}; rebuild"):
        load("stale")

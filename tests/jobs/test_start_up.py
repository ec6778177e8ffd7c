"""What a job loads before it starts, which is most of a small job's time."""

import subprocess
import sys

import pytest

MOST_OWN_MODULES = 142
SLOW_TO_IMPORT = {"ast", "cloudpickle", "datetime", "inspect", "pickle", "shutil", "subprocess", "traceback"}
SMALL_JOBS = {
    "command": "from engine.cli import main; main(['wordcount', 'in.txt', '-o', 'out'])",
    "script": "from engine import Job; from engine.lib import Sum, Words; Job(Words(), Sum()).run('in.txt', 'out')",
}


def printed_by(program, folder):
    return subprocess.check_output([sys.executable, "-c", program], cwd=folder, text=True, timeout=60).split()


@pytest.mark.parametrize("job", SMALL_JOBS)
def test_a_small_native_job_loads_few_modules(job, tmp_path):
    (tmp_path / "in.txt").write_text("a b a\n")
    program = f"import sys; before = set(sys.modules); {SMALL_JOBS[job]}; print(*sys.modules.keys() - before)"
    modules = set(printed_by(program, tmp_path))
    assert "engine.job" in modules
    assert not modules & SLOW_TO_IMPORT
    assert sum(name.startswith("engine") for name in modules) <= MOST_OWN_MODULES


@pytest.mark.parametrize("freezes", [False, True])
def test_imports_neither_freeze_nor_thaw_the_programs_objects(freezes, tmp_path):
    program = (
        f"import gc; own = []; {freezes} and gc.freeze(); from engine import Job; "
        "print(gc.isenabled(), any(each is own for each in gc.get_objects()))"
    )
    assert printed_by(program, tmp_path) == ["True", str(not freezes)]

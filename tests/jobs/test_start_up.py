"""What a job loads before it starts, which is most of a small job's time."""

import subprocess
import sys
import threading

import psutil
import pytest

from engine import Job, JobError, Mapper

MOST_OWN_MODULES = 144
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


def test_workers_are_forked_with_the_compiler_loaded_while_llvm_starts(tmp_path):
    (tmp_path / "in.txt").write_text("a\n" * 600_000)
    program = """if True:
        import sys, warnings
        from engine import Job, Mapper
        warnings.simplefilter("error")
        events = []
        sys.addaudithook(lambda event, _: event in ("subprocess.Popen", "os.fork") and events.append(event))
        sys.addaudithook(lambda event, of: event == "import" and of[0] == "engine.jit.race" and events.append(""))
        class Events(Mapper):
            def map(self, offset, line, context):
                return None
            def cleanup(self, context):
                yield " ".join(event or "compiler" for event in events[:4]), 1
        print(*{key for key, _ in Job(Events()).run("in.txt", workers=2, jit=True)})
    """
    if sys.platform != "linux":
        pytest.skip("workers are forked only on Linux")
    assert printed_by(program, tmp_path) == ["subprocess.Popen", "os.fork", "compiler", "os.fork"]


def test_a_job_that_fails_before_it_runs_leaves_no_llvm(tmp_path):
    lock = threading.Lock()

    class Uncopyable(Mapper):
        def map(self, offset, line, context):
            yield line, lock.locked()

    before = psutil.Process().children()
    with pytest.raises(JobError, match="cannot be copied"):
        Job(Uncopyable()).run(tmp_path, jit=True)
    assert set(psutil.Process().children()) <= set(before)

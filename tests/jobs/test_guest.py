"""The program around a job keeps its settings, and may fork or be suspended."""

import os
import signal
import subprocess
import sys
from textwrap import dedent

import psutil
import pytest

from engine import EngineError, Job
from engine.process import clock
from tests.jobs.test_faults import alive, wait_for

START = """
import gc, os, signal, sys, time
from engine import Job, Reducer

def wait_for(name):
    while not os.path.exists(name):
        time.sleep(0.01)

def waiting(offset, line):
    open("began", "w").close()
    wait_for("go")
    yield line, 1
"""


@pytest.fixture
def run(write, tmp_path):
    def run(source):
        write("a\n")
        command = [sys.executable, "-c", START + dedent(source)]
        return subprocess.check_output(command, cwd=tmp_path, text=True, timeout=60).strip()

    return run


def test_imports_beside_a_thread_leave_the_collector_alone(run):
    source = """
        import threading, engine
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        gc.disable = lambda: print("disabled")
        print(engine.Descending.__name__)
    """
    assert run(source) == "Descending"


def test_handlers_are_given_back_unasked(run):
    source = """
        Job().submit("in.txt", "out").add_done_callback(lambda handle: open("done", "w").close())
        wait_for("done")
        print(signal.getsignal(signal.SIGTERM) == signal.SIG_DFL)
    """
    assert run(source) == "True"


def test_a_handler_that_is_set_during_a_job_stays(run):
    source = """
        Job(lambda offset, line: [(signal.signal(signal.SIGHUP, print) and 1, 1)]).run("in.txt")
        print(signal.getsignal(signal.SIGHUP) is print)
    """
    assert run(source) == "True"


@pytest.mark.parametrize("workers", [0, 1])
def test_a_mappers_child_ends_as_a_script_would(run, workers):
    source = f"""
        def mapper(offset, line):
            for ending in ["sys.exit(3)", "sys.exit()", "1 / 0", "os.kill(os.getpid(), 15); time.sleep(9)"]:
                if not (child := os.fork()):
                    exec(ending, dict(os=os, sys=sys, time=time))
                yield line, os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

        print([status for _, status in Job(mapper).run("in.txt", workers={workers})])
    """
    assert run(source) == "[3, 0, 1, -15]"


def test_a_child_of_the_program_exits_during_a_submitted_job(run):
    source = """
        handle = Job(waiting).submit("in.txt")
        wait_for("began")
        if not (child := os.fork()):
            sys.exit(4)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), end=" ")
        open("go", "w").close()
        print(list(handle.wait()))
    """
    assert run(source) == "4 [('a', 1)]"


def test_a_child_that_outlives_the_reduce_holds_up_nothing(run):
    source = """
        class Forking(Reducer):
            def setup(self, context):
                if not os.fork():
                    time.sleep(100)

            def reduce(self, key, values, context):
                pass

        Job(lambda offset, line: [(n, os.urandom(1000)) for n in range(6000)], Forking()).run("in.txt", workers=2)
        print("ended")
    """
    assert run(source) == "ended"


def test_workers_end_with_a_killed_driver_whose_child_lives(write, tmp_path):
    write("a\n")
    source = """
        Job(waiting).submit("in.txt", workers=1)
        wait_for("began")
        if child := os.fork():
            print(child, flush=True)
        wait_for("go")
        os._exit(0)
    """
    command = [sys.executable, "-c", START + dedent(source)]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as driver:
        child = int(driver.stdout.readline())
        try:
            workers = [each for each in psutil.Process(driver.pid).children(recursive=True) if each.pid != child]
            driver.kill()
            assert workers
            wait_for(lambda: not alive(workers))
        finally:
            os.kill(child, signal.SIGKILL)


def test_the_clock_leaves_out_a_suspension(monkeypatch):
    times = iter([100, 101, 5000, 5001])
    monkeypatch.setattr(clock, "monotonic", lambda: next(times))
    awake = clock.AwakeClock(interval=1)
    assert [awake.now(), awake.now(), awake.now()] == [1, 4, 5]


def test_a_thread_that_cannot_start_is_explained(write, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr("threading.Thread.start", refuse)
    with pytest.raises(EngineError, match="fewer workers"):
        Job().run(write("a"), workers=2)

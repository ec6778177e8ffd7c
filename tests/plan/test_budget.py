"""The division of memory, and what keeps a job within it."""

import os
import subprocess
import sys
import threading

import pytest

from engine import Cancelled, Job
from engine.formats import NullOutputFormat
from engine.lib import ValueAsKey
from engine.plan.budget import TASK_OVERHEAD, Budget, MapShares
from engine.runtime import state
from engine.runtime.output import assembler
from tests.monitor.support import history, records

__all__ = ["history"]
BUDGETS = [Budget(total << 20, workers) for total in (16, 64, 256, 30_000) for workers in (1, 2, 16, 64)]


@pytest.mark.parametrize("budget", [budget.on_threads() for budget in BUDGETS], ids=str)
def test_the_shares_add_up(budget):
    assert budget.workers * (budget.share + TASK_OVERHEAD) <= budget.total
    for has_combiner in (False, True):
        assert budget.share - 6 <= sum(MapShares.of(budget.share, has_combiner, keeps_runs=True)) <= budget.share
        assert sum(MapShares.of(budget.share, has_combiner, keeps_runs=False)) <= budget.share
    assert budget.kept_runs_between_maps <= budget.kept_runs
    assert budget.kept_runs + budget.merge_buffers <= budget.share
    assert budget.kept_runs + budget.read_buffers + budget.waiting_output // budget.workers <= budget.share


def test_small_shares_and_large_records_mean_fewer_workers():
    assert Budget(64 << 20, 64).on_threads().workers == 16
    assert Budget(1 << 30, 64).on_threads().workers == 64
    assert Budget(1 << 30, 64).for_records_of(50 << 20).workers == 3
    assert Budget(1 << 20, 64).for_records_of(50 << 20).workers == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts mappings as data")
@pytest.mark.skipif("MRENGINE_SANITIZE" in os.environ, reason="the sanitizer maps terabytes for itself")
@pytest.mark.parametrize("options", [[], ["--memory", "4GB", "--workers", "64"]])
@pytest.mark.parametrize("limit", ["-d 400000", "-v 600000"])
def test_a_job_fits_under_a_ulimit(write, limit, options):
    command = [sys.executable, "-m", "engine", "wordcount", write("a b a\n" * 900_000), *options]
    done = subprocess.run(["sh", "-c", f'ulimit {limit}; exec "$@"', "sh", *command], capture_output=True, text=True)
    assert done.stdout == "a\t1800000\nb\t900000\n", done.stderr


def test_the_attempts_of_many_partitions_are_summed_and_still_count(write, history, monkeypatch):
    monkeypatch.setattr(state, "KEPT_ATTEMPTS", 10)

    def reducer(key, values, context):
        context.increment("Keys", "rare" if key == "7" else "usual")
        yield key, 1

    job = Job(ValueAsKey(), reducer, partitions=150, output_format=NullOutputFormat())
    result = job.run(write("".join(f"{number}\n" for number in range(1000))))
    assert len(result.stages[0].attempts) < 25
    assert result.counters["Keys"] == {"rare": 1, "usual": 999}
    [stage] = records(history)[0]["stages"]
    assert stage["attempt_count"] == 151
    assert [partition["number"] for partition in stage["partitions"]] == list(range(150))
    assert sum(partition["records"] for partition in stage["partitions"]) == 1000
    assert any("rare" in attempt["counters"].get("Keys", {}) for attempt in stage["attempts"])


def test_a_task_far_ahead_of_its_turn_waits_until_the_turn_nears_or_the_job_stops(monkeypatch):
    monkeypatch.setattr(assembler, "_MAX_TASKS_AHEAD", 1)
    job, taken, is_waiting = state.JobState(), [], threading.Event()
    joiner = assembler.Assembler(None, 0, lambda: (is_waiting.set(), job.check()))
    ahead = threading.Thread(target=joiner.finish, args=(2, lambda: taken.append(2)))
    ahead.start()
    assert is_waiting.wait(60)
    joiner.finish(1, lambda: taken.append(1))
    joiner.finish(0, lambda: taken.append(0))
    ahead.join()
    assert taken == [0, 1, 2]
    job.stop(Cancelled("enough"))
    with pytest.raises(Cancelled):
        joiner.finish(9, lambda: None)

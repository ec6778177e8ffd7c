"""A context that the threads of a mapper share."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine import Job, JobError
from engine.testing import run_mapper


@pytest.fixture(autouse=True)
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


@pytest.mark.parametrize("skip_errors", [0, 1])
def test_no_write_and_no_count_is_lost(write, tmp_path, skip_errors):
    def mapper(offset, line, context):
        def work(thread):
            for number in range(3000):
                context.write(f"side{number % 3}", f"{line}{thread}-{number}", "v" * 100)
                context.increment("Calls", str(number // 4), 2)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))

    result = Job(mapper, map_only=True).run(write("a\nb\n"), tmp_path / "out", skip_errors=skip_errors)
    lines = [line for path in result.files for line in path.read_text().splitlines()]
    assert sorted(lines) == sorted(f"{c}{t}-{n}\t{'v' * 100}" for c in "ab" for t in range(4) for n in range(3000))
    assert result.counters["Calls"] == {str(number): 64 for number in range(750)}


def test_a_write_after_the_task_is_refused(monkeypatch):
    monkeypatch.setattr(sys, "kept_contexts", [], raising=False)
    run_mapper(lambda offset, line, context: sys.kept_contexts.append(context), ["a"])
    with pytest.raises(JobError, match="after its task had ended"):
        sys.kept_contexts[0].write("late", "key", 1)

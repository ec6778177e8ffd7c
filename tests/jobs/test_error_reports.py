"""What an error tells: its stage, step and record, the user's frames, and its causes."""

import threading
import traceback

import pytest

from engine import BatchMapper, EngineError, Job, JobError, Mapper, Reducer, TaskError, chain
from engine.lib import Sum, Top, Words


def same(key, value):
    yield key, value


def number(offset, line):
    yield line, int(line)


def failure(job, path, **options):
    with pytest.raises(EngineError) as caught:
        job.run(path, **options)
    return caught.value


def files_shown(error):
    lines = "".join(traceback.format_exception(error)).splitlines()
    return {line.split('"')[1] for line in lines if line.lstrip().startswith('File "')}


@pytest.mark.parametrize("workers", [0, 1])
def test_a_report_names_stage_and_step_and_shows_only_the_users_frames(write, workers):
    path = write("1\nx\n")
    error = failure(Job(chain(same, number, same), name="parse").then(Job(same)), path, workers=workers)
    assert str(error).startswith(f"stage 1 of 2 (parse), step number: {path}, line 2: the mapper failed: ValueError")
    assert files_shown(error) == {__file__}


def test_a_reducer_is_named_in_the_background_too(write):
    def second(key, values):
        yield next(values), next(values)

    with pytest.raises(TaskError, match=r"^stage 2 of 2 \(second\), step second: .*next\(values, None\)") as caught:
        Job(number).then(Job(None, second)).submit(write("1\n")).wait()
    assert "yield next(values), next(values)" in str(caught.value)
    assert files_shown(caught.value) == {__file__}


def test_a_missing_input_shows_no_frame_of_the_engine(tmp_path):
    assert files_shown(failure(Job(Words()), tmp_path / "absent")) == {__file__}


@pytest.mark.parametrize("lines_after", [1, 2000])
@pytest.mark.parametrize("skip_errors", [0, 1])
def test_a_native_step_names_the_record_behind_its_pair(write, lines_after, skip_errors):
    def texts(offset, line):
        yield "key", int(line) if line.isdigit() else line

    error = failure(
        Job(chain(texts, Words())), write("a\n" * 700 + "5\n" + "b\n" * lines_after), skip_errors=skip_errors
    )
    assert (error.step, error.line, error.record) == ("Words", 701, ("key", 5))


def test_a_library_stage_names_the_pair(write):
    error = failure(Job(lambda offset, line: [("a", 1), ("b", {})]).then(Top(1)), write("x\n"))
    assert (error.stage, error.step, error.record) == ("2 of 2 (Top(1))", None, ("b", {}))


def test_sort_values_names_the_key_and_the_value(write):
    error = failure(Job(number, sort_values=lambda value: 1 / value), write("1\n0\n"))
    assert ("on the key '0'" in str(error), error.record) == (True, 0)


def test_causes_keep_their_classes_and_attributes_across_workers(write):
    class Refused(Exception):
        def __init__(self, line, *, code):
            super().__init__(f"refused {line}")
            self.code, self.lock = code, threading.Lock()

    class Prefixed(Exception):
        def __init__(self, text):
            super().__init__(f"bad {text}")

    def refuse(offset, line):
        try:
            try:
                int(line)
            except ValueError:
                raise Prefixed(line)  # noqa: B904
        except Prefixed as error:
            raise Refused(line, code=7) from error

    cause = failure(Job(refuse), write("x\n"), workers=1).__cause__
    assert (type(cause), str(cause), cause.code) == (Refused, "refused x", 7)
    assert (type(cause.__cause__), str(cause.__cause__)) == (Prefixed, "bad x")
    assert type(cause.__cause__.__context__) is ValueError
    assert "int(line)" in cause.__cause__.__context__.__notes__[0]


@pytest.mark.parametrize(
    ("base", "methods", "wanted"),
    [
        (Mapper, {"map": lambda self, key, value: None}, "map must take .self, key, value, context"),
        (Mapper, {"map": lambda *all: None, "setup": lambda self: None}, "setup must take .self, context"),
        (BatchMapper, {"map_batch": lambda self, batch: None}, "map_batch must take .self, batch, context"),
        (Reducer, {"reduce": lambda key, values, context: None}, "reduce must take .self, key, values, context"),
    ],
)
def test_a_method_with_wrong_parameters_is_refused_before_the_run(base, methods, wanted):
    step = type("Wrong", (base,), methods)()
    with pytest.raises(JobError, match=f"Wrong.{wanted}"):
        Job(None, step) if base is Reducer else Job(step, Sum())

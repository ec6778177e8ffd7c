"""The benchmark's report and its comparison of two checkouts. Nothing here is timed."""

import sys
from pathlib import Path

from benchmarks import report
from benchmarks.catalog import DESCRIPTIONS
from benchmarks.goals import MB
from benchmarks.measure import Measurement
from benchmarks.program import MRENGINE
from benchmarks.row import discover

ROWS = {row.name: row for row in discover()}


def measured(name, seconds):
    results = {program: Measurement(time, 30 * MB, 1) for program, time in seconds.items()}
    row = ROWS[name]
    return report.Measured(row, 5_000_000, results, [report.judge(goal, results) for goal in row.goals])


def test_every_job_is_described():
    assert {row.job for row in ROWS.values()} == set(DESCRIPTIONS)


def test_a_job_has_one_line_with_its_sizes_as_columns_and_its_losses_in_bold():
    small = measured("count-urls-1mb", {"ours": 0.3, "duckdb": 0.2, "polars": 0.4, "copy": 0.1})
    large = measured("count-urls-2gb", {"ours": 2, "duckdb": 9, "polars": 3, "copy": 1})
    assert report.line([small, large]) == (
        "| count-urls | Count equal lines in a list of URLs | **0.300 s** / duckdb 0.200 s |  | 2.00 s / polars 3.00 s"
        " | 30 MB | 2x the fastest peer: **1.50x** |"
    )


def test_a_job_of_one_size_shows_its_input_and_the_goals_that_were_not_measured():
    assert report.line([measured("streaming-cat", {"ours": 2})]).endswith(
        "| 5.0 MB | 2.00 s |  | 30 MB | 1.5x gnu-sort: not measured |"
    )


def test_the_other_checkout_runs_every_job_with_its_own_python_and_command():
    for row in ROWS.values():
        ours, other = row.against(Path("/other/bin/python")).programs
        assert {sys.executable, MRENGINE}.isdisjoint(other.argv)
        assert {"/other/bin/python", "/other/bin/mrengine"} & set(other.argv)
        assert other.env == ours.env

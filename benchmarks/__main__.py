"""Time the engine beside its peers, check that the answers are equal, and print a Markdown table.

The status is 1 if a program fails or an answer differs. A missed goal only shows in the table.
"""

import argparse
import shutil
import sys
from fnmatch import fnmatchcase
from itertools import groupby
from pathlib import Path

from benchmarks import BenchmarkError, report
from benchmarks.cache import Cache, default_root
from benchmarks.catalog import DESCRIPTIONS
from benchmarks.program import OURS, Program
from benchmarks.row import Row, discover
from benchmarks.runner import run_row


def parse() -> tuple[argparse.Namespace, list[Row]]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="ROW", help="a row's name, its start, or a glob (default: all rows)")
    add("--repeat", type=int, default=3, metavar="N", help="runs of each program (default: 3)")
    add("--scale", type=float, default=1.0, metavar="F", help="multiply the inputs' sizes")
    add("--only", type=lambda text: text.split(","), metavar="NAME,...", help="such as ours or ours,duckdb")
    add("--against", type=Path, metavar="PYTHON", help="compare with the engine of that Python, not with the peers")
    add("--list", action="store_true", help="show the rows with their programs and goals")
    add("--prepare", action="store_true", help="make the inputs and print their paths")
    add("--data", type=Path, default=default_root(), metavar="DIR", help="for inputs (default: %(default)s)")
    options = parser.parse_args()
    if options.repeat < 1 or not options.scale > 0:
        parser.error("--repeat and --scale must be positive")

    known = discover()
    rows: dict[str, Row] = {}
    for pattern in options.patterns or ["*"]:
        exact = [row for row in known if row.name == pattern]
        found = exact or [row for row in known if fnmatchcase(row.name, f"{pattern}*")]
        if not found:
            parser.error(f"no row matches {pattern!r}; see --list")
        rows |= {row.name: row for row in found}
    if options.against:
        if not (python := shutil.which(options.against)):
            parser.error(f"--against: {options.against} is not a program")
        # Links stay unresolved, because a virtual environment's python is a link to one outside it.
        rows = {name: row.against(Path(python).absolute()) for name, row in rows.items()}
    names = {program.name for row in rows.values() for program in row.programs}
    if unknown := set(options.only or ()) - names:
        parser.error(f"these rows do not run {', '.join(sorted(unknown))}; see --list")
    return options, [rows[row.name] for row in known if row.name in rows]


def chosen(row: Row, only: list[str] | None) -> list[Program]:
    """Return the programs to run. A peer that is not installed is left out, with a note."""
    programs = []
    for program in row.programs:
        if only and program.name not in only:
            continue
        if not (missing := program.missing()):
            programs.append(program)
        elif program.name == OURS:
            raise BenchmarkError(f"{missing} is not installed")
        else:
            print(f"{row.name}: {program.name} is left out, as {missing} is not installed", file=sys.stderr)
    return programs


def compare(rows: list[Row], cache: Cache, repeat: int, only: list[str] | None) -> int:
    """Print the table and return the exit status. One row's failure does not waste the others."""
    status, header = 0, ""
    print(report.setting(rows, repeat))
    for _, rows_of_job in groupby(rows, key=lambda row: row.job):
        sizes: dict[str, report.Measured] = {}
        for row in rows_of_job:
            if row.smaller in sizes:
                row = row.with_fastest_peer(sizes[row.smaller].results)
            try:
                if programs := chosen(row, only):
                    results = run_row(row, programs, cache, repeat)
                    verdicts = [report.judge(goal, results) for goal in row.goals]
                    sizes[row.name] = report.Measured(row, cache.path(row.input).stat().st_size, results, verdicts)
            except BenchmarkError as error:
                print(f"{row.name}: FAILED: {error}", file=sys.stderr)
                print(f"| {row.name} | **failed** | | | | | |")
                status = 1
        if sizes:
            if header != report.header(row):
                header = report.header(row)
                print(f"\n{header}")
            print(report.line(list(sizes.values())), flush=True)
    return status


def main() -> int:
    options, rows = parse()
    cache = Cache(options.data.resolve(), options.scale)
    if options.list:
        for row in rows:
            print(f"{row.name} ({row.input.name}): {', '.join(program.name for program in row.programs)}")
            print("".join(f"    {text}\n" for text in [DESCRIPTIONS.get(row.job, ""), *row.goals]), end="")
    elif options.prepare:
        for source in dict.fromkeys(program.input or row.input for row in rows for program in row.programs):
            print(cache.path(source))
    else:
        return compare(rows, cache, options.repeat, options.only)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchmarkError as error:
        sys.exit(f"benchmarks: {error}")
    except KeyboardInterrupt:
        sys.exit(130)

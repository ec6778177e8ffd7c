"""Time the engine beside its peers, check that the answers are equal, and print a Markdown table.

The status is 1 if a program fails or an answer differs. A missed goal only shows in the table.
"""

import argparse
import sys
from fnmatch import fnmatchcase
from pathlib import Path

from benchmarks import BenchmarkError, report
from benchmarks.cache import Cache, default_root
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
    names = {program.name for row in rows.values() for program in row.programs}
    if unknown := set(options.only or ()) - names:
        parser.error(f"these rows do not run {', '.join(sorted(unknown))}; see --list")
    return options, list(rows.values())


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
    status, measured = 0, {}
    print(report.setting(rows, repeat), "", report.HEADER, sep="\n")
    for row in rows:
        row = row.with_fastest_peer(measured.get(row.smaller, {}))
        try:
            if programs := chosen(row, only):
                results = measured[row.name] = run_row(row, programs, cache, repeat)
                print(report.line(row, cache.path(row.input).stat().st_size, results), flush=True)
        except BenchmarkError as error:
            print(f"{row.name}: FAILED: {error}", file=sys.stderr)
            print(f"| {row.name} | | **failed** | | |")
            status = 1
    return status


def main() -> int:
    options, rows = parse()
    cache = Cache(options.data.resolve(), options.scale)
    if options.list:
        for row in rows:
            print(f"{row.name} ({row.input.name}): {', '.join(program.name for program in row.programs)}")
            print("".join(f"    {goal}\n" for goal in row.goals), end="")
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

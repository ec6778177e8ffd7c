"""The side-by-side benchmark. Run `python -m benchmarks --help`."""


class BenchmarkError(Exception):
    """An input could not be made, a program failed, or two answers differ."""

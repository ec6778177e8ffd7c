"""What a row asks of our side. A goal names the programs that it compares us with."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

from benchmarks.measure import Measurement
from benchmarks.program import OURS

MB = 1 << 20
Results = Mapping[str, Measurement]


class Verdict(NamedTuple):
    found: str
    met: bool


class Goal(ABC):
    """`judge` is called only when we and all of `others` were measured."""

    def __init__(self, bound: float, *others: str) -> None:
        self.bound = bound
        self.others = others

    @abstractmethod
    def __str__(self) -> str: ...

    @abstractmethod
    def judge(self, results: Results) -> Verdict: ...


class Faster(Goal):
    """`Faster(4, "duckdb", "polars")`: four times the speed of the fastest of them."""

    def __str__(self) -> str:
        return f"{self.bound:g}x {'the fastest peer' if len(self.others) > 1 else self.others[0]}"

    def judge(self, results: Results) -> Verdict:
        ratio = min(results[name].seconds for name in self.others) / results[OURS].seconds
        return Verdict(f"{ratio:.2f}x", ratio >= self.bound)


class AtMost(Goal):
    """`AtMost(1.25, "map", "reduce")`: at most 1.25 times the sum of their times."""

    def __str__(self) -> str:
        return f"at most {self.bound:g}x {' + '.join(self.others)}"

    def judge(self, results: Results) -> Verdict:
        ratio = results[OURS].seconds / sum(results[name].seconds for name in self.others)
        return Verdict(f"{ratio:.2f}x", ratio <= self.bound)


class Overhead(Goal):
    """`Overhead(0.1, "python-start")`: at most 0.1 s more than the sum of their times."""

    def __str__(self) -> str:
        return f"at most {self.bound:g} s more than {' + '.join(self.others)}"

    def judge(self, results: Results) -> Verdict:
        extra = results[OURS].seconds - sum(results[name].seconds for name in self.others)
        return Verdict(f"{extra:+.3f} s", extra <= self.bound)


class WithinBudget(Goal):
    """`WithinBudget(256)`: all our processes together hold at most 256 MB, plus an allowance for each."""

    ALLOWANCE = 50

    def __str__(self) -> str:
        return f"{self.bound:g} MB + {self.ALLOWANCE} a process"

    def judge(self, results: Results) -> Verdict:
        used = results[OURS].memory / MB
        allowed = self.bound + self.ALLOWANCE * results[OURS].processes
        return Verdict(f"{used:.0f} of {allowed:g} MB", used <= allowed)


TWICE = Faster(2, "duckdb", "polars")

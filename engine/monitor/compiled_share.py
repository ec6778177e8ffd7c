"""Says how much of a stage ran as compiled code, for the closing summary and the job's page."""

from collections import Counter
from collections.abc import Mapping

from engine.runtime.state import StageState


def most_returned(stage: StageState) -> str:
    """The reason, with its file and line, for which compiled code left the most records to the interpreter."""
    returns = sum((Counter(attempt.report.jit_returns) for attempt in stage.counted()), Counter[str]())
    return "".join(f"{reason} ({count:,})" for reason, count in returns.most_common(1))


def compiled_share(built_in: Mapping[str, int], reason: str) -> str:
    """Empty for a stage in which compiling was not tried. `built_in` are its counters of the group "task"."""
    shares = [
        # It rounds down, so that 100% means all.
        f"{built_in[compiled] * 1000 // built_in[total] / 10:g}% of the {what}"
        for compiled, total, what in [
            ("JIT_MAP_RECORDS", "MAP_INPUT_RECORDS", "records"),
            ("JIT_REDUCE_GROUPS", "REDUCE_INPUT_GROUPS", "keys"),
        ]
        if compiled in built_in and built_in.get(total)
    ]
    rest = f"; most of the others went to the interpreter for {reason}" if reason else ""
    return f"{' and '.join(shares)} ran compiled{rest}" if shares else ""

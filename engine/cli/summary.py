"""The lines with which a command ends."""

from typing import Any

from engine.context import TASK_GROUP
from engine.monitor.amounts import counted, duration, size
from engine.monitor.compiled_share import compiled_share, most_returned
from engine.monitor.memory import job_peak_memory
from engine.printable import printable
from engine.result import Result

_MAX_COUNTERS = 50


def summary(result: Result[Any, Any], seconds: float) -> str:
    first, last = result.stages[0].counters[TASK_GROUP], result.stages[-1].counters[TASK_GROUP]
    built_in, read = result.counters[TASK_GROUP], first["BYTES_READ"]
    written = last["REDUCE_OUTPUT_RECORDS" if "REDUCE_OUTPUT_RECORDS" in last else "MAP_OUTPUT_RECORDS"]
    lines = [
        f"Done in {duration(seconds)}: {size(read)} at {size(read / max(seconds, 1e-6))}/s, "
        f"{counted(built_in['SPILLS'], 'spill')}, peak memory {size(job_peak_memory(result.stages))}",
        f"  records: {first['MAP_INPUT_RECORDS']:,} read, {built_in['MAP_SKIPPED_RECORDS']:,} skipped, "
        f"{first['MAP_OUTPUT_RECORDS']:,} from the mapper, {written:,} written",
    ]
    for number, stage in enumerate(result.stages, 1):
        if share := compiled_share(stage.counters[TASK_GROUP], most_returned(stage)):
            lines.append(f"  {f'stage {number}: ' if len(result.stages) > 1 else ''}{printable(share)}")
    own = [
        f"  {printable(group)}: {printable(name)} = {amount:,}"
        for group, amounts in sorted(result.counters.items())
        for name, amount in sorted(amounts.items())
        if group != TASK_GROUP
    ]
    lines += own[:_MAX_COUNTERS]
    if len(own) > _MAX_COUNTERS:
        lines.append(f"  and {len(own) - _MAX_COUNTERS:,} more; `mrengine jobs show` has every counter")
    return "\n".join(lines) + "\n"

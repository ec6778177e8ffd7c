"""A job's counters in the layout that Hadoop prints."""

import os
from collections.abc import Sequence
from typing import Any

from engine.context import TASK_GROUP, Counters
from engine.programs.reports import OWN_TASK_GROUP
from engine.programs.task_variables import file_uri

_MAP_SIDE = {
    "MAP_INPUT_RECORDS": "Map input records",
    "MAP_OUTPUT_RECORDS": "Map output records",
    "SPLIT_RAW_BYTES": "Input split bytes",
    "SPILLED_RECORDS": "Spilled Records",
    "FAILED_SHUFFLE": "Failed Shuffles",
    "MERGED_MAP_OUTPUTS": "Merged Map outputs",
}
_SHUFFLE = {
    "MAP_OUTPUT_BYTES": "Map output bytes",
    "MAP_OUTPUT_MATERIALIZED_BYTES": "Map output materialized bytes",
    "COMBINE_INPUT_RECORDS": "Combine input records",
    "COMBINE_OUTPUT_RECORDS": "Combine output records",
    "REDUCE_INPUT_GROUPS": "Reduce input groups",
    "REDUCE_SHUFFLE_BYTES": "Reduce shuffle bytes",
    "REDUCE_INPUT_RECORDS": "Reduce input records",
    "REDUCE_OUTPUT_RECORDS": "Reduce output records",
    "SHUFFLED_MAPS": "Shuffled Maps ",
}
_SPLIT_OVERHEAD = 52  # Hadoop stores a FileSplit's class name, its two numbers, and the length of its path.


def counter_text(counters: Counters, splits: Sequence[Any], partitions: int) -> str:
    built_in = counters[TASK_GROUP].copy()
    built_in["SHUFFLED_MAPS"] = built_in["MERGED_MAP_OUTPUTS"] = len(splits) * partitions
    built_in["MAP_OUTPUT_MATERIALIZED_BYTES"] = built_in["REDUCE_SHUFFLE_BYTES"]
    built_in["SPLIT_RAW_BYTES"] = sum(_SPLIT_OVERHEAD + len(os.fsencode(file_uri(s.path or ""))) for s in splits)
    labels = _MAP_SIDE | _SHUFFLE if partitions else _MAP_SIDE
    launched = {"Launched map tasks": len(splits)} | ({"Launched reduce tasks": partitions} if partitions else {})
    users = {group: dict(amounts) for group, amounts in counters.items()}
    users[TASK_GROUP] = users.pop(OWN_TASK_GROUP, {})
    groups = [
        ("Job Counters ", launched),
        ("Map-Reduce Framework", {label: built_in[name] for name, label in labels.items()}),
        *((group, dict(sorted(amounts.items()))) for group, amounts in sorted(users.items()) if amounts),
        ("File Input Format Counters ", {"Bytes Read": built_in["BYTES_READ"]}),
        ("File Output Format Counters ", {"Bytes Written": built_in["BYTES_WRITTEN"]}),
    ]
    lines = [f"Counters: {sum(len(amounts) for _, amounts in groups)}"]
    for group, amounts in groups:
        lines += [f"\t{group}", *(f"\t\t{name}={amount}" for name, amount in amounts.items())]
    return "\n".join(lines) + "\n"

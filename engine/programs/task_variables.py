"""The environment variables that tell an outside program which task it serves."""

import os

from engine.context import Context
from engine.programs.task_context import ReportingContext
from engine.runtime.tasks.task import TaskContext
from engine.storage.urls import is_url

_OLD_NAMES = {
    "mapreduce_map_input_file": "map_input_file",
    "mapreduce_map_input_start": "map_input_start",
    "mapreduce_map_input_length": "map_input_length",
    "mapreduce_task_partition": "mapred_task_partition",
    "mapreduce_task_ismap": "mapred_task_is_map",
    "mapreduce_job_id": "mapred_job_id",
    "mapreduce_task_id": "mapred_tip_id",
    "mapreduce_task_attempt_id": "mapred_task_id",
    "mapreduce_task_output_dir": "mapred_work_output_dir",
}


def file_uri(path: str | os.PathLike[str]) -> str:
    """Return a path as Hadoop prints it, with nothing escaped."""
    return str(path) if is_url(path) else "file:" + os.path.abspath(path)


def task_variables(context: Context) -> dict[str, str]:
    if isinstance(context, ReportingContext):  # Whatever runs `mrengine task` has set its own.
        return {}
    is_map, split = context.partition is None, context.split
    job, number = "local0_0001", context.partition or 0
    variables: dict[str, object] = {}
    if isinstance(context, TaskContext):
        folders = context.plan.folders
        job = f"local{int.from_bytes(os.fsencode(folders.scratch.name)) % 999_999_937}_0001"
        if is_map:
            number = getattr(split, "number", int(context.task.name.rpartition("-")[2]))
        left_for_output = folders.extras / f"{context.folder}.extras"
        left_for_output.mkdir(exist_ok=True)
        variables["mapreduce_task_output_dir"] = file_uri(left_for_output)
    if is_map and getattr(split, "path", None) is not None:
        variables["mapreduce_map_input_file"] = file_uri(split.path)
        variables["mapreduce_map_input_start"] = getattr(split, "start", 0)
        variables["mapreduce_map_input_length"] = getattr(split, "length", 0)
    task = f"{job}_{'m' if is_map else 'r'}_{number:06}"
    variables |= {
        "mapreduce_task_partition": number,
        "mapreduce_task_ismap": "true" if is_map else "false",
        "mapreduce_job_id": f"job_{job}",
        "mapreduce_task_id": f"task_{task}",
        "mapreduce_task_attempt_id": f"attempt_{task}_{context.attempt}",
    }
    return {spelling: str(value) for name, value in variables.items() for spelling in (name, _OLD_NAMES[name])}

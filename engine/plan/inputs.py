"""From what a user gave as a job's input to a list of Inputs."""

import os
from typing import Any

from engine.callables import checked
from engine.errors import InputError, JobError
from engine.formats.file_input import FileInputFormat
from engine.formats.input import Input, InputFormat
from engine.formats.text.input import TextInputFormat
from engine.mapper import Mapper
from engine.plan.stage import Stage
from engine.storage.listing import STANDARD_INPUT
from engine.storage.urls import is_url, parsed_path


def grouped(given: object, stage: Stage) -> list[Input]:
    """Neighbouring inputs with the same format and mapper as one Input, whose `path` is a list."""
    default_format = stage.input_format or TextInputFormat()
    groups: list[Input] = []
    for item in _listed(given):
        input = item if isinstance(item, Input) else Input(item)
        format = input.format or default_format
        if not isinstance(format, InputFormat):
            raise JobError(f"an input's format must be an instance of InputFormat, not {format!r}")
        mapper = stage.mapper if input.mapper is None else checked(input.mapper, Mapper, "mapper")
        if not (groups and groups[-1].format is format and groups[-1].mapper is mapper):
            groups.append(Input([], format, mapper))
        paths = _listed(input.path)
        if isinstance(format, FileInputFormat):  # Any other format has its own use for a URL.
            paths = list(map(parsed_path, paths))
        groups[-1].path.extend(paths)
    if not groups:
        raise InputError("the list of inputs is empty")
    return groups


def are_files_up_to(inputs: list[Input], size: int) -> bool:
    """A quick look, with no listing, at whether the inputs are plain local files of at most `size` bytes in all."""
    if not all(isinstance(input.format, FileInputFormat) and input.format.packs_splits for input in inputs):
        return False
    sizes = file_sizes(inputs)
    return all(sizes) and sum(sizes) + len(sizes) <= size


def file_sizes(inputs: list[Input]) -> list[int]:
    """The size of each path that a file format is to read, with no listing. It is 0 for all but local files."""
    paths = [path for input in inputs if isinstance(input.format, FileInputFormat) for path in input.path]
    try:
        return [os.path.getsize(path) if os.path.isfile(path) else 0 for path in paths]
    except (OSError, TypeError):  # The listing will say what is wrong.
        return [0]


def working_folder() -> str:
    """The current folder, or "" if it has been deleted."""
    return os.getcwd() if os.path.exists(os.curdir) and os.stat(os.curdir).st_nlink else ""


def absolute(path: Any) -> Any:
    """A local path in a form that does not depend on the working folder; anything else as it is."""
    if not isinstance(path, str | os.PathLike) or is_url(path) or path in ("", STANDARD_INPUT):
        return path
    return os.path.join(os.getcwd(), path if os.path.lexists(path) else os.path.expanduser(path))


def with_absolute_paths(input: Input) -> Input:
    from glob import escape, has_magic

    def made_absolute(path: Any) -> Any:
        is_glob = isinstance(path, str) and has_magic(path) and not (is_url(path) or os.path.lexists(path))
        return os.path.join(escape(os.getcwd()), os.path.expanduser(path)) if is_glob else absolute(path)

    return (
        input._replace(path=list(map(made_absolute, input.path)))
        if isinstance(input.format, FileInputFormat)
        else input
    )


def _listed(given: Any) -> list[Any]:
    is_many = isinstance(given, list) or type(given) is tuple or hasattr(given, "__next__")
    return list(given) if is_many and not hasattr(given, "read") else [given]

"""The paths on a Hadoop command line."""

import re

from engine.errors import JobError


def comma_list(text: str) -> list[str]:
    """Commas inside braces belong to a glob."""
    items, depth = [""], 0
    for character in text:
        depth = max(0, depth + (character == "{") - (character == "}"))
        if character == "," and not depth:
            items.append("")
        else:
            items[-1] += character
    return items


def local_path(given: str) -> str:
    if not given:
        raise JobError("a path is empty")
    if local := re.match(r"file:(//(localhost)?)?(?=/)", given):
        return given[local.end() :]
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]*://|hdfs:/", given):
        raise JobError(f"only local files are supported, not {given.partition(':')[0]}:", path=given)
    return given

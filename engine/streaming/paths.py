"""The paths and URLs on a Hadoop command line."""

import os
import re
from itertools import pairwise

from engine.errors import JobError
from engine.storage.urls import is_url, parsed

_COMMA_IN_LOGIN = re.compile(r"://[^/:@]*:(?!\d+[/,])(?:(?!://)[^@])*,(?:(?!://)[^@])*@")
_IN_QUERY = re.compile(r"\?\w+=[^#]*$")


def comma_list(text: str) -> list[str]:
    """Cut a list of paths at its commas. Those inside braces belong to a glob."""
    items, depth = [""], 0
    for character in text:
        depth = max(0, depth + (character == "{") - (character == "}"))
        if character == "," and not depth:
            items.append("")
        else:
            items[-1] += character
    # Part of a secret would be taken for a path, and shown as missing.
    if _COMMA_IN_LOGIN.search(text) or any(
        is_url(url) and _IN_QUERY.search(url) and not (is_url(after) or os.path.exists(after.partition("#")[0]))
        for url, after in pairwise(items)
    ):
        raise JobError("a comma separates paths, so write one in a URL's login or query as %2C")
    return items


def path_of(given: str) -> str:
    """Return a local path, or a URL that is safe to show. As in Hadoop, nothing is escaped after `file:`."""
    if not given:
        raise JobError("a path is empty")
    if local := re.match(r"file:(//(localhost)?)?(?=/)", given):
        return given[local.end() :]
    return parsed(re.sub("^hdfs:/(?!/)", "hdfs:///", given))


def shown(word: str) -> str:
    """Return a word of the command line without the credentials of a URL in it."""
    return re.sub(r"(?s)://.*[@?].*", "://...", word)

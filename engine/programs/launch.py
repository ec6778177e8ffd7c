"""From the text of a command to the arguments that start it. No shell takes part."""

import os
import re

from engine.errors import JobError

_QUOTED = r"""'([^']*)'?|"([^"]*)"?"""
_WORD = re.compile(rf"""(?:{_QUOTED}|[^ '"]+)+""")
_HEAD_BYTES = 1024
SHELL = "/bin/sh"


def split_command(command: str) -> list[str]:
    """Cut a command at the spaces outside quotes. Nothing escapes, and an unclosed quote runs to the end."""
    return [re.sub(_QUOTED, lambda quoted: quoted[1] or quoted[2] or "", word[0]) for word in _WORD.finditer(command)]


def find_program(name: str, folder: str, search_path: str) -> str | None:
    """Return a file in the working folder, whether or not it may be run, or else a program on the search path."""
    local = os.path.join(folder, name)
    if os.path.isfile(local):
        # A data file that happens to be called `sort` must not hide the program.
        if os.sep in name or os.access(local, os.X_OK) or _head(local).startswith(b"#!"):
            return local
        return _on_path(name, folder, search_path) or local
    return None if os.sep in name else _on_path(name, folder, search_path)


def _on_path(name: str, folder: str, search_path: str) -> str | None:
    candidates = (os.path.join(folder, entry, name) for entry in search_path.split(os.pathsep))
    return next(filter(_is_runnable, candidates), None)


def _is_runnable(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def _head(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(_HEAD_BYTES)
    except OSError:  # A program may be runnable and not readable.
        return b"\0"


def is_binary(path: str) -> bool:
    return b"\0" in _head(path)


def launch_for(argv: list[str], folder: str, search_path: str) -> tuple[str, list[str]]:
    """Return the file to execute and its arguments. A script runs even with no run bit or no `#!` line."""
    name = argv[0]
    program = find_program(name, folder, search_path)
    if program is None:
        where = "" if os.sep in name else " in the working directory or on PATH"
        raise JobError(f"there is no program {name!r}{where}")
    first_line = _head(program).partition(b"\n")[0]
    if first_line.startswith(b"#!") and (interpreter := _interpreter(name, first_line[2:], folder, search_path)):
        if not os.access(program, os.X_OK):
            return interpreter[0], [*interpreter, program, *argv[1:]]
    elif b"\0" not in first_line and not first_line.startswith(b"\x7fELF"):
        if b"#!" in first_line[1:4]:
            raise JobError(
                f"the #! of {name!r} is not at its very start; remove the byte order mark or blank before it"
            )
        return SHELL, [SHELL, program, *argv[1:]]
    elif not os.access(program, os.X_OK):
        raise JobError(f"{name!r} may not be run; give it the permission with chmod +x")
    return program, argv


def _interpreter(name: str, line: bytes, folder: str, search_path: str) -> list[str]:
    if line.endswith(b"\r"):
        raise JobError(f"the #! line of {name!r} ends in a carriage return (CRLF); save the file with LF line ends")
    words = [os.fsdecode(word) for word in line.strip().split(None, 1)]
    if not words:
        return []
    if not _is_runnable(os.path.join(folder, words[0])):
        raise JobError(f"the #! line of {name!r} names the interpreter {words[0]!r}, which is not there")
    sought = words[1] if len(words) > 1 and os.path.basename(words[0]) == "env" else ""
    if re.fullmatch(r"\w[\w.+-]*", sought) and not _on_path(sought, folder, search_path):
        raise JobError(f"the #! line of {name!r} names the interpreter {sought!r}, which is not on PATH")
    return words

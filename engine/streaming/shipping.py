"""The files and archives that a job ships to its tasks."""

import os
import re
import shutil
from pathlib import Path

from engine.errors import InputError, JobError, failed_to
from engine.programs.task_variables import file_uri
from engine.runtime.tasks.side_files import download, unpack
from engine.storage.urls import is_url
from engine.streaming.configuration import Configuration
from engine.streaming.flags import Flags
from engine.streaming.paths import comma_list, path_of, shown

_MAX_COPIED_BYTES = 64 << 20


def ship(flags: Flags, settings: Configuration, folder: Path) -> dict[str, str]:
    """Put the job's files and archives in a new folder, and return where each is, by name.

    Scripts are copied, since they must be runnable. The rest is linked here, and `WorkFolders` copies it for the tasks.
    """
    folder.mkdir()
    sources: dict[str, str] = {}
    for kind, older_flag, place in [("files", "cacheFile", _copy), ("archives", "cacheArchive", _unpack)]:
        wanted = [(path_of(path), "") for path in flags["file"]] if kind == "files" else []
        lists = [settings[f"mapreduce.job.cache.{kind}"], *flags[kind]]
        wanted += [each for text in lists for item in comma_list(text) if item for each in _with_alias(item)]
        for item in flags[older_flag]:
            if "#" not in item:
                raise JobError(f"-{older_flag} needs a name: {shown(item)}#NAME")
            wanted += _with_alias(item)
        placed = {}
        for path, alias in wanted:
            name = alias or os.path.basename(os.path.abspath(path))
            source = str(path) if is_url(path) else os.path.abspath(path)
            if name in ("", os.curdir, os.pardir) or os.sep in name:
                raise JobError(f"a shipped file cannot have the name {name!r}", path=path)
            if name in sources and sources[name] != source:
                raise JobError(f"{sources[name]} and {source} are both shipped as {name!r}")
            if name not in sources:
                try:
                    place(_local(path, settings, folder.parent), folder / name)
                except OSError as error:
                    raise failed_to(InputError, "ship the file", error, path) from error
                except InputError as error:
                    error.path = source  # The error names the user's path, and not that of a downloaded copy.
                    raise
            sources[name] = source
            placed[name] = file_uri(source) + (alias and f"#{alias}")
        if placed:
            settings[f"mapreduce.job.cache.{kind}"] = ",".join(placed.values())
            settings[f"mapreduce.job.cache.local.{kind}"] = ",".join(file_uri(folder / name) for name in placed)
    return {name: str(folder / name) for name in sources}


def _local(path: str, settings: Configuration, scratch: Path) -> Path:
    if not is_url(path):
        os.stat(path)
        return Path(os.path.abspath(path))
    settings.check_store(path)
    copy = download(path, scratch)
    copy.chmod(0o755)
    return copy


def _with_alias(item: str) -> list[tuple[str, str]]:
    if re.search("://[^/]*:[^/]*#[^/]*@", item):
        raise JobError("a # starts the file's name, so write one in a URL's login as %23")
    path, _, alias = (item, "", "") if os.path.exists(item) else item.partition("#")
    path = path_of(path)
    if not (is_url(path) or os.path.exists(path)) and any(sign in path for sign in "*?["):
        from glob import glob

        return [(match, alias) for match in sorted(glob(path)) or [path]]
    return [(path, alias)]


def _copy(source: Path, target: Path) -> None:
    if source.is_file() and source.stat().st_size <= _MAX_COPIED_BYTES:
        shutil.copyfile(source, target)
        target.chmod(0o755)
    else:
        target.symlink_to(source)


def _unpack(source: Path, target: Path) -> None:
    unpack(source, target)
    for folder, _, names in os.walk(target):
        for path in (Path(folder, name) for name in names):
            if not path.is_symlink():
                path.chmod(0o755)

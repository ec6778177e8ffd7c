"""Side files, folders and archives: Hadoop's distributed cache."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import InputError, describe, trying_to
from engine.storage.urls import is_url, parsed

if TYPE_CHECKING:
    from tarfile import TarFile

_ZIP = (".zip", ".jar")
_TAR = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def place_side_files(files: Mapping[str, str], scratch: Path) -> dict[str, Path]:
    """Where tasks find each of them. URLs and the contents of archives go to `scratch`; the rest stays put."""
    placed = {}
    for name, given in files.items():
        given = parsed(given)
        path = download(given, scratch) if is_url(given) else Path(given).expanduser().absolute()
        with trying_to(InputError, "read the side file", given):
            path.stat()
        if path.name.lower().endswith(_ZIP + _TAR) and path.is_file():
            folder = scratch / f"archive-{os.urandom(8).hex()}"
            unpack(path, folder)
            path = folder
        placed[name] = path
    return placed


def download(url: str, scratch: Path) -> Path:
    """A copy of a file or a folder, under its own name."""
    import shutil

    from engine.storage.remote import RemoteFile, existing, files_at
    from engine.storage.scratch import NewFile
    from engine.storage.store import Store

    store = Store(url, InputError, "read the side file")
    top = Path(f"download-{os.urandom(8).hex()}", url.rstrip("/").rpartition("/")[2].strip(".") or "file")
    entry = existing(store, url)
    (scratch / (top if entry.is_folder else top.parent)).mkdir(parents=True)
    for file, size in files_at(store, url, entry):
        below = file[len(url) :].split("/")
        if ".." in below:
            raise store.failure(f"{file!r} would land outside its folder")
        if size > shutil.disk_usage(scratch).free:
            raise store.failure(f"it has {size:,} bytes, more than the scratch disk has free")
        with NewFile(scratch, str(top.joinpath(*below)), "a side file") as copy:
            source = RemoteFile(file, size, range(size), store, existing(store, file).version)
            shutil.copyfileobj(source, copy, 1 << 20)
    return scratch / top


def unpack(archive: Path, folder: Path) -> None:
    """Unpack a zip or tar archive into a new folder, and refuse any entry that would land outside it."""
    import shutil
    import tarfile
    import zipfile

    def check(entries: list[tuple[str, int]]) -> None:
        for name, _ in entries:
            if not (folder / name).resolve().is_relative_to(folder.resolve()):
                raise InputError(f"the entry {name!r} would land outside the archive's folder", path=str(archive))
        if (size := sum(size for _, size in entries)) > shutil.disk_usage(folder).free:
            raise InputError(f"the archive claims {size:,} bytes, more than the scratch disk has", path=str(archive))

    folder.mkdir()
    try:
        if archive.name.lower().endswith(_ZIP):
            with zipfile.ZipFile(archive) as zipped:
                check([(entry.filename, entry.file_size) for entry in zipped.infolist()])
                for entry in zipped.infolist():
                    path = zipped.extract(entry, folder)
                    if entry.external_attr >> 16 & 0o100:
                        os.chmod(path, 0o755)
        else:
            with tarfile.open(archive) as tar:
                check([(entry.name, entry.size) for entry in tar])
                extract_data(tar, folder)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot unpack the archive ({describe(error)})", path=str(archive)) from error


def extract_data(tar: "TarFile", folder: Path) -> None:
    """Extract files, folders and links, none of which may lead outside `folder`, and no special modes or owners."""
    import tarfile

    if hasattr(tarfile, "data_filter"):
        return tar.extractall(folder, filter="data")
    # That filter came with Python 3.11.4, and Debian 12 has 3.11.2. Without it only links that lead down are safe.
    for entry in tar:
        paths = [Path(entry.name), Path(entry.linkname)]
        if entry.isdev() or any(path.is_absolute() or ".." in path.parts for path in paths):
            raise tarfile.TarError(f"the entry {entry.name!r} is a device, or may lead outside the archive's folder")
        entry.mode = 0o755 if entry.isdir() or entry.mode & 0o100 else 0o644
        entry.uid, entry.gid = os.geteuid(), os.getegid()
        tar.extract(entry, folder, numeric_owner=True)

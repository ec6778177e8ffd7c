"""Side files, folders and archives: Hadoop's distributed cache."""

import os
from collections.abc import Mapping
from pathlib import Path

from engine.errors import InputError, describe, explain

_ZIP = (".zip", ".jar")
_TAR = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def place_side_files(files: Mapping[str, str], scratch: Path) -> dict[str, Path]:
    """Where tasks find each of them. Archives are unpacked into `scratch`; the rest stays where it is."""
    placed = {}
    for name, given in files.items():
        path = Path(given).expanduser().absolute()
        try:
            path.stat()
        except OSError as error:
            raise explain(InputError, "read the side file", error, given) from error
        if path.name.lower().endswith(_ZIP + _TAR) and path.is_file():
            folder = scratch / f"archive-{os.urandom(8).hex()}"
            unpack(path, folder)
            path = folder
        placed[name] = path
    return placed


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
                tar.extractall(folder, filter="data")
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot unpack the archive ({describe(error)})", path=str(archive)) from error

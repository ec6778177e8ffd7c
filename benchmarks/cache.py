"""The folder that keeps inputs between runs."""

import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO


@dataclass(frozen=True)
class Input:
    """A file that `write(out, cache)` makes once. Give it a new name when its contents change."""

    name: str
    write: Callable[[BinaryIO, "Cache"], None]
    scaled: bool = True  # whether `write` heeds `cache.scale`


@dataclass(frozen=True)
class Cache:
    root: Path
    scale: float = 1.0

    def path(self, source: Input) -> Path:
        """Return the input's file, making it if this is its first use."""
        cache = self if source.scaled else replace(self, scale=1.0)
        folder = self.root if cache.scale == 1 else self.root / f"scale-{cache.scale:g}"
        path = folder / source.name
        if not path.exists():
            print(f"preparing {path}", file=sys.stderr)
            folder.mkdir(parents=True, exist_ok=True)
            # Staged, so that an interrupted run leaves no short file to be trusted later.
            with self.temporary() as staging:
                staged = Path(staging, source.name)
                with staged.open("wb") as out:
                    source.write(out, cache)
                    out.flush()
                    os.fsync(out.fileno())  # or the write-back would compete with the first timed run
                staged.rename(path)
        return path

    def temporary(self) -> "tempfile.TemporaryDirectory[str]":
        """Return a folder on the same disk as the inputs; the system's own is often RAM."""
        self.root.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(prefix="tmp-", dir=self.root)


def default_root() -> Path:
    usual = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or usual) / "mapreduce-engine" / "benchmarks"

"""The lines of several small files, read without a stream and a reader for each."""

import io
import os
from collections.abc import Callable, Sequence

from engine._core.base.meter import Meter
from engine._core.scan.scanners import LineScanner
from engine._core.sinks.sink import Sink
from engine.formats.file_split import FileSplit, in_working_folder
from engine.formats.text._small_files import JoinedFiles
from engine.formats.text.lines import TextOptions
from engine.storage.signatures import SIGNATURE_BYTES, has_signature

_MAX_FILE_BYTES = 128 << 10
_MAX_JOINED_BYTES = 512 << 10
_MAX_FILES = 256


def joined_lines(
    splits: Sequence[FileSplit], first: int, text: TextOptions, meter: Meter, sink: Sink, begin: Callable[[int], object]
) -> JoinedFiles | None:
    """Return a scanner of as many splits from `first` on as it can take. It calls `begin(0)` for that one, and so on.

    Any file that needs more, or has something wrong with it, is left to LineRecordReader.
    """
    if text.delimiter not in (None, b"\n"):
        return None
    files, room, max_size = [], _MAX_JOINED_BYTES, min(_MAX_FILE_BYTES, text.max_record_size)
    working_folder = os.fsencode(in_working_folder(""))
    for split in splits[first : first + _MAX_FILES]:
        if room < 0 or type(split) is not FileSplit or not split.whole or split.length > max_size or split.is_stream:
            break
        if split.version is None or split.version.inode is None:  # It is not a local file that was listed.
            break
        path = os.fsencode(split.path)
        files.append((path if path[:1] == b"/" else working_folder + path, split.version))
        room -= split.length
    joined = JoinedFiles(meter, files, text.encoding, text.drops_bom)
    joined.stop_at(has_signature, SIGNATURE_BYTES)
    if not joined.count:
        return None
    data = joined.joined()
    size = len(data) + 1  # No line can be too long.
    lines = LineScanner(meter, io.BytesIO(data), 0, -1, size, text.delimiter, False, size, lambda *_: None, size)
    joined.scan(lines, sink, begin)
    return joined

"""Cuts a pipe or a large compressed file into chunks in scratch files, so that many tasks can map it."""

import os
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from engine.formats.file_split import StreamChunk
from engine.plan.splitting import MAX_SPLIT, SplitGroup, SplitSequence, Stream
from engine.runtime.state import JobState
from engine.storage.encodings import LineCounter
from engine.storage.scratch import NewFile

_MIN_CHUNK = 2 << 20
_BLOCK = 1 << 20

Cut = Callable[[Stream], Iterator[StreamChunk]]


def split_groups_of(work: SplitSequence, cut: Cut) -> Iterator[SplitGroup]:
    """The groups in order. A stream is cut only as its chunks are asked for, and each chunk is a group."""
    for item in work:
        if isinstance(item, Stream):
            yield from (SplitGroup([(item.source, chunk)], item.number, chunk.start) for chunk in cut(item))
        else:
            yield item


def delete_chunks(group: SplitGroup) -> None:
    for _, split in group:
        if isinstance(split, StreamChunk):
            os.unlink(split.file)


def cut_stream(
    stream: Stream, split_size: int | None, scratch: Path, state: JobState, scale: int = 1
) -> Iterator[StreamChunk]:
    """Copy a stream's records to scratch files.

    By default the first and the last are short, so that the workers start soon and finish together. `scale`
    makes them all that many times as long.
    """
    split, cutter = stream.split, stream.cutter
    prefix = os.urandom(8).hex()
    plain, stored = split.open_metered()
    lines, start, stored_start = LineCounter(), 0, 0
    with plain:
        block = plain.read(min(_BLOCK, (split_size or _BLOCK) + 4096))
        for number in count():
            wanted = split_size or scale * min(_MIN_CHUNK << min(number, 8), MAX_SPLIT)
            if not split_size and split.file_size and stored_start:
                left = (split.file_size - stored_start) * start // stored_start  # This assumes the ratio so far.
                wanted = min(wanted, max(scale * _MIN_CHUNK, left // 4))
            length, first_line, cut = 0, lines.line, -1
            with NewFile(scratch, f"{prefix}-{number}", "scratch data") as file:
                while block and cut < 0:
                    state.check()
                    cut = cutter(block, max(1, wanted - length)) if cutter else -1
                    taken, block = (block, b"") if cut < 0 else (block[:cut], block[cut:])
                    length += file.write(taken)
                    lines.add(taken)
                    block = block or plain.read(min(_BLOCK, wanted + 4096))
            yield StreamChunk(
                split.path,
                start,
                length,
                whole=True,
                transcoding=split.transcoding,
                file=str(file.path),
                first_line=first_line,
                stored_length=stored.position - stored_start,
                note=getattr(cutter, "note", None),
            )
            start, stored_start = start + length, stored.position
            if not block:
                return

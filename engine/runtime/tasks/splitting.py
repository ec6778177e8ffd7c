"""From a stage's inputs to packs: the splits that one copy of a mapper function reads in a row.

Nothing here depends on the machine.
"""

import os
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from engine.errors import EngineError, blame
from engine.formats.file_input import Cutter, FileInputFormat
from engine.formats.file_split import FileSplit, Piece
from engine.formats.input import InputFormat
from engine.runtime.state import JobState
from engine.storage.encodings import LineCounter
from engine.storage.scratch import NewFile

Pack = list[tuple[int, Any]]
"""Splits, each with the number of its source."""

_WANTED_SPLITS = 64
_LEAST_SPLIT, _SHORT_SPLIT, _USUAL_SPLIT, _MOST_SPLIT = 256 << 10, 6 << 20, 32 << 20, 64 << 20
_LEAST_PIECE = 2 << 20
_BLOCK = 1 << 20
_COST_OF_A_FILE = 1024


class Stream(NamedTuple):
    """A split that is cut into pieces while it is read."""

    source: int
    split: FileSplit
    cutter: Cutter | None


class Splitting(NamedTuple):
    work: list[Pack | Stream]
    """In input order."""
    total: int
    is_measured: bool
    """Whether `total` tells how much work there is."""

    def has_streams(self) -> bool:
        return any(getattr(split, "is_stream", False) for split in self._splits())

    def _splits(self) -> Iterator[Any]:
        for item in self.work:
            yield from [item.split] if isinstance(item, Stream) else [split for _, split in item]

    def limit_windows(self, memory: int, workers: int) -> None:
        """Share out the memory for decompressors. Each worker reads a pack, but Streams are read one at a time."""
        share = memory // max(1, min(workers, len(self.work)))
        for item in self.work:
            if isinstance(item, Stream):
                item.split.max_window = memory
            else:
                for _, split in item:
                    if isinstance(split, FileSplit) and split.whole:
                        split.max_window = share

    def paths(self) -> Iterator[str]:
        return (split.path for split in self._splits() if isinstance(split, FileSplit))


def weight(split: Any) -> int:
    """A split's share of the work, in bytes."""
    if type(split) is FileSplit:  # there may be very many
        return split.length + 1
    return int(getattr(split, "stored_length", getattr(split, "length", 0))) + (not isinstance(split, Piece))


def split_inputs(
    inputs: Sequence[tuple[InputFormat[Any, Any], list[Any]]], split_size: int | None, packs: bool, short: bool
) -> Splitting:
    """`short` splits are for tasks whose output has to wait for its turn in memory."""

    def splits_at(index: int, size: int, wholes: list[Any] | None = None) -> list[Any]:
        format, paths = inputs[index]
        try:
            if wholes and isinstance(format, FileInputFormat) and type(format).splits is FileInputFormat.splits:
                return [split for whole in wholes for split in format.splits_of(whole, size)]  # with no second listing
            return list(format.splits(paths, size if format.packs_splits or split_size else _USUAL_SPLIT))
        except EngineError:
            raise
        except Exception as error:
            raise blame("input format", error) from error

    # With no size given, the whole files come first, to choose one from.
    splits = [splits_at(index, split_size or 1 << 62) for index in range(len(inputs))]
    weights = [list(map(weight, some)) for some in splits]
    total = sum(map(sum, weights))
    size = split_size or max(_LEAST_SPLIT, min(total // _WANTED_SPLITS, _SHORT_SPLIT if short else _MOST_SPLIT))
    for index, (format, _) in enumerate(inputs):
        if not split_size and format.packs_splits and max(weights[index], default=0) > size + 1:
            splits[index] = splits_at(index, size, splits[index])
            weights[index] = list(map(weight, splits[index]))

    work: list[Pack | Stream] = []
    room, large = 0, split_size or max(_LEAST_SPLIT, total // 8)
    for index, (format, _) in enumerate(inputs):
        for split, split_weight in zip(splits[index], weights[index], strict=True):
            cost = split_weight + _COST_OF_A_FILE
            if stream := _as_stream(index, format, split, large):
                work.append(stream)
                room = 0
            elif packs and format.packs_splits and cost <= room and isinstance(work[-1], list):
                work[-1].append((index, split))
                room -= cost
            else:
                work.append([(index, split)])
                room = size - cost if format.packs_splits else 0
    piped = any(isinstance(item, Stream) and item.split.file_size is None for item in work)
    total = sum(map(sum, weights))
    return Splitting(work, 0 if piped else total, not piped and all(format.packs_splits for format, _ in inputs))


def _as_stream(index: int, format: InputFormat[Any, Any], split: Any, large: int) -> Stream | None:
    """A pipe is always read by the driver. A compressed file is cut only if it would keep the other cores idle."""
    large = large if format.packs_splits else 0
    if not (isinstance(split, FileSplit) and (split.file_size is None or split.length > large) and split.is_stream):
        return None
    cutter = format.cutter(split) if isinstance(format, FileInputFormat) and format.splittable(split.path) else None
    return Stream(index, split, cutter) if cutter or split.file_size is None else None


def cut_stream(
    stream: Stream, split_size: int | None, scratch: Path, state: JobState, scale: int = 1
) -> Iterator[Piece]:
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
            wanted = split_size or scale * min(_LEAST_PIECE << min(number, 8), _MOST_SPLIT)
            if not split_size and split.file_size and stored_start:
                left = (split.file_size - stored_start) * start // stored_start  # at the ratio so far
                wanted = min(wanted, max(scale * _LEAST_PIECE, left // 4))
            length, first_line, cut = 0, lines.line, -1
            with NewFile(scratch, f"{prefix}-{number}", "scratch data") as file:
                while block and cut < 0:
                    state.check()
                    cut = cutter(block, max(1, wanted - length)) if cutter else -1
                    taken, block = (block, b"") if cut < 0 else (block[:cut], block[cut:])
                    length += file.write(taken)
                    lines.add(taken)
                    block = block or plain.read(min(_BLOCK, wanted + 4096))
            yield Piece(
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

"""A job's input as Hadoop lists, splits and reads it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from engine._core.scan.scanners import LineScanner, Scanner
from engine._core.sinks.relay import Relay
from engine._core.sinks.sink import Sink
from engine.context import Context
from engine.errors import InputError, JobError
from engine.formats.file_input import Cutter, FileInputFormat
from engine.formats.file_split import FileSplit
from engine.formats.input import InputSplit, RecordReader
from engine.formats.text.input import TextInputFormat
from engine.formats.text.lines import MAX_RECORD_SIZE, LineRecordReader
from engine.programs._pipes import BadOutput, FrameReader, FrameWriter
from engine.storage.listing import ListingRules, list_files
from engine.storage.trees import File
from engine.streaming.classes import class_named
from engine.streaming.configuration import Configuration
from engine.streaming.flags import Flags
from engine.streaming.kinds import LINES, TEXTS, TYPED, Kinds, recoder

_FILES = "mapreduce.input.fileinputformat."
_SPLIT_SETTINGS = ("mapreduce.job.maps", _FILES + "split.minsize", _FILES + "split.maxsize")
# As in Hadoop, a file's last split may be this many times as long as the others.
_SLOP = 1.1
_WANTED_SPLITS = 32
_MIN_SPLIT_BYTES, _MAX_SPLIT_BYTES = 1 << 20, 64 << 20
_MIN_SEQUENCE_SPLIT_BYTES = 102_400


def list_input(paths: Sequence[str], settings: Configuration) -> list[File]:
    recursive = settings.is_on(_FILES + "input.dir.recursive")
    ignores_subfolders = settings.is_on(_FILES + "input.dir.nonrecursive.ignore.subdirs")
    try:
        return list_files(paths, ListingRules(bool, recursive, ignores_subfolders, hadoop_names=True))
    except InputError as error:
        error.message = error.message.replace(
            "give the format recursive=True (--recursive)", f"add -D {_FILES}input.dir.recursive=true"
        )
        raise


class _Format(NamedTuple):
    inner: FileInputFormat[Any, Any]
    kinds: Kinds | None
    """The kinds are None if each file's header has them."""


def _delimiter(settings: Configuration) -> bytes | None:
    return settings.data("textinputformat.record.delimiter") or None


def _text(settings: Configuration) -> _Format:
    return _Format(TextInputFormat(encoding=None, delimiter=_delimiter(settings)), LINES)


def _key_value(settings: Configuration) -> _Format:
    from engine.formats.text.key_value import KeyValueTextInputFormat

    separator = settings.separator("mapreduce.input.keyvaluelinerecordreader.key.value.separator")
    return _Format(KeyValueTextInputFormat(separator, encoding=None, delimiter=_delimiter(settings)), TEXTS)


def _n_lines(settings: Configuration) -> _Format:
    from engine.formats.text.n_lines import NLineInputFormat

    lines = settings.number("mapreduce.input.lineinputformat.linespermap", 1)
    return _Format(NLineInputFormat(lines, encoding=None), LINES)


def _sequence(settings: Configuration) -> _Format:
    from engine.formats.sequence.files import SequenceFileInputFormat

    return _Format(SequenceFileInputFormat(encoding=None), None)


def _xml(settings: Configuration) -> _Format:
    from engine.streaming.xml_input import XmlInputFormat

    marks = [settings.separator(f"stream.recordreader.{mark}") for mark in ("begin", "end")]
    return _Format(XmlInputFormat(*marks), TEXTS)


_FORMATS: dict[str, Callable[[Configuration], _Format]] = {
    "TextInputFormat": _text,
    "CombineTextInputFormat": _text,
    "AutoInputFormat": _text,
    "KeyValueTextInputFormat": _key_value,
    "NLineInputFormat": _n_lines,
    "SequenceFileInputFormat": _sequence,
    "SequenceFileAsTextInputFormat": _sequence,
    "StreamXmlRecordReader": _xml,
}


def format_name(flags: Flags, settings: Configuration) -> str:
    """Return the short name of the class that reads the input."""
    if (spec := flags.one("inputreader")) is not None:
        settings["stream.recordreader.class"], *options = spec.split(",")
        for name, _, value in (option.partition("=") for option in options):
            if name not in ("begin", "end", "maxrec", "lookahead") and (name, value) != ("slowmatch", "false"):
                raise JobError(f"the -inputreader option {name} is not supported")
            settings[f"stream.recordreader.{name}"] = value
    given = flags.one("inputformat") or settings["mapred.input.format.class"] or "TextInputFormat"
    if reader := settings["stream.recordreader.class"]:
        if not given.endswith("StreamInputFormat") and class_named(given, "input format") != "TextInputFormat":
            raise JobError(f"a record reader cannot be used with {given}")
        return class_named(reader, "record reader")
    return class_named(given, "input format")


class CombinedSplit(InputSplit):
    """Several splits that one mapper reads."""

    def __init__(self) -> None:
        super().__init__()
        self.splits: list[FileSplit] = []


class HadoopInput(FileInputFormat[Any, Any]):
    """Reads input as Hadoop does. Its splits are made once, and numbered by falling length."""

    __mrengine_native__ = True
    packs_splits = False
    form: str | None = None
    """The form in which the mapper wants the records."""

    def __init__(self, name: str, files: list[File], settings: Configuration) -> None:
        self.name, self.as_text = name, name == "SequenceFileAsTextInputFormat"
        self._usual = _FORMATS[name](settings)
        self._unusual: dict[str, _Format] = {}
        if name == "AutoInputFormat":
            self._unusual = {file.path: _sequence(settings) for file in files if _is_sequence_file(file)}
        self._max_line_bytes = settings.number("mapreduce.input.linerecordreader.line.maxlength", 1)
        self._size = _split_size(sum(file.size or 0 for file in files), settings)
        splits: list[Any] = [split for file in files for split in self._splits_of(file)]
        if name == "CombineTextInputFormat":
            splits = _combined(splits, self._size)
        self.listed = sorted(splits, key=lambda split: -split.length)
        for number, split in enumerate(self.listed):
            split.number = number

    def _format_of(self, path: str) -> _Format:
        return self._unusual.get(path, self._usual)

    def _splits_of(self, file: File) -> Iterable[FileSplit]:
        format, kinds = self._format_of(file.path)
        whole = format.whole_split(file)
        size = max(self._size, _MIN_SEQUENCE_SPLIT_BYTES if kinds is None else 1)
        is_long = self.name == "NLineInputFormat" or whole.length / size > _SLOP
        if not (is_long and format.splittable(file.path) and whole.can_be_cut()):
            return [whole]
        if self.name == "NLineInputFormat":
            # Hadoop moves each bound back a byte, which suits the usual rule for whose line is whose.
            cuts = format.cut_whole_file(whole, 0)
            return [whole.part(max(0, cut.start - 1), cut.length - (not cut.start)) for cut in cuts]
        return _cut(whole, size)

    def splits(self, inputs: Sequence[Any], split_size: int) -> Iterable[FileSplit]:
        return self.listed

    def splittable(self, path: str) -> bool:
        return True

    def stream_cutter(self, split: FileSplit) -> Cutter | None:
        """Scripts may count on getting a compressed file whole, unless Hadoop splits it too."""
        long_bzip2 = split.path.lower().endswith(".bz2") and split.length / self._size > _SLOP
        return (
            self._format_of(split.path).inner.stream_cutter(split)
            if long_bzip2 or self.name == "NLineInputFormat"
            else None
        )

    def kinds(self) -> Kinds:
        """Return the classes of the keys and the values, which must be the same in all files."""
        if self.as_text:
            return TEXTS
        found = set()
        for path in {split.path for split in self.listed}:
            format, kinds = self._format_of(path)
            if kinds is None:
                with closing(format.reader(FileSplit(path, 0, 0, whole=True), Context())) as reader:  # type: ignore[type-var]
                    kinds = _kinds_in_header(reader)
            if kinds is not None:
                found.add(kinds)
        if len(found) > 1:
            classes = " and ".join(f"({key}, {value})" for key, value in sorted(found))
            raise JobError(f"the identity mapper needs one class of key and of value, but the input has {classes}")
        return found.pop() if found else self._usual.kinds or TEXTS

    def reader(self, split: Any, context: Context) -> RecordReader[Any, Any]:
        return _Reader(self, split.splits if isinstance(split, CombinedSplit) else [split], context)

    def open(self, split: FileSplit, context: Context) -> tuple[Any, Kinds]:
        format, kinds = self._format_of(split.path)
        if self._max_line_bytes > MAX_RECORD_SIZE or not hasattr(format, "text_options"):
            reader: Any = format.reader(split, context)
        else:
            reader = _ShortLineReader(split, context, format, self._max_line_bytes)
        return reader, kinds or _kinds_in_header(reader) or TEXTS


def _is_sequence_file(file: File) -> bool:
    from engine.formats.sequence.header import is_sequence_file

    if not file.size:
        return False
    with FileSplit(file.path, 0, 0).open() as stream:
        return is_sequence_file(stream.read(4))


def _kinds_in_header(reader: Any) -> Kinds | None:
    header = reader.header
    return header and Kinds(header.key_class.rpartition(".")[2], header.value_class.rpartition(".")[2])


def _split_size(total: int, settings: Configuration) -> int:
    maps, min_setting, max_setting = _SPLIT_SETTINGS
    if maps in settings or min_setting in settings:
        size = min(total // max(1, settings.number(maps)), settings.number("fs.local.block.size", 1))
    else:
        size = max(_MIN_SPLIT_BYTES, min(-(-total // _WANTED_SPLITS), _MAX_SPLIT_BYTES))
    if max_setting in settings:
        size = min(size, settings.number(max_setting) or size)
    return max(settings.number(min_setting), 1, size)


def _cut(whole: FileSplit, size: int) -> Iterator[FileSplit]:
    start = 0
    while (whole.length - start) / size > _SLOP:
        yield whole.part(start, size)
        start += size
    yield whole.part(start, whole.length - start)


def _combined(splits: list[FileSplit], size: int) -> list[CombinedSplit]:
    groups: list[CombinedSplit] = []
    for split in splits:
        if not groups or groups[-1].length >= size:
            groups.append(CombinedSplit())
        groups[-1].splits.append(split)
        groups[-1].length += split.length
    return groups


class _Reader(RecordReader[Any, Any]):
    def __init__(self, format: HadoopInput, splits: list[FileSplit], context: Context) -> None:
        self._format, self._splits, self._context = format, splits, context
        self._done = 0
        self._current: Any = None

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        for split in self._splits:
            with closing(self._format.open(split, self._context)[0]) as reader:
                yield from reader

    def feed(self, sink: Sink) -> None:
        for done, split in enumerate(self._splits):
            self._done = done
            self._current, kinds = self._format.open(split, self._context)
            with closing(self._current):
                feed = type(self._current).feed if isinstance(self._current, RecordReader) else RecordReader.feed
                try:
                    sinks = self._recoders(kinds, sink)
                    feed(self._current, sinks[0])
                    for each in sinks[:-1]:
                        each.close()
                except BadOutput as error:
                    what = str(error).partition(";")[0]
                    raise InputError(f"the file's typedbytes are damaged: it has {what}", path=split.path) from None
                sink.flush()

    def _recoders(self, kinds: Kinds, out: Sink) -> list[Sink]:
        """Return the sinks that recode a file's records. Each feeds the next, and the last is `out`."""
        sinks = [out]

        def put_first(sink: Sink) -> None:
            if sink is not sinks[0]:
                sinks.insert(0, sink)

        put_first(recoder(TEXTS if self._format.as_text else kinds, self._format.form, out))
        if self._format.as_text:
            put_first(recoder(kinds, "AS_TEXT", sinks[0]))
        if TYPED in kinds and (self._format.as_text or self._format.form not in ("TYPEDBYTES", "RAWBYTES")):
            if kinds.key != kinds.value:
                what = "a file with typedbytes on only one side needs a mapper program and -io typedbytes"
                raise InputError(what, path=self._splits[self._done].path)
            put_first(_typed_checker(sinks[0]))
        return sinks

    @property  # type: ignore[misc]
    def progress(self) -> float:
        return (self._done + float(getattr(self._current, "progress", 0))) / len(self._splits)


def _typed_checker(out: Sink) -> Sink:
    """Return a sink that parses a file's typedbytes first, since a Recoder trusts those that it turns into text."""
    reader = FrameReader(out, True)
    writer = FrameWriter(out.meter, lambda block: reader.feed(bytes(block)), False)

    def close(received: int) -> None:
        writer.close()
        reader.finish()

    return Relay(out.meter, lambda: writer, close)


class _ShortLineReader(LineRecordReader):
    """Passes over the lines that reach Hadoop's maximum length."""

    def __init__(self, split: FileSplit, context: Context, format: Any, limit: int) -> None:
        self._limit, self._separator = limit, getattr(format, "separator", None)
        super().__init__(split, context, format.text_options)

    def record_scanner(self, lines: LineScanner) -> Scanner:
        from engine.formats.text._key_value import KeyValueScanner
        from engine.streaming._short_lines import ShortLines

        meter = self.context.meter
        short = ShortLines(meter, lines, self._limit, len(self.text_options.delimiter or b""), self._skipped)
        return short if self._separator is None else KeyValueScanner(meter, short, self._separator)

    def _skipped(self, offset: int) -> None:
        self.context.log(f"mrengine: warning: {self.split.path}: skipped the long line at byte {offset:,}\n")

    def _too_long(self, offset: int, start: bytes) -> None:
        self._skipped(offset)

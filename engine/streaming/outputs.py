"""A job's output as Hadoop writes it."""

from collections.abc import Callable
from typing import Any

from engine._core.sinks.relay import Relay
from engine._core.sinks.sink import Sink
from engine.formats.output import NullOutputFormat, OutputFormat, OutputTask, RecordWriter, SinkWriter, sink_of
from engine.formats.text.output import TextOutputFormat
from engine.storage.compression import codec_named
from engine.streaming.configuration import Configuration
from engine.streaming.kinds import Kinds, recoder

_COMPRESS = "mapreduce.output.fileoutputformat.compress"


class HadoopOutput(OutputFormat):
    __mrengine_native__ = retry_safe = True

    def __init__(self, name: str, kinds: Kinds, settings: Configuration, lazy: bool, map_only: bool) -> None:
        self._inner = _FORMATS[name](kinds, settings)
        self._kinds, self._form, self._lazy = kinds, "IN_FILE" if name == "TextOutputFormat" else None, lazy
        self.joinable = self._inner.joinable
        self.part_per_split = map_only
        self.marks_success = settings.is_on("mapreduce.fileoutputcommitter.marksuccessfuljobs")

    def writer(self, task: OutputTask) -> RecordWriter:
        opened: list[Any] = []  # These are to be closed, in order.

        def open() -> Sink:
            writer = self._inner.writer(task)
            sink = sink_of(writer, task.meter)
            first = recoder(self._kinds, self._form, sink)
            opened.extend([writer] if first is sink else [first, writer])
            return first

        def close(received: int) -> None:
            if not (opened or self._lazy):
                open()
            for each in opened:
                each.close()

        return SinkWriter(Relay(task.meter, open, close))


def _codec(settings: Configuration) -> str | None:
    if not settings.is_on(_COMPRESS):
        return None
    return codec_named(settings[f"{_COMPRESS}.codec"].strip()).name


def _text(kinds: Kinds, settings: Configuration) -> OutputFormat:
    separator = settings.data("mapreduce.output.textoutputformat.separator")
    return TextOutputFormat(separator=separator, raw=True, compression=_codec(settings))


def _sequence(kinds: Kinds, settings: Configuration) -> OutputFormat:
    from engine.formats.sequence.files import SequenceFileOutputFormat

    codec = _codec(settings)
    return SequenceFileOutputFormat(
        *kinds,
        compression=codec,
        compression_type=settings[f"{_COMPRESS}.type"].strip() if codec else "none",
        block_size=settings.number("io.seqfile.compress.blocksize", 1),
    )


_FORMATS: dict[str, Callable[[Kinds, Configuration], OutputFormat]] = {
    "TextOutputFormat": _text,
    "SequenceFileOutputFormat": _sequence,
    "NullOutputFormat": lambda kinds, settings: NullOutputFormat(),
}

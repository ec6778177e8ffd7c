"""JSON Lines as output."""

from engine.formats.file_output import FileOutputFormat
from engine.formats.json._writer import JsonWriter
from engine.formats.json.values import ENCODER, encode_any
from engine.formats.output import OutputTask, RecordWriter, SinkWriter


class JsonLinesOutputFormat(FileOutputFormat):
    """Writes a `{"key":...,"value":...}` line for each pair.

    value_only: whether to write just the value. Default: False.
    compression: a codec's name or extension, such as "gzip" or ".zst". Default: none.
    """

    joinable = __mrengine_native__ = True
    value_only = False

    def __init__(self, *, value_only: bool = False, compression: str | None = None) -> None:
        super().__init__(compression=compression)
        self.value_only = value_only

    def writer(self, task: OutputTask) -> RecordWriter:
        stream = self.open(task)
        sink = JsonWriter(task.meter, stream.write, ENCODER.encode, encode_any, self.value_only)
        return SinkWriter(sink, stream)

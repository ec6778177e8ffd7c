"""Input and output formats: their interfaces here, and a folder for each family."""

from typing import TYPE_CHECKING

from engine.lazy import exports

if TYPE_CHECKING:
    from engine.formats.file_input import FileInputFormat as FileInputFormat
    from engine.formats.file_output import FileOutputFormat as FileOutputFormat
    from engine.formats.file_split import FileSplit as FileSplit
    from engine.formats.json.input import JsonLinesInputFormat as JsonLinesInputFormat
    from engine.formats.json.output import JsonLinesOutputFormat as JsonLinesOutputFormat
    from engine.formats.output import NullOutputFormat as NullOutputFormat
    from engine.formats.sequence.files import SequenceFileInputFormat as SequenceFileInputFormat
    from engine.formats.sequence.files import SequenceFileOutputFormat as SequenceFileOutputFormat
    from engine.formats.tables.input import CsvInputFormat as CsvInputFormat
    from engine.formats.tables.input import DelimitedInputFormat as DelimitedInputFormat
    from engine.formats.text.input import ParagraphInputFormat as ParagraphInputFormat
    from engine.formats.text.input import TextInputFormat as TextInputFormat
    from engine.formats.text.key_value import KeyValueTextInputFormat as KeyValueTextInputFormat
    from engine.formats.text.lines import LineRecordReader as LineRecordReader
    from engine.formats.text.n_lines import NLineInputFormat as NLineInputFormat
    from engine.formats.text.output import TextOutputFormat as TextOutputFormat
    from engine.formats.text.whole_file import WholeFileInputFormat as WholeFileInputFormat
else:
    __getattr__, __all__ = exports(
        __name__,
        {
            "file_input": "FileInputFormat",
            "file_output": "FileOutputFormat",
            "file_split": "FileSplit",
            "json.input": "JsonLinesInputFormat",
            "json.output": "JsonLinesOutputFormat",
            "text.key_value": "KeyValueTextInputFormat",
            "text.lines": "LineRecordReader",
            "text.n_lines": "NLineInputFormat",
            "output": "NullOutputFormat",
            "sequence.files": "SequenceFileInputFormat SequenceFileOutputFormat",
            "tables.input": "CsvInputFormat DelimitedInputFormat",
            "text.input": "ParagraphInputFormat TextInputFormat",
            "text.output": "TextOutputFormat",
            "text.whole_file": "WholeFileInputFormat",
        },
    )

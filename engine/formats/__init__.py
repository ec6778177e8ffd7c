"""Input and output formats."""

from typing import TYPE_CHECKING

from engine.lazy import exports

if TYPE_CHECKING:
    from engine.formats.file_input import FileInputFormat as FileInputFormat
    from engine.formats.file_output import FileOutputFormat as FileOutputFormat
    from engine.formats.file_split import FileSplit as FileSplit
    from engine.formats.json_lines import JsonLinesInputFormat as JsonLinesInputFormat
    from engine.formats.json_output import JsonLinesOutputFormat as JsonLinesOutputFormat
    from engine.formats.key_value import KeyValueTextInputFormat as KeyValueTextInputFormat
    from engine.formats.lines import LineRecordReader as LineRecordReader
    from engine.formats.n_lines import NLineInputFormat as NLineInputFormat
    from engine.formats.output import NullOutputFormat as NullOutputFormat
    from engine.formats.sequence_file import SequenceFileInputFormat as SequenceFileInputFormat
    from engine.formats.sequence_file import SequenceFileOutputFormat as SequenceFileOutputFormat
    from engine.formats.tables import CsvInputFormat as CsvInputFormat
    from engine.formats.tables import DelimitedInputFormat as DelimitedInputFormat
    from engine.formats.text_input import ParagraphInputFormat as ParagraphInputFormat
    from engine.formats.text_input import TextInputFormat as TextInputFormat
    from engine.formats.text_output import TextOutputFormat as TextOutputFormat
    from engine.formats.whole_file import WholeFileInputFormat as WholeFileInputFormat
else:
    __getattr__, __all__ = exports(
        __name__,
        {
            "file_input": "FileInputFormat",
            "file_output": "FileOutputFormat",
            "file_split": "FileSplit",
            "json_lines": "JsonLinesInputFormat",
            "json_output": "JsonLinesOutputFormat",
            "key_value": "KeyValueTextInputFormat",
            "lines": "LineRecordReader",
            "n_lines": "NLineInputFormat",
            "output": "NullOutputFormat",
            "sequence_file": "SequenceFileInputFormat SequenceFileOutputFormat",
            "tables": "CsvInputFormat DelimitedInputFormat",
            "text_input": "ParagraphInputFormat TextInputFormat",
            "text_output": "TextOutputFormat",
            "whole_file": "WholeFileInputFormat",
        },
    )

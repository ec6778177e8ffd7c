"""Input and output formats. Each is imported when it is first used, to keep start-up short."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engine.formats.file_input import FileInputFormat as FileInputFormat
    from engine.formats.file_output import FileOutputFormat as FileOutputFormat
    from engine.formats.file_split import FileSplit as FileSplit
    from engine.formats.lines import LineRecordReader as LineRecordReader
    from engine.formats.output import NullOutputFormat as NullOutputFormat
    from engine.formats.text_input import ParagraphInputFormat as ParagraphInputFormat
    from engine.formats.text_input import TextInputFormat as TextInputFormat
    from engine.formats.text_output import TextOutputFormat as TextOutputFormat
else:
    _MODULES = {
        "FileInputFormat": "file_input",
        "FileOutputFormat": "file_output",
        "FileSplit": "file_split",
        "LineRecordReader": "lines",
        "NullOutputFormat": "output",
        "ParagraphInputFormat": "text_input",
        "TextInputFormat": "text_input",
        "TextOutputFormat": "text_output",
    }
    __all__ = sorted(_MODULES)

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__():
        return __all__

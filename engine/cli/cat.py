"""Print files and output folders as text: decompressed, and SequenceFiles as key<TAB>value lines."""

from argparse import ArgumentParser, Namespace
from typing import BinaryIO

from engine._core.base.meter import Meter
from engine.cli.standard_streams import standard_output
from engine.context import Context
from engine.formats.file_split import FileSplit
from engine.formats.sequence._reader import ByteReader, SequenceScanner
from engine.formats.sequence.files import SequenceFileInputFormat, sequence_scanner
from engine.formats.sequence.header import is_sequence_file, read_header
from engine.formats.text._writer import TextWriter


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a file, folder or glob; - is standard input")
    parser.add_argument("--recursive", action="store_true", help="read the folders inside folders too")


def run(arguments: Namespace) -> None:
    format = SequenceFileInputFormat(as_text=True, encoding=None, recursive=arguments.recursive)
    splits = [format.whole_split(file) for file in format.listed_files(arguments.paths)]
    with standard_output() as out:
        unended = False
        for split in splits:
            unended = _print(split, format, out, unended)


def _print(split: FileSplit, format: SequenceFileInputFormat, out: BinaryIO, unended: bool) -> bool:
    """Print one file. `unended` and the result say whether the last line so far lacks its line end."""
    context = Context()
    with split.open() as stream:
        source = ByteReader(context.meter, stream, split.path)
        start = source.peek(4)
        if not start:
            return unended
        if unended:  # Without a line end, two files' lines would run together.
            out.write(b"\n")
        if is_sequence_file(start):
            _print_records(sequence_scanner(source, read_header(source), split, context, format), context.meter, out)
            return False
        while block := source.peek(256 << 10):
            out.write(source.read(len(block)))
            unended = not block.endswith((b"\n", b"\r"))
    return unended


def _print_records(records: SequenceScanner, meter: Meter, out: BinaryIO) -> None:
    lines = TextWriter(meter, out.write, b"\t", True)
    records.feed(lines)
    lines.close()

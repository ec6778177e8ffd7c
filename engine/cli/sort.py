"""Sort lines by their bytes, as LC_ALL=C sort does. Lines end at LF only, and every byte is kept."""

from argparse import SUPPRESS, ArgumentParser, Namespace

from engine import Job, JobError
from engine.cli.options import add_file_options, add_job_options, run_job
from engine.formats import TextInputFormat, TextOutputFormat
from engine.lib import ValueAsKey


def configure(parser: ArgumentParser) -> None:
    add_job_options(parser)
    add_file_options(parser)
    parser.add_argument("-r", "--reverse", action="store_true", help=SUPPRESS)


def run(arguments: Namespace) -> None:
    if arguments.reverse:
        raise JobError("sort has no reverse order; pipe its output into tac. For folders in folders, give --recursive")
    lines = TextInputFormat(encoding=None, delimiter=b"\n", keep_bom=True, recursive=arguments.recursive)
    run_job(Job(ValueAsKey(), input_format=lines, output_format=TextOutputFormat(raw=True), name="sort"), arguments)

"""Count the words of text, which white space separates. Prints word<TAB>count, in the order of the words."""

from argparse import ArgumentParser, Namespace

from engine import Job
from engine.cli.options import add_job_options, add_text_options, run_job, text_options
from engine.formats import TextInputFormat
from engine.lib import Sum, Words


def configure(parser: ArgumentParser) -> None:
    add_job_options(parser)
    add_text_options(parser)
    parser.add_argument("-i", "--ignore-case", action="store_true", help="count the words in lower case")


def run(arguments: Namespace) -> None:
    lines = TextInputFormat(**text_options(arguments))
    run_job(Job(Words(lower=arguments.ignore_case), Sum(), input_format=lines, name="wordcount"), arguments)

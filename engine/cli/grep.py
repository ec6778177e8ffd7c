"""Count the matches of a Python regular expression in lines of text. Prints match<TAB>count, most frequent first."""

import re
from argparse import ArgumentParser, Namespace

from engine import Job
from engine.cli.options import add_job_options, add_text_options, run_job, text_options
from engine.formats import TextInputFormat, TextOutputFormat
from engine.lib import Regex, SortByValue, Sum


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("pattern", metavar="PATTERN", help="as for Python's re")
    add_job_options(parser)
    add_text_options(parser)
    parser.add_argument("--group", default="0", help="count this group of each match, by number or by name")
    parser.add_argument("-i", "--ignore-case", action="store_true", help="match letters of either case")


def run(arguments: Namespace) -> None:
    group = int(arguments.group) if arguments.group.isdecimal() else arguments.group
    matches = Regex(arguments.pattern, group, re.IGNORECASE if arguments.ignore_case else 0)
    count = Job(matches, Sum(), input_format=TextInputFormat(**text_options(arguments)), name="grep")
    # A match may hold a tab, but no line break, and the count is always the last field.
    run_job(count.then(SortByValue(descending=True, stable=True, output_format=TextOutputFormat(raw=True))), arguments)

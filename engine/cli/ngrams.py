"""Count the sequences of n words in paragraphs. Prints gram<TAB>count, most frequent first and then in key order.

The summary's counter `partial` tells how many sequences a paragraph's end cut short.
"""

import sys
from argparse import ArgumentParser, Namespace

from engine import Context, Job
from engine._core.sinks.sink import Sink
from engine.cli.options import add_job_options, add_text_options, run_job, text_options
from engine.formats import ParagraphInputFormat
from engine.lib import NGrams, SortByValue, Sum
from engine.lib._pruning import Pruner


class _SumAtLeast(Sum):
    """Drops the rare keys as soon as their sums are whole, so that the next stage never sees them."""

    __mrengine_traits__ = Sum.__mrengine_traits__._replace(combines=False)

    def __init__(self, least: int) -> None:
        self.least = min(least, sys.maxsize)

    def __mrengine_open__(self, out: Sink, context: Context) -> Sink:
        return Pruner(context.meter, out, self.least) if self.least > 1 else out


def configure(parser: ArgumentParser) -> None:
    add_job_options(parser)
    add_text_options(parser)
    parser.add_argument("-n", type=int, default=3, metavar="N", help="words in a sequence (default: 3)")
    parser.add_argument("--start", default="", metavar="PHRASE", help="count only those that begin with these words")
    parser.add_argument("--min-count", type=int, default=1, metavar="N", help="drop those that occur less often")
    parser.add_argument("-i", "--ignore-case", action="store_true", help="count the words in lower case")


def run(arguments: Namespace) -> None:
    grams = NGrams(arguments.n, arguments.start, lower=arguments.ignore_case)
    paragraphs = ParagraphInputFormat(**text_options(arguments))
    count = Job(grams, _SumAtLeast(arguments.min_count), input_format=paragraphs, name="ngrams")
    run_job(count.then(SortByValue(descending=True, stable=True)), arguments)

"""The inputs that rows share. An input that only one row needs can live in that row's module."""

from benchmarks.cache import Input
from benchmarks.inputs import downloaded, generated

GCIDE = Input("gcide.txt", downloaded.gcide, scaled=False)
LINUX = Input("linux.txt", downloaded.linux, scaled=False)
NYCFLIGHTS = Input("nycflights13.csv", downloaded.nycflights, scaled=False)

PROSE = Input("prose.txt", generated.repeated(GCIDE, 12))
PROSE_ONCE = Input("prose-once.txt", generated.repeated(GCIDE, 1))
PROSE_100KB = Input("prose-100kb.txt", generated.head(GCIDE, 100_000), scaled=False)
SOURCE = Input("source.txt", generated.repeated(LINUX, 1))
FLIGHTS = Input("flights.csv", generated.repeated(NYCFLIGHTS, 16, header=True))
RANDOM_LINES = Input("random-lines.txt", generated.random_lines(500_000_000))
RANDOM_WORDS_5GB = Input("random-words-5gb.txt", generated.random_words(5_000_000_000))
RANDOM_WORDS_500MB = Input("random-words-500mb.txt", generated.random_words(500_000_000))

"""Hadoop Streaming's command line."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from engine.errors import JobError
from engine.process.printing import show
from engine.streaming.paths import shown


class Flag(NamedTuple):
    takes: Literal["nothing", "one", "each", "several"]
    """`one`: a word, and only the first use counts. `each`: a word at each use. `several`: the words up to a flag."""
    word: str
    help: str


FLAGS = {
    "input": Flag("several", "PATH...", "files, folders, globs or URLs; each may be a comma list"),
    "output": Flag("one", "DIR", "a folder or a URL that does not exist yet"),
    "mapper": Flag("one", "COMMAND", "a program or a class; by default the identity"),
    "combiner": Flag("one", "COMMAND", "a program that runs on each map's sorted pairs"),
    "reducer": Flag("one", "COMMAND", "a program, a class, aggregate or NONE; by default the identity"),
    "numReduceTasks": Flag("one", "N", "how many parts to write; 0 for a map-only job"),
    "file": Flag("several", "PATH...", "put a file in the tasks' working directory"),
    "files": Flag("each", "PATH[#NAME],...", "the same, with names"),
    "archives": Flag("each", "PATH[#NAME],...", "unpack archives there"),
    "cacheFile": Flag("each", "PATH#NAME", "the older form of -files"),
    "cacheArchive": Flag("each", "PATH#NAME", "the older form of -archives"),
    "cmdenv": Flag("each", "NAME=VALUE", "an environment variable for the programs"),
    "inputformat": Flag("one", "CLASS", "by default TextInputFormat"),
    "inputreader": Flag("one", "SPEC", "StreamXmlRecordReader,begin=TEXT,end=TEXT"),
    "outputformat": Flag("one", "CLASS", "by default TextOutputFormat"),
    "partitioner": Flag("one", "CLASS", "HashPartitioner or KeyFieldBasedPartitioner"),
    "io": Flag("one", "MODE", "text, keyonlytext, rawbytes or typedbytes, on every pipe"),
    "lazyOutput": Flag("nothing", "", "write no empty parts"),
    "D": Flag("each", "NAME=VALUE", "a setting"),
    "jobconf": Flag("each", "NAME=VALUE", "the older form of -D, which it overrides"),
    "conf": Flag("each", "FILE.xml", "settings, which -D overrides"),
    "fs": Flag("one", "file:///", "a path that is no URL is local"),
    "jt": Flag("one", "local", "jobs run on this machine"),
    "libjars": Flag("each", "JAR,...", "has no effect"),
    "mapdebug": Flag("one", "COMMAND", "has no effect"),
    "reducedebug": Flag("one", "COMMAND", "has no effect"),
    "verbose": Flag("nothing", "", "print the settings"),
    "workers": Flag("one", "N", "tasks at once (default: all allowed cores)"),
    "memory": Flag("one", "SIZE", "the budget, such as 256MB (default: a quarter of what is free)"),
    "spark": Flag("one", "MASTER", "run on this Spark cluster; -memory is then each task's"),
    "scratch": Flag("one", "DIR", "where temporary files go"),
    "quiet": Flag("nothing", "", "show no progress and no counters"),
    "help": Flag("nothing", "", "print this"),
    "info": Flag("nothing", "", "the same"),
    "h": Flag("nothing", "", "the same"),
}


class Flags(defaultdict[str, list[str]]):
    """The words that each flag was given."""

    def one(self, name: str) -> str | None:
        return self[name][0] if self[name] else None


def warn(text: str) -> None:
    show(f"mrengine: warning: {text}\n")


def parse_flags(argv: Sequence[str]) -> Flags:
    flags, at = Flags(list), 0
    while at < len(argv):
        word, at = argv[at], at + 1
        name = word.removeprefix("-").removeprefix("-")
        if not word.startswith("-"):
            raise JobError(f"the word {shown(word)!r} belongs to no flag; put a command that has arguments in quotes")
        if name not in FLAGS:
            if not name.startswith("D"):
                raise JobError(f"the flag {shown(word)} is not supported; -help lists those that are")
            flags["D"].append(name[1:])
            continue
        flag, end = FLAGS[name], at + 1
        if flag.takes == "nothing":
            flags[name].append("")
            continue
        if at == len(argv) or (argv[at].startswith("-") and argv[at].lstrip("-") in FLAGS):
            raise JobError(f"{word} needs a value: {flag.word}")
        while flag.takes == "several" and end < len(argv) and not argv[end].startswith("-"):
            end += 1
        if flag.takes == "one" and flags[name]:
            warn(f"{word} is given twice, and the first counts")
        flags[name] += argv[at:end]
        at = end
    return flags


def usage() -> str:
    lines = [f"  {f'-{name} {flag.word}':28}{flag.help}" for name, flag in FLAGS.items()]
    head = "usage: mrengine streaming -input PATH -output DIR [-mapper COMMAND] [-reducer COMMAND] [FLAG ...]"
    return "\n".join([head, "", "Runs a Hadoop Streaming job on this machine.", "", *lines])

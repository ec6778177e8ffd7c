"""The `mrengine` command."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Sequence
from functools import partial

import engine
from engine._core.base.system import keep_freed_buffers
from engine.cli.standard_streams import fill_closed_streams
from engine.errors import EngineError, OutputError
from engine.lazy import import_quickly
from engine.printable import printable_lines

# Each is a module here, with `configure(parser)` and `run(arguments)`, or with `main(argv)` to parse for itself.
# Only the chosen one is imported.
COMMANDS = {
    "wordcount": "count the words of text",
    "sort": "sort lines by their bytes, as LC_ALL=C sort does",
    "grep": "count the matches of a pattern",
    "ngrams": "count sequences of words",
    "run": "run the job of a Python file",
    "explain": "print how the job of a Python file would run",
    "cat": "print a job's output or a SequenceFile as text",
    "streaming": "run a Hadoop Streaming job",
    "task": "run one role of a Python job as a streaming program",
    "jobs": "list, show or stop jobs",
    "ui": "serve the web pages of running and finished jobs",
}
_USAGE_WIDTH = 78


class _CommandParser(argparse.ArgumentParser):
    """Asks for the terminal's width only to show help, since argparse imports shutil and its codecs for that."""

    def __init__(self, command: str, description: str | None) -> None:
        formatter = partial(argparse.HelpFormatter, width=_USAGE_WIDTH)
        super().__init__(f"mrengine {command}", description=description, formatter_class=formatter, allow_abbrev=False)

    def format_help(self) -> str:
        self.formatter_class = argparse.HelpFormatter
        return super().format_help()


def main(argv: Sequence[str] | None = None) -> int:
    fill_closed_streams()
    argv = list(sys.argv[1:] if argv is None else argv)
    if not argv or argv[0] not in COMMANDS:
        parser = argparse.ArgumentParser(prog="mrengine", description="MapReduce on all the cores of one machine.")
        parser.add_argument("--version", action="version", version=f"mrengine {engine.__version__}")
        commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
        for name, summary in COMMANDS.items():
            commands.add_parser(name, help=summary)
        parser.parse_args(argv or ["--help"])
    try:
        module = import_quickly(f"{__name__}.{argv[0]}")
        gc.freeze()  # No garbage collection looks at the modules after this, not even the one at exit.
        keep_freed_buffers()
        if hasattr(module, "main"):
            return int(module.main(argv[1:]))
        parser = _CommandParser(argv[0], module.__doc__)
        module.configure(parser)
        return int(module.run(parser.parse_intermixed_args(argv[1:])) or 0)
    except (EngineError, BrokenPipeError) as error:
        if isinstance(error.__cause__ if isinstance(error, OutputError) else error, BrokenPipeError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Without this, the flush at exit would complain.
            return 0  # The reader has what it wanted.
        print(f"mrengine: {printable_lines(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Dying of the signal makes a calling shell stop too.
        os.kill(os.getpid(), signal.SIGINT)
        return 128 + signal.SIGINT

"""Run one role of a Python file's job between standard input and output, as a Hadoop Streaming program."""

import io
import os
import sys
from argparse import ArgumentParser, Namespace

from engine.cli.job_file import add_job_file, load_job
from engine.streaming.roles.task import ROLES, run_role


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("role", choices=ROLES, help="combine and reduce read the sorted lines of map")
    add_job_file(parser)


def run(arguments: Namespace) -> None:
    # The data gets a descriptor of its own. Whatever the job or its child processes print goes to standard error.
    with open(os.dup(1), "wb") as data:
        os.dup2(2, 1)
        # Only whole lines are written, so that none runs into a reporter: line.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(line_buffering=True, write_through=False)
        run_role(arguments.role, load_job(arguments.file, arguments.param), data)

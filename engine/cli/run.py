"""Run the job of a Python file."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout

import cloudpickle

from engine.cli.job_file import MODULE, add_job_file, load_job
from engine.cli.options import add_job_options, run_job


def configure(parser: ArgumentParser) -> None:
    add_job_file(parser)
    add_job_options(parser)


def run(arguments: Namespace) -> None:
    with redirect_stdout(sys.stderr):  # What the file prints is not a part of the result.
        job = load_job(arguments.file, arguments.param)
        cloudpickle.register_pickle_by_value(sys.modules[MODULE])  # No worker could import the file.
        run_job(job, arguments)

"""Print how the job of a Python file would run. The file is loaded, but none of the job's steps is run."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout

from engine.cli.job_file import add_job_file, load_job
from engine.cli.options import add_job_options, run_options
from engine.plan.explain import explain_job
from engine.plan.settings import Settings


def configure(parser: ArgumentParser) -> None:
    add_job_file(parser)
    add_job_options(parser, inputs="*")


def run(arguments: Namespace) -> None:
    with redirect_stdout(sys.stderr):  # What the file prints is not a part of the plan.
        job = load_job(arguments.file, arguments.param)
    # The plan depends only on whether there is a cluster, so none is contacted.
    settings = Settings.of(run_options(arguments))._replace(runner=arguments.spark)
    print(explain_job(job.stages, arguments.inputs or None, True, settings))

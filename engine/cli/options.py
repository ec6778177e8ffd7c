"""The options that the commands share."""

import io
import time
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import Any, Unpack

from engine import Pipeline, Result
from engine.cli.summary import summary
from engine.plan.settings import RunOptions
from engine.process.printing import show


def add_job_options(parser: ArgumentParser, inputs: str = "+") -> None:
    parser.add_argument("inputs", nargs=inputs, metavar="INPUT", help="a file, folder or glob; - is standard input")
    parser.add_argument("-o", "--output", metavar="DIR", help="a new folder for the result (default: standard output)")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier job's output, after success")
    parser.add_argument("--workers", type=int, metavar="N", help="tasks at once (default: all allowed cores)")
    parser.add_argument(
        "--memory", metavar="SIZE", help="the budget, such as 256MB (default: a quarter of what is free)"
    )
    parser.add_argument("--split-size", metavar="SIZE", help="how much input each mapper gets")
    parser.add_argument("--scratch", metavar="DIR", help="where temporary files go")
    parser.add_argument("--skip-errors", type=int, default=0, metavar="N", help="pass over up to N bad records")
    parser.add_argument("--attempts", type=int, default=4, metavar="N", help="tries for a task whose worker is lost")
    parser.add_argument("--task-timeout", type=float, metavar="SECONDS", help="end a task that makes no progress")
    parser.add_argument("--jit", action=BooleanOptionalAction, help="compile Python steps (default: where it pays)")
    parser.add_argument("--spark", metavar="MASTER", help="run on this Spark cluster; --memory is then each task's")
    parser.add_argument("--quiet", action="store_true", help="show no progress and no summary")


def add_file_options(parser: ArgumentParser) -> None:
    parser.add_argument("--recursive", action="store_true", help="read the folders inside input folders too")


def add_text_options(parser: ArgumentParser) -> None:
    add_file_options(parser)
    parser.add_argument("--encoding", default="utf-8", help="of the input (default: utf-8)")
    parser.add_argument("--errors", default="strict", help="for undecodable bytes: strict, replace, ignore and so on")


def text_options(arguments: Namespace) -> dict[str, Any]:
    """Return the command's arguments for a text input format."""
    return {"encoding": arguments.encoding, "errors": arguments.errors, "recursive": arguments.recursive}


def run_options(arguments: Namespace) -> RunOptions:
    return RunOptions(
        overwrite=arguments.overwrite,
        workers=arguments.workers,
        memory=arguments.memory,
        split_size=arguments.split_size,
        scratch=arguments.scratch,
        skip_errors=arguments.skip_errors,
        attempts=arguments.attempts,
        task_timeout=arguments.task_timeout,
        jit=arguments.jit,
    )


def run_job(job: Pipeline[Any, Any], arguments: Namespace) -> Result[Any, Any]:
    return run_and_report(
        job,
        arguments.inputs,
        io.FileIO(1, "w", closefd=False) if arguments.output in (None, "-") else arguments.output,
        quiet=arguments.quiet,
        spark=arguments.spark,
        **run_options(arguments),
    )


def run_and_report(
    job: Pipeline[Any, Any],
    input: object,
    output: Any,
    quiet: bool = False,
    spark: str | None = None,
    **options: Unpack[RunOptions],
) -> Result[Any, Any]:
    """Run the job with progress and a closing summary on standard error. `spark` is a cluster's master."""
    if spark is not None:
        from engine.runtime.spark.session import connected

        with connected(spark, options.get("memory"), options.get("attempts", 4)) as options["runner"]:
            return run_and_report(job, input, output, quiet, **options)
    started = time.monotonic()
    options["progress"] = not quiet
    result = job.run(input, output, **options)
    if not quiet:
        show(summary(result, time.monotonic() - started))
    return result

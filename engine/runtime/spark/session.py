"""A Spark session for one command."""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from engine.errors import EngineError, JobError
from engine.runtime.spark.runner import SparkRunner
from engine.sizes import Size

_CONNECT_TIMEOUT = 10


@contextmanager
def connected(master: str, task_memory: Size | None = None, attempts: int = 4) -> Iterator[SparkRunner]:
    """Spark's other settings come from its usual places, such as spark-defaults.conf."""
    try:
        from pyspark import SparkConf, SparkContext
    except ImportError:
        raise JobError("--spark needs PySpark: pip install 'mapreduce-engine[spark]'") from None
    from engine.runtime.spark.cluster import without_frames

    if master.startswith("spark://"):
        _check_reachable(master)
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    settings = {"spark.task.maxFailures": str(attempts), "spark.ui.showConsoleProgress": "false"}
    try:
        context = SparkContext(master, "mrengine", conf=SparkConf().setAll(list(settings.items())))
    except Exception as error:
        raise EngineError(f"cannot start Spark on {master}: {without_frames(error)}") from None
    with context:
        context.setLogLevel("OFF")  # The job reports its own failure.
        yield SparkRunner(context) if task_memory is None else SparkRunner(context, task_memory=task_memory)


def _check_reachable(master: str) -> None:
    """Spark itself would try for a minute, and then print Java traces."""
    reason = ""
    for address in master.removeprefix("spark://").split(","):
        try:
            place = urlsplit(f"//{address}")
            if place.hostname is None or place.port is None:
                raise ValueError("it is not of the form spark://HOST:PORT")
            socket.create_connection((place.hostname, place.port), _CONNECT_TIMEOUT).close()
            return
        except (OSError, ValueError) as error:
            reason = str(error)
    raise EngineError(f"cannot reach the Spark master {master}: {reason}")

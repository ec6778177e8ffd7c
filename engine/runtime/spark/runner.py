"""The runner that users hand to `run`."""

import threading
from typing import Any

from engine.errors import JobError
from engine.runtime.runner import Runner, StageRun
from engine.sizes import Size, parse_size


class SparkRunner(Runner):
    """Runs a job's tasks on the cluster of a SparkSession or a SparkContext. It can serve many jobs at once.

    `task_memory` is the budget of each task's buffers, outside the JVM. A job fails if Spark runs none of its tasks
    for `patience` seconds.
    """

    def __init__(self, spark: Any, *, task_memory: Size = "512MB", patience: float = 300) -> None:
        self._context = getattr(spark, "sparkContext", spark)
        if not hasattr(self._context, "parallelize"):
            raise JobError(f"SparkRunner needs a SparkSession or a SparkContext (not Spark Connect), not {spark!r}")
        if not (isinstance(patience, int | float) and patience > 0):
            raise JobError(f"patience must be a number of seconds above zero, not {patience!r}")
        self._memory, self._patience = parse_size(task_memory, "task_memory"), patience
        self._job = threading.local()  # A job's stages all run on one thread.

    def run_stage(self, run: StageRun) -> None:
        from engine.runtime.spark.cluster import Cluster
        from engine.runtime.spark.stage import SparkStage

        job = self._job
        if not hasattr(job, "cluster"):
            job.cluster, job.pairs = Cluster(self._context, run.state, self._patience), None
        job.pairs = SparkStage(run, job.cluster, self._memory).run(job.pairs)

    def end_job(self) -> None:
        if hasattr(self._job, "cluster"):
            self._job.cluster.close()
            del self._job.cluster, self._job.pairs

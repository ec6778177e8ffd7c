"""All that the driver asks of Spark: steps over records of bytes, a shuffle, and actions that can be stopped."""

import os
import pickle
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from importlib.metadata import version
from typing import Any, TypeVar

import cloudpickle
from pyspark import RDD, AccumulatorParam, StorageLevel
from pyspark.serializers import NoOpSerializer

from engine.errors import EngineError, TaskError
from engine.process.clock import AwakeClock
from engine.runtime.state import JobState

T = TypeVar("T")
DISTRIBUTION = "mapreduce-engine"
VERSION = version(DISTRIBUTION)
_UNFIT = "an executor has "
_POLL, _QUIET, _LONGEST_START = 0.05, 1, 30  # These are seconds.


class _Lists(AccumulatorParam):  # type: ignore[misc]
    def zero(self, value: list[bytes]) -> list[bytes]:
        return []

    def addInPlace(self, value: list[bytes], more: list[bytes]) -> list[bytes]:
        value += more
        return value


def _on_executor(name: str, arguments: Callable[[], tuple[Any, ...]]) -> Callable[[int, Any], Any]:
    """Calls that step of `executor.py`. It is pickled by value, so it can speak up where the package is missing."""
    distribution, wanted, unfit = DISTRIBUTION, VERSION, _UNFIT

    def call(position: int, records: Any) -> Any:
        import importlib.metadata
        import sys

        try:
            found = importlib.metadata.version(distribution)
        except ImportError:
            found = None
        if found != wanted:
            raise RuntimeError(
                f"{unfit}{f'{distribution} {found}' if found else f'no {distribution}'} in {sys.executable}, "
                f"and the driver has {wanted}; install the driver's version on every node "
                f"(pip install {distribution}=={wanted}, or its wheel), or set PYSPARK_PYTHON to a Python that has it"
            )
        step = getattr(importlib.import_module("engine.runtime.spark.executor"), name)
        return step(position, records, *arguments())

    return call


def _late(arguments: tuple[Any, ...]) -> Callable[[], tuple[Any, ...]]:
    """Loads them only when called, since they need the package."""
    # Pickling a broadcast notes it for the thread's next Spark command, so it is sent even from in here.
    data, loads = cloudpickle.dumps(arguments), pickle.loads
    return lambda: loads(data)


# These three functions alone use private names of PySpark. pyproject.toml bounds its version for that reason.


def _java_context(context: Any) -> Any:
    """Return the JVM's SparkContext, or None if the session has been stopped."""
    return None if context._jsc is None else context._jsc.sc()


def _unbatched(rdd: Any) -> Any:
    """Return the Java RDD of a step that yields bytes, with one record for each yield."""
    # PySpark's own serializers join up to thousands of records into one, which would undo the bound on blocks.
    rdd._bypass_serializer = True
    return rdd._jrdd


def _partitioned(context: Any, java_rdd: Any, partitions: int, partitioner_id: int) -> Any:
    """Shuffle a Java RDD in which a partition's number comes before each record, and return that of the records."""
    jvm = context._jvm
    pairs = jvm.PairwiseRDD(java_rdd.rdd()).asJavaPairRDD()
    return jvm.PythonRDD.valueOfPair(pairs.partitionBy(jvm.PythonPartitioner(partitions, partitioner_id)))


class Cluster:
    """One job's use of a SparkContext."""

    def __init__(self, context: Any, state: JobState, patience: float) -> None:
        self._context, self._state, self._patience = context, state, patience
        self._group = f"mrengine-{os.urandom(8).hex()}"
        self._cleanup = ExitStack()
        if (java := _java_context(context)) is None or java.isStopped():
            raise EngineError("the Spark session has been stopped, or has lost its master")

    def slots(self) -> int:
        """How many tasks can run at once. A new session says two until its executors have arrived."""
        is_local = self._context.master.partition("[")[0] == "local"
        if not (is_local or self._executors() or self._is_on("spark.dynamicAllocation.enabled")):
            self._await_executors()
        return int(self._context.defaultParallelism)

    def _executors(self) -> int:
        with suppress(Exception):  # If Spark is gone, the next action says so.
            return int(_java_context(self._context).getExecutorMemoryStatus().size()) - 1  # One is the driver.
        return -1

    def _await_executors(self) -> None:
        """Wait until executors stop arriving."""
        count, deadline = 0, time.monotonic() + min(self._patience, _LONGEST_START)
        while time.monotonic() < deadline:
            time.sleep(_POLL)
            self._state.check()
            if (now := self._executors()) != count:
                count, deadline = now, time.monotonic() + _QUIET

    @property
    def speculates(self) -> bool:
        return self._is_on("spark.speculation")

    def _is_on(self, setting: str) -> bool:
        return bool(self._context.getConf().get(setting, "false").lower() == "true")

    def accumulator(self) -> Any:
        accumulator = self._context.accumulator([], _Lists())
        self._cleanup.callback(accumulator.value.clear)  # PySpark holds on to every accumulator.
        return accumulator

    def broadcast(self, data: bytes) -> Any:
        broadcast = self._context.broadcast(data)
        self._cleanup.callback(broadcast.destroy)
        return broadcast

    def spread(self, records: list[bytes]) -> Any:
        """Return an RDD with a partition for each record."""
        return self._context.parallelize(records, len(records))

    def step(self, source: Any, name: str, *arguments: Any) -> Any:
        return self._of_bytes(_unbatched(source.mapPartitionsWithIndex(_on_executor(name, _late(arguments)))))

    def _of_bytes(self, java_rdd: Any) -> Any:
        return RDD(java_rdd, self._context, NoOpSerializer())

    def keep(self, rdd: Any) -> Any:
        """Keep the records on the executors' disks. Spark computes again what a lost executor held."""
        self._cleanup.callback(rdd.unpersist)
        return rdd.persist(StorageLevel.DISK_ONLY)

    def shuffle(self, source: Any, partitions: int, name: str, *arguments: Any) -> Any:
        """Send each record that the step yields to the partition whose number it yields with it.

        This is `RDD.partitionBy`, without the batches.
        """
        step = _on_executor(name, _late(arguments))

        def addressed(position: int, records: Any) -> Iterator[bytes]:
            for partition, record in step(position, records):
                yield partition.to_bytes(8, "big")
                yield record

        records = _unbatched(source.mapPartitionsWithIndex(addressed))
        return self._of_bytes(_partitioned(self._context, records, partitions, id(addressed)))

    def wait_for(self, action: Callable[[], T], title: str, meanwhile: Callable[[], None]) -> T:
        """Run a Spark action on a thread, so that this one can follow it, and cancel it when the job stops."""
        results: list[T] = []
        failures: list[Exception] = []
        ended = threading.Event()

        def act() -> None:
            try:
                self._context.setJobGroup(self._group, title, interruptOnCancel=True)
                results.append(action())
            except Exception as error:
                failures.append(error)
            finally:
                ended.set()

        threading.Thread(target=act, name="mrengine", daemon=True).start()
        try:
            clock = AwakeClock(_QUIET)
            looked = busy = clock.now()
            while not ended.wait(_POLL):
                self._state.check()
                meanwhile()
                if (now := clock.now()) - looked > 1:
                    looked, busy = now, now if self._is_busy() else busy
                    if now - busy > self._patience:
                        raise EngineError(
                            f"Spark has run no task of this job for {self._patience:g} seconds; check that its master "
                            "is up and that it has workers with free cores and memory, or wait longer (patience=)"
                        )
        except BaseException:
            with suppress(Exception):  # The JVM may be gone.
                for _ in range(50):  # The action may not have begun yet.
                    self._context.cancelJobGroup(self._group)
                    if ended.wait(0.1):
                        break
            raise
        meanwhile()
        if failures:
            raise _explained(failures[0]) from None
        return results[0]

    def _is_busy(self) -> bool:
        with suppress(Exception):  # If Spark is gone, the action says so.
            tracker = self._context.statusTracker()
            active = set(tracker.getActiveJobsIds()).intersection(tracker.getJobIdsForGroup(self._group))
            stages = [tracker.getStageInfo(stage) for job in active for stage in tracker.getJobInfo(job).stageIds]
            return not active or any(stage and stage.numActiveTasks for stage in stages)
        return False

    def close(self) -> None:
        with suppress(Exception):  # A session that has ended holds nothing.
            self._cleanup.close()


def _explained(error: Exception) -> EngineError:
    if isinstance(error, EngineError):
        return error
    if unfit := re.search(f"RuntimeError: ({_UNFIT}.*)", str(error)):
        return TaskError(unfit[1])
    return TaskError(f"Spark gave up: {without_frames(error)}")


def without_frames(error: Exception) -> str:
    text = re.split(r"\n\s+at |\nDriver stacktrace", str(error))[0]
    text = re.sub(r"An error occurred while calling.*\n: |Traceback \(most recent call last\):\n(\s.*\n)*", "", text)
    return re.sub(r"\b(org|java)\.[\w.]+: ", "", text).strip()[:2000]

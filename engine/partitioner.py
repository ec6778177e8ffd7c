"""How keys are shared out among partitions."""

from typing import Any

from engine._core.shuffle.order import Partitioning, PythonPartitioning


class Partitioner:
    """Sends each key to a partition. This class itself is the hash partitioner, which is Hadoop's."""

    def partition(self, key: Any, count: int) -> int:
        """A number from 0 to `count - 1`. It must be the same for equal keys, in every process."""
        return self.native_partitioning().choose(key, count)

    def native_partitioning(self) -> Partitioning:
        """What runs when `partition` is not overridden."""
        return Partitioning()


def is_native(partitioner: object) -> bool:
    return partitioner is None or (
        isinstance(partitioner, Partitioner) and type(partitioner).partition is Partitioner.partition
    )


def partitioning_for(partitioner: Any) -> Partitioning:
    """For a Partitioner, a function `(key, count)`, or None."""
    if is_native(partitioner):
        chosen: Partitioning = (partitioner or Partitioner()).native_partitioning()
        return chosen
    return PythonPartitioning(partitioner.partition if isinstance(partitioner, Partitioner) else partitioner)

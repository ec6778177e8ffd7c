"""How keys are shared out among partitions."""

from typing import Any

from engine._core.shuffle.order import Partitioning


class Partitioner:
    """Sends each key to a partition. This class itself is the hash partitioner, which is Hadoop's.

    To choose otherwise, subclass it and define `partition`, and give the job an instance as `partitioner=` together
    with `partitions=`. A function of `(key, count)` serves too.
    """

    def partition(self, key: Any, count: int) -> int:
        """A number from 0 to `count - 1`. It must be the same for equal keys, in every process."""
        return self.__mrengine_rule__().choose(key, count)

    def __mrengine_rule__(self) -> Partitioning:
        """What runs when `partition` is not overridden."""
        return Partitioning()

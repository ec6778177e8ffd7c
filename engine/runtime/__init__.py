"""Runs jobs: plans their tasks, places them, and commits their output."""

from typing import TYPE_CHECKING

from engine.lazy import exports

if TYPE_CHECKING:
    from engine.runtime.spark.runner import SparkRunner as SparkRunner
else:
    __getattr__, __all__ = exports(__name__, {"spark.runner": "SparkRunner"})

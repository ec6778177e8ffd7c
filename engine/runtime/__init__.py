"""Runs jobs: plans their tasks, places them, and commits their output."""

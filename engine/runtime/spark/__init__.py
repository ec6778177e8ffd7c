"""Runs a job's tasks on a Spark cluster. `runner.py` is the driver's side, and `executor.py` the other."""

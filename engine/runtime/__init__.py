"""Runs jobs. `driver.py` takes each stage through a runner, and commits the output."""

"""Runs a job's tasks on the cores of this machine."""

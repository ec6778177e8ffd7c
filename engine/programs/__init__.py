"""Runs one outside program: its start, pipes, reports, working folder and clean-up."""

"""Checks what the user asked for, and decides how it will run. It runs no task and writes nothing."""

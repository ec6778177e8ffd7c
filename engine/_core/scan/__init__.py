"""Cuts a stream of bytes into records, or into rows and fields."""

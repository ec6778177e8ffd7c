"""Hadoop's SequenceFiles, and the classes of their keys and values."""

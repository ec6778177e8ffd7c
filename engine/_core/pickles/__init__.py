"""Pickles that carry a script's functions, classes and objects to other processes."""

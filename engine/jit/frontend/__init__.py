"""Turns a mapper's source into LLVM IR, by running it on symbols in place of values. `translation.py` is the entry.

The front end sees the live functions, after `setup`, so it inlines their helpers and knows their globals. It guesses
the types of values, and the code checks each guess as it runs. A wrong guess costs time, and never changes an answer.
"""

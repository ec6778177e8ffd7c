"""Python's regular expressions, matched in native code: for compiled mappers and for `Regex`.

A pattern goes from Python's own parse tree (`syntax`) to steps (`translation`), which are tuned (`tuning`) and then
run by `csrc/regex.c` (`_matcher`). Which characters a class has is always asked of `re` itself.
"""

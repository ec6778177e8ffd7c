"""Compiles plain Python mappers to machine code while a job runs. `docs/compiler.md` says what compiles.

    function -> frontend -> LLVM IR -> backend -> machine code -> runtime/machine.pyx

Compiled code never raises. On anything unusual it gives the record up, and the interpreter maps that record from its
start. So rare branches need no support, and every error is the interpreter's own. The rest of the engine knows only
`policy.py`, which says when compiling pays, and `supervisor.py`, which makes the sink.
"""

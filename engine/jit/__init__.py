"""Compiles a job's plain Python to machine code while it runs. `docs/compiler.md` says what compiles.

    function -> frontend -> LLVM IR -> backend -> machine code -> runtime/machine.pyx

Compiled code never raises. On anything unusual it gives the record up, and the interpreter takes that record from its
start. So rare branches need no support, and every error is the interpreter's own. A reducer's record is a key
with its values. The engine comes in through `policy.py`, which says when compiling pays, `supervisor.py`, which keeps a
program in use, and `analysis`, which proves what a reducer allows.
"""

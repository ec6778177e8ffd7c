"""What compiled code calls, and the sink that runs it. All of it is compiled beforehand, so a job emits little code.

Every operation has the signature `Value operation(Frame*, Value, Value)` and checks the tags of its arguments itself.
What it has no quick way for, it leaves to Python (`bridge.pyx`). So an answer never rests on the compiler's guesses.
"""

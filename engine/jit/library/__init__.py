"""The standard library in compiled code. Each module has a front end here, beside the operations that it calls.

`frontend/libraries.py` loads one when a job first uses its module.
"""

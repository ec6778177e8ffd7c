# The end of a record that keeps state, and what makes the interpreter see that state. journal.pxd has the plan.
from .journal cimport Mirrors
from .tagged cimport Frame


# These are for a record whose `frame.journal` is set, and come in this order.
cdef list prepare_changes(Frame* frame)  # What Python is to do. None if the record has to be given up after all.
cdef int end_changes(Frame* frame, list prepared) except -1  # With None, it takes the record back.

cdef int write_back(Mirrors* mirrors) except -1  # Between records, before any Python code of the user's runs.

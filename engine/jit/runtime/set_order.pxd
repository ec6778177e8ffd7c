# The order in which Python iterates over a set. The result lies in the frame's arena.
from .tagged cimport Frame, Value


cdef bint put_in_python_order(Frame* frame, Value items) noexcept  # Of a LIST, added one by one. False: give up.

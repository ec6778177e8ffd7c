# Changes to a dict, a set or a list, whether the record made it or it is Python's own (see journal.pxd).
# The caller has checked which of the three it is. Each function gives a FAILED value or false to give the record up.
from libc.stdint cimport int64_t

from .tagged cimport Frame, Value


cdef Value put_entry(Frame* frame, Value table, Value key, Value value) noexcept  # The value in a set is None.
cdef Value take_entry(Frame* frame, Value table, Value key) noexcept  # The value; ABSENT if there was none.
cdef Value get_entry(Frame* frame, Value table, Value key) noexcept  # `table[key]`, which may add to a defaultdict.

# These are for Python's own lists. A place is in range, or for `put_item` just past the end.
cdef bint put_item(Frame* frame, Value target, int64_t place, Value item) noexcept
cdef bint cut_list(Frame* frame, Value target, int64_t start, int64_t stop) noexcept  # Keeps the items between.
cdef bint put_items(Frame* frame, Value target, Value items) noexcept  # Appends those of a native sequence.

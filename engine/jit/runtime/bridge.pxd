# Between compiled code's values and Python's objects. What a conversion makes lies in the frame's arena or its `kept`.
from .tagged cimport Frame, Value


cdef object to_object(Value value)  # A copy. It raises for a value that must not reach Python.
cdef Value from_object(Frame* frame, object source) noexcept  # A list, dict or set stays an OBJECT.
cdef Value keep(Frame* frame, object source) noexcept  # As an OBJECT.
cdef object new_container(Value table)  # An empty object of its class. It raises if there can be none.
cdef void guard_objects_of(Frame* frame) noexcept  # Until NULL is given, what it has changes for is not plain.
cdef Value failure(Frame* frame, object error) noexcept
cdef bint is_plain(object source) except -1  # Whether using it runs no code of the user's.

# These let Python do an operation on copies of up to three arguments. The last ones may be ABSENT.
cdef Value by_function(Frame* frame, str name, Value a, Value b, Value c) noexcept  # Of `operator`, or a builtin.
cdef Value by_method(Frame* frame, str name, Value a, Value b, Value c) noexcept

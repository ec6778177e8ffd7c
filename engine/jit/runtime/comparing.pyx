"""Comparisons and truth."""
from cpython.object cimport Py_EQ, Py_GE, Py_LE, Py_LT, Py_NE, PyObject
from libc.stdint cimport int64_t, uint64_t

from engine._core.base.kernels cimport mr_compare, mr_equal, mr_hash_bytes, mr_hash_words

from .bridge cimport by_function
from .journal cimport length_of
from .tagged cimport (
    BOOL, DICT, FLOAT, INT, LIST, MAX_DEPTH, NONE, OBJECT, SET, TIMEDELTA, TUPLE, Frame, Table, Value, absent,
    are_texts, boolean, count_of, float_of, is_int, is_sequence, is_text, is_time, items_of, size_of, tag_of, text_of,
)

import os
from collections import Counter, OrderedDict, defaultdict

# It is random, so that no input can be made to collide. The order of a Table's entries does not depend on it.
cdef uint64_t[2] seed = [int.from_bytes(os.urandom(8)), int.from_bytes(os.urandom(8))]
cdef tuple CONTAINERS = (list, dict, set, Counter, defaultdict, OrderedDict)
cdef tuple OPERATOR_NAMES = ("lt", "le", "eq", "ne", "gt", "ge")
cdef int64_t LARGEST_EXACT = <int64_t>1 << 53


cdef inline bint as_exact_double(Value value, double* number) noexcept:
    if tag_of(value) == FLOAT:
        number[0] = float_of(value)
        return number[0] == number[0]
    number[0] = <double><int64_t>value.word
    return is_int(value) and -LARGEST_EXACT <= <int64_t>value.word <= LARGEST_EXACT


cdef inline bint are_counts(Value a, Value b) noexcept:
    return (is_int(a) and is_int(b)) or (is_time(a) and tag_of(a) == tag_of(b))


cdef int equality(Value a, Value b, int depth) noexcept:
    cdef int64_t i
    cdef int same
    cdef double x, y
    if are_texts(a, b):
        return size_of(a) == size_of(b) and mr_equal(text_of(a), text_of(b), size_of(a)) != 0
    if are_counts(a, b):
        return a.word == b.word
    if tag_of(a) == OBJECT or tag_of(b) == OBJECT:
        return UNSURE
    if BOOL <= tag_of(a) <= FLOAT and BOOL <= tag_of(b) <= FLOAT:
        return x == y if as_exact_double(a, &x) and as_exact_double(b, &y) else UNSURE
    if tag_of(a) != tag_of(b) or tag_of(a) == NONE:
        return tag_of(a) == tag_of(b)
    if not is_sequence(a) or depth > MAX_DEPTH:
        return UNSURE
    if count_of(a) != count_of(b):
        return 0
    for i in range(count_of(a)):
        same = equality(items_of(a)[i], items_of(b)[i], depth + 1)
        if same != 1:
            return same
    return 1


cdef int order(Value a, Value b, int depth) noexcept:
    cdef int64_t i
    cdef int found
    cdef double x, y
    if are_counts(a, b):
        return (<int64_t>a.word > <int64_t>b.word) - (<int64_t>a.word < <int64_t>b.word)
    if are_texts(a, b):
        found = mr_compare(text_of(a), size_of(a), text_of(b), size_of(b))
        return (found > 0) - (found < 0)
    if as_exact_double(a, &x) and as_exact_double(b, &y):
        return (x > y) - (x < y)
    if tag_of(a) != tag_of(b) or not is_sequence(a) or depth > MAX_DEPTH:
        return UNSURE
    for i in range(min(count_of(a), count_of(b))):
        found = order(items_of(a)[i], items_of(b)[i], depth + 1)
        if found and (found != UNSURE or equality(items_of(a)[i], items_of(b)[i], depth + 1) != 1):
            return found
    return (count_of(a) > count_of(b)) - (count_of(a) < count_of(b))


cdef bint find_hash(Value key, uint64_t* found, int depth) noexcept:
    cdef uint64_t of_item
    cdef int64_t i
    cdef double number
    if is_text(key):
        found[0] = mr_hash_bytes(text_of(key), size_of(key), seed)
    elif is_int(key) or tag_of(key) == NONE or is_time(key):
        found[0] = mr_hash_words(key.word, 0, seed)
    elif tag_of(key) == FLOAT:
        number = float_of(key)
        if not -LARGEST_EXACT <= number <= LARGEST_EXACT:
            return False
        found[0] = mr_hash_words(<int64_t>number if <int64_t>number == number else key.word, 0, seed)
    elif tag_of(key) == TUPLE and depth <= MAX_DEPTH:
        found[0] = 0
        for i in range(count_of(key)):
            if not find_hash(items_of(key)[i], &of_item, depth + 1):
                return False
            found[0] = mr_hash_words(found[0], of_item, seed)
    else:
        return False
    return True


cdef Value compare(Frame* frame, Value a, Value b) noexcept:
    # The third argument is one of Py_LT to Py_GE.
    cdef int wanted = frame.third.word
    cdef int found = equality(a, b, 0) if wanted == Py_EQ or wanted == Py_NE else order(a, b, 0)
    if found == UNSURE:
        return by_function(frame, OPERATOR_NAMES[wanted], a, b, absent())
    if wanted == Py_EQ or wanted == Py_NE:
        return boolean(found == (wanted == Py_EQ))
    if found == 0:
        return boolean(wanted == Py_LE or wanted == Py_GE)
    return boolean((found < 0) == (wanted == Py_LT or wanted == Py_LE))


cdef Value truth(Frame* frame, Value value, Value _) noexcept:
    cdef int tag = tag_of(value)
    if tag == FLOAT:
        return boolean(float_of(value) != 0)
    if tag <= INT:
        return boolean(value.word != 0)
    if tag <= TUPLE:
        return boolean(size_of(value) != 0)
    if tag == LIST:
        return boolean(count_of(value) != 0)
    if tag == DICT or tag == SET:
        return boolean((<Table*>value.word).count != 0)
    if is_time(value):
        return boolean(tag != TIMEDELTA or value.word != 0)
    source = <object><PyObject*>value.word
    if type(source) in CONTAINERS:
        return boolean(length_of(frame, source) != 0)
    return by_function(frame, "truth", value, absent(), absent())


OPERATIONS = {"compare": <size_t>compare, "truth": <size_t>truth}

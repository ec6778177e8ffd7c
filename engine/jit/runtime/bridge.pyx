"""Lets Python itself do a pure operation that compiled code has no quick way for."""
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_GivenExceptionMatches
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from cpython.sequence cimport PySequence_Fast_ITEMS
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from engine._core.base.memory cimport Buffer, at_hand
from engine._core.codec.times cimport Time, put_together, take_apart
from engine._core.codec.values cimport (
    PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_IS_COMPACT_ASCII, append_text, decode_padded_text,
)

from .journal cimport is_outdated
from .moments cimport difference, from_time, ratio, scaled, shifted, to_time
from .tagged cimport (
    ABSENT, BOOL, BYTES, COUNTER, DEFAULTING, DICT, FLOAT, INT, LIST, MAX_DEPTH, NARROW, NONE, OBJECT, SET, STR,
    TIMEDELTA, TUPLE, UNORDERED, Frame, Table, Value, absent, allocate, boolean, count_of, float_of, give_up,
    has_failed, integer, is_nan, is_time, items_of, make, new_sequence, none, raised, real, shorten, size_of, sized,
    tag_of, text_of,
)

import builtins
import operator
from collections import Counter, defaultdict

from engine.jit import purity


cdef extern from "Python.h":
    """
    static __thread void *mr_guarded_frame;
    """
    void* guarded_frame "mr_guarded_frame"
    Py_ssize_t Py_REFCNT(object source)
    object PyObject_Vectorcall(object function, PyObject** arguments, size_t by_place, PyObject* names)
    object PyObject_VectorcallMethod(object name, PyObject** arguments, size_t by_place, PyObject* names)

cdef enum:
    MAX_KEPT_OBJECTS = 1 << 16
    REMEMBERED_ATTRIBUTES = 4093  # A prime, which spreads addresses evenly.

cdef dict FUNCTIONS = {**vars(operator), **vars(builtins)}
cdef dict kinds_of_types = {}  # What purity.kind_of() says, for each of the library's types met so far.
cdef dict pure_methods = {}  # The names of those met so far, by their type.
cdef list attributes = [None] * REMEMBERED_ATTRIBUTES  # Each is an owner, a name and what it gave.
cdef frozenset SLOW_ATTRIBUTES = purity.SLOW_ATTRIBUTES
cdef object ADD = operator.add, SUBTRACT = operator.sub, MULTIPLY = operator.mul
cdef object DIVIDE = operator.truediv, FLOOR_DIVIDE = operator.floordiv
cdef object IMMUTABLE = purity.IMMUTABLE, HOLDER = purity.HOLDER, MUTABLE = purity.MUTABLE, OF_A_ZONE = purity.OF_A_ZONE


class Declined(BaseException):
    """Only the interpreter may do this. No handler of the user's sees it."""


cdef object kind_of(object source):
    kind = kinds_of_types.get(type(source))
    if kind is None and (kind := purity.kind_of(type(source)) or purity.kind_of_named_tuple(type(source))) is not None:
        kinds_of_types[type(source)] = kind
    return kind


cdef void guard_objects_of(Frame* frame) noexcept:
    global guarded_frame
    guarded_frame = frame


cdef bint is_within(object source, bint mutable, int depth) except -1:
    # Whether all of it is of the library's plain types, and with `mutable` false, of immutable ones.
    if type(source) is str or type(source) is int:
        return True
    kind = kind_of(source)
    if kind is IMMUTABLE:
        return True
    if kind is OF_A_ZONE:
        return is_within(source.tzinfo, mutable, depth)
    if kind is None or depth > MAX_DEPTH or (kind is MUTABLE and not mutable):
        return False
    if kind is MUTABLE and guarded_frame != NULL and is_outdated(<Frame*>guarded_frame, <PyObject*>source):
        return False
    for part in purity.parts_of(source) if kind is HOLDER or kind is MUTABLE else ():
        if not is_within(part, mutable, depth + 1):
            return False
    return True


cdef bint is_plain(object source) except -1:
    return is_within(source, True, 0)


cdef object new_container(Value value):
    cdef const Table* table = <const Table*>value.word
    if table.flavor == UNORDERED or (table.flavor == DEFAULTING and table.factory == NULL):
        raise Declined  # The set's copy might iterate in another order, and the dict's would lack its lambda.
    if table.flavor == DEFAULTING:
        return defaultdict(<object>table.factory)
    return set() if tag_of(value) == SET else Counter() if table.flavor == COUNTER else {}


cdef object copy_out(Value value, int depth, bint* copied_mutable):
    cdef int tag = tag_of(value)
    cdef Table* table
    cdef int64_t i
    if tag == STR:
        return decode_padded_text(text_of(value), size_of(value))
    if tag == INT:
        return <int64_t>value.word
    if tag == FLOAT and not (depth and is_nan(value)):  # In a container a NaN equals itself, and its copy would not.
        return float_of(value)
    if tag == NONE:
        return None
    if tag == BOOL:
        return <bint>value.word
    if tag == BYTES:
        return PyBytes_FromStringAndSize(<const char*>text_of(value), size_of(value))
    if is_time(value):
        return put_together(to_time(value), None)
    if tag == OBJECT and is_plain(<object><PyObject*>value.word):
        return <object><PyObject*>value.word
    copied_mutable[0] |= tag != TUPLE
    if (tag == TUPLE or tag == LIST) and depth < MAX_DEPTH:
        items = [copy_out(items_of(value)[i], depth + 1, copied_mutable) for i in range(count_of(value))]
        return items if tag == LIST else tuple(items)
    if (tag == DICT or tag == SET) and depth < MAX_DEPTH:
        table, made = <Table*>value.word, new_container(value)
        for i in range(<int64_t>table.used):
            if tag_of(table.entries[i].key) != ABSENT:
                key = copy_out(table.entries[i].key, depth + 1, copied_mutable)
                if tag == SET:
                    made.add(key)
                else:
                    made[key] = copy_out(table.entries[i].value, depth + 1, copied_mutable)
        return made
    raise Declined


cdef object to_object(Value value):
    cdef bint copied_mutable = False
    return copy_out(value, 0, &copied_mutable)


cdef Value keep(Frame* frame, object source) noexcept:
    cdef list kept = <list>frame.kept
    try:
        if len(kept) >= MAX_KEPT_OBJECTS:
            return give_up()
        kept.append(source)
    except MemoryError:
        return give_up()
    frame.has_effects = True
    return make(OBJECT, <uint64_t><PyObject*>source)


cdef Value copy_bytes(Frame* frame, int tag, const void* data, size_t size) noexcept:
    cdef void* copy = allocate(frame, size)
    if copy == NULL:
        return give_up()
    memcpy(copy, data, size)
    return sized(tag | NARROW, copy, size)


cdef Value copy_items(Frame* frame, int tag, object items, int depth) noexcept:
    # `items` is an exact tuple or list.
    cdef Value made = new_sequence(frame, tag, len(items))
    cdef Value* place
    if has_failed(made):
        return made
    place = items_of(made)
    for item in items:
        place[0] = copy_in(frame, item, depth + 1)
        if has_failed(place[0]):
            return give_up()
        place += 1
    return made


cdef Value copy_in(Frame* frame, object source, int depth) noexcept:
    cdef int overflow
    cdef int64_t number
    cdef Buffer text
    if type(source) is str:
        if PyUnicode_IS_COMPACT_ASCII(source):
            return copy_bytes(frame, STR, PyUnicode_DATA(source), PyUnicode_GET_LENGTH(source))
        text = at_hand(<uint8_t*>allocate(frame, 4 * PyUnicode_GET_LENGTH(source)))
        if text.data == NULL:
            return give_up()
        append_text(&text, source)
        shorten(frame, text.data, text.size)
        return sized(STR, text.data, text.size)
    if source is None:
        return none()
    if type(source) is int:
        number = PyLong_AsLongLongAndOverflow(source, &overflow)
        if not overflow:
            return integer(number)
    elif type(source) is float:
        return real(source)
    elif type(source) is bool:
        return boolean(source is True)
    elif type(source) is bytes:
        return copy_bytes(frame, BYTES, PyBytes_AS_STRING(source), len(source))
    elif type(source) is tuple:
        return copy_items(frame, TUPLE, source, depth) if depth < MAX_DEPTH else give_up()
    return copy_other(frame, source)


cdef Value copy_other(Frame* frame, object source) noexcept:
    cdef Time time
    try:
        if take_apart(source, &time) is None and tag_of(from_time(time)) != ABSENT:
            return from_time(time)
    except BaseException as error:
        failure(frame, error)
        return give_up()
    return keep(frame, source)


cdef Value from_object(Frame* frame, object source) noexcept:
    return copy_in(frame, source, 0)


cdef Value failure(Frame* frame, object error) noexcept:
    if isinstance(error, (Declined, MemoryError, RecursionError, StopIteration)):
        return give_up()
    if not isinstance(error, Exception):
        keep(frame, error)  # The sink raises a KeyboardInterrupt that it finds last among the kept objects.
        return give_up()
    cls = type(error)
    return give_up() if has_failed(keep(frame, cls)) else raised(<PyObject*>cls)


cdef inline Value time_arithmetic(object function, Value a, Value b) noexcept:
    # Operators on times all come this way, so generated code needs no branches for them.
    if function is SUBTRACT:
        return difference(a, b)
    if function is ADD:
        return shifted(a, b, 1) if tag_of(b) == TIMEDELTA else shifted(b, a, 1)
    if function is MULTIPLY:
        return scaled(a, b) if is_time(a) else scaled(b, a)
    return ratio(a, b, function is FLOOR_DIVIDE) if function is DIVIDE or function is FLOOR_DIVIDE else absent()


cdef bint is_pure_method(object owner, str name) except -1:
    cdef set names = pure_methods.get(type(owner))
    if names is not None and name in names:
        return True
    getattr(owner, name)  # The user's code may catch the AttributeError.
    if not purity.is_pure_method(type(owner), name):
        return False
    pure_methods.setdefault(type(owner), set()).add(name)
    return True


cdef object vectorcall(object target, tuple arguments, object names):
    cdef PyObject** items = PySequence_Fast_ITEMS(arguments)
    cdef PyObject* keywords = NULL if names is None else <PyObject*>names
    cdef size_t by_place = len(arguments) - (0 if names is None else len(<tuple>names))
    if type(target) is not str:
        return PyObject_Vectorcall(target, items, by_place, keywords)
    if type(arguments[0]) is not str and not is_pure_method(arguments[0], target):
        raise Declined
    return PyObject_VectorcallMethod(target, items, by_place, keywords)


cdef Value call_python(Frame* frame, object target, const Value* values, size_t count, object names) noexcept:
    # `target` is a function, or the name of a method of the first value. `names` are those of the last values.
    cdef bint copied_mutable = False
    cdef size_t i
    cdef Value found
    if count == 2 and (is_time(values[0]) or is_time(values[1])):
        found = time_arithmetic(target, values[0], values[1])
        if tag_of(found) != ABSENT:
            return found
    frame.python_calls += 1
    try:
        arguments = PyTuple_New(count)
        for i in range(count):
            argument = copy_out(values[i], 0, &copied_mutable)
            Py_INCREF(argument)
            PyTuple_SET_ITEM(arguments, i, argument)
        result = vectorcall(target, arguments, names)
        if type(result) is str or type(result) is int:
            return from_object(frame, result)
        is_new_list = type(result) is list and Py_REFCNT(result) == 1
        # A part of a copy must not come back: it would no longer change with its original.
        if copied_mutable and not is_within(tuple(result) if is_new_list else result, False, 0):
            return give_up()
        if is_new_list:
            return copy_items(frame, LIST, result, 0)
        return from_object(frame, result) if kind_of(result) is not None else give_up()
    except BaseException as error:
        return failure(frame, error)


cdef Value by_target(Frame* frame, object target, Value a, Value b, Value c) noexcept:
    cdef Value[3] values = [a, b, c]
    return call_python(frame, target, values, 1 + (tag_of(b) != ABSENT) + (tag_of(c) != ABSENT), None)


cdef Value by_function(Frame* frame, str name, Value a, Value b, Value c) noexcept:
    return by_target(frame, FUNCTIONS[name], a, b, c)


cdef Value by_method(Frame* frame, str name, Value a, Value b, Value c) noexcept:
    return by_target(frame, name, a, b, c)


cdef Value call(Frame* frame, Value target, Value arguments) noexcept:
    # The third argument is None, or a tuple of the keywords of the last arguments.
    names = <object><PyObject*>frame.third.word
    return call_python(frame, <object><PyObject*>target.word, items_of(arguments), count_of(arguments), names)


cdef object read_attribute(PyObject* address, object name):
    # An object that only the record holds will not be met again. One that a memo holds may be.
    cdef bint is_shared = Py_REFCNT(<object>address) > 1
    cdef size_t slot = (<size_t>address + <size_t><PyObject*>name) % REMEMBERED_ATTRIBUTES
    cdef tuple entry = attributes[slot]
    owner = <object>address
    if not (is_shared and name in SLOW_ATTRIBUTES and kind_of(owner) is IMMUTABLE):
        return getattr(owner, name)
    if entry is None or entry[0] is not owner or entry[1] is not name:
        entry = attributes[slot] = owner, name, getattr(owner, name)
    return entry[2]


cdef Value attribute(Frame* frame, Value owner, Value name) noexcept:
    # With a true third argument it only checks that the attribute is there.
    frame.python_calls += 1
    try:
        if tag_of(owner) == OBJECT and kind_of(<object><PyObject*>owner.word) is not None:
            found = read_attribute(<PyObject*>owner.word, <object><PyObject*>name.word)
        else:
            found = getattr(to_object(owner), <object><PyObject*>name.word)
        if frame.third.word:
            return none()
        return from_object(frame, found) if is_within(found, False, 0) else give_up()
    except BaseException as error:
        return failure(frame, error)


cdef Value new_named_tuple(Frame* frame, Value cls, Value fields) noexcept:
    cdef bint copied_mutable = False
    frame.python_calls += 1
    try:
        made = tuple.__new__(<object><PyObject*>cls.word, copy_out(fields, 0, &copied_mutable))
    except BaseException as error:
        return failure(frame, error)
    return give_up() if copied_mutable else keep(frame, made)


cdef Value catches(Frame* frame, Value failed, Value classes) noexcept:
    # `failed` has the class of an exception, and `classes` is what an `except` names.
    return boolean(PyErr_GivenExceptionMatches(<object><PyObject*>failed.word, <object><PyObject*>classes.word))


OPERATIONS = {
    "call": <size_t>call, "attribute": <size_t>attribute, "catches": <size_t>catches,
    "new_named_tuple": <size_t>new_named_tuple,
}

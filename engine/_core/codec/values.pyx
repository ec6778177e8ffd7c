from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_Resize
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.dict cimport PyDict_Next
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject, PyObject_GenericSetAttr
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_New, PyTuple_SET_ITEM, PyTuple_Size
from cpython.unicode cimport PyUnicode_DecodeUTF8, PyUnicode_GetLength
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcmp, memcpy

from engine._core.base.kernels cimport mr_ascii_prefix, mr_load64, mr_put_utf8
from engine._core.base.memory cimport Buffer, append, append_byte, free_buffer, reserve
from engine._core.codec.containers cimport FEW_ITEMS, FROZENSET, SET, is_tree
from engine._core.codec.times cimport (
    A_DATE, A_NAIVE, A_ZONED, NO_TIME, TIME_BYTES, TIMEDELTA, ZONED, Time, load_time, put_together, store_time,
    take_apart, time_of,
)

from gc import get_referents

from engine.descending import Descending


cdef extern from "Python.h":
    """
    #define new_object(cls, arguments) ((PyTypeObject *)(cls))->tp_new((PyTypeObject *)(cls), arguments, NULL)
    """
    object new_object(object cls, tuple arguments)
    object PyObject_GenericGetDict(object value, void* context)
    object PyUnicode_New(Py_ssize_t size, uint32_t greatest)
    int PyUnicode_KIND(object text)
    uint32_t PyUnicode_READ(int kind, const void* data, Py_ssize_t index)

cdef enum:
    TOO_DEEP = 1

A_NONE[0] = NONE

cdef object _objects = None, _flat_objects = None, _object_text = None
cdef dict _shapes = {}, _makers = {}, _transparent = {}
cdef frozenset _atoms
cdef tuple _last_maker  # It is valid for as long as there are any `_makers`.


cdef object objects():
    # It is loaded on first use, since it imports pickle, decimal and datetime, which many jobs never need.
    global _objects
    if _objects is None:
        from engine._core.codec import objects as module
        _objects = module
    return _objects


cdef object object_text():
    global _object_text, _transparent
    if _object_text is None:
        from engine._core.codec import object_text as module
        _object_text, _transparent = module, module.transparent
    return _object_text


cdef object printable(object value, object rare):
    # Returns what stands for the value in text output. The shortcuts give what object_text.printable() would.
    if isinstance(value, tuple):
        return tuple(value)
    if type(value) is not int and prints_whole(value, rare, 0):
        text = str(value)
        if type(text) is str and " at 0x" not in <str>text:
            return text
    return object_text().printable(value)


cdef bint prints_whole(object value, object rare, int depth) except -1:
    # Returns whether str() has all of the value's data in a fixed order, because it holds only plain things.
    kind = type(value)
    if kind is str or kind is int or kind is float or kind is bool or kind is bytes or value is None:
        return True
    if depth >= MAX_NESTING:
        return False
    if kind is list or kind is tuple:
        for item in value:
            if not prints_whole(item, rare, depth + 1):
                return False
        return True
    if kind is dict:
        for key, item in (<dict>value).items():
            if not (prints_whole(key, rare, depth + 1) and prints_whole(item, rare, depth + 1)):
                return False
        return True
    if _transparent.get(kind):
        for item in get_referents(value):
            if not (isinstance(item, type) or prints_whole(item, rare, depth + 1)):
                return False
        return True
    return kind is rare.Decimal or kind is rare.date or kind is rare.datetime


cdef object flat_objects():
    global _flat_objects, _shapes, _makers, _atoms
    if _flat_objects is None:
        from engine._core.codec import flat_objects as module
        _flat_objects, _shapes, _makers, _atoms = module, module.shapes, module.makers, module.ATOMS
    return _flat_objects


cdef inline int put_python_bytes(Buffer* out, uint8_t tag, bytes data) except -1:
    return put_bytes(out, tag, PyBytes_AS_STRING(data), len(data))


cdef int append_text(Buffer* out, str text) except -1:
    cdef Py_ssize_t i, length = PyUnicode_GetLength(text)
    cdef int kind = PyUnicode_KIND(text)
    cdef const void* data = PyUnicode_DATA(text)
    cdef uint8_t* p = reserve(out, min(kind + 1, 4) * length)
    for i in range(length):
        p = mr_put_utf8(p, PyUnicode_READ(kind, data, i))
    out.size = p - out.data
    return 0


cdef int put_text(Buffer* out, str text) except -1:
    cdef size_t start = open_body(out, STR)
    append_text(out, text)
    return close_body(out, start, out.size - start)


cdef inline bint put_atom(Buffer* out, object field) except -1:
    if not (type(field) is int or type(field) is str or type(field) is float or type(field) in _atoms):
        return False
    encode_value(out, field, AS_VALUE)
    return True


cdef bint put_fields(Buffer* out, object value, tuple names, object fields_of) except -1:
    cdef Py_ssize_t place = 0
    cdef PyObject* name
    cdef PyObject* field
    if names is None:
        try:
            fields = value if fields_of is None else fields_of(value)
        except AttributeError:  # A slot is empty.
            return False
        for place in range(PyTuple_Size(fields)):
            if not put_atom(out, <object>PyTuple_GET_ITEM(fields, place)):
                return False
        return True
    attributes = PyObject_GenericGetDict(value, NULL)
    if type(attributes) is not dict or len(<dict>attributes) != len(names):
        return False
    for wanted in names:
        if not PyDict_Next(attributes, &place, &name, &field):
            return False
        if (<object>name is not wanted and <object>name != wanted) or not put_atom(out, <object>field):
            return False
    return True


cdef int put_flat(Buffer* out, object value, tuple shape) except -1:
    # Returns 0, and appends nothing, if the object is left to pickle.
    if shape is None:
        return 0
    cdef size_t before = out.size, start = open_body(out, FLAT)
    put_python_bytes(out, BYTES, shape[0])
    if not put_fields(out, value, shape[1], shape[2]):
        out.size = before
        return 0
    close_body(out, start, out.size - start)
    return 1


cdef tuple maker_at(const uint8_t* label, size_t size):
    global _last_maker
    cdef bytes key = _last_maker[0] if len(_makers) and _last_maker is not None else b""
    if <size_t>len(key) != size or memcmp(PyBytes_AS_STRING(key), label, size):
        key = PyBytes_FromStringAndSize(<const char*>label, size)
        _last_maker = _makers.get(key) or flat_objects().maker_of(key)
    return _last_maker


cdef object decode_flat(const uint8_t* p, const uint8_t* end):
    cdef size_t size
    p = body_at(p, &size)
    _, cls, names = maker_at(p, size)
    p += size
    if names is None:
        fields = []
        while p < end:
            fields.append(decode_next(&p))
        return new_object(cls, tuple(fields))
    value = new_object(cls, ())
    for name in <tuple>names:
        PyObject_GenericSetAttr(value, name, decode_next(&p))
    return value


cdef int encode_items(Buffer* out, uint8_t tag, tuple items, Purpose purpose, int depth) except -1:
    put_header(out, tag, len(items))
    for item in items:
        if small_int(item) >= 0:
            put_int(out, small_int(item))
        elif item is True or item is False:
            append_byte(out, TRUE if item is True else FALSE)
        elif encode_nested(out, item, purpose, depth + 1) == TOO_DEEP:
            return TOO_DEEP
    return 0


cdef int encode_dict(Buffer* out, dict entries, int depth) except -1:
    cdef size_t count = 0, start = open_body(out, DICT)  # An item's own pickling may change the dict.
    for key, item in entries.items():
        if encode_nested(out, key, AS_VALUE, depth + 1) == TOO_DEEP:
            return TOO_DEEP
        if encode_nested(out, item, AS_VALUE, depth + 1) == TOO_DEEP:
            return TOO_DEEP
        count += 1
    return close_body(out, start, count)


cdef int encode_set(Buffer* out, object members, int depth) except -1:
    cdef size_t start = open_body(out, SET if type(members) is set else FROZENSET)
    for member in members:
        encode_nested(out, member, AS_VALUE, depth + 1)
    return close_body(out, start, out.size - start)


cdef object decode_set(uint8_t tag, const uint8_t* p, const uint8_t* end):
    members = []
    while p < end:
        members.append(decode_next(&p))
    return set(members) if tag == SET else frozenset(members)


cdef int encode_nested(Buffer* out, object value, Purpose purpose, int depth) except -1:
    cdef int overflow
    cdef int64_t number
    if type(value) is str:
        if PyUnicode_IS_COMPACT_ASCII(value):
            return put_bytes(out, STR, PyUnicode_DATA(value), PyUnicode_GET_LENGTH(value))
        return put_text(out, value)
    if value is None:
        return append_byte(out, NONE)
    if type(value) is float:
        return put_float(out, value)
    if type(value) is bytes:
        return put_python_bytes(out, BYTES, value)
    if type(value) is bool:
        return append_byte(out, TRUE if value is True else FALSE)
    if type(value) is int:
        number = PyLong_AsLongLongAndOverflow(value, &overflow)
        if not overflow:
            return put_int(out, number)
    elif depth >= MAX_NESTING and isinstance(value, (tuple, list, dict, Descending)):
        return TOO_DEEP
    elif type(value) is tuple:
        return encode_items(out, TUPLE, value, purpose, depth)
    elif type(value) is Descending:
        append_byte(out, DESCENDING)
        return encode_nested(out, value.value, purpose, depth + 1)
    elif purpose == AS_VALUE and type(value) is list:
        if len(<list>value) <= FEW_ITEMS or is_tree(value, MAX_NESTING - depth):
            return encode_items(out, LIST, tuple(<list>value), purpose, depth)
    elif purpose == AS_VALUE and type(value) is dict:
        if len(<dict>value) <= FEW_ITEMS or is_tree(value, MAX_NESTING - depth):
            return encode_dict(out, value, depth)
    elif purpose == AS_VALUE and (type(value) is set or type(value) is frozenset):
        if is_tree(value, MAX_NESTING - depth):
            return encode_set(out, value, depth)
    return encode_rare(out, value, purpose, depth)


cdef bint put_time(Buffer* out, object value) except -1:
    # Returns false, and appends nothing, for any other object.
    cdef Time time
    cdef bytes label = take_apart(value, &time)
    if time.kind == A_DATE or time.kind == A_NAIVE:
        put_word(out, DATE if time.kind == A_DATE else DATETIME, time.count)
    elif time.kind != NO_TIME:
        put_header(out, ZONED if time.kind == A_ZONED else TIMEDELTA, TIME_BYTES + (len(label) if label else 0))
        out.size = store_time(reserve(out, TIME_BYTES), time) - out.data
        if label:
            append(out, PyBytes_AS_STRING(label), len(label))
    return time.kind != NO_TIME


cdef int encode_rare(Buffer* out, object value, Purpose purpose, int depth) except -1:
    if purpose != AS_TEXT and put_time(out, value):
        return 0
    shape = _shapes.get(type(value), False)
    cdef bint tried = purpose == AS_VALUE and shape is not False  # A known class need not pass the tests below.
    if tried and put_flat(out, value, shape):
        return 0
    rare = objects()
    if purpose == AS_TEXT:
        return encode_nested(out, printable(value, rare), purpose, depth)
    if type(value) is rare.Decimal:
        return put_python_bytes(out, DECIMAL, rare.spell_decimal(value))
    if purpose == AS_KEY:
        plain = rare.from_numpy(value)
        if plain is not value:
            return encode_nested(out, plain, purpose, depth)
        rare.check_key(value)
    if not tried and put_flat(out, value, flat_objects().shape_of(value) if shape is False else shape):
        return 0
    return put_python_bytes(out, PICKLE, rare.dumps(value))


cdef int encode_object(Buffer* out, object value, Purpose purpose) except -1:
    cdef size_t start = out.size
    if encode_nested(out, value, purpose, 0) != TOO_DEEP:
        return 0
    if purpose != AS_VALUE:
        raise ValueError(f"a key or a field may be nested at most {MAX_NESTING} deep")
    out.size = start
    return put_python_bytes(out, PICKLE, objects().dumps(value))


cdef object decode_text(const uint8_t* p, size_t size):
    return PyUnicode_DecodeUTF8(<const char*>p, size, "surrogatepass")


cdef object decode_padded_text(const uint8_t* p, size_t size):
    if size < 2 or mr_ascii_prefix(p, size) != size:
        return decode_text(p, size)
    text = PyUnicode_New(size, 127)
    memcpy(PyUnicode_DATA(text), p, size)
    return text


cdef object decode_next(const uint8_t** position):
    cdef const uint8_t* p = position[0]
    cdef uint8_t tag = p[0]
    cdef size_t size, i, _
    if tag <= DATETIME:
        position[0] = skip_value(p)
        if is_int(tag):
            return int_at(p)
        if tag == FLOAT:
            return float_at(p)
        if tag <= TRUE:
            return None if tag == NONE else tag == TRUE
        return put_together(time_of(A_DATE if tag == DATE else A_NAIVE, mr_load64(p + 1), 0), None)
    if tag == DESCENDING:
        position[0] = p + 1
        return Descending(decode_next(position))

    p = position[0] = body_at(p, &size)
    if tag >= STR:
        position[0] = p + size
        if tag == STR:
            return decode_padded_text(p, size)
        if tag == FLAT:
            return decode_flat(p, p + size)
        if tag == ZONED or tag == TIMEDELTA:
            return put_together(load_time(tag, p), (<const char*>p)[TIME_BYTES:size] if size > TIME_BYTES else None)
        if tag == SET or tag == FROZENSET:
            return decode_set(tag, p, p + size)
        if tag == DECIMAL:
            return objects().Decimal(decode_text(p, size))
        data = PyBytes_FromStringAndSize(<const char*>p, size)
        return data if tag == BYTES else objects().loads(data)
    if tag == LIST:
        return [decode_next(position) for _ in range(size)]
    if tag == DICT:
        mapping = {}
        for _ in range(size):
            key = decode_next(position)
            mapping[key] = decode_next(position)
        return mapping
    items = PyTuple_New(size)
    for i in range(size):
        item = decode_next(position)
        Py_INCREF(item)
        PyTuple_SET_ITEM(items, i, item)
    return items


cdef const uint8_t* skip_container(const uint8_t* p) noexcept nogil:
    cdef size_t count = 1
    if p[0] == DESCENDING:
        p += 1
    elif p[0] == DICT:
        p = body_at(p, &count)
        count *= 2
    else:
        p = body_at(p, &count)
    while count:
        p = skip_value(p)
        count -= 1
    return p


def append_pair(bytearray pairs not None, key, value):
    """Add any two picklable objects for `replay_pairs`, and return how many bytes they take."""
    cdef Buffer out = Buffer(NULL, 0, 0)
    cdef size_t end = len(pairs)
    try:
        encode_value(&out, key, AS_VALUE)
        encode_value(&out, value, AS_VALUE)
        PyByteArray_Resize(pairs, end + out.size)
        memcpy(PyByteArray_AS_STRING(pairs) + end, out.data, out.size)
        return out.size
    finally:
        free_buffer(&out)


def replay_pairs(bytes pairs not None, put):
    """Call `put(key, value)` for each pair that `append_pair` added. The bytes are trusted."""
    cdef Buffer padded = Buffer(NULL, 0, 0)
    cdef const uint8_t* p
    if not len(pairs):
        return
    try:
        append(&padded, PyBytes_AS_STRING(pairs), len(pairs))
        p = padded.data
        while p < padded.data + padded.size:
            key = decode_next(&p)
            put(key, decode_next(&p))
    finally:
        free_buffer(&padded)

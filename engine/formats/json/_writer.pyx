"""The loop that writes JSON lines. What _json_text.pxd gives up on is a library's work."""
cimport cython
from libc.math cimport isfinite

from engine._core.base.kernels cimport Key
from engine._core.base.memory cimport Buffer, append, append_byte, free_buffer, send_out
from engine._core.base.meter cimport WRITING
from engine._core.codec.keys cimport KEY_STR, key_to_value
from engine._core.sinks.sink cimport WritingSink, key_at, value_at, write_batch
from engine.formats.json._json_text cimport put_json, put_string

cdef enum:
    WRITE_SIZE = 256 << 10
    MAX_DEPTH = 32


cdef bint is_ordinary(value, int depth) except -1:
    # Returns whether it is surely free of NaN, infinities, sets (whose order varies) and keys that could share a name.
    if type(value) is str or type(value) is int or value is None or type(value) is bool or type(value) is bytes:
        return True
    if type(value) is float:
        return isfinite(<double>value)
    if depth == MAX_DEPTH:
        return False
    if type(value) is dict:
        key_type = None
        for key, item in (<dict>value).items():
            if type(key) is not key_type:
                if key_type is not None or not (type(key) is str or type(key) is int):
                    return False
                key_type = type(key)
            if not is_ordinary(item, depth + 1):
                return False
    elif type(value) is tuple or type(value) is list:
        for item in value:
            if not is_ordinary(item, depth + 1):
                return False
    else:
        return False
    return True


@cython.final
cdef class JsonWriter(WritingSink):
    """Writes `{"key":...,"value":...}` lines, or with `value_only` the values, through `write(bytes)`.

    `encode(object)` gives the JSON of ordinary objects. The rest, and those on which it fails, go to `encode_any`.
    """

    cdef object write_bytes, encode, encode_any
    cdef bint value_only
    cdef dict pair
    cdef Buffer lines

    def __init__(self, meter, write, encode, encode_any, bint value_only):
        self.phase = WRITING
        self.write_bytes, self.encode, self.encode_any = write, encode, encode_any
        self.value_only = value_only
        self.pair = {}

    def __dealloc__(self):
        free_buffer(&self.lines)

    cdef int consume(self) except -1 nogil:
        cdef size_t i, start
        for i in range(self.pending):
            start = self.lines.size
            if not self.put_line(i):
                self.lines.size = start
                return write_batch(self, i)
        return send_out(self.write_bytes, &self.lines) if self.lines.size >= WRITE_SIZE else 0

    cdef int put_line(self, size_t index) except -1 nogil:
        cdef Key key = key_at(self, index)
        if not self.value_only:
            append(&self.lines, <const char*>'{"key":', 7)
            if not self.put_key(&key):
                return 0
            append(&self.lines, <const char*>',"value":', 9)
        if not put_json(&self.lines, value_at(self, index)):
            return 0
        if not self.value_only:
            append_byte(&self.lines, ord("}"))
        append_byte(&self.lines, ord("\n"))
        return 1

    cdef inline int put_key(self, const Key* key) except -1 nogil:
        if key.data[0] == KEY_STR and not key.spelling_size:
            return put_string(&self.lines, key.data + 1, key.size - 1)
        self.scratch.size = 0
        key_to_value(&self.scratch, key)
        return put_json(&self.lines, self.scratch.data)

    cdef int write(self, key, value) except -1:
        cdef bytes line = None
        if not self.value_only:
            self.pair["key"], self.pair["value"] = key, value
            value = self.pair
        if is_ordinary(value, 0):
            try:
                line = self.encode(value)
            except (TypeError, ValueError):
                pass
        if line is None:
            line = self.encode_any(value)
        append(&self.lines, <const char*>line, len(line))
        append_byte(&self.lines, ord("\n"))
        return send_out(self.write_bytes, &self.lines) if self.lines.size >= WRITE_SIZE else 0

    def close(self):
        self.flush()
        send_out(self.write_bytes, &self.lines)

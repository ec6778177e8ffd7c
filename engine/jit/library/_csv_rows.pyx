"""Cuts one line into fields as `csv.reader` does."""
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memchr, memcpy, memmove

from engine._core.scan.rows cimport Dialect, QuoteSigns, mr_find_fields, mr_unquote
from engine.jit.runtime.tagged cimport STR, TUPLE, Frame, Value, allocate, give_up, size_of, sized, tag_of, text_of

from csv import field_size_limit

cdef object current_limit = field_size_limit
cdef enum:
    SPARE_POSITIONS = 72


cdef void unquote_fields(uint8_t* start, uint32_t* positions, size_t count, uint8_t* spare) noexcept:
    # The fields move up, so that one byte still parts each from the next.
    cdef size_t i, size, first = positions[0] + 1
    for i in range(count):
        size = positions[i + 1] - first
        if size and start[first] == ord('"'):
            size = mr_unquote(start + first, size, spare)
            memcpy(start + positions[i] + 1, spare, size)
        elif positions[i] + 1 != first:
            memmove(start + positions[i] + 1, start + first, size)
        first = positions[i + 1] + 1
        positions[i + 1] = positions[i] + 1 + size


cdef Value find_cells(Frame* frame, Value line, Value delimiter) noexcept:
    # The result is that of find_fields() in texts.pyx, but the positions count from their own address. `delimiter` is
    # an ASCII code, and the third argument says whether quotes count. A line that is not one whole row is given up.
    cdef size_t i, count, size = size_of(line), room = size + SPARE_POSITIONS
    cdef uint8_t separator = delimiter.word
    cdef Dialect dialect = Dialect(&separator, 1, ord('"') if frame.third.word else 0, 0)
    cdef QuoteSigns signs
    cdef uint32_t* positions
    cdef uint8_t* text
    cdef uint32_t* totals
    if tag_of(line) != STR or size >> 28 or <Py_ssize_t>size > <Py_ssize_t>current_limit():
        return give_up()
    while size and text_of(line)[size - 1] in b"\r\n":
        size -= 1
    positions = <uint32_t*>allocate(frame, room * sizeof(uint32_t))
    text = <uint8_t*>allocate(frame, size + 1)
    totals = <uint32_t*>allocate(frame, room * sizeof(uint32_t))
    if positions == NULL or text == NULL or totals == NULL:
        return give_up()
    frame.top = <uint8_t*>totals
    memcpy(text, text_of(line), size)
    text[size] = ord("\n")
    if mr_find_fields(text, size + 1, &dialect, False, positions + 1, totals, &signs) != 1:
        return give_up()
    count = totals[0]
    if positions[count] != size:
        return give_up()
    positions[0] = <uint32_t>-1
    for i in range(count + 1):
        positions[i] += text - <uint8_t*>positions
    if dialect.quote and memchr(text, dialect.quote, size):
        unquote_fields(<uint8_t*>positions, positions, count, <uint8_t*>totals)
    return sized(TUPLE, positions, count if size else 0)


OPERATIONS = {"find_cells": <size_t>find_cells}

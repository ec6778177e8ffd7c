from cpython.memoryview cimport PyMemoryView_GET_BUFFER
from libc.errno cimport EINTR, errno
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset
from posix.unistd cimport close, pread, read

from engine._core.base.kernels cimport MR_MAX_HEADER, Segment, mr_read_segment
from engine._core.base.memory cimport Buffer, drop_front, free_buffer, reserve
from engine._core.base.meter cimport Meter

import os


cdef class Segments:
    def __cinit__(self, Meter meter not None, *args, **options):
        self.meter = meter

    cdef int advance(self) except -1 nogil:
        return 0


cdef int open_cursor(Cursor* cursor, tuple run_slice, size_t read_size) except -1:
    cdef int64_t start, end
    cdef bytes low
    cursor.buffer, cursor.at, cursor.file, cursor.read_size = Buffer(NULL, 0, 0), 0, -1, read_size
    source, start, end, low = run_slice
    if not 0 <= start <= end or (isinstance(source, memoryview) and end > source.nbytes):
        raise ValueError("the slice is outside its run")
    memcpy(cursor.key, <const char*>low, min(len(low), MAX_SHARED_BYTES))
    cursor.position, cursor.end = start, end
    if isinstance(source, memoryview):
        cursor.buffer = Buffer(<uint8_t*>PyMemoryView_GET_BUFFER(source).buf + start, end - start, 0)
        cursor.position = end
    elif isinstance(source, bytes):
        cursor.path = <bytes>source
        cursor.file = os.open(source, os.O_RDONLY)
    else:
        cursor.path = "a pipe"
        cursor.position = -1
        cursor.file = os.dup(source)
    return 0


cdef void close_cursor(Cursor* cursor) noexcept nogil:
    if cursor.file >= 0:
        free_buffer(&cursor.buffer)
        close(cursor.file)
    cursor.buffer, cursor.at, cursor.file = Buffer(NULL, 0, 0), 0, -1


cdef int read_on(Cursor* cursor) except -1 nogil:
    cdef Segment segment
    if cursor.file < 0:
        return cursor.at < cursor.buffer.size
    fill(cursor, 1 + MR_MAX_HEADER)
    if not cursor.buffer.size:
        return 0
    if not fill(cursor, mr_read_segment(cursor.buffer.data + 1, &segment) - cursor.buffer.data):
        return report(cursor, 0)
    return 1


cdef ssize_t read_pipe(int pipe, uint8_t* room, size_t size) noexcept with gil:
    # The caller may hold the GIL, which the thread that writes may need.
    with nogil:
        return read(pipe, room, size)


cdef int fill(Cursor* cursor, size_t needed) except -1 nogil:
    # Moves the unread bytes to the front and reads on. Returns whether there are now as many as needed.
    cdef ssize_t got
    cdef size_t room
    drop_front(&cursor.buffer, cursor.at)
    cursor.at = 0
    while cursor.buffer.size < needed:
        room = max(needed, cursor.read_size) - cursor.buffer.size
        if cursor.position < 0:
            got = read_pipe(cursor.file, reserve(&cursor.buffer, room), room)
            if got == 0:
                break
        else:
            room = min(room, <size_t>(cursor.end - cursor.position))
            if not room:
                break
            got = pread(cursor.file, reserve(&cursor.buffer, room), room, cursor.position)
            cursor.position += max(got, <ssize_t>0)
        if got > 0:
            cursor.buffer.size += got
        elif got == 0 or errno != EINTR:
            return report(cursor, errno if got else 0)
    if cursor.buffer.size:  # With zeros after it, a header that is cut short still ends inside the buffer.
        memset(cursor.buffer.data + cursor.buffer.size, 0, MR_MAX_HEADER)
    return cursor.buffer.size >= needed


cdef int report(Cursor* cursor, int code) except -1 with gil:
    from errno import EIO
    raise OSError(code or EIO, os.strerror(code) if code else "It ends too soon", os.fsdecode(cursor.path))

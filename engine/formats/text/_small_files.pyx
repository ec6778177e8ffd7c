"""Many small files read in one go, so that each costs little more than its system calls."""
cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcmp, memmove
from posix.fcntl cimport O_CLOEXEC, O_NONBLOCK, O_RDONLY, open
from posix.unistd cimport close, read

from engine._core.base.kernels cimport mr_ascii_prefix, mr_utf8_prefix
from engine._core.base.memory cimport Buffer, append, append_byte, free_buffer, reserve
from engine._core.scan.intake cimport Stamp, has_stamp, stamp_of
from engine._core.scan.scanners cimport Scanner
from engine._core.sinks.sink cimport Sink, Span


cdef struct File:
    const char* path  # It is borrowed while the files are read.
    Stamp stamp
    int64_t start  # The file's text lies from `start` to `end` in the joined text.
    int64_t end
    int64_t dropped  # A byte order mark of this size was dropped. It counts in the offsets of all lines but the first.


@cython.final
cdef class JoinedFiles(Scanner):
    """Reads `files`, a list of (path, Version), up to the first that is not plainly in order, into one text of lines.

    In order means that it can be read, has that version, and is UTF-8 or, for another `encoding` but None, ASCII.
    After `scan`, this scanner gives the lines with their own files' offsets, and no block spans two files.
    """

    cdef readonly size_t count  # This many files were read.
    cdef Buffer files  # It has a File for each path that was given.
    cdef Buffer text
    cdef bint is_text, is_utf8, drops_bom
    cdef Scanner lines
    cdef Sink sink
    cdef object begin_file
    cdef size_t begun  # `begin_file` has been called up to this many files.
    cdef size_t taken  # This many records of the current block of `lines` have been given.

    def __init__(self, meter, list files not None, encoding, bint drops_bom):
        cdef File file
        cdef size_t total = len(files)
        self.is_text, self.is_utf8, self.drops_bom = encoding is not None, encoding == "utf-8", drops_bom
        for path, version in files:
            file.path, file.stamp = PyBytes_AS_STRING(<bytes?>path), stamp_of(version)
            file.start = file.end = file.dropped = 0
            append(&self.files, &file, sizeof(File))
        with nogil:
            while self.count < total and self.load(<File*>self.files.data + self.count):
                self.meter.check()
                self.count += 1

    def __dealloc__(self):
        free_buffer(&self.files)
        free_buffer(&self.text)

    cdef int load(self, File* file) except -1 nogil:
        cdef size_t size = file.stamp.size
        cdef uint8_t* data = reserve(&self.text, size + 1)
        cdef int descriptor = open(file.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
        if descriptor < 0:
            return 0
        cdef ssize_t got = read(descriptor, data, size + 1)
        cdef bint is_as_listed = got == <ssize_t>size and has_stamp(descriptor, &file.stamp)
        close(descriptor)
        if not is_as_listed:
            return 0
        if self.is_text and (mr_utf8_prefix(data, size) if self.is_utf8 else mr_ascii_prefix(data, size)) != size:
            return 0
        file.start = self.text.size
        if self.drops_bom and size >= 3 and memcmp(data, b"\xef\xbb\xbf", 3) == 0:
            size -= 3
            file.dropped = 3
            memmove(data, data + 3, size)
        self.text.size += size
        if size and data[size - 1] != ord("\n"):
            append_byte(&self.text, ord("\n"))
        file.end = self.text.size
        return 1

    def stop_at(self, is_unusual, int64_t start_size):
        """Give up the first file for whose first `start_size` bytes `is_unusual` is true, and all after it."""
        cdef const File* files = <const File*>self.files.data
        cdef size_t i
        cdef int64_t size
        for i in range(self.count):
            size = max(0, min(start_size, files[i].end - files[i].start))
            if is_unusual(PyBytes_FromStringAndSize(<const char*>self.text.data + files[i].start, size)):
                self.count, self.text.size = i, files[i].start
                break

    def joined(self):
        return PyBytes_FromStringAndSize(<const char*>self.text.data, self.text.size)

    def scan(self, Scanner lines not None, Sink sink not None, begin_file):
        """`lines` scans `joined()`. Before a file's lines, `sink` is drained and `begin_file(index)` is called."""
        self.lines, self.sink, self.begin_file = lines, sink, begin_file

    cdef int advance(self) except -1 nogil:
        if self.lines is None:
            return 0
        if self.taken == self.lines.records.count:
            self.taken = 0
            if not self.lines.advance():
                self.lines.records.count = 0
                return 0
        cdef const File* files = <const File*>self.files.data
        cdef Span* spans = self.lines.records.spans + self.taken
        cdef size_t count = 0, index = max(self.begun, <size_t>1) - 1
        while index + 1 < self.count and spans[0].offset >= files[index].end:
            index += 1
        if index >= self.begun:
            self.begun = index + 1
            self.sink.drain()
            with gil:
                self.begin_file(index)
        while self.taken + count < self.lines.records.count and spans[count].offset < files[index].end:
            spans[count].offset -= files[index].start
            if spans[count].offset:
                spans[count].offset += files[index].dropped
            count += 1
        self.taken += count
        self.records, self.handed = self.lines.records, 0
        self.records.spans, self.records.count, self.records.is_text = spans, count, self.is_text
        return count > 0

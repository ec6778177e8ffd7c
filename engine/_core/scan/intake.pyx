cimport cython
from cpython.buffer cimport PyBUF_WRITE
from cpython.exc cimport PyErr_CheckSignals
from cpython.long cimport PyLong_AsUnsignedLongLongMask as wrapped
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport strlen
from posix.stat cimport S_ISREG, fstat, lstat, struct_stat
from posix.unistd cimport pread

from engine._core.base.memory cimport Buffer, reserve
from engine._core.base.meter cimport Meter

from threading import current_thread, main_thread

cdef extern from *:
    """
    #ifdef __APPLE__
    #define st_mtim st_mtimespec
    #define st_ctim st_ctimespec
    #endif
    #define NANOSECONDS(time) ((uint64_t)(time).tv_sec * 1000000000u + (uint64_t)(time).tv_nsec)
    #define MODIFIED(status) NANOSECONDS((status)->st_mtim)
    #define TOUCHED(status) NANOSECONDS((status)->st_ctim)
    """
    uint64_t MODIFIED(const struct_stat* status) nogil
    uint64_t TOUCHED(const struct_stat* status) nogil

cdef extern from "Python.h":
    bytes PyUnicode_EncodeFSDefault(object path)
    void PyObject_GC_UnTrack(void* instance)


def new_record(type kind not None, tuple fields not None):
    """A named tuple of this kind, whose fields must not lead back to it.

    The garbage collector never looks at it. Each of very many files has a few, and it would visit them again and again.
    """
    record = tuple.__new__(kind, fields)
    if kind is not tuple:
        PyObject_GC_UnTrack(<void*>record)
    return record


def regular_file_status(str path not None):
    """What `os.lstat` tells of a regular file, in half its time: the Stamp's fields, the device and the link count.

    For anything else, and for a path that cannot be looked up, it gives None.
    """
    cdef bytes encoded = PyUnicode_EncodeFSDefault(path)
    cdef const char* name = encoded
    cdef struct_stat status
    cdef int failed
    if strlen(name) != <size_t>len(encoded):
        return None
    with nogil:
        failed = lstat(name, &status)
    if failed or not S_ISREG(status.st_mode):
        return None
    cdef int64_t modified = <int64_t>MODIFIED(&status), touched = <int64_t>TOUCHED(&status)
    return <uint64_t>status.st_ino, status.st_size, modified, touched, <uint64_t>status.st_dev, status.st_nlink


cdef Stamp stamp_of(version) except *:
    # A time before 1970 wraps around, as it does in NANOSECONDS.
    return Stamp(version[0], version[1], wrapped(version[2]), wrapped(version[3]))


cdef bint has_stamp(int descriptor, const Stamp* stamp) noexcept nogil:
    cdef struct_stat status
    return (
        fstat(descriptor, &status) == 0
        and <uint64_t>status.st_ino == stamp.inode
        and <uint64_t>status.st_size == stamp.size
        and MODIFIED(&status) == stamp.modified
        and TOUCHED(&status) == stamp.touched
    )


@cython.final
cdef class OpenFile:
    def __cinit__(self, int descriptor, int64_t length, version):
        self.descriptor, self.length, self.stamp = descriptor, length, stamp_of(version)


@cython.final
cdef class Intake:
    def __cinit__(self, Meter meter not None, stream):
        self.meter, self.stream = meter, stream
        self.file = getattr(getattr(stream, "raw", None), "open_file", None)
        if self.file is not None:
            self.position = stream.tell()
            self.takes_signals = current_thread() is main_thread()

    cdef Py_ssize_t read(self, Buffer* buffer, size_t max_size) except -1 nogil:
        cdef Py_ssize_t got
        self.meter.check()
        if self.file is not None:
            if self.takes_signals:
                with gil:
                    PyErr_CheckSignals()
            got = pread(self.file.descriptor, reserve(buffer, max_size), max_size, self.position)
            got = min(got, self.file.length - self.position)
            if got > 0 and has_stamp(self.file.descriptor, &self.file.stamp):
                self.position += got
                buffer.size += got
                return got
        with gil:
            if self.file is not None:  # The stream knows what an early end, a change or a failure means.
                self.file = None
                self.stream.seek(self.position)
            return read_stream(self.stream, buffer, max_size)


cdef Py_ssize_t read_stream(stream, Buffer* buffer, size_t max_size) except -1:
    PyErr_CheckSignals()
    with PyMemoryView_FromMemory(<char*>reserve(buffer, max_size), max_size, PyBUF_WRITE) as view:
        got = stream.readinto(view)
    if not 0 <= got <= max_size:
        raise OSError(f"readinto() returned {got} for a buffer of {max_size} bytes")
    buffer.size += <size_t>got
    return got

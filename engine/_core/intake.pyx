cimport cython
from cpython.buffer cimport PyBUF_WRITE
from cpython.exc cimport PyErr_CheckSignals
from cpython.memoryview cimport PyMemoryView_FromMemory
from posix.unistd cimport pread

from .memory cimport Buffer, reserve
from .meter cimport Meter

from threading import current_thread, main_thread


@cython.final
cdef class OpenFile:
    def __cinit__(self, int descriptor):
        self.descriptor = descriptor


@cython.final
cdef class Intake:
    def __cinit__(self, Meter meter not None, stream):
        self.meter, self.stream = meter, stream
        self.file = getattr(getattr(stream, "raw", None), "open_file", None)
        if self.file is not None:
            self.position = stream.tell()
            self.takes_signals = current_thread() is main_thread()

    cdef Py_ssize_t read(self, Buffer* buffer, size_t most) except -1 nogil:
        cdef Py_ssize_t got
        self.meter.check()
        if self.file is not None:
            if self.takes_signals:
                with gil:
                    PyErr_CheckSignals()
            got = pread(self.file.descriptor, reserve(buffer, most), most, self.position)
            if got > 0:
                self.position += got
                buffer.size += got
                return got
        with gil:
            if self.file is not None:  # the stream knows what an early end or a failure means
                self.file = None
                self.stream.seek(self.position)
            return read_stream(self.stream, buffer, most)


cdef Py_ssize_t read_stream(stream, Buffer* buffer, size_t most) except -1:
    PyErr_CheckSignals()
    with PyMemoryView_FromMemory(<char*>reserve(buffer, most), most, PyBUF_WRITE) as view:
        got = stream.readinto(view)
    if not 0 <= got <= most:
        raise OSError(f"readinto() returned {got} for a buffer of {most} bytes")
    buffer.size += <size_t>got
    return got

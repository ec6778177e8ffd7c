"""System calls that the standard library lacks."""
from libc.errno cimport EINTR, errno
from libc.stdint cimport int64_t
from posix.signal cimport kill
from libc.signal cimport SIGKILL
from posix.unistd cimport read

from .kernels cimport mr_drop_start, mr_exchange_paths, mr_kernel_kind

import os


def exchange_paths(a, b):
    """Swap two paths in one step."""
    cdef bytes first = os.fsencode(a), second = os.fsencode(b)
    cdef int code = errno if mr_exchange_paths(first, second) else 0
    if code:
        raise OSError(code, os.strerror(code), b)


def drop_start(path, int64_t size):
    """Free the disk that the start of a file takes, if the system can. It must never be read again."""
    cdef int descriptor = os.open(path, os.O_WRONLY)
    with nogil:
        mr_drop_start(descriptor, size)
    os.close(descriptor)


def die_with_pipe(int descriptor):
    """Block until the pipe's other end closes, then kill this process group. It never needs the GIL again."""
    cdef char byte
    with nogil:
        while read(descriptor, &byte, 1) < 0 and errno == EINTR:
            pass
        kill(0, SIGKILL)


def kernel_kind():
    """Which version of the scanning kernels is in use."""
    return mr_kernel_kind().decode()

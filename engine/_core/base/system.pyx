"""System calls that the standard library lacks."""
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.errno cimport EINTR, errno
from libc.stdint cimport int64_t
from posix.signal cimport kill
from libc.signal cimport SIG_DFL, SIGKILL, signal
from posix.unistd cimport read

from engine._core.base.kernels cimport mr_drop_start, mr_exchange_paths, mr_kernel_kind

import os


cdef extern from "Python.h":
    """
    static void free_large_block(void) {
        void *volatile block = malloc(4 << 20);
        free(block);
    }
    """
    void free_large_block()
    int Py_AddPendingCall(int (*function)(void*) except -1, void* argument)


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


def keep_freed_buffers():
    """Tune malloc for the rest of the process, so call this only in a process that is the engine's own.

    glibc gives a heap's free end back once that passes twice the largest block that it has seen freed. Each split
    would then fault its buffers in anew, unless glibc has seen one block as large as they are together.
    """
    free_large_block()


def restore_default_action(int number):
    """Give a signal its default action from any thread. `signal.getsignal` does not learn of it."""
    signal(number, SIG_DFL)


cdef int call_and_release(void* argument) except -1:
    function = <object>argument
    Py_DECREF(function)
    function()
    return 0


def call_in_main_thread(function):
    """Have the main thread call `function()` when it next runs Python code, unless too many such calls wait."""
    Py_INCREF(function)
    if Py_AddPendingCall(call_and_release, <void*>function):
        Py_DECREF(function)


def kernel_kind():
    """Which version of the scanning kernels is in use."""
    return mr_kernel_kind().decode()

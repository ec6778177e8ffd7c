# Where the running Python code stands, quickly enough to be noted for every key. The caller holds the GIL.
# A CallStack owns a reference to each of its code objects, which forget_calls() gives back. It is empty at depth 0.
from cpython.object cimport PyObject
from cpython.ref cimport Py_XDECREF


cdef extern from "Python.h":
    """
    typedef struct { PyObject *code; int unit; } MrCall;

    #if PY_VERSION_HEX < 0x030E0000
    /* The public interface allocates an object for each frame, which would slow a short reducer by a tenth. */
    #ifndef Py_BUILD_CORE
    #define Py_BUILD_CORE 1
    #endif
    #include "internal/pycore_frame.h"

    static inline void *mr_running_frame(void) {
    #if PY_VERSION_HEX < 0x030D0000
        return PyThreadState_Get()->cframe->current_frame;
    #else
        return PyThreadState_Get()->current_frame;
    #endif
    }

    static inline int mr_read_calls(MrCall *calls, int room, const void *base) {
        int count = 0;
        _PyInterpreterFrame *frame = (_PyInterpreterFrame *)mr_running_frame();
        for (; frame != NULL && frame != base && count < room; frame = frame->previous) {
    #if PY_VERSION_HEX >= 0x030C0000
            if (frame->owner == FRAME_OWNED_BY_CSTACK) continue;
    #endif
    #if PY_VERSION_HEX < 0x030D0000
            calls[count].code = Py_NewRef((PyObject *)frame->f_code);
    #else
            calls[count].code = Py_NewRef(frame->f_executable);
    #endif
            calls[count++].unit = _PyInterpreterFrame_LASTI(frame);
        }
        return count;
    }
    #else
    static inline void *mr_running_frame(void) { return PyEval_GetFrame(); }

    static inline int mr_read_calls(MrCall *calls, int room, const void *base) {
        int count = 0;
        PyFrameObject *frame = PyEval_GetFrame();
        while (frame != NULL && frame != base && count < room) {
            calls[count].code = (PyObject *)PyFrame_GetCode(frame);
            calls[count++].unit = PyFrame_GetLasti(frame) / 2;
            frame = PyFrame_GetBack(frame);
            Py_XDECREF(frame); /* A running frame keeps its own object alive. */
        }
        return count;
    }
    #endif
    """
    ctypedef struct Call "MrCall":
        PyObject* code
        int unit  # The index of the running instruction, in code units of two bytes.

    const void* running_frame "mr_running_frame"()  # It serves only as the `base` of note_calls().
    int mr_read_calls(Call* calls, int room, const void* base)


cdef enum:
    MAX_CALLS = 16


cdef struct CallStack:
    int depth
    Call[MAX_CALLS] calls  # The innermost is first.


cdef inline void forget_calls(CallStack* stack) noexcept:
    while stack.depth:
        stack.depth -= 1
        Py_XDECREF(stack.calls[stack.depth].code)


cdef inline void note_calls(CallStack* stack, const void* base) noexcept:
    # Replaces the content with the calls that are under way inside the frame `base`.
    forget_calls(stack)
    stack.depth = mr_read_calls(stack.calls, MAX_CALLS, base)


cdef inline list calls_as_list(const CallStack* stack):
    return [(<object>stack.calls[i].code, stack.calls[i].unit) for i in range(stack.depth)]

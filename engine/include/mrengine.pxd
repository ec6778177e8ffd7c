# mrengine.h for Cython. The contracts are there: the engine owns what it passes in, and copies what it is given.
# Your functions may also `raise`, which fails the task as mre_fail() does.
from libc.stdint cimport int64_t, uint32_t


cdef extern from "mrengine.h" nogil:
    const char* MRE_VERSION

    ctypedef enum mre_kind:
        MRE_NONE
        MRE_INT
        MRE_FLOAT
        MRE_TEXT
        MRE_BYTES
        MRE_TUPLE
        MRE_OTHER
        MRE_FIELDS

    ctypedef struct mre_item:
        mre_kind kind
        const char* data
        size_t size
        int64_t integer
        double real

    enum:
        MRE_MAX_QUEUED_SIZE_

    ctypedef struct mre_queued_:
        uint32_t start, size
        int64_t value

    ctypedef struct mre_task:
        void* state
        mre_item parameter

        # The rest is the engine's.
        void* sink_
        int (*emit_)(mre_task*, const mre_item*, const mre_item*) except -1 nogil
        int (*increment_)(mre_task*, const char*, const char*, int64_t) except -1 nogil
        int (*fail_)(mre_task*, const char*) except -1 nogil
        void (*field_)(const mre_item*, size_t, mre_item*) noexcept nogil
        size_t (*find_words_)(mre_task*, const mre_item*, size_t*, uint32_t*, size_t) noexcept nogil
        mre_item record_
        const char* block_
        mre_queued_* queue_next_
        mre_queued_* queue_end_

    ctypedef struct mre_words:
        pass

    mre_item mre_none()
    mre_item mre_int(int64_t number)
    mre_item mre_float(double number)
    mre_item mre_text(const char* data, size_t size)
    mre_item mre_bytes(const char* data, size_t size)
    mre_item mre_tuple(const mre_item* fields, size_t count)
    mre_item mre_field(mre_task* task, mre_item tuple, size_t index)

    bint mre_in_record_(const mre_task* task, mre_item item)
    int mre_emit(mre_task* task, mre_item key, mre_item value) except -1
    int mre_increment(mre_task* task, const char* group, const char* name, int64_t amount) except -1
    int mre_fail(mre_task* task, const char* message) except -1

    void mre_split(mre_task* task, mre_item text, mre_words* words)
    bint mre_next_word(mre_words* words, mre_item* word)

    ctypedef int (*mre_pair_function)(mre_task* task, const mre_item* key, const mre_item* value) except -1 nogil
    ctypedef int (*mre_finish_function)(mre_task* task, const mre_item* key) except -1 nogil


cdef extern from "mrengine.h":
    object mre_mapper(object module_name, mre_pair_function map)
    object mre_mapper_with_state(
        object module_name, mre_pair_function map, mre_finish_function finish, size_t state_size
    )
    object mre_reducer(object module_name, mre_pair_function add, mre_finish_function finish, size_t state_size)

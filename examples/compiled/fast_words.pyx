"""A word count whose mapper and reducer run without the GIL."""
from libc.stdint cimport int64_t
from mrengine cimport (
    MRE_INT, MRE_TEXT, mre_emit, mre_fail, mre_increment, mre_int, mre_item, mre_mapper, mre_next_word, mre_reducer,
    mre_split, mre_task, mre_words,
)


cdef int map_words(mre_task* task, const mre_item* offset, const mre_item* line) except -1 nogil:
    cdef mre_words words
    cdef mre_item word
    if line.kind != MRE_TEXT:
        return mre_fail(task, "a record is not text")
    mre_split(task, line[0], &words)
    while mre_next_word(&words, &word):
        mre_emit(task, word, mre_int(1))
    return 0


cdef int add_count(mre_task* task, const mre_item* word, const mre_item* count) except -1 nogil:
    if count.kind != MRE_INT:
        return mre_fail(task, "a count is not an integer")
    (<int64_t*>task.state)[0] += count.integer
    return 0


cdef int emit_if_frequent(mre_task* task, const mre_item* word) except -1 nogil:
    cdef int64_t total = (<int64_t*>task.state)[0]
    if total < task.parameter.integer:
        return mre_increment(task, "Words", "rare", 1)
    return mre_emit(task, word[0], mre_int(total))


words = mre_mapper(__name__, map_words)
frequent = mre_reducer(__name__, add_count, emit_if_frequent, sizeof(int64_t))

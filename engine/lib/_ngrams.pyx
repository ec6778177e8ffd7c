"""The native `NGrams` mapper."""
cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memmove

from engine._core.base.kernels cimport mr_copy, mr_find_words
from engine._core.base.memory cimport Buffer, clear, free_buffer, reserve
from engine._core.codec.keys cimport KEY_BYTES, KEY_STR
from engine._core.sinks.sink cimport Sink, end_pair
from engine.lib._words cimport MAX_EDGES, TextMapper


@cython.final
cdef class NGramsMapper(TextMapper):
    """Puts (gram, 1) into `out` for each `n` words in a row that begin with a phrase.

    `phrases` are the phrase for bytes and for text, each with a space after every word. `count_partial(amount)` is
    told of the sequences that a record's end cut short.
    """

    cdef size_t n
    cdef tuple phrases
    cdef (const char*)[2] phrase
    cdef size_t[2] phrase_size
    cdef object count_partial
    cdef uint64_t partial
    cdef Buffer window  # It holds the words that may still begin a sequence, each with one space after it.
    cdef Buffer starts  # It has a uint32_t for where each of those words starts, and one for where the next will.

    def __init__(self, meter, Sink out not None, size_t n, tuple phrases not None, bint lower, count_partial):
        if n < 1:
            raise ValueError("a sequence has at least one word")
        self.out = out
        self.n = n
        self.lower = lower
        self.phrases = phrases
        self.count_partial = count_partial
        cdef bytes phrase
        for i in range(2):
            phrase = phrases[i]
            self.phrase[i], self.phrase_size[i] = phrase, len(phrase)

    def __dealloc__(self):
        free_buffer(&self.window)
        free_buffer(&self.starts)

    cdef int map_text(self, const uint8_t* text, size_t size, bint is_text) except -1 nogil:
        # Words are copied to `window` with one space after each, so that any n in a row are a key as they lie. The
        # window has `held` words, of which the first `done` have begun their sequence already.
        cdef uint32_t[MAX_EDGES] edges
        cdef size_t at = 0, held = 0, done = 0, count, i
        self.window.size = 0
        while at < size:
            if done > held // 2:
                self.forget(done, held)
                held, done = held - done, 0
            count = mr_find_words(text, &at, size, is_text, edges, MAX_EDGES)
            if count:
                self.hold(text, edges, count, held)
                held += count
            if held >= self.n:
                self.emit(done, held - self.n + 1, is_text)
                done = held - self.n + 1
        for i in range(done, held):
            self.partial += self.has_phrase((<uint32_t*>self.starts.data)[i], is_text)
        return 0

    cdef inline int hold(self, const uint8_t* text, const uint32_t* edges, size_t count, size_t held) except -1 nogil:
        cdef size_t i, size, end = self.window.size
        self.starts.size = held * sizeof(uint32_t)
        cdef uint32_t* starts = <uint32_t*>reserve(&self.starts, (count + 1) * sizeof(uint32_t))
        reserve(&self.window, edges[2 * count - 1] - edges[0] + 1)
        cdef uint8_t* window = self.window.data
        for i in range(count):
            size = edges[2 * i + 1] - edges[2 * i]
            starts[i] = end
            mr_copy(window + end, text + edges[2 * i], size)
            window[end + size] = ord(" ")
            end += size + 1
        starts[count] = self.window.size = end
        return 0

    cdef void forget(self, size_t done, size_t held) noexcept nogil:
        # Keeps the window small in a long record.
        cdef uint32_t* starts = <uint32_t*>self.starts.data
        cdef size_t i, gone = starts[done]
        self.window.size -= gone
        memmove(self.window.data, self.window.data + gone, self.window.size)
        for i in range(done, held + 1):
            starts[i - done] = starts[i] - gone

    cdef inline bint has_phrase(self, size_t start, bint is_text) noexcept nogil:
        cdef size_t size = self.phrase_size[is_text]
        return not size or (
            size <= self.window.size - start
            and self.window.data[start] == <uint8_t>self.phrase[is_text][0]
            and memcmp(self.window.data + start, self.phrase[is_text], size) == 0
        )

    cdef inline int emit(self, size_t first, size_t end, bint is_text) except -1 nogil:
        cdef const uint32_t* starts = <uint32_t*>self.starts.data
        cdef Buffer* out = &self.out.data
        cdef size_t i, start, size
        cdef uint8_t* pair
        for i in range(first, end):
            if self.has_phrase(starts[i], is_text):
                start, size = out.size, starts[i + self.n] - starts[i]
                pair = reserve(out, size + 1)
                pair[0] = KEY_STR if is_text else KEY_BYTES
                mr_copy(pair + 1, self.window.data + starts[i], size)
                pair[size] = 1  # The value 1 takes the place of the last space.
                out.size = start + size + 1
                end_pair(self.out, start, size, 0)
        return 0

    cdef int end_batch(self) except -1 nogil:
        clear(&self.window)
        if self.partial:
            with gil:
                self.count_partial(self.partial)
            self.partial = 0
        return 0

    def discard(self):
        Sink.discard(self)
        self.partial = 0

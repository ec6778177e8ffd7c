"""Lays a translated pattern out for the native matcher."""
cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING
from libc.stdint cimport int32_t, uint8_t, uint32_t

from engine._core.base.memory cimport Buffer, append, free_buffer

from functools import lru_cache

from engine.patterns.translation import translate


@lru_cache(maxsize=16)
def matcher_of(pattern):
    """The Matcher of a compiled pattern, or None if only `re` can match it."""
    program = translate(pattern)
    return None if program is None else Matcher(program)


@cython.final
cdef class Matcher:
    def __init__(self, program):
        cdef mr_step* steps
        cdef mr_set* sets
        cdef size_t i
        self.sets, self.blocks = program.sets, []
        self.regex.steps = steps = <mr_step*>self.zeroed(len(program.steps) * sizeof(mr_step))
        self.regex.sets = sets = <mr_set*>self.zeroed(len(program.sets) * sizeof(mr_set))
        for i, step in enumerate(program.steps):
            text = int.from_bytes(step.text, "little")
            steps[i] = mr_step(step.code, step.set, step.other, step.slot, step.least, step.most, text)
        for i, characters in enumerate(program.sets):
            fill_set(&sets[i], characters.starts.to_bytes(32, "little"), program.is_utf8)
            if characters.members_on_page is not None:
                sets[i].beyond = MR_SOME_BEYOND
                sets[i].pages = <const uint8_t**>self.zeroed(MR_CODE_PAGES * sizeof(void*))
        for i, number in enumerate(program.prefix):
            self.regex.prefix[i] = number
        self.regex.prefix_size, self.regex.leading_run = len(program.prefix), program.leading_run
        self.regex.groups, self.regex.slots = program.pattern.groups, program.slots
        self.regex.is_utf8, self.regex.is_anchored = program.is_utf8, program.is_anchored
        self.regex.ask, self.regex.owner = members_on_page, <void*>self

    cdef void* zeroed(self, size_t size) except NULL:
        block = bytes(size)  # Unlike a bytearray, it need not touch its memory. Most tables of pages stay unused.
        self.blocks.append(block)
        return <char*>block

    def find(self, bytes text not None, int where=MR_ANYWHERE):
        """The groups' spans in bytes and `lastindex`, for each match. None if it gives up. Tests compare it with `re`.

        `where` is 0 for `finditer`, 1 for `match` and 2 for `fullmatch`.
        """
        cdef Buffer padded = Buffer(NULL, 0, 0)
        cdef int32_t* found
        cdef mr_search search
        slots = bytearray(self.regex.slots * sizeof(int32_t))
        found, matches = <int32_t*>PyByteArray_AS_STRING(slots), []
        try:
            append(&padded, <const char*>text, len(text) + 1)
            search = new_search(padded.data, len(text), where)
            while (count := mr_regex_find(&self.regex, &search, found, 1)) > 0:
                spans = [(found[2 * group], found[2 * group + 1]) for group in range(self.regex.groups + 1)]
                matches.append((spans, found[2 * self.regex.groups + 2] or None))
                if where != MR_ANYWHERE:
                    break
        finally:
            free_buffer(&padded)
        return None if count == MR_GAVE_UP else matches


cdef void fill_set(mr_set* made, const uint8_t* bits, bint is_utf8) noexcept:
    cdef int byte, beyond = 0
    for byte in range(256):
        if bits[byte >> 3] >> (byte & 7) & 1:
            made.starts[byte] = not (is_utf8 and byte & 0xc0 == 0x80)
            if byte < 128:
                made.ascii[byte & 15] |= 1 << (byte >> 4)
            else:
                beyond += 1
    made.beyond = MR_NONE_BEYOND if beyond == 0 else MR_ALL_BEYOND if beyond == 128 else MR_SOME_BEYOND


cdef const uint8_t* members_on_page(void* owner, uint32_t number, uint32_t page) except NULL with gil:
    cdef bytes members = (<Matcher>owner).sets[number].members_on_page(page)
    (<Matcher>owner).blocks.append(members)
    return members

"""Merging and folding of sorted segments."""
cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport uint8_t, uint64_t

from engine._core.base.kernels cimport Key, mr_common_prefix, mr_equal, mr_likely, mr_load_be64, mr_low_bytes
from engine._core.base.memory cimport Buffer, free_buffer
from engine._core.codec.values cimport append_padded, is_int, skip_value
from engine._core.shuffle.folds cimport Fold
from engine._core.shuffle.order cimport Order
from engine._core.shuffle.segments cimport (
    CHUNK, MAX_SHARED_BYTES, Cursor, Segments, advance_cursor, close_cursor, open_cursor,
)

# The merge is a loser tree with offset-value codes. A *code* tells how a key differs from a key that is not after it:
#
#   | first chunk that differs, later ones lower | the key's bytes there | how many | the key's slice |
#
# Of two keys with codes against the same key, the one with the lower code goes first, so most matches read neither.
#
# 1. Each slice is a leaf. Each inner node keeps the loser of its match, with a code against the key that beat it.
# 2. When the winner has been given out, its slice steps to its next key. The run says how many chunks that shares with
#    the key before, so its code against the old winner costs no comparison.
# 3. The new key plays the losers on the way to the root. They all lost to the old winner, so the codes are against the
#    same key, and a loser's code holds against the new winner too.
# 4. Only if two codes tie and both keys go on are the keys read, from after that chunk. The loser gets a new code.
cdef enum:
    SLICE_BITS = 15
    SIZE_BITS = 3
    CHUNK_SHIFT = SLICE_BITS + SIZE_BITS + 8 * CHUNK
    LAST_CHUNK = MAX_SHARED_BYTES // CHUNK
    SLICE_MASK = (1 << SLICE_BITS) - 1
    SIZE_MASK = ((1 << SIZE_BITS) - 1) << SLICE_BITS
    GOES_ON = CHUNK + 1 << SLICE_BITS  # This stands in chunk of a size if more chunks follow.

cdef uint64_t EXHAUSTED = ~<uint64_t>0


cdef inline uint64_t code_of(const Key* key, size_t chunk, size_t number) noexcept nogil:
    # Returns the key's code at that chunk. Past LAST_CHUNK all codes tie, so the keys themselves decide.
    if chunk >= LAST_CHUNK:
        return GOES_ON | number
    cdef size_t size = min(key.size - chunk * CHUNK, <size_t>CHUNK + 1)
    cdef uint64_t text = (mr_load_be64(key.data + chunk * CHUNK) & ~mr_low_bytes(8 - size)) >> (64 - 8 * CHUNK)
    return <uint64_t>(LAST_CHUNK - chunk) << CHUNK_SHIFT | (text << SIZE_BITS | size) << SLICE_BITS | number


@cython.final
cdef class Merger(Segments):
    """A loser tree over slices of runs (see segments.pxd). Of equal keys, that of the earlier slice comes first."""

    cdef tuple slices
    cdef Cursor* cursors
    # tree[0] is the winner's code, and the others are the losers'. Node n has the children 2n and 2n + 1.
    cdef uint64_t* tree
    cdef size_t count  # That many cursors are open. The leaf of cursor i is node count + i.
    cdef bint started

    def __cinit__(self, meter, slices, size_t read_size):
        self.slices = tuple(slices)
        if len(self.slices) > SLICE_MASK:
            raise ValueError("there are too many runs for one merge")
        self.cursors = <Cursor*>PyMem_Calloc(len(self.slices) + 1, sizeof(Cursor))
        self.tree = <uint64_t*>PyMem_Calloc(len(self.slices) + 1, sizeof(uint64_t))
        if self.cursors == NULL or self.tree == NULL:
            raise MemoryError
        for run_slice in self.slices:
            open_cursor(&self.cursors[self.count], run_slice, read_size)
            self.count += 1

    def __dealloc__(self):
        self.close_cursors()
        PyMem_Free(self.cursors)
        PyMem_Free(self.tree)

    cdef void close_cursors(self) noexcept:
        while self.count:
            self.count -= 1
            close_cursor(&self.cursors[self.count])

    def close(self):
        """Close the files now. It reads as empty afterwards."""
        self.close_cursors()

    cdef inline int step(self, size_t number, uint64_t* code) except -1 nogil:
        # Moves that slice to its next key, and stores its code: against the key before it, or at first against no key.
        cdef Cursor* cursor = &self.cursors[number]
        code[0] = EXHAUSTED
        if advance_cursor(cursor):
            code[0] = code_of(&cursor.segment.key, cursor.chunks if self.started else 0, number)
        return 0

    cdef inline uint64_t play(self, uint64_t* loser, uint64_t winner) noexcept nogil:
        # Returns the lesser of the two, and leaves the other in `loser`. Who wins is a coin toss, so it takes no
        # branch.
        cdef uint64_t other = loser[0], least = min(other, winner)
        loser[0] = other ^ winner ^ least
        if mr_likely((other ^ winner) >> SLICE_BITS | (other & SIZE_MASK) ^ GOES_ON):
            return least
        return self.break_tie(loser, least)

    cdef inline uint64_t break_tie(self, uint64_t* loser, uint64_t winner) noexcept nogil:
        # Compares the two keys from the chunk after the tied one, and returns the winner's code.
        cdef size_t first = winner & SLICE_MASK, second = loser[0] & SLICE_MASK
        cdef const Key* x = &self.cursors[first].segment.key
        cdef const Key* y = &self.cursors[second].segment.key
        cdef size_t at = min(LAST_CHUNK + 1 - (winner >> CHUNK_SHIFT), <uint64_t>LAST_CHUNK) * CHUNK
        cdef size_t both = min(x.size, y.size)
        at += mr_common_prefix(x.data + at, y.data + at, both - at)
        cdef bint swaps = y.data[at] < x.data[at] if at < both else y.size < x.size
        cdef size_t swapped = (first ^ second) & -<size_t>swaps
        second ^= swapped
        loser[0] = code_of(&self.cursors[second].segment.key, min(at, both - 1) // CHUNK, second)
        return winner ^ swapped

    cdef int fill_tree(self, size_t node, uint64_t* winner) except -1 nogil:
        # Plays the first matches below `node`, and stores the code of their winner.
        if node >= self.count:
            return self.step(node - self.count, winner)
        self.fill_tree(2 * node, winner)
        self.fill_tree(2 * node + 1, &self.tree[node])
        winner[0] = self.play(&self.tree[node], winner[0])
        return 0

    cdef int advance(self) except -1 nogil:
        cdef uint64_t* tree = self.tree
        cdef uint64_t winner = tree[0]
        cdef size_t node
        if self.count < 2:
            if not (self.count and advance_cursor(self.cursors)):
                return 0
        elif not mr_likely(self.started):
            self.fill_tree(1, tree)
            self.started = True
            winner = tree[0]
        elif winner != EXHAUSTED:
            node = ((winner & SLICE_MASK) + self.count) // 2
            self.step(winner & SLICE_MASK, &winner)
            while node:
                winner = self.play(&tree[node], winner)
                node //= 2
            tree[0] = winner
        if winner == EXHAUSTED:
            return 0
        cdef const Cursor* cursor = &self.cursors[winner & SLICE_MASK]
        self.segment = cursor.segment
        self.meter.merged_bytes += 5 + cursor.segment.key.size - CHUNK * cursor.chunks + cursor.segment.values_size
        return 1


@cython.final
cdef class Folded(Segments):
    """Gives one segment for each key of `source`, with partial values or, if `final`, with the result."""

    cdef Segments source
    cdef Order order
    cdef Fold fold
    cdef bint final, started, more
    cdef Buffer key, values
    cdef readonly uint64_t folded  # It has read this many of the mapper's values.

    def __init__(self, meter, Segments source not None, Order order not None, Fold fold not None, bint final):
        self.source = source
        self.order = order
        self.fold = fold
        self.final = final

    def __dealloc__(self):
        free_buffer(&self.key)
        free_buffer(&self.values)

    cdef inline bint continues(self, size_t size) noexcept nogil:
        return (
            self.more and self.source.segment.key.size == size
            and mr_equal(self.source.segment.key.data, self.key.data, size)
        )

    cdef int advance(self) except -1 nogil:
        if not self.started:
            self.started = True
            self.more = self.source.advance()
        if not self.more:
            return 0
        cdef Key key = self.source.segment.key
        cdef uint64_t count = self.source.segment.count
        cdef size_t skipped, segments = 0
        self.key.size = self.values.size = 0
        append_padded(&self.key, key.data, key.size + key.spelling_size)
        key.data, key.spelling = self.key.data, self.key.data + key.size
        append_padded(&self.values, self.source.segment.values, self.source.segment.values_size)
        self.more = self.source.advance()

        if self.continues(key.size) or (self.final and not self.is_result()):
            skipped = self.order.prefix_size(key.data)
            self.fold.key = Key(key.data + skipped, key.size - skipped, key.spelling, key.spelling_size)
            self.fold.start()
            self.fold.add(self.values.data, self.values.size)
            while self.continues(key.size):
                self.fold.add(self.source.segment.values, self.source.segment.values_size)
                count += self.source.segment.count
                segments += 1
                if segments % 1024 == 0:
                    self.meter.check()
                self.more = self.source.advance()
            self.values.size = 0
            if self.final:
                self.fold.put_result(&self.values, count)
            else:
                self.fold.put_partials(&self.values)
        self.folded += count
        self.segment.key = key
        self.segment.values, self.segment.values_size = self.values.data, self.values.size
        self.segment.count = 1 if self.final else count
        return 1

    cdef inline bint is_result(self) noexcept nogil:
        cdef const uint8_t* value = self.values.data
        return self.fold.keeps_lone_value and is_int(value[0]) and skip_value(value) == value + self.values.size

"""Merging and folding of sorted segments."""
cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport uint8_t, uint64_t

from .folds cimport Fold
from .kernels cimport Key, mr_common_prefix, mr_equal, mr_likely, mr_load_be64, mr_low_bytes
from .memory cimport Buffer, free_buffer
from .order cimport Order
from .segments cimport CHUNK, MOST_SHARED, Cursor, Segments, advance_cursor, close_cursor, open_cursor
from .values cimport append_padded, is_int, skip_value

cdef enum:
    # A *code* tells how a key differs from one that is not after it: in which chunk first, and what it has there.
    # Of two keys with codes against the same key, the lower code is the lower key, so most matches read neither.
    FAR = 1  # they agree in the first MOST_SHARED bytes

cdef uint64_t EXHAUSTED = ~<uint64_t>0


cdef struct Contender:
    uint64_t code  # against the key that beat it; for the winner, against the winner before
    size_t source


cdef inline uint64_t code_of(const Key* key, size_t agreed) noexcept nogil:
    if agreed >= MOST_SHARED:
        return FAR
    cdef size_t chunk = agreed // CHUNK, size = min(key.size - chunk * CHUNK, <size_t>CHUNK)
    cdef uint64_t text = mr_load_be64(key.data + chunk * CHUNK) >> 16 & ~mr_low_bytes(CHUNK - size)
    return <uint64_t>(254 - chunk) << 56 | text << 8 | size


@cython.final
cdef class Merger(Segments):
    """A loser tree over slices of runs (see segments.pxd). Of equal keys, that of the earlier slice comes first."""

    cdef tuple slices
    cdef Cursor* cursors
    cdef Contender* tree  # the winner, then the loser at each inner node
    cdef size_t count
    cdef bint started

    def __cinit__(self, meter, slices, size_t read_size):
        self.slices = tuple(slices)
        self.cursors = <Cursor*>PyMem_Calloc(len(self.slices) + 1, sizeof(Cursor))
        self.tree = <Contender*>PyMem_Calloc(len(self.slices) + 1, sizeof(Contender))
        if self.cursors == NULL or self.tree == NULL:
            raise MemoryError
        for piece in self.slices:
            open_cursor(&self.cursors[self.count], piece, read_size)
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

    cdef inline int step(self, size_t source, Contender* contender) except -1 nogil:
        cdef Cursor* cursor = &self.cursors[source]
        contender[0] = Contender(EXHAUSTED, source)
        if advance_cursor(cursor):
            contender.code = code_of(&cursor.segment.key, cursor.shared if self.started else 0)
        return 0

    cdef inline Contender play(self, Contender* loser, Contender winner) noexcept nogil:
        # Returns the true winner of the two, and leaves the true loser.
        cdef Contender other = loser[0]
        cdef uint64_t swap = -<uint64_t>(other.code < winner.code), codes, sources
        if not mr_likely(other.code != winner.code):
            return self.break_tie(loser, winner)
        # Without branches, since who wins is a coin toss.
        codes, sources = (other.code ^ winner.code) & swap, (other.source ^ winner.source) & swap
        loser[0] = Contender(other.code ^ codes, other.source ^ sources)
        return Contender(winner.code ^ codes, winner.source ^ sources)

    cdef inline Contender break_tie(self, Contender* loser, Contender winner) noexcept nogil:
        cdef size_t first = min(loser.source, winner.source), second = max(loser.source, winner.source), at, both
        cdef const Key* x = &self.cursors[first].segment.key
        cdef const Key* y = &self.cursors[second].segment.key
        if winner.code != FAR and winner.code & 0xff != CHUNK:  # both have ended
            loser[0] = Contender(winner.code, second)
            return Contender(winner.code, first)
        at, both = MOST_SHARED if winner.code == FAR else (255 - (winner.code >> 56)) * CHUNK, min(x.size, y.size)
        at += mr_common_prefix(x.data + at, y.data + at, both - at)
        if y.data[at] < x.data[at] if at < both else y.size < x.size:
            first, second, x, y = second, first, y, x
        loser[0] = Contender(code_of(y, at), second)
        return Contender(winner.code, first)

    cdef int fill_tree(self, size_t node, Contender* winner) except -1 nogil:
        if node >= self.count:
            return self.step(node - self.count, winner)
        self.fill_tree(2 * node, winner)
        self.fill_tree(2 * node + 1, &self.tree[node])
        winner[0] = self.play(&self.tree[node], winner[0])
        return 0

    cdef int advance(self) except -1 nogil:
        cdef Contender winner = Contender(0, 0), first
        cdef Contender* tree = self.tree
        cdef size_t node
        if self.count < 2:
            if not (self.count and advance_cursor(self.cursors)):
                return 0
        elif not mr_likely(self.started):
            self.fill_tree(1, &first)
            self.started = True
            winner = first
        elif tree[0].code == EXHAUSTED:
            return 0
        else:
            self.step(tree[0].source, &winner)
            node = (winner.source + self.count) // 2
            while node:
                winner = self.play(&tree[node], winner)
                node //= 2
        tree[0] = winner
        if winner.code == EXHAUSTED:
            return 0
        cdef const Cursor* cursor = &self.cursors[winner.source]
        self.segment = cursor.segment
        self.meter.merged_bytes += 5 + cursor.segment.key.size - cursor.shared + cursor.segment.values_size
        return 1


@cython.final
cdef class Folded(Segments):
    """One segment for each key of `source`: with partial values, or with the result if `final`."""

    cdef Segments source
    cdef Order order
    cdef Fold fold
    cdef bint final, started, more
    cdef Buffer key, values
    cdef readonly uint64_t folded  # how many of the mapper's values it has read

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

"""Merging and folding of sorted segments."""
cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.stdint cimport uint8_t, uint64_t

from .folds cimport Fold
from .kernels cimport Key, mr_compare, mr_equal, mr_key_prefix, mr_likely
from .memory cimport Buffer, free_buffer
from .order cimport Order
from .segments cimport Cursor, Segments, advance_cursor, close_cursor, open_cursor
from .values cimport append_padded, is_int, skip_value

cdef uint64_t EXHAUSTED = ~<uint64_t>0


cdef struct Contender:
    uint64_t prefix  # of its key, past the bytes that all keys share
    size_t source


@cython.final
cdef class Merger(Segments):
    """A loser tree over slices of runs (see segments.pxd). Of equal keys, that of the earlier slice comes first.

    `shared` is a number of leading bytes that all the keys are known to have in common.
    """

    cdef tuple slices
    cdef Cursor* cursors
    cdef Contender* tree  # the winner, then the loser at each inner node
    cdef size_t count, shared
    cdef bint started

    def __cinit__(self, meter, slices, size_t read_size, size_t shared=0):
        self.slices = tuple(slices)
        self.shared = shared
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
        contender.source = source
        if advance_cursor(cursor):
            contender.prefix = mr_key_prefix(
                cursor.segment.key.data + self.shared, cursor.segment.key.size - self.shared
            )
        else:
            contender.prefix = EXHAUSTED
        return 0

    cdef inline bint beats(self, Contender a, Contender b) noexcept nogil:
        if mr_likely(a.prefix != b.prefix):
            return a.prefix < b.prefix
        cdef const Key* x = &self.cursors[a.source].segment.key
        cdef const Key* y = &self.cursors[b.source].segment.key
        cdef size_t known = self.shared + 7
        cdef int order = 0
        if a.prefix & 0xff == 8:
            order = mr_compare(x.data + known, x.size - known, y.data + known, y.size - known)
        return (order < 0) | ((order == 0) & (a.source < b.source))

    cdef int play(self, size_t node, Contender* winner) except -1 nogil:
        cdef Contender other
        if node >= self.count:
            return self.step(node - self.count, winner)
        self.play(2 * node, winner)
        self.play(2 * node + 1, &other)
        if self.beats(other, winner[0]):
            other, winner[0] = winner[0], other
        self.tree[node] = other
        return 0

    cdef int advance(self) except -1 nogil:
        cdef Contender winner, other
        cdef Contender* tree = self.tree
        cdef size_t node
        cdef uint64_t swap, prefixes, sources
        if not self.count:
            return 0
        if not mr_likely(self.started):
            self.started = True
            self.play(1, &winner)
        elif tree[0].prefix == EXHAUSTED:
            return 0
        else:
            self.step(tree[0].source, &winner)
            node = (winner.source + self.count) // 2
            while node:  # without branches, since who wins is a coin toss
                other = tree[node]
                swap = -<uint64_t>self.beats(other, winner)
                prefixes, sources = (other.prefix ^ winner.prefix) & swap, (other.source ^ winner.source) & swap
                tree[node] = Contender(other.prefix ^ prefixes, other.source ^ sources)
                winner = Contender(winner.prefix ^ prefixes, winner.source ^ sources)
                node //= 2
        tree[0] = winner
        if winner.prefix == EXHAUSTED:
            return 0
        self.segment = self.cursors[winner.source].segment
        self.meter.merged_bytes += 4 + self.segment.key.size + self.segment.values_size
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

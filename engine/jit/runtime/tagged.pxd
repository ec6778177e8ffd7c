# Python's values as compiled code holds them: two words each, which travel in registers.
#
# What a value points to lies in the frame's arena, in the reader's buffer or among the program's constants, and lasts
# at least until the record ends. All of it has slack (bytes.h). Nothing here is freed singly: the sink resets the
# arena before each record. One thread uses a frame at a time, and it holds the GIL.
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from engine._core.base.kernels cimport mr_ascii_prefix, mr_bits_double, mr_double_bits


cdef extern from *:
    """
    /* Unlike mr_copy(), this lets the copy begin where its source ends, as neighbours in an arena do. */
    static inline void mr_copy_on(uint8_t *to, const uint8_t *from, size_t size) {
        uint8_t sixteen[16];
        if (size > 16) { memcpy(to, from, size); return; }
        memcpy(sixteen, from, 16);
        memcpy(to, sixteen, 16);
    }
    """
    void copy_text "mr_copy_on"(uint8_t* to, const uint8_t* source, size_t size) noexcept


cpdef enum:
    # The tags, each with what the word holds.
    ABSENT = 0   # No value: an unbound variable, or an argument that was not given.
    NONE = 1
    BOOL = 2     # 0 or 1.
    INT = 3      # An int64_t.
    FLOAT = 4    # The bits of a double.
    STR = 5      # The address of UTF-8 in which surrogates pass. The size counts its bytes.
    BYTES = 6
    TUPLE = 7    # The address of `size` values.
    LIST = 8     # The address of a List.
    DICT = 9     # The address of a Table.
    SET = 10
    DATE = 11       # The ordinal. Two times of one tag compare as their words do, taken as signed.
    DATETIME = 12   # The microseconds since the year 1. It has no zone and no fold.
    ZONED = 13      # Likewise in UTC, for a datetime with a nameless fixed offset, whose seconds stand for the size.
    TIMEDELTA = 14  # The microseconds.
    OBJECT = 15  # Any other Python object, borrowed. Changes to one wait; see journal.pxd.
    FAILED = 16  # The class of the exception that Python would raise here; 0 if only the interpreter can tell.

    NARROW = 256  # A flag beside the tag: each character is known to be one byte. Bytes always have it.
    MAX_DEPTH = 16  # Of containers within each other. This also ends the walk of a list that holds itself.


cdef struct Value:
    uint64_t head  # The tag in the low byte, then NARROW, and the size in the high half.
    uint64_t word


cdef struct List:
    # Generated code reads the first two fields.
    Value* items
    int64_t count  # -1 in a copy of a dict's items, once that dict has changed.
    int64_t capacity


cdef struct Entry:
    Value key  # ABSENT once it has been removed.
    Value value
    uint64_t hash


cdef enum:
    # The flavors of a Table.
    PLAIN = 0
    COUNTER = 1     # A collections.Counter.
    DEFAULTING = 2  # A defaultdict.
    UNORDERED = 3   # A set that was not filled one by one, so that the order in which Python would iterate is unknown.


cdef struct Table:
    # A dict or a set. The entries are in the order of insertion, and `slots` is an open-addressed index of them.
    Entry* entries
    uint32_t* slots  # An entry's index plus one, or 0.
    size_t used      # Entries, removed ones included. There is room for (mask + 1) / 2.
    size_t count
    size_t mask
    void* copies     # The lists that loops are reading; see journal.pxd.
    Entry* latest    # That of the last look-up, or NULL.
    int flavor
    Value default    # What a missing key gives a copy of, or ABSENT.
    PyObject* factory  # A defaultdict's, borrowed. NULL if there is no such object.


cdef struct Frame:
    Value third       # An operation's third argument. Generated code writes it.
    uint8_t* top      # The arena is free from here to `end`. Both are multiples of 8.
    uint8_t* end
    PyObject* kept    # A list of the Python objects that this record made, which keeps them alive.
    bint has_effects  # The record has kept an object, counted or written.
    uint64_t python_calls
    void* mirrors     # See journal.pxd.
    void* journal     # Likewise. It is NULL unless a record that keeps state is under way.
    void* output      # See output.pxd.


cdef inline int tag_of(Value value) noexcept:
    return value.head & 255


cdef inline size_t size_of(Value value) noexcept:
    return value.head >> 32


cdef inline const uint8_t* text_of(Value value) noexcept:
    return <const uint8_t*>value.word


cdef inline double float_of(Value value) noexcept:
    return mr_bits_double(value.word)


cdef inline bint is_int(Value value) noexcept:
    return tag_of(value) == INT or tag_of(value) == BOOL


cdef inline bint is_nan(Value value) noexcept:
    return tag_of(value) == FLOAT and float_of(value) != float_of(value)


cdef inline bint is_time(Value value) noexcept:
    return DATE <= tag_of(value) <= TIMEDELTA


cdef inline bint is_text(Value value) noexcept:
    return tag_of(value) == STR or tag_of(value) == BYTES


cdef inline bint are_texts(Value a, Value b) noexcept:
    return is_text(a) and tag_of(a) == tag_of(b)


cdef inline bint is_narrow(Value text) noexcept:
    return text.head & NARROW or mr_ascii_prefix(text_of(text), size_of(text)) == size_of(text)


cdef inline bint is_sequence(Value value) noexcept:
    return tag_of(value) == TUPLE or tag_of(value) == LIST


cdef inline Value* items_of(Value sequence) noexcept:
    return (<List*>sequence.word).items if tag_of(sequence) == LIST else <Value*>sequence.word


cdef inline int64_t count_of(Value sequence) noexcept:
    return (<List*>sequence.word).count if tag_of(sequence) == LIST else <int64_t>size_of(sequence)


cdef inline Value make(uint64_t head, uint64_t word) noexcept:
    cdef Value value
    value.head, value.word = head, word
    return value


cdef inline Value absent() noexcept:
    return make(ABSENT, 0)


cdef inline Value none() noexcept:
    return make(NONE, 0)


cdef inline Value boolean(bint truth) noexcept:
    return make(BOOL, truth != 0)


cdef inline Value integer(int64_t number) noexcept:
    return make(INT, <uint64_t>number)


cdef inline Value real(double number) noexcept:
    return make(FLOAT, mr_double_bits(number))


cdef inline Value sized(uint64_t tag_and_flags, const void* data, size_t size) noexcept:
    return make(tag_and_flags | <uint64_t>size << 32, <uint64_t>data)


cdef inline Value part_of(Value text, size_t start, size_t size) noexcept:
    return sized(<uint32_t>text.head, text_of(text) + start, size)


cdef inline Value give_up() noexcept:
    return make(FAILED, 0)


cdef inline Value raised(void* exception_class) noexcept:
    return make(FAILED, <uint64_t>exception_class)


cdef inline bint has_failed(Value value) noexcept:
    return tag_of(value) == FAILED


cdef inline void* allocate(Frame* frame, size_t size) noexcept:
    # Returns NULL when the arena is full, which leaves the record to the interpreter.
    cdef uint8_t* start = frame.top
    if size > <size_t>(frame.end - start):
        return NULL
    frame.top = start + ((size + 7) & ~<size_t>7)
    return start


cdef inline void shorten(Frame* frame, void* latest, size_t size) noexcept:
    # Gives back the unused end of the latest allocation.
    frame.top = <uint8_t*>latest + ((size + 7) & ~<size_t>7)


cdef inline Value new_sequence(Frame* frame, int tag, size_t count) noexcept:
    # A TUPLE or a LIST whose items the caller fills in.
    cdef List* made
    if count >> 31:
        return give_up()
    made = <List*>allocate(frame, sizeof(List) + count * sizeof(Value))
    if made == NULL:
        return give_up()
    made.items, made.count, made.capacity = <Value*>(made + 1), count, count
    return make(LIST, <uint64_t>made) if tag == LIST else sized(TUPLE, made.items, count)


cdef inline Value copy_sequence(Frame* frame, int tag, const Value* items, size_t count) noexcept:
    cdef Value made = new_sequence(frame, tag, count)
    if not has_failed(made):
        memcpy(items_of(made), items, count * sizeof(Value))
    return made


cdef inline bint make_room(Frame* frame, List* items, int64_t extra) noexcept:
    cdef int64_t capacity = max(items.count + extra, 2 * items.capacity, <int64_t>8)
    cdef Value* moved
    if items.count + extra <= items.capacity:
        return True
    moved = <Value*>allocate(frame, capacity * sizeof(Value))
    if moved == NULL:
        return False
    memcpy(moved, items.items, items.count * sizeof(Value))
    items.items, items.capacity = moved, capacity
    return True


cdef inline bint push(Frame* frame, Value target, Value item) noexcept:
    cdef List* items = <List*>target.word
    if not make_room(frame, items, 1):
        return False
    items.items[items.count] = item
    items.count += 1
    return True

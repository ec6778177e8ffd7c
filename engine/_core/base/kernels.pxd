# Declarations of csrc/. The contracts are in the headers, and none of these functions owns memory.
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t


cdef extern from "bytes.h" nogil:
    enum:
        MR_SLACK
        MR_MAX_VARINT
    bint mr_likely(bint condition)
    void mr_prefetch(const void* p)
    uint32_t mr_load32(const uint8_t* p)
    uint64_t mr_load64(const uint8_t* p)
    uint64_t mr_load_be64(const uint8_t* p)
    void mr_store32(uint8_t* p, uint32_t x)
    void mr_store64(uint8_t* p, uint64_t x)
    void mr_store_be64(uint8_t* p, uint64_t x)
    uint64_t mr_double_bits(double x)
    double mr_bits_double(uint64_t bits)
    uint64_t mr_low_bytes(size_t size)
    void mr_copy(uint8_t* to, const uint8_t* source, size_t size)
    bint mr_equal(const uint8_t* a, const uint8_t* b, size_t size)
    int mr_compare(const uint8_t* a, size_t a_size, const uint8_t* b, size_t b_size)
    size_t mr_common_prefix(const uint8_t* a, const uint8_t* b, size_t size)
    uint8_t* mr_put_varint(uint8_t* p, uint64_t x)
    const uint8_t* mr_get_varint(const uint8_t* p, uint64_t* x)
    bint mr_add_checked(int64_t a, int64_t b, int64_t* total)


cdef extern from "segment.h" nogil:
    enum:
        MR_MAX_HEADER

    ctypedef struct Key "mr_key":
        const uint8_t* data
        size_t size
        const uint8_t* spelling
        size_t spelling_size

    ctypedef struct Segment "mr_segment":
        Key key
        const uint8_t* values
        size_t values_size
        uint64_t count

    const uint8_t* mr_read_segment(const uint8_t* p, Segment* segment)
    size_t mr_segment_bound(const Segment* segment)
    uint8_t* mr_write_segment(uint8_t* p, const Segment* segment, const uint8_t* prefix, size_t prefix_size)


cdef extern from "ordered.h" nogil:
    enum:
        MR_ORDERED_SIZE
    size_t mr_put_ordered(uint8_t* p, double number, bint more)
    size_t mr_get_ordered(const uint8_t* p, uint8_t mask, double* number, bint* more)


cdef extern from "utf8.h" nogil:
    uint8_t* mr_put_utf8(uint8_t* p, uint32_t code)


cdef extern from "hash.h" nogil:
    uint64_t mr_hash_words(uint64_t low, uint64_t high, const uint64_t* seed)
    uint64_t mr_hash_bytes(const uint8_t* p, size_t size, const uint64_t* seed)
    uint32_t mr_hadoop_hash(uint32_t start, const uint8_t* p, size_t size)


cdef extern from "scan.h" nogil:
    const char* mr_kernel_kind()
    size_t mr_find_bytes(const uint8_t* text, size_t* start, size_t size, uint8_t a, uint8_t b,
                         uint32_t* positions, size_t limit)
    size_t mr_find_words(const uint8_t* text, size_t* start, size_t size, bint unicode,
                         uint32_t* edges, size_t limit)
    size_t mr_find_any(const uint8_t* text, size_t size, uint8_t a, uint8_t b, uint8_t c, uint8_t d)
    size_t mr_find_separator(const uint8_t* text, size_t size, const uint8_t* separator, size_t length)
    size_t mr_count_line_ends(const uint8_t* text, size_t size)
    size_t mr_ascii_prefix(const uint8_t* text, size_t size)
    size_t mr_utf8_prefix(const uint8_t* text, size_t size)
    size_t mr_space_size(const uint8_t* p, bint unicode)


cdef extern from "sort.h" nogil:
    ctypedef struct Entry "mr_entry":
        uint64_t prefix
        const uint8_t* segment

    uint64_t mr_key_prefix(const uint8_t* key, size_t size)
    void mr_sort(Entry* entries, Entry* spare, size_t count, const int* stop)


cdef extern from "exact_sum.h" nogil:
    ctypedef struct ExactSum "mr_sum":
        bint has_float

    double mr_two_sum(double a, double b, double* rounded_off)
    void mr_sum_add_int(ExactSum* total, int64_t x)
    void mr_sum_add_float(ExactSum* total, double x)
    bint mr_sum_fits_int(const ExactSum* total)
    int64_t mr_sum_take_int(ExactSum* total)
    void mr_sum_take_wide(ExactSum* total, int64_t* high, uint64_t* low)
    double mr_sum_round(ExactSum* total)
    double mr_sum_take_float(ExactSum* total)
    void mr_sum_clear(ExactSum* total)


cdef extern from "system.h" nogil:
    void* mr_map_pages(size_t size)
    void mr_drop_start(int descriptor, int64_t size)
    int mr_exchange_paths(const char* a, const char* b)

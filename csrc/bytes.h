/* Unaligned loads, stores and varints. Nothing here allocates or keeps a pointer.
 *
 * Every buffer of the engine has MR_SLACK readable and writable bytes past its end, so that a kernel
 * can move whole words without a tail loop. Functions that rely on this say "needs slack". */
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "mapreduce-engine needs a little-endian machine"
#endif

#define MR_SLACK 64
#define MR_MAX_VARINT 10
#define MR_ZEROS 0x3030303030303030u /* This is the text "00000000". */
#define MR_ONES 0x0101010101010101u
#define MR_HIGHS 0x8080808080808080u
#define mr_likely(x) __builtin_expect(!!(x), 1)

static inline void mr_prefetch(const void *p) {
    __builtin_prefetch(p);
    __asm__ volatile(""); /* Without this, GCC drops the calls of a function that does nothing else. */
}

static inline uint32_t mr_load32(const uint8_t *p) { uint32_t x; memcpy(&x, p, 4); return x; }
static inline uint64_t mr_load64(const uint8_t *p) { uint64_t x; memcpy(&x, p, 8); return x; }
static inline uint64_t mr_load_be64(const uint8_t *p) { return __builtin_bswap64(mr_load64(p)); }
static inline void mr_store32(uint8_t *p, uint32_t x) { memcpy(p, &x, 4); }
static inline void mr_store64(uint8_t *p, uint64_t x) { memcpy(p, &x, 8); }
static inline void mr_store_be64(uint8_t *p, uint64_t x) { mr_store64(p, __builtin_bswap64(x)); }
static inline uint64_t mr_double_bits(double x) { uint64_t b; memcpy(&b, &x, 8); return b; }
static inline double mr_bits_double(uint64_t b) { double x; memcpy(&x, &b, 8); return x; }

/* Returns the high bits of a word's eight bytes as one byte. The word's other bits must be clear. */
static inline uint64_t mr_pack_high_bits(uint64_t highs) { return highs * 0x0002040810204081u >> 56; }

/* Returns a word whose low `size` bytes are set; size <= 8. It shifts twice, since a shift by 64 is undefined. */
static inline uint64_t mr_low_bytes(size_t size) { return (((uint64_t)1 << (4 * size)) << (4 * size)) - 1; }

/* Copies as memcpy does, but faster when most sizes are short. Both sides need slack, and they may not overlap. */
static inline void mr_copy(uint8_t *to, const uint8_t *from, size_t size) {
    if (mr_likely(size <= 32)) memcpy(to, from, 32);
    else memcpy(to, from, size);
}

/* Returns whether the first `size` bytes of both are equal. Needs slack. */
static inline int mr_equal(const uint8_t *a, const uint8_t *b, size_t size) {
    if (size > 16) {
        if (mr_load64(a + size - 8) != mr_load64(b + size - 8)) return 0;
        if (size > 32) return memcmp(a, b, size - 8) == 0;
        return !((mr_load64(a) ^ mr_load64(b)) | (mr_load64(a + 8) ^ mr_load64(b + 8)) |
                 (mr_load64(a + size - 16) ^ mr_load64(b + size - 16)));
    }
    size_t head = size < 8 ? size : 8;
    return !(((mr_load64(a) ^ mr_load64(b)) & mr_low_bytes(head)) |
             ((mr_load64(a + 8) ^ mr_load64(b + 8)) & mr_low_bytes(size - head)));
}

/* Returns a negative number, zero or a positive one as `a` is before, equal to or after `b`. A prefix comes first. */
static inline int mr_compare(const uint8_t *a, size_t a_size, const uint8_t *b, size_t b_size) {
    int order = memcmp(a, b, a_size < b_size ? a_size : b_size);
    return order ? order : (a_size > b_size) - (a_size < b_size);
}

/* Returns how many of the first `size` bytes agree before one differs. Needs slack. */
static inline size_t mr_common_prefix(const uint8_t *a, const uint8_t *b, size_t size) {
    for (size_t at = 0; at < size; at += 8) {
        uint64_t difference = mr_load64(a + at) ^ mr_load64(b + at);
        if (difference) {
            at += (size_t)__builtin_ctzll(difference) / 8;
            return at < size ? at : size;
        }
    }
    return size;
}

/* A varint has seven bits in each byte, lowest first; a set high bit says that another byte follows. Both functions
 * return the position after the number. */
static inline uint8_t *mr_put_varint(uint8_t *p, uint64_t x) {
    for (; x >= 0x80; x >>= 7) *p++ = (uint8_t)(x | 0x80);
    *p = (uint8_t)x;
    return p + 1;
}

static inline const uint8_t *mr_get_varint(const uint8_t *p, uint64_t *x) {
    uint64_t value = *p & 0x7f;
    for (int shift = 7; (*p++ & 0x80) && shift < 64; shift += 7) value |= (uint64_t)(*p & 0x7f) << shift;
    *x = value;
    return p;
}

/* Stores a + b and returns 1, or returns 0 and stores nothing if the sum does not fit. */
static inline int mr_add_checked(int64_t a, int64_t b, int64_t *sum) {
    int64_t result;
    if (__builtin_add_overflow(a, b, &result)) return 0;
    *sum = result;
    return 1;
}

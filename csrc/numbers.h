/* Numbers from text. Each function returns 1 and stores exactly what Python's int() or float() gives, or returns 0,
 * and may store anything, for all but the usual spellings, which the caller then leaves to Python.
 * All need slack (bytes.h). None allocates or keeps a pointer, and none depends on the locale. */
#pragma once
#include "bytes.h"

int mr_parse_any_int(const uint8_t *text, size_t size, int64_t *number);
int mr_parse_any_float(const uint8_t *text, size_t size, double *number);

/* `word` is eight bytes of text, xor MR_ZEROS. The result's lowest set bit is in the first byte that is no digit. */
static inline uint64_t mr_non_digits(uint64_t word) { return (word | (word + 0x0606060606060606u)) & 0xf0f0f0f0f0f0f0f0u; }

/* Returns the number that eight digits make. Each byte is from 0 to 9, and the first digit is in the lowest. */
static inline uint64_t mr_join_digits(uint64_t word) {
    word = (word * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ffu;
    word = (word * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffffu;
    return (word * ((uint64_t)10000 << 32 | 1)) >> 32;
}

/* Up to eight digits take no branch that depends on them, or on the sign. */
static inline int mr_parse_int(const uint8_t *text, size_t size, int64_t *number) {
    uint64_t negative = *text == '-';
    size_t count = size - negative;
    if (mr_likely(count - 1 < 8)) {
        uint64_t digits = (mr_load64(text + negative) ^ MR_ZEROS) << (64 - 8 * count);
        if (mr_likely(!mr_non_digits(digits))) {
            *number = (int64_t)((mr_join_digits(digits) ^ -negative) + negative);
            return 1;
        }
    } else if (count - 9 < 8) {
        const uint64_t high = (mr_load64(text + negative) ^ MR_ZEROS) << (128 - 8 * count);
        const uint64_t low = mr_load64(text + size - 8) ^ MR_ZEROS;
        if (mr_likely(!(mr_non_digits(high) | mr_non_digits(low)))) {
            *number = (int64_t)(((mr_join_digits(high) * 100000000 + mr_join_digits(low)) ^ -negative) + negative);
            return 1;
        }
    }
    return mr_parse_any_int(text, size, number);
}

/* A number of three to eight bytes that are digits around a point takes no branch that depends on them. */
static inline int mr_parse_float(const uint8_t *text, size_t size, double *number) {
    static const double tens[] = {1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1e0};
    const uint64_t negative = *text == '-';
    const size_t count = size - negative;
    if (mr_likely(count - 3 <= 5)) {
        const uint64_t word = (mr_load64(text + negative) ^ MR_ZEROS) << (64 - 8 * count);
        const int point = __builtin_ctzll(mr_non_digits(word) | (uint64_t)1 << 63) & 56;
        const uint64_t digits = (word & (((uint64_t)1 << point) - 1)) << 8 | (word & ~(uint64_t)0xff << point);
        if (mr_likely((uint8_t)(word >> point) == ('.' ^ '0') && !mr_non_digits(digits))) {
            const double magnitude = (double)(int64_t)mr_join_digits(digits) / tens[point / 8];
            *number = mr_bits_double(mr_double_bits(magnitude) | negative << 63);
            return 1;
        }
    }
    return mr_parse_any_float(text, size, number);
}

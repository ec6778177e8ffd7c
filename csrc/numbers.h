/* Numbers from text. Each function returns 1 and stores exactly what Python's int() or float() gives, or returns 0,
 * and may store anything, for all but the usual spellings, which the caller then leaves to Python.
 * All need slack (bytes.h). None allocates or keeps a pointer, and none depends on the locale. */
#pragma once
#include "bytes.h"

int mr_parse_any_int(const uint8_t *text, size_t size, int64_t *number);
int mr_parse_float(const uint8_t *text, size_t size, double *number);

/* Bytes with '0' taken out of each by xor: not zero from the first that is no digit. */
static inline uint64_t mr_non_digits(uint64_t word) { return (word | (word + 0x0606060606060606u)) & 0xf0f0f0f0f0f0f0f0u; }

/* The number that eight such digits spell. */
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
    }
    return mr_parse_any_int(text, size, number);
}

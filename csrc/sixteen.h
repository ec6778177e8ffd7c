/* Tests of 16 bytes at once, for texts too short to repay a call of a kernel. They use only what every processor of
 * their kind has. All need slack (bytes.h), and none allocates or keeps a pointer. */
#pragma once
#include "bytes.h"
#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef uint8_t mr_sixteen __attribute__((vector_size(16)));

static inline mr_sixteen mr_load128(const uint8_t *p) { mr_sixteen x; memcpy(&x, p, 16); return x; }

/* Returns one bit for each byte of a comparison's result. */
static inline uint32_t mr_hit_bits(mr_sixteen hits) {
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)hits);
#else
    uint64_t words[2];
    memcpy(words, &hits, 16);
    return (uint32_t)(mr_pack_high_bits(words[0] & MR_HIGHS) | mr_pack_high_bits(words[1] & MR_HIGHS) << 8);
#endif
}

static inline uint32_t mr_any_of(const uint8_t *p, uint8_t a, uint8_t b, uint8_t c, uint8_t d) {
    const mr_sixteen x = mr_load128(p);
    return mr_hit_bits((mr_sixteen)((x == a) | (x == b) | (x == c) | (x == d)));
}

/* Returns a bit for each byte that is a control character, `a`, `b` or `c`. */
static inline uint32_t mr_controls_or(const uint8_t *p, uint8_t a, uint8_t b, uint8_t c) {
    const mr_sixteen x = mr_load128(p);
    return mr_hit_bits((mr_sixteen)((x < ' ') | (x == a) | (x == b) | (x == c)));
}

/* Compares 32 bytes, and returns a bit for each that differs. */
static inline uint32_t mr_differing(const uint8_t *a, const uint8_t *b) {
    return ~(mr_hit_bits((mr_sixteen)(mr_load128(a) == mr_load128(b))) |
             mr_hit_bits((mr_sixteen)(mr_load128(a + 16) == mr_load128(b + 16))) << 16);
}

/* Returns how many digits the text starts with, up to 16. */
static inline size_t mr_leading_digits(const uint8_t *p) {
    return (size_t)__builtin_ctz(~mr_hit_bits((mr_sixteen)(mr_load128(p) - '0' < 10)));
}

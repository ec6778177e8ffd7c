/* The building blocks of the scanning kernels: tests of 64 bytes at once, with one result bit per byte.
 * Each reads exactly 64 bytes, and nothing here allocates or keeps a pointer.
 *
 * A kernel is written once, as an MR_KERNEL function whose first argument `wide` it passes to these
 * tests. MR_DISPATCH compiles it for AVX2 and for any processor, and chooses between them at run time. */
#pragma once
#include <stdlib.h>

#include "bytes.h"

#define MR_KERNEL static inline __attribute__((always_inline))
#define MR_ONES 0x0101010101010101u
#define MR_HIGHS 0x8080808080808080u

/* The high bit of each byte of `word` that is in [low, low + span]; span < 128. */
static inline uint64_t mr_word_in_range(uint64_t word, uint8_t low, uint8_t span) {
    uint64_t lows = low * MR_ONES;
    uint64_t offset = ((word | MR_HIGHS) - (lows & ~MR_HIGHS)) ^ ((word ^ ~lows) & MR_HIGHS);
    return ~(((offset & ~MR_HIGHS) + (127 - span) * MR_ONES) | offset) & MR_HIGHS;
}

static inline uint64_t mr_range_portable(const uint8_t *p, uint8_t low, uint8_t span) {
    uint64_t mask = 0;
    for (int i = 0; i < 64; i += 8)
        mask |= (mr_word_in_range(mr_load64(p + i), low, span) * 0x0002040810204081u >> 56) << i;
    return mask;
}

#if defined(__x86_64__)
#include <immintrin.h>
#define MR_WIDE __attribute__((target("avx2,bmi,bmi2,popcnt")))

MR_WIDE static inline uint64_t mr_range_wide(const uint8_t *p, uint8_t low, uint8_t span) {
    uint64_t mask = 0;
    for (int i = 0; i < 64; i += 32) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(p + i)), hits;
        if (span == 0) {
            hits = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8((char)low));
        } else {
            __m256i offset = _mm256_sub_epi8(bytes, _mm256_set1_epi8((char)low));
            hits = _mm256_cmpeq_epi8(_mm256_min_epu8(offset, _mm256_set1_epi8((char)span)), offset);
        }
        mask |= (uint64_t)(uint32_t)_mm256_movemask_epi8(hits) << i;
    }
    return mask;
}

#define MR_HAS_WIDE() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
#else
#define MR_WIDE
#define MR_HAS_WIDE() 0
#define mr_range_wide mr_range_portable
#endif

static int mr_use_wide; /* set once, when the module loads */

__attribute__((constructor)) static void mr_choose_kernels(void) {
#if defined(__x86_64__)
    __builtin_cpu_init();
#endif
    const char *choice = getenv("MRENGINE_KERNELS");
    mr_use_wide = MR_HAS_WIDE() && !(choice && strcmp(choice, "portable") == 0);
}

/* Bytes in [low, low + span]; span < 128. */
MR_KERNEL uint64_t mr_in_range(int wide, const uint8_t *p, uint8_t low, uint8_t span) {
    return wide ? mr_range_wide(p, low, span) : mr_range_portable(p, low, span);
}

MR_KERNEL uint64_t mr_equal_to(int wide, const uint8_t *p, uint8_t byte) { return mr_in_range(wide, p, byte, 0); }

/* The bits of the first `size` bytes. */
static inline uint64_t mr_first_bits(size_t size) { return size >= 64 ? ~(uint64_t)0 : ((uint64_t)1 << size) - 1; }

/* Writes `base` plus the position of each set bit, and returns how many. `out` needs room for 64. */
MR_KERNEL size_t mr_list_bits(uint64_t mask, uint32_t base, uint32_t *out, const int stride) {
    size_t count = (size_t)__builtin_popcountll(mask);
    do { /* Writing past the count is cheaper than the branch that would avoid it. `stride` divides 64. */
        for (int i = 0; i < stride; i++) {
            out[i] = base + (uint32_t)__builtin_ctzll(mask | (uint64_t)1 << 63);
            mask &= mask - 1;
        }
        out += stride;
    } while (mask);
    return count;
}

/* Defines `name` from the MR_KERNEL function `name`_kernel. */
#define MR_DISPATCH(type, name, parameters, ...)                                                  \
    MR_WIDE __attribute__((flatten)) static type name##_wide parameters {                         \
        return name##_kernel(1, __VA_ARGS__);                                                     \
    }                                                                                             \
    type name parameters { return mr_use_wide ? name##_wide(__VA_ARGS__) : name##_kernel(0, __VA_ARGS__); }

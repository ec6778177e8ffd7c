/* The building blocks of the scanning kernels: tests of 64 bytes at once, with one result bit per byte.
 * Each reads exactly 64 bytes, and nothing here allocates or keeps a pointer.
 *
 * A kernel is written once, as an MR_KERNEL function whose first argument `wide` it passes to these
 * tests. MR_DISPATCH compiles it for AVX-512, for AVX2 and for any processor, and chooses among them at run time. */
#pragma once
#include <stdlib.h>

#include "bytes.h"

#define MR_KERNEL static inline __attribute__((always_inline))

enum { MR_PORTABLE, MR_AVX2, MR_AVX512 }; /* These are the values of `wide`. */

/* Returns the high bit of each byte of `word` that is in [low, low + span]; span < 128. */
static inline uint64_t mr_word_in_range(uint64_t word, uint8_t low, uint8_t span) {
    uint64_t lows = low * MR_ONES;
    uint64_t offset = ((word | MR_HIGHS) - (lows & ~MR_HIGHS)) ^ ((word ^ ~lows) & MR_HIGHS);
    return ~(((offset & ~MR_HIGHS) + (127 - span) * MR_ONES) | offset) & MR_HIGHS;
}

static inline uint64_t mr_range_portable(const uint8_t *p, uint8_t low, uint8_t span) {
    uint64_t mask = 0;
    for (int i = 0; i < 64; i += 8)
        mask |= mr_pack_high_bits(mr_word_in_range(mr_load64(p + i), low, span)) << i;
    return mask;
}

static inline uint64_t mr_parity_portable(uint64_t bits) {
    for (int shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
    return bits;
}

#if defined(__x86_64__)
#include <immintrin.h>
#define MR_WIDE __attribute__((target("avx2,bmi,bmi2,popcnt,pclmul")))
#define MR_WIDEST __attribute__((target("avx2,bmi,bmi2,popcnt,pclmul,avx512f,avx512bw,avx512vbmi2")))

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

MR_WIDE static inline uint64_t mr_parity_wide(uint64_t bits) {
    return (uint64_t)_mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)bits), _mm_set1_epi8(-1), 0));
}

MR_WIDEST static inline uint64_t mr_range_widest(const uint8_t *p, uint8_t low, uint8_t span) {
    const __m512i bytes = _mm512_loadu_si512(p), lows = _mm512_set1_epi8((char)low);
    if (span == 0) return _mm512_cmpeq_epi8_mask(bytes, lows);
    return _mm512_cmple_epu8_mask(_mm512_sub_epi8(bytes, lows), _mm512_set1_epi8((char)span));
}

MR_WIDEST static inline size_t mr_list_bits_widest(uint64_t mask, uint32_t base, uint32_t *out) {
    const __m512i places = _mm512_setr_epi64(0x0706050403020100, 0x0f0e0d0c0b0a0908, 0x1716151413121110,
                                             0x1f1e1d1c1b1a1918, 0x2726252423222120, 0x2f2e2d2c2b2a2928,
                                             0x3736353433323130, 0x3f3e3d3c3b3a3938);
    const size_t count = (size_t)__builtin_popcountll(mask);
    __m512i listed = _mm512_maskz_compress_epi8(mask, places);
    for (size_t done = 0; done < 32 || done < count; done += 16) {
        const __m512i sixteen = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(listed));
        _mm512_storeu_si512(out + done, _mm512_add_epi32(sixteen, _mm512_set1_epi32((int)base)));
        listed = _mm512_alignr_epi32(listed, listed, 4);
    }
    return count;
}

static inline int mr_widest_here(void) {
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") || !__builtin_cpu_supports("pclmul"))
        return MR_PORTABLE;
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi2") ? MR_AVX512 : MR_AVX2;
}
#else
#define MR_WIDE
#define MR_WIDEST
#define mr_widest_here() MR_PORTABLE
#define mr_parity_wide mr_parity_portable
#define mr_range_wide mr_range_portable
#define mr_range_widest mr_range_portable
#define mr_list_bits_widest(mask, base, out) 0
#endif

static int mr_use_wide; /* It is set once, when the module loads. */

__attribute__((constructor)) static void mr_choose_kernels(void) {
    const char *choice = getenv("MRENGINE_KERNELS");
    mr_use_wide = mr_widest_here();
    if (choice && !strcmp(choice, "portable")) mr_use_wide = MR_PORTABLE;
    if (choice && !strcmp(choice, "avx2") && mr_use_wide) mr_use_wide = MR_AVX2;
}

/* Returns a bit for each byte that is in [low, low + span]; span < 128. */
MR_KERNEL uint64_t mr_in_range(int wide, const uint8_t *p, uint8_t low, uint8_t span) {
    if (wide == MR_AVX512) return mr_range_widest(p, low, span);
    return wide ? mr_range_wide(p, low, span) : mr_range_portable(p, low, span);
}

MR_KERNEL uint64_t mr_equal_to(int wide, const uint8_t *p, uint8_t byte) { return mr_in_range(wide, p, byte, 0); }

/* Each bit becomes the parity of the bits up to it. */
MR_KERNEL uint64_t mr_running_parity(int wide, uint64_t bits) {
    return wide ? mr_parity_wide(bits) : mr_parity_portable(bits);
}

/* Returns a mask of a block's first `size` bytes, which leaves out what lies past the text's end. */
static inline uint64_t mr_first_bits(size_t size) { return size >= 64 ? ~(uint64_t)0 : ((uint64_t)1 << size) - 1; }

/* Writes `base` plus the position of each set bit, and returns how many. `out` needs room for 64. */
MR_KERNEL size_t mr_list_bits(int wide, uint64_t mask, uint32_t base, uint32_t *out, const int stride) {
    if (wide == MR_AVX512 && stride > 4) return mr_list_bits_widest(mask, base, out);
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
    MR_WIDEST __attribute__((flatten)) static type name##_widest parameters {                     \
        return name##_kernel(MR_AVX512, __VA_ARGS__);                                             \
    }                                                                                             \
    MR_WIDE __attribute__((flatten)) static type name##_wide parameters {                         \
        return name##_kernel(MR_AVX2, __VA_ARGS__);                                               \
    }                                                                                             \
    type name parameters {                                                                        \
        if (mr_use_wide == MR_AVX512) return name##_widest(__VA_ARGS__);                          \
        return mr_use_wide ? name##_wide(__VA_ARGS__) : name##_kernel(MR_PORTABLE, __VA_ARGS__);  \
    }

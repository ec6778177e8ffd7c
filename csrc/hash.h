/* Hashes of byte strings. Nothing here allocates or keeps a pointer. */
#pragma once
#include "bytes.h"

static inline uint64_t mr_fold_multiply(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Hashes two words. Which inputs collide depends on the two words of `seed`. */
static inline uint64_t mr_hash_words(uint64_t low, uint64_t high, const uint64_t *seed) {
    return mr_fold_multiply(mr_fold_multiply(low ^ seed[0], high ^ seed[1]), 0x9e3779b97f4a7c15u);
}

/* Hashes any number of bytes. Needs slack. */
static inline uint64_t mr_hash_bytes(const uint8_t *p, size_t size, const uint64_t *seed) {
    uint64_t state = seed[1] + size * 0x9e3779b97f4a7c15u;
    if (size < 16) {
        size_t head = size < 8 ? size : 8;
        return mr_hash_words(mr_load64(p) & mr_low_bytes(head),
                             (mr_load64(p + 8) & mr_low_bytes(size - head)) ^ state << 1, seed);
    }
    const uint8_t *last = p + size - 16;
    for (; p < last; p += 16) state = mr_fold_multiply(mr_load64(p) ^ seed[0], mr_load64(p + 8) ^ state);
    return mr_hash_words(mr_load64(last), mr_load64(last + 8) ^ state << 1 ^ state >> 63, seed);
}

/* Continues Hadoop's hash from `hash`. Each step is 31 * hash + byte, and the bytes are signed. */
static inline uint32_t mr_hadoop_hash(uint32_t hash, const uint8_t *p, size_t size) {
    for (size_t i = 0; i < size; i++) hash = 31 * hash + (uint32_t)(int8_t)p[i];
    return hash;
}

/* Sorting of segments (segment.h) by key. The caller owns all memory. */
#pragma once
#include "segment.h"

typedef struct {
    uint64_t prefix; /* It starts as mr_key_prefix of the key, and the sort overwrites it. */
    const uint8_t *segment;
} mr_entry;

/* Returns seven bytes of a key, and then how many bytes the key has (8 for more). Prefixes order as their keys do,
 * and equal prefixes mean equal keys unless they end in 8. Needs slack. */
static inline uint64_t mr_key_prefix(const uint8_t *key, size_t size) {
    size_t kept = size < 7 ? size : 7;
    return __builtin_bswap64(mr_load64(key) & mr_low_bytes(kept)) | (size < 8 ? size : 8);
}

/* Sorts fewer than 2^32 entries; equal keys keep their order. `spare` has room for as many.
 * Once *stop is set it returns soon, and the entries are then of no use. */
void mr_sort(mr_entry *entries, mr_entry *spare, size_t count, const volatile int *stop);

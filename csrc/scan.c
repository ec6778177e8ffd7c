#include "scan.h"

#include "lanes.h"

const char *mr_kernel_kind(void) { return mr_use_wide == MR_AVX512 ? "avx512" : mr_use_wide ? "avx2" : "portable"; }

MR_KERNEL size_t mr_find_bytes_kernel(int wide, const uint8_t *text, size_t *from, size_t size, uint8_t a,
                                      uint8_t b, uint32_t *positions, size_t limit) {
    size_t count = 0, at = *from;
    for (; at < size && count + 64 <= limit; at += 64) {
        uint64_t hits = mr_equal_to(wide, text + at, a) | mr_equal_to(wide, text + at, b);
        count += mr_list_bits(wide, hits & mr_first_bits(size - at), (uint32_t)at, positions + count, 4);
    }
    if (*from < size) *from = at < size ? at : size;
    return count;
}
MR_DISPATCH(size_t, mr_find_bytes,
            (const uint8_t *text, size_t *from, size_t size, uint8_t a, uint8_t b, uint32_t *positions, size_t limit),
            text, from, size, a, b, positions, limit)

/* Marks the spaces among 64 bytes. A word starts or ends wherever that mask differs from itself shifted by one. */
MR_KERNEL size_t mr_find_words_kernel(int wide, const uint8_t *text, size_t *from, size_t size, int unicode,
                                      uint32_t *edges, size_t limit) {
    size_t count = 0, at = *from;
    uint64_t after_space = 1, overhang = 0; /* `overhang` marks the rest of a space that began in the last block. */
    for (; at < size && count + 65 <= limit; at += 64) {
        const uint8_t *block = text + at;
        uint64_t inside = mr_first_bits(size - at);
        uint64_t spaces = mr_in_range(wide, block, 9, 4) | overhang | ~inside;
        overhang = 0;
        if (unicode) {
            spaces |= mr_in_range(wide, block, 0x1c, 4);
            uint64_t leads = (mr_equal_to(wide, block, 0xc2) | mr_in_range(wide, block, 0xe1, 2)) & inside;
            for (; leads; leads &= leads - 1) {
                int bit = __builtin_ctzll(leads);
                __uint128_t bytes = (((__uint128_t)1 << mr_space_size(block + bit, 1)) - 1) << bit;
                spaces |= (uint64_t)bytes;
                overhang |= (uint64_t)(bytes >> 64);
            }
        } else {
            spaces |= mr_equal_to(wide, block, ' ');
        }
        count += mr_list_bits(wide, spaces ^ (spaces << 1 | after_space), (uint32_t)at, edges + count, 16);
        after_space = spaces >> 63;
    }
    if (at >= size) {
        if (count % 2) edges[count++] = (uint32_t)size;
        *from = size;
    } else {
        *from = edges[(count - 1) / 2 * 2]; /* The last word may be cut short, so the next call takes it. */
        count--;
    }
    return count / 2;
}
MR_DISPATCH(size_t, mr_find_words,
            (const uint8_t *text, size_t *from, size_t size, int unicode, uint32_t *edges, size_t limit),
            text, from, size, unicode, edges, limit)

MR_KERNEL size_t mr_find_any_far_kernel(int wide, const uint8_t *text, size_t size, uint8_t a, uint8_t b, uint8_t c,
                                        uint8_t d) {
    for (size_t at = 0; at < size; at += 64) {
        const uint8_t *block = text + at;
        uint64_t hits = mr_equal_to(wide, block, a) | mr_equal_to(wide, block, b) |
                        mr_equal_to(wide, block, c) | mr_equal_to(wide, block, d);
        hits &= mr_first_bits(size - at);
        if (hits) return at + (size_t)__builtin_ctzll(hits);
    }
    return size;
}
MR_DISPATCH(size_t, mr_find_any_far, (const uint8_t *text, size_t size, uint8_t a, uint8_t b, uint8_t c, uint8_t d),
            text, size, a, b, c, d)

MR_KERNEL size_t mr_count_line_ends_kernel(int wide, const uint8_t *text, size_t size) {
    size_t count = 0;
    uint64_t after_cr = 0;
    for (size_t at = 0; at < size; at += 64) {
        uint64_t cr = mr_equal_to(wide, text + at, '\r'), lf = mr_equal_to(wide, text + at, '\n');
        count += (size_t)__builtin_popcountll((cr | (lf & ~(cr << 1 | after_cr))) & mr_first_bits(size - at));
        after_cr = cr >> 63;
    }
    return count;
}
MR_DISPATCH(size_t, mr_count_line_ends, (const uint8_t *text, size_t size), text, size)

MR_KERNEL size_t mr_ascii_prefix_kernel(int wide, const uint8_t *text, size_t size) {
    for (size_t at = 0; at < size; at += 64) {
        uint64_t high = mr_in_range(wide, text + at, 0x80, 127) & mr_first_bits(size - at);
        if (high) return at + (size_t)__builtin_ctzll(high);
    }
    return size;
}
MR_DISPATCH(size_t, mr_ascii_prefix, (const uint8_t *text, size_t size), text, size)

/* Returns the start of the character that lacks a byte at `at`. */
static inline size_t start_before(const uint8_t *text, size_t at) {
    do at--;
    while ((text[at] & 0xc0) == 0x80);
    return at;
}

/* Checks 64 bytes at a time: each first byte marks the continuation bytes that it wants, and those marks must equal
 * the continuation bytes that are there. */
MR_KERNEL size_t mr_utf8_prefix_kernel(int wide, const uint8_t *text, size_t size) {
    uint64_t overhang = 0; /* These are the bytes that the last block wants of this one. */
    size_t at = 0;
    for (; at < size; at += 64) {
        const uint8_t *block = text + at;
        const uint64_t inside = mr_first_bits(size - at), high = mr_in_range(wide, block, 0x80, 127) & inside;
        if (wide != MR_AVX512 && !(high | overhang)) continue; /* With AVX-512 the branch costs more than it saves. */
        const uint64_t tails = mr_in_range(wide, block, 0x80, 0x3f) & inside;
        const uint64_t two = mr_in_range(wide, block, 0xc2, 0xdf - 0xc2) & inside;
        uint64_t wanted = two << 1 | overhang, bad = high & ~(tails | two);
        overhang = two >> 63;
        if (bad) {
            const uint64_t three = mr_in_range(wide, block, 0xe0, 0xf) & inside;
            const uint64_t four = mr_in_range(wide, block, 0xf0, 4) & inside, longer = three | four;
            /* Overlong forms, surrogates, and code points past U+10FFFF show in the second byte. */
            const uint64_t low = mr_in_range(wide, block + 1, 0x80, 0x1f);
            const uint64_t lowest = mr_in_range(wide, block + 1, 0x80, 0xf);
            bad &= ~longer | (mr_equal_to(wide, block, 0xe0) & low) | (mr_equal_to(wide, block, 0xed) & ~low) |
                   (mr_equal_to(wide, block, 0xf0) & lowest) | (mr_equal_to(wide, block, 0xf4) & ~lowest);
            wanted |= longer << 1 | longer << 2 | four << 3;
            overhang |= longer >> 63 | longer >> 62 | four >> 61;
        }
        if ((bad |= wanted ^ tails)) {
            const int bit = __builtin_ctzll(bad);
            return wanted >> bit & 1 ? start_before(text, at + (size_t)bit) : at + (size_t)bit;
        }
    }
    return overhang ? start_before(text, at) : size;
}
MR_DISPATCH(size_t, mr_utf8_prefix, (const uint8_t *text, size_t size), text, size)

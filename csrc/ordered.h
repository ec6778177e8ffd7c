/* Doubles as bytes whose memcmp order is their order, and which are few for round numbers.
 *
 * The double's bits, and then a flag that means "a little more than this", go seven to a byte. A byte's lowest bit says
 * whether another follows, and trailing zero bits are left out. Nothing here allocates or keeps a pointer. */
#pragma once
#include "bytes.h"

#define MR_ORDERED_SIZE 10 /* No double takes more bytes, and one with the flag takes just that many. */
#define MR_SIGN ((uint64_t)1 << 63)

/* Both zeros are one number, and so are all NaNs, after the others. Needs room for MR_ORDERED_SIZE; returns the size. */
static inline size_t mr_put_ordered(uint8_t *p, double number, int more) {
    const uint64_t bits = number != number ? (uint64_t)0x7ff8 << 48 : mr_double_bits(number);
    const uint64_t word = bits & MR_SIGN ? MR_SIGN - (bits ^ MR_SIGN) : MR_SIGN + bits;
    const size_t size = more ? MR_ORDERED_SIZE : (size_t)(70 - __builtin_ctzll(word)) / 7;
    uint64_t spread = word >> 8;
    spread = (spread & 0x000000000fffffff) | (spread & 0x00fffffff0000000) << 4;
    spread = (spread & 0x00003fff00003fff) | (spread & 0x0fffc0000fffc000) << 2;
    spread = (spread & 0x007f007f007f007f) | (spread & 0x3f803f803f803f80) << 1;
    mr_store_be64(p, spread << 1 | (uint64_t)0x0101010101010100 << 8 * (size < 8 ? 8 - size : 0) | (size > 8));
    p[8] = ((uint8_t)word & 0xfe) | (size > 9);
    p[9] = (uint8_t)(word << 7 | (more != 0) << 6);
    return size;
}

/* Returns the size. `mask` is 0xff if the bytes are inverted, and else 0. Needs slack. */
static inline size_t mr_get_ordered(const uint8_t *p, uint8_t mask, double *number, int *more) {
    const uint64_t bytes = mr_load_be64(p) ^ mask * MR_ONES, lasts = ~bytes & MR_ONES;
    size_t size = lasts ? 1 + (size_t)__builtin_clzll(lasts) / 8 : 8;
    uint64_t word = (bytes & ~MR_ONES & ~(uint64_t)0 << (64 - 8 * size)) >> 1;
    word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
    word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
    word = ((word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4) << 8;
    *more = 0;
    if (!lasts) {
        const uint8_t ninth = p[8] ^ mask, tenth = ninth & 1 ? p[9] ^ mask : 0;
        word |= (uint64_t)((ninth & 0xfe) | tenth >> 7);
        size = 9 + (ninth & 1);
        *more = tenth >> 6 & 1;
    }
    *number = mr_bits_double(word & MR_SIGN ? word ^ MR_SIGN : (MR_SIGN - word) | MR_SIGN);
    return size;
}

/* Doubles as bytes whose memcmp order is their order, and which are few for round numbers.
 *
 * The double's bits, and then a flag that means "a little more than this", go seven to a byte. A byte's lowest bit says
 * whether another follows, and trailing zero bits are left out. Nothing here allocates or keeps a pointer. */
#pragma once
#include "bytes.h"

#define MR_ORDERED_SIZE 10 /* at most; with the flag, always */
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
    mr_store_be64(p, spread << 1 | 0x0101010101010101);
    p[8] = (uint8_t)word | 1;
    p[9] = (uint8_t)(word << 7 | (more != 0) << 6);
    p[size - 1] &= 0xfe;
    return size;
}

/* Returns the size. `mask` is 0xff if the bytes are inverted, and else 0. */
static inline size_t mr_get_ordered(const uint8_t *p, uint8_t mask, double *number, int *more) {
    uint64_t word = 0;
    size_t size = 0;
    uint8_t byte;
    do {
        byte = p[size] ^ mask;
        word |= (uint64_t)(byte & 0xfe) << 56 >> 7 * size;
    } while (++size < MR_ORDERED_SIZE && byte & 1);
    *more = size == MR_ORDERED_SIZE && byte & 0x40;
    *number = mr_bits_double(word & MR_SIGN ? word ^ MR_SIGN : (MR_SIGN - word) | MR_SIGN);
    return size;
}

/* Code points as UTF-8 in which surrogates pass. Nothing here allocates or keeps a pointer. */
#pragma once
#include "bytes.h"

/* Needs room for four bytes, and returns the position after the character. */
static inline uint8_t *mr_put_utf8(uint8_t *p, uint32_t code) {
    if (code < 0x80) {
        *p = (uint8_t)code;
        return p + 1;
    }
    const int size = 2 + (code >= 0x800) + (code >= 0x10000);
    const uint32_t groups = code >> 18 | (code >> 4 & 0x3f00) | (code << 10 & 0x3f0000) | (code << 24 & 0x3f000000);
    mr_store32(p, (groups | 0x80808080u) >> (32 - 8 * size) | (0xff00 >> size & 0xff));
    return p + size;
}

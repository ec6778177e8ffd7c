/* Kernels that scan text. All need slack (bytes.h), and sizes under 4 GB where they write positions.
 * None allocates or keeps a pointer, so any thread may call them. */
#pragma once
#include "sixteen.h"

/* Names the kernels that are in use, in static text. MRENGINE_KERNELS=portable or avx2 chooses narrower ones. */
const char *mr_kernel_kind(void);

/* Writes the position of each byte of text[*from, size) that equals `a` or `b`, and returns how many.
 * Stops before `limit` (at least 64) could be passed, and moves *from to where it stopped. */
size_t mr_find_bytes(const uint8_t *text, size_t *from, size_t size, uint8_t a, uint8_t b,
                     uint32_t *positions, size_t limit);

/* Writes the start and the end of each word of text[*from, size), and returns how many words.
 * Stops before `limit` edges (at least 128) could be passed, and moves *from to where to go on.
 * With `unicode` the text is UTF-8 and the words are those of str.split(), else those of bytes.split(). */
size_t mr_find_words(const uint8_t *text, size_t *from, size_t size, int unicode, uint32_t *edges, size_t limit);

/* Both return the position of the first byte that is `a`, `b`, `c` or `d`, or `size` if there is none. mr_find_any
 * tries the first 16 bytes inline. */
size_t mr_find_any_far(const uint8_t *text, size_t size, uint8_t a, uint8_t b, uint8_t c, uint8_t d);
static inline size_t mr_find_any(const uint8_t *text, size_t size, uint8_t a, uint8_t b, uint8_t c, uint8_t d) {
    const uint32_t hits = mr_any_of(text, a, b, c, d) | (size <= 16 ? 1u << size : 0);
    return hits ? (size_t)__builtin_ctz(hits) : 16 + mr_find_any_far(text + 16, size - 16, a, b, c, d);
}

/* Returns where a separator of one byte or more first stands whole in the text, or `size` if it does not. */
static inline size_t mr_find_separator(const uint8_t *text, size_t size, const uint8_t *separator, size_t length) {
    for (size_t at = 0;; at++) {
        at += mr_find_any(text + at, size - at, *separator, *separator, *separator, *separator);
        if (length > size - at) return size;
        if (length == 1 || !memcmp(text + at, separator, length)) return at;
    }
}

/* Returns how many line ends there are: LF, CRLF and lone CR. */
size_t mr_count_line_ends(const uint8_t *text, size_t size);

/* These return the length of the longest prefix that is ASCII, or that is whole characters of strict UTF-8. */
size_t mr_ascii_prefix(const uint8_t *text, size_t size);
size_t mr_utf8_prefix(const uint8_t *text, size_t size);

/* Returns the length of the white space character at `p`, or 0. `unicode` is as for mr_find_words. */
static inline size_t mr_space_size(const uint8_t *p, int unicode) {
    if (*p < 0x80) return *p == ' ' || (*p >= 9 && *p <= 13) || (unicode && *p >= 0x1c && *p <= 0x1f);
    if (!unicode) return 0;
    if (*p == 0xc2) return p[1] == 0x85 || p[1] == 0xa0 ? 2 : 0;
    uint32_t bytes = __builtin_bswap32(mr_load32(p)) >> 8;
    return (bytes >= 0xe28080 && bytes <= 0xe2808a) || bytes == 0xe19a80 || bytes == 0xe280a8 ||
           bytes == 0xe280a9 || bytes == 0xe280af || bytes == 0xe2819f || bytes == 0xe38080 ? 3 : 0;
}

/* A segment is one key with some of its values. Sort buffers and runs are sequences of segments:
 * four varints (key size, spelling size, values size, count), then those three byte strings.
 * The structs borrow the bytes that they point to. */
#pragma once
#include "bytes.h"

#define MR_MAX_HEADER (4 * MR_MAX_VARINT)

typedef struct {
    const uint8_t *data; /* The memcmp order of these bytes is the order of the keys. */
    size_t size;
    const uint8_t *spelling; /* This is the key as the user wrote it, if `data` alone would not give it back. */
    size_t spelling_size;
} mr_key;

typedef struct {
    mr_key key;
    const uint8_t *values; /* They are encoded back to back. No bytes at all stand for `count` times None. */
    size_t values_size;
    uint64_t count; /* The segment holds this many of the mapper's values, or was folded from as many. */
} mr_segment;

/* Returns the position after the segment. Reads only the header; needs slack. */
static inline const uint8_t *mr_read_segment(const uint8_t *p, mr_segment *segment) {
    uint64_t key_size = p[0], spelling_size = p[1], values_size = p[2], count = p[3];
    if (mr_likely(!(mr_load32(p) & 0x80808080u))) {
        p += 4;
    } else {
        p = mr_get_varint(mr_get_varint(p, &key_size), &spelling_size);
        p = mr_get_varint(mr_get_varint(p, &values_size), &count);
    }
    *segment = (mr_segment){{p, key_size, p + key_size, spelling_size},
                            p + key_size + spelling_size, values_size, count};
    return segment->values + values_size;
}

/* Writes at most MR_MAX_HEADER bytes and returns the position after them. */
static inline uint8_t *mr_write_header(uint8_t *p, size_t key_size, size_t spelling_size,
                                       size_t values_size, uint64_t count) {
    if (mr_likely((key_size | spelling_size | values_size | count) < 0x80)) {
        mr_store32(p, (uint32_t)(key_size | spelling_size << 8 | values_size << 16 | count << 24));
        return p + 4;
    }
    p = mr_put_varint(mr_put_varint(p, key_size), spelling_size);
    return mr_put_varint(mr_put_varint(p, values_size), count);
}

/* Returns the most bytes that mr_write_segment can need, apart from its prefix. */
static inline size_t mr_segment_bound(const mr_segment *segment) {
    return MR_MAX_HEADER + segment->key.size + segment->key.spelling_size + segment->values_size;
}

/* Writes the segment with `prefix` before its key, and returns the position after it. Needs slack. */
static inline uint8_t *mr_write_segment(uint8_t *p, const mr_segment *segment, const uint8_t *prefix,
                                        size_t prefix_size) {
    const mr_key key = segment->key;
    const size_t values_size = segment->values_size;
    p = mr_write_header(p, prefix_size + key.size, key.spelling_size, values_size, segment->count);
    if (prefix_size) mr_copy(p, prefix, prefix_size);
    p += prefix_size;
    mr_copy(p, key.data, key.size);
    p += key.size;
    if (key.spelling_size) mr_copy(p, key.spelling, key.spelling_size);
    p += key.spelling_size;
    if (values_size) mr_copy(p, segment->values, values_size);
    return p + values_size;
}

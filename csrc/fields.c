#include "fields.h"

#include "lanes.h"

typedef uint32_t eight_positions __attribute__((vector_size(32)));

static eight_positions bits_of_byte[256]; /* It lists each byte's set bits, and is filled when the module loads. */

__attribute__((constructor)) static void list_bits_of_bytes(void) {
    for (int byte = 0; byte < 256; byte++)
        for (int bit = 0, count = 0; bit < 8; bit++)
            if (byte >> bit & 1) bits_of_byte[byte][count++] = (uint32_t)bit;
}

/* Does what mr_list_bits does, in a time that does not depend on the mask. That suits masks with many bits. */
MR_KERNEL size_t list_dense_bits(int wide, uint64_t mask, uint32_t base, uint32_t *out) {
    if (wide == MR_AVX512) return mr_list_bits_widest(mask, base, out);
    eight_positions start = {0};
    size_t count = 0;
    start += base;
#pragma GCC unroll 8
    for (int i = 0; i < 64; i += 8) {
        uint8_t byte = (uint8_t)(mask >> i);
        eight_positions positions = bits_of_byte[byte] + start;
        memcpy(out + count, &positions, sizeof positions);
        count += (size_t)__builtin_popcount(byte);
        start += 8;
    }
    return count;
}

/* `firsts` marks where a long separator's first byte occurs. Returns those of its bits at which the whole separator
 * stands. *free_from is where the last separator ended, so that two never overlap. */
static uint64_t whole_separators(uint64_t firsts, const uint8_t *text, size_t at, size_t size,
                                 const mr_dialect *dialect, size_t *free_from) {
    uint64_t whole = 0;
    for (; firsts; firsts &= firsts - 1) {
        size_t start = at + (size_t)__builtin_ctzll(firsts), end = start + dialect->separator_size;
        if (start >= *free_from && end <= size && !memcmp(text + start, dialect->separator, end - start)) {
            whole |= firsts & -firsts;
            *free_from = end;
        }
    }
    return whole;
}

/* Returns a bit for each byte that follows an escape which is not itself escaped. *carry passes that bit on to the
 * first byte of the next block. */
static inline uint64_t escaped_bytes(uint64_t escapes, uint64_t *carry) {
    uint64_t escaped = *carry;
    *carry = 0;
    while ((escapes &= ~escaped)) {
        const uint64_t first = escapes & -escapes;
        escaped |= first << 1;
        *carry = first >> 63;
        escapes ^= first;
    }
    return escaped;
}

/* Finds fields 64 bytes at a time, with no branch for each byte. Every mask has one bit for each byte.
 * 1. Mark the line ends, separators and quotes. Unmark those that are escaped.
 * 2. Take the quotes in turn to open and close: their running parity marks the quoted bytes. If a quote would open
 *    in the middle of a field, it is an ordinary byte, so unmark it and repeat this step.
 * 3. Note the signs of stray quotes, by which the caller decides whether to look closer.
 * 4. The separators and line ends outside quotes end the fields. List them, and count them up to each row's end.
 * `in_quotes`, `may_open` and the `after_` variables carry the state of a block's last byte into the next block.
 * `is_rare` is a constant in each of two copies, so that the usual dialects pay nothing for escapes and long
 * separators. */
MR_KERNEL size_t find_fields(int wide, int is_rare, const uint8_t *text, size_t size, const mr_dialect *dialect,
                             int inside, uint32_t *ends, uint32_t *totals, mr_quote_signs *signs) {
    const uint8_t separator = dialect->separator[0], quote = dialect->quote, escape = dialect->escape;
    size_t fields = 0, rows = 0, free_from = 0;
    uint64_t in_quotes = inside ? ~(uint64_t)0 : 0, after_cr = 0, may_open = 1, after_quote = 0, after_escape = 0;
    uint64_t misquoted = 0, quoted_line_ends = 0;
    size_t max_separators = 0, earlier_separators = 0;
    for (size_t at = 0; at < size; at += 64) {
        const uint8_t *block = text + at;
        uint64_t cr = mr_equal_to(wide, block, '\r'), lf = mr_equal_to(wide, block, '\n');
        uint64_t separators = mr_equal_to(wide, block, separator);
        uint64_t quotes = quote ? mr_equal_to(wide, block, quote) : 0;
        if (is_rare && escape) {
            const uint64_t active = ~escaped_bytes(mr_equal_to(wide, block, escape), &after_escape);
            cr &= active, lf &= active, separators &= active, quotes &= active;
        } else if (is_rare) {
            separators = whole_separators(separators, text, at, size, dialect, &free_from);
        }
        uint64_t breaks = separators | cr | lf, quoted = in_quotes;
        while (quotes) {
            quoted = mr_running_parity(wide, quotes) ^ in_quotes;
            uint64_t stray = quotes & quoted & ~((breaks | quotes) << 1 | may_open);
            if (mr_likely(!stray)) break;
            quotes ^= stray & -stray;
            quoted = in_quotes;
        }
        if (quotes | quoted | after_quote) {
            const uint64_t closing = quotes & ~quoted;
            misquoted |= (closing << 1 | after_quote) & ~(breaks | quotes) & mr_first_bits(size - at);
            after_quote = closing >> 63;
            quoted_line_ends |= (cr | lf) & quoted;
            /* The bound counts all the quoted separators of each block that a field touches. */
            const size_t here = (size_t)__builtin_popcountll(separators & quoted), sum = earlier_separators + here;
            max_separators = sum > max_separators ? sum : max_separators;
            earlier_separators = breaks & ~quoted ? here : sum;
        }
        in_quotes = (uint64_t)((int64_t)quoted >> 63);
        may_open = (breaks | quotes) >> 63;

        uint64_t counted = ~quoted & mr_first_bits(size - at);
        uint64_t row_ends = (cr | (lf & ~(cr << 1 | after_cr))) & counted, marks = row_ends | (separators & counted);
        after_cr = cr >> 63;
        uint32_t *total = totals + rows;
        rows += (size_t)__builtin_popcountll(row_ends);
        do { /* As in mr_list_bits, it writes past the count. */
            for (int i = 0; i < 2; i++) {
                *total++ = (uint32_t)(fields + (size_t)__builtin_popcountll(marks & (row_ends ^ (row_ends - 1))));
                row_ends &= row_ends - 1;
            }
        } while (row_ends);
        fields += list_dense_bits(wide, marks, (uint32_t)at, ends + fields);
    }
    *signs = (mr_quote_signs){misquoted != 0, quoted_line_ends ? max_separators : 0};
    return rows;
}

MR_KERNEL size_t mr_find_fields_kernel(int wide, const uint8_t *text, size_t size, const mr_dialect *dialect,
                                       int inside, uint32_t *ends, uint32_t *totals, mr_quote_signs *signs) {
    if (dialect->escape || dialect->separator_size > 1)
        return find_fields(wide, 1, text, size, dialect, inside, ends, totals, signs);
    return find_fields(wide, 0, text, size, dialect, inside, ends, totals, signs);
}
MR_DISPATCH(size_t, mr_find_fields,
            (const uint8_t *text, size_t size, const mr_dialect *dialect, int inside, uint32_t *ends, uint32_t *totals,
             mr_quote_signs *signs),
            text, size, dialect, inside, ends, totals, signs)

size_t mr_unquote(const uint8_t *field, size_t size, uint8_t *out) {
    const uint8_t *p = field + 1, *end = field + size, *quote;
    uint8_t *to = out;
    while ((quote = memchr(p, '"', (size_t)(end - p)))) {
        memcpy(to, p, (size_t)(quote - p));
        to += quote - p;
        p = quote + 1;
        if (p == end || *p != '"') break;
        *to++ = *p++;
    }
    memcpy(to, p, (size_t)(end - p));
    return (size_t)(to - out) + (size_t)(end - p);
}

/* Kernels that cut delimited text into rows and fields. All need slack (bytes.h) and sizes under 4 GB.
 * None allocates or keeps a pointer, so any thread may call them.
 *
 * Quoting is that of Python's csv module: a quote opens only at a field's start, two in a quoted field stand for
 * one, and whatever follows the closing quote belongs to the field as it is. An escape, inside quotes or not, makes
 * the next byte an ordinary one. */
#pragma once
#include "bytes.h"

typedef struct {
    const uint8_t *separator; /* It has no line end in it, and is one byte if there is a quote or an escape. */
    size_t separator_size;
    uint8_t quote, escape; /* Each is 0 if the dialect has none. */
} mr_dialect;

/* These are the signs of stray quotes in a text. None is missed, but the bound may be too high. */
typedef struct {
    int misquoted; /* Some field goes on after its closing quote. */
    size_t max_separators; /* No field that holds a line end holds more separators than this. */
} mr_quote_signs;

/* Writes to `ends` where each field of `text` ends, and to `totals` how many fields there are up to the end of each
 * row. Returns the number of rows, which end at LF, CRLF or CR. Both arrays need room for size + 64 numbers.
 * The text starts at a row's start or, with `inside`, in a quoted field. */
size_t mr_find_fields(const uint8_t *text, size_t size, const mr_dialect *dialect, int inside, uint32_t *ends,
                      uint32_t *totals, mr_quote_signs *signs);

/* Writes what a field that starts with '"' stands for, and returns its size, which is less than `size`.
 * It knows no other quote and no escape. */
size_t mr_unquote(const uint8_t *field, size_t size, uint8_t *out);

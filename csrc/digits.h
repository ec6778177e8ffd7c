/* Prints numbers as Python's repr does. Each function needs room for MR_NUMBER_ROOM bytes, of which it may write
 * more than the size that it returns. None allocates or keeps a pointer, and none depends on the locale. */
#pragma once
#include "bytes.h"

#define MR_NUMBER_ROOM 64

/* Returns 0 unless the number is zero or from 0.0001 up to 2^53 in magnitude. The caller then asks Python. */
size_t mr_spell_float(uint8_t *out, double number);

/* Returns the eight digits of a number below 10^8, each as a byte from 0 to 9. The first digit is in the lowest
 * byte. */
static inline uint64_t mr_eight_digits(uint32_t number) {
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007fu;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000fu;
    return tens | (twos - 10 * tens) << 8;
}

/* Returns how many digits a number below 10^8 has. It does not use mr_eight_digits, so the processor can start on
 * the next field before the digits are ready. */
static inline int mr_count_digits(uint32_t number) {
    static const uint32_t tens[] = {0, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    const int at_least = (32 - __builtin_clz(number | 1)) * 1233 >> 12;
    return at_least + (number >= tens[at_least]);
}

static inline size_t mr_spell_int(uint8_t *out, int64_t number) {
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    uint32_t later[2];
    int count = 0;
    uint8_t *p = out + (number < 0);
    *out = '-';
    for (; rest >= 100000000; rest /= 100000000) later[count++] = (uint32_t)(rest % 100000000);
    const int size = mr_count_digits((uint32_t)rest);
    mr_store64(p, (mr_eight_digits((uint32_t)rest) | MR_ZEROS) >> (64 - 8 * size));
    for (p += size; count; p += 8) mr_store64(p, mr_eight_digits(later[--count]) | MR_ZEROS);
    return (size_t)(p - out);
}

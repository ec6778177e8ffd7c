#include "numbers.h"

#include <stdio.h>
#include <stdlib.h>

#define SURE_DIGITS 19 /* Any number of that many digits fits in 64 bits. */
#define MAX_DIGITS 100

static const double TENS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                              1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* Moves *p and *end past the spaces around a number and its sign, and returns whether that is a minus. */
static inline int take_sign(const uint8_t **p, const uint8_t **end) {
    while (*p < *end && **p == ' ') ++*p;
    while (*p < *end && (*end)[-1] == ' ') --*end;
    int negative = *p < *end && **p == '-';
    *p += negative | (*p < *end && **p == '+');
    return negative;
}

/* Appends the digits at `p` to *value, which may wrap round, and returns where they end. */
static inline const uint8_t *take_digits(const uint8_t *p, const uint8_t *end, uint64_t *value) {
    static const uint32_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    for (size_t count = 8; count == 8 && p < end; p += count) {
        const uint64_t word = mr_load64(p) ^ MR_ZEROS, others = mr_non_digits(word);
        count = others ? (size_t)__builtin_ctzll(others) / 8 : 8;
        if (count > (size_t)(end - p)) count = (size_t)(end - p);
        *value = *value * powers[count] + mr_join_digits(word << (32 - 4 * count) << (32 - 4 * count));
    }
    return p;
}

int mr_parse_any_int(const uint8_t *text, size_t size, int64_t *number) {
    const uint8_t *p = text, *end = text + size;
    uint64_t negative = (uint64_t)take_sign(&p, &end), value = 0;
    if (p == end || end - p > SURE_DIGITS || take_digits(p, end, &value) != end) return 0;
    if (value > (uint64_t)INT64_MAX + negative) return 0;
    *number = (int64_t)(negative ? -value : value);
    return 1;
}

/* Returns the double nearest to digits / 10^power; digits > 0, and 0 <= power <= 27, so that 5^power fits in 64
 * bits. The quotient has ten bits to spare, and the last says whether there was a remainder, so it is rounded only
 * once. */
static double divide_exactly(uint64_t digits, int power) {
    uint64_t fives = 1;
    for (int i = 0; i < power; i++) fives *= 5;
    int up = __builtin_clzll(digits), down = __builtin_clzll(fives);
    __uint128_t dividend = (__uint128_t)(digits << up) << 63;
    uint64_t divisor = fives << down, quotient = (uint64_t)(dividend / divisor);
    quotient |= (__uint128_t)quotient * divisor != dividend;
    return (double)quotient * mr_bits_double((uint64_t)(1023 + down - up - 63 - power) << 52);
}

/* strtod rounds correctly. It gets no decimal point, which is all that the locale could change. */
static double by_library(const uint8_t *p, const uint8_t *end, int exponent) {
    char spelled[MAX_DIGITS + 16], *to = spelled;
    for (; p < end; p++)
        if (*p != '.') *to++ = (char)*p;
    snprintf(to, 16, "e%d", exponent);
    return strtod(spelled, NULL);
}

int mr_parse_any_float(const uint8_t *text, size_t size, double *number) {
    const uint8_t *start = text, *end = text + size;
    uint64_t negative = (uint64_t)take_sign(&start, &end), digits = 0;
    if (end - start > MAX_DIGITS) return 0;
    const uint8_t *p = take_digits(start, end, &digits);
    int count = (int)(p - start), exponent = 0;
    if (p < end && *p == '.') {
        const uint8_t *fraction = p + 1;
        p = take_digits(fraction, end, &digits);
        exponent = (int)(fraction - p);
        count -= exponent;
    }
    if (!count) return 0;
    const uint8_t *last = p;
    if (p < end) {
        uint64_t power = 0;
        if ((*p++ | 0x20) != 'e' || p == end) return 0;
        int down = *p == '-';
        p += down || *p == '+';
        if (p == end || end - p > 6 || take_digits(p, end, &power) != end) return 0;
        exponent += down ? -(int)power : (int)power;
    }
    for (p = start; count > SURE_DIGITS && (*p == '0' || *p == '.'); p++) count -= *p == '0';

    /* Take the first exact way: one operation on two exact doubles, a division of integers, or the C library. */
    double value;
    if (count <= SURE_DIGITS && digits <= (uint64_t)1 << 53 && exponent >= -22 && exponent <= 22)
        value = exponent < 0 ? (double)(int64_t)digits / TENS[-exponent] : (double)(int64_t)digits * TENS[exponent];
    else if (count <= SURE_DIGITS && digits && exponent >= -27 && exponent <= 0)
        value = divide_exactly(digits, -exponent);
    else
        value = by_library(start, last, exponent);
    *number = mr_bits_double(mr_double_bits(value) | negative << 63);
    return 1;
}

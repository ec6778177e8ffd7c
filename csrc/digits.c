/* Prints doubles from 0.0001 up to 2^53. In that range a double times a power of ten fits in 128 bits, so finding
 * the shortest digits needs no large table. */
#include "digits.h"

static const uint64_t FIVES[] = {1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125};

/* The numbers in (low, high] all read back as the double. They count in units of `unit`, with `decimals` decimals. */
typedef struct {
    uint64_t low, high, unit;
    int decimals;
} candidates;

static inline void drop_decimals(candidates *all, int count, uint64_t power) {
    if (all->decimals >= count && all->high / power > all->low / power)
        *all = (candidates){all->low / power, all->high / power, all->unit * power, all->decimals - count};
}

/* Returns the digits of the shortest decimal that reads back as the double with these bits. Of several, it takes the
 * nearest.
 * 1. Scale the double, and the midpoints to its two neighbours, to integers of 17 or 18 digits.
 * 2. Drop as many decimals as still leave a number between the midpoints.
 * 3. If more than one number is left, choose the nearest, with ties to even. */
static uint64_t shortest(uint64_t bits, int *decimals) {
    const uint64_t fraction = bits & (((uint64_t)1 << 52) - 1), odd = fraction & 1;
    const int exponent = (int)(bits >> 52) - 1023;
    const int scale = 16 - (exponent * 1233 >> 12), shift = 54 - exponent - scale; /* 1233 / 4096 is log10(2). */
    const uint64_t fives = FIVES[scale / 2] * FIVES[scale - scale / 2];
    const __uint128_t exact = (__uint128_t)((fraction | (uint64_t)1 << 52) << 2) * fives;
    candidates all = {(uint64_t)((exact - (fraction ? 2 : 1) * fives - !odd) >> shift),
                      (uint64_t)((exact + 2 * fives - odd) >> shift), 1, scale};
    drop_decimals(&all, 16, 10000000000000000u);
    drop_decimals(&all, 8, 100000000);
    drop_decimals(&all, 4, 10000);
    drop_decimals(&all, 2, 100);
    drop_decimals(&all, 1, 10);
    *decimals = all.decimals;
    if (all.high == all.low + 1) return all.high;
    const uint64_t below = (uint64_t)(exact >> shift) / all.unit;
    const __uint128_t middle = (__uint128_t)((2 * below + 1) * all.unit) << (shift - 1);
    const uint64_t nearest = below + (exact > middle || (exact == middle && below & 1));
    return nearest <= all.low ? all.low + 1 : nearest > all.high ? all.high : nearest;
}

/* This is a quick way for prices and measurements, which have few decimals. A number of up to 15 digits that reads
 * back as the double is its shortest form. Returns 0 if six decimals are not enough. */
static inline size_t spell_short(uint8_t *out, double magnitude) {
    const int64_t millionths = (int64_t)(magnitude * 1e6 + 0.5);
    if ((double)millionths / 1e6 != magnitude) return 0;
    const size_t whole = mr_spell_int(out, (int64_t)((uint64_t)millionths / 1000000));
    const uint64_t decimals = mr_eight_digits((uint32_t)((uint64_t)millionths % 1000000)) >> 16;
    out[whole] = '.';
    mr_store64(out + whole + 1, decimals | MR_ZEROS);
    return whole + 9 - (size_t)__builtin_clzll(decimals | 1) / 8;
}

size_t mr_spell_float(uint8_t *out, double number) {
    const uint64_t bits = mr_double_bits(number) << 1 >> 1;
    if (bits && !(mr_bits_double(bits) >= 1e-4 && mr_bits_double(bits) < 0x1p53)) return 0;
    uint8_t *p = out + (mr_double_bits(number) >> 63);
    *out = '-';
    const size_t size = mr_bits_double(bits) < 1e9 ? spell_short(p, mr_bits_double(bits)) : 0;
    if (size) return (size_t)(p - out) + size;
    int decimals;
    uint64_t digits = shortest(bits, &decimals);
    uint8_t padded[8 + 2 * MR_NUMBER_ROOM] = "00000000";
    if (!decimals) digits *= 10, decimals = 1;
    const int count = (int)mr_spell_int(padded + 8, (int64_t)digits), whole = count > decimals ? count - decimals : 1;
    const uint8_t *point = padded + 8 + count - decimals;
    memcpy(p, point - whole, 16);
    p[whole] = '.';
    memcpy(p + whole + 1, point, 24);
    return (size_t)(p + whole + 1 + decimals - out);
}

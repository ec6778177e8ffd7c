/* An exact sum of 64-bit integers and doubles, which therefore does not depend on their order. The caller owns the
 * struct; all zero bytes are an empty sum.
 *
 * 1. Integers are added to a 128-bit integer.
 * 2. A double is added to one wide fixed-point number, made of *limbs*. Each limb stands for 32 bits but has 64, so
 *    2^30 additions can pass before the carries have to be moved up.
 * 3. The result is rounded once, from the highest limbs and from whether anything lies below them. */
#pragma once
#include "bytes.h"

#define MR_LIMBS 70 /* That many hold any double, and the sum of 2^64 of them. */

typedef struct {
    __int128 integer; /* This is the sum of the integers. */
    int has_float; /* It is set once a double has been added, even a zero. */
    int low, high; /* Only limbs[low, high) may be other than zero. */
    uint32_t unsettled; /* This counts the additions since the carries were last moved up. */
    double special; /* This is the sum of the infinities and NaNs. */
    int64_t limbs[MR_LIMBS]; /* Limb i counts units of 2^(32 i - 1074). */
} mr_sum;

/* Returns a + b, and stores exactly what rounding took off it. That is NaN if anything here is not finite. */
static inline double mr_two_sum(double a, double b, double *rounded_off) {
    const double sum = a + b, b_taken = sum - a;
    *rounded_off = (a - (sum - b_taken)) + (b - b_taken);
    return sum;
}

static inline void mr_sum_add_int(mr_sum *sum, int64_t x) { sum->integer += x; }
void mr_sum_add_float(mr_sum *sum, double x);

/* Takes as much of the integers out of the sum as an int64 holds. It gives 0 once none is left. */
static inline int64_t mr_sum_take_int(mr_sum *sum) {
    int64_t part = sum->integer > INT64_MAX ? INT64_MAX : sum->integer < INT64_MIN ? INT64_MIN : (int64_t)sum->integer;
    sum->integer -= part;
    return part;
}

/* Takes all of the integers out of the sum, as high * 2^64 + low. */
static inline void mr_sum_take_wide(mr_sum *sum, int64_t *high, uint64_t *low) {
    *high = (int64_t)(sum->integer >> 64), *low = (uint64_t)sum->integer;
    sum->integer = 0;
}

static inline int mr_sum_fits_int(const mr_sum *sum) { return sum->integer == (int64_t)sum->integer; }

/* Returns the double nearest to the whole sum, with ties to even. */
double mr_sum_round(mr_sum *sum);

/* Takes the nearest double out of the sum. Calls until it gives 0 yield doubles with exactly this sum. */
double mr_sum_take_float(mr_sum *sum);

static inline void mr_sum_clear(mr_sum *sum) {
    if (sum->high) memset(sum->limbs + sum->low, 0, (size_t)(sum->high - sum->low) * sizeof *sum->limbs);
    sum->integer = sum->has_float = sum->low = sum->high = sum->unsettled = 0;
    sum->special = 0;
}

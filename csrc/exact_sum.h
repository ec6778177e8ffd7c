/* An exact sum of 64-bit integers and doubles. The caller owns the struct; all zero bytes are an empty sum. */
#pragma once
#include "bytes.h"

#define MR_LIMBS 70 /* 32 bits each: every double, and 2^64 of them added up */

typedef struct {
    __int128 integer;
    int has_float;
    int low, high;     /* only limbs[low, high) may be other than zero */
    uint32_t unsettled; /* additions since the carries were last moved up */
    double special;    /* the sum of the infinities and NaNs */
    int64_t limbs[MR_LIMBS]; /* limb i counts units of 2^(32 i - 1074) */
} mr_sum;

/* a + b, and exactly what rounding took off it. That is NaN if anything here is not finite. */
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

/* The double nearest to the whole sum, ties to even. */
double mr_sum_round(mr_sum *sum);

/* Takes the nearest double out of the sum. Calls until it gives 0 yield doubles with exactly this sum. */
double mr_sum_take_float(mr_sum *sum);

static inline void mr_sum_clear(mr_sum *sum) {
    if (sum->high) memset(sum->limbs + sum->low, 0, (size_t)(sum->high - sum->low) * sizeof *sum->limbs);
    sum->integer = sum->has_float = sum->low = sum->high = sum->unsettled = 0;
    sum->special = 0;
}

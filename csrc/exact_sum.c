#include "exact_sum.h"

#include <float.h>
#include <math.h>

enum { UNIT = 1074 }; /* This bit of the limbs stands for 1, since the least double is 2^-1074. */

/* Moves the carries up. That leaves every limb but the highest in [0, 2^32), and the highest, which has the sign, in
 * [-2^31, 2^31). */
static void settle(mr_sum *sum) {
    int64_t *limbs = sum->limbs;
    for (int i = sum->low; i < sum->high; i++) {
        if (i + 1 == sum->high) {
            if (limbs[i] == (int32_t)limbs[i] || sum->high == MR_LIMBS) break;
            sum->high++;
        }
        limbs[i + 1] += limbs[i] >> 32;
        limbs[i] &= 0xffffffff;
    }
    sum->unsettled = 0;
}

/* Adds or subtracts magnitude * 2^position, which touches three limbs. */
static inline void add_bits(mr_sum *sum, uint64_t magnitude, int negative, int position) {
    const int first = position / 32;
    const __uint128_t bits = (__uint128_t)magnitude << position % 32;
    const int64_t sign = negative ? -1 : 1;
    for (int i = 0; i < 3; i++) sum->limbs[first + i] += sign * (uint32_t)(bits >> 32 * i);
    if (first < sum->low || !sum->high) sum->low = first;
    if (first + 3 > sum->high) sum->high = first + 3;
    if (++sum->unsettled == 1u << 30) settle(sum);
}

void mr_sum_add_float(mr_sum *sum, double x) {
    const uint64_t bits = mr_double_bits(x), fraction = bits & (((uint64_t)1 << 52) - 1);
    const int exponent = (int)(bits >> 52 & 0x7ff);
    sum->has_float = 1;
    if (exponent == 0x7ff) sum->special += x;
    else if (exponent) add_bits(sum, fraction | (uint64_t)1 << 52, (int)(bits >> 63), exponent - 1);
    else if (fraction) add_bits(sum, fraction, (int)(bits >> 63), 0);
}

static void negate(mr_sum *sum) {
    for (int i = sum->low; i < sum->high; i++) sum->limbs[i] = -sum->limbs[i];
    settle(sum);
}

/* Returns the double nearest to a sum that is settled and not negative. */
static double round_magnitude(const mr_sum *sum) {
    int top = sum->high - 1;
    while (top >= sum->low && !sum->limbs[top]) top--;
    if (top < sum->low) return 0;
    __uint128_t bits = 0;
    for (int i = top; i > top - 3; i--) bits = bits << 32 | (uint32_t)(i >= 0 ? sum->limbs[i] : 0);
    /* Keep 63 bits, and set the last if anything lies below them; the conversion then rounds correctly. A subnormal
     * result has no bits to lose, so scaling it does not round again. */
    const int dropped = 33 - __builtin_clz((uint32_t)sum->limbs[top]);
    int inexact = (bits & (((__uint128_t)1 << dropped) - 1)) != 0;
    for (int i = sum->low; i <= top - 3; i++) inexact |= sum->limbs[i] != 0;
    return ldexp((double)((int64_t)(bits >> dropped) | inexact), 32 * (top - 2) + dropped - UNIT);
}

double mr_sum_round(mr_sum *sum) {
    if (sum->special != 0) return sum->special;
    if (sum->integer) {
        const int negative = sum->integer < 0;
        const __uint128_t magnitude = negative ? -(__uint128_t)sum->integer : (__uint128_t)sum->integer;
        add_bits(sum, (uint64_t)magnitude, negative, UNIT);
        add_bits(sum, (uint64_t)(magnitude >> 64), negative, UNIT + 64);
        sum->integer = 0;
    }
    settle(sum);
    if (!sum->high || sum->limbs[sum->high - 1] >= 0) return round_magnitude(sum);
    negate(sum);
    const double magnitude = round_magnitude(sum);
    negate(sum);
    return -magnitude;
}

double mr_sum_take_float(mr_sum *sum) {
    double part = mr_sum_round(sum);
    if (sum->special != 0) {
        mr_sum_clear(sum);
        return part;
    }
    if (isinf(part)) part = copysign(DBL_MAX, part);
    mr_sum_add_float(sum, -part);
    return part;
}

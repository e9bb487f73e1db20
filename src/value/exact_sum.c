#include "value/exact_sum.h"

static const double CARRY = 0x1p1021;

/* Returns what is left of a finite term without its whole carries. */
static double carry(nj_exact_sum *sum, double term)
{
    if (fabs(term) < CARRY) return term;
    double count = trunc(term / CARRY);
    sum->carries += count;
    return term - count * CARRY;
}

nj_status nj_exact_sum_add(nj_ctx *cx, nj_exact_sum *sum, double term)
{
    if (!isfinite(term)) {
        sum->special += term;
        return NJ_OK;
    }
    size_t kept = 0;
    term = carry(sum, term);
    for (size_t i = 0; i < sum->partials.count; i++) {
        double partial = sum->partials.items[i], both = term + partial;
        double lost = fabs(term) < fabs(partial) ? term - (both - partial) : partial - (both - term);
        if (lost != 0) sum->partials.items[kept++] = lost;
        term = both;
    }
    sum->partials.count = kept;
    term = carry(sum, term);
    return NJ_PUSH(cx, sum->partials, term);
}

double nj_exact_sum_rounded(const nj_exact_sum *sum)
{
    const double *partials = sum->partials.items;
    double scale = fabs(sum->carries) < 4 ? 1 : 0.25; /* so that only the last step can overflow */
    double total = sum->carries * (CARRY * scale), lost = 0;
    size_t left = sum->partials.count;
    while (left && lost == 0) {
        double before = total, partial = partials[--left] * scale;
        total += partial;
        lost = partial - (total - before);
    }
    /* A tie that was rounded to even is no tie if what remains leans the same way. */
    if (left && (lost < 0) == (partials[left - 1] < 0) && (total + 2 * lost) - total == 2 * lost) total += 2 * lost;
    return sum->special != 0 ? sum->special : total / scale;
}

#include "value/exact_sum.h"

nj_status nj_exact_sum_add(nj_ctx *cx, nj_exact_sum *sum, double term)
{
    size_t kept = 0;
    for (size_t i = 0; i < sum->partials.count && isfinite(term); i++) {
        double partial = sum->partials.items[i], both = term + partial;
        double lost = fabs(term) < fabs(partial) ? term - (both - partial) : partial - (both - term);
        if (lost != 0 && isfinite(both)) sum->partials.items[kept++] = lost;
        term = both;
    }
    sum->partials.count = kept;
    if (isfinite(term)) return NJ_PUSH(cx, sum->partials, term);
    sum->special += term;
    return NJ_OK;
}

double nj_exact_sum_rounded(const nj_exact_sum *sum)
{
    const double *partials = sum->partials.items;
    double total = 0, lost = 0;
    size_t left = sum->partials.count;
    while (left && lost == 0) {
        double before = total;
        total += partials[--left];
        lost = partials[left] - (total - before);
    }
    /* A tie that was rounded to even is no tie if what remains leans the same way. */
    if (left && (lost < 0) == (partials[left - 1] < 0) && (total + 2 * lost) - total == 2 * lost) total += 2 * lost;
    return sum->special != 0 ? sum->special : total;
}

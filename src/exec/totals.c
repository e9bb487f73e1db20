#include "exec/totals.h"

__extension__ typedef __int128 __attribute__((aligned(8), may_alias)) wide;

nj_sums nj_totals_of(unsigned group_count, unsigned arity)
{
    return (nj_sums){.width = group_count, .more = 2 * (arity - group_count) - 1};
}

static unsigned sum_count(const nj_sums *totals)
{
    return (totals->more + 1) / 2;
}

nj_status nj_totals_add(nj_ctx *cx, nj_sums *totals, const nj_key *const *columns, const nj_set *sets, size_t row_count,
                        bool subtracts)
{
    const unsigned width = totals->width, count = sum_count(totals);
    nj_key group[NJ_MAX_ARITY], *words = NULL;
    for (size_t row = 0; row < row_count; row++) {
        bool is_new = !row;
        for (unsigned i = 0; i < width; i++) {
            is_new = is_new || group[i] != columns[i][row];
            group[i] = columns[i][row];
        }
        if (is_new) NJ_TRY(nj_sums_find(cx, totals, group, &words));
        wide *sums = (wide *)words;
        const int64_t copies = (sets ? (int64_t)sets[row].count : 1) * (subtracts ? -1 : 1);
        for (unsigned i = 0; i < count; i++) sums[i] += (wide)columns[width + i][row] * copies;
    }
    return NJ_OK;
}

nj_status nj_totals_row(nj_ctx *cx, const nj_sums *totals, const nj_key *entry, const nj_key *old, nj_key *row)
{
    const unsigned width = totals->width;
    memcpy(row, entry, width * sizeof *row);
    for (unsigned i = 0; i < sum_count(totals); i++)
        if (__builtin_add_overflow(((const wide *)(entry + width))[i], old ? old[width + i] : 0, &row[width + i]))
            return nj_fail(cx, NJ_INVALID, "undefined-result", "a sum is out of range: its digits must fit in 64 bits");
    return NJ_OK;
}

nj_status nj_totals_absorb(nj_ctx *cx, nj_sums *totals, nj_sums *other)
{
    for (size_t at = 0; at < other->entries.count; at += nj_sums_stride(other)) {
        nj_key *words = NULL, *entry = other->entries.items + at;
        NJ_TRY(nj_sums_find(cx, totals, entry, &words));
        for (unsigned i = 0; i < sum_count(totals); i++) ((wide *)words)[i] += ((wide *)(entry + totals->width))[i];
    }
    nj_sums_empty(cx, other);
    return NJ_OK;
}

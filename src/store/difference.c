#include "store/difference.h"

#include "store/lookup.h"

enum { MERGED_BYTES_PER_ROW = 96 }; /* what a merge gets through while one row is looked up or struck */

/* Whether going through the rows of `few` one by one beats merging with `many`. */
static bool goes_by_row(const nj_ctx *cx, const nj_pile *few, const nj_pile *many)
{
    return !few->runs.count || few->row_count * nj_piece_size(cx, MERGED_BYTES_PER_ROW, 48) < nj_pile_run_bytes(many);
}

typedef struct meeting {
    const nj_pile *other;
    nj_pile *out;
    nj_rows rows;
} meeting;

static nj_status meet_row(nj_ctx *cx, void *argument, const nj_key *row)
{
    meeting *m = argument;
    return nj_pile_has(m->other, row) ? nj_pile_collect(cx, m->out, &m->rows, row) : NJ_OK;
}

static nj_status subtract(nj_ctx *cx, nj_pile *pile, nj_pile *dead)
{
    NJ_TRY(nj_pile_compact(cx, dead));
    return dead->row_count ? nj_pile_subtract(cx, pile, dead->runs.items) : NJ_OK;
}

nj_status nj_pile_common(nj_ctx *cx, nj_pile *a, nj_pile *b, nj_pile *out)
{
    if (a->row_count > b->row_count) return nj_pile_common(cx, b, a, out);
    if (!a->row_count) return NJ_OK;
    meeting m = {b, out, {0}};
    nj_pile only = {.depth = a->depth};
    nj_status rc = NJ_OK;
    if (goes_by_row(cx, a, b)) {
        rc = nj_pile_ready(cx, b);
        if (rc == NJ_OK) rc = nj_pile_each(cx, a, meet_row, &m);
        if (rc == NJ_OK && m.rows.count) rc = nj_pile_add_rows(cx, out, &m.rows, NULL);
    } else {
        rc = nj_pile_share(cx, &only, a);
        if (rc == NJ_OK) rc = subtract(cx, &only, b);
        if (rc == NJ_OK) rc = nj_pile_share(cx, out, a);
        if (rc == NJ_OK) rc = subtract(cx, out, &only);
    }
    nj_rows_clear(cx, &m.rows);
    nj_pile_clear(cx, &only);
    return rc;
}

static nj_status strike_row(nj_ctx *cx, void *pile, const nj_key *row)
{
    return nj_pile_strike(cx, pile, row);
}

static nj_status remove_rows(nj_ctx *cx, nj_pile *pile, nj_pile *dead)
{
    if (pile->runs.count && !(pile->is_lasting && goes_by_row(cx, dead, pile))) return subtract(cx, pile, dead);
    NJ_TRY(nj_pile_ready(cx, pile));
    return nj_pile_each(cx, dead, strike_row, pile);
}

nj_status nj_pile_remove(nj_ctx *cx, nj_pile *pile, nj_pile *dead)
{
    if (!pile->row_count || !dead->row_count) return NJ_OK;
    if (!dead->runs.count || pile->row_count >= dead->row_count || !goes_by_row(cx, pile, dead))
        return remove_rows(cx, pile, dead);
    nj_pile common = {.depth = pile->depth};
    nj_status rc = nj_pile_common(cx, pile, dead, &common);
    if (rc == NJ_OK && common.row_count) rc = remove_rows(cx, pile, &common);
    nj_pile_clear(cx, &common);
    return rc;
}

nj_status nj_pile_divide(nj_ctx *cx, nj_pile *rows, nj_pile *pile, nj_pile *opposite, nj_pile *cancelled)
{
    NJ_TRY(nj_pile_common(cx, rows, opposite, cancelled));
    if (!cancelled->row_count) return nj_pile_share(cx, pile, rows);
    if (cancelled->row_count == rows->row_count) return NJ_OK;
    nj_pile rest = {.depth = rows->depth};
    nj_status rc = nj_pile_share(cx, &rest, rows);
    if (rc == NJ_OK) rc = nj_pile_remove(cx, &rest, cancelled);
    if (rc == NJ_OK) rc = nj_pile_absorb(cx, pile, &rest);
    nj_pile_clear(cx, &rest);
    return rc;
}

nj_status nj_pile_net(nj_ctx *cx, nj_pile *rows, nj_pile *pile, nj_pile *opposite)
{
    if (!opposite->row_count) return nj_pile_share(cx, pile, rows);
    nj_pile cancelled = {.depth = rows->depth};
    nj_status rc = nj_pile_divide(cx, rows, pile, opposite, &cancelled);
    if (rc == NJ_OK) rc = nj_pile_remove(cx, opposite, &cancelled);
    nj_pile_clear(cx, &cancelled);
    return rc;
}

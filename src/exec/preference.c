#include "exec/preference.h"

#include "exec/content_order.h"
#include "value/walk.h"

typedef struct measuring {
    nj_heights *known;
    NJ_VEC(uint32_t) tallest; /* by depth: among the fields seen so far of the record that is open above */
} measuring;

static nj_status measure_step(nj_ctx *cx, void *user, nj_walk_step *step)
{
    measuring *m = user;
    if (step->type->kind != NJ_RECORD || step->visit == NJ_VISIT_LEAF) return NJ_OK;
    while (m->known->count <= (size_t)step->key) NJ_TRY(NJ_PUSH(cx, *m->known, (nj_height){0}));
    nj_height *own = &m->known->items[step->key];
    if (step->visit == NJ_VISIT_CLOSE) *own = (nj_height){step->type, m->tallest.items[--m->tallest.count] + 1};
    if (own->type != step->type) return NJ_PUSH(cx, m->tallest, 0);
    step->skip = true;
    m->tallest.items[step->depth] = NJ_MAX(m->tallest.items[step->depth], own->height);
    return NJ_OK;
}

/* What a cast has made, and is no value of its type, has no height. */
static nj_status measure(nj_ctx *cx, const nj_values *values, measuring *m, const nj_type *type, nj_key key,
                         nj_key *height)
{
    m->tallest.count = 0;
    NJ_TRY(NJ_PUSH(cx, m->tallest, 0));
    nj_status rc = nj_value_walk(cx, values, type, key, measure_step, m);
    *height = m->tallest.items[0];
    return rc == NJ_INVALID ? NJ_OK : rc;
}

nj_status nj_sort_by_preference(nj_ctx *cx, const nj_values *values, const nj_decl *decl, nj_heights *heights,
                                nj_key *rows, size_t row_count)
{
    /* Rows are sorted with its height in front of each record. */
    const nj_type *types[2 * NJ_MAX_ARITY];
    unsigned places[NJ_MAX_ARITY], width = 0;
    for (unsigned column = 0; column < decl->arity; column++) {
        if (decl->columns[column].type->kind == NJ_RECORD) types[width++] = nj_primitive_type(NJ_NUMBER);
        types[places[column] = width++] = decl->columns[column].type;
    }
    if (width == decl->arity || row_count < 2) return nj_sort_by_content(cx, values, types, width, rows, row_count);

    measuring m = {.known = heights};
    nj_key *wide = nj_alloc(cx, row_count, width * sizeof *wide);
    nj_status rc = wide ? NJ_OK : NJ_NOMEM;
    for (size_t i = 0; i < row_count * decl->arity && rc == NJ_OK; i++) {
        unsigned place = places[i % decl->arity];
        nj_key *cell = &wide[i / decl->arity * width + place];
        *cell = rows[i];
        if (types[place]->kind == NJ_RECORD) rc = measure(cx, values, &m, types[place], *cell, cell - 1);
    }
    if (rc == NJ_OK) rc = nj_sort_by_content(cx, values, types, width, wide, row_count);
    for (size_t i = 0; i < row_count * decl->arity && rc == NJ_OK; i++)
        rows[i] = wide[i / decl->arity * width + places[i % decl->arity]];
    nj_free(cx, wide);
    NJ_VEC_CLEAR(cx, m.tallest);
    return rc;
}

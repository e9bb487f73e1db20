#include "api/shape.h"

nj_data_type nj_data_type_of(const nj_type *type)
{
    static const nj_data_type types[] = {NJ_TYPE_INTEGER, NJ_TYPE_UNSIGNED, NJ_TYPE_FLOAT, NJ_TYPE_TEXT,
                                         NJ_TYPE_RECORD};
    return type->is_adt ? NJ_TYPE_RECORD : types[type->kind];
}

nj_shape *nj_shape_new(nj_arena *arena, const char *relation, const nj_field *fields, unsigned arity)
{
    nj_column *columns = NJ_NEW_ARRAY(arena, nj_column, arity);
    if (!columns) return NULL;
    for (unsigned i = 0; i < arity; i++)
        columns[i] = (nj_column){
            .name = fields[i].name, .type = nj_data_type_of(fields[i].type), .type_name = fields[i].type->name};
    nj_shape shape = {
        .relation = relation, .columns = columns, .column_count = arity, .fields = fields, .arity = arity};
    return nj_arena_copy(arena, &shape, sizeof shape);
}

void nj_shared_hold(nj_shared *shared)
{
    if (shared) atomic_fetch_add_explicit(&shared->holder_count, 1, memory_order_relaxed);
}

void nj_shared_release(nj_ctx *cx, nj_shared *shared)
{
    if (shared && atomic_fetch_sub_explicit(&shared->holder_count, 1, memory_order_acq_rel) == 1)
        shared->free(cx, shared);
}

/* The pairs that are being compared, or have been, are taken to agree: types may be recursive. */
typedef struct comparison {
    nj_ctx *cx;
    NJ_VEC(const nj_type *) pending; /* in pairs */
} comparison;

static nj_status add_pair(comparison *c, const nj_type *a, const nj_type *b)
{
    for (size_t i = 0; i < c->pending.count; i += 2)
        if (c->pending.items[i] == a && c->pending.items[i + 1] == b) return NJ_OK;
    NJ_TRY(NJ_PUSH(c->cx, c->pending, a));
    return NJ_PUSH(c->cx, c->pending, b);
}

static nj_status compare_pair(comparison *c, const nj_type *a, const nj_type *b, bool *agree)
{
    *agree = a->kind == b->kind && a->is_adt == b->is_adt && a->branch_count == b->branch_count;
    for (unsigned i = 0; *agree && i < a->branch_count; i++) {
        const nj_branch *left = &a->branches[i], *right = &b->branches[i];
        *agree = left->field_count == right->field_count && (!a->is_adt || !strcmp(left->name, right->name));
        for (unsigned j = 0; *agree && j < left->field_count; j++)
            if (left->fields[j].type != right->fields[j].type)
                NJ_TRY(add_pair(c, left->fields[j].type, right->fields[j].type));
    }
    return NJ_OK;
}

nj_status nj_types_agree(nj_ctx *cx, const nj_type *a, const nj_type *b, bool *agree)
{
    comparison c = {.cx = cx};
    *agree = true;
    nj_status rc = a == b ? NJ_OK : add_pair(&c, a, b);
    for (size_t i = 0; rc == NJ_OK && *agree && i < c.pending.count; i += 2)
        rc = compare_pair(&c, c.pending.items[i], c.pending.items[i + 1], agree);
    NJ_VEC_CLEAR(cx, c.pending);
    return rc;
}

nj_status nj_check_width(nj_ctx *cx, const nj_shape *shape, unsigned column_count)
{
    if (column_count == shape->column_count) return NJ_OK;
    return nj_fail(cx, NJ_INVALID, "arity-mismatch", "relation \"%s\" has %u column%s, not %u", shape->relation,
                   shape->column_count, shape->column_count == 1 ? "" : "s", column_count);
}

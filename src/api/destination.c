#include "api/destination.h"

nj_status nj_check_change(nj_ctx *cx, nj_change change)
{
    if ((unsigned)change <= NJ_REPLACE_ROWS) return NJ_OK;
    return nj_fail(cx, NJ_INVALID, "misuse", "%d is not an nj_change", (int)change);
}

nj_status nj_db_stage(nj_db *db, nj_table *table, nj_change change, nj_rows *rows)
{
    nj_db_will_stage(db);
    if (change == NJ_REPLACE_ROWS) NJ_TRY(nj_live_stage_clear(db->live, table));
    uint64_t row_count = rows->count;
    NJ_TRY(nj_team_sum(&db->cx, db->options.team, &row_count, 1));
    if (!row_count) return NJ_OK;
    if (change != NJ_DELETE_ROWS) nj_rulebook_note_rows(db, table);
    return nj_live_stage_rows(db->live, table, change == NJ_DELETE_ROWS ? NJ_DELETE : NJ_INSERT, rows);
}

nj_status nj_destination_find(nj_db *db, const char *name, nj_destination *to)
{
    NJ_TRY(nj_db_find(db, name, &to->table));
    to->shape = nj_table_shape(to->table);
    return NJ_OK;
}

void nj_destination_clear(nj_db *db, nj_destination *to)
{
    nj_rulebook_release(db, to->pending);
    *to = (nj_destination){0};
}

const nj_relation_info *nj_destination_unsettled(const nj_destination *to)
{
    const nj_rulebook_relation *relation = nj_rulebook_relation_of(to->shape);
    if (!relation || (to->table && nj_table_count(to->table->asserted))) return NULL;
    return relation->info->possible_kinds ? relation->info : NULL;
}

bool nj_awaits_types(nj_table *table)
{
    const nj_relation_info *relation = nj_destination_unsettled(&(nj_destination){nj_table_shape(table), table, NULL});
    for (unsigned i = 0; relation && !nj_table_count(table) && i < table->arity; i++)
        if (relation->possible_kinds[i] & (relation->possible_kinds[i] - 1)) return true;
    return false;
}

nj_status nj_destination_propose(nj_db *db, nj_destination *to, const nj_known_relation *relation)
{
    NJ_TRY(nj_db_apply(db));
    if (to->table && nj_table_count(to->table->asserted)) return NJ_OK; /* they were only staged */
    nj_rulebook *module = NULL;
    nj_status rc =
        nj_rulebook_build(db, &(nj_revision){.retyped = relation, .retyped_count = 1, .may_layer = true}, &module);
    if (rc != NJ_OK) {
        nj_rulebook_release(db, module);
        return rc;
    }
    const nj_shape *shape = &nj_rulebook_find(module, relation->name)->shape;
    nj_destination_clear(db, to);
    *to = (nj_destination){.shape = shape, .pending = module};
    return NJ_OK;
}

/* The type that a column should take for such a value, or NULL if it need not change. */
static const char *type_for(const nj_relation_info *relation, unsigned column, const nj_datum *value)
{
    const nj_type *type = relation->decl->columns[column].type;
    const nj_data_type now = nj_data_type_of(type);
    if (value->type == now || !value->type || value->type > NJ_TYPE_RECORD) return NULL;
    if (value->type == NJ_TYPE_RECORD)
        return value->record.stored_type ? ((const nj_type *)value->record.stored_type)->name : NULL;
    const nj_kind kind = (nj_kind)(value->type - NJ_TYPE_INTEGER);
    if (kind == NJ_NUMBER && now == NJ_TYPE_UNSIGNED && value->integer >= 0) return NULL;
    bool converts = now <= NJ_TYPE_FLOAT && kind != NJ_SYMBOL;
    return converts && !(relation->possible_kinds[column] >> kind & 1) ? NULL : nj_primitive_type(kind)->name;
}

nj_status nj_destination_fit(nj_db *db, nj_destination *to, const nj_datum *row)
{
    const nj_relation_info *relation = nj_destination_unsettled(to);
    const char *type_names[NJ_MAX_ARITY];
    bool differs = false;
    for (unsigned i = 0; relation && i < relation->decl->arity; i++)
        differs |= (type_names[i] = type_for(relation, i, &row[i])) != NULL;
    if (!differs) return NJ_OK;
    return nj_destination_propose(db, to,
                                  &(nj_known_relation){relation->decl->name, relation->decl->arity, type_names, true});
}

nj_status nj_destination_settle(nj_db *db, nj_destination *to)
{
    if (to->table) return NJ_OK;
    NJ_TRY(nj_rulebook_define(db, to->pending));
    to->table = nj_live_find(db->live, to->shape->relation);
    return NJ_OK;
}

nj_status nj_destination_stage(nj_db *db, nj_destination *to, nj_change change, nj_rows *rows)
{
    if (change == NJ_DELETE_ROWS && !to->table) return NJ_OK;
    NJ_TRY(nj_destination_settle(db, to));
    return nj_db_stage(db, to->table, change, rows);
}

/* Foreign keys. They are checked once a change has been applied, so that rows of one statement may refer to each other.
 */
#include "api/sql/sql.h"

typedef NJ_VEC(nj_sql_change) changes;

typedef struct checker {
    nj_sql_run *run;
    changes pending; /* made by actions, and still to be checked */
    nj_key values[NJ_MAX_ARITY];
    nj_sql_rows found;
} checker;

static nj_sql_cell cell_of(const nj_sql_entry *table, unsigned column)
{
    return table->relation.layout.columns.items[column].cell;
}

/* The place in the foreign key's list of the parent's column, or the length of that list. */
static size_t place_of(const nj_sql_foreign_key *written, const nj_sql_entry *parent, const nj_sql_key *key,
                       size_t index)
{
    const nj_sql_names *names = &written->parent_columns;
    size_t at = 0;
    while (at < names->count &&
           nj_sql_match_column(&parent->relation.layout, names->items[at].text) != (int)key->items[index])
        at++;
    return names->count ? at : index;
}

static const nj_sql_key *key_meant(const nj_sql_foreign_key *written, const nj_sql_entry *parent)
{
    const size_t count = written->columns.count, named_count = written->parent_columns.count;
    for (size_t k = 0; k < (named_count ? parent->keys.count : !parent->has_row_ids); k++) {
        const nj_sql_key *key = &parent->keys.items[k];
        bool fits = key->count == count && (!named_count || named_count == count);
        for (size_t i = 0; i < count && fits; i++) fits = place_of(written, parent, key, i) < count;
        if (fits) return key;
    }
    return NULL;
}

static nj_status define_reference(nj_sql_run *run, const nj_sql_foreign_key *written)
{
    nj_sql_entry *child = run->defined;
    nj_sql_reference reference = {child, .written = written};
    if (strcmp(written->parent.text, child->relation.name) != 0)
        NJ_TRY(nj_sql_find_table(run, written->parent, &reference.parent));
    const nj_sql_key *key = key_meant(written, reference.parent);
    if (child->relation.is_virtual) return nj_sql_refuse_virtual(run->cx, child, written->parent.span);
    if (!key)
        return nj_fail_at(run->cx, written->parent.span, "unknown-key",
                          "a foreign key must match the primary key or a UNIQUE constraint of \"%s\"",
                          written->parent.text);
    reference.parent_columns = *key;
    for (size_t i = 0; i < key->count; i++) {
        const nj_sql_name name = written->columns.items[place_of(written, reference.parent, key, i)];
        unsigned column = 0;
        NJ_TRY(nj_sql_find_named_column(run->cx, child, name, &column));
        const nj_sql_type own = cell_of(child, column).type, wanted = cell_of(reference.parent, key->items[i]).type;
        if (own.base != wanted.base || own.scale != wanted.scale)
            return nj_fail_at(run->cx, name.span, "type-mismatch", "column \"%s\" is %s, but refers to one that is %s",
                              name.text, nj_sql_name_type(own).text, nj_sql_name_type(wanted).text);
        NJ_TRY(NJ_ARENA_PUSH(&run->program->arena, reference.columns, column));
    }
    return NJ_ARENA_PUSH(&run->program->arena, child->references, reference);
}

nj_status nj_sql_define_references(nj_sql_run *run)
{
    for (size_t i = 0; i < run->statement->foreign_keys.count; i++)
        NJ_TRY(define_reference(run, &run->statement->foreign_keys.items[i]));
    return NJ_OK;
}

/* Sets `values` from one of the change's rows, and returns whether they are to be checked: none is NULL, and the row in
 * that place on its other side does not have them too, as after an UPDATE of other columns. */
static bool read_changed_key(checker *c, const nj_sql_change *change, const nj_sql_key *key, bool is_added,
                             size_t index)
{
    const nj_sql_rows *rows = is_added ? &change->added : &change->removed,
                      *others = is_added ? &change->removed : &change->added;
    nj_key values[NJ_MAX_ARITY];
    if (!nj_sql_read_key(change->table, key, nj_sql_row(rows, index), c->values)) return false;
    return index >= others->count || !nj_sql_read_key(change->table, key, nj_sql_row(others, index), values) ||
           !nj_rows_equal(values, c->values, (unsigned)key->count);
}

/* Sets `found` to the table's rows that have `values` in these columns. */
static nj_status find_rows(checker *c, const nj_sql_entry *table, const nj_sql_key *key)
{
    NJ_TRY(nj_db_apply(c->run->db));
    return nj_sql_find_by_key(c->run->db, table, key, c->values, &c->found);
}

static nj_status fail_dangling(checker *c, const nj_sql_entry *child, const nj_sql_reference *reference)
{
    nj_text key = {0};
    nj_status rc = nj_sql_describe_key(c->run->db, child, &reference->columns, c->values, &key);
    if (rc == NJ_OK)
        rc =
            nj_fail(c->run->cx, NJ_INVALID, "foreign-key", "a row of \"%s\" with %.*s would refer to no row of \"%s\"",
                    child->relation.name, (int)strcspn(key.items, "\r\n"), key.items, reference->parent->relation.name);
    NJ_VEC_CLEAR(c->run->cx, key);
    return rc;
}

static nj_status check_added(checker *c, const nj_sql_change *change, const nj_sql_reference *reference)
{
    for (size_t i = 0; i < change->added.count; i++) {
        if (!read_changed_key(c, change, &reference->columns, true, i)) continue;
        NJ_TRY(find_rows(c, reference->parent, &reference->parent_columns));
        if (!c->found.count) return fail_dangling(c, change->table, reference);
    }
    return NJ_OK;
}

static nj_status take_orphans(checker *c, const nj_sql_reference *reference, nj_sql_change *out)
{
    const bool clears = reference->written->on_delete == NJ_SQL_SET_NULL;
    for (int is_new = 0; is_new <= clears; is_new++) {
        nj_key *rows = nj_sql_more_rows(c->run->cx, is_new ? &out->added : &out->removed, c->found.count);
        if (!rows) return NJ_NOMEM;
        memcpy(rows, c->found.keys.items, c->found.count * c->found.arity * sizeof *rows);
        for (size_t i = 0, width = reference->columns.count; is_new && i < c->found.count * width; i++)
            NJ_TRY(nj_sql_set(c->run->db,
                              &out->table->relation.layout.columns.items[reference->columns.items[i % width]], 0, true,
                              rows + i / width * c->found.arity));
    }
    return NJ_OK;
}

/* Gathers in `out` what is to become of the rows that referred to a key which has gone. */
static nj_status check_removed(checker *c, const nj_sql_change *change, const nj_sql_reference *reference,
                               nj_sql_change *out)
{
    const nj_sql_statement *s = c->run->statement;
    const bool is_update = change->added.count && s->verb != NJ_SQL_COPY_FROM,
               is_truncation = s->verb == NJ_SQL_DELETE && !s->cascades;
    for (size_t i = 0; i < change->removed.count; i++) {
        if (!read_changed_key(c, change, &reference->parent_columns, false, i)) continue;
        NJ_TRY(find_rows(c, change->table, &reference->parent_columns));
        if (c->found.count) continue;
        NJ_TRY(find_rows(c, out->table, &reference->columns));
        if (!c->found.count) continue;
        if (is_update && reference->written->on_update)
            return nj_fail(c->run->cx, NJ_INVALID, "unsupported",
                           "changing a key that \"%s\" refers to is not supported", out->table->relation.name);
        if (is_update || is_truncation || !reference->written->on_delete)
            return fail_dangling(c, out->table, reference);
        NJ_TRY(take_orphans(c, reference, out));
    }
    return NJ_OK;
}

static nj_status act(checker *c, const nj_sql_change *change, nj_sql_entry *child, const nj_sql_reference *reference)
{
    nj_sql_change action = nj_sql_change_of(child);
    nj_status rc = check_removed(c, change, reference, &action);
    const bool acts = rc == NJ_OK && action.removed.count;
    if (acts) rc = nj_sql_write_one_table(c->run, &action);
    if (acts && rc == NJ_OK) rc = NJ_PUSH(c->run->cx, c->pending, action);
    if (!acts || rc != NJ_OK) nj_sql_change_clear(c->run->cx, &action);
    return rc;
}

static nj_status check_change(checker *c, const nj_sql_change *change, bool is_action)
{
    const nj_sql_entries *entries = &c->run->db->sql->entries;
    for (size_t i = 0; i < change->table->references.count && !is_action; i++)
        NJ_TRY(check_added(c, change, &change->table->references.items[i]));
    for (size_t e = 0; e < entries->count && change->removed.count; e++) {
        nj_sql_entry *child = entries->items[e];
        for (size_t i = 0; i < child->references.count; i++)
            if (child->references.items[i].parent == change->table)
                NJ_TRY(act(c, change, child, &child->references.items[i]));
    }
    return NJ_OK;
}

nj_status nj_sql_follow_references(nj_sql_run *run, const nj_sql_change *change)
{
    checker c; /* not zeroed, as it is large beside a single row */
    c.run = run;
    c.pending = (changes){0};
    c.found = (nj_sql_rows){0};
    nj_status rc = check_change(&c, change, false);
    while (c.pending.count) {
        nj_sql_change action = c.pending.items[--c.pending.count];
        if (rc == NJ_OK) rc = check_change(&c, &action, true);
        nj_sql_change_clear(run->cx, &action);
    }
    NJ_VEC_CLEAR(run->cx, c.pending);
    NJ_VEC_CLEAR(run->cx, c.found.keys);
    return rc;
}

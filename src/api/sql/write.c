/* Takes a change to a table past its constraints. Nothing is staged until all of them hold. */
#include "api/sql/sql.h"

#include "store/sums.h"

/* One key's values in the rows that are being written, and a look at the table's. */
typedef struct key_check {
    nj_db *db;
    const nj_sql_entry *entry;
    const nj_sql_key *key;
    nj_key values[NJ_MAX_ARITY];
    nj_sums seen;
    nj_sql_rows found;
} key_check;

nj_sql_change nj_sql_change_of(nj_sql_entry *table)
{
    const nj_sql_rows none = {.arity = (unsigned)table->relation.layout.fields.count};
    return (nj_sql_change){table, none, none};
}

void nj_sql_change_clear(nj_ctx *cx, nj_sql_change *change)
{
    NJ_VEC_CLEAR(cx, change->removed.keys);
    NJ_VEC_CLEAR(cx, change->added.keys);
}

nj_status nj_sql_set(nj_db *db, const nj_sql_stored_column *column, nj_key key, bool is_null, nj_key *row)
{
    const nj_sql_cell cell = column->cell;
    if (is_null && cell.tag_field == NJ_NO_FIELD) return nj_sql_fail_null(&db->cx, column);
    if (cell.tag_field != NJ_NO_FIELD) row[cell.tag_field] = is_null;
    row[cell.field] = is_null ? 0 : key;
    return is_null && cell.type.base == NJ_TYPE_TEXT ? nj_symbol_intern(&db->cx, db->values, "", 0, &row[cell.field])
                                                     : NJ_OK;
}

static nj_status append(nj_ctx *cx, nj_sql_rows *rows, const nj_key *row)
{
    nj_key *room = nj_sql_more_rows(cx, rows, 1);
    if (room) memcpy(room, row, rows->arity * sizeof *row);
    return room ? NJ_OK : NJ_NOMEM;
}

static nj_table *table_of(const nj_db *db, const nj_sql_entry *entry)
{
    return nj_live_find(db->live, entry->relation.name);
}

/* The table's own keys and then those of its unique indexes, for `index` from 0; NULL after the last. */
static const nj_sql_key *key_at(const nj_db *db, const nj_sql_entry *table, size_t index)
{
    if (index < table->keys.count) return &table->keys.items[index];
    index -= table->keys.count;
    for (size_t i = 0; i < db->sql->entries.count; i++) {
        const nj_sql_entry *other = db->sql->entries.items[i];
        if (other->statement.is_unique && other->reads.items[0] == table && !index--) return other->keys.items;
    }
    return NULL;
}

static void start_check(key_check *c, nj_db *db, const nj_sql_entry *entry, const nj_sql_key *key)
{
    c->db = db;
    c->entry = entry;
    c->key = key;
    c->seen = (nj_sums){.width = (unsigned)key->count};
    c->found = (nj_sql_rows){0};
}

static void end_check(key_check *c)
{
    nj_sums_clear(&c->db->cx, &c->seen);
    NJ_VEC_CLEAR(&c->db->cx, c->found.keys);
}

static bool read_key(key_check *c, const nj_key *row)
{
    return nj_sql_read_key(c->entry, c->key, row, c->values);
}

/* The table's row with the key that was just read, or NULL. */
static nj_status find_holder(key_check *c, const nj_key **out)
{
    NJ_TRY(nj_sql_find_by_key(c->db, c->entry, c->key, c->values, &c->found));
    *out = c->found.count ? nj_sql_row(&c->found, 0) : NULL;
    return NJ_OK;
}

static nj_status fail_duplicate(const key_check *c)
{
    nj_ctx *cx = &c->db->cx;
    nj_text text = {0};
    nj_status rc = nj_sql_describe_key(c->db, c->entry, c->key, c->values, &text);
    if (rc == NJ_OK && text.items)
        rc = nj_fail(cx, NJ_INVALID, "duplicate-key", "two rows of \"%s\" would have %.*s", c->entry->relation.name,
                     (int)strcspn(text.items, "\r\n"), text.items);
    NJ_VEC_CLEAR(cx, text);
    return rc;
}

static nj_status check_rows(key_check *c, const nj_sql_change *change, bool minds_table)
{
    enum { IS_FREED = 1, IS_TAKEN };
    nj_ctx *cx = &c->db->cx;
    for (size_t i = 0; i < change->removed.count; i++)
        if (read_key(c, nj_sql_row(&change->removed, i))) NJ_TRY(nj_sums_add(cx, &c->seen, c->values, IS_FREED));
    for (size_t i = 0; i < change->added.count; i++) {
        nj_key *state = NULL;
        const nj_key *holder = NULL;
        if (!read_key(c, nj_sql_row(&change->added, i))) continue;
        NJ_TRY(nj_sums_find(cx, &c->seen, c->values, &state));
        if (!*state && minds_table) NJ_TRY(find_holder(c, &holder));
        if (*state == IS_TAKEN || holder) return fail_duplicate(c);
        *state = IS_TAKEN;
    }
    return NJ_OK;
}

static nj_status check_key(nj_db *db, const nj_sql_change *change, const nj_sql_key *key, bool minds_table)
{
    key_check c;
    start_check(&c, db, change->table, key);
    nj_status rc = check_rows(&c, change, minds_table);
    end_check(&c);
    return rc;
}

nj_status nj_sql_check_key(nj_db *db, nj_sql_entry *table, const nj_sql_key *key)
{
    nj_sql_change all = nj_sql_change_of(table);
    nj_status rc = nj_sql_select(db, table_of(db, table), NULL, NULL, 0, &all.added);
    if (rc == NJ_OK) rc = check_key(db, &all, key, false);
    nj_sql_change_clear(&db->cx, &all);
    return rc;
}

static nj_status check_conditions(nj_sql_run *run, const nj_sql_change *change)
{
    const nj_sql_exprs *checks = &change->table->statement.checks;
    for (size_t i = 0; i < checks->count * change->added.count; i++) {
        const nj_sql_expr *check = checks->items[i % checks->count];
        nj_key holds = true;
        bool is_null = false;
        NJ_TRY(nj_sql_show_rows(run, change->table, nj_sql_row(&change->added, i / checks->count), NULL));
        NJ_TRY(nj_sql_calculate(run->calculator, check, NJ_SQL_TYPE(BOOLEAN), &holds, &is_null));
        if (!holds && !is_null)
            return nj_fail_at(run->cx, check->span, "check-failed", "a row does not satisfy this CHECK of \"%s\"",
                              change->table->relation.name);
    }
    return NJ_OK;
}

/* Stays above every number in a field. */
typedef struct counter {
    int field;
    nj_key next;
} counter;

static nj_status count_past(nj_ctx *cx, void *argument, const nj_key *row)
{
    (void)cx;
    counter *c = argument;
    c->next = NJ_MAX(c->next, NJ_MIN(row[c->field], INT64_MAX - 1) + 1);
    return NJ_OK;
}

/* Does nothing unless `*next` is 0. The rows that this transaction has deleted may yet come back. */
static nj_status find_next_number(nj_db *db, const nj_sql_entry *entry, int field, nj_key *next)
{
    if (*next) return NJ_OK;
    counter c = {field, 1};
    NJ_TRY(nj_db_apply(db));
    NJ_TRY(nj_pile_each(&db->cx, nj_table_pile(table_of(db, entry)), count_past, &c));
    NJ_TRY(nj_pile_each(&db->cx, &table_of(db, entry)->lost, count_past, &c));
    *next = c.next;
    return NJ_OK;
}

nj_status nj_sql_find_next_row_id(nj_db *db, nj_sql_entry *entry)
{
    return find_next_number(db, entry, 0, &entry->next_row_id);
}

static int serial_field(const nj_sql_entry *table)
{
    return table->relation.layout.columns.items[table->serial - 1].cell.field;
}

nj_status nj_sql_draw_serial(nj_db *db, nj_sql_entry *table, nj_key *out)
{
    NJ_TRY(find_next_number(db, table, serial_field(table), &table->next_serial));
    if (table->next_serial == INT64_MAX)
        return nj_fail(&db->cx, NJ_INVALID, "out-of-range", "\"%s\" has used its last serial number",
                       table->relation.name);
    *out = table->next_serial++;
    return NJ_OK;
}

static nj_status pass_serials(nj_db *db, const nj_sql_change *change)
{
    counter c = {serial_field(change->table), change->table->next_serial};
    NJ_TRY(find_next_number(db, change->table, c.field, &c.next));
    for (size_t i = 0; i < change->added.count; i++) count_past(&db->cx, &c, nj_sql_row(&change->added, i));
    change->table->next_serial = c.next;
    return NJ_OK;
}

static nj_status give_row_ids(nj_db *db, nj_sql_change *change)
{
    nj_sql_entry *entry = change->table;
    NJ_TRY(nj_sql_find_next_row_id(db, entry));
    for (size_t i = 0; i < change->added.count; i++)
        if (!*nj_sql_row(&change->added, i)) *nj_sql_row(&change->added, i) = entry->next_row_id++;
    return NJ_OK;
}

static nj_status stage(nj_db *db, nj_table *table, nj_edit_kind kind, const nj_sql_rows *rows)
{
    nj_rows many = {.arity = rows->arity};
    nj_status rc = NJ_OK;
    if (rows->count > NJ_FEW_ROWS) rc = nj_rows_append_packed(&db->cx, &many, rows->keys.items, rows->count);
    for (size_t i = 0; rows->count <= NJ_FEW_ROWS && i < rows->count && rc == NJ_OK; i++)
        rc = nj_live_stage_row(db->live, table, kind, nj_sql_row(rows, i));
    if (rc == NJ_OK && many.count) rc = nj_live_stage_rows(db->live, table, kind, &many);
    nj_rows_clear(&db->cx, &many);
    return rc;
}

bool nj_sql_takes_any_row(const nj_db *db, const nj_sql_entry *table)
{
    return !table->relation.is_virtual && !table->statement.checks.count && !table->references.count &&
           !table->serial && !key_at(db, table, 0);
}

nj_status nj_sql_write_one_table(nj_sql_run *run, nj_sql_change *change)
{
    nj_db *db = run->db;
    const nj_sql_key *key = NULL;
    NJ_TRY(check_conditions(run, change));
    if (change->table->relation.is_virtual) return nj_sql_feed_views(db, change);
    for (size_t i = 0; change->added.count && (key = key_at(db, change->table, i)); i++) {
        NJ_TRY(nj_db_apply(db));
        NJ_TRY(check_key(db, change, key, true));
    }
    if (change->table->has_row_ids && change->added.count) NJ_TRY(give_row_ids(db, change));
    if (change->table->serial) NJ_TRY(pass_serials(db, change));
    nj_table *table = table_of(db, change->table);
    nj_db_will_stage(db);
    NJ_TRY(stage(db, table, NJ_DELETE, &change->removed));
    return stage(db, table, NJ_INSERT, &change->added);
}

nj_status nj_sql_write(nj_sql_run *run, nj_sql_change *change)
{
    enum { LOADED_ROWS = 1 << 14 };
    NJ_TRY(nj_sql_write_one_table(run, change));
    run->changed_row_count += NJ_MAX(change->added.count, change->removed.count);
    NJ_TRY(nj_sql_follow_references(run, change));
    if (change->table->has_row_ids || change->added.count < LOADED_ROWS) return NJ_OK;
    /* A load pays for the directory of its primary key, and not the first small statement after it. */
    NJ_TRY(nj_db_apply(run->db));
    return nj_pile_ready(run->cx, nj_table_pile(table_of(run->db, change->table)));
}

/* ---- Rows by value ---- */

static nj_status count_values(nj_ctx *cx, const nj_sql_entry *table, const nj_sql_rows *rows, nj_sums *counts)
{
    counts->width = rows->arity - table->has_row_ids;
    for (size_t i = 0; i < rows->count; i++)
        NJ_TRY(nj_sums_add(cx, counts, nj_sql_row(rows, i) + table->has_row_ids, 1));
    return NJ_OK;
}

/* Keeps either the rows whose values still have a count, or the others. Each of the former takes 1 from it. */
static nj_status sift(nj_ctx *cx, nj_sums *counts, nj_sql_rows *rows, bool keeps_counted)
{
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        nj_key *count = NULL, *row = nj_sql_row(rows, i);
        NJ_TRY(nj_sums_find(cx, counts, row + rows->arity - counts->width, &count));
        if ((*count > 0) == keeps_counted) memmove(nj_sql_row(rows, kept++), row, rows->arity * sizeof *row);
        *count -= *count > 0;
    }
    rows->count = kept;
    return NJ_OK;
}

nj_status nj_sql_match_removed(nj_db *db, nj_sql_change *change)
{
    const nj_sql_entry *entry = change->table;
    if (entry->relation.is_virtual || !change->removed.count) return NJ_OK;
    nj_sums counts = {0};
    unsigned fields[NJ_MAX_ARITY];
    nj_status rc = nj_db_apply(db);
    if (rc == NJ_OK) rc = count_values(&db->cx, entry, &change->removed, &counts);
    for (unsigned i = 0; i < counts.width; i++) fields[i] = i + entry->has_row_ids;
    change->removed.count = 0;
    for (size_t at = 0; at < counts.entries.count && rc == NJ_OK; at += nj_sums_stride(&counts))
        rc = nj_sql_select(db, table_of(db, entry), fields, counts.entries.items + at, counts.width, &change->removed);
    if (rc == NJ_OK) rc = sift(&db->cx, &counts, &change->removed, true);
    nj_sums_clear(&db->cx, &counts);
    return rc;
}

nj_status nj_sql_keep_difference(nj_db *db, nj_sql_change *change)
{
    if (change->table->relation.is_virtual) return nj_sql_refuse_virtual(&db->cx, change->table, (nj_span){0});
    nj_sums counts = {0};
    change->removed.count = 0;
    NJ_TRY(nj_db_apply(db));
    NJ_TRY(nj_sql_select(db, table_of(db, change->table), NULL, NULL, 0, &change->removed));
    nj_status rc = count_values(&db->cx, change->table, &change->added, &counts);
    if (rc == NJ_OK) rc = sift(&db->cx, &counts, &change->removed, false);
    if (rc == NJ_OK) rc = sift(&db->cx, &counts, &change->added, true);
    nj_sums_clear(&db->cx, &counts);
    return rc;
}

/* ---- ON CONFLICT ---- */

static bool is_target(const nj_sql_statement *s, const nj_sql_entry *table, const nj_sql_key *key)
{
    size_t matched = 0;
    for (size_t i = 0; i < s->conflict_columns.count; i++)
        for (size_t j = 0; j < key->count; j++)
            matched +=
                nj_sql_match_column(&table->relation.layout, s->conflict_columns.items[i].text) == (int)key->items[j];
    return !s->conflict_columns.count || (matched == key->count && matched == s->conflict_columns.count);
}

/* Replaces `row` with the holder as the statement updates it, or clears `*is_kept`. */
static nj_status update_holder(nj_sql_run *run, nj_sql_change *change, const nj_key *holder, nj_key *row, bool *is_kept)
{
    const nj_sql_statement *s = run->statement;
    const nj_sql_relation *table = &change->table->relation;
    nj_key key = true;
    bool is_null = false;
    NJ_TRY(nj_sql_show_rows(run, change->table, holder, row));
    if (s->where) NJ_TRY(nj_sql_calculate(run->calculator, s->where, NJ_SQL_TYPE(BOOLEAN), &key, &is_null));
    if (!(*is_kept = key && !is_null)) return NJ_OK;
    memcpy(row, holder, change->added.arity * sizeof *row);
    for (size_t i = 0; i < s->assignments.count; i++) {
        const int column = nj_sql_match_column(&table->layout, s->assignments.items[i].name.text);
        const nj_sql_expr *value = s->assignments.items[i].value;
        NJ_TRY(nj_sql_calculate(run->calculator, value->form == NJ_SQL_DEFAULT ? table->defaults.items[column] : value,
                                table->layout.columns.items[column].cell.type, &key, &is_null));
        NJ_TRY(nj_sql_set(run->db, &table->layout.columns.items[column], key, is_null, row));
    }
    return append(run->cx, &change->removed, holder);
}

static nj_status settle_row(nj_sql_run *run, nj_sql_change *change, key_check *checks, size_t count, nj_key *row,
                            bool *is_kept)
{
    const bool updates = run->statement->on_conflict == NJ_SQL_DO_UPDATE;
    const nj_key *holder = NULL;
    nj_key *uses = NULL;
    for (key_check *c = checks; c < checks + count && !holder; c++) {
        if (!read_key(c, row)) continue;
        NJ_TRY(nj_sums_find(run->cx, &c->seen, c->values, &uses));
        if (*uses && updates)
            return fail_duplicate(c), nj_hint(run->cx, "ON CONFLICT DO UPDATE cannot change one row twice.");
        if (*uses)
            holder = row;
        else
            NJ_TRY(find_holder(c, &holder));
    }
    *is_kept = !holder || updates;
    for (key_check *c = checks; c < checks + count && *is_kept; c++)
        if (read_key(c, row)) NJ_TRY(nj_sums_add(run->cx, &c->seen, c->values, 1));
    return holder && updates ? update_holder(run, change, holder, row, is_kept) : NJ_OK;
}

nj_status nj_sql_settle_conflicts(nj_sql_run *run, nj_sql_change *change)
{
    const nj_sql_statement *s = run->statement;
    NJ_VEC(key_check) checks = {0};
    const nj_sql_key *key = NULL;
    nj_status rc = nj_db_apply(run->db);
    for (size_t i = 0; rc == NJ_OK && (key = key_at(run->db, change->table, i)); i++)
        if (is_target(s, change->table, key) && (rc = NJ_RESERVE(run->cx, checks, checks.count + 1)) == NJ_OK)
            start_check(&checks.items[checks.count++], run->db, change->table, key);
    if (rc == NJ_OK && !checks.count && s->conflict_columns.count)
        rc = nj_fail_at(run->cx, s->conflict_columns.items[0].span, "unknown-key",
                        "these columns are not a primary key or UNIQUE");
    size_t kept = 0;
    for (size_t i = 0; i < change->added.count && rc == NJ_OK; i++) {
        bool is_kept = false;
        nj_key *row =
            memmove(nj_sql_row(&change->added, kept), nj_sql_row(&change->added, i), change->added.arity * sizeof *row);
        rc = settle_row(run, change, checks.items, checks.count, row, &is_kept);
        kept += is_kept;
    }
    change->added.count = kept;
    for (size_t i = 0; i < checks.count; i++) end_check(&checks.items[i]);
    NJ_VEC_CLEAR(run->cx, checks);
    return rc;
}

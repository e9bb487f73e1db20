/* Changes to asserted rows: one at a time, by columns, and from files. */
#include "api/rulebook.h"

#include "api/files.h"
#include "datalog/source.h"
#include "value/numeral.h"

nj_status nj_db_stage(nj_db *db, nj_table *table, nj_change change, nj_rows *rows)
{
    nj_db_will_stage(db);
    if (change == NJ_REPLACE_ROWS) NJ_TRY(nj_live_stage_clear(db->live, table));
    if (!rows->count) return NJ_OK;
    if (change != NJ_DELETE_ROWS) nj_rulebook_note_rows(db, table);
    return nj_live_stage_rows(db->live, table, change == NJ_DELETE_ROWS ? NJ_DELETE : NJ_INSERT, rows);
}

/* ---- Types that follow from the first rows ---- */

/* NULL unless the table's types are inferred and it has never had a row. */
static const nj_relation_info *unsettled(const nj_db *db, const nj_table *table)
{
    const nj_rulebook *module = db->sources.module;
    if (nj_table_shape(table)->owner != &module->shared) return NULL;
    const nj_rulebook_relation *own = table->user;
    const nj_relation_info *relation = nj_rulebook_info(module, (size_t)(own - module->relations));
    return own->has_had_rows || !relation->possible_kinds ? NULL : relation;
}

bool nj_awaits_types(const nj_db *db, const nj_table *table)
{
    return unsettled(db, table) && !nj_table_count(table);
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

/* Builds the module again if the row needs other types, after which `*table` may be another. */
static nj_status fit_types(nj_db *db, nj_table **table, const nj_relation_info *relation, const nj_datum *row)
{
    const char *type_names[NJ_MAX_ARITY];
    bool differs = false;
    for (unsigned i = 0; i < relation->decl->arity; i++)
        differs |= (type_names[i] = type_for(relation, i, &row[i])) != NULL;
    if (!differs) return NJ_OK;
    NJ_TRY(nj_db_apply(db));
    if (nj_table_count((*table)->asserted)) return NJ_OK; /* saved state brought them */
    nj_rulebook *old = db->sources.module;
    const nj_known_relation retyped = {relation->decl->name, relation->decl->arity, type_names, true};
    nj_shared_hold(&old->shared);
    nj_status rc = nj_rulebook_revise(db, &(nj_revision){.retyped = &retyped});
    if (rc == NJ_OK) *table = nj_live_find(db->live, retyped.name);
    nj_rulebook_release(db, old);
    return rc;
}

static nj_status find_table(nj_db *db, const char *relation, unsigned column_count, nj_table **out)
{
    NJ_TRY(nj_db_find(db, relation, out));
    return nj_check_width(&db->cx, nj_table_shape(*out), column_count);
}

static nj_status check_change(nj_ctx *cx, nj_change change)
{
    if ((unsigned)change <= NJ_REPLACE_ROWS) return NJ_OK;
    return nj_fail(cx, NJ_INVALID, "misuse", "%d is not an nj_change", (int)change);
}

/* ---- Single rows ---- */

static nj_status encode_row(nj_db *db, const nj_shape *shape, const nj_datum *row, nj_key *keys)
{
    keys[0] = 0;
    for (unsigned i = 0; i < shape->arity; i++)
        NJ_TRY(nj_key_of_datum(&db->cx, db->values, shape->relation, &shape->fields[i], &row[i], &keys[i]));
    return NJ_OK;
}

static nj_status change_coded_row(nj_db *db, nj_table *table, const nj_datum *old_row, const nj_datum *new_row)
{
    const nj_shape *shape = nj_table_shape(table);
    nj_vector old_columns[NJ_MAX_ARITY], columns[NJ_MAX_ARITY];
    for (unsigned i = 0; i < shape->column_count; i++) {
        old_columns[i] = (nj_vector){.values = old_row ? &old_row[i] : NULL};
        columns[i] = (nj_vector){.values = new_row ? &new_row[i] : &old_row[i]};
    }
    return shape->codec->change(db, table, new_row ? NJ_INSERT_ROWS : NJ_DELETE_ROWS,
                                old_row && new_row ? old_columns : NULL, columns, 1);
}

static nj_status change_row(nj_db *db, const char *name, const nj_datum *old_row, const nj_datum *new_row,
                            unsigned column_count)
{
    nj_table *table = NULL;
    NJ_TRY(find_table(db, name, column_count, &table));
    if (nj_table_shape(table)->codec) return change_coded_row(db, table, old_row, new_row);
    const nj_relation_info *relation = unsettled(db, table);
    if (relation) NJ_TRY(fit_types(db, &table, relation, new_row ? new_row : old_row));

    nj_key old_keys[NJ_MAX_ARITY], new_keys[NJ_MAX_ARITY];
    if (old_row) NJ_TRY(encode_row(db, nj_table_shape(table), old_row, old_keys));
    if (new_row) NJ_TRY(encode_row(db, nj_table_shape(table), new_row, new_keys));
    nj_db_will_stage(db);
    if (old_row) NJ_TRY(nj_live_stage_row(db->live, table, NJ_DELETE, old_keys));
    if (!new_row) return NJ_OK;
    nj_rulebook_note_rows(db, table);
    return nj_live_stage_row(db->live, table, NJ_INSERT, new_keys);
}

/* Where a relation without columns is given NULL for its row. */
static const nj_datum *given(const nj_datum *row)
{
    static const nj_datum no_values[NJ_MAX_ARITY];
    return row ? row : no_values;
}

nj_status nj_insert(nj_db *db, const char *relation, const nj_datum *row, unsigned column_count)
{
    NJ_TRY(nj_db_begin_write(db));
    return nj_db_end_write(db, change_row(db, relation, NULL, given(row), column_count));
}

nj_status nj_delete(nj_db *db, const char *relation, const nj_datum *row, unsigned column_count)
{
    NJ_TRY(nj_db_begin_write(db));
    return nj_db_end_write(db, change_row(db, relation, given(row), NULL, column_count));
}

nj_status nj_update(nj_db *db, const char *relation, const nj_datum *old_row, const nj_datum *new_row,
                    unsigned column_count)
{
    NJ_TRY(nj_db_begin_write(db));
    return nj_db_end_write(db, change_row(db, relation, given(old_row), given(new_row), column_count));
}

/* ---- Columns ---- */

static nj_status intern_texts(nj_db *db, nj_cluster *cluster, const nj_string *texts, size_t count, nj_key *keys)
{
    nj_slice slices[NJ_BATCH_ROWS];
    for (size_t i = 0; i < count; i++) slices[i] = (nj_slice){texts[i].length ? texts[i].bytes : "", texts[i].length};
    return nj_symbols_intern(&db->cx, db->values, cluster, slices, count, keys);
}

/* Gives the keys of `count` rows from `first` on, in `room` or where the caller has them. */
static nj_status encode_vector(nj_db *db, const nj_shape *shape, unsigned column, const nj_vector *vector,
                               nj_cluster *cluster, size_t first, size_t count, nj_key *room, const nj_key **out)
{
    const nj_field *field = &shape->fields[column];
    const bool is_plain = vector->type == nj_data_type_of(field->type) && !vector->nulls;
    *out = room;
    if (is_plain && vector->type == NJ_TYPE_TEXT)
        return intern_texts(db, cluster, (const nj_string *)vector->values + first, count, room);
    if (is_plain && db->options.word_bits == 64 && vector->type != NJ_TYPE_RECORD) {
        if (vector->type == NJ_TYPE_INTEGER) *out = (const nj_key *)vector->values + first;
        for (size_t i = 0; vector->type == NJ_TYPE_UNSIGNED && i < count; i++)
            room[i] = nj_key_of_unsigned(((const uint64_t *)vector->values)[first + i]);
        for (size_t i = 0; vector->type == NJ_TYPE_FLOAT && i < count; i++)
            room[i] = nj_key_of_float(((const double *)vector->values)[first + i]);
        return NJ_OK;
    }
    for (size_t i = 0; i < count; i++) {
        nj_datum datum = nj_vector_get(vector, first + i);
        nj_status rc = nj_key_of_datum(&db->cx, db->values, shape->relation, field, &datum, &room[i]);
        if (rc == NJ_INVALID) return nj_hint(&db->cx, "The value is at index %zu of its vector.", first + i);
        NJ_TRY(rc);
    }
    return NJ_OK;
}

static nj_status encode_columns(nj_db *db, const nj_shape *shape, const nj_vector *vectors, size_t row_count,
                                nj_rows *rows)
{
    enum { LEAST_CLUSTERED_ROWS = 4096 }; /* a cluster takes a page of ids for itself */
    nj_ctx *cx = &db->cx;
    if (!shape->arity) return row_count ? nj_rows_add(cx, rows, &(nj_key){0}) : NJ_OK;
    const size_t batch_rows = NJ_MIN(row_count, NJ_BATCH_ROWS);
    nj_key *room = nj_alloc(cx, batch_rows, shape->arity * sizeof *room);
    const nj_key *columns[NJ_MAX_ARITY];
    nj_cluster clusters[NJ_MAX_ARITY];
    memset(clusters, 0, shape->arity * sizeof *clusters);
    nj_status rc = room ? NJ_OK : NJ_NOMEM;
    for (size_t first = 0; rc == NJ_OK && first < row_count; first += batch_rows) {
        const size_t count = NJ_MIN(batch_rows, row_count - first);
        rc = nj_check_interrupt(cx);
        for (unsigned i = 0; rc == NJ_OK && i < shape->arity; i++)
            rc = encode_vector(db, shape, i, &vectors[i], row_count < LEAST_CLUSTERED_ROWS ? NULL : &clusters[i], first,
                               count, room + i * batch_rows, &columns[i]);
        if (rc == NJ_OK) rc = nj_rows_append(cx, rows, columns, count);
    }
    nj_free(cx, room);
    return rc;
}

static nj_status check_vectors(nj_ctx *cx, const nj_vector *columns, unsigned column_count, size_t row_count)
{
    for (unsigned i = 0; row_count && i < column_count; i++) {
        if (!columns || (unsigned)columns[i].type > NJ_TYPE_INTERVAL)
            return nj_fail(cx, NJ_INVALID, "misuse", "vector %u has no known type", i);
        if (!columns[i].values && columns[i].type != NJ_TYPE_NULL)
            return nj_fail(cx, NJ_INVALID, "misuse", "vector %u has no values", i);
    }
    return NJ_OK;
}

static nj_status change_columns(nj_db *db, const char *name, nj_change change, const nj_vector *old_columns,
                                const nj_vector *columns, unsigned column_count, size_t row_count)
{
    nj_table *table = NULL;
    NJ_TRY(check_change(&db->cx, change));
    NJ_TRY(find_table(db, name, column_count, &table));
    NJ_TRY(check_vectors(&db->cx, columns, column_count, row_count));
    if (old_columns) NJ_TRY(check_vectors(&db->cx, old_columns, column_count, row_count));
    const nj_codec *codec = nj_table_shape(table)->codec;
    if (codec) return codec->change(db, table, change, old_columns, columns, row_count);
    const nj_relation_info *relation = row_count ? unsettled(db, table) : NULL;
    if (relation) {
        nj_datum first[NJ_MAX_ARITY];
        for (unsigned i = 0; i < column_count; i++) first[i] = nj_vector_get(&columns[i], 0);
        NJ_TRY(fit_types(db, &table, relation, first));
    }

    nj_rows old_rows = {.arity = NJ_MAX(column_count, 1)}, rows = old_rows;
    nj_status rc = encode_columns(db, nj_table_shape(table), columns, row_count, &rows);
    if (rc == NJ_OK && old_columns) rc = encode_columns(db, nj_table_shape(table), old_columns, row_count, &old_rows);
    if (rc == NJ_OK) rc = nj_db_stage(db, table, NJ_DELETE_ROWS, &old_rows);
    if (rc == NJ_OK) rc = nj_db_stage(db, table, change, &rows);
    nj_rows_clear(&db->cx, &old_rows);
    nj_rows_clear(&db->cx, &rows);
    return rc;
}

nj_status nj_change_columns(nj_db *db, const char *relation, nj_change change, const nj_vector *columns,
                            unsigned column_count, size_t row_count)
{
    NJ_TRY(nj_db_begin_write(db));
    return nj_db_end_write(db, change_columns(db, relation, change, NULL, columns, column_count, row_count));
}

nj_status nj_update_columns(nj_db *db, const char *relation, const nj_vector *old_columns, const nj_vector *new_columns,
                            unsigned column_count, size_t row_count)
{
    static const nj_vector no_vectors[NJ_MAX_ARITY]; /* which have no values, and are refused */
    NJ_TRY(nj_db_begin_write(db));
    return nj_db_end_write(db, change_columns(db, relation, NJ_INSERT_ROWS, old_columns ? old_columns : no_vectors,
                                              new_columns, column_count, row_count));
}

/* ---- Files ---- */

static nj_status describe_file(nj_arena *arena, const char *path, const char *const *parameters, nj_directive *out)
{
    NJ_VEC(nj_parameter) list = {0};
    if (!path) return nj_fail(arena->cx, NJ_INVALID, "misuse", "the path is NULL");
    NJ_TRY(NJ_ARENA_PUSH(arena, list, (nj_parameter){"filename", path}));
    for (; parameters && *parameters; parameters += 2) {
        if (!parameters[1])
            return nj_fail(arena->cx, NJ_INVALID, "misuse", "the parameter \"%s\" has no value", *parameters);
        NJ_TRY(NJ_ARENA_PUSH(arena, list, (nj_parameter){parameters[0], parameters[1]}));
    }
    *out = (nj_directive){.parameters = list.items, .parameter_count = (unsigned)list.count};
    return NJ_OK;
}

static nj_status read_file(nj_db *db, nj_directive directive, const char *relation, const nj_field *columns,
                           unsigned arity, nj_rows *rows)
{
    directive.relation = relation;
    directive.columns = columns;
    directive.arity = arity;
    nj_decl decl = {.name = relation, .columns = columns, .arity = arity, .inputs = {&directive, 1, 1}};
    const nj_io io = nj_db_io(db);
    nj_status rc = nj_check_decl_directives(&db->cx, &io, &decl);
    if (rc == NJ_OK) rc = nj_decl_read_inputs(&db->cx, &io, &decl);
    *rows = decl.facts;
    return rc;
}

/* The first of `kinds` in which every text of the column is a numeral, or else NJ_SYMBOL. */
static nj_kind guess_kind(const nj_db *db, const nj_rows *texts, unsigned column, unsigned kinds, nj_kind preferred)
{
    kinds &= NJ_MAY_NUMERIC;
    for (size_t i = 0; kinds && i < texts->blocks.count; i++) {
        const nj_block *block = texts->blocks.items[i];
        for (size_t row = 0; kinds && row < block->count; row++) {
            size_t length = 0;
            const char *text = nj_symbol_text(db->values, nj_array_at(&block->columns[column], row), &length);
            for (nj_kind kind = NJ_NUMBER; kind < NJ_SYMBOL; kind++)
                if (nj_numeral_parse(kind, db->options.word_bits, text, length, &(nj_key){0}) != NJ_NUMERAL_OK)
                    kinds &= ~(1U << kind);
        }
    }
    return !kinds ? NJ_SYMBOL : kinds >> preferred & 1 ? preferred : (nj_kind)__builtin_ctz(kinds);
}

/* Reads the file as text, where the rules leave that open, to learn what its columns hold. */
static nj_status fit_types_to_file(nj_db *db, nj_table **table, const nj_relation_info *relation,
                                   const nj_directive *directive)
{
    const nj_decl *decl = relation->decl;
    nj_field columns[NJ_MAX_ARITY];
    for (unsigned i = 0; i < decl->arity; i++) {
        columns[i] = decl->columns[i];
        if (nj_data_type_of(columns[i].type) != NJ_TYPE_RECORD) columns[i].type = nj_primitive_type(NJ_SYMBOL);
    }
    nj_rows texts = {0};
    nj_datum examples[NJ_MAX_ARITY];
    nj_status rc = read_file(db, *directive, decl->name, columns, decl->arity, &texts);
    for (unsigned i = 0; rc == NJ_OK && i < decl->arity; i++) {
        const nj_type *type = decl->columns[i].type;
        const unsigned kinds = relation->possible_kinds[i];
        nj_kind kind = nj_data_type_of(type) < NJ_TYPE_TEXT ? guess_kind(db, &texts, i, kinds, type->kind) : type->kind;
        examples[i] = (nj_datum){.integer = -1};
        if (kind != type->kind && (kinds >> kind & 1)) examples[i].type = nj_data_type_of(nj_primitive_type(kind));
    }
    nj_rows_clear(&db->cx, &texts);
    return rc == NJ_OK ? fit_types(db, table, relation, examples) : rc;
}

static nj_status read_for_table(nj_db *db, nj_table **table, const nj_directive *directive, nj_rows *rows)
{
    const nj_shape *shape = nj_table_shape(*table);
    const nj_relation_info *relation = unsettled(db, *table);
    nj_status rc = read_file(db, *directive, shape->relation, shape->fields, shape->arity, rows);
    if (rc != NJ_INVALID || !relation || !nj_source_is_file(directive->parameters[0].value)) return rc;
    nj_rows_clear(&db->cx, rows);
    NJ_TRY(fit_types_to_file(db, table, relation, directive));
    shape = nj_table_shape(*table);
    return read_file(db, *directive, shape->relation, shape->fields, shape->arity, rows);
}

static nj_status change_from_file(nj_db *db, const char *name, nj_change change, const char *path,
                                  const char *const *parameters)
{
    nj_table *table = NULL;
    NJ_TRY(check_change(&db->cx, change));
    NJ_TRY(nj_db_find(db, name, &table));
    if (nj_table_shape(table)->codec) {
        nj_fail(&db->cx, NJ_INVALID, "foreign-table", "\"%s\" is another language's table", name);
        return nj_hint(&db->cx, "Use COPY.");
    }
    nj_arena arena = {.cx = &db->cx};
    nj_directive directive;
    nj_rows rows = {0};
    nj_status rc = describe_file(&arena, path, parameters, &directive);
    if (rc == NJ_OK) rc = read_for_table(db, &table, &directive, &rows);
    if (rc == NJ_OK) rc = nj_db_stage(db, table, change, &rows);
    nj_rows_clear(&db->cx, &rows);
    nj_arena_clear(&arena);
    return rc;
}

nj_status nj_change_from_file(nj_db *db, const char *relation, nj_change change, const char *path,
                              const char *const *parameters)
{
    NJ_TRY(nj_db_begin_write(db));
    return nj_db_end_write(db, change_from_file(db, relation, change, path, parameters));
}

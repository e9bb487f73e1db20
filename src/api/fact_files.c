/* Changes to asserted rows that come from a file, and the types that such rows imply. */
#include "api/destination.h"

#include "api/files.h"
#include "io/causes.h"
#include "io/source.h"
#include "io/split.h"
#include "value/numeral.h"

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

/* The relation with other columns, and with these inputs made to match. Nothing is copied. */
static nj_decl recast(const char *name, const nj_field *columns, unsigned arity, nj_directive *inputs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        inputs[i].relation = name;
        inputs[i].columns = columns;
        inputs[i].arity = arity;
    }
    return (nj_decl){.name = name, .columns = columns, .arity = arity, .inputs = {inputs, count, count}};
}

typedef struct survey {
    unsigned kinds; /* that hold every numeral */
    uint64_t row_count, numeral_count;
} survey;

static survey survey_column(const nj_db *db, const nj_rows *texts, unsigned column)
{
    survey s = {NJ_MAY_NUMERIC, texts->count, 0};
    for (size_t i = 0; i < texts->blocks.count; i++) {
        const nj_block *block = texts->blocks.items[i];
        for (size_t row = 0; row < block->count; row++) {
            nj_slice text = {0};
            unsigned kinds = 0;
            text.text = nj_symbol_text(db->values, nj_array_at(&block->columns[column], row), &text.length);
            text = nj_slice_trim(text);
            for (nj_kind kind = NJ_NUMBER; kind < NJ_SYMBOL; kind++)
                if (nj_numeral_parse(kind, db->options.word_bits, text.text, text.length, &(nj_key){0}) ==
                    NJ_NUMERAL_OK)
                    kinds |= 1U << kind;
            if (!kinds && nj_has_comma_among_digits(text)) kinds = 1U << NJ_FLOAT;
            if (kinds) s.kinds &= kinds;
            s.numeral_count += kinds != 0;
        }
    }
    return s;
}

static nj_status unite_surveys(nj_db *db, survey *s)
{
    nj_team *team = db->options.team;
    nj_text all = {0};
    nj_status rc = nj_team_gather(&db->cx, team, s, sizeof *s, &all, NULL);
    *s = (survey){NJ_MAY_NUMERIC, 0, 0};
    for (unsigned rank = 0; rc == NJ_OK && rank < team->size; rank++) {
        const survey *share = (const survey *)team->incoming[rank].text;
        s->kinds &= share->kinds;
        s->row_count += share->row_count;
        s->numeral_count += share->numeral_count;
    }
    NJ_VEC_CLEAR(&db->cx, all);
    return rc;
}

/* A header or a slip among numbers must not turn them all into text unnoticed, so it is left for the reader to refuse.
 */
static nj_status guess_column(nj_db *db, const nj_relation_info *relation, const nj_rows *texts, unsigned column,
                              const char **type_name)
{
    const nj_decl *decl = relation->decl;
    const nj_type *type = decl->columns[column].type;
    if (nj_data_type_of(type) >= NJ_TYPE_TEXT) return NJ_OK;
    survey s = survey_column(db, texts, column);
    if (db->options.team) NJ_TRY(unite_surveys(db, &s));
    const unsigned numeric = 2 * s.numeral_count >= s.row_count ? s.kinds : 0;
    const unsigned kinds = relation->possible_kinds[column] & (numeric | NJ_MAY_SYMBOL);
    if (kinds && !(kinds >> type->kind & 1)) *type_name = nj_primitive_type((nj_kind)__builtin_ctz(kinds))->name;
    return NJ_OK;
}

static nj_status guess_types(nj_db *db, nj_arena *arena, const nj_io *io, const nj_relation_info *relation,
                             const nj_decl *read, const char **type_names)
{
    nj_field *columns = nj_arena_copy(arena, read->columns, read->arity * sizeof *columns);
    nj_directive *inputs = nj_arena_copy(arena, read->inputs.items, read->inputs.count * sizeof *inputs);
    if (!columns || !inputs) return NJ_NOMEM;
    for (unsigned i = 0; i < read->arity; i++)
        if (nj_data_type_of(columns[i].type) != NJ_TYPE_RECORD) columns[i].type = nj_primitive_type(NJ_SYMBOL);
    nj_decl texts = recast(read->name, columns, read->arity, inputs, read->inputs.count);
    nj_io quiet = *io; /* warnings come when the file is read with its types */
    quiet.warn = NULL;
    nj_status rc = nj_decl_read_inputs(&db->cx, &quiet, &texts);
    for (unsigned i = 0; rc == NJ_OK && i < read->arity; i++)
        rc = guess_column(db, relation, &texts.facts, i, &type_names[i]);
    if (rc == NJ_INVALID && !*db->cx.error.file) nj_locate(&db->cx, inputs->span);
    nj_rows_clear(&db->cx, &texts.facts);
    return rc;
}

nj_status nj_read_or_retype(nj_db *db, nj_arena *arena, const nj_io *io, const nj_relation_info *relation,
                            nj_decl *decl, nj_known_relation *retyped)
{
    *retyped = (nj_known_relation){0};
    for (size_t i = 0; i < decl->inputs.count; i++) {
        nj_file file;
        NJ_TRY(nj_file_describe(arena, io, &decl->inputs.items[i], false, &file));
        if (nj_file_is_stream(&file)) return NJ_OK;
    }
    nj_status rc = nj_decl_read_inputs(&db->cx, io, decl);
    if (rc != NJ_INVALID) return rc;
    const nj_diagnostic misfit = db->cx.error;
    const char **type_names = NJ_NEW_ARRAY(arena, const char *, decl->arity + 1);
    const char *name = nj_arena_text(arena, decl->name, strlen(decl->name));
    NJ_TRY(type_names && name ? guess_types(db, arena, io, relation, decl, type_names) : NJ_NOMEM);
    *retyped = (nj_known_relation){name, decl->arity, type_names, true};
    for (unsigned i = 0; i < decl->arity; i++)
        if (type_names[i]) return NJ_OK;
    db->cx.error = misfit;
    return NJ_INVALID;
}

static nj_decl reading(const nj_destination *to, nj_directive *directive)
{
    return recast(to->shape->relation, to->shape->fields, to->shape->arity, directive, 1);
}

static nj_status read_rows(nj_db *db, nj_arena *arena, nj_destination *to, nj_directive *directive, nj_decl *decl)
{
    const nj_relation_info *relation = nj_destination_unsettled(to);
    const nj_io io = nj_db_io(db);
    nj_known_relation retyped = {0};
    *decl = reading(to, directive);
    NJ_TRY(nj_check_decl_directives(&db->cx, &io, decl));
    if (relation) NJ_TRY(nj_read_or_retype(db, arena, &io, relation, decl, &retyped));
    if (retyped.name) {
        nj_rows_clear(&db->cx, &decl->facts);
        NJ_TRY(nj_destination_propose(db, to, &retyped));
        *decl = reading(to, directive);
    }
    return nj_decl_read_inputs(&db->cx, &io, decl);
}

static void warn_of_other_delimiter(nj_ctx *cx, const nj_file *file, nj_slice row)
{
    if (strcspn(row.text, ",;\t") >= row.length) return;
    nj_fail_at(cx, (nj_span){.file = file->path, .line = 1}, "possible-delimiter",
               "relation \"%s\" gets one column, as the row %s has no %s", file->name, nj_show(row).text,
               nj_show(file->delimiter).text);
    nj_hint(cx, "If it has several, name their delimiter.");
    nj_file_warn(cx, file);
}

typedef struct width {
    size_t first, filled; /* the fields of the first row, and those of them that any row fills */
} width;

static nj_status measure_rows(nj_ctx *cx, nj_splitter *splitter, const char *at, const char *end, width *w)
{
    if (!w->first) at += strspn(at, "\r\n");
    while (at < end && (!w->first || w->filled < w->first)) {
        NJ_TRY(nj_split_row(cx, splitter, &at, end));
        size_t count = splitter->cells.count;
        if (!w->first && count == 1) warn_of_other_delimiter(cx, splitter->file, splitter->row);
        if (!w->first) w->first = count;
        while (count > 1 && !splitter->cells.items[count - 1].text.length) count--;
        w->filled = NJ_MAX(w->filled, NJ_MIN(count, w->first));
    }
    return nj_check_interrupt(cx);
}

/* The fields in the first line of a file of delimited text, less any at its end that are empty in every line, as
 * spreadsheets leave them; 0 if it has no line. */
static nj_status count_fields(nj_ctx *cx, const nj_file *file, size_t *out)
{
    enum { BLOCK_BYTES = 1 << 20 };
    nj_source source;
    nj_text text = {0};
    nj_splitter splitter = {.file = file};
    width w = {0};
    nj_status rc = nj_source_open(cx, file, &source);
    for (bool has_more = true; rc == NJ_OK && has_more; has_more = !source.ended && (!w.first || w.filled < w.first)) {
        rc = nj_source_fill(cx, &source, &text, 2 * text.count + nj_piece_size(cx, BLOCK_BYTES, 64));
        if (rc == NJ_OK) rc = nj_text_append(cx, &text, "\n", source.ended);
        if (rc != NJ_OK) break;
        size_t length = source.ended ? text.count : nj_whole_rows_length(file, (nj_slice){text.items, text.count});
        rc = measure_rows(cx, &splitter, text.items, text.items + length, &w);
        memmove(text.items, text.items + length, text.count -= length);
    }
    *out = w.filled;
    nj_splitter_clear(cx, &splitter);
    nj_source_close(cx, &source);
    NJ_VEC_CLEAR(cx, text);
    return rc;
}

/* Where the file cannot tell a width, the failure to find the relation stands. */
static nj_status propose_relation(nj_db *db, nj_arena *arena, const char *name, nj_directive directive,
                                  nj_destination *to)
{
    const nj_diagnostic unknown = db->cx.error;
    const nj_io io = nj_db_io(db);
    nj_file file;
    size_t arity = 0;
    directive.relation = name;
    for (unsigned i = 0; i < directive.parameter_count; i++)
        if (!strcmp(directive.parameters[i].name, "columns")) return NJ_INVALID;
    NJ_TRY(nj_file_describe(arena, &io, &directive, false, &file));
    if (file.format == NJ_FORMAT_TEXT && !nj_file_is_stream(&file)) NJ_TRY(count_fields(&db->cx, &file, &arity));
    if (arity && arity <= NJ_MAX_ARITY && nj_is_word(name))
        return nj_destination_propose(db, to, &(nj_known_relation){name, (unsigned)arity, NULL, true});
    db->cx.error = unknown;
    return NJ_INVALID;
}

static nj_status find_destination(nj_db *db, nj_arena *arena, const char *name, nj_change change,
                                  const nj_directive *directive, nj_destination *to)
{
    nj_status rc = nj_destination_find(db, name, to);
    if (rc == NJ_INVALID && name && change != NJ_DELETE_ROWS && !strcmp(db->cx.error.code, "unknown-relation"))
        return propose_relation(db, arena, name, *directive, to);
    if (rc != NJ_OK || !to->shape->codec) return rc;
    nj_fail(&db->cx, NJ_INVALID, "foreign-table", "\"%s\" is another language's table", name);
    return nj_hint(&db->cx, "Use COPY.");
}

nj_status nj_change_from_file(nj_db *db, const char *relation, nj_change change, const char *path,
                              const char *const *parameters)
{
    NJ_TRY(nj_db_begin_write(db));
    nj_arena arena = {.cx = &db->cx};
    nj_directive directive = {0};
    nj_destination to = {0};
    nj_decl decl = {0};
    nj_status rc = nj_check_change(&db->cx, change);
    if (rc == NJ_OK) rc = describe_file(&arena, path, parameters, &directive);
    if (rc == NJ_OK) rc = find_destination(db, &arena, relation, change, &directive, &to);
    if (rc == NJ_OK) rc = read_rows(db, &arena, &to, &directive, &decl);
    if (rc == NJ_OK) rc = nj_destination_stage(db, &to, change, &decl.facts);
    nj_rows_clear(&db->cx, &decl.facts);
    nj_destination_clear(db, &to);
    nj_arena_clear(&arena);
    return nj_db_end_write(db, rc);
}

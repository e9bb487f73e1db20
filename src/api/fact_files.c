/* Changes to asserted rows that come from a file. */
#include "api/destination.h"

#include "api/files.h"
#include "io/source.h"
#include "io/split.h"
#include "value/numeral.h"

#include <sys/stat.h>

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

/* Reads the file as text to learn what its columns hold. */
static nj_status fit_types(nj_db *db, nj_destination *to, const nj_relation_info *relation,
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
    return rc == NJ_OK ? nj_destination_fit(db, to, examples) : rc;
}

/* Which cannot be read twice. */
static bool is_stream(const char *path)
{
    struct stat status;
    return !stat(path, &status) && !S_ISREG(status.st_mode);
}

static nj_status read_rows(nj_db *db, nj_destination *to, const nj_directive *directive, nj_rows *rows)
{
    const nj_relation_info *relation = nj_destination_unsettled(db, to);
    nj_status rc = read_file(db, *directive, to->shape->relation, to->shape->fields, to->shape->arity, rows);
    if (rc != NJ_INVALID || !relation || is_stream(directive->parameters[0].value)) return rc;
    nj_rows_clear(&db->cx, rows);
    NJ_TRY(fit_types(db, to, relation, directive));
    return read_file(db, *directive, to->shape->relation, to->shape->fields, to->shape->arity, rows);
}

/* The fields in the first line of a file of delimited text; 0 if it has no line. */
static nj_status count_fields(nj_ctx *cx, const nj_file *file, size_t *out)
{
    enum { LONGEST_FIRST_LINE = 1 << 20 };
    nj_source source;
    nj_text text = {0};
    nj_splitter splitter = {.file = file};
    nj_status rc = nj_source_open(cx, file, &source);
    if (rc == NJ_OK) rc = nj_source_fill(cx, &source, &text, LONGEST_FIRST_LINE);
    if (rc == NJ_OK) rc = nj_text_append(cx, &text, "\n", 1);
    const char *at = rc == NJ_OK ? text.items + strspn(text.items, "\r\n") : "";
    if (*at) rc = nj_split_row(cx, &splitter, &at, text.items + text.count);
    *out = splitter.cells.count;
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
    if (file.format == NJ_FORMAT_TEXT && file.path && !is_stream(file.path))
        NJ_TRY(count_fields(&db->cx, &file, &arity));
    if (arity && arity <= NJ_MAX_ARITY && nj_is_word(name))
        return nj_destination_propose(db, to, &(nj_known_relation){name, (unsigned)arity, NULL, true});
    db->cx.error = unknown;
    return NJ_INVALID;
}

static nj_status find_destination(nj_db *db, nj_arena *arena, const char *name, nj_change change,
                                  const nj_directive *directive, nj_destination *to)
{
    nj_status rc = nj_destination_find(db, name, to);
    if (rc == NJ_INVALID && change != NJ_DELETE_ROWS && !strcmp(db->cx.error.code, "unknown-relation"))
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
    nj_rows rows = {0};
    nj_status rc = nj_check_change(&db->cx, change);
    if (rc == NJ_OK) rc = describe_file(&arena, path, parameters, &directive);
    if (rc == NJ_OK) rc = find_destination(db, &arena, relation, change, &directive, &to);
    if (rc == NJ_OK) rc = read_rows(db, &to, &directive, &rows);
    if (rc == NJ_OK) rc = nj_destination_stage(db, &to, change, &rows);
    nj_rows_clear(&db->cx, &rows);
    nj_destination_clear(db, &to);
    nj_arena_clear(&arena);
    return nj_db_end_write(db, rc);
}

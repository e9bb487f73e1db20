#include "sql/parse/parser.h"

/* One of those that COPY takes without brackets. */
static bool sees_old_option(const nj_sql_parser *p)
{
    return nj_sql_sees(p, "CSV") || nj_sql_sees(p, "HEADER") || nj_sql_sees(p, "DELIMITER") || nj_sql_sees(p, "NULL");
}

/* A bare name stands for true. */
static void parse_option(nj_sql_parser *p, nj_sql_statement *s)
{
    nj_sql_item option = {NJ_SQL_MAKE(p, expr), {.span = p->token.span}};
    if (p->token.kind != NJ_TOKEN_WORD) nj_sql_expected(p, "the name of an option");
    option.name.text = nj_sql_take_text(p);
    if (!nj_sql_takes(p, "=")) nj_sql_takes(p, "AS");
    bool has_value = p->token.kind >= NJ_TOKEN_WORD && p->token.kind <= NJ_TOKEN_STRING &&
                     (!sees_old_option(p) || !strcmp(option.name.text, "format"));
    *option.value =
        (nj_sql_expr){.form = NJ_SQL_STRING, .span = has_value ? p->token.span : option.name.span, .text = "true"};
    if (has_value) option.value->text = nj_sql_take_text(p);
    NJ_SQL_APPEND(p, s->options, option);
}

static void parse_options(nj_sql_parser *p, nj_sql_statement *s)
{
    nj_sql_expect(p, "(");
    do parse_option(p, s);
    while (nj_sql_takes(p, ","));
    nj_sql_expect(p, ")");
}

static nj_sql_action parse_action(nj_sql_parser *p)
{
    if (nj_sql_takes(p, "CASCADE")) return NJ_SQL_CASCADE;
    if (nj_sql_takes(p, "SET NULL")) return NJ_SQL_SET_NULL;
    if (!nj_sql_takes(p, "RESTRICT") && !nj_sql_takes(p, "NO ACTION"))
        nj_sql_expected(p, "CASCADE, SET NULL, RESTRICT or NO ACTION");
    return NJ_SQL_RESTRICT;
}

static void parse_foreign_key(nj_sql_parser *p, nj_sql_statement *s, const nj_sql_column_definition *column)
{
    nj_sql_foreign_key key = {0};
    if (column)
        NJ_SQL_APPEND(p, key.columns, column->name);
    else
        key.columns = nj_sql_parse_names(p);
    nj_sql_expect(p, "REFERENCES");
    key.parent = nj_sql_parse_table_name(p);
    if (nj_sql_sees(p, "(")) key.parent_columns = nj_sql_parse_names(p);
    while (nj_sql_takes(p, "ON")) {
        nj_sql_action *action = nj_sql_takes(p, "UPDATE") ? &key.on_update : &key.on_delete;
        if (action == &key.on_delete) nj_sql_expect(p, "DELETE");
        *action = parse_action(p);
    }
    if (nj_sql_sees(p, "DEFERRABLE")) nj_sql_refuse(p, p->token.span, "a deferred constraint");
    NJ_SQL_APPEND(p, s->foreign_keys, key);
}

/* Of the column, or with NULL of the table. Returns whether there was one. */
static bool parse_constraint(nj_sql_parser *p, nj_sql_statement *s, nj_sql_column_definition *column)
{
    if (nj_sql_takes(p, "CONSTRAINT")) nj_sql_parse_name(p);
    nj_sql_unique unique = {.is_primary = nj_sql_takes(p, "PRIMARY KEY")};
    if (unique.is_primary || nj_sql_takes(p, "UNIQUE")) {
        if (column)
            NJ_SQL_APPEND(p, unique.columns, column->name);
        else
            unique.columns = nj_sql_parse_names(p);
        NJ_SQL_APPEND(p, s->uniques, unique);
    } else if (column ? nj_sql_sees(p, "REFERENCES") : nj_sql_takes(p, "FOREIGN KEY")) {
        parse_foreign_key(p, s, column);
    } else if (column && nj_sql_takes(p, "GENERATED")) {
        if (!nj_sql_takes(p, "ALWAYS AS IDENTITY") && !nj_sql_takes(p, "BY DEFAULT AS IDENTITY"))
            nj_sql_refuse(p, column->name.span, "a generated column");
        column->is_serial = column->is_required = true;
    } else if (nj_sql_takes(p, "CHECK (")) {
        NJ_SQL_APPEND(p, s->checks, nj_sql_parse_expr(p));
        nj_sql_expect(p, ")");
    } else if (column && nj_sql_takes(p, "NOT NULL")) {
        column->is_required = true;
    } else if (column && nj_sql_takes(p, "DEFAULT")) {
        column->initial = nj_sql_parse_expr(p);
    } else {
        return column && nj_sql_takes(p, "NULL");
    }
    return true;
}

static void parse_table_definition(nj_sql_parser *p, nj_sql_statement *s)
{
    if (nj_sql_takes(p, "AS")) {
        s->query = nj_sql_parse_query(p);
        return;
    }
    nj_sql_expect(p, "(");
    do {
        if (parse_constraint(p, s, NULL)) continue;
        nj_sql_column_definition column = {.name = nj_sql_parse_name(p)};
        column.is_serial = column.is_required = nj_sql_takes(p, "SERIAL") || nj_sql_takes(p, "BIGSERIAL");
        column.type = column.is_serial ? NJ_SQL_TYPE(INTEGER) : nj_sql_parse_type(p);
        while (parse_constraint(p, s, &column)) continue;
        NJ_SQL_APPEND(p, s->definitions, column);
    } while (nj_sql_takes(p, ","));
    nj_sql_expect(p, ")");
    if (nj_sql_takes(p, "WITH")) parse_options(p, s);
}

static void parse_index_definition(nj_sql_parser *p, nj_sql_statement *s)
{
    nj_sql_expect(p, "ON");
    s->indexed = nj_sql_parse_table_name(p);
    if (nj_sql_takes(p, "USING")) nj_sql_parse_name(p);
    nj_sql_expect(p, "(");
    do {
        const nj_sql_expr *key = nj_sql_parse_expr(p);
        if (key->form == NJ_SQL_COLUMN)
            NJ_SQL_APPEND(p, s->columns, (nj_sql_name){key->text, key->span});
        else if (s->is_unique)
            nj_sql_refuse(p, key->span, "a unique index of an expression");
        if (!nj_sql_takes(p, "ASC")) nj_sql_takes(p, "DESC");
        if (!nj_sql_takes(p, "NULLS FIRST")) nj_sql_takes(p, "NULLS LAST");
    } while (nj_sql_takes(p, ","));
    nj_sql_expect(p, ")");
    if (nj_sql_takes(p, "INCLUDE")) nj_sql_parse_names(p);
    if (s->is_unique && nj_sql_sees(p, "WHERE")) nj_sql_refuse(p, p->token.span, "a unique index of only some rows");
    if (nj_sql_takes(p, "WHERE")) nj_sql_parse_expr(p);
}

static nj_sql_object parse_object(nj_sql_parser *p)
{
    if (nj_sql_takes(p, "VIEW")) return NJ_SQL_VIEW;
    if (nj_sql_takes(p, "MATERIALIZED VIEW")) return NJ_SQL_MATERIALIZED_VIEW;
    if (nj_sql_takes(p, "INDEX")) return NJ_SQL_INDEX;
    if (!nj_sql_takes(p, "TABLE")) nj_sql_expected(p, "TABLE, VIEW, MATERIALIZED VIEW or INDEX");
    return NJ_SQL_TABLE;
}

static void parse_create(nj_sql_parser *p, nj_sql_statement *s)
{
    if ((s->replaces = nj_sql_takes(p, "OR REPLACE")) && !nj_sql_sees(p, "VIEW") && !nj_sql_sees(p, "MATERIALIZED"))
        nj_sql_expected(p, "VIEW or MATERIALIZED VIEW");
    s->is_unique = nj_sql_takes(p, "UNIQUE INDEX");
    s->object = s->is_unique ? NJ_SQL_INDEX : parse_object(p);
    s->is_lenient = nj_sql_takes(p, "IF NOT EXISTS");
    if (s->object != NJ_SQL_INDEX || !nj_sql_sees(p, "ON")) s->name = nj_sql_parse_table_name(p);
    if (s->object == NJ_SQL_TABLE) {
        parse_table_definition(p, s);
    } else if (s->object == NJ_SQL_INDEX) {
        parse_index_definition(p, s);
    } else {
        if (nj_sql_sees(p, "(")) s->columns = nj_sql_parse_names(p);
        nj_sql_expect(p, "AS");
        s->query = nj_sql_parse_query(p);
        if (s->object == NJ_SQL_MATERIALIZED_VIEW) nj_sql_takes(p, "WITH DATA");
    }
}

static void parse_drop(nj_sql_parser *p, nj_sql_statement *s)
{
    s->object = parse_object(p);
    s->is_lenient = nj_sql_takes(p, "IF EXISTS");
    do NJ_SQL_APPEND(p, s->dropped, nj_sql_parse_table_name(p));
    while (nj_sql_takes(p, ","));
    s->cascades = !nj_sql_takes(p, "RESTRICT") && nj_sql_takes(p, "CASCADE");
}

/* (a, b) = (1, 2) */
static void parse_row_assignment(nj_sql_parser *p, nj_sql_statement *s)
{
    const nj_sql_names names = nj_sql_parse_names(p);
    nj_sql_expect(p, "= (");
    for (size_t i = 0; i < names.count; i++) {
        NJ_SQL_APPEND(p, s->assignments, (nj_sql_item){nj_sql_parse_expr(p), names.items[i]});
        nj_sql_expect(p, i + 1 < names.count ? "," : ")");
    }
}

static void parse_assignments(nj_sql_parser *p, nj_sql_statement *s)
{
    nj_sql_expect(p, "SET");
    do {
        if (nj_sql_sees(p, "(")) {
            parse_row_assignment(p, s);
            continue;
        }
        nj_sql_item assignment = {.name = nj_sql_parse_name(p)};
        nj_sql_expect(p, "=");
        assignment.value = nj_sql_parse_expr(p);
        NJ_SQL_APPEND(p, s->assignments, assignment);
    } while (nj_sql_takes(p, ","));
}

static void parse_insert(nj_sql_parser *p, nj_sql_statement *s)
{
    nj_sql_expect(p, "INTO");
    s->name = nj_sql_parse_table_name(p);
    if (nj_sql_takes(p, "AS")) s->alias = nj_sql_parse_name(p);
    if (nj_sql_sees(p, "(") && !nj_sql_sees(p, "( SELECT") && !nj_sql_sees(p, "( WITH"))
        s->columns = nj_sql_parse_names(p);
    if (!nj_sql_takes(p, "DEFAULT VALUES")) s->query = nj_sql_parse_query(p);
    if (!nj_sql_takes(p, "ON CONFLICT")) return;
    if (nj_sql_sees(p, "(")) s->conflict_columns = nj_sql_parse_names(p);
    s->on_conflict = nj_sql_takes(p, "DO NOTHING") ? NJ_SQL_DO_NOTHING : NJ_SQL_DO_UPDATE;
    if (s->on_conflict == NJ_SQL_DO_NOTHING) return;
    if (!s->conflict_columns.count) nj_sql_expected(p, "DO NOTHING, or the columns that may conflict");
    nj_sql_expect(p, "DO UPDATE");
    parse_assignments(p, s);
}

static void parse_update(nj_sql_parser *p, nj_sql_statement *s)
{
    s->name = nj_sql_parse_table_name(p);
    s->alias = nj_sql_parse_alias(p);
    parse_assignments(p, s);
    if (nj_sql_takes(p, "FROM")) s->from = nj_sql_parse_from(p);
}

static void parse_delete(nj_sql_parser *p, nj_sql_statement *s)
{
    nj_sql_expect(p, "FROM");
    s->cascades = true;
    s->name = nj_sql_parse_table_name(p);
    s->alias = nj_sql_parse_alias(p);
    if (nj_sql_sees(p, "VALUES"))
        s->query = nj_sql_parse_query(p);
    else if (nj_sql_takes(p, "USING"))
        s->from = nj_sql_parse_from(p);
}

static void parse_copy(nj_sql_parser *p, nj_sql_statement *s)
{
    if (nj_sql_takes(p, "(")) {
        s->query = nj_sql_parse_query(p);
        nj_sql_expect(p, ")");
    } else {
        s->name = nj_sql_parse_table_name(p);
        if (nj_sql_sees(p, "(")) s->columns = nj_sql_parse_names(p);
    }
    if (s->query || !nj_sql_takes(p, "FROM")) {
        s->verb = NJ_SQL_COPY_TO;
        if (!nj_sql_takes(p, "TO")) nj_sql_expected(p, s->query ? "TO" : "FROM or TO");
    }
    if (!nj_sql_sees_string(p)) nj_sql_expected(p, "a file's name in single quotes");
    s->path = nj_sql_take_text(p);
    nj_sql_takes(p, "WITH");
    if (nj_sql_sees(p, "(")) parse_options(p, s);
    while (sees_old_option(p)) {
        if (nj_sql_takes(p, "CSV")) continue;
        parse_option(p, s);
    }
}

static void parse_truncate(nj_sql_parser *p, nj_sql_statement *s)
{
    nj_sql_takes(p, "TABLE");
    s->name = nj_sql_parse_table_name(p);
}

static void parse_refresh(nj_sql_parser *p, nj_sql_statement *s)
{
    nj_sql_takes(p, "CONCURRENTLY");
    s->name = nj_sql_parse_table_name(p);
}

static void parse_upkeep(nj_sql_parser *p, nj_sql_statement *s)
{
    nj_sql_takes(p, "ANALYZE");
    if (nj_sql_sees_name(p)) s->name = nj_sql_parse_table_name(p);
}

static void parse_transaction(nj_sql_parser *p, nj_sql_statement *s)
{
    if (!nj_sql_takes(p, "TRANSACTION")) nj_sql_takes(p, "WORK");
    if (nj_sql_sees(p, "TO")) nj_sql_refuse(p, s->span, "SAVEPOINT");
    /* Transactions take turns, which satisfies every level. */
    if (s->verb == NJ_SQL_BEGIN && nj_sql_takes(p, "ISOLATION LEVEL") && !nj_sql_takes(p, "READ COMMITTED") &&
        !nj_sql_takes(p, "REPEATABLE READ"))
        nj_sql_expect(p, "SERIALIZABLE");
}

static const struct verb {
    const char *words;
    nj_sql_verb verb;
    void (*parse)(nj_sql_parser *p, nj_sql_statement *s);
} verbs[] = {{"INSERT", NJ_SQL_INSERT, parse_insert},
             {"UPDATE", NJ_SQL_UPDATE, parse_update},
             {"DELETE", NJ_SQL_DELETE, parse_delete},
             {"CREATE", NJ_SQL_CREATE, parse_create},
             {"DROP", NJ_SQL_DROP, parse_drop},
             {"COPY", NJ_SQL_COPY_FROM, parse_copy},
             {"TRUNCATE", NJ_SQL_DELETE, parse_truncate},
             {"BEGIN", NJ_SQL_BEGIN, parse_transaction},
             {"START TRANSACTION", NJ_SQL_BEGIN, parse_transaction},
             {"COMMIT", NJ_SQL_COMMIT, parse_transaction},
             {"END", NJ_SQL_COMMIT, parse_transaction},
             {"ROLLBACK", NJ_SQL_ROLLBACK, parse_transaction},
             {"ABORT", NJ_SQL_ROLLBACK, parse_transaction},
             {"REFRESH MATERIALIZED VIEW", NJ_SQL_REFRESH, parse_refresh},
             {"ANALYZE", NJ_SQL_REFRESH, parse_upkeep},
             {"VACUUM", NJ_SQL_REFRESH, parse_upkeep}};

static void parse_returning(nj_sql_parser *p, nj_sql_statement *s)
{
    nj_sql_query *query = s->returning = NJ_SQL_MAKE(p, query);
    query->span = p->token.span;
    query->items = nj_sql_parse_items(p);
    query->from = NJ_SQL_MAKE(p, from);
    *query->from = (nj_sql_from){s->name, s->alias, .query = NULL};
}

static void parse_body(nj_sql_parser *p, nj_sql_statement *s)
{
    static const char *const refused[] = {"ALTER", "SAVEPOINT", "GRANT", "MERGE", "EXPLAIN ANALYZE"};
    for (size_t i = 0; i < NJ_COUNT(refused); i++)
        if (nj_sql_sees(p, refused[i])) nj_sql_refuse(p, s->span, refused[i]);
    s->explains = nj_sql_takes(p, "EXPLAIN");
    nj_sql_query *with = nj_sql_parse_with(p);
    const bool changes_rows = nj_sql_sees(p, "INSERT") || nj_sql_sees(p, "UPDATE") || nj_sql_sees(p, "DELETE");
    if (s->explains || (with && !changes_rows) || nj_sql_sees_query(p) || nj_sql_sees(p, "(")) {
        s->verb = NJ_SQL_ASK;
        s->query = nj_sql_parse_after_with(p, with);
        return;
    }
    const struct verb *verb = verbs;
    while (verb < verbs + NJ_COUNT(verbs) && !nj_sql_takes(p, verb->words)) verb++;
    if (verb == verbs + NJ_COUNT(verbs)) {
        nj_sql_expected(p, "a statement, such as SELECT, INSERT or CREATE");
        return;
    }
    s->verb = verb->verb;
    verb->parse(p, s);
    bool filters = s->assignments.count || (verb->parse == parse_delete && !s->query);
    if (filters && nj_sql_takes(p, "WHERE")) s->where = nj_sql_parse_expr(p);
    if (changes_rows && nj_sql_takes(p, "RETURNING")) parse_returning(p, s);
    if ((s->with = with)) nj_sql_claim_mentions(p, with);
}

nj_status nj_sql_parse(nj_arena *arena, const char *file, const char *text, nj_sql_statement *out)
{
    nj_sql_parser p = {
        .arena = arena, .scanner = nj_sql_scanner(file, text), .token = {.text = text}, .statement = out};
    nj_sql_advance(&p);
    *out = (nj_sql_statement){.verb = NJ_SQL_NOTHING, .span = p.token.span, .text = {p.token.text, 0}};
    if (p.token.kind != NJ_TOKEN_END && !nj_sql_sees(&p, ";")) {
        parse_body(&p, out);
        if (!p.status) out->text.length = (size_t)(p.last_end - out->text.text);
    }
    bool has_ended = nj_sql_takes(&p, ";");
    if (p.token.kind != NJ_TOKEN_END)
        nj_sql_expected(&p, has_ended ? "only one statement" : "the end of the statement");
    return p.status;
}

/* From expressions as written to terms: finds columns, types literals, and replaces what has been grouped. */
#include "sql/lower/lowering.h"

#include "value/sql/calendar.h"

#include <strings.h>

/* A part of an expression may still hold a column that is not grouped. */
static const nj_sql_term *bind_part(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr);

static const nj_sql_column *look_up(nj_sql_lowering *l, const nj_sql_bag *bag, const char *table, nj_sql_name name,
                                    nj_sql_name_order *compare)
{
    const nj_sql_column *found = NULL;
    for (size_t i = 0; bag && i < bag->columns.count; i++) {
        const nj_sql_column *column = &bag->columns.items[i];
        if (table ? !column->table || compare(column->table, table) != 0 : column->is_merged) continue;
        if (compare(column->name, name.text) != 0) continue;
        if (found && nj_sql_fail(l, name.span, "ambiguous-column", "more than one column is named \"%s\"", name.text) &&
            !table && found->table)
            nj_hint(l->cx, "Name its table, as in %s.%s.", found->table, name.text);
        found = column;
    }
    return found;
}

const nj_sql_column *nj_sql_look_up(nj_sql_lowering *l, const nj_sql_bag *bag, nj_sql_name name, bool is_lenient)
{
    const nj_sql_column *exact = look_up(l, bag, NULL, name, strcmp);
    return exact || !is_lenient ? exact : look_up(l, bag, NULL, name, strcasecmp);
}

static const nj_sql_term *find_key(const nj_sql_scope *scope, const nj_sql_term *term)
{
    for (size_t i = 0; i < scope->pinned_keys.count; i++)
        if (nj_sql_same_term(scope->keys.items[i], term)) return scope->pinned_keys.items[i];
    return NULL;
}

/* Grouping by a table's key determines its other columns, which are then looked up again. */
static bool is_determined(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_column *column)
{
    if (!column->atom || l->status) return false;
    for (unsigned i = 0; i < l->key_counts.items[column->atom->arg]; i++)
        if (nj_nodes_find(&scope->bag->ids, column->atom->children[i]) < 0) return false;
    nj_sql_include(l, &scope->bag->literals, column->atom);
    return true;
}

const nj_sql_term *nj_sql_bind_column(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_column *column,
                                      const nj_sql_expr *expr)
{
    const nj_sql_term *term = column->term;
    if (!scope->is_grouped || term->is.op != NJ_SQL_INPUT || find_key(scope, term) || is_determined(l, scope, column))
        return term;
    nj_sql_term *marked = nj_sql_copy_term(l, term);
    nj_sql_expr *place = nj_sql_allocate(l, 1, sizeof *place);
    if (place) *place = (nj_sql_expr){.span = expr->span, .text = column->name};
    marked->ungrouped = place;
    return marked;
}

const nj_sql_term *nj_sql_check_grouped(nj_sql_lowering *l, const nj_sql_term *term)
{
    const nj_sql_expr *column = term->ungrouped;
    if (column)
        nj_sql_fail(l, column->span, "ungrouped-column", "column \"%s\" must be in GROUP BY or inside an aggregate",
                    column->text);
    return term;
}

static void fail_unknown_column(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr)
{
    const char *table = expr->qualifier;
    if (!nj_sql_fail(l, expr->span, "unknown-column", "there is no column \"%s%s%s\"", table ? table : "",
                     table ? "." : "", expr->text))
        return;
    if (expr->span.line_text && expr->span.line_text[expr->span.column - 1] == '"')
        nj_hint(l->cx, "A text goes in single quotes; double quotes make a name.");
    for (size_t i = 0; scope->bag && i < scope->bag->columns.count; i++) {
        const nj_sql_column *column = &scope->bag->columns.items[i];
        if (table && !strcasecmp(column->name, expr->text) && column->table)
            nj_hint(l->cx, "Did you mean %s.\"%s\"?", column->table, column->name);
    }
}

/* NULL if no column has the name. */
static const nj_sql_term *find_name(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr,
                                    nj_sql_name_order *compare)
{
    for (const nj_sql_scope *owner = scope; owner; owner = owner->parent) {
        const nj_sql_column *column =
            look_up(l, owner->bag, expr->qualifier, (nj_sql_name){expr->text, expr->span}, compare);
        if (!column) continue;
        const nj_sql_term *term = nj_sql_bind_column(l, owner, column, expr);
        if (owner == scope) return term;
        if (term->value) nj_sql_correlate(l, owner->frame, term->value);
        if (term->tag) nj_sql_correlate(l, owner->frame, term->tag);
        return nj_sql_check_grouped(l, term);
    }
    return NULL;
}

/* A name without quotes has lost its case, so one that differs only in that will do. */
static const nj_sql_term *bind_name(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr)
{
    const nj_sql_term *term = find_name(l, scope, expr, strcmp);
    if (!term) term = find_name(l, scope, expr, strcasecmp);
    if (!term) fail_unknown_column(l, scope, expr);
    return term ? term : &l->null;
}

/* The narrowest of INTEGER, DECIMAL and DOUBLE that holds it. */
static const nj_sql_term *bind_numeral(nj_sql_lowering *l, const nj_sql_expr *expr)
{
    const char *text = expr->number ? nj_arena_format(l->arena, "-%s", expr->text) : expr->text;
    if (!nj_sql_check(l, text ? NJ_OK : NJ_NOMEM) || !text) return &l->null;
    const char *point = strchr(text, '.');
    const nj_slice slice = {text, strlen(text)};
    size_t scale = point ? strlen(point + 1) : 0;
    nj_sql_type type = {.base = point ? NJ_TYPE_DECIMAL : NJ_TYPE_INTEGER, .scale = (uint8_t)scale};
    bool has_exponent = strchr(text, 'e');
    nj_key key = 0;
    if (!has_exponent && scale <= NJ_SQL_DIGITS && !nj_sql_parse_value(type, slice, &key))
        return nj_sql_constant(l, type, key);
    if ((!point && !has_exponent) || nj_sql_parse_value(NJ_SQL_TYPE(FLOAT), slice, &key))
        nj_sql_fail(l, expr->span, "out-of-range", "%.40s is out of range for %s", text,
                    point || has_exponent ? "DOUBLE" : "INTEGER");
    return nj_sql_constant(l, NJ_SQL_TYPE(FLOAT), key);
}

static const nj_sql_term *bind_parameter(nj_sql_lowering *l, const nj_sql_expr *expr)
{
    nj_sql_type type = NJ_SQL_TYPE(NULL);
    nj_key key = 0;
    if (!l->context->parameters) nj_sql_fail(l, expr->span, "bad-parameter", "a definition cannot have parameters");
    if (l->status) return &l->null;
    const nj_datum *datum = &l->context->parameters[expr->number];
    if (datum->type == NJ_TYPE_TEXT) return nj_sql_text(l, (nj_slice){datum->text.bytes, datum->text.length}, true);
    if (datum->type == NJ_TYPE_NULL) return &l->null;
    if (nj_sql_read_datum(datum, &type, &key))
        nj_sql_fail(l, expr->span, "bad-parameter", "parameter %d is not a value of SQL's", (int)expr->number + 1);
    return nj_sql_constant(l, type, key);
}

const nj_sql_term *nj_sql_guarded(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_term *term)
{
    if (!scope->guard || !term->may_fail) return term;
    return NJ_SQL_APPLY(l, NJ_SQL_CASE, term->type, scope->guard, term, nj_sql_null(l, term->type));
}

/* Whether it has a subquery or a user's function, which is computed apart from the expression around it. */
static bool needs_guard(const nj_sql_lowering *l, const nj_sql_expr *expr)
{
    for (size_t i = 0; i < expr->operands.count; i++)
        if (needs_guard(l, expr->operands.items[i])) return true;
    return expr->query || (expr->form == NJ_SQL_FUNCTION && nj_sql_added_function(l->cx, expr->text));
}

/* A part of a CASE may fail for rows that take another branch, so it is asked only by those that reach it. */
static const nj_sql_term *bind_branch(nj_sql_lowering *l, const nj_sql_scope *scope, nj_sql_op op,
                                      const nj_sql_expr *expr, const nj_sql_terms *before)
{
    const nj_sql_term *yes = nj_sql_constant(l, NJ_SQL_TYPE(BOOLEAN), true),
                      *no = nj_sql_constant(l, NJ_SQL_TYPE(BOOLEAN), false);
    const size_t first = op == NJ_SQL_SWITCH;
    nj_sql_terms parts = {0};
    if (first && before->count) NJ_SQL_PUSH(l, parts, before->items[0]);
    for (size_t i = first; i < before->count; i += 2) {
        NJ_SQL_PUSH(l, parts, before->items[i]);
        NJ_SQL_PUSH(l, parts, i + 1 == before->count ? yes : no);
    }
    NJ_SQL_PUSH(l, parts, (before->count - first) % 2 ? no : yes);
    const nj_sql_term *guard = nj_sql_operator(l, op, parts.items, parts.count);
    nj_sql_scope inner = *scope;
    if (!guard->ungrouped) inner.guard = scope->guard ? nj_sql_binary(l, NJ_SQL_AND, scope->guard, guard) : guard;
    return bind_part(l, &inner, expr);
}

static nj_sql_terms bind_operands(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr)
{
    nj_sql_terms operands = {0};
    for (size_t i = 0; i < expr->operands.count; i++) {
        const nj_sql_expr *operand = expr->operands.items[i];
        const bool is_case = expr->form == NJ_SQL_OPERATOR && (expr->op == NJ_SQL_CASE || expr->op == NJ_SQL_SWITCH);
        const bool is_guarded = is_case && i > (expr->op == NJ_SQL_SWITCH) && needs_guard(l, operand);
        NJ_SQL_PUSH(l, operands,
                    is_guarded ? bind_branch(l, scope, expr->op, operand, &operands) : bind_part(l, scope, operand));
    }
    l->span = expr->span;
    return operands;
}

static const nj_sql_term *bind_call(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *call)
{
    if (call->over) return nj_sql_bind_window(l, scope, call);
    for (size_t i = 0; scope->is_grouped && i < scope->aggregates.count; i++)
        if (scope->aggregates.items[i].call == call) return scope->aggregates.items[i].term;
    if (nj_sql_is_aggregate(call) &&
        nj_sql_fail(l, call->span, "misplaced-aggregate", "the aggregate %s cannot be used here", call->text))
        nj_hint(l->cx, "An aggregate belongs in SELECT, HAVING or ORDER BY, and not inside another.");
    if (call->is_distinct || call->filter || call->order.count)
        nj_sql_fail(l, call->span, "bad-argument", "%s is not an aggregate that Natterjack has", call->text);
    return nj_sql_function(l, scope, call->text, bind_operands(l, scope, call));
}

/* The text of a literal interval of both months and days, or NULL. */
static const char *mixed_interval(const nj_sql_expr *expr)
{
    if (expr->form != NJ_SQL_OPERATOR || expr->op != NJ_SQL_CAST || expr->type.base != NJ_TYPE_INTERVAL) return NULL;
    const char *text = expr->operands.items[0]->form == NJ_SQL_STRING ? expr->operands.items[0]->text : "";
    int64_t months = 0, time = 0;
    return !nj_interval_parse_parts((nj_slice){text, strlen(text)}, &months, &time) && months && time ? text : NULL;
}

static const nj_sql_term *bind_operator(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr)
{
    const char *interval =
        expr->op == NJ_SQL_ADD || expr->op == NJ_SQL_SUBTRACT ? mixed_interval(expr->operands.items[1]) : NULL;
    if (interval) return nj_sql_add_mixed_interval(l, expr->op, bind_part(l, scope, expr->operands.items[0]), interval);
    nj_sql_terms operands = bind_operands(l, scope, expr);
    if (l->status || !operands.count) return &l->null;
    if (expr->op == NJ_SQL_CAST) return nj_sql_cast_term(l, operands.items[0], expr->type);
    return nj_sql_operator(l, expr->op, operands.items, operands.count);
}

static const nj_sql_term *bind_form(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr)
{
    switch (expr->form) {
    case NJ_SQL_NUMERAL: return bind_numeral(l, expr);
    case NJ_SQL_STRING: return nj_sql_text(l, (nj_slice){expr->text, strlen(expr->text)}, true);
    case NJ_SQL_TRUTH: return nj_sql_constant(l, NJ_SQL_TYPE(BOOLEAN), expr->number);
    case NJ_SQL_PARAMETER: return bind_parameter(l, expr);
    case NJ_SQL_COLUMN: return bind_name(l, scope, expr);
    case NJ_SQL_OPERATOR: return bind_operator(l, scope, expr);
    case NJ_SQL_FUNCTION: return bind_call(l, scope, expr);
    case NJ_SQL_ROW:
        nj_sql_fail(l, expr->span, "unsupported", "a row of values can only be compared with another");
        return &l->null;
    case NJ_SQL_STAR:
    case NJ_SQL_DEFAULT:
        nj_sql_fail(l, expr->span, "syntax", "%s cannot be used here", expr->form == NJ_SQL_STAR ? "*" : "DEFAULT");
        return &l->null;
    default: return nj_sql_bind_subquery(l, scope, expr);
    }
}

static const nj_sql_term *bind_part(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr)
{
    if (!nj_sql_descend_into(l, expr->span, 1)) return &l->null;
    const nj_sql_term *term = bind_form(l, scope, expr), *key = term->ungrouped ? find_key(scope, term) : NULL;
    l->depth--;
    return key ? key : term;
}

bool nj_sql_descend_into(nj_sql_lowering *l, nj_span span, unsigned weight)
{
    enum { MOST_DEPTH = 1500 };
    l->depth += weight;
    if (l->depth > MOST_DEPTH)
        nj_sql_fail(l, span, "limit", "queries, views and expressions are nested too deeply here");
    return !l->status;
}

const nj_sql_term *nj_sql_bind(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr)
{
    return nj_sql_check_grouped(l, bind_part(l, scope, expr));
}

bool nj_sql_bind_constant(nj_sql_lowering *l, const nj_sql_expr *expr, nj_sql_type type, nj_key *out)
{
    if (!expr) return false;
    const nj_sql_term *term = nj_sql_bind(l, &(nj_sql_scope){0}, expr);
    l->span = expr->span;
    return nj_sql_evaluate(l, nj_sql_coerce(l, term, type, NJ_SQL_ASSIGNMENT), out);
}

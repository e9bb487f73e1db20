/* Expressions and types. Other spellings become the few forms of sql/syntax.h here: `a NOT IN b` is `NOT (a IN b)`. */
#include "sql/parse/parser.h"

#include "value/sql/calendar.h"

typedef enum precedence {
    DISJUNCTION,
    CONJUNCTION,
    NEGATION,
    TEST,
    COMPARISON,
    MEMBERSHIP,
    CONCATENATION,
    SUM,
    PRODUCT,
    POWER,
    SIGN
} precedence;

static const struct infix {
    const char *word;
    nj_sql_op op;
    precedence level;
} infixes[] = {{"+", NJ_SQL_ADD, SUM},
               {"-", NJ_SQL_SUBTRACT, SUM},
               {"*", NJ_SQL_MULTIPLY, PRODUCT},
               {"/", NJ_SQL_DIVIDE, PRODUCT},
               {"%", NJ_SQL_REMAINDER, PRODUCT},
               {"^", NJ_SQL_POWER, POWER},
               {"||", NJ_SQL_CONCAT, CONCATENATION},
               {"=", NJ_SQL_EQ, COMPARISON},
               {"<>", NJ_SQL_NE, COMPARISON},
               {"!=", NJ_SQL_NE, COMPARISON},
               {"<", NJ_SQL_LT, COMPARISON},
               {"<=", NJ_SQL_LE, COMPARISON},
               {">", NJ_SQL_GT, COMPARISON},
               {">=", NJ_SQL_GE, COMPARISON},
               {"AND", NJ_SQL_AND, CONJUNCTION},
               {"OR", NJ_SQL_OR, DISJUNCTION},
               {"IS", NJ_SQL_SAME, TEST},
               {"ISNULL", NJ_SQL_TEST_NULL, TEST},
               {"NOTNULL", NJ_SQL_TEST_NULL, TEST},
               {"NOT", NJ_SQL_NOT, MEMBERSHIP},
               {"IN", NJ_SQL_IN, MEMBERSHIP},
               {"BETWEEN", NJ_SQL_BETWEEN, MEMBERSHIP},
               {"LIKE", NJ_SQL_LIKE, MEMBERSHIP},
               {"ILIKE", NJ_SQL_LIKE, MEMBERSHIP}};

static const struct type_name {
    const char *words;
    nj_data_type base;
} type_names[] = {{"INTEGER", NJ_TYPE_INTEGER},     {"INT", NJ_TYPE_INTEGER},
                  {"BIGINT", NJ_TYPE_INTEGER},      {"SMALLINT", NJ_TYPE_INTEGER},
                  {"INT2", NJ_TYPE_INTEGER},        {"INT4", NJ_TYPE_INTEGER},
                  {"INT8", NJ_TYPE_INTEGER},        {"DOUBLE PRECISION", NJ_TYPE_FLOAT},
                  {"DOUBLE", NJ_TYPE_FLOAT},        {"REAL", NJ_TYPE_FLOAT},
                  {"FLOAT", NJ_TYPE_FLOAT},         {"FLOAT4", NJ_TYPE_FLOAT},
                  {"FLOAT8", NJ_TYPE_FLOAT},        {"DECIMAL", NJ_TYPE_DECIMAL},
                  {"NUMERIC", NJ_TYPE_DECIMAL},     {"TEXT", NJ_TYPE_TEXT},
                  {"VARCHAR", NJ_TYPE_TEXT},        {"CHARACTER VARYING", NJ_TYPE_TEXT},
                  {"CHARACTER", NJ_TYPE_TEXT},      {"CHAR", NJ_TYPE_TEXT},
                  {"BOOLEAN", NJ_TYPE_BOOLEAN},     {"BOOL", NJ_TYPE_BOOLEAN},
                  {"DATE", NJ_TYPE_DATE},           {"TIMESTAMP WITHOUT TIME ZONE", NJ_TYPE_TIMESTAMP},
                  {"TIMESTAMP", NJ_TYPE_TIMESTAMP}, {"INTERVAL", NJ_TYPE_INTERVAL}};

static nj_sql_expr *parse_above(nj_sql_parser *p, precedence least);

static const struct type_name *type_here(const nj_sql_parser *p)
{
    for (const struct type_name *name = type_names; name < type_names + NJ_COUNT(type_names); name++)
        if (nj_sql_sees(p, name->words)) return name;
    return NULL;
}

nj_sql_type nj_sql_parse_type(nj_sql_parser *p)
{
    enum { MOST_STATED_DIGITS = 1000 };
    const struct type_name *name = type_here(p);
    if (nj_sql_sees(p, "TIMESTAMP WITH TIME") || nj_sql_sees(p, "TIMESTAMPTZ"))
        nj_sql_refuse(p, p->token.span, "a time zone");
    if (!name) {
        nj_sql_expected(p, "INTEGER, DOUBLE, DECIMAL, TEXT, BOOLEAN, DATE, TIMESTAMP or INTERVAL");
        return NJ_SQL_TYPE(INTEGER);
    }
    nj_sql_expect(p, name->words);
    nj_sql_type type = {.base = name->base};
    bool is_decimal = type.base == NJ_TYPE_DECIMAL;
    if ((is_decimal || type.base == NJ_TYPE_TEXT) && nj_sql_takes(p, "(")) {
        type.limit = (uint32_t)nj_sql_parse_count(p, 1, is_decimal ? MOST_STATED_DIGITS : INT32_MAX);
        if (is_decimal && nj_sql_takes(p, ","))
            type.scale = (uint8_t)nj_sql_parse_count(p, 0, NJ_MIN(type.limit, NJ_SQL_DIGITS));
        nj_sql_expect(p, ")");
    } else if (is_decimal) {
        type = (nj_sql_type){NJ_TYPE_DECIMAL, NJ_SQL_LOOSE_SCALE, .is_loose = true};
    } else if (!nj_sql_takes(p, "( 6 )") && !nj_sql_takes(p, "( 53 )") && nj_sql_sees(p, "(")) {
        nj_sql_refuse(p, p->token.span, "this precision");
    }
    return type;
}

static nj_sql_expr *make(nj_sql_parser *p, nj_sql_form form, nj_span span)
{
    nj_sql_expr *expr = NJ_SQL_MAKE(p, expr);
    expr->form = form;
    expr->span = span;
    return expr;
}

static nj_sql_expr *add_operand(nj_sql_parser *p, nj_sql_expr *expr, nj_sql_expr *operand)
{
    NJ_SQL_APPEND(p, expr->operands, operand);
    expr->height = NJ_MAX(expr->height, operand->height + 1);
    if (expr->height > NJ_SQL_MOST_HEIGHT && !p->status)
        nj_sql_stop(p, nj_fail_at(p->arena->cx, expr->span, "limit", "this expression is more than %d operators deep",
                                  NJ_SQL_MOST_HEIGHT));
    return expr;
}

/* Either operand may be NULL. */
static nj_sql_expr *apply(nj_sql_parser *p, nj_sql_op op, nj_span span, nj_sql_expr *first, nj_sql_expr *second)
{
    nj_sql_expr *expr = make(p, NJ_SQL_OPERATOR, span);
    expr->op = op;
    if (first) add_operand(p, expr, first);
    return second ? add_operand(p, expr, second) : expr;
}

static nj_sql_expr *negate_if(nj_sql_parser *p, bool negates, nj_sql_expr *expr)
{
    return negates ? apply(p, NJ_SQL_NOT, expr->span, expr, NULL) : expr;
}

static nj_sql_expr *cast(nj_sql_parser *p, nj_span span, nj_sql_expr *operand, nj_sql_type type)
{
    nj_sql_expr *expr = apply(p, NJ_SQL_CAST, span, operand, NULL);
    expr->type = type;
    return expr;
}

static nj_sql_expr *take_as(nj_sql_parser *p, nj_sql_form form)
{
    nj_sql_expr *expr = make(p, form, p->token.span);
    expr->text = nj_sql_take_text(p);
    return expr;
}

static void add_operands(nj_sql_parser *p, nj_sql_expr *expr)
{
    do add_operand(p, expr, nj_sql_parse_expr(p));
    while (nj_sql_takes(p, ","));
}

static nj_sql_expr *parse_case(nj_sql_parser *p, nj_span span)
{
    nj_sql_expr *expr = nj_sql_sees(p, "WHEN") ? apply(p, NJ_SQL_CASE, span, NULL, NULL)
                                               : apply(p, NJ_SQL_SWITCH, span, nj_sql_parse_expr(p), NULL);
    nj_sql_expect(p, "WHEN");
    do {
        add_operand(p, expr, nj_sql_parse_expr(p));
        nj_sql_expect(p, "THEN");
        add_operand(p, expr, nj_sql_parse_expr(p));
    } while (nj_sql_takes(p, "WHEN"));
    add_operand(p, expr, nj_sql_takes(p, "ELSE") ? nj_sql_parse_expr(p) : apply(p, NJ_SQL_NULL, span, NULL, NULL));
    nj_sql_expect(p, "END");
    return expr;
}

/* How many rows an end of a frame lies after the current one. */
static int64_t parse_frame_end(nj_sql_parser *p, const nj_sql_over *over)
{
    if (nj_sql_takes(p, "CURRENT ROW")) return 0;
    int64_t distance = INT64_MAX;
    if (!nj_sql_takes(p, "UNBOUNDED")) {
        if (!over->counts_rows) nj_sql_refuse(p, p->token.span, "RANGE with an offset");
        distance = nj_sql_parse_count(p, 0, INT32_MAX);
    }
    if (nj_sql_takes(p, "FOLLOWING")) return distance;
    nj_sql_expect(p, "PRECEDING");
    return -distance;
}

nj_sql_over *nj_sql_parse_over(nj_sql_parser *p)
{
    nj_sql_over *over = NJ_SQL_MAKE(p, over);
    const bool is_bracketed = nj_sql_takes(p, "(");
    const bool sees_clause = nj_sql_sees(p, "PARTITION BY") || nj_sql_sees(p, "ROWS") || nj_sql_sees(p, "RANGE");
    if (nj_sql_sees(p, "GROUPS")) nj_sql_refuse(p, p->token.span, "a frame of GROUPS");
    if (!is_bracketed || (nj_sql_sees_name(p) && !sees_clause)) over->base = nj_sql_parse_name(p);
    over->preceding = INT64_MAX;
    if (!is_bracketed) return over;
    if (nj_sql_takes(p, "PARTITION BY")) over->partition = nj_sql_parse_exprs(p);
    over->order = nj_sql_parse_orderings(p);
    over->counts_rows = nj_sql_takes(p, "ROWS");
    if ((over->has_frame = over->counts_rows || nj_sql_takes(p, "RANGE"))) {
        bool has_two_ends = nj_sql_takes(p, "BETWEEN");
        over->preceding = -parse_frame_end(p, over);
        if (has_two_ends) nj_sql_expect(p, "AND");
        if (has_two_ends) over->following = parse_frame_end(p, over);
        if (over->preceding == -INT64_MAX || over->following == -INT64_MAX)
            nj_sql_expected(p, "a frame that starts before it ends");
    }
    nj_sql_expect(p, ")");
    return over;
}

static void parse_trim_arguments(nj_sql_parser *p, nj_sql_expr *call)
{
    if (nj_sql_takes(p, "LEADING"))
        call->text = "ltrim";
    else if (nj_sql_takes(p, "TRAILING"))
        call->text = "rtrim";
    else
        nj_sql_takes(p, "BOTH");
    nj_sql_takes(p, "FROM");
    nj_sql_expr *first = nj_sql_parse_expr(p);
    if (nj_sql_takes(p, "FROM")) add_operand(p, call, nj_sql_parse_expr(p));
    add_operand(p, call, first);
    if (nj_sql_takes(p, ",")) add_operands(p, call);
}

static void parse_substring_arguments(nj_sql_parser *p, nj_sql_expr *call)
{
    if (nj_sql_takes(p, "FROM")) {
        add_operand(p, call, nj_sql_parse_expr(p));
    } else if (nj_sql_sees(p, "FOR")) {
        nj_sql_expr *start = make(p, NJ_SQL_NUMERAL, p->token.span);
        start->text = "1";
        add_operand(p, call, start);
    }
    if (nj_sql_takes(p, "FOR")) add_operand(p, call, nj_sql_parse_expr(p));
    if (call->operands.count == 2 && call->operands.items[1]->form == NJ_SQL_STRING)
        nj_sql_refuse(p, call->operands.items[1]->span, "a regular expression");
}

static void parse_arguments(nj_sql_parser *p, nj_sql_expr *call)
{
    if (!strcmp(call->text, "extract")) {
        add_operand(p, call, take_as(p, NJ_SQL_STRING));
        nj_sql_expect(p, "FROM");
        add_operand(p, call, nj_sql_parse_expr(p));
    } else if (!strcmp(call->text, "position")) {
        nj_sql_expr *part = parse_above(p, CONCATENATION);
        nj_sql_expect(p, "IN");
        add_operand(p, add_operand(p, call, nj_sql_parse_expr(p)), part);
    } else if (!strcmp(call->text, "trim")) {
        parse_trim_arguments(p, call);
    } else if (nj_sql_sees(p, "*")) {
        add_operand(p, call, take_as(p, NJ_SQL_STAR));
    } else if (!nj_sql_sees(p, ")")) {
        if (!(call->is_distinct = nj_sql_takes(p, "DISTINCT"))) nj_sql_takes(p, "ALL");
        add_operands(p, call);
        if (!strcmp(call->text, "substring")) parse_substring_arguments(p, call);
        call->order = nj_sql_parse_orderings(p);
    }
}

static nj_sql_expr *parse_call(nj_sql_parser *p)
{
    nj_sql_expr *call = take_as(p, NJ_SQL_FUNCTION);
    nj_sql_expect(p, "(");
    parse_arguments(p, call);
    nj_sql_expect(p, ")");
    if (nj_sql_takes(p, "FILTER ( WHERE")) {
        call->filter = nj_sql_parse_expr(p);
        nj_sql_expect(p, ")");
    }
    if (nj_sql_takes(p, "OVER")) call->over = nj_sql_parse_over(p);
    return call;
}

/* Such as DATE '2020-01-01', or INTERVAL '3' MONTH. */
static nj_sql_expr *parse_typed_literal(nj_sql_parser *p)
{
    nj_span span = p->token.span;
    nj_sql_type type = nj_sql_parse_type(p);
    nj_sql_expr *literal = take_as(p, NJ_SQL_STRING);
    bool has_unit = p->token.kind == NJ_TOKEN_WORD &&
                    nj_time_unit_named((nj_slice){p->token.text, p->token.length}) <= NJ_SECONDS &&
                    p->token.length > 2 && !nj_sql_sees(p, "MIN");
    if (type.base == NJ_TYPE_INTERVAL && has_unit) {
        literal->text = nj_arena_format(p->arena, "%s %s", literal->text, nj_sql_take_text(p));
        if (!literal->text) nj_sql_stop(p, NJ_NOMEM);
    }
    return cast(p, span, literal, type);
}

static nj_sql_expr *with_query(nj_sql_parser *p, nj_sql_expr *expr)
{
    nj_sql_expect(p, "(");
    expr->query = nj_sql_parse_query(p);
    nj_sql_expect(p, ")");
    return expr;
}

/* What follows an opening bracket, where `(SELECT 1) + 2` and `(SELECT 1) UNION (SELECT 2)` begin alike. */
static nj_sql_expr *parse_bracketed(nj_sql_parser *p)
{
    if (nj_sql_sees_query(p)) {
        nj_sql_expr *expr = make(p, NJ_SQL_SUBQUERY, p->token.span);
        expr->query = nj_sql_parse_query(p);
        return expr;
    }
    nj_sql_expr *expr = nj_sql_parse_expr(p);
    if (!p->status && expr->form == NJ_SQL_SUBQUERY && nj_sql_query_continues(p))
        expr->query = nj_sql_continue_query(p, expr->query);
    return expr;
}

static nj_sql_expr *parse_column(nj_sql_parser *p)
{
    nj_sql_expr *expr = take_as(p, NJ_SQL_COLUMN);
    if (!nj_sql_takes(p, ".")) return expr;
    expr->qualifier = expr->text;
    if (p->token.span.line == expr->span.line)
        expr->span.length = p->token.span.column + p->token.span.length - expr->span.column;
    if (nj_sql_takes(p, "*"))
        expr->form = NJ_SQL_STAR;
    else
        expr->text = p->token.kind == NJ_TOKEN_WORD ? nj_sql_take_text(p) : nj_sql_parse_name(p).text;
    return expr;
}

static nj_sql_expr *parse_parameter(nj_sql_parser *p)
{
    nj_sql_expr *expr = make(p, NJ_SQL_PARAMETER, p->token.span);
    bool is_numbered = nj_sql_sees(p, "$");
    nj_sql_advance(p);
    expr->number = is_numbered ? nj_sql_parse_count(p, 1, UINT16_MAX) - 1 : p->statement->parameter_count;
    p->statement->parameter_count = NJ_MAX(p->statement->parameter_count, (unsigned)expr->number + 1);
    return expr;
}

static nj_sql_expr *parse_primary(nj_sql_parser *p)
{
    const nj_span span = p->token.span;
    if (p->token.kind == NJ_TOKEN_NUMBER) return take_as(p, NJ_SQL_NUMERAL);
    if (nj_sql_sees_string(p)) return take_as(p, NJ_SQL_STRING);
    if (nj_sql_sees(p, "?") || nj_sql_sees(p, "$")) return parse_parameter(p);
    if (nj_sql_takes(p, "NULL")) return apply(p, NJ_SQL_NULL, span, NULL, NULL);
    if (nj_sql_takes(p, "DEFAULT")) return make(p, NJ_SQL_DEFAULT, span);
    if (nj_sql_takes(p, "CASE")) return parse_case(p, span);
    if (nj_sql_sees(p, "TRUE") || nj_sql_sees(p, "FALSE")) {
        nj_sql_expr *expr = take_as(p, NJ_SQL_TRUTH);
        expr->number = *expr->text == 't';
        return expr;
    }
    if (nj_sql_takes(p, "CAST (")) {
        nj_sql_expr *operand = nj_sql_parse_expr(p);
        nj_sql_expect(p, "AS");
        operand = cast(p, span, operand, nj_sql_parse_type(p));
        nj_sql_expect(p, ")");
        return operand;
    }
    if (nj_sql_takes(p, "(")) {
        nj_sql_expr *expr = parse_bracketed(p);
        if (nj_sql_takes(p, ",")) add_operands(p, expr = add_operand(p, make(p, NJ_SQL_ROW, span), expr));
        nj_sql_expect(p, ")");
        return expr;
    }
    if (nj_sql_sees(p, "EXISTS (")) return with_query(p, take_as(p, NJ_SQL_EXISTS));
    if (nj_sql_sees(p, "CURRENT_DATE") || nj_sql_sees(p, "CURRENT_TIMESTAMP") || nj_sql_sees(p, "LOCALTIMESTAMP"))
        return take_as(p, NJ_SQL_FUNCTION);
    if (nj_sql_sees(p, "LEFT (") || nj_sql_sees(p, "RIGHT (")) return parse_call(p);
    if (!nj_sql_sees_name(p)) nj_sql_expected(p, "an expression");
    nj_token next = nj_sql_peek(p);
    if (nj_token_is(&next, "(")) return parse_call(p);
    bool has_literal = *next.text == '\'' || (next.kind == NJ_TOKEN_NUMBER && nj_sql_sees(p, "INTERVAL"));
    return has_literal && next.kind != NJ_TOKEN_UNCLOSED && type_here(p) ? parse_typed_literal(p) : parse_column(p);
}

static nj_sql_expr *parse_prefixed(nj_sql_parser *p)
{
    const nj_span span = p->token.span;
    if (nj_sql_takes(p, "NOT")) return apply(p, NJ_SQL_NOT, span, parse_above(p, NEGATION), NULL);
    if (nj_sql_takes(p, "+")) return parse_above(p, SIGN);
    if (nj_sql_takes(p, "-")) {
        nj_sql_expr *operand = parse_above(p, SIGN);
        if (operand->form != NJ_SQL_NUMERAL || p->status) return apply(p, NJ_SQL_NEGATE, span, operand, NULL);
        operand->number = !operand->number; /* so that the least integer can be written */
        return operand;
    }
    nj_sql_expr *expr = parse_primary(p);
    while (nj_sql_takes(p, "::")) expr = cast(p, span, expr, nj_sql_parse_type(p));
    if (nj_sql_sees(p, "COLLATE")) nj_sql_refuse(p, p->token.span, "COLLATE");
    if (nj_sql_sees(p, "~") || nj_sql_sees(p, "!~") || nj_sql_sees(p, "SIMILAR TO"))
        nj_sql_refuse(p, p->token.span, "a regular expression");
    return expr;
}

static nj_sql_expr *parse_test(nj_sql_parser *p, nj_span span, nj_sql_expr *left)
{
    if (!nj_sql_takes(p, "IS")) {
        bool negates = nj_sql_sees(p, "NOTNULL");
        nj_sql_advance(p);
        return negate_if(p, negates, apply(p, NJ_SQL_TEST_NULL, span, left, NULL));
    }
    bool negates = nj_sql_takes(p, "NOT");
    if (nj_sql_takes(p, "NULL") || nj_sql_takes(p, "UNKNOWN"))
        return negate_if(p, negates, apply(p, NJ_SQL_TEST_NULL, span, left, NULL));
    if (nj_sql_sees(p, "TRUE") || nj_sql_sees(p, "FALSE"))
        return negate_if(p, negates, apply(p, NJ_SQL_SAME, span, left, parse_primary(p)));
    if (!nj_sql_takes(p, "DISTINCT FROM")) nj_sql_expected(p, "NULL, TRUE, FALSE or DISTINCT FROM");
    return negate_if(p, !negates, apply(p, NJ_SQL_SAME, span, left, parse_above(p, COMPARISON)));
}

/* Either may be a row, and is then compared value by value. */
static nj_sql_expr *compare(nj_sql_parser *p, nj_sql_op op, nj_span span, nj_sql_expr *left, nj_sql_expr *right)
{
    const size_t count = left->operands.count;
    if (left->form != NJ_SQL_ROW || right->form != NJ_SQL_ROW || p->status) return apply(p, op, span, left, right);
    if (right->operands.count != count) {
        nj_sql_stop(p, nj_fail_at(p->arena->cx, span, "column-count", "one row has %zu values and the other has %zu",
                                  count, right->operands.count));
        return left;
    }
    nj_sql_expr **a = left->operands.items, **b = right->operands.items;
    nj_sql_expr *whole = apply(p, op, span, a[count - 1], b[count - 1]);
    const bool is_less = op == NJ_SQL_LT || op == NJ_SQL_LE;
    for (size_t i = count - 1; i--;) {
        if (op > NJ_SQL_NE)
            whole = apply(p, NJ_SQL_OR, span, apply(p, is_less ? NJ_SQL_LT : NJ_SQL_GT, span, a[i], b[i]), whole);
        nj_sql_expr *first = apply(p, op <= NJ_SQL_NE ? op : is_less ? NJ_SQL_LE : NJ_SQL_GE, span, a[i], b[i]);
        whole = apply(p, op == NJ_SQL_NE ? NJ_SQL_OR : NJ_SQL_AND, span, first, whole);
    }
    return whole;
}

/* Whether the comparison holds for any item of the list, which is its operands after the first. */
static nj_sql_expr *compare_with_each(nj_sql_parser *p, nj_sql_op op, nj_sql_expr *list)
{
    if (p->status || (op == NJ_SQL_EQ && list->operands.items[0]->form != NJ_SQL_ROW)) return list;
    nj_sql_expr *either = apply(p, NJ_SQL_OR, list->span, NULL, NULL);
    for (size_t i = 1; i < list->operands.count; i++)
        add_operand(p, either, compare(p, op, list->span, list->operands.items[0], list->operands.items[i]));
    return either;
}

static nj_sql_expr *parse_any(nj_sql_parser *p, nj_sql_op op, nj_span span, nj_sql_expr *left)
{
    nj_sql_expr *expr = apply(p, NJ_SQL_IN, span, left, NULL);
    if (nj_sql_takes(p, "( ARRAY [")) {
        add_operands(p, expr);
        nj_sql_expect(p, "] )");
        return compare_with_each(p, op, expr);
    }
    expr->form = NJ_SQL_ANY;
    expr->op = op;
    return with_query(p, expr);
}

static nj_sql_expr *parse_list_or_query(nj_sql_parser *p, nj_span span, nj_sql_expr *left)
{
    nj_sql_expr *expr = apply(p, NJ_SQL_IN, span, left, NULL);
    nj_sql_expect(p, "(");
    nj_sql_expr *first = parse_bracketed(p);
    if (first->form == NJ_SQL_SUBQUERY && nj_sql_sees(p, ")")) {
        expr->form = NJ_SQL_ANY;
        expr->op = NJ_SQL_EQ;
        expr->query = first->query;
    } else {
        add_operand(p, expr, first);
        if (nj_sql_takes(p, ",")) add_operands(p, expr);
        expr = compare_with_each(p, NJ_SQL_EQ, expr);
    }
    nj_sql_expect(p, ")");
    return expr;
}

static nj_sql_expr *parse_membership(nj_sql_parser *p, nj_span span, nj_sql_expr *left)
{
    bool negates = nj_sql_takes(p, "NOT");
    if (nj_sql_takes(p, "IN")) return negate_if(p, negates, parse_list_or_query(p, span, left));
    if (nj_sql_takes(p, "BETWEEN")) {
        nj_sql_expr *expr = apply(p, NJ_SQL_BETWEEN, span, left, parse_above(p, CONCATENATION));
        nj_sql_expect(p, "AND");
        return negate_if(p, negates, add_operand(p, expr, parse_above(p, CONCATENATION)));
    }
    bool folds_case = nj_sql_takes(p, "ILIKE");
    if (!folds_case && !nj_sql_takes(p, "LIKE")) nj_sql_expected(p, "IN, BETWEEN or LIKE");
    nj_sql_expr *pattern = parse_above(p, CONCATENATION);
    nj_sql_expr *expr = folds_case ? apply(p, NJ_SQL_LIKE, span, apply(p, NJ_SQL_LOWER, span, left, NULL),
                                           apply(p, NJ_SQL_LOWER, span, pattern, NULL))
                                   : apply(p, NJ_SQL_LIKE, span, left, pattern);
    if (nj_sql_takes(p, "ESCAPE")) add_operand(p, expr, parse_above(p, CONCATENATION));
    return negate_if(p, negates, expr);
}

static nj_sql_expr *parse_infix(nj_sql_parser *p, const struct infix *infix, nj_sql_expr *left)
{
    const nj_span span = p->token.span;
    if (infix->level == TEST) return parse_test(p, span, left);
    if (infix->level == MEMBERSHIP) return parse_membership(p, span, left);
    nj_sql_advance(p);
    bool is_all = infix->level == COMPARISON && nj_sql_takes(p, "ALL");
    if (is_all || (infix->level == COMPARISON && (nj_sql_takes(p, "ANY") || nj_sql_takes(p, "SOME"))))
        return negate_if(p, is_all, parse_any(p, is_all ? nj_sql_opposite(infix->op) : infix->op, span, left));
    nj_sql_expr *right = parse_above(p, infix->level + 1);
    if (infix->level == COMPARISON) return compare(p, infix->op, span, left, right);
    bool extends = infix->level <= CONJUNCTION && left->form == NJ_SQL_OPERATOR && left->op == infix->op;
    return extends ? add_operand(p, left, right) : apply(p, infix->op, span, left, right);
}

static const struct infix *infix_here(const nj_sql_parser *p)
{
    for (const struct infix *infix = infixes; infix < infixes + NJ_COUNT(infixes); infix++)
        if ((*infix->word | 0x20) == (*p->token.text | 0x20) && nj_sql_token_is(&p->token, infix->word))
            return nj_sql_sees(p, "NOT NULL") ? NULL : infix;
    return NULL;
}

static nj_sql_expr *parse_above(nj_sql_parser *p, precedence least)
{
    const bool is_number = p->token.kind == NJ_TOKEN_NUMBER, ends = *p->scanner.at == ',' || *p->scanner.at == ')';
    if (ends && (is_number || nj_sql_sees_string(p))) /* as most of a long statement is */
        return take_as(p, is_number ? NJ_SQL_NUMERAL : NJ_SQL_STRING);
    nj_sql_descend(p);
    nj_sql_expr *expr = parse_prefixed(p);
    for (const struct infix *infix; (infix = infix_here(p)) && infix->level >= least;)
        expr = parse_infix(p, infix, expr);
    p->depth--;
    return expr;
}

nj_sql_expr *nj_sql_parse_expr(nj_sql_parser *p)
{
    return parse_above(p, DISJUNCTION);
}

nj_sql_exprs nj_sql_parse_exprs(nj_sql_parser *p)
{
    nj_sql_exprs exprs = {0};
    do NJ_SQL_APPEND(p, exprs, nj_sql_parse_expr(p));
    while (nj_sql_takes(p, ","));
    return exprs;
}

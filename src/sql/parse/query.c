#include "sql/parse/parser.h"

static nj_sql_from *parse_joins(nj_sql_parser *p);

nj_sql_orderings nj_sql_parse_orderings(nj_sql_parser *p)
{
    nj_sql_orderings order = {0};
    for (bool more = nj_sql_takes(p, "ORDER BY"); more; more = nj_sql_takes(p, ",")) {
        nj_sql_ordering item = {.key = nj_sql_parse_expr(p)};
        item.descends = !nj_sql_takes(p, "ASC") && nj_sql_takes(p, "DESC");
        item.nulls_first = !nj_sql_takes(p, "NULLS LAST") && (nj_sql_takes(p, "NULLS FIRST") || item.descends);
        NJ_SQL_APPEND(p, order, item);
    }
    return order;
}

nj_sql_name nj_sql_parse_alias(nj_sql_parser *p)
{
    nj_span span = p->token.span;
    if (!nj_sql_takes(p, "AS")) return nj_sql_sees_name(p) ? nj_sql_parse_name(p) : (nj_sql_name){0};
    return p->token.kind == NJ_TOKEN_WORD ? (nj_sql_name){nj_sql_take_text(p), span} : nj_sql_parse_name(p);
}

static void parse_table_arguments(nj_sql_parser *p, nj_sql_from *from)
{
    from->is_call = true;
    do {
        nj_token next = nj_sql_peek(p);
        nj_sql_name name = {0};
        if (nj_token_is(&next, "=") || nj_token_is(&next, "=>") || nj_token_is(&next, ":=")) {
            name.span = p->token.span;
            name.text = nj_sql_take_text(p);
            nj_sql_advance(p);
        }
        NJ_SQL_APPEND(p, from->argument_names, name);
        NJ_SQL_APPEND(p, from->arguments, nj_sql_parse_expr(p));
    } while (nj_sql_takes(p, ","));
    nj_sql_expect(p, ")");
}

static nj_sql_from *parse_named_table(nj_sql_parser *p)
{
    nj_sql_from *from = NJ_SQL_MAKE(p, from);
    from->name = nj_sql_parse_table_name(p);
    if (nj_sql_takes(p, "("))
        parse_table_arguments(p, from);
    else
        NJ_SQL_APPEND(p, p->statement->mentions, (nj_sql_mention){.name = from->name.text});
    return from;
}

static nj_sql_from *parse_table(nj_sql_parser *p)
{
    nj_sql_from *from = NULL;
    const nj_span span = p->token.span;
    const bool is_lateral = nj_sql_takes(p, "LATERAL");
    if (!nj_sql_takes(p, "(")) {
        from = parse_named_table(p);
    } else if (nj_sql_sees_query(p)) {
        from = NJ_SQL_MAKE(p, from);
        from->name.span = span;
        from->query = nj_sql_parse_query(p);
        nj_sql_expect(p, ")");
    } else {
        from = parse_joins(p);
        if (from->query && !from->alias.text && nj_sql_query_continues(p))
            from->query = nj_sql_continue_query(p, from->query);
        nj_sql_expect(p, ")");
    }
    from->is_lateral |= is_lateral;
    nj_sql_name alias = nj_sql_parse_alias(p);
    if (alias.text) from->alias = alias;
    if (alias.text && !from->left && nj_sql_sees(p, "(")) from->columns = nj_sql_parse_names(p);
    return from;
}

static nj_sql_from *join(nj_sql_parser *p, nj_sql_from *left)
{
    nj_sql_from *from = NJ_SQL_MAKE(p, from);
    from->name.span = p->token.span;
    from->left = left;
    nj_sql_descend(p); /* the tree grows as deep as the list is long */
    return from;
}

static bool takes_join(nj_sql_parser *p, nj_sql_join *kind)
{
    *kind = nj_sql_takes(p, "LEFT")    ? NJ_SQL_LEFT_JOIN
            : nj_sql_takes(p, "RIGHT") ? NJ_SQL_RIGHT_JOIN
            : nj_sql_takes(p, "FULL")  ? NJ_SQL_FULL_JOIN
                                       : NJ_SQL_INNER_JOIN;
    if (*kind == NJ_SQL_INNER_JOIN) return nj_sql_takes(p, "INNER JOIN") || nj_sql_takes(p, "JOIN");
    nj_sql_takes(p, "OUTER");
    nj_sql_expect(p, "JOIN");
    return true;
}

static nj_sql_from *parse_joins(nj_sql_parser *p)
{
    const unsigned depth = p->depth;
    nj_sql_descend(p);
    nj_sql_from *from = parse_table(p);
    for (nj_sql_join kind = NJ_SQL_INNER_JOIN;; kind = NJ_SQL_INNER_JOIN) {
        bool is_natural = nj_sql_takes(p, "NATURAL"), is_cross = !is_natural && nj_sql_takes(p, "CROSS JOIN");
        if (!is_cross && !takes_join(p, &kind)) {
            if (is_natural) nj_sql_expected(p, "JOIN");
            break;
        }
        from = join(p, from);
        from->join = kind;
        from->is_natural = is_natural;
        from->right = is_cross || is_natural ? parse_table(p) : parse_joins(p);
        if (is_cross || is_natural) continue;
        if (nj_sql_takes(p, "USING")) {
            from->columns = nj_sql_parse_names(p);
        } else {
            nj_sql_expect(p, "ON");
            from->condition = nj_sql_parse_expr(p);
        }
    }
    p->depth = depth;
    return from;
}

nj_sql_from *nj_sql_parse_from(nj_sql_parser *p)
{
    const unsigned depth = p->depth;
    nj_sql_from *from = parse_joins(p);
    while (nj_sql_takes(p, ",")) {
        from = join(p, from);
        from->right = parse_joins(p);
    }
    p->depth = depth;
    return from;
}

static nj_sql_query *start_query(nj_sql_parser *p, nj_sql_query_form form, const nj_sql_query *first_part)
{
    nj_sql_query *query = NJ_SQL_MAKE(p, query);
    query->form = form;
    query->span = p->token.span;
    query->first_mention = first_part ? first_part->first_mention : p->statement->mentions.count;
    return query;
}

static nj_sql_query *end_query(const nj_sql_parser *p, nj_sql_query *query)
{
    query->end_mention = p->statement->mentions.count;
    return query;
}

static nj_sql_item star(nj_sql_parser *p, nj_span span)
{
    nj_sql_expr *expr = NJ_SQL_MAKE(p, expr);
    *expr = (nj_sql_expr){.form = NJ_SQL_STAR, .span = span};
    return (nj_sql_item){.value = expr};
}

nj_sql_items nj_sql_parse_items(nj_sql_parser *p)
{
    nj_sql_items items = {0};
    do {
        nj_span span = p->token.span;
        nj_sql_item item = nj_sql_takes(p, "*") ? star(p, span) : (nj_sql_item){.value = nj_sql_parse_expr(p)};
        if (item.value->form != NJ_SQL_STAR) item.name = nj_sql_parse_alias(p);
        NJ_SQL_APPEND(p, items, item);
    } while (nj_sql_takes(p, ","));
    return items;
}

static void parse_select(nj_sql_parser *p, nj_sql_query *query)
{
    if (nj_sql_takes(p, "DISTINCT ON (")) {
        do NJ_SQL_APPEND(p, query->distinct_keys, (nj_sql_ordering){.key = nj_sql_parse_expr(p)});
        while (nj_sql_takes(p, ","));
        nj_sql_expect(p, ")");
    } else {
        query->is_distinct = !nj_sql_takes(p, "ALL") && nj_sql_takes(p, "DISTINCT");
    }
    query->items = nj_sql_parse_items(p);
    if (nj_sql_takes(p, "FROM")) query->from = nj_sql_parse_from(p);
    if (nj_sql_takes(p, "WHERE")) query->where = nj_sql_parse_expr(p);
    if (nj_sql_takes(p, "GROUP BY")) {
        if (nj_sql_sees(p, "ROLLUP (") || nj_sql_sees(p, "CUBE (") || nj_sql_sees(p, "GROUPING SETS"))
            nj_sql_refuse(p, p->token.span, "grouping by several sets");
        query->groups = nj_sql_parse_exprs(p);
    }
    if (nj_sql_takes(p, "HAVING")) query->having = nj_sql_parse_expr(p);
    for (bool more = nj_sql_takes(p, "WINDOW"); more; more = nj_sql_takes(p, ",")) {
        const nj_sql_name name = nj_sql_parse_name(p);
        nj_sql_expect(p, "AS");
        nj_sql_over *over = nj_sql_parse_over(p);
        over->name = name;
        NJ_SQL_APPEND(p, query->windows, over);
    }
}

static nj_sql_query *parse_part(nj_sql_parser *p)
{
    if (nj_sql_takes(p, "(")) {
        nj_sql_query *inner = nj_sql_parse_query(p);
        nj_sql_expect(p, ")");
        return inner;
    }
    nj_sql_query *query = start_query(p, NJ_SQL_SELECT, NULL);
    if (nj_sql_takes(p, "VALUES")) {
        query->form = NJ_SQL_VALUES;
        do {
            nj_sql_expect(p, "(");
            NJ_SQL_APPEND(p, query->rows, nj_sql_parse_exprs(p));
            nj_sql_expect(p, ")");
        } while (nj_sql_takes(p, ","));
    } else if (nj_sql_takes(p, "TABLE")) {
        NJ_SQL_APPEND(p, query->items, star(p, query->span));
        query->from = parse_named_table(p);
    } else {
        nj_sql_expect(p, "SELECT");
        parse_select(p, query);
    }
    return end_query(p, query);
}

static bool has_clauses(const nj_sql_query *query)
{
    return query->with.count || query->order.count || query->limit || query->offset;
}

/* The operator is the current token. A union is extended in place, if that keeps its meaning. */
static nj_sql_query *combine(nj_sql_parser *p, nj_sql_query_form form, nj_sql_query *left)
{
    nj_sql_query *query = start_query(p, form, left);
    nj_sql_advance(p);
    query->is_distinct = nj_sql_takes(p, "DISTINCT") || !nj_sql_takes(p, "ALL");
    if (form == NJ_SQL_UNION && left->form == form && !has_clauses(left) && query->is_distinct == left->is_distinct)
        return left;
    NJ_SQL_APPEND(p, query->parts, left);
    nj_sql_descend(p);
    return query;
}

static nj_sql_query *parse_intersections(nj_sql_parser *p, nj_sql_query *query)
{
    while (nj_sql_sees(p, "INTERSECT")) {
        query = combine(p, NJ_SQL_INTERSECT, query);
        NJ_SQL_APPEND(p, query->parts, parse_part(p));
        end_query(p, query);
    }
    return query;
}

static nj_sql_query *nest(nj_sql_parser *p, nj_sql_query *inner)
{
    nj_sql_query *query = start_query(p, NJ_SQL_NESTED, inner);
    NJ_SQL_APPEND(p, query->parts, inner);
    return query;
}

static void parse_limits(nj_sql_parser *p, nj_sql_query *query)
{
    for (int i = 0; i < 2; i++) {
        if (!query->limit && nj_sql_takes(p, "LIMIT")) {
            if (!nj_sql_takes(p, "ALL")) query->limit = nj_sql_parse_expr(p);
        } else if (!query->limit && (nj_sql_takes(p, "FETCH FIRST") || nj_sql_takes(p, "FETCH NEXT"))) {
            const bool is_one = nj_sql_sees(p, "ROW ONLY") || nj_sql_sees(p, "ROWS ONLY");
            query->limit = is_one ? NJ_SQL_MAKE(p, expr) : nj_sql_parse_expr(p);
            if (is_one) *query->limit = (nj_sql_expr){NJ_SQL_NUMERAL, .span = p->token.span, .text = "1"};
            if (!nj_sql_takes(p, "ROW ONLY")) nj_sql_expect(p, "ROWS ONLY");
        } else if (!query->offset && nj_sql_takes(p, "OFFSET")) {
            query->offset = nj_sql_parse_expr(p);
            if (!nj_sql_takes(p, "ROW")) nj_sql_takes(p, "ROWS");
        }
    }
}

static bool sees_clauses(const nj_sql_parser *p)
{
    return nj_sql_sees(p, "ORDER") || nj_sql_sees(p, "LIMIT") || nj_sql_sees(p, "OFFSET") || nj_sql_sees(p, "FETCH");
}

bool nj_sql_query_continues(const nj_sql_parser *p)
{
    return nj_sql_sees(p, "UNION") || nj_sql_sees(p, "EXCEPT") || nj_sql_sees(p, "INTERSECT") || sees_clauses(p);
}

nj_sql_query *nj_sql_continue_query(nj_sql_parser *p, nj_sql_query *first)
{
    const unsigned depth = p->depth;
    nj_sql_query *query = parse_intersections(p, first);
    while (nj_sql_sees(p, "UNION") || nj_sql_sees(p, "EXCEPT")) {
        query = combine(p, nj_sql_sees(p, "UNION") ? NJ_SQL_UNION : NJ_SQL_EXCEPT, query);
        NJ_SQL_APPEND(p, query->parts, parse_intersections(p, parse_part(p)));
        end_query(p, query);
    }
    p->depth = depth;
    if (!sees_clauses(p)) return query;
    if (has_clauses(query)) query = nest(p, query);
    query->order = nj_sql_parse_orderings(p);
    parse_limits(p, query);
    return end_query(p, query);
}

void nj_sql_claim_mentions(const nj_sql_parser *p, const nj_sql_query *query)
{
    nj_sql_mentions *mentions = &p->statement->mentions;
    for (size_t w = 0; w < query->with.count && !p->status; w++) {
        const nj_sql_with *with = &query->with.items[w];
        for (size_t i = query->is_recursive ? query->first_mention : with->query->end_mention; i < mentions->count; i++)
            if (!mentions->items[i].with && !strcmp(mentions->items[i].name, with->name.text))
                mentions->items[i].with = with;
    }
}

nj_sql_query *nj_sql_parse_with(nj_sql_parser *p)
{
    enum { MOST_NAMED = 1000 };
    if (!nj_sql_takes(p, "WITH")) return NULL;
    nj_sql_query *prefix = start_query(p, NJ_SQL_SELECT, NULL);
    prefix->is_recursive = nj_sql_takes(p, "RECURSIVE");
    do {
        nj_sql_with with = {.name = nj_sql_parse_name(p)};
        if (nj_sql_sees(p, "(")) with.columns = nj_sql_parse_names(p);
        nj_sql_expect(p, "AS");
        with.is_materialized = !nj_sql_takes(p, "NOT MATERIALIZED") && nj_sql_takes(p, "MATERIALIZED");
        nj_sql_expect(p, "(");
        with.query = nj_sql_parse_query(p);
        nj_sql_expect(p, ")");
        NJ_SQL_APPEND(p, prefix->with, with);
        if (prefix->with.count > MOST_NAMED) nj_sql_refuse(p, with.name.span, "a WITH of more than 1000 queries");
    } while (nj_sql_takes(p, ","));
    return prefix;
}

nj_sql_query *nj_sql_parse_after_with(nj_sql_parser *p, const nj_sql_query *with)
{
    nj_sql_query *query = nj_sql_continue_query(p, parse_part(p));
    if (!with) return query;
    if (query->with.count) query = end_query(p, nest(p, query));
    query->with = with->with;
    query->is_recursive = with->is_recursive;
    query->first_mention = with->first_mention;
    nj_sql_claim_mentions(p, query);
    return query;
}

nj_sql_query *nj_sql_parse_query(nj_sql_parser *p)
{
    nj_sql_descend(p);
    nj_sql_query *query = nj_sql_parse_after_with(p, nj_sql_parse_with(p));
    p->depth--;
    return query;
}

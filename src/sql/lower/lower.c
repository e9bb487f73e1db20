/* The ways into the lowering. */
#include "sql/lower/lowering.h"

struct nj_sql_calculator {
    nj_sql_lowering l;
    nj_sql_bag row;
};

static void check_names(nj_sql_lowering *l, const nj_sql_bag *bag)
{
    for (size_t i = 0; i < bag->columns.count; i++)
        for (size_t j = 0; j < i; j++)
            if (!strcmp(bag->columns.items[i].name, bag->columns.items[j].name) &&
                nj_sql_fail(l, l->context->statement->name.span, "duplicate-name", "two columns are named \"%s\"",
                            bag->columns.items[i].name))
                nj_hint(l->cx, "Name one with AS.");
}

static const nj_sql_scope *enter(nj_sql_lowering *l)
{
    const nj_sql_query *with = l->context->statement->with;
    return with ? nj_sql_enter_with(l, NULL, with) : NULL;
}

/* Gives each column a field of its own, where a rule can put that column's term. */
static void separate_columns(nj_sql_lowering *l, nj_sql_bag *bag)
{
    nj_nodes taken = {0};
    for (size_t i = 0; i < bag->columns.count; i++)
        if (bag->columns.items[i].term->is_nullable)
            NJ_SQL_PUSH(l, taken, nj_sql_tag_of(l, bag->columns.items[i].term));
    for (size_t i = 0; i < bag->columns.count; i++) {
        const nj_sql_term *term = bag->columns.items[i].term;
        const nj_node *value = nj_sql_value_of(l, term);
        if (nj_nodes_find(&taken, value) >= 0) {
            value = nj_sql_name_value(l, &bag->literals, nj_sql_name_value(l, &bag->literals, value));
            bag->columns.items[i].term =
                nj_sql_input(l, term->type, value, term->is_nullable ? nj_sql_tag_of(l, term) : NULL);
        }
        NJ_SQL_PUSH(l, taken, value);
    }
}

/* What the rows are ordered by is stored too, though it is no column of the result. */
static nj_status conclude(nj_sql_lowering *l, nj_sql_bag *bag, const nj_sql_ending *ending, nj_sql_result *out)
{
    const size_t count = bag->columns.count;
    for (size_t i = 0; i < ending->order.count; i++)
        NJ_SQL_PUSH(l, bag->columns, (nj_sql_column){.name = "order", .term = ending->order.items[i].term});
    nj_sql_stored stored = nj_sql_store(l, bag, false);
    NJ_TRY(l->status);
    *out = (nj_sql_result){(unsigned)stored.id, stored.layout, .from = ending->from, .to = ending->to};
    for (size_t i = 0; i < ending->order.count; i++) {
        const nj_sql_sorted_term *key = &ending->order.items[i];
        NJ_SQL_PUSH(l, out->order,
                    (nj_sql_sort_key){stored.layout.columns.items[count + i].cell, key->descends, key->nulls_first});
    }
    out->layout.columns.count = count;
    nj_decl *decl = l->program->relations.items[stored.id];
    decl->is_hidden = false;
    if (l->context->view) decl->name = l->context->view;
    nj_sql_finish(l, stored.id);
    out->feeds = l->feeds;
    return l->status;
}

nj_status nj_sql_lower_query(nj_program *program, const nj_sql_context *context, const nj_sql_query *query,
                             const nj_sql_layout *targets, nj_sql_result *out)
{
    nj_sql_lowering l;
    nj_sql_start(&l, &program->arena, program, context);
    NJ_TRY(l.status);
    const nj_sql_statement *statement = context->statement;
    nj_sql_ending ending = {.to = INT64_MAX};
    nj_sql_bag bag =
        nj_sql_lower_bag(&l, query == statement->returning ? NULL : enter(&l), query, context->view ? NULL : &ending);
    l.span = query->span;
    if (statement->verb == NJ_SQL_CREATE) {
        nj_sql_rename(&l, &bag, &statement->columns);
        check_names(&l, &bag);
    }
    if (targets && (bag.columns.count > targets->columns.count ||
                    (statement->columns.count && bag.columns.count < targets->columns.count)))
        nj_sql_fail(&l, l.span, "column-count", "there are %zu values for %zu columns", bag.columns.count,
                    targets->columns.count);
    for (size_t i = 0; i < bag.columns.count && !l.status; i++) {
        const nj_sql_term **term = &bag.columns.items[i].term;
        nj_sql_type type = targets                              ? targets->columns.items[i].cell.type
                           : (*term)->type.base == NJ_TYPE_NULL ? NJ_SQL_TYPE(TEXT)
                                                                : (*term)->type;
        if (statement->verb == NJ_SQL_CREATE && type.base == NJ_TYPE_DECIMAL && type.is_loose &&
            statement->object == NJ_SQL_TABLE)
            type.scale = NJ_MAX(type.scale, NJ_SQL_LOOSE_SCALE);
        *term = nj_sql_coerce(&l, *term, type, NJ_SQL_ASSIGNMENT);
    }
    if (context->view) separate_columns(&l, &bag);
    return conclude(&l, &bag, &ending, out);
}

nj_status nj_sql_lower_edit(nj_program *program, const nj_sql_context *context, const nj_sql_relation *table,
                            nj_sql_result *out)
{
    nj_sql_lowering l;
    nj_sql_start(&l, &program->arena, program, context);
    NJ_TRY(l.status);
    const nj_sql_statement *s = context->statement;
    const nj_sql_scope *outer = enter(&l);
    nj_sql_bag target = nj_sql_scan_table(&l, table),
               others = s->from ? nj_sql_lower_from(&l, outer, s->from) : (nj_sql_bag){0};
    NJ_TRY(l.status);
    for (size_t i = 0; i < target.columns.count; i++)
        target.columns.items[i].table = s->alias.text ? s->alias.text : s->name.text;
    nj_sql_bag source = nj_sql_multiply(&l, &target, &others), bag = {.ids = target.ids};
    nj_sql_scope scope = nj_sql_scope_of(&l, outer, &source);
    nj_sql_filter(&l, &scope, s->where);
    const nj_node *atom = target.literals.items[0];
    for (uint32_t i = 0; i < atom->count; i++) {
        const nj_sql_type type = nj_sql_type_of_kind(atom->children[i]->kind);
        NJ_SQL_PUSH(&l, bag.columns,
                    (nj_sql_column){.name = "", .term = nj_sql_input(&l, type, atom->children[i], NULL)});
    }
    for (size_t i = 0; i < s->assignments.count; i++) {
        const int column = nj_sql_match_column(&table->layout, s->assignments.items[i].name.text);
        const nj_sql_expr *value = s->assignments.items[i].value;
        if (value->form == NJ_SQL_DEFAULT) value = table->defaults.items[column];
        const nj_sql_term *term = value ? nj_sql_bind(&l, &scope, value) : &l.null;
        l.span = s->assignments.items[i].name.span;
        NJ_SQL_PUSH(&l, bag.columns,
                    (nj_sql_column){.name = "",
                                    .term = nj_sql_coerce(&l, term, table->layout.columns.items[column].cell.type,
                                                          NJ_SQL_ASSIGNMENT)});
    }
    bag.literals = source.literals;
    return conclude(&l, &bag, &(nj_sql_ending){.to = INT64_MAX}, out);
}

nj_status nj_sql_calculator_new(nj_program *program, const nj_sql_context *context, nj_arena *scratch,
                                nj_sql_calculator **out)
{
    if (!(*out = NJ_NEW(&program->arena, nj_sql_calculator))) return NJ_NOMEM;
    nj_sql_start(&(*out)->l, scratch, program, context);
    return (*out)->l.status;
}

void nj_sql_calculator_show(nj_sql_calculator *calculator, const char *name, const nj_sql_layout *layout,
                            const nj_key *row, const nj_key *excluded)
{
    nj_sql_lowering *l = &calculator->l;
    nj_arena_reset(l->arena);
    calculator->row = (nj_sql_bag){0};
    for (int second = 0; second < 2; second++) {
        const nj_key *keys = second ? excluded : row;
        for (size_t i = 0; keys && i < layout->columns.count; i++) {
            const nj_sql_cell cell = layout->columns.items[i].cell;
            const nj_sql_term *term = nj_sql_is_null(cell, keys) ? nj_sql_null(l, cell.type)
                                                                 : nj_sql_constant(l, cell.type, keys[cell.field]);
            NJ_SQL_PUSH(l, calculator->row.columns,
                        (nj_sql_column){second ? "excluded" : name, layout->columns.items[i].name, term, second, NULL});
        }
    }
}

/* Most values of an INSERT need no expression. */
bool nj_sql_read_literal(nj_sql_calculator *calculator, const nj_sql_expr *expr, nj_sql_type type, nj_key *out)
{
    nj_sql_lowering *l = &calculator->l;
    nj_slice text = {0};
    if (expr->form == NJ_SQL_PARAMETER && l->context->parameters) {
        const nj_datum *datum = &l->context->parameters[expr->number];
        *out = datum->integer;
        if (datum->type != NJ_TYPE_TEXT) return datum->type == NJ_TYPE_INTEGER && type.base == NJ_TYPE_INTEGER;
        text = (nj_slice){datum->text.bytes, datum->text.length};
    } else if (expr->form == NJ_SQL_STRING ||
               (expr->form == NJ_SQL_NUMERAL && !expr->number && nj_sql_is_numeric(type))) {
        text = (nj_slice){expr->text, strlen(expr->text)};
    } else {
        return false;
    }
    if (type.base != NJ_TYPE_TEXT) return nj_sql_parse_value(type, text, out) == NJ_SQL_HAS_VALUE;
    return (!type.limit || text.length <= type.limit) &&
           nj_sql_check(l, nj_symbol_intern(l->cx, l->program->values, text.text, text.length, out));
}

nj_status nj_sql_calculate(nj_sql_calculator *calculator, const nj_sql_expr *expr, nj_sql_type type, nj_key *key,
                           bool *is_null)
{
    nj_sql_lowering *l = &calculator->l;
    *is_null = false;
    if (expr && !l->status && nj_sql_read_literal(calculator, expr, type, key)) return NJ_OK;
    const nj_sql_term *term =
        expr ? nj_sql_bind(l, &(nj_sql_scope){.bag = &calculator->row, .is_fixed = true}, expr) : &l->null;
    if (expr) l->span = expr->span;
    *is_null = !nj_sql_evaluate(l, nj_sql_coerce(l, term, type, NJ_SQL_ASSIGNMENT), key);
    return l->status;
}

/* Bags as relations, and relations as bags. */
#include "sql/lower/lowering.h"

/* Without `shares`, every value and tag has a field of its own, so that other bags with the same columns fit too. */
static int place(nj_sql_lowering *l, nj_nodes *terms, const nj_node *node, bool shares)
{
    if (shares) return nj_sql_include(l, terms, node);
    NJ_SQL_PUSH(l, *terms, node);
    return (int)terms->count - 1;
}

/* `terms` starts with the identity, and gains a term for each further field. */
static nj_sql_layout lay_out(nj_sql_lowering *l, const nj_sql_bag *bag, nj_nodes *terms, bool is_distinct, bool shares)
{
    nj_sql_layout layout = {.key_count = (unsigned)terms->count};
    for (size_t i = 0; i < bag->columns.count; i++) {
        const nj_sql_term *term = bag->columns.items[i].term;
        nj_sql_cell cell = {term->type, place(l, terms, nj_sql_value_of(l, term), shares), NJ_NO_FIELD};
        if (term->is_nullable) cell.tag_field = place(l, terms, nj_sql_tag_of(l, term), shares);
        NJ_SQL_PUSH(l, layout.columns, (nj_sql_stored_column){bag->columns.items[i].name, cell});
    }
    if (is_distinct) layout.key_count = (unsigned)terms->count;
    for (size_t i = 0; i < terms->count; i++)
        NJ_SQL_PUSH(
            l, layout.fields,
            (nj_field){"", nj_primitive_type(terms->items[i]->kind == NJ_RECORD ? NJ_NUMBER : terms->items[i]->kind)});
    for (size_t i = 0; i < layout.columns.count && !l->status; i++)
        layout.fields.items[layout.columns.items[i].cell.field].name = layout.columns.items[i].name;
    return layout;
}

static nj_sql_stored declare(nj_sql_lowering *l, nj_sql_layout layout, const nj_nodes *parameters,
                             const nj_nodes *terms)
{
    nj_nodes all = nj_sql_with_literal(l, parameters, NULL);
    nj_sql_add_all(l, &all, terms);
    return (nj_sql_stored){nj_sql_declare_hidden(l, "rows", &all, parameters->count + layout.key_count), *parameters,
                           layout};
}

static void add_rows(nj_sql_lowering *l, const nj_sql_stored *stored, const nj_sql_bag *bag, const nj_nodes *terms)
{
    nj_nodes all = nj_sql_with_literal(l, &stored->parameters, NULL),
             literals = nj_sql_with_literal(l, &bag->literals, NULL);
    for (size_t i = 0; i < terms->count; i++)
        NJ_SQL_PUSH(l, all,
                    terms->items[i]->op == NJ_CALL ? nj_sql_name_value(l, &literals, terms->items[i])
                                                   : terms->items[i]);
    nj_sql_add_rule(l, (nj_sql_rule){.head = nj_sql_atom(l, stored->id, &all), .literals = literals});
}

nj_sql_stored nj_sql_store(nj_sql_lowering *l, const nj_sql_bag *bag, bool is_distinct)
{
    nj_nodes parameters = nj_sql_parameters(l, bag),
             terms = nj_sql_with_literal(l, is_distinct ? NULL : &bag->ids, NULL);
    nj_sql_layout layout = lay_out(l, bag, &terms, is_distinct, true);
    nj_sql_stored stored = declare(l, layout, &parameters, &terms);
    add_rows(l, &stored, bag, &terms);
    return stored;
}

nj_sql_stored nj_sql_declare_like(nj_sql_lowering *l, const nj_sql_bag *model, const nj_nodes *parameters,
                                  const nj_nodes *identity)
{
    nj_nodes terms = nj_sql_with_literal(l, identity, NULL);
    nj_sql_layout layout = lay_out(l, model, &terms, !identity, false);
    return declare(l, layout, parameters, &terms);
}

void nj_sql_add_rows(nj_sql_lowering *l, const nj_sql_stored *stored, const nj_sql_bag *bag, const nj_nodes *identity)
{
    nj_nodes terms = nj_sql_with_literal(l, identity, NULL);
    for (size_t i = 0; i < bag->columns.count && !l->status; i++) {
        const nj_sql_term *term = bag->columns.items[i].term;
        NJ_SQL_PUSH(l, terms, nj_sql_value_of(l, term));
        if (stored->layout.columns.items[i].cell.tag_field != NJ_NO_FIELD)
            NJ_SQL_PUSH(l, terms, nj_sql_tag_of(l, term));
    }
    add_rows(l, stored, bag, &terms);
}

nj_sql_bag nj_sql_scan(nj_sql_lowering *l, const nj_sql_stored *stored)
{
    const nj_sql_layout *layout = &stored->layout;
    nj_sql_bag bag = {0};
    nj_nodes terms = nj_sql_with_literal(l, &stored->parameters, NULL);
    for (size_t i = 0; i < layout->fields.count; i++) {
        const nj_field *field = &layout->fields.items[i];
        const nj_node *variable = nj_sql_variable(l, field->type->kind,
                                                  *field->name            ? field->name
                                                  : i < layout->key_count ? "id"
                                                                          : "null");
        NJ_SQL_PUSH(l, terms, variable);
        if (i < layout->key_count && variable->kind != NJ_RECORD) NJ_SQL_PUSH(l, bag.ids, variable);
    }
    const nj_node *atom = nj_sql_atom(l, stored->id, &terms);
    NJ_SQL_PUSH(l, bag.literals, atom);
    for (size_t i = 0; i < layout->columns.count && !l->status; i++) {
        const nj_node *const *fields = terms.items + stored->parameters.count;
        const nj_sql_cell cell = layout->columns.items[i].cell;
        const nj_sql_term *term = nj_sql_input(l, cell.type, fields[cell.field],
                                               cell.tag_field == NJ_NO_FIELD ? NULL : fields[cell.tag_field]);
        NJ_SQL_PUSH(l, bag.columns, (nj_sql_column){.name = layout->columns.items[i].name, .term = term, .atom = atom});
    }
    return bag;
}

nj_sql_bag nj_sql_scan_table(nj_sql_lowering *l, const nj_sql_relation *relation)
{
    const nj_sql_layout *layout = &relation->layout;
    nj_sql_stored stored = {.layout = *layout};
    nj_decl **decls = l->program->relations.items;
    while ((size_t)stored.id < l->program->relations.count && decls[stored.id]->name != relation->name) stored.id++;
    if ((size_t)stored.id == l->program->relations.count)
        nj_sql_declare(l, relation->name, layout->fields.items, layout->fields.count, layout->key_count);
    if (l->status) return (nj_sql_bag){0};
    nj_decl *decl = l->program->relations.items[stored.id];
    decl->is_imported = true;
    decl->is_virtual = relation->is_virtual;
    return nj_sql_scan(l, &stored);
}

/* Names in FROM: tables, views, and the queries of WITH, recursive ones too. */
#include "base/graph.h"
#include "sql/lower/lowering.h"

typedef struct branch {
    nj_sql_common *common;
    const nj_sql_query *query;
    bool is_done;
} branch;

/* What is known of one query of a recursion. An attempt starts again if it finds a NULL or a decimal place where it had
 * left no room. */
typedef struct member {
    bool *is_nullable;
    nj_sql_type *widened; /* by column; zero for one that has the first branch's type */
    NJ_VEC(nj_branch) derivations;
    nj_type *path;
} member;

typedef struct recursion {
    nj_sql_lowering *l;
    nj_sql_common *commons; /* all of the WITH's */
    member *members;
    NJ_VEC(branch) branches;
    nj_nodes parameters;
    bool must_restart;
} recursion;

static bool mentions(const nj_sql_lowering *l, const nj_sql_query *query, const nj_sql_with *with)
{
    for (size_t i = query->first_mention; i < query->end_mention; i++)
        if (l->mentions->items[i].with == with) return true;
    return false;
}

static bool keeps_duplicates(const nj_sql_common *common)
{
    const nj_sql_query *query = common->with->query;
    return !query->is_distinct;
}

/* Equal rows are kept apart by the way in which each was derived: a record of its branch and that branch's ids. Outside
 * its own relation the record's number stands for it. */
static nj_nodes identify(recursion *r, member *m, nj_sql_bag *bag)
{
    nj_sql_lowering *l = r->l;
    nj_field *fields = nj_sql_allocate(l, bag->ids.count, sizeof *fields);
    nj_nodes parts =
        nj_sql_with_literal(l, NULL, nj_sql_node(l, nj_const(l->algebra, NJ_NUMBER, (nj_key)m->derivations.count)));
    nj_sql_add_all(l, &parts, &bag->ids);
    for (size_t i = 0; fields && i < bag->ids.count; i++)
        fields[i] = (nj_field){"id", nj_primitive_type(bag->ids.items[i]->kind)};
    NJ_SQL_PUSH(l, m->derivations, (nj_branch){"path", fields, (unsigned)bag->ids.count});
    if (m->path) *m->path = (nj_type){NJ_RECORD, "path", true, m->derivations.items, (unsigned)m->derivations.count};
    const nj_node *path = nj_sql_name_value(
        l, &bag->literals, nj_sql_node(l, nj_node_new(l->algebra, NJ_PACK, NJ_RECORD, 0, parts.items, parts.count)));
    nj_nodes identity =
        nj_sql_with_literal(l, NULL, nj_sql_node(l, NJ_TERM(l->algebra, NJ_CALL, NJ_NUMBER, NJ_FN_REINTERPRET, path)));
    NJ_SQL_PUSH(l, identity, path);
    return identity;
}

/* The first branch that is lowered gives the types. */
static void declare_member(recursion *r, nj_sql_common *common, nj_sql_bag *bag, const nj_nodes *identity)
{
    nj_sql_lowering *l = r->l;
    member *m = &r->members[common - r->commons];
    nj_sql_bag model = {0};
    nj_sql_rename(l, bag, &common->with->columns);
    if (!m->is_nullable) m->is_nullable = nj_sql_allocate(l, bag->columns.count, sizeof(bool));
    if (!m->widened) m->widened = nj_sql_allocate(l, bag->columns.count, sizeof *m->widened);
    for (size_t i = 0; i < bag->columns.count && !l->status; i++) {
        const nj_sql_term *term = bag->columns.items[i].term;
        nj_sql_type type = m->widened[i].base ? m->widened[i] : term->type;
        type.limit = 0;
        m->is_nullable[i] |= term->is_nullable;
        NJ_SQL_PUSH(l, model.columns,
                    (nj_sql_column){.name = bag->columns.items[i].name,
                                    .term = m->is_nullable[i] ? nj_sql_null(l, type) : nj_sql_constant(l, type, 0)});
    }
    common->stored = nj_sql_declare_like(l, &model, &r->parameters, identity);
    common->is_stored = true;
    if (!identity || l->status) return;
    nj_field *fields = (nj_field *)l->program->relations.items[common->stored.id]->columns;
    fields[r->parameters.count + 1].type = common->stored.layout.fields.items[1].type = m->path;
}

/* A column whose places grow a second time grows in every round, as a product does. */
static void widen(nj_sql_type *widened, nj_sql_type declared, nj_sql_type found)
{
    const bool was_widened = widened->base && widened->scale == declared.scale;
    if (was_widened || found.base == NJ_TYPE_FLOAT || widened->base == NJ_TYPE_FLOAT)
        *widened = (nj_sql_type){NJ_TYPE_FLOAT, .is_loose = true};
    else
        *widened = (nj_sql_type){NJ_TYPE_DECIMAL, NJ_MAX(widened->scale, found.scale), declared.is_loose, 0};
}

static void fit_columns(recursion *r, const nj_sql_common *common, nj_sql_bag *bag)
{
    nj_sql_lowering *l = r->l;
    const nj_sql_layout *layout = &common->stored.layout;
    if (bag->columns.count != layout->columns.count)
        nj_sql_fail(l, l->span, "column-count", "one part has %zu columns and another has %zu", layout->columns.count,
                    bag->columns.count);
    for (size_t i = 0; i < bag->columns.count && !l->status; i++) {
        const nj_sql_term **term = &bag->columns.items[i].term;
        const nj_sql_type type = layout->columns.items[i].cell.type, found = (*term)->type;
        bool would_lose = type.base == NJ_TYPE_NULL
                              ? found.base != NJ_TYPE_NULL
                              : nj_sql_is_exact(type) && (found.scale > type.scale || found.base == NJ_TYPE_FLOAT);
        if (would_lose && type.base == NJ_TYPE_DECIMAL) {
            widen(&r->members[common - r->commons].widened[i], type, found);
            r->must_restart = true;
            *term = nj_sql_constant(l, type, 0);
        } else if (would_lose &&
                   nj_sql_fail(l, l->span, "type-mismatch", "column \"%s\" of \"%s\" starts as %s, but is %s here",
                               layout->columns.items[i].name, common->with->name.text, nj_sql_name_type(type).text,
                               nj_sql_name_type(found).text)) {
            nj_hint(l->cx, "CAST it to one type in both parts.");
        }
        *term = nj_sql_coerce(l, *term, type, NJ_SQL_IMPLICIT);
        bool *is_nullable = &r->members[common - r->commons].is_nullable[i];
        r->must_restart |= (*term)->is_nullable && !*is_nullable;
        *is_nullable |= (*term)->is_nullable;
    }
}

static void lower_branch(recursion *r, branch *b)
{
    nj_sql_lowering *l = r->l;
    nj_sql_bag bag = nj_sql_lower_bag(l, b->common->scope, b->query, NULL);
    l->span = b->query->span;
    nj_nodes parameters = nj_sql_parameters(l, &bag), identity = {0}, known = r->parameters;
    r->parameters = nj_sql_with_literal(l, &known, NULL);
    for (size_t i = 0; i < parameters.count; i++) nj_sql_include(l, &r->parameters, parameters.items[i]);
    r->must_restart |= r->parameters.count > known.count;
    const bool has_identity = keeps_duplicates(b->common);
    if (has_identity) identity = identify(r, &r->members[b->common - r->commons], &bag);
    if (!b->common->is_stored) declare_member(r, b->common, &bag, has_identity ? &identity : NULL);
    fit_columns(r, b->common, &bag);
    nj_sql_add_rows(l, &b->common->stored, &bag, has_identity ? &identity : NULL);
    b->is_done = true;
}

static bool is_ready(const recursion *r, const branch *b)
{
    for (size_t i = 0; i < r->branches.count; i++) {
        const nj_sql_common *other = r->branches.items[i].common;
        if (!other->is_stored && mentions(r->l, b->query, other->with)) return false;
    }
    return !b->is_done;
}

static void attempt(recursion *r)
{
    nj_sql_lowering *l = r->l;
    for (size_t i = 0; i < r->branches.count; i++) {
        branch *b = &r->branches.items[i];
        member *m = &r->members[b->common - r->commons];
        b->is_done = b->common->is_stored = false;
        *m = (member){
            .is_nullable = m->is_nullable, .widened = m->widened, .path = nj_sql_allocate(l, 1, sizeof *m->path)};
    }
    r->must_restart = false;
    for (size_t done = 0; done < r->branches.count && !l->status; done++) {
        branch *b = r->branches.items, *end = b + r->branches.count;
        while (b < end && !is_ready(r, b)) b++;
        if (b < end)
            lower_branch(r, b);
        else if (nj_sql_fail(l, r->branches.items->common->with->name.span, "bad-recursion",
                             "this recursion has nothing to start from"))
            nj_hint(l->cx, "Write it as a query that does not read itself, then UNION, then one that does.");
    }
}

static void add_branches(recursion *r, nj_sql_common *common)
{
    const nj_sql_query *query = common->with->query;
    if (query->order.count || query->limit || query->offset || query->with.count)
        nj_sql_fail(r->l, query->span, "unsupported",
                    "a recursive query with its own WITH, ORDER BY or LIMIT is not supported");
    if (query->form != NJ_SQL_UNION) NJ_SQL_PUSH(r->l, r->branches, (branch){common, query, false});
    for (size_t i = 0; query->form == NJ_SQL_UNION && i < query->parts.count; i++)
        NJ_SQL_PUSH(r->l, r->branches, (branch){common, query->parts.items[i], false});
}

/* Lowers the queries that are on cycles, each after those that it reads. An attempt that starts again leaves rules
 * that nothing reads. */
static void lower_recursions(nj_sql_lowering *l, nj_sql_common *commons, size_t count)
{
    nj_ids *successors = nj_sql_allocate(l, count, sizeof *successors);
    member *members = nj_sql_allocate(l, count, sizeof *members);
    uint32_t *components = NULL;
    for (size_t i = 0; i < count && !l->status; i++)
        for (uint32_t j = 0; j < count; j++)
            if (mentions(l, commons[i].with->query, commons[j].with)) NJ_SQL_PUSH(l, successors[i], j);
    if (l->status || !nj_sql_check(l, nj_strong_components(l->arena, successors, count, NULL, &components))) return;
    l->recursion_depth++;
    l->has_recursion = true;
    for (uint32_t component = 1; component <= count; component++) {
        recursion r = {.l = l, .commons = commons, .members = members, .must_restart = true};
        for (size_t i = 0; i < count; i++) {
            bool is_on_cycle = false;
            for (size_t j = 0; j < successors[i].count; j++)
                is_on_cycle |= components[successors[i].items[j]] == component;
            if (components[i] == component && is_on_cycle) add_branches(&r, &commons[i]);
        }
        while (r.must_restart && !l->status) attempt(&r);
    }
    l->recursion_depth--;
}

const nj_sql_scope *nj_sql_enter_with(nj_sql_lowering *l, const nj_sql_scope *outer, const nj_sql_query *query)
{
    const size_t count = query->with.count;
    if (!count) return outer;
    nj_sql_common *commons = nj_sql_allocate(l, count, sizeof *commons);
    nj_sql_scope *scopes = nj_sql_allocate(l, count + 1, sizeof *scopes);
    if (!scopes) return outer;
    scopes[0] = nj_sql_scope_of(l, outer, NULL);
    for (size_t i = 0; i < count; i++) {
        const nj_sql_name name = query->with.items[i].name;
        for (size_t j = 0; j < i; j++)
            if (!strcmp(name.text, query->with.items[j].name.text))
                nj_sql_fail(l, name.span, "duplicate-name", "WITH names \"%s\" twice", name.text);
        commons[i] = (nj_sql_common){.next = scopes[i].commons,
                                     .with = &query->with.items[i],
                                     .scope = &scopes[query->is_recursive ? count : i],
                                     .mentions = l->mentions};
        scopes[i + 1] = scopes[i];
        scopes[i + 1].commons = &commons[i];
    }
    if (query->is_recursive) lower_recursions(l, commons, count);
    return &scopes[count];
}

/* The first use is lowered in place, where conditions on it can be joined with its own. The others share a relation. */
static nj_sql_bag use(nj_sql_lowering *l, nj_sql_common *common)
{
    nj_sql_frame *user = l->frame;
    const nj_sql_mentions *own_mentions = l->mentions;
    nj_sql_bag bag = {0};
    l->frame = common->scope ? common->scope->frame : NULL;
    l->mentions = common->mentions;
    if (!common->is_stored) {
        bag = nj_sql_lower_bag(l, common->scope, common->with->query, NULL);
        nj_sql_rename(l, &bag, &common->with->columns);
        if ((common->is_stored = common->is_used || common->with->is_materialized))
            common->stored = nj_sql_store(l, &bag, false);
        common->is_used = true;
    }
    if (common->is_stored) bag = nj_sql_scan(l, &common->stored);
    nj_sql_frame *owner = l->frame;
    nj_nodes parameters = nj_sql_parameters(l, &bag);
    l->frame = user;
    l->mentions = own_mentions;
    for (size_t i = 0; i < parameters.count; i++) nj_sql_correlate(l, owner, parameters.items[i]);
    return bag;
}

static nj_sql_bag use_view(nj_sql_lowering *l, const nj_sql_statement *view)
{
    for (size_t i = 0; i < l->views.count; i++)
        if (l->views.items[i]->with->query == view->query) return use(l, l->views.items[i]);
    nj_sql_with *with = nj_sql_allocate(l, 1, sizeof *with);
    nj_sql_common *common = nj_sql_allocate(l, 1, sizeof *common);
    if (!common) return (nj_sql_bag){0};
    *with = (nj_sql_with){view->name, view->columns, .query = view->query};
    *common = (nj_sql_common){.with = with, .mentions = &view->mentions};
    NJ_SQL_PUSH(l, l->views, common);
    return use(l, common);
}

nj_sql_bag nj_sql_lower_name(nj_sql_lowering *l, const nj_sql_scope *outer, nj_sql_name name)
{
    for (nj_sql_common *common = outer ? outer->commons : NULL; common; common = common->next)
        if (!strcmp(common->with->name.text, name.text)) return use(l, common);
    const nj_sql_relation *relation = NULL;
    if (l->status || !nj_sql_check(l, l->context->find(l->context->user, name, &relation))) return (nj_sql_bag){0};
    return relation->view ? use_view(l, relation->view) : nj_sql_scan_table(l, relation);
}

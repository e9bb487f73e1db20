/* What may not pass through a recursion: negation, aggregates other than min and max, autoinc, and inlining. */
#include "base/graph.h"
#include "datalog/schema.h"

typedef struct graph {
    nj_loader *loader;
    nj_ids *reads; /* by relation */
    uint32_t *components;
} graph;

static const nj_decl *decl_of(const nj_loader *loader, uint32_t id)
{
    return loader->relations.items[id]->decl;
}

static nj_status build(graph *g, bool only_inline)
{
    nj_loader *loader = g->loader;
    if (!(g->reads = NJ_NEW_ARRAY(&loader->arena, nj_ids, loader->relations.count))) return NJ_NOMEM;
    for (size_t i = 0; i < loader->dependencies.count; i++) {
        nj_dependency edge = loader->dependencies.items[i];
        if (!only_inline || decl_of(loader, edge.body)->is_inline)
            NJ_TRY(NJ_ARENA_PUSH(&loader->arena, g->reads[edge.head], edge.body));
    }
    return nj_strong_components(&loader->arena, g->reads, loader->relations.count, NULL, &g->components);
}

/* Spells a shortest cycle through the edge as "head <- body <- ... <- head". */
static nj_status spell_cycle(const graph *g, nj_dependency edge, nj_text *text)
{
    nj_loader *loader = g->loader;
    uint32_t *queue = NJ_NEW_ARRAY(&loader->arena, uint32_t, loader->relations.count), count = 1;
    uint32_t *reader = NJ_NEW_ARRAY(&loader->arena, uint32_t, loader->relations.count); /* plus one */
    if (!queue || !reader) return NJ_NOMEM;
    queue[0] = edge.body;
    reader[edge.body] = edge.head + 1;
    for (uint32_t at = 0; !reader[edge.head]; at++) {
        const nj_ids *reads = &g->reads[queue[at]];
        for (size_t i = 0; i < reads->count; i++)
            if (!reader[reads->items[i]]) reader[queue[count++] = reads->items[i]] = queue[at] + 1;
    }
    count = 0;
    for (uint32_t id = edge.head; !count || id != edge.head; id = reader[id] - 1) queue[count++] = id;
    NJ_TRY(nj_text_format(loader->cx, text, "%s", decl_of(loader, edge.head)->name));
    while (count--) NJ_TRY(nj_text_format(loader->cx, text, " <- %s", decl_of(loader, queue[count])->name));
    return NJ_OK;
}

static nj_status fail_cycle(const graph *g, nj_dependency edge, const char *code, const char *fault, const char *hint)
{
    nj_ctx *cx = g->loader->cx;
    nj_text cycle = {0};
    nj_status rc = spell_cycle(g, edge, &cycle);
    if (rc == NJ_OK) {
        nj_fail_at(cx, *edge.span, code, "\"%s\" %s: %s", decl_of(g->loader, edge.body)->name, fault, cycle.items);
        rc = nj_hint(cx, "%s", hint);
    }
    NJ_VEC_CLEAR(cx, cycle);
    return rc;
}

static nj_status check_inlining(const graph *g, nj_dependency edge)
{
    const nj_relation_info *read = g->loader->relations.items[edge.body];
    if (!read->decl->is_inline) return NJ_OK;
    if (g->components[edge.head] == g->components[edge.body])
        return fail_cycle(g, edge, "bad-inline", "would be inlined into itself",
                          read->is_view ? "A view cannot be recursive. Store one of these."
                                        : "Remove \"inline\" from one of these.");
    if (!(edge.uses & NJ_USE_NEGATED) || !read->has_local_variables || read->is_view) return NJ_OK;
    nj_fail_at(g->loader->cx, *edge.span, "bad-inline",
               "inline relation \"%s\" cannot be negated, as its rules have variables that their heads lack",
               read->decl->name);
    return nj_hint(g->loader->cx, "Remove \"inline\" from its declaration.");
}

static nj_status check_recursion(const graph *g, nj_dependency edge)
{
    if (g->components[edge.head] != g->components[edge.body]) return NJ_OK;
    if (edge.uses & NJ_USE_NEGATED)
        return fail_cycle(g, edge, "not-stratified", "is negated in its own recursion",
                          "A relation must be complete before it is negated, so it cannot depend on this rule.");
    if (edge.uses & NJ_USE_IN_AGGREGATE)
        return fail_cycle(g, edge, "not-stratified", "is aggregated in its own recursion",
                          "Of the aggregates, only min and max may read a relation that depends on them.");
    if (!(edge.uses & NJ_USE_WITH_AUTOINC)) return NJ_OK;
    return fail_cycle(g, edge, "misplaced-autoinc", "makes a rule with autoinc recursive",
                      "Number the rows in a rule outside the recursion.");
}

nj_status nj_check_dependencies(nj_loader *loader)
{
    graph inlined = {.loader = loader}, all = {.loader = loader};
    NJ_TRY(build(&inlined, true));
    NJ_TRY(build(&all, false));
    for (size_t i = 0; i < loader->dependencies.count; i++) {
        NJ_TRY(check_inlining(&inlined, loader->dependencies.items[i]));
        NJ_TRY(check_recursion(&all, loader->dependencies.items[i]));
    }
    return NJ_OK;
}

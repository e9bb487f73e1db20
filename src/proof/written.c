#include "proof/written.h"

#include "base/graph.h"

static nj_status add_reads(nj_arena *arena, const nj_node *node, nj_ids *reads)
{
    if (node->op == NJ_ATOM) return NJ_ARENA_PUSH(arena, *reads, (uint32_t)node->arg);
    for (uint32_t i = 0; i < node->count; i++) NJ_TRY(add_reads(arena, node->children[i], reads));
    return NJ_OK;
}

static nj_status find_recursions(nj_written_program *book)
{
    const nj_program *program = book->program;
    nj_ids *reads = NJ_NEW_ARRAY(&book->arena, nj_ids, program->relations.count);
    if (!reads) return NJ_NOMEM;
    for (size_t i = 0; i < program->rules.count; i++) {
        const nj_node *rule = program->rules.items[i];
        if (rule->op == NJ_RULE) NJ_TRY(add_reads(&book->arena, rule->children[1], &reads[rule->children[0]->arg]));
    }
    uint32_t *components = NULL;
    NJ_TRY(nj_strong_components(&book->arena, reads, program->relations.count, NULL, &components));
    for (size_t i = 0; i < program->relations.count; i++) book->chapters[i].recursion = components[i];
    return NJ_OK;
}

static bool reads_recursion(const nj_written_program *book, const nj_node *node, uint32_t recursion)
{
    if (node->op == NJ_ATOM) return book->chapters[node->arg].recursion == recursion;
    for (uint32_t i = 0; i < node->count; i++)
        if (reads_recursion(book, node->children[i], recursion)) return true;
    return false;
}

/* Whether they are r(x, z, c...), r(x, y, c...) and r(y, z, c...), with their columns in any one order. */
static bool are_transitive(const nj_node *head, const nj_node *first, const nj_node *second)
{
    const nj_node *from_first = NULL, *from_second = NULL;
    unsigned passed_count = 0;
    for (uint32_t i = 0; i < head->count; i++) {
        const nj_node *term = head->children[i], *a = first->children[i], *b = second->children[i];
        if (term->op != NJ_VAR || nj_count_uses(head, term) != 1) return false;
        passed_count += a == term && b == term;
        if (a == term && b != term) from_second = b;
        if (a != term && b == term) from_first = a;
    }
    return passed_count + 2 == head->count && from_first && from_first == from_second && from_first->op == NJ_VAR &&
           !nj_count_uses(head, from_first);
}

/* The second atom of a closure rule, or NULL. */
static const nj_node *guide_of(const nj_node *rule)
{
    const nj_node *head = rule->children[0], *body = rule->children[1];
    if (body->op != NJ_AND || body->count != 2) return NULL;
    for (uint32_t i = 0; i < 2; i++)
        if (body->children[i]->op != NJ_ATOM || body->children[i]->arg != head->arg) return NULL;
    return are_transitive(head, body->children[0], body->children[1]) ? body->children[1] : NULL;
}

static bool has_guided_rule(const nj_chapter *chapter)
{
    return chapter->rules.count && chapter->rules.items[chapter->rules.count - 1].guide;
}

/* A relation that is closed in two directions needs all that one of them derives as edges for the other. */
static nj_status add_rules(nj_written_program *book, nj_rule_sort wanted)
{
    const nj_program *program = book->program;
    for (size_t i = 0; i < program->rules.count; i++) {
        const nj_node *rule = program->rules.items[i];
        if (rule->op != NJ_RULE) continue;
        nj_chapter *chapter = &book->chapters[rule->children[0]->arg];
        const nj_node *guide = guide_of(rule);
        const bool is_recursive = reads_recursion(book, rule->children[1], chapter->recursion);
        if (wanted != (guide ? NJ_TRANSITIVE_RULE : is_recursive ? NJ_RECURSIVE_RULE : NJ_BASE_RULE)) continue;
        const nj_written_rule written = {rule, wanted, program->origins.items[rule->arg],
                                         has_guided_rule(chapter) ? NULL : guide};
        NJ_TRY(NJ_ARENA_PUSH(&book->arena, chapter->rules, written));
    }
    return NJ_OK;
}

static nj_status add_law(nj_written_program *book, nj_chapter *chapter, const char *text, const nj_node *head,
                         const nj_node *body, const nj_node *guide)
{
    const nj_rule_sort sort = body == guide ? NJ_RECURSIVE_RULE : NJ_TRANSITIVE_RULE;
    const nj_written_rule rule = {
        NJ_NODE(&book->algebra, NJ_RULE, 0, head, body), sort, {chapter->decl->span, text, NULL}, guide};
    return rule.node && guide && text ? NJ_ARENA_PUSH(&book->arena, chapter->rules, rule) : NJ_NOMEM;
}

static nj_status add_equivalence(nj_written_program *book, int64_t relation)
{
    nj_algebra *algebra = &book->algebra;
    nj_chapter *chapter = &book->chapters[relation];
    const char *name = chapter->decl->name;
    const nj_kind kind = chapter->decl->columns[0].type->kind;
    const nj_node *a = nj_var(algebra, kind, "a"), *b = nj_var(algebra, kind, "b"), *c = nj_var(algebra, kind, "c");
#define PAIR(x, y) NJ_NODE(algebra, NJ_ATOM, relation, x, y)
#define EITHER_WAY(x, y) NJ_NODE(algebra, NJ_OR, 0, PAIR(x, y), PAIR(y, x))
#define LAW(property) nj_arena_format(&book->arena, "%s is an eqrel, and so %s", name, property)
    NJ_TRY(add_law(book, chapter, LAW("reflexive"), PAIR(a, a), PAIR(a, b), PAIR(a, b)));
    NJ_TRY(add_law(book, chapter, LAW("reflexive"), PAIR(a, a), PAIR(b, a), PAIR(b, a)));
    NJ_TRY(add_law(book, chapter, LAW("symmetric"), PAIR(a, b), PAIR(b, a), PAIR(b, a)));
    return add_law(book, chapter, LAW("transitive"), PAIR(a, c), NJ_NODE(algebra, NJ_AND, 0, PAIR(a, b), PAIR(b, c)),
                   EITHER_WAY(b, c));
}

nj_status nj_written_program_read(nj_ctx *cx, nj_written_program *book)
{
    const nj_program *program = book->program;
    book->arena.cx = cx;
    book->algebra.arena = &book->arena;
    if (!(book->chapters = NJ_NEW_ARRAY(&book->arena, nj_chapter, program->relations.count))) return NJ_NOMEM;
    NJ_TRY(find_recursions(book));
    for (nj_rule_sort sort = NJ_BASE_RULE; sort <= NJ_TRANSITIVE_RULE; sort++) NJ_TRY(add_rules(book, sort));
    for (size_t i = 0; i < program->relations.count; i++) {
        nj_chapter *chapter = &book->chapters[i];
        const nj_decl *decl = chapter->decl = program->relations.items[i];
        if (decl->is_hidden) continue;
        chapter->rows = nj_live_find(book->live, decl->name);
        if (chapter->rows) chapter->asserted = decl->is_imported ? chapter->rows : chapter->rows->asserted;
        if (decl->is_eqrel || decl->is_partitioned) NJ_TRY(add_equivalence(book, (int64_t)i));
    }
    return NJ_OK;
}

void nj_written_program_clear(nj_written_program *book)
{
    nj_algebra_clear(&book->algebra);
    nj_arena_clear(&book->arena);
}

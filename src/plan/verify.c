#include "plan/verify.h"

#include "plan/rules/formula.h"

#define OP(name) (1U << NJ_##name)

enum {
    TERMS = OP(ATOM) - 1,
    FORMULAS = OP(LIST) - OP(ATOM),
    SIMPLE = OP(VAR) | OP(CONST),
    EXPRESSIONS = SIMPLE | OP(ROUND) | OP(CALL),
    NEGATABLE = OP(ATOM) | OP(LOGIC) | OP(PROJECT),
    LITERALS = NEGATABLE | OP(COMPARE) | OP(NOT) | OP(GROUP) | OP(NUMBERING)
};

static bool is_one_of(const nj_node *node, unsigned ops)
{
    return node->op < NJ_FIRST_USER_OP && ops >> node->op & 1;
}

static bool children_are(const nj_node *node, unsigned ops)
{
    for (uint32_t i = 0; i < node->count; i++)
        if (!is_one_of(node->children[i], ops)) return false;
    return true;
}

static bool lists_variables(const nj_node *node)
{
    return node->op == NJ_LIST && children_are(node, OP(VAR));
}

static bool fits_relation(const nj_program *program, const nj_node *atom)
{
    if ((uint64_t)atom->arg >= program->relations.count) return false;
    const nj_decl *decl = program->relations.items[atom->arg];
    if (atom->count != decl->arity) return false;
    for (uint32_t i = 0; i < atom->count; i++)
        if (atom->children[i]->op != NJ_ANY && atom->children[i]->kind != decl->columns[i].type->kind) return false;
    return true;
}

static bool is_well_formed(const nj_program *program, const nj_node *node)
{
    const nj_node *const *child = node->children;
    switch (node->op) {
    case NJ_ATOM: return children_are(node, TERMS) && fits_relation(program, node);
    case NJ_CALL:
    case NJ_PACK:
    case NJ_LOGIC: return children_are(node, TERMS);
    case NJ_COMPARE:
        return node->count == 2 && children_are(node, TERMS) &&
               (child[0]->kind == child[1]->kind || child[0]->op == NJ_ANY || child[1]->op == NJ_ANY);
    case NJ_NOT: return node->count == 1 && children_are(node, FORMULAS);
    case NJ_OR: return children_are(node, FORMULAS);
    case NJ_PROJECT: return node->count == 2 && lists_variables(child[0]);
    case NJ_AGGREGATE:
    case NJ_GROUP:
        return node->count == 5U + (node->op == NJ_GROUP) + 2 * (node->arg == NJ_FOLD) &&
               lists_variables(child[NJ_AT_OUTER]) && lists_variables(child[NJ_AT_INNER]);
    case NJ_NUMBERING: return node->count == 2 && child[0]->op == NJ_VAR && child[1]->op == NJ_PROJECT;
    case NJ_RULE: return node->count == 2 && child[0]->op == NJ_ATOM && (uint64_t)node->arg < program->origins.count;
    default: return true;
    }
}

const char *nj_verify(const nj_program *program, const nj_node *node)
{
    if (!is_well_formed(program, node)) return node->op == NJ_ATOM ? "an atom unlike its relation" : "a malformed node";
    const char *fault = NULL;
    for (uint32_t i = 0; !fault && i < node->count; i++) fault = nj_verify(program, node->children[i]);
    return fault;
}

static bool is_normal(const nj_node *node)
{
    switch (node->op) {
    case NJ_CALL:
    case NJ_COMPARE: return children_are(node, EXPRESSIONS);
    case NJ_ATOM: return children_are(node, SIMPLE | OP(ANY));
    case NJ_LOGIC:
        return children_are(node,
                            node->arg == NJ_LOGIC_RECORD || node->arg == NJ_LOGIC_PRINT ? SIMPLE | OP(ANY) : SIMPLE);
    case NJ_NOT:
        return children_are(node, NEGATABLE) &&
               (node->children[0]->op != NJ_LOGIC || children_are(node->children[0], SIMPLE));
    case NJ_AND: return children_are(node, LITERALS);
    case NJ_PROJECT: return nj_body(node)->op == NJ_AND;
    case NJ_GROUP:
        return node->children[NJ_AT_RESULT]->op == NJ_VAR && nj_is_simple(node->children[NJ_AT_VALUE]) &&
               nj_body(node)->op == NJ_AND;
    case NJ_RULE: return children_are(node->children[0], SIMPLE) && nj_body(node)->op == NJ_AND;
    default: return is_one_of(node, SIMPLE | OP(ANY) | OP(ROUND) | OP(NUMBERING) | OP(LIST) | OP(STRATUM));
    }
}

const char *nj_verify_normal_form(const nj_node *stratum)
{
    const char *fault = is_normal(stratum) && !stratum->done ? NULL : "a node that is not in normal form";
    for (uint32_t i = 0; !fault && i < stratum->count; i++) fault = nj_verify_normal_form(stratum->children[i]);
    return fault;
}

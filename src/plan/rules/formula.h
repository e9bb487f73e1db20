/* What the rules share for taking formulas apart and building them.
 *
 * Lists and maps live in the rewriter's scratch arena. Running out of memory is latched in the rewriter, which then
 * discards the action's result: a list or map stops growing, a function that edits a node returns it unedited, and one
 * that makes a new node returns NULL, which all of these accept in place of a child or an item. */
#ifndef NJ_PLAN_RULES_FORMULA_H
#define NJ_PLAN_RULES_FORMULA_H

#include "plan/logic.h"
#include "plan/node_map.h"
#include "plan/rewrite.h"

#define NJ_ALGEBRA(w) (&(w)->program->algebra)
#define NJ_MAKE(w, op, arg, ...) NJ_NODE(NJ_ALGEBRA(w), op, arg, __VA_ARGS__)

static inline nj_decl *nj_decl_of(const nj_rewriter *w, const nj_node *atom)
{
    return w->program->relations.items[atom->arg];
}

static inline bool nj_is_simple(const nj_node *term)
{
    return term->op == NJ_VAR || term->op == NJ_CONST;
}

static inline bool nj_is_equality(const nj_node *node)
{
    return node->op == NJ_COMPARE && node->arg == NJ_EQ;
}

static inline bool nj_calls_function(const nj_node *literal)
{
    return literal->op == NJ_COMPARE && (literal->children[0]->op == NJ_CALL || literal->children[1]->op == NJ_CALL);
}

/* A sum, difference or negation that wraps, and so can be undone. */
static inline bool nj_is_integer_sum(const nj_node *term)
{
    return term->op == NJ_CALL && term->arg <= NJ_FN_SUBTRACT && (term->kind == NJ_NUMBER || term->kind == NJ_UNSIGNED);
}

static inline bool nj_is_logic(const nj_node *node, nj_logic logic)
{
    return node->op == NJ_LOGIC && node->arg == logic;
}

static inline bool nj_has(const nj_nodes *nodes, const nj_node *node)
{
    return nj_nodes_find(nodes, node) >= 0;
}

void nj_add(nj_rewriter *w, nj_nodes *nodes, const nj_node *node);
void nj_add_new(nj_rewriter *w, nj_nodes *nodes, const nj_node *node); /* unless it is there */
void nj_add_all(nj_rewriter *w, nj_nodes *nodes, const nj_nodes *more);
void nj_add_vars(nj_rewriter *w, nj_nodes *vars, const nj_node *node); /* the free ones that `vars` lacks */
void nj_put(nj_rewriter *w, nj_node_map *map, const nj_node *key, const nj_node *value);
bool nj_has_all(const nj_nodes *nodes, const nj_nodes *wanted);

/* New lists. */
nj_nodes nj_children(nj_rewriter *w, const nj_node *node);
nj_nodes nj_conjuncts(nj_rewriter *w, const nj_node *formula); /* through nested ANDs */
nj_nodes nj_vars_of(nj_rewriter *w, const nj_node *node);
nj_nodes nj_without(nj_rewriter *w, const nj_nodes *nodes, const nj_node *left_out);

const nj_node *nj_make(nj_rewriter *w, nj_op op, int64_t arg, const nj_nodes *children);
const nj_node *nj_and(nj_rewriter *w, const nj_nodes *formulas); /* merges those that are ANDs */
const nj_node *nj_false(nj_rewriter *w);                         /* as a literal: 0 = 1 */
const nj_node *nj_fresh(nj_rewriter *w, nj_kind kind, const char *stem);

/* Whether two records agree in length and in the kind of each field, which branches of one data type need not. */
bool nj_have_like_fields(const nj_node *a, const nj_node *b);

const nj_node *nj_with_children(nj_rewriter *w, const nj_node *node, const nj_nodes *children);
const nj_node *nj_with_child(nj_rewriter *w, const nj_node *node, uint32_t at, const nj_node *child);

/* A scope is a RULE, AGGREGATE, GROUP or PROJECT: a body, and the variables that it shares with what is around it. */
const nj_node *nj_body(const nj_node *scope);
bool nj_body_has(const nj_node *scope, bool (*test)(const nj_node *literal));
const nj_node *nj_with_body(nj_rewriter *w, const nj_node *scope, const nj_nodes *literals);
nj_nodes nj_outer_vars(nj_rewriter *w, const nj_node *scope); /* none for a RULE */

/* The AGGREGATE that a literal is, or the PROJECT that it negates; otherwise NULL. */
const nj_node *nj_scope_in(const nj_node *literal);

/* Replaces nodes from the top down. `edit` returns the replacement, or NULL to look inside. The lists of variables in
 * scopes lose what is no longer a variable, and repeats. */
typedef const nj_node *nj_editor(nj_rewriter *w, const nj_node *node, void *user);
const nj_node *nj_edit(nj_rewriter *w, const nj_node *node, nj_editor *edit, void *user);
const nj_node *nj_replace(nj_rewriter *w, const nj_node *node, nj_node_map *replacements);

/* Whether the node or anything below it is one of these. */
enum {
    NJ_HOLDS_PARTIAL = 1 << 0, /* a call that may fail; a functor counts, since it too may rely on a guard */
    NJ_HOLDS_OR = 1 << 1,
    NJ_HOLDS_ANY = 1 << 2,
    NJ_HOLDS_AGGREGATE = 1 << 3,
    NJ_HOLDS_PRINT = 1 << 4,
    NJ_HOLDS_ROUND = 1 << 5,
    NJ_HOLDS_ORD = 1 << 6,
    NJ_HOLDS_AUTOINC = 1 << 7,
    NJ_HOLDS_FUNCTOR = 1 << 8,
    NJ_HOLDS_CHECK = 1 << 9,      /* a call that is there only to fail */
    NJ_HOLDS_GENERATOR = 1 << 10, /* a logic relation, which may list very many values unless it is given them */
    NJ_HOLDS_ADDED_LOGIC = 1 << 11,
    NJ_HOLDS_TIMING = NJ_HOLDS_PRINT | NJ_HOLDS_ROUND | NJ_HOLDS_ORD | NJ_HOLDS_AUTOINC /* shows when it is run */
};
bool nj_holds(const nj_program *program, const nj_node *node, unsigned features);

/* A total order that depends on names and not on the order of writing. */
int nj_node_order(const nj_program *program, const nj_node *a, const nj_node *b);
void nj_sort_distinct(const nj_program *program, nj_nodes *nodes);

#endif

/* The one algebra that front ends lower to and rewrite rules work on: formulas over named variables.
 * Nodes are immutable and interned, so equal means the same pointer. They carry no places: a rule names its origin.
 *
 * Constructors return NULL when memory runs out or a child is NULL, so a whole tree needs one check. */
#ifndef NJ_PLAN_ALGEBRA_H
#define NJ_PLAN_ALGEBRA_H

#include "base/arena.h"
#include "value/type.h"

/* Beside each: its `arg`; its children. Those marked + only come from front ends, and rewrites remove them;
 * those marked * only come from rewrites. */
typedef enum nj_op {
    /* Terms, which have a kind. */
    NJ_VAR,     /* the name's id. Within a rule one name is one variable, of one kind. */
    NJ_CONST,   /* the key */
    NJ_ANY,     /* a wildcard */
    NJ_CALL,    /* an nj_function; the arguments */
    NJ_PACK,    /* + ; the fields of a record, which is built or taken apart as the bound variables allow */
    NJ_AUTOINC, /* + a number that tells the occurrences in one rule apart */
    NJ_ORD,     /* + an index into the program's `types`; a symbol or record of that type */
    NJ_ROUND,   /* the number of the current round of the recursion, from 0 */

    /* Formulas. */
    NJ_ATOM,    /* the relation's id; one term per column */
    NJ_COMPARE, /* an nj_comparison; two terms of one kind, whose keys are compared */
    NJ_LOGIC,   /* an nj_logic; its terms */
    NJ_NOT,     /* ; a formula. Wildcards are local to it and variables are bound outside it. */
    NJ_AND,     /* ; formulas: a join. With none it is true. */
    NJ_OR,      /* + ; formulas. With none it is false. */
    /* + an nj_aggregator; result VAR, value term (CONST 1 for count), LIST of the variables bound outside, LIST of the
     * inner variables whose distinct bindings are aggregated, body; for NJ_FOLD also the start term and the CALL-less
     * functor as a CONST holding its nj_function. Inner variables have names used nowhere outside. */
    NJ_AGGREGATE,

    /* Formulas that are computed as a relation of their own and then joined. They read no outer variable. */
    NJ_PROJECT, /* * ; LIST of variables, AND. The distinct bindings of those variables. */
    /* * an nj_aggregator; result VAR, value VAR or CONST, LIST of group variables, LIST of inner variables, AND,
     * domain; for NJ_FOLD also the start (a group VAR or a CONST) and the functor as in NJ_AGGREGATE.
     * A relation over the group variables and the result. The domain is a PROJECT on the group variables, whose groups
     * get the empty count, sum or fold where they have no rows, or an empty LIST if there are no group variables or no
     * group needs that.
     * In a count of shared elements the domain is a LIST of the least count that a group must have, and perhaps that
     * again as the count at which to stop. The AND is then a PROJECT on (first group variable, element) and one on
     * (element, second group variable). */
    NJ_GROUP,
    /* * -1 for autoinc, else an index into `types` for ord; result VAR, PROJECT. The PROJECT with one more column:
     * fresh numbers in order of content, or the ordinal of its one variable. */
    NJ_NUMBERING,

    NJ_LIST,    /* ; anything */
    NJ_RULE,    /* an index into the program's `origins`; head ATOM, body */
    NJ_SUBSUME, /* + the origin; dominated ATOM, dominating ATOM, body */
    NJ_STRATUM, /* * ; LIST of the relations it defines, as CONST ids, then its rules */

    /* Chosen by cost while the program runs; see plan/join_order.h and plan/cost_rules.h. */
    NJ_ORDERED,
    NJ_ACCESS,
    NJ_FLOW,
    NJ_EXCHANGE, /* see plan/distribution/distribution.h */

    NJ_FIRST_USER_OP
} nj_op;

typedef enum nj_comparison { NJ_EQ, NJ_NE, NJ_LT, NJ_LE, NJ_GT, NJ_GE } nj_comparison;

/* A bit each for whether it holds when the left is less, equal and greater. */
static inline unsigned nj_comparison_mask(nj_comparison comparison)
{
    return (const unsigned char[]){
        [NJ_EQ] = 2, [NJ_NE] = 5, [NJ_LT] = 1, [NJ_LE] = 3, [NJ_GT] = 4, [NJ_GE] = 6}[comparison];
}

static inline bool nj_keys_compare(nj_comparison comparison, nj_key left, nj_key right)
{
    return nj_comparison_mask(comparison) >> ((left >= right) + (left > right)) & 1;
}

typedef enum nj_aggregator { NJ_COUNT_OF, NJ_SUM_OF, NJ_MIN_OF, NJ_MAX_OF, NJ_MEAN_OF, NJ_FOLD } nj_aggregator;

/* As they are written. */
extern const char *const nj_comparison_marks[NJ_GE + 1], *const nj_aggregator_names[NJ_FOLD + 1];

/* The children of an AGGREGATE or GROUP. Only the latter has a domain; a fold ends with its start and its functor. */
enum { NJ_AT_RESULT, NJ_AT_VALUE, NJ_AT_OUTER, NJ_AT_INNER, NJ_AT_BODY, NJ_AT_DOMAIN };

typedef enum nj_trait {
    NJ_DELTA = 1 << 0,     /* ATOM: reads only the last round's new rows */
    NJ_OLD = 1 << 1,       /* ATOM: reads only the rows from before those */
    NJ_RECURSIVE = 1 << 2, /* RULE: runs in every round; STRATUM: has such rules */
    NJ_REMOVES = 1 << 3,   /* RULE: its head is deleted, after each round */
    NJ_SILENT = 1 << 4,    /* PROJECT, RULE: repeats literals of another join, which alone reports their errors */
    NJ_DECLARED =
        1 << 5, /* PROJECT: its columns are a relation's, whose readers are likely to want the first one first */
    /* ATOM, beside NJ_DELTA: reads those of a live relation's `changes`. */
    NJ_ADDED = 1 << 6,
    NJ_REMOVED = 1 << 7,
    NJ_DOUBTED = 1 << 8,
    NJ_FORMER = 1 << 9,         /* ATOM: reads a live relation's removed rows as well as its present ones */
    NJ_OUTPUTS_FIRST = 1 << 10, /* RULE, PROJECT: binds all outputs but the last first; see exec/question.c */
    NJ_LEAF_LAST = 1 << 11,     /* beside that: and the last after every other variable */
    NJ_FIRST_USER_TRAIT = 1 << 16
} nj_trait;

typedef struct nj_node {
    nj_op op;
    nj_kind kind;
    uint32_t traits;
    uint32_t done; /* the rewrite engine's marks for rules that fire once */
    int64_t arg;
    uint32_t id; /* dense, in order of creation: for side tables */
    uint32_t hash;
    uint32_t count;
    const struct nj_node *children[];
} nj_node;

typedef NJ_VEC(const nj_node *) nj_nodes;

/* Ready once `arena` is set and the rest is zero. Nodes and names live in the arena. */
typedef struct nj_algebra {
    nj_arena *arena;
    const nj_node **slots;
    uint32_t slot_count, node_count;
    NJ_VEC(const char *) names;
    uint32_t *name_slots;
    uint32_t name_slot_count, fresh_count;
} nj_algebra;

void nj_algebra_clear(nj_algebra *algebra);

/* The node with the op, kind, traits, done marks and arg of `shape`, and these children. */
const nj_node *nj_node_like(nj_algebra *algebra, const nj_node *shape, const nj_node *const *children, size_t count);

const nj_node *nj_node_new(nj_algebra *algebra, nj_op op, nj_kind kind, int64_t arg, const nj_node *const *children,
                           size_t count);
const nj_node *nj_node_with_traits(nj_algebra *algebra, const nj_node *node, uint32_t traits);

#define NJ_TERM(algebra, op, kind, arg, ...)                                      \
    nj_node_new((algebra), (op), (kind), (arg), (const nj_node *[]){__VA_ARGS__}, \
                NJ_COUNT(((const nj_node *[]){__VA_ARGS__})))
#define NJ_NODE(algebra, op, arg, ...) NJ_TERM(algebra, op, NJ_NUMBER, arg, __VA_ARGS__)

/* A LIST, AND, OR, ATOM or LOGIC of the given nodes. */
const nj_node *nj_node_of(nj_algebra *algebra, nj_op op, int64_t arg, const nj_nodes *children);

const nj_node *nj_const(nj_algebra *algebra, nj_kind kind, nj_key key);
const nj_node *nj_any(nj_algebra *algebra, nj_kind kind);
const nj_node *nj_var(nj_algebra *algebra, nj_kind kind, const char *name);

/* A variable whose name, `stem#n`, is new. */
const nj_node *nj_fresh_var(nj_algebra *algebra, nj_kind kind, const char *stem);
const char *nj_var_name(const nj_algebra *algebra, const nj_node *var);

/* A literal without its NOT. */
static inline const nj_node *nj_core_of(const nj_node *literal)
{
    return literal->op == NJ_NOT ? literal->children[0] : literal;
}

/* Whether the node is a GROUP that counts shared elements, and if so its two PROJECTs in order. */
static inline bool nj_counts_shared(const nj_node *node)
{
    return node->op == NJ_GROUP && node->children[NJ_AT_DOMAIN]->op == NJ_LIST && node->children[NJ_AT_DOMAIN]->count;
}

static inline void nj_shared_sides(const nj_node *group, const nj_node *sides[2])
{
    const nj_node *const *both = group->children[NJ_AT_BODY]->children;
    bool is_swapped = both[0]->children[0]->children[0] != group->children[NJ_AT_OUTER]->children[0];
    sides[0] = both[is_swapped];
    sides[1] = both[!is_swapped];
}

/* The position of `node` in `nodes`, or -1. */
int nj_nodes_find(const nj_nodes *nodes, const nj_node *node);

/* Whether `part` is `node` or lies anywhere below it, and how often. */
bool nj_node_contains(const nj_node *node, const nj_node *part);
size_t nj_count_uses(const nj_node *node, const nj_node *part);

/* Adds to `vars`, which lives in `arena`, the variables that `node` shows to its surroundings and `vars` lacks. */
NJ_MUST_USE nj_status nj_free_vars(nj_arena *arena, const nj_node *node, nj_nodes *vars);

#endif

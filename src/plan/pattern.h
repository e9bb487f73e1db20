/* The patterns of rewrite rules, which are trees of operands:
 *
 *     _                    any node
 *     (Not)                a NOT, whatever its children
 *     (Not (And|Or))       one whose first child is an AND or an OR; later children may be anything
 *     (And .)              an AND without children
 *     (Atom +Delta -Old)   an ATOM with the one trait and without the other
 */
#ifndef NJ_PLAN_PATTERN_H
#define NJ_PLAN_PATTERN_H

#include "plan/algebra.h"

enum { NJ_MAX_OPERANDS = 16 };

/* Names for the ops from NJ_FIRST_USER_OP and the traits from NJ_FIRST_USER_TRAIT: NULL, or lists that end in NULL. */
typedef struct nj_vocabulary {
    const char *const *ops, *const *traits;
} nj_vocabulary;

typedef struct nj_operand {
    uint64_t ops; /* a bit per op */
    uint32_t with_traits, without_traits;
    uint32_t child_count;
    bool is_leaf;
} nj_operand;

/* The operands in pre-order. */
typedef struct nj_pattern {
    nj_operand operands[NJ_MAX_OPERANDS];
    unsigned count;
} nj_pattern;

/* Returns NULL, or the place in `text` that makes no sense. */
const char *nj_pattern_parse(const nj_vocabulary *vocabulary, const char *text, nj_pattern *out);

/* On a match, `bound` holds a node per operand. */
bool nj_pattern_match(const nj_pattern *pattern, const nj_node *node, const nj_node **bound);

/* As in a pattern; NULL for a user's op. */
const char *nj_op_name(nj_op op);

/* The op, or the position of the trait's bit, that has this name; -1 if there is none. */
int nj_op_named(const nj_vocabulary *vocabulary, const char *name, size_t length);
int nj_trait_named(const nj_vocabulary *vocabulary, const char *name, size_t length);

#endif

/* One rule with one head, on its way from syntax to algebra: resolved, typed, checked, lowered.
 *
 * Soufflé gives a rule with disjunctions the meaning of one rule per alternative, each with its own variables and
 * types. That is exponential, so a rule is first tried whole, with checks that follow each branch. Only if that fails,
 * or if it has something whose scope depends on the branch, is one disjunction split and each part tried in turn. */
#ifndef NJ_DATALOG_RULE_H
#define NJ_DATALOG_RULE_H

#include "datalog/schema.h"

/* The terms that must be of one kind, as a union-find tree whose root says what is known of them. */
typedef struct nj_class {
    struct nj_class *parent;
    unsigned kinds;          /* nj_kinds */
    const nj_datatype *type; /* the record type or ADT, once known */
    struct nj_item *record;  /* a record among them, while the type is not known */
    nj_datatype *column;     /* for nj_rule_teach: an inferred column that holds one of them */
} nj_class;

typedef struct nj_variable {
    const char *name;
    unsigned index;
    bool is_written; /* by the user, if only as "_" */
    bool keeps_name;
    bool is_equated; /* it is one side of an equality, so if it is unbound the cause may be another variable */
    nj_class class;
    const nj_node *lowered;
} nj_variable;

/* A term or formula, with the forms of its syntax but for these: a CAST has one child; a RANGE has become a variable
 * and a LOGIC; and an AGGREGATE has become a variable and a formula, whose children are as in the algebra. */
typedef struct nj_item {
    nj_construct form;
    int arg;                 /* as in the syntax; for an ATOM, the nj_use bits that its place does not show */
    const nj_syntax *syntax; /* where it came from */
    union {
        nj_variable *variable;
        const nj_relation_info *relation;
        const nj_datatype *type; /* of a CAST */
        const nj_branch_info *branch;
        const nj_functor_info *functor;
        nj_key key; /* of a NUMBER, once typed; of an AUTOINC, its place among them */
    };
    nj_class class;
    uint64_t *state;  /* of a branch of a disjunction, during a flow */
    bool is_inverted; /* a CAST that binds its argument */
    uint32_t count;
    struct nj_item **children;
} nj_item;

enum { NJ_AGG_RESULT, NJ_AGG_VALUE, NJ_AGG_OUTER, NJ_AGG_INNER, NJ_AGG_BODY, NJ_AGG_START };

typedef NJ_VEC(nj_item *) nj_items;

/* The branch that is taken of a disjunction that was split. */
typedef struct nj_choice {
    const nj_syntax *disjunction, *branch;
    const struct nj_choice *earlier;
} nj_choice;

typedef struct nj_rule {
    nj_ctx *cx;
    nj_loader *loader;
    nj_arena *arena; /* reset between attempts */
    const nj_scope *scope;
    const nj_syntax *syntax;
    const nj_choice *choices;
    const nj_name *culprit; /* the variable that a failure is about, which tells what to split */

    nj_item *head;
    nj_item *body; /* an AND; a subsumption's starts with the dominated atom, which is `head`, and the dominating one */
    unsigned variable_count;
    bool mentions_implied;
    NJ_VEC(struct nj_shadow) shadows; /* what variables' names meant before, to be put back */
} nj_rule;

/* The formula, or the branch of it that was chosen. */
const nj_syntax *nj_chosen(const nj_rule *rule, const nj_syntax *formula);

/* Whether a disjunction that is left names the variable, so that some branches may bind it. The attempt must then fail.
 */
bool nj_depends_on_branch(nj_rule *rule, const nj_name *name);

bool nj_mentions(const nj_syntax *syntax, const nj_name *name);
bool nj_is_lattice_atom(const nj_rule *rule, const nj_syntax *syntax);

static inline bool nj_is_disjunction(nj_construct form, bool is_negated)
{
    return form == (is_negated ? NJ_SYN_AND : NJ_SYN_OR);
}

static inline uint32_t nj_head_count(const nj_syntax *statement)
{
    return statement->form == NJ_SYN_RULE ? statement->count - 1 : statement->form == NJ_SYN_SUBSUMPTION;
}

static inline bool nj_is_fact(const nj_syntax *statement)
{
    if (statement->form != NJ_SYN_RULE) return false;
    const nj_syntax *body = statement->children[statement->count - 1];
    return body->form == NJ_SYN_AND && !body->count;
}

/* Gives the keys of one head of the rule, which is a fact, if that is a row. `row` has room for NJ_MAX_ARITY. */
NJ_MUST_USE nj_status nj_read_fact(const nj_rule *rule, const nj_relation_info *relation, const nj_syntax *atom,
                                   nj_key *row, bool *is_constant);

/* Takes one head of a rule through the steps below. While columns are being inferred, the last is nj_rule_teach. */
NJ_MUST_USE nj_status nj_add_head(nj_loader *loader, nj_arena *arena, nj_statement statement, const nj_syntax *head,
                                  int64_t origin);

/* Adds a new origin, the last of the program's. */
NJ_MUST_USE nj_status nj_add_origin(nj_program *program, nj_span span, const char *text, const char *relation);

NJ_MUST_USE nj_status nj_rule_resolve(nj_rule *rule, const nj_syntax *head);
NJ_MUST_USE nj_status nj_rule_infer_kinds(nj_rule *rule);
void nj_rule_teach(nj_rule *rule); /* tells the columns that are being inferred what it needs of them */
NJ_MUST_USE nj_status nj_rule_check_grounded(nj_rule *rule);
NJ_MUST_USE nj_status nj_rule_check_subtypes(nj_rule *rule);
NJ_MUST_USE nj_status nj_rule_lower(nj_rule *rule, int64_t origin);

nj_class *nj_class_of(nj_item *term);
nj_kind nj_kind_of(nj_item *term);

/* Fails with a message that is the term as written, in quotes, and then this. */
nj_status nj_fail_on(nj_rule *rule, const nj_item *item, const char *code, const char *format, ...) NJ_PRINTF(4);

/* Both groundedness and subtypes are found by a flow: literals clear bits of a state until nothing changes. Each
 * branch of a disjunction has its own state, and what all of them have cleared is cleared outside. */
typedef struct nj_flow {
    nj_rule *rule;
    size_t state_words;
    nj_status (*visit)(struct nj_flow *flow, nj_item *literal, bool is_negated, uint64_t *state);
    bool has_started, has_changed;
    const nj_item *suspect; /* for `visit` */
} nj_flow;

/* Keeps only the bits of `mask` in `words`. */
void nj_flow_narrow(nj_flow *flow, uint64_t *words, const uint64_t *mask, size_t count);

/* May be called again with another `visit`, which then sees the settled states. */
NJ_MUST_USE nj_status nj_flow_run(nj_flow *flow, nj_item *formula, uint64_t *state);

/* Which variables the literals bind, given those below `known_count`, and the `given` terms. For nj_is_ground. */
NJ_MUST_USE nj_status nj_ground(nj_rule *rule, nj_item *formula, unsigned known_count, const nj_items *given,
                                uint64_t **state);
bool nj_is_ground(const nj_item *term, const uint64_t *state);

#endif

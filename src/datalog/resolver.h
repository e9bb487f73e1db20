/* Turns a rule's syntax into items. The rule's body and each aggregate's is a region, which owns the variables that
 * first appear in it; they are numbered before those of the regions inside it. */
#ifndef NJ_DATALOG_RESOLVER_H
#define NJ_DATALOG_RESOLVER_H

#include "datalog/rule.h"

/* A term in a lattice column of a positive atom, where the variable `value` has taken its place. */
typedef struct nj_lattice_use {
    nj_item *value, *term;
    const nj_datatype *type;
} nj_lattice_use;

typedef struct nj_region {
    nj_rule *rule;
    unsigned first_variable;
    bool is_outermost;
    bool counts_wildcards; /* those of positive atoms tell bindings apart, so they get names */
    nj_items literals;
    nj_items aggregates; /* with only their result and start, until the rest of the region is known */
    NJ_VEC(nj_lattice_use) lattice_uses;
} nj_region;

/* These return NULL when memory runs out or a child is NULL. */
nj_item *nj_item_new(nj_rule *rule, nj_construct form, int arg, const nj_syntax *syntax, nj_item *const *children,
                     size_t count);
nj_item *nj_variable_new(nj_rule *rule, const nj_syntax *syntax, const char *name);

#define NJ_ITEM(rule, form, arg, syntax, ...) \
    nj_item_new((rule), (form), (arg), (syntax), (nj_item *[]){__VA_ARGS__}, NJ_COUNT(((nj_item *[]){__VA_ARGS__})))

/* Fails for want of memory if `literal` is NULL. */
NJ_MUST_USE nj_status nj_region_add(nj_region *region, nj_item *literal);
nj_item *nj_region_body(const nj_region *region, const nj_syntax *syntax);

NJ_MUST_USE nj_status nj_resolve_term(nj_region *region, const nj_syntax *syntax, nj_item **out);
NJ_MUST_USE nj_status nj_resolve_literals(nj_region *region, const nj_syntax *formula, bool is_negated);

/* Gives the name another meaning, or none, until the shadows are cut back to an earlier count. */
NJ_MUST_USE nj_status nj_shadow(nj_rule *rule, nj_name *name, nj_variable *variable);
void nj_unshadow(nj_rule *rule, size_t count);

/* Adds an atom that has lattice columns to the region, and later what its terms in those columns mean. */
NJ_MUST_USE nj_status nj_add_lattice_atom(nj_region *region, nj_item *atom, bool is_negated);
NJ_MUST_USE nj_status nj_settle_lattices(nj_region *region);

/* Each takes a :range, :plus or :times. The first puts for each wildcard a term that satisfies it if any value does.
 * The second adds to one that repeats a variable a formula that follows from it and can be solved for that variable. */
NJ_MUST_USE nj_status nj_fill_wildcards(nj_rule *rule, nj_item *logic);
nj_item *nj_with_consequence(nj_rule *rule, nj_item *logic);

/* Which variables the region's literals bind, taking the results of all aggregates but `excluded` as known. */
NJ_MUST_USE nj_status nj_region_ground(nj_region *region, const nj_item *excluded, uint64_t **state);

/* Once all its literals are there, settles the region's lattice terms and aggregates. */
NJ_MUST_USE nj_status nj_region_finish(nj_region *region);

#endif

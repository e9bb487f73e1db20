/* The logical rewrite rules, by file. plan/README.md gives each as an identity, and plan/planner.c their order. */
#ifndef NJ_PLAN_RULES_RULES_H
#define NJ_PLAN_RULES_RULES_H

#include "plan/rewrite.h"

/* canonical.c */
extern const nj_rewrite nj_splice_rules, nj_sort_literals, nj_introduce_wildcards;
/* negation.c */
extern const nj_rewrite nj_cancel_negations, nj_negate_comparison, nj_push_negation, nj_open_negation;
/* inline.c */
extern const nj_rewrite nj_inline_relations;
/* flatten.c */
extern const nj_rewrite nj_flatten_terms;
/* equalities.c */
extern const nj_rewrite nj_substitute_equalities, nj_unify_records, nj_solve_equalities;
/* bounds.c */
extern const nj_rewrite nj_combine_bounds;
/* sums.c */
extern const nj_rewrite nj_solve_bounds;
/* constants.c */
extern const nj_rewrite nj_store_facts, nj_fold_calls, nj_fold_records, nj_drop_true_comparisons;
/* disjunction.c */
extern const nj_rewrite nj_merge_disjunctions, nj_name_disjunction, nj_split_disjunction, nj_split_negation,
    nj_name_subqueries;
/* eqrel.c */
extern const nj_rewrite nj_partition_eqrels;
/* stars.c */
extern const nj_rewrite nj_unite_by_key;
/* subsumption.c */
extern const nj_rewrite nj_lower_subsumption, nj_track_extremes;
/* unneeded.c */
extern const nj_rewrite nj_remove_dead_rules, nj_remove_impossible_rules, nj_remove_copies, nj_prune_input_columns;
/* linear.c */
extern const nj_rewrite nj_linearize_closure;
/* demand.c */
extern const nj_rewrite nj_push_demand;
/* strata.c */
extern const nj_rewrite nj_stratify, nj_expand_deltas;
/* subqueries.c */
extern const nj_rewrite nj_decorrelate;

/* overlap.c */
extern const nj_rewrite nj_count_shared;

/* assertions.c */
extern const nj_rewrite nj_separate_assertions;
/* kept_subqueries.c */
extern const nj_rewrite nj_keep_subqueries;
/* kept_calls.c */
extern const nj_rewrite nj_keep_join_keys, nj_remember_calls;
/* upkeep.c */
extern const nj_rewrite nj_derive_upkeep;

/* Whether the literal is an atom of one of a STRATUM's relations, given as its LIST. */
bool nj_is_defined_in(const nj_node *ids, const nj_node *literal);

/* Turns a rule's subqueries into relations, as `decorrelate` does in a batch program. */
NJ_MUST_USE nj_status nj_close_rule(nj_rewriter *w, const nj_node **rule);

/* Fails, naming a variable, if a flat rule does not bind them all. */
NJ_MUST_USE nj_status nj_check_bindings(nj_rewriter *w, const nj_node *rule);

/* Whether a COMPARE can be decided without a row, and if so whether it `holds`. */
bool nj_comparison_is_decided(const nj_node *literal, bool *holds);

#endif

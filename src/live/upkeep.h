/* What a stratum of rules keeps from one update to the next, to carry out the duties of plan/upkeep.h. */
#ifndef NJ_LIVE_UPKEEP_H
#define NJ_LIVE_UPKEEP_H

#include "live/doubts.h"
#include "live/strata.h"
#include "plan/upkeep.h"

typedef struct nj_upkeep_rule {
    const nj_node *node;
    nj_join *join;
    const nj_node *by_sets; /* NULL, or the same for doubted rows that come in large sets */
    nj_join *set_join;
    const nj_relation *change; /* that it reads */
    size_t head;               /* in the stratum's tables */
} nj_upkeep_rule;

/* For one table. All are empty between updates. */
typedef struct nj_upkeep_member {
    nj_relation suspects; /* every row that has been doubted, or is waiting to be */
    nj_pile found;        /* by one rule */
    nj_pile held;         /* by all the rules of one duty */

    nj_pile restorable;      /* removed rows that may have a derivation left */
    uint64_t checked_before; /* the rows checked in this update when those were last tried */
    /* Doubt may spread to rows that it does not have, as it does through a lower stratum's new rows; and in this
     * update, the suspects may include such rows. */
    bool spreads_widely, suspects_absent;
} nj_upkeep_member;

typedef struct nj_rule_upkeep {
    NJ_VEC(nj_upkeep_rule) rules[NJ_DUTY_COUNT];
    nj_nodes deriving; /* the rules that may meet a binding for the first time */
    nj_upkeep_member *members;
    nj_rounds *rounds;
    nj_doubts doubts;
} nj_rule_upkeep;

static inline bool nj_is_due(const nj_upkeep_rule *rule)
{
    return nj_relation_count(rule->change, NJ_DELTA_ROWS) > 0;
}

static inline void nj_swap_doubted(nj_ctx *cx, nj_table *table, nj_pile *rows)
{
    if (!rows->row_count && !nj_relation_delta(&table->changes.doubted)->row_count) return;
    nj_pile_swap(nj_relation_delta(&table->changes.doubted), rows);
    nj_relation_touch_delta(cx, &table->changes.doubted);
}

/* Removes every row that no longer holds, and perhaps some that are then `restorable` or follow from those. */
NJ_MUST_USE nj_status nj_retract(nj_stratum *stratum, nj_engine *engine);

#endif

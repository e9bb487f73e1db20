/* Some relations do not take every row that is derived. At the end of a round, before its fresh rows become the delta,
 * a choice domain, a lattice or a partition replaces them with the rows that it admits. */
#ifndef NJ_EXEC_ADMISSION_H
#define NJ_EXEC_ADMISSION_H

#include "exec/engine.h"
#include "exec/preference.h"

/* A class is a ring of its members, which all name the same one of them. */
typedef struct nj_member {
    nj_key key;
    uint32_t label, next;
    uint32_t size; /* of the class, in its label */
    bool moved;
} nj_member;

/* Ready once `decl` and `relation` are set and the rest is zero. */
typedef struct nj_admission {
    const nj_decl *decl;
    nj_relation *relation;
    NJ_VEC(nj_key) candidates; /* row after row, in declared order */
    nj_pile *chosen;           /* by choice domain */
    nj_heights heights;
    NJ_VEC(nj_member) members;
    NJ_VEC(uint32_t) slots, moved;
    uint64_t pair_count; /* of equivalent members */
} nj_admission;

static inline bool nj_needs_admission(const nj_decl *decl)
{
    return decl->is_partition || decl->choice_domains.count || decl->lattice_columns.count;
}

/* The column order that the relation needs, if any: how many columns it begins with. */
unsigned nj_admission_order(const nj_decl *decl, unsigned *columns);

NJ_MUST_USE nj_status nj_admit(nj_engine *engine, nj_admission *admission);

/* After the last round. */
NJ_MUST_USE nj_status nj_admission_finish(nj_ctx *cx, nj_admission *admission);
void nj_admission_clear(nj_ctx *cx, nj_admission *admission);

/* Turns candidate pairs into (member, class) rows for the members whose class has changed. */
NJ_MUST_USE nj_status nj_partition_admit(nj_ctx *cx, nj_admission *admission, nj_rows *admitted);

/* The same in maintenance, where the relation's rows are all that is kept of the classes. The rows that the new ones
 * replace go to `dead`. */
NJ_MUST_USE nj_status nj_partition_merge(nj_ctx *cx, nj_admission *admission, nj_rows *admitted, nj_pile *dead);

#endif

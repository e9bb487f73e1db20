/* Reclaims the ids of symbols and records that nothing holds, by mark and sweep. Those ids are then given to other
 * values, so nothing may be remembered by id unless it is marked.
 *
 * From the first mark to the sweep no thread may intern. Others may go on reading the values that are marked. */
#ifndef NJ_VALUE_RECLAIM_H
#define NJ_VALUE_RECLAIM_H

#include "value/values.h"

/* Call it before anything is interned. */
void nj_values_allow_reclaiming(nj_values *values);

/* Roughly the memory of the values that the last sweep kept, and of those interned since. */
size_t nj_values_kept_bytes(const nj_values *values);
size_t nj_values_fresh_bytes(const nj_values *values);

typedef struct nj_id_set {
    uint64_t *bits;
    uint64_t limit; /* a multiple of 512 */
} nj_id_set;

static inline bool nj_id_set_has(const nj_id_set *set, nj_key key)
{
    return (uint64_t)key < set->limit && (set->bits[(uint64_t)key / 64] >> (uint64_t)key % 64 & 1);
}

static inline void nj_id_set_add(const nj_id_set *set, nj_key key)
{
    if ((uint64_t)key < set->limit) set->bits[(uint64_t)key / 64] |= UINT64_C(1) << (uint64_t)key % 64;
}

/* The ids that are marked. */
typedef struct nj_census {
    nj_values *values;
    nj_id_set symbols, records;
    bool distrusts_kinds; /* set by a holder that casts ids to other kinds: then any key may be either */
    bool keeps_numbered;  /* set where an ordinal may be stored though its value is not */
} nj_census;

/* Something outside the tables that holds ids, such as a program. It may not move while it has joined. */
typedef struct nj_holder nj_holder;
struct nj_holder {
    void (*mark)(nj_ctx *cx, nj_holder *holder, nj_census *census);
    nj_values *values;
    nj_holder *next, **link;
};

/* Any thread may call these. They do nothing where ids are not reclaimed, nor does leaving twice. */
void nj_holder_join(nj_holder *holder, nj_values *values);
void nj_holder_leave(nj_holder *holder);

/* Starts with what the holders hold. Clear the census whether or not this succeeds. */
NJ_MUST_USE nj_status nj_census_begin(nj_ctx *cx, nj_values *values, nj_census *census);
void nj_census_clear(nj_ctx *cx, nj_census *census);

/* Whether a key of that kind may be an id of `id_kind`. */
static inline bool nj_may_be_id(const nj_census *census, nj_kind kind, nj_kind id_kind)
{
    return kind == id_kind || census->distrusts_kinds;
}

/* A key that is no id is ignored. */
void nj_mark_key(nj_census *census, nj_kind kind, nj_key key);

/* Adds what lies inside the marked records. The sets then hold only values that exist. */
NJ_MUST_USE nj_status nj_census_finish(nj_ctx *cx, nj_census *census);

/* Frees all that a finished census lacks, and their ordinals. After a failure some of that is still there. */
NJ_MUST_USE nj_status nj_values_sweep(nj_ctx *cx, const nj_census *census);

#endif

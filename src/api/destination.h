/* Where rows are about to go. A relation whose types are inferred takes them from its first rows; the rulebook that
 * says so is defined only once all the rows have been accepted, so that a refusal changes nothing. */
#ifndef NJ_API_DESTINATION_H
#define NJ_API_DESTINATION_H

#include "api/datalog/rulebook.h"

/* Empty when zeroed. */
typedef struct nj_destination {
    const nj_shape *shape;
    nj_table *table;      /* NULL while the relation is only proposed */
    nj_rulebook *pending; /* NULL, or the one that `shape` comes from */
} nj_destination;

NJ_MUST_USE nj_status nj_destination_find(nj_db *db, const char *name, nj_destination *to);
void nj_destination_clear(nj_db *db, nj_destination *to);

/* NULL unless its types are inferred and it had no asserted rows when it was last brought up to date. */
const nj_relation_info *nj_destination_unsettled(const nj_destination *to);

/* Proposes a relation, or other types for one that has no rows. */
NJ_MUST_USE nj_status nj_destination_propose(nj_db *db, nj_destination *to, const nj_known_relation *relation);

/* Proposes the types of these values, if the relation is unsettled and needs them. */
NJ_MUST_USE nj_status nj_destination_fit(nj_db *db, nj_destination *to, const nj_datum *row);

/* Defines what was proposed, after which `table` is the relation's. */
NJ_MUST_USE nj_status nj_destination_settle(nj_db *db, nj_destination *to);

/* Settles and stages, unless rows are to be deleted from a relation that is only proposed. */
NJ_MUST_USE nj_status nj_destination_stage(nj_db *db, nj_destination *to, nj_change change, nj_rows *rows);

/* Reads the inputs of `decl`, whose types are the inferred ones of `relation`. If their rows need others it fills in
 * `*retyped`, in the arena, and they are to be read again. An input that cannot be read twice is left unread. */
NJ_MUST_USE nj_status nj_read_or_retype(nj_db *db, nj_arena *arena, const nj_io *io, const nj_relation_info *relation,
                                        nj_decl *decl, nj_known_relation *retyped);

NJ_MUST_USE nj_status nj_check_change(nj_ctx *cx, nj_change change);

#endif

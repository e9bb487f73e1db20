/* Reads the first rows of a pile in some order, at a cost that follows their number. */
#ifndef NJ_STORE_LEADERS_H
#define NJ_STORE_LEADERS_H

#include "store/pile.h"

/* The order of an unknown direction is not that of its keys, so each of those has first rows of its own. */
typedef enum nj_direction { NJ_ASCENDING, NJ_DESCENDING, NJ_UNKNOWN_DIRECTION } nj_direction;

typedef struct nj_leaders {
    const nj_key *prefix;
    unsigned prefix_length;
    const nj_direction *directions; /* for each of the columns after the prefix that give the order, at least one */
    unsigned order_length;
    nj_key least, greatest; /* of the first of those columns */
    uint64_t count;
} nj_leaders;

/* Shows `read`, in no order, the first `count` rows with their ties, and some later ones. Then narrows `least` or
 * `greatest` to the keys of which it has shown every row. */
NJ_MUST_USE nj_status nj_pile_each_leader(nj_ctx *cx, const nj_pile *pile, nj_leaders *leaders, nj_row_reader *read,
                                          void *user);

#endif

/* Divides the server's sets into heavy ones, which it sends, and light ones, about whose elements it asks.
 * A set is heavy if its weight is above a cap of 0, 1, 2, 4..., and the cap is the one of least expected bits. */
#ifndef NJ_SETJOIN_HEAVY_H
#define NJ_SETJOIN_HEAVY_H

#include "setjoin/party.h"

typedef struct nj_weights {
    const uint32_t *of_sets;
    const uint32_t *of_elements; /* the length of the asker's list, or a guess at it */
    /* The bits of the answer, given those lengths for the elements that are asked about and 0 for the others. */
    double (*answer_price)(const nj_server *server, const uint32_t *lengths, uint32_t cap, const void *user);
    const void *user;
} nj_weights;

typedef struct nj_division {
    uint32_t cap;
    double bits, all_heavy_bits;
} nj_division;

NJ_MUST_USE nj_status nj_choose_cap(const nj_server *server, const nj_weights *weights, nj_division *out);

/* Makes the light sets those that are owed, and gives the heavy ones and the elements to ask about. */
NJ_MUST_USE nj_status nj_divide_sets(nj_server *server, const uint32_t *set_weights, uint32_t cap, nj_sparse *heavy,
                                     nj_set *asked);

#endif

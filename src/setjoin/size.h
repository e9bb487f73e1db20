/* Estimates the number of pairs from one message. For intersection the message has the least random ranks in each of
 * the asker's lists. A threshold and equality have no such sketch, and it has a random sample of the asker's sets. */
#ifndef NJ_SETJOIN_SIZE_H
#define NJ_SETJOIN_SIZE_H

#include "setjoin/party.h"

typedef struct nj_summary {
    nj_dictionary elements;
    nj_sparse lists;            /* of ranks */
    uint32_t population, drawn; /* the sets that have ranks, and those of them that are in the sample */
} nj_summary;

/* How many ranks or sets give an error within `epsilon` 99 times in 100. */
uint32_t nj_summary_size(double epsilon);

NJ_MUST_USE nj_status nj_summarize(nj_desk *desk, const nj_terms *terms, const nj_side *left, nj_summary *out);

NJ_MUST_USE nj_status nj_write_summary(nj_wire *wire, const nj_summary *summary);
NJ_MUST_USE nj_status nj_read_summary(nj_wire *wire, nj_summary *out);

/* Sets the report's count, low and high for the pairs that share `terms->least` elements. */
NJ_MUST_USE nj_status nj_estimate_pairs(const nj_office *office, const nj_terms *terms, const nj_summary *left,
                                        const nj_side *right, nj_join_report *report);

#endif

/* A uniform sample of a relation's rows, from which the planner estimates sizes and degrees. */
#ifndef NJ_STORE_SAMPLE_H
#define NJ_STORE_SAMPLE_H

#include "store/pile.h"

typedef struct nj_tally {
    uint64_t columns_hash;
    uint32_t distinct, seen_once;
    uint64_t collisions; /* pairs of rows that agree */
} nj_tally;

/* Empty when zeroed. */
typedef struct nj_sample {
    uint64_t population; /* the number of rows that it was drawn from */
    unsigned arity;
    NJ_VEC(nj_key) keys;       /* row after row */
    NJ_VEC(nj_tally) tallies;  /* in order of hash */
    uint64_t next_row, random; /* while drawing */
} nj_sample;

/* Begins a draw from `population` rows, all of which the caller then offers. The same rows give the same sample. */
void nj_sample_start(nj_sample *sample, unsigned arity, uint64_t population);
NJ_MUST_USE nj_status nj_sample_offer_rows(nj_ctx *cx, nj_sample *sample, const nj_rows *rows);
NJ_MUST_USE nj_status nj_sample_offer_pile(nj_ctx *cx, nj_sample *sample, const nj_pile *pile, const unsigned *columns);

/* How many rows share their values in some columns. */
typedef struct nj_degree {
    double mean;    /* over the distinct values */
    double crowded; /* over the rows, which is what a join meets if popular values are popular on both sides */
} nj_degree;

NJ_MUST_USE nj_status nj_sample_degree(nj_ctx *cx, nj_sample *sample, const unsigned *columns, unsigned count,
                                       nj_degree *out);

/* The share of rows that have these keys in these columns; never zero. */
double nj_sample_matching(const nj_sample *sample, const unsigned *columns, const nj_key *keys, unsigned count);

void nj_sample_clear(nj_ctx *cx, nj_sample *sample);

#endif

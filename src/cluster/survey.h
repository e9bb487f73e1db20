/* A sample of a relation from all the ranks. Each has the same one, and so draws the same conclusions from it. */
#ifndef NJ_CLUSTER_SURVEY_H
#define NJ_CLUSTER_SURVEY_H

#include "base/arena.h"
#include "cluster/placement.h"
#include "cluster/team.h"
#include "store/relation.h"

typedef struct nj_survey {
    unsigned arity;
    size_t count;
    const nj_key *rows; /* each is the number of rows that it stands for, and then its columns */
} nj_survey;

/* A collective. The sample is large enough to be cut into `range_count` ranges. */
NJ_MUST_USE nj_status nj_survey_take(nj_team *team, nj_arena *arena, nj_relation *relation, size_t range_count,
                                     nj_survey *out);

/* A column's values in order, each with the rows that it stands for. */
typedef struct nj_weighed {
    nj_key key;
    uint64_t rows;
} nj_weighed;

typedef NJ_VEC(nj_weighed) nj_histogram;

/* Adds a column's values to a histogram in `arena`. */
NJ_MUST_USE nj_status nj_histogram_add(nj_arena *arena, nj_histogram *histogram, const nj_survey *survey,
                                       unsigned column);

uint64_t nj_histogram_rows(const nj_histogram *histogram);

/* The share of the rows that the commonest value has; 1 if there are none. */
double nj_histogram_top_share(const nj_histogram *histogram);

/* Cuts that make up to `range_count` ranges of equal weight. */
NJ_MUST_USE nj_status nj_histogram_cut(nj_arena *arena, const nj_histogram *histogram, size_t range_count,
                                       nj_cuts **out);

/* The same for one column. With a `type`, the ranges are in order of content. */
NJ_MUST_USE nj_status nj_survey_cut(nj_arena *arena, const nj_survey *survey, unsigned column, size_t range_count,
                                    const nj_type *type, const nj_values *values, const nj_cuts **out);

#endif

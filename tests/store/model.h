/* A naive model of a set of rows, a sorted array, and the random trials in which the store is compared with it. */
#ifndef NJ_TESTS_STORE_MODEL_H
#define NJ_TESTS_STORE_MODEL_H

#include "store/pile.h"
#include "support/fixture.h"

enum { MODEL_COLUMNS = 4 };

typedef struct model_row {
    nj_key keys[MODEL_COLUMNS]; /* zero past the depth */
} model_row;

typedef struct model {
    model_row *rows;
    size_t count;
} model;

/* The keys `origin + stride * i` for `i` below `size`, wrapping. */
typedef struct key_domain {
    uint64_t origin, stride, size;
} key_domain;

typedef struct trial {
    fixture *f;
    nj_ctx *cx;
    unsigned depth;
    size_t most_rows;
    key_domain domains[MODEL_COLUMNS];
    nj_ctx plain; /* for the models, so that the fixture sees only the store's allocations */
    NJ_VEC(void *) blocks;
} trial;

/* Runs `test` on seeded trials that cover every kernel table, both widths, both piece sizes and one or three workers.
 */
void run_trials(void **state, unsigned count, unsigned most_columns, void (*test)(trial *t));

/* Zeroed memory that lasts as long as the trial. Each block stands alone, so that a sanitizer sees overruns. */
void *trial_alloc(trial *t, size_t bytes);

/* Rows in no order and with repeats. Every function after it returns distinct sorted rows. */
model random_rows(trial *t);
model random_model(trial *t);
model model_union(trial *t, model a, model b);
model model_filter(trial *t, model a, model b, bool keep);
model model_project(trial *t, model a, const unsigned *columns, unsigned count);

/* Some of the rows of `a`, and some random ones. */
model model_overlapping(trial *t, model a);
bool model_contains(model a, const model_row *row);

void shuffle_columns(trial *t, unsigned columns[MODEL_COLUMNS]);
nj_status rows_from_model(trial *t, model a, nj_rows *out);
nj_run run_from_model(trial *t, model a);

/* The rows of a run, as it gives them. */
model scan_run(trial *t, const nj_run *run);
void assert_same_rows(model actual, model expected);

/* Checks the rows, and lookups of prefixes that are and are not there. */
void assert_view_holds(trial *t, const nj_view *view, unsigned depth, model expected);

#endif

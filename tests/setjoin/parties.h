/* What the tests of set joins share: small random families, and two parties on a pair of sockets. */
#ifndef NJ_TESTS_SETJOIN_PARTIES_H
#define NJ_TESTS_SETJOIN_PARTIES_H

#include "support/fixture.h"

enum { MOST_SETS = 300, MOST_ELEMENTS = 200, NAME_BYTES = 40 };

/* Sets and elements are numbered in the order of their names. A set that is not `present` has no row. */
typedef struct model {
    unsigned set_count, element_count;
    bool present[MOST_SETS], holds[MOST_SETS][MOST_ELEMENTS];
} model;

/* The first names are numbers, and the rest texts. */
const char *name_of(unsigned id);

/* Two families of many shapes: sparse, dense, skewed, with empty sets, and with sets that both have. */
void draw_models(fixture *f, unsigned most_sets, model *left, model *right);

nj_status family_of(nj_db *db, const model *m, nj_family **out);

/* Printed text. */
typedef struct transcript {
    char *text;
    size_t length;
} transcript;

void transcribe(void *user, const char *text, size_t length);
void transcribe_row(transcript *to, const char *left, const char *right, const char *witness);
void transcript_clear(transcript *self);

typedef struct link_end {
    int socket;
    uint64_t bytes; /* read and written */
    /* NULL, or changes each frame before it is sent. */
    void (*tamper)(struct link_end *end, char *frame, size_t length);
    fixture *random;
    uint32_t checksum;
} link_end;

typedef struct meeting {
    nj_db *asker, *server;
    const nj_family *left, *right;
    bool closure; /* uses only the options' output */
    link_end asker_end, server_end;
    nj_status served;
} meeting;

/* Serves on another thread, and returns the asker's status. */
nj_status meet(meeting *m, const nj_setjoin_options *options, nj_join_report *report);

#endif

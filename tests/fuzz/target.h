/* What the fuzz targets share. A target runs in a scratch folder. It aborts on a failure that is not clearly reported,
 * and leaves faults of memory to the sanitizers. */
#ifndef NJ_TESTS_FUZZ_TARGET_H
#define NJ_TESTS_FUZZ_TARGET_H

#include "base/context.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

/* Of one input. Zeroed, it refuses nothing. */
typedef struct trial {
    bool (*refuses)(size_t allocation); /* counted from 1, once the database is open */
    int spare_tenths;                   /* of a second, beyond the one that each call has */
    nj_db *db;
    size_t allocation_count, live_bytes;
    uint64_t digest;    /* of what was printed, and of the failures */
    bool was_cut_short; /* a call ran out of memory or time */
} trial;

extern trial current_trial;

/* One thread, little memory, and a tenth of a second for each call. Printed text goes into the digest. */
nj_db *open_confined(bool tiny_pieces);
extern const nj_printer sink;

/* Whether the call succeeded. */
bool succeeded(const nj_db *db, nj_status rc);

/* A copy that ends with a NUL, to be freed; or NULL if the text might name a library or a file outside the folder. */
char *confined_text(const uint8_t *bytes, size_t length);

void write_file(const char *path, const void *bytes, size_t length);

/* Print the first rows of a cursor, which may be NULL and is closed, or of every relation. */
void read_rows(nj_db *db, nj_cursor *cursor);
void read_relations(nj_db *db);

void run_sql(nj_db *db, const char *statement);

#endif

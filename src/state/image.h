/* An image holds a whole database. Its notes, values and asserted rows are in forms that every version reads. Indexes
 * and ranks are also there as they lie in memory; an engine with another layout passes over them, and over the tables
 * that can be derived again. */
#ifndef NJ_STATE_IMAGE_H
#define NJ_STATE_IMAGE_H

#include "live/live.h"
#include "state/disk.h"

/* Borrows the values and the tables. */
typedef struct nj_image {
    nj_purpose purpose;
    nj_values *values;
    nj_live *live;
    nj_text notes;
    nj_tables asserted; /* that loading restored */
} nj_image;

/* Replaces the file. Everything staged must have been applied. */
NJ_MUST_USE nj_status nj_image_save(nj_ctx *cx, nj_disk *disk, const nj_image *image);

/* Checks every frame of a file whose header has been read, fills the empty values and notes, and restores the tables.
 * The image of a run is all cache, so with another layout it gives nothing. */
NJ_MUST_USE nj_status nj_image_load(nj_ctx *cx, const nj_disk *disk, nj_image *image);

/* Rows that cannot be computed again must all find their tables, by name and kinds, or the file is refused. Call it
 * once the rules are defined. */
NJ_MUST_USE nj_status nj_image_adopt(nj_ctx *cx, const nj_disk *disk, const nj_image *image);

void nj_image_clear(nj_ctx *cx, nj_image *image);

/* Differs between engines whose caches do. */
uint64_t nj_cache_layout(void);

/* What the two halves share. A chunk is saved without its reference count. */
enum { NJ_CHUNK_SKIPPED_BYTES = offsetof(nj_chunk, depth) };
typedef enum nj_table_role { NJ_TABLE_DERIVED, NJ_TABLE_ASSERTED } nj_table_role;

#endif

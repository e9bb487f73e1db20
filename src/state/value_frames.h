/* Symbols, records and ordinals in an image. They keep their ids, so rows need no translation. */
#ifndef NJ_STATE_VALUE_FRAMES_H
#define NJ_STATE_VALUE_FRAMES_H

#include "state/disk.h"
#include "value/reclaim.h"

/* The part of the contents that says how many values follow, and the frames of those that a finished census has. */
void nj_put_value_counts(nj_encoder *out, const nj_census *census);
NJ_MUST_USE nj_status nj_write_values(nj_image_writer *writer, const nj_census *census);

/* These read them into empty values, in this order. Frames of symbols and records may be read by several workers. */
NJ_MUST_USE nj_status nj_get_value_counts(nj_ctx *cx, nj_decoder *in, uint64_t file_bytes, nj_values *values);
NJ_MUST_USE nj_status nj_get_symbols(nj_ctx *cx, nj_decoder *in, nj_values *values);
NJ_MUST_USE nj_status nj_get_records(nj_ctx *cx, nj_decoder *in, nj_values *values);
NJ_MUST_USE nj_status nj_get_ordinals(nj_ctx *cx, nj_decoder *in, nj_values *values);

#endif

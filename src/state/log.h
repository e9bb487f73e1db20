/* A commit in the log holds the net changes to asserted rows. Ids mean nothing to whoever replays it, so it spells out
 * the symbols and records that those rows use, once each, and refers to them by their places among its entries. */
#ifndef NJ_STATE_LOG_H
#define NJ_STATE_LOG_H

#include "live/live.h"
#include "state/disk.h"
#include "value/restore.h"

/* How many keys the transaction's commit would hold. */
uint64_t nj_commit_key_count(const nj_live *live);

/* Encodes an applied transaction, which gives no bytes if it changed nothing. `*is_whole` is false if `news` has
 * ordinals that a commit cannot hold, those of computed records. */
NJ_MUST_USE nj_status nj_commit_encode(nj_encoder *out, const nj_values *values, const nj_live *live,
                                       const nj_ord_news *news, bool *is_whole);

/* Stages every commit after the image, whose tables are defined, and adopts the log. */
NJ_MUST_USE nj_status nj_log_replay(nj_ctx *cx, nj_disk *disk, nj_values *values, nj_live *live);

/* What a commit is a list of. These numbers are in files. */
typedef enum nj_item { NJ_ITEM_SYMBOL = 1, NJ_ITEM_RECORD, NJ_ITEM_ORDINAL, NJ_ITEM_INSERTS, NJ_ITEM_DELETES } nj_item;

#endif

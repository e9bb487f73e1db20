/* What is behind nj_values. Private to this folder. */
#ifndef NJ_VALUE_TABLES_H
#define NJ_VALUE_TABLES_H

#include "base/pool.h"
#include "value/interner.h"
#include "value/reclaim.h"
#include "value/restore.h"
#include "value/texts.h"

/* The pages and the block of text that one worker is filling. */
typedef struct nj_value_worker {
    nj_cluster symbols;
    NJ_VEC(nj_page *) record_pages; /* by field count */
    nj_text_room room;
} nj_value_worker;

/* By id: 0, or 1 + the ordinal. */
typedef NJ_VEC(uint32_t) nj_ordinals;

struct nj_values {
    unsigned word_bits;
    nj_interner symbols; /* one word per id: the address of the text, which follows its 32-bit length */
    nj_interner records;
    nj_texts texts;
    nj_value_worker *workers[NJ_MAX_WORKERS];

    pthread_mutex_t holder_lock;
    nj_holder *holders;
    size_t kept_bytes; /* by the last sweep */

    bool tracks_ord;
    nj_ordinals ordinals[NJ_ORD_TABLES];
    uint32_t numbered_symbols;
    NJ_VEC(uint32_t) numbered_records; /* by field count */
    nj_ord_news *news;

    nj_values *wishes;                      /* NULL unless they are frozen; see value/replica.h */
    size_t settled_ordinals[NJ_ORD_TABLES]; /* how many entries are unchanged since they were last written out */
};

static inline nj_interner *nj_interner_of(const nj_values *values, nj_kind kind)
{
    return (nj_interner *)(kind == NJ_SYMBOL ? &values->symbols : &values->records);
}

/* New records take places in `page`, which has room for them all. */
NJ_MUST_USE nj_status nj_records_intern_into(nj_ctx *cx, nj_values *values, nj_page *page, const nj_key *const *columns,
                                             size_t row_count, nj_key *out);

#endif

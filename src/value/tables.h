/* What is behind nj_values. Private to this folder. */
#ifndef NJ_VALUE_TABLES_H
#define NJ_VALUE_TABLES_H

#include "base/pool.h"
#include "value/interner.h"
#include "value/values.h"

/* The pages and the block of text that one worker is filling. */
typedef struct nj_value_worker {
    nj_cluster symbols;
    NJ_VEC(nj_page *) record_pages; /* by field count */
    NJ_VEC(char *) text_blocks;
    char *next_text;
    size_t text_room_bytes;
} nj_value_worker;

/* By id: 0, or 1 + the ordinal. */
typedef NJ_VEC(uint32_t) nj_ordinals;

struct nj_values {
    unsigned word_bits;
    nj_interner symbols; /* one word per id: the address of the text, which follows its 32-bit length */
    nj_interner records;
    nj_value_worker *workers[NJ_MAX_WORKERS];

    bool tracks_ord;
    nj_ordinals symbol_ordinals, record_ordinals, adt_ordinals;
    uint32_t numbered_symbols;
    NJ_VEC(uint32_t) numbered_records; /* by field count */
};

#endif

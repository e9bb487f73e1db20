/* The symbols and records of one database, interned to small non-negative ids.
 * Any worker may intern and read at any time; what is returned stays in place until its id is reclaimed. */
#ifndef NJ_VALUE_VALUES_H
#define NJ_VALUE_VALUES_H

#include "base/text.h"
#include "value/type.h"

typedef struct nj_values nj_values;

/* `word_bits` is 64, or 32 for the arithmetic, ranges and functor calls of a 32-bit Soufflé. */
NJ_MUST_USE nj_status nj_values_new(nj_ctx *cx, unsigned word_bits, nj_values **out);
void nj_values_free(nj_ctx *cx, nj_values *values);
unsigned nj_values_word_bits(const nj_values *values);

NJ_MUST_USE nj_status nj_symbol_intern(nj_ctx *cx, nj_values *values, const char *text, size_t length, nj_key *out);

typedef struct nj_slice {
    const char *text;
    size_t length;
} nj_slice;

/* New symbols of one cluster get neighbouring ids, in aligned blocks of 512. Ready when zeroed; one worker at a time.
 */
typedef struct nj_cluster {
    struct nj_page *page;
} nj_cluster;

/* Several times faster per symbol than one at a time. `cluster` may be NULL, for the worker's own. */
NJ_MUST_USE nj_status nj_symbols_intern(nj_ctx *cx, nj_values *values, nj_cluster *cluster, const nj_slice *texts,
                                        size_t count, nj_key *out);

/* NUL-terminated, and empty for a key that is not a symbol. `length` may be NULL. */
const char *nj_symbol_text(const nj_values *values, nj_key symbol, size_t *length);

/* The same for many, whose cache misses then overlap. */
void nj_symbol_texts(const nj_values *values, const nj_key *symbols, size_t count, nj_string *out);

bool nj_symbol_exists(const nj_values *values, nj_key key);

/* Sets `out[i * out_stride]` for a few hundred symbols, all of which exist, overlapping their cache misses. */
void nj_symbols_text(const nj_values *values, const nj_key *symbols, size_t count, nj_slice *out, size_t out_stride);

/* Every key of the kind, NJ_SYMBOL or NJ_RECORD, is below this. */
size_t nj_values_id_limit(const nj_values *values, nj_kind kind);

/* Interns `row_count` records, given one column per field. `out` may not overlap the columns. */
NJ_MUST_USE nj_status nj_records_intern(nj_ctx *cx, nj_values *values, unsigned field_count,
                                        const nj_key *const *columns, size_t row_count, nj_key *out);

/* Bit `i % 8` is set if field `i` may be a record. */
typedef uint8_t nj_links;

static inline nj_links nj_link(unsigned field, nj_kind kind)
{
    return (nj_links)((kind == NJ_RECORD) << field % 8);
}

/* Of a record of that type and branch. */
nj_links nj_links_of(const nj_type *type, const nj_branch *branch);

/* The same for a caller who knows which fields are records. Otherwise any field that could be a record's id keeps that
 * record from being reclaimed, and it others in turn. */
NJ_MUST_USE nj_status nj_records_intern_linked(nj_ctx *cx, nj_values *values, unsigned field_count, nj_links links,
                                               const nj_key *const *columns, size_t row_count, nj_key *out);

/* The same without interning: NJ_NIL stands for a record that does not exist. */
void nj_records_find(const nj_values *values, unsigned field_count, const nj_key *const *columns, size_t row_count,
                     nj_key *out);

/* NULL for NJ_NIL, and for any key that is not a record of `field_count` fields. */
const nj_key *nj_record_fields(const nj_values *values, nj_key record, unsigned field_count);

/* The branch and fields of a record or of a value of an algebraic data type; NULL for nil and for any other key. */
const nj_branch *nj_value_unpack(const nj_values *values, const nj_type *type, nj_key key, const nj_key **fields);

/* Orders by content: numbers by value, symbols by bytes, records field by field after nil. */
int nj_value_compare(const nj_values *values, const nj_type *type, nj_key a, nj_key b);

/* Sorts distinct symbols or records into that order, using every worker. */
NJ_MUST_USE nj_status nj_values_sort(nj_ctx *cx, const nj_values *values, const nj_type *type, nj_key *keys,
                                     size_t count);

/* Appends the value as a fact file shows it. */
NJ_MUST_USE nj_status nj_value_format(nj_ctx *cx, const nj_values *values, const nj_type *type, nj_key key,
                                      nj_text *out);

/* The type of a kind other than NJ_RECORD. */
const nj_type *nj_primitive_type(nj_kind kind);

/* `ord` is a side table. Once tracking is on, which is before any file is read, symbols of the program's text and then
 * symbols and records of input files are numbered in the order read, at any thread count. */
NJ_MUST_USE nj_status nj_ord_track(nj_ctx *cx, nj_values *values);
bool nj_ord_is_tracked(const nj_values *values);

/* Numbers a value that was just read, after the values inside it. One thread at a time, though others may intern. */
NJ_MUST_USE nj_status nj_ord_note(nj_ctx *cx, nj_values *values, const nj_type *type, nj_key key);

/* Gives the ordinals of distinct symbols or records; those that had none get the next ones in order of content.
 * No other thread may be using `values`. */
NJ_MUST_USE nj_status nj_ord_assign(nj_ctx *cx, nj_values *values, const nj_type *type, const nj_key *keys,
                                    size_t count, nj_key *ordinals);

#endif

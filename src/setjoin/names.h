/* The names of sets, elements and nodes. An id is a name's place in order, so it depends only on values. */
#ifndef NJ_SETJOIN_NAMES_H
#define NJ_SETJOIN_NAMES_H

#include "setjoin/sparse.h"
#include "value/values.h"

#define NJ_NUMBER_LIMIT INT64_C(1000000000000000000) /* names that are numbers lie strictly within this, either way */

/* Numbers in increasing order, and then texts in order of bytes. */
typedef struct nj_name_list {
    uint32_t count, number_count;
    const nj_key *numbers;
    const nj_slice *texts;
} nj_name_list;

/* Whether the text is a number, written in the one way that the number is. */
bool nj_name_is_number(nj_slice text, nj_key *out);

/* Whether the text is not empty and has no tab, line break or NUL. */
bool nj_name_is_sound(nj_slice text);

int nj_compare_texts(nj_slice a, nj_slice b);

/* Sets `ids[i]` to the place of `keys[i]` among the distinct keys, which become the numbers of `out`.
 * May reorder `keys`. */
NJ_MUST_USE nj_status nj_names_of_keys(nj_desk *desk, nj_key *keys, size_t count, uint32_t *ids, nj_name_list *out);

/* The union, and in arrays in the arena the ids that the names of `a` and `b` have there. */
NJ_MUST_USE nj_status nj_names_merge(nj_desk *desk, const nj_name_list *a, const nj_name_list *b, nj_name_list *out,
                                     uint32_t **ids_of_a, uint32_t **ids_of_b);

/* Sets `found[i]` to the place of `sought[i]` in `keys`, or NJ_NO_ID. Both arrays increase. */
void nj_match_numbers(const nj_key *sought, uint32_t sought_count, const nj_key *keys, uint32_t key_count,
                      uint32_t *found);

/* Those whose ids are in the array `ids`. */
NJ_MUST_USE nj_status nj_names_pick(nj_desk *desk, const nj_name_list *names, const nj_set *ids, nj_name_list *out);

#endif

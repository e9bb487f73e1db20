/* A list is a label for plans to show, and then a sorted word for each item: its key, or for a text where its bytes
 * begin. One more word says where the last text ends. Texts are held as bytes, as nothing would keep their symbols. */
#include "value/sql/machine.h"

#include <stdlib.h>

static const char label[sizeof(nj_key)] = "(list)";

static int compare_texts(nj_slice a, nj_slice b)
{
    return a.length == b.length ? memcmp(a.text, b.text, a.length) : a.length < b.length ? -1 : 1;
}

/* They are symbols if `values` is not NULL. */
static int compare_items(const void *left, const void *right, void *values)
{
    const nj_key a = *(const nj_key *)left, b = *(const nj_key *)right;
    return values ? compare_texts(nj_sql_text_of(values, a), nj_sql_text_of(values, b)) : (a > b) - (a < b);
}

static nj_status write_list(nj_ctx *cx, const nj_values *values, const nj_key *items, size_t count, nj_text *out)
{
    NJ_TRY(nj_text_append(cx, out, label, sizeof label));
    if (!values) return nj_text_append(cx, out, (const char *)items, count * sizeof *items);
    nj_key start = (nj_key)((count + 2) * sizeof start);
    for (size_t i = 0; i <= count; i++) {
        NJ_TRY(nj_text_append(cx, out, (const char *)&start, sizeof start));
        if (i < count) start += (nj_key)nj_sql_text_of(values, items[i]).length;
    }
    for (size_t i = 0; i < count; i++) {
        const nj_slice text = nj_sql_text_of(values, items[i]);
        NJ_TRY(nj_text_append(cx, out, text.text, text.length));
    }
    return NJ_OK;
}

nj_status nj_sql_make_list(nj_ctx *cx, nj_values *values, nj_sql_type type, nj_key *items, size_t count, nj_key *out)
{
    nj_values *symbols = type.base == NJ_TYPE_TEXT ? values : NULL;
    nj_text list = {0};
    qsort_r(items, count, sizeof *items, compare_items, symbols);
    nj_status rc = write_list(cx, symbols, items, count, &list);
    if (rc == NJ_OK) rc = nj_symbol_intern(cx, values, list.items, list.count, out);
    NJ_VEC_CLEAR(cx, list);
    return rc;
}

static nj_key word_at(const char *list, size_t index)
{
    nj_key word = 0;
    memcpy(&word, list + sizeof label + index * sizeof word, sizeof word);
    return word;
}

nj_sql_outcome nj_sql_search_list(nj_sql_machine *m, const nj_sql_instruction *instruction, const nj_key *operands,
                                  nj_key *out)
{
    const nj_key key = operands[0];
    const char *list = nj_sql_text_of(m->values, operands[1]).text;
    const bool is_text = instruction->from.base == NJ_TYPE_TEXT;
    const nj_slice text = is_text ? nj_sql_text_of(m->values, key) : (nj_slice){"", 0};
    int order = 1;
    for (size_t low = 0, high = (size_t)instruction->arg; low < high && order;) {
        const size_t middle = low + (high - low) / 2;
        const nj_key word = word_at(list, middle);
        order = is_text ? compare_texts(text, (nj_slice){list + word, (size_t)(word_at(list, middle + 1) - word)})
                        : (key > word) - (key < word);
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    *out = !order;
    return NJ_SQL_HAS_VALUE;
}

#include "setjoin/codec.h"

typedef enum matrix_form { BY_ROW, BY_KEY, DIAGONAL } matrix_form;
enum { FORM_BITS = 2, USUAL_BITS = 6 };

static uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static uint64_t unzigzag(uint64_t code)
{
    return code >> 1 ^ -(code & 1);
}

/* Numbers are written as their distance above the least, or on either side of the mean. */
typedef struct number_code {
    uint64_t centre, bits;
    bool either_side;
    unsigned usual;
} number_code;

static uint64_t coded(const number_code *code, uint64_t value)
{
    return code->either_side ? zigzag(value - code->centre) : value - code->centre;
}

static number_code fit_code(const uint64_t *values, size_t count, uint64_t centre, bool either_side)
{
    number_code code = {centre, UINT64_MAX, either_side, 0};
    uint64_t by_width[65] = {0};
    unsigned widest = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned width = nj_bit_width(coded(&code, values[i]));
        by_width[width]++;
        widest = NJ_MAX(widest, width);
    }
    for (unsigned usual = 0; usual <= NJ_MIN(widest, 63); usual++) {
        uint64_t bits = 0;
        for (unsigned width = 0; width <= widest; width++) bits += by_width[width] * nj_sized_bits(width, usual);
        if (bits < code.bits) code = (number_code){centre, bits, either_side, usual};
    }
    return code;
}

void nj_write_numbers(nj_wire *wire, const uint64_t *values, size_t count)
{
    if (!count) return;
    uint64_t least = UINT64_MAX;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        least = NJ_MIN(least, values[i]);
        sum += (double)values[i];
    }
    number_code above = fit_code(values, count, least, false);
    number_code around = fit_code(values, count, (uint64_t)(sum / (double)count + 0.5), true);
    const number_code *code = around.bits < above.bits ? &around : &above;
    nj_put_natural(&wire->out, code->centre);
    nj_put_bits(&wire->out, code->either_side, 1);
    nj_put_bits(&wire->out, code->usual, USUAL_BITS);
    for (size_t i = 0; i < count; i++) nj_put_sized(&wire->out, coded(code, values[i]), code->usual);
}

nj_status nj_read_numbers(nj_wire *wire, size_t count, uint64_t most, uint64_t **out)
{
    nj_bit_reader *in = &wire->in;
    nj_expect(in, count <= nj_bits_left(in));
    NJ_TRY(nj_wire_check(wire));
    if (!(*out = NJ_NEW_ARRAY(&wire->desk->arena, uint64_t, count))) return NJ_NOMEM;
    if (!count) return NJ_OK;
    uint64_t centre = nj_get_natural(in, UINT64_MAX);
    bool either_side = nj_get_bits(in, 1);
    unsigned usual = (unsigned)nj_get_bits(in, USUAL_BITS);
    for (size_t i = 0; i < count; i++) {
        uint64_t code = nj_get_sized(in, usual);
        (*out)[i] = centre + (either_side ? unzigzag(code) : code);
        nj_expect(in, (*out)[i] <= most);
    }
    return nj_wire_check(wire);
}

/* ---- Lists whose length is known ---- */

static bool goes_as_bitmap(uint64_t count, uint64_t limit)
{
    return 5 * count >= 2 * limit;
}

static unsigned rice_bits(uint32_t count, uint32_t limit)
{
    return nj_bit_width(limit / count / 2);
}

static double list_price(uint32_t count, uint32_t limit)
{
    if (!count || goes_as_bitmap(count, limit)) return count ? limit : 0;
    unsigned low = rice_bits(count, limit);
    double mean_gap = (double)(limit - count) / (count + 1);
    return count * (low + 1 + NJ_MAX((mean_gap + 0.5) / (double)(UINT64_C(1) << low) - 0.5, 0));
}

static void write_list(nj_bit_writer *out, const uint32_t *ids, uint32_t count, uint32_t limit)
{
    if (!count) return;
    if (goes_as_bitmap(count, limit)) {
        for (uint32_t base = 0, i = 0; base < limit; base += 64) {
            uint64_t word = 0;
            for (; i < count && ids[i] - base < 64; i++) word |= UINT64_C(1) << (ids[i] - base);
            nj_put_bits(out, word, NJ_MIN(64, limit - base));
        }
        return;
    }
    unsigned low = rice_bits(count, limit);
    for (uint32_t i = 0, next = 0; i < count; next = ids[i++] + 1) {
        nj_put_unary(out, (ids[i] - next) >> low);
        nj_put_bits(out, (ids[i] - next) & ((UINT64_C(1) << low) - 1), low);
    }
}

/* The list is in the desk's `made`. */
static nj_status read_list(nj_wire *wire, uint32_t count, uint32_t limit, nj_set *out)
{
    nj_bit_reader *in = &wire->in;
    nj_expect(in, count <= nj_bits_left(in));
    NJ_TRY(nj_wire_check(wire));
    NJ_TRY(NJ_RESERVE(wire->cx, wire->desk->made, (size_t)count + NJ_SLACK_IDS));
    uint32_t *ids = wire->desk->made.items, found = 0;
    if (count && goes_as_bitmap(count, limit)) {
        for (uint32_t base = 0; base < limit && !in->failed; base += 64)
            for (uint64_t word = nj_get_bits(in, NJ_MIN(64, limit - base)); word && nj_expect(in, found < count);
                 word &= word - 1)
                ids[found++] = base + (unsigned)__builtin_ctzll(word);
    } else if (count) {
        unsigned low = rice_bits(count, limit);
        for (uint64_t next = 0; found < count; ids[found++] = (uint32_t)next++) {
            uint64_t high = nj_get_unary(in);
            next += NJ_MIN(high, limit) << low | nj_get_bits(in, low);
            if (!nj_expect(in, next < limit)) break;
        }
    }
    nj_expect(in, found == count);
    *out = nj_id_array(ids, found);
    return nj_wire_check(wire);
}

/* ---- Subsets ---- */

static bool goes_as_missing(uint64_t count, uint64_t limit)
{
    return 2 * count > limit;
}

double nj_subset_price(uint32_t count, uint32_t limit)
{
    uint32_t listed = goes_as_missing(count, limit) ? limit - count : count;
    return 1 + nj_sized_bits(nj_bit_width(listed), 0) + list_price(listed, limit);
}

nj_status nj_write_subset(nj_wire *wire, const nj_set *ids, uint32_t limit)
{
    bool missing = goes_as_missing(ids->count, limit);
    nj_set listed = *ids, all = nj_all_ids(limit);
    if (missing) NJ_TRY(nj_set_filter(wire->desk, &all, ids, false, &listed));
    const uint32_t *list = nj_set_list(wire->cx, &listed, &wire->desk->listed);
    if (!list) return NJ_NOMEM;
    nj_put_bits(&wire->out, missing, 1);
    nj_put_natural(&wire->out, listed.count);
    write_list(&wire->out, list, listed.count, limit);
    return NJ_OK;
}

nj_status nj_read_subset(nj_wire *wire, uint32_t limit, uint32_t most, nj_set *out)
{
    bool missing = nj_get_bits(&wire->in, 1);
    uint32_t count = (uint32_t)nj_get_natural(&wire->in, limit);
    nj_expect(&wire->in, !missing || limit - count <= most + nj_bits_left(&wire->in));
    nj_set listed = {0}, all = nj_all_ids(limit);
    NJ_TRY(read_list(wire, count, limit, &listed));
    if (missing) NJ_TRY(nj_set_filter(wire->desk, &all, &listed, false, &listed));
    return nj_set_keep_listed(wire->desk, &listed, out);
}

/* ---- Matrices ---- */

static uint32_t count_used(const uint32_t *lengths, uint32_t count)
{
    uint32_t used = 0;
    for (uint32_t i = 0; i < count; i++) used += lengths[i] != 0;
    return used;
}

static double lists_price(const uint32_t *lengths, uint32_t count, uint32_t limit)
{
    double bits = 0;
    for (uint32_t i = 0; i < count; i++)
        if (lengths[i]) bits += nj_bit_width(lengths[i]) + 1 + list_price(lengths[i], limit);
    return bits;
}

/* As if the entries had chosen their keys at random. */
static uint32_t guess_used_keys(const uint32_t *row_lengths, uint32_t row_count, uint32_t key_limit)
{
    double unused_share = 1;
    for (uint32_t i = 0; i < row_count && unused_share * key_limit >= 1; i++)
        unused_share *= 1 - (double)row_lengths[i] / key_limit;
    return key_limit - (uint32_t)(unused_share * key_limit);
}

double nj_matrix_price(const uint32_t *row_lengths, uint32_t row_count, const uint32_t *key_lengths, uint32_t key_limit)
{
    uint32_t rows = count_used(row_lengths, row_count);
    uint32_t keys =
        key_lengths ? count_used(key_lengths, key_limit) : guess_used_keys(row_lengths, row_count, key_limit);
    double lists = lists_price(row_lengths, row_count, keys);
    if (key_lengths) lists = fmin(lists, lists_price(key_lengths, key_limit, rows));
    return nj_subset_price(rows, row_count) + nj_subset_price(keys, key_limit) + lists;
}

nj_status nj_sparse_lengths(nj_desk *desk, const nj_sparse *matrix, uint32_t **row_lengths, uint32_t **key_lengths)
{
    uint32_t *by_row = *row_lengths = NJ_NEW_ARRAY(&desk->arena, uint32_t, matrix->row_count);
    uint32_t *by_key = *key_lengths = NJ_NEW_ARRAY(&desk->arena, uint32_t, matrix->key_limit);
    if (!by_row || !by_key) return NJ_NOMEM;
    for (uint32_t row = 0; row < matrix->row_count; row++) {
        const uint32_t *keys = nj_set_list(desk->cx, &matrix->rows[row], &desk->listed);
        if (!keys) return NJ_NOMEM;
        by_row[row] = matrix->rows[row].count;
        for (uint32_t i = 0; i < by_row[row]; i++) by_key[keys[i]]++;
    }
    return NJ_OK;
}

nj_status nj_sparse_price(nj_desk *desk, const nj_sparse *matrix, double *out)
{
    uint32_t *row_lengths = NULL, *key_lengths = NULL;
    NJ_TRY(nj_sparse_lengths(desk, matrix, &row_lengths, &key_lengths));
    *out = nj_matrix_price(row_lengths, matrix->row_count, key_lengths, matrix->key_limit);
    return NJ_OK;
}

static bool is_diagonal(const nj_sparse *matrix)
{
    for (uint32_t row = 0; row < matrix->row_count; row++)
        if (matrix->rows[row].count != 1 || nj_set_first(&matrix->rows[row]) != row) return false;
    return true;
}

static nj_status write_lists(nj_wire *wire, const nj_sparse *matrix)
{
    NJ_TRY(NJ_RESERVE(wire->cx, wire->desk->spare, matrix->row_count));
    for (uint32_t row = 0; row < matrix->row_count; row++) wire->desk->spare.items[row] = matrix->rows[row].count;
    nj_write_numbers(wire, wire->desk->spare.items, matrix->row_count);
    for (uint32_t row = 0; row < matrix->row_count; row++) {
        const uint32_t *keys = nj_set_list(wire->cx, &matrix->rows[row], &wire->desk->listed);
        if (!keys) return NJ_NOMEM;
        write_list(&wire->out, keys, matrix->rows[row].count, matrix->key_limit);
    }
    return NJ_OK;
}

static nj_status read_lists(nj_wire *wire, uint32_t row_count, uint32_t key_limit, nj_sparse *out)
{
    uint64_t *lengths = NULL;
    NJ_TRY(nj_read_numbers(wire, row_count, key_limit, &lengths));
    NJ_TRY(nj_sparse_new(wire->desk, row_count, key_limit, out));
    for (uint32_t row = 0; row < row_count; row++) {
        NJ_TRY(read_list(wire, (uint32_t)lengths[row], key_limit, &out->rows[row]));
        NJ_TRY(nj_set_keep(wire->desk, &out->rows[row], &out->rows[row]));
    }
    return NJ_OK;
}

nj_status nj_write_matrix(nj_wire *wire, const nj_sparse *matrix, bool transposed)
{
    nj_desk *desk = wire->desk;
    nj_set used[2] = {{0}};
    const uint32_t limits[2] = {matrix->row_count, matrix->key_limit};
    NJ_TRY(nj_sparse_rows_with(desk, matrix, 1, &used[0]));
    NJ_TRY(nj_sparse_used_keys(desk, matrix, &used[1]));
    NJ_TRY(nj_write_subset(wire, &used[transposed], limits[transposed]));
    NJ_TRY(nj_write_subset(wire, &used[!transposed], limits[!transposed]));

    nj_sparse core = {0};
    uint32_t *row_lengths = NULL, *key_lengths = NULL;
    NJ_TRY(nj_sparse_pick(desk, matrix, used[0].data, used[0].count, &core));
    NJ_TRY(nj_sparse_compact_keys(desk, &core, &used[1], &core));
    if (is_diagonal(&core)) {
        nj_put_bits(&wire->out, DIAGONAL, FORM_BITS);
        return NJ_OK;
    }
    NJ_TRY(nj_sparse_lengths(desk, &core, &row_lengths, &key_lengths));
    bool by_key = lists_price(key_lengths, core.key_limit, core.row_count) <
                  lists_price(row_lengths, core.row_count, core.key_limit);
    if (by_key) NJ_TRY(nj_sparse_transpose(desk, &core, &core));
    nj_put_bits(&wire->out, by_key != transposed ? BY_KEY : BY_ROW, FORM_BITS);
    return write_lists(wire, &core);
}

nj_status nj_read_matrix(nj_wire *wire, uint32_t row_count, uint32_t key_limit, nj_sparse *out)
{
    nj_set rows = {0}, keys = {0};
    NJ_TRY(nj_read_subset(wire, row_count, row_count, &rows));
    NJ_TRY(nj_read_subset(wire, key_limit, rows.count, &keys));
    matrix_form form = (matrix_form)nj_get_bits(&wire->in, FORM_BITS);
    nj_expect(&wire->in, form < DIAGONAL || (form == DIAGONAL && rows.count == keys.count));
    NJ_TRY(nj_wire_check(wire));
    if (form == DIAGONAL)
        return nj_sparse_of_entries(wire->desk, rows.data, keys.data, rows.count, row_count, key_limit, out);
    NJ_TRY(read_lists(wire, form == BY_ROW ? rows.count : keys.count, form == BY_ROW ? keys.count : rows.count, out));
    if (form == BY_KEY) NJ_TRY(nj_sparse_transpose(wire->desk, out, out));
    NJ_TRY(nj_sparse_relabel_keys(wire->desk, out, keys.data, key_limit, out));
    return nj_sparse_place(wire->desk, out, rows.data, row_count, out);
}

/* ---- Names ---- */

nj_status nj_write_name_numbers(nj_wire *wire, const nj_key *numbers, uint32_t count)
{
    nj_put_natural(&wire->out, count);
    if (!count) return NJ_OK;
    nj_put_natural(&wire->out, zigzag((uint64_t)numbers[0]));
    NJ_TRY(NJ_RESERVE(wire->cx, wire->desk->spare, count));
    for (uint32_t i = 1; i < count; i++) wire->desk->spare.items[i - 1] = nj_distance(numbers[i - 1], numbers[i]) - 1;
    nj_write_numbers(wire, wire->desk->spare.items, count - 1);
    return NJ_OK;
}

nj_status nj_read_name_numbers(nj_wire *wire, const nj_key **numbers, uint32_t *count)
{
    *count = (uint32_t)nj_get_natural(&wire->in, NJ_MOST_IDS);
    if (!*count) return nj_wire_check(wire);
    nj_key first = (nj_key)unzigzag(nj_get_natural(&wire->in, 2 * NJ_NUMBER_LIMIT - 2));
    uint64_t *gaps = NULL;
    NJ_TRY(nj_read_numbers(wire, *count - 1, 2 * NJ_NUMBER_LIMIT, &gaps));
    nj_key *keys = NJ_NEW_ARRAY(&wire->desk->arena, nj_key, *count);
    if (!(*numbers = keys)) return NJ_NOMEM;
    keys[0] = first;
    for (uint32_t i = 1; i < *count && !wire->in.failed; i++) {
        keys[i] = keys[i - 1] + (nj_key)gaps[i - 1] + 1;
        nj_expect(&wire->in, keys[i] < NJ_NUMBER_LIMIT);
    }
    return nj_wire_check(wire);
}

/* A text repeats at most this much of the one before it, so that a short message cannot stand for many long names. */
enum { MOST_SHARED_BYTES = 255 };

nj_status nj_write_names(nj_wire *wire, const nj_name_list *names)
{
    NJ_TRY(nj_write_name_numbers(wire, names->numbers, names->number_count));
    nj_put_natural(&wire->out, names->count - names->number_count);
    nj_slice last = {"", 0};
    for (uint32_t i = 0; i < names->count - names->number_count; last = names->texts[i++]) {
        nj_slice text = names->texts[i];
        size_t shared = 0, most = NJ_MIN(NJ_MIN(last.length, text.length), MOST_SHARED_BYTES);
        while (shared < most && last.text[shared] == text.text[shared]) shared++;
        nj_put_natural(&wire->out, shared);
        nj_put_natural(&wire->out, text.length - shared);
        for (size_t at = shared; at < text.length; at++) nj_put_bits(&wire->out, (unsigned char)text.text[at], 8);
    }
    return NJ_OK;
}

nj_status nj_read_names(nj_wire *wire, nj_name_list *out)
{
    nj_bit_reader *in = &wire->in;
    NJ_TRY(nj_read_name_numbers(wire, &out->numbers, &out->number_count));
    uint32_t count = (uint32_t)nj_get_natural(in, NJ_MIN(nj_bits_left(in) / 8, NJ_MOST_IDS - out->number_count));
    nj_slice *texts = NJ_NEW_ARRAY(&wire->desk->arena, nj_slice, count), last = {"", 0};
    if (!(out->texts = texts)) return NJ_NOMEM;
    out->count = out->number_count + count;
    for (uint32_t i = 0; i < count && !in->failed; last = texts[i++]) {
        size_t shared = nj_get_natural(in, NJ_MIN(last.length, MOST_SHARED_BYTES));
        size_t length = shared + nj_get_natural(in, nj_bits_left(in) / 8);
        char *text = nj_arena_alloc(&wire->desk->arena, length);
        if (!text) return NJ_NOMEM;
        memcpy(text, last.text, shared);
        for (size_t at = shared; at < length; at++) text[at] = (char)nj_get_bits(in, 8);
        texts[i] = (nj_slice){text, length};
        nj_expect(in, nj_name_is_sound(texts[i]) && !nj_name_is_number(texts[i], &(nj_key){0}) &&
                          nj_compare_texts(last, texts[i]) < 0);
    }
    return nj_wire_check(wire);
}

#include "setjoin/heavy.h"

nj_status nj_choose_cap(const nj_server *server, const nj_weights *weights, nj_division *out)
{
    nj_desk *desk = server->party.wire.desk;
    const nj_sparse *sets = &server->sets;
    uint32_t *heavy_sizes = NULL, *heavy_lists = NULL, asked_count = 0;
    uint32_t *asked = NJ_NEW_ARRAY(&desk->arena, uint32_t, sets->key_limit);
    if (!asked) return NJ_NOMEM;
    NJ_TRY(nj_sparse_lengths(desk, sets, &heavy_sizes, &heavy_lists));
    *out = (nj_division){.bits = INFINITY};
    for (uint64_t cap = 0, heavy_count = 1; heavy_count; cap = NJ_MAX(1, 2 * cap)) {
        bool has_changed = !cap;
        heavy_count = 0;
        for (uint32_t set = 0; set < sets->row_count; set++) {
            heavy_count += heavy_sizes[set] && weights->of_sets[set] > cap;
            if (!heavy_sizes[set] || weights->of_sets[set] > cap) continue;
            const uint32_t *elements = nj_set_list(desk->cx, &sets->rows[set], &desk->listed);
            if (!elements) return NJ_NOMEM;
            for (uint32_t i = 0; i < heavy_sizes[set]; i++) {
                heavy_lists[elements[i]]--;
                asked_count += !asked[elements[i]];
                asked[elements[i]] = NJ_MAX(weights->of_elements[elements[i]], 1);
            }
            heavy_sizes[set] = 0;
            has_changed = true;
        }
        if (!has_changed) continue;
        double bits = nj_matrix_price(heavy_lists, sets->key_limit, heavy_sizes, sets->row_count) +
                      nj_subset_price(asked_count, sets->key_limit) +
                      (asked_count ? weights->answer_price(server, asked, (uint32_t)cap, weights->user) : 0);
        if (!cap) out->all_heavy_bits = bits;
        if (bits < out->bits) *out = (nj_division){(uint32_t)cap, bits, out->all_heavy_bits};
    }
    return NJ_OK;
}

nj_status nj_divide_sets(nj_server *server, const uint32_t *set_weights, uint32_t cap, nj_sparse *heavy, nj_set *asked)
{
    nj_desk *desk = server->party.wire.desk;
    const nj_sparse *sets = &server->sets;
    NJ_TRY(nj_sparse_new(desk, sets->row_count, sets->key_limit, heavy));
    for (uint32_t set = 0; set < sets->row_count; set++)
        (set_weights[set] > cap ? heavy : &server->owed)->rows[set] = sets->rows[set];
    return nj_sparse_used_keys(desk, &server->owed, asked);
}

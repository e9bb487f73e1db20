#include "setjoin/recovery.h"

#include "setjoin/side.h"

#include <stdlib.h>

#define PRIME ((UINT64_C(1) << 61) - 1)
enum { PARTS = 3, PRIME_BITS = 61, CHECK_BITS = 32 };

typedef struct key_hashes {
    uint32_t places[PARTS], check;
    uint64_t weight; /* below PRIME */
} key_hashes;

static key_hashes hashes_of(const nj_recovery *table, uint32_t key)
{
    uint64_t first = nj_draw(table->seed, 3 * (uint64_t)key), second = nj_draw(table->seed, 3 * (uint64_t)key + 1);
    uint32_t part = table->cell_count / PARTS;
    return (key_hashes){{nj_scale((uint32_t)first, part), part + nj_scale((uint32_t)(first >> 32), part),
                         2 * part + nj_scale((uint32_t)second, part)},
                        (uint32_t)(second >> 32),
                        nj_draw(table->seed, 3 * (uint64_t)key + 2) % PRIME};
}

/* `sum + weight * factor`, modulo PRIME. */
static uint64_t add_multiple(uint64_t sum, uint64_t weight, int64_t factor)
{
    int64_t reduced = factor == 1 ? 1 : factor % (int64_t)PRIME;
    unsigned __int128 total = (unsigned __int128)weight * (uint64_t)(reduced < 0 ? reduced + (int64_t)PRIME : reduced);
    total += sum;
    return (((uint64_t)total & PRIME) + (uint64_t)(total >> PRIME_BITS)) % PRIME;
}

nj_status nj_recoveries_new(const nj_office *office, uint32_t cell_count, uint32_t key_limit, uint64_t seed,
                            nj_recovery **out)
{
    nj_desk *desk = office->desks;
    cell_count = (cell_count + PARTS - 1) / PARTS * PARTS;
    if (!(*out = NJ_NEW_ARRAY(&desk->arena, nj_recovery, office->desk_count))) return NJ_NOMEM;
    for (nj_recovery *table = *out; table < *out + office->desk_count; table++) {
        *table = (nj_recovery){.seed = seed,
                               .cell_count = cell_count,
                               .key_limit = key_limit,
                               .cells = NJ_NEW_ARRAY(&desk->arena, nj_recovery_cell, cell_count),
                               .touched = nj_ids_new(desk, cell_count),
                               .pending = nj_ids_new(desk, (PARTS + 1) * (size_t)cell_count),
                               .found = NJ_NEW_ARRAY(&desk->arena, nj_recovered, cell_count)};
        if (!table->cells || !table->touched || !table->pending || !table->found) return NJ_NOMEM;
    }
    return NJ_OK;
}

static inline void add_cell(nj_recovery *table, nj_recovery_cell addend, uint64_t factor)
{
    nj_recovery_cell *cell = &table->cells[addend.place];
    table->touched[table->touched_count] = addend.place;
    table->touched_count += !cell->place;
    *cell = (nj_recovery_cell){cell->sum + factor * addend.sum, cell->moment + factor * addend.moment,
                               cell->check + (uint32_t)factor * addend.check, true};
}

static void add_key(nj_recovery *table, uint32_t key, const key_hashes *hashes, int64_t value)
{
    for (unsigned part = 0; part < PARTS; part++)
        add_cell(table, (nj_recovery_cell){1, key, hashes->check, hashes->places[part]}, (uint64_t)value);
    table->fingerprint = add_multiple(table->fingerprint, hashes->weight, value);
}

/* Returns whether it was zero anyway. */
static bool empty_table(nj_recovery *table)
{
    uint64_t rest = table->fingerprint;
    for (uint32_t i = 0; i < table->touched_count; i++) {
        nj_recovery_cell *cell = &table->cells[table->touched[i]];
        rest |= cell->sum | cell->moment | cell->check;
        *cell = (nj_recovery_cell){0};
    }
    table->fingerprint = table->touched_count = 0;
    return !rest;
}

nj_status nj_sketch_vector(nj_desk *desk, nj_recovery *table, const nj_set *keys, const int64_t *values, nj_sketch *out)
{
    const uint32_t *listed = nj_set_list(desk->cx, keys, &desk->listed);
    if (!listed) return NJ_NOMEM;
    for (uint32_t i = 0; i < keys->count; i++) {
        key_hashes hashes = hashes_of(table, listed[i]);
        add_key(table, listed[i], &hashes, values ? values[i] : 1);
    }
    size_t count = table->touched_count;
    nj_recovery_cell *cells = NJ_NEW_ARRAY(&desk->arena, nj_recovery_cell, count);
    if (!cells) return NJ_NOMEM;
    NJ_TRY(nj_ids_sort(desk, table->touched, &count));
    for (size_t i = 0; i < count; i++) {
        cells[i] = table->cells[table->touched[i]];
        cells[i].place = table->touched[i];
    }
    *out = (nj_sketch){cells, (uint32_t)count, table->fingerprint};
    empty_table(table);
    return NJ_OK;
}

void nj_recovery_add(nj_recovery *table, const nj_sketch *sketch, int64_t factor)
{
    for (uint32_t i = 0; i < sketch->count; i++) add_cell(table, sketch->cells[i], (uint64_t)factor);
    table->fingerprint = add_multiple(table->fingerprint, sketch->fingerprint, factor);
}

/* Whether the cell seems to hold a single entry. */
static bool is_pure(const nj_recovery *table, uint32_t place, nj_recovered *entry, key_hashes *hashes)
{
    const nj_recovery_cell *cell = &table->cells[place];
    bool is_negative = cell->sum >> 63;
    uint64_t size = is_negative ? -cell->sum : cell->sum, moment = is_negative ? -cell->moment : cell->moment;
    if (!size || size >> NJ_RECOVERED_BITS || moment % size || moment / size >= table->key_limit) return false;
    *entry = (nj_recovered){(uint32_t)(moment / size), (int64_t)cell->sum};
    *hashes = hashes_of(table, entry->key);
    return hashes->places[place / (table->cell_count / PARTS)] == place &&
           cell->check == (uint32_t)cell->sum * hashes->check;
}

static int by_key(const void *left, const void *right)
{
    const nj_recovered *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

bool nj_recover(nj_recovery *table)
{
    size_t pending_count = table->touched_count;
    memcpy(table->pending, table->touched, pending_count * sizeof *table->pending);
    for (table->found_count = 0; pending_count && table->found_count < table->cell_count;) {
        nj_recovered entry = {0};
        key_hashes hashes = {0};
        if (!is_pure(table, table->pending[--pending_count], &entry, &hashes)) continue;
        table->found[table->found_count++] = entry;
        add_key(table, entry.key, &hashes, -entry.value);
        for (unsigned part = 0; part < PARTS; part++) table->pending[pending_count++] = hashes.places[part];
    }
    if (!empty_table(table)) return false;
    qsort(table->found, table->found_count, sizeof *table->found, by_key);
    for (uint32_t i = 1; i < table->found_count; i++)
        if (table->found[i - 1].key == table->found[i].key) return false;
    return true;
}

nj_status nj_write_sketch(nj_wire *wire, const nj_sketch *sketch, uint32_t cell_count)
{
    nj_ids *places = &wire->desk->inner;
    uint64_t moments = 0;
    NJ_TRY(NJ_RESERVE(wire->cx, *places, (size_t)sketch->count + NJ_SLACK_IDS));
    for (uint32_t i = 0; i < sketch->count; i++) {
        places->items[i] = sketch->cells[i].place;
        moments |= sketch->cells[i].moment;
    }
    nj_set used = nj_id_array(places->items, sketch->count);
    NJ_TRY(nj_write_subset(wire, &used, cell_count));
    nj_put_natural(&wire->out, nj_bit_width(moments));
    for (const nj_recovery_cell *cell = sketch->cells; cell < sketch->cells + sketch->count; cell++) {
        nj_put_natural(&wire->out, cell->sum - 1);
        nj_put_bits(&wire->out, cell->moment, nj_bit_width(moments));
        nj_put_bits(&wire->out, cell->check, CHECK_BITS);
    }
    nj_put_bits(&wire->out, sketch->fingerprint, PRIME_BITS);
    return NJ_OK;
}

nj_status nj_read_sketch(nj_wire *wire, uint32_t cell_count, nj_sketch *out)
{
    nj_bit_reader *in = &wire->in;
    nj_set used = {0};
    NJ_TRY(nj_read_subset(wire, cell_count, 0, &used));
    unsigned moment_bits = (unsigned)nj_get_natural(in, 64);
    nj_recovery_cell *cells = NJ_NEW_ARRAY(&wire->desk->arena, nj_recovery_cell, used.count);
    if (!cells) return NJ_NOMEM;
    for (uint32_t i = 0; i < used.count; i++) {
        cells[i].place = (uint32_t)nj_array_at(&used, i);
        cells[i].sum = nj_get_natural(in, NJ_MOST_IDS) + 1;
        cells[i].moment = nj_get_bits(in, moment_bits);
        cells[i].check = (uint32_t)nj_get_bits(in, CHECK_BITS);
    }
    *out = (nj_sketch){cells, used.count, nj_get_bits(in, PRIME_BITS)};
    return nj_wire_check(wire);
}

double nj_sketch_price(uint32_t length, uint32_t cell_count, uint32_t key_limit)
{
    double load = (double)PARTS * length / cell_count, used = -expm1(-load) * cell_count;
    double cell_bits = CHECK_BITS + nj_bit_width(key_limit) + 2 + 3 * log2(1 + load);
    return PRIME_BITS + nj_subset_price((uint32_t)used, cell_count) + used * cell_bits;
}

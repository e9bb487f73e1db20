#include "setjoin/support.h"

#include "setjoin/product.h"
#include "setjoin/side.h"

enum { LEVELS = 24, BUCKETS = 8, CELLS = LEVELS * BUCKETS, MODULUS = 251, SEARCH_STEPS = 30 };

static void write_sketch(nj_bit_writer *out, const uint64_t *sums, uint64_t multiplier)
{
    uint8_t cells[CELLS], masks[LEVELS] = {0};
    unsigned level_count = 0;
    for (unsigned i = 0; i < CELLS; i++) {
        if (!(cells[i] = sums[i] ? (uint8_t)(sums[i] % MODULUS * multiplier % MODULUS) : 0)) continue;
        masks[i / BUCKETS] |= (uint8_t)(1 << i % BUCKETS);
        level_count = i / BUCKETS + 1;
    }
    nj_put_natural(out, level_count);
    for (unsigned i = 0; i < level_count * BUCKETS; i++) {
        if (i % BUCKETS == 0) nj_put_bits(out, masks[i / BUCKETS], BUCKETS);
        if (cells[i]) nj_put_bits(out, cells[i], 8);
    }
}

nj_status nj_write_support_sketches(nj_wire *wire, const nj_sparse *lists, uint64_t seed)
{
    for (uint32_t row = 0; row < lists->row_count; row++) {
        const uint32_t *keys = nj_set_list(wire->cx, &lists->rows[row], &wire->desk->listed);
        if (!keys) return NJ_NOMEM;
        uint64_t sums[CELLS] = {0};
        for (uint32_t i = 0; i < lists->rows[row].count; i++) {
            uint64_t hash = nj_draw(seed, keys[i]);
            unsigned level = (unsigned)__builtin_ctzll(hash | 1 << (LEVELS - 1));
            sums[(size_t)level * BUCKETS + (hash >> LEVELS) % BUCKETS] +=
                1 + nj_scale((uint32_t)(hash >> 32), MODULUS - 1);
        }
        /* Without a multiplier for each list, a key in 251 of them would always cancel. */
        write_sketch(&wire->out, sums, 1 + nj_draw(~seed, row) % (MODULUS - 1));
    }
    return NJ_OK;
}

static double expected_cells(double length)
{
    double cells = 0;
    for (int level = 0; level < LEVELS; level++)
        cells -= BUCKETS * expm1(length * log1p(-ldexp(1, -level - 1) / BUCKETS));
    return cells;
}

typedef struct summing {
    const nj_sparse *sets;
    uint8_t (*sketches)[CELLS];
    unsigned cell_count;         /* that any sketch uses */
    uint32_t lengths[CELLS + 1]; /* by the number of cells that are not zero */
    uint32_t *union_lengths;
} summing;

static void tabulate(summing *s)
{
    for (unsigned cells = 1; cells <= s->cell_count; cells++) {
        double low = 0, high = 30; /* logarithms */
        for (unsigned step = 0; step < SEARCH_STEPS; step++)
            *(expected_cells(exp2((low + high) / 2)) < cells ? &low : &high) = (low + high) / 2;
        s->lengths[cells] = (uint32_t)(exp2(low) + 0.5);
    }
}

static nj_status sum_set(nj_desk *desk, void *job, uint32_t set)
{
    const summing *s = job;
    const uint32_t *elements = nj_set_list(desk->cx, &s->sets->rows[set], &desk->listed);
    if (!elements) return NJ_NOMEM;
    uint32_t sums[CELLS] = {0}, cells = 0;
    for (uint32_t i = 0; i < s->sets->rows[set].count; i++)
        for (unsigned cell = 0; cell < s->cell_count; cell++) sums[cell] += s->sketches[elements[i]][cell];
    for (unsigned cell = 0; cell < s->cell_count; cell++) cells += sums[cell] % MODULUS != 0;
    s->union_lengths[set] = s->lengths[cells];
    return NJ_OK;
}

nj_status nj_read_support_sketches(nj_wire *wire, const nj_sparse *sets, uint32_t **list_lengths,
                                   uint32_t **union_lengths)
{
    nj_bit_reader *in = &wire->in;
    uint32_t count = sets->key_limit, *cell_counts = *list_lengths = nj_ids_new(wire->desk, count);
    summing s = {.sets = sets,
                 .sketches = nj_arena_zeroed(&wire->desk->arena, count, CELLS),
                 .union_lengths = *union_lengths = nj_ids_new(wire->desk, sets->row_count)};
    if (!cell_counts || !s.sketches || !s.union_lengths) return NJ_NOMEM;
    for (uint32_t list = 0; list < count; list++) {
        unsigned end = BUCKETS * (unsigned)nj_get_natural(in, LEVELS);
        s.cell_count = NJ_MAX(s.cell_count, end);
        cell_counts[list] = 0;
        for (unsigned first = 0; first < end; first += BUCKETS)
            for (uint64_t mask = nj_get_bits(in, BUCKETS); mask; mask &= mask - 1, cell_counts[list]++)
                s.sketches[list][first + (unsigned)__builtin_ctzll(mask)] = (uint8_t)nj_get_bits(in, 8);
    }
    NJ_TRY(nj_wire_check(wire));
    tabulate(&s);
    for (uint32_t list = 0; list < count; list++) cell_counts[list] = s.lengths[cell_counts[list]];
    return nj_for_rows(&wire->office, sets->row_count, sum_set, &s);
}

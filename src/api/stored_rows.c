#include "api/stored_rows.h"

#include "io/sorted.h"
#include "kernel/kernels.h"

void nj_stored_rows_clear(nj_ctx *cx, nj_stored_rows *rows)
{
    nj_run_clear(cx, &rows->run);
    nj_free(cx, rows->keys);
    rows->keys = NULL;
}

/* Reads leaves for as long as they are short arrays and there is room to write too much, and returns the new `done`. */
static size_t read_short_leaves(nj_stored_reader *r, nj_key *const *layers, unsigned last, size_t done, size_t count)
{
    for (; done + NJ_SHORT_SET <= count; r->next_leaf++) {
        const nj_set leaf = nj_leaf_walk_to(&r->walk, r->next_leaf);
        if (nj_set_is_short(&leaf))
            nj_short_set_read(&leaf, layers[last] + done);
        else if (leaf.shape == NJ_WIDE && leaf.count <= NJ_SHORT_SET)
            memcpy(layers[last] + done, leaf.data, NJ_SHORT_SET * sizeof(nj_key));
        else
            break;
        for (unsigned layer = 0; layer < last; layer++) nj_fill_keys(layers[layer] + done, 1, r->walk.prefix[layer]);
        done += leaf.count;
    }
    return done;
}

static void read_leaves(const nj_host *host, nj_stored_reader *r, nj_key *const *layers, unsigned last, size_t count)
{
    for (size_t done = 0; done < count;) {
        if (!r->leaf_left && (done = read_short_leaves(r, layers, last, done, count)) == count) return;
        while (!r->leaf_left) {
            r->leaf = nj_leaf_walk_to(&r->walk, r->next_leaf++);
            r->leaf_at = 0;
            r->leaf_left = r->leaf.count;
        }
        const size_t got = NJ_MIN(r->leaf_left, count - done);
        host->kernels->read(&r->leaf, &r->leaf_at, layers[last] + done, got);
        for (unsigned layer = 0; layer < last; layer++)
            for (size_t i = 0; i < got; i++) layers[layer][done + i] = r->walk.prefix[layer];
        r->leaf_left -= got;
        done += got;
    }
}

static void read_run(const nj_host *host, const nj_stored_rows *rows, nj_stored_reader *r, nj_key *const *out,
                     size_t count)
{
    const unsigned last = rows->width - 1;
    nj_key *layers[NJ_MAX_ARITY];
    for (size_t done = 0; done < count;) {
        while (!r->chunk_left) {
            nj_leaf_walk_init(&r->walk, rows->run.chunks.items[r->next_chunk++]);
            r->chunk_left = r->walk.chunk->row_count;
            r->next_leaf = 0;
        }
        const nj_chunk *chunk = r->walk.chunk;
        const size_t got = NJ_MIN(r->chunk_left, count - done);
        for (unsigned layer = 0; layer <= last; layer++) layers[layer] = out[rows->fields[layer]] + done;
        if (chunk->layers[last].holds_leaves)
            read_leaves(host, r, layers, last, got);
        else
            nj_walk_prefixes(&r->walk, last, (uint32_t)(chunk->row_count - r->chunk_left), got, layers);
        r->chunk_left -= got;
        done += got;
    }
}

size_t nj_stored_rows_read(const nj_host *host, const nj_stored_rows *rows, nj_stored_reader *reader,
                           nj_key *const *out, size_t most)
{
    const size_t count = NJ_MIN(most, rows->row_count - reader->rows_read);
    if (!rows->keys) read_run(host, rows, reader, out, count);
    for (size_t row = 0; rows->keys && row < count; row++)
        for (unsigned field = 0; field < rows->width; field++)
            out[field][row] = rows->keys[(reader->rows_read + row) * rows->width + field];
    reader->rows_read += count;
    return count;
}

uint64_t nj_stored_rows_skip(const nj_stored_rows *rows, nj_stored_reader *reader, uint64_t most)
{
    if (rows->keys) return reader->rows_read = most;
    while (reader->rows_read < most &&
           rows->run.chunks.items[reader->next_chunk]->row_count <= most - reader->rows_read)
        reader->rows_read += rows->run.chunks.items[reader->next_chunk++]->row_count;
    return reader->rows_read;
}

nj_status nj_stored_rows_scan(nj_ctx *cx, const nj_stored_rows *rows, nj_batch_reader *read, void *user)
{
    const size_t batch_rows = NJ_MIN(rows->row_count, NJ_BATCH_ROWS);
    nj_key *columns[NJ_MAX_ARITY], *keys = nj_alloc(cx, batch_rows, rows->width * sizeof *keys);
    if (!keys) return NJ_NOMEM;
    for (unsigned field = 0; field < rows->width; field++) columns[field] = keys + field * batch_rows;
    nj_stored_reader reader;
    nj_stored_reader_rewind(&reader);
    nj_status rc = NJ_OK;
    for (size_t count = 0; rc == NJ_OK && (count = nj_stored_rows_read(cx->host, rows, &reader, columns, batch_rows));)
        rc = read(cx, user, columns, count);
    nj_free(cx, keys);
    return rc;
}

/* Rows on their way into an array. Column `i` of a batch goes to field `fields[i]`. */
typedef struct collection {
    unsigned width;
    const unsigned *fields;
    nj_key *keys;
    size_t row_count;
} collection;

static nj_status collect(nj_ctx *cx, void *user, nj_key *const *columns, size_t row_count)
{
    (void)cx;
    collection *c = user;
    for (unsigned i = 0; i < c->width; i++)
        for (size_t row = 0; row < row_count; row++)
            c->keys[(c->row_count + row) * c->width + c->fields[i]] = columns[i][row];
    c->row_count += row_count;
    return NJ_OK;
}

/* Rows on their way into a run, with their number as one more column if equal ones must stay apart. */
typedef struct gathering {
    nj_rows rows;
    unsigned width;
} gathering;

static nj_status gather(nj_ctx *cx, void *user, nj_key *const *columns, size_t row_count)
{
    gathering *g = user;
    const nj_key *all[NJ_MAX_ARITY + 1];
    nj_key numbers[NJ_BATCH_ROWS];
    for (size_t row = 0; row < row_count; row++) numbers[row] = (nj_key)(g->rows.count + row);
    for (unsigned i = 0; i < g->width; i++) all[i] = columns[i];
    all[g->width] = numbers;
    return nj_rows_append(cx, &g->rows, all, row_count);
}

nj_status nj_stored_rows_sort(nj_ctx *cx, nj_values *values, nj_stored_rows *rows, const nj_field *fields,
                              const unsigned *order)
{
    const unsigned width = rows->width, depth = width + (rows->keys && width < NJ_MAX_ARITY);
    nj_field columns[NJ_MAX_ARITY];
    unsigned place_of[NJ_MAX_ARITY], layers[NJ_MAX_ARITY];
    for (unsigned i = 0; i < depth; i++) {
        columns[i] = i < width ? fields[order[i]] : (nj_field){"", nj_primitive_type(NJ_NUMBER)};
        place_of[i < width ? order[i] : i] = i;
    }
    for (unsigned i = 0; i < depth; i++) layers[i] = place_of[rows->keys ? i : rows->fields[i]];

    gathering g = {.rows = {.arity = depth}, .width = width};
    nj_run gathered = {0};
    collection sorted = {.width = width, .fields = order};
    nj_status rc = (sorted.keys = nj_alloc(cx, rows->row_count, width * sizeof(nj_key))) ? NJ_OK : NJ_NOMEM;
    if (rc == NJ_OK && rows->keys) rc = nj_stored_rows_scan(cx, rows, gather, &g);
    if (rc == NJ_OK && rows->keys) rc = nj_run_from_rows(cx, &g.rows, NULL, depth, &gathered);
    const nj_file file = {.io = &(nj_io){.values = values},
                          .directive = &(nj_directive){.relation = "", .columns = columns, .arity = depth}};
    if (rc == NJ_OK) rc = nj_scan_run_sorted(cx, &file, rows->keys ? &gathered : &rows->run, layers, collect, &sorted);
    nj_rows_clear(cx, &g.rows);
    nj_run_clear(cx, &gathered);
    if (rc != NJ_OK) {
        nj_free(cx, sorted.keys);
        return rc;
    }
    nj_stored_rows_clear(cx, rows);
    rows->keys = sorted.keys;
    rows->row_count = sorted.row_count;
    return NJ_OK;
}

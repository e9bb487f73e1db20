#include "store/builder.h"

enum { SLACK_CELLS = NJ_SLACK_BYTES / 4, SLICE_ROWS = 1 << 12 };

static void empty_drafts(nj_builder *builder)
{
    for (unsigned level = 0; level < builder->depth; level++)
        builder->layers.items[level].keys.count = builder->layers.items[level].starts.count = 0;
    builder->cells.count = 0;
}

nj_status nj_builder_start(nj_ctx *cx, nj_builder *builder, unsigned depth, nj_run *run)
{
    while (builder->layers.count < depth) NJ_TRY(NJ_PUSH(cx, builder->layers, (nj_layer_draft){0}));
    builder->depth = depth;
    builder->run = run;
    empty_drafts(builder);
    return NJ_OK;
}

static nj_status cut_if_full(nj_ctx *cx, nj_builder *builder)
{
    size_t leaf_count = builder->layers.items[builder->depth - 1].starts.count;
    bool full = builder->cells.count + leaf_count * builder->depth >= nj_piece_size(cx, NJ_CHUNK_CELLS, 12);
    return full ? nj_builder_cut(cx, builder) : NJ_OK;
}

static inline nj_status open_key(nj_ctx *cx, nj_builder *builder, unsigned level, nj_key key)
{
    if (level == 0) NJ_TRY(cut_if_full(cx, builder));
    nj_layer_draft *layer = &builder->layers.items[level];
    NJ_TRY(NJ_PUSH(cx, layer->keys, key));
    return level + 2 < builder->depth ? NJ_PUSH(cx, layer[1].starts, (uint32_t)layer[1].keys.count) : NJ_OK;
}

nj_status nj_builder_open(nj_ctx *cx, nj_builder *builder, unsigned level, nj_key key)
{
    return open_key(cx, builder, level, key);
}

void nj_builder_drop_if_childless(nj_builder *builder, unsigned level)
{
    nj_layer_draft *layer = &builder->layers.items[level];
    if (level + 2 == builder->depth) {
        layer->keys.count = layer[1].starts.count;
    } else if (layer[1].starts.items[layer[1].starts.count - 1] == layer[1].keys.count) {
        layer->keys.count--;
        layer[1].starts.count--;
    }
}

static inline nj_status reserve_cells(nj_ctx *cx, nj_builder *builder, uint64_t cell_count)
{
    uint64_t total = builder->cells.count + cell_count;
    if (total > NJ_CELL_MASK) return nj_fail(cx, NJ_NOMEM, "limit", "the rows that share a first column exceed 4 GB");
    return NJ_RESERVE(cx, builder->cells, total + SLACK_CELLS);
}

nj_status nj_builder_leaf(nj_ctx *cx, nj_builder *builder, const nj_set *leaf)
{
    size_t start = builder->cells.count;
    if (!start) builder->leaf_base = nj_narrow_base(nj_set_first(leaf));
    nj_packing packing = nj_leaf_packing(cx, leaf, builder->leaf_base);
    NJ_TRY(reserve_cells(cx, builder, packing.cell_count));
    NJ_TRY(
        NJ_PUSH(cx, builder->layers.items[builder->depth - 1].starts, (uint32_t)start | packing.form << NJ_FORM_SHIFT));
    builder->cells.count += packing.cell_count;
    nj_leaf_pack(cx, leaf, &packing, builder->cells.items + start);
    return NJ_OK;
}

nj_status nj_builder_add(nj_ctx *cx, nj_builder *builder, const nj_key *prefix, const nj_set *leaf)
{
    unsigned level = 0;
    for (const nj_layer_draft *layer = builder->layers.items; level + 2 < builder->depth; level++, layer++)
        if (!layer->keys.count || layer->keys.items[layer->keys.count - 1] != prefix[level]) break;
    for (; level + 1 < builder->depth; level++) NJ_TRY(open_key(cx, builder, level, prefix[level]));
    return nj_builder_leaf(cx, builder, leaf);
}

/* Adds the leaves that begin at `firsts[0]` up to `firsts[count]` of `keys`, as arrays of one form. */
static nj_status add_arrays(nj_ctx *cx, nj_builder *builder, const nj_key *keys, const uint32_t *firsts, size_t count,
                            uint32_t form)
{
    if (!count) return NJ_OK;
    nj_layer_draft *draft = &builder->layers.items[builder->depth - 1];
    nj_set all = nj_wide_set(keys + firsts[0], firsts[count] - firsts[0]);
    NJ_TRY(reserve_cells(cx, builder, (uint64_t)all.count << form));
    NJ_TRY(NJ_RESERVE(cx, draft->starts, draft->starts.count + count));
    uint32_t *restrict starts = draft->starts.items + draft->starts.count;
    uint32_t shift = (uint32_t)builder->cells.count - (firsts[0] << form);
    for (size_t i = 0; i < count; i++) starts[i] = ((firsts[i] << form) + shift) | form << NJ_FORM_SHIFT;
    if (form == NJ_WIDE)
        memcpy(builder->cells.items + builder->cells.count, all.data, all.count * sizeof *keys);
    else
        cx->host->kernels->write_narrow(&all, builder->leaf_base, builder->cells.items + builder->cells.count);
    draft->starts.count += count;
    builder->cells.count += (size_t)all.count << form;
    return NJ_OK;
}

static nj_status add_leaves(nj_ctx *cx, nj_builder *builder, const nj_key *keys, const uint32_t *firsts, size_t count)
{
    nj_key low = 0, high = 0;
    cx->host->kernels->bounds(keys + firsts[0], firsts[count] - firsts[0], &low, &high);
    if (!builder->cells.count) builder->leaf_base = nj_narrow_base(keys[firsts[0]]);
    uint32_t form = !cx->host->wide_keys && nj_fits_narrow(builder->leaf_base, low, high) ? NJ_NARROW : NJ_WIDE;
    size_t added = 0;
    for (size_t i = 0; i < count; i++) {
        nj_set leaf = nj_wide_set(keys + firsts[i], firsts[i + 1] - firsts[i]);
        if (leaf.count <= NJ_BITMAP_HEADER_CELLS + 2 || nj_leaf_packing(cx, &leaf, builder->leaf_base).form == form)
            continue;
        NJ_TRY(add_arrays(cx, builder, keys, firsts + added, i - added, form));
        NJ_TRY(nj_builder_leaf(cx, builder, &leaf));
        added = i + 1;
    }
    return add_arrays(cx, builder, keys, firsts + added, count - added, form);
}

/* From the leaves up: the rows that begin a node are among those that begin a node of the level below. */
static nj_status add_slice(nj_ctx *cx, nj_builder *builder, nj_key *const *columns, const uint32_t *breaks,
                           uint32_t from, uint32_t to)
{
    unsigned last = builder->depth - 1;
    NJ_TRY(NJ_RESERVE(cx, builder->first_rows, (size_t)to - from + 1));
    uint32_t *firsts = builder->first_rows.items;
    size_t count = 1;
    firsts[0] = from;
    for (uint32_t row = from + 1; row < to; row++) {
        firsts[count] = row;
        count += breaks[row] < last;
    }
    firsts[count] = to;
    NJ_TRY(add_leaves(cx, builder, columns[last], firsts, count));
    for (unsigned level = last; level-- > 0;) {
        nj_layer_draft *layer = &builder->layers.items[level];
        NJ_TRY(NJ_RESERVE(cx, layer->keys, layer->keys.count + count));
        NJ_TRY(NJ_RESERVE(cx, layer->starts, layer->starts.count + count + 1));
        const nj_key *column = columns[level];
        nj_key *restrict keys = layer->keys.items + layer->keys.count;
        uint32_t *restrict starts = layer->starts.items + layer->starts.count, first_key = (uint32_t)layer->keys.count;
        size_t parent_count = 0;
        for (uint32_t i = 0; i < count; i++) {
            uint32_t row = firsts[i];
            keys[i] = column[row];
            starts[parent_count] = first_key + i;
            firsts[parent_count] = row;
            parent_count += breaks[row] < level;
        }
        layer->keys.count += count;
        layer->starts.count += count = parent_count;
    }
    return NJ_OK;
}

nj_status nj_builder_add_rows(nj_ctx *cx, nj_builder *builder, nj_key *const *columns, const uint32_t *breaks,
                              size_t row_count)
{
    for (size_t from = 0, to = 0; from < row_count; from = to) {
        to = builder->depth == 1 ? row_count : NJ_MIN(from + nj_piece_size(cx, SLICE_ROWS, 3), row_count);
        while (to < row_count && breaks[to]) to++;
        NJ_TRY(cut_if_full(cx, builder));
        NJ_TRY(add_slice(cx, builder, columns, breaks, (uint32_t)from, (uint32_t)to));
    }
    return NJ_OK;
}

/* Appends the starts of some parents, plus `shift`. In a payload, a child takes `stride`. */
static inline nj_status copy_starts(nj_ctx *cx, nj_layer_draft *draft, const nj_chunk *chunk, unsigned level,
                                    uint32_t from, uint32_t to, uint32_t shift, uint32_t stride)
{
    NJ_TRY(NJ_RESERVE(cx, draft->starts, draft->starts.count + (to - from) + NJ_SHORT_SET));
    uint32_t *restrict out = draft->starts.items + draft->starts.count;
    const uint32_t *starts = chunk->layers[level].starts_at ? nj_chunk_starts(chunk, level) : NULL;
    draft->starts.count += to - from;
    for (size_t at = from; at < to; at += NJ_SHORT_SET, out += NJ_SHORT_SET)
        for (uint32_t i = 0; i < NJ_SHORT_SET; i++)
            out[i] = (starts ? starts[at + i] : ((uint32_t)at + i) * stride) + shift;
    return NJ_OK;
}

static nj_status copy_leaves(nj_ctx *cx, nj_builder *builder, const nj_chunk *chunk, uint32_t from, uint32_t to)
{
    unsigned level = builder->depth - 1;
    const nj_layer *layer = &chunk->layers[level];
    if (!builder->cells.count) builder->leaf_base = layer->base;
    bool same_cells = layer->holds_leaves ? layer->base == builder->leaf_base
                                          : !layer->starts_at && (layer->form || layer->base == builder->leaf_base);
    for (; !same_cells && from < to; from++) {
        nj_set leaf = nj_chunk_children(chunk, level, from);
        NJ_TRY(nj_builder_leaf(cx, builder, &leaf));
    }
    if (from == to) return NJ_OK;

    nj_layer_draft *draft = &builder->layers.items[level];
    const uint32_t *starts = nj_chunk_starts(chunk, level);
    uint32_t first = layer->holds_leaves ? starts[from] & NJ_CELL_MASK : from << layer->form;
    uint32_t end = layer->holds_leaves ? starts[to] & NJ_CELL_MASK : to << layer->form;
    NJ_TRY(reserve_cells(cx, builder, end - first));
    uint32_t shift = (uint32_t)builder->cells.count - first + ((uint32_t)layer->form << NJ_FORM_SHIFT);
    NJ_TRY(copy_starts(cx, draft, chunk, level, from, to, shift, 1U << layer->form));
    const nj_narrow *cells = (const nj_narrow *)nj_chunk_keys(chunk, level).data + first;
    if (end - first <= SLACK_CELLS)
        memcpy(builder->cells.items + builder->cells.count, cells, NJ_SLACK_BYTES);
    else
        memcpy(builder->cells.items + builder->cells.count, cells, 4 * (size_t)(end - first));
    builder->cells.count += end - first;
    return NJ_OK;
}

nj_status nj_builder_copy(nj_ctx *cx, nj_builder *builder, const nj_chunk *chunk, unsigned level, uint32_t from,
                          uint32_t to)
{
    if (level == 0) NJ_TRY(cut_if_full(cx, builder));
    for (;; level++) {
        nj_layer_draft *layer = &builder->layers.items[level];
        nj_set keys = nj_chunk_keys(chunk, level);
        NJ_TRY(NJ_RESERVE(cx, layer->keys, layer->keys.count + (to - from) + NJ_SHORT_SET));
        nj_key *out = layer->keys.items + layer->keys.count;
        keys = nj_array_slice(&keys, from, to);
        if (nj_set_is_short(&keys))
            nj_short_set_read(&keys, out);
        else
            cx->host->kernels->read(&keys, &(uint64_t){0}, out, keys.count);
        layer->keys.count += to - from;
        if (level + 2 == builder->depth) return copy_leaves(cx, builder, chunk, from, to);

        nj_layer_draft *below = layer + 1;
        uint32_t first = nj_chunk_start(chunk, level + 1, from);
        NJ_TRY(copy_starts(cx, below, chunk, level + 1, from, to, (uint32_t)below->keys.count - first, 1));
        to = nj_chunk_start(chunk, level + 1, to);
        from = first;
    }
}

nj_layer nj_layer_of_keys(const nj_ctx *cx, const nj_key *keys, size_t count)
{
    nj_key low = 0, high = 0;
    cx->host->kernels->bounds(keys, count, &low, &high);
    bool narrow = !cx->host->wide_keys && nj_fits_narrow(nj_narrow_base(low), low, high);
    return (nj_layer){
        .base = narrow ? nj_narrow_base(low) : 0, .count = (uint32_t)count, .form = narrow ? NJ_NARROW : NJ_WIDE};
}

static nj_layer describe_leaves(const nj_builder *builder, uint64_t *row_count)
{
    const nj_layer_draft *draft = &builder->layers.items[builder->depth - 1];
    const uint32_t *starts = draft->starts.items;
    size_t leaf_count = draft->starts.count;
    for (size_t i = 0; i < leaf_count; i++)
        *row_count += nj_leaf_in_cells(builder->cells.items, 0, starts[i], starts[i + 1]).count;
    if (*row_count == leaf_count && builder->cells.count == leaf_count)
        return (nj_layer){.base = builder->leaf_base, .count = (uint32_t)leaf_count, .form = NJ_NARROW};
    if (*row_count == leaf_count && builder->cells.count == 2 * leaf_count)
        return (nj_layer){.count = (uint32_t)leaf_count, .form = NJ_WIDE};
    return (nj_layer){.base = builder->leaf_base, .count = (uint32_t)builder->cells.count, .holds_leaves = true};
}

nj_status nj_builder_cut(nj_ctx *cx, nj_builder *builder)
{
    if (!builder->cells.count) return NJ_OK;
    unsigned depth = builder->depth;
    nj_layer_draft *drafts = builder->layers.items;
    nj_layer layers[NJ_MAX_ARITY];
    uint64_t row_count = 0, bytes = sizeof(nj_chunk) + depth * sizeof(nj_layer);
    if (depth > 1) NJ_TRY(NJ_PUSH(cx, drafts[0].starts, 0));
    for (unsigned level = 0; level < depth; level++) {
        nj_layer_draft *draft = &drafts[level];
        nj_layer *layer = &layers[level];
        NJ_TRY(NJ_RESERVE(cx, draft->starts, draft->starts.count + 1));
        draft->starts.items[draft->starts.count] =
            (uint32_t)(level + 1 < depth ? draft->keys.count : builder->cells.count);
        *layer = level + 1 < depth ? nj_layer_of_keys(cx, draft->keys.items, draft->keys.count)
                                   : describe_leaves(builder, &row_count);
        if (layer->holds_leaves || layer->count > draft->starts.count) {
            layer->starts_at = bytes;
            bytes += 4 * (draft->starts.count + 1);
        }
        layer->keys_at = bytes;
        bytes += (uint64_t)layer->count << (2 + layer->form);
    }

    nj_chunk *chunk = nj_alloc(cx, 1, bytes + NJ_SLACK_BYTES);
    if (!chunk) return NJ_NOMEM;
    *chunk = (nj_chunk){.reference_count = 1, .depth = depth, .row_count = row_count, .bytes = bytes};
    for (unsigned level = 0; level < depth; level++) {
        const nj_layer *layer = &layers[level];
        const nj_layer_draft *draft = &drafts[level];
        void *keys = (char *)chunk + layer->keys_at;
        chunk->layers[level] = *layer;
        if (layer->starts_at)
            memcpy((char *)chunk + layer->starts_at, draft->starts.items, 4 * (draft->starts.count + 1));
        if (level + 1 == depth)
            memcpy(keys, builder->cells.items, 4 * builder->cells.count);
        else if (layer->form == NJ_WIDE)
            memcpy(keys, draft->keys.items, 8 * draft->keys.count);
        else
            cx->host->kernels->write_narrow(&(nj_set){draft->keys.items, 0, layer->count, NJ_WIDE}, layer->base, keys);
    }
    nj_set roots = nj_chunk_children(chunk, 0, 0);
    chunk->first = nj_set_first(&roots);
    chunk->last = nj_set_last(&roots);
    empty_drafts(builder);
    return nj_run_append(cx, builder->run, chunk);
}

void nj_builder_clear(nj_ctx *cx, nj_builder *builder)
{
    for (size_t level = 0; level < builder->layers.count; level++) {
        nj_free(cx, builder->layers.items[level].keys.items);
        nj_free(cx, builder->layers.items[level].starts.items);
    }
    nj_free(cx, builder->layers.items);
    nj_free(cx, builder->cells.items);
    nj_free(cx, builder->first_rows.items);
    *builder = (nj_builder){0};
}

#include "cluster/parcels.h"

/* Before each chunk, and followed by a byte for each layer's column. */
typedef struct label {
    uint64_t consignment, bytes;
} label;

typedef struct outbox {
    nj_text text;
    size_t consignment, chunk; /* the next to go */
} outbox;

nj_status nj_consignment_init(nj_ctx *cx, const nj_team *team, unsigned depth, nj_consignment *out)
{
    *out = (nj_consignment){.depth = depth,
                            .outgoing = nj_alloc_zeroed(cx, team->size, sizeof(nj_run)),
                            .incoming = nj_alloc_zeroed(cx, team->size, sizeof(nj_parcel))};
    return out->outgoing && out->incoming ? NJ_OK : NJ_NOMEM;
}

void nj_consignment_clear(nj_ctx *cx, const nj_team *team, nj_consignment *consignment)
{
    nj_runs_free(cx, consignment->outgoing, team->size);
    for (unsigned rank = 0; consignment->incoming && rank < team->size; rank++) {
        nj_run_clear(cx, &consignment->incoming[rank].run);
        nj_free(cx, consignment->incoming[rank].columns);
    }
    nj_free(cx, consignment->incoming);
    *consignment = (nj_consignment){0};
}

static nj_status pack_chunk(nj_ctx *cx, outbox *box, const nj_consignment *c, const nj_chunk *chunk)
{
    size_t head_bytes = nj_aligned_to_8(sizeof(label) + c->depth), bytes = (size_t)chunk->bytes;
    size_t total = head_bytes + nj_aligned_to_8(bytes);
    NJ_TRY(NJ_RESERVE(cx, box->text, box->text.count + total));
    char *at = memset(box->text.items + box->text.count, 0, head_bytes);
    memcpy(at, &(label){box->consignment, bytes}, sizeof(label));
    for (unsigned layer = 0; layer < c->depth; layer++) at[sizeof(label) + layer] = (char)c->columns[layer];
    memset(at + total - 8, 0, 8);
    memcpy(at + head_bytes, chunk, bytes);
    box->text.count += total;
    if (c->traffic) c->traffic->bytes += total;
    return NJ_OK;
}

static nj_status pack(nj_ctx *cx, outbox *box, size_t wave_bytes, unsigned rank, nj_consignment *consignments,
                      size_t count)
{
    for (box->text.count = 0; box->consignment < count; box->consignment++, box->chunk = 0) {
        const nj_consignment *c = &consignments[box->consignment];
        nj_run *run = &c->outgoing[rank];
        if (c->traffic && box->chunk < run->chunks.count && box->text.count < wave_bytes) c->traffic->messages++;
        for (; box->chunk < run->chunks.count; box->chunk++) {
            if (box->text.count >= wave_bytes) return NJ_OK;
            NJ_TRY(pack_chunk(cx, box, c, run->chunks.items[box->chunk]));
            nj_chunk_release(cx, run->chunks.items[box->chunk]);
            run->chunks.items[box->chunk] = NULL;
        }
        nj_run_clear(cx, run);
    }
    return NJ_OK;
}

static nj_status unpack(nj_ctx *cx, nj_slice message, unsigned rank, nj_consignment *consignments)
{
    for (const char *at = message.text; at < message.text + message.length;) {
        const label *head = (const label *)at;
        const nj_consignment *c = &consignments[head->consignment];
        nj_parcel *parcel = &c->incoming[rank];
        if (!parcel->columns && !(parcel->columns = nj_alloc(cx, c->depth, 1))) return NJ_NOMEM;
        memcpy(parcel->columns, head + 1, c->depth);
        at += nj_aligned_to_8(sizeof(label) + c->depth);
        nj_chunk *chunk = nj_alloc(cx, 1, (size_t)head->bytes + NJ_SLACK_BYTES);
        if (!chunk) return NJ_NOMEM;
        memcpy(chunk, at, (size_t)head->bytes);
        atomic_init(&chunk->reference_count, 1);
        NJ_TRY(nj_run_append(cx, &parcel->run, chunk));
        at += nj_aligned_to_8((size_t)head->bytes);
    }
    return NJ_OK;
}

static nj_status send_waves(nj_ctx *cx, nj_team *team, outbox *boxes, nj_consignment *consignments, size_t count)
{
    for (bool has_more = true; has_more;) {
        has_more = false;
        for (unsigned rank = 0; rank < team->size; rank++) {
            team->outgoing[rank] = (nj_slice){0};
            if (rank == team->rank) continue;
            NJ_TRY(pack(cx, &boxes[rank], nj_team_wave_bytes(cx, team), rank, consignments, count));
            team->outgoing[rank] = (nj_slice){boxes[rank].text.items, boxes[rank].text.count};
            has_more |= boxes[rank].consignment < count;
        }
        NJ_TRY(nj_team_swap(cx, team, &boxes[team->rank].text, &has_more));
        for (unsigned rank = 0; rank < team->size; rank++) NJ_TRY(unpack(cx, team->incoming[rank], rank, consignments));
    }
    return NJ_OK;
}

nj_status nj_consign(nj_ctx *cx, nj_team *team, nj_consignment *consignments, size_t count)
{
    outbox *boxes = nj_alloc_zeroed(cx, team->size, sizeof *boxes);
    if (!boxes) return NJ_NOMEM;
    nj_status rc = send_waves(cx, team, boxes, consignments, count);
    for (unsigned rank = 0; rank < team->size; rank++) nj_free(cx, boxes[rank].text.items);
    nj_free(cx, boxes);
    return rc;
}

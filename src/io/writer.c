#include "io/writer.h"

#include "base/pool.h"
#include "io/gzip.h"
#include "io/sorted.h"
#include "io/target.h"
#include "io/turns.h"

/* Either makes a piece of some hundred kilobytes. */
enum { PIECE_NUMBERS = 32 * 1024, PIECE_TEXTS = 8 * 1024, PIECES_PER_WORKER = 8, TINY_PIECE_ROWS = 3 };

typedef struct buffers {
    nj_text text, compressed;
} buffers;

typedef struct writing {
    const nj_file *file;
    const nj_text_form *form;
    nj_target target;
    uint64_t total_rows, written_rows;
    nj_key *keys; /* gathered, column after column */
    size_t row_count, capacity, piece_rows;
    buffers *buffers; /* by worker */
    atomic_size_t next_piece;
    nj_turns turns;
    bool failed; /* read and written in turn */
} writing;

static nj_status append(nj_ctx *cx, nj_text *text, const char *words)
{
    return nj_text_append(cx, text, words, strlen(words));
}

/* The opening and the closing go with the first and the last piece, so that a small file is one write. */
static nj_status render(nj_ctx *cx, const writing *w, const nj_piece *piece, bool is_last, buffers *out)
{
    out->text.count = 0;
    if (piece->is_first) NJ_TRY(append(cx, &out->text, w->form->opening));
    if (piece->row_count)
        NJ_TRY(piece->keys ? w->form->format(cx, w->file, piece, &out->text)
                           : append(cx, &out->text, w->form->empty_row));
    if (is_last) NJ_TRY(append(cx, &out->text, w->form->closing));
    if (!w->file->compress) return NJ_OK;
    return nj_deflate(cx, w->file, (nj_slice){out->text.items, out->text.count}, &out->compressed);
}

static nj_status write_piece(nj_ctx *cx, void *job, size_t task)
{
    (void)task; /* a task can be claimed and then not run, and its turn would never come */
    writing *w = job;
    buffers *own = &w->buffers[cx->worker];
    size_t index = atomic_fetch_add(&w->next_piece, 1), first = index * w->piece_rows;
    nj_piece piece = {w->keys ? w->keys + first : NULL, w->capacity, NJ_MIN(w->piece_rows, w->row_count - first),
                      w->written_rows + first == 0};
    nj_status rc = render(cx, w, &piece, w->written_rows + first + piece.row_count == w->total_rows, own);
    nj_turn_await(&w->turns, index);
    if (w->failed)
        rc = NJ_OK; /* an earlier row's failure is the one to report */
    else if (rc == NJ_OK)
        rc = nj_target_write(cx, &w->target, w->file->compress ? &own->compressed : &own->text);
    w->failed |= rc != NJ_OK;
    nj_turn_pass(&w->turns);
    return rc;
}

static nj_status write_gathered(nj_ctx *cx, writing *w)
{
    atomic_store(&w->next_piece, 0);
    nj_turns_init(&w->turns);
    nj_status rc = nj_parallel_for(cx, NJ_MAX((w->row_count + w->piece_rows - 1) / w->piece_rows, 1), write_piece, w);
    nj_turns_clear(&w->turns);
    w->written_rows += w->row_count;
    w->row_count = 0;
    return rc;
}

static nj_status gather(nj_ctx *cx, void *user, nj_key *const *columns, size_t row_count)
{
    writing *w = user;
    for (size_t done = 0; done < row_count;) {
        if (w->row_count == w->capacity) NJ_TRY(write_gathered(cx, w));
        size_t count = NJ_MIN(row_count - done, w->capacity - w->row_count);
        for (unsigned column = 0; column < w->file->directive->arity; column++)
            memcpy(w->keys + column * w->capacity + w->row_count, columns[column] + done, count * sizeof(nj_key));
        w->row_count += count;
        done += count;
    }
    return NJ_OK;
}

static nj_status write_rows(nj_ctx *cx, writing *w, const nj_output *output)
{
    const nj_directive *directive = w->file->directive;
    w->buffers = nj_alloc_zeroed(cx, nj_worker_count(cx), sizeof *w->buffers);
    if (!w->buffers) return NJ_NOMEM;
    if (!directive->arity) {
        w->piece_rows = 1;
        w->row_count = (size_t)w->total_rows;
        return write_gathered(cx, w);
    }
    size_t piece_values = PIECE_NUMBERS;
    for (unsigned i = 0; i < directive->arity; i++)
        if (!nj_kind_is_numeric(directive->columns[i].type->kind)) piece_values = PIECE_TEXTS;
    w->piece_rows = cx->host->tiny_pieces ? TINY_PIECE_ROWS : piece_values / directive->arity;
    w->capacity = (size_t)NJ_MIN(w->total_rows, w->piece_rows * PIECES_PER_WORKER * nj_worker_count(cx));
    w->keys = nj_alloc(cx, w->capacity, directive->arity * sizeof(nj_key));
    if (!w->keys) return NJ_NOMEM;
    NJ_TRY(nj_scan_sorted(cx, output, gather, w));
    return write_gathered(cx, w);
}

nj_status nj_write_pieces(nj_ctx *cx, const nj_output *output, const nj_text_form *form)
{
    writing w = {.file = output->file, .form = form, .total_rows = output->slabs->row_count};
    nj_status rc = nj_target_open(cx, output->file, &w.target);
    if (rc == NJ_OK) rc = write_rows(cx, &w, output);
    for (unsigned i = 0; w.buffers && i < nj_worker_count(cx); i++) {
        NJ_VEC_CLEAR(cx, w.buffers[i].text);
        NJ_VEC_CLEAR(cx, w.buffers[i].compressed);
    }
    nj_free(cx, w.buffers);
    nj_free(cx, w.keys);
    if (rc == NJ_INVALID && !cx->error.line) nj_locate(cx, output->file->directive->span);
    return nj_target_close(cx, &w.target, rc);
}

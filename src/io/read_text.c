/* Reads delimited text in pieces of whole rows, each into the buffer of the worker that parses it.
 *
 * Workers read a plain file at offsets of their own, and a piece holds the lines that start within it. Anything else
 * (gzip, a pipe, quotes that may hide a line break) is cut from the stream under a lock and only parsed side by side.
 * Pieces are claimed in order and every claimed piece is finished, so the mistake reported is the first in the file. */
#include "base/pool.h"
#include "io/causes.h"
#include "io/lines.h"
#include "io/source.h"
#include "io/turns.h"

enum {
    PIECE_BYTES = 256 * 1024, /* stays in the second-level cache from the read to the last column */
    TINY_PIECE_BYTES = 16,
    TINY_BATCH_ROWS = 3,
    OVERHANG_SHARE = 64 /* a piece is read with this fraction more, which usually completes its last line */
};

typedef struct piece_reader {
    nj_line_reader lines;
    nj_text buffer;
} piece_reader;

typedef struct reading {
    const nj_input *input;
    nj_source source;
    nj_layout layout;
    size_t piece_bytes, batch_rows;
    bool is_large; /* more than one piece */
    piece_reader *readers;
    uint64_t first_offset; /* of piece 0 if pieces are read at offsets; otherwise 0 */
    uint64_t piece_count;  /* beside that */
    nj_turns numbering;

    pthread_mutex_t lock;         /* guards the rest, and the source as a stream */
    nj_text carried;              /* read from the stream, but not yet in a piece */
    NJ_VEC(uint64_t) line_counts; /* by piece */
    uint64_t top_line_count;      /* before piece 0 */
    nj_text totals;               /* the last row so far, if it is labelled as totals */
    size_t totals_piece;          /* 1 more than the piece with that row; 0 for the top */
    uint64_t totals_line;         /* counted from the piece's start */
    size_t failed_piece;
    nj_diagnostic error; /* of that piece, with lines counted from its start */
} reading;

/* Makes a piece of part of the buffer, overwriting what follows. */
static nj_status seal(nj_ctx *cx, nj_text *buffer, size_t start, size_t end, nj_slice *piece)
{
    NJ_TRY(NJ_RESERVE(cx, *buffer, end + 1 + NJ_LINE_PADDING_BYTES));
    if (end > start && buffer->items[end - 1] != '\n') buffer->items[end++] = '\n';
    memset(buffer->items + end, 0, NJ_LINE_PADDING_BYTES);
    *piece = (nj_slice){buffer->items + start, end - start};
    return NJ_OK;
}

static size_t find_newline(const nj_text *buffer, size_t from)
{
    const char *newline = from < buffer->count ? memchr(buffer->items + from, '\n', buffer->count - from) : NULL;
    return newline ? (size_t)(newline - buffer->items) : buffer->count;
}

static nj_status read_piece_at(nj_ctx *cx, const reading *r, size_t index, nj_text *buffer, nj_slice *piece)
{
    uint64_t offset = r->first_offset + (uint64_t)index * r->piece_bytes - 1;
    size_t total = r->piece_bytes + r->piece_bytes / OVERHANG_SHARE;
    buffer->count = 0;
    NJ_TRY(nj_source_fill_at(cx, &r->source, offset, buffer, total));
    size_t before = find_newline(buffer, 0), last = find_newline(buffer, r->piece_bytes);
    if (before >= NJ_MIN(r->piece_bytes, buffer->count)) return NJ_OK;
    while (last == total) {
        total *= 2;
        NJ_TRY(nj_source_fill_at(cx, &r->source, offset, buffer, total));
        last = find_newline(buffer, last);
    }
    return seal(cx, buffer, before + 1, NJ_MIN(last + 1, buffer->count), piece);
}

/* Blank lines at the end are not rows, even of one symbol, unless a single one is all that there is. */
static size_t length_of_last_piece(const reading *r, const nj_text *buffer)
{
    size_t used = nj_length_before_line_ends((nj_slice){buffer->items, buffer->count});
    size_t line_end = find_newline(buffer, used);
    bool used_is_header = r->layout.awaits_header && used && find_newline(buffer, 0) == line_end;
    size_t rows_start = used_is_header ? line_end + 1 : used ? buffer->count : 0;
    if (find_newline(buffer, rows_start) + 1 == buffer->count) return buffer->count;
    return used ? NJ_MIN(line_end + 1, buffer->count) : 0;
}

/* Of a whole file. Such a one would otherwise be a single row, perhaps with extra columns. */
static nj_status refuse_bare_returns(nj_ctx *cx, const nj_file *file, const nj_text *text)
{
    if (find_newline(text, 0) < text->count) return NJ_OK;
    if (!memchr(text->items, '\r', nj_length_before_line_ends((nj_slice){text->items, text->count}))) return NJ_OK;
    nj_fail_at(cx, (nj_span){.file = nj_file_label(file), .line = 1}, "bad-line-ends",
               "the lines of the file for relation %s end with a carriage return alone", file->directive->relation);
    return nj_hint(cx, "Save it with LF or CR LF line ends, as with: tr '\\r' '\\n'");
}

static nj_status cut_piece(nj_ctx *cx, reading *r, nj_text *buffer, nj_slice *piece)
{
    buffer->count = 0;
    NJ_TRY(nj_text_append(cx, buffer, r->carried.items, r->carried.count));
    r->carried.count = 0;
    bool is_first = r->source.offset == 0;
    size_t length = 0;
    size_t step = r->source.size && r->source.size < r->piece_bytes ? r->source.size + 1 : r->piece_bytes;
    while (!length) {
        size_t total = buffer->count + NJ_MAX(buffer->count, step);
        NJ_TRY(NJ_RESERVE(cx, *buffer, total + 1 + NJ_LINE_PADDING_BYTES));
        NJ_TRY(nj_source_fill(cx, &r->source, buffer, total));
        if (r->source.ended && is_first) NJ_TRY(refuse_bare_returns(cx, r->input->file, buffer));
        if (r->source.ended) return seal(cx, buffer, 0, length_of_last_piece(r, buffer), piece);
        length = nj_whole_rows_length(r->input->file, (nj_slice){buffer->items, buffer->count});
    }
    NJ_TRY(nj_text_append(cx, &r->carried, buffer->items + length, buffer->count - length));
    return seal(cx, buffer, 0, length, piece);
}

static nj_status prepare(nj_ctx *cx, reading *r, piece_reader *reader)
{
    nj_line_reader *lines = &reader->lines;
    if (!lines->layout) NJ_TRY(nj_loader_init(cx, &lines->loader, r->input, r->batch_rows));
    lines->layout = &r->layout;
    lines->splitter.file = r->input->file;
    lines->loader.copies.cx = cx;
    lines->loader.is_large = r->is_large;
    return NJ_OK;
}

static bool has_more_pieces(const reading *r)
{
    if (r->error.status != NJ_OK) return false;
    if (!r->first_offset) return !r->source.ended;
    return r->line_counts.count < r->piece_count;
}

/* With the lock held. */
static void note_failure(const nj_ctx *cx, reading *r, size_t index)
{
    if (r->error.status != NJ_OK && r->failed_piece < index) return;
    r->failed_piece = index;
    r->error = cx->error;
}

/* With the lock held, once `line_count` lines reach the end of the piece. Lines of delimiters alone are no rows. */
static nj_status note_last_row(nj_ctx *cx, reading *r, size_t pieces_read, nj_slice piece, uint64_t line_count)
{
    const nj_file *file = r->input->file;
    size_t end = piece.length;
    for (; end && (strchr(" \r\n", piece.text[end - 1]) || strchr(file->delimiter.text, piece.text[end - 1])); end--)
        line_count -= piece.text[end - 1] == '\n';
    if (!end || pieces_read < r->totals_piece) return NJ_OK;
    const char *newline = memrchr(piece.text, '\n', end), *start = newline ? newline + 1 : piece.text;
    nj_slice row = {start, (size_t)(piece.text + end - start)};
    r->totals_piece = pieces_read;
    r->totals_line = line_count + 1;
    r->totals.count = 0;
    return nj_has_totals_label(file, row) ? nj_text_append(cx, &r->totals, row.text, row.length) : NJ_OK;
}

static uint64_t lines_before(const reading *r, size_t piece)
{
    uint64_t count = r->top_line_count;
    for (size_t i = 0; i < piece; i++) count += r->line_counts.items[i];
    return count;
}

static nj_status parse_piece(nj_ctx *cx, reading *r, piece_reader *reader, size_t index, nj_slice *piece)
{
    reader->lines.line_count = 0;
    nj_status rc = prepare(cx, r, reader);
    if (rc == NJ_OK && r->first_offset) rc = read_piece_at(cx, r, index, &reader->buffer, piece);
    if (rc == NJ_OK && piece->length) rc = nj_read_lines(cx, &reader->lines, *piece);
    if (!nj_ord_is_tracked(r->input->file->io->values)) return rc;
    nj_turn_await(&r->numbering, index);
    if (rc == NJ_OK) rc = nj_loader_number(cx, &reader->lines.loader);
    nj_turn_pass(&r->numbering);
    return rc;
}

static nj_status read_pieces(nj_ctx *cx, void *job, size_t reader_index)
{
    reading *r = job;
    piece_reader *reader = &r->readers[reader_index];
    pthread_mutex_lock(&r->lock);
    while (has_more_pieces(r)) {
        size_t index = r->line_counts.count;
        nj_slice piece = {0};
        nj_status rc = NJ_PUSH(cx, r->line_counts, 0);
        if (rc == NJ_OK && !r->first_offset) rc = cut_piece(cx, r, &reader->buffer, &piece);
        if (rc == NJ_OK) {
            pthread_mutex_unlock(&r->lock);
            rc = parse_piece(cx, r, reader, index, &piece);
            pthread_mutex_lock(&r->lock);
            r->line_counts.items[index] = reader->lines.line_count;
        }
        if (rc == NJ_OK) rc = note_last_row(cx, r, index + 1, piece, reader->lines.line_count);
        if (rc != NJ_OK) note_failure(cx, r, index);
    }
    pthread_mutex_unlock(&r->lock);
    return NJ_OK;
}

/* Reads as far as the piece with the first row, which for a small file is all of it. */
static nj_status read_top(nj_ctx *cx, reading *r, piece_reader *reader)
{
    while (!r->layout.field_count && !r->source.ended) {
        nj_slice piece = {0};
        NJ_TRY(cut_piece(cx, r, &reader->buffer, &piece));
        r->is_large = !r->source.ended;
        NJ_TRY(prepare(cx, r, reader));
        NJ_TRY(nj_read_lines(cx, &reader->lines, piece));
        NJ_TRY(nj_loader_number(cx, &reader->lines.loader));
        NJ_TRY(note_last_row(cx, r, 0, piece, reader->lines.line_count));
    }
    return NJ_OK;
}

static void choose_pieces(reading *r)
{
    const nj_io *io = r->input->file->io;
    uint64_t start = r->source.offset - r->carried.count, share_count = NJ_MAX(io->share_count, 1);
    uint64_t total = (r->source.size - start + r->piece_bytes - 1) / r->piece_bytes,
             first = total * io->share / share_count;
    r->first_offset = start + first * r->piece_bytes;
    r->piece_count = total * (io->share + 1) / share_count - first;
}

static nj_status read_rest(nj_ctx *cx, reading *r, size_t reader_count)
{
    const nj_file *file = r->input->file;
    r->top_line_count = r->readers[0].lines.line_count;
    if (r->source.size > r->source.offset && !file->rfc4180 && !nj_empty_line_is_row(file))
        choose_pieces(r);
    else if (file->io->share)
        return NJ_OK;
    r->layout.doubts_blank_rows = r->layout.doubts_symbols = false;
    pthread_mutex_init(&r->lock, NULL);
    nj_turns_init(&r->numbering);
    nj_status rc = nj_parallel_for(cx, reader_count, read_pieces, r);
    nj_turns_clear(&r->numbering);
    pthread_mutex_destroy(&r->lock);
    if (r->error.status == NJ_OK) return rc;
    cx->error = r->error;
    if (cx->error.status == NJ_INVALID && cx->error.line) cx->error.line += lines_before(r, r->failed_piece);
    return cx->error.status;
}

/* A share of a file has neither its last row nor that row's line. */
static nj_status warn_of_totals(nj_ctx *cx, const reading *r)
{
    if (!r->totals.count || (r->first_offset && r->input->file->io->share_count > 1)) return NJ_OK;
    uint64_t line = r->totals_line + (r->totals_piece ? lines_before(r, r->totals_piece - 1) : 0);
    return nj_warn_of_totals(cx, r->input->file, (nj_slice){r->totals.items, r->totals.count}, line);
}

static bool has_symbols(const nj_directive *directive)
{
    for (unsigned i = 0; i < directive->arity; i++)
        if (directive->columns[i].type->kind == NJ_SYMBOL) return true;
    return false;
}

static nj_status read_rows(nj_ctx *cx, reading *r)
{
    bool is_tiny = cx->host->tiny_pieces;
    uint64_t size = r->source.size ? r->source.size : UINT64_MAX;
    r->layout = (nj_layout){.awaits_header = r->input->file->headers,
                            .doubts_blank_rows = true,
                            .doubts_symbols = has_symbols(r->input->file->directive)};
    r->piece_bytes = is_tiny ? TINY_PIECE_BYTES : PIECE_BYTES;
    r->batch_rows = (size_t)NJ_MIN(size, is_tiny ? TINY_BATCH_ROWS : NJ_BATCH_ROWS);
    size_t reader_count = (size_t)NJ_MIN(NJ_MAX(size / r->piece_bytes, 1), nj_worker_count(cx));
    r->readers = nj_alloc_zeroed(cx, reader_count, sizeof *r->readers);
    if (!r->readers) return NJ_NOMEM;
    nj_status rc = read_top(cx, r, &r->readers[0]);
    if (r->input->file->io->share) nj_rows_clear(cx, &r->readers[0].lines.loader.rows); /* the top is in the first */
    if (rc == NJ_OK && !r->source.ended) rc = read_rest(cx, r, reader_count);
    if (rc == NJ_OK) rc = warn_of_totals(cx, r);
    for (size_t i = 0; i < reader_count; i++) {
        piece_reader *reader = &r->readers[i];
        if (rc == NJ_OK && reader->lines.layout) rc = nj_rows_take(cx, r->input->rows, &reader->lines.loader.rows);
        nj_line_reader_clear(cx, &reader->lines);
        NJ_VEC_CLEAR(cx, reader->buffer);
    }
    nj_free(cx, r->readers);
    return rc;
}

/* Without columns any line at all is the one row, as in Soufflé. */
static nj_status read_truth(nj_ctx *cx, reading *r)
{
    size_t rows_start = 0;
    do {
        NJ_TRY(nj_source_fill(cx, &r->source, &r->carried, 2 * r->carried.count + 1));
        if (r->input->file->headers) rows_start = find_newline(&r->carried, 0) + 1;
    } while (!r->source.ended && rows_start >= r->carried.count);
    return rows_start < r->carried.count ? nj_rows_add(cx, r->input->rows, &(nj_key){0}) : NJ_OK;
}

nj_status nj_read_text(nj_ctx *cx, const nj_input *input)
{
    reading r = {.input = input};
    nj_status rc = nj_source_open(cx, input->file, &r.source);
    if (rc == NJ_OK) rc = input->file->directive->arity ? read_rows(cx, &r) : read_truth(cx, &r);
    nj_source_close(cx, &r.source);
    NJ_VEC_CLEAR(cx, r.carried);
    NJ_VEC_CLEAR(cx, r.totals);
    NJ_VEC_CLEAR(cx, r.line_counts);
    return rc;
}

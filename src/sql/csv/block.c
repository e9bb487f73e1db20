/* Threads parse the pieces of a reader's block side by side. A piece that calls for an error or a warning is left to
 * the reader, with all that follows it, so diagnostics come as they would row by row. Texts are interned afterwards in
 * the file's order, so their keys do not depend on the threads. */
#include "base/pool.h"
#include "sql/csv/csv.h"

enum { PIECE_BYTES = 1 << 15, TEXTS_AT_ONCE = 1024 };

typedef struct piece {
    nj_csv_reader reader; /* its `text` is borrowed */
    nj_sql_rows rows;
    NJ_VEC(nj_slice) texts; /* of each row's columns of text */
    nj_arena unquoted;
    bool is_clean;
} piece;

typedef struct block {
    const nj_csv_shape *shape;
    NJ_VEC(piece) pieces;
    unsigned text_fields[NJ_MAX_ARITY], text_field_count;
} block;

static nj_status parse_row(nj_ctx *cx, const nj_csv_shape *shape, piece *p)
{
    nj_key *row = nj_sql_more_rows(cx, &p->rows, 1);
    if (!row) return NJ_NOMEM;
    memcpy(row, shape->model, p->rows.arity * sizeof *row);
    for (size_t i = 0; i < shape->layout->columns.count; i++) {
        nj_slice text = {0};
        NJ_TRY(nj_csv_parse_field(&p->reader, i, &shape->layout->columns.items[i], row, &text));
        if (!text.text) continue;
        if (text.text == p->reader.unquoted.items && !(text.text = nj_arena_text(&p->unquoted, text.text, text.length)))
            return NJ_NOMEM;
        NJ_TRY(NJ_PUSH(cx, p->texts, text));
    }
    return NJ_OK;
}

static nj_status parse_piece(nj_ctx *cx, void *job, size_t index)
{
    const block *b = job;
    piece p = b->pieces.items[index]; /* a copy, which shares no cache line with another thread's */
    p.reader.cx = p.unquoted.cx = cx;
    const bool had_blank_row = p.reader.has_blank_row;
    nj_status rc = NJ_OK;
    while (rc == NJ_OK && (rc = nj_csv_next(&p.reader, b->shape->layout->columns.count)) == NJ_OK && p.reader.has_row) {
        if (b->shape->is_suspect && b->shape->is_suspect(&p.reader, b->shape->layout)) break;
        rc = parse_row(cx, b->shape, &p);
    }
    p.is_clean = rc == NJ_OK && !p.reader.has_row && p.reader.has_blank_row == had_blank_row;
    b->pieces.items[index] = p;
    return rc == NJ_INVALID ? NJ_OK : rc;
}

/* The last rows are left out, and so is all that follows a row longer than a piece. */
static nj_status cut_pieces(const nj_csv_reader *r, unsigned arity, block *b)
{
    const size_t bytes = nj_piece_size(r->cx, PIECE_BYTES, 16);
    for (size_t at = r->at, length = 0; r->end - at > bytes; at += length) {
        if (!(length = nj_whole_rows_length(&r->file, (nj_slice){r->text.items + at, bytes}))) break;
        const nj_csv_reader part = {.format = r->format,
                                    .file = r->file,
                                    .source = {.ended = true},
                                    .splitter = {.file = &r->file, .line_count = 1},
                                    .text = {.items = r->text.items + at, .count = length},
                                    .end = length,
                                    .has_blank_row = r->has_blank_row,
                                    .is_quiet = true};
        NJ_TRY(NJ_PUSH(r->cx, b->pieces, (piece){part, .rows = {.arity = arity}}));
    }
    return NJ_OK;
}

static nj_status intern_texts(const nj_csv_reader *r, const block *b, const piece *p)
{
    nj_key keys[TEXTS_AT_ONCE], *row = p->rows.keys.items;
    for (size_t first = 0, column = 0; first < p->texts.count; first += TEXTS_AT_ONCE) {
        const size_t count = NJ_MIN(TEXTS_AT_ONCE, p->texts.count - first);
        NJ_TRY(nj_symbols_intern(r->cx, r->file.io->values, NULL, p->texts.items + first, count, keys));
        for (size_t i = 0; i < count; i++) {
            row[b->text_fields[column++]] = keys[i];
            if (column == b->text_field_count) column = 0, row += p->rows.arity;
        }
    }
    return NJ_OK;
}

static nj_status take_piece(nj_csv_reader *r, const block *b, const piece *p, nj_sql_rows *rows)
{
    NJ_TRY(intern_texts(r, b, p));
    nj_key *room = nj_sql_more_rows(r->cx, rows, p->rows.count);
    if (!room) return NJ_NOMEM;
    if (p->rows.count) memcpy(room, p->rows.keys.items, p->rows.count * rows->arity * sizeof *room);
    const nj_csv_reader *part = &p->reader;
    const uint64_t lines_before = r->line + r->splitter.line_count - 1;
    r->at += part->end;
    r->row_count += part->row_count;
    r->line = lines_before + part->line;
    r->splitter.line_count = part->splitter.line_count;
    if (part->last_row.length) r->last_row = part->last_row, r->last_line = lines_before + part->last_line;
    return NJ_OK;
}

static void clear_piece(nj_ctx *cx, piece *p)
{
    nj_splitter_clear(cx, &p->reader.splitter);
    NJ_VEC_CLEAR(cx, p->reader.unquoted);
    NJ_VEC_CLEAR(cx, p->rows.keys);
    NJ_VEC_CLEAR(cx, p->texts);
    p->unquoted.cx = cx;
    nj_arena_clear(&p->unquoted);
}

nj_status nj_csv_read_ahead(nj_csv_reader *r, const nj_csv_shape *shape, nj_sql_rows *rows)
{
    if (r->has_read_ahead) return NJ_OK;
    r->has_read_ahead = true;
    block b = {.shape = shape};
    for (size_t i = 0; i < shape->layout->columns.count; i++) {
        const nj_sql_cell cell = shape->layout->columns.items[i].cell;
        if (cell.type.base == NJ_TYPE_TEXT) b.text_fields[b.text_field_count++] = (unsigned)cell.field;
    }
    nj_status rc = cut_pieces(r, rows->arity, &b);
    if (rc == NJ_OK) rc = nj_parallel_for(r->cx, b.pieces.count, parse_piece, &b);
    for (size_t i = 0; rc == NJ_OK && i < b.pieces.count && b.pieces.items[i].is_clean; i++)
        rc = take_piece(r, &b, &b.pieces.items[i], rows);
    for (size_t i = 0; i < b.pieces.count; i++) clear_piece(r->cx, &b.pieces.items[i]);
    NJ_VEC_CLEAR(r->cx, b.pieces);
    return rc;
}

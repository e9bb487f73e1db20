/* The public calls of natterjack_setjoin.h. */
#include "api/database.h"
#include "setjoin/closure.h"
#include "setjoin/join.h"
#include "setjoin/matrix.h"

static nj_status prepare(nj_db *db, bool has_arguments)
{
    if (!has_arguments) return nj_fail(&db->cx, NJ_INVALID, "misuse", "an argument that is needed is NULL");
    if (!db->host.kernels) db->host.kernels = nj_kernels_find(db->options.kernels);
    db->host.tiny_pieces = db->options.tiny_pieces;
    return nj_db_use_threads(db, 0);
}

/* The body of a public call: `work` is evaluated only if the call can begin. */
#define RETURN_FRAMED(db, has_arguments, work)           \
    NJ_TRY(nj_db_enter(db));                             \
    nj_status prepared = prepare((db), (has_arguments)); \
    return nj_db_leave((db), prepared == NJ_OK ? (work) : prepared)

static bool is_whole(const nj_channel *channel)
{
    return channel && channel->read && channel->write;
}

void nj_family_free(nj_family *family)
{
    if (!family) return;
    nj_ctx cx = {.host = family->host};
    nj_office_close(&cx, &family->office);
    nj_free(&cx, family);
}

/* From `rows`, unless it `is_file`. */
static nj_status make_family(nj_db *db, bool is_file, const char *path, const nj_membership *rows, size_t row_count,
                             nj_family **out)
{
    nj_family *family = nj_alloc_zeroed(&db->cx, 1, sizeof *family);
    if (!family) return NJ_NOMEM;
    family->host = &db->host;
    nj_status rc = is_file ? nj_family_from_file(&db->cx, path, &db->options, family)
                           : nj_family_from_rows(&db->cx, rows, row_count, family);
    if (rc == NJ_OK)
        *out = family;
    else
        nj_family_free(family);
    return rc;
}

nj_status nj_family_new(nj_db *db, const nj_membership *rows, size_t row_count, nj_family **out)
{
    *out = NULL;
    RETURN_FRAMED(db, rows || !row_count, make_family(db, false, NULL, rows, row_count, out));
}

nj_status nj_family_read(nj_db *db, const char *path, nj_family **out)
{
    *out = NULL;
    RETURN_FRAMED(db, true, make_family(db, true, path, NULL, 0, out));
}

static const nj_setjoin_options *or_defaults(const nj_setjoin_options *options)
{
    static const nj_setjoin_options defaults;
    return options ? options : &defaults;
}

nj_status nj_setjoin(nj_db *db, const nj_family *left, const nj_family *right, const nj_setjoin_options *options,
                     nj_join_report *report)
{
    RETURN_FRAMED(db, left && right, nj_join_locally(&db->cx, left, right, or_defaults(options), report));
}

nj_status nj_setjoin_ask(nj_db *db, const nj_family *left, const nj_channel *channel, const nj_setjoin_options *options,
                         nj_join_report *report)
{
    RETURN_FRAMED(db, left && is_whole(channel),
                  nj_join_by_asking(&db->cx, left, channel, or_defaults(options), report));
}

nj_status nj_setjoin_serve(nj_db *db, const nj_family *right, const nj_channel *channel)
{
    RETURN_FRAMED(db, right && is_whole(channel), nj_join_by_serving(&db->cx, right, channel));
}

nj_status nj_closure(nj_db *db, const nj_family *edges, const nj_family *more_edges, const nj_pair_output *output,
                     nj_join_report *report)
{
    RETURN_FRAMED(db, edges, nj_close_locally(&db->cx, edges, more_edges, output, report));
}

nj_status nj_closure_ask(nj_db *db, const nj_family *edges, const nj_channel *channel, const nj_pair_output *output,
                         nj_join_report *report)
{
    RETURN_FRAMED(db, edges && is_whole(channel), nj_close_by_asking(&db->cx, edges, channel, output, report));
}

nj_status nj_closure_serve(nj_db *db, const nj_family *edges, const nj_channel *channel)
{
    RETURN_FRAMED(db, edges && is_whole(channel), nj_close_by_serving(&db->cx, edges, channel));
}

void nj_matrix_free(nj_matrix *matrix)
{
    if (!matrix) return;
    nj_ctx cx = {.host = matrix->host};
    nj_office_close(&cx, &matrix->office);
    nj_free(&cx, matrix);
}

/* Moves a matrix that was made with the status `rc` to the heap, or frees it. */
static nj_status hand_over(nj_db *db, nj_status rc, nj_matrix *matrix, nj_matrix **out)
{
    if (rc == NJ_OK && (*out = nj_alloc(&db->cx, 1, sizeof **out))) {
        matrix->host = &db->host;
        **out = *matrix;
        return NJ_OK;
    }
    nj_office_close(&db->cx, &matrix->office);
    return rc == NJ_OK ? NJ_NOMEM : rc;
}

nj_status nj_matrix_new(nj_db *db, int64_t rows, int64_t columns, const nj_matrix_entry *entries, size_t entry_count,
                        nj_matrix **out)
{
    nj_matrix made = {.shape = {rows, columns, 0}};
    *out = NULL;
    RETURN_FRAMED(db, entries || !entry_count,
                  hand_over(db, nj_matrix_from_entries(&db->cx, entries, entry_count, &made), &made, out));
}

nj_status nj_matrix_read(nj_db *db, const char *path, nj_matrix **out)
{
    nj_matrix made = {0};
    *out = NULL;
    RETURN_FRAMED(db, true, hand_over(db, nj_matrix_from_file(&db->cx, path, &made), &made, out));
}

nj_status nj_matrix_multiply(nj_db *db, const nj_matrix *a, const nj_matrix *b, const nj_multiply_options *options,
                             nj_matrix **out)
{
    const nj_multiply_options given = options ? *options : (nj_multiply_options){0};
    nj_matrix made = {0};
    *out = NULL;
    RETURN_FRAMED(db, a && b, hand_over(db, nj_matrix_from_product(&db->cx, a, b, &given, &made), &made, out));
}

nj_matrix_shape nj_matrix_get_shape(const nj_matrix *matrix)
{
    return matrix->shape;
}

nj_status nj_matrix_get_entries(nj_db *db, const nj_matrix *matrix, nj_matrix_entry *out)
{
    RETURN_FRAMED(db, matrix && (out || !matrix->shape.entries), nj_matrix_copy_entries(&db->cx, matrix, out));
}

nj_status nj_matrix_print(nj_db *db, const nj_matrix *matrix, nj_printer printer)
{
    RETURN_FRAMED(db, matrix, nj_matrix_write(&db->cx, matrix, printer));
}

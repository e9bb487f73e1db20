#include "api/database.h"
#include "api/sql/sql.h"

#include "base/pool.h"
#include "state/image.h"
#include "state/log.h"

enum {
    LEAST_LOG_BYTES = 256 << 10,
    BYTES_PER_KEY = 2,       /* in a commit, roughly */
    BYTES_PER_CHANGE = 4,    /* of an image, which are written in the time that a derived row changes */
    IMAGE_SHARE = 2,         /* the log is folded when replaying it costs this part of the image, */
    CLOSING_IMAGE_SHARE = 16 /* or on closing, this */
};

/* ---- Reclaiming ---- */

static void mark_keys(void *census, const nj_type *type, const nj_key *keys, size_t count)
{
    for (size_t i = 0; i < count; i++) nj_mark_key(census, type->kind, keys[i]);
}

static nj_status reclaim(nj_db *db)
{
    nj_ctx *cx = &db->cx;
    nj_census census;
    nj_status rc = nj_census_begin(cx, db->values, &census);
    if (rc == NJ_OK) nj_mark_tables(&census, nj_live_tables(db->live), true);
    if (rc == NJ_OK) rc = nj_db_visit_held_keys(db, mark_keys, &census);
    if (rc == NJ_OK) rc = nj_census_finish(cx, &census);
    if (rc == NJ_OK) rc = nj_values_sweep(cx, &census);
    nj_census_clear(cx, &census);
    return rc;
}

void nj_db_reclaim(nj_db *db)
{
    if (db->options.team) return; /* no rank knows which values the others hold */
    if (!nj_reclaiming_is_due(&db->saved.pace, &db->cx, db->values, nj_live_tables(db->live))) return;
    const nj_diagnostic error = db->cx.error;
    if (reclaim(db) != NJ_OK) db->cx.error = error;
}

/* ---- Writing ---- */

static nj_status save_to(nj_db *db, nj_disk *disk)
{
    nj_image image = {.purpose = NJ_FOR_DATABASE, .values = db->values, .live = db->live};
    nj_status rc = nj_sources_save(db, &image.notes);
    if (rc == NJ_OK) rc = nj_image_save(&db->cx, disk, &image);
    nj_image_clear(&db->cx, &image);
    return rc;
}

static uint64_t computed_count(const nj_db *db)
{
    nj_live_counts counts = nj_live_count(db->live);
    return counts.computed + counts.restarted;
}

static void forget_news(nj_saved *saved)
{
    saved->news.list.count = 0;
    saved->news.overflowed = false;
}

static nj_status fold(nj_db *db)
{
    nj_saved *saved = &db->saved;
    NJ_TRY(save_to(db, &saved->disk));
    saved->replay_bytes = saved->retry_bytes = 0;
    saved->computed_count = computed_count(db);
    forget_news(saved);
    return NJ_OK;
}

static uint64_t most_log_bytes(const nj_db *db)
{
    return NJ_MAX(nj_piece_size(&db->cx, LEAST_LOG_BYTES, 0), db->saved.disk.header.image_end / IMAGE_SHARE);
}

static uint64_t change_bytes(const nj_db *db)
{
    const nj_tables *changed = nj_live_changed(db->live);
    uint64_t count = 0;
    for (size_t i = 0; i < changed->count; i++)
        count += changed->items[i]->gained.row_count + changed->items[i]->lost.row_count;
    return count * BYTES_PER_CHANGE;
}

static nj_status append(nj_db *db, const nj_text *commit)
{
    nj_saved *saved = &db->saved;
    if (commit->count) NJ_TRY(nj_disk_append(&db->cx, &saved->disk, commit));
    if (commit->count) saved->replay_bytes += NJ_FRAME_HEADER_BYTES + commit->count + change_bytes(db);
    forget_news(saved);
    return NJ_OK;
}

static nj_status persist(nj_db *db, void *user)
{
    (void)user;
    nj_saved *saved = &db->saved;
    if (!saved->disk.is_open) return NJ_OK;
    if (saved->is_loading) {
        saved->replay_bytes = saved->disk.log_end - saved->disk.header.image_end;
        return saved->disk.size || saved->disk.read_only_reason ? NJ_OK : fold(db);
    }
    if (db->sources.have_changed || nj_commit_key_count(db->live) > most_log_bytes(db) / BYTES_PER_KEY) return fold(db);
    nj_encoder commit = {.cx = &db->cx};
    bool is_whole = false;
    nj_status rc = nj_commit_encode(&commit, db->values, db->live, &saved->news, &is_whole);
    if (rc == NJ_OK) rc = is_whole ? append(db, &commit.bytes) : fold(db);
    NJ_VEC_CLEAR(&db->cx, commit.bytes);
    return rc;
}

/* The log holds every commit, so a failure here loses nothing. */
static void try_to_fold(nj_db *db)
{
    nj_saved *saved = &db->saved;
    if (saved->disk.read_only_reason) return;
    nj_status rc = nj_db_apply(db);
    if (rc == NJ_OK) rc = fold(db);
    if (rc == NJ_OK) return;
    saved->retry_bytes = 2 * saved->replay_bytes;
    if (rc == NJ_INTERRUPTED || !db->options.warn) return;
    if (nj_disk_is_at(&saved->disk, saved->disk.path.items))
        nj_hint(&db->cx, "Every commit is safe in the file's log, which could not be folded and goes on growing.");
    db->cx.error.status = NJ_OK;
    db->options.warn(db->options.warn_user, &db->cx.error);
}

/* ---- The life of a file ---- */

static void detach(nj_db *db)
{
    nj_ord_report_to(db->values, NULL);
    nj_disk_close(&db->cx, &db->saved.disk);
    NJ_VEC_CLEAR(&db->cx, db->saved.news.list);
    db->saved = (nj_saved){.pace = db->saved.pace};
}

static void committed(nj_db *db, void *user)
{
    (void)user;
    db->saved.is_loading = false;
}

static void tidy(nj_db *db, void *user)
{
    (void)user;
    const nj_saved *saved = &db->saved;
    if (saved->disk.is_open && saved->replay_bytes > NJ_MAX(most_log_bytes(db), saved->retry_bytes)) try_to_fold(db);
}

static void rolled_back(nj_db *db, void *user)
{
    (void)user;
    if (db->saved.is_loading) detach(db);
}

static void closing(nj_db *db, void *user)
{
    (void)user;
    const nj_saved *saved = &db->saved;
    const bool may_fold = saved->disk.is_open && !saved->retry_bytes;
    if (may_fold && (saved->replay_bytes > saved->disk.header.image_end / CLOSING_IMAGE_SHARE ||
                     computed_count(db) != saved->computed_count))
        try_to_fold(db); /* or it would be slow to open */
    detach(db);
}

nj_status nj_saved_start(nj_db *db)
{
    return nj_db_observe(
        db,
        &(nj_observer){
            .persist = persist, .committed = committed, .tidy = tidy, .rolled_back = rolled_back, .close = closing});
}

static nj_status check_word_size(nj_db *db)
{
    const nj_disk *disk = &db->saved.disk;
    if (disk->header.word_bits == db->options.word_bits) return NJ_OK;
    nj_fail(&db->cx, NJ_INVALID, "state-mismatch", "\"%s\" was saved with a word size of %u, not %u", disk->name.items,
            disk->header.word_bits, db->options.word_bits);
    return nj_hint(&db->cx, "Open it with that word size.");
}

static nj_status load(nj_db *db, nj_image *image)
{
    nj_disk *disk = &db->saved.disk;
    NJ_TRY(nj_disk_read_header(&db->cx, disk, NJ_FOR_DATABASE));
    NJ_TRY(check_word_size(db));
    NJ_TRY(nj_image_load(&db->cx, disk, image));
    NJ_TRY(nj_sources_restore(db, image->notes.items, image->notes.count));
    NJ_TRY(nj_sql_restore(db));
    NJ_TRY(nj_image_adopt(&db->cx, disk, image));
    NJ_TRY(nj_log_replay(&db->cx, disk, db->values, db->live));
    return nj_db_apply(db);
}

static nj_status attach(nj_db *db, const char *path)
{
    nj_ctx *cx = &db->cx;
    nj_saved *saved = &db->saved;
    NJ_TRY(nj_db_check_alone(db, "a database file"));
    if (db->transaction != NJ_IMPLICIT_TRANSACTION || saved->disk.is_open)
        return nj_fail(cx, NJ_INVALID, "misuse",
                       saved->disk.is_open ? "the database has a file already"
                                           : "a file cannot be attached inside a transaction");
    NJ_TRY(reclaim(db));
    if (db->sources.list.count || nj_live_tables(db->live)->count || !nj_values_are_empty(db->values))
        return nj_fail(cx, NJ_INVALID, "misuse", "a file can be attached only to an empty database");

    nj_db_will_stage(db);
    saved->is_loading = true;
    saved->computed_count = computed_count(db);
    NJ_TRY(nj_disk_open(cx, path, &saved->disk));
    nj_image image = {.purpose = NJ_FOR_DATABASE, .values = db->values, .live = db->live};
    nj_status rc = saved->disk.size ? load(db, &image) : NJ_OK;
    nj_image_clear(cx, &image);
    nj_ord_report_to(db->values, &saved->news);
    return rc;
}

nj_status nj_attach_file(nj_db *db, const char *path)
{
    NJ_TRY(nj_db_begin_write(db));
    return nj_db_end_write(db, attach(db, path));
}

nj_status nj_open_file(const char *path, const nj_options *options, nj_db **out)
{
    NJ_TRY(nj_open(options, out));
    return nj_attach_file(*out, path);
}

bool nj_after_fork(nj_db *db)
{
    nj_disk_after_fork(&db->saved.disk);
    if (!nj_turn_after_fork(&db->turn)) return false;
    nj_pool_after_fork(&db->host);
    return true;
}

static nj_status save_copy(nj_db *db, nj_disk *disk, const char *path)
{
    NJ_TRY(nj_disk_open(&db->cx, path, disk));
    nj_status rc = nj_disk_read_header(&db->cx, disk, NJ_FOR_DATABASE);
    if (rc != NJ_OK && strcmp(db->cx.error.code, "state-damaged") != 0) return rc;
    return save_to(db, disk);
}

static nj_status save(nj_db *db, const char *path)
{
    NJ_TRY(nj_db_check_alone(db, "a database file"));
    if (db->transaction == NJ_OPEN_TRANSACTION)
        return nj_fail(&db->cx, NJ_INVALID, "misuse", "a database cannot be saved inside a transaction");
    if (path ? nj_disk_is_at(&db->saved.disk, path) : db->saved.disk.is_open) return fold(db);
    if (!path) return nj_fail(&db->cx, NJ_INVALID, "misuse", "the database has no file, so saving needs a path");
    nj_disk disk;
    nj_status rc = save_copy(db, &disk, path);
    nj_disk_close(&db->cx, &disk);
    return rc;
}

nj_status nj_save(nj_db *db, const char *path)
{
    NJ_TRY(nj_db_begin_read(db));
    return nj_db_end_read(db, save(db, path));
}

/* The frames of public calls on a live database, and its commits and rollbacks. */
#include "api/datalog/rulebook.h"
#include "value/reclaim.h"

static void close_live(nj_db *db);

static nj_status make_live(nj_db *db)
{
    db->close_live = close_live;
    NJ_TRY(nj_db_use_threads(db, 0));
    if (!db->values) {
        NJ_TRY(nj_values_new(&db->cx, db->options.word_bits, &db->values));
        if (!db->options.team) nj_values_allow_reclaiming(db->values);
    }
    if (!db->observers.count) NJ_TRY(nj_saved_start(db));
    if (!db->sources.module) NJ_TRY(nj_sources_open(db));
    nj_evaluation settings = nj_db_evaluation(db);
    settings.io = nj_db_io(db);
    return nj_live_new(&db->cx, &settings, &db->live);
}

/* The tables undo a transaction in their next apply, which can fail, and so is left to the next call. */
static nj_status finish_rollback(nj_db *db)
{
    NJ_TRY(nj_live_apply(db->live));
    nj_rulebook_attach(db, db->sources.module);
    db->is_rolling_back = false;
    return NJ_OK;
}

static void roll_back(nj_db *db)
{
    nj_live_rollback(db->live);
    nj_sources_roll_back(db);
    db->is_rolling_back = true;
    for (size_t i = 0; i < db->observers.count; i++)
        if (db->observers.items[i].rolled_back) db->observers.items[i].rolled_back(db, db->observers.items[i].user);
}

static void abort_transaction(nj_db *db)
{
    if (db->transaction == NJ_ABORTED_TRANSACTION) return;
    nj_db_locate_failure(db);
    roll_back(db);
    if (db->transaction != NJ_NO_TRANSACTION) db->transaction = NJ_ABORTED_TRANSACTION;
}

nj_status nj_db_apply(nj_db *db)
{
    nj_status rc = nj_sources_define(db);
    if (rc == NJ_OK) rc = nj_live_apply(db->live);
    if (rc != NJ_OK) abort_transaction(db);
    return rc;
}

nj_status nj_db_observe(nj_db *db, const nj_observer *observer)
{
    return NJ_PUSH(&db->cx, db->observers, *observer);
}

static nj_status prepare_commit(nj_db *db)
{
    NJ_TRY(nj_db_apply(db));
    for (size_t i = 0; i < db->observers.count; i++) {
        if (!db->observers.items[i].check) continue;
        NJ_TRY(db->observers.items[i].check(db, db->observers.items[i].user));
        NJ_TRY(nj_db_apply(db));
    }
    NJ_TRY(nj_subscriptions_prepare(db));
    for (size_t i = 0; i < db->observers.count; i++)
        if (db->observers.items[i].persist) NJ_TRY(db->observers.items[i].persist(db, db->observers.items[i].user));
    return NJ_OK;
}

/* Ends the transaction, one way or the other. */
static nj_status commit(nj_db *db)
{
    nj_status rc = nj_team_agree(&db->cx, db->options.team, prepare_commit(db));
    if (rc != NJ_OK) {
        nj_subscriptions_discard(db);
        abort_transaction(db);
    }
    db->transaction = NJ_NO_TRANSACTION;
    if (rc != NJ_OK) return rc;
    nj_live_commit(db->live);
    nj_sources_commit(db);
    for (size_t i = 0; i < db->observers.count; i++)
        if (db->observers.items[i].committed) db->observers.items[i].committed(db, db->observers.items[i].user);
    nj_subscriptions_deliver(db);
    for (size_t i = 0; i < db->observers.count; i++)
        if (db->observers.items[i].tidy) db->observers.items[i].tidy(db, db->observers.items[i].user);
    return NJ_OK;
}

static nj_status refuse_aborted(nj_db *db)
{
    nj_fail(&db->cx, NJ_INVALID, "aborted", "the transaction has failed, and all its changes have been undone");
    return nj_hint(&db->cx, "Roll it back, and begin again.");
}

static nj_status check_may_write(nj_db *db)
{
    if (!db->subscriptions.is_delivering) return NJ_OK;
    nj_fail(&db->cx, NJ_INVALID, "in-callback", "a subscriber may not write to the database");
    return nj_hint(&db->cx, "Note the change, and write when the commit has returned.");
}

static nj_status get_ready(nj_db *db, bool writes)
{
    if (writes) NJ_TRY(check_may_write(db));
    if (db->transaction == NJ_ABORTED_TRANSACTION) return refuse_aborted(db);
    if (!db->live) NJ_TRY(make_live(db));
    if (db->is_rolling_back) NJ_TRY(finish_rollback(db));
    if (db->transaction == NJ_NO_TRANSACTION && !db->subscriptions.is_delivering) nj_db_reclaim(db);
    return writes ? NJ_OK : nj_db_apply(db);
}

static nj_status begin(nj_db *db, bool writes)
{
    NJ_TRY(nj_db_enter(db));
    nj_status rc = get_ready(db, writes);
    return rc == NJ_OK ? NJ_OK : nj_db_leave(db, rc);
}

nj_status nj_db_begin_read(nj_db *db)
{
    return begin(db, false);
}

nj_status nj_db_end_read(nj_db *db, nj_status rc)
{
    return nj_db_leave(db, rc);
}

nj_status nj_db_begin_write(nj_db *db)
{
    NJ_TRY(begin(db, true));
    if (db->transaction == NJ_NO_TRANSACTION) db->transaction = NJ_IMPLICIT_TRANSACTION;
    db->is_implicit = db->transaction == NJ_IMPLICIT_TRANSACTION;
    db->has_staged = false;
    return NJ_OK;
}

nj_status nj_db_end_write(nj_db *db, nj_status rc)
{
    if (rc != NJ_OK && db->has_staged) abort_transaction(db);
    if (db->is_implicit) {
        if (rc == NJ_OK) rc = commit(db);
        db->transaction = NJ_NO_TRANSACTION;
        db->is_implicit = false;
    }
    return nj_db_leave(db, rc);
}

nj_status nj_db_begin_transaction(nj_db *db)
{
    if (db->transaction == NJ_OPEN_TRANSACTION)
        return nj_fail(&db->cx, NJ_INVALID, "misuse", "a transaction has begun already");
    db->transaction = NJ_OPEN_TRANSACTION;
    db->is_implicit = false;
    nj_turn_keep(&db->turn, true);
    return NJ_OK;
}

nj_status nj_begin(nj_db *db)
{
    NJ_TRY(nj_db_begin_write(db));
    return nj_db_end_write(db, nj_db_begin_transaction(db));
}

static nj_status end_transaction(nj_db *db)
{
    NJ_TRY(check_may_write(db));
    if (db->transaction == NJ_NO_TRANSACTION)
        return nj_fail(&db->cx, NJ_INVALID, "misuse", "there is no transaction to commit");
    nj_turn_keep(&db->turn, false);
    if (db->transaction == NJ_OPEN_TRANSACTION) return commit(db);
    db->transaction = NJ_NO_TRANSACTION;
    nj_fail(&db->cx, NJ_INVALID, "aborted", "the transaction has failed, so nothing is committed");
    return NJ_INVALID;
}

/* These two go on when an interrupt is waiting, since they must end the transaction. */
nj_status nj_commit(nj_db *db)
{
    NJ_TRY(nj_db_take_turn(db));
    return nj_db_leave(db, end_transaction(db));
}

void nj_rollback(nj_db *db)
{
    if (!nj_in_transaction(db) || nj_db_take_turn(db) != NJ_OK) return;
    abort_transaction(db);
    db->transaction = NJ_NO_TRANSACTION;
    nj_turn_keep(&db->turn, false);
    nj_db_leave(db, NJ_OK);
}

bool nj_in_transaction(nj_db *db)
{
    return nj_turn_is_mine(&db->turn) && !db->is_implicit && db->transaction != NJ_NO_TRANSACTION;
}

static void close_live(nj_db *db)
{
    if (db->transaction != NJ_NO_TRANSACTION) abort_transaction(db);
    for (size_t i = 0; i < db->observers.count; i++)
        if (db->observers.items[i].close) db->observers.items[i].close(db, db->observers.items[i].user);
    NJ_VEC_CLEAR(&db->cx, db->observers);
    nj_subscriptions_clear(db);
    if (db->live) nj_live_free(db->live);
    db->live = NULL;
    nj_sources_close(db);
}

nj_status nj_get_upkeep(nj_db *db, nj_upkeep *out)
{
    NJ_TRY(nj_db_enter(db));
    const nj_live_counts counts = db->live ? nj_live_count(db->live) : (nj_live_counts){0};
    *out = (nj_upkeep){counts.maintained, counts.computed, counts.restarted};
    return nj_db_leave(db, NJ_OK);
}

#include "api/database.h"

#include "base/pool.h"
#include "kernel/kernels.h"
#include "plan/extensions.h"
#include "plan/planner.h"

#include <sched.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

const char *nj_library_version(void)
{
    return NJ_VERSION;
}

const char *nj_kernel_table(unsigned index)
{
    return nj_kernels_name(index);
}

const char *nj_optional_rewrite(size_t index, const char **reason)
{
    const nj_rewrite *rewrite = nj_switchable_rewrite(index);
    if (rewrite && reason) *reason = rewrite->reason;
    return rewrite ? rewrite->name : NULL;
}

static unsigned core_count(void)
{
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return (unsigned)CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (unsigned)online : 1;
}

nj_status nj_db_use_threads(nj_db *db, unsigned long wanted)
{
    if (db->live) return NJ_OK; /* its tables have state for each worker */
    unsigned count = db->options.thread_count ? db->options.thread_count : core_count();
    if (!db->options.thread_count && wanted && wanted < count) count = (unsigned)wanted;
    if (NJ_MIN(count, NJ_MAX_WORKERS) == nj_worker_count(&db->cx)) return NJ_OK;
    nj_pool_close(&db->cx);
    return nj_pool_open(&db->cx, count);
}

static nj_status check_kernels(nj_ctx *cx, const char *name)
{
    for (unsigned i = 0; nj_kernels_name(i); i++)
        if (!strcmp(name, nj_kernels_name(i))) return NJ_OK;
    return nj_fail(cx, NJ_INVALID, "bad-option", "this processor runs no kernel table named \"%s\"", name);
}

static nj_status own_text(nj_db *db, const char **text)
{
    if (!*text) return NJ_OK;
    *text = nj_arena_text(&db->arena, *text, strlen(*text));
    return *text ? NJ_OK : NJ_NOMEM;
}

static nj_status adopt_options(nj_db *db)
{
    nj_options *options = &db->options;
    if (options->team && options->team->size == 1) options->team = NULL;
    if (options->team && options->team->rank) {
        options->output = options->bindings = options->explain = options->trace = (nj_printer){0};
        options->warn = NULL;
    }
    if (!options->word_bits) options->word_bits = 64;
    if (options->word_bits != 32 && options->word_bits != 64)
        return nj_fail(&db->cx, NJ_INVALID, "bad-option", "the word size must be 32 or 64, not %u", options->word_bits);
    if (options->kernels) NJ_TRY(check_kernels(&db->cx, options->kernels));
    NJ_TRY(own_text(db, &options->kernels));
    return own_text(db, &options->disabled_rewrites);
}

static void report_progress(nj_ctx *cx)
{
    enum { MILLISECONDS_BETWEEN_REPORTS = 100 };
    nj_db *db = (nj_db *)cx->host;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const uint64_t milliseconds = (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000, due = db->next_report;
    if (milliseconds < due) return;
    db->next_report = milliseconds + MILLISECONDS_BETWEEN_REPORTS;
    if (!due) return;
    const nj_progress progress = nj_get_progress(db);
    if (!db->options.progress(db->options.progress_user, &progress)) nj_interrupt(db);
}

nj_status nj_open(const nj_options *options, nj_db **out)
{
    const nj_options given = options ? *options : (nj_options){0};
    nj_db *db = *out = nj_unlimited_alloc(
        &(nj_host){.allocator = given.allocator, .allocator_user = given.allocator_user}, sizeof *db);
    if (!db) return NJ_NOMEM;
    *db = (nj_db){.host = {.allocator = given.allocator,
                           .allocator_user = given.allocator_user,
                           .limit_bytes = given.memory_limit_bytes,
                           .calls_on_one_thread = given.calls_on_one_thread},
                  .cx = {.host = &db->host, .poll = given.progress ? report_progress : NULL, .error = {.code = ""}},
                  .options = given,
                  .arena = {.cx = &db->cx},
                  .holder_count = 1};
    nj_turn_init(&db->turn, &db->host);
    if (adopt_options(db) != NJ_OK) return nj_turn_set_error(&db->turn, &db->cx.error);
    db->opened = true;
    return NJ_OK;
}

void nj_db_unload(nj_db *db)
{
    nj_loaded *loaded = &db->loaded;
    db->position = (nj_position){0};
    if (!db->live) nj_pool_close(&db->cx); /* first, as a functor library may have left destructors in its threads */
    nj_free(&db->cx, loaded->profile);
    NJ_VEC_CLEAR(&db->cx, loaded->snapshot);
    nj_program_clear(&loaded->program);
    nj_libraries_clear(&db->cx, &loaded->libraries);
    if (loaded->values) nj_values_free(&db->cx, loaded->values);
    *loaded = (nj_loaded){0};
}

void nj_db_hold(nj_db *db)
{
    atomic_fetch_add_explicit(&db->holder_count, 1, memory_order_relaxed);
}

void nj_db_release(nj_db *db)
{
    if (atomic_fetch_sub_explicit(&db->holder_count, 1, memory_order_acq_rel) != 1) return;
    for (size_t i = 0; i < db->sources.libraries.count; i++)
        nj_libraries_clear(&db->cx, db->sources.libraries.items[i]);
    NJ_VEC_CLEAR(&db->cx, db->sources.libraries);
    if (db->values) nj_values_free(&db->cx, db->values);
    nj_extensions_free(&db->cx);
    nj_arena_clear(&db->arena);
    nj_turn_clear(&db->turn);
    nj_unlimited_free(&db->host, db, sizeof *db);
}

void nj_close(nj_db *db)
{
    if (!db) return;
    db->is_closed = true;
    db->cx.poll = NULL;
    if (db->close_live) db->close_live(db);
    nj_db_unload(db);
    nj_db_release(db);
}

const nj_diagnostic *nj_last_error(const nj_db *db)
{
    return nj_turn_error(db ? (nj_turn *)&db->turn : NULL);
}

void nj_interrupt(nj_db *db)
{
    atomic_store(&db->host.interrupted, true);
}

nj_rewriter nj_db_rewriter(const nj_db *db, nj_program *program)
{
    return (nj_rewriter){.program = program, .disabled = db->options.disabled_rewrites, .trace = db->options.trace};
}

nj_evaluation nj_db_evaluation(nj_db *db)
{
    const nj_options *options = &db->options;
    return (nj_evaluation){.position = &db->position,
                           .explain = options->explain,
                           .bindings = options->bindings,
                           .kernels = options->kernels,
                           .wide_keys = options->wide_keys,
                           .tiny_pieces = options->tiny_pieces};
}

nj_status nj_db_take_turn(nj_db *db)
{
    if (db->is_closed) {
        nj_ctx cx = {0};
        nj_fail(&cx, NJ_INVALID, "misuse", "the database is closed");
        return nj_turn_set_error(&db->turn, &cx.error);
    }
    NJ_TRY(nj_turn_take(&db->turn));
    db->next_report = 0;
    return NJ_OK;
}

nj_status nj_db_check_ready(nj_db *db)
{
    if (!db->opened) return nj_fail(&db->cx, NJ_INVALID, "misuse", "the database did not open");
    return nj_check_interrupt(&db->cx);
}

nj_status nj_db_check_alone(nj_db *db, const char *feature)
{
    if (!db->options.team) return NJ_OK;
    nj_fail(&db->cx, NJ_INVALID, "unsupported", "%s cannot be used on several ranks", feature);
    return nj_hint(&db->cx, "Use natterjack on one machine for that.");
}

nj_status nj_db_enter(nj_db *db)
{
    NJ_TRY(nj_db_take_turn(db));
    nj_status rc = nj_db_check_ready(db);
    return rc == NJ_OK ? NJ_OK : nj_db_leave(db, rc);
}

void nj_db_locate_failure(nj_db *db)
{
    const nj_origin *rule = atomic_exchange(&db->position.rule, NULL);
    nj_diagnostic *error = &db->cx.error;
    if (!rule) return;
    if (!*error->file) nj_locate(&db->cx, rule->span);
    if (error->status != NJ_NOMEM || !rule->relation) return;
    const size_t used = strlen(error->message);
    snprintf(error->message + used, sizeof error->message - used, " while relation \"%s\" was growing", rule->relation);
}

nj_status nj_db_leave(nj_db *db, nj_status rc)
{
    /* Work that goes on after a refusal may run out of memory, and that is then the failure on record. */
    if (rc != NJ_OK && rc != NJ_INTERRUPTED && db->cx.error.status == NJ_NOMEM) rc = NJ_NOMEM;
    /* A signal that asks for an interrupt may also break a read or end the preprocessor, which is then no news. */
    if (rc != NJ_OK && rc != NJ_INTERRUPTED && nj_check_interrupt(&db->cx)) rc = NJ_INTERRUPTED;
    if (rc == NJ_INTERRUPTED) atomic_store(&db->host.interrupted, false);
    if (rc != NJ_OK) nj_db_locate_failure(db);
    rc = nj_team_conclude(&db->cx, db->options.team, rc);
    if (rc != NJ_OK) nj_turn_set_error(&db->turn, &db->cx.error);
    atomic_store_explicit(&db->position.rule, NULL, memory_order_relaxed);
    nj_turn_give(&db->turn);
    return rc;
}

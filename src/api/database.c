#include "api/database.h"

#include "base/pool.h"
#include "kernel/kernels.h"
#include "plan/extensions.h"
#include "plan/planner.h"

#include <sched.h>
#include <stdlib.h>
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
    if (!options->word_bits) options->word_bits = 64;
    if (options->word_bits != 32 && options->word_bits != 64)
        return nj_fail(&db->cx, NJ_INVALID, "bad-option", "the word size must be 32 or 64, not %u", options->word_bits);
    if (options->kernels) NJ_TRY(check_kernels(&db->cx, options->kernels));
    NJ_TRY(own_text(db, &options->kernels));
    return own_text(db, &options->disabled_rewrites);
}

nj_status nj_open(const nj_options *options, nj_db **out)
{
    const nj_options given = options ? *options : (nj_options){0};
    /* The handle is outside the memory limit, so that even a limit of one byte has somewhere to be reported. */
    nj_db *db = *out =
        given.allocator ? given.allocator(given.allocator_user, NULL, 0, sizeof *db) : malloc(sizeof *db);
    if (!db) return NJ_NOMEM;
    *db = (nj_db){.host = {.allocator = given.allocator,
                           .allocator_user = given.allocator_user,
                           .limit_bytes = given.memory_limit_bytes},
                  .cx = {.host = &db->host, .error = {.code = ""}},
                  .options = given,
                  .arena = {.cx = &db->cx}};
    NJ_TRY(adopt_options(db));
    db->opened = true;
    return NJ_OK;
}

void nj_db_unload(nj_db *db)
{
    nj_loaded *loaded = &db->loaded;
    db->position = (nj_position){0};
    nj_pool_close(&db->cx); /* first, as a functor library may have left destructors in its threads */
    nj_free(&db->cx, loaded->profile);
    NJ_VEC_CLEAR(&db->cx, loaded->snapshot);
    nj_program_clear(&loaded->program);
    nj_libraries_clear(&db->cx, &loaded->libraries);
    if (loaded->values) nj_values_free(&db->cx, loaded->values);
    *loaded = (nj_loaded){0};
}

void nj_close(nj_db *db)
{
    if (!db) return;
    nj_db_unload(db);
    nj_extensions_free(&db->cx);
    nj_arena_clear(&db->arena);
    if (db->host.allocator)
        db->host.allocator(db->host.allocator_user, db, sizeof *db, 0);
    else
        free(db);
}

const nj_diagnostic *nj_last_error(const nj_db *db)
{
    static const nj_diagnostic no_memory = {.status = NJ_NOMEM, .code = "out-of-memory", .message = "out of memory"};
    return db ? &db->cx.error : &no_memory;
}

void nj_interrupt(nj_db *db)
{
    atomic_store(&db->host.interrupted, true);
}

nj_status nj_db_enter(nj_db *db)
{
    if (!db->opened) return nj_fail(&db->cx, NJ_INVALID, "misuse", "the database did not open");
    return nj_check_interrupt(&db->cx);
}

nj_status nj_db_leave(nj_db *db, nj_status rc)
{
    /* A signal that asks for an interrupt may also break a read or end the preprocessor, which is then no news. */
    if (rc != NJ_OK && rc != NJ_INTERRUPTED && nj_check_interrupt(&db->cx)) rc = NJ_INTERRUPTED;
    if (rc == NJ_INTERRUPTED) atomic_store(&db->host.interrupted, false);
    const nj_origin *rule = atomic_exchange(&db->position.rule, NULL);
    if (rc != NJ_OK && rule && !*db->cx.error.file) nj_locate(&db->cx, rule->span);
    return rc;
}

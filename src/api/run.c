/* Runs the loaded program from files to files, and shows how that is going. */
#include "api/database.h"

#include "api/files.h"

#include <errno.h>
#include <sys/stat.h>

static nj_status check_output_directory(nj_ctx *cx, const char *path)
{
    struct stat status;
    if (!strcmp(path, "-")) return NJ_OK;
    int failure = stat(path, &status) ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    if (!failure) return NJ_OK;
    nj_fail(cx, NJ_IO, "output-directory", "cannot write to the output directory \"%s\": %s", path, strerror(failure));
    return failure == ENOENT ? nj_hint(cx, "Create it first.") : NJ_IO;
}

static nj_status run(nj_db *db, const char *fact_directory, const char *output_directory)
{
    nj_loaded *loaded = &db->loaded;
    const nj_options *options = &db->options;
    const bool runnable = loaded->runnable;
    loaded->runnable = false;
    NJ_TRY(nj_db_enter(db));
    if (!runnable) return nj_fail(&db->cx, NJ_INVALID, "misuse", "no program has been loaded since the last run");
    if (!fact_directory) fact_directory = nj_db_pragma(db, "fact-dir", ".");
    if (!output_directory) output_directory = nj_db_pragma(db, "output-dir", ".");
    NJ_TRY(check_output_directory(&db->cx, output_directory));
    if (options->profile) {
        loaded->profile = nj_alloc_zeroed(&db->cx, loaded->program.origins.count, sizeof *loaded->profile);
        if (!loaded->profile) return NJ_NOMEM;
    }
    const nj_evaluation evaluation = {
        .rewriter = &loaded->rewriter,
        .io = {.values = loaded->values,
               .fact_directory = fact_directory,
               .output_directory = output_directory,
               .printer = options->output,
               .warn = nj_db_pragma(db, "no-warn", NULL) ? NULL : options->warn,
               .warn_user = options->warn_user},
        .libraries = &loaded->libraries,
        .position = &db->position,
        .profile = loaded->profile,
        .explain = options->explain,
        .bindings = options->bindings,
        .kernels = options->kernels,
        .wide_keys = options->wide_keys,
        .tiny_pieces = options->tiny_pieces,
    };
    NJ_TRY(nj_prepare_files(&db->cx, &loaded->program, &evaluation.io));
    return nj_evaluate(&db->cx, &evaluation);
}

nj_status nj_run_batch(nj_db *db, const char *fact_directory, const char *output_directory)
{
    return nj_db_leave(db, run(db, fact_directory, output_directory));
}

nj_progress nj_get_progress(const nj_db *db)
{
    const size_t stratum = db->position.stratum, stratum_count = db->position.stratum_count;
    return (nj_progress){.stratum = NJ_MIN(stratum + 1, stratum_count),
                         .stratum_count = stratum_count,
                         .round = db->position.round,
                         .fact_count = db->position.fact_count,
                         .memory_bytes = db->host.live_bytes};
}

bool nj_get_rule_cost(const nj_db *db, size_t index, nj_rule_cost *out)
{
    const nj_loaded *loaded = &db->loaded;
    if (!loaded->profile || index >= loaded->program.origins.count) return false;
    const nj_origin *origin = &loaded->program.origins.items[index];
    const nj_rule_profile *cost = &loaded->profile[index];
    *out = (nj_rule_cost){.text = origin->text,
                          .file = origin->span.file ? origin->span.file : "",
                          .line = origin->span.line,
                          .seconds = cost->seconds,
                          .rounds = cost->rounds,
                          .rows = cost->rows,
                          .peak_bytes = cost->peak_bytes};
    return true;
}

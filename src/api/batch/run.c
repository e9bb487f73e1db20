/* Runs the loaded program from files to files. */
#include "api/database.h"

#include "api/files.h"

static nj_status run(nj_db *db, const char *state_path, const char *fact_directory, const char *output_directory)
{
    nj_loaded *loaded = &db->loaded;
    const nj_options *options = &db->options;
    const bool runnable = loaded->runnable;
    loaded->runnable = false;
    NJ_TRY(nj_db_check_ready(db));
    if (!runnable) return nj_fail(&db->cx, NJ_INVALID, "misuse", "no program has been loaded since the last run");
    if (!fact_directory) fact_directory = nj_db_pragma(db, "fact-dir", ".");
    if (!output_directory) output_directory = nj_db_pragma(db, "output-dir", ".");
    NJ_TRY(nj_check_output_directory(&db->cx, output_directory));
    if (options->profile) {
        loaded->profile = nj_alloc_zeroed(&db->cx, loaded->program.origins.count, sizeof *loaded->profile);
        if (!loaded->profile) return NJ_NOMEM;
    }
    nj_evaluation evaluation = nj_db_evaluation(db);
    evaluation.rewriter = &loaded->rewriter;
    evaluation.io = (nj_io){.values = loaded->values,
                            .fact_directory = fact_directory,
                            .output_directory = output_directory,
                            .printer = options->output,
                            .warn = nj_db_pragma(db, "no-warn", NULL) ? NULL : options->warn,
                            .warn_user = options->warn_user,
                            .team = options->team};
    evaluation.libraries = &loaded->libraries;
    evaluation.profile = loaded->profile;
    if (state_path) NJ_TRY(nj_db_check_alone(db, "saved state"));
    if (state_path) return nj_evaluate_with_state(db, &evaluation, state_path);
    NJ_TRY(nj_prepare_files(&db->cx, &loaded->program, &evaluation.io));
    return nj_evaluate(&db->cx, &evaluation);
}

nj_status nj_run_with_state(nj_db *db, const char *state_path, const char *fact_directory, const char *output_directory)
{
    NJ_TRY(nj_db_take_turn(db));
    return nj_db_leave(db, run(db, state_path, fact_directory, output_directory));
}

nj_status nj_run_batch(nj_db *db, const char *fact_directory, const char *output_directory)
{
    return nj_run_with_state(db, NULL, fact_directory, output_directory);
}

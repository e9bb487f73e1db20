/* What loading a batch program and adding rules to a live database share: options, pragmas and warnings. */
#include "api/database.h"

const char *nj_pragma(const nj_program *program, const char *name, const char *otherwise)
{
    for (size_t i = program->pragmas.count; i-- > 0;)
        if (!strcmp(program->pragmas.items[i].name, name)) return program->pragmas.items[i].value;
    return otherwise;
}

void nj_apply_load_options(nj_datalog_source *source, const nj_load_options *options)
{
    source->include_directories = options->include_directories.items;
    source->include_directory_count = options->include_directories.count;
    source->macros = options->macros.items;
    source->macro_count = options->macros.count;
    source->preprocessor = options->preprocessor;
    source->no_preprocessor = options->no_preprocessor;
    source->legacy = options->legacy;
}

static void hold_warning(void *user, const nj_diagnostic *warning)
{
    nj_held_warnings *held = user;
    if (held->status == NJ_OK) held->status = NJ_PUSH(&held->cx, held->list, *warning);
}

void nj_warnings_hold(nj_db *db, nj_held_warnings *held, nj_datalog_source *source)
{
    *held = (nj_held_warnings){.cx = {.host = &db->host}};
    source->warn = db->options.warn && !source->replay ? hold_warning : NULL;
    source->warn_user = held;
}

nj_status nj_warnings_release(nj_db *db, nj_held_warnings *held, nj_program *program, nj_status rc)
{
    if (db->options.warn && program && !nj_pragma(program, "no-warn", NULL)) {
        for (size_t i = 0; i < held->list.count; i++) db->options.warn(db->options.warn_user, &held->list.items[i]);
        program->patterns.warn = db->options.warn;
        program->patterns.warn_user = db->options.warn_user;
    }
    NJ_VEC_CLEAR(&db->cx, held->list);
    if (rc != NJ_OK || held->status == NJ_OK) return rc;
    db->cx.error = held->cx.error;
    return held->status;
}

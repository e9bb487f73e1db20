/* Takes a program from its text to its plan, and lets its pragmas stand in for options that were not given. */
#include "api/database.h"

#include "api/files.h"
#include "plan/planner.h"

#include <stdlib.h>

const char *nj_db_pragma(const nj_db *db, const char *name, const char *otherwise)
{
    return nj_pragma(&db->loaded.program, name, otherwise);
}

static nj_status read_program(nj_db *db, nj_datalog_source source)
{
    nj_held_warnings held;
    nj_warnings_hold(db, &held, &source);
    return nj_warnings_release(db, &held, &db->loaded.program, nj_datalog_load(&db->cx, &db->loaded.program, &source));
}

/* Fills `list` from `given` or, if that is empty, from every pragma of that name. */
static nj_status list_option(nj_db *db, nj_strings given, const char *pragma, nj_names *list)
{
    nj_program *program = &db->loaded.program;
    for (size_t i = 0; i < given.count; i++) {
        const char *copy = nj_arena_text(&program->arena, given.items[i], strlen(given.items[i]));
        if (!copy) return NJ_NOMEM;
        NJ_TRY(NJ_PUSH(&db->cx, *list, copy));
    }
    for (size_t i = 0; i < program->pragmas.count && !given.count; i++)
        if (!strcmp(program->pragmas.items[i].name, pragma))
            NJ_TRY(NJ_PUSH(&db->cx, *list, program->pragmas.items[i].value));
    return NJ_OK;
}

static bool lists_relation(const char *list, const char *name)
{
    const size_t name_length = strlen(name);
    while (*(list += strspn(list, ", "))) {
        size_t length = strcspn(list, ", ");
        if ((length == 1 && *list == '*') || (length == name_length && !memcmp(list, name, length))) return true;
        list += length;
    }
    return false;
}

static void mark_magic(nj_db *db, const nj_load_options *options)
{
    const char *wanted = options->magic_relations, *excluded = options->magic_exclusions;
    if (!wanted) wanted = nj_db_pragma(db, "magic-transform", "");
    if (!excluded) excluded = nj_db_pragma(db, "magic-transform-exclude", "");
    const nj_program *program = &db->loaded.program;
    for (size_t i = 0; i < program->relations.count; i++) {
        nj_decl *decl = program->relations.items[i];
        decl->is_magic =
            (decl->is_magic || lists_relation(wanted, decl->name)) && !lists_relation(excluded, decl->name);
    }
}

static nj_status load(nj_db *db, nj_datalog_source source, const nj_load_options *options)
{
    nj_loaded *loaded = &db->loaded;
    NJ_TRY(nj_db_check_ready(db));
    NJ_TRY(nj_db_use_threads(db, 0));
    NJ_TRY(nj_values_new(&db->cx, db->options.word_bits, &loaded->values));
    nj_program_init(&db->cx, &loaded->program, loaded->values);

    nj_apply_load_options(&source, options);
    loaded->is_legacy = options->legacy;
    if (options->keep_snapshot) {
        NJ_TRY(nj_text_append(&db->cx, &loaded->snapshot, source.path, strlen(source.path) + 1));
        source.journal = &loaded->snapshot;
    }
    NJ_TRY(read_program(db, source));

    NJ_TRY(nj_db_use_threads(db, strtoul(nj_db_pragma(db, "jobs", "auto"), NULL, 10)));
    NJ_TRY(list_option(db, options->library_directories, "library-dir", &loaded->libraries.directories));
    NJ_TRY(list_option(db, options->libraries, "libraries", &loaded->libraries.names));
    mark_magic(db, options);
    loaded->rewriter = nj_db_rewriter(db, &loaded->program);
    NJ_TRY(nj_plan_program(&loaded->rewriter));
    return nj_check_directives(&db->cx, &loaded->program);
}

static nj_status replace_program(nj_db *db, nj_datalog_source source, const nj_load_options *options)
{
    NJ_TRY(nj_db_take_turn(db));
    /* A snapshot may be this database's own, which must then outlive the program that it came from. */
    nj_text own = db->loaded.snapshot;
    db->loaded.snapshot = (nj_text){0};
    nj_db_unload(db);
    nj_status rc = load(db, source, options ? options : &(nj_load_options){0});
    if (rc != NJ_OK) nj_db_unload(db);
    db->loaded.runnable = rc == NJ_OK;
    NJ_VEC_CLEAR(&db->cx, own);
    return nj_db_leave(db, rc);
}

nj_status nj_load_file(nj_db *db, const char *path, const nj_load_options *options)
{
    return replace_program(db, (nj_datalog_source){.path = path}, options);
}

nj_status nj_load_text(nj_db *db, const char *name, const char *text, size_t length, const nj_load_options *options)
{
    return replace_program(db, (nj_datalog_source){.path = name, .text = length ? text : "", .text_bytes = length},
                           options);
}

const void *nj_get_snapshot(const nj_db *db, size_t *bytes)
{
    *bytes = db->loaded.snapshot.count;
    return db->loaded.snapshot.items;
}

nj_status nj_load_snapshot(nj_db *db, const void *snapshot, size_t bytes, const nj_load_options *options)
{
    const char *name = snapshot, *name_end = bytes ? memchr(name, '\0', bytes) : NULL;
    nj_datalog_source source = {.path = "", .replay = ""}; /* which is refused as cut short */
    if (name_end)
        source = (nj_datalog_source){.path = name, .replay = name_end + 1, .replay_bytes = bytes - strlen(name) - 1};
    return replace_program(db, source, options);
}

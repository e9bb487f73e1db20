#include "api/files.h"

#include "io/target.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct output_file {
    nj_file file;
    size_t position; /* among the outputs, in order of writing */
    bool exists;
    struct stat status;
} output_file;

typedef struct survey {
    nj_arena arena;
    const nj_io *io;
    NJ_VEC(output_file) outputs;
} survey;

typedef nj_status relation_visitor(survey *s, nj_decl *decl);

/* Within a stratum, all is read before anything is written. */
static nj_status visit_in_order(survey *s, const nj_program *program, relation_visitor *reads, relation_visitor *writes)
{
    for (size_t i = 0; i < program->strata.count; i++) {
        const nj_node *ids = program->strata.items[i]->children[0];
        for (uint32_t j = 0; j < ids->count; j++) NJ_TRY(reads(s, program->relations.items[ids->children[j]->arg]));
        for (uint32_t j = 0; j < ids->count; j++) NJ_TRY(writes(s, program->relations.items[ids->children[j]->arg]));
    }
    return NJ_OK;
}

static nj_status check_inputs(survey *s, nj_decl *decl)
{
    for (size_t i = 0; i < decl->inputs.count; i++)
        NJ_TRY(nj_file_describe(&s->arena, s->io, &decl->inputs.items[i], false, &(nj_file){0}));
    return NJ_OK;
}

static nj_status check_outputs(survey *s, nj_decl *decl)
{
    for (size_t i = 0; i < decl->outputs.count; i++)
        NJ_TRY(nj_file_describe(&s->arena, s->io, &decl->outputs.items[i], true, &(nj_file){0}));
    return NJ_OK;
}

nj_status nj_check_directives(nj_ctx *cx, const nj_program *program)
{
    survey s = {.arena = {.cx = cx}, .io = &(nj_io){.values = program->values}};
    nj_status rc = visit_in_order(&s, program, check_inputs, check_outputs);
    nj_arena_clear(&s.arena);
    return rc;
}

nj_status nj_check_decl_directives(nj_ctx *cx, const nj_io *io, nj_decl *decl)
{
    survey s = {.arena = {.cx = cx}, .io = io};
    nj_status rc = check_outputs(&s, decl);
    for (size_t i = 0; rc == NJ_OK && i < decl->inputs.count; i++) {
        nj_file file;
        rc = nj_file_describe(&s.arena, io, &decl->inputs.items[i], false, &file);
        if (rc == NJ_OK) nj_file_warn_of_unknown_parameters(cx, &file);
    }
    nj_arena_clear(&s.arena);
    return rc;
}

nj_status nj_check_output_directory(nj_ctx *cx, const char *path)
{
    struct stat status;
    if (!strcmp(path, "-")) return NJ_OK;
    int failure = stat(path, &status) ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    if (!failure) return NJ_OK;
    nj_fail(cx, NJ_IO, "output-directory", "cannot write to the output directory \"%s\": %s", path, strerror(failure));
    return failure == ENOENT ? nj_hint(cx, "Create it first.") : NJ_IO;
}

static const struct stat *status_of(const output_file *output)
{
    return output->exists ? &output->status : NULL;
}

static bool cannot_wait(const survey *s, const nj_file *input)
{
    struct stat status;
    if (!input->path || input->is_uri) return false;
    if (stat(input->path, &status) != 0) return true; /* reading it says what is wrong */
    for (const output_file *output = s->outputs.items; output < s->outputs.items + s->outputs.count; output++)
        if (output->exists && output->status.st_ino == status.st_ino && output->status.st_dev == status.st_dev)
            return S_ISREG(status.st_mode);
    return false;
}

static nj_status prepare_inputs(survey *s, nj_decl *decl)
{
    bool reads_now = false;
    for (size_t i = 0; i < decl->inputs.count; i++) {
        nj_file file;
        NJ_TRY(nj_file_describe(&s->arena, s->io, &decl->inputs.items[i], false, &file));
        nj_file_warn_of_unknown_parameters(s->arena.cx, &file);
        reads_now |= cannot_wait(s, &file);
    }
    return reads_now ? nj_decl_read_inputs(s->arena.cx, s->io, decl) : NJ_OK;
}

static nj_status prepare_outputs(survey *s, nj_decl *decl)
{
    for (size_t i = 0; i < decl->outputs.count; i++) {
        output_file output = {.position = s->outputs.count};
        NJ_TRY(nj_file_describe(&s->arena, s->io, &decl->outputs.items[i], true, &output.file));
        nj_file_warn_of_unknown_parameters(s->arena.cx, &output.file);
        if (!output.file.path || output.file.is_uri) continue;
        output.exists = stat(output.file.path, &output.status) == 0;
        NJ_TRY(nj_target_check(s->arena.cx, &output.file, status_of(&output)));
        NJ_TRY(NJ_ARENA_PUSH(&s->arena, s->outputs, output));
    }
    return NJ_OK;
}

static int by_path(const void *left, const void *right)
{
    const output_file *a = left, *b = right;
    int order = strcmp(a->file.path, b->file.path);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

static void warn_of_shared_files(survey *s)
{
    nj_ctx *cx = s->arena.cx;
    if (s->outputs.count) qsort(s->outputs.items, s->outputs.count, sizeof *s->outputs.items, by_path);
    for (size_t i = 1; i < s->outputs.count; i++) {
        const nj_file *earlier = &s->outputs.items[i - 1].file, *later = &s->outputs.items[i].file;
        if (strcmp(earlier->path, later->path) != 0 || !nj_target_is_replaced(later, status_of(&s->outputs.items[i])) ||
            strcmp(earlier->directive->relation, later->directive->relation) == 0)
            continue;
        nj_fail_at(cx, later->directive->span, "shared-output", "relation %s overwrites relation %s in %s",
                   later->directive->relation, earlier->directive->relation, later->path);
        nj_hint(cx, "Give each relation a file of its own.");
        nj_file_warn(cx, later);
    }
}

nj_status nj_prepare_files(nj_ctx *cx, const nj_program *program, const nj_io *io)
{
    survey s = {.arena = {.cx = cx}, .io = io};
    nj_status rc = visit_in_order(&s, program, prepare_inputs, prepare_outputs);
    if (rc == NJ_OK) warn_of_shared_files(&s);
    nj_arena_clear(&s.arena);
    return rc;
}

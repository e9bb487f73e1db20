/* A batch run that starts from the tables of the last one.
 *
 * The loaded program, planned for a batch, says which inputs are read and in what order outputs are written. Its text
 * is read once more, over the saved values, to define the live tables. The state's notes hold a digest for each
 * relation, of the program and that relation's files; a relation whose digest stands is not read again. */
#include "api/database.h"

#include "api/files.h"
#include "base/pool.h"
#include "datalog/datalog.h"
#include "io/file.h"
#include "state/batch_program.h"
#include "state/digests.h"
#include "state/image.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct source {
    nj_decl *decl;
    nj_rows rows;
    NJ_VEC(const char *) paths;
    uint64_t digest; /* 0 if there is no telling */
    uint64_t status; /* of the files, from before they were digested */
    bool has_changed;
} source;

typedef struct state_run {
    nj_db *db;
    nj_ctx *cx;
    nj_arena arena;
    nj_disk disk;
    nj_image image;
    nj_evaluation settings;
    nj_program program;
    nj_rewriter rewriter;
    nj_rule_profile *profile;
    size_t written_count;            /* of the origins, before any were added */
    NJ_VEC(const char *) read_names; /* of the relations whose inputs a batch reads */
    NJ_VEC(source) sources;
    nj_encoder digests;
} state_run;

typedef nj_status decl_visitor(state_run *r, const nj_decl *decl);

static nj_status visit_batch_relations(state_run *r, decl_visitor *visit)
{
    const nj_program *batch = &r->db->loaded.program;
    for (size_t i = 0; i < batch->strata.count; i++) {
        const nj_node *ids = batch->strata.items[i]->children[0];
        for (uint32_t j = 0; j < ids->count; j++) NJ_TRY(visit(r, batch->relations.items[ids->children[j]->arg]));
    }
    return NJ_OK;
}

static nj_status note_reading(state_run *r, const nj_decl *decl)
{
    return decl->inputs.count ? NJ_ARENA_PUSH(&r->arena, r->read_names, decl->inputs.items->relation) : NJ_OK;
}

/* ---- Inputs ---- */

static nj_status add_source(state_run *r, nj_decl *decl, uint64_t program_digest)
{
    bool is_read = false;
    for (size_t i = 0; i < r->read_names.count && decl->inputs.count && !is_read; i++)
        is_read = !strcmp(r->read_names.items[i], decl->inputs.items->relation);
    if (!is_read) decl->inputs.count = 0;
    source s = {.decl = decl, .digest = nj_mix(program_digest + is_read)};
    for (size_t i = 0; i < decl->inputs.count; i++) {
        nj_file file;
        NJ_TRY(nj_file_describe(&r->arena, &r->settings.io, &decl->inputs.items[i], false, &file));
        if (!file.path || file.format == NJ_FORMAT_SQLITE) /* whose rows may be in a log beside it */
            s.digest = 0;
        else
            NJ_TRY(NJ_ARENA_PUSH(&r->arena, s.paths, file.path));
    }
    return NJ_ARENA_PUSH(&r->arena, r->sources, s);
}

static uint64_t status_of(const source *s)
{
    uint64_t status = 1;
    for (size_t i = 0; i < s->paths.count; i++) nj_digest_file_status(s->paths.items[i], &status);
    return status;
}

static nj_status digest_source(nj_ctx *cx, void *job, size_t index)
{
    source *s = &((state_run *)job)->sources.items[index];
    s->status = status_of(s);
    for (size_t i = 0; i < s->paths.count; i++) NJ_TRY(nj_digest_file(cx, s->paths.items[i], &s->digest));
    return NJ_OK;
}

/* Leaves the program without facts, and the sources that have changed with all their rows. */
static nj_status read_inputs(state_run *r)
{
    const nj_text *snapshot = &r->db->loaded.snapshot;
    const char *text = snapshot->items + strlen(snapshot->items);
    uint64_t program_digest = XXH3_64bits(text, snapshot->count - (size_t)(text - snapshot->items));
    for (size_t id = 0; id < r->program.relations.count; id++)
        NJ_TRY(add_source(r, r->program.relations.items[id], program_digest));
    NJ_TRY(nj_parallel_for(r->cx, r->sources.count, digest_source, r));

    nj_decoder saved = nj_decoder_of(r->image.notes.items, r->image.notes.count);
    for (source *s = r->sources.items; s < r->sources.items + r->sources.count; s++) {
        s->has_changed = nj_get_word(&saved) != s->digest || !s->digest;
        if (s->has_changed) NJ_TRY(nj_decl_read_inputs(r->cx, &r->settings.io, s->decl));
        if (s->has_changed && status_of(s) != s->status) s->digest = 0; /* what was read is not what was digested */
        nj_put_word(&r->digests, s->digest);
        s->rows.arity = s->decl->facts.arity;
        NJ_TRY(nj_rows_take(r->cx, &s->rows, &s->decl->facts));
    }
    return r->digests.status;
}

/* ---- Tables ---- */

static nj_status read_program(state_run *r)
{
    const nj_loaded *loaded = &r->db->loaded;
    const char *name = loaded->snapshot.items;
    size_t name_bytes = strlen(name) + 1;
    nj_program_init(r->cx, &r->program, r->image.values);
    NJ_TRY(nj_datalog_load(r->cx, &r->program,
                           &(nj_datalog_source){.path = name,
                                                .legacy = loaded->is_legacy,
                                                .replay = name + name_bytes,
                                                .replay_bytes = loaded->snapshot.count - name_bytes}));
    r->program.patterns.warn = loaded->program.patterns.warn;
    r->program.patterns.warn_user = loaded->program.patterns.warn_user;
    r->rewriter = (nj_rewriter){.program = &r->program, .disabled = loaded->rewriter.disabled};
    r->written_count = r->program.origins.count;
    return nj_adapt_batch_program(&r->rewriter);
}

static nj_status update_tables(state_run *r)
{
    nj_live *live = r->image.live;
    nj_definition definition = {.rewriter = &r->rewriter,
                                .libraries = r->settings.libraries,
                                .profile = r->settings.profile ? &r->profile : NULL};
    NJ_TRY(nj_functors_version(r->cx, &r->program, definition.libraries, &definition.functor_version));
    NJ_TRY(nj_live_define(live, "datalog", &definition));
    for (source *s = r->sources.items; s < r->sources.items + r->sources.count; s++) {
        nj_table *table = s->has_changed && !s->decl->is_hidden ? nj_live_find(live, s->decl->name) : NULL;
        if (!table) continue;
        NJ_TRY(nj_live_stage_clear(live, table));
        NJ_TRY(nj_live_stage_rows(live, table, NJ_INSERT, &s->rows));
    }
    nj_status rc = nj_live_apply(live);
    if (rc == NJ_OK && r->profile) memcpy(r->settings.profile, r->profile, r->written_count * sizeof *r->profile);
    return rc;
}

static nj_status write_out(state_run *r, const nj_decl *decl)
{
    return nj_write_relation(r->cx, r->image.live, &r->settings.io, decl);
}

static bool is_as_saved(const state_run *r)
{
    const nj_tables *changed = nj_live_changed(r->image.live);
    for (size_t i = 0; i < changed->count; i++)
        if (changed->items[i]->gained.row_count || changed->items[i]->lost.row_count) return false;
    const nj_text *old = &r->image.notes, *now = &r->digests.bytes;
    return r->disk.size && !nj_live_count(r->image.live).computed && old->count == now->count &&
           (!now->count || !memcmp(old->items, now->items, now->count));
}

static nj_status run_from_tables(state_run *r)
{
    NJ_TRY(read_program(r));
    NJ_TRY(read_inputs(r));
    NJ_TRY(update_tables(r));
    bool must_save = !is_as_saved(r);
    nj_live_commit(r->image.live);
    NJ_TRY(visit_batch_relations(r, write_out));
    nj_image image = r->image;
    image.notes = r->digests.bytes;
    return must_save ? nj_image_save(r->cx, &r->disk, &image) : NJ_OK;
}

static void drop_tables(state_run *r)
{
    nj_live_free(r->image.live);
    nj_program_clear(&r->program);
    nj_values_free(r->cx, r->image.values);
    r->image.live = NULL;
    r->image.values = NULL;
}

static nj_status run(state_run *r, const nj_evaluation *batch, const char *path)
{
    nj_ctx *cx = r->cx;
    nj_loaded *loaded = &r->db->loaded;
    if (!loaded->snapshot.count)
        return nj_fail(cx, NJ_INVALID, "misuse", "a run with a state needs a program loaded with keep_snapshot");
    NJ_TRY(nj_disk_open(cx, path, &r->disk));
    NJ_TRY(nj_disk_read_header(cx, &r->disk, NJ_FOR_RUNS));
    NJ_TRY(nj_values_new(cx, r->db->options.word_bits, &r->image.values));
    nj_values_allow_reclaiming(r->image.values);
    r->settings.io.values = r->image.values;
    NJ_TRY(nj_live_new(cx, &r->settings, &r->image.live));
    if (r->disk.size) NJ_TRY(nj_image_load(cx, &r->disk, &r->image));

    NJ_TRY(visit_batch_relations(r, note_reading));
    NJ_TRY(nj_prepare_files(cx, &loaded->program, &batch->io));
    if (!nj_needs_whole_run(&loaded->program)) return run_from_tables(r);
    if (r->disk.size) drop_tables(r); /* the file keeps them, for a program that can use them */
    NJ_TRY(nj_evaluate(cx, batch));
    return r->disk.size ? NJ_OK : nj_image_save(cx, &r->disk, &r->image);
}

nj_status nj_evaluate_with_state(nj_db *db, const nj_evaluation *evaluation, const char *path)
{
    nj_ctx *cx = &db->cx;
    state_run r = {.db = db,
                   .cx = cx,
                   .arena = {.cx = cx},
                   .image = {.purpose = NJ_FOR_RUNS},
                   .settings = *evaluation,
                   .digests = {.cx = cx}};
    nj_status rc = run(&r, evaluation, path);
    if (rc != NJ_OK) nj_db_locate_failure(db);
    db->position.rule = NULL; /* it is about to be freed */
    drop_tables(&r);
    for (size_t i = 0; i < r.sources.count; i++) nj_rows_clear(cx, &r.sources.items[i].rows);
    nj_image_clear(cx, &r.image);
    NJ_VEC_CLEAR(cx, r.digests.bytes);
    nj_disk_close(cx, &r.disk);
    nj_arena_clear(&r.arena);
    return rc;
}

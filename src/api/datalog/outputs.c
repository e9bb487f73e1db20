/* Writes the `.output`s and `.printsize`s of a live database. */
#include "api/datalog/rulebook.h"

#include "api/files.h"
#include "cluster/files.h"

#include <inttypes.h>

nj_status nj_write_relation(nj_ctx *cx, nj_live *live, const nj_io *io, const nj_decl *decl)
{
    if (!decl->outputs.count && !decl->prints_size) return NJ_OK;
    nj_table *table = nj_live_find(live, decl->name);
    nj_snapshot snapshot = {0};
    nj_text line = {0};
    nj_status rc = decl->outputs.count ? nj_table_snapshot(cx, table, nj_table_pile(table), &snapshot) : NJ_OK;
    for (unsigned i = 0; !snapshot.run.row_count && i < decl->arity; i++) snapshot.columns[i] = i;
    for (size_t i = 0; rc == NJ_OK && i < decl->outputs.count; i++)
        rc = nj_team_write(cx, io, &decl->outputs.items[i], &snapshot.run, snapshot.columns);
    if (rc == NJ_OK && decl->prints_size)
        rc = nj_text_format(cx, &line, "%s\t%" PRIu64 "\n", decl->name, nj_table_count(table));
    if (rc == NJ_OK && line.count && io->printer.print) io->printer.print(io->printer.user, line.items, line.count);
    NJ_VEC_CLEAR(cx, line);
    nj_run_clear(cx, &snapshot.run);
    return rc;
}

nj_status nj_db_write_outputs(nj_db *db, const char *output_directory)
{
    const nj_program *program = &db->sources.module->lowest->program;
    nj_io io = nj_db_io(db);
    io.output_directory = output_directory ? output_directory : nj_pragma(program, "output-dir", ".");
    NJ_TRY(nj_check_output_directory(&db->cx, io.output_directory));
    NJ_TRY(nj_prepare_files(&db->cx, program, &io));
    for (size_t i = 0; i < program->strata.count; i++) {
        const nj_node *ids = program->strata.items[i]->children[0];
        for (uint32_t j = 0; j < ids->count; j++)
            NJ_TRY(nj_write_relation(&db->cx, db->live, &io, program->relations.items[ids->children[j]->arg]));
    }
    return NJ_OK;
}

nj_status nj_write_outputs(nj_db *db, const char *output_directory)
{
    NJ_TRY(nj_db_begin_read(db));
    return nj_db_end_read(db, nj_db_write_outputs(db, output_directory));
}

#include "io/file.h"

#include <inttypes.h>
#include <sys/stat.h>

static bool may_be_cut(const nj_file *file)
{
    struct stat status;
    return file->format == NJ_FORMAT_TEXT && file->directive->arity && file->path && stat(file->path, &status) == 0 &&
           S_ISREG(status.st_mode);
}

static nj_status read_file(nj_ctx *cx, const nj_input *input)
{
    if (input->file->io->share && !may_be_cut(input->file)) return NJ_OK;
    if (input->file->format == NJ_FORMAT_JSON) return nj_read_json(cx, input);
    return input->file->format == NJ_FORMAT_SQLITE ? nj_read_sqlite(cx, input) : nj_read_text(cx, input);
}

nj_status nj_io_read(nj_ctx *cx, const nj_io *io, const nj_directive *directive, const unsigned *kept,
                     unsigned kept_count, nj_rows *rows)
{
    nj_arena arena = {.cx = cx};
    nj_file file;
    nj_status rc = nj_file_describe(&arena, io, directive, false, &file);
    if (rc == NJ_OK) rc = read_file(cx, &(nj_input){&file, kept, kept_count, rows});
    nj_arena_clear(&arena);
    return rc;
}

static nj_status print_size(nj_arena *arena, const nj_output *output)
{
    const nj_printer *printer = &output->file->io->printer;
    const char *line = nj_arena_format(arena, "%s\t%" PRIu64 "\n", output->file->name, output->slabs->row_count);
    if (!line) return NJ_NOMEM;
    if (printer->print) printer->print(printer->user, line, strlen(line));
    return NJ_OK;
}

static nj_status write_file(nj_arena *arena, const nj_output *output)
{
    switch (output->file->format) {
    case NJ_FORMAT_JSON: return nj_write_json(arena->cx, output);
    case NJ_FORMAT_SQLITE: return nj_write_sqlite(arena->cx, output);
    case NJ_FORMAT_SIZE: return print_size(arena, output);
    default: return nj_write_text(arena->cx, output);
    }
}

nj_status nj_io_write_slabs(nj_ctx *cx, const nj_io *io, const nj_directive *directive, const nj_slabs *slabs)
{
    nj_arena arena = {.cx = cx};
    nj_file file;
    nj_status rc = nj_file_describe(&arena, io, directive, true, &file);
    if (rc == NJ_OK) rc = write_file(&arena, &(nj_output){&file, slabs});
    nj_arena_clear(&arena);
    return rc;
}

typedef struct only_slab {
    const nj_run *run;
    const unsigned *columns;
} only_slab;

static nj_status give_only_slab(nj_ctx *cx, void *user, const nj_run **run, const unsigned **columns)
{
    (void)cx;
    *run = ((const only_slab *)user)->run;
    *columns = ((const only_slab *)user)->columns;
    return NJ_OK;
}

nj_status nj_io_write(nj_ctx *cx, const nj_io *io, const nj_directive *directive, const nj_run *run,
                      const unsigned *columns)
{
    return nj_io_write_slabs(cx, io, directive,
                             &(nj_slabs){run->row_count, 1, give_only_slab, &(only_slab){run, columns}});
}

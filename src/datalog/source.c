#include "datalog/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_BYTES = 16 * 1024 };

static nj_status fail_to_read(nj_ctx *cx, const char *what)
{
    return nj_fail(cx, NJ_IO, "cannot-read", "cannot read \"%s\": %s", what, strerror(errno));
}

static nj_status refuse_size(nj_ctx *cx, const char *what)
{
    nj_fail(cx, NJ_INVALID, "too-long", "\"%s\" has more than %d GiB of program text", what,
            NJ_MAX_PROGRAM_BYTES >> 30);
    return nj_hint(cx, "Put its facts in fact files, and read them with .input.");
}

nj_status nj_source_drain(nj_ctx *cx, int descriptor, const char *what, nj_text *text)
{
    for (;;) {
        NJ_TRY(nj_check_interrupt(cx));
        if (text->count > NJ_MAX_PROGRAM_BYTES) return refuse_size(cx, what);
        NJ_TRY(NJ_RESERVE(cx, *text, text->count + READ_BYTES));
        ssize_t got = read(descriptor, text->items + text->count, text->capacity - text->count - 1);
        if (got < 0 && errno == EINTR) continue;
        if (got < 0) return fail_to_read(cx, what);
        bool is_binary = memchr(text->items + text->count, '\0', (size_t)got); /* and so perhaps endless */
        text->count += (size_t)got;
        text->items[text->count] = '\0';
        if (!got || is_binary) return NJ_OK;
    }
}

static nj_status adopt(nj_loader *loader, const char *path, const char *bytes, size_t length, nj_source_file *out)
{
    if (length > NJ_MAX_PROGRAM_BYTES) return refuse_size(loader->cx, path);
    if (length >= 3 && !memcmp(bytes, "\xEF\xBB\xBF", 3)) {
        bytes += 3;
        length -= 3;
    }
    if (memchr(bytes, '\0', length)) {
        nj_fail_at(loader->cx, (nj_span){.file = path, .line = 1}, "encoding",
                   "the program holds NUL bytes, so it is UTF-16 or is not text");
        return nj_hint(loader->cx, "Save it as UTF-8.");
    }
    out->path = nj_arena_text(&loader->program->arena, path, strlen(path));
    out->text = nj_arena_text(&loader->program->arena, bytes, length);
    return out->path && out->text ? NJ_OK : NJ_NOMEM;
}

bool nj_source_is_file(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode);
}

nj_status nj_source_read(nj_loader *loader, const char *path, nj_source_file *out)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return fail_to_read(loader->cx, path);
    nj_text text = {0};
    nj_status rc = nj_source_drain(loader->cx, descriptor, path, &text);
    close(descriptor);
    if (rc == NJ_OK) rc = adopt(loader, path, text.items, text.count, out);
    out->is_on_disk = nj_source_is_file(path);
    NJ_VEC_CLEAR(loader->cx, text);
    return rc;
}

nj_status nj_source_main(nj_loader *loader, nj_source_file *out)
{
    const nj_datalog_source *source = loader->source;
    const char *name = source->path ? source->path : "program.dl";
    *out = (nj_source_file){0};
    if (source->text || source->replay)
        NJ_TRY(adopt(loader, name, source->text ? source->text : "", source->text_bytes, out));
    else
        NJ_TRY(nj_source_read(loader, name, out));
    return nj_source_journal(loader, false, &out->text);
}

/* An entry is "+" and the answer, or "-" for none, and then a NUL. */
nj_status nj_source_journal(nj_loader *loader, bool is_optional, const char **answer)
{
    const nj_datalog_source *source = loader->source;
    if (source->replay) {
        const char *entry = source->replay + loader->replayed_bytes;
        const char *end = memchr(entry, '\0', source->replay_bytes - loader->replayed_bytes);
        if (!end || (*entry != '+' && !(is_optional && *entry == '-')))
            return nj_fail(loader->cx, NJ_INVALID, "bad-snapshot", "the program's snapshot is damaged");
        loader->replayed_bytes += (size_t)(end + 1 - entry);
        *answer = NULL;
        if (*entry == '+' && !(*answer = nj_arena_copy(&loader->program->arena, entry + 1, (size_t)(end - entry))))
            return NJ_NOMEM;
    }
    if (!source->journal) return NJ_OK;
    const char *text = *answer ? *answer : "";
    NJ_TRY(nj_text_append(loader->cx, source->journal, *answer ? "+" : "-", 1));
    return nj_text_append(loader->cx, source->journal, text, strlen(text) + 1);
}

const char *nj_source_line(const char *text, uint32_t line)
{
    for (; text && line > 1; line--)
        if ((text = strchr(text, '\n'))) text++;
    return line ? text : NULL;
}

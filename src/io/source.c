#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { GZIP_MAGIC_BYTES = 2, COMPRESSED_BYTES = 64 * 1024, SNIFFED_BYTES = 256, LONGEST_ROW_BYTES = 256 << 20 };

/* With a negative offset it reads on from where the descriptor is. Stops short only at the end of the file. */
static nj_status read_fully(nj_ctx *cx, const nj_source *source, off_t offset, nj_text *out, size_t total)
{
    NJ_TRY(NJ_RESERVE(cx, *out, total));
    while (out->count < total) {
        char *next = out->items + out->count;
        ssize_t got = offset < 0 ? read(source->descriptor, next, total - out->count)
                                 : pread(source->descriptor, next, total - out->count, offset + (off_t)out->count);
        if (got == 0) break;
        if (got < 0 && errno != EINTR) return nj_file_fail(cx, source->file, "read", strerror(errno));
        NJ_TRY(nj_check_interrupt(cx));
        if (got > 0) out->count += (size_t)got;
    }
    return NJ_OK;
}

static nj_status read_on(nj_ctx *cx, nj_source *source, nj_text *out, size_t total)
{
    if (!source->drained) NJ_TRY(read_fully(cx, source, -1, out, total));
    source->drained = out->count < total;
    return NJ_OK;
}

static nj_status read_raw(nj_ctx *cx, nj_source *source, size_t bytes)
{
    source->raw.count = 0;
    NJ_TRY(read_on(cx, source, &source->raw, bytes));
    source->unread = (nj_slice){source->raw.items, source->raw.count};
    return NJ_OK;
}

static void note_standard_input(nj_ctx *cx, const nj_source *source)
{
    const nj_file *file = source->file;
    if (!atomic_exchange(&cx->host->has_read_standard_input, true) || source->unread.length || !file->io) return;
    nj_fail_at(cx, file->directive->span, "shared-input",
               "an earlier input has taken all of standard input, and left none%s", nj_file_purpose(file).text);
    nj_hint(cx, "Only one input can be standard input. Put the others in files.");
    nj_file_warn(cx, file);
}

nj_status nj_source_open(nj_ctx *cx, const nj_file *file, nj_source *source)
{
    *source =
        (nj_source){.file = file, .descriptor = file->path ? open(file->path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO};
    if (source->descriptor < 0) {
        bool is_absent = errno == ENOENT;
        source->ended = source->drained = is_absent && file->may_be_absent;
        if (source->ended) return NJ_OK;
        nj_file_fail(cx, file, "open", strerror(errno));
        if (!is_absent || !file->directive->relation) return NJ_IO;
        return nj_hint(cx, "Name the folder of the fact files with -F, or this file with filename=\"...\".");
    }
    NJ_TRY(read_raw(cx, source, GZIP_MAGIC_BYTES));
    if (!file->path) note_standard_input(cx, source);
    if (nj_is_gzip(source->unread)) return nj_inflater_new(cx, file, &source->inflater);
    struct stat status;
    if (file->path && fstat(source->descriptor, &status) == 0 && S_ISREG(status.st_mode))
        source->size = (uint64_t)status.st_size;
    return NJ_OK;
}

void nj_source_close(nj_ctx *cx, nj_source *source)
{
    if (source->file->path && source->descriptor >= 0) close(source->descriptor);
    nj_inflater_free(cx, source->inflater);
    NJ_VEC_CLEAR(cx, source->raw);
}

static nj_status fill_plain(nj_ctx *cx, nj_source *source, nj_text *out, size_t total)
{
    NJ_TRY(nj_text_append(cx, out, source->unread.text, source->unread.length));
    source->unread.length = 0;
    NJ_TRY(read_on(cx, source, out, total));
    source->ended = source->drained;
    return NJ_OK;
}

static nj_status fill_inflated(nj_ctx *cx, nj_source *source, nj_text *out, size_t total)
{
    while (out->count < total && !source->ended) {
        if (!source->unread.length) NJ_TRY(read_raw(cx, source, COMPRESSED_BYTES));
        size_t before = out->count, input_bytes = source->unread.length;
        NJ_TRY(nj_inflate(cx, source->inflater, &source->unread, out, total));
        source->ended = !input_bytes && out->count == before;
    }
    return NJ_OK;
}

static bool begins_with(nj_slice text, const char *start)
{
    return text.length >= strlen(start) && memcmp(text.text, start, strlen(start)) == 0;
}

const char *nj_foreign_encoding(nj_slice start)
{
    if (begins_with(start, "PK\x03\x04")) return "a zip archive or a spreadsheet";
    if (begins_with(start, "\xFF\xFE") || begins_with(start, "\xFE\xFF")) return "UTF-16";
    if (begins_with(start, "SQLite format 3") && start.length > 15 && !start.text[15]) return "an SQLite database";
    /* In UTF-16, one half of each tab, newline, digit and Latin letter is zero. */
    size_t sniffed = NJ_MIN(start.length, SNIFFED_BYTES), zeros = 0;
    for (size_t i = 0; i < sniffed; i++) zeros += !start.text[i];
    return !zeros ? NULL : zeros > 1 && 8 * zeros > sniffed ? "UTF-16" : "binary data, as it has a NUL byte";
}

static nj_status check_start(nj_ctx *cx, const nj_source *source, nj_text *text)
{
    nj_slice start = {text->items, text->count};
    const char *encoding = nj_foreign_encoding(start);
    if (encoding) {
        nj_fail_at(cx, (nj_span){.file = nj_file_label(source->file), .line = 1}, "bad-encoding",
                   "the file%s is not UTF-8 text: it looks like %s", nj_file_purpose(source->file).text, encoding);
        if (!source->file->directive->relation && !strstr(encoding, "UTF")) return NJ_INVALID;
        return nj_hint(cx, "%s",
                       strstr(encoding, "UTF")      ? "Save it as UTF-8, as with: iconv -f UTF-16 -t UTF-8"
                       : strstr(encoding, "SQLite") ? "Add IO=sqlite to the .input."
                       : strstr(encoding, "NUL")    ? "If it is text, remove such bytes, as with: tr -d '\\000'"
                                                    : "Save the table as tab-separated text.");
    }
    if (begins_with(start, NJ_BYTE_ORDER_MARK)) {
        text->count -= strlen(NJ_BYTE_ORDER_MARK);
        memmove(text->items, text->items + strlen(NJ_BYTE_ORDER_MARK), text->count);
    }
    return NJ_OK;
}

static nj_status check_unfinished_row(nj_ctx *cx, const nj_source *source, const nj_text *held)
{
    if (held->count < LONGEST_ROW_BYTES) return NJ_OK;
    nj_fail(cx, NJ_IO, "too-long", "cannot read \"%s\"%s: it has a row of more than %d MiB",
            nj_file_label(source->file), nj_file_purpose(source->file).text, LONGEST_ROW_BYTES >> 20);
    return nj_hint(cx, "Look for a quote that is left open, or for lines that do not end with LF.");
}

nj_status nj_source_fill(nj_ctx *cx, nj_source *source, nj_text *out, size_t total)
{
    NJ_TRY(check_unfinished_row(cx, source, out));
    bool is_start = source->offset == 0;
    size_t before = out->count;
    if (is_start) total = NJ_MAX(total, SNIFFED_BYTES);
    NJ_TRY(NJ_RESERVE(cx, *out, total));
    NJ_TRY(source->inflater ? fill_inflated(cx, source, out, total) : fill_plain(cx, source, out, total));
    source->offset += out->count - before;
    return is_start ? check_start(cx, source, out) : NJ_OK;
}

nj_status nj_source_fill_at(nj_ctx *cx, const nj_source *source, uint64_t offset, nj_text *out, size_t total)
{
    NJ_TRY(check_unfinished_row(cx, source, out));
    return read_fully(cx, source, (off_t)offset, out, total);
}

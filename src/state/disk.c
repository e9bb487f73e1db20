#include "state/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MAGIC_BYTES = 16,
    WORD_BYTES = 8,
    FRAME_BYTES = 128 << 10, /* one is checked and decoded within the second-level cache */
    PENDING_BYTES = 64 << 10 /* smaller frames are gathered into one write */
};

/* The words of the header, after the magic. Every format keeps the first and the last. */
enum { FORMAT_WORD, USE_WORD, SALT_WORD, IMAGE_END_WORD, SEALED_END_WORD, CHECKSUM_WORD };

static const char magic[] = "Natterjack state";

static nj_status fail(nj_ctx *cx, const nj_disk *disk, const char *action)
{
    return nj_fail(cx, NJ_IO, "state-io", "cannot %s \"%s\": %s", action, disk->name.items, strerror(errno));
}

nj_status nj_disk_damaged(nj_ctx *cx, const nj_disk *disk, const char *format, ...)
{
    char reason[sizeof cx->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    nj_fail(cx, NJ_INVALID, "state-damaged", "the saved state \"%s\" is damaged: %s", disk->name.items, reason);
    return nj_hint(cx, disk->header.purpose == NJ_FOR_RUNS ? "Delete it, and the next run will compute everything."
                                                           : "Restore it from a copy, or delete it to start afresh.");
}

static nj_status read_at(nj_ctx *cx, const nj_disk *disk, uint64_t at, void *out, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t got = pread(disk->descriptor, (char *)out + done, length - done, (off_t)(at + done));
        if (got < 0 && errno != EINTR) return fail(cx, disk, "read");
        if (!got) return nj_disk_damaged(cx, disk, "it is cut short at byte %" PRIu64, at + done);
        if (got > 0) done += (size_t)got;
    }
    return NJ_OK;
}

static bool write_at(int descriptor, uint64_t at, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = pwrite(descriptor, (const char *)bytes + done, length - done, (off_t)(at + done));
        if (written < 0 && errno != EINTR) return false;
        if (written > 0) done += (size_t)written;
    }
    return true;
}

/* ---- Opening ---- */

bool nj_disk_is_at(const nj_disk *disk, const char *path)
{
    struct stat own, other;
    return disk->is_open && !fstat(disk->descriptor, &own) && !stat(path, &other) && own.st_ino == other.st_ino &&
           own.st_dev == other.st_dev;
}

static nj_status open_and_lock(nj_ctx *cx, nj_disk *disk)
{
    const char *name = disk->name.items;
    const int flags = O_CLOEXEC | O_NONBLOCK; /* so that a pipe is refused rather than waited for */
    disk->descriptor = open(name, O_RDWR | flags);
    bool is_absent = disk->descriptor < 0 && errno == ENOENT;
    disk->read_only_reason = disk->descriptor < 0 && (errno == EACCES || errno == EROFS) ? errno : 0;
    if (is_absent) disk->descriptor = open(name, O_RDWR | O_CREAT | flags, 0666);
    if (disk->read_only_reason) disk->descriptor = open(name, O_RDONLY | flags);
    if (disk->descriptor < 0) return fail(cx, disk, is_absent ? "create" : "open");
    disk->is_open = true;

    struct stat status;
    if (flock(disk->descriptor, (disk->read_only_reason ? LOCK_SH : LOCK_EX) | LOCK_NB)) {
        if (errno != EWOULDBLOCK) return fail(cx, disk, "lock");
        nj_fail(cx, NJ_IO, "state-locked", "\"%s\" is in use by another writer", name);
        return nj_hint(cx, "Close it there first.");
    }
    if (fstat(disk->descriptor, &status)) return fail(cx, disk, "open");
    if (!S_ISREG(status.st_mode)) return nj_fail(cx, NJ_INVALID, "not-a-state", "\"%s\" is not a regular file", name);
    disk->size = (uint64_t)status.st_size;
    disk->is_created = is_absent && !disk->size;
    return NJ_OK;
}

nj_status nj_disk_open(nj_ctx *cx, const char *path, nj_disk *disk)
{
    *disk = (nj_disk){0};
    NJ_TRY(nj_text_format(cx, &disk->name, "%s", path));
    /* A writer may have replaced the file, and let go of the old one, between the opening and the lock. */
    while (!nj_disk_is_at(disk, path)) {
        if (disk->is_open) close(disk->descriptor);
        disk->is_open = disk->is_created = false;
        NJ_TRY(nj_check_interrupt(cx));
        NJ_TRY(open_and_lock(cx, disk));
    }
    char resolved[PATH_MAX];
    if (!realpath(path, resolved)) return fail(cx, disk, "open");
    int folder_length = (int)(strrchr(resolved, '/') + 1 - resolved);
    NJ_TRY(nj_text_format(cx, &disk->path, "%s", resolved));
    NJ_TRY(nj_text_format(cx, &disk->folder, "%.*s", folder_length, resolved));
    return nj_text_format(cx, &disk->spare_path, "%s.%s.natterjack-new", disk->folder.items, resolved + folder_length);
}

static char *word_at(char *header, unsigned word)
{
    return header + MAGIC_BYTES + (size_t)word * WORD_BYTES;
}

static bool write_header(int descriptor, const nj_header *header)
{
    char bytes[NJ_HEADER_BYTES];
    memcpy(bytes, magic, MAGIC_BYTES);
    nj_write_word(word_at(bytes, FORMAT_WORD), NJ_STATE_FORMAT);
    nj_write_word(word_at(bytes, USE_WORD), header->word_bits << 8 | header->purpose);
    nj_write_word(word_at(bytes, SALT_WORD), header->salt);
    nj_write_word(word_at(bytes, IMAGE_END_WORD), header->image_end);
    nj_write_word(word_at(bytes, SEALED_END_WORD), header->sealed_end);
    nj_write_word(word_at(bytes, CHECKSUM_WORD), XXH3_64bits(bytes, sizeof bytes - WORD_BYTES));
    return write_at(descriptor, 0, bytes, sizeof bytes);
}

/* Only what is on the disk already may be sealed. The header lies within one sector, so it is never torn. */
static bool seal(nj_disk *disk)
{
    if (disk->header.sealed_end >= disk->log_end) return true;
    disk->header.sealed_end = disk->log_end;
    return write_header(disk->descriptor, &disk->header);
}

void nj_disk_close(nj_ctx *cx, nj_disk *disk)
{
    const char *path = disk->path.count ? disk->path.items : disk->name.items;
    if (disk->is_created && nj_disk_is_at(disk, path)) unlink(path);
    if (disk->is_open && !disk->read_only_reason && !disk->is_in_doubt) seal(disk); /* the log is whole without it */
    if (disk->is_open) close(disk->descriptor);
    NJ_VEC_CLEAR(cx, disk->name);
    NJ_VEC_CLEAR(cx, disk->path);
    NJ_VEC_CLEAR(cx, disk->folder);
    NJ_VEC_CLEAR(cx, disk->spare_path);
    *disk = (nj_disk){0};
}

void nj_disk_after_fork(nj_disk *disk)
{
    if (!disk->is_open) return;
    close(disk->descriptor);
    disk->descriptor = -1;
    disk->read_only_reason = EBADF;
    disk->is_parents = true;
}

static nj_status check_purpose(nj_ctx *cx, const nj_disk *disk, nj_purpose wanted)
{
    if (disk->header.purpose == wanted) return NJ_OK;
    nj_fail(cx, NJ_INVALID, "state-mismatch", "\"%s\" holds %s", disk->name.items,
            wanted == NJ_FOR_RUNS ? "a database, which a run would overwrite"
                                  : "the state of a batch run, not a database");
    return nj_hint(cx, wanted == NJ_FOR_RUNS ? "Open it with --db, or name another file."
                                             : "Use it with --state, or name another file.");
}

nj_status nj_disk_read_header(nj_ctx *cx, nj_disk *disk, nj_purpose purpose)
{
    char bytes[NJ_HEADER_BYTES];
    if (!disk->size) return NJ_OK;
    NJ_TRY(read_at(cx, disk, 0, bytes, NJ_MIN(disk->size, sizeof bytes)));
    if (memcmp(bytes, magic, NJ_MIN(disk->size, MAGIC_BYTES)) != 0)
        return nj_fail(cx, NJ_INVALID, "not-a-state",
                       "\"%s\" is not a saved state of Natterjack, or its start is damaged", disk->name.items);
    if (disk->size < sizeof bytes) return nj_disk_damaged(cx, disk, "it is cut short in its header");
    if (nj_read_word(word_at(bytes, CHECKSUM_WORD)) != XXH3_64bits(bytes, sizeof bytes - WORD_BYTES))
        return nj_disk_damaged(cx, disk, "the checksum of its header is wrong");
    uint64_t format = nj_read_word(word_at(bytes, FORMAT_WORD)), use = nj_read_word(word_at(bytes, USE_WORD));
    if (format != NJ_STATE_FORMAT) {
        nj_fail(cx, NJ_INVALID, "state-version", "\"%s\" has format %" PRIu64 ", and this version reads only format %d",
                disk->name.items, format, NJ_STATE_FORMAT);
        return nj_hint(cx, "Open it with the version of Natterjack that wrote it, or a later one.");
    }
    nj_header *header = &disk->header;
    *header = (nj_header){(nj_purpose)(use & 0xFF), (unsigned)(use >> 8), nj_read_word(word_at(bytes, SALT_WORD)),
                          nj_read_word(word_at(bytes, IMAGE_END_WORD)), nj_read_word(word_at(bytes, SEALED_END_WORD))};
    NJ_TRY(check_purpose(cx, disk, purpose));
    if (header->image_end <= sizeof bytes || header->sealed_end < header->image_end)
        return nj_disk_damaged(cx, disk, "its header makes no sense");
    if (disk->size < header->sealed_end)
        return nj_disk_damaged(cx, disk, "it is cut short, to %" PRIu64 " of %" PRIu64 " bytes", disk->size,
                               header->sealed_end);
    if (!disk->read_only_reason) unlink(disk->spare_path.items); /* which a crash may have left */
    return NJ_OK;
}

/* ---- Frames ---- */

static uint64_t checksum_of(const nj_header *header, const nj_frame *frame, const void *bytes)
{
    char words[5][WORD_BYTES];
    const uint64_t parts[] = {header->salt, frame->start, frame->kind, frame->length,
                              XXH3_64bits(bytes, frame->length)};
    for (size_t i = 0; i < NJ_COUNT(parts); i++) nj_write_word(words[i], parts[i]);
    return XXH3_64bits(words, sizeof words);
}

static void put_frame_header(nj_encoder *out, const nj_header *header, nj_frame frame, const void *bytes)
{
    nj_put_word(out, frame.kind);
    nj_put_word(out, frame.length);
    nj_put_word(out, checksum_of(header, &frame, bytes));
}

nj_status nj_frame_find(nj_ctx *cx, const nj_disk *disk, uint64_t start, uint64_t end, nj_frame *out)
{
    char words[3][WORD_BYTES];
    if (end - start >= sizeof words) {
        NJ_TRY(read_at(cx, disk, start, words, sizeof words));
        *out = (nj_frame){nj_read_word(words[0]), start, nj_read_word(words[1]), nj_read_word(words[2])};
        if (out->length <= end - start - sizeof words) return NJ_OK;
    }
    return nj_disk_damaged(cx, disk, "a length is wrong at byte %" PRIu64 " or before it", start);
}

nj_status nj_frame_read(nj_ctx *cx, const nj_disk *disk, const nj_frame *frame, void *out)
{
    NJ_TRY(read_at(cx, disk, frame->start + NJ_FRAME_HEADER_BYTES, out, frame->length));
    if (checksum_of(&disk->header, frame, out) == frame->checksum) return NJ_OK;
    return nj_disk_damaged(cx, disk, "the checksum of bytes %" PRIu64 " to %" PRIu64 " is wrong", frame->start,
                           nj_frame_end(frame) - 1);
}

nj_status nj_frame_load(nj_ctx *cx, const nj_disk *disk, const nj_frame *frame, nj_text *out)
{
    NJ_TRY(NJ_RESERVE(cx, *out, frame->length + 1));
    out->items[out->count = frame->length] = '\0';
    return nj_frame_read(cx, disk, frame, out->items);
}

nj_status nj_frame_verdict(nj_ctx *cx, const nj_disk *disk, const nj_frame *frame, const nj_decoder *in, nj_status rc)
{
    if (rc != NJ_INVALID && (rc != NJ_OK || (!in->failed && !nj_decoder_has_more(in)))) return rc;
    return nj_disk_damaged(cx, disk, "what starts at byte %" PRIu64 " makes no sense", frame->start);
}

/* ---- Writing ---- */

static nj_status check_writable(nj_ctx *cx, const nj_disk *disk)
{
    if (disk->is_parents)
        return nj_fail(cx, NJ_IO, "state-locked", "cannot write \"%s\": it belongs to the process that forked this one",
                       disk->name.items);
    errno = disk->read_only_reason;
    if (errno) return fail(cx, disk, "write");
    if (!nj_disk_is_at(disk, disk->path.items))
        return nj_fail(cx, NJ_IO, "state-io",
                       "cannot write \"%s\": it has been moved, deleted or replaced since it was opened",
                       disk->name.items);
    if (!disk->is_in_doubt) return NJ_OK;
    nj_fail(cx, NJ_IO, "state-io", "cannot write \"%s\": an earlier write failed and could not be undone",
            disk->name.items);
    return nj_hint(cx, "Open it again to see whether it has that commit.");
}

static bool cut_to_log(nj_disk *disk)
{
    if (ftruncate(disk->descriptor, (off_t)disk->log_end) || fdatasync(disk->descriptor)) return false;
    disk->size = disk->log_end;
    return true;
}

nj_status nj_disk_adopt_log(nj_ctx *cx, nj_disk *disk, uint64_t log_end)
{
    disk->log_end = log_end;
    if (disk->read_only_reason || disk->size == disk->header.sealed_end) return NJ_OK;
    disk->is_in_doubt = !cut_to_log(disk);
    return disk->is_in_doubt ? fail(cx, disk, "write") : NJ_OK;
}

nj_status nj_disk_append(nj_ctx *cx, nj_disk *disk, const nj_text *commit)
{
    NJ_TRY(check_writable(cx, disk));
    nj_frame frame = {.kind = NJ_FRAME_COMMIT, .start = disk->log_end, .length = commit->count};
    nj_encoder out = {.cx = cx};
    put_frame_header(&out, &disk->header, frame, commit->items);
    nj_put_bytes(&out, commit->items, commit->count);
    nj_status rc = out.status;
    if (rc == NJ_OK && !(write_at(disk->descriptor, frame.start, out.bytes.items, out.bytes.count) && seal(disk) &&
                         !fdatasync(disk->descriptor))) {
        rc = fail(cx, disk, "write");
        disk->is_in_doubt = !cut_to_log(disk);
    }
    if (rc == NJ_OK) disk->size = disk->log_end = nj_frame_end(&frame);
    NJ_VEC_CLEAR(cx, out.bytes);
    return rc;
}

nj_status nj_image_begin(nj_ctx *cx, nj_disk *disk, nj_purpose purpose, unsigned word_bits, nj_image_writer *writer)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t salt = nj_mix(disk->header.salt + nj_mix((uint64_t)now.tv_sec) + (uint64_t)now.tv_nsec);
    *writer = (nj_image_writer){.disk = disk,
                                .header = {.purpose = purpose, .word_bits = word_bits, .salt = salt},
                                .descriptor = -1,
                                .frame = {.cx = cx},
                                .pending = {.cx = cx},
                                .written_bytes = NJ_HEADER_BYTES};
    NJ_TRY(check_writable(cx, disk));
    struct stat old;
    unlink(disk->spare_path.items);
    writer->descriptor = open(disk->spare_path.items, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (writer->descriptor < 0) return fail(cx, disk, "create a file beside");
    if (flock(writer->descriptor, LOCK_EX | LOCK_NB) || fstat(disk->descriptor, &old)) return fail(cx, disk, "write");
    /* Only root may give a file away, and some file systems have no permissions. */
    if (fchown(writer->descriptor, old.st_uid, old.st_gid) && fchown(writer->descriptor, (uid_t)-1, old.st_gid))
        old.st_mode &= ~(mode_t)S_IRWXG;
    (void)fchmod(writer->descriptor, old.st_mode & 0777);
    return NJ_OK;
}

static nj_status write_out(nj_image_writer *writer, const void *bytes, size_t length)
{
    if (!write_at(writer->descriptor, writer->written_bytes, bytes, length))
        return fail(writer->frame.cx, writer->disk, "write");
    writer->written_bytes += length;
    return nj_check_interrupt(writer->frame.cx);
}

static nj_status flush(nj_image_writer *writer)
{
    size_t length = writer->pending.bytes.count;
    writer->pending.bytes.count = 0;
    NJ_TRY(writer->pending.status);
    return write_out(writer, writer->pending.bytes.items, length);
}

nj_status nj_image_add(nj_image_writer *writer, nj_frame_kind kind, const void *bytes, size_t length)
{
    nj_encoder *pending = &writer->pending;
    nj_frame frame = {.kind = kind, .start = writer->written_bytes + pending->bytes.count, .length = length};
    put_frame_header(pending, &writer->header, frame, bytes);
    if (pending->bytes.count + length > PENDING_BYTES) {
        NJ_TRY(flush(writer));
        return write_out(writer, bytes, length);
    }
    nj_put_bytes(pending, bytes, length);
    return pending->status;
}

nj_status nj_image_emit(nj_image_writer *writer, nj_frame_kind kind)
{
    size_t length = writer->frame.bytes.count;
    writer->frame.bytes.count = 0;
    NJ_TRY(writer->frame.status);
    return length ? nj_image_add(writer, kind, writer->frame.bytes.items, length) : NJ_OK;
}

nj_status nj_image_emit_if_full(nj_image_writer *writer, nj_frame_kind kind)
{
    bool is_full = writer->frame.bytes.count >= nj_piece_size(writer->frame.cx, FRAME_BYTES, 1);
    return is_full ? nj_image_emit(writer, kind) : writer->frame.status;
}

static nj_status put_in_place(nj_ctx *cx, nj_image_writer *writer, int folder)
{
    nj_disk *disk = writer->disk;
    writer->header.image_end = writer->header.sealed_end = writer->written_bytes;
    if (folder < 0 || !write_header(writer->descriptor, &writer->header) || fsync(writer->descriptor) ||
        rename(disk->spare_path.items, disk->path.items))
        return fail(cx, disk, "write");
    close(disk->descriptor);
    disk->descriptor = writer->descriptor;
    writer->descriptor = -1;
    disk->header = writer->header;
    disk->size = disk->log_end = writer->written_bytes;
    disk->is_created = false;
    disk->is_in_doubt = fsync(folder) && errno != EINVAL; /* which means that the file system has no need of it */
    return disk->is_in_doubt ? fail(cx, disk, "write the folder of") : NJ_OK;
}

nj_status nj_image_end(nj_image_writer *writer, nj_status rc)
{
    nj_ctx *cx = writer->frame.cx;
    if (rc == NJ_OK) rc = flush(writer);
    if (rc == NJ_OK) {
        int folder = open(writer->disk->folder.items, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        rc = put_in_place(cx, writer, folder);
        if (folder >= 0) close(folder);
    }
    if (writer->descriptor >= 0) {
        unlink(writer->disk->spare_path.items);
        close(writer->descriptor);
    }
    NJ_VEC_CLEAR(cx, writer->frame.bytes);
    NJ_VEC_CLEAR(cx, writer->pending.bytes);
    return rc;
}

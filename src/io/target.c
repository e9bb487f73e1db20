#include "io/target.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static nj_status fail(nj_ctx *cx, const nj_file *file)
{
    bool lacks_folder = errno == ENOENT;
    nj_file_fail(cx, file, "write", strerror(errno));
    return lacks_folder ? nj_hint(cx, "Create its folder first, or choose another with -D.") : NJ_IO;
}

/* The open descriptor that a path such as /dev/stdout names, or -1. Opened afresh, a plain file behind it would be
 * replaced, or written at an offset that its other writers do not share. */
static int named_descriptor(const char *path)
{
    const char *prefix = "/dev/fd/";
    if (strcmp(path, "/dev/stdout") == 0) return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0) return STDERR_FILENO;
    return strncmp(path, prefix, strlen(prefix)) == 0 ? (int)strtol(path + strlen(prefix), NULL, 10) : -1;
}

static int folder_length_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

bool nj_target_is_replaced(const nj_file *file, const struct stat *old)
{
    return file->format != NJ_FORMAT_SQLITE && (!old || (S_ISREG(old->st_mode) && named_descriptor(file->path) < 0));
}

nj_status nj_target_check(nj_ctx *cx, const nj_file *file, const struct stat *old)
{
    if (old && S_ISDIR(old->st_mode)) return nj_file_fail(cx, file, "write", strerror(EISDIR));
    if (old) return named_descriptor(file->path) >= 0 || access(file->path, W_OK) == 0 ? NJ_OK : fail(cx, file);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", folder_length_of(file->path), file->path);
    return access(folder, W_OK) == 0 ? NJ_OK : fail(cx, file);
}

/* Creates the hidden file, or gives a nameless one that name. */
static nj_status take_hidden_name(nj_ctx *cx, nj_target *target)
{
    const char *path = target->final_path.items;
    char nameless[32];
    snprintf(nameless, sizeof nameless, "/proc/self/fd/%d", target->descriptor);
    for (unsigned attempt = 0;; attempt++) {
        target->hidden_path.count = 0;
        NJ_TRY(nj_text_format(cx, &target->hidden_path, "%.*s.natterjack-%ld-%u.tmp", folder_length_of(path), path,
                              (long)getpid(), attempt));
        const char *hidden = target->hidden_path.items;
        if (!target->is_nameless) target->descriptor = open(hidden, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (target->is_nameless ? linkat(AT_FDCWD, nameless, AT_FDCWD, hidden, AT_SYMLINK_FOLLOW) == 0
                                : target->descriptor >= 0)
            return NJ_OK;
        target->hidden_path.count = 0;
        if (errno != EEXIST) return fail(cx, target->file);
    }
}

/* When one rank of a team dies, its launcher may kill the others without warning. A nameless file then leaves nothing
 * behind; network file systems have none. */
static nj_status open_hidden(nj_ctx *cx, nj_target *target)
{
#ifdef O_TMPFILE
    const char *path = target->final_path.items;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", folder_length_of(path), path);
    if (target->file->io->team) target->descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    target->is_nameless = target->descriptor >= 0;
#endif
    return target->is_nameless ? NJ_OK : take_hidden_name(cx, target);
}

/* A rename would replace the link itself. */
static nj_status follow_dangling_links(nj_ctx *cx, nj_target *target)
{
    enum { MOST_LINKS = 40 };
    nj_text *path = &target->final_path;
    for (unsigned i = 0; i < MOST_LINKS; i++) {
        char link[PATH_MAX];
        const ssize_t length = readlink(path->items, link, sizeof link);
        if (length <= 0) return NJ_OK;
        path->count = *link == '/' ? 0 : (size_t)folder_length_of(path->items);
        NJ_TRY(nj_text_append(cx, path, link, (size_t)length));
    }
    errno = ELOOP;
    return fail(cx, target->file);
}

nj_status nj_target_open(nj_ctx *cx, const nj_file *file, nj_target *target)
{
    *target = (nj_target){.file = file, .descriptor = -1};
    if (!file->path) return NJ_OK;
    struct stat old;
    bool exists = stat(file->path, &old) == 0;
    if (!nj_target_is_replaced(file, exists ? &old : NULL)) {
        int named = named_descriptor(file->path);
        target->descriptor = named >= 0 ? fcntl(named, F_DUPFD_CLOEXEC, 0) : open(file->path, O_WRONLY | O_CLOEXEC);
        return target->descriptor < 0 ? fail(cx, target->file) : NJ_OK;
    }
    /* Replacing a file keeps what overwriting it would: links to it by name, its permissions, and their protection. */
    char resolved[PATH_MAX];
    if (exists && (access(file->path, W_OK) != 0 || !realpath(file->path, resolved))) return fail(cx, target->file);
    NJ_TRY(nj_text_format(cx, &target->final_path, "%s", exists ? resolved : file->path));
    if (!exists) NJ_TRY(follow_dangling_links(cx, target));
    NJ_TRY(open_hidden(cx, target));
    if (exists) (void)fchmod(target->descriptor, old.st_mode & 0777); /* some file systems have no permissions */
    return NJ_OK;
}

nj_status nj_target_write(nj_ctx *cx, const nj_target *target, const nj_text *bytes)
{
    const nj_printer *printer = &target->file->io->printer;
    if (!target->file->path && printer->print && bytes->count)
        printer->print(printer->user, bytes->items, bytes->count);
    for (size_t done = 0; target->file->path && done < bytes->count;) {
        ssize_t written = write(target->descriptor, bytes->items + done, bytes->count - done);
        if (written < 0 && errno != EINTR) return fail(cx, target->file);
        NJ_TRY(nj_check_interrupt(cx));
        if (written > 0) done += (size_t)written;
    }
    return NJ_OK;
}

/* Renaming over a file makes ext4 start writing the new one to the disk, which takes longer than a small program's
 * whole run. An exchange does not, and is as atomic; it fails if there is no old file. */
static bool put_in_place(const char *hidden_path, const char *final_path)
{
#ifdef RENAME_EXCHANGE
    if (renameat2(AT_FDCWD, hidden_path, AT_FDCWD, final_path, RENAME_EXCHANGE) == 0) return unlink(hidden_path) == 0;
#endif
    return rename(hidden_path, final_path) == 0;
}

nj_status nj_target_close(nj_ctx *cx, nj_target *target, nj_status rc)
{
    if (rc == NJ_OK && target->is_nameless) rc = take_hidden_name(cx, target);
    if (target->descriptor >= 0 && close(target->descriptor) != 0 && rc == NJ_OK) rc = fail(cx, target->file);
    if (target->descriptor >= 0 && target->hidden_path.count) {
        if (rc == NJ_OK && !put_in_place(target->hidden_path.items, target->final_path.items))
            rc = fail(cx, target->file);
        if (rc != NJ_OK) unlink(target->hidden_path.items);
    }
    NJ_VEC_CLEAR(cx, target->final_path);
    NJ_VEC_CLEAR(cx, target->hidden_path);
    return rc;
}

#include "launcher.h"

#include "report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct stamp {
    char tag[24];
    uint64_t payload_start, payload_bytes;
} stamp;

/* Found by its tag and filled in within the copy, so that the original need not look at itself when it starts. */
static volatile const stamp own_stamp = {.tag = "natterjack's payload at"};

/* The bytes of this executable from `start` on, with a NUL after them. NULL on failure, with errno set. */
static char *read_self(uint64_t start, size_t *bytes)
{
    FILE *file = fopen("/proc/self/exe", "rb");
    if (!file) return NULL;
    struct stat status;
    char *image = NULL;
    if (fstat(fileno(file), &status) == 0 && fseeko(file, (off_t)start, SEEK_SET) == 0) {
        size_t expected = (uint64_t)status.st_size > start ? (size_t)((uint64_t)status.st_size - start) : 0;
        image = calloc(expected + 1, 1);
        if (image) *bytes = fread(image, 1, expected, file);
    }
    if (ferror(file)) {
        free(image);
        image = NULL;
    }
    fclose(file);
    return image;
}

bool launcher_read_self(launcher *self)
{
    const stamp own = own_stamp;
    if (!own.payload_start) return true;
    size_t bytes = 0;
    self->image = read_self(own.payload_start, &bytes);
    if (!self->image) return complain(NULL, "this launcher cannot read itself: %s", strerror(errno));

    const char *end = self->image + bytes, *at = self->image;
    for (self->argument_count = 1; at < end && *at; at += strlen(at) + 1) self->argument_count++;
    if (bytes != own.payload_bytes || at >= end)
        return complain("Write it again with -o, and do not strip it.", "this launcher has lost its program");
    self->snapshot = at + 1;
    self->snapshot_bytes = (size_t)(end - self->snapshot);

    self->arguments = calloc((size_t)self->argument_count + 1, sizeof *self->arguments);
    if (!self->arguments) return complain(NULL, "out of memory");
    char *flag = self->arguments[0] = self->image;
    for (int i = 1; i < self->argument_count; i++, flag += strlen(flag) + 1) self->arguments[i] = flag;
    return true;
}

void launcher_clear(launcher *self)
{
    free(self->arguments);
    free(self->image);
    *self = (launcher){0};
}

static bool write_copy(FILE *file, const string_list *flags, const void *snapshot, size_t snapshot_bytes)
{
    stamp filled = own_stamp;
    size_t image_bytes = 0;
    char *image = read_self(0, &image_bytes);
    if (!image) return false;
    char *place = memmem(image, image_bytes, &filled, sizeof filled);
    filled.payload_start = image_bytes;
    filled.payload_bytes = 1 + snapshot_bytes;
    for (size_t i = 0; i < flags->count; i++) filled.payload_bytes += strlen(flags->items[i]) + 1;
    if (place) {
        memcpy(place, &filled, sizeof filled);
        fwrite(image, 1, image_bytes, file);
        for (size_t i = 0; i < flags->count; i++) fwrite(flags->items[i], 1, strlen(flags->items[i]) + 1, file);
        fputc('\0', file);
        fwrite(snapshot, 1, snapshot_bytes, file);
    } else {
        errno = ENOEXEC; /* as when the dynamic loader was the command */
    }
    free(image);
    return place && !ferror(file);
}

static bool write_executable(int descriptor, const string_list *flags, const void *snapshot, size_t snapshot_bytes)
{
    FILE *file = fdopen(descriptor, "wb");
    if (!file) {
        close(descriptor);
        return false;
    }
    mode_t mask = umask(0);
    umask(mask);
    bool ok = fchmod(descriptor, 0777 & ~mask) == 0 && write_copy(file, flags, snapshot, snapshot_bytes);
    return fclose(file) == 0 && ok;
}

bool launcher_write(const char *path, const string_list *flags, const void *snapshot, size_t snapshot_bytes)
{
    struct stat existing;
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
        return complain(NULL, "cannot write \"%s\": it is not a regular file", path);
    char *aside = NULL;
    if (asprintf(&aside, "%s.XXXXXX", path) < 0) return complain(NULL, "out of memory");
    int descriptor = mkstemp(aside);
    bool ok =
        descriptor >= 0 && write_executable(descriptor, flags, snapshot, snapshot_bytes) && rename(aside, path) == 0;
    if (!ok) complain(NULL, "cannot write \"%s\": %s", path, strerror(errno));
    if (!ok && descriptor >= 0) unlink(aside);
    free(aside);
    return ok;
}

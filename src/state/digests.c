#include "state/digests.h"

#include "plan/extensions.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { READ_BYTES = 128 << 10 };

nj_status nj_digest_file(nj_ctx *cx, const char *path, uint64_t *digest)
{
    struct stat status;
    int descriptor = *digest && !stat(path, &status) && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0) {
        *digest = 0;
        return NJ_OK;
    }
    char *buffer = nj_alloc(cx, READ_BYTES, 1);
    nj_status rc = buffer ? NJ_OK : NJ_NOMEM;
    for (ssize_t got = 1; got && *digest && rc == NJ_OK; rc = nj_check_interrupt(cx)) {
        got = read(descriptor, buffer, READ_BYTES);
        if (got >= 0) *digest = nj_mix(*digest + XXH3_64bits(buffer, (size_t)got));
        if (got < 0 && errno != EINTR) *digest = 0;
    }
    close(descriptor);
    nj_free(cx, buffer);
    return rc;
}

void nj_digest_file_status(const char *path, uint64_t *digest)
{
    struct stat status;
    if (!*digest || stat(path, &status)) {
        *digest = 0;
        return;
    }
    const uint64_t words[] = {status.st_ino, (uint64_t)status.st_size, (uint64_t)status.st_ctim.tv_sec,
                              (uint64_t)status.st_ctim.tv_nsec};
    *digest = XXH3_64bits_withSeed(words, sizeof words, *digest);
}

#ifdef NJ_WITH_FFI

#include <dlfcn.h>
#include <link.h>

typedef struct survey {
    bool has_met_first;
    const nj_libraries *libraries;
    uint64_t digest;
} survey;

static const char *file_of(void *handle)
{
    struct link_map *map = NULL;
    return dlinfo(handle, RTLD_DI_LINKMAP, &map) ? "" : map->l_name;
}

/* What a library needs and the process lacked is loaded after it. */
static int note_dependency(struct dl_phdr_info *object, size_t size, void *user)
{
    (void)size;
    survey *s = user;
    bool is_named = false;
    for (size_t i = 0; i < s->libraries->handles.count; i++)
        is_named |= !strcmp(object->dlpi_name, file_of(s->libraries->handles.items[i]));
    s->has_met_first |= is_named;
    uint64_t digest = s->digest;
    if (s->has_met_first && !is_named) nj_digest_file_status(object->dlpi_name, &digest);
    if (digest) s->digest = digest;
    return 0;
}

static nj_status digest_libraries(nj_ctx *cx, nj_libraries *libraries, uint64_t *digest)
{
    NJ_TRY(nj_libraries_open(cx, libraries));
    for (size_t i = 0; i < libraries->handles.count; i++) {
        const char *path = file_of(libraries->handles.items[i]);
        NJ_TRY(nj_digest_file(cx, path, digest));
        if (!*digest) return nj_fail(cx, NJ_IO, "cannot-read", "cannot read the functor library \"%s\"", path);
    }
    survey s = {.libraries = libraries, .digest = *digest};
    dl_iterate_phdr(note_dependency, &s);
    *digest = s.digest;
    return NJ_OK;
}

#else

#pragma GCC diagnostic ignored "-Wunused-parameter"

static nj_status digest_libraries(nj_ctx *cx, nj_libraries *libraries, uint64_t *digest)
{
    return NJ_OK;
}

#endif

nj_status nj_functors_version(nj_ctx *cx, const nj_program *program, nj_libraries *libraries, uint64_t *out)
{
    *out = nj_extensions_version(cx) | 1;
    for (size_t i = 0; i < program->functors.count; i++)
        if (!program->functors.items[i]->added) return digest_libraries(cx, libraries, out);
    return NJ_OK;
}

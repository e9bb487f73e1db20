#include "io/gzip.h"

#ifdef NJ_WITH_ZLIB

#define ZLIB_CONST
#include <zlib.h>

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
    MEMORY_LEVEL = 8,
    MOST_STEP_BYTES = 1 << 30 /* zlib counts in 32 bits */
};

struct nj_inflater {
    z_stream stream;
    const nj_file *file;
    bool is_between_members;
};

static void *allocate(void *cx, unsigned count, unsigned item_bytes)
{
    return nj_alloc(cx, count, item_bytes);
}

static void release(void *cx, void *block)
{
    nj_free(cx, block);
}

/* It also fails if the library's version does not suit its header's. */
static nj_status check_start(nj_ctx *cx, const nj_file *file, int result)
{
    if (result == Z_OK) return NJ_OK;
    return result == Z_MEM_ERROR ? NJ_NOMEM : nj_file_fail(cx, file, "use zlib on", zError(result));
}

nj_status nj_inflater_new(nj_ctx *cx, const nj_file *file, nj_inflater **out)
{
    nj_inflater *inflater = nj_alloc(cx, 1, sizeof *inflater);
    if (!inflater) return NJ_NOMEM;
    *inflater = (nj_inflater){.stream = {.zalloc = allocate, .zfree = release, .opaque = cx}, .file = file};
    *out = inflater;
    return check_start(cx, file, inflateInit2(&inflater->stream, GZIP_WINDOW_BITS));
}

void nj_inflater_free(nj_ctx *cx, nj_inflater *inflater)
{
    if (!inflater) return;
    inflater->stream.opaque = cx;
    inflateEnd(&inflater->stream);
    nj_free(cx, inflater);
}

/* One call of inflate or deflate. */
static int step(int (*code)(z_stream *, int), z_stream *stream, int flush, nj_slice *input, nj_text *out, size_t total)
{
    stream->next_in = (const Bytef *)input->text;
    stream->avail_in = (uInt)NJ_MIN(input->length, MOST_STEP_BYTES);
    stream->next_out = (Bytef *)out->items + out->count;
    stream->avail_out = (uInt)NJ_MIN(total - out->count, MOST_STEP_BYTES);
    int result = code(stream, flush);
    input->length -= (size_t)((const char *)stream->next_in - input->text);
    input->text = (const char *)stream->next_in;
    out->count = (size_t)((char *)stream->next_out - out->items);
    return result;
}

nj_status nj_inflate(nj_ctx *cx, nj_inflater *inflater, nj_slice *input, nj_text *out, size_t total)
{
    while (inflater->is_between_members && input->length && !*input->text) /* padding, which gzip passes over */
        *input = (nj_slice){input->text + 1, input->length - 1};
    if (inflater->is_between_members && !input->length) return NJ_OK;
    inflater->stream.opaque = cx;
    if (inflater->is_between_members) inflateReset(&inflater->stream);
    int result = step(inflate, &inflater->stream, Z_NO_FLUSH, input, out, total);
    inflater->is_between_members = result == Z_STREAM_END;
    if (result == Z_OK || result == Z_STREAM_END) return NJ_OK;
    if (result == Z_MEM_ERROR) return NJ_NOMEM;
    return nj_file_fail(cx, inflater->file, "read",
                        result == Z_BUF_ERROR ? "its gzip data is cut short" : "its gzip data is damaged");
}

nj_status nj_deflate(nj_ctx *cx, const nj_file *file, nj_slice text, nj_text *out)
{
    z_stream stream = {.zalloc = allocate, .zfree = release, .opaque = cx};
    NJ_TRY(check_start(
        cx, file, deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY)));
    size_t bound = deflateBound(&stream, text.length);
    nj_status rc = NJ_RESERVE(cx, *out, bound);
    out->count = 0;
    int result = Z_OK;
    while (rc == NJ_OK && result == Z_OK)
        result = step(deflate, &stream, text.length > MOST_STEP_BYTES ? Z_NO_FLUSH : Z_FINISH, &text, out, bound);
    deflateEnd(&stream);
    return rc != NJ_OK || result == Z_STREAM_END ? rc : nj_file_fail(cx, file, "compress", zError(result));
}

#else

nj_status nj_inflater_new(nj_ctx *cx, const nj_file *file, nj_inflater **out)
{
    (void)out;
    return nj_file_unsupported(cx, file, "gzip", "NJ_WITH_ZLIB");
}

void nj_inflater_free(nj_ctx *cx, nj_inflater *inflater)
{
    (void)cx, (void)inflater;
}

nj_status nj_inflate(nj_ctx *cx, nj_inflater *inflater, nj_slice *input, nj_text *out, size_t total)
{
    (void)cx, (void)inflater, (void)input, (void)out, (void)total;
    return NJ_INVALID; /* there is no inflater to call it with */
}

nj_status nj_deflate(nj_ctx *cx, const nj_file *file, nj_slice text, nj_text *out)
{
    (void)text, (void)out;
    return nj_inflater_new(cx, file, NULL);
}

#endif

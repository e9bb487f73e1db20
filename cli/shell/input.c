#include "shell/input.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum { READ_BYTES = 1 << 16 };

void input_take(input *in, size_t bytes)
{
    const char *text = in->lines.bytes;
    position *p = &in->position;
    for (const size_t end = p->at + bytes; p->at < end;) {
        const char c = text[p->at++];
        if (c != '\n' && (c != '\r' || text[p->at] == '\n')) continue;
        p->line++;
        p->line_start = p->at;
    }
}

bool input_arrives(const input *in, double seconds)
{
    struct pollfd source = {.fd = in->descriptor, .events = POLLIN};
    bool arrives = !in->rank && !in->editor && poll(&source, 1, seconds > 0 ? (int)(seconds * 1000) : 0) > 0;
    return in->team ? nj_broadcast(in->team, &arrives, &(size_t){sizeof arrives}) && arrives : arrives;
}

/* Returns 0 or an errno. */
static int read_bytes(const input *in, char *block, size_t *length)
{
    const ssize_t count = in->rank ? 0 : read(in->descriptor, block, *length);
    int failure = count < 0 ? errno : 0;
    *length = count < 0 ? 0 : (size_t)count;
    if (in->team &&
        !(nj_broadcast(in->team, &failure, &(size_t){sizeof failure}) && nj_broadcast(in->team, block, length)))
        return ECONNRESET;
    return failure;
}

static void forget_lines(input *in, position *kept)
{
    const size_t gone = kept->line_start;
    if (!gone) return;
    memmove(in->lines.bytes, in->lines.bytes + gone, in->lines.length - gone);
    buffer_truncate(&in->lines, in->lines.length - gone);
    kept->at -= gone;
    kept->line_start = 0;
    if (kept == &in->position) return;
    in->position.at -= gone;
    in->position.line_start -= gone;
}

/* Moves the first `length` bytes of the partial line, which have become whole lines. */
static void offer(input *in, size_t length)
{
    buffer *partial = &in->partial_line;
    const size_t skipped = in->has_started ? 0 : (size_t)(after_byte_order_mark(partial->bytes) - partial->bytes);
    in->has_started = true;
    buffer_append(&in->lines, partial->bytes + skipped, length - skipped);
    memmove(partial->bytes, partial->bytes + length, partial->length - length);
    buffer_truncate(partial, partial->length - length);
}

static int read_block(input *in)
{
    buffer *partial = &in->partial_line;
    /* Reading as much again as is held keeps the scans of one long statement linear. */
    size_t count = READ_BYTES + in->lines.length;
    if (!buffer_reserve(partial, count)) return ENOMEM;
    char *block = partial->bytes + partial->length;
    const int failure = read_bytes(in, block, &count);
    if (failure) return failure;
    if (memchr(block, '\0', count)) return EILSEQ;
    buffer_truncate(partial, partial->length + count);
    const char *line_end = memrchr(block, '\n', count);
    if (line_end) offer(in, (size_t)(line_end - partial->bytes) + 1);
    in->has_ended = !count;
    if (in->has_ended && partial->length) {
        offer(in, partial->length);
        buffer_add(&in->lines, "\n");
    }
    return 0;
}

int input_read(input *in, const char *prompt, position *kept)
{
    forget_lines(in, kept);
    const int failure = in->editor ? editor_read_line(in->editor, prompt, &in->lines, &in->has_ended) : read_block(in);
    return in->lines.is_exhausted ? ENOMEM : failure;
}

void input_clear(input *in)
{
    buffer_clear(&in->lines);
    buffer_clear(&in->partial_line);
}

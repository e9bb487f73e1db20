#include "setjoin/wire.h"

#include "io/file.h"

#include <errno.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    TAG_BYTES = sizeof NJ_CHANNEL_PULSE - 1,
    HEADER_BYTES = TAG_BYTES + 3,
    CHECKSUM_BYTES = 4,
    FRAME_BYTES = 1 << 20,
    MORE_FOLLOWS = 1 << 23,
    READER_SLACK_BYTES = 16,
    VERSION_AT = 2,
    KIND_AT = 3
};

nj_status nj_wire_open(nj_ctx *cx, const nj_channel *channel, nj_wire *wire)
{
    *wire = (nj_wire){.cx = cx, .channel = channel, .out = {.cx = cx}};
    NJ_TRY(nj_office_open(cx, &wire->office));
    wire->desk = wire->office.desks;
    return NJ_OK;
}

nj_status nj_wire_close(nj_wire *wire, nj_status rc, nj_join_report *report)
{
    if (report) *report = wire->report;
    nj_office_close(wire->cx, &wire->office);
    NJ_VEC_CLEAR(wire->cx, wire->out.words);
    NJ_VEC_CLEAR(wire->cx, wire->frame);
    NJ_VEC_CLEAR(wire->cx, wire->received);
    return rc;
}

static nj_status fail_channel(nj_wire *wire, int error)
{
    wire->is_broken = true;
    if (error == ETIMEDOUT)
        return nj_fail(wire->cx, NJ_IO, "peer-stalled", "the other party has shown no sign of life for too long");
    if (!error || error == EPIPE || error == ECONNRESET)
        return nj_fail(wire->cx, NJ_IO, "peer-gone", "the other party ended the connection before the work was done");
    return nj_fail(wire->cx, NJ_IO, "peer-gone", "the connection to the other party failed: %s", strerror(error));
}

static nj_status fail_garbled(nj_wire *wire, const char *what)
{
    return nj_fail(wire->cx, NJ_IO, "peer-garbled", "the other party sent %s", what);
}

/* Appends to the frame. */
static nj_status read_exactly(nj_wire *wire, size_t count)
{
    NJ_TRY(NJ_RESERVE(wire->cx, wire->frame, wire->frame.count + count));
    while (count) {
        size_t got = 0;
        int error = wire->channel->read(wire->channel->user, wire->frame.items + wire->frame.count, count, &got);
        NJ_TRY(nj_check_interrupt(wire->cx));
        if (error == EINTR) continue;
        if (error || !got) return fail_channel(wire, error);
        wire->frame.count += got;
        count -= got;
    }
    return NJ_OK;
}

static nj_status read_tag(nj_wire *wire)
{
    for (;; wire->report.bytes_received += TAG_BYTES) {
        wire->frame.count = 0;
        NJ_TRY(read_exactly(wire, TAG_BYTES));
        if (memcmp(wire->frame.items, NJ_CHANNEL_PULSE, TAG_BYTES) != 0) break;
    }
    const char *tag = wire->frame.items;
    if (memcmp(tag, NJ_CHANNEL_PULSE, VERSION_AT) != 0) {
        nj_fail(wire->cx, NJ_IO, "peer-garbled", "the other party does not speak this protocol: it sent %s",
                nj_show((nj_slice){tag, TAG_BYTES}).text);
        return nj_hint(wire->cx, "It must run natterjack, and nothing else there may write to standard output.");
    }
    if (tag[VERSION_AT] == NJ_CHANNEL_PULSE[VERSION_AT]) return NJ_OK;
    nj_fail(wire->cx, NJ_IO, "peer-version", "the other party speaks version %u of the protocol, not %u",
            (unsigned char)tag[VERSION_AT], (unsigned char)NJ_CHANNEL_PULSE[VERSION_AT]);
    return nj_hint(wire->cx, "Install the same version of natterjack on both sides.");
}

/* Appends a frame's body to what was received. */
static nj_status read_frame(nj_wire *wire, bool is_first, bool *more_follows)
{
    NJ_TRY(read_tag(wire));
    NJ_TRY(read_exactly(wire, HEADER_BYTES - TAG_BYTES));
    uint32_t length = 0, checksum = 0;
    memcpy(&length, wire->frame.items + TAG_BYTES, HEADER_BYTES - TAG_BYTES);
    *more_follows = length & MORE_FOLLOWS;
    length &= ~(uint32_t)MORE_FOLLOWS;
    nj_message_kind kind = (unsigned char)wire->frame.items[KIND_AT];
    bool is_known = is_first ? kind == NJ_STEP || kind == NJ_RESULT || kind == NJ_REFUSAL : kind == wire->kind;
    if (!is_known || length > FRAME_BYTES || (*more_follows && !length)) return fail_garbled(wire, "a damaged message");
    NJ_TRY(read_exactly(wire, length + CHECKSUM_BYTES));
    memcpy(&checksum, wire->frame.items + HEADER_BYTES + length, CHECKSUM_BYTES);
    if (checksum != XXH32(wire->frame.items, HEADER_BYTES + length, wire->received_checksum))
        return fail_garbled(wire, "a damaged message");
    wire->received_checksum = checksum;
    wire->kind = kind;
    *(kind == NJ_RESULT ? &wire->report.bytes_result : &wire->report.bytes_received) += wire->frame.count;
    return nj_text_append(wire->cx, &wire->received, wire->frame.items + HEADER_BYTES, length);
}

static nj_status read_message(nj_wire *wire)
{
    nj_text *body = &wire->received;
    body->count = 0;
    for (bool is_first = true, more_follows = true; more_follows; is_first = false)
        NJ_TRY(read_frame(wire, is_first, &more_follows));
    NJ_TRY(NJ_RESERVE(wire->cx, *body, body->count + READER_SLACK_BYTES));
    memset(body->items + body->count, 0, READER_SLACK_BYTES);
    wire->in = (nj_bit_reader){.bytes = body->items, .bit_count = 8 * (uint64_t)body->count};
    wire->report.messages += wire->kind == NJ_STEP;
    if (wire->kind != NJ_REFUSAL) return NJ_OK;
    return nj_fail(wire->cx, NJ_IO, "peer-failed", "the other party failed: %s",
                   nj_show((nj_slice){body->items, body->count}).text);
}

nj_status nj_wire_check(nj_wire *wire)
{
    return wire->in.failed ? fail_garbled(wire, "a message that makes no sense here") : NJ_OK;
}

static nj_status check_all_was_read(nj_wire *wire)
{
    nj_expect(&wire->in, nj_bits_left(&wire->in) < 8);
    return nj_wire_check(wire);
}

nj_status nj_wire_receive_any(nj_wire *wire)
{
    NJ_TRY(check_all_was_read(wire));
    return read_message(wire);
}

nj_status nj_wire_receive(nj_wire *wire, nj_message_kind kind)
{
    NJ_TRY(nj_wire_receive_any(wire));
    nj_expect(&wire->in, wire->kind == kind);
    return nj_wire_check(wire);
}

nj_status nj_wire_accept(nj_wire *wire, nj_errand errand)
{
    NJ_TRY(nj_wire_receive(wire, NJ_STEP));
    if (nj_get_bits(&wire->in, 1) == errand) return NJ_OK;
    return nj_fail(wire->cx, NJ_IO, "peer-garbled", "one party wants a set join and the other a closure");
}

/* Leaves a failure of the channel in `*error`. */
static nj_status write_message(nj_wire *wire, nj_message_kind kind, const char *body, size_t left, int *error)
{
    do {
        size_t length = NJ_MIN(left, nj_piece_size(wire->cx, FRAME_BYTES, 64));
        NJ_TRY(NJ_RESERVE(wire->cx, wire->frame, HEADER_BYTES + length + CHECKSUM_BYTES));
        char *frame = memcpy(wire->frame.items, NJ_CHANNEL_PULSE, TAG_BYTES);
        frame[KIND_AT] = (char)kind;
        memcpy(frame + TAG_BYTES, &(uint32_t){(uint32_t)length | (length < left ? MORE_FOLLOWS : 0)},
               HEADER_BYTES - TAG_BYTES);
        if (length) memcpy(frame + HEADER_BYTES, body, length);
        wire->sent_checksum = XXH32(frame, HEADER_BYTES + length, wire->sent_checksum);
        memcpy(frame + HEADER_BYTES + length, &wire->sent_checksum, CHECKSUM_BYTES);
        size_t bytes = HEADER_BYTES + length + CHECKSUM_BYTES;
        *error = wire->channel->write(wire->channel->user, frame, bytes);
        *(kind == NJ_RESULT ? &wire->report.bytes_result : &wire->report.bytes_sent) += bytes;
        if ((left -= length)) body += length;
    } while (left && !*error);
    return NJ_OK;
}

nj_status nj_wire_send(nj_wire *wire, nj_message_kind kind)
{
    NJ_TRY(check_all_was_read(wire));
    if (wire->out.failed) return NJ_NOMEM;
    int error = 0;
    NJ_TRY(write_message(wire, kind, (const char *)wire->out.words.items, (wire->out.bit_count + 7) / 8, &error));
    wire->out.bit_count = 0;
    wire->report.messages += kind == NJ_STEP;
    if (!error) return NJ_OK;
    wire->is_broken = true;
    if (error == EPIPE) NJ_TRY(read_message(wire)); /* it may have said why it left */
    return fail_channel(wire, error);
}

nj_status nj_wire_finish(nj_wire *wire)
{
    NJ_TRY(check_all_was_read(wire));
    if (wire->channel->finish) wire->channel->finish(wire->channel->user);
    return NJ_OK;
}

nj_status nj_wire_refuse(nj_wire *wire, nj_status rc)
{
    if (rc == NJ_OK || wire->is_broken) return rc;
    const nj_diagnostic cause = wire->cx->error;
    write_message(wire, NJ_REFUSAL, cause.message, strlen(cause.message), &(int){0});
    wire->cx->error = cause;
    return rc;
}

#include "cluster/team.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

enum { WAVE_BYTES = 8 << 20, LEAST_WAVE_BYTES = 64 << 10, SHORT_BYTES = NJ_NOTICE_BYTES - 16 };

/* Which collective a rank is in, so that one that is out of step is noticed. */
typedef enum standing { LEAVING, SWAPPING, GATHERING, SUMMING, BROADCASTING, AGREEING, CONCLUDING } standing;

typedef struct nj_notice {
    uint8_t standing, failure_reach;
    bool has_more, sends_long;
    uint64_t length;
    char text[SHORT_BYTES];
} nj_notice;

_Static_assert(sizeof(nj_notice) == NJ_NOTICE_BYTES, "a notice has the size that transports expect");

nj_team *nj_open_team(const nj_transport *transport)
{
    size_t size = transport->rank_count;
    nj_team *team = calloc(1, sizeof *team + 2 * size * (sizeof(nj_notice) + sizeof(nj_message) + sizeof(nj_slice)));
    if (!team) return NULL;
    *team = (nj_team){.transport = *transport, .rank = transport->rank, .size = transport->rank_count};
    team->notices = (nj_notice *)(team + 1);
    team->messages = (nj_message *)(team->notices + 2 * size);
    team->outgoing = (nj_slice *)(team->messages + 2 * size);
    team->incoming = team->outgoing + size;
    return team;
}

size_t nj_team_wave_bytes(const nj_ctx *cx, const nj_team *team)
{
    return nj_piece_size(cx, NJ_MAX(WAVE_BYTES / team->size, LEAST_WAVE_BYTES), 700);
}

static const nj_notice *notice_from(const nj_team *team, unsigned rank)
{
    return &team->notices[team->size + rank];
}

static nj_status fail_broken(nj_ctx *cx, nj_team *team, const char *cause)
{
    team->is_broken = true;
    return nj_fail(cx, NJ_IO, "cluster", "rank %u cannot go on: %s", team->rank, cause);
}

static nj_status transfer(nj_ctx *cx, nj_team *team, size_t send_count, size_t receive_count)
{
    bool is_done = team->transport.transfer(team->transport.user, team->messages, send_count,
                                            team->messages + team->size, receive_count);
    return is_done ? NJ_OK : fail_broken(cx, team, "it has lost touch with the others");
}

static nj_status broadcast(nj_ctx *cx, nj_team *team, unsigned root, void *bytes, size_t length)
{
    size_t send_count = 0;
    for (unsigned rank = 0; team->rank == root && rank < team->size; rank++)
        if (rank != root) team->messages[send_count++] = (nj_message){rank, bytes, length};
    team->messages[team->size] = (nj_message){root, bytes, length};
    return transfer(cx, team, send_count, team->rank != root);
}

static nj_status recall_failure(nj_ctx *cx, const nj_team *team)
{
    cx->error = team->failure;
    return cx->error.status;
}

static nj_status share_failure(nj_ctx *cx, nj_team *team, unsigned failed_rank)
{
    struct {
        nj_diagnostic error;
        char code[sizeof team->code];
    } report = {cx->error, {0}};
    if (team->rank == failed_rank) snprintf(report.code, sizeof report.code, "%s", cx->error.code);
    NJ_TRY(broadcast(cx, team, failed_rank, &report, sizeof report));
    team->reach = (nj_failure_reach)notice_from(team, failed_rank)->failure_reach;
    team->is_broken = team->reach == NJ_ENDS_TEAM;

    nj_diagnostic *failure = &team->failure;
    *failure = report.error;
    failure->code = memcpy(team->code, report.code, sizeof team->code);
    if (failed_rank && failure->status != NJ_INVALID && failure->status != NJ_INTERRUPTED)
        snprintf(failure->message, sizeof failure->message, "on rank %u: %.480s", failed_rank, report.error.message);
    return recall_failure(cx, team);
}

/* The other fields of the outgoing notices are the caller's. */
static nj_status notify(nj_ctx *cx, nj_team *team, standing own, nj_failure_reach reach)
{
    if (team->reach && own != LEAVING) return recall_failure(cx, team);
    if (team->is_broken) return reach ? cx->error.status : fail_broken(cx, team, "the team has broken up");
    for (unsigned rank = 0; rank < team->size; rank++) {
        team->notices[rank].standing = (uint8_t)own;
        team->notices[rank].failure_reach = (uint8_t)reach;
    }
    bool is_done = team->transport.notify(team->transport.user, team->notices, team->notices + team->size);
    if (!is_done) return fail_broken(cx, team, "it has lost touch with the others");

    unsigned worst = 0;
    bool is_in_step = true, has_left = false;
    for (unsigned rank = 0; rank < team->size; rank++) {
        const nj_notice *theirs = notice_from(team, rank);
        if (theirs->failure_reach > notice_from(team, worst)->failure_reach) worst = rank;
        is_in_step &= theirs->standing == own;
        has_left |= theirs->standing == LEAVING;
    }
    if (notice_from(team, worst)->failure_reach && !has_left) return share_failure(cx, team, worst);
    if (is_in_step) return NJ_OK;
    return fail_broken(cx, team, has_left ? "another has stopped early" : "the ranks are not making the same calls");
}

static nj_status compare_outcomes(nj_ctx *cx, nj_team *team, standing own, nj_status rc, nj_failure_reach usual)
{
    if (rc == NJ_OK) return notify(cx, team, own, NJ_NO_FAILURE);
    cx->error.status = rc;
    return notify(cx, team, own, rc == NJ_NOMEM || rc == NJ_INTERRUPTED ? NJ_ENDS_TEAM : usual);
}

nj_status nj_team_agree(nj_ctx *cx, nj_team *team, nj_status rc)
{
    if (!team) return rc;
    rc = compare_outcomes(cx, team, AGREEING, rc, NJ_ENDS_WORK);
    if (team->reach == NJ_ENDS_WORK) team->reach = NJ_NO_FAILURE;
    return rc;
}

nj_status nj_team_conclude(nj_ctx *cx, nj_team *team, nj_status rc)
{
    if (!team) return rc;
    rc = compare_outcomes(cx, team, CONCLUDING, rc, NJ_ENDS_CALL);
    team->reach = NJ_NO_FAILURE;
    return rc;
}

bool nj_close_team(nj_team *team)
{
    bool all_left = notify(&(nj_ctx){0}, team, LEAVING, NJ_NO_FAILURE) == NJ_OK;
    free(team);
    return all_left;
}

bool nj_broadcast(nj_team *team, void *bytes, size_t *length)
{
    nj_ctx cx = {0};
    for (unsigned rank = 0; rank < team->size; rank++) team->notices[rank].length = *length;
    if (notify(&cx, team, BROADCASTING, NJ_NO_FAILURE) != NJ_OK) return false;
    *length = (size_t)notice_from(team, 0)->length;
    return !*length || broadcast(&cx, team, 0, bytes, *length) == NJ_OK;
}

static void write_notices(nj_team *team, bool has_more)
{
    bool sends_long = false;
    for (unsigned rank = 0; rank < team->size; rank++)
        sends_long |= rank != team->rank && team->outgoing[rank].length > SHORT_BYTES;
    for (unsigned rank = 0; rank < team->size; rank++) {
        nj_slice message = team->outgoing[rank];
        nj_notice *notice = &team->notices[rank];
        notice->has_more = has_more;
        notice->sends_long = sends_long;
        notice->length = message.length;
        if (message.length && message.length <= SHORT_BYTES) memcpy(notice->text, message.text, message.length);
        if (rank == team->rank || !message.length) continue;
        team->sent.bytes += message.length;
        team->sent.messages++;
    }
}

static nj_status take_messages(nj_ctx *cx, nj_team *team, char *room)
{
    size_t send_count = 0, receive_count = 0;
    for (unsigned rank = 0; rank < team->size; rank++) {
        const nj_notice *notice = notice_from(team, rank);
        size_t length = (size_t)notice->length;
        nj_slice own = team->outgoing[rank];
        team->incoming[rank] = (nj_slice){room, length};
        if (rank != team->rank && own.length > SHORT_BYTES)
            team->messages[send_count++] = (nj_message){rank, (void *)own.text, own.length};
        if (rank != team->rank && length > SHORT_BYTES)
            team->messages[team->size + receive_count++] = (nj_message){rank, room, length};
        else if (length)
            memcpy(room, rank == team->rank ? own.text : notice->text, length);
        room += nj_aligned_to_8(length);
    }
    return send_count + receive_count ? transfer(cx, team, send_count, receive_count) : NJ_OK;
}

static nj_status swap(nj_ctx *cx, nj_team *team, standing own, nj_text *buffer, bool *has_more)
{
    NJ_TRY(nj_check_interrupt(cx));
    write_notices(team, has_more && *has_more);
    NJ_TRY(notify(cx, team, own, NJ_NO_FAILURE));
    size_t total = 1;
    bool any_is_long = false;
    for (unsigned rank = 0; rank < team->size; rank++) {
        total += nj_aligned_to_8((size_t)notice_from(team, rank)->length);
        any_is_long |= notice_from(team, rank)->sends_long;
        if (has_more) *has_more |= notice_from(team, rank)->has_more;
    }
    NJ_TRY(NJ_RESERVE(cx, *buffer, total));
    assert(buffer->items);
    /* The same notices again, as nothing may be sent to a rank that has found no room for it. */
    if (any_is_long) NJ_TRY(notify(cx, team, own, NJ_NO_FAILURE));
    return take_messages(cx, team, buffer->items);
}

nj_status nj_team_swap(nj_ctx *cx, nj_team *team, nj_text *buffer, bool *has_more)
{
    return swap(cx, team, SWAPPING, buffer, has_more);
}

static void address_to_all(nj_team *team, const void *bytes, size_t length)
{
    for (unsigned rank = 0; rank < team->size; rank++) team->outgoing[rank] = (nj_slice){bytes, length};
}

nj_status nj_team_gather(nj_ctx *cx, nj_team *team, const void *bytes, size_t length, nj_text *buffer, bool *has_more)
{
    address_to_all(team, bytes, length);
    return swap(cx, team, GATHERING, buffer, has_more);
}

nj_status nj_team_sum(nj_ctx *cx, nj_team *team, uint64_t *values, size_t count)
{
    if (!team) return NJ_OK;
    nj_text buffer = {0};
    nj_traffic sent = team->sent;
    address_to_all(team, values, count * sizeof *values);
    nj_status rc = swap(cx, team, SUMMING, &buffer, NULL);
    team->sent = sent;
    for (unsigned rank = 0; rc == NJ_OK && rank < team->size; rank++) {
        const uint64_t *theirs = (const uint64_t *)team->incoming[rank].text;
        if (team->incoming[rank].length != count * sizeof *values)
            rc = fail_broken(cx, team, "the ranks are not running the same program");
        for (size_t i = 0; rc == NJ_OK && rank != team->rank && i < count; i++) values[i] += theirs[i];
    }
    NJ_VEC_CLEAR(cx, buffer);
    return rc;
}

/* Messages over a channel. A message is cut into frames, each of which is "NJ", the version, the kind, three bytes
 * of length whose top bit says that more follows, the body, and a checksum of all that and the last checksum.
 * So memory grows only with bytes that have arrived and have been checked. */
#ifndef NJ_SETJOIN_WIRE_H
#define NJ_SETJOIN_WIRE_H

#include "setjoin/bits.h"
#include "setjoin/sparse.h"

typedef enum nj_message_kind { NJ_STEP = 'M', NJ_RESULT = 'R', NJ_REFUSAL = 'F' } nj_message_kind;

/* What the first message asks for, in its first bit. */
typedef enum nj_errand { NJ_ERRAND_JOIN, NJ_ERRAND_CLOSURE } nj_errand;

/* One party's end, and the memory of its work. Without a channel it is only that memory. */
typedef struct nj_wire {
    nj_ctx *cx;
    nj_office office;
    nj_desk *desk; /* the caller's */
    const nj_channel *channel;
    nj_bit_writer out;
    nj_bit_reader in;
    nj_message_kind kind; /* of `in` */
    nj_text frame, received;
    uint32_t sent_checksum, received_checksum;
    bool is_broken; /* nothing more can be written */
    nj_join_report report;
} nj_wire;

/* Close it whether or not this succeeds. Closing copies the report to `report`, unless that is NULL, and returns `rc`.
 */
NJ_MUST_USE nj_status nj_wire_open(nj_ctx *cx, const nj_channel *channel, nj_wire *wire);
nj_status nj_wire_close(nj_wire *wire, nj_status rc, nj_join_report *report);

/* Sends what was put in `out`, and empties that. */
NJ_MUST_USE nj_status nj_wire_send(nj_wire *wire, nj_message_kind kind);

/* Checks that all of `in` was read, and replaces it. The first takes a step or a result. */
NJ_MUST_USE nj_status nj_wire_receive_any(nj_wire *wire);
NJ_MUST_USE nj_status nj_wire_receive(nj_wire *wire, nj_message_kind kind);

/* Receives the first message, and reads its errand. */
NJ_MUST_USE nj_status nj_wire_accept(nj_wire *wire, nj_errand errand);

/* Reports it if reading `in` has failed. */
NJ_MUST_USE nj_status nj_wire_check(nj_wire *wire);

/* Checks that all of the last message was read, and tells the channel. */
NJ_MUST_USE nj_status nj_wire_finish(nj_wire *wire);

/* Tries to tell the peer of the failure `rc`, if it is one, and returns it. */
nj_status nj_wire_refuse(nj_wire *wire, nj_status rc);

#endif

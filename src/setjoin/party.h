/* What the protocols share. The asker has the left family and speaks first; the server has the right one.
 * Elements are numbered as the asker's dictionary numbers them, and a "list" is the sets that hold an element.
 *
 * A protocol leaves every intersecting pair known to one party or the other. The server's are then gathered. */
#ifndef NJ_SETJOIN_PARTY_H
#define NJ_SETJOIN_PARTY_H

#include "setjoin/product.h"
#include "setjoin/side.h"

/* The question, as both parties know it: the pairs that share `least` elements, or all the others. */
typedef struct nj_terms {
    uint64_t seed, least;
    bool complement;
    bool equality; /* sets are replaced by their fingerprints */
    bool witnesses, counts_only;
    uint32_t kept; /* 0, or for an estimate the number of ranks or of sampled sets */
    nj_protocol protocol;
    uint32_t sketch_cells;
} nj_terms;

typedef struct nj_party {
    nj_wire wire;
    nj_terms terms;
    const nj_family *family;
    nj_side side;
    uint32_t peer_set_count;
} nj_party;

typedef struct nj_asker {
    nj_party party;
    nj_sparse lists;  /* its own */
    nj_sparse theirs; /* the right sets that it has learnt of, by element */
    bool has_heard;
} nj_asker;

typedef struct nj_server {
    nj_party party;
    nj_sparse lists, sets; /* its own, cut down to the asker's elements */
    nj_set named;          /* the right sets that the asker has learnt of */
    /* The rest of the result is `owed`, a part of `sets`, times the asker's lists in `theirs`; or `decoded`. */
    nj_sparse owed, theirs;
    nj_sparse decoded; /* by right set; without rows unless sketches were summed */
} nj_server;

/* Whether the asker needs the elements that pairs share, and not just the pairs. */
static inline bool nj_terms_need_elements(const nj_terms *terms)
{
    return terms->witnesses && !terms->equality;
}

/* How a party counts the rows that its own sets have in the result. */
static inline nj_weighing nj_party_weighing(const nj_party *party)
{
    bool whole_sets = party->terms.witnesses && party->terms.equality;
    return (nj_weighing){whole_sets ? &party->family->members : NULL, nj_terms_need_elements(&party->terms)};
}

/* ---- party.c ---- */

/* Receives a step or the result. The server's first message begins with its number of sets. */
NJ_MUST_USE nj_status nj_asker_receive_any(nj_asker *asker);
NJ_MUST_USE nj_status nj_asker_receive(nj_asker *asker, nj_message_kind kind);

/* Send and take the asker's dictionary, and ready `lists` and `sets`. */
NJ_MUST_USE nj_status nj_asker_introduce(nj_asker *asker);
NJ_MUST_USE nj_status nj_server_meet(nj_server *server);

/* The server gives some of its `sets`, or parts of them, and asks about some elements. */
NJ_MUST_USE nj_status nj_server_give(nj_server *server, const nj_sparse *sets);
NJ_MUST_USE nj_status nj_asker_take(nj_asker *asker);
NJ_MUST_USE nj_status nj_server_give_and_ask(nj_server *server, const nj_sparse *sets, const nj_set *elements);
NJ_MUST_USE nj_status nj_asker_take_and_hear(nj_asker *asker, nj_set *elements);

/* ---- One pair for each protocol ---- */

/* lists.c: ship, semi, split, cap and auto. */
NJ_MUST_USE nj_status nj_ask_by_lists(nj_asker *asker, nj_protocol protocol);
NJ_MUST_USE nj_status nj_serve_by_lists(nj_server *server, nj_protocol protocol);

/* sketch.c. The asker may return having received the result. */
NJ_MUST_USE nj_status nj_ask_by_sketch(nj_asker *asker, uint64_t max_pairs, uint64_t max_set_size);
NJ_MUST_USE nj_status nj_serve_by_sketch(nj_server *server);

/* equality.c: drops most of the sets that have no equal. The asker is left to speak next. */
NJ_MUST_USE nj_status nj_ask_to_sieve(nj_asker *asker);
NJ_MUST_USE nj_status nj_serve_sieve(nj_server *server);

/* ---- gather.c ---- */

/* What the asker knows in the end, besides `theirs`. */
typedef struct nj_gathered {
    uint64_t count;     /* of the server's rows, if they were only counted */
    nj_sparse pairs;    /* by left set; it may have no rows */
    nj_name_list names; /* of the right sets, unless only a count is wanted; keys are renumbered to match */
} nj_gathered;

NJ_MUST_USE nj_status nj_send_result(nj_server *server);
NJ_MUST_USE nj_status nj_receive_result(nj_asker *asker, nj_gathered *out);

#endif

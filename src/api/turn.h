/* Lets threads take turns at one database, in order of arrival, and keeps each one's last error. */
#ifndef NJ_API_TURN_H
#define NJ_API_TURN_H

#include "base/context.h"

#include <pthread.h>

typedef struct nj_thread_error {
    struct nj_thread_error *next;
    pthread_t thread;
    nj_diagnostic diagnostic;
} nj_thread_error;

typedef struct nj_turn {
    nj_host *host;
    pthread_mutex_t mutex; /* held only for moments */
    pthread_cond_t freed;
    uint64_t next_ticket, served_ticket;
    pthread_t owner;
    unsigned hold_count; /* the owner's: its call, its transaction, and a subscriber's call inside its own */
    bool is_in_library;  /* so that a call by the owner can only come from a callback */

    nj_thread_error *errors, first_error;
    bool has_lost_error; /* for want of memory */
} nj_turn;

void nj_turn_init(nj_turn *turn, nj_host *host);
void nj_turn_clear(nj_turn *turn);

/* Waits for the turn, unless this thread has it. Refuses a call from inside the library, which would wait for ever. */
NJ_MUST_USE nj_status nj_turn_take(nj_turn *turn);
void nj_turn_give(nj_turn *turn);

/* Makes the owner keep the turn between its calls, or no longer. Call it between taking and giving. */
void nj_turn_keep(nj_turn *turn, bool keeps);

/* Forgets the threads that the child does not have. Returns false if one of them was using the database. */
bool nj_turn_after_fork(nj_turn *turn);

/* Whether this thread has the turn. */
bool nj_turn_is_mine(nj_turn *turn);

/* These need no turn. The first returns the error's status. */
nj_status nj_turn_set_error(nj_turn *turn, const nj_diagnostic *error);
const nj_diagnostic *nj_turn_error(nj_turn *turn);

/* Memory outside the limit, so that even a limit of one byte has somewhere to be reported. */
void *nj_unlimited_alloc(const nj_host *host, size_t bytes);
void nj_unlimited_free(const nj_host *host, void *block, size_t bytes);

#endif

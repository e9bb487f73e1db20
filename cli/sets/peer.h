/* The pipes to the other party. A party that is working sends a pulse now and then, so that the other can tell a long
 * computation from a stall. */
#ifndef NJ_CLI_SETS_PEER_H
#define NJ_CLI_SETS_PEER_H

#include "sets/options.h"

#include <pthread.h>
#include <sys/types.h>

typedef struct peer {
    nj_channel channel;
    int from, to; /* -1 once closed */
    pid_t child;  /* 0 if there is none */
    int timeout_ms;
    bool has_group, has_stalled;

    pthread_mutex_t lock; /* over writing, and the rest */
    pthread_cond_t wake;
    pthread_t pulser;
    bool is_pulsing, is_waiting;
    uint64_t pulse_bytes;
} peer;

/* Starts `given->via` on the last file, or with `given->serve` uses standard input and output. Must be closed if it
 * succeeds; on failure it has said why. */
bool peer_open(peer *self, const set_settings *given);

/* Ends the child, if it has not ended by itself. Returns its wait status if it had failed, and otherwise 0. */
int peer_close(peer *self);

/* Undoes, in place, the escaping of a file's name on the child's command line. */
void peer_unescape(char *path);

#endif

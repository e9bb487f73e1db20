/* A transport over pairs of sockets, for ranks that are threads or forks of one process. */
#ifndef NJ_TESTS_CLUSTER_SOCKETS_H
#define NJ_TESTS_CLUSTER_SOCKETS_H

#include <natterjack.h>

enum { MOST_RANKS = 64 };

typedef struct endpoint {
    nj_transport transport;
    int sockets[MOST_RANKS]; /* to each other rank */
} endpoint;

/* Fills one for each rank, which may not move afterwards. */
void connect_endpoints(endpoint *endpoints, unsigned rank_count);

/* A rank that waits for this one then loses touch. */
void close_endpoint(const endpoint *self);

#endif

/* Lets threads take turns at one database, and keeps each one's last error. */
#ifndef NJ_API_TURN_H
#define NJ_API_TURN_H

#include "base/context.h"

#include <pthread.h>

typedef struct nj_turn {
    pthread_mutex_t mutex; /* held only for moments */
    pthread_cond_t freed;
} nj_turn;

#endif

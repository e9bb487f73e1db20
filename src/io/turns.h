/* Lets workers that prepared numbered pieces side by side finish them one at a time, in order.
 * Every number from 0 up must take its turn, even after a failure, or the later ones wait for ever. */
#ifndef NJ_IO_TURNS_H
#define NJ_IO_TURNS_H

#include <pthread.h>
#include <stddef.h>

typedef struct nj_turns {
    pthread_mutex_t lock;
    pthread_cond_t passed;
    size_t current;
} nj_turns;

static inline void nj_turns_init(nj_turns *turns)
{
    pthread_mutex_init(&turns->lock, NULL);
    pthread_cond_init(&turns->passed, NULL);
    turns->current = 0;
}

static inline void nj_turns_clear(nj_turns *turns)
{
    pthread_cond_destroy(&turns->passed);
    pthread_mutex_destroy(&turns->lock);
}

static inline void nj_turn_await(nj_turns *turns, size_t number)
{
    pthread_mutex_lock(&turns->lock);
    while (turns->current != number) pthread_cond_wait(&turns->passed, &turns->lock);
    pthread_mutex_unlock(&turns->lock);
}

static inline void nj_turn_pass(nj_turns *turns)
{
    pthread_mutex_lock(&turns->lock);
    turns->current++;
    pthread_cond_broadcast(&turns->passed);
    pthread_mutex_unlock(&turns->lock);
}

#endif

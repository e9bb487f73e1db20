#include "api/turn.h"

#include "base/pool.h"

#include <stdlib.h>

void *nj_unlimited_alloc(const nj_host *host, size_t bytes)
{
    return host->allocator ? host->allocator(host->allocator_user, NULL, 0, bytes) : malloc(bytes);
}

void nj_unlimited_free(const nj_host *host, void *block, size_t bytes)
{
    if (host->allocator)
        host->allocator(host->allocator_user, block, bytes, 0);
    else
        free(block);
}

void nj_turn_init(nj_turn *turn, nj_host *host)
{
    *turn = (nj_turn){.host = host};
    pthread_mutex_init(&turn->mutex, NULL);
    pthread_cond_init(&turn->freed, NULL);
}

void nj_turn_clear(nj_turn *turn)
{
    for (nj_thread_error *error = turn->errors, *next = NULL; error && error != &turn->first_error; error = next) {
        next = error->next;
        nj_unlimited_free(turn->host, error, sizeof *error);
    }
    pthread_cond_destroy(&turn->freed);
    pthread_mutex_destroy(&turn->mutex);
}

static bool is_owner(const nj_turn *turn)
{
    return turn->hold_count && pthread_equal(turn->owner, pthread_self());
}

static nj_status refuse_callback(nj_turn *turn)
{
    nj_ctx cx = {0};
    nj_fail(&cx, NJ_INVALID, "in-callback", "this callback may not use the database that called it");
    nj_hint(&cx, "Note what is to be done, and do it when the call has returned.");
    return nj_turn_set_error(turn, &cx.error);
}

nj_status nj_turn_take(nj_turn *turn)
{
    pthread_mutex_lock(&turn->mutex);
    bool is_refused = is_owner(turn) ? turn->is_in_library : turn->hold_count && nj_is_pool_thread(turn->host);
    if (!is_refused && !is_owner(turn)) {
        for (uint64_t ticket = turn->next_ticket++; ticket != turn->served_ticket;)
            pthread_cond_wait(&turn->freed, &turn->mutex);
        turn->owner = pthread_self();
    }
    turn->hold_count += !is_refused;
    pthread_mutex_unlock(&turn->mutex);
    if (is_refused) return refuse_callback(turn);
    turn->is_in_library = true;
    return NJ_OK;
}

void nj_turn_give(nj_turn *turn)
{
    turn->is_in_library = false;
    pthread_mutex_lock(&turn->mutex);
    if (!--turn->hold_count && ++turn->served_ticket != turn->next_ticket) pthread_cond_broadcast(&turn->freed);
    pthread_mutex_unlock(&turn->mutex);
}

void nj_turn_keep(nj_turn *turn, bool keeps)
{
    pthread_mutex_lock(&turn->mutex);
    turn->hold_count += keeps ? 1 : -1;
    pthread_mutex_unlock(&turn->mutex);
}

bool nj_turn_after_fork(nj_turn *turn)
{
    const bool was_locked = pthread_mutex_trylock(&turn->mutex) != 0;
    pthread_mutex_init(&turn->mutex, NULL);
    pthread_cond_init(&turn->freed, NULL);
    turn->next_ticket = turn->served_ticket + (turn->hold_count > 0);
    return !was_locked && (!turn->hold_count || is_owner(turn));
}

bool nj_turn_is_mine(nj_turn *turn)
{
    pthread_mutex_lock(&turn->mutex);
    bool is_mine = is_owner(turn);
    pthread_mutex_unlock(&turn->mutex);
    return is_mine;
}

static nj_thread_error *own_error(const nj_turn *turn)
{
    nj_thread_error *error = turn->errors;
    while (error && !pthread_equal(error->thread, pthread_self())) error = error->next;
    return error;
}

nj_status nj_turn_set_error(nj_turn *turn, const nj_diagnostic *error)
{
    pthread_mutex_lock(&turn->mutex);
    nj_thread_error *own = own_error(turn);
    if (!own && (own = turn->errors ? nj_unlimited_alloc(turn->host, sizeof *own) : &turn->first_error)) {
        own->next = turn->errors;
        own->thread = pthread_self();
        turn->errors = own;
    }
    if (own) own->diagnostic = *error;
    turn->has_lost_error |= !own;
    pthread_mutex_unlock(&turn->mutex);
    return error->status;
}

const nj_diagnostic *nj_turn_error(nj_turn *turn)
{
    static const nj_diagnostic none = {.code = ""};
    static const nj_diagnostic no_memory = {.status = NJ_NOMEM, .code = "out-of-memory", .message = "out of memory"};
    if (!turn) return &no_memory;
    pthread_mutex_lock(&turn->mutex);
    const nj_thread_error *own = own_error(turn);
    const nj_diagnostic *error = own ? &own->diagnostic : turn->has_lost_error ? &no_memory : &none;
    pthread_mutex_unlock(&turn->mutex);
    return error;
}

/* What unit tests share: cmocka, seeded random numbers, and a context whose allocator counts and can be made to fail.
 */
#ifndef NJ_TESTS_FIXTURE_H
#define NJ_TESTS_FIXTURE_H

#include "base/pool.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define assert_ok(call) assert_int_equal((call), NJ_OK)

/* A test whose state is a `fixture`. It fails if it leaves any memory allocated. */
#define FIXTURE_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_open, fixture_close)

typedef struct fixture {
    nj_ctx cx;
    nj_host host;
    atomic_size_t allocator_bytes;  /* by the allocator's own reckoning */
    atomic_size_t allocation_count; /* so far, refused ones included */
    size_t refused_allocation;      /* the one to refuse, from 1; 0 for none */
    uint64_t random_state;
} fixture;

static inline void *fixture_allocate(void *user, void *block, size_t old_bytes, size_t new_bytes)
{
    fixture *self = user;
    void *result = NULL;
    if (new_bytes) {
        if (++self->allocation_count == self->refused_allocation || new_bytes > UINT32_MAX) return NULL;
        result = realloc(block, new_bytes);
        if (!result) return NULL;
    } else {
        free(block);
    }
    self->allocator_bytes += new_bytes - old_bytes;
    return result;
}

static inline int fixture_open(void **state)
{
    fixture *self = *state = calloc(1, sizeof *self);
    if (!self) return -1;
    self->host.allocator = fixture_allocate;
    self->host.allocator_user = self;
    self->cx.host = &self->host;
    return 0;
}

static inline int fixture_close(void **state)
{
    fixture *self = *state;
    nj_pool_close(&self->cx);
    bool leaked = self->allocator_bytes || self->host.live_bytes;
    if (leaked) print_error("%zu bytes are still allocated\n", (size_t)self->allocator_bytes);
    free(self);
    return leaked ? -1 : 0;
}

/* Refuses the allocation that comes `count` from now, where 1 is the next. */
static inline void fixture_refuse(fixture *self, size_t count)
{
    self->refused_allocation = self->allocation_count + count;
}

/* SplitMix64. */
static inline uint64_t random_bits(fixture *self)
{
    uint64_t bits = self->random_state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
    return bits ^ (bits >> 31);
}

static inline uint64_t random_below(fixture *self, uint64_t bound)
{
    return random_bits(self) % bound;
}

#endif

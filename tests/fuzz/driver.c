/* Runs a target without libFuzzer. The input that is being tried is in the file "tried".
 *
 *     TARGET change COUNT FILE...   tries each file, and so many seeded changes of it
 *     TARGET refuse DEPTH FILE...   refuses, in turn, each allocation whose innermost DEPTH calls have not been met,
 *                                   and interrupts at some of them */
#include "target.h"

#include "base/key.h"

#include <execinfo.h>
#include <sanitizer/common_interface_defs.h>
#include <stdio.h>

enum {
    MOST_BYTES = 1 << 16,
    MOST_EDITS = 3,
    LONGEST_SPAN = 12,
    MOST_DEPTH = 64,
    SITE_BITS = 1 << 26,
    REFUSALS_PER_INTERRUPT = 4
};

static size_t random_below(size_t bound)
{
    static uint64_t state;
    return nj_mix(++state) % bound;
}

/* Returns the new length, which is not 0. */
static size_t edit(uint8_t *bytes, size_t length)
{
    const size_t at = random_below(length), from = random_below(length), longest = 1 + random_below(LONGEST_SPAN);
    const size_t span = NJ_MIN(longest, length - NJ_MAX(at, from));
    switch (random_below(5)) {
    case 0: bytes[at] ^= (uint8_t)(1U << random_below(8)); return length;
    case 1: bytes[at] = (uint8_t)random_below(256); return length;
    case 2: memmove(bytes + at, bytes + from, span); return length;
    case 3: memmove(bytes + at + span, bytes + at, length - at); return length + span;
    default: memmove(bytes + at, bytes + at + span, length - at - span); return NJ_MAX(length - span, 1);
    }
}

static size_t try_changes(const uint8_t *seed, size_t seed_length, int count)
{
    static uint8_t input[MOST_BYTES + MOST_EDITS * LONGEST_SPAN];
    for (int i = 0; i <= count; i++) {
        size_t length = seed_length;
        memcpy(input, seed, length);
        for (size_t edits = i ? 1 + random_below(MOST_EDITS) : 0; edits; edits--) length = edit(input, length);
        write_file("tried", input, length);
        LLVMFuzzerTestOneInput(input, length);
    }
    return (size_t)count + 1;
}

static struct {
    int depth;
    uint8_t met[SITE_BITS / 8];
    size_t fresh[MOST_BYTES], fresh_count; /* this input's allocations at sites that had not been met */
} sites;

static bool note_site(size_t allocation)
{
    void *calls[MOST_DEPTH];
    uint64_t hash = 0;
    for (int i = backtrace(calls, sites.depth); i--;) hash = nj_mix(hash + (uintptr_t)calls[i]);
    hash %= SITE_BITS;
    if (sites.met[hash / 8] >> hash % 8 & 1 || sites.fresh_count == NJ_COUNT(sites.fresh)) return false;
    sites.met[hash / 8] |= (uint8_t)(1U << hash % 8);
    sites.fresh[sites.fresh_count++] = allocation;
    return false;
}

static size_t first_refused;
static void *refused_calls[MOST_DEPTH];
static int refused_depth;

static void show_refusal(void)
{
    for (int i = 0; i < refused_depth; i++) {
        char place[256];
        __sanitizer_symbolize_pc(refused_calls[i], "%f %S", place, sizeof place);
        fprintf(stderr, "refused in %s\n", place);
    }
}

/* Every other time, memory does not come back. */
static bool refuse(size_t allocation)
{
    if (allocation == first_refused) refused_depth = backtrace(refused_calls, MOST_DEPTH);
    return first_refused % 2 ? allocation == first_refused : allocation >= first_refused;
}

static bool interrupt(size_t allocation)
{
    if (allocation == first_refused) nj_interrupt(current_trial.db);
    return false;
}

static trial run_with(bool (*refuses)(size_t allocation), const uint8_t *input, size_t length)
{
    current_trial = (trial){.refuses = refuses, .spare_tenths = refuses == note_site ? 5 : 0};
    LLVMFuzzerTestOneInput(input, length);
    return current_trial;
}

static void compare(trial sound, trial faulty)
{
    if (!faulty.live_bytes && (faulty.was_cut_short || sound.was_cut_short || faulty.digest == sound.digest)) return;
    fprintf(stderr, "%s allocation %zu %s\n", faulty.refuses == refuse ? "Refusing" : "An interrupt at", first_refused,
            faulty.live_bytes ? "left memory allocated" : "changed the outcome, but no call said so");
    abort();
}

static size_t try_refusals(const uint8_t *input, size_t length, int depth)
{
    write_file("tried", input, length);
    sites.depth = NJ_MIN(depth, MOST_DEPTH);
    sites.fresh_count = 0;
    const trial sound = run_with(note_site, input, length);
    for (size_t i = 0; i < sites.fresh_count; i++) {
        first_refused = sites.fresh[i];
        compare(sound, run_with(refuse, input, length));
        if (i % REFUSALS_PER_INTERRUPT == 0) compare(sound, run_with(interrupt, input, length));
    }
    return sites.fresh_count;
}

int main(int argc, char **argv)
{
    static uint8_t input[MOST_BYTES];
    size_t trial_count = 0;
    __sanitizer_set_death_callback(show_refusal);
    for (int i = 3; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        if (!file) abort();
        const size_t length = fread(input, 1, sizeof input, file);
        fclose(file);
        const int number = (int)strtol(argv[2], NULL, 10);
        if (length) trial_count += (strcmp(argv[1], "refuse") != 0 ? try_changes : try_refusals)(input, length, number);
    }
    printf("%zu trials passed\n", trial_count);
    return !trial_count;
}

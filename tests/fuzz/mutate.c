/* Stands in for libFuzzer where the compiler has none: runs a target on each file, and on seeded changes of it.
 * The input that is being tried is in the file "tried". Usage: TARGET CHANGES-PER-FILE FILE... */
#include "target.h"

#include "base/key.h"

#include <stdio.h>

enum { MOST_BYTES = 1 << 16, MOST_EDITS = 3, LONGEST_SPAN = 12 };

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

int main(int argc, char **argv)
{
    static uint8_t seed[MOST_BYTES], input[MOST_BYTES + MOST_EDITS * LONGEST_SPAN];
    for (int i = 2; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        if (!file) abort();
        const size_t seed_length = fread(seed, 1, sizeof seed, file);
        fclose(file);
        for (long trial = 0; seed_length && trial <= strtol(argv[1], NULL, 10); trial++) {
            size_t length = seed_length;
            memcpy(input, seed, length);
            for (size_t edits = trial ? 1 + random_below(MOST_EDITS) : 0; edits; edits--) length = edit(input, length);
            write_file("tried", input, length);
            LLVMFuzzerTestOneInput(input, length);
        }
    }
    return argc < 3;
}

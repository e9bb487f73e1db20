/* A byte that says whether to mend the checksums, and then a saved database. Mending lets a change reach the decoders.
 * It also gives the file another engine's layout, because a cache whose checksums hold is trusted. */
#include "target.h"

#include "state/disk.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { WORD_BYTES = 8, SALT_AT = 32, FIRST_CONTENTS_AT = NJ_HEADER_BYTES + NJ_FRAME_HEADER_BYTES };

/* As docs/saved-state.md describes them. */
static void mend_checksums(char *file, size_t length)
{
    if (length < FIRST_CONTENTS_AT + WORD_BYTES) return;
    nj_write_word(file + FIRST_CONTENTS_AT, 0);
    nj_write_word(file + NJ_HEADER_BYTES - WORD_BYTES, XXH3_64bits(file, NJ_HEADER_BYTES - WORD_BYTES));
    for (size_t at = NJ_HEADER_BYTES; length - at >= NJ_FRAME_HEADER_BYTES;) {
        char *contents = file + at + NJ_FRAME_HEADER_BYTES;
        const uint64_t kind = nj_read_word(file + at), bytes = nj_read_word(file + at + WORD_BYTES);
        if (bytes > length - at - NJ_FRAME_HEADER_BYTES) return;
        const uint64_t words[] = {nj_read_word(file + SALT_AT), at, kind, bytes, XXH3_64bits(contents, bytes)};
        nj_write_word(contents - WORD_BYTES, XXH3_64bits(words, sizeof words));
        at += NJ_FRAME_HEADER_BYTES + bytes;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    if (length < 2) return 0;
    char *file = malloc(--length);
    if (!file) abort();
    memcpy(file, bytes + 1, length);
    if (*bytes) mend_checksums(file, length);
    write_file("input", file, length);
    free(file);
    nj_db *db = open_confined(false);
    if (succeeded(db, nj_attach_file(db, "input"))) {
        succeeded(db, nj_insert(db, "edge", (nj_datum[]){nj_integer(4), nj_integer(1)}, 2));
        read_relations(db);
        succeeded(db, nj_save(db, NULL));
    }
    nj_close(db);
    return 0;
}

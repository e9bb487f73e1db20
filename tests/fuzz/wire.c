/* Four bytes that choose this party's role and options, and then all that the other party sends.
 * The families are in left.tsv and right.tsv. */
#include "target.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { ROLE, PROTOCOL, PREDICATE, RESULT, CHOICE_BYTES };
enum { SERVES = 1, CLOSES = 2, KEEPS_CHECKSUMS = 4 };
enum { PAIRS, WITNESSES, COUNT, ESTIMATE, RESULT_KINDS };
enum { HEADER_BYTES = 7, LENGTH_AT = 4, LENGTH_BYTES = 3, LENGTH_MASK = 0x7FFFFF };

typedef struct stream {
    char *next;
    size_t left;
} stream;

static int read_stream(void *user, void *bytes, size_t room, size_t *got)
{
    stream *in = user;
    memcpy(bytes, in->next, *got = NJ_MIN(room, in->left));
    in->next += *got;
    in->left -= *got;
    return 0;
}

static int write_nowhere(void *user, const void *bytes, size_t count)
{
    sink.print(user, bytes, count);
    return 0;
}

/* So that a change reaches the decoders. */
static void mend_checksums(stream in)
{
    for (uint32_t checksum = 0; in.left >= HEADER_BYTES;) {
        uint32_t length = 0;
        memcpy(&length, in.next + LENGTH_AT, LENGTH_BYTES);
        const size_t covered = HEADER_BYTES + (length & LENGTH_MASK), bytes = covered + sizeof checksum;
        if (bytes > in.left) return;
        checksum = XXH32(in.next, covered, checksum);
        memcpy(in.next + covered, &checksum, sizeof checksum);
        in = (stream){in.next + bytes, in.left - bytes};
    }
}

static nj_status take_part(nj_db *db, const nj_family *family, const uint8_t *choices, const nj_channel *channel)
{
    const unsigned result = choices[RESULT] % RESULT_KINDS;
    nj_setjoin_options options = {.protocol = choices[PROTOCOL] % (NJ_PROTOCOL_SKETCH + 1),
                                  .predicate = choices[PREDICATE] % (NJ_SETS_SHARE_AT_LEAST + 1),
                                  .witnesses = result == WITNESSES,
                                  .epsilon = result == ESTIMATE ? 0.5 : 0,
                                  .seed = 1};
    if (options.predicate == NJ_SETS_SHARE_AT_LEAST) options.threshold = 2;
    if (result < COUNT) options.output.printer = sink;
    if (choices[ROLE] & SERVES)
        return (choices[ROLE] & CLOSES ? nj_closure_serve : nj_setjoin_serve)(db, family, channel);
    return choices[ROLE] & CLOSES ? nj_closure_ask(db, family, channel, &options.output, NULL)
                                  : nj_setjoin_ask(db, family, channel, &options, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    if (length < CHOICE_BYTES) return 0;
    char *copy = malloc(length);
    if (!copy) abort();
    memcpy(copy, bytes, length);
    stream in = {copy + CHOICE_BYTES, length - CHOICE_BYTES};
    if (!(bytes[ROLE] & KEEPS_CHECKSUMS)) mend_checksums(in);
    nj_db *db = open_confined(false);
    nj_family *family = NULL;
    const nj_status rc = nj_family_read(db, bytes[ROLE] & SERVES ? "right.tsv" : "left.tsv", &family);
    if (rc == NJ_IO) abort();
    if (succeeded(db, rc))
        succeeded(db, take_part(db, family, bytes, &(nj_channel){read_stream, write_nowhere, NULL, &in}));
    nj_family_free(family);
    nj_close(db);
    free(copy);
    return 0;
}

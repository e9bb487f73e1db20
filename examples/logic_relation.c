/* Adds an infinite relation, :subset(part, whole), on sets that are held as the bits of numbers.
 *
 * The rule below needs the groups that are subsets of a user's rights. For a user with few rights the join lists the
 * subsets and looks each up; for one with 2^40 subsets it walks the groups and has the relation validate them. */
#include <natterjack.h>

#include <stdio.h>
#include <string.h>

enum { PART, WHOLE };

static uint64_t count(void *user, const nj_question *question)
{
    (void)user;
    const int bits = __builtin_popcountll((uint64_t)question->terms[WHOLE]);
    return bits < 64 ? UINT64_C(1) << bits : UINT64_MAX;
}

static nj_status propose(void *user, const nj_question *question, nj_proposals *out)
{
    (void)user;
    const uint64_t whole = (uint64_t)question->terms[WHOLE];
    for (uint64_t part = whole;; part = (part - 1) & whole) {
        nj_status rc = nj_propose(out, (nj_value)part);
        if (rc != NJ_OK || !part) return rc;
    }
}

static nj_status validate(void *user, nj_functor_host *host, const nj_value *terms, bool *holds)
{
    (void)user, (void)host;
    *holds = !(terms[PART] & ~terms[WHOLE]);
    return NJ_OK;
}

static const char program[] = ".decl rights, may_join(user: symbol, bits: number)\n"
                              ".decl group(needs: number)\n"
                              ".output may_join\n"
                              "group(3 * x) :- x = range(1, 2000).\n"
                              "rights(\"guest\", 7). rights(\"root\", 0xFFFFFFFFFF bshl 10).\n"
                              "may_join(user, needs) :- rights(user, bits), group(needs), :subset(needs, bits).\n";

static void print(void *user, const char *text, size_t length)
{
    fwrite(text, 1, length, user);
}

int main(void)
{
    const nj_user_relation subset = {.name = "subset",
                                     .types = (nj_data_type[]){NJ_TYPE_INTEGER, NJ_TYPE_INTEGER},
                                     .arity = 2,
                                     .modes = {(const char *[]){"?+"}, 1},
                                     .count = count,
                                     .propose = propose,
                                     .validate = validate};
    nj_db *db = NULL;
    nj_status rc = nj_open(&(nj_options){.output = {print, stdout}}, &db);
    if (rc == NJ_OK) rc = nj_add_logic_relation(db, &subset);

    puts("A batch run:");
    if (rc == NJ_OK) rc = nj_load_text(db, "groups.dl", program, strlen(program), NULL);
    if (rc == NJ_OK) rc = nj_run_batch(db, NULL, "-");

    puts("A live database, once the guest has other rights:");
    const nj_datum before[] = {nj_symbol("guest"), nj_integer(7)}, after[] = {nj_symbol("guest"), nj_integer(13)};
    if (rc == NJ_OK) rc = nj_add_rules(db, program, NULL, NULL);
    if (rc == NJ_OK) rc = nj_update(db, "rights", before, after, 2);
    if (rc == NJ_OK) rc = nj_write_outputs(db, "-");

    if (rc != NJ_OK) fprintf(stderr, "%s\n", nj_last_error(db)->message);
    nj_close(db);
    return rc != NJ_OK;
}

/* Adds a function, @distance(a, b), and uses it in a batch run and in a live database. */
#include <natterjack.h>

#include <stdio.h>
#include <string.h>

/* How many bytes of two words differ. Words of different lengths have no distance. */
static nj_status distance(void *user, nj_functor_host *host, const nj_value *arguments, nj_value *result)
{
    (void)user;
    size_t length = 0, other_length = 0;
    const char *a = host->symbol_text(host, arguments[0], &length);
    const char *b = host->symbol_text(host, arguments[1], &other_length);
    if (length != other_length) return NJ_INVALID;
    *result = 0;
    for (size_t i = 0; i < length; i++) *result += a[i] != b[i];
    return NJ_OK;
}

static const char program[] = ".decl word, ladder(w: symbol)\n"
                              ".output ladder\n"
                              "word(\"cold\"). word(\"cord\"). word(\"ward\"). word(\"warm\"). word(\"warmer\").\n"
                              "ladder(\"cold\").\n"
                              "ladder(b) :- ladder(a), word(b), strlen(a) = strlen(b), @distance(a, b) = 1.\n";

static void print(void *user, const char *text, size_t length)
{
    fwrite(text, 1, length, user);
}

int main(void)
{
    const nj_user_function function = {.name = "distance",
                                       .parameters = (nj_data_type[]){NJ_TYPE_TEXT, NJ_TYPE_TEXT},
                                       .parameter_count = 2,
                                       .result = NJ_TYPE_INTEGER,
                                       .call = distance};
    nj_db *db = NULL;
    nj_status rc = nj_open(&(nj_options){.output = {print, stdout}}, &db);
    if (rc == NJ_OK) rc = nj_add_function(db, &function);

    puts("A batch run:");
    if (rc == NJ_OK) rc = nj_load_text(db, "ladder.dl", program, strlen(program), NULL);
    if (rc == NJ_OK) rc = nj_run_batch(db, NULL, "-");

    puts("A live database, once it has the word \"card\":");
    if (rc == NJ_OK) rc = nj_add_rules(db, program, NULL, NULL);
    if (rc == NJ_OK) rc = nj_insert(db, "word", (nj_datum[]){nj_symbol("card")}, 1);
    if (rc == NJ_OK) rc = nj_write_outputs(db, "-");

    if (rc != NJ_OK) fprintf(stderr, "%s\n", nj_last_error(db)->message);
    nj_close(db);
    return rc != NJ_OK;
}

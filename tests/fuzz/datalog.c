/* A byte that chooses the dialect and the way to run it, and then a program. */
#include "target.h"

enum { IS_DATATOAD = 1, IS_LIVE = 2, HAS_TINY_PIECES = 4 };

/* A statement at a time, as the shell reads. One that is no rule may be a query. */
static void run_live(nj_db *db, char *text, nj_language language)
{
    const nj_rule_options options = {.language = language, .load.no_preprocessor = true};
    if (succeeded(db, nj_add_rules(db, text, &options, NULL))) return;
    for (size_t length = 0; (length = nj_statement_length(text, language)); text += length) {
        const char next = text[length];
        text[length] = '\0';
        nj_cursor *rows = NULL;
        if (!succeeded(db, nj_add_rules(db, text, &options, NULL)) &&
            succeeded(db, nj_ask(db, language, text, NULL, 0, &rows)))
            read_rows(db, rows);
        text[length] = next;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    char *text = length ? confined_text(bytes + 1, length - 1) : NULL;
    if (!text) return 0;
    nj_db *db = open_confined(*bytes & HAS_TINY_PIECES);
    if (*bytes & IS_LIVE) {
        run_live(db, text, *bytes & IS_DATATOAD ? NJ_DATATOAD : NJ_SOUFFLE);
        read_relations(db);
    } else if (succeeded(db, nj_load_text(db, *bytes & IS_DATATOAD ? "fuzz.dt" : "fuzz.dl", text, length - 1,
                                          &(nj_load_options){.no_preprocessor = true}))) {
        succeeded(db, nj_run_batch(db, NULL, "-"));
    }
    nj_close(db);
    free(text);
    return 0;
}

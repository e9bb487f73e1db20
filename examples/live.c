/* Keeps the answer to "what depends on what?" current as dependencies come and go. */
#include <natterjack.h>

#include <stdio.h>

static const char rules[] = "needs(a, b) :- depends(a, b).\n"
                            "needs(a, c) :- needs(a, b), depends(b, c).\n";

static void print_rows(const char *mark, nj_cursor *rows)
{
    if (nj_sort_cursor(rows) != NJ_OK) return;
    for (const nj_datum *row; (row = nj_next_row(rows));)
        printf("%s %s needs %s\n", mark, row[0].text.bytes, row[1].text.bytes);
}

static void print_changes(void *user, nj_cursor *added, nj_cursor *removed)
{
    (void)user;
    print_rows("+", added);
    print_rows("-", removed);
}

/* Subscribers hear only the net change: "app needs libc" goes and comes back, and so is not mentioned. */
static nj_status switch_library(nj_db *db)
{
    const nj_datum before[] = {nj_symbol("curl"), nj_symbol("openssl")}, after[] = {before[0], nj_symbol("rustls")};
    nj_status rc = nj_begin(db);
    if (rc == NJ_OK) rc = nj_update(db, "depends", before, after, 2);
    if (rc == NJ_OK) rc = nj_add_rules(db, "depends(\"rustls\", \"libc\").", NULL, NULL);
    if (rc == NJ_OK) return nj_commit(db);
    nj_rollback(db);
    return rc;
}

static nj_status print_users(nj_db *db, const char *library)
{
    nj_cursor *rows = NULL;
    nj_status rc = nj_ask(db, NJ_SOUFFLE, "needs(user, ?)", (nj_datum[]){nj_symbol(library)}, 1, &rows);
    if (rc == NJ_OK) rc = nj_sort_cursor(rows);
    for (const nj_datum *row; rc == NJ_OK && (row = nj_next_row(rows));)
        printf("%s uses %s\n", row[0].text.bytes, library);
    nj_close_cursor(rows);
    return rc;
}

int main(void)
{
    nj_db *db = NULL;
    nj_status rc = nj_open(NULL, &db);
    if (rc == NJ_OK) rc = nj_add_rules(db, rules, NULL, NULL);
    if (rc == NJ_OK)
        rc = nj_add_rules(db, "depends(\"curl\", \"openssl\"). depends(\"openssl\", \"libc\").", NULL, NULL);
    if (rc == NJ_OK) rc = nj_subscribe(db, "needs", print_changes, NULL, NULL);
    if (rc == NJ_OK) rc = nj_insert(db, "depends", (nj_datum[]){nj_symbol("app"), nj_symbol("curl")}, 2);
    if (rc == NJ_OK) rc = switch_library(db);
    if (rc == NJ_OK) rc = print_users(db, "rustls");
    if (rc != NJ_OK) fprintf(stderr, "%s\n", nj_last_error(db)->message);
    nj_close(db);
    return rc != NJ_OK;
}

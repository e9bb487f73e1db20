/* The commands on transactions, relations, rules and the database as a whole. */
#include "shell/commands.h"
#include "shell/rows.h"
#include "terminal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool run_begin(session *s, char *const *words)
{
    (void)words;
    if (!session_check(s, nj_begin(s->db))) return false;
    s->transaction_has_failed = false;
    return true;
}

bool run_commit(session *s, char *const *words)
{
    (void)words;
    if (!s->transaction_has_failed || !nj_in_transaction(s->db)) return session_check(s, nj_commit(s->db));
    nj_rollback(s->db);
    return session_fail(s, "aborted", NULL, "the transaction is undone, as one of its statements failed");
}

bool run_rollback(session *s, char *const *words)
{
    (void)words;
    if (!nj_in_transaction(s->db))
        return session_fail(s, "no-transaction", "Outside .begin and .commit, each statement is committed at once.",
                            "there is no transaction to undo");
    nj_rollback(s->db);
    return true;
}

bool command_finds_aborted(session *s)
{
    nj_cursor *rules = NULL;
    const bool is_aborted = nj_list_rules(s->db, &rules) != NJ_OK && session_failed_with(s, "aborted");
    nj_close_cursor(rules);
    return is_aborted;
}

bool run_size(session *s, char *const *words)
{
    for (; *words; words++) {
        uint64_t count = 0;
        if (!session_check(s, nj_count_rows(s->db, *words, &count))) return false;
        print("%s\t%" PRIu64 "\n", *words, count);
    }
    return true;
}

bool run_list(session *s, char *const *words)
{
    (void)words;
    enum { NAME, KIND, COLUMNS, ROWS };
    nj_cursor *relations = NULL;
    bool ok = session_check(s, nj_list_relations(s->db, &relations));
    if (ok && s->shows_tables) ok = rows_print(s, relations);
    for (const nj_datum *row; ok && (row = nj_next_row(relations));) {
        if (row[ROWS].integer < 0)
            print("%s\t%s\n", row[NAME].text.bytes, row[KIND].text.bytes);
        else
            print("%s\t%" PRId64 "\n", row[NAME].text.bytes, row[ROWS].integer);
    }
    nj_close_cursor(relations);
    return ok;
}

bool run_rules(session *s, char *const *words)
{
    (void)words;
    nj_cursor *rules = NULL;
    if (!session_check(s, nj_list_rules(s->db, &rules))) return false;
    for (const nj_datum *row; (row = nj_next_row(rules));) {
        const char *text = row[2].text.bytes;
        for (const char *line = text + strspn(text, SPACES); *(line += strspn(line, "\r\n"));
             line += line_length(line)) {
            const int length = (int)line_length(line);
            if (line[strspn(line, " \t")] >= ' ') print("%" PRId64 "\t%.*s\n", row[0].integer, length, line);
        }
    }
    nj_close_cursor(rules);
    return true;
}

bool run_drop(session *s, char *const *words)
{
    uint64_t id = 0;
    if (!read_natural(words[0], &id))
        return session_fail(s, "usage", "See .rules for the numbers.", "\"%s\" is not a number", words[0]);
    return session_check(s, nj_drop_rules(s->db, id));
}

static void print_changes(void *user, nj_cursor *added, nj_cursor *removed)
{
    const watch *w = user;
    session *s = w->session;
    if (session_check(s, nj_sort_cursor(removed))) rows_print_changes(s, removed, "-", w->relation);
    if (session_check(s, nj_sort_cursor(added))) rows_print_changes(s, added, "+", w->relation);
}

/* The link that leads to its watch, or else the last one. */
static watch **find_watch(session *s, const char *relation)
{
    watch **link = &s->watches;
    while (*link && strcmp((*link)->relation, relation) != 0) link = &(*link)->next;
    return link;
}

bool run_watch(session *s, char *const *words)
{
    for (; *words; words++) {
        watch **link = find_watch(s, *words);
        if (*link) continue;
        const size_t bytes = strlen(*words) + 1;
        watch *w = calloc(1, sizeof *w + bytes);
        if (!w) return session_fail_for_memory(s);
        w->session = s;
        memcpy(w->relation, *words, bytes);
        if (!session_check(s, nj_subscribe(s->db, *words, print_changes, w, &w->id))) {
            free(w);
            return false;
        }
        *link = w;
    }
    return true;
}

bool run_unwatch(session *s, char *const *words)
{
    for (; *words; words++) {
        watch **link = find_watch(s, *words), *w = *link;
        if (!w) return session_fail(s, "usage", NULL, "\"%s\" is not being watched", *words);
        if (!session_check(s, nj_unsubscribe(s->db, w->id))) return false;
        *link = w->next;
        free(w);
    }
    return true;
}

bool run_write(session *s, char *const *words)
{
    s->owes_outputs = false;
    return session_check(s, nj_write_outputs(s->db, words[0] ? words[0] : s->given->output_directory));
}

bool run_save(session *s, char *const *words)
{
    if (!words[0] && !s->path) return session_fail(s, "usage", "Write .save FILE.", "this database has no file");
    return session_check(s, nj_save(s->db, words[0]));
}

static bool is_outside_transaction(session *s)
{
    return !nj_in_transaction(s->db) ||
           session_fail(s, "in-transaction", "End it first, with .commit or .rollback.", "a transaction is open");
}

bool run_open(session *s, char *const *words)
{
    if (access(words[0], F_OK) != 0)
        return session_fail(s, "io", "Make a database's file with .save FILE, or with natterjack --db FILE.",
                            "cannot open \"%s\": %s", words[0], strerror(errno));
    if (s->path && is_same_file(s->path, words[0])) return true;
    return is_outside_transaction(s) && session_open(s, words[0]);
}

/* The latest go first, as they may need what earlier ones declare. SQL's statements have no name. */
static bool drop_datalog(session *s)
{
    for (nj_rules_id last = 1; last;) {
        nj_cursor *rules = NULL;
        if (!session_check(s, nj_list_rules(s->db, &rules))) return false;
        last = 0;
        for (const nj_datum *row; (row = nj_next_row(rules));)
            if (row[1].text.length) last = (nj_rules_id)row[0].integer;
        nj_close_cursor(rules);
        if (last && !session_check(s, nj_drop_rules(s->db, last))) return false;
    }
    return session_check(s, nj_add_rules(s->db, "", &(nj_rule_options){.replaces_facts = true}, NULL));
}

static bool drop_sql_relation(session *s, const char *name, const char *kind)
{
    buffer text = {0};
    buffer_format(&text, "DROP %s IF EXISTS \"", strstr(kind, "table") ? "table" : kind);
    for (; *name; name++) buffer_append(&text, *name == '"' ? "\"\"" : name, 1 + (*name == '"'));
    buffer_add(&text, "\" CASCADE");
    nj_cursor *result = NULL;
    const bool ok = text.is_exhausted ? session_fail_for_memory(s)
                                      : session_check(s, nj_ask(s->db, NJ_SQL, text.bytes, NULL, 0, &result));
    nj_close_cursor(result);
    buffer_clear(&text);
    return ok;
}

/* Once Datalog has gone, the relations that are left are SQL's. */
static bool drop_sql(session *s)
{
    nj_cursor *relations = NULL;
    bool ok = session_check(s, nj_list_relations(s->db, &relations));
    for (const nj_datum *row; ok && (row = nj_next_row(relations));)
        ok = drop_sql_relation(s, row[0].text.bytes, row[1].text.bytes);
    nj_close_cursor(relations);
    return ok;
}

bool run_wipe(session *s, char *const *words)
{
    (void)words;
    if (!is_outside_transaction(s)) return false;
    if (!s->path) return session_open(s, NULL);
    while (s->watches)
        if (!run_unwatch(s, (char *const[]){s->watches->relation, NULL})) return false;
    const bool ok =
        session_check(s, nj_begin(s->db)) && drop_datalog(s) && drop_sql(s) && session_check(s, nj_commit(s->db));
    nj_rollback(s->db);
    return ok;
}

/* Plays a script against a live database through the public header, and prints what each line gives and then a ".".
 *
 *     replay SCRIPT [-jTHREADS] [--kernels=NAME] [--disable-rewrites=NAMES] [--wide-keys] [--tiny-pieces] [--explain]
 *
 * A line's words have tabs between. Values are written 5, 5u, 0.5f, 'text, nil, _, [2 before a record's two fields,
 * and $2Box before those of a branch.
 *
 *     begin, commit, rollback          add NUMBER RULES, drop NUMBER
 *     insert|delete RELATION VALUES    update RELATION OLD-VALUES NEW-VALUES
 *     show RELATION [PATTERN]          insert_rows|delete_rows|replace_rows RELATION ARITY VALUES
 *     watch RELATION                   counts
 *     refuse|interrupt N               at the Nth allocation from now; if a call then fails, the lines up to the next
 *                                      `if_failed` are skipped
 *     if_failed N                      skips N lines unless that happened
 */
#include <natterjack.h>

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RULE_SETS = 256, MAX_COLUMNS = 64 };

typedef struct rule_sets {
    nj_rules_id ids[MAX_RULE_SETS];
} rule_sets;

typedef struct player {
    nj_db *db;
    rule_sets rules, committed_rules;
    atomic_size_t live_bytes;
    atomic_llong until_fault; /* in allocations; negative for never */
    bool interrupts, has_fault, has_failed;
    long lines_to_skip;
    /* Of the line that is being played. Each word has a datum to spare, for the fields of records. */
    char *rest;
    nj_datum *spare;
} player;

static void *allocate(void *user, void *block, size_t old_bytes, size_t new_bytes)
{
    player *p = user;
    if (new_bytes && --p->until_fault == 0) {
        if (!p->interrupts) return NULL;
        nj_interrupt(p->db);
    }
    void *result = new_bytes ? realloc(block, new_bytes) : (free(block), NULL);
    if (result || !new_bytes) p->live_bytes += new_bytes - old_bytes;
    return result;
}

static void print_text(void *user, const char *text, size_t length)
{
    fwrite(text, 1, length, user);
}

static const char *next_word(player *p)
{
    return p->rest ? strsep(&p->rest, "\t") : "";
}

static long next_number(player *p)
{
    return strtol(next_word(p), NULL, 10);
}

static nj_datum next_value(player *p)
{
    const char *word = next_word(p);
    if (*word == '\'') return nj_symbol(word + 1);
    if (*word == '_') return (nj_datum){.type = NJ_TYPE_ANY};
    if (!strcmp(word, "nil")) return nj_nil();
    if (*word == '[' || *word == '$') {
        const unsigned count = (unsigned)(word[1] - '0');
        nj_datum *fields = p->spare;
        p->spare += count;
        for (unsigned i = 0; i < count; i++) fields[i] = next_value(p);
        return nj_record(*word == '$' ? word + 2 : NULL, fields, count);
    }
    if (strchr(word, 'f')) return nj_float(strtod(word, NULL));
    return strchr(word, 'u') ? nj_unsigned(strtoull(word, NULL, 10)) : nj_integer(strtoll(word, NULL, 10));
}

static unsigned read_values(player *p, nj_datum *out)
{
    unsigned count = 0;
    while (p->rest) out[count++] = next_value(p);
    return count;
}

/* Not nj_print_datum, which may allocate: a subscriber has nobody to report a failure to. */
static void print_value(const player *p, const nj_datum *value)
{
    switch (value->type) {
    case NJ_TYPE_INTEGER: printf("\t%" PRId64, value->integer); break;
    case NJ_TYPE_UNSIGNED: printf("\t%" PRIu64 "u", value->natural); break;
    case NJ_TYPE_FLOAT: printf("\t%.17gf", value->real); break;
    case NJ_TYPE_TEXT: printf("\t'%s", value->text.bytes); break;
    default:
        if (nj_is_nil(value))
            printf("\tnil");
        else
            printf("\t%c%u%s", value->record.branch ? '$' : '[', value->count,
                   value->record.branch ? value->record.branch : "");
        for (unsigned i = 0; i < value->count; i++) print_value(p, (nj_datum[]){nj_get_field(p->db, value, i)});
    }
}

static void print_rows(const player *p, char mark, nj_cursor *cursor)
{
    unsigned column_count = 0;
    nj_cursor_columns(cursor, &column_count);
    for (const nj_datum *row = NULL; (row = nj_next_row(cursor));) {
        printf("%c%s", mark, nj_cursor_relation(cursor));
        for (unsigned i = 0; i < column_count; i++) print_value(p, &row[i]);
        putchar('\n');
    }
}

static void print_changes(void *user, nj_cursor *added, nj_cursor *removed)
{
    if (!nj_cursor_size(added) && !nj_cursor_size(removed)) puts("a subscriber was told of no change");
    print_rows(user, '+', added);
    print_rows(user, '-', removed);
}

static nj_status show(player *p, const char *relation, const nj_datum *pattern, unsigned count)
{
    nj_cursor *cursor = NULL;
    nj_status rc = nj_select(p->db, relation, count ? pattern : NULL, count, &cursor);
    if (rc == NJ_OK) print_rows(p, '=', cursor);
    nj_close_cursor(cursor);
    return rc;
}

static nj_status change_rows(player *p, const char *relation, nj_change change, nj_datum *rows)
{
    const unsigned arity = (unsigned)next_number(p), row_count = read_values(p, rows) / arity;
    nj_vector columns[MAX_COLUMNS];
    for (unsigned column = 0; column < arity; column++) {
        columns[column] = (nj_vector){NJ_TYPE_ANY, p->spare, NULL};
        for (unsigned row = 0; row < row_count; row++) *p->spare++ = rows[row * arity + column];
    }
    return nj_change_columns(p->db, relation, change, columns, arity, row_count);
}

static nj_status play_on_relation(player *p, const char *verb, nj_datum *values)
{
    const char *relation = next_word(p);
    if (!strcmp(verb, "watch")) return nj_subscribe(p->db, relation, print_changes, p, NULL);
    if (!strcmp(verb, "insert_rows")) return change_rows(p, relation, NJ_INSERT_ROWS, values);
    if (!strcmp(verb, "delete_rows")) return change_rows(p, relation, NJ_DELETE_ROWS, values);
    if (!strcmp(verb, "replace_rows")) return change_rows(p, relation, NJ_REPLACE_ROWS, values);
    const unsigned count = read_values(p, values);
    if (!strcmp(verb, "insert")) return nj_insert(p->db, relation, values, count);
    if (!strcmp(verb, "delete")) return nj_delete(p->db, relation, values, count);
    if (!strcmp(verb, "update")) return nj_update(p->db, relation, values, values + count / 2, count / 2);
    if (strcmp(verb, "show") != 0) printf("unknown verb %s\n", verb);
    return show(p, relation, values, count);
}

static nj_status print_counts(const player *p)
{
    nj_upkeep counts = {0};
    nj_status rc = nj_get_upkeep(p->db, &counts);
    printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", counts.maintained, counts.computed, counts.restarted);
    return rc;
}

static void roll_back(player *p)
{
    nj_rollback(p->db);
    p->rules = p->committed_rules;
}

static void end_fault(player *p)
{
    p->until_fault = -1;
    if (p->interrupts && nj_begin(p->db) == NJ_OK) nj_rollback(p->db); /* uses up an interrupt that came too late */
    const long line_count = next_number(p);
    p->lines_to_skip = p->has_failed ? 0 : line_count;
    p->has_fault = p->has_failed = false;
}

static nj_status play(player *p, const char *verb, nj_datum *values)
{
    if (!strcmp(verb, "begin")) return nj_begin(p->db);
    if (!strcmp(verb, "commit")) return nj_commit(p->db);
    if (!strcmp(verb, "drop")) return nj_drop_rules(p->db, p->rules.ids[next_number(p)]);
    if (!strcmp(verb, "add")) {
        nj_rules_id *id = &p->rules.ids[next_number(p)];
        return nj_add_rules(p->db, next_word(p), &(nj_rule_options){.needs_declarations = true}, id);
    }
    if (!strcmp(verb, "rollback")) {
        roll_back(p);
    } else if (!strcmp(verb, "counts")) {
        return print_counts(p);
    } else if (!strcmp(verb, "refuse") || !strcmp(verb, "interrupt")) {
        p->has_fault = true;
        p->interrupts = *verb == 'i';
        p->until_fault = next_number(p);
    } else if (!strcmp(verb, "if_failed")) {
        end_fault(p);
    } else {
        return play_on_relation(p, verb, values);
    }
    return NJ_OK;
}

static void play_line(player *p, char *line, size_t length)
{
    p->rest = line;
    const char *verb = next_word(p);
    if (p->lines_to_skip > 0 || (p->has_failed && strcmp(verb, "if_failed") != 0)) {
        p->lines_to_skip -= p->lines_to_skip > 0;
        puts("skipped");
        return;
    }
    nj_datum *values = malloc(2 * length * sizeof *values);
    if (!values) abort();
    p->spare = values + length;
    nj_status rc = play(p, verb, values);
    free(values);
    p->has_failed = p->has_fault && rc == (p->interrupts ? NJ_INTERRUPTED : NJ_NOMEM);
    if (p->has_failed) {
        puts("skipped");
    } else if (rc != NJ_OK) {
        printf("error %s\n", nj_last_error(p->db)->code);
        fprintf(stderr, "%s: %s\n", verb, nj_last_error(p->db)->message);
    }
    if (rc != NJ_OK) roll_back(p);
    if (!nj_in_transaction(p->db)) p->committed_rules = p->rules;
}

/* @length(text) is strlen(text), and :steps(x, from, to) is x = range(from, to). */

static nj_status length_of(void *user, nj_functor_host *host, const nj_value *arguments, nj_value *result)
{
    (void)user;
    *result = (nj_value)strlen(host->symbol_text(host, arguments[0], NULL));
    return NJ_OK;
}

static uint64_t count_steps(void *user, const nj_question *question)
{
    (void)user;
    const uint64_t distance = (uint64_t)question->terms[2] - (uint64_t)question->terms[1];
    return question->terms[1] < question->terms[2] ? distance : -distance;
}

static nj_status propose_steps(void *user, const nj_question *question, nj_proposals *out)
{
    (void)user;
    nj_status rc = NJ_OK;
    const nj_value to = question->terms[2];
    for (nj_value x = question->terms[1]; x != to && rc == NJ_OK; x += x < to ? 1 : -1) rc = nj_propose(out, x);
    return rc;
}

static nj_status validate_step(void *user, nj_functor_host *host, const nj_value *terms, bool *holds)
{
    (void)user, (void)host;
    *holds = (terms[1] <= terms[0] && terms[0] < terms[2]) || (terms[2] < terms[0] && terms[0] <= terms[1]);
    return NJ_OK;
}

static nj_status extend(nj_db *db)
{
    static const nj_data_type types[] = {NJ_TYPE_TEXT, NJ_TYPE_INTEGER, NJ_TYPE_INTEGER, NJ_TYPE_INTEGER};
    const nj_user_relation steps = {
        "steps", types + 1, 3, {(const char *[]){"?++"}, 1}, count_steps, propose_steps, .validate = validate_step};
    nj_status rc = nj_add_function(db, &(nj_user_function){"length", types, 1, NJ_TYPE_INTEGER, .call = length_of});
    return rc == NJ_OK ? nj_add_logic_relation(db, &steps) : rc;
}

static const char *after(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) ? NULL : text + strlen(start);
}

int main(int argc, char **argv)
{
    static player p;
    nj_options options = {
        .thread_count = 1, .memory_limit_bytes = 1 << 30, .allocator = allocate, .allocator_user = &p};
    for (int i = 2; i < argc; i++) {
        if (after(argv[i], "-j")) options.thread_count = (unsigned)strtoul(argv[i] + 2, NULL, 10);
        if (after(argv[i], "--kernels=")) options.kernels = after(argv[i], "--kernels=");
        if (after(argv[i], "--disable-rewrites=")) options.disabled_rewrites = after(argv[i], "--disable-rewrites=");
        if (after(argv[i], "--explain")) options.explain = (nj_printer){print_text, stderr};
        options.wide_keys |= !strcmp(argv[i], "--wide-keys");
        options.tiny_pieces |= !strcmp(argv[i], "--tiny-pieces");
    }
    FILE *script = argc > 1 ? fopen(argv[1], "r") : NULL;
    if (!script || nj_open(&options, &p.db) != NJ_OK || extend(p.db) != NJ_OK) return 2;
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length = 0; (length = getline(&line, &capacity, script)) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        play_line(&p, line, (size_t)length);
        puts(".");
        fflush(stdout);
    }
    free(line);
    fclose(script);
    nj_close(p.db);
    if (p.live_bytes) fprintf(stderr, "%zu bytes were never freed\n", (size_t)p.live_bytes);
    return p.live_bytes != 0;
}

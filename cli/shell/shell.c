#include "shell/shell.h"

#include "report.h"
#include "shell/language.h"
#include "shell/reader.h"
#include "terminal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef enum verdict { UNDECIDED, BATCH, SHELL } verdict;

static verdict judge_line(const char *line)
{
    line += strspn(line, " \t");
    if (starts_with_word(line, ".quit")) return BATCH;
    if (starts_with_word(line, ".list") || starts_with_word(line, ".note")) return UNDECIDED;
    return *line == '#' || *line == '+' || starts_with(line, "?-") || (*line == '.' && line[1] > ' ') ? SHELL
                                                                                                      : UNDECIDED;
}

/* A batch run keeps less, and takes the scripts that hold only rules, .list, .note and .quit. */
static bool datatoad_script_needs_shell(const char *path)
{
    struct stat status;
    FILE *script = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "r") : NULL;
    if (!script) return false;
    verdict found = UNDECIDED;
    char *lines = NULL; /* several, if they end with CR alone */
    for (size_t capacity = 0; !found && getline(&lines, &capacity, script) > 0;)
        for (const char *line = after_byte_order_mark(lines); !found && *line; line += strspn(line, "\r\n")) {
            found = judge_line(line);
            line += line_length(line);
        }
    free(lines);
    fclose(script);
    return found == SHELL;
}

bool shell_is_needed(const settings *given)
{
    if (given->interactive || given->database || given->programs.count != 1) return true;
    const language *own = language_of_file(given->programs.items[0]);
    if (own == &datatoad_language) return datatoad_script_needs_shell(given->programs.items[0]);
    return own && own != &souffle_language;
}

/* A program that a database has from an earlier run is replaced, and its relations keep their rows. */
static bool find_earlier_version(session *s, const char *path, nj_rules_id *id)
{
    nj_cursor *rules = NULL;
    if (!session_check(s, nj_list_rules(s->db, &rules))) return false;
    for (const nj_datum *row; (row = nj_next_row(rules));)
        if (!strcmp(row[1].text.bytes, path) || is_same_file(row[1].text.bytes, path))
            *id = (nj_rules_id)row[0].integer;
    nj_close_cursor(rules);
    return true;
}

static bool load_program(session *s, const char *path)
{
    nj_rule_options options = session_rule_options(s);
    if (s->path && !find_earlier_version(s, path, &options.replaces)) return false;
    terminal_show_progress();
    nj_status rc = nj_add_rules_file(s->db, path, &options, NULL);
    if (rc == NJ_OK) rc = nj_write_outputs(s->db, s->given->output_directory);
    terminal_hide_progress();
    terminal_flush();
    return session_check(s, rc);
}

static void run_session(session *s)
{
    const string_list programs = s->given->programs;
    for (size_t i = 0; i < programs.count && !s->has_quit; i++) {
        const language *own = language_of_file(programs.items[i]);
        if (own) s->language = own;
        if (!(s->language == &souffle_language ? load_program : read_script)(s, programs.items[i])) return;
    }
    if (!s->has_quit && (s->given->interactive || !programs.count)) read_standard_input(s);
    if (terminal_was_interrupted()) return;
    if (nj_in_transaction(s->db)) {
        nj_rollback(s->db);
        session_fail(s, "open-transaction", "End it with .commit.", "the transaction was left open, and is undone");
    }
    if (s->owes_outputs) session_check(s, nj_write_outputs(s->db, s->given->output_directory));
}

bool shell_run(const settings *given, nj_options options, bool closes)
{
    session s = {.given = given, .options = options, .language = &souffle_language, .stopwatch_start = seconds_now()};
    s.options.profile = true;
    s.options.warn = options.warn ? session_warn : NULL;
    s.options.warn_user = &s;
    if (!session_open(&s, given->database)) return false;
    FILE *profile = NULL;
    bool has_profile = report_open_profile(given->profile, &profile);
    if (has_profile) {
        run_session(&s);
        has_profile = report_finish_profile(s.db, given->profile, profile);
    }
    if (!closes && !s.path) s.db = NULL;
    session_close(&s);
    return has_profile && (!s.has_failed || s.is_interactive);
}

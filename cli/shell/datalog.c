/* The statements of Datalog's two dialects: program text, `+fact.`, `-fact.` and `?- body.` */
#include "shell/commands.h"
#include "shell/language.h"
#include "shell/rows.h"

#include <ctype.h>
#include <string.h>

const char *const datalog_directives[] = {
    ".comp", ".decl",   ".functor",  ".include", ".init",   ".input",     ".lattice",     ".limitsize", ".number_type",
    ".once", ".output", ".override", ".plan",    ".pragma", ".printsize", ".symbol_type", ".type",      NULL};

/* At a terminal these would otherwise begin a rule, and leave a newcomer at the prompt for its next line. */
static bool lacks_its_point(const session *s, const char *text)
{
    return s->input->editor && line_length(text) == 4 &&
           (starts_with(text, "help") || starts_with(text, "quit") || starts_with(text, "exit"));
}

static bool is_unknown_command(const session *s, const char *text)
{
    if (*text != '.') return lacks_its_point(s, text);
    const char *const *name = datalog_directives;
    while (*name && !(starts_with(text, *name) && !isalpha((unsigned char)text[strlen(*name)]))) name++;
    return !*name;
}

/* Between statements it may be SQL's, as no name here begins with a minus. */
static size_t souffle_comment_length(const char *text)
{
    return language_comment_length(text, *text == '-' ? "--" : "//");
}

/* datatoad passes over any line that it cannot read, and its scripts use that for comments. */
static size_t datatoad_comment_length(const char *text)
{
    return *text == '#' ? line_length(text) : language_comment_length(text, "//");
}

/* The length of what makes the statement an insert, a delete or a query. */
static size_t sign_length(const session *s, const char *text)
{
    const bool names_may_begin_with_minus = s->language == &datatoad_language && s->input->path;
    if (starts_with(text, "?-")) return 2;
    return *text == '+' || (*text == '-' && !names_may_begin_with_minus);
}

/* A statement that lacks its point must not take that of a command or directive on the next line. */
static size_t statement_length(const session *s, const char *text)
{
    if (is_unknown_command(s, text)) return line_length(text);
    const size_t sign = sign_length(s, text), length = nj_statement_length(text + sign, s->language->id);
    if (!length) return 0;
    const size_t last = sign + length - 1;
    const bool takes_command =
        last && text[last - 1] == '\n' && text[last] == '.' && isalpha((unsigned char)text[last + 1]);
    return takes_command ? last : last + 1;
}

static bool is_program(const session *s, const char *text)
{
    return !sign_length(s, text) && !is_unknown_command(s, text);
}

nj_status datalog_add(session *s)
{
    const char *text = session_pass_on(s, *s->running->text == '+');
    const nj_rule_options options = session_rule_options(s);
    nj_status rc = nj_add_rules(s->db, text, &options, NULL);
    for (const char *point = strchr(text, '.'); rc == NJ_OK && point; point = strchr(point + 1, '.'))
        if (point == text || strchr(SPACES, point[-1]))
            s->owes_outputs |= starts_with_word(point, ".output") || starts_with_word(point, ".printsize");
    return rc;
}

static bool ask(session *s)
{
    nj_cursor *rows = NULL;
    bool ok = session_check(s, nj_ask(s->db, s->language->id, session_pass_on(s, 2), NULL, 0, &rows)) &&
              session_check(s, nj_sort_cursor(rows)) && rows_print(s, rows);
    nj_close_cursor(rows);
    return ok;
}

static bool run(session *s)
{
    const char *text = s->running->text;
    if (is_program(s, text) || *text == '+') return session_check(s, datalog_add(s));
    if (*text == '?') return ask(s);
    if (*text != '-')
        return session_fail(s, "unknown-directive", "Type .help for the commands, and .quit to leave.",
                            "there is no command \"%.*s\"", (int)strcspn(text, SPACES), text);
    const char *facts = session_pass_on(s, 1);
    const nj_rule_options options = session_rule_options(s);
    return session_check(s, nj_delete_facts(s->db, facts, &options));
}

const language souffle_language = {.id = NJ_SOUFFLE,
                                   .extension = ".dl",
                                   .comment_length = souffle_comment_length,
                                   .statement_length = statement_length,
                                   .is_program = is_program,
                                   .run = run};

const language datatoad_language = {.id = NJ_DATATOAD,
                                    .extension = ".dt",
                                    .comment_length = datatoad_comment_length,
                                    .statement_length = statement_length,
                                    .is_program = is_program,
                                    .run = run};

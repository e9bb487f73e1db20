/* SQL's statements, each of which ends with a semicolon. */
#include "shell/language.h"
#include "shell/rows.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* What follows the brackets that the text begins with, and any spaces. */
static const char *after_brackets(const char *text)
{
    size_t depth = 0;
    for (char quote = '\0'; *text; text++) {
        if (quote == '"' && *text == '\\' && text[1])
            text++;
        else if (quote || *text == '"' || *text == '\'')
            quote = (char)(!quote ? *text : quote == *text ? '\0' : quote);
        else if (*text == '(')
            depth++;
        else if (*text == ')' && !--depth)
            return text + 1 + strspn(text + 1, SPACES);
    }
    return text;
}

static bool is_verb(const char *word, size_t length)
{
    static const char *const verbs[] = {"select", "with",   "values",   "table",    "create", "drop",
                                        "insert", "update", "delete",   "truncate", "copy",   "begin",
                                        "start",  "commit", "rollback", "explain",  "alter"};
    for (size_t i = 0; i < sizeof verbs / sizeof *verbs; i++)
        if (strlen(verbs[i]) == length && !strncasecmp(word, verbs[i], length)) return true;
    return false;
}

static bool ends_with_semicolon(const char *line)
{
    size_t length = line_length(line);
    while (length && strchr(SPACES, line[length - 1])) length--;
    return length && line[length - 1] == ';';
}

/* A relation of Datalog's may be named `select` too, but its brackets then end a fact or a head. A line such as
 * "SHOW TABLES;" is claimed as well, lest it wait for a point and take the next statements with it. */
static bool claims(const char *text)
{
    size_t length = 0;
    while (isalpha((unsigned char)text[length])) length++;
    if (!length) return *text == '(';
    const char *next = text + length + strspn(text + length, SPACES);
    if (*next != '(') {
        const bool ends_word = next > text + length || *next == ';';
        return ends_word && (is_verb(text, length) ||
                             ((isalpha((unsigned char)*next) || *next == ';') && ends_with_semicolon(text)));
    }
    if (!is_verb(text, length)) return false;
    const char *rest = after_brackets(next);
    if (*rest == '.' || starts_with(rest, ":-")) return false;
    const bool may_be_head = starts_with(rest, "<=") || (*rest == ',' && rest[1 + strspn(rest + 1, SPACES)] != '(');
    return !may_be_head || next > text + length;
}

static size_t comment_length(const char *text)
{
    return language_comment_length(text, "--");
}

static size_t statement_length(const session *s, const char *text)
{
    (void)s;
    return *text == '.' ? line_length(text) : nj_statement_length(text, NJ_SQL);
}

static bool run(session *s)
{
    nj_cursor *rows = NULL;
    bool ok = session_check(s, nj_ask(s->db, NJ_SQL, session_pass_on(s, 0), NULL, 0, &rows)) &&
              (!rows || rows_print(s, rows));
    nj_close_cursor(rows);
    return ok;
}

const language sql_language = {.id = NJ_SQL,
                               .extension = ".sql",
                               .claims = claims,
                               .comment_length = comment_length,
                               .statement_length = statement_length,
                               .run = run};

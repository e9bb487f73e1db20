/* SQL's statements, each of which ends with a semicolon. */
#include "shell/language.h"
#include "shell/rows.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* A relation of Datalog's may be named `select` too, but is then followed at once by its bracket. */
static bool claims(const char *text)
{
    static const char *const verbs[] = {"select", "with",   "values",   "table",    "create", "drop",
                                        "insert", "update", "delete",   "truncate", "copy",   "begin",
                                        "start",  "commit", "rollback", "explain",  "alter"};
    for (size_t i = 0; i < sizeof verbs / sizeof *verbs; i++) {
        const size_t length = strlen(verbs[i]);
        if (strncasecmp(text, verbs[i], length) != 0 || (!isspace((unsigned char)text[length]) && text[length] != ';'))
            continue;
        return text[length + strspn(text + length, SPACES)] != '(' || isupper((unsigned char)text[1]);
    }
    return false;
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

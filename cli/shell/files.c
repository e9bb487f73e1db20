#include "shell/files.h"

#include "shell/commands.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

FILE *open_rows_file(session *s, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file) session_fail_to_read(s, path);
    return file;
}

/* Selecting would bring the relation up to date, but so would the insert that follows. */
static bool is_known(const session *s, const char *relation)
{
    uint64_t count = 0;
    return nj_count_rows(s->db, relation, &count) == NJ_OK || !session_failed_with(s, "unknown-relation");
}

static bool declare(session *s, const char *relation, size_t column_count)
{
    if (strpbrk(relation, "().,:\"/")) return session_fail(s, "syntax", NULL, "\"%s\" cannot be a name", relation);
    buffer text = {0};
    buffer_format(&text, ".decl %s(", relation);
    for (size_t i = 0; i < column_count; i++) buffer_add(&text, i ? ", _" : "_");
    buffer_add(&text, ")");
    const nj_rule_options options = session_rule_options(s);
    const bool ok = text.is_exhausted ? session_fail_for_memory(s)
                                      : session_check(s, nj_add_rules(s->db, text.bytes, &options, NULL));
    buffer_clear(&text);
    return ok;
}

bool declare_if_new(session *s, const char *relation, size_t column_count)
{
    return is_known(s, relation) || declare(s, relation, column_count);
}

static bool read_rows(session *s, nj_change change, char *const *words, const char *const *parameters)
{
    if (nj_change_from_file(s->db, words[0], change, words[1], parameters) == NJ_OK) return true;
    nj_diagnostic error = *nj_last_error(s->db);
    if (session_failed_with(s, "file-access")) *error.hint = '\0'; /* it is about .input and -F */
    return session_report(s, error);
}

/* `words` are a relation, a file and its options. */
static bool change_from_file(session *s, nj_change change, char *const *words)
{
    const char *parameters[2 * MAX_WORDS + 1];
    size_t count = 0;
    for (char *const *option = words + 2; *option; option++) {
        char *equals = strchr(*option, '=');
        if (!equals)
            return session_fail(s, "usage", "Put a path that has spaces in double quotes.",
                                "\"%s\" is not an option such as delimiter=,", *option);
        *equals = '\0';
        parameters[count++] = *option;
        parameters[count++] = strcmp(equals + 1, "\\t") != 0 ? equals + 1 : "\t";
    }
    parameters[count] = NULL;
    return read_rows(s, change, words, parameters);
}

bool run_insert(session *s, char *const *words)
{
    return change_from_file(s, NJ_INSERT_ROWS, words);
}

bool run_delete(session *s, char *const *words)
{
    return change_from_file(s, NJ_DELETE_ROWS, words);
}

/* Of the first line that is not blank; 0 if there is none. */
static bool count_fields(session *s, const char *path, size_t *count)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return session_fail(s, "io", "Give its width first, as in .decl edge(_, _).",
                            "\"%s\" can be read only once, and the relation is not declared", path);
    FILE *file = open_rows_file(s, path);
    if (!file) return false;
    *count = 0;
    for (int c; (c = getc(file)) != EOF && !(*count && (c == '\n' || c == '\r'));)
        *count += (!*count && c > ' ') + (c == ',');
    const bool ok = !ferror(file) || session_fail_to_read(s, path);
    fclose(file);
    return ok;
}

bool run_flow(session *s, char *const *words)
{
    if (!is_known(s, words[0])) {
        size_t column_count = 0;
        if (!count_fields(s, words[1], &column_count)) return false;
        if (!column_count) return true;
        if (!declare(s, words[0], column_count)) return false;
    }
    const char *const parameters[] = {"delimiter", ",", NULL};
    return read_rows(s, NJ_INSERT_ROWS, words, parameters);
}

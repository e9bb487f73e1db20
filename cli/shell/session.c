#include "shell/session.h"

#include "shell/language.h"
#include "terminal.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

bool session_open(session *s, const char *path)
{
    char *kept_path = path ? strdup(path) : NULL;
    if (path && !kept_path) return session_fail_for_memory(s);
    nj_db *db = NULL;
    if (path ? nj_open_file(path, &s->options, &db) : nj_open(&s->options, &db)) {
        session_report(s, *nj_last_error(db));
        nj_close(db);
        free(kept_path);
        return false;
    }
    session_close(s);
    s->db = db;
    s->path = kept_path;
    terminal_attach(db);
    return true;
}

void session_close(session *s)
{
    terminal_detach();
    nj_close(s->db);
    free(s->path);
    s->db = NULL;
    s->path = NULL;
    s->owes_outputs = false;
    while (s->watches) {
        watch *next = s->watches->next;
        free(s->watches);
        s->watches = next;
    }
}

static void place_at_statement(const session *s, nj_diagnostic *error)
{
    snprintf(error->file, sizeof error->file, "%s", s->running->file);
    error->line = s->running->line;
}

/* The library counts from the start of the text that it was given, which may be in the middle of a line. */
static void restore_line_start(const session *s, nj_diagnostic *error)
{
    const char *start = s->running->line_start, *given = s->running->text + s->skipped_bytes;
    const size_t missing = (size_t)(given - start), shown = strlen(error->excerpt);
    if (!error->column || !starts_with(given, error->excerpt)) return;
    error->column += (uint32_t)missing;
    if (missing + shown >= sizeof error->excerpt) return;
    memmove(error->excerpt + missing, error->excerpt, shown + 1);
    memcpy(error->excerpt, start, missing);
    error->mark_start += (uint32_t)missing;
}

static void locate(const session *s, nj_diagnostic *error)
{
    if (!strcmp(error->file, "query") && error->line) {
        const uint64_t later_lines = error->line - 1;
        place_at_statement(s, error);
        error->line += later_lines;
    }
    if (!*error->file)
        place_at_statement(s, error);
    else if (error->line == s->running->line && !strcmp(error->file, s->running->file))
        restore_line_start(s, error);
}

void session_warn(void *user, const nj_diagnostic *warning)
{
    const session *s = user;
    nj_diagnostic located = *warning;
    if (s->running) locate(s, &located);
    terminal_warn(NULL, &located);
}

bool session_report(session *s, nj_diagnostic error)
{
    s->has_failed = true;
    s->transaction_has_failed |= !s->is_interactive || s->input->path;
    if (error.status == NJ_INTERRUPTED && terminal_output_failed()) return false; /* terminal_finish gives the cause */
    terminal_flush();
    session_warn(s, &error);
    return false;
}

bool session_check(session *s, nj_status rc)
{
    return rc == NJ_OK || session_report(s, *nj_last_error(s->db));
}

bool session_fail(session *s, const char *code, const char *hint, const char *format, ...)
{
    nj_diagnostic error = {.status = NJ_INVALID, .code = code};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    if (hint) snprintf(error.hint, sizeof error.hint, "%s", hint);
    return session_report(s, error);
}

bool session_fail_for_memory(session *s)
{
    return session_fail(s, "out-of-memory", NULL, "out of memory");
}

bool session_fail_for_nul(session *s, const char *path)
{
    return session_fail(s, "encoding", "If it is UTF-16, save it as UTF-8.", "\"%s\" has a NUL byte, so is not text",
                        path);
}

bool session_fail_to_read(session *s, const char *path)
{
    return session_fail(s, "io", NULL, "cannot read \"%s\": %s", path, strerror(errno));
}

bool session_failed_with(const session *s, const char *code)
{
    return !strcmp(nj_last_error(s->db)->code, code);
}

const char *session_pass_on(session *s, size_t skipped_bytes)
{
    s->skipped_bytes = skipped_bytes;
    return s->running->text + skipped_bytes;
}

nj_rule_options session_rule_options(const session *s)
{
    nj_rule_options options = {.language = s->language->id,
                               .fact_directory = s->given->fact_directory,
                               .load = settings_load_options(s->given)};
    if (s->running) {
        options.name = s->running->file;
        options.first_line = s->running->line;
        options.load.no_preprocessor |= s->skipped_bytes > 0; /* macros are for program text, and cost a process */
    }
    return options;
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

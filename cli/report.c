#include "report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

/* A user's text must not drive the terminal. */
static void show_text(FILE *to, const char *text)
{
    for (; *text; text++) {
        bool is_control = ((unsigned char)*text < ' ' && *text != '\t') || *text == 0x7F;
        fputc(is_control ? '?' : *text, to);
    }
}

static void show_excerpt(const nj_diagnostic *diagnostic)
{
    const char *excerpt = diagnostic->excerpt;
    int margin = fprintf(stderr, "%5" PRIu64, diagnostic->line);
    fputs(" | ", stderr);
    show_text(stderr, excerpt);
    fputc('\n', stderr);
    if (!diagnostic->column) return;
    fprintf(stderr, "%*s | ", margin, "");
    for (uint32_t i = 0; i < diagnostic->mark_start; i++)
        if (!continues_character(excerpt[i])) fputc(excerpt[i] == '\t' ? '\t' : ' ', stderr);
    fputc('^', stderr);
    for (uint32_t i = 1; i < diagnostic->mark_length; i++)
        if (!continues_character(excerpt[diagnostic->mark_start + i])) fputc('~', stderr);
    fputc('\n', stderr);
}

static bool is_mute;

void report_mute(void)
{
    is_mute = freopen("/dev/null", "w", stdout) != NULL;
}

void report_diagnostic(const nj_diagnostic *diagnostic)
{
    if (is_mute) return;
    show_text(stderr, *diagnostic->file ? diagnostic->file : "natterjack");
    if (diagnostic->line) fprintf(stderr, ":%" PRIu64, diagnostic->line);
    if (diagnostic->line && diagnostic->column) fprintf(stderr, ":%" PRIu32, diagnostic->column);
    fputs(diagnostic->status == NJ_OK ? ": warning" : ": error", stderr);
    if (diagnostic->code) fprintf(stderr, "[%s]", diagnostic->code);
    fputs(": ", stderr);
    show_text(stderr, diagnostic->message);
    fputc('\n', stderr);
    if (*diagnostic->excerpt) show_excerpt(diagnostic);
    if (*diagnostic->hint) {
        fputs("hint: ", stderr);
        show_text(stderr, diagnostic->hint);
        fputc('\n', stderr);
    }
    fflush(stderr);
}

bool complain(const char *hint, const char *format, ...)
{
    nj_diagnostic diagnostic = {.status = NJ_INVALID};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(diagnostic.message, sizeof diagnostic.message, format, arguments);
    va_end(arguments);
    if (hint) snprintf(diagnostic.hint, sizeof diagnostic.hint, "%s", hint);
    report_diagnostic(&diagnostic);
    return false;
}

size_text size_in_words(size_t bytes)
{
    const char *unit = "KMGT";
    double size = (double)bytes / 1024;
    for (; size >= 1000 && unit[1]; unit++) size /= 1024;
    size_text words;
    snprintf(words.text, sizeof words.text, "%.1f %ciB", size, *unit);
    return words;
}

static int slowest_first(const void *left, const void *right)
{
    const nj_rule_cost *a = left, *b = right;
    if (a->seconds != b->seconds) return a->seconds > b->seconds ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

bool report_profile(const nj_db *db, FILE *to)
{
    size_t rule_count = 0, count = 0;
    for (nj_rule_cost cost; nj_get_rule_cost(db, rule_count, &cost);) rule_count++;
    nj_rule_cost *costs = calloc(rule_count + 1, sizeof *costs);
    if (!costs) return complain(NULL, "out of memory");
    for (size_t i = 0; nj_get_rule_cost(db, i, &costs[count]); i++) count += costs[count].rounds > 0;
    qsort(costs, count, sizeof *costs, slowest_first);

    const bool is_shared = count && costs->imbalance > 0;
    fprintf(to, "%10s %9s %13s %10s", "seconds", "rounds", "rows", "memory");
    if (is_shared) fprintf(to, " %13s %9s %9s", "bytes", "messages", "imbalance");
    fputs("  rule\n", to);
    for (const nj_rule_cost *cost = costs; cost < costs + count; cost++) {
        fprintf(to, "%10.6f %9" PRIu64 " %13" PRIu64 " %10s", cost->seconds, cost->rounds, cost->rows,
                size_in_words(cost->peak_bytes).text);
        if (is_shared)
            fprintf(to, " %13" PRIu64 " %9" PRIu64 " %9.2f", cost->sent_bytes, cost->sent_messages, cost->imbalance);
        fprintf(to, "  %s:%" PRIu64 ": ", cost->file, cost->line);
        show_text(to, cost->text);
        fputc('\n', to);
    }
    free(costs);
    return true;
}

static bool fail_to_write(const char *path)
{
    return complain(NULL, "cannot write \"%s\": %s", path, strerror(errno));
}

bool report_open_profile(const char *path, FILE **out)
{
    *out = path && strcmp(path, "-") != 0 ? fopen(path, "w") : stdout;
    return *out || fail_to_write(path);
}

bool report_finish_profile(const nj_db *db, const char *path, FILE *file)
{
    const bool ok = !path || report_profile(db, file);
    return file != stdout && (ferror(file) | fclose(file)) ? fail_to_write(path) : ok;
}

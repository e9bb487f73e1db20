/* .load: a row for each line of a file, with a column for each capture of a regular expression. */
#include "shell/commands.h"
#include "shell/files.h"

#ifdef NJ_WITH_PCRE2
#include "terminal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { READ_BYTES = 1 << 20, LONGEST_QUOTE = 80 };

typedef struct loading {
    session *s;
    const char *path;
    pcre2_code *pattern;
    pcre2_match_data *match;
    uint32_t column_count;
    nj_vector *columns;
    buffer *values; /* by column: numbers, or strings that point into `text` */
    buffer text;
    uint64_t line, row_count, miss_count, first_miss;
} loading;

static nj_diagnostic diagnostic_at(const loading *l, nj_status status, const char *code, uint64_t line)
{
    nj_diagnostic diagnostic = {.status = status, .code = code, .line = line};
    snprintf(diagnostic.file, sizeof diagnostic.file, "%s", l->path);
    return diagnostic;
}

static void choose_types(loading *l)
{
    uint32_t name_count = 0, entry_bytes = 0;
    const unsigned char *entry = NULL; /* a group's number in two bytes, and then its name */
    pcre2_pattern_info(l->pattern, PCRE2_INFO_NAMECOUNT, &name_count);
    pcre2_pattern_info(l->pattern, PCRE2_INFO_NAMEENTRYSIZE, &entry_bytes);
    pcre2_pattern_info(l->pattern, PCRE2_INFO_NAMETABLE, &entry);
    for (uint32_t i = 0; i < l->column_count; i++) l->columns[i].type = NJ_TYPE_TEXT;
    for (; name_count--; entry += entry_bytes)
        if (starts_with((const char *)entry + 2, "u32_"))
            l->columns[(entry[0] << 8 | entry[1]) - 1].type = NJ_TYPE_UNSIGNED;
}

static bool compile(loading *l, const char *source)
{
    int failure = 0;
    size_t offset = 0;
    l->pattern = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED, PCRE2_UCP | PCRE2_MATCH_INVALID_UTF, &failure,
                               &offset, NULL);
    if (!l->pattern) {
        unsigned char reason[256];
        pcre2_get_error_message(failure, reason, sizeof reason);
        return session_fail(l->s, "bad-pattern", "The pattern is one word: write \\s or \\x20 for a space.",
                            "the pattern is wrong at byte %zu: %s", offset + 1, reason);
    }
    pcre2_pattern_info(l->pattern, PCRE2_INFO_CAPTURECOUNT, &l->column_count);
    if (!l->column_count)
        return session_fail(l->s, "bad-pattern", "Put each column in parentheses.", "the pattern captures nothing");
    pcre2_jit_compile(l->pattern, PCRE2_JIT_COMPLETE); /* only for speed */
    l->match = pcre2_match_data_create_from_pattern(l->pattern, NULL);
    l->columns = calloc(l->column_count, sizeof *l->columns);
    l->values = calloc(l->column_count, sizeof *l->values);
    if (!l->match || !l->columns || !l->values) return session_fail_for_memory(l->s);
    choose_types(l);
    return true;
}

static bool read_text(loading *l)
{
    FILE *file = open_rows_file(l->s, l->path);
    if (!file) return false;
    buffer *text = &l->text;
    while (buffer_reserve(text, READ_BYTES) && !feof(file) && !ferror(file))
        buffer_truncate(text, text->length + fread(text->bytes + text->length, 1, READ_BYTES, file));
    const bool is_read = !ferror(file) || session_fail_to_read(l->s, l->path);
    fclose(file);
    if (!is_read || text->is_exhausted) return is_read && session_fail_for_memory(l->s);
    return strlen(text->bytes) == text->length || session_fail_for_nul(l->s, l->path);
}

static bool add_value(loading *l, uint32_t column, nj_string capture)
{
    if (l->columns[column].type == NJ_TYPE_TEXT) {
        buffer_append(&l->values[column], (const char *)&capture, sizeof capture);
        return true;
    }
    char digits[24] = "";
    uint64_t number = 0;
    if (capture.length < sizeof digits) memcpy(digits, capture.bytes, capture.length);
    if (read_natural(digits, &number)) {
        buffer_append(&l->values[column], (const char *)&number, sizeof number);
        return true;
    }
    nj_diagnostic error = diagnostic_at(l, NJ_INVALID, "bad-value", l->line);
    snprintf(error.message, sizeof error.message, "capture %u, \"%.*s\", is not an unsigned number", column + 1,
             (int)(capture.length < LONGEST_QUOTE ? capture.length : LONGEST_QUOTE), capture.bytes);
    return session_report(l->s, error);
}

static bool add_line(loading *l, const char *line, size_t length)
{
    int found = pcre2_match(l->pattern, (PCRE2_SPTR)line, length, 0, 0, l->match, NULL);
    if (found == PCRE2_ERROR_JIT_STACKLIMIT) /* which has only 32 KB */
        found = pcre2_match(l->pattern, (PCRE2_SPTR)line, length, 0, PCRE2_NO_JIT, l->match, NULL);
    if (found == PCRE2_ERROR_NOMATCH) {
        if (length && !l->miss_count++) l->first_miss = l->line;
        return true;
    }
    if (found < 0) {
        nj_diagnostic error = diagnostic_at(l, NJ_INVALID, "bad-pattern", l->line);
        pcre2_get_error_message(found, (unsigned char *)error.message, sizeof error.message);
        return session_report(l->s, error);
    }
    const size_t *bounds = pcre2_get_ovector_pointer(l->match) + 2;
    for (uint32_t i = 0; i < l->column_count; i++, bounds += 2) {
        const bool is_set = bounds[0] != PCRE2_UNSET;
        if (!add_value(l, i, is_set ? (nj_string){line + bounds[0], bounds[1] - bounds[0]} : (nj_string){"", 0}))
            return false;
    }
    l->row_count++;
    return true;
}

static bool add_lines(loading *l)
{
    for (const char *next = after_byte_order_mark(l->text.bytes); *next;) {
        if (terminal_was_interrupted()) return session_fail(l->s, "interrupted", NULL, "interrupted");
        const char *start = next + strspn(next, " \t"), *end = start + line_length(start);
        next = end + (*end != '\0') + starts_with(end, "\r\n");
        while (end > start && strchr(SPACES, end[-1])) end--;
        l->line++;
        if (!add_line(l, start, (size_t)(end - start))) return false;
    }
    if (l->miss_count && l->s->options.warn) {
        nj_diagnostic warning = diagnostic_at(l, NJ_OK, "unmatched-line", l->first_miss);
        snprintf(warning.message, sizeof warning.message,
                 "the pattern does not match this line, which is left out (%" PRIu64 " in all)", l->miss_count);
        session_warn(l->s, &warning);
    }
    return true;
}

static bool insert_rows(loading *l, const char *relation)
{
    for (uint32_t i = 0; i < l->column_count; i++) {
        if (l->values[i].is_exhausted) return session_fail_for_memory(l->s);
        l->columns[i].values = l->values[i].bytes;
    }
    return declare_if_new(l->s, relation, l->column_count) &&
           session_check(
               l->s, nj_change_columns(l->s->db, relation, NJ_INSERT_ROWS, l->columns, l->column_count, l->row_count));
}

bool run_load(session *s, char *const *words)
{
    loading l = {.s = s, .path = words[2]};
    const bool ok = compile(&l, words[1]) && read_text(&l) && add_lines(&l) && insert_rows(&l, words[0]);
    for (uint32_t i = 0; l.values && i < l.column_count; i++) buffer_clear(&l.values[i]);
    free(l.values);
    free(l.columns);
    buffer_clear(&l.text);
    pcre2_match_data_free(l.match);
    pcre2_code_free(l.pattern);
    return ok;
}
#else
bool run_load(session *s, char *const *words)
{
    (void)words;
    return session_fail(s, "feature-off", "Build with -DNJ_WITH_PCRE2=ON.",
                        ".load needs PCRE2, which this build lacks");
}
#endif

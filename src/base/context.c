#include "base/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void record(nj_ctx *cx, nj_status status, const char *code, const char *format, va_list arguments)
{
    nj_diagnostic error = {.status = status, .code = code}; /* aside, as an argument may be the old message */
    vsnprintf(error.message, sizeof error.message, format, arguments);
    cx->error = error;
}

nj_status nj_fail(nj_ctx *cx, nj_status status, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(cx, status, code, format, arguments);
    va_end(arguments);
    return status;
}

nj_status nj_fail_at(nj_ctx *cx, nj_span span, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(cx, NJ_INVALID, code, format, arguments);
    va_end(arguments);
    return nj_locate(cx, span);
}

nj_status nj_hint(nj_ctx *cx, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cx->error.hint, sizeof cx->error.hint, format, arguments);
    va_end(arguments);
    return cx->error.status;
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

nj_status nj_locate(nj_ctx *cx, nj_span span)
{
    nj_diagnostic *error = &cx->error;
    if (span.file) snprintf(error->file, sizeof error->file, "%s", span.file);
    error->line = span.line;
    error->column = span.column;
    if (!span.line_text) return error->status;

    const size_t room = sizeof error->excerpt - 1;
    size_t end = strcspn(span.line_text, "\r\n");
    size_t mark = NJ_MIN(span.column ? span.column - 1 : 0, end);
    size_t start = end > room && mark > room / 2 ? mark - room / 2 : 0;
    while (start < mark && continues_character(span.line_text[start])) start++;
    end = NJ_MIN(end, start + room);
    while (end > mark && continues_character(span.line_text[end])) end--;
    memcpy(error->excerpt, span.line_text + start, end - start);
    error->excerpt[end - start] = '\0';
    error->mark_start = (uint32_t)(mark - start);
    error->mark_length = (uint32_t)NJ_MIN(span.length, end - mark);
    return error->status;
}

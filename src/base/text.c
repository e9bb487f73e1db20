#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

nj_status nj_text_append(nj_ctx *cx, nj_text *text, const char *bytes, size_t length)
{
    NJ_TRY(NJ_RESERVE(cx, *text, text->count + length + 1));
    if (length) memcpy(text->items + text->count, bytes, length);
    text->count += length;
    text->items[text->count] = '\0';
    return NJ_OK;
}

nj_status nj_text_format(nj_ctx *cx, nj_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    NJ_TRY(NJ_RESERVE(cx, *text, text->count + length + 1));
    va_start(arguments, format);
    vsnprintf(text->items + text->count, length + 1, format, arguments);
    va_end(arguments);
    text->count += length;
    return NJ_OK;
}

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
    char short_text[64];
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(short_text, sizeof short_text, format, arguments);
    va_end(arguments);
    if (length < sizeof short_text) return nj_text_append(cx, text, short_text, length);
    NJ_TRY(NJ_RESERVE(cx, *text, text->count + length + 1));
    va_start(arguments, format);
    vsnprintf(text->items + text->count, length + 1, format, arguments);
    va_end(arguments);
    text->count += length;
    return NJ_OK;
}

bool nj_is_utf8(const char *text, size_t length)
{
    for (const unsigned char *at = (const unsigned char *)text, *end = at + length; at < end;) {
        const unsigned first = *at++;
        if (first < 0x80) continue;
        const int more = first < 0xE0 ? 1 : first < 0xF0 ? 2 : 3;
        /* The second byte rules out forms that are too long, surrogates, and what lies past the last code point. */
        const unsigned low = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
        const unsigned high = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
        if (first < 0xC2 || first > 0xF4 || end - at < more || *at < low || *at > high) return false;
        for (int i = 0; i < more; i++)
            if ((*at++ & 0xC0) != 0x80) return false;
    }
    return true;
}

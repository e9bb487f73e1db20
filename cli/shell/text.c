#include "shell/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool buffer_reserve(buffer *b, size_t more_bytes)
{
    if (b->is_exhausted) return false;
    if (more_bytes < b->capacity - b->length) return true;
    const size_t capacity = 2 * b->length + more_bytes + 64;
    char *bytes = realloc(b->bytes, capacity);
    if (!bytes) {
        b->is_exhausted = true;
        return false;
    }
    b->bytes = bytes;
    b->capacity = capacity;
    b->bytes[b->length] = '\0';
    return true;
}

void buffer_append(void *b, const char *bytes, size_t length)
{
    buffer *to = b;
    if (!buffer_reserve(to, length)) return;
    if (length) memcpy(to->bytes + to->length, bytes, length);
    buffer_truncate(to, to->length + length);
}

void buffer_add(buffer *b, const char *text)
{
    buffer_append(b, text, strlen(text));
}

void buffer_format(buffer *b, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    b->is_exhausted |= length < 0;
    if (length < 0) return;
    buffer_append(b, text, (size_t)length);
    free(text);
}

void buffer_add_escaped(buffer *b, const char *bytes, size_t length, bool all_controls)
{
    size_t start = 0;
    for (size_t i = 0; i < length; i++) {
        const unsigned char c = (unsigned char)bytes[i];
        if (c >= ' ' && c != 0x7F) continue;
        const char *escape = c == '\t' ? "\\t" : c == '\n' ? "\\n" : c == '\r' ? "\\r" : NULL;
        if (!escape && !all_controls) continue;
        buffer_append(b, bytes + start, i - start);
        if (escape)
            buffer_add(b, escape);
        else
            buffer_format(b, "\\x%02X", c);
        start = i + 1;
    }
    buffer_append(b, bytes + start, length - start);
}

void buffer_truncate(buffer *b, size_t length)
{
    b->length = length;
    if (b->bytes) b->bytes[length] = '\0';
}

void buffer_clear(buffer *b)
{
    free(b->bytes);
    *b = (buffer){0};
}

bool starts_with(const char *text, const char *start)
{
    while (*start && *text == *start) text++, start++;
    return !*start;
}

bool starts_with_word(const char *text, const char *word)
{
    return starts_with(text, word) && strchr(SPACES, text[strlen(word)]);
}

size_t line_length(const char *text)
{
    return strcspn(text, "\r\n");
}

const char *after_byte_order_mark(const char *text)
{
    return starts_with(text, "\xEF\xBB\xBF") ? text + 3 : text;
}

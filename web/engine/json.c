#include "json.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void web_send(const char *kind, const char *json, size_t length); /* in host.js */

static FILE *stream;
static char *bytes;
static size_t byte_count;

static FILE *message(void)
{
    if (!stream && !(stream = open_memstream(&bytes, &byte_count))) abort();
    return stream;
}

void json_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(message(), format, arguments);
    va_end(arguments);
}

void json_characters(void *unused, const char *text, size_t length)
{
    (void)unused;
    for (const char *end = text + length; text < end; text++) {
        if ((unsigned char)*text < ' ' || *text == '"' || *text == '\\')
            json_format("\\u%04x", (unsigned)*text);
        else
            putc(*text, message());
    }
}

void json_string(const char *before, const char *text)
{
    json_format(text ? "%s\"" : "%snull", before);
    if (!text) return;
    json_characters(NULL, text, strlen(text));
    json_format("\"");
}

void json_separate(uint64_t index)
{
    if (index) json_format(",");
}

void json_send(const char *kind)
{
    if (fflush(message()) || ferror(stream)) abort();
    const size_t length = byte_count;
    rewind(stream); /* first, as the receiver may cause other messages */
    web_send(kind, bytes, length);
}

/* Writes one message of JSON at a time, and sends it to JavaScript. */
#ifndef NJ_WEB_JSON_H
#define NJ_WEB_JSON_H

#include <natterjack.h>

void json_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Writes `before` as it is, and then `text` as a string, or null. */
void json_string(const char *before, const char *text);

/* An nj_printer's function, for the inside of a string. */
void json_characters(void *unused, const char *text, size_t length);

/* A comma, unless this is the first item of an array. */
void json_separate(uint64_t index);

/* Sends what has been written. Without memory for it the module aborts, which the page reports. */
void json_send(const char *kind);

#endif

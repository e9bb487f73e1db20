/* A growable string, and small questions about text. */
#ifndef NJ_CLI_SHELL_TEXT_H
#define NJ_CLI_SHELL_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SPACES " \t\n\v\f\r"

/* Empty when zeroed, and NUL-terminated once it has any room. When memory runs out it stops growing, and says so. */
typedef struct buffer {
    char *bytes;
    size_t length, capacity;
    bool is_exhausted;
} buffer;

bool buffer_reserve(buffer *b, size_t more_bytes);

/* `b` is a buffer; the signature is that of an nj_printer. */
void buffer_append(void *b, const char *bytes, size_t length);
void buffer_add(buffer *b, const char *text);
__attribute__((format(printf, 2, 3))) void buffer_format(buffer *b, const char *format, ...);

/* Writes tabs, line ends and, with `all_controls`, the other control characters as escapes. */
void buffer_add_escaped(buffer *b, const char *bytes, size_t length, bool all_controls);

void buffer_truncate(buffer *b, size_t length);
void buffer_clear(buffer *b);

bool starts_with(const char *text, const char *start);

/* The same, with a space or the end after it. */
bool starts_with_word(const char *text, const char *word);

/* Without its line end. */
size_t line_length(const char *text);

const char *after_byte_order_mark(const char *text);

#endif

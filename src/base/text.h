/* A growable string on the heap, empty when zeroed; free it with NJ_VEC_CLEAR.
 * Once anything has been appended, `items[count]` is NUL. */
#ifndef NJ_BASE_TEXT_H
#define NJ_BASE_TEXT_H

#include "base/memory.h"

typedef NJ_VEC(char) nj_text;

NJ_MUST_USE nj_status nj_text_append(nj_ctx *cx, nj_text *text, const char *bytes, size_t length);
NJ_MUST_USE nj_status nj_text_format(nj_ctx *cx, nj_text *text, const char *format, ...) NJ_PRINTF(3);

bool nj_is_utf8(const char *text, size_t length);

#endif

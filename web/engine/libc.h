/* What the library uses and Emscripten's C library lacks. Included before each of the library's files. */
#ifndef NJ_WEB_LIBC_H
#define NJ_WEB_LIBC_H

#include <stdlib.h>

void nj_qsort_r(void *items, size_t count, size_t item_bytes, int (*compare)(const void *, const void *, void *),
                void *argument);
#define qsort_r nj_qsort_r

#endif

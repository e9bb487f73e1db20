/* The preprocessor keeps lines but not columns. This finds the tokens of a line of its output in the original line:
 * exactly up to the first macro and after the last, and by their spelling in between. */
#ifndef NJ_DATALOG_ALIGNMENT_H
#define NJ_DATALOG_ALIGNMENT_H

#include "base/arena.h"
#include "base/scanner.h"

typedef NJ_VEC(nj_token) nj_tokens;

/* Empty when zeroed. */
typedef struct nj_alignment {
    nj_tokens output, original;
    size_t suffix_count;        /* how many tokens the two lines end with alike */
    size_t taken_count, cursor; /* in the output, and in the original */
} nj_alignment;

/* Starts on the line of output that begins with `first`, which `rest` has just scanned. */
NJ_MUST_USE nj_status nj_align_line(nj_arena *arena, nj_alignment *alignment, const nj_token *first, nj_scanner rest,
                                    const char *original_line);

/* Gives the line's next token its original column and length. What a macro made takes the macro's. */
void nj_align_token(nj_alignment *alignment, nj_span *span);

#endif

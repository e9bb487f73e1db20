/* Guesses at why a file is not what its directive says, for hints and warnings. None changes what is read. */
#ifndef NJ_IO_CAUSES_H
#define NJ_IO_CAUSES_H

#include "io/split.h"

/* These add a hint to the failure just recorded, and return its status. */
nj_status nj_hint_at_value(nj_ctx *cx, const nj_file *file, const nj_type *type, nj_slice text);
nj_status nj_hint_at_row_width(nj_ctx *cx, const nj_splitter *row, size_t expected_count, bool is_first);

/* Replaces the hint if the row with a bad value looks like a header, a title or a comment. */
nj_status nj_hint_at_stray_row(nj_ctx *cx, const nj_splitter *row, bool is_first);

/* These record a doubt about a row that can be read, as a failure without a place, or return false. */
bool nj_doubt_first_row(nj_ctx *cx, const nj_splitter *row);
void nj_doubt_blank_row(nj_ctx *cx, const nj_splitter *row);
bool nj_doubt_header(nj_ctx *cx, const nj_splitter *row);

/* Returns whether it has hinted at how a number should be written, in any kind of file. */
bool nj_hint_at_notation(nj_ctx *cx, nj_slice text);

/* Such as 3,5 or 1,200.5: a number with a decimal comma or thousands separators. */
bool nj_has_comma_among_digits(nj_slice text);

bool nj_is_ascii(nj_slice text);

static inline bool nj_has_outer_space(nj_slice text)
{
    return text.length && (*text.text == ' ' || text.text[text.length - 1] == ' ');
}

/* What makes a text differ from one that looks the same, to follow "has", as "a no-break space"; else NULL. */
const char *nj_hidden_difference(nj_slice text);

/* Whether a row's first field that is not empty begins with a word such as "Total". */
bool nj_has_totals_label(const nj_file *file, nj_slice row);

/* Warns if the last row of a file, at `line`, has such a label and a number that is the sum of those above it. Only for
 * a row with the label is the file read again; where it cannot be, as from a pipe, any number will do. */
NJ_MUST_USE nj_status nj_warn_of_totals(nj_ctx *cx, const nj_file *file, nj_slice row, uint64_t line);

#endif

/* Values as fact files show them: `12`, `text`, `[1, nil]`, `$Leaf`, `$Node(a, "b, c")`.
 * A symbol inside brackets is bare if it would read back that way, and otherwise in quotes, with `\` before `"` and
 * `\`. */
#ifndef NJ_VALUE_NOTATION_H
#define NJ_VALUE_NOTATION_H

#include "value/values.h"

/* As nj_value_format, but every symbol inside brackets is in quotes. */
NJ_MUST_USE nj_status nj_value_format_quoted(nj_ctx *cx, const nj_values *values, const nj_type *type, nj_key key,
                                             nj_text *out);

/* Ready once `values` is set and the rest is zero. One thread at a time. */
typedef struct nj_value_parser {
    nj_values *values;
    bool only_check; /* intern nothing, and give meaningless keys for symbols and records */
    NJ_VEC(struct nj_open_value) open;
    NJ_VEC(nj_key) fields;
    NJ_VEC(const nj_key *) columns;
    nj_text unescaped;
} nj_value_parser;

void nj_value_parser_clear(nj_ctx *cx, nj_value_parser *parser);

/* Reads all of `text`, which for any type but a symbol may have spaces around it. A mistake is NJ_INVALID, with a
 * message that completes a sentence about the text, such as "is not a number". */
NJ_MUST_USE nj_status nj_value_parse(nj_ctx *cx, nj_value_parser *parser, const nj_type *type, nj_slice text,
                                     nj_key *out);

/* Interns the last of the parser's `fields` as a record of that type and branch, which takes their place. */
NJ_MUST_USE nj_status nj_value_parser_pack(nj_ctx *cx, nj_value_parser *parser, const nj_type *type,
                                           const nj_branch *branch);

/* Reads the record, or value of an algebraic data type, that `*text` begins with, and leaves the rest there. */
NJ_MUST_USE nj_status nj_value_parse_prefix(nj_ctx *cx, nj_value_parser *parser, const nj_type *type, nj_slice *text,
                                            nj_key *out);

nj_slice nj_slice_trim(nj_slice text);

#endif

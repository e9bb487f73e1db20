/* Recursive descent with one token of lookahead and no backtracking. Every parsing function leaves one node on the
 * parser's stack, and a node takes its children from there. */
#ifndef NJ_DATALOG_PARSER_H
#define NJ_DATALOG_PARSER_H

#include "datalog/reader.h"

typedef struct nj_parser {
    nj_ctx *cx;
    nj_loader *loader;
    nj_reader reader;
    nj_token token;
    nj_span previous; /* of the token before it */
    NJ_VEC(nj_syntax *) stack;
    nj_text echo; /* the tokens of the statement so far, on one line */
    unsigned depth, aggregate_depth;
    bool is_query; /* so that a lone "?" is a parameter */
    NJ_VEC(nj_syntax *) parameters;
} nj_parser;

typedef nj_status nj_parse(nj_parser *p);

/* Parses a whole program, of which `statements` leaves the LIST. */
NJ_MUST_USE nj_status nj_parser_run(nj_loader *loader, bool is_datatoad, nj_parse *statements, const nj_syntax **out);

static inline bool nj_at(const nj_parser *p, const char *text)
{
    return nj_token_is(&p->token, text);
}

static inline nj_syntax *nj_top(const nj_parser *p)
{
    return p->stack.items[p->stack.count - 1];
}

NJ_MUST_USE nj_status nj_advance(nj_parser *p);
NJ_MUST_USE nj_status nj_expect(nj_parser *p, const char *text);

/* Fails, saying that `what` should have come here. */
nj_status nj_expected(nj_parser *p, const char *what);

/* Calls `parse` one level deeper. */
NJ_MUST_USE nj_status nj_nested(nj_parser *p, nj_parse *parse);

/* Replaces the stack from `base` up with one node like `shape` that has them as its children. */
NJ_MUST_USE nj_status nj_reduce(nj_parser *p, size_t base, nj_syntax shape);
NJ_MUST_USE nj_status nj_push(nj_parser *p, nj_syntax shape);

/* From `start` to the last token taken, as far as that is on one line. */
nj_span nj_span_from(const nj_parser *p, nj_span start);

/* One or more items with `separator` between. Each is left on the stack. */
NJ_MUST_USE nj_status nj_parse_separated(nj_parser *p, const char *separator, nj_parse *item);

/* Up to NJ_MAX_ARITY items with commas between, inside the two characters of `brackets`. Likewise. */
NJ_MUST_USE nj_status nj_parse_enclosed(nj_parser *p, const char *brackets, nj_parse *item);

/* Takes a word that is not reserved, giving `shape` its name and place. `what` is for the error. */
NJ_MUST_USE nj_status nj_take_name(nj_parser *p, const char *what, nj_syntax *shape);
NJ_MUST_USE nj_status nj_take_qualified_name(nj_parser *p, const char *what, nj_syntax *shape);

/* Makes a RULE or SUBSUMPTION, whose text is the echo. */
NJ_MUST_USE nj_status nj_reduce_rule(nj_parser *p, size_t base, nj_construct form, nj_span start);

NJ_MUST_USE nj_status nj_parse_number(nj_parser *p);
NJ_MUST_USE nj_status nj_parse_term(nj_parser *p);
NJ_MUST_USE nj_status nj_parse_type_name(nj_parser *p);
NJ_MUST_USE nj_status nj_parse_logic(nj_parser *p, nj_parse *term);
NJ_MUST_USE nj_status nj_parse_clause(nj_parser *p);

/* Leaves a VARIABLE, named so that no text can mention it. */
NJ_MUST_USE nj_status nj_parse_parameter(nj_parser *p);

/* Takes "view", if that stands here on the line of a declaration in a module, and adds it to the qualifiers. */
NJ_MUST_USE nj_status nj_parse_view(nj_parser *p, int *qualifiers);

/* Goes on from the NAME on the stack, which it replaces, with `(_, _) view.`. */
NJ_MUST_USE nj_status nj_parse_outline(nj_parser *p);

/* A rule's body, in each dialect. */
NJ_MUST_USE nj_status nj_parse_body(nj_parser *p);
NJ_MUST_USE nj_status nj_parse_datatoad_body(nj_parser *p);

#endif

/* What the parsers of expressions, queries and statements share. The first failure is kept in `status`; after it the
 * parser sees the end of the text and builds in a dummy, so that callers need not check each step. */
#ifndef NJ_SQL_PARSER_H
#define NJ_SQL_PARSER_H

#include "base/scanner.h"
#include "sql/syntax.h"

enum { NJ_SQL_MOST_NESTING = 200, NJ_SQL_MOST_HEIGHT = 1000 };

typedef struct nj_sql_parser {
    nj_arena *arena;
    nj_scanner scanner;
    nj_token token;
    const char *last_end; /* of the token before */
    nj_status status;
    unsigned depth;
    nj_sql_statement *statement;
    nj_sql_expr dummy_expr;
    nj_sql_query dummy_query;
    nj_sql_from dummy_from;
    nj_sql_over dummy_over;
} nj_sql_parser;

#define NJ_SQL_MAKE(p, kind) ((nj_sql_##kind *)nj_sql_make((p), sizeof(nj_sql_##kind), &(p)->dummy_##kind))

/* The value is computed first, as parsing it may add to the same vector. */
#define NJ_SQL_APPEND(p, vec, ...)                                                     \
    do {                                                                               \
        __typeof__(*(vec).items) appended_ = __VA_ARGS__;                              \
        if (!(p)->status) nj_sql_stop((p), NJ_ARENA_PUSH((p)->arena, vec, appended_)); \
    } while (0)

void *nj_sql_make(nj_sql_parser *p, size_t bytes, void *dummy);

/* Does nothing with NJ_OK. */
void nj_sql_stop(nj_sql_parser *p, nj_status status);
void nj_sql_expected(nj_sql_parser *p, const char *what);
void nj_sql_refuse(nj_sql_parser *p, nj_span span, const char *feature);

/* Counts a level of nesting, which the caller takes off `depth` again. */
void nj_sql_descend(nj_sql_parser *p);

nj_scanner nj_sql_scanner(const char *file, const char *text);
void nj_sql_advance(nj_sql_parser *p);
nj_token nj_sql_peek(const nj_sql_parser *p);

/* `words` are keywords in upper case, or marks, with spaces between. */
bool nj_sql_token_is(const nj_token *token, const char *word);
bool nj_sql_sees(const nj_sql_parser *p, const char *words);
bool nj_sql_takes(nj_sql_parser *p, const char *words);
void nj_sql_expect(nj_sql_parser *p, const char *words);

bool nj_sql_sees_name(const nj_sql_parser *p);
bool nj_sql_sees_string(const nj_sql_parser *p);
bool nj_sql_sees_query(const nj_sql_parser *p);

/* A word in lower case, or what is inside quotes. */
const char *nj_sql_take_text(nj_sql_parser *p);
nj_sql_name nj_sql_parse_name(nj_sql_parser *p);
nj_sql_names nj_sql_parse_names(nj_sql_parser *p); /* in brackets */
int64_t nj_sql_parse_count(nj_sql_parser *p, int64_t least, int64_t most);

nj_sql_name nj_sql_parse_table_name(nj_sql_parser *p);
nj_sql_over *nj_sql_parse_over(nj_sql_parser *p);
nj_sql_items nj_sql_parse_items(nj_sql_parser *p);
nj_sql_type nj_sql_parse_type(nj_sql_parser *p);
nj_sql_expr *nj_sql_parse_expr(nj_sql_parser *p);
nj_sql_exprs nj_sql_parse_exprs(nj_sql_parser *p);
nj_sql_orderings nj_sql_parse_orderings(nj_sql_parser *p); /* ORDER BY, if it is next */
nj_sql_query *nj_sql_parse_query(nj_sql_parser *p);
nj_sql_from *nj_sql_parse_from(nj_sql_parser *p);
nj_sql_name nj_sql_parse_alias(nj_sql_parser *p);

/* WITH, as a query that has nothing else, or NULL; and the query that it comes before. */
nj_sql_query *nj_sql_parse_with(nj_sql_parser *p);
nj_sql_query *nj_sql_parse_after_with(nj_sql_parser *p, const nj_sql_query *with);

/* Ties the names that the statement has mentioned so far to the queries of the WITH. Inner ones have had their turn. */
void nj_sql_claim_mentions(const nj_sql_parser *p, const nj_sql_query *query);

/* The rest of a query whose first part has been read, with its brackets. */
nj_sql_query *nj_sql_continue_query(nj_sql_parser *p, nj_sql_query *first);
bool nj_sql_query_continues(const nj_sql_parser *p);

#endif

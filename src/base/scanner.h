/* Cuts text into words, numbers, strings and marks. It knows no keywords, allocates nothing and cannot fail, and a
 * lexicon says what differs between languages. */
#ifndef NJ_BASE_SCANNER_H
#define NJ_BASE_SCANNER_H

#include "base/context.h"

#include <string.h>

typedef enum nj_token_kind {
    NJ_TOKEN_END,
    NJ_TOKEN_WORD,
    NJ_TOKEN_NUMBER,  /* a digit, then letters, digits and points between digits: the language judges the spelling */
    NJ_TOKEN_STRING,  /* with its quotes and escapes as written */
    NJ_TOKEN_MARK,    /* one of the lexicon's pairs, or any other character */
    NJ_TOKEN_UNCLOSED /* the opening of a string or comment that has no end */
} nj_token_kind;

typedef struct nj_token {
    nj_token_kind kind;
    bool follows_space, starts_line;
    const char *text;
    size_t length;
    nj_span span;
} nj_token;

typedef struct nj_lexicon {
    const char *pairs;        /* the marks of two characters, run together */
    const char *word_extras;  /* what words hold besides ASCII letters, digits and "_" */
    bool any_script;          /* whether they also hold characters beyond ASCII */
    const char *line_comment; /* two characters; block comments are always C's */
    bool has_sql_quotes;      /* strings are in either kind of quotes, which are doubled inside, and may span lines */
} nj_lexicon;

/* The text ends with a NUL and outlives the tokens. */
typedef struct nj_scanner {
    const nj_lexicon *lexicon;
    const char *at, *line_start;
    const char *file;
    uint32_t line;
    bool line_has_token;
} nj_scanner;

nj_scanner nj_scanner_start(const nj_lexicon *lexicon, const char *file, const char *text);
nj_token nj_scan(nj_scanner *scanner);

static inline bool nj_token_is(const nj_token *token, const char *text)
{
    return token->kind != NJ_TOKEN_STRING && token->length == strlen(text) && !memcmp(token->text, text, token->length);
}

#endif

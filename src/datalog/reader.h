/* The tokens of a whole program. In Soufflé's dialect it runs the preprocessor, follows `.include` and `.once`, drops
 * annotations, and gives each token its place in the file that the user wrote. A directive is one MARK, such as
 * ".decl". */
#ifndef NJ_DATALOG_READER_H
#define NJ_DATALOG_READER_H

#include "base/scanner.h"
#include "datalog/source.h"

extern const nj_lexicon nj_souffle_lexicon, nj_datatoad_lexicon;

typedef struct nj_reader {
    nj_loader *loader;
    bool is_datatoad;
    struct nj_input *input; /* the innermost file */
    NJ_VEC(struct nj_original *) originals;
    NJ_VEC(const nj_name *) passed_once;
} nj_reader;

NJ_MUST_USE nj_status nj_reader_open(nj_reader *reader, nj_loader *loader, bool is_datatoad);
NJ_MUST_USE nj_status nj_reader_next(nj_reader *reader, nj_token *out);

/* The first character of the next token, which is left unread. */
char nj_reader_peek(const nj_reader *reader);

/* Passes over what is left of the last token's line. */
void nj_reader_skip_line(nj_reader *reader);

/* What a STRING stands for. */
NJ_MUST_USE nj_status nj_unquote(nj_loader *loader, const nj_token *token, nj_name **out);

void nj_suggestion_offer_directives(nj_suggestion *suggestion);

#endif

/* What can be told of a text from its tokens alone. */
#include "datalog/module.h"
#include "datalog/reader.h"

static nj_scanner start(const char *text, bool is_datatoad)
{
    return nj_scanner_start(is_datatoad ? &nj_datatoad_lexicon : &nj_souffle_lexicon, NULL, text);
}

bool nj_may_be_only_facts(const char *text, bool is_datatoad)
{
    nj_scanner scanner = start(text, is_datatoad);
    nj_token token = nj_scan(&scanner);
    for (bool starts_statement = true; token.kind != NJ_TOKEN_END; token = nj_scan(&scanner)) {
        if (starts_statement && token.kind != NJ_TOKEN_WORD) return false;
        if (nj_token_is(&token, "#") || (nj_token_is(&token, ":-") && !is_datatoad)) return false;
        starts_statement = nj_token_is(&token, ".");
    }
    return true;
}

static bool is_one_of(const nj_token *token, const char *marks)
{
    return token->kind == NJ_TOKEN_MARK && token->length == 1 && strchr(marks, *token->text);
}

/* A point between two words joins them into one name. */
static bool ends_rule(const nj_token *previous, const nj_token *point, const nj_token *next, bool is_datatoad)
{
    bool joins = previous->kind == NJ_TOKEN_WORD && next->kind == NJ_TOKEN_WORD && !point->follows_space &&
                 !next->follows_space && !is_datatoad;
    return nj_token_is(point, ".") && !joins;
}

/* Whether a directive goes on after a line that ends with `last`, when the next begins with `next`. */
static bool continues_directive(const nj_token *last, const nj_token *next)
{
    return is_one_of(last, ",|=:") || nj_token_is(last, "<:") || is_one_of(next, "|{");
}

size_t nj_first_statement_length(const char *text, bool is_datatoad)
{
    nj_scanner scanner = start(text, is_datatoad);
    nj_token previous = {0}, token = nj_scan(&scanner);
    const bool is_directive = is_one_of(&token, ".#"), is_component = !strncmp(token.text, ".comp", 5);
    for (long depth = 0; token.kind != NJ_TOKEN_END;) {
        if (token.kind == NJ_TOKEN_UNCLOSED) {
            if (*token.text != '"') return 0;
            return (size_t)(token.text - text) + strcspn(token.text, "\r\n"); /* no more text can mend it */
        }
        nj_token next = nj_scan(&scanner);
        depth += is_one_of(&token, "([{") - is_one_of(&token, ")]}");
        bool ends_line = next.starts_line || next.kind == NJ_TOKEN_END;
        bool ends = is_component   ? depth <= 0 && nj_token_is(&token, "}")
                    : is_directive ? depth <= 0 && ends_line && !continues_directive(&token, &next)
                                   : (depth <= 0 || ends_line) && ends_rule(&previous, &token, &next, is_datatoad);
        if (ends) return (size_t)(token.text + token.length - text);
        previous = token;
        token = next;
    }
    return 0;
}

bool nj_is_word(const char *name)
{
    nj_scanner scanner = start(name, true);
    nj_token token = nj_scan(&scanner);
    return token.kind == NJ_TOKEN_WORD && token.length == strlen(name);
}

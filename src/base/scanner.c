#include "base/scanner.h"

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_alphanumeric(char c)
{
    return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static bool is_in_word(const nj_lexicon *lexicon, char c)
{
    if (c & 0x80) return lexicon->any_script;
    return is_alphanumeric(c) || (c && strchr(lexicon->word_extras, c));
}

static bool starts_with_pair(const char *at, const char *pair)
{
    return at[0] == pair[0] && at[1] == pair[1];
}

nj_scanner nj_scanner_start(const nj_lexicon *lexicon, const char *file, const char *text)
{
    return (nj_scanner){.lexicon = lexicon, .at = text, .line_start = text, .file = file, .line = 1};
}

/* A line ends with LF, CRLF or a lone CR. */
static void step(nj_scanner *scanner)
{
    char c = *scanner->at++;
    if (c != '\n' && (c != '\r' || *scanner->at == '\n')) return;
    scanner->line++;
    scanner->line_start = scanner->at;
    scanner->line_has_token = false;
}

static void skip_space(nj_scanner *scanner)
{
    for (;;) {
        const char *at = scanner->at, *close = NULL;
        if (*at == ' ' || (*at >= '\t' && *at <= '\r'))
            step(scanner);
        else if (starts_with_pair(at, scanner->lexicon->line_comment))
            scanner->at += strcspn(at, "\r\n");
        else if (starts_with_pair(at, "/*") && (close = strstr(at + 2, "*/")))
            while (scanner->at < close + 2) step(scanner);
        else
            return;
    }
}

static nj_token_kind measure(const nj_lexicon *lexicon, const char *at, size_t *length)
{
    size_t n = 1;
    nj_token_kind kind = NJ_TOKEN_MARK;
    if (!*at) {
        n = 0;
        kind = NJ_TOKEN_END;
    } else if (is_digit(*at)) {
        while (is_alphanumeric(at[n]) || (at[n] == '.' && is_digit(at[n + 1]))) n++;
        kind = NJ_TOKEN_NUMBER;
    } else if (is_in_word(lexicon, *at)) {
        while (is_in_word(lexicon, at[n])) n++;
        kind = NJ_TOKEN_WORD;
    } else if (lexicon->has_sql_quotes && (*at == '"' || *at == '\'')) {
        while (at[n] && (at[n] != *at || at[n + 1] == *at)) n += at[n] == *at ? 2 : 1;
        kind = at[n] ? NJ_TOKEN_STRING : NJ_TOKEN_UNCLOSED;
        n = at[n] ? n + 1 : 1;
    } else if (*at == '"') {
        while (at[n] && at[n] != '"' && at[n] != '\n') n += at[n] == '\\' && at[n + 1] && at[n + 1] != '\n' ? 2 : 1;
        kind = at[n] == '"' ? NJ_TOKEN_STRING : NJ_TOKEN_UNCLOSED;
        n = kind == NJ_TOKEN_STRING ? n + 1 : 1;
    } else if (starts_with_pair(at, "/*")) {
        n = 2;
        kind = NJ_TOKEN_UNCLOSED;
    } else if (*at & 0x80) {
        while ((at[n] & 0xC0) == 0x80) n++;
    } else {
        for (const char *pair = lexicon->pairs; *pair; pair += 2)
            if (starts_with_pair(at, pair)) n = 2;
    }
    *length = n;
    return kind;
}

nj_token nj_scan(nj_scanner *scanner)
{
    const char *before = scanner->at;
    skip_space(scanner);
    nj_token token = {
        .text = scanner->at, .follows_space = scanner->at != before, .starts_line = !scanner->line_has_token};
    token.kind = measure(scanner->lexicon, scanner->at, &token.length);
    token.span = (nj_span){scanner->file, scanner->line_start, scanner->line,
                           (uint32_t)(scanner->at - scanner->line_start) + 1, (uint32_t)token.length};
    if (token.kind != NJ_TOKEN_STRING || !scanner->lexicon->has_sql_quotes) scanner->at += token.length;
    while (scanner->at < token.text + token.length) step(scanner);
    scanner->line_has_token = true;
    return token;
}

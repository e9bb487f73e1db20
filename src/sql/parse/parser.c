#include "sql/parse/parser.h"

#include <stdlib.h>

static const nj_lexicon lexicon = {
    .pairs = "<=>=<>!=||::=>:=!~", .word_extras = "", .any_script = true, .line_comment = "--", .has_sql_quotes = true};

/* Sorted. */
static const char *const reserved[] = {
    "ALL",        "AND",       "ANY",     "AS",      "ASC",    "BETWEEN",  "CASE",    "CAST",   "CHECK", "COLLATE",
    "CONSTRAINT", "CREATE",    "CROSS",   "DEFAULT", "DESC",   "DISTINCT", "DO",      "ELSE",   "END",   "EXCEPT",
    "FALSE",      "FETCH",     "FOR",     "FOREIGN", "FROM",   "FULL",     "GROUP",   "HAVING", "ILIKE", "IN",
    "INNER",      "INTERSECT", "INTO",    "IS",      "ISNULL", "JOIN",     "LATERAL", "LEFT",   "LIKE",  "LIMIT",
    "NATURAL",    "NOT",       "NOTNULL", "NULL",    "OFFSET", "ON",       "OR",      "ORDER",  "OUTER", "PRIMARY",
    "REFERENCES", "RETURNING", "RIGHT",   "SELECT",  "SET",    "SOME",     "TABLE",   "THEN",   "TO",    "TRUE",
    "UNION",      "UNIQUE",    "USING",   "VALUES",  "WHEN",   "WHERE",    "WINDOW",  "WITH"};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Extends the word E over the text that follows, in which a backslash escapes a quote too. */
static nj_token scan_escaped(nj_scanner *scanner, nj_token token)
{
    const char *at = scanner->at + 1;
    while (*at && (*at != '\'' || at[1] == '\'')) at += at[1] && (*at == '\\' || *at == '\'') ? 2 : 1;
    token.kind = *at ? NJ_TOKEN_STRING : NJ_TOKEN_UNCLOSED;
    for (; *at && scanner->at <= at; scanner->at++)
        if (*scanner->at == '\n') scanner->line++, scanner->line_start = scanner->at + 1;
    token.length = (size_t)(scanner->at - token.text);
    token.span.length = (uint32_t)token.length;
    return token;
}

/* The scanner's numbers lack SQL's ".5", "5." and "5e-1". */
static nj_token scan(nj_scanner *scanner)
{
    nj_token token = nj_scan(scanner);
    const char *at = token.text;
    if ((*at | 0x20) == 'e' && at[1] == '\'') return scan_escaped(scanner, token);
    if (!is_digit(at[*at == '.'])) return token;
    while (is_digit(*at)) at++;
    for (at += *at == '.'; is_digit(*at);) at++;
    if ((*at | 0x20) == 'e' && is_digit(at[1 + (at[1] == '-' || at[1] == '+')]))
        for (at += 2; is_digit(*at);) at++;
    scanner->at = NJ_MAX(at, scanner->at);
    token.length = (size_t)(scanner->at - token.text);
    token.span.length = (uint32_t)token.length;
    token.kind = at == scanner->at ? NJ_TOKEN_NUMBER : NJ_TOKEN_MARK;
    return token;
}

void nj_sql_stop(nj_sql_parser *p, nj_status status)
{
    if (status == NJ_OK) return;
    p->status = status;
    p->scanner.at = "";
    p->token = (nj_token){.text = ""};
}

void *nj_sql_make(nj_sql_parser *p, size_t bytes, void *dummy)
{
    void *made = p->status ? NULL : nj_arena_zeroed(p->arena, 1, bytes);
    if (!made && !p->status) nj_sql_stop(p, NJ_NOMEM);
    return made ? made : memset(dummy, 0, bytes);
}

void nj_sql_expected(nj_sql_parser *p, const char *what)
{
    const nj_token *found = &p->token;
    nj_ctx *cx = p->arena->cx;
    if (p->status) return;
    if (found->kind == NJ_TOKEN_UNCLOSED)
        nj_fail_at(cx, found->span, "syntax", "this %s is never closed", *found->text == '/' ? "comment" : "quote");
    else if (found->kind == NJ_TOKEN_END)
        nj_fail_at(cx, found->span, "syntax", "expected %s, but the statement ends", what);
    else
        nj_fail_at(cx, found->span, "syntax", "expected %s, not \"%.*s\"", what,
                   (int)NJ_MIN(NJ_MIN(found->length, 40), strcspn(found->text, "\r\n")), found->text);
    nj_sql_stop(p, NJ_INVALID);
}

void nj_sql_refuse(nj_sql_parser *p, nj_span span, const char *feature)
{
    if (!p->status) nj_sql_stop(p, nj_fail_at(p->arena->cx, span, "unsupported", "%s is not supported", feature));
}

void nj_sql_descend(nj_sql_parser *p)
{
    if (++p->depth > NJ_SQL_MOST_NESTING && !p->status)
        nj_sql_stop(p, nj_fail_at(p->arena->cx, p->token.span, "limit", "this is nested more than %d deep",
                                  NJ_SQL_MOST_NESTING));
}

void nj_sql_advance(nj_sql_parser *p)
{
    if (p->status) return;
    p->last_end = p->token.text + p->token.length;
    p->token = scan(&p->scanner);
}

nj_token nj_sql_peek(const nj_sql_parser *p)
{
    nj_scanner ahead = p->scanner;
    return scan(&ahead);
}

static int compare_word(const nj_token *token, const char *word)
{
    for (size_t i = 0; i < token->length; i++) {
        char c = token->text[i];
        int difference = (c >= 'a' && c <= 'z' ? c - 32 : (unsigned char)c) - word[i];
        if (difference) return difference;
    }
    return word[token->length] > ' ' ? -1 : 0;
}

bool nj_sql_token_is(const nj_token *token, const char *word)
{
    return token->kind != NJ_TOKEN_STRING && !compare_word(token, word);
}

bool nj_sql_sees(const nj_sql_parser *p, const char *words)
{
    if ((*p->token.text | 0x20) != (*words | 0x20) || !nj_sql_token_is(&p->token, words)) return false;
    if (!words[p->token.length]) return true;
    nj_scanner ahead = p->scanner;
    while ((words = strchr(words, ' '))) {
        nj_token token = scan(&ahead);
        if (!nj_sql_token_is(&token, ++words)) return false;
    }
    return true;
}

bool nj_sql_takes(nj_sql_parser *p, const char *words)
{
    if (!nj_sql_sees(p, words)) return false;
    for (; words; words = strchr(words + 1, ' ')) nj_sql_advance(p);
    return true;
}

void nj_sql_expect(nj_sql_parser *p, const char *words)
{
    if (nj_sql_takes(p, words)) return;
    nj_sql_expected(p, words[1] ? words : (char[]){'"', *words, '"', '\0'});
}

static int compare_reserved(const void *token, const void *word)
{
    return compare_word(token, *(const char *const *)word);
}

bool nj_sql_sees_name(const nj_sql_parser *p)
{
    if (p->token.kind == NJ_TOKEN_STRING) return *p->token.text == '"';
    return p->token.kind == NJ_TOKEN_WORD &&
           !bsearch(&p->token, reserved, NJ_COUNT(reserved), sizeof *reserved, compare_reserved);
}

bool nj_sql_sees_string(const nj_sql_parser *p)
{
    return p->token.kind == NJ_TOKEN_STRING && *p->token.text != '"';
}

bool nj_sql_sees_query(const nj_sql_parser *p)
{
    return nj_sql_sees(p, "SELECT") || nj_sql_sees(p, "WITH") || nj_sql_sees(p, "VALUES") || nj_sql_sees(p, "TABLE");
}

void nj_sql_fold_case(char *name)
{
    for (; *name; name++)
        if (*name >= 'A' && *name <= 'Z') *name += 'a' - 'A';
}

static void unescape(nj_sql_parser *p, char *to)
{
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    const nj_token token = p->token;
    for (const char *at = token.text + 2; at + 1 < token.text + token.length; at++) {
        const bool is_escape = *at == '\\';
        at += is_escape || *at == '\'';
        const char *letter = is_escape ? strchr(letters, *at) : NULL;
        if (is_escape && strchr("01234567xuU", *at)) nj_sql_refuse(p, token.span, "an escape by number");
        *to++ = *(letter ? meanings + (letter - letters) : at);
    }
    *to = '\0';
}

const char *nj_sql_take_text(nj_sql_parser *p)
{
    const nj_token token = p->token;
    char *text = p->status ? NULL : nj_arena_text(p->arena, token.text, token.length), *to = text;
    if (!text) {
        if (!p->status) nj_sql_stop(p, NJ_NOMEM);
        return "";
    }
    if (token.kind == NJ_TOKEN_STRING && (*token.text | 0x20) == 'e') {
        unescape(p, text);
    } else if (token.kind == NJ_TOKEN_STRING) {
        for (size_t i = 1; i + 1 < token.length; i += token.text[i] == *token.text ? 2 : 1) *to++ = token.text[i];
        *to = '\0';
    } else {
        nj_sql_fold_case(text);
    }
    nj_sql_advance(p);
    return text;
}

nj_sql_name nj_sql_parse_name(nj_sql_parser *p)
{
    nj_span span = p->token.span;
    if (!nj_sql_sees_name(p) || (*p->token.text == '"' && p->token.length == 2)) {
        bool is_keyword = p->token.kind == NJ_TOKEN_WORD;
        nj_sql_expected(p, "a name");
        if (is_keyword) nj_hint(p->arena->cx, "To use a keyword as a name, put it in double quotes.");
    }
    return (nj_sql_name){nj_sql_take_text(p), span};
}

nj_sql_name nj_sql_parse_table_name(nj_sql_parser *p)
{
    nj_sql_takes(p, "PUBLIC .");
    const nj_sql_name name = nj_sql_parse_name(p);
    if (nj_sql_sees(p, ".")) nj_sql_refuse(p, name.span, "a schema other than public");
    return name;
}

nj_sql_names nj_sql_parse_names(nj_sql_parser *p)
{
    nj_sql_names names = {0};
    nj_sql_expect(p, "(");
    do NJ_SQL_APPEND(p, names, nj_sql_parse_name(p));
    while (nj_sql_takes(p, ","));
    nj_sql_expect(p, ")");
    return names;
}

int64_t nj_sql_parse_count(nj_sql_parser *p, int64_t least, int64_t most)
{
    const nj_token token = p->token;
    nj_key count = 0;
    if (token.kind != NJ_TOKEN_NUMBER ||
        nj_sql_parse_value(NJ_SQL_TYPE(INTEGER), (nj_slice){token.text, token.length}, &count))
        nj_sql_expected(p, "a whole number");
    else if (count < least || count > most)
        nj_sql_stop(p, nj_fail_at(p->arena->cx, token.span, "limit", "this must be from %lld to %lld", (long long)least,
                                  (long long)most));
    nj_sql_advance(p);
    return p->status ? least : count;
}

nj_scanner nj_sql_scanner(const char *file, const char *text)
{
    return nj_scanner_start(&lexicon, file, text);
}

size_t nj_sql_statement_length(const char *text)
{
    nj_scanner scanner = nj_sql_scanner("", text);
    for (;;) {
        nj_token token = scan(&scanner);
        if (token.kind == NJ_TOKEN_END || token.kind == NJ_TOKEN_UNCLOSED) return 0;
        if (nj_token_is(&token, ";")) return (size_t)(scanner.at - text);
    }
}

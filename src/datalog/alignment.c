#include "datalog/alignment.h"

enum { SEARCH_TOKENS = 200 }; /* how far ahead a token between macros is looked for */

static bool are_alike(const nj_token *a, const nj_token *b)
{
    return a->length == b->length && !memcmp(a->text, b->text, a->length);
}

static nj_status scan_line(nj_arena *arena, nj_scanner scanner, nj_tokens *tokens)
{
    uint32_t line = scanner.line;
    for (nj_token token = nj_scan(&scanner); token.kind != NJ_TOKEN_END && token.span.line == line;
         token = nj_scan(&scanner))
        NJ_TRY(NJ_ARENA_PUSH(arena, *tokens, token));
    return NJ_OK;
}

nj_status nj_align_line(nj_arena *arena, nj_alignment *alignment, const nj_token *first, nj_scanner rest,
                        const char *original_line)
{
    nj_tokens *output = &alignment->output, *original = &alignment->original;
    output->count = original->count = alignment->taken_count = alignment->cursor = 0;
    NJ_TRY(NJ_ARENA_PUSH(arena, *output, *first));
    NJ_TRY(scan_line(arena, rest, output));
    NJ_TRY(scan_line(arena, nj_scanner_start(rest.lexicon, NULL, original_line), original));
    size_t count = 0;
    while (count < NJ_MIN(output->count, original->count) &&
           are_alike(&output->items[output->count - 1 - count], &original->items[original->count - 1 - count]))
        count++;
    alignment->suffix_count = count;
    return NJ_OK;
}

static size_t find(nj_alignment *alignment)
{
    const nj_tokens *original = &alignment->original;
    size_t left = alignment->output.count - alignment->taken_count;
    if (left <= alignment->suffix_count) return original->count - left;
    const nj_token *token = &alignment->output.items[alignment->taken_count];
    size_t reach = token->kind == NJ_TOKEN_MARK ? 1 : SEARCH_TOKENS;
    size_t end = NJ_MIN(original->count - alignment->suffix_count, alignment->cursor + reach);
    for (size_t at = alignment->cursor; at < end; at++) {
        if (!are_alike(token, &original->items[at])) continue;
        alignment->cursor = at + 1;
        return at;
    }
    return NJ_MIN(alignment->cursor, original->count - 1);
}

void nj_align_token(nj_alignment *alignment, nj_span *span)
{
    if (!alignment->original.count || alignment->taken_count == alignment->output.count) return;
    nj_span found = alignment->original.items[find(alignment)].span;
    alignment->taken_count++;
    *span = (nj_span){span->file, found.line_text, span->line, found.column, found.length};
}

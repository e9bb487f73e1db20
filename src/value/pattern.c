#include "value/pattern.h"

#if defined(NJ_WITH_PCRE2) || defined(__EMSCRIPTEN__)

/* PCRE2 and RegExp read a brace that starts no count as itself, and Soufflé refuses it. */
static bool has_stray_brace(const char *text)
{
    for (bool in_class = false; *text; text++) {
        if (*text == '\\' && text[1]) {
            text++;
        } else if (*text == '[' || *text == ']') {
            in_class = *text == '[';
        } else if (*text == '{' && !in_class) {
            if (text[1] < '0' || text[1] > '9' || text[1 + strspn(text + 1, "0123456789,")] != '}') return true;
        }
    }
    return false;
}

static void warn_invalid(nj_ctx *cx, nj_patterns *patterns, const char *text, const char *reason)
{
    if (!patterns->warn || atomic_exchange(&patterns->warned, true)) return;
    nj_ctx aside = {.host = cx->host};
    nj_fail(&aside, NJ_OK, "invalid-pattern", "\"%.200s\" is not a regular expression: %s", text, reason);
    nj_hint(&aside, "Neither match nor !match holds for such a pattern. Only the first is reported.");
    patterns->warn(patterns->warn_user, &aside.error);
}

static bool check_braces(nj_ctx *cx, nj_patterns *patterns, const char *text)
{
    if (!has_stray_brace(text)) return true;
    warn_invalid(cx, patterns, text, "a brace must start a count, such as {2,3}");
    return false;
}

#endif

#ifdef NJ_WITH_PCRE2

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* Machine code takes as long to make as some tens of matches, and lies outside the memory limit. */
enum { USES_BEFORE_JIT = 32, FIRST_SLOT_COUNT = 16 };
/* PCRE2's own limit on steps is the first alone, which a long text passes without any backtracking. */
enum { FREE_STEPS = 10000000, STEPS_PER_BYTE = 16 };

typedef struct pattern {
    nj_key source;
    pcre2_code *code; /* NULL if the pattern is invalid */
    uint64_t uses;    /* 0 in an empty slot */
} pattern;

typedef struct nj_pattern_cache {
    nj_ctx *cx; /* of the thread that is using the cache, for PCRE2's allocations */
    pcre2_general_context *memory;
    pcre2_compile_context *compiler;
    pcre2_match_context *matcher;
    pcre2_match_data *scratch;
    pattern *slots; /* open addressing, at most half full */
    size_t slot_count, count;
} nj_pattern_cache;

static void *allocate(size_t bytes, void *cache)
{
    return nj_alloc(((nj_pattern_cache *)cache)->cx, bytes, 1);
}

static void release(void *block, void *cache)
{
    nj_free(((nj_pattern_cache *)cache)->cx, block);
}

static void free_cache(nj_ctx *cx, nj_pattern_cache *cache)
{
    if (!cache) return;
    cache->cx = cx;
    for (size_t i = 0; i < cache->slot_count; i++) pcre2_code_free(cache->slots[i].code);
    pcre2_match_data_free(cache->scratch);
    pcre2_match_context_free(cache->matcher);
    pcre2_compile_context_free(cache->compiler);
    pcre2_general_context_free(cache->memory);
    nj_free(cx, cache->slots);
    nj_free(cx, cache);
}

static pattern *slot_of(pattern *slots, size_t slot_count, nj_key source)
{
    size_t at = (size_t)(((uint64_t)source * UINT64_C(0x9E3779B97F4A7C15)) >> 32) & (slot_count - 1);
    while (slots[at].uses && slots[at].source != source) at = (at + 1) & (slot_count - 1);
    return &slots[at];
}

static nj_status grow(nj_pattern_cache *cache)
{
    size_t slot_count = NJ_MAX(2 * cache->slot_count, FIRST_SLOT_COUNT);
    pattern *slots = nj_alloc_zeroed(cache->cx, slot_count, sizeof *slots);
    if (!slots) return NJ_NOMEM;
    for (size_t i = 0; i < cache->slot_count; i++)
        if (cache->slots[i].uses) *slot_of(slots, slot_count, cache->slots[i].source) = cache->slots[i];
    nj_free(cache->cx, cache->slots);
    cache->slots = slots;
    cache->slot_count = slot_count;
    return NJ_OK;
}

static nj_pattern_cache *new_cache(nj_ctx *cx)
{
    nj_pattern_cache *cache = nj_alloc_zeroed(cx, 1, sizeof *cache);
    if (!cache) return NULL;
    cache->cx = cx;
    cache->memory = pcre2_general_context_create(allocate, release, cache);
    if (cache->memory) cache->compiler = pcre2_compile_context_create(cache->memory);
    if (cache->compiler) cache->matcher = pcre2_match_context_create(cache->memory);
    if (cache->matcher) cache->scratch = pcre2_match_data_create(1, cache->memory);
    if (!cache->scratch || grow(cache) != NJ_OK) {
        free_cache(cx, cache);
        return NULL;
    }
    pcre2_set_newline(cache->compiler, PCRE2_NEWLINE_ANYCRLF); /* so that `.` matches neither CR nor LF */
    return cache;
}

/* Such a pattern has a meaning, so matching nothing would be a wrong answer. */
static bool is_past_a_limit(int failure)
{
    return failure == PCRE2_ERROR_PATTERN_TOO_LARGE || failure == PCRE2_ERROR_PATTERN_TOO_COMPLICATED ||
           failure == PCRE2_ERROR_PARENTHESES_NEST_TOO_DEEP || failure == PCRE2_ERROR_QUANTIFIER_TOO_BIG;
}

static nj_status compile(nj_pattern_cache *cache, nj_patterns *patterns, const char *text, size_t length,
                         pcre2_code **out)
{
    if (!check_braces(cache->cx, patterns, text)) return NJ_OK;
    const uint32_t options = PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_BSUX |
                             PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF | PCRE2_NEVER_UTF;
    int failure = 0;
    PCRE2_SIZE offset = 0;
    *out = pcre2_compile((PCRE2_SPTR)text, length, options, &failure, &offset, cache->compiler);
    if (*out) return NJ_OK;
    if (failure == PCRE2_ERROR_HEAP_FAILED) return NJ_NOMEM;
    PCRE2_UCHAR reason[160];
    pcre2_get_error_message(failure, reason, sizeof reason);
    if (is_past_a_limit(failure)) {
        nj_fail(cache->cx, NJ_INVALID, "pattern-too-large", "the pattern \"%.200s\" passes a limit of PCRE2: %s", text,
                (const char *)reason);
        return nj_hint(cache->cx, "Split it into several, or put its alternatives in a relation.");
    }
    warn_invalid(cache->cx, patterns, text, (const char *)reason);
    return NJ_OK;
}

static nj_status find(nj_pattern_cache *cache, nj_patterns *patterns, const nj_values *values, nj_key source,
                      pcre2_code **out)
{
    if (2 * cache->count >= cache->slot_count) NJ_TRY(grow(cache));
    pattern *slot = slot_of(cache->slots, cache->slot_count, source);
    if (!slot->uses) {
        size_t length = 0;
        const char *text = nj_symbol_text(values, source, &length);
        NJ_TRY(compile(cache, patterns, text, length, &slot->code));
        slot->source = source;
        cache->count++;
    }
    /* Where this fails the pattern is interpreted. */
    if (++slot->uses == USES_BEFORE_JIT && slot->code) pcre2_jit_compile(slot->code, PCRE2_JIT_COMPLETE);
    *out = slot->code;
    return NJ_OK;
}

static int run(nj_pattern_cache *cache, const pcre2_code *code, const char *text, size_t length)
{
    pcre2_set_match_limit(cache->matcher, (uint32_t)NJ_MIN(FREE_STEPS + STEPS_PER_BYTE * (uint64_t)length, UINT32_MAX));
    int result = pcre2_match(code, (PCRE2_SPTR)text, length, 0, 0, cache->scratch, cache->matcher);
    if (result != PCRE2_ERROR_JIT_STACKLIMIT) return result;
    return pcre2_match(code, (PCRE2_SPTR)text, length, 0, PCRE2_NO_JIT, cache->scratch,
                       cache->matcher); /* on the heap */
}

nj_status nj_patterns_match(nj_ctx *cx, nj_patterns *patterns, const nj_values *values, const nj_key *sources,
                            const nj_key *texts, size_t row_count, nj_key *out)
{
    if (!patterns->caches[cx->worker]) {
        patterns->caches[cx->worker] = new_cache(cx);
        patterns->has_caches = true;
    }
    nj_pattern_cache *cache = patterns->caches[cx->worker];
    if (!cache) return NJ_NOMEM;
    cache->cx = cx;
    for (size_t row = 0; row < row_count; row++) {
        pcre2_code *code = NULL;
        NJ_TRY(find(cache, patterns, values, sources[row], &code));
        out[row] = -1;
        if (!code) continue;
        size_t length = 0;
        const char *text = nj_symbol_text(values, texts[row], &length);
        int result = run(cache, code, text, length);
        if (result == PCRE2_ERROR_NOMEMORY) return NJ_NOMEM;
        if (result < PCRE2_ERROR_NOMATCH) {
            nj_fail(cx, NJ_INVALID, "pattern-too-costly", "the pattern \"%.200s\" backtracks too much on \"%.200s\"",
                    nj_symbol_text(values, sources[row], NULL), text);
            return nj_hint(cx, "Avoid a repetition inside another, as in (a+)*.");
        }
        out[row] = result >= 0;
    }
    return NJ_OK;
}

void nj_patterns_clear(nj_ctx *cx, nj_patterns *patterns)
{
    if (!patterns->has_caches) return; /* as with nearly every statement of SQL */
    for (size_t worker = 0; worker < NJ_MAX_WORKERS; worker++) free_cache(cx, patterns->caches[worker]);
    memset(patterns->caches, 0, sizeof patterns->caches);
}

#elif defined(__EMSCRIPTEN__)

/* JavaScript supplies these. The first chooses the pattern that the second tries, or says why it is invalid. */
bool nj_host_choose_pattern(const char *text, size_t length, char *reason, size_t reason_bytes);
bool nj_host_matches(const char *text, size_t length);

nj_status nj_patterns_match(nj_ctx *cx, nj_patterns *patterns, const nj_values *values, const nj_key *sources,
                            const nj_key *texts, size_t row_count, nj_key *out)
{
    bool is_valid = false;
    for (size_t row = 0, length = 0; row < row_count; row++) {
        if (!row || sources[row] != sources[row - 1]) {
            const char *source = nj_symbol_text(values, sources[row], &length);
            char reason[160];
            is_valid = nj_host_choose_pattern(source, length, reason, sizeof reason);
            if (!is_valid) warn_invalid(cx, patterns, source, reason);
            is_valid = is_valid && check_braces(cx, patterns, source);
        }
        const char *text = nj_symbol_text(values, texts[row], &length);
        out[row] = is_valid ? nj_host_matches(text, length) : -1;
    }
    return NJ_OK;
}

void nj_patterns_clear(nj_ctx *cx, nj_patterns *patterns)
{
    (void)cx, (void)patterns;
}

#else

#pragma GCC diagnostic ignored "-Wunused-parameter"

nj_status nj_patterns_match(nj_ctx *cx, nj_patterns *patterns, const nj_values *values, const nj_key *sources,
                            const nj_key *texts, size_t row_count, nj_key *out)
{
    nj_fail(cx, NJ_INVALID, "feature-off", "match is switched off in this build");
    return nj_hint(cx, "Build with -DNJ_WITH_PCRE2=ON.");
}

void nj_patterns_clear(nj_ctx *cx, nj_patterns *patterns)
{
}

#endif

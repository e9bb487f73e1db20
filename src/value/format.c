#include "value/notation.h"
#include "value/numeral.h"
#include "value/walk.h"

typedef struct formatter {
    const nj_values *values;
    bool always_quote;
    nj_text *out;
} formatter;

static nj_status put(nj_ctx *cx, const formatter *f, const char *text)
{
    return nj_text_append(cx, f->out, text, strlen(text));
}

static nj_status put_symbol(nj_ctx *cx, const formatter *f, const nj_walk_step *step)
{
    size_t length = 0;
    const char *text = nj_symbol_text(f->values, step->key, &length);
    if (!step->parent) return nj_text_append(cx, f->out, text, length);
    bool reads_back = *text != '"' && nj_slice_trim((nj_slice){text, length}).text == text &&
                      strcspn(text, step->parent->type->is_adt ? ",)" : ",]") == length;
    if (reads_back && !f->always_quote) return nj_text_append(cx, f->out, text, length);

    NJ_TRY(NJ_RESERVE(cx, *f->out, f->out->count + 2 * length + 1));
    char *at = f->out->items + f->out->count;
    *at++ = '"';
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '"' || text[i] == '\\') *at++ = '\\';
        *at++ = text[i];
    }
    f->out->count = (size_t)(at - f->out->items);
    return put(cx, f, "\"");
}

static nj_status put_step(nj_ctx *cx, void *user, nj_walk_step *step)
{
    const formatter *f = user;
    const nj_type *type = step->type;
    if (step->visit == NJ_VISIT_CLOSE) return put(cx, f, type->is_adt ? ")" : "]");
    if (step->field) NJ_TRY(put(cx, f, ", "));
    if (type->is_adt) {
        NJ_TRY(put(cx, f, "$"));
        NJ_TRY(put(cx, f, step->branch->name));
        step->skip = step->branch->field_count == 0;
        return step->skip ? NJ_OK : put(cx, f, "(");
    }
    if (type->kind == NJ_RECORD) return put(cx, f, step->visit == NJ_VISIT_OPEN ? "[" : "nil");
    if (type->kind == NJ_SYMBOL) return put_symbol(cx, f, step);
    char numeral[NJ_NUMERAL_BYTES];
    char *end = nj_numeral_format(type->kind, nj_values_word_bits(f->values), step->key, numeral);
    return nj_text_append(cx, f->out, numeral, (size_t)(end - numeral));
}

nj_status nj_value_format(nj_ctx *cx, const nj_values *values, const nj_type *type, nj_key key, nj_text *out)
{
    return nj_value_walk(cx, values, type, key, put_step, &(formatter){values, false, out});
}

nj_status nj_value_format_quoted(nj_ctx *cx, const nj_values *values, const nj_type *type, nj_key key, nj_text *out)
{
    return nj_value_walk(cx, values, type, key, put_step, &(formatter){values, true, out});
}

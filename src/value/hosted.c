#include "value/hosted.h"

static const nj_hosting *hosting_of(const nj_functor_host *host)
{
    return (const nj_hosting *)host;
}

static const char *symbol_text(nj_functor_host *host, nj_value symbol, size_t *length)
{
    return nj_symbol_text(hosting_of(host)->values, symbol, length);
}

static nj_status intern_symbol(nj_functor_host *host, const char *text, size_t length, nj_value *out)
{
    return nj_symbol_intern(hosting_of(host)->cx, hosting_of(host)->values, text, length, out);
}

static const nj_value *record_fields(nj_functor_host *host, nj_value record, unsigned field_count)
{
    return nj_record_fields(hosting_of(host)->values, record, field_count);
}

static nj_status intern_record(nj_functor_host *host, const nj_value *fields, unsigned field_count, nj_value *out)
{
    if (field_count > NJ_MAX_ARITY) return NJ_INVALID;
    const nj_key *columns[NJ_MAX_ARITY];
    for (unsigned i = 0; i < field_count; i++) columns[i] = &fields[i];
    nj_key record = NJ_NIL; /* aside, as `out` may be one of the fields */
    NJ_TRY(nj_records_intern(hosting_of(host)->cx, hosting_of(host)->values, field_count, columns, 1, &record));
    *out = record;
    return NJ_OK;
}

nj_hosting nj_hosting_of(nj_ctx *cx, nj_values *values)
{
    return (nj_hosting){{nj_values_word_bits(values), nj_unsigned_of_key, nj_key_of_unsigned, nj_float_of_key,
                         nj_key_of_float, symbol_text, intern_symbol, record_fields, intern_record},
                        cx,
                        values};
}

bool nj_hosting_accept(const nj_hosting *hosting, nj_kind kind, nj_key *value)
{
    const nj_word_format format = nj_word_format_of(kind, hosting->host.word_bits);
    if (kind == NJ_FLOAT) *value = nj_key_of_real(nj_float_of_key(*value), hosting->host.word_bits);
    if (kind == NJ_NUMBER || kind == NJ_UNSIGNED) *value = nj_key_of_word(format, nj_word_of_key(format, *value));
    return kind != NJ_SYMBOL || nj_symbol_exists(hosting->values, *value);
}

nj_status nj_hosting_fail(const nj_hosting *hosting, nj_status status, const char *what, const char *name)
{
    nj_ctx *cx = hosting->cx;
    if (status == NJ_NOMEM) return nj_fail(cx, status, "out-of-memory", "out of memory in %s \"%s\"", what, name);
    if (status == NJ_INTERRUPTED) return nj_fail(cx, status, "interrupted", "interrupted by %s \"%s\"", what, name);
    return nj_fail(cx, status == NJ_IO ? NJ_IO : NJ_INVALID, "callback-failed", "%s \"%s\" failed", what, name);
}

nj_status nj_call_hosted(const nj_application *batch, nj_hosted_functor *hosted, size_t row)
{
    const nj_functor *functor = batch->call->functor;
    nj_hosting hosting = nj_hosting_of(batch->cx, batch->values);
    nj_value arguments[NJ_MAX_ARITY], result = 0;
    for (unsigned i = 0; i < functor->parameter_count; i++) arguments[i] = batch->arguments[i][row];
    nj_status rc = hosted ? hosted(&hosting.host, arguments, &result)
                          : functor->added->call(functor->added->user, &hosting.host, arguments, &result);
    if (rc == NJ_INVALID) return rc;
    /* Any other status that means nothing here must not pass for "no result". */
    if (rc != NJ_OK) return nj_hosting_fail(&hosting, rc > NJ_INTERRUPTED ? NJ_IO : rc, "functor", functor->name);
    if (!nj_hosting_accept(&hosting, functor->result->kind, &result)) return NJ_INVALID;
    batch->out[row] = result;
    return NJ_OK;
}

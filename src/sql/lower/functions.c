/* Scalar functions by name. */
#include "sql/lower/lowering.h"

#include "plan/extensions.h"
#include "value/sql/calendar.h"

struct function;
typedef const nj_sql_term *binder(nj_sql_lowering *l, const struct function *function, nj_sql_terms arguments);

/* A signature has a letter for each parameter and then for the result: text, integer, float, boolean, date or moment.
 */
typedef struct function {
    const char *name;
    nj_sql_op op;
    unsigned least, most; /* arguments */
    binder *bind;
    const char *signature;
    const char *last_default; /* a text */
} function;

static nj_sql_type type_of_letter(char letter)
{
    static const nj_data_type bases[] = {['t'] = NJ_TYPE_TEXT,    ['i'] = NJ_TYPE_INTEGER, ['f'] = NJ_TYPE_FLOAT,
                                         ['b'] = NJ_TYPE_BOOLEAN, ['d'] = NJ_TYPE_DATE,    ['m'] = NJ_TYPE_TIMESTAMP};
    return (nj_sql_type){.base = bases[(unsigned char)letter]};
}

static const nj_sql_term *by_signature(nj_sql_lowering *l, const function *f, nj_sql_terms arguments)
{
    if (f->last_default && arguments.count < f->most)
        NJ_SQL_PUSH(l, arguments, nj_sql_text(l, (nj_slice){f->last_default, strlen(f->last_default)}, false));
    nj_sql_type type = type_of_letter(f->signature[f->most]);
    bool has_double = false;
    for (size_t i = 0; i < arguments.count; i++) {
        has_double |= arguments.items[i]->type.base == NJ_TYPE_FLOAT && !arguments.items[i]->type.is_loose;
        arguments.items[i] = nj_sql_coerce(l, arguments.items[i], type_of_letter(f->signature[i]), NJ_SQL_IMPLICIT);
    }
    type.is_loose = type.base == NJ_TYPE_FLOAT && !has_double;
    return nj_sql_apply(l, f->op, type, 0, arguments.items, arguments.count);
}

static const nj_sql_term *call(nj_sql_lowering *l, const char *name, const nj_sql_term *argument)
{
    return nj_sql_function(l, NULL, name, (nj_sql_terms){&argument, 1, 1});
}

static const nj_sql_term *real(nj_sql_lowering *l, double value)
{
    return nj_sql_constant(l, NJ_SQL_TYPE(FLOAT), nj_key_of_float(value));
}

static const nj_sql_term *logarithm(nj_sql_lowering *l, const function *f, nj_sql_terms arguments)
{
    const nj_sql_term *last = call(l, "log10", arguments.items[arguments.count - 1]);
    return arguments.count == 1 ? last : nj_sql_binary(l, f->op, last, call(l, "log10", arguments.items[0]));
}

static const nj_sql_term *convert_angle(nj_sql_lowering *l, const function *f, nj_sql_terms arguments)
{
    return nj_sql_binary(l, f->op, arguments.items[0], real(l, M_PI / 180));
}

static const nj_sql_term *to_date(nj_sql_lowering *l, const function *f, nj_sql_terms arguments)
{
    (void)f;
    return nj_sql_cast_term(l, arguments.items[0], NJ_SQL_TYPE(DATE));
}

/* From seconds since 1970, or from a year, month, day, hour, minute and second. */
static const nj_sql_term *make_moment(nj_sql_lowering *l, const function *f, nj_sql_terms arguments)
{
    static const nj_key units[] = {NJ_SECOND, 60 * NJ_SECOND, 3600 * NJ_SECOND};
    const bool has_date = f->most > 1;
    const nj_sql_term *moment = has_date ? nj_sql_function(l, NULL, "make_date", (nj_sql_terms){arguments.items, 3, 3})
                                         : nj_sql_constant(l, NJ_SQL_TYPE(DATE), 0);
    for (size_t i = 0; i < (has_date ? NJ_COUNT(units) : 1); i++) {
        const nj_sql_term *unit = nj_sql_constant(l, NJ_SQL_TYPE(INTERVAL), 2 * units[i]);
        moment =
            nj_sql_binary(l, f->op, moment, nj_sql_binary(l, NJ_SQL_MULTIPLY, unit, arguments.items[f->most - 1 - i]));
    }
    return moment;
}

static const nj_sql_term *as_operator(nj_sql_lowering *l, const function *f, nj_sql_terms arguments)
{
    return nj_sql_operator(l, f->op, arguments.items, arguments.count);
}

static const nj_sql_term *on_any_number(nj_sql_lowering *l, const function *f, nj_sql_terms arguments)
{
    enum { MOST_FIXED_PLACES = 6 }; /* with more, a quotient that became a DECIMAL would have too little room */
    const nj_sql_term *number = arguments.items[0];
    if (!nj_sql_is_numeric(number->type))
        number =
            nj_sql_coerce(l, number, number->is_untyped ? NJ_SQL_TYPE(FLOAT) : NJ_SQL_TYPE(INTEGER), NJ_SQL_IMPLICIT);
    nj_sql_type type = number->type;
    type.limit = 0;
    if (f->op == NJ_SQL_SIGN && nj_sql_is_exact(type)) type = NJ_SQL_TYPE(INTEGER);
    type.is_loose |= type.base == NJ_TYPE_INTEGER && f->op != NJ_SQL_ABS;
    if (f->op <= NJ_SQL_SIGN) return NJ_SQL_APPLY(l, f->op, type, number);
    const nj_sql_term *places = arguments.count > 1
                                    ? nj_sql_coerce(l, arguments.items[1], NJ_SQL_TYPE(INTEGER), NJ_SQL_IMPLICIT)
                                    : nj_sql_constant(l, NJ_SQL_TYPE(INTEGER), 0);
    const nj_sql_term *rounded = NJ_SQL_APPLY(l, f->op, type, number, places);
    const bool is_decimal =
        type.base == NJ_TYPE_DECIMAL
            ? places->is.arg <= NJ_SQL_DIGITS
            : type.base == NJ_TYPE_FLOAT && type.is_loose && places->is.arg > 0 && places->is.arg <= MOST_FIXED_PLACES;
    if (!is_decimal || places->is.op != NJ_SQL_CONSTANT) return rounded;
    return nj_sql_coerce(l, rounded,
                         (nj_sql_type){.base = NJ_TYPE_DECIMAL, .scale = (uint8_t)NJ_MAX(places->is.arg, 0)},
                         NJ_SQL_EXPLICIT);
}

/* Unlike ||, it passes over NULLs. With a separator, that goes before every part and is then taken off the first. */
static const nj_sql_term *concatenate(nj_sql_lowering *l, const function *f, nj_sql_terms arguments)
{
    const nj_sql_term *empty = nj_sql_text(l, (nj_slice){"", 0}, false), *whole = NULL;
    const nj_sql_term *separator =
        f->least > 1 ? nj_sql_coerce(l, arguments.items[0], NJ_SQL_TYPE(TEXT), NJ_SQL_IMPLICIT) : NULL;
    for (size_t i = f->least - 1; i < arguments.count; i++) {
        const nj_sql_term *part = nj_sql_coerce(l, arguments.items[i], NJ_SQL_TYPE(TEXT), NJ_SQL_ASSIGNMENT);
        if (arguments.items[i]->type.base == NJ_TYPE_BOOLEAN)
            part = NJ_SQL_APPLY(l, NJ_SQL_LEFT, part->type, part, nj_sql_constant(l, NJ_SQL_TYPE(INTEGER), 1));
        part = nj_sql_binary(l, NJ_SQL_COALESCE, separator ? nj_sql_binary(l, f->op, separator, part) : part, empty);
        whole = whole ? nj_sql_binary(l, f->op, whole, part) : part;
    }
    return separator && whole ? nj_sql_drop_separator(l, whole, separator) : whole;
}

const nj_sql_term *nj_sql_drop_separator(nj_sql_lowering *l, const nj_sql_term *text, const nj_sql_term *separator)
{
    const nj_sql_term *start =
        nj_sql_binary(l, NJ_SQL_ADD, call(l, "length", separator), nj_sql_constant(l, NJ_SQL_TYPE(INTEGER), 1));
    return NJ_SQL_APPLY(l, NJ_SQL_SUBSTRING, NJ_SQL_TYPE(TEXT), text, start);
}

static const nj_sql_term *by_time_unit(nj_sql_lowering *l, const function *f, nj_sql_terms arguments)
{
    const nj_sql_term *name = arguments.items[0], *time = arguments.items[1];
    nj_slice text = {"", 0};
    if (name->is.op == NJ_SQL_CONSTANT && name->type.base == NJ_TYPE_TEXT)
        text.text = nj_symbol_text(l->program->values, name->is.arg, &text.length);
    nj_time_unit unit = nj_time_unit_named(text);
    if (unit > (f->op == NJ_SQL_EXTRACT ? NJ_EPOCH : NJ_MICROSECONDS))
        nj_sql_fail(l, l->span, "bad-argument",
                    "%s needs a unit of time as a constant, such as 'year', 'month', 'day' or 'hour'", f->name);
    if (f->op != NJ_SQL_EXTRACT || time->type.base != NJ_TYPE_INTERVAL)
        time = nj_sql_coerce(l, time, NJ_SQL_TYPE(TIMESTAMP), NJ_SQL_IMPLICIT);
    nj_sql_type type =
        f->op == NJ_SQL_EXTRACT ? (nj_sql_type){NJ_TYPE_INTEGER, .is_loose = true} : NJ_SQL_TYPE(TIMESTAMP);
    if (f->op == NJ_SQL_EXTRACT && (unit == NJ_SECONDS || unit == NJ_MILLISECONDS || unit == NJ_EPOCH))
        type = (nj_sql_type){NJ_TYPE_DECIMAL, unit == NJ_MILLISECONDS ? 3 : 6, .is_loose = true};
    return nj_sql_apply(l, f->op, type, unit, &time, 1);
}

static const nj_sql_term *read_clock(nj_sql_lowering *l, const function *f, nj_sql_terms arguments)
{
    (void)arguments;
    if (l->context->view)
        nj_sql_fail(l, l->span, "unsupported", "a materialized view cannot use %s, which changes when no row does",
                    f->name);
    const nj_sql_term *now = nj_sql_constant(l, NJ_SQL_TYPE(TIMESTAMP), l->context->now);
    return f->signature ? nj_sql_coerce(l, now, NJ_SQL_TYPE(DATE), NJ_SQL_EXPLICIT) : now;
}

static const nj_sql_term *pi(nj_sql_lowering *l, const function *f, nj_sql_terms arguments)
{
    (void)f, (void)arguments;
    return real(l, M_PI);
}

enum { MANY = 1000 };

static const function functions[] = {
    {"abs", NJ_SQL_ABS, 1, 1, on_any_number, NULL, NULL},
    {"acos", NJ_SQL_ACOS, 1, 1, by_signature, "ff", NULL},
    {"ascii", NJ_SQL_ASCII, 1, 1, by_signature, "ti", NULL},
    {"asin", NJ_SQL_ASIN, 1, 1, by_signature, "ff", NULL},
    {"atan", NJ_SQL_ATAN, 1, 1, by_signature, "ff", NULL},
    {"atan2", NJ_SQL_ATAN2, 2, 2, by_signature, "fff", NULL},
    {"btrim", NJ_SQL_BTRIM, 1, 2, by_signature, "ttt", " "},
    {"cbrt", NJ_SQL_CBRT, 1, 1, by_signature, "ff", NULL},
    {"ceil", NJ_SQL_CEILING, 1, 1, on_any_number, NULL, NULL},
    {"ceiling", NJ_SQL_CEILING, 1, 1, on_any_number, NULL, NULL},
    {"char_length", NJ_SQL_LENGTH, 1, 1, by_signature, "ti", NULL},
    {"character_length", NJ_SQL_LENGTH, 1, 1, by_signature, "ti", NULL},
    {"chr", NJ_SQL_CHR, 1, 1, by_signature, "it", NULL},
    {"coalesce", NJ_SQL_COALESCE, 1, MANY, as_operator, NULL, NULL},
    {"concat", NJ_SQL_CONCAT, 1, MANY, concatenate, NULL, NULL},
    {"concat_ws", NJ_SQL_CONCAT, 2, MANY, concatenate, NULL, NULL},
    {"cos", NJ_SQL_COS, 1, 1, by_signature, "ff", NULL},
    {"current_date", NJ_SQL_CONSTANT, 0, 0, read_clock, "d", NULL},
    {"current_timestamp", NJ_SQL_CONSTANT, 0, 0, read_clock, NULL, NULL},
    {"date", NJ_SQL_CAST, 1, 1, to_date, NULL, NULL},
    {"date_part", NJ_SQL_EXTRACT, 2, 2, by_time_unit, NULL, NULL},
    {"date_trunc", NJ_SQL_DATE_TRUNC, 2, 2, by_time_unit, NULL, NULL},
    {"degrees", NJ_SQL_DIVIDE, 1, 1, convert_angle, NULL, NULL},
    {"exp", NJ_SQL_EXP, 1, 1, by_signature, "ff", NULL},
    {"extract", NJ_SQL_EXTRACT, 2, 2, by_time_unit, NULL, NULL},
    {"floor", NJ_SQL_FLOOR, 1, 1, on_any_number, NULL, NULL},
    {"greatest", NJ_SQL_GREATEST, 1, MANY, as_operator, NULL, NULL},
    {"initcap", NJ_SQL_INITCAP, 1, 1, by_signature, "tt", NULL},
    {"least", NJ_SQL_LEAST, 1, MANY, as_operator, NULL, NULL},
    {"left", NJ_SQL_LEFT, 2, 2, by_signature, "tit", NULL},
    {"length", NJ_SQL_LENGTH, 1, 1, by_signature, "ti", NULL},
    {"like", NJ_SQL_LIKE, 2, 3, by_signature, "tttb", "\\"},
    {"ln", NJ_SQL_LN, 1, 1, by_signature, "ff", NULL},
    {"localtimestamp", NJ_SQL_CONSTANT, 0, 0, read_clock, NULL, NULL},
    {"log", NJ_SQL_DIVIDE, 1, 2, logarithm, NULL, NULL},
    {"log10", NJ_SQL_LOG10, 1, 1, by_signature, "ff", NULL},
    {"lower", NJ_SQL_LOWER, 1, 1, by_signature, "tt", NULL},
    {"lpad", NJ_SQL_LPAD, 2, 3, by_signature, "titt", " "},
    {"ltrim", NJ_SQL_LTRIM, 1, 2, by_signature, "ttt", " "},
    {"make_date", NJ_SQL_MAKE_DATE, 3, 3, by_signature, "iiid", NULL},
    {"make_timestamp", NJ_SQL_ADD, 6, 6, make_moment, NULL, NULL},
    {"mod", NJ_SQL_REMAINDER, 2, 2, as_operator, NULL, NULL},
    {"now", NJ_SQL_CONSTANT, 0, 0, read_clock, NULL, NULL},
    {"nullif", NJ_SQL_NULLIF, 2, 2, as_operator, NULL, NULL},
    {"octet_length", NJ_SQL_OCTET_LENGTH, 1, 1, by_signature, "ti", NULL},
    {"pi", NJ_SQL_CONSTANT, 0, 0, pi, NULL, NULL},
    {"position", NJ_SQL_STRPOS, 2, 2, by_signature, "tti", NULL},
    {"pow", NJ_SQL_POWER, 2, 2, by_signature, "fff", NULL},
    {"power", NJ_SQL_POWER, 2, 2, by_signature, "fff", NULL},
    {"radians", NJ_SQL_MULTIPLY, 1, 1, convert_angle, NULL, NULL},
    {"repeat", NJ_SQL_REPEAT, 2, 2, by_signature, "tit", NULL},
    {"replace", NJ_SQL_REPLACE, 3, 3, by_signature, "tttt", NULL},
    {"reverse", NJ_SQL_REVERSE, 1, 1, by_signature, "tt", NULL},
    {"right", NJ_SQL_RIGHT, 2, 2, by_signature, "tit", NULL},
    {"round", NJ_SQL_ROUND, 1, 2, on_any_number, NULL, NULL},
    {"rpad", NJ_SQL_RPAD, 2, 3, by_signature, "titt", " "},
    {"rtrim", NJ_SQL_RTRIM, 1, 2, by_signature, "ttt", " "},
    {"sign", NJ_SQL_SIGN, 1, 1, on_any_number, NULL, NULL},
    {"sin", NJ_SQL_SIN, 1, 1, by_signature, "ff", NULL},
    {"split_part", NJ_SQL_SPLIT_PART, 3, 3, by_signature, "ttit", NULL},
    {"sqrt", NJ_SQL_SQRT, 1, 1, by_signature, "ff", NULL},
    {"starts_with", NJ_SQL_STARTS_WITH, 2, 2, by_signature, "ttb", NULL},
    {"strpos", NJ_SQL_STRPOS, 2, 2, by_signature, "tti", NULL},
    {"substr", NJ_SQL_SUBSTRING, 2, 3, by_signature, "tiit", NULL},
    {"substring", NJ_SQL_SUBSTRING, 2, 3, by_signature, "tiit", NULL},
    {"tan", NJ_SQL_TAN, 1, 1, by_signature, "ff", NULL},
    {"to_char", NJ_SQL_TO_CHAR, 2, 2, by_signature, "mtt", NULL},
    {"to_timestamp", NJ_SQL_ADD, 1, 1, make_moment, NULL, NULL},
    {"translate", NJ_SQL_TRANSLATE, 3, 3, by_signature, "tttt", NULL},
    {"trim", NJ_SQL_BTRIM, 1, 2, by_signature, "ttt", " "},
    {"trunc", NJ_SQL_TRUNCATE, 1, 2, on_any_number, NULL, NULL},
    {"upper", NJ_SQL_UPPER, 1, 1, by_signature, "tt", NULL},
};

bool nj_sql_check_arguments(nj_sql_lowering *l, const char *name, size_t count, unsigned least, unsigned most)
{
    if (least == most && count != least)
        nj_sql_fail(l, l->span, "bad-argument", "%s takes %u argument%s, not %zu", name, least, least == 1 ? "" : "s",
                    count);
    if (count < least || count > most)
        nj_sql_fail(l, l->span, "bad-argument", "%s takes %u to %u arguments, not %zu", name, least, most, count);
    return !l->status;
}

static nj_sql_term *call_functor(nj_sql_lowering *l, const nj_user_function *added, const nj_sql_scope *scope,
                                 nj_sql_terms arguments)
{
    nj_nodes *literals = &scope->bag->literals;
    const nj_type **types = nj_sql_allocate(l, arguments.count, sizeof *types);
    nj_functor *functor = nj_sql_allocate(l, 1, sizeof *functor);
    const nj_sql_type type = {.base = added->result};
    const nj_sql_term *is_skipped =
        scope->guard ? nj_sql_not(l, scope->guard) : nj_sql_constant(l, NJ_SQL_TYPE(BOOLEAN), false);
    nj_nodes values = {0};
    if (!functor) return &l->null;
    for (size_t i = 0; i < arguments.count; i++) {
        const nj_sql_term *argument = nj_sql_check_grouped(
            l, nj_sql_coerce(l, arguments.items[i], (nj_sql_type){.base = added->parameters[i]}, NJ_SQL_IMPLICIT));
        argument = nj_sql_pin(l, literals, nj_sql_guarded(l, scope, argument));
        types[i] = nj_primitive_type(nj_sql_kind(argument->type));
        NJ_SQL_PUSH(l, values, nj_sql_value_of(l, argument));
        is_skipped = nj_sql_binary(l, NJ_SQL_OR, is_skipped, nj_sql_test_null(l, argument));
    }
    is_skipped = nj_sql_pin(l, literals, is_skipped);
    const bool may_skip = is_skipped->is.op != NJ_SQL_CONSTANT || is_skipped->is.arg;
    if (may_skip) NJ_SQL_PUSH(l, values, nj_sql_value_of(l, is_skipped));
    *functor =
        (nj_functor){added->name,     types,         added->parameter_count, nj_primitive_type(nj_sql_kind(type)),
                     .span = l->span, .added = added};
    size_t number = 0;
    while (number < l->program->functors.count && l->program->functors.items[number]->added != added) number++;
    if (number == l->program->functors.count) NJ_SQL_PUSH(l, l->program->functors, functor);
    const nj_node *call = nj_node_new(l->algebra, NJ_CALL, nj_sql_kind(type), NJ_FN_FIRST_FUNCTOR + (int64_t)number,
                                      values.items, values.count);
    const nj_sql_term *result = nj_sql_input(l, type, nj_sql_name_value(l, literals, nj_sql_node(l, call)), NULL);
    return nj_sql_copy_term(l, may_skip ? nj_sql_null_if(l, is_skipped, result) : result);
}

/* A name without quotes has lost its case, so the only one that differs in that will do. */
const nj_user_function *nj_sql_added_function(const nj_ctx *cx, const char *name)
{
    const nj_extensions *extensions = cx->host->extensions;
    const nj_user_function *exact = nj_added_function(cx, name), *alike = NULL;
    size_t count = 0;
    for (size_t i = 0; !exact && extensions && i < extensions->functions.count; i++)
        if (!strcasecmp(extensions->functions.items[i]->name, name)) alike = extensions->functions.items[i], count++;
    return count == 1 ? alike : exact;
}

static const nj_sql_term *call_added(nj_sql_lowering *l, const nj_sql_scope *scope, const char *name,
                                     nj_sql_terms arguments)
{
    const nj_user_function *added = nj_sql_added_function(l->cx, name);
    if (!added) nj_sql_fail(l, l->span, "unknown-function", "there is no function \"%s\"", name);
    if (!scope || !scope->bag || scope->is_fixed)
        nj_sql_fail(l, l->span, "unsupported", "a user's function can be called only in a query");
    if (!added || !scope || !scope->bag ||
        !nj_sql_check_arguments(l, name, arguments.count, added->parameter_count, added->parameter_count))
        return &l->null;
    for (size_t i = 0; i <= arguments.count; i++) {
        nj_data_type type = i < arguments.count ? added->parameters[i] : added->result;
        if (type == NJ_TYPE_UNSIGNED || type == NJ_TYPE_RECORD)
            nj_sql_fail(l, l->span, "type-mismatch", "%s has a type that SQL lacks", name);
    }
    nj_sql_term *result = call_functor(l, added, scope, arguments);
    result->is_added = added->result == NJ_TYPE_INTEGER;
    return result;
}

const nj_sql_term *nj_sql_function(nj_sql_lowering *l, const nj_sql_scope *scope, const char *name,
                                   nj_sql_terms arguments)
{
    for (const function *f = functions; f < functions + NJ_COUNT(functions); f++)
        if (*f->name == *name && !strcmp(f->name, name))
            return nj_sql_check_arguments(l, name, arguments.count, f->least, f->most) ? f->bind(l, f, arguments)
                                                                                       : &l->null;
    return call_added(l, scope, name, arguments);
}

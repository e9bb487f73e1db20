/* The types of operators' operands and results, and the conversions between types. */
#include "sql/lower/lowering.h"

#include "value/sql/calendar.h"

static bool is_open(const nj_sql_term *term)
{
    return term->is_untyped || term->type.base == NJ_TYPE_NULL;
}

static bool is_moment(nj_sql_type type)
{
    return type.base == NJ_TYPE_DATE || type.base == NJ_TYPE_TIMESTAMP;
}

static bool can_convert(nj_sql_type from, nj_sql_type to, nj_sql_force force)
{
    if (from.base == to.base) return true;
    if (nj_sql_is_numeric(from) && nj_sql_is_numeric(to))
        return force || from.base == NJ_TYPE_INTEGER || to.base == NJ_TYPE_FLOAT;
    if (is_moment(from) && is_moment(to)) return force || to.base == NJ_TYPE_TIMESTAMP;
    if (to.base == NJ_TYPE_TEXT) return force;
    bool is_truth = from.base == NJ_TYPE_BOOLEAN ? to.base == NJ_TYPE_INTEGER
                                                 : to.base == NJ_TYPE_BOOLEAN && from.base == NJ_TYPE_INTEGER;
    return force == NJ_SQL_EXPLICIT && (from.base == NJ_TYPE_TEXT || is_truth);
}

const nj_sql_term *nj_sql_coerce(nj_sql_lowering *l, const nj_sql_term *term, nj_sql_type type, nj_sql_force force)
{
    const nj_sql_type from = term->type;
    if (!memcmp(&from, &type, sizeof type) && !term->is_untyped) return term;
    if (from.base == NJ_TYPE_NULL) return nj_sql_null(l, type);
    if (term->is_added && type.base == NJ_TYPE_BOOLEAN) force = NJ_SQL_EXPLICIT;
    if (!term->is_untyped && !can_convert(from, type, force)) {
        bool is_new = nj_sql_fail(l, l->span, "type-mismatch", "expected %s, not %s", nj_sql_name_type(type).text,
                                  nj_sql_name_type(from).text);
        if (is_new && can_convert(from, type, NJ_SQL_EXPLICIT)) nj_hint(l->cx, "Convert it with CAST.");
    }
    bool has_same_keys =
        (from.base == type.base || (nj_sql_is_exact(from) && nj_sql_is_exact(type))) && from.scale == type.scale;
    if (has_same_keys && (!type.limit || (from.limit && from.limit <= type.limit))) return nj_sql_retype(l, term, type);
    const nj_sql_term *cast =
        nj_sql_apply(l, NJ_SQL_CAST, type, force == NJ_SQL_EXPLICIT && type.base == NJ_TYPE_TEXT, &term, 1);
    if (term->is_untyped) nj_sql_evaluate(l, cast, &(nj_key){0});
    return cast;
}

static bool is_loose_decimal(nj_sql_type type)
{
    return type.base == NJ_TYPE_DECIMAL && type.is_loose;
}

static bool is_strict_double(nj_sql_type type)
{
    return type.base == NJ_TYPE_FLOAT && !type.is_loose;
}

static nj_sql_type wider(nj_sql_lowering *l, nj_sql_type a, nj_sql_type b)
{
    nj_sql_type type = {.base = a.base == NJ_TYPE_NULL || can_convert(a, b, NJ_SQL_IMPLICIT) ? b.base : a.base};
    if (!can_convert(b, type, NJ_SQL_IMPLICIT))
        nj_sql_fail(l, l->span, "type-mismatch", "%s and %s cannot be compared or mixed", nj_sql_name_type(a).text,
                    nj_sql_name_type(b).text);
    if (type.base == NJ_TYPE_DECIMAL)
        type = (nj_sql_type){type.base, NJ_MAX(a.scale, b.scale), is_loose_decimal(a) || is_loose_decimal(b), 0};
    if (type.base == NJ_TYPE_INTEGER) type.is_loose = a.is_loose || b.is_loose;
    if (type.base == NJ_TYPE_FLOAT) type.is_loose = !is_strict_double(a) && !is_strict_double(b);
    return type;
}

/* A string beside a decimal keeps all its digits. */
static const nj_sql_term *adapt(nj_sql_lowering *l, const nj_sql_term *term, nj_sql_type type)
{
    if (!term->is_untyped || type.base != NJ_TYPE_DECIMAL) return nj_sql_coerce(l, term, type, NJ_SQL_IMPLICIT);
    const char *point = strchr(nj_symbol_text(l->program->values, term->is.arg, NULL), '.');
    size_t scale = point ? NJ_MIN(strspn(point + 1, "0123456789"), NJ_SQL_DIGITS) : 0;
    return nj_sql_coerce(l, term, (nj_sql_type){.base = NJ_TYPE_DECIMAL, .scale = (uint8_t)NJ_MAX(scale, type.scale)},
                         NJ_SQL_IMPLICIT);
}

const nj_sql_term *nj_sql_cast_term(nj_sql_lowering *l, const nj_sql_term *term, nj_sql_type type)
{
    if (!is_loose_decimal(type)) return nj_sql_coerce(l, term, type, NJ_SQL_EXPLICIT);
    if (term->is_untyped) term = adapt(l, term, NJ_SQL_TYPE(DECIMAL));
    if (term->type.base == NJ_TYPE_FLOAT) type.base = NJ_TYPE_FLOAT;
    if (nj_sql_is_numeric(term->type)) type.scale = term->type.scale;
    if (term->type.base == NJ_TYPE_DECIMAL) type.is_loose = term->type.is_loose;
    return nj_sql_coerce(l, term, type, NJ_SQL_EXPLICIT);
}

const nj_sql_term *nj_sql_retype(nj_sql_lowering *l, const nj_sql_term *term, nj_sql_type type)
{
    nj_sql_term *same = nj_sql_copy_term(l, term);
    same->type = type;
    same->is_untyped = false;
    return same;
}

nj_sql_type nj_sql_unify(nj_sql_lowering *l, const nj_sql_term **terms, size_t count, size_t stride)
{
    nj_sql_type type = NJ_SQL_TYPE(NULL);
    for (size_t i = 0; i < count; i += stride)
        if (!is_open(terms[i])) type = wider(l, type, terms[i]->type);
    for (size_t i = 0; i < count; i += stride) {
        if (!terms[i]->is_untyped) continue;
        terms[i] = adapt(l, terms[i], type.base == NJ_TYPE_NULL ? NJ_SQL_TYPE(TEXT) : type);
        type = wider(l, type, terms[i]->type);
    }
    for (size_t i = 0; i < count; i += stride) terms[i] = nj_sql_coerce(l, terms[i], type, NJ_SQL_IMPLICIT);
    return type;
}

static const nj_sql_term *as(nj_sql_lowering *l, const nj_sql_term *term, nj_data_type base)
{
    return nj_sql_coerce(l, term, (nj_sql_type){.base = base}, NJ_SQL_IMPLICIT);
}

static const nj_sql_term *no_such_operator(nj_sql_lowering *l, nj_sql_op op, const nj_sql_term *a, const nj_sql_term *b)
{
    nj_sql_fail(l, l->span, "type-mismatch", "there is no operator %s%s%s %s", a ? nj_sql_name_type(a->type).text : "",
                a ? " " : "", nj_sql_op_name(op), nj_sql_name_type(b->type).text);
    return &l->null;
}

static const nj_sql_term *negation(nj_sql_lowering *l, const nj_sql_term *a)
{
    if (a->type.base == NJ_TYPE_INTERVAL)
        return NJ_SQL_APPLY(l, NJ_SQL_SCALE_TIME, a->type, a,
                            nj_sql_constant(l, NJ_SQL_TYPE(FLOAT), nj_key_of_float(-1)));
    if (is_open(a)) a = as(l, a, NJ_TYPE_INTEGER);
    return nj_sql_is_numeric(a->type) ? NJ_SQL_APPLY(l, NJ_SQL_NEGATE, a->type, a)
                                      : no_such_operator(l, NJ_SQL_NEGATE, NULL, a);
}

static const nj_sql_term *time_arithmetic(nj_sql_lowering *l, nj_sql_op op, const nj_sql_term *a, const nj_sql_term *b)
{
    const nj_data_type left = a->type.base, right = b->type.base;
    bool commutes = (op == NJ_SQL_ADD && is_moment(b->type) && !is_moment(a->type)) ||
                    (op == NJ_SQL_MULTIPLY && left != NJ_TYPE_INTERVAL && right == NJ_TYPE_INTERVAL);
    if (commutes) return time_arithmetic(l, op, b, a);
    if (op == NJ_SQL_SUBTRACT && is_moment(a->type) && is_moment(b->type))
        return left == right && left == NJ_TYPE_DATE
                   ? NJ_SQL_APPLY(l, op, NJ_SQL_TYPE(INTEGER), a, b)
                   : NJ_SQL_APPLY(l, NJ_SQL_ELAPSED, NJ_SQL_TYPE(INTERVAL), as(l, a, NJ_TYPE_TIMESTAMP),
                                  as(l, b, NJ_TYPE_TIMESTAMP));
    bool adds_days = left == NJ_TYPE_DATE && right == NJ_TYPE_INTEGER;
    if (op <= NJ_SQL_SUBTRACT && (adds_days || (right == NJ_TYPE_INTERVAL && (is_moment(a->type) || left == right)))) {
        if (left == NJ_TYPE_DATE && !adds_days) a = as(l, a, NJ_TYPE_TIMESTAMP);
        return NJ_SQL_APPLY(l, NJ_SQL_ADD_TIME, a->type, a, op == NJ_SQL_ADD ? b : negation(l, b));
    }
    if (left != NJ_TYPE_INTERVAL || !nj_sql_is_numeric(b->type) || (op != NJ_SQL_MULTIPLY && op != NJ_SQL_DIVIDE))
        return no_such_operator(l, op, a, b);
    return nj_sql_apply(l, NJ_SQL_SCALE_TIME, a->type, op == NJ_SQL_DIVIDE,
                        (const nj_sql_term *[]){a, as(l, b, NJ_TYPE_FLOAT)}, 2);
}

/* The type that a NULL or a string takes beside `other`. */
static nj_sql_type partner_type(nj_sql_op op, const nj_sql_term *other)
{
    if (is_open(other) || (other->type.base == NJ_TYPE_DATE && op == NJ_SQL_ADD)) return NJ_SQL_TYPE(INTEGER);
    if (other->type.base == NJ_TYPE_TIMESTAMP && op == NJ_SQL_ADD) return NJ_SQL_TYPE(INTERVAL);
    if (other->type.base == NJ_TYPE_INTERVAL && op > NJ_SQL_SUBTRACT) return NJ_SQL_TYPE(FLOAT);
    return (nj_sql_type){.base = other->type.base,
                         .is_loose = other->type.base == NJ_TYPE_FLOAT && other->type.is_loose};
}

/* Divides the digits, so that the result is rounded only once and 0.3 / 0.1 is 3. */
static const nj_sql_term *exact_quotient(nj_sql_lowering *l, const nj_sql_term *a, const nj_sql_term *b)
{
    const nj_sql_type type = {.base = NJ_TYPE_FLOAT, .is_loose = true};
    const unsigned scale = NJ_MAX(a->type.scale, b->type.scale);
    const nj_sql_term *sides[] = {a, b};
    for (size_t i = 0; i < 2; i++) {
        const int64_t factor = nj_power_of_ten(scale - sides[i]->type.scale);
        sides[i] = nj_sql_coerce(l, nj_sql_retype(l, sides[i], NJ_SQL_TYPE(INTEGER)), type, NJ_SQL_IMPLICIT);
        if (factor > 1)
            sides[i] = NJ_SQL_APPLY(l, NJ_SQL_MULTIPLY, type, sides[i],
                                    nj_sql_constant(l, type, nj_key_of_float((double)factor)));
    }
    return nj_sql_apply(l, NJ_SQL_DIVIDE, type, 0, sides, 2);
}

const nj_sql_term *nj_sql_add_mixed_interval(nj_sql_lowering *l, nj_sql_op op, const nj_sql_term *moment,
                                             const char *text)
{
    int64_t months = 0, time = 0;
    nj_key parts[2] = {0};
    if (nj_interval_parse_parts((nj_slice){text, strlen(text)}, &months, &time) ||
        nj_interval_make(months, 0, &parts[0]) || nj_interval_make(0, time, &parts[1]))
        nj_sql_fail(l, l->span, "out-of-range", "this interval is out of range");
    for (size_t i = 0; i < 2 && !l->status; i++)
        moment = nj_sql_operator(
            l, op, (const nj_sql_term *[]){moment, nj_sql_constant(l, NJ_SQL_TYPE(INTERVAL), parts[i])}, 2);
    return moment;
}

static const nj_sql_term *arithmetic(nj_sql_lowering *l, nj_sql_op op, const nj_sql_term *a, const nj_sql_term *b)
{
    if (is_open(a)) a = adapt(l, a, partner_type(op, b));
    if (is_open(b)) b = adapt(l, b, partner_type(op, a));
    if (!nj_sql_is_numeric(a->type) || !nj_sql_is_numeric(b->type)) return time_arithmetic(l, op, a, b);
    nj_sql_type type = wider(l, a->type, b->type);
    if (type.base == NJ_TYPE_DECIMAL && op == NJ_SQL_MULTIPLY) {
        type.scale = (uint8_t)(a->type.scale + b->type.scale);
        if (type.scale > NJ_SQL_DIGITS &&
            nj_sql_fail(l, l->span, "limit", "this product would have %u decimal places, and a DECIMAL has at most %d",
                        type.scale, NJ_SQL_DIGITS))
            nj_hint(l->cx, "ROUND a factor, or CAST it to DOUBLE.");
        return NJ_SQL_APPLY(l, op, type, a, b);
    }
    if (op == NJ_SQL_DIVIDE && nj_sql_is_exact(type) && (type.base == NJ_TYPE_DECIMAL || type.is_loose))
        return exact_quotient(l, a, b);
    return NJ_SQL_APPLY(l, op, type, nj_sql_coerce(l, a, type, NJ_SQL_IMPLICIT),
                        nj_sql_coerce(l, b, type, NJ_SQL_IMPLICIT));
}

/* A date that is compared with a midnight, as in `day < DATE '2020-01-01' + INTERVAL '1' YEAR`, stays a date. */
static void narrow_midnights(nj_sql_lowering *l, const nj_sql_term **operands, size_t count)
{
    for (size_t i = 1; i < count && operands[0]->type.base == NJ_TYPE_DATE; i++) {
        if (operands[i]->is.op != NJ_SQL_CONSTANT || operands[i]->type.base != NJ_TYPE_TIMESTAMP) continue;
        const nj_sql_term *date = nj_sql_coerce(l, operands[i], NJ_SQL_TYPE(DATE), NJ_SQL_EXPLICIT);
        if (as(l, date, NJ_TYPE_TIMESTAMP)->is.arg == operands[i]->is.arg) operands[i] = date;
    }
}

/* A number with too many digits for the other's scale is beyond all that have that scale, which is no error. */
static void match_scales(nj_sql_lowering *l, const nj_sql_term **operands)
{
    const size_t coarser = operands[1]->type.scale < operands[0]->type.scale;
    const nj_sql_type type = {.base = NJ_TYPE_DECIMAL, .scale = operands[!coarser]->type.scale};
    if (nj_sql_is_exact(operands[coarser]->type) && operands[coarser]->type.scale < type.scale)
        operands[coarser] = nj_sql_apply(l, NJ_SQL_CAST, type, true, &operands[coarser], 1);
}

static const nj_sql_term *choice(nj_sql_lowering *l, nj_sql_op op, const nj_sql_term **operands, size_t count)
{
    nj_sql_terms tests = {0}, results = {0};
    const size_t first = op == NJ_SQL_SWITCH;
    for (size_t i = 0; i < count; i++) {
        nj_sql_terms *list = i + 1 == count || (i > first && (i - first) % 2) ? &results : &tests;
        NJ_SQL_PUSH(l, *list, list == &tests && !first ? as(l, operands[i], NJ_TYPE_BOOLEAN) : operands[i]);
    }
    nj_sql_unify(l, tests.items, tests.count, 1);
    nj_sql_type type = nj_sql_unify(l, results.items, results.count, 1);
    if (l->status || !results.items || !tests.items) return &l->null;
    for (size_t i = 0; i < count; i++)
        operands[i] = i + 1 == count || (i > first && (i - first) % 2) ? *results.items++ : *tests.items++;
    return nj_sql_apply(l, op, type, 0, operands, count);
}

const nj_sql_term *nj_sql_not(nj_sql_lowering *l, const nj_sql_term *truth)
{
    const nj_sql_op op = truth->is.op;
    if (op == NJ_SQL_NOT) return truth->operands[0];
    if (op < NJ_SQL_EQ || op > NJ_SQL_GE) return NJ_SQL_APPLY(l, NJ_SQL_NOT, truth->type, truth);
    return nj_sql_apply(l, nj_sql_opposite(op), truth->type, 0, truth->operands, 2);
}

const nj_sql_term *nj_sql_operator(nj_sql_lowering *l, nj_sql_op op, const nj_sql_term **operands, size_t count)
{
    const nj_sql_type truth = NJ_SQL_TYPE(BOOLEAN);
    if (l->status) return &l->null;
    switch (op) {
    case NJ_SQL_AND:
    case NJ_SQL_OR:
        for (size_t i = 0; i < count; i++) operands[i] = as(l, operands[i], NJ_TYPE_BOOLEAN);
        return nj_sql_apply(l, op, truth, 0, operands, count);
    case NJ_SQL_NOT: return nj_sql_not(l, as(l, operands[0], NJ_TYPE_BOOLEAN));
    case NJ_SQL_TEST_NULL: return nj_sql_apply(l, op, truth, 0, operands, 1);
    case NJ_SQL_CASE:
    case NJ_SQL_SWITCH: return choice(l, op, operands, count);
    case NJ_SQL_COALESCE:
    case NJ_SQL_NULLIF:
    case NJ_SQL_GREATEST:
    case NJ_SQL_LEAST: return nj_sql_apply(l, op, nj_sql_unify(l, operands, count, 1), 0, operands, count);
    case NJ_SQL_NEGATE: return negation(l, operands[0]);
    case NJ_SQL_CONCAT:
        for (size_t i = 0; i < count; i++)
            operands[i] = nj_sql_coerce(l, operands[i], NJ_SQL_TYPE(TEXT), NJ_SQL_ASSIGNMENT);
        return nj_sql_apply(l, op, NJ_SQL_TYPE(TEXT), 0, operands, count);
    default: break;
    }
    if (op >= NJ_SQL_ADD && op <= NJ_SQL_REMAINDER) return arithmetic(l, op, operands[0], operands[1]);
    if (op > NJ_SQL_GE) return nj_sql_function(l, NULL, nj_sql_op_name(op), (nj_sql_terms){operands, count, count});
    narrow_midnights(l, operands, count);
    if (count == 2) match_scales(l, operands);
    nj_sql_unify(l, operands, count, 1);
    return nj_sql_apply(l, op == NJ_SQL_IN && count == 2 ? NJ_SQL_EQ : op, truth, 0, operands, count);
}

const nj_sql_term *nj_sql_binary(nj_sql_lowering *l, nj_sql_op op, const nj_sql_term *a, const nj_sql_term *b)
{
    return nj_sql_operator(l, op, (const nj_sql_term *[]){a, b}, 2);
}

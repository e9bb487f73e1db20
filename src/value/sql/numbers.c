/* SQL's operations on numbers and times. Exact operands have been brought to the scales that their operation needs. */
#include "value/sql/calendar.h"
#include "value/sql/machine.h"

static nj_sql_outcome checked(bool overflows)
{
    return overflows ? NJ_SQL_OUT_OF_RANGE : NJ_SQL_HAS_VALUE;
}

static nj_sql_outcome round_exact(const nj_sql_instruction *instruction, nj_key digits, nj_key places, nj_key *out)
{
    *out = digits;
    if (places >= instruction->from.scale) return NJ_SQL_HAS_VALUE;
    if (places < instruction->from.scale - NJ_SQL_DIGITS) return NJ_SQL_BAD_ARGUMENT;
    int64_t unit = nj_power_of_ten((unsigned)(instruction->from.scale - places)), units = digits / unit;
    if (instruction->op == NJ_SQL_ROUND) units = nj_divide_rounding(digits, unit);
    if (instruction->op == NJ_SQL_FLOOR) units -= digits % unit < 0;
    if (instruction->op == NJ_SQL_CEILING) units += digits % unit > 0;
    return checked(__builtin_mul_overflow(units, unit, out));
}

static nj_sql_outcome on_exact(const nj_sql_instruction *instruction, nj_key a, nj_key b, nj_key *out)
{
    switch (instruction->op) {
    case NJ_SQL_DIVIDE:
        if (b == -1) return checked(__builtin_sub_overflow(0, a, out));
        *out = b ? a / b : 0;
        return b ? NJ_SQL_HAS_VALUE : NJ_SQL_DIVISION_BY_ZERO;
    case NJ_SQL_REMAINDER: *out = b && b != -1 ? a % b : 0; return b ? NJ_SQL_HAS_VALUE : NJ_SQL_DIVISION_BY_ZERO;
    case NJ_SQL_NEGATE: return checked(__builtin_sub_overflow(0, a, out));
    case NJ_SQL_ABS: return checked(__builtin_mul_overflow(a, a < 0 ? -1 : 1, out));
    case NJ_SQL_SIGN: *out = (a > 0) - (a < 0); return NJ_SQL_HAS_VALUE;
    default: return round_exact(instruction, a, b, out);
    }
}

/* A number that is written with a 5 in the next place is rounded up, even if the nearest double lies just below it. */
static double round_double(const nj_sql_instruction *instruction, double value, nj_key places)
{
    const nj_sql_op op = instruction->op;
    if (op == NJ_SQL_ROUND && !places && !instruction->from.is_loose) return nearbyint(value);
    if (op == NJ_SQL_FLOOR) return floor(value);
    if (op == NJ_SQL_CEILING) return ceil(value);
    double unit = pow(10, fabs((double)places)), scaled = places < 0 ? value / unit : value * unit;
    if (!(fabs(scaled) < 0x1p50)) return value;
    if (places) scaled *= 1 + 0x1p-52;
    scaled = op == NJ_SQL_ROUND ? round(scaled) : trunc(scaled);
    return !scaled ? 0 : places < 0 ? scaled * unit : scaled / unit;
}

static double on_doubles(const nj_sql_instruction *instruction, const nj_key *operands)
{
    double a = nj_float_of_key(operands[0]), b = nj_float_of_key(operands[1]);
    switch (instruction->op) {
    case NJ_SQL_ADD: return a + b;
    case NJ_SQL_SUBTRACT: return a - b;
    case NJ_SQL_MULTIPLY: return a * b;
    case NJ_SQL_DIVIDE: return a / b;
    case NJ_SQL_REMAINDER: return fmod(a, b);
    case NJ_SQL_NEGATE: return -a;
    case NJ_SQL_ABS: return fabs(a);
    case NJ_SQL_SIGN: return (a > 0) - (a < 0);
    case NJ_SQL_POWER: return pow(a, b);
    case NJ_SQL_SQRT: return sqrt(a);
    case NJ_SQL_EXP: return exp(a);
    case NJ_SQL_LN: return a ? log(a) : NAN;
    case NJ_SQL_LOG10: return a ? log10(a) : NAN;
    case NJ_SQL_SIN: return sin(a);
    case NJ_SQL_COS: return cos(a);
    case NJ_SQL_TAN: return tan(a);
    case NJ_SQL_ASIN: return asin(a);
    case NJ_SQL_ACOS: return acos(a);
    case NJ_SQL_ATAN: return atan(a);
    case NJ_SQL_CBRT: return cbrt(a);
    case NJ_SQL_ATAN2: return atan2(a, b);
    default: return round_double(instruction, a, operands[1]);
    }
}

enum { MANTISSA_BITS = 53, HALF_BITS = 27 };

/* What is not finite has its key for an exponent, which is far beyond any other. */
static nj_key split_double(nj_key key, int64_t part)
{
    int exponent = 0;
    if (!isfinite(nj_float_of_key(key))) return part ? 0 : key;
    const int64_t mantissa = (int64_t)ldexp(frexp(nj_float_of_key(key), &exponent), MANTISSA_BITS);
    return part == 0 ? exponent - MANTISSA_BITS : part == 1 ? mantissa / (1 << HALF_BITS) : mantissa % (1 << HALF_BITS);
}

static nj_key join_double(nj_key exponent, nj_key high, nj_key low)
{
    if (exponent < INT16_MIN || exponent > INT16_MAX) return exponent;
    return nj_key_of_float(ldexp((double)((__int128)high * (1 << HALF_BITS) + low), (int)exponent));
}

nj_sql_outcome nj_sql_on_numbers(nj_sql_machine *machine, const nj_sql_instruction *instruction, const nj_key *operands,
                                 nj_key *out)
{
    (void)machine;
    if (instruction->op >= NJ_SQL_SPLIT_DOUBLE) {
        *out = instruction->op == NJ_SQL_SPLIT_DOUBLE ? split_double(operands[0], instruction->arg)
                                                      : join_double(operands[0], operands[1], operands[2]);
        return NJ_SQL_HAS_VALUE;
    }
    if (instruction->from.base != NJ_TYPE_FLOAT) return on_exact(instruction, operands[0], operands[1], out);
    bool divides = instruction->op == NJ_SQL_DIVIDE || instruction->op == NJ_SQL_REMAINDER;
    if (divides && !operands[1]) return NJ_SQL_DIVISION_BY_ZERO;
    double result = on_doubles(instruction, operands);
    *out = nj_key_of_float(result);
    if (isfinite(result) || !isfinite(nj_float_of_key(operands[0])) || !isfinite(nj_float_of_key(operands[1])))
        return NJ_SQL_HAS_VALUE;
    return isnan(result) ? NJ_SQL_BAD_ARGUMENT : NJ_SQL_OUT_OF_RANGE;
}

static nj_sql_outcome add_time(nj_data_type base, nj_key a, nj_key b, nj_key *out)
{
    if (base == NJ_TYPE_TIMESTAMP) return nj_timestamp_add(a, b, out);
    if (base == NJ_TYPE_DATE) return __builtin_add_overflow(a, b, out) ? NJ_SQL_OUT_OF_RANGE : nj_date_check(*out);
    return nj_interval_make(nj_interval_months(a) + nj_interval_months(b),
                            nj_interval_microseconds(a) + nj_interval_microseconds(b), out);
}

static nj_sql_outcome scale_interval(nj_key interval, long double factor, nj_key *out)
{
    long double months = (long double)nj_interval_months(interval) * factor;
    long double time = (long double)nj_interval_microseconds(interval) * factor;
    if (!(fabsl(months) < 0x1p62 && fabsl(time) < 0x1p62)) return NJ_SQL_OUT_OF_RANGE;
    if (fabsl(months - roundl(months)) > 1e-9) return NJ_SQL_MIXED_INTERVAL;
    return nj_interval_make(llroundl(months), llroundl(time), out);
}

nj_sql_outcome nj_sql_on_times(nj_sql_machine *machine, const nj_sql_instruction *instruction, const nj_key *operands,
                               nj_key *out)
{
    (void)machine;
    nj_key a = operands[0], b = operands[1];
    nj_time_unit unit = (nj_time_unit)instruction->arg;
    switch (instruction->op) {
    case NJ_SQL_ADD_TIME: return add_time(instruction->type.base, a, b, out);
    case NJ_SQL_ELAPSED: return nj_interval_make(0, a - b, out);
    case NJ_SQL_SCALE_TIME:
        if (instruction->arg && !b) return NJ_SQL_DIVISION_BY_ZERO;
        return scale_interval(a, instruction->arg ? 1.0L / nj_float_of_key(b) : nj_float_of_key(b), out);
    case NJ_SQL_MAKE_DATE: return nj_date_make(a, b, operands[2], out);
    case NJ_SQL_DATE_TRUNC: *out = nj_timestamp_truncate(unit, a); return NJ_SQL_HAS_VALUE;
    default:
        if (instruction->from.base == NJ_TYPE_INTERVAL) return nj_interval_extract(unit, a, out);
        *out = nj_timestamp_extract(unit, a);
        return NJ_SQL_HAS_VALUE;
    }
}

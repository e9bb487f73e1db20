#include "exec/logic.h"

/* Holds any value of either integer kind, and any sum of two. */
__extension__ typedef __int128 integer;

typedef struct bounds {
    integer low, high;
} bounds;

static const bounds NO_VALUE = {1, 0};

static integer value_of(nj_kind kind, nj_key key)
{
    return kind == NJ_UNSIGNED ? (integer)nj_unsigned_of_key(key) : key;
}

static nj_key key_of(nj_kind kind, integer value)
{
    return kind == NJ_UNSIGNED ? nj_key_of_unsigned((uint64_t)value) : (nj_key)value;
}

static bounds word_bounds(nj_kind kind, unsigned word_bits)
{
    integer size = (integer)1 << word_bits;
    return kind == NJ_UNSIGNED ? (bounds){0, size - 1} : (bounds){-size / 2, size / 2 - 1};
}

static bounds range_bounds(const nj_logic_call *call, const integer *v, bounds all)
{
    const bool *known = call->known;
    if (call->target == 1) return (bounds){known[0] ? v[0] : all.low, (known[2] ? v[2] : all.high) - 1};
    if (call->target == 0) {
        if (known[1] && known[2] && v[1] >= v[2]) return NO_VALUE;
        return (bounds){all.low, known[1] ? v[1] : v[2] - 1};
    }
    if (known[0] && known[1] && v[0] > v[1]) return NO_VALUE;
    return (bounds){(known[1] ? v[1] : v[0]) + 1, all.high};
}

static bounds plus_bounds(const nj_logic_call *call, const integer *v)
{
    if (call->target == 2) return (bounds){v[0] + v[1], v[0] + v[1]};
    unsigned other = 1 - call->target;
    return call->known[other] ? (bounds){v[2] - v[other], v[2] - v[other]} : (bounds){0, v[2]};
}

/* False if it exceeds every word. */
static bool multiply(integer a, integer b, integer *product)
{
    const integer limit = (integer)1 << 64;
    if (a && (b < 0 ? -b : b) > limit / (a < 0 ? -a : a)) return false;
    *product = a * b;
    return true;
}

static bounds times_bounds(const nj_logic_call *call, const integer *v, bounds all)
{
    integer product = 0;
    if (call->target == 2) return multiply(v[0], v[1], &product) ? (bounds){product, product} : NO_VALUE;
    unsigned other = 1 - call->target;
    if (!call->known[other]) return v[2] ? (bounds){v[2] < 0 ? v[2] : -v[2], v[2] < 0 ? -v[2] : v[2]} : all;
    if (!v[other]) return v[2] ? NO_VALUE : all;
    return v[2] % v[other] ? NO_VALUE : (bounds){v[2] / v[other], v[2] / v[other]};
}

/* Soufflé's range counts down when no step is given and `to` is below `from`, and a step of 0 gives `from` alone. */
static integer step_of(const nj_logic_call *call, const integer *v)
{
    return call->term_count == 4 ? v[3] : v[1] <= v[2] ? 1 : -1;
}

static bounds steps_bounds(const nj_logic_call *call, const integer *v)
{
    integer step = step_of(call, v);
    if (!step) return v[1] == v[2] ? NO_VALUE : (bounds){v[1], v[1]};
    return step > 0 ? (bounds){v[1], v[2] - 1} : (bounds){v[2] + 1, v[1]};
}

static void read_terms(const nj_logic_call *call, const nj_key *terms, integer *v)
{
    for (unsigned i = 0; i < NJ_LOGIC_TERMS; i++) v[i] = i < call->term_count ? value_of(call->kind, terms[i]) : 0;
}

void nj_logic_limit(const nj_logic_call *call, const nj_key *terms, nj_key *low, nj_key *high)
{
    if (call->kind == NJ_FLOAT) return;
    integer v[NJ_LOGIC_TERMS];
    read_terms(call, terms, v);
    bounds all = word_bounds(call->kind, call->word_bits);
    bounds found = call->logic == NJ_LOGIC_RANGE   ? range_bounds(call, v, all)
                   : call->logic == NJ_LOGIC_PLUS  ? plus_bounds(call, v)
                   : call->logic == NJ_LOGIC_TIMES ? times_bounds(call, v, all)
                                                   : steps_bounds(call, v);
    const bounds others[] = {all, {value_of(call->kind, *low), value_of(call->kind, *high)}};
    for (unsigned i = 0; i < 2; i++) {
        if (found.low < others[i].low) found.low = others[i].low;
        if (found.high > others[i].high) found.high = others[i].high;
    }
    if (found.low > found.high) found = NO_VALUE;
    *low = key_of(call->kind, found.low);
    *high = key_of(call->kind, found.high);
}

static bool next_float(const nj_logic_call *call, const nj_key *terms, uint64_t at, nj_key *value)
{
    double from = nj_float_of_key(terms[1]), to = nj_float_of_key(terms[2]);
    double step = call->term_count == 4 ? nj_float_of_key(terms[3]) : from <= to ? 1 : -1;
    double next = at ? nj_float_of_key(*value) + step : from;
    if (call->word_bits == 32) next = (float)next;
    if (at && nj_key_of_float(next) == *value) return false;
    *value = nj_key_of_float(next);
    return step > 0 ? next < to : step < 0 ? next > to : from != to;
}

/* Each divisor up to the square root stands for four values: itself, its partner and their negatives. */
static bool next_divisor(const nj_logic_call *call, integer product, uint64_t *at, nj_key *value)
{
    bounds all = word_bounds(call->kind, call->word_bits);
    uint64_t size = (uint64_t)(product < 0 ? -product : product);
    for (uint64_t divisor = *at / 4 + 1; divisor <= size / divisor; divisor = *at / 4 + 1) {
        if (size % divisor) {
            *at += 4;
            continue;
        }
        unsigned variant = (*at)++ % 4;
        integer found = (integer)(variant & 1 ? size / divisor : divisor) * (variant & 2 ? -1 : 1);
        if ((variant & 1 && divisor == size / divisor) || found < all.low || found > all.high) continue;
        *value = key_of(call->kind, found);
        return true;
    }
    return false;
}

bool nj_logic_next(const nj_logic_call *call, const nj_key *terms, uint64_t *at, nj_key *value)
{
    if (call->kind == NJ_FLOAT) return next_float(call, terms, (*at)++, value);
    integer v[NJ_LOGIC_TERMS];
    read_terms(call, terms, v);
    if (call->logic == NJ_LOGIC_TIMES) return next_divisor(call, v[2], at, value);
    integer step = step_of(call, v), next = *at ? value_of(call->kind, *value) + step : v[1];
    bounds within = steps_bounds(call, v);
    if (((*at)++ && !step) || next < within.low || next > within.high) return false;
    *value = key_of(call->kind, next);
    return true;
}

bool nj_logic_holds(const nj_logic_call *call, const nj_key *terms)
{
    if (call->kind == NJ_FLOAT) {
        nj_key value = 0;
        for (uint64_t at = 0; next_float(call, terms, at, &value); at++)
            if (value == terms[0]) return true;
        return false;
    }
    integer v[NJ_LOGIC_TERMS], product = 0;
    read_terms(call, terms, v);
    if (call->logic == NJ_LOGIC_RANGE) return v[0] <= v[1] && v[1] < v[2];
    if (call->logic == NJ_LOGIC_PLUS) return v[0] + v[1] == v[2];
    if (call->logic == NJ_LOGIC_TIMES) return multiply(v[0], v[1], &product) && product == v[2];
    bounds within = steps_bounds(call, v);
    integer step = step_of(call, v);
    return within.low <= v[0] && v[0] <= within.high && (!step || (v[0] - v[1]) % step == 0);
}

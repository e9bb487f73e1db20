/* SQL's operations on text, and casts. Lengths and positions count the characters of UTF-8, from 1. */
#include "value/sql/calendar.h"
#include "value/sql/machine.h"

#include <wctype.h>

enum { LONGEST_BYTES = 1 << 28 }; /* of a result that can be much longer than its operands */

static nj_slice after(nj_slice text, size_t bytes)
{
    return (nj_slice){text.text + bytes, text.length - bytes};
}

/* The first `count` characters, or as many as there are. */
static nj_slice prefix(nj_slice text, int64_t count)
{
    size_t bytes = 0;
    for (; count > 0 && bytes < text.length; count--) do
            bytes++;
        while (bytes < text.length && (text.text[bytes] & 0xC0) == 0x80);
    return (nj_slice){text.text, bytes};
}

static nj_slice skip(nj_slice text, int64_t count)
{
    return after(text, prefix(text, count).length);
}

static nj_slice last_character(nj_slice text)
{
    size_t start = text.length - 1;
    while (start && (text.text[start] & 0xC0) == 0x80) start--;
    return after(text, start);
}

static const char *find(nj_slice text, nj_slice part)
{
    return memmem(text.text, text.length, part.text, part.length);
}

static bool starts_with(nj_slice text, nj_slice start)
{
    return text.length >= start.length && !memcmp(text.text, start.text, start.length);
}

static void put(nj_sql_machine *m, nj_slice text)
{
    if (m->status == NJ_OK) m->status = nj_text_append(m->cx, &m->text, text.text, text.length);
}

static nj_sql_outcome intern(nj_sql_machine *m, nj_slice text, nj_key *out)
{
    if (m->status == NJ_OK)
        m->status = nj_symbol_intern(m->cx, m->values, text.length ? text.text : "", text.length, out);
    return m->status == NJ_OK ? NJ_SQL_HAS_VALUE : NJ_SQL_IS_NULL;
}

static bool is_special(nj_slice pattern, nj_slice escape)
{
    return *pattern.text == '%' || *pattern.text == '_' || (escape.length && *pattern.text == *escape.text);
}

/* Only the last `%` is ever gone back to, so the time is at most the product of the lengths. */
static bool is_like(nj_slice text, nj_slice pattern, nj_slice escape)
{
    nj_slice retry_text = {0}, retry_pattern = {0};
    for (;;) {
        bool is_escaped = escape.length && pattern.length > escape.length && starts_with(pattern, escape);
        if (is_escaped) pattern = after(pattern, escape.length);
        if (pattern.length && !is_escaped && *pattern.text == '%') {
            if (pattern.length == 1) return true;
            retry_pattern = after(pattern, 1);
        } else if (pattern.length && text.length &&
                   (*pattern.text == *text.text || (!is_escaped && *pattern.text == '_'))) {
            text = !is_escaped && *pattern.text == '_' ? skip(text, 1) : after(text, 1);
            pattern = after(pattern, 1);
            continue;
        } else if (!text.length || !retry_pattern.text) {
            return !text.length && !pattern.length;
        } else {
            text = skip(retry_text, 1);
        }
        pattern = retry_pattern;
        nj_slice literal = {pattern.text, 0};
        while (literal.length < pattern.length && !is_special(after(pattern, literal.length), escape)) literal.length++;
        const char *found = find(text, literal);
        if (!found) return false;
        retry_text = after(text, (size_t)(found - text.text));
        text = after(retry_text, literal.length);
        pattern = after(pattern, literal.length);
    }
}

static void put_code_point(nj_sql_machine *m, uint32_t point)
{
    size_t length = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    char bytes[4];
    for (size_t i = length; --i; point >>= 6) bytes[i] = (char)(0x80 | (point & 0x3F));
    bytes[0] = (char)(length == 1 ? point : 0xF00 >> length | point);
    put(m, (nj_slice){bytes, length});
}

static uint32_t code_point_of(nj_slice letter)
{
    uint32_t point = letter.length ? (unsigned char)*letter.text : 0;
    if (letter.length < 2 || letter.length > 4) return point;
    point &= 0x7FU >> letter.length;
    for (size_t i = 1; i < letter.length; i++) point = point << 6 | (letter.text[i] & 0x3FU);
    return point;
}

static void put_in_case(nj_sql_machine *m, nj_slice text, nj_sql_op op)
{
    bool is_in_word = false;
    for (nj_slice letter; (letter = prefix(text, 1)).length && m->status == NJ_OK; text = after(text, letter.length)) {
        const bool is_upper = op == NJ_SQL_UPPER || (op == NJ_SQL_INITCAP && !is_in_word);
        uint32_t point = code_point_of(letter), changed = 0;
        if (letter.length == 1 || letter.length > 4) {
            changed = point - (is_upper ? 'a' : 'A') < 26 && letter.length == 1 ? point ^ 0x20 : point;
            is_in_word = (point | 0x20) - 'a' < 26 || point - '0' < 10;
        } else if (m->letters || (m->letters = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0))) {
            changed = is_upper ? towupper_l(point, m->letters) : towlower_l(point, m->letters);
            is_in_word = iswalnum_l(point, m->letters);
        } else {
            m->status = nj_fail(m->cx, NJ_INVALID, "unsupported", "changing case needs the system's locale C.UTF-8");
        }
        if (changed == point)
            put(m, letter);
        else
            put_code_point(m, changed);
    }
}

static void put_translated(nj_sql_machine *m, nj_slice text, nj_slice old, nj_slice new)
{
    for (nj_slice letter; (letter = prefix(text, 1)).length; text = after(text, letter.length)) {
        const char *found = find(old, letter);
        const size_t place = found ? nj_character_count((nj_slice){old.text, (size_t)(found - old.text)}) : 0;
        put(m, found ? prefix(skip(new, (int64_t)place), 1) : letter);
    }
}

static nj_slice trim(nj_sql_op op, nj_slice text, nj_slice unwanted)
{
    while (op != NJ_SQL_RTRIM && text.length && find(unwanted, prefix(text, 1))) text = skip(text, 1);
    while (op != NJ_SQL_LTRIM && text.length && find(unwanted, last_character(text)))
        text.length -= last_character(text).length;
    return text;
}

static void put_padded(nj_sql_machine *m, nj_slice text, int64_t width, nj_slice filler, bool is_left)
{
    if (!is_left) put(m, prefix(text, width));
    int64_t step = (int64_t)nj_character_count(filler);
    for (int64_t missing = NJ_MAX(width, 0) - (int64_t)nj_character_count(text); step && missing > 0; missing -= step)
        put(m, prefix(filler, missing));
    if (is_left) put(m, prefix(text, width));
}

static void put_replaced(nj_sql_machine *m, nj_slice text, nj_slice old, nj_slice new)
{
    for (const char *found; old.length && m->text.count <= LONGEST_BYTES && (found = find(text, old));) {
        put(m, (nj_slice){text.text, (size_t)(found - text.text)});
        put(m, new);
        text = after(text, (size_t)(found - text.text) + old.length);
    }
    put(m, text);
}

static nj_slice split_part(nj_slice text, nj_slice delimiter, int64_t number)
{
    if (number < 0) {
        number += 2;
        for (const char *found, *at = text.text;
             delimiter.length && (found = find(after(text, (size_t)(at - text.text)), delimiter)); number++)
            at = found + delimiter.length;
    }
    for (;; number--) {
        const char *found = delimiter.length ? find(text, delimiter) : NULL;
        if (!found) return number == 1 ? text : (nj_slice){"", 0};
        if (number == 1) return (nj_slice){text.text, (size_t)(found - text.text)};
        text = after(text, (size_t)(found - text.text) + delimiter.length);
    }
}

static nj_sql_outcome spell(nj_sql_machine *m, const nj_sql_instruction *instruction, nj_slice text,
                            const nj_key *operands)
{
    nj_key a = operands[0], b = operands[1], c = operands[2];
    nj_sql_op op = instruction->op;
    switch (op) {
    case NJ_SQL_CONCAT:
        put(m, text);
        put(m, nj_sql_text_of(m->values, b));
        break;
    case NJ_SQL_UPPER:
    case NJ_SQL_LOWER:
    case NJ_SQL_INITCAP: put_in_case(m, text, op); break;
    case NJ_SQL_TRANSLATE: put_translated(m, text, nj_sql_text_of(m->values, b), nj_sql_text_of(m->values, c)); break;
    case NJ_SQL_CHR:
        if (a < 1 || a > 0x10FFFF || (a >= 0xD800 && a < 0xE000)) return NJ_SQL_BAD_ARGUMENT;
        put_code_point(m, (uint32_t)a);
        break;
    case NJ_SQL_TO_CHAR: {
        bool is_known = false;
        if (m->status == NJ_OK)
            m->status = nj_timestamp_spell(m->cx, a, nj_sql_text_of(m->values, b), &m->text, &is_known);
        return is_known ? NJ_SQL_HAS_VALUE : NJ_SQL_BAD_ARGUMENT;
    }
    case NJ_SQL_SUBSTRING:
        if (c < 0) return NJ_SQL_BAD_ARGUMENT;
        if (instruction->count == 2) c = INT64_MAX;
        put(m, b < 1 ? prefix(text, instruction->count == 2 ? c : NJ_MAX(c + b, 1) - 1) : prefix(skip(text, b - 1), c));
        break;
    case NJ_SQL_LEFT: put(m, prefix(text, b < 0 ? (int64_t)nj_character_count(text) + b : b)); break;
    case NJ_SQL_RIGHT:
        put(m, skip(text, b < 0 ? -NJ_MAX(b, -INT64_MAX) : (int64_t)nj_character_count(text) - b));
        break;
    case NJ_SQL_LPAD:
    case NJ_SQL_RPAD:
        if (b > LONGEST_BYTES / 4) return NJ_SQL_TOO_LONG;
        put_padded(m, text, b, nj_sql_text_of(m->values, c), op == NJ_SQL_LPAD);
        break;
    case NJ_SQL_REPLACE: put_replaced(m, text, nj_sql_text_of(m->values, b), nj_sql_text_of(m->values, c)); break;
    case NJ_SQL_REPEAT:
        if (text.length && b > (nj_key)(LONGEST_BYTES / text.length)) return NJ_SQL_TOO_LONG;
        while (text.length && b-- > 0) put(m, text);
        break;
    case NJ_SQL_REVERSE:
        for (; text.length; text.length -= last_character(text).length) put(m, last_character(text));
        break;
    case NJ_SQL_SPLIT_PART:
        if (!c) return NJ_SQL_BAD_ARGUMENT;
        put(m, split_part(text, nj_sql_text_of(m->values, b), c));
        break;
    default: put(m, trim(op, text, nj_sql_text_of(m->values, b)));
    }
    bool grows = op == NJ_SQL_CONCAT || op == NJ_SQL_REPLACE;
    return grows && m->text.count > LONGEST_BYTES ? NJ_SQL_TOO_LONG : NJ_SQL_HAS_VALUE;
}

static nj_key sort_word(nj_slice text, size_t number)
{
    uint64_t word = 0;
    for (size_t at = 8 * number; at < 8 * number + 8; at++)
        word = word << 8 | (at < text.length ? (uint8_t)text.text[at] : 0);
    return nj_key_of_unsigned(word);
}

nj_sql_outcome nj_sql_on_texts(nj_sql_machine *m, const nj_sql_instruction *instruction, const nj_key *operands,
                               nj_key *out)
{
    const bool is_text = instruction->from.base == NJ_TYPE_TEXT;
    nj_slice text = is_text ? nj_sql_text_of(m->values, operands[0]) : (nj_slice){"", 0};
    switch (instruction->op) {
    case NJ_SQL_SORT_WORD: *out = is_text ? sort_word(text, (size_t)instruction->arg) : operands[0]; break;
    case NJ_SQL_LIKE:
        *out = is_like(text, nj_sql_text_of(m->values, operands[1]), nj_sql_text_of(m->values, operands[2]));
        break;
    case NJ_SQL_LENGTH: *out = (nj_key)nj_character_count(text); break;
    case NJ_SQL_OCTET_LENGTH: *out = (nj_key)text.length; break;
    case NJ_SQL_ASCII: *out = code_point_of(prefix(text, 1)); break;
    case NJ_SQL_STARTS_WITH: *out = starts_with(text, nj_sql_text_of(m->values, operands[1])); break;
    case NJ_SQL_STRPOS: {
        const char *found = find(text, nj_sql_text_of(m->values, operands[1]));
        *out = found ? 1 + (nj_key)nj_character_count((nj_slice){text.text, (size_t)(found - text.text)}) : 0;
        break;
    }
    default: {
        m->text.count = 0;
        nj_sql_outcome outcome = spell(m, instruction, text, operands);
        return outcome ? outcome : intern(m, (nj_slice){m->text.items, m->text.count}, out);
    }
    }
    return NJ_SQL_HAS_VALUE;
}

nj_sql_outcome nj_sql_cast(nj_sql_machine *m, const nj_sql_instruction *instruction, const nj_key *operands,
                           nj_key *out)
{
    nj_sql_type from = instruction->from, to = instruction->type;
    if (to.base != NJ_TYPE_TEXT && instruction->arg) {
        if (nj_sql_convert(from, to, operands[0], out)) *out = operands[0] < 0 ? INT64_MIN : INT64_MAX;
        return NJ_SQL_HAS_VALUE;
    }
    if (to.base != NJ_TYPE_TEXT)
        return from.base == NJ_TYPE_TEXT ? nj_sql_parse_value(to, nj_sql_text_of(m->values, operands[0]), out)
                                         : nj_sql_convert(from, to, operands[0], out);
    m->text.count = 0;
    if (m->status == NJ_OK) m->status = nj_sql_format(m->cx, m->values, from, operands[0], &m->text);
    nj_slice whole = {m->text.items, m->text.count}, kept = to.limit ? prefix(whole, to.limit) : whole;
    return kept.length < whole.length && !instruction->arg ? NJ_SQL_TOO_LONG : intern(m, kept, out);
}

/* Buffers need not be aligned, so items are read with memcpy. What lies under a null may be anything. */
#include "api/arrow_column.h"

#include "api/shape.h"
#include "value/sql/calendar.h"

#include <stdlib.h>

static const nj_arrow_format formats[] = {
    {"n", NJ_TYPE_NULL, NJ_ARROW_NOTHING, 0, 0},
    {"b", NJ_TYPE_BOOLEAN, NJ_ARROW_BITS, 0, 0},
    {"c", NJ_TYPE_INTEGER, NJ_ARROW_SIGNED, 1, 0},
    {"s", NJ_TYPE_INTEGER, NJ_ARROW_SIGNED, 2, 0},
    {"i", NJ_TYPE_INTEGER, NJ_ARROW_SIGNED, 4, 0},
    {"l", NJ_TYPE_INTEGER, NJ_ARROW_SIGNED, 8, 0},
    {"C", NJ_TYPE_INTEGER, NJ_ARROW_UNSIGNED, 1, 0},
    {"S", NJ_TYPE_INTEGER, NJ_ARROW_UNSIGNED, 2, 0},
    {"I", NJ_TYPE_INTEGER, NJ_ARROW_UNSIGNED, 4, 0},
    {"L", NJ_TYPE_UNSIGNED, NJ_ARROW_UNSIGNED, 8, 0},
    {"e", NJ_TYPE_FLOAT, NJ_ARROW_FLOAT, 2, 0},
    {"f", NJ_TYPE_FLOAT, NJ_ARROW_FLOAT, 4, 0},
    {"g", NJ_TYPE_FLOAT, NJ_ARROW_FLOAT, 8, 0},
    {"u", NJ_TYPE_TEXT, NJ_ARROW_OFFSETS, 4, 0},
    {"U", NJ_TYPE_TEXT, NJ_ARROW_OFFSETS, 8, 0},
    {"vu", NJ_TYPE_TEXT, NJ_ARROW_VIEWS, 16, 0},
    {"d:", NJ_TYPE_DECIMAL, NJ_ARROW_DECIMAL, 16, 0},
    {"tdD", NJ_TYPE_DATE, NJ_ARROW_SIGNED, 4, 0},
    {"tdm", NJ_TYPE_DATE, NJ_ARROW_SIGNED, 8, -NJ_DAY / 1000},
    {"tss:", NJ_TYPE_TIMESTAMP, NJ_ARROW_SIGNED, 8, NJ_SECOND},
    {"tsm:", NJ_TYPE_TIMESTAMP, NJ_ARROW_SIGNED, 8, 1000},
    {"tsu:", NJ_TYPE_TIMESTAMP, NJ_ARROW_SIGNED, 8, 0},
    {"tsn:", NJ_TYPE_TIMESTAMP, NJ_ARROW_SIGNED, 8, -1000},
    {"tDs", NJ_TYPE_INTERVAL, NJ_ARROW_SIGNED, 8, NJ_SECOND},
    {"tDm", NJ_TYPE_INTERVAL, NJ_ARROW_SIGNED, 8, 1000},
    {"tDu", NJ_TYPE_INTERVAL, NJ_ARROW_SIGNED, 8, 0},
    {"tDn", NJ_TYPE_INTERVAL, NJ_ARROW_SIGNED, 8, -1000},
    {"tiM", NJ_TYPE_INTERVAL, NJ_ARROW_INTERVAL, 4, 0},
    {"tiD", NJ_TYPE_INTERVAL, NJ_ARROW_INTERVAL, 8, 1000},
    {"tin", NJ_TYPE_INTERVAL, NJ_ARROW_INTERVAL, 16, -1000},
};

static inline int64_t signed_at(const void *items, unsigned bytes, size_t index)
{
    union {
        int8_t of1;
        int16_t of2;
        int32_t of4;
        int64_t of8;
    } item;
    const char *at = (const char *)items + index * bytes;
    switch (bytes) {
    case 1: return memcpy(&item, at, 1), item.of1;
    case 2: return memcpy(&item, at, 2), item.of2;
    case 4: return memcpy(&item, at, 4), item.of4;
    default: return memcpy(&item, at, 8), item.of8;
    }
}

/* ---- Types ---- */

static nj_status refuse_type(nj_ctx *cx, const nj_arrow_column *column, const char *what, nj_slice name)
{
    nj_fail(cx, NJ_INVALID, "unsupported", "column \"%s\" holds %s (Arrow's \"%.*s\"), which cannot be stored",
            column->name, what, (int)name.length, name.text);
    return nj_hint(cx, "Drop it, or convert it to numbers, text, booleans, dates, timestamps or durations.");
}

static nj_status find_format(nj_ctx *cx, const nj_arrow_column *column, const char *text, nj_arrow_format *out)
{
    const size_t compared = strcspn(text, ":") + 1;
    for (size_t i = 0; i < NJ_COUNT(formats); i++) {
        *out = formats[i];
        if (!strncmp(text, formats[i].text, compared)) return NJ_OK;
    }
    const char *what = *text == '+'           ? "nested values"
                       : *text == 't'         ? "times of day"
                       : strpbrk(text, "zZw") ? "bytes"
                                              : "an unknown type";
    return refuse_type(cx, column, what, (nj_slice){text, strlen(text)});
}

/* Its storage would pass for plain numbers or text, and lose their meaning. */
static nj_status refuse_extension(nj_ctx *cx, const nj_arrow_column *column, const char *metadata)
{
    static const char extension[] = "ARROW:extension:name";
    const char *at = metadata ? metadata + 4 : NULL;
    for (int64_t pairs = metadata ? signed_at(metadata, 4, 0) : 0; pairs > 0; pairs--) {
        const nj_slice key = {at + 4, (size_t)signed_at(at, 4, 0)};
        const nj_slice value = {key.text + key.length + 4, (size_t)signed_at(key.text + key.length, 4, 0)};
        if (key.length == strlen(extension) && !memcmp(key.text, extension, key.length))
            return refuse_type(cx, column, "an extension type", value);
        at = value.text + value.length;
    }
    return NJ_OK;
}

/* "d:PRECISION,SCALE", and perhaps ",BITS". */
static nj_status read_decimal_type(nj_ctx *cx, nj_arrow_column *column, const char *text)
{
    char *rest = NULL;
    const long precision = strtol(text + 2, &rest, 10), scale = *rest ? strtol(rest + 1, &rest, 10) : -1;
    const long bits = *rest ? strtol(rest + 1, &rest, 10) : 128;
    if (precision < 1 || scale < 0 || scale > NJ_SQL_DIGITS || (bits != 32 && bits != 64 && bits != 128 && bits != 256))
        return refuse_type(cx, column, "decimals that do not have 0 to 18 places", (nj_slice){text, strlen(text)});
    column->precision = (unsigned)NJ_MIN(NJ_MAX(precision, scale), NJ_SQL_DIGITS);
    column->scale = (unsigned)scale;
    column->values.bytes = (unsigned)bits / 8;
    return NJ_OK;
}

nj_status nj_arrow_column_init(nj_ctx *cx, const struct ArrowSchema *schema, nj_arrow_column *out)
{
    out->name = schema->name ? schema->name : "";
    NJ_TRY(refuse_extension(cx, out, schema->metadata));
    if (schema->dictionary) {
        NJ_TRY(find_format(cx, out, schema->format, &out->indexes));
        schema = schema->dictionary;
        NJ_TRY(refuse_extension(cx, out, schema->metadata));
        if (schema->dictionary || (out->indexes.type != NJ_TYPE_INTEGER && out->indexes.type != NJ_TYPE_UNSIGNED))
            return refuse_type(cx, out, "a nested or malformed dictionary",
                               (nj_slice){schema->format, strlen(schema->format)});
    }
    NJ_TRY(find_format(cx, out, schema->format, &out->values));
    out->vector.type = out->values.type;
    return out->values.type == NJ_TYPE_DECIMAL ? read_decimal_type(cx, out, schema->format) : NJ_OK;
}

void nj_arrow_column_clear(nj_ctx *cx, nj_arrow_column *column)
{
    nj_free(cx, column->room);
    nj_free(cx, column->nulls);
}

nj_sql_type nj_arrow_column_sql_type(const nj_arrow_column *column)
{
    const nj_data_type type = column->values.type;
    return (nj_sql_type){.base = type == NJ_TYPE_UNSIGNED ? NJ_TYPE_INTEGER
                                 : type == NJ_TYPE_NULL   ? NJ_TYPE_TEXT
                                                          : type,
                         .scale = (uint8_t)column->scale,
                         .limit = column->precision};
}

/* ---- Values ---- */

/* Items of an array on their way into a vector. */
typedef struct reading {
    nj_ctx *cx;
    const nj_arrow_column *column;
    const struct ArrowArray *array;
    size_t first, count;
    size_t at; /* in the vector */
} reading;

static nj_status refuse_value(const reading *r, size_t index, const char *what)
{
    nj_fail(r->cx, NJ_INVALID, "out-of-range", "column \"%s\" has %s", r->column->name, what);
    return nj_hint(r->cx, "The value is at index %zu of its vector.", r->at + index);
}

static size_t item_of(const reading *r, size_t index)
{
    return (size_t)r->array->offset + r->first + index;
}

static size_t member_bytes(nj_data_type type)
{
    return nj_vector_holds_datums(type) ? sizeof(nj_datum) : type == NJ_TYPE_TEXT ? sizeof(nj_string) : sizeof(int64_t);
}

static nj_status change_unit(const reading *r, size_t index, int64_t *value)
{
    const int64_t scale = r->column->values.scale;
    if (scale > 0 && __builtin_mul_overflow(*value, scale, value))
        return refuse_value(r, index, "a time that is out of range");
    if (scale >= 0) return NJ_OK;
    if (*value % scale)
        return refuse_value(r, index,
                            r->column->values.type == NJ_TYPE_DATE
                                ? "a date with a time of day"
                                : "a time with a fraction of a microsecond, so round it first");
    *value /= -scale;
    return NJ_OK;
}

static void read_integers(const reading *r, const nj_arrow_format *format, int64_t *restrict out)
{
    const unsigned bytes = format->bytes;
    const uint64_t mask = format->layout == NJ_ARROW_UNSIGNED ? UINT64_MAX >> (64 - 8 * bytes) : UINT64_MAX;
    const char *items = (const char *)r->array->buffers[1] + item_of(r, 0) * bytes;
    for (size_t i = 0, count = r->count; i < count; i++)
        out[i] = (int64_t)((uint64_t)signed_at(items, bytes, i) & mask);
}

static double float_at(const void *items, unsigned bytes, size_t index)
{
    union {
        int64_t bits;
        double real;
    } wide = {signed_at(items, bytes, index)};
    union {
        int32_t bits;
        float real;
    } narrow = {(int32_t)wide.bits};
    if (bytes > 2) return bytes == 8 ? wide.real : narrow.real;
    const int exponent = narrow.bits >> 10 & 0x1F, fraction = narrow.bits & 0x3FF;
    const double size = exponent == 0x1F ? (fraction ? NAN : INFINITY)
                                         : ldexp(exponent ? fraction + 0x400 : fraction, NJ_MAX(exponent, 1) - 25);
    return narrow.bits < 0 ? -size : size;
}

static nj_string text_at(const struct ArrowArray *array, const nj_arrow_format *format, size_t item)
{
    enum { MOST_INLINE_BYTES = 12 };
    const char *items = array->buffers[1];
    if (format->layout == NJ_ARROW_OFFSETS) {
        const int64_t start = signed_at(items, format->bytes, item), end = signed_at(items, format->bytes, item + 1);
        return (nj_string){start < end ? (const char *)array->buffers[2] + start : "", (size_t)(end - start)};
    }
    const char *view = items + item * format->bytes;
    const size_t length = (size_t)signed_at(view, 4, 0);
    if (length <= MOST_INLINE_BYTES) return (nj_string){view + 4, length};
    return (nj_string){(const char *)array->buffers[2 + signed_at(view, 4, 2)] + signed_at(view, 4, 3), length};
}

/* Its words are in the machine's order, which is taken to be little-endian. */
static nj_status read_decimal(const reading *r, size_t index, nj_datum *out)
{
    const unsigned bytes = r->column->values.bytes;
    const char *item = (const char *)r->array->buffers[1] + item_of(r, index) * bytes;
    *out =
        (nj_datum){.type = NJ_TYPE_DECIMAL, .count = r->column->scale, .integer = signed_at(item, NJ_MIN(bytes, 8), 0)};
    for (unsigned word = 1; word < bytes / 8; word++)
        if (signed_at(item, 8, word) != -(out->integer < 0))
            return refuse_value(r, index, "a decimal of more than 18 digits");
    return NJ_OK;
}

static nj_status read_interval(const reading *r, size_t index, nj_datum *out)
{
    const nj_arrow_format *format = &r->column->values;
    const char *item = (const char *)r->array->buffers[1] + item_of(r, index) * format->bytes;
    *out = (nj_datum){.type = NJ_TYPE_INTERVAL, .interval = {0}};
    if (format->layout == NJ_ARROW_SIGNED) {
        out->interval.microseconds = signed_at(item, 8, 0);
    } else if (format->bytes == 8) {
        out->interval.days = (int32_t)signed_at(item, 4, 0);
        out->interval.microseconds = signed_at(item, 4, 1);
    } else {
        out->interval.months = (int32_t)signed_at(item, 4, 0);
        out->interval.days = format->bytes == 4 ? 0 : (int32_t)signed_at(item, 4, 1);
        out->interval.microseconds = format->bytes == 4 ? 0 : signed_at(item, 8, 1);
    }
    return change_unit(r, index, &out->interval.microseconds);
}

static nj_status read_values(const reading *r, void *out)
{
    const nj_arrow_format *format = &r->column->values;
    const bool is_integer =
        format->type != NJ_TYPE_INTERVAL && (format->layout == NJ_ARROW_SIGNED || format->layout == NJ_ARROW_UNSIGNED);
    if (is_integer) read_integers(r, format, out);
    if (is_integer && !format->scale) return NJ_OK;
    for (size_t i = 0; i < r->count; i++) {
        if (nj_arrow_is_null(r->array, r->first + i)) {
            memset((char *)out + i * member_bytes(format->type), 0, member_bytes(format->type));
            continue;
        }
        switch (format->type) {
        case NJ_TYPE_BOOLEAN: ((int64_t *)out)[i] = nj_arrow_bit(r->array->buffers[1], item_of(r, i)); break;
        case NJ_TYPE_FLOAT: ((double *)out)[i] = float_at(r->array->buffers[1], format->bytes, item_of(r, i)); break;
        case NJ_TYPE_TEXT: ((nj_string *)out)[i] = text_at(r->array, format, item_of(r, i)); break;
        case NJ_TYPE_DECIMAL: NJ_TRY(read_decimal(r, i, (nj_datum *)out + i)); break;
        case NJ_TYPE_INTERVAL: NJ_TRY(read_interval(r, i, (nj_datum *)out + i)); break;
        default: NJ_TRY(change_unit(r, i, (int64_t *)out + i));
        }
    }
    return NJ_OK;
}

static nj_status mark_null(nj_ctx *cx, nj_arrow_column *column, size_t row, size_t total)
{
    if (!column->nulls && !(column->nulls = nj_alloc_zeroed(cx, total, sizeof *column->nulls))) return NJ_NOMEM;
    column->nulls[row] = true;
    column->vector.nulls = column->nulls;
    return NJ_OK;
}

/* Only the entries that rows use are read, as many batches may share a large dictionary. */
static nj_status read_through_dictionary(const reading *r, nj_arrow_column *column, size_t total)
{
    const struct ArrowArray *dictionary = r->array->dictionary;
    const size_t bytes = member_bytes(column->values.type);
    for (size_t i = 0; i < r->count; i++) {
        char *out = (char *)column->room + (r->at + i) * bytes;
        memset(out, 0, bytes);
        if (nj_arrow_is_null(r->array, r->first + i)) continue;
        int64_t entry = 0;
        read_integers(&(reading){.array = r->array, .first = r->first + i, .count = 1}, &column->indexes, &entry);
        if (entry < 0 || entry >= dictionary->length) return refuse_value(r, i, "an index outside its dictionary");
        NJ_TRY(nj_arrow_is_null(dictionary, (size_t)entry)
                   ? mark_null(r->cx, column, r->at + i, total)
                   : read_values(&(reading){r->cx, column, dictionary, (size_t)entry, 1, r->at + i}, out));
    }
    return NJ_OK;
}

static bool has_buffers(const struct ArrowArray *array, const nj_arrow_format *format)
{
    return array && array->n_buffers >= (format->type == NJ_TYPE_TEXT ? 3 : 2) && (array->buffers[1] || !array->length);
}

nj_status nj_arrow_column_read(nj_ctx *cx, nj_arrow_column *column, const struct ArrowArray *array, size_t first,
                               size_t count, size_t at, size_t total)
{
    const nj_arrow_format *format = &column->values;
    const reading r = {cx, column, array, first, count, at};
    if (format->layout == NJ_ARROW_NOTHING || !count) return NJ_OK;
    if (!has_buffers(array, column->indexes.text ? &column->indexes : format) ||
        (size_t)array->length < first + count || (column->indexes.text && !has_buffers(array->dictionary, format)))
        return nj_fail(cx, NJ_INVALID, "bad-value", "an array of column \"%s\" does not fit its schema", column->name);
    for (size_t i = 0; array->null_count && i < count; i++)
        if (nj_arrow_is_null(array, first + i)) NJ_TRY(mark_null(cx, column, at + i, total));

    const bool is_as_stored =
        !column->indexes.text && format->bytes == 8 && !format->scale && member_bytes(format->type) == 8;
    if (is_as_stored && count == total && (uintptr_t)array->buffers[1] % 8 == 0) {
        column->vector.values = (const int64_t *)array->buffers[1] + item_of(&r, 0);
        return NJ_OK;
    }
    if (!column->room && !(column->room = nj_alloc_large(cx, total, member_bytes(format->type)))) return NJ_NOMEM;
    column->vector.values = column->room;
    if (column->indexes.text) return read_through_dictionary(&r, column, total);
    return read_values(&r, (char *)column->room + at * member_bytes(format->type));
}

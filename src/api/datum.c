/* Values as users see them, to and from keys. */
#include "api/database.h"
#include "value/numeral.h"
#include "value/sql/type.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>

enum { MAX_RECORD_DEPTH = 1000 };

nj_datum nj_integer(int64_t value)
{
    return (nj_datum){.type = NJ_TYPE_INTEGER, .integer = value};
}

nj_datum nj_unsigned(uint64_t value)
{
    return (nj_datum){.type = NJ_TYPE_UNSIGNED, .natural = value};
}

nj_datum nj_float(double value)
{
    return (nj_datum){.type = NJ_TYPE_FLOAT, .real = value};
}

nj_datum nj_symbol(const char *text)
{
    return (nj_datum){.type = NJ_TYPE_TEXT, .text = {text, strlen(text)}};
}

nj_datum nj_record(const char *branch, const nj_datum *fields, unsigned count)
{
    static const nj_datum no_fields = {0}; /* tells [] from nil */
    return (nj_datum){
        .type = NJ_TYPE_RECORD, .count = count, .record = {.branch = branch, .fields = count ? fields : &no_fields}};
}

nj_datum nj_nil(void)
{
    return (nj_datum){.type = NJ_TYPE_RECORD, .record = {0}};
}

bool nj_is_nil(const nj_datum *datum)
{
    return datum->type == NJ_TYPE_RECORD && !datum->record.branch && !datum->record.fields &&
           datum->record.stored_id == NJ_NIL;
}

nj_datum nj_datum_of_key(const nj_values *values, const nj_type *type, nj_key key)
{
    nj_datum datum = {.type = nj_data_type_of(type)};
    switch (datum.type) {
    case NJ_TYPE_INTEGER: datum.integer = key; break;
    case NJ_TYPE_UNSIGNED: datum.natural = nj_unsigned_of_key(key); break;
    case NJ_TYPE_FLOAT: datum.real = nj_float_of_key(key); break;
    case NJ_TYPE_TEXT: datum.text.bytes = nj_symbol_text(values, key, &datum.text.length); break;
    default: {
        const nj_branch *branch = nj_value_unpack(values, type, key, &(const nj_key *){NULL});
        datum.count = branch ? branch->field_count : 0;
        datum.record.branch = branch && type->is_adt ? branch->name : NULL;
        datum.record.fields = NULL;
        datum.record.stored_type = type;
        datum.record.stored_id = key;
    }
    }
    return datum;
}

nj_datum nj_get_field(const nj_db *db, const nj_datum *record, unsigned index)
{
    if (record->type != NJ_TYPE_RECORD || index >= record->count) return (nj_datum){0};
    if (!record->record.stored_type) return record->record.fields[index];
    const nj_key *fields = NULL;
    const nj_branch *branch =
        nj_value_unpack(db->values, record->record.stored_type, record->record.stored_id, &fields);
    return nj_datum_of_key(db->values, branch->fields[index].type, fields[index]);
}

nj_datum nj_vector_get(const nj_vector *vector, size_t row)
{
    if (vector->type == NJ_TYPE_NULL || (vector->nulls && vector->nulls[row])) return (nj_datum){.type = NJ_TYPE_NULL};
    if (nj_vector_holds_datums(vector->type)) return ((const nj_datum *)vector->values)[row];
    nj_datum datum = {.type = vector->type};
    if (vector->type == NJ_TYPE_TEXT)
        datum.text = ((const nj_string *)vector->values)[row];
    else
        memcpy(&datum.integer, (const char *)vector->values + row * sizeof datum.integer, sizeof datum.integer);
    return datum;
}

typedef struct conversion {
    nj_ctx *cx;
    nj_values *values;
    const char *relation;
    const nj_field *column;
    unsigned depth;
} conversion;

static const char *describe(const nj_datum *datum)
{
    static const char *const nouns[] = {"no value",  "an integer", "an unsigned", "a float",
                                        "text",      "a record",   "NULL",        "a boolean",
                                        "a decimal", "a date",     "a timestamp", "an interval"};
    if (nj_is_nil(datum)) return "nil";
    return (unsigned)datum->type < NJ_COUNT(nouns) ? nouns[datum->type] : "a value of an unknown type";
}

static nj_status refuse(const conversion *c, const nj_type *type, const char *code, const char *what)
{
    const char *part = c->depth ? "a field in " : "";
    if (!c->relation)
        return nj_fail(c->cx, NJ_INVALID, code, "%sparameter %s is of type %s, and cannot hold %s", part,
                       c->column->name, type->name, what);
    return nj_fail(c->cx, NJ_INVALID, code, "%scolumn \"%s\" of \"%s\" is of type %s, and cannot hold %s", part,
                   c->column->name, c->relation, type->name, what);
}

/* An integer of either sign. */
typedef struct whole {
    bool is_negative;
    uint64_t size;
} whole;

static bool whole_of(const nj_datum *datum, whole *out)
{
    if (datum->type == NJ_TYPE_UNSIGNED) {
        *out = (whole){false, datum->natural};
    } else if (datum->type == NJ_TYPE_INTEGER) {
        *out = (whole){datum->integer < 0, datum->integer < 0 ? -datum->natural : datum->natural};
    } else {
        if (!(fabs(datum->real) < 0x1p64) || datum->real != trunc(datum->real)) return false;
        *out = (whole){datum->real < 0, (uint64_t)fabs(datum->real)};
    }
    return true;
}

/* With 32-bit words a float is rounded, as it is in a file. */
static bool key_of_number(const nj_datum *datum, nj_kind kind, unsigned word_bits, nj_key *out)
{
    if (kind == NJ_FLOAT && datum->type == NJ_TYPE_FLOAT) {
        if (word_bits == 32 && isfinite(datum->real) && fabs(datum->real) > FLT_MAX) return false;
        *out = nj_key_of_float(word_bits == 32 ? (float)datum->real : datum->real);
        return true;
    }
    whole number;
    if (!whole_of(datum, &number)) return false;
    const uint64_t largest = UINT64_MAX >> (64 - word_bits);
    if (kind == NJ_NUMBER) {
        *out = (nj_key)(number.is_negative ? -number.size : number.size);
        return number.size <= largest / 2 + number.is_negative;
    }
    if (kind == NJ_UNSIGNED) {
        *out = nj_key_of_unsigned(number.size);
        return !number.is_negative && number.size <= largest;
    }
    double size = word_bits == 32 ? (float)number.size : (double)number.size;
    *out = nj_key_of_float(number.is_negative ? -size : size);
    return size < 0x1p64 && (uint64_t)size == number.size;
}

static nj_status convert_number(const conversion *c, const nj_type *type, const nj_datum *datum, nj_key *out)
{
    if (key_of_number(datum, type->kind, nj_values_word_bits(c->values), out)) return NJ_OK;
    char text[32];
    if (datum->type == NJ_TYPE_INTEGER) snprintf(text, sizeof text, "%" PRId64, datum->integer);
    if (datum->type == NJ_TYPE_UNSIGNED) snprintf(text, sizeof text, "%" PRIu64, datum->natural);
    if (datum->type == NJ_TYPE_FLOAT) snprintf(text, sizeof text, "%.17g", datum->real);
    return refuse(c, type, "out-of-range", text);
}

static nj_status convert(conversion *c, const nj_type *type, const nj_datum *datum, nj_key *out);

/* `keys` has room for the branch's number and its fields, and then for a pointer to each. */
static nj_status intern_fields(conversion *c, const nj_type *type, const nj_branch *branch, const nj_datum *fields,
                               nj_key *keys, nj_key *out)
{
    const unsigned count = type->is_adt + branch->field_count;
    const nj_key **columns = (const nj_key **)(keys + count + 1);
    keys[0] = branch - type->branches;
    c->depth++;
    for (unsigned i = 0; i < branch->field_count; i++)
        NJ_TRY(convert(c, branch->fields[i].type, &fields[i], &keys[type->is_adt + i]));
    c->depth--;
    for (unsigned i = 0; i < count; i++) columns[i] = &keys[i];
    return nj_records_intern(c->cx, c->values, count, columns, 1, out);
}

static nj_status convert_made_record(conversion *c, const nj_type *type, const nj_datum *datum, nj_key *out)
{
    const char *name = datum->record.branch;
    const nj_branch *branch = type->branches, *end = branch + type->branch_count;
    while (name && branch < end && strcmp(branch->name, name) != 0) branch++;
    if (type->is_adt != (name != NULL) || branch == end || branch->field_count != datum->count) {
        char text[128];
        snprintf(text, sizeof text, "%s%s with %u field%s", name ? "the branch $" : "a record", name ? name : "",
                 datum->count, datum->count == 1 ? "" : "s");
        return refuse(c, type, "type-mismatch", text);
    }
    *out = branch - type->branches;
    if (type->kind != NJ_RECORD) return NJ_OK;
    if (c->depth == MAX_RECORD_DEPTH)
        return nj_fail(c->cx, NJ_INVALID, "too-deep", "records are nested more than %d deep", MAX_RECORD_DEPTH);
    nj_key *keys = nj_alloc(c->cx, datum->count + 2, sizeof(nj_key) + sizeof(nj_key *));
    nj_status rc = keys ? intern_fields(c, type, branch, datum->record.fields, keys, out) : NJ_NOMEM;
    nj_free(c->cx, keys);
    return rc;
}

static nj_status convert_record(conversion *c, const nj_type *type, const nj_datum *datum, nj_key *out)
{
    const nj_type *stored = datum->record.stored_type;
    *out = datum->record.stored_id;
    if (nj_is_nil(datum)) return type->is_adt ? refuse(c, type, "type-mismatch", "nil") : NJ_OK;
    if (!stored) return convert_made_record(c, type, datum, out);
    bool agree = false;
    NJ_TRY(nj_types_agree(c->cx, type, stored, &agree));
    return agree ? NJ_OK : refuse(c, type, "type-mismatch", "a record of another type");
}

static nj_status convert(conversion *c, const nj_type *type, const nj_datum *datum, nj_key *out)
{
    const nj_data_type wanted = nj_data_type_of(type);
    if (wanted <= NJ_TYPE_FLOAT && datum->type >= NJ_TYPE_INTEGER && datum->type <= NJ_TYPE_FLOAT)
        return convert_number(c, type, datum, out);
    if (datum->type == NJ_TYPE_NULL && wanted == NJ_TYPE_RECORD && !type->is_adt) {
        *out = NJ_NIL;
        return NJ_OK;
    }
    if (datum->type != wanted) return refuse(c, type, "type-mismatch", describe(datum));
    if (wanted == NJ_TYPE_RECORD) return convert_record(c, type, datum, out);
    return nj_symbol_intern(c->cx, c->values, datum->text.length ? datum->text.bytes : "", datum->text.length, out);
}

nj_status nj_key_of_datum(nj_ctx *cx, nj_values *values, const char *relation, const nj_field *column,
                          const nj_datum *datum, nj_key *out)
{
    return convert(&(conversion){cx, values, relation, column, 0}, column->type, datum, out);
}

static nj_status format(nj_ctx *cx, const nj_values *values, const nj_datum *datum, nj_text *text)
{
    nj_sql_type type;
    nj_key key = 0;
    switch (datum->type) {
    case NJ_TYPE_FLOAT: return nj_sql_format(cx, values, NJ_SQL_TYPE(FLOAT), nj_key_of_float(datum->real), text);
    case NJ_TYPE_NULL: return nj_text_format(cx, text, "NULL");
    case NJ_TYPE_BOOLEAN: return nj_text_format(cx, text, datum->integer ? "true" : "false");
    case NJ_TYPE_RECORD:
        if (!datum->record.stored_type) break;
        return nj_value_format(cx, values, datum->record.stored_type, datum->record.stored_id, text);
    default:
        if (!nj_sql_read_datum(datum, &type, &key)) return nj_sql_format(cx, values, type, key, text);
    }
    return nj_fail(cx, NJ_INVALID, "misuse", "this is %s that the library did not return", describe(datum));
}

/* The text of the common values, which need no memory but `room`. NULL bytes for any other. */
static nj_string text_in_place(const nj_values *values, const nj_datum *datum, char room[NJ_NUMERAL_BYTES])
{
    const char *end = room;
    if (datum->type == NJ_TYPE_TEXT)
        return (nj_string){datum->text.length ? datum->text.bytes : "", datum->text.length};
    if (datum->type == NJ_TYPE_INTEGER) end = nj_format_signed(datum->integer, room);
    if (datum->type == NJ_TYPE_UNSIGNED) end = nj_format_digits(datum->natural, room);
    if (datum->type == NJ_TYPE_FLOAT && !datum->count)
        end = nj_numeral_format(NJ_FLOAT, nj_values_word_bits(values), nj_key_of_float(datum->real), room);
    return (nj_string){end == room ? NULL : room, (size_t)(end - room)};
}

nj_status nj_print_datum(nj_db *db, const nj_datum *datum, nj_printer printer)
{
    char room[NJ_NUMERAL_BYTES];
    const nj_string plain = db->values ? text_in_place(db->values, datum, room) : (nj_string){0};
    if (plain.bytes && printer.print) printer.print(printer.user, plain.bytes, plain.length);
    if (plain.bytes) return NJ_OK;
    nj_ctx cx = {.host = &db->host};
    nj_text text = {0};
    nj_status rc = db->values ? format(&cx, db->values, datum, &text)
                              : nj_fail(&cx, NJ_INVALID, "misuse", "this database has returned no value");
    if (rc == NJ_OK && printer.print) printer.print(printer.user, text.items ? text.items : "", text.count);
    NJ_VEC_CLEAR(&cx, text);
    return rc == NJ_OK ? NJ_OK : nj_turn_set_error(&db->turn, &cx.error);
}

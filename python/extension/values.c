/* Python's values to datums and back. Only exact types are known here; values.plain turns the rest into them. */
#include "extension.h"

#include <datetime.h>

#define MICROSECONDS_PER_DAY (INT64_C(86400) * 1000000)

static PyObject *first_day, *first_instant;

bool values_init(void)
{
    PyDateTime_IMPORT;
    return PyDateTimeAPI && (first_day = PyDate_FromDate(1970, 1, 1)) &&
           (first_instant = PyDateTime_FromDateAndTime(1970, 1, 1, 0, 0, 0, 0));
}

/* ---- To the library ---- */

/* Takes `object`, which may be NULL for a failure. */
static bool keep(PyObject **kept, PyObject *object)
{
    const bool ok = object && (*kept || (*kept = PyList_New(0))) && PyList_Append(*kept, object) == 0;
    Py_XDECREF(object);
    return ok;
}

bool text_from_python(PyObject *text, PyObject **kept, nj_string *out)
{
    Py_ssize_t length = 0;
    const char *bytes = PyUnicode_AsUTF8AndSize(text, &length);
    *out = (nj_string){bytes, (size_t)length};
    if (bytes || !PyErr_ExceptionMatches(PyExc_UnicodeEncodeError)) return bytes;
    PyErr_Clear();
    PyObject *escaped = PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape");
    if (escaped) *out = (nj_string){PyBytes_AS_STRING(escaped), (size_t)PyBytes_GET_SIZE(escaped)};
    return keep(kept, escaped);
}

static bool integer_from_python(PyObject *value, nj_datum *out)
{
    int overflow = 0;
    *out = nj_integer(PyLong_AsLongLongAndOverflow(value, &overflow));
    if (overflow > 0) *out = nj_unsigned(PyLong_AsUnsignedLongLong(value));
    if (overflow >= 0 && (out->integer != -1 || !PyErr_Occurred())) return true;
    PyErr_SetString(PyExc_OverflowError, "an integer does not fit in 64 bits");
    return false;
}

static nj_datum interval_of(PyObject *delta)
{
    return (nj_datum){.type = NJ_TYPE_INTERVAL,
                      .interval = {0, PyDateTime_DELTA_GET_DAYS(delta),
                                   PyDateTime_DELTA_GET_SECONDS(delta) * INT64_C(1000000) +
                                       PyDateTime_DELTA_GET_MICROSECONDS(delta)}};
}

static bool time_from_python(PyObject *value, bool is_date, nj_datum *out)
{
    PyObject *delta = PyNumber_Subtract(value, is_date ? first_day : first_instant);
    if (!delta) return false;
    const nj_datum since = interval_of(delta);
    *out = (nj_datum){.type = is_date ? NJ_TYPE_DATE : NJ_TYPE_TIMESTAMP,
                      .integer = is_date ? since.interval.days
                                         : since.interval.days * MICROSECONDS_PER_DAY + since.interval.microseconds};
    Py_DECREF(delta);
    return true;
}

static bool record_from_python(const char *branch, PyObject *fields, PyObject **kept, nj_datum *out)
{
    const Py_ssize_t count = PyTuple_GET_SIZE(fields);
    PyObject *room = PyByteArray_FromStringAndSize(NULL, count * (Py_ssize_t)sizeof *out);
    if (!keep(kept, room) || Py_EnterRecursiveCall(" in a record")) return false;
    nj_datum *datums = (nj_datum *)PyByteArray_AS_STRING(room);
    bool ok = true;
    for (Py_ssize_t i = 0; ok && i < count; i++) ok = datum_from_python(PyTuple_GET_ITEM(fields, i), kept, &datums[i]);
    Py_LeaveRecursiveCall();
    *out = nj_record(branch, datums, (unsigned)count);
    return ok;
}

static bool other_from_python(PyObject *value, PyObject **kept, nj_datum *out)
{
    const char *branch = NULL;
    PyObject *fields = NULL;
    if (Py_IS_TYPE(value, (PyTypeObject *)parts.variant))
        return PyArg_ParseTuple(value, "sO!:Variant", &branch, &PyTuple_Type, &fields) &&
               record_from_python(branch, fields, kept, out);
    if (Py_IS_TYPE(value, (PyTypeObject *)parts.months)) {
        *out = (nj_datum){.type = NJ_TYPE_INTERVAL, .interval = {0}};
        return PyArg_ParseTuple(value, "i:Months", &out->interval.months);
    }
    PyObject *decimal = PyObject_CallOneArg(parts.decimal_parts, value);
    if (decimal == Py_None) {
        Py_DECREF(decimal);
        PyObject *plain = PyObject_CallOneArg(parts.plain, value);
        return keep(kept, plain) && datum_from_python(plain, kept, out);
    }
    long long digits = 0;
    *out = (nj_datum){.type = NJ_TYPE_DECIMAL};
    const bool ok = decimal && PyArg_ParseTuple(decimal, "LI", &digits, &out->count);
    out->integer = digits;
    Py_XDECREF(decimal);
    return ok;
}

bool datum_from_python(PyObject *value, PyObject **kept, nj_datum *out)
{
    if (PyLong_CheckExact(value)) return integer_from_python(value, out);
    if (PyUnicode_CheckExact(value)) {
        *out = (nj_datum){.type = NJ_TYPE_TEXT};
        return text_from_python(value, kept, &out->text);
    }
    if (PyTuple_CheckExact(value)) return record_from_python(NULL, value, kept, out);
    if (PyDate_CheckExact(value) || (PyDateTime_CheckExact(value) && PyDateTime_DATE_GET_TZINFO(value) == Py_None))
        return time_from_python(value, PyDate_CheckExact(value), out);
    if (PyFloat_CheckExact(value))
        *out = nj_float(PyFloat_AS_DOUBLE(value));
    else if (value == Py_None || value == Py_Ellipsis)
        *out = (nj_datum){.type = value == Py_None ? NJ_TYPE_NULL : NJ_TYPE_ANY};
    else if (PyBool_Check(value))
        *out = (nj_datum){.type = NJ_TYPE_BOOLEAN, .integer = value == Py_True};
    else if (PyDelta_CheckExact(value))
        *out = interval_of(value);
    else
        return other_from_python(value, kept, out);
    return true;
}

PyObject *row_as_tuple(PyObject *row)
{
    if (PyUnicode_Check(row) || PyBytes_Check(row) || PyDict_Check(row) || !PySequence_Check(row))
        return PyErr_Format(PyExc_TypeError, "expected a sequence of values, such as a tuple, and not %s",
                            Py_TYPE(row)->tp_name);
    return PySequence_Tuple(row);
}

bool row_init(given_row *row, PyObject *values)
{
    row->datums = row->few;
    row->kept = NULL;
    if (!(row->values = row_as_tuple(values))) return false;
    row->count = (unsigned)PyTuple_GET_SIZE(row->values);
    if (row->count > Py_ARRAY_LENGTH(row->few) && !(row->datums = PyMem_New(nj_datum, row->count)))
        return PyErr_NoMemory();
    for (unsigned i = 0; i < row->count; i++)
        if (!datum_from_python(PyTuple_GET_ITEM(row->values, i), &row->kept, &row->datums[i])) return false;
    return true;
}

void row_clear(given_row *row)
{
    if (row->datums != row->few) PyMem_Free(row->datums);
    Py_XDECREF(row->values);
    Py_XDECREF(row->kept);
}

/* ---- From the library ---- */

PyObject *text_to_python(const char *bytes, size_t length)
{
    return PyUnicode_DecodeUTF8(bytes, (Py_ssize_t)length, "surrogateescape");
}

static PyObject *delta_to_python(int64_t days, int64_t microseconds)
{
    return PyDelta_FromDSU((int)(days + microseconds / MICROSECONDS_PER_DAY),
                           (int)(microseconds % MICROSECONDS_PER_DAY / 1000000), (int)(microseconds % 1000000));
}

static PyObject *time_to_python(PyObject *origin, int64_t days, int64_t microseconds)
{
    PyObject *delta = delta_to_python(days, microseconds), *time = delta ? PyNumber_Add(origin, delta) : NULL;
    Py_XDECREF(delta);
    return time;
}

static PyObject *datum_to_python(const nj_db *db, const nj_datum *datum);

static PyObject *record_to_python(const nj_db *db, const nj_datum *record)
{
    if (nj_is_nil(record)) Py_RETURN_NONE;
    if (Py_EnterRecursiveCall(" in a record")) return NULL;
    PyObject *fields = PyTuple_New(record->count);
    for (unsigned i = 0; fields && i < record->count; i++) {
        const nj_datum field = nj_get_field(db, record, i);
        PyObject *value = datum_to_python(db, &field);
        PyTuple_SET_ITEM(fields, i, value);
        if (!value) Py_CLEAR(fields);
    }
    Py_LeaveRecursiveCall();
    if (fields) PyObject_GC_UnTrack(fields); /* as for a row */
    return fields && record->record.branch ? PyObject_CallFunction(parts.variant, "sN", record->record.branch, fields)
                                           : fields;
}

static PyObject *datum_to_python(const nj_db *db, const nj_datum *datum)
{
    switch (datum->type) {
    case NJ_TYPE_INTEGER: return PyLong_FromLongLong(datum->integer);
    case NJ_TYPE_UNSIGNED: return PyLong_FromUnsignedLongLong(datum->natural);
    case NJ_TYPE_FLOAT: return PyFloat_FromDouble(datum->real);
    case NJ_TYPE_TEXT: return text_to_python(datum->text.bytes, datum->text.length);
    case NJ_TYPE_RECORD: return record_to_python(db, datum);
    case NJ_TYPE_BOOLEAN: return PyBool_FromLong(datum->integer != 0);
    case NJ_TYPE_DECIMAL:
        return PyObject_CallFunction(parts.make_decimal, "LI", (long long)datum->integer, datum->count);
    case NJ_TYPE_DATE: return time_to_python(first_day, datum->integer, 0);
    case NJ_TYPE_TIMESTAMP: return time_to_python(first_instant, 0, datum->integer);
    case NJ_TYPE_INTERVAL:
        if (datum->interval.months) return PyObject_CallFunction(parts.months, "i", datum->interval.months);
        return delta_to_python(datum->interval.days, datum->interval.microseconds);
    default: Py_RETURN_NONE;
    }
}

PyObject *row_to_python(const nj_db *db, const nj_datum *row, unsigned count)
{
    PyObject *tuple = PyTuple_New(count);
    for (unsigned i = 0; tuple && i < count; i++) {
        PyObject *value = datum_to_python(db, &row[i]);
        PyTuple_SET_ITEM(tuple, i, value);
        if (!value) Py_CLEAR(tuple);
    }
    if (tuple) PyObject_GC_UnTrack(tuple); /* it can be part of no cycle, so spare the collector a look */
    return tuple;
}

PyObject *rows_to_python(const nj_db *db, nj_cursor *cursor, uint64_t most)
{
    enum { ROWS_BETWEEN_SIGNALS = 1 << 14 };
    unsigned width = 0;
    nj_cursor_columns(cursor, &width);
    PyObject *list = PyList_New(0);
    const nj_datum *row = NULL;
    for (uint64_t count = 1; list && count <= most && (row = nj_next_row(cursor)); count++) {
        PyObject *tuple = row_to_python(db, row, width);
        if (!tuple || PyList_Append(list, tuple) || (count % ROWS_BETWEEN_SIGNALS == 0 && PyErr_CheckSignals()))
            Py_CLEAR(list);
        Py_XDECREF(tuple);
    }
    return list;
}

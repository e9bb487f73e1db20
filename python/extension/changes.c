/* Changes to a relation's rows: one, many, or an Arrow stream's. */
#include "extension.h"

static nj_status change_row(nj_db *db, const char *name, const given_row *old_row, const given_row *new_row)
{
    if (!old_row->values) return nj_insert(db, name, new_row->datums, new_row->count);
    if (!new_row->values) return nj_delete(db, name, old_row->datums, old_row->count);
    return nj_update(db, name, old_row->datums, new_row->datums, new_row->count);
}

PyObject *database_change_row(database *self, PyObject *arguments)
{
    const char *name = NULL;
    PyObject *old_values = NULL, *new_values = NULL;
    if (!PyArg_ParseTuple(arguments, "sOO", &name, &old_values, &new_values)) return NULL;
    given_row old_row = {0}, new_row = {0};
    const bool has_old = old_values != Py_None, has_new = new_values != Py_None || !has_old;
    bool ok = (!has_old || row_init(&old_row, old_values)) && (!has_new || row_init(&new_row, new_values));
    if (ok && has_old && has_new && old_row.count != new_row.count)
        ok = refuse("the old and the new row differ in length");
    ok = ok && CALL(self, change_row(self->db, name, &old_row, &new_row));
    row_clear(&old_row);
    row_clear(&new_row);
    return none_if(ok);
}

/* Puts each row's tuple in the list, whose datums borrow from it. */
static bool fill_columns(PyObject *rows, size_t width, nj_datum *cells, PyObject **kept)
{
    const Py_ssize_t count = PyList_GET_SIZE(rows);
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *row = row_as_tuple(PyList_GET_ITEM(rows, i));
        if (!row || PyList_SetItem(rows, i, row)) return false;
        if ((size_t)PyTuple_GET_SIZE(row) != width)
            return PyErr_Format(PyExc_ValueError, "row %zd has %zd values, and not %zu", i, PyTuple_GET_SIZE(row),
                                width);
        for (size_t column = 0; column < width; column++)
            if (!datum_from_python(PyTuple_GET_ITEM(row, column), kept, &cells[column * (size_t)count + (size_t)i]))
                return false;
    }
    return true;
}

/* The library is fastest on plain arrays, so a column of one type becomes one, in place. */
static nj_vector pack(nj_datum *datums, size_t count)
{
    const nj_data_type type = count ? datums[0].type : NJ_TYPE_ANY;
    bool is_plain = type >= NJ_TYPE_INTEGER && type <= NJ_TYPE_TEXT;
    for (size_t i = 0; is_plain && i < count; i++) is_plain = datums[i].type == type;
    const size_t bytes = type == NJ_TYPE_TEXT ? sizeof(nj_string) : sizeof(int64_t);
    for (size_t i = 0; is_plain && i < count; i++) memmove((char *)datums + i * bytes, &datums[i].text, bytes);
    return (nj_vector){.type = is_plain ? type : NJ_TYPE_ANY, .values = datums};
}

PyObject *database_change_rows(database *self, PyObject *arguments)
{
    const char *name = NULL;
    int change = 0;
    unsigned width = 0;
    PyObject *given = NULL, *kept = NULL;
    if (!PyArg_ParseTuple(arguments, "siOI", &name, &change, &given, &width)) return NULL;
    PyObject *rows = PySequence_List(given); /* which no other thread can change */
    if (!rows) return NULL;
    const size_t count = (size_t)PyList_GET_SIZE(rows);
    nj_datum *cells = PyMem_Calloc(count, width * sizeof *cells);
    nj_vector *columns = PyMem_Calloc(width, sizeof *columns);
    bool ok = (cells && columns) || PyErr_NoMemory();
    ok = ok && cells && columns && fill_columns(rows, width, cells, &kept);
    for (unsigned i = 0; ok && i < width; i++) columns[i] = pack(cells + i * count, count);
    ok = ok && CALL(self, nj_change_columns(self->db, name, (nj_change)change, columns, width, count));
    PyMem_Free(cells);
    PyMem_Free(columns);
    Py_XDECREF(kept);
    Py_DECREF(rows);
    return none_if(ok);
}

PyObject *database_change_from_arrow(database *self, PyObject *arguments)
{
    const char *name = NULL;
    int change = 0, creates = 0;
    PyObject *capsule = NULL;
    if (!PyArg_ParseTuple(arguments, "siO|p", &name, &change, &capsule, &creates)) return NULL;
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, ARROW_STREAM_CAPSULE);
    return none_if(stream && CALL(self, creates ? nj_create_table_from_arrow(self->db, name, stream)
                                                : nj_change_from_arrow(self->db, name, (nj_change)change, stream)));
}

/* Cursors and prepared queries. Each keeps its database's object alive, and may be freed after that is closed. */
#include "extension.h"

typedef struct handle {
    PyObject ob_base;
    database *owner;
    const nj_db *db; /* lasts as long as the cursor, even if it is closed */
    nj_cursor *cursor;
    nj_query *query;
} handle;

static PyObject *handle_new(PyTypeObject *type, database *owner, nj_cursor *cursor, nj_query *query)
{
    handle *self = owner->db ? (handle *)type->tp_alloc(type, 0) : (handle *)refuse("the connection is closed");
    if (self) {
        *self = (handle){self->ob_base, (database *)Py_NewRef(owner), owner->db, cursor, query};
    } else {
        nj_close_cursor(cursor);
        nj_close_query(query);
    }
    return (PyObject *)self;
}

static int handle_traverse(handle *self, visitproc visit, void *arg)
{
    Py_VISIT(self->owner);
    return 0;
}

static void handle_free(handle *self)
{
    PyObject_GC_UnTrack(self);
    if (!self->owner->is_lost) {
        nj_close_cursor(self->cursor);
        nj_close_query(self->query);
    }
    Py_DECREF(self->owner);
    Py_TYPE(self)->tp_free(self);
}

/* ---- Rows ---- */

PyObject *rows_new(database *owner, nj_cursor *cursor)
{
    return handle_new(&rows_type, owner, cursor, NULL);
}

static PyObject *rows_next(handle *self)
{
    unsigned width = 0;
    nj_cursor_columns(self->cursor, &width);
    const nj_datum *row = nj_next_row(self->cursor);
    return row ? row_to_python(self->db, row, width) : NULL;
}

static PyObject *rows_fetch(handle *self, PyObject *most)
{
    const long long count = PyLong_AsLongLong(most);
    return count == -1 && PyErr_Occurred() ? NULL : rows_to_python(self->db, self->cursor, (uint64_t)count);
}

static PyObject *rows_size(handle *self, PyObject *nothing)
{
    (void)nothing;
    return PyLong_FromUnsignedLongLong(nj_cursor_size(self->cursor));
}

static PyObject *rows_columns(handle *self, PyObject *nothing)
{
    (void)nothing;
    unsigned count = 0;
    const nj_column *columns = nj_cursor_columns(self->cursor, &count);
    PyObject *list = PyList_New(count);
    for (unsigned i = 0; list && i < count; i++) {
        const nj_column *c = &columns[i];
        PyObject *column = Py_BuildValue("NsN", text_to_python(c->name, strlen(c->name)), c->type_name,
                                         PyBool_FromLong(c->is_nullable));
        PyList_SET_ITEM(list, i, column);
        if (!column) Py_CLEAR(list);
    }
    return list;
}

static PyObject *rows_copy(handle *self, PyObject *nothing)
{
    (void)nothing;
    nj_cursor *copy = NULL;
    if (CALL(self->owner, nj_copy_cursor(self->cursor, &copy))) return rows_new(self->owner, copy);
    nj_close_cursor(copy);
    return NULL;
}

static void free_stream(PyObject *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, ARROW_STREAM_CAPSULE);
    if (stream->release) stream->release(stream);
    PyMem_Free(stream);
}

static PyObject *rows_to_arrow(handle *self, PyObject *nothing)
{
    (void)nothing;
    struct ArrowArrayStream *stream = PyMem_Calloc(1, sizeof *stream);
    PyObject *capsule = stream ? PyCapsule_New(stream, ARROW_STREAM_CAPSULE, free_stream) : PyErr_NoMemory();
    if (!capsule) PyMem_Free(stream);
    if (capsule && !CALL(self->owner, nj_cursor_to_arrow(self->cursor, stream))) Py_CLEAR(capsule);
    return capsule;
}

static PyMethodDef rows_methods[] = {METHOD(rows, fetch, METH_O),         METHOD(rows, size, METH_NOARGS),
                                     METHOD(rows, columns, METH_NOARGS),  METHOD(rows, copy, METH_NOARGS),
                                     METHOD(rows, to_arrow, METH_NOARGS), {0}};

PyTypeObject rows_type = {.ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "natterjack._engine.Rows",
                          .tp_basicsize = sizeof(handle),
                          .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
                          .tp_dealloc = (destructor)handle_free,
                          .tp_traverse = (traverseproc)handle_traverse,
                          .tp_iter = PyObject_SelfIter,
                          .tp_iternext = (iternextfunc)rows_next,
                          .tp_methods = rows_methods};

/* ---- Queries ---- */

PyObject *query_new(database *owner, nj_query *query)
{
    return handle_new(&query_type, owner, NULL, query);
}

static bool run_once(handle *self, PyObject *parameters, nj_cursor **out)
{
    given_row row;
    const bool ok =
        row_init(&row, parameters) && CALL(self->owner, nj_run_query(self->query, row.datums, row.count, out));
    row_clear(&row);
    return ok;
}

static PyObject *query_run(handle *self, PyObject *parameters)
{
    nj_cursor *cursor = NULL;
    if (run_once(self, parameters, &cursor))
        return cursor ? rows_new(self->owner, cursor) : PyLong_FromLongLong(nj_changed_row_count(self->query));
    nj_close_cursor(cursor);
    return NULL;
}

static PyObject *query_run_each(handle *self, PyObject *all_parameters)
{
    PyObject *iterator = PyObject_GetIter(all_parameters), *parameters = NULL;
    long long total = 0;
    for (bool ok = iterator; ok && (parameters = PyIter_Next(iterator));) {
        nj_cursor *cursor = NULL;
        ok = run_once(self, parameters, &cursor) && PyErr_CheckSignals() == 0;
        Py_DECREF(parameters);
        nj_close_cursor(cursor);
        if (ok && cursor) ok = refuse("executemany is for statements that give no rows");
        const int64_t count = nj_changed_row_count(self->query);
        total = count < 0 ? -1 : total + count;
    }
    Py_XDECREF(iterator);
    return PyErr_Occurred() ? NULL : PyLong_FromLongLong(total);
}

static PyMethodDef query_methods[] = {METHOD(query, run, METH_O), METHOD(query, run_each, METH_O), {0}};

PyTypeObject query_type = {.ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "natterjack._engine.Query",
                           .tp_basicsize = sizeof(handle),
                           .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
                           .tp_dealloc = (destructor)handle_free,
                           .tp_traverse = (traverseproc)handle_traverse,
                           .tp_methods = query_methods};

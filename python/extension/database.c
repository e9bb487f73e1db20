/* A database: its life, transactions, rules and reads. Paths come as bytes. */
#include "extension.h"

static PyObject *database_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    (void)keywords;
    nj_options options = {0};
    unsigned long long limit = 0;
    if (!PyArg_ParseTuple(arguments, "IKI", &options.thread_count, &limit, &options.word_bits)) return NULL;
    options.memory_limit_bytes = limit;
    database *self = (database *)type->tp_alloc(type, 0);
    if (!self) return NULL;
    call_set_options(self, &options);
    const nj_status rc = nj_open(&options, &self->db);
    const bool ok = (self->db || PyErr_NoMemory()) && (self->callbacks = PyDict_New()) &&
                    (self->warnings = PyList_New(0)) && CALL(self, rc);
    if (!ok) Py_CLEAR(self);
    return (PyObject *)self;
}

static void close_library(database *self)
{
    nj_db *db = self->db;
    self->db = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    nj_close(db);
    PyEval_RestoreThread(thread);
}

static int database_traverse(database *self, visitproc visit, void *arg)
{
    Py_VISIT(self->callbacks); /* which breaks a cycle by emptying itself */
    return 0;
}

static void database_free(database *self)
{
    PyObject_GC_UnTrack(self);
    close_library(self);
    Py_XDECREF(self->callbacks);
    Py_XDECREF(self->warnings);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *database_close(database *self, PyObject *nothing)
{
    (void)nothing;
    if (self->call_count) return refuse("the connection cannot be closed while a call on it is under way");
    close_library(self);
    PyDict_Clear(self->callbacks);
    Py_RETURN_NONE;
}

static PyObject *database_after_fork(database *self, PyObject *nothing)
{
    (void)nothing;
    self->call_count = call_count_of_thread(self);
    if (self->db && !nj_after_fork(self->db)) {
        self->db = NULL;
        self->is_lost = true;
    }
    Py_RETURN_NONE;
}

static PyObject *database_interrupt(database *self, PyObject *nothing)
{
    (void)nothing;
    if (self->db && self->call_count) nj_interrupt(self->db);
    Py_RETURN_NONE;
}

static PyObject *database_is_open(database *self, PyObject *nothing)
{
    (void)nothing;
    return PyBool_FromLong(self->db != NULL);
}

static PyObject *database_memory_used(database *self, PyObject *nothing)
{
    (void)nothing;
    return PyLong_FromSize_t(self->db ? nj_get_progress(self->db).memory_bytes : 0);
}

static PyObject *database_attach(database *self, PyObject *arguments)
{
    const char *path = NULL;
    return none_if(PyArg_ParseTuple(arguments, "y", &path) && CALL(self, nj_attach_file(self->db, path)));
}

static PyObject *database_save(database *self, PyObject *arguments)
{
    const char *path = NULL;
    return none_if(PyArg_ParseTuple(arguments, "|y", &path) && CALL(self, nj_save(self->db, path)));
}

/* ---- Transactions ---- */

static PyObject *database_begin(database *self, PyObject *nothing)
{
    (void)nothing;
    return none_if(CALL(self, nj_begin(self->db)));
}

static PyObject *database_commit(database *self, PyObject *nothing)
{
    (void)nothing;
    return none_if(CALL(self, nj_in_transaction(self->db) ? nj_commit(self->db) : NJ_OK));
}

static PyObject *database_rollback(database *self, PyObject *nothing)
{
    (void)nothing;
    return none_if(CALL(self, (nj_rollback(self->db), NJ_OK)));
}

static PyObject *database_in_transaction(database *self, PyObject *nothing)
{
    (void)nothing;
    return PyBool_FromLong(self->db && nj_in_transaction(self->db));
}

/* ---- Rules ---- */

static PyObject *database_add_rules(database *self, PyObject *arguments)
{
    const char *text = NULL;
    int language = 0, is_path = 0;
    nj_rule_options options = {.name = "query"};
    nj_rules_id id = 0;
    if (!PyArg_ParseTuple(arguments, "yi|py", &text, &language, &is_path, &options.fact_directory)) return NULL;
    options.language = (nj_language)language;
    if (is_path) options.name = NULL;
    return CALL(self, (is_path ? nj_add_rules_file : nj_add_rules)(self->db, text, &options, &id))
               ? PyLong_FromUnsignedLongLong(id)
               : NULL;
}

static PyObject *database_drop_rules(database *self, PyObject *id)
{
    const nj_rules_id number = PyLong_AsUnsignedLongLong(id);
    return none_if(!PyErr_Occurred() && CALL(self, nj_drop_rules(self->db, number)));
}

static PyObject *database_delete_facts(database *self, PyObject *arguments)
{
    const char *text = NULL;
    int language = 0;
    return none_if(PyArg_ParseTuple(arguments, "yi", &text, &language) &&
                   CALL(self, nj_delete_facts(self->db, text,
                                              &(nj_rule_options){.language = (nj_language)language, .name = "query"})));
}

static PyObject *database_write_outputs(database *self, PyObject *arguments)
{
    const char *directory = NULL;
    return none_if(PyArg_ParseTuple(arguments, "y", &directory) && CALL(self, nj_write_outputs(self->db, directory)));
}

/* ---- Reading ---- */

static PyObject *database_prepare(database *self, PyObject *arguments)
{
    const char *text = NULL;
    int language = 0;
    nj_query *query = NULL;
    if (PyArg_ParseTuple(arguments, "yi", &text, &language) &&
        CALL(self, nj_prepare(self->db, (nj_language)language, text, &query)))
        return query_new(self, query);
    nj_close_query(query);
    return NULL;
}

static PyObject *rows_if(bool ok, database *self, nj_cursor *cursor)
{
    if (!ok) nj_close_cursor(cursor);
    return ok ? rows_new(self, cursor) : NULL;
}

static PyObject *database_select(database *self, PyObject *arguments)
{
    const char *name = NULL;
    PyObject *values = NULL;
    given_row pattern = {0};
    nj_cursor *cursor = NULL;
    const bool ok = PyArg_ParseTuple(arguments, "s|O", &name, &values) && (!values || row_init(&pattern, values)) &&
                    CALL(self, nj_select(self->db, name, pattern.datums, pattern.count, &cursor));
    row_clear(&pattern);
    return rows_if(ok, self, cursor);
}

static PyObject *database_count(database *self, PyObject *arguments)
{
    const char *name = NULL;
    uint64_t count = 0;
    return PyArg_ParseTuple(arguments, "s", &name) && CALL(self, nj_count_rows(self->db, name, &count))
               ? PyLong_FromUnsignedLongLong(count)
               : NULL;
}

static PyObject *database_list_relations(database *self, PyObject *nothing)
{
    (void)nothing;
    nj_cursor *cursor = NULL;
    const bool ok = CALL(self, nj_list_relations(self->db, &cursor));
    return rows_if(ok, self, cursor);
}

static PyObject *database_list_rules(database *self, PyObject *nothing)
{
    (void)nothing;
    nj_cursor *cursor = NULL;
    const bool ok = CALL(self, nj_list_rules(self->db, &cursor));
    return rows_if(ok, self, cursor);
}

static PyMethodDef methods[] = {METHOD(database, close, METH_NOARGS),
                                METHOD(database, after_fork, METH_NOARGS),
                                METHOD(database, interrupt, METH_NOARGS),
                                METHOD(database, is_open, METH_NOARGS),
                                METHOD(database, memory_used, METH_NOARGS),
                                METHOD(database, attach, METH_VARARGS),
                                METHOD(database, save, METH_VARARGS),
                                METHOD(database, begin, METH_NOARGS),
                                METHOD(database, commit, METH_NOARGS),
                                METHOD(database, rollback, METH_NOARGS),
                                METHOD(database, in_transaction, METH_NOARGS),
                                METHOD(database, add_rules, METH_VARARGS),
                                METHOD(database, drop_rules, METH_O),
                                METHOD(database, delete_facts, METH_VARARGS),
                                METHOD(database, write_outputs, METH_VARARGS),
                                METHOD(database, prepare, METH_VARARGS),
                                METHOD(database, select, METH_VARARGS),
                                METHOD(database, count, METH_VARARGS),
                                METHOD(database, list_relations, METH_NOARGS),
                                METHOD(database, list_rules, METH_NOARGS),
                                METHOD(database, change_row, METH_VARARGS),
                                METHOD(database, change_rows, METH_VARARGS),
                                METHOD(database, change_from_arrow, METH_VARARGS),
                                METHOD(database, add_function, METH_VARARGS),
                                METHOD(database, subscribe, METH_VARARGS),
                                METHOD(database, unsubscribe, METH_O),
                                {0}};

PyTypeObject database_type = {.ob_base = PyVarObject_HEAD_INIT(NULL, 0).tp_name = "natterjack._engine.Database",
                              .tp_basicsize = sizeof(database),
                              .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
                              .tp_new = database_new,
                              .tp_dealloc = (destructor)database_free,
                              .tp_traverse = (traverseproc)database_traverse,
                              .tp_methods = methods};

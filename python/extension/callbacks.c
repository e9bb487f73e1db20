/* Python's functions as the library's functions, predicates and subscribers. */
#include "extension.h"

enum { MOST_PARAMETERS = 32 };

typedef struct callback {
    PyObject *callable; /* borrowed from `callbacks` */
    const database *owner;
    nj_data_type parameters[MOST_PARAMETERS], result; /* NJ_TYPE_BOOLEAN takes any value for its truth */
    unsigned parameter_count;
} callback;

/* A tuple of the callable and the memory of `*out`, which is zeroed but for what is given here. */
static PyObject *new_callback(const database *owner, PyObject *callable, callback **out)
{
    PyObject *room = PyByteArray_FromStringAndSize(NULL, sizeof **out);
    if (!room) return NULL;
    *out = (callback *)PyByteArray_AS_STRING(room);
    **out = (callback){.callable = callable, .owner = owner};
    return Py_BuildValue("ON", callable, room);
}

/* ---- Functions ---- */

static PyObject *argument_to_python(nj_functor_host *host, nj_data_type type, nj_value value)
{
    if (type == NJ_TYPE_INTEGER) return PyLong_FromLongLong(value);
    if (type == NJ_TYPE_FLOAT) return PyFloat_FromDouble(host->to_float(value));
    size_t length = 0;
    const char *bytes = host->symbol_text(host, value, &length);
    return text_to_python(bytes, length);
}

static PyObject *apply(const callback *f, nj_functor_host *host, const nj_value *values)
{
    PyObject *arguments[MOST_PARAMETERS], *result = NULL;
    unsigned count = 0;
    while (count < f->parameter_count &&
           (arguments[count] = argument_to_python(host, f->parameters[count], values[count])))
        count++;
    if (count == f->parameter_count) result = PyObject_Vectorcall(f->callable, arguments, count, NULL);
    while (count) Py_DECREF(arguments[--count]);
    return result;
}

/* Leaves an exception set if the result is of the wrong type. */
static nj_status result_from_python(const callback *f, nj_functor_host *host, PyObject *result, nj_value *out)
{
    PyObject *kept = NULL;
    nj_string text;
    nj_status rc = NJ_OK;
    if (f->result == NJ_TYPE_BOOLEAN)
        *out = PyObject_IsTrue(result);
    else if (f->result == NJ_TYPE_INTEGER)
        *out = PyLong_AsLongLong(result);
    else if (f->result == NJ_TYPE_FLOAT)
        *out = host->from_float(PyFloat_AsDouble(result));
    else if (!PyUnicode_Check(result))
        PyErr_Format(PyExc_TypeError, "%R must return str, not %s", f->callable, Py_TYPE(result)->tp_name);
    else if (text_from_python(result, &kept, &text))
        rc = host->intern_symbol(host, text.bytes, text.length, out);
    Py_XDECREF(kept);
    return rc;
}

static nj_status call_function(void *user, nj_functor_host *host, const nj_value *arguments, nj_value *out)
{
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = apply(user, host, arguments);
    nj_status rc = result ? result_from_python(user, host, result, out) : NJ_OK;
    if (PyErr_Occurred()) rc = call_keep_failure();
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return rc;
}

static nj_status call_predicate(void *user, nj_functor_host *host, const nj_value *terms, bool *holds)
{
    nj_value truth = 0;
    const nj_status rc = call_function(user, host, terms, &truth);
    *holds = truth != 0;
    return rc;
}

static nj_status add(nj_db *db, const char *name, callback *f, uint64_t version, bool is_relation)
{
    if (is_relation)
        return nj_add_logic_relation(db,
                                     &(nj_user_relation){name, f->parameters, f->parameter_count,
                                                         .validate = call_predicate, .user = f, .version = version});
    const nj_data_type result = f->result == NJ_TYPE_BOOLEAN ? NJ_TYPE_INTEGER : f->result;
    return nj_add_function(
        db, &(nj_user_function){name, f->parameters, f->parameter_count, result, call_function, f, version});
}

PyObject *database_add_function(database *self, PyObject *arguments)
{
    const char *name = NULL, *types = NULL;
    PyObject *callable = NULL;
    Py_ssize_t count = 0;
    int result = 0, is_relation = 0;
    unsigned long long version = 0;
    if (!PyArg_ParseTuple(arguments, "sOy#iKp", &name, &callable, &types, &count, &result, &version, &is_relation))
        return NULL;
    if (count > MOST_PARAMETERS) return refuse("a function has at most 32 parameters");
    callback *f = NULL;
    PyObject *holder = new_callback(self, callable, &f), *key = holder ? PyUnicode_FromFormat("%p", f) : NULL;
    bool ok = key && PyDict_SetItem(self->callbacks, key, holder) == 0;
    if (ok) {
        f->result = (nj_data_type)result;
        for (; f->parameter_count < count; f->parameter_count++)
            f->parameters[f->parameter_count] = (nj_data_type)types[f->parameter_count];
        ok = CALL(self, add(self->db, name, f, version, is_relation));
    }
    Py_XDECREF(key);
    Py_XDECREF(holder);
    return none_if(ok);
}

/* ---- Subscribers ---- */

static void call_subscriber(void *user, nj_cursor *added, nj_cursor *removed)
{
    const PyGILState_STATE gil = PyGILState_Ensure();
    const callback *f = user;
    const nj_db *db = f->owner->db;
    PyObject *callable = Py_NewRef(f->callable); /* it may end its own subscription, which frees `f` */
    PyObject *gained = rows_to_python(db, added, UINT64_MAX),
             *lost = gained ? rows_to_python(db, removed, UINT64_MAX) : NULL;
    PyObject *result = lost ? PyObject_CallFunctionObjArgs(callable, gained, lost, NULL) : NULL;
    if (!result) call_keep_raised();
    Py_XDECREF(result);
    Py_XDECREF(lost);
    Py_XDECREF(gained);
    Py_DECREF(callable);
    PyGILState_Release(gil);
}

PyObject *database_subscribe(database *self, PyObject *arguments)
{
    const char *name = NULL;
    PyObject *callable = NULL;
    if (!PyArg_ParseTuple(arguments, "sO", &name, &callable)) return NULL;
    callback *f = NULL;
    uint64_t id = 0;
    PyObject *holder = new_callback(self, callable, &f), *key = NULL;
    const bool ok = holder && CALL(self, nj_subscribe(self->db, name, call_subscriber, f, &id)) &&
                    (key = PyLong_FromUnsignedLongLong(id)) && PyDict_SetItem(self->callbacks, key, holder) == 0;
    if (!ok) Py_CLEAR(key);
    if (ok || !id) Py_XDECREF(holder); /* or else the library points to it, and nothing else does */
    return key;
}

PyObject *database_unsubscribe(database *self, PyObject *id)
{
    const uint64_t number = PyLong_AsUnsignedLongLong(id);
    return none_if(!PyErr_Occurred() && CALL(self, nj_unsubscribe(self->db, number)) &&
                   PyDict_DelItem(self->callbacks, id) == 0);
}

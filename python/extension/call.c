/* The frame of a call into the library: the GIL, Ctrl-C, errors and warnings. */
#include "extension.h"

/* Functions and subscribers run on the thread that made the call. */
static _Thread_local call *current;

PyObject *refuse(const char *message)
{
    PyObject *error = PyObject_CallFunction(parts.misuse, "s", message);
    if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

static PyObject *take_exception(void)
{
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (traceback) PyException_SetTraceback(value, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return value;
}

void call_keep_raised(void)
{
    PyObject *exception = take_exception();
    if (current->raised)
        Py_DECREF(exception);
    else
        current->raised = exception;
}

nj_status call_keep_failure(void)
{
    if (!PyErr_ExceptionMatches(PyExc_Exception)) {
        call_keep_raised();
        return NJ_INTERRUPTED;
    }
    Py_XSETREF(current->failure, take_exception());
    return NJ_INVALID;
}

size_t call_count_of_thread(const database *owner)
{
    size_t count = 0;
    for (const call *c = current; c; c = c->outer) count += c->owner == owner;
    return count;
}

/* The fields of an errors.Diagnostic. */
static PyObject *describe(const nj_diagnostic *d)
{
    return Py_BuildValue("isyyyKIyII", (int)d->status, d->code ? d->code : "", d->message, d->hint, d->file,
                         (unsigned long long)d->line, d->column, d->excerpt, d->mark_start, d->mark_length);
}

bool call_begin(call *c, database *owner)
{
    if (!owner->db)
        return refuse(owner->is_lost ? "another thread was using the connection when this process was forked"
                                     : "the connection is closed");
    owner->call_count++;
    *c = (call){owner, current, PyEval_SaveThread(), NULL, NULL};
    current = c;
    return true;
}

static bool give_warnings(database *owner)
{
    while (PyList_GET_SIZE(owner->warnings)) {
        PyObject *warning = PyObject_CallMethod(owner->warnings, "pop", "i", 0);
        PyObject *result = warning ? PyObject_CallOneArg(parts.warn, warning) : NULL;
        Py_XDECREF(warning);
        if (!result) return false;
        Py_DECREF(result);
    }
    return true;
}

bool call_end(call *c, nj_status rc)
{
    PyEval_RestoreThread(c->thread);
    current = c->outer;
    c->owner->call_count--;
    if (rc != NJ_OK && !c->raised) {
        PyObject *diagnostic = describe(nj_last_error(c->owner->db));
        c->raised = diagnostic ? PyObject_CallFunctionObjArgs(parts.make_error, diagnostic, c->failure, NULL) : NULL;
        if (!c->raised) c->raised = take_exception();
        Py_XDECREF(diagnostic);
    }
    Py_XDECREF(c->failure);
    const bool has_warned = give_warnings(c->owner);
    if (!c->raised) return has_warned;
    PyErr_Clear();
    PyErr_SetObject((PyObject *)Py_TYPE(c->raised), c->raised);
    Py_DECREF(c->raised);
    return false;
}

static bool handle_signals(void *user, const nj_progress *progress)
{
    (void)user, (void)progress;
    const PyGILState_STATE gil = PyGILState_Ensure();
    const bool goes_on = PyErr_CheckSignals() == 0;
    if (!goes_on) call_keep_raised();
    PyGILState_Release(gil);
    return goes_on;
}

/* A handler of warnings may use the database, so they wait for the call to end. */
static void note_warning(void *user, const nj_diagnostic *warning)
{
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *diagnostic = describe(warning);
    if (!diagnostic || PyList_Append(((database *)user)->warnings, diagnostic)) PyErr_WriteUnraisable(NULL);
    Py_XDECREF(diagnostic);
    PyGILState_Release(gil);
}

static void print(void *user, const char *bytes, size_t length)
{
    (void)user;
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *text = text_to_python(bytes, length);
    if (text)
        PySys_FormatStdout("%U", text);
    else
        PyErr_WriteUnraisable(NULL);
    Py_XDECREF(text);
    PyGILState_Release(gil);
}

void call_set_options(database *owner, nj_options *options)
{
    options->progress = handle_signals;
    options->warn = note_warning;
    options->warn_user = owner;
    options->output = options->bindings = (nj_printer){.print = print};
    options->calls_on_one_thread = true;
}

/* natterjack._engine: the C library as Python objects, with no conveniences; _engine.pyi lists what it offers.
 *
 * Every call that takes the database's turn is made without the GIL, since the thread that has the turn may need it. */
#ifndef NATTERJACK_EXTENSION_H
#define NATTERJACK_EXTENSION_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <natterjack.h>

/* ---- module.c ---- */

/* What the package defines in Python. */
typedef struct python_parts {
    PyObject *plain, *decimal_parts, *make_decimal, *variant, *months, *make_error, *misuse, *warn;
} python_parts;

extern python_parts parts;

/* ---- database.c ---- */

typedef struct database {
    PyObject ob_base;
    nj_db *db;           /* NULL once it is closed */
    bool is_lost;        /* in a fork */
    size_t call_count;   /* under way, on any thread */
    PyObject *callbacks; /* a dict that keeps alive what the library points to */
    PyObject *warnings;  /* a list of those that the calls under way have yet to give */
} database;

extern PyTypeObject database_type;

/* ---- call.c ---- */

typedef struct call {
    database *owner;
    struct call *outer;
    PyThreadState *thread;
    PyObject *raised;  /* by a signal handler or a subscriber: it is raised whatever the library returns */
    PyObject *failure; /* a function's last exception, which counts only if the library then misses a result */
} call;

/* The first releases the GIL and the second takes it back. Both return false with an exception set; after the first
 * there is then nothing to end. */
bool call_begin(call *c, database *owner);
bool call_end(call *c, nj_status rc);

/* Evaluates a status without the GIL, and says whether that succeeded. */
#define CALL(owner, status)                                        \
    __extension__({                                                \
        call call_;                                                \
        call_begin(&call_, (owner)) && call_end(&call_, (status)); \
    })

/* How many calls this thread has under way on the database. */
size_t call_count_of_thread(const database *owner);

/* Each takes the exception that is set into this thread's call. The second returns what to tell the library. */
void call_keep_raised(void);
nj_status call_keep_failure(void);

/* Sets the callbacks through which the library reports. */
void call_set_options(database *owner, nj_options *options);

/* Raises a ProgrammingError, and returns NULL. */
PyObject *refuse(const char *message);

/* ---- values.c ---- */

bool values_init(void);

/* Surrogates stand for bytes that are not UTF-8, as in file names. */
PyObject *text_to_python(const char *bytes, size_t length);

/* A datum may borrow from its object, and from what is added to the list `*kept`, which is made when it is first
 * needed. */
bool text_from_python(PyObject *text, PyObject **kept, nj_string *out);
bool datum_from_python(PyObject *value, PyObject **kept, nj_datum *out);

/* The values of a row as a new tuple. A text is refused, lest its letters pass for them. */
PyObject *row_as_tuple(PyObject *row);

/* A row on its way to the library. Clear it whether or not row_init succeeds. */
typedef struct given_row {
    nj_datum *datums, few[16];
    unsigned count;
    PyObject *values, *kept;
} given_row;

bool row_init(given_row *row, PyObject *values);
void row_clear(given_row *row);

/* Up to `most` more of the cursor's rows, as a list of tuples. */
PyObject *rows_to_python(const nj_db *db, nj_cursor *cursor, uint64_t most);
PyObject *row_to_python(const nj_db *db, const nj_datum *row, unsigned count);

/* ---- handles.c ---- */

extern PyTypeObject rows_type, query_type;

/* Both take what they are given, even on failure. */
PyObject *rows_new(database *owner, nj_cursor *cursor);
PyObject *query_new(database *owner, nj_query *query);

/* ---- changes.c and callbacks.c: methods of a database ---- */

PyObject *database_change_row(database *self, PyObject *arguments);
PyObject *database_change_rows(database *self, PyObject *arguments);
PyObject *database_change_from_arrow(database *self, PyObject *arguments);
PyObject *database_add_function(database *self, PyObject *arguments);
PyObject *database_subscribe(database *self, PyObject *arguments);
PyObject *database_unsubscribe(database *self, PyObject *id);

#define ARROW_STREAM_CAPSULE "arrow_array_stream"

#define METHOD(type, name, flags)                        \
    {                                                    \
#name, (PyCFunction)type##_##name, (flags), NULL \
    }

static inline PyObject *none_if(bool ok)
{
    return ok ? Py_NewRef(Py_None) : NULL;
}

#endif

#include "extension.h"

python_parts parts;

static PyObject *module_statement_length(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *text = NULL;
    Py_ssize_t start = 0;
    int language = 0;
    if (!PyArg_ParseTuple(arguments, "Sni", &text, &start, &language)) return NULL;
    if (start < 0 || start > PyBytes_GET_SIZE(text))
        return PyErr_Format(PyExc_IndexError, "the start is outside the text");
    return PyLong_FromSize_t(nj_statement_length(PyBytes_AS_STRING(text) + start, (nj_language)language));
}

static PyObject *module_usual_memory_limit(PyObject *module, PyObject *nothing)
{
    (void)module, (void)nothing;
    return PyLong_FromSize_t(nj_usual_memory_limit());
}

static bool import_part(const char *module_name, const char *name, PyObject **out)
{
    PyObject *module = PyImport_ImportModule(module_name);
    *out = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return *out;
}

static bool import_parts(void)
{
    const char *values = "natterjack.values", *errors = "natterjack.errors";
    return import_part(values, "plain", &parts.plain) && import_part(values, "decimal_parts", &parts.decimal_parts) &&
           import_part(values, "make_decimal", &parts.make_decimal) && import_part(values, "Variant", &parts.variant) &&
           import_part(values, "Months", &parts.months) && import_part(errors, "make_error", &parts.make_error) &&
           import_part(errors, "misuse", &parts.misuse) && import_part(errors, "warn", &parts.warn);
}

static PyMethodDef functions[] = {
    METHOD(module, statement_length, METH_VARARGS), METHOD(module, usual_memory_limit, METH_NOARGS), {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "natterjack._engine", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__engine(void)
{
    PyObject *module = values_init() && import_parts() ? PyModule_Create(&definition) : NULL;
    if (module &&
        (PyModule_AddType(module, &database_type) || PyModule_AddType(module, &rows_type) ||
         PyModule_AddType(module, &query_type) || PyModule_AddStringConstant(module, "version", nj_library_version())))
        Py_CLEAR(module);
    return module;
}

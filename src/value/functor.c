/* Users' C functions. A plain one has Soufflé's signature and is called through libffi;
 * a hosted one is written with NJ_FUNCTOR or added to the database, and works on keys. */
#include "value/hosted.h"

#ifdef NJ_WITH_FFI

#include <dlfcn.h>
#include <ffi.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

typedef struct nj_binding {
    nj_hosted_functor *hosted;
    void (*plain)(void);
    ffi_cif signature;
    ffi_type *parameter_types[];
} nj_binding;

/* ---- Libraries ---- */

static void *open_path(nj_libraries *libraries, const char *path, bool report)
{
    void *handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL); /* lazily, as unused functors may need what is not there */
    if (handle) return handle;
    const char *reason = dlerror();
    if (report && !*libraries->failure) snprintf(libraries->failure, sizeof libraries->failure, "%s", reason);
    return NULL;
}

static void *open_library(nj_libraries *libraries, const char *name, bool report_absence)
{
    if (strchr(name, '/')) return open_path(libraries, name, true);
    char path[PATH_MAX];
    for (size_t i = 0; i < NJ_MAX(libraries->directories.count, 1); i++) {
        const char *directory = libraries->directories.count ? libraries->directories.items[i] : ".";
        int length = snprintf(path, sizeof path, "%s/lib%s.so", directory, name);
        if ((size_t)length < sizeof path && access(path, F_OK) == 0) return open_path(libraries, path, true);
    }
    snprintf(path, sizeof path, "lib%s.so", name);
    return open_path(libraries, path, report_absence);
}

/* A library that will not open matters only if a functor is missing: Soufflé's users also pass -l to its linker. */
nj_status nj_libraries_open(nj_ctx *cx, nj_libraries *libraries)
{
    if (libraries->opened) return NJ_OK;
    const size_t named = libraries->names.count;
    NJ_TRY(NJ_RESERVE(cx, libraries->handles, libraries->handles.count + named + 1));
    for (size_t i = 0; i <= named; i++) {
        const char *name = i < named ? libraries->names.items[i] : "functors";
        void *handle = *name ? open_library(libraries, name, i < named || !named) : NULL;
        if (handle) libraries->handles.items[libraries->handles.count++] = handle;
    }
    libraries->opened = true;
    return NJ_OK;
}

static void close_libraries(nj_libraries *libraries)
{
    for (size_t i = 0; i < libraries->handles.count; i++) dlclose(libraries->handles.items[i]);
}

static void *find_symbol(const nj_libraries *libraries, const char *name)
{
    void *address = NULL;
    for (size_t i = 0; i < libraries->handles.count && !address; i++)
        address = dlsym(libraries->handles.items[i], name);
    return address;
}

/* ---- Binding ---- */

static bool is_plain_type(const nj_type *type)
{
    return type->kind != NJ_RECORD && !type->is_adt;
}

static nj_status check_plain(nj_ctx *cx, const nj_libraries *libraries, const nj_functor *functor, bool found)
{
    bool has_plain_types = is_plain_type(functor->result);
    for (unsigned i = 0; i < functor->parameter_count; i++) has_plain_types &= is_plain_type(functor->parameters[i]);
    if (functor->stateful || !has_plain_types) {
        nj_fail_at(cx, functor->span, "stateful-functor", "functor \"%s\" %s, and no library has it in C",
                   functor->name, functor->stateful ? "is stateful" : "uses records");
        if (*libraries->failure && libraries->names.count) return nj_hint(cx, "%s", libraries->failure);
        return nj_hint(cx, "Soufflé's C++ interface cannot be called. Write it with NJ_FUNCTOR, as in "
                           "examples/stateful.c, and name that library with -l.");
    }
    if (found) return NJ_OK;
    nj_fail_at(cx, functor->span, "missing-functor", "no library has the functor \"%s\"%s%s", functor->name,
               *libraries->failure ? ": " : "", libraries->failure);
    return nj_hint(cx, "Name its library with -l and that library's directory with -L.");
}

static ffi_type *c_type_of(const nj_type *type, unsigned word_bits)
{
    switch (type->kind) {
    case NJ_NUMBER: return word_bits == 32 ? &ffi_type_sint32 : &ffi_type_sint64;
    case NJ_UNSIGNED: return word_bits == 32 ? &ffi_type_uint32 : &ffi_type_uint64;
    case NJ_FLOAT: return word_bits == 32 ? &ffi_type_float : &ffi_type_double;
    default: return &ffi_type_pointer;
    }
}

static nj_status bind_plain(nj_ctx *cx, const nj_libraries *libraries, unsigned word_bits, const nj_functor *functor,
                            nj_binding *binding)
{
    binding->plain = (void (*)(void))find_symbol(libraries, functor->name);
    NJ_TRY(check_plain(cx, libraries, functor, binding->plain != NULL));
    for (unsigned i = 0; i < functor->parameter_count; i++)
        binding->parameter_types[i] = c_type_of(functor->parameters[i], word_bits);
    ffi_type *result = c_type_of(functor->result, word_bits);
    if (ffi_prep_cif(&binding->signature, FFI_DEFAULT_ABI, functor->parameter_count, result, binding->parameter_types))
        return nj_fail_at(cx, functor->span, "functor-signature", "libffi cannot call functor \"%s\"", functor->name);
    return NJ_OK;
}

static nj_status bind_hosted(nj_ctx *cx, const nj_libraries *libraries, const nj_functor *functor, nj_binding *binding)
{
    nj_text name = {0};
    nj_status rc = nj_text_format(cx, &name, "natterjack_functor_%s", functor->name);
    if (rc == NJ_OK) binding->hosted = (nj_hosted_functor *)find_symbol(libraries, name.items);
    NJ_VEC_CLEAR(cx, name);
    return rc;
}

nj_status nj_functor_bind(nj_ctx *cx, nj_libraries *libraries, nj_values *values, nj_functor *functor)
{
    if (functor->binding || functor->added) return NJ_OK;
    if (functor->parameter_count > NJ_MAX_ARITY)
        return nj_fail_at(cx, functor->span, "functor-signature", "functor \"%s\" has more than %d parameters",
                          functor->name, NJ_MAX_ARITY);
    NJ_TRY(nj_libraries_open(cx, libraries));
    nj_binding *binding = nj_alloc_zeroed(cx, 1, sizeof *binding + functor->parameter_count * sizeof(ffi_type *));
    if (!binding) return NJ_NOMEM;
    functor->binding = binding;
    nj_status rc = bind_hosted(cx, libraries, functor, binding);
    if (rc == NJ_OK && !binding->hosted) rc = bind_plain(cx, libraries, nj_values_word_bits(values), functor, binding);
    if (rc != NJ_OK) nj_functor_unbind(cx, functor);
    return rc;
}

/* ---- Plain calls ---- */

typedef union c_value {
    uint32_t narrow_integer;
    uint64_t wide_integer;
    ffi_arg widened; /* libffi returns an integer in no less than this */
    float narrow_real;
    double wide_real;
    const char *text;
} c_value;

static c_value c_value_of(const nj_application *batch, nj_kind kind, nj_key key)
{
    const bool narrow = batch->word_bits == 32;
    if (kind == NJ_SYMBOL) return (c_value){.text = nj_symbol_text(batch->values, key, NULL)};
    if (kind == NJ_FLOAT) {
        double real = nj_float_of_key(key);
        return narrow ? (c_value){.narrow_real = (float)real} : (c_value){.wide_real = real};
    }
    uint64_t word = nj_word_of_key(nj_word_format_of(kind, batch->word_bits), key);
    return narrow ? (c_value){.narrow_integer = (uint32_t)word} : (c_value){.wide_integer = word};
}

static nj_status call_plain(const nj_application *batch, size_t row)
{
    const nj_functor *functor = batch->call->functor;
    c_value arguments[NJ_MAX_ARITY], result = {0};
    void *addresses[NJ_MAX_ARITY];
    for (unsigned i = 0; i < functor->parameter_count; i++) {
        arguments[i] = c_value_of(batch, functor->parameters[i]->kind, batch->arguments[i][row]);
        addresses[i] = &arguments[i];
    }
    ffi_call(&functor->binding->signature, functor->binding->plain, &result, addresses);

    const nj_kind kind = functor->result->kind;
    const bool narrow = batch->word_bits == 32;
    nj_key *out = &batch->out[row];
    if (kind == NJ_SYMBOL) /* copied at once: the next call may reuse the buffer */
        return result.text ? nj_symbol_intern(batch->cx, batch->values, result.text, strlen(result.text), out)
                           : NJ_INVALID;
    if (kind == NJ_FLOAT)
        *out = nj_key_of_float(narrow ? result.narrow_real : result.wide_real);
    else
        *out = nj_key_of_word(nj_word_format_of(kind, batch->word_bits), narrow ? result.widened : result.wide_integer);
    return NJ_OK;
}

static nj_status call_from_library(const nj_application *batch, size_t row)
{
    nj_hosted_functor *hosted = batch->call->functor->binding->hosted;
    return hosted ? nj_call_hosted(batch, hosted, row) : call_plain(batch, row);
}

#else

#pragma GCC diagnostic ignored "-Wunused-parameter"

static void close_libraries(nj_libraries *libraries)
{
}

static nj_status refuse(nj_ctx *cx, const nj_functor *functor)
{
    nj_fail_at(cx, functor->span, "feature-off", "functors, such as \"%s\", are switched off in this build",
               functor->name);
    return nj_hint(cx, "Build with -DNJ_WITH_FFI=ON.");
}

nj_status nj_functor_bind(nj_ctx *cx, nj_libraries *libraries, nj_values *values, nj_functor *functor)
{
    return functor->added ? NJ_OK : refuse(cx, functor);
}

static nj_status call_from_library(const nj_application *batch, size_t row)
{
    return refuse(batch->cx, batch->call->functor);
}

#endif

nj_status nj_apply_functor(const nj_application *batch)
{
    for (size_t row = 0; row < batch->row_count; row++) {
        NJ_TRY(nj_check_interrupt(batch->cx)); /* a functor may be slow */
        const unsigned last = batch->call->functor->parameter_count;
        if (batch->call->argument_count > last && batch->arguments[last][row] && !batch->undefined[row]) {
            NJ_TRY(nj_apply_no_result(batch, row));
            batch->undefined[row] = false;
            continue;
        }
        nj_status rc = batch->undefined[row]         ? NJ_INVALID
                       : batch->call->functor->added ? nj_call_hosted(batch, NULL, row)
                                                     : call_from_library(batch, row);
        NJ_TRY(rc == NJ_INVALID ? nj_apply_no_result(batch, row) : rc);
    }
    return NJ_OK;
}

void nj_functor_unbind(nj_ctx *cx, nj_functor *functor)
{
    nj_free(cx, functor->binding);
    functor->binding = NULL;
}

void nj_libraries_clear(nj_ctx *cx, nj_libraries *libraries)
{
    close_libraries(libraries);
    nj_free(cx, libraries->handles.items);
    nj_free(cx, libraries->directories.items);
    nj_free(cx, libraries->names.items);
    *libraries = (nj_libraries){0};
}

/* Natterjack: a query engine for recursive questions. This header is the whole public interface.
 *
 *     nj_db *db = NULL;
 *     nj_status rc = nj_open(NULL, &db);
 *     if (rc == NJ_OK) rc = nj_load_file(db, "reach.dl", NULL);
 *     if (rc == NJ_OK) rc = nj_run_batch(db, "facts", "out");
 *     if (rc != NJ_OK) fprintf(stderr, "%s\n", nj_last_error(db)->message);
 *     nj_close(db);
 *
 * The library never prints, exits or touches signals, and databases share nothing. Calls on one database must not
 * overlap, except where a function says so. A zeroed struct of options, or NULL in its place, means the defaults.
 * Arguments are borrowed only for the call. What a function returns belongs to the database. */
#ifndef NATTERJACK_H
#define NATTERJACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NJ_API __attribute__((visibility("default")))
#define NJ_MUST_USE __attribute__((warn_unused_result))

/* The version of the library, such as "1.2.3". A static string. */
NJ_API const char *nj_library_version(void);

/* ---- Errors ---- */

typedef enum nj_status {
    NJ_OK,
    NJ_INVALID,    /* the program, a fact file or an argument is wrong */
    NJ_IO,         /* a file could not be read or written */
    NJ_NOMEM,      /* the allocator refused, or the memory limit was reached */
    NJ_INTERRUPTED /* the caller asked to stop */
} nj_status;

/* An error or a warning. Texts are NUL-terminated, cut to fit, and empty where they do not apply. */
typedef struct nj_diagnostic {
    nj_status status;  /* NJ_OK for a warning */
    const char *code;  /* stable, such as "unbound-variable"; a static string */
    char message[512]; /* one line */
    char hint[256];
    char file[512];
    uint64_t line;       /* from 1; 0 if there is no place */
    uint32_t column;     /* in bytes, from 1; 0 if only the line is known */
    char excerpt[256];   /* the source line, or the part of it around the column */
    uint32_t mark_start; /* the bytes of `excerpt` at fault */
    uint32_t mark_length;
} nj_diagnostic;

/* ---- Opening and closing ---- */

typedef struct nj_db nj_db;

/* Like realloc, with sizes: `old_bytes` is 0 to allocate and `new_bytes` is 0 to free. Blocks are aligned to 16 bytes.
 * Returns NULL on failure, leaving `block` as it was. Called from several threads at once. */
typedef void *nj_allocator(void *user, void *block, size_t old_bytes, size_t new_bytes);

/* Receives text, which is not NUL-terminated and may be part of a line or many lines. Called by one thread at a time,
 * not always the caller's. With `print` NULL the text is dropped. */
typedef struct nj_printer {
    void (*print)(void *user, const char *text, size_t length);
    void *user;
} nj_printer;

typedef struct nj_options {
    unsigned thread_count;     /* the caller's included; 0 for one per core that this process may use */
    unsigned word_bits;        /* 64 (or 0), or 32 for the arithmetic and functor calls of a 32-bit Soufflé */
    size_t memory_limit_bytes; /* 0 for none; a call that needs more fails with NJ_NOMEM */
    nj_allocator *allocator;   /* NULL for the C library's */
    void *allocator_user;

    nj_printer output;   /* `.printsize` lines, and relations that are written to standard output */
    nj_printer bindings; /* a line for each binding that reaches `:print` */
    nj_printer explain;  /* the plan of each stratum, once it has run */
    nj_printer trace;    /* each firing of a rewrite rule */
    void (*warn)(void *user, const nj_diagnostic *warning);
    void *warn_user;

    bool profile;                  /* measure each rule, for nj_get_rule_cost */
    const char *disabled_rewrites; /* names of optional rewrites with commas between, or "all" */

    /* For testing. None changes an answer. */
    const char *kernels; /* a name from nj_kernel_table; NULL for the fastest */
    bool wide_keys;      /* store 64 bits even where 32 would do */
    bool tiny_pieces;    /* cut data into tiny pieces, so that small inputs reach every boundary */
} nj_options;

/* Opens an empty database in memory. Close `*out` whether or not this succeeds: after a failure it serves only
 * nj_last_error, and is NULL if there was no memory for it. */
NJ_API NJ_MUST_USE nj_status nj_open(const nj_options *options, nj_db **out);

/* Frees everything that the database holds. Does nothing with NULL. */
NJ_API void nj_close(nj_db *db);

/* Why the last call that failed did so; valid until the next call. For NULL it says that memory ran out. */
NJ_API const nj_diagnostic *nj_last_error(const nj_db *db);

/* The names of the kernel tables that this processor runs, from index 0; NULL past the last. Static strings. */
NJ_API const char *nj_kernel_table(unsigned index);

/* The names of the optional rewrites, from index 0; NULL past the last. `*reason`, if asked for, says in one line what
 * the rewrite is for. Static strings. */
NJ_API const char *nj_optional_rewrite(size_t index, const char **reason);

/* ---- Programs ---- */

typedef struct nj_strings {
    const char *const *items;
    size_t count;
} nj_strings;

/* Where one of these has a `.pragma` of the same meaning, the option wins. */
typedef struct nj_load_options {
    nj_strings macros;              /* for the preprocessor, "NAME" or "NAME=VALUE", or several with spaces */
    nj_strings include_directories; /* for `#include` and `.include` */
    nj_strings library_directories; /* searched for functor libraries before the system's places */
    nj_strings libraries;           /* "x" is libx.so; libfunctors.so is searched after these */
    const char *magic_relations;    /* to compute on demand: names with commas between, or "*" */
    const char *magic_exclusions;   /* never to compute on demand, likewise */
    const char *preprocessor;       /* a program and its arguments with spaces between; NULL for cpp or mcpp */
    bool no_preprocessor;
    bool legacy;        /* no warnings about old forms, and a head may take values outside its subtype */
    bool keep_snapshot; /* for nj_get_snapshot */
} nj_load_options;

/* Reads, checks and plans a program, which replaces the one that was loaded; after a failure there is none.
 * A name that ends in ".dt" is in datatoad's dialect, and any other in Soufflé's. */
NJ_API NJ_MUST_USE nj_status nj_load_file(nj_db *db, const char *path, const nj_load_options *options);

/* The same for a program in memory. `name` stands for its path, in diagnostics too. */
NJ_API NJ_MUST_USE nj_status nj_load_text(nj_db *db, const char *name, const char *text, size_t length,
                                          const nj_load_options *options);

/* The loaded program's text, preprocessed and with every file that it includes, as one block that is valid until the
 * next load. NULL unless it was loaded with `keep_snapshot`. */
NJ_API const void *nj_get_snapshot(const nj_db *db, size_t *bytes);

/* Loads a snapshot made by this version of the library, which needs no file and no preprocessor.
 * Warnings about its text were given when it was made, and are not repeated. */
NJ_API NJ_MUST_USE nj_status nj_load_snapshot(nj_db *db, const void *snapshot, size_t bytes,
                                              const nj_load_options *options);

/* Reads the loaded program's inputs, computes its relations and writes its outputs, keeping none of them. That uses
 * the program up, whether or not it succeeds: load it again to run it again.
 * A NULL directory is the one that a `.pragma` names, or else ".". The output directory "-" is the `output` printer. */
NJ_API NJ_MUST_USE nj_status nj_run_batch(nj_db *db, const char *fact_directory, const char *output_directory);

/* ---- Watching a run ---- */

/* Makes the load or run that is under way, or else the next one, stop soon with NJ_INTERRUPTED. The error's place is
 * the rule that was running. May be called from any thread and from a signal handler, until the database is closed. */
NJ_API void nj_interrupt(nj_db *db);

typedef struct nj_progress {
    size_t stratum, stratum_count; /* `stratum` counts from 1; both are 0 before a run */
    uint64_t round;                /* of this stratum */
    uint64_t fact_count;
    size_t memory_bytes; /* held now */
} nj_progress;

/* May be called from any thread during a run. Each field is recent, but they are not all from one instant. */
NJ_API nj_progress nj_get_progress(const nj_db *db);

/* The strings are valid until the next load. */
typedef struct nj_rule_cost {
    const char *text; /* the rule, on one line */
    const char *file;
    uint64_t line;
    double seconds;
    uint64_t rounds;   /* in which it ran */
    uint64_t rows;     /* that it derived */
    size_t peak_bytes; /* the most that the database held when it finished a round */
} nj_rule_cost;

/* What the last run, even one that failed, spent on the rule at `index`, from 0 in the order of the program's text.
 * Returns false past the last rule, and always if the option `profile` is off. */
NJ_API bool nj_get_rule_cost(const nj_db *db, size_t index, nj_rule_cost *out);

/* ---- Functors that make symbols and records ----
 *
 * A plain `.functor` is a C function with Soufflé's signature and needs nothing from this header. One that reads or
 * builds records, or that the program declares `stateful`, is written like this, and need not link with the library:
 *
 *     NJ_FUNCTOR(pair)
 *     {
 *         return host->intern_record(host, arguments, 2, result);
 *     }
 *
 * Several threads may call it at once, any number of times for the same arguments. It returns NJ_OK with `*result`
 * set, NJ_INVALID if these arguments have no result (as in a division by zero), or the status of a failed intern. */

/* A `number` is itself, and the record `nil` is 0. Other values are made and read through the host. A value of an
 * algebraic data type is the record [branch, fields...] with branches numbered in order of name, or the branch's
 * number alone if none has fields. */
typedef int64_t nj_value;

/* Valid only during the call, as are the pointers that it returns. */
typedef struct nj_functor_host nj_functor_host;
struct nj_functor_host {
    unsigned word_bits;
    uint64_t (*to_unsigned)(nj_value value);
    nj_value (*from_unsigned)(uint64_t number);
    double (*to_float)(nj_value value);
    nj_value (*from_float)(double number);
    const char *(*symbol_text)(nj_functor_host *host, nj_value symbol, size_t *length); /* `length` may be NULL */
    nj_status (*intern_symbol)(nj_functor_host *host, const char *text, size_t length, nj_value *out);
    const nj_value *(*record_fields)(nj_functor_host *host, nj_value record, unsigned field_count); /* NULL for nil */
    nj_status (*intern_record)(nj_functor_host *host, const nj_value *fields, unsigned field_count, nj_value *out);
};

typedef nj_status nj_hosted_functor(nj_functor_host *host, const nj_value *arguments, nj_value *result);

#ifdef __cplusplus
#define NJ_FUNCTOR_LINKAGE extern "C" NJ_API
#else
#define NJ_FUNCTOR_LINKAGE NJ_API
#endif

#define NJ_FUNCTOR(name)                                                                                     \
    NJ_FUNCTOR_LINKAGE nj_status natterjack_functor_##name(nj_functor_host *host, const nj_value *arguments, \
                                                           nj_value *result)

#ifdef __cplusplus
}
#endif

#endif

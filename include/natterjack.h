/* Natterjack: a query engine for recursive questions. This header is the whole public interface.
 *
 * A batch run goes from files to files, and keeps nothing:
 *
 *     nj_db *db = NULL;
 *     nj_status rc = nj_open(NULL, &db);
 *     if (rc == NJ_OK) rc = nj_load_file(db, "reach.dl", NULL);
 *     if (rc == NJ_OK) rc = nj_run_batch(db, "facts", "out");
 *     if (rc != NJ_OK) fprintf(stderr, "%s\n", nj_last_error(db)->message);
 *     nj_close(db);
 *
 * A live database keeps its relations, and every commit brings them all up to date:
 *
 *     rc = nj_add_rules(db, "path(x, y) :- edge(x, y). path(x, z) :- path(x, y), edge(y, z).", NULL, NULL);
 *     rc = nj_insert(db, "edge", (nj_datum[]){nj_integer(1), nj_integer(2)}, 2);
 *     rc = nj_ask(db, NJ_SOUFFLE, "path(?, y)", (nj_datum[]){nj_integer(1)}, 1, &cursor);
 *     for (const nj_datum *row; (row = nj_next_row(cursor));) printf("%" PRId64 "\n", row[0].integer);
 *     nj_close_cursor(cursor);
 *
 * The library never prints, exits or touches signals, and databases share nothing. A zeroed struct of options, or NULL
 * in its place, means the defaults. Arguments are borrowed only for the call. What a function returns belongs to the
 * database.
 *
 * Any thread may use a database. Calls take turns, and a transaction holds the turn from nj_begin to its end. Open
 * cursors need no turn. A subscriber may read the database but not write to it; other callbacks may call only
 * nj_interrupt and nj_get_progress. Anything else fails with the code "in-callback". */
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

/* ---- Clusters ----
 *
 * The processes of a team, its ranks, each open a database and make the same calls on it in the same order. Every call
 * then gives the same result on all of them; only rank 0 writes files and prints. See docs/clusters.md. */

enum { NJ_NOTICE_BYTES = 128 };

typedef struct nj_message {
    unsigned rank; /* the other end */
    void *bytes;
    size_t length;
} nj_message;

/* Each function waits until it is done, and returns false if the ranks have lost touch. */
typedef struct nj_transport {
    unsigned rank, rank_count;
    /* Sends the i-th NJ_NOTICE_BYTES of `out` to rank i, and receives the i-th of `in` from it. All ranks call it. */
    bool (*notify)(void *user, const void *out, void *in);
    /* At most one message goes each way between two ranks, and both know its length. */
    bool (*transfer)(void *user, const nj_message *sends, size_t send_count, const nj_message *receives,
                     size_t receive_count);
    void *user;
} nj_transport;

typedef struct nj_team nj_team;

/* NULL if there is no memory for it. */
NJ_API nj_team *nj_open_team(const nj_transport *transport);

/* Tells the other ranks that this one has gone, so that none waits for it. Returns false unless all of them left at
 * the same point. Close its databases first. */
NJ_API bool nj_close_team(nj_team *team);

/* Gives every rank the `*length` bytes that rank 0 has, which must fit the others' buffers, and sets their `*length`.
 */
NJ_API NJ_MUST_USE bool nj_broadcast(nj_team *team, void *bytes, size_t *length);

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

typedef struct nj_progress {
    size_t stratum, stratum_count; /* `stratum` counts from 1; both are 0 before a run */
    uint64_t round;                /* of this stratum */
    uint64_t fact_count;
    size_t memory_bytes; /* held now */
} nj_progress;

typedef struct nj_options {
    unsigned thread_count;     /* the caller's included; 0 for one per core that this process may use */
    unsigned word_bits;        /* 64 (or 0), or 32 for the arithmetic and functor calls of a 32-bit Soufflé */
    size_t memory_limit_bytes; /* 0 for none; a call that needs more fails with NJ_NOMEM */
    nj_allocator *allocator;   /* NULL for the C library's */
    void *allocator_user;
    nj_team *team; /* NULL, or the ranks that share the work; it must outlast the database */

    nj_printer output;   /* `.printsize` lines, and relations that are written to standard output */
    nj_printer bindings; /* a line for each binding that reaches `:print` */
    nj_printer explain;  /* the plan of each stratum, once it has run */
    nj_printer trace;    /* each firing of a rewrite rule */
    void (*warn)(void *user, const nj_diagnostic *warning);
    void *warn_user;

    /* Called about ten times a second during a long call, on the caller's thread. Returning false interrupts it. */
    bool (*progress)(void *user, const nj_progress *progress);
    void *progress_user;

    /* Work that calls your functions or logic relations stays on the caller's thread, as an interpreter's lock needs.
     */
    bool calls_on_one_thread;

    bool profile;                  /* measure each rule, for nj_get_rule_cost */
    const char *disabled_rewrites; /* names of optional rewrites with commas between, or "all" */

    /* For testing. None changes an answer. */
    const char *kernels; /* a name from nj_kernel_table; NULL for the fastest */
    bool wide_keys;      /* store 64 bits even where 32 would do */
    bool tiny_pieces;    /* cut data into tiny pieces, so that small inputs reach every boundary */
} nj_options;

/* A `memory_limit_bytes` for a process that has one database: four fifths of what the machine has, or of what the
 * process's control group allows if that is less. */
NJ_API size_t nj_usual_memory_limit(void);

/* Opens an empty database in memory. Close `*out` whether or not this succeeds: after a failure it serves only
 * nj_last_error, and is NULL if there was no memory for it. */
NJ_API NJ_MUST_USE nj_status nj_open(const nj_options *options, nj_db **out);

/* Rolls back any transaction and frees everything that the database holds. Does nothing with NULL. No other call may be
 * under way. Cursors and queries may be closed afterwards, and the memory is returned with the last of them. */
NJ_API void nj_close(nj_db *db);

/* To go on using a database in the child of a fork, call this there first. The child has a copy of its own; if that is
 * kept in a file, it can only be read. Returns false if another thread was using the database, whose copy may then be
 * neither used nor closed. */
NJ_API NJ_MUST_USE bool nj_after_fork(nj_db *db);

/* Why this thread's last call that failed did so; valid until its next call. For NULL it says that memory ran out. */
NJ_API const nj_diagnostic *nj_last_error(const nj_db *db);

/* The names of the kernel tables that this processor runs, from index 0; NULL past the last. Static strings. */
NJ_API const char *nj_kernel_table(unsigned index);

/* The names of the optional rewrites, from index 0; NULL past the last. `*reason`, if asked for, says in one line what
 * the rewrite is for. Static strings. */
NJ_API const char *nj_optional_rewrite(size_t index, const char **reason);

/* ---- Batch runs ---- */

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

/* ---- Values ---- */

/* Beside each: the member of an nj_datum that holds it. Those after NJ_TYPE_RECORD are SQL's. */
typedef enum nj_data_type {
    NJ_TYPE_ANY,       /* no value: in a pattern it matches all */
    NJ_TYPE_INTEGER,   /* `integer`: Datalog's `number` */
    NJ_TYPE_UNSIGNED,  /* `natural` */
    NJ_TYPE_FLOAT,     /* `real` */
    NJ_TYPE_TEXT,      /* `text`: Datalog's `symbol` */
    NJ_TYPE_RECORD,    /* `record` and `count`: a record, nil, or a value of an algebraic data type */
    NJ_TYPE_NULL,      /* */
    NJ_TYPE_BOOLEAN,   /* `integer`: 0 or 1 */
    NJ_TYPE_DECIMAL,   /* `integer`, divided by 10 to the power `count` */
    NJ_TYPE_DATE,      /* `integer`: days since 1970-01-01 */
    NJ_TYPE_TIMESTAMP, /* `integer`: microseconds since then */
    NJ_TYPE_INTERVAL   /* `interval` */
} nj_data_type;

/* Those that the library returns are also NUL-terminated. */
typedef struct nj_string {
    const char *bytes;
    size_t length;
} nj_string;

/* A number is taken for a column of any numeric type that holds it exactly, and NULL for a record's nil. Nothing else
 * is converted. */
typedef struct nj_datum {
    nj_data_type type;
    unsigned count; /* a record's fields; a decimal's digits after the point; 1 for a float that SQL prints */
    union {
        int64_t integer;
        uint64_t natural;
        double real;
        nj_string text;
        struct {
            const char *branch;            /* of an algebraic data type, without the `$`; otherwise NULL */
            const struct nj_datum *fields; /* in a record that you make; read any record's with nj_get_field */
            const void *stored_type;       /* these two are the library's */
            int64_t stored_id;
        } record;
        struct {
            int32_t months, days;
            int64_t microseconds;
        } interval;
    };
} nj_datum;

/* These borrow what they are given. */
NJ_API nj_datum nj_integer(int64_t value);
NJ_API nj_datum nj_unsigned(uint64_t value);
NJ_API nj_datum nj_float(double value);
NJ_API nj_datum nj_symbol(const char *text);
NJ_API nj_datum nj_record(const char *branch, const nj_datum *fields, unsigned count);
NJ_API nj_datum nj_nil(void);

NJ_API bool nj_is_nil(const nj_datum *datum);

/* Valid as long as `record` is; NJ_TYPE_ANY past the last field. Needs no turn. */
NJ_API nj_datum nj_get_field(const nj_db *db, const nj_datum *record, unsigned index);

/* Prints a value that the library returned, as a fact file shows it. Needs no turn. */
NJ_API NJ_MUST_USE nj_status nj_print_datum(nj_db *db, const nj_datum *datum, nj_printer printer);

/* One column of many rows. `values` is an array of the member of nj_datum that holds the type; for NJ_TYPE_ANY,
 * records, decimals and intervals it is an array of whole nj_datum. */
typedef struct nj_vector {
    nj_data_type type;
    const void *values;
    const bool *nulls; /* NULL if no row is NULL */
} nj_vector;

typedef struct nj_column {
    const char *name;
    nj_data_type type;
    const char *type_name; /* as its language writes it */
    unsigned scale;        /* of a decimal */
    bool is_nullable;
} nj_column;

/* ---- Transactions ----
 *
 * Outside a transaction each call that writes is one. Reads see the transaction's own writes, so relations are brought
 * up to date by each read, each change of rules, and the commit. A call that is refused, and a query that fails, change
 * nothing, and the transaction goes on. A failure while changing relations, such as a division by zero in a rule, an
 * interrupt or the memory limit, undoes the whole transaction; calls then fail with the code "aborted" until it is
 * ended.
 */

NJ_API NJ_MUST_USE nj_status nj_begin(nj_db *db);

/* Both end this thread's transaction. A commit that fails changes nothing. Without a transaction a commit is an error,
 * and a rollback does nothing. */
NJ_API NJ_MUST_USE nj_status nj_commit(nj_db *db);
NJ_API void nj_rollback(nj_db *db);

NJ_API bool nj_in_transaction(nj_db *db);

/* ---- Rules ---- */

typedef enum nj_language { NJ_SOUFFLE, NJ_DATATOAD, NJ_SQL } nj_language;

/* Names the rules that one call added. Never 0. */
typedef uint64_t nj_rules_id;

typedef struct nj_rule_options {
    nj_language language;
    const char *name;           /* of the text, for diagnostics */
    uint64_t first_line;        /* the number of its first line, likewise; 0 for 1 */
    const char *fact_directory; /* for `.input`; NULL for the one that a `.pragma` names, or else "." */
    nj_rules_id replaces;       /* rules to drop in the same step, so that what both declare keeps its rows */
    bool replaces_facts;        /* delete every asserted row of every Datalog relation that is not asserted again */
    bool needs_declarations;    /* refuse an undeclared relation, as a batch run does */
    nj_load_options load;
} nj_rule_options;

/* Adds declarations, rules and facts to those that the database has, and reads their `.input`s. Constant facts and
 * input rows are asserted as by nj_insert. `*id`, if asked for, is 0 when the text held nothing but facts.
 *
 * A relation needs no declaration, and `.decl name(_, _)` gives only its width. The types of its columns then follow
 * from the rules and from its first rows. There is a warning when a rule reads a relation that nothing defines.
 * Unless the text holds only facts, earlier rules may be checked and planned again, so add many in one text.
 * `.decl name(_, _) view` is never stored: its rules are answered inside the joins and queries that read it. */
NJ_API NJ_MUST_USE nj_status nj_add_rules(nj_db *db, const char *text, const nj_rule_options *options, nj_rules_id *id);

/* The same for a file. A name that ends in ".dt" is in datatoad's dialect. */
NJ_API NJ_MUST_USE nj_status nj_add_rules_file(nj_db *db, const char *path, const nj_rule_options *options,
                                               nj_rules_id *id);

/* Asserted rows stay, but for those of a relation that these rules declare and no others mention. */
NJ_API NJ_MUST_USE nj_status nj_drop_rules(nj_db *db, nj_rules_id id);

/* Writes every `.output` and prints every `.printsize`, as nj_run_batch does. */
NJ_API NJ_MUST_USE nj_status nj_write_outputs(nj_db *db, const char *output_directory);

/* Prints the plan that these rules would have, without adding them. */
NJ_API NJ_MUST_USE nj_status nj_explain_rules(nj_db *db, const char *text, const nj_rule_options *options,
                                              nj_printer printer);

/* For reading Datalog line by line: the length of the first whole rule, fact, query or declaration in `text`, with the
 * space and comments before it, or 0 if it needs more text. A directive ends with its line, once its brackets are
 * closed. */
NJ_API size_t nj_statement_length(const char *text, nj_language language);

/* ---- Changing rows ----
 *
 * These change a relation's asserted rows; what rules derive stays for as long as they derive it. A Datalog relation is
 * a set: inserting a row that is asserted, or deleting one that is not, does nothing. */

NJ_API NJ_MUST_USE nj_status nj_insert(nj_db *db, const char *relation, const nj_datum *row, unsigned column_count);
NJ_API NJ_MUST_USE nj_status nj_delete(nj_db *db, const char *relation, const nj_datum *row, unsigned column_count);

/* Deletes one row and inserts the other, in one step. */
NJ_API NJ_MUST_USE nj_status nj_update(nj_db *db, const char *relation, const nj_datum *old_row,
                                       const nj_datum *new_row, unsigned column_count);

typedef enum nj_change {
    NJ_INSERT_ROWS,
    NJ_DELETE_ROWS,
    NJ_REPLACE_ROWS /* these become all the asserted rows; only the difference is a change */
} nj_change;

NJ_API NJ_MUST_USE nj_status nj_change_columns(nj_db *db, const char *relation, nj_change change,
                                               const nj_vector *columns, unsigned column_count, size_t row_count);

/* Replaces each of the old rows with the new one beside it, deleting before it inserts. */
NJ_API NJ_MUST_USE nj_status nj_update_columns(nj_db *db, const char *relation, const nj_vector *old_columns,
                                               const nj_vector *new_columns, unsigned column_count, size_t row_count);

/* Takes the rows from a fact file. `parameters` is NULL, or those of an `.input` as names and values in turn and then a
 * NULL, such as {"delimiter", ",", "headers", "true", NULL}. A relation that does not exist is made, as wide as the
 * file's first line, less any columns at the end that are empty throughout. */
NJ_API NJ_MUST_USE nj_status nj_change_from_file(nj_db *db, const char *relation, nj_change change, const char *path,
                                                 const char *const *parameters);

/* Deletes the facts that are written in `text`, such as "edge(1, 2).". */
NJ_API NJ_MUST_USE nj_status nj_delete_facts(nj_db *db, const char *text, const nj_rule_options *options);

/* ---- Reading ---- */

/* The rows of one instant, whatever is written afterwards. One thread at a time may use it. */
typedef struct nj_cursor nj_cursor;

/* A relation's rows that equal `pattern` where that is not NJ_TYPE_ANY; all of them if `pattern` is NULL. */
NJ_API NJ_MUST_USE nj_status nj_select(nj_db *db, const char *relation, const nj_datum *pattern, unsigned column_count,
                                       nj_cursor **out);

NJ_API NJ_MUST_USE nj_status nj_count_rows(nj_db *db, const char *relation, uint64_t *out);

/* In order of name, the text columns "name" and "kind" ("asserted", "derived", "view", or what SQL calls it), and the
 * integers "columns" and "rows". A view has -1 rows. Select from a relation to see its columns. */
NJ_API NJ_MUST_USE nj_status nj_list_relations(nj_db *db, nj_cursor **out);

/* What each call added, in order: the integer "id", and the texts "name" and "text". */
NJ_API NJ_MUST_USE nj_status nj_list_rules(nj_db *db, nj_cursor **out);

/* A Datalog query is the body of a rule, such as "path(?, y), !blocked(y)". Its columns are its variables, in
 * order of first appearance, but for those that begin with `_` or stand only inside an aggregate. Each lone `?` is a
 * parameter. It stays valid as rules come and go. */
typedef struct nj_query nj_query;

/* In SQL a query is any one statement, with `?` or `$1` for parameters. One that gives no rows, such as an INSERT or a
 * COMMIT, gives a NULL cursor. A table or a materialized view is also a relation for the other calls here. */

NJ_API NJ_MUST_USE nj_status nj_prepare(nj_db *db, nj_language language, const char *text, nj_query **out);
NJ_API NJ_MUST_USE nj_status nj_run_query(nj_query *query, const nj_datum *parameters, unsigned parameter_count,
                                          nj_cursor **out);
NJ_API void nj_close_query(nj_query *query); /* does nothing with NULL */

/* After a run that succeeded: how many rows an INSERT, UPDATE, DELETE or COPY FROM changed, and -1 for any other. */
NJ_API int64_t nj_changed_row_count(const nj_query *query);

/* nj_prepare, nj_run_query and nj_close_query in one. */
NJ_API NJ_MUST_USE nj_status nj_ask(nj_db *db, nj_language language, const char *text, const nj_datum *parameters,
                                    unsigned parameter_count, nj_cursor **out);

/* Reads a fact such as "edge(1, 2)" as a cursor of that one row, whether or not the relation holds it. */
NJ_API NJ_MUST_USE nj_status nj_parse_row(nj_db *db, nj_language language, const char *text, nj_cursor **out);

/* What these return is valid until the cursor is closed. The relation is NULL for a query's result. */
NJ_API const nj_column *nj_cursor_columns(const nj_cursor *cursor, unsigned *count);
NJ_API const char *nj_cursor_relation(const nj_cursor *cursor);
NJ_API uint64_t nj_cursor_size(const nj_cursor *cursor); /* its rows, read or not */

/* Rows come in no particular order. This puts them in order of value, as in an output file, and starts again. */
NJ_API NJ_MUST_USE nj_status nj_sort_cursor(nj_cursor *cursor);

/* Another cursor on all the same rows, in the same order, from the first. */
NJ_API NJ_MUST_USE nj_status nj_copy_cursor(const nj_cursor *cursor, nj_cursor **out);

/* Makes the row at `index`, from 0, the next one; past the last there is none. */
NJ_API void nj_seek_cursor(nj_cursor *cursor, uint64_t index);

/* The next row, or NULL after the last. The array is valid until the cursor moves, and the texts and records in it
 * until it is closed. Reading cannot fail. */
NJ_API const nj_datum *nj_next_row(nj_cursor *cursor);

/* The same for some hundreds of rows, with a vector per column. Returns how many, or 0 after the last. */
NJ_API size_t nj_next_batch(nj_cursor *cursor, const nj_vector **columns);

NJ_API void nj_close_cursor(nj_cursor *cursor); /* does nothing with NULL */

/* ---- Subscriptions ---- */

/* Called after each commit that changed the relation, with its net changes, on the thread that committed and before any
 * other gets a turn. The cursors last only for the call, and the library closes them. */
typedef void nj_subscriber(void *user, nj_cursor *added, nj_cursor *removed);

/* A subscription follows the name, and lasts until it is ended; a rollback does not end it. Dropping the relation
 * removes all its rows. `id` may be NULL. */
NJ_API NJ_MUST_USE nj_status nj_subscribe(nj_db *db, const char *relation, nj_subscriber *subscriber, void *user,
                                          uint64_t *id);

/* The subscriber is not called once this has returned. A subscriber may call it. */
NJ_API NJ_MUST_USE nj_status nj_unsubscribe(nj_db *db, uint64_t id);

/* ---- Proofs ---- */

typedef enum nj_proof_kind {
    NJ_PROOF_ASSERTED,   /* a fact that was inserted, read or written in the program */
    NJ_PROOF_DERIVED,    /* a fact that `rule` derives from the premises */
    NJ_PROOF_CONDITION,  /* a negation, comparison or logic relation that holds */
    NJ_PROOF_AGGREGATE,  /* its premises are where a min or max is reached, or else those of its first ten bindings */
    NJ_PROOF_UNEXPLAINED /* a derived fact whose premises have been subsumed, or that a lattice has merged */
} nj_proof_kind;

typedef struct nj_proof_step {
    nj_proof_kind kind;
    const char *text;        /* as a program would have it, with values for variables: "path(1, 3)", "!shut(2, _)" */
    const char *rule, *file; /* NULL unless it is derived; the steps of one rule have the same pointers */
    uint64_t line;
    const size_t *premises; /* indexes of steps, in the order of the rule's text */
    size_t premise_count;
    uint64_t omitted_count; /* an aggregate's bindings that the premises leave out */
} nj_proof_step;

/* The first step is the row that was asked about. A fact has one step, however many need it, and no step rests on
 * itself. A proof may be too deep to walk by recursion. The steps last only for the call. */
typedef void nj_proof_reader(void *user, const nj_proof_step *steps, size_t step_count);

/* Shows `read` one proof of a Datalog relation's row, by the rules as they were written; nj_parse_row reads a row from
 * text. Fails with the code "no-such-fact" if the relation lacks it. */
NJ_API NJ_MUST_USE nj_status nj_why(nj_db *db, const char *relation, const nj_datum *row, unsigned column_count,
                                    nj_proof_reader *read, void *user);

/* ---- Saved state ----
 *
 * A file is replaced atomically: after a crash or a full disk, the old or the new state opens whole. These codes say
 * why one is refused: "not-a-state", "state-damaged", "state-version", "state-mismatch" and "state-locked". */

/* Opens the database in a file, which is created if it is absent or empty. A commit that has returned is then on the
 * disk, and no other handle or process can open the file until this one is closed. Otherwise like nj_open. */
NJ_API NJ_MUST_USE nj_status nj_open_file(const char *path, const nj_options *options, nj_db **out);

/* The same for an open database that has no rules or rows yet, so that the functions which the saved rules call can be
 * added first. After a failure it is still empty and in memory. */
NJ_API NJ_MUST_USE nj_status nj_attach_file(nj_db *db, const char *path);

/* Writes a copy of the database, outside a transaction. It replaces only an empty file or another saved state.
 * With NULL or the database's own path, it folds the log of commits into that file. */
NJ_API NJ_MUST_USE nj_status nj_save(nj_db *db, const char *path);

/* nj_run_batch, with the same outputs, for a program that was loaded with `keep_snapshot`. It starts from the results
 * that an earlier run left in the file at `state_path`, if there is one, and leaves its own there. */
NJ_API NJ_MUST_USE nj_status nj_run_with_state(nj_db *db, const char *state_path, const char *fact_directory,
                                               const char *output_directory);

/* ---- Watching a run ---- */

/* Makes the call that is under way, or else the next one, stop soon with NJ_INTERRUPTED. The error's place is
 * the rule that was running. May be called from any thread and from a signal handler, until the database is closed. */
NJ_API void nj_interrupt(nj_db *db);

/* May be called from any thread during a run. Each field is recent, but they are not all from one instant. */
NJ_API nj_progress nj_get_progress(const nj_db *db);

/* How a live database has brought its strata up to date since it was opened: each counts once for each update. */
typedef struct nj_upkeep {
    uint64_t maintained; /* at a cost that followed the change */
    uint64_t computed;   /* afresh: its rules were new, or are of a kind that is always computed so */
    uint64_t restarted;  /* afresh, because maintaining had come to cost a share of that */
} nj_upkeep;

NJ_API NJ_MUST_USE nj_status nj_get_upkeep(nj_db *db, nj_upkeep *out);

/* The strings are valid until the next load, or the next change of rules. */
typedef struct nj_rule_cost {
    const char *text; /* the rule, on one line */
    const char *file;
    uint64_t line;
    double seconds;
    uint64_t rounds;   /* in which it ran */
    uint64_t rows;     /* that it derived */
    size_t peak_bytes; /* the most that the database held when it finished a round */
    /* In a team: what all ranks sent for it, and the seconds that the busiest computed over those of the mean rank. */
    uint64_t sent_bytes, sent_messages;
    double imbalance;
} nj_rule_cost;

/* What the last run, even one that failed, spent on the rule at `index`, from 0 in the order of the program's text.
 * In a live database it is what the rule has cost since it was added.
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

/* ---- Your own functions and logic relations ----
 *
 * They last as long as the database, and serve the programs, rules and queries that come after them. Their callbacks
 * are called from several threads at once, any number of times, and must give the same answer each time. A failure
 * that one returns fails the run or the transaction. A `version` is for saved state, whose results are computed again
 * if it has changed. */

/* Rules call it as `@name(...)`. It needs a `.functor` declaration only if a type is NJ_TYPE_RECORD. */
typedef struct nj_user_function {
    const char *name;
    const nj_data_type *parameters; /* NJ_TYPE_INTEGER to NJ_TYPE_RECORD */
    unsigned parameter_count;
    nj_data_type result;
    /* As an NJ_FUNCTOR, so NJ_INVALID is no failure: it says that these arguments have no result. */
    nj_status (*call)(void *user, nj_functor_host *host, const nj_value *arguments, nj_value *result);
    void *user;
    uint64_t version;
} nj_user_function;

NJ_API NJ_MUST_USE nj_status nj_add_function(nj_db *db, const nj_user_function *function);

/* Asks a logic relation which values one of its terms may have. */
typedef struct nj_question {
    nj_functor_host *host;
    unsigned mode, target; /* the first of its modes that fits, and the position of that mode's '?' */
    const nj_value *terms; /* by position; only those that the mode marks '+' have values */
} nj_question;

typedef struct nj_proposals nj_proposals;

/* Values may come in any order, and more than once. */
NJ_API NJ_MUST_USE nj_status nj_propose(nj_proposals *proposals, nj_value value);

/* A relation that is computed, and may be infinite. Rules use it as `:name(...)`. To bind a variable, a join has each
 * relation count what it would offer, has the smallest propose, and has all validate. */
typedef struct nj_user_relation {
    const char *name;
    const nj_data_type *types; /* NJ_TYPE_INTEGER to NJ_TYPE_TEXT */
    unsigned arity;
    /* The ways in which it can bind a term; none if it only tests. Each has a character per term: one '?' for the term
     * that is proposed, '+' for those that must be known, and '_' for those that need not be. */
    nj_strings modes;
    /* About how many values `propose` would give. If NULL, it proposes only where nothing else can. */
    uint64_t (*count)(void *user, const nj_question *question);
    /* Gives every value that the term has in a row with the known terms. It may give others too. */
    nj_status (*propose)(void *user, const nj_question *question, nj_proposals *out);
    nj_status (*validate)(void *user, nj_functor_host *host, const nj_value *terms, bool *holds);
    void *user;
    uint64_t version;
} nj_user_relation;

NJ_API NJ_MUST_USE nj_status nj_add_logic_relation(nj_db *db, const nj_user_relation *relation);

/* ---- Your own rewrite rules ----
 *
 * The planner's rewrite engine works on trees of immutable nodes, and equal trees of one forest are the same pointer.
 * It runs your rules on trees that you make, or on every Datalog program before it is planned. docs/extending.md lists
 * the kinds of node in a program. */

typedef struct nj_node nj_node;

/* Owns nodes. One thread at a time may use it, and needs no turn. */
typedef struct nj_forest nj_forest;

/* Names are letters, digits and '_'. A trait is a mark that any node may bear, and `*bit` gets its bit. */
NJ_API NJ_MUST_USE nj_status nj_add_node_kind(nj_db *db, const char *name);
NJ_API NJ_MUST_USE nj_status nj_add_trait(nj_db *db, const char *name, uint32_t *bit);

typedef struct nj_node_parts {
    const char *kind;
    const char *label; /* such as an Atom's relation; any text for a kind of your own. NULL stands for "". */
    nj_data_type type; /* of a term; otherwise NJ_TYPE_ANY */
    uint32_t traits;
    const nj_node *const *children;
    size_t child_count;
} nj_node_parts;

/* What it returns lasts as long as the forest. */
NJ_API nj_node_parts nj_read_node(nj_forest *forest, const nj_node *node);

/* Both return NULL on failure, or if a child is NULL, so that a whole tree needs one check. A failure inside a rule's
 * `apply` fails the rewriting. The second gives a node like `node` but for its traits and children. */
NJ_API const nj_node *nj_make_node(nj_forest *forest, const nj_node_parts *parts);
NJ_API const nj_node *nj_copy_node(nj_forest *forest, const nj_node *node, uint32_t traits,
                                   const nj_node *const *children, size_t child_count);

typedef struct nj_user_rewrite {
    const char *name;
    const char *reason; /* one line for the trace; may be NULL */
    /* A tree of operands: `_` is any node, and `(Kind|Other +Trait -Trait child...)` is one of those kinds, with the
     * one trait and without the other, whose first children match. `(Kind .)` has no children. */
    const char *pattern;
    /* `matched` holds a node per operand, in the order written. Returns what replaces the first, or NULL to decline. */
    const nj_node *(*apply)(void *user, nj_forest *forest, const nj_node *const *matched);
    void *user;
    bool once; /* never fires on its own result */
} nj_user_rewrite;

typedef enum nj_match_order { NJ_TOP_DOWN, NJ_BOTTOM_UP, NJ_ROOT_ONLY } nj_match_order;

/* Runs its rules until none fires. At a node the first that fires wins. Rules that never settle are an error. */
typedef struct nj_rewrite_pass {
    const nj_user_rewrite *rules;
    size_t rule_count;
    nj_match_order order;
    size_t limit; /* on the firings in this pass; 0 for none */
} nj_rewrite_pass;

/* The passes will run, in order and after those added before, on the List of the rules of each Datalog program and
 * query. What they leave is checked as a written program is. Refused once a live database has rules. */
NJ_API NJ_MUST_USE nj_status nj_add_rewrites(nj_db *db, const nj_rewrite_pass *passes, size_t pass_count);

/* A forest for trees of your own. Close it before the database; closing NULL does nothing. */
NJ_API NJ_MUST_USE nj_status nj_open_forest(nj_db *db, nj_forest **out);
NJ_API void nj_close_forest(nj_forest *forest);

/* Replaces `*tree` by what the passes make of it; a failure leaves it alone. Not for use inside a rule. */
NJ_API NJ_MUST_USE nj_status nj_rewrite_tree(nj_forest *forest, const nj_rewrite_pass *passes, size_t pass_count,
                                             const nj_node **tree);

/* Why the forest's last call that failed did so. */
NJ_API const nj_diagnostic *nj_forest_error(const nj_forest *forest);

#ifdef __cplusplus
}
#endif

#include "natterjack_arrow.h"
#include "natterjack_setjoin.h"

#endif

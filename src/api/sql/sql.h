/* SQL in a live database. A table is a module with one relation, and a materialized view is a module that imports what
 * it reads. Each definition's text is kept as a source, from which the catalog is built again when a file is opened. */
#ifndef NJ_API_SQL_H
#define NJ_API_SQL_H

#include "api/database.h"
#include "sql/sql.h"

/* Columns that no two rows share, unless one is NULL. */
typedef NJ_VEC(unsigned) nj_sql_key;

/* A shape whose columns are those of a layout. */
typedef struct nj_sql_shape {
    nj_shape shape;
    nj_sql_layout layout;
} nj_sql_shape;

/* A foreign key. Its parent cannot be dropped before it is. */
typedef struct nj_sql_reference {
    struct nj_sql_entry *parent;
    nj_sql_key columns, parent_columns; /* in the order of the parent's key */
    const nj_sql_foreign_key *written;
} nj_sql_reference;

/* Held by the catalog, by its module, and by cursors. */
typedef struct nj_sql_entry {
    nj_shared shared;
    nj_program program; /* whose arena has everything here */
    nj_rewriter rewriter;
    nj_libraries libraries;
    nj_sql_statement statement;
    char place[128]; /* what errors call its text */
    nj_rules_id source;
    nj_sql_relation relation;
    nj_sql_shape shape;
    NJ_VEC(const struct nj_sql_entry *) reads;
    bool reads_datalog;
    NJ_VEC(nj_sql_key) keys;
    bool has_row_ids;   /* a table without a primary key has a number in its first field */
    nj_key next_row_id; /* 0 until it has been looked for */
    unsigned serial;    /* 0, or 1 + the column that numbers new rows */
    nj_key next_serial; /* as `next_row_id` */
    NJ_VEC(nj_sql_reference) references;
    nj_sql_feeds feeds;
} nj_sql_entry;

typedef NJ_VEC(nj_sql_entry *) nj_sql_entries;

/* How often a query has been run, which tells whether it is worth an index. */
typedef struct nj_sql_habit {
    uint64_t shape;
    unsigned run_count;
} nj_sql_habit;

enum { NJ_SQL_HABITS = 128 };

typedef struct nj_sql_catalog {
    nj_sql_entries entries;
    nj_sql_entries committed; /* as they were, once this transaction has changed them */
    bool has_changed;
    nj_sql_habit habits[NJ_SQL_HABITS]; /* the latest first */
} nj_sql_catalog;

/* One run of a statement. */
typedef struct nj_sql_run {
    nj_db *db;
    nj_ctx *cx;
    const nj_sql_statement *statement;
    nj_sql_context context;
    nj_io io;
    nj_program *program;
    nj_sql_entry *defined; /* NULL, or the one whose definition this is */
    nj_arena scratch;
    nj_sql_calculator *calculator;
    nj_program *returning; /* NULL, or the direct rule that makes `returned` of the changed rows */
    nj_sql_rows returned;
    uint64_t changed_row_count;
} nj_sql_run;

/* ---- statement.c ---- */

NJ_MUST_USE nj_status nj_sql_prepare(nj_db *db, const char *text, nj_query **out);

/* The run may not move afterwards. */
void nj_sql_run_init(nj_sql_run *run, nj_db *db, const nj_sql_statement *statement, nj_program *program);
void nj_sql_run_clear(nj_sql_run *run);

/* The run's calculator, with these rows in view. */
NJ_MUST_USE nj_status nj_sql_show_rows(nj_sql_run *run, const nj_sql_entry *table, const nj_key *row,
                                       const nj_key *excluded);

/* ---- fetch.c ---- */

/* Whether the rows are best left as nj_sql_evaluate_result gives them, which heeds no order or limit. */
bool nj_sql_is_streamed(const nj_sql_run *run, const nj_sql_result *result);
NJ_MUST_USE nj_status nj_sql_evaluate_result(nj_sql_run *run, const nj_sql_result *result, nj_snapshot *out);

/* Appends what the program's one rule, which is direct, makes of these rows of its table. */
NJ_MUST_USE nj_status nj_sql_compute_from(nj_program *program, const nj_sql_rows *rows, nj_sql_rows *out);

/* The rows of a result that the run's program has, in its order and within its limits. `out` starts zeroed. */
NJ_MUST_USE nj_status nj_sql_fetch(nj_sql_run *run, const nj_sql_result *result, nj_sql_rows *out);

/* Appends the table's rows that have these keys in these fields. */
NJ_MUST_USE nj_status nj_sql_select(nj_db *db, nj_table *table, const unsigned *fields, const nj_key *keys,
                                    unsigned count, nj_sql_rows *rows);

/* ---- catalog.c ---- */

/* NULL if SQL has defined nothing of that name. */
nj_sql_entry *nj_sql_entry_named(const nj_db *db, const char *name);

/* The same for a name that a statement reads, which may differ in case from the only one like it. */
nj_sql_entry *nj_sql_entry_like(const nj_db *db, const char *name);

/* The `find` of a run's context. */
NJ_MUST_USE nj_status nj_sql_find(void *run, nj_sql_name name, const nj_sql_relation **out);
NJ_MUST_USE nj_status nj_sql_find_table(nj_sql_run *run, nj_sql_name name, nj_sql_entry **out);
NJ_MUST_USE nj_status nj_sql_find_named_column(nj_ctx *cx, const nj_sql_entry *entry, nj_sql_name name, unsigned *out);
nj_status nj_sql_refuse_virtual(nj_ctx *cx, const nj_sql_entry *table, nj_span span);

/* Carries out a CREATE other than CREATE TABLE AS. */
NJ_MUST_USE nj_status nj_sql_create(nj_db *db, const char *text);
NJ_MUST_USE nj_status nj_sql_drop(nj_db *db, const nj_sql_statement *statement);

/* Defines what the restored sources say, and Datalog's rules in their turn. */
NJ_MUST_USE nj_status nj_sql_restore(nj_db *db);

/* ---- definition.c: each fills in the entry that the run defines ---- */

NJ_MUST_USE nj_status nj_sql_define_table(nj_sql_run *run);
NJ_MUST_USE nj_status nj_sql_define_view(nj_sql_run *run, bool is_restored);
NJ_MUST_USE nj_status nj_sql_define_index(nj_sql_run *run);
NJ_MUST_USE nj_status nj_sql_create_table_as(nj_sql_run *run);

/* Creates a table with the names and types of these columns. It needs no run. */
NJ_MUST_USE nj_status nj_sql_create_table_like(nj_db *db, const char *name, const nj_sql_layout *layout);

/* ---- keys.c ---- */

/* Sets `values` to the row's in these columns, and returns whether none is NULL. */
bool nj_sql_read_key(const nj_sql_entry *table, const nj_sql_key *key, const nj_key *row, nj_key *values);

/* Replaces the rows of `found` with those that have the values, and not NULL. Staged changes must have been applied. */
NJ_MUST_USE nj_status nj_sql_find_by_key(nj_db *db, const nj_sql_entry *table, const nj_sql_key *key,
                                         const nj_key *values, nj_sql_rows *found);

/* Appends a row's values in these columns, as in `a = 1 and b = 2`. */
NJ_MUST_USE nj_status nj_sql_describe_key(nj_db *db, const nj_sql_entry *table, const nj_sql_key *key,
                                          const nj_key *values, nj_text *out);

/* ---- write.c ---- */

/* Rows of one table. A row id of 0 stands for a new one. */
typedef struct nj_sql_change {
    nj_sql_entry *table;
    nj_sql_rows removed, added;
} nj_sql_change;

nj_sql_change nj_sql_change_of(nj_sql_entry *table);
void nj_sql_change_clear(nj_ctx *cx, nj_sql_change *change);

/* Sets a column, which is checked for NULL. */
NJ_MUST_USE nj_status nj_sql_set(nj_db *db, const nj_sql_stored_column *column, nj_key key, bool is_null, nj_key *row);

/* Whether it is a stored table without keys or checks, so that nj_sql_write would have nothing to do but stage. */
bool nj_sql_takes_any_row(const nj_db *db, const nj_sql_entry *table);

/* Sets `next_row_id` if it has not been looked for. */
NJ_MUST_USE nj_status nj_sql_find_next_row_id(nj_db *db, nj_sql_entry *entry);

/* Checks the constraints, and stages the change only if they hold. Its removed rows must be the table's own. */
NJ_MUST_USE nj_status nj_sql_write(nj_sql_run *run, nj_sql_change *change);

/* The same, but for foreign keys. */
NJ_MUST_USE nj_status nj_sql_write_one_table(nj_sql_run *run, nj_sql_change *change);

/* The next value of the table's serial column. */
NJ_MUST_USE nj_status nj_sql_draw_serial(nj_db *db, nj_sql_entry *table, nj_key *out);

/* Both replace `removed`: with one of the table's rows for each that equals one, or with those that `added` lacks. The
 * second also leaves out of `added` those that the table has. */
NJ_MUST_USE nj_status nj_sql_match_removed(nj_db *db, nj_sql_change *change);
NJ_MUST_USE nj_status nj_sql_keep_difference(nj_db *db, nj_sql_change *change);

/* Carries out the statement's ON CONFLICT on the added rows. */
NJ_MUST_USE nj_status nj_sql_settle_conflicts(nj_sql_run *run, nj_sql_change *change);

/* Checks that the table's present rows have no repeats of the key. */
NJ_MUST_USE nj_status nj_sql_check_key(nj_db *db, nj_sql_entry *table, const nj_sql_key *key);

/* ---- columns.c: each refuses a value that its column cannot hold exactly ---- */

NJ_MUST_USE nj_status nj_sql_encode(nj_db *db, const nj_sql_stored_column *column, const nj_datum *datum, nj_key *row);

/* Appends to `rows`, with row ids of 0. */
NJ_MUST_USE nj_status nj_sql_encode_rows(nj_db *db, const nj_sql_layout *layout, const nj_vector *columns,
                                         size_t row_count, nj_sql_rows *rows);

/* Stages them in a table that takes any row. */
NJ_MUST_USE nj_status nj_sql_append_columns(nj_db *db, nj_sql_entry *table, const nj_vector *columns, size_t row_count);

/* ---- references.c ---- */

NJ_MUST_USE nj_status nj_sql_define_references(nj_sql_run *run);

/* Checks the foreign keys that a staged change bears on, and makes the changes that they call for. */
NJ_MUST_USE nj_status nj_sql_follow_references(nj_sql_run *run, const nj_sql_change *change);

/* ---- feed.c ---- */

/* Takes the change to a virtual table through the views that read it. */
NJ_MUST_USE nj_status nj_sql_feed_views(nj_db *db, const nj_sql_change *change);

/* ---- edit.c ---- */

NJ_MUST_USE nj_status nj_sql_insert(nj_sql_run *run);
NJ_MUST_USE nj_status nj_sql_update_or_delete(nj_sql_run *run);

/* Adds rows of `layout`, whose columns are the table's first. */
NJ_MUST_USE nj_status nj_sql_insert_rows(nj_sql_run *run, nj_sql_entry *table, const nj_sql_layout *layout,
                                         const nj_sql_rows *rows);

/* The columns that a statement gives values for, and a row with the others' defaults. */
typedef struct nj_sql_targets {
    nj_sql_layout layout;
    unsigned columns[NJ_MAX_ARITY];
    nj_key model[NJ_MAX_ARITY];
    bool lacks_serial;
} nj_sql_targets;

/* All of the table's, if there are no names. */
NJ_MUST_USE nj_status nj_sql_find_targets(nj_sql_run *run, nj_sql_entry *table, const nj_sql_names *names,
                                          nj_sql_targets *out);

/* Keeps the first `given_count` targets, and gives the model the other columns' defaults. */
NJ_MUST_USE nj_status nj_sql_fill_defaults(nj_sql_run *run, nj_sql_entry *table, size_t given_count,
                                           nj_sql_targets *targets);

/* Appends a row that lacks only its targets. */
NJ_MUST_USE nj_status nj_sql_start_new_row(nj_sql_run *run, nj_sql_entry *table, const nj_sql_targets *targets,
                                           nj_sql_rows *rows, nj_key **out);

/* Writes the change if `rc` is NJ_OK, and clears it. */
NJ_MUST_USE nj_status nj_sql_conclude(nj_sql_run *run, nj_sql_change *change, nj_status rc);

/* ---- copy.c ---- */

NJ_MUST_USE nj_status nj_sql_copy_from(nj_sql_run *run);
NJ_MUST_USE nj_status nj_sql_copy_to(nj_sql_run *run);

/* ---- shape.c ---- */

NJ_MUST_USE nj_status nj_sql_shape_init(nj_sql_shape *shape, nj_arena *arena, const nj_sql_layout *layout,
                                        nj_shared *owner);

#endif

/* The SQL front end: checks a statement's queries and lowers them to the algebra. It knows nothing of databases. */
#ifndef NJ_SQL_SQL_H
#define NJ_SQL_SQL_H

#include "plan/program.h"
#include "sql/layout.h"
#include "sql/syntax.h"
#include "store/chunk.h"

/* What a name in FROM stands for. */
typedef struct nj_sql_relation {
    const char *name;
    nj_sql_layout layout;
    const nj_sql_statement *view;         /* NULL, or the definition of a view that stores nothing */
    NJ_VEC(const nj_sql_expr *) defaults; /* of a table: by column, and NULL where it has none */
    bool is_virtual;
} nj_sql_relation;

typedef struct nj_sql_context {
    /* Fails if there is no such relation. What it gives must outlive the program. */
    nj_status (*find)(void *user, nj_sql_name name, const nj_sql_relation **out);
    void *user;
    const nj_sql_statement *statement;
    const nj_datum *parameters; /* as many as the statement has */
    const char *view;           /* the materialized view that is being made, or NULL */
    const nj_io *io;            /* NULL where no file may be read */
    int64_t now;                /* a timestamp */
} nj_sql_context;

/* A materialized view keeps what it needs of a virtual table as the asserted rows of a relation: the head of this rule,
 * which has one atom, summed as by NJ_SUMS. */
typedef struct nj_sql_feed {
    const nj_node *rule;
    const char *table;
    unsigned group_count;
} nj_sql_feed;

typedef NJ_VEC(nj_sql_feed) nj_sql_feeds;

/* The relation of the program that holds the rows, and what is left to do with them. */
typedef struct nj_sql_result {
    unsigned relation;
    nj_sql_layout layout;
    nj_sql_order order;
    int64_t from, to; /* the places in that order of the rows that are wanted */
    nj_sql_feeds feeds;
} nj_sql_result;

bool nj_sql_has_subquery(const nj_sql_expr *expr);

/* Each fills in a program fresh from nj_program_init, in whose arena the result lives. */

/* With `targets`, the columns are assigned to their types. */
NJ_MUST_USE nj_status nj_sql_lower_query(nj_program *program, const nj_sql_context *context, const nj_sql_query *query,
                                         const nj_sql_layout *targets, nj_sql_result *out);

/* For UPDATE and DELETE: a column for each field of the table's rows that match, and then one for each assignment. */
NJ_MUST_USE nj_status nj_sql_lower_edit(nj_program *program, const nj_sql_context *context,
                                        const nj_sql_relation *table, nj_sql_result *out);

/* Computes expressions on rows in hand. It lives in the program's arena. */
typedef struct nj_sql_calculator nj_sql_calculator;
NJ_MUST_USE nj_status nj_sql_calculator_new(nj_program *program, const nj_sql_context *context, nj_arena *scratch,
                                            nj_sql_calculator **out);

/* Empties the scratch. Later expressions may name the columns of `row`, and those of `excluded` by that name. Either
 * may be NULL. */
void nj_sql_calculator_show(nj_sql_calculator *calculator, const char *name, const nj_sql_layout *layout,
                            const nj_key *row, const nj_key *excluded);

/* As nj_sql_calculate, for a plain literal or parameter. Returns false for anything else, and if that would fail. */
bool nj_sql_read_literal(nj_sql_calculator *calculator, const nj_sql_expr *expr, nj_sql_type type, nj_key *out);

/* Assigns to the type. A NULL `expr` is NULL. */
NJ_MUST_USE nj_status nj_sql_calculate(nj_sql_calculator *calculator, const nj_sql_expr *expr, nj_sql_type type,
                                       nj_key *key, bool *is_null);

/* ---- direct.c: rules that need no planning ---- */

/* Whether a term or a comparison has a call that can have no result. */
bool nj_sql_node_may_fail(const nj_node *node);

/* Whether the rule has only comparisons and at most one atom, which `*atom` is set to. */
bool nj_sql_is_direct(const nj_node *rule, const nj_node **atom);

/* Shows `read` the head of such a rule for each of `rows` that satisfies it, as rows of its atom. */
NJ_MUST_USE nj_status nj_sql_run_directly(nj_program *program, const nj_node *rule, const nj_sql_rows *rows,
                                          nj_batch_reader *read, void *user);

#endif

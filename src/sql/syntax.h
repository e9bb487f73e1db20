/* SQL as it was written. A tree lives in the arena that it was parsed into, and points into its text. Names are in
 * lower case unless they were quoted. */
#ifndef NJ_SQL_SYNTAX_H
#define NJ_SQL_SYNTAX_H

#include "base/arena.h"
#include "value/sql/code.h"

typedef struct nj_sql_name {
    const char *text; /* NULL if there is none */
    nj_span span;
} nj_sql_name;

typedef NJ_VEC(nj_sql_name) nj_sql_names;
typedef struct nj_sql_expr nj_sql_expr;
typedef struct nj_sql_query nj_sql_query;
typedef NJ_VEC(nj_sql_expr *) nj_sql_exprs;

typedef struct nj_sql_ordering {
    nj_sql_expr *key;
    bool descends, nulls_first;
} nj_sql_ordering;

typedef NJ_VEC(nj_sql_ordering) nj_sql_orderings;

typedef struct nj_sql_over {
    nj_sql_name name, base; /* its own in WINDOW, and that of one which it adds to */
    bool has_frame;
    nj_sql_exprs partition;
    nj_sql_orderings order;
    bool counts_rows;             /* ROWS; otherwise a row's frame takes in its peers */
    int64_t preceding, following; /* how far the frame reaches back and on; INT64_MAX for all the way */
} nj_sql_over;

typedef NJ_VEC(const nj_sql_over *) nj_sql_windows;

typedef enum nj_sql_form {
    NJ_SQL_NUMERAL, /* `number` is 1 if it is negated */
    NJ_SQL_STRING,
    NJ_SQL_TRUTH,     /* `number` is 0 or 1 */
    NJ_SQL_PARAMETER, /* `number` counts from 0 */
    NJ_SQL_DEFAULT,
    NJ_SQL_COLUMN,
    NJ_SQL_STAR,
    NJ_SQL_ROW,      /* only as the operand of ANY */
    NJ_SQL_OPERATOR, /* `op`; a cast has `type` */
    NJ_SQL_FUNCTION,
    NJ_SQL_SUBQUERY,
    NJ_SQL_EXISTS,
    NJ_SQL_ANY /* operand `op` ANY (query), of which IN and ALL are made */
} nj_sql_form;

struct nj_sql_expr {
    nj_sql_form form;
    nj_sql_op op;
    nj_span span;
    const char *text, *qualifier; /* of a literal, a column or a function */
    int64_t number;
    nj_sql_type type;
    unsigned height;
    nj_sql_exprs operands;
    nj_sql_query *query;
    bool is_distinct;
    nj_sql_orderings order; /* of an aggregate's values */
    nj_sql_expr *filter;
    nj_sql_over *over;
};

typedef enum nj_sql_join { NJ_SQL_INNER_JOIN, NJ_SQL_LEFT_JOIN, NJ_SQL_RIGHT_JOIN, NJ_SQL_FULL_JOIN } nj_sql_join;

/* A join if it has `left`, a subquery if it has `query`, a call if `is_call`, and otherwise a name. */
typedef struct nj_sql_from {
    nj_sql_name name, alias;
    nj_sql_names columns; /* new names, or those of USING */
    nj_sql_query *query;
    nj_sql_exprs arguments;
    nj_sql_names argument_names;
    struct nj_sql_from *left, *right;
    nj_sql_join join;
    nj_sql_expr *condition;
    bool is_call, is_natural, is_lateral;
} nj_sql_from;

typedef struct nj_sql_item {
    nj_sql_expr *value;
    nj_sql_name name;
} nj_sql_item;

typedef NJ_VEC(nj_sql_item) nj_sql_items;

typedef struct nj_sql_with {
    nj_sql_name name;
    nj_sql_names columns;
    nj_sql_query *query;
    bool is_materialized; /* so that even its first use reads a relation */
} nj_sql_with;

/* A name in FROM, and the query of a WITH that it stands for, or NULL. */
typedef struct nj_sql_mention {
    const char *name;
    const nj_sql_with *with;
} nj_sql_mention;

typedef NJ_VEC(nj_sql_mention) nj_sql_mentions;

typedef enum nj_sql_query_form {
    NJ_SQL_SELECT,
    NJ_SQL_VALUES,
    NJ_SQL_UNION,
    NJ_SQL_INTERSECT,
    NJ_SQL_EXCEPT,
    NJ_SQL_NESTED /* one part in brackets, with more clauses around it */
} nj_sql_query_form;

struct nj_sql_query {
    nj_sql_query_form form;
    nj_span span;
    bool is_distinct, is_recursive;
    NJ_VEC(nj_sql_with) with;
    nj_sql_items items;
    nj_sql_from *from;
    nj_sql_expr *where, *having;
    nj_sql_exprs groups;
    nj_sql_windows windows;
    nj_sql_orderings distinct_keys; /* of DISTINCT ON */
    NJ_VEC(nj_sql_exprs) rows;
    NJ_VEC(nj_sql_query *) parts; /* two, but for UNION any number */
    nj_sql_orderings order;
    nj_sql_expr *limit, *offset;
    size_t first_mention, end_mention; /* the statement's `mentions` that lie inside it */
};

typedef struct nj_sql_column_definition {
    nj_sql_name name;
    nj_sql_type type;
    bool is_required, is_serial;
    nj_sql_expr *initial; /* its DEFAULT */
} nj_sql_column_definition;

typedef struct nj_sql_unique {
    nj_sql_names columns;
    bool is_primary;
} nj_sql_unique;

typedef enum nj_sql_action { NJ_SQL_RESTRICT, NJ_SQL_CASCADE, NJ_SQL_SET_NULL } nj_sql_action;

typedef struct nj_sql_foreign_key {
    nj_sql_names columns, parent_columns;
    nj_sql_name parent;
    nj_sql_action on_delete, on_update;
} nj_sql_foreign_key;

typedef enum nj_sql_verb {
    NJ_SQL_ASK,
    NJ_SQL_CREATE,
    NJ_SQL_DROP,
    NJ_SQL_INSERT,
    NJ_SQL_UPDATE,
    NJ_SQL_DELETE,
    NJ_SQL_COPY_FROM,
    NJ_SQL_COPY_TO,
    NJ_SQL_BEGIN,
    NJ_SQL_COMMIT,
    NJ_SQL_ROLLBACK,
    NJ_SQL_REFRESH,
    NJ_SQL_NOTHING
} nj_sql_verb;

typedef enum nj_sql_object { NJ_SQL_TABLE, NJ_SQL_VIEW, NJ_SQL_MATERIALIZED_VIEW, NJ_SQL_INDEX } nj_sql_object;
typedef enum nj_sql_on_conflict { NJ_SQL_REFUSE, NJ_SQL_DO_NOTHING, NJ_SQL_DO_UPDATE } nj_sql_on_conflict;

typedef struct nj_sql_statement {
    nj_sql_verb verb;
    nj_span span;
    nj_slice text; /* without its semicolon */
    unsigned parameter_count;
    nj_sql_mentions mentions;
    bool explains;

    nj_sql_object object;
    nj_sql_name name, alias;
    nj_sql_name indexed;
    nj_sql_names columns;
    nj_sql_query *query;
    bool is_lenient; /* IF EXISTS or IF NOT EXISTS */
    bool cascades, is_unique, replaces;
    nj_sql_names dropped;
    NJ_VEC(nj_sql_column_definition) definitions;
    NJ_VEC(nj_sql_unique) uniques;
    NJ_VEC(nj_sql_foreign_key) foreign_keys;
    nj_sql_exprs checks;
    nj_sql_items options; /* of WITH (...) or COPY; each value is a string */
    const char *path;

    nj_sql_query *with;      /* NULL, or one that has only the WITH that comes before a change */
    nj_sql_query *returning; /* NULL, or RETURNING as a query of the table */
    nj_sql_items assignments;
    nj_sql_from *from; /* UPDATE's FROM, or DELETE's USING */
    nj_sql_expr *where;
    nj_sql_on_conflict on_conflict;
    nj_sql_names conflict_columns;
} nj_sql_statement;

/* Parses the one statement that `text` holds, which may end with a semicolon. Both strings must outlive the tree. */
NJ_MUST_USE nj_status nj_sql_parse(nj_arena *arena, const char *file, const char *text, nj_sql_statement *out);

/* Puts ASCII letters in lower case, as they are in a name without quotes. */
void nj_sql_fold_case(char *name);

/* The length of the first statement with its semicolon, or 0 if there is no semicolon. */
size_t nj_sql_statement_length(const char *text);

#endif

/* What the parts of the lowering share; sql/README.md gives the method.
 *
 * The first failure is kept in `status`. After it functions return harmless stand-ins and lists stop growing, so check
 * it only before relying on the length of one. */
#ifndef NJ_SQL_LOWERING_H
#define NJ_SQL_LOWERING_H

#include "plan/operator.h"
#include "sql/sql.h"

enum { NJ_SQL_MOST_COMPARED = 16 }; /* items of a list that are tried one by one */

/* A typed expression over variables. */
typedef struct nj_sql_term {
    nj_sql_instruction is;
    nj_sql_type type;           /* that of `is`, or another with the same keys */
    const nj_node *value, *tag; /* of an input; `tag` is NULL if it is never NULL */
    bool is_nullable, may_fail;
    bool is_untyped;              /* a string that takes the type which its place calls for */
    bool is_added;                /* the result of a user's function, which may stand for a truth */
    const nj_sql_expr *ungrouped; /* NULL, or a column in it that the groups do not determine */
    const struct nj_sql_term *const *operands;
} nj_sql_term;

typedef NJ_VEC(const nj_sql_term *) nj_sql_terms;

typedef struct nj_sql_column {
    const char *table, *name;
    const nj_sql_term *term;
    bool is_merged;      /* by USING, so that only its qualified name finds it */
    const nj_node *atom; /* NULL, or the one that binds it */
} nj_sql_column;

/* A row for each binding of `ids` that satisfies the literals; those determine every other variable. */
typedef struct nj_sql_bag {
    nj_nodes literals, ids;
    NJ_VEC(nj_sql_column) columns;
    bool has_one_row;
} nj_sql_bag;

/* A subquery. Its bags are relative to the outer variables that they mention, which are their parameters. */
typedef struct nj_sql_frame {
    struct nj_sql_frame *parent;
    const nj_sql_bag *outer; /* whose rows ask it */
    nj_nodes parameters;
} nj_sql_frame;

typedef struct nj_sql_sorted_term {
    const nj_sql_term *term;
    bool descends, nulls_first;
} nj_sql_sorted_term;

typedef NJ_VEC(nj_sql_sorted_term) nj_sql_sorted_terms;

typedef struct nj_sql_result_of {
    const nj_sql_expr *call;
    const nj_sql_term *term;
    nj_sql_sorted_terms order;
} nj_sql_result_of;

typedef struct nj_sql_scope {
    const struct nj_sql_scope *parent;
    struct nj_sql_common *commons; /* the queries that WITH has named, innermost first */
    nj_sql_bag *bag;               /* NULL if it has no columns; subqueries and windows add literals to it */
    nj_sql_frame *frame;
    const nj_sql_windows *windows; /* NULL, or those that WINDOW has named */
    const nj_sql_term *guard;      /* NULL, or the truth without which a CASE does not reach this part */
    bool is_grouped, allows_windows;
    bool is_fixed; /* its columns are constants, and its bag is not run */
    nj_sql_terms keys, pinned_keys;
    NJ_VEC(nj_sql_result_of) aggregates;
} nj_sql_scope;

/* A relation of the program. The parameters come before its layout's fields. */
typedef struct nj_sql_stored {
    int64_t id;
    nj_nodes parameters;
    nj_sql_layout layout;
} nj_sql_stored;

typedef struct nj_sql_common {
    struct nj_sql_common *next;
    const nj_sql_with *with;
    const nj_sql_scope *scope; /* that its query sees */
    const nj_sql_mentions *mentions;
    bool is_used, is_stored;
    nj_sql_stored stored;
} nj_sql_common;

typedef struct nj_sql_rule {
    const nj_node *head;
    nj_nodes literals;
    /* If set, the head's last term is an aggregate of `value` over the literals, for each binding of this atom. */
    const nj_node *groups, *value;
    nj_aggregator aggregator;
} nj_sql_rule;

typedef struct nj_sql_note {
    nj_nodes context; /* it is only computed, or only read, where these literals hold */
    bool is_outer_join, is_domain;
    bool is_list; /* of the values that a query is after */
} nj_sql_note;

/* An OR, or an IN, that a join may be split by. */
typedef struct nj_sql_choice {
    const nj_node *literal;
    nj_sql_terms branches;
    nj_sql_terms equalities; /* that some branch requires, neither of whose sides is constant */
} nj_sql_choice;

typedef struct nj_sql_lowering {
    nj_ctx *cx;
    nj_arena *arena;
    nj_program *program;
    nj_algebra *algebra;
    const nj_sql_context *context;
    nj_status status;
    nj_span span;                    /* of what is being lowered */
    const nj_sql_mentions *mentions; /* of the statement that that is part of */
    unsigned depth, recursion_depth;
    bool has_recursion;
    nj_sql_frame *frame;
    NJ_VEC(nj_sql_rule) rules;
    NJ_VEC(unsigned) key_counts; /* by relation: its later columns are dropped if nothing reads them */
    NJ_VEC(nj_sql_note) notes;   /* by relation */
    nj_nodes flags;              /* variables that hold a truth or a tag, so that a test of one may leave most rows */
    NJ_VEC(nj_sql_choice) choices;
    nj_sql_terms text_orders; /* inequalities of texts that subqueries require, whose literals are calls */
    NJ_VEC(nj_sql_common *) views;
    nj_sql_feeds feeds;
    const nj_node *zero, *one, *empty_text;
    nj_sql_term null;
} nj_sql_lowering;

/* The value is computed first, as lowering it may add to the same vector. */
#define NJ_SQL_PUSH(l, vec, ...)                                                \
    do {                                                                        \
        __typeof__(*(vec).items) added_ = __VA_ARGS__;                          \
        if (!(l)->status) (l)->status = NJ_ARENA_PUSH((l)->arena, vec, added_); \
    } while (0)

/* Returns whether this is the first failure, to which a hint may then be added. */
bool nj_sql_fail(nj_sql_lowering *l, nj_span span, const char *code, const char *format, ...) NJ_PRINTF(4);

#define NJ_SQL_APPLY(l, op, type, ...)                                       \
    nj_sql_apply((l), (op), (type), 0, (const nj_sql_term *[]){__VA_ARGS__}, \
                 NJ_COUNT(((const nj_sql_term *[]){__VA_ARGS__})))

/* ---- rules.c: nodes, relations and rules ---- */

void nj_sql_start(nj_sql_lowering *l, nj_arena *arena, nj_program *program, const nj_sql_context *context);

/* Keeps the first failure, and returns whether there is none. */
bool nj_sql_check(nj_sql_lowering *l, nj_status status);
void *nj_sql_allocate(nj_sql_lowering *l, size_t count, size_t item_bytes); /* zeroed; NULL on failure */

/* These stand in a constant for NULL, which is a failure. */
const nj_node *nj_sql_node(nj_sql_lowering *l, const nj_node *node);
const nj_node *nj_sql_variable(nj_sql_lowering *l, nj_kind kind, const char *stem);
const nj_node *nj_sql_atom(nj_sql_lowering *l, int64_t relation, const nj_nodes *terms);
const nj_node *nj_sql_comparison(nj_sql_lowering *l, nj_comparison comparison, const nj_node *a, const nj_node *b);
const nj_node *nj_sql_blank(nj_sql_lowering *l, nj_kind kind);

/* That no row has the first `key_count` terms of the atom. */
const nj_node *nj_sql_absence(nj_sql_lowering *l, const nj_node *atom, size_t key_count);

void nj_sql_add_all(nj_sql_lowering *l, nj_nodes *list, const nj_nodes *more);
nj_nodes nj_sql_with_literal(nj_sql_lowering *l, const nj_nodes *literals,
                             const nj_node *literal); /* a copy; `literal` may be NULL */

/* The position of the node, which is added if the list lacks it. */
int nj_sql_include(nj_sql_lowering *l, nj_nodes *list, const nj_node *node);
void nj_sql_include_variables(nj_sql_lowering *l, nj_nodes *list, const nj_node *node);
void nj_sql_include_inputs(nj_sql_lowering *l, nj_nodes *list, const nj_sql_term *term);

/* The current frame's parameters that the bag mentions. */
nj_nodes nj_sql_parameters(nj_sql_lowering *l, const nj_sql_bag *bag);

/* Makes a variable of `owner` a parameter of each frame inside that. */
void nj_sql_correlate(nj_sql_lowering *l, const nj_sql_frame *owner, const nj_node *variable);

/* Both return the id. The program borrows `name` and `fields`. */
int64_t nj_sql_declare(nj_sql_lowering *l, const char *name, const nj_field *fields, size_t arity, size_t key_count);
int64_t nj_sql_declare_hidden(nj_sql_lowering *l, const char *purpose, const nj_nodes *terms, size_t key_count);

/* An atom of a new relation with a column for each term. */
const nj_node *nj_sql_new_relation(nj_sql_lowering *l, const char *purpose, const nj_nodes *terms, size_t key_count);

bool nj_sql_reads_only(const nj_node *node, const nj_nodes *variables);
bool nj_sql_reads_any(const nj_node *node, const nj_nodes *variables);

static inline bool nj_sql_is_inequality(const nj_node *literal)
{
    return literal->op == NJ_COMPARE && literal->arg != NJ_EQ && literal->arg != NJ_NE;
}

/* Adds to `known` the variables that atoms and equalities join with it. `skipped` is NULL, or a literal to leave out.
 * Parameters count as the columns of one atom. */
void nj_sql_follow_joins(nj_sql_lowering *l, const nj_nodes *literals, const nj_node *skipped, nj_nodes *known);

/* Whether this is a view with a user's function, so that no call may be copied to a second rule. */
bool nj_sql_calls_once(const nj_sql_lowering *l);

/* Adds to `known` the variables that the literals equate with terms of it. */
void nj_sql_follow_equalities(nj_sql_lowering *l, const nj_nodes *literals, nj_nodes *known);

/* Copies the literals, and binds their parameters. A rule that adds no rows up may become several. */
void nj_sql_add_rule(nj_sql_lowering *l, nj_sql_rule rule);

/* Both in one. */
const nj_node *nj_sql_define(nj_sql_lowering *l, const char *purpose, const nj_nodes *terms, size_t key_count,
                             const nj_nodes *literals);

/* An atom that holds where the variables are one of the rows that the constants make. */
const nj_node *nj_sql_list(nj_sql_lowering *l, const nj_nodes *variables, const nj_nodes *constants);

/* Extends `atom`, a function of its first `key_count` terms, to every binding of those in `domain`. Where it had no row
 * its other variables are blank, and the truth `*missing` holds. */
const nj_node *nj_sql_make_total(nj_sql_lowering *l, const nj_node *atom, size_t key_count, const nj_nodes *domain,
                                 const nj_sql_term **missing);

/* ---- term.c ---- */

const nj_sql_term *nj_sql_constant(nj_sql_lowering *l, nj_sql_type type, nj_key key);
const nj_sql_term *nj_sql_null(nj_sql_lowering *l, nj_sql_type type);
const nj_sql_term *nj_sql_text(nj_sql_lowering *l, nj_slice text, bool is_untyped);
const nj_sql_term *nj_sql_input(nj_sql_lowering *l, nj_sql_type type, const nj_node *value, const nj_node *tag);
nj_sql_term *nj_sql_copy_term(nj_sql_lowering *l, const nj_sql_term *term);

/* Checks no types, and folds constants. */
const nj_sql_term *nj_sql_apply(nj_sql_lowering *l, nj_sql_op op, nj_sql_type type, int64_t arg,
                                const nj_sql_term *const *operands, size_t count);

bool nj_sql_is_fixed(const nj_sql_term *term); /* it has no input */
bool nj_sql_same_term(const nj_sql_term *a, const nj_sql_term *b);
const nj_sql_term *nj_sql_test_null(nj_sql_lowering *l, const nj_sql_term *term);
const nj_sql_term *nj_sql_null_if(nj_sql_lowering *l, const nj_sql_term *condition, const nj_sql_term *term);

/* A term of the algebra for the key, and one for whether it is NULL. */
const nj_node *nj_sql_value_of(nj_sql_lowering *l, const nj_sql_term *term);
const nj_node *nj_sql_tag_of(nj_sql_lowering *l, const nj_sql_term *term);

/* A variable that the literals equate with the value. */
const nj_node *nj_sql_name_value(nj_sql_lowering *l, nj_nodes *literals, const nj_node *value);

/* An input or a constant that equals the term, given the literals that it adds. */
const nj_sql_term *nj_sql_pin(nj_sql_lowering *l, nj_nodes *literals, const nj_sql_term *term);

/* The value of a term without variables; returns false for NULL. */
bool nj_sql_evaluate(nj_sql_lowering *l, const nj_sql_term *term, nj_key *out);

/* ---- condition.c ---- */

/* Adds literals that hold where the truth is true. */
void nj_sql_require(nj_sql_lowering *l, nj_nodes *literals, const nj_sql_term *truth);
void nj_sql_require_value(nj_sql_lowering *l, nj_nodes *literals, const nj_sql_term *term);

/* Keeps the rows of the scope's bag for which the condition, which may be NULL, is true. */
void nj_sql_filter(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *condition);

/* ---- choice.c ---- */

typedef NJ_VEC(nj_nodes) nj_sql_bodies;

/* For an OR or an IN that has been required as a whole. */
void nj_sql_note_choice(nj_sql_lowering *l, const nj_sql_term *truth);

/* Bodies whose union is that of the literals, and whether they would be several. */
nj_sql_bodies nj_sql_split_choices(nj_sql_lowering *l, const nj_nodes *literals);
bool nj_sql_joins_by_choice(nj_sql_lowering *l, const nj_nodes *literals);

/* ---- keyed.c ---- */

/* Replaces, in place, the calls that a join compares with relations of their results. */
void nj_sql_store_join_keys(nj_sql_lowering *l, nj_nodes *literals);

/* ---- operators.c, functions.c: types ---- */

typedef enum nj_sql_force { NJ_SQL_IMPLICIT, NJ_SQL_ASSIGNMENT, NJ_SQL_EXPLICIT } nj_sql_force;

const nj_sql_term *nj_sql_coerce(nj_sql_lowering *l, const nj_sql_term *term, nj_sql_type type, nj_sql_force force);

/* As CAST does: a number keeps its digits as a bare DECIMAL. */
const nj_sql_term *nj_sql_cast_term(nj_sql_lowering *l, const nj_sql_term *term, nj_sql_type type);

/* The same keys, as values of another type. */
const nj_sql_term *nj_sql_retype(nj_sql_lowering *l, const nj_sql_term *term, nj_sql_type type);

/* Adds or subtracts an interval that is written with both months and days, which no one value holds. */
const nj_sql_term *nj_sql_add_mixed_interval(nj_sql_lowering *l, nj_sql_op op, const nj_sql_term *moment,
                                             const char *text);

/* Coerces every `stride`-th term to the type that they all fit, and returns that. */
nj_sql_type nj_sql_unify(nj_sql_lowering *l, const nj_sql_term **terms, size_t count, size_t stride);

/* Checks and coerces the operands, which it may overwrite. */
const nj_sql_term *nj_sql_operator(nj_sql_lowering *l, nj_sql_op op, const nj_sql_term **operands, size_t count);
const nj_sql_term *nj_sql_binary(nj_sql_lowering *l, nj_sql_op op, const nj_sql_term *a, const nj_sql_term *b);
const nj_sql_term *nj_sql_not(nj_sql_lowering *l, const nj_sql_term *truth);
const nj_sql_term *nj_sql_function(nj_sql_lowering *l, const nj_sql_scope *scope, const char *name,
                                   nj_sql_terms arguments);

/* The user's function that a call of this name may mean, or NULL. */
const nj_user_function *nj_sql_added_function(const nj_ctx *cx, const char *name);

const nj_sql_term *nj_sql_drop_separator(nj_sql_lowering *l, const nj_sql_term *text, const nj_sql_term *separator);

bool nj_sql_check_arguments(nj_sql_lowering *l, const char *name, size_t count, unsigned least, unsigned most);

/* ---- bind.c: names ---- */

const nj_sql_term *nj_sql_bind(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr);

const nj_sql_term *nj_sql_bind_column(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_column *column,
                                      const nj_sql_expr *expr);

/* The term, which may be computed for all the scope's rows: where it could fail outside the guard, it is NULL. */
const nj_sql_term *nj_sql_guarded(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_term *term);

const nj_sql_term *nj_sql_check_grouped(nj_sql_lowering *l, const nj_sql_term *term);

/* Adds to `depth`, which the caller takes off again if this succeeds. */
bool nj_sql_descend_into(nj_sql_lowering *l, nj_span span, unsigned weight);

typedef int nj_sql_name_order(const char *a, const char *b); /* strcmp or strcasecmp */

/* NULL if there is no such column, nor with `is_lenient` one that differs only in case. */
const nj_sql_column *nj_sql_look_up(nj_sql_lowering *l, const nj_sql_bag *bag, nj_sql_name name, bool is_lenient);

/* A constant of the type. Returns false for NULL, and if `expr` is. */
bool nj_sql_bind_constant(nj_sql_lowering *l, const nj_sql_expr *expr, nj_sql_type type, nj_key *out);

/* ---- subquery.c ---- */

const nj_sql_term *nj_sql_bind_subquery(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr);

/* As nj_sql_filter for EXISTS or IN, or their negation. */
void nj_sql_filter_by_subquery(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *expr, bool is_negated);

/* ---- group.c, window.c ---- */

bool nj_sql_is_aggregate(const nj_sql_expr *expr);
void nj_sql_find_aggregates(nj_sql_lowering *l, nj_sql_scope *scope, const nj_sql_expr *expr);
void nj_sql_find_window_aggregates(nj_sql_lowering *l, nj_sql_scope *scope, const nj_sql_over *over);

/* Replaces the rows of the scope's bag with the groups of its `keys`, and gives its aggregates their terms. */
void nj_sql_group(nj_sql_lowering *l, nj_sql_scope *scope);

/* Checks an aggregate's argument, and makes it NULL where the filter does not hold. */
const nj_sql_term *nj_sql_bind_aggregated(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *call);
const nj_sql_term *nj_sql_average(nj_sql_lowering *l, const nj_sql_term *sum, const nj_sql_term *count);

/* An atom of `keys`, the number of the bag's rows that have them, and the sum of each of `addends`, which may be NULL.
 */
const nj_node *nj_sql_sum_up(nj_sql_lowering *l, const nj_sql_bag *bag, const nj_nodes *keys, const nj_nodes *addends);

void nj_sql_set_operator(nj_sql_lowering *l, const nj_node *head, const nj_operator *how);

nj_sql_sorted_terms nj_sql_bind_order(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_orderings *order);

/* Joins the bag with an operator on its ordered groups, and returns the result. `argument` may be NULL. */
const nj_sql_term *nj_sql_add_window(nj_sql_lowering *l, nj_sql_bag *bag, nj_operator how, const nj_nodes *groups,
                                     const nj_sql_sorted_terms *order, const nj_sql_term *argument);
const nj_sql_term *nj_sql_bind_window(nj_sql_lowering *l, const nj_sql_scope *scope, const nj_sql_expr *call);

/* ---- store.c ---- */

/* A hidden relation with the bag's rows. */
nj_sql_stored nj_sql_store(nj_sql_lowering *l, const nj_sql_bag *bag, bool is_distinct);

/* The same in two steps, for several bags with the model's columns. Rows are distinct if `identity` is NULL. */
nj_sql_stored nj_sql_declare_like(nj_sql_lowering *l, const nj_sql_bag *model, const nj_nodes *parameters,
                                  const nj_nodes *identity);
void nj_sql_add_rows(nj_sql_lowering *l, const nj_sql_stored *stored, const nj_sql_bag *bag, const nj_nodes *identity);

nj_sql_bag nj_sql_scan(nj_sql_lowering *l, const nj_sql_stored *stored);
nj_sql_bag nj_sql_scan_table(nj_sql_lowering *l, const nj_sql_relation *relation);

/* ---- query.c, from.c, sets.c, with.c ---- */

/* What a query at the top leaves to its reader. */
typedef struct nj_sql_ending {
    nj_sql_sorted_terms order;
    int64_t from, to;
} nj_sql_ending;

/* With `ending` NULL, the bag has only the rows that LIMIT and OFFSET keep. */
nj_sql_bag nj_sql_lower_bag(nj_sql_lowering *l, const nj_sql_scope *outer, const nj_sql_query *query,
                            nj_sql_ending *ending);
nj_sql_bag nj_sql_lower_from(nj_sql_lowering *l, const nj_sql_scope *outer, const nj_sql_from *from);
nj_sql_bag nj_sql_lower_set(nj_sql_lowering *l, const nj_sql_scope *outer, const nj_sql_query *query);
nj_sql_bag nj_sql_unite(nj_sql_lowering *l, nj_sql_bag *bags, size_t count, bool is_distinct);
nj_sql_bag nj_sql_read_file(nj_sql_lowering *l, const nj_sql_from *call); /* in csv/table.c */
nj_sql_bag nj_sql_lower_series(nj_sql_lowering *l, const nj_sql_scope *outer,
                               const nj_sql_from *call); /* in series.c */
nj_sql_bag nj_sql_multiply(nj_sql_lowering *l, const nj_sql_bag *left, const nj_sql_bag *right);

/* A pinned term that is NULL where `missing` holds. There its variable is blank, unless it is among `unblanked`. */
const nj_sql_term *nj_sql_or_null(nj_sql_lowering *l, nj_nodes *literals, const nj_sql_term *term,
                                  const nj_sql_term *missing, const nj_nodes *unblanked);

void nj_sql_rename(nj_sql_lowering *l, nj_sql_bag *bag, const nj_sql_names *names);
nj_sql_scope nj_sql_scope_of(nj_sql_lowering *l, const nj_sql_scope *outer, nj_sql_bag *bag);

/* A scope inside `outer` that has the query's WITH. */
const nj_sql_scope *nj_sql_enter_with(nj_sql_lowering *l, const nj_sql_scope *outer, const nj_sql_query *query);
nj_sql_bag nj_sql_lower_name(nj_sql_lowering *l, const nj_sql_scope *outer, nj_sql_name name);

/* ---- finish.c, demand.c, virtual.c ---- */

/* Turns the rules into the program's, without the columns and definitions that the result does not need. */
void nj_sql_finish(nj_sql_lowering *l, int64_t result);

const nj_node *nj_sql_rule_node(nj_sql_lowering *l, const nj_sql_rule *rule);

/* How often the variable occurs in the rule, counted up to 2. */
unsigned nj_sql_count_uses(const nj_sql_rule *rule, const nj_node *variable);

/* The atom of a literal that is one or its negation, or NULL. */
const nj_node *nj_sql_atom_in(const nj_node *literal);

/* Has each hidden relation compute only the rows that its readers' conditions ask for. There must be no recursion. */
void nj_sql_push_conditions(nj_sql_lowering *l);

bool nj_sql_is_virtual(const nj_sql_lowering *l, const nj_node *literal);

/* Has the rules read counts in place of virtual tables, and lists the feeds that keep those. */
void nj_sql_count_virtual_rows(nj_sql_lowering *l);

#endif

/* A program: relations, and the rules over them. A front end fills it in; the planner adds hidden relations and
 * arranges the rules in strata. Everything but the facts lives in its arena. */
#ifndef NJ_PLAN_PROGRAM_H
#define NJ_PLAN_PROGRAM_H

#include "io/io.h"
#include "plan/algebra.h"
#include "value/function.h"
#include "value/reclaim.h"

typedef struct nj_column_set {
    const unsigned *columns;
    unsigned count;
} nj_column_set;

/* A column whose values are merged, among rows that agree on the columns that are not. */
typedef struct nj_lattice_column {
    unsigned column;
    nj_function least_upper_bound;
} nj_lattice_column;

typedef struct nj_decl {
    const char *name;
    nj_span span;
    const nj_field *columns; /* the stored ones */
    unsigned arity;
    const unsigned *kept; /* NULL, or which columns of the input files those are, once unread ones are pruned */
    NJ_VEC(nj_directive) inputs, outputs;
    nj_rows facts; /* from the program's text; a relation without columns has the single key 0 */
    bool prints_size;
    bool is_inline, is_magic, is_eqrel;
    bool is_hidden;       /* made by a rewrite */
    bool is_imported;     /* its rows are those of a live table that another module defines */
    bool is_kept;         /* its rows are wanted, though it may have no output */
    bool is_asserted;     /* in a live program: its rows are those that are inserted */
    bool is_derived;      /* likewise: it has rules, or once had, and so keeps its asserted rows in a twin */
    bool is_accumulated;  /* made by a rewrite: its one rule is a GROUP of atoms, whose results follow their changes */
    bool remembers_calls; /* made by a rewrite: its columns hold the arguments and results of its one rule's calls */
    bool is_virtual;      /* an SQL table that keeps no rows: each change only feeds the aggregates that read it */
    const struct nj_operator *made_by; /* NULL, or see plan/operator.h */
    unsigned dependent_count;          /* of its last columns, which the others are known to determine */
    unsigned summed_column;            /* 0, or 1 + that in which upkeep needs sums not to wrap; see rules/bests.h */
    /* 0, or 1 + the id of the closure that a rule copies it into. A row that the closure has may be left out of it. */
    int closure;
    /* Made by a rewrite for an eqrel. A row that is added says that two values are equivalent; the rows that are read
     * are (member, class). While the stratum runs a member may be in several classes, which are then equivalent. */
    bool is_partition;
    bool is_partitioned; /* it was an eqrel, until that rewrite */
    bool keeps_rounds;   /* made by a rewrite that relies on the round in which each of its rows arrives */
    /* 0, or 1 + the id of the gate that holds back its readers, whose columns are its own first ones if
     * `is_gated_alike`. */
    int gate;
    bool is_gated_alike;
    int size_from_partition; /* 0, or 1 + the id of the partition whose pairs `.printsize` counts instead of rows */
    NJ_VEC(nj_column_set) choice_domains;
    NJ_VEC(nj_lattice_column) lattice_columns;
    bool has_size_limit;
    uint64_t size_limit;
} nj_decl;

/* The rule as its user wrote it. */
typedef struct nj_origin {
    nj_span span;
    const char *text;     /* on one line */
    const char *relation; /* that it adds to, or the first of several; NULL for a query */
} nj_origin;

typedef struct nj_program {
    nj_arena arena;
    nj_algebra algebra;
    nj_values *values;           /* borrowed */
    NJ_VEC(nj_decl *) relations; /* by id */
    NJ_VEC(nj_functor *) functors;
    NJ_VEC(const nj_type *) types; /* those that `ord` is applied to */
    NJ_VEC(nj_origin) origins;
    NJ_VEC(nj_parameter) pragmas;
    nj_nodes rules; /* RULE and SUBSUME, from the front end */
    /* From the planner, in order of evaluation. Every relation that is read, written or counted is in exactly one,
     * even if it has no rules. */
    nj_nodes strata;
    bool is_live;          /* it is planned to be kept current */
    nj_nodes plain_strata; /* if so: each stratum before its rules were given deltas and closed */
    bool uses_ord;
    nj_patterns patterns;
    nj_holder holder; /* of the ids in its constants and facts */
} nj_program;

/* The program may not move afterwards. */
void nj_program_init(nj_ctx *cx, nj_program *program, nj_values *values);
void nj_program_clear(nj_program *program);

/* Adds a relation, whose id is then `program->relations.count - 1`. Borrows `name` and `columns`. NULL on failure. */
NJ_MUST_USE nj_decl *nj_program_declare(nj_program *program, const char *name, const nj_field *columns, unsigned arity);

/* Reads the relation's input files into its `facts`, after which it has no inputs. */
NJ_MUST_USE nj_status nj_decl_read_inputs(nj_ctx *cx, const nj_io *io, nj_decl *decl);

/* The type of a term: for a record, that of a column which holds it within `scope`. If there is none, the record is
 * taken for the number that is its id. */
const nj_type *nj_program_type_of(const nj_program *program, const nj_node *scope, const nj_node *term);

/* What nj_call_apply needs to evaluate a CALL. */
nj_call nj_program_call(const nj_program *program, const nj_node *call);

#endif

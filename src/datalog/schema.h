/* What the declarations of a program mean: the things that names stand for. */
#ifndef NJ_DATALOG_SCHEMA_H
#define NJ_DATALOG_SCHEMA_H

#include "datalog/loader.h"

typedef struct nj_lattice {
    const struct nj_functor_info *least_upper_bound;
    const struct nj_functor_info *greatest_lower_bound; /* may be NULL */
    const nj_syntax *bottom;                            /* may be NULL */
    const nj_scope *scope;
} nj_lattice;

typedef struct nj_datatype {
    nj_statement origin; /* zero for a primitive */
    const char *name;
    struct nj_datatype *root;   /* the primitive, record type or ADT that it is, or is part of */
    struct nj_datatype *base;   /* of a subtype, with aliases skipped; of an alias, what it stands for */
    struct nj_datatype **parts; /* a union's members; a record's fields */
    unsigned kinds;             /* one bit of nj_kinds */
    const nj_type *stored;
    /* A primitive type as a set of atoms, so that subtyping is inclusion. Every primitive and subtype has an atom for
     * the values that are in none of its own subtypes. Bit 0 is in no set. NULL if the program has no subtypes. */
    uint64_t *set;
    const nj_lattice *lattice;
    bool is_open;

    /* A column whose type is being inferred has one of its own, with several `kinds` and perhaps no `root`. */
    struct nj_datatype *same; /* NULL, or one that stands for it, as they must turn out equal */
    unsigned members;         /* the others that it stands for */
    bool is_inferred, prefers_unsigned;
} nj_datatype;

static inline nj_datatype *nj_type_now(const nj_datatype *type)
{
    while (type->same) type = type->same;
    return (nj_datatype *)type;
}

typedef struct nj_branch_info {
    const nj_syntax *syntax;
    const char *name;
    const nj_datatype *type;
    nj_datatype **fields;
    unsigned number;
} nj_branch_info;

typedef struct nj_functor_info {
    const nj_functor *declared;
    nj_function function;
    nj_datatype **types; /* the parameters', then the result's */
} nj_functor_info;

/* A column of SQL's: its field, and -1 or the field that is 1 where it is NULL. */
typedef struct nj_foreign_column {
    int field, tag_field;
} nj_foreign_column;

typedef struct nj_relation_info {
    nj_decl *decl;
    unsigned id;
    nj_datatype **columns;
    nj_name *name;
    unsigned *possible_kinds; /* NULL if it is declared; else, by column, the nj_kinds that would fit every rule */
    const nj_foreign_column *foreign_columns; /* NULL unless it is a table of SQL's */
    unsigned foreign_count;
    unsigned overlay_id;                     /* 0, or 1 + its id in the overlay that is reading it */
    const struct nj_relation_info *original; /* NULL unless it is borrowed from a layer below */
    bool is_view;
    bool is_outlined;         /* by `.decl name(_, _)` */
    bool is_defined;          /* by a rule, a fact or an input */
    bool has_warning;         /* that it is not */
    bool has_printsize;       /* from a directive outside components */
    bool has_local_variables; /* in one of its rules, that are not in the head */
} nj_relation_info;

/* In the program that is being loaded. */
static inline unsigned nj_relation_id(const nj_relation_info *relation)
{
    return relation->overlay_id ? relation->overlay_id - 1 : relation->id;
}

typedef enum nj_use {
    NJ_USE_NEGATED = 1 << 0,
    NJ_USE_IN_AGGREGATE = 1 << 1, /* other than min or max */
    NJ_USE_WITH_AUTOINC = 1 << 2
} nj_use;

/* A rule for `head` reads `body`. */
typedef struct nj_dependency {
    unsigned head, body, uses;
    const nj_span *span;
} nj_dependency;

/* `syntax` gives the name and the place, and `qualifiers` are nj_qualifier bits. Borrows the arrays. */
NJ_MUST_USE nj_status nj_add_relation(nj_loader *loader, const nj_syntax *syntax, int qualifiers, const nj_scope *scope,
                                      nj_datatype **types, const nj_field *columns, unsigned arity);

/* In an overlay, gives the program a relation that imports one of the schema's, unless it has that already. */
NJ_MUST_USE nj_status nj_overlay_import(nj_loader *loader, nj_relation_info *relation);

/* Adds a relation outside all components, whose columns are still to be inferred. */
NJ_MUST_USE nj_status nj_add_implied(nj_loader *loader, const nj_syntax *syntax, int qualifiers, unsigned arity,
                                     nj_relation_info **out);

/* The types of the FIELDs that are the children of `list`, and the same as the engine sees them. */
NJ_MUST_USE nj_status nj_resolve_fields(nj_loader *loader, const nj_scope *scope, const nj_syntax *list,
                                        nj_datatype ***types, const nj_field **fields);

#endif

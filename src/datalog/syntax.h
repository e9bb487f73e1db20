/* A program as it was written. The statements of a component are shared by all its instances. */
#ifndef NJ_DATALOG_SYNTAX_H
#define NJ_DATALOG_SYNTAX_H

#include "datalog/names.h"
#include "value/type.h"

enum {
    NJ_MAX_NESTING = 400,          /* of terms, formulas, types, components and included files */
    NJ_MAX_AGGREGATE_NESTING = 12, /* a witness doubles the work at each level */
    NJ_MAX_LITERALS = 1000,        /* in one alternative of a rule: planning takes time in their square or cube */
    NJ_MAX_OPERATIONS = 5000,      /* likewise */
    NJ_MAX_PROGRAM_BYTES = 1 << 30,
};

/* Beside each: its name; its `arg`; its children. */
typedef enum nj_construct {
    /* Terms. */
    NJ_SYN_VARIABLE,  /* the variable */
    NJ_SYN_WILDCARD,  /* */
    NJ_SYN_NUMBER,    /* `text`, without a sign; whether it is negated */
    NJ_SYN_STRING,    /* the symbol */
    NJ_SYN_NIL,       /* */
    NJ_SYN_RECORD,    /* ; ; fields */
    NJ_SYN_BRANCH,    /* the branch; ; fields */
    NJ_SYN_CAST,      /* ; ; term, NAME of a type */
    NJ_SYN_FUNCTOR,   /* the functor; ; arguments */
    NJ_SYN_CALL,      /* ; an index into nj_builtins; arguments */
    NJ_SYN_ORD,       /* as a CALL */
    NJ_SYN_RANGE,     /* as a CALL */
    NJ_SYN_AUTOINC,   /* as a CALL */
    NJ_SYN_ROUND,     /* as a CALL */
    NJ_SYN_AGGREGATE, /* for NJ_FOLD the functor; an nj_aggregator; value, body, for NJ_FOLD the start */

    /* Formulas. */
    NJ_SYN_ATOM,    /* the relation; ; terms */
    NJ_SYN_COMPARE, /* ; an nj_comparison; two terms */
    NJ_SYN_LOGIC,   /* ; an nj_logic; terms */
    NJ_SYN_NOT,
    NJ_SYN_AND,
    NJ_SYN_OR,

    /* Parts of statements. */
    NJ_SYN_LIST,
    NJ_SYN_NAME,  /* the name; ; what goes with it: type arguments, a branch's FIELDs, a parameter's value */
    NJ_SYN_FIELD, /* the field; whether it is a lattice's; NAME of its type */

    /* Statements. */
    NJ_SYN_SUBTYPE,      /* the type; ; NAME of its base */
    NJ_SYN_UNION,        /* the type; ; NAMEs of its members, of which an alias has one */
    NJ_SYN_RECORD_TYPE,  /* the type; ; FIELDs */
    NJ_SYN_ADT,          /* the type; ; NAMEs of its branches */
    NJ_SYN_LATTICE,      /* the type; ; NAMEs of its operators, each with a term */
    NJ_SYN_FUNCTOR_DECL, /* the functor; whether it is stateful; NAMEs of the parameters' types, then the result's */
    NJ_SYN_RELATION,     /* the relation; nj_qualifier bits; LIST of FIELDs, then a LIST of NAMEs per choice domain */
    NJ_SYN_OUTLINE,      /* the relation; nj_qualifier bits; a WILDCARD per column */
    NJ_SYN_DELTA_LOG,    /* the relation; nj_qualifier bits; NAME of the relation that debug_delta watches */
    NJ_SYN_DIRECTIVE,    /* ; one nj_qualifier; LIST of NAMEs of relations, LIST of NAMEs of parameters */
    NJ_SYN_RULE,         /* `text`; NJ_IS_DATATOAD or 0; heads, then the body */
    NJ_SYN_SUBSUMPTION,  /* `text`; ; dominated atom, dominating atom, body */
    NJ_SYN_COMPONENT,    /* the component; ; LIST of parameters, LIST of bases, LIST of statements */
    NJ_SYN_INSTANCE,     /* the instance; ; NAME of the component */
    NJ_SYN_OVERRIDE      /* the relation */
} nj_construct;

typedef enum nj_qualifier {
    NJ_IS_INPUT = 1 << 0,
    NJ_IS_OUTPUT = 1 << 1,
    NJ_IS_COUNTED = 1 << 2,
    NJ_IS_LIMITED = 1 << 3,
    NJ_IS_OVERRIDABLE = 1 << 4,
    NJ_IS_INLINE = 1 << 5,
    NJ_IS_NOT_INLINE = 1 << 6,
    NJ_IS_MAGIC = 1 << 7,
    NJ_IS_NOT_MAGIC = 1 << 8,
    NJ_IS_EQREL = 1 << 9,
    NJ_IS_TREE = 1 << 10, /* btree, btree_delete or brie, which change nothing */
    NJ_IS_VIEW = 1 << 11,
    NJ_IS_DATATOAD = 1 << 12 /* written in that dialect, where numbers are unsigned */
} nj_qualifier;

typedef struct nj_syntax {
    nj_construct form;
    int arg;
    uint32_t count, height;
    nj_span span;
    union {
        nj_name *name;
        const char *text;
    };
    const struct nj_syntax *children[];
} nj_syntax;

static inline bool nj_is_term(nj_construct form)
{
    return form < NJ_SYN_ATOM;
}

/* The kinds of value that a term may have, as bits. The first five follow nj_kind. */
typedef enum nj_kinds {
    NJ_MAY_NUMBER = 1 << NJ_NUMBER,
    NJ_MAY_UNSIGNED = 1 << NJ_UNSIGNED,
    NJ_MAY_FLOAT = 1 << NJ_FLOAT,
    NJ_MAY_SYMBOL = 1 << NJ_SYMBOL,
    NJ_MAY_RECORD = 1 << NJ_RECORD,
    NJ_MAY_ADT = NJ_MAY_RECORD << 1,
    NJ_MAY_INTEGER = NJ_MAY_NUMBER | NJ_MAY_UNSIGNED,
    NJ_MAY_NUMERIC = NJ_MAY_INTEGER | NJ_MAY_FLOAT,
    NJ_MAY_PRIMITIVE = NJ_MAY_NUMERIC | NJ_MAY_SYMBOL,
    NJ_MAY_ANY = NJ_MAY_PRIMITIVE | NJ_MAY_RECORD | NJ_MAY_ADT
} nj_kinds;

typedef enum nj_notation { NJ_INFIX, NJ_PREFIX, NJ_APPLIED, NJ_PREDICATE, NJ_UNWRITTEN } nj_notation;

/* An operator, an intrinsic functor or a string constraint. */
typedef struct nj_builtin {
    const char *spelling;
    nj_notation notation;
    int precedence;
    nj_construct form;
    int function; /* an nj_function, for a CALL */
    unsigned min_count, max_count;
    unsigned first_kinds, other_kinds; /* of the arguments; 0 for the others means as the first */
    unsigned result_kinds;             /* 0 if the result and all arguments are of one kind */
} nj_builtin;

extern const nj_builtin nj_builtins[];
extern const size_t nj_builtin_count;

/* The index of a builtin, or -1. */
int nj_builtin_find(nj_notation notation, const char *spelling, size_t length);
void nj_suggestion_offer_builtins(nj_suggestion *suggestion);

/* The kinds that a number so spelt may have; 0 if it is misspelt. */
unsigned nj_number_kinds(const char *text);

/* The key of a NUMBER as a value of one of those kinds; false if it is out of range. */
bool nj_number_key(const nj_syntax *number, nj_kind kind, unsigned word_bits, nj_key *out);

#endif

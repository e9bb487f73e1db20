/* What the engine knows of a column's type. Subtypes and unions end in the front end. */
#ifndef NJ_VALUE_TYPE_H
#define NJ_VALUE_TYPE_H

#include "base/key.h"

#include <stdbool.h>

/* Keys of the last two kinds are private ids, which give equality only. */
typedef enum nj_kind { NJ_NUMBER, NJ_UNSIGNED, NJ_FLOAT, NJ_SYMBOL, NJ_RECORD } nj_kind;

enum { NJ_NIL = 0 }; /* the key of the record `nil`; no interned record has it */

typedef struct nj_field {
    const char *name;
    const struct nj_type *type;
} nj_field;

typedef struct nj_branch {
    const char *name; /* as written after `$` in a file */
    const nj_field *fields;
    unsigned field_count;
} nj_branch;

/* A record type has one branch. A value of an algebraic data type is the record [branch number, fields...], with
 * branches in order of name; if no branch has fields it is the branch number alone, and the kind is NJ_NUMBER. */
typedef struct nj_type {
    nj_kind kind;
    const char *name;
    bool is_adt;
    const nj_branch *branches;
    unsigned branch_count;
} nj_type;

static inline bool nj_kind_is_numeric(nj_kind kind)
{
    return kind < NJ_SYMBOL;
}

#endif

/* What the families of SQL's strict operations share. Private to this folder. */
#ifndef NJ_VALUE_SQL_MACHINE_H
#define NJ_VALUE_SQL_MACHINE_H

#include "value/sql/code.h"

#include <locale.h>

enum { NJ_SQL_MOST_OPERANDS = 3 }; /* of a strict operation */

typedef struct nj_sql_machine {
    nj_ctx *cx;
    nj_values *values;
    nj_status status; /* a failure of memory, after which results are meaningless but harmless */
    nj_text text;     /* scratch for a result */
    locale_t letters; /* made when a letter beyond ASCII first changes case */
} nj_sql_machine;

/* Each computes one row, none of whose operands is NULL. */
typedef nj_sql_outcome nj_sql_operation(nj_sql_machine *machine, const nj_sql_instruction *instruction,
                                        const nj_key *operands, nj_key *out);
nj_sql_operation nj_sql_on_numbers, nj_sql_on_times, nj_sql_on_texts, nj_sql_cast, nj_sql_search_list;

#endif

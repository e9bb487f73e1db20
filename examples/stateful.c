/* The stateful functors of ddisasm and Gigahorse, written with NJ_FUNCTOR. Their programs run unchanged with
 *
 *     natterjack -L build -l stateful program.dl
 *
 * A list is nil or the record [head, tail]. */
#include <natterjack.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* .functor to_string_hex(value: unsigned): symbol stateful */
NJ_FUNCTOR(to_string_hex)
{
    char digits[sizeof "ffffffffffffffff"];
    int length = snprintf(digits, sizeof digits, "%" PRIx64, host->to_unsigned(arguments[0]));
    return host->intern_symbol(host, digits, (size_t)length, result);
}

static nj_status prepend(nj_functor_host *host, nj_value head, nj_value *list)
{
    return host->intern_record(host, (nj_value[]){head, *list}, 2, list);
}

/* Puts the items of `front` before those of `*list`. */
static nj_status prepend_all(nj_functor_host *host, nj_value front, nj_value *list)
{
    const nj_value *first = host->record_fields(host, front, 2);
    size_t count = 0;
    for (const nj_value *cell = first; cell; cell = host->record_fields(host, cell[1], 2)) count++;
    nj_value *items = calloc(count + 1, sizeof *items);
    if (!items) return NJ_NOMEM;
    count = 0;
    for (const nj_value *cell = first; cell; cell = host->record_fields(host, cell[1], 2)) items[count++] = cell[0];
    nj_status rc = NJ_OK;
    while (count && rc == NJ_OK) rc = prepend(host, items[--count], list);
    free(items);
    return rc;
}

/* .functor list_concat(front: List, back: List): List stateful */
NJ_FUNCTOR(list_concat)
{
    *result = arguments[1];
    return prepend_all(host, arguments[0], result);
}

/* .functor list_append(list: List, last: symbol): List stateful */
NJ_FUNCTOR(list_append)
{
    *result = 0;
    nj_status rc = prepend(host, arguments[1], result);
    return rc == NJ_OK ? prepend_all(host, arguments[0], result) : rc;
}

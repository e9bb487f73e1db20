/* `autoinc` and `ord`: numbers that follow the content of rows, and so not the plan or the threads that found them. */
#include "exec/content_order.h"
#include "exec/engine.h"

typedef struct listing {
    unsigned arity;
    NJ_VEC(nj_key) keys, numbers;
} listing;

static nj_status list_rows(nj_ctx *cx, void *argument, nj_key *const *columns, size_t row_count)
{
    listing *list = argument;
    NJ_TRY(NJ_RESERVE(cx, list->keys, list->keys.count + row_count * list->arity));
    for (size_t row = 0; row < row_count; row++)
        for (unsigned i = 0; i < list->arity; i++) list->keys.items[list->keys.count++] = columns[i][row];
    return NJ_OK;
}

static nj_status number_rows(nj_engine *engine, nj_part *part, listing *list)
{
    nj_ctx *cx = engine->cx;
    const nj_program *program = engine->program;
    const nj_node *input = part->node->children[1], *vars = input->children[0];
    nj_part *source = NULL;
    NJ_TRY(nj_part_compute(engine, input, &source));
    list->arity = source->relation.arity;
    NJ_TRY(nj_relation_scan(cx, &source->relation, list_rows, list));
    size_t count = list->keys.count / list->arity;
    if (!count) return NJ_OK;
    NJ_TRY(NJ_RESERVE(cx, list->numbers, count));
    if (part->node->arg >= 0) {
        NJ_TRY(nj_ord_assign(cx, program->values, program->types.items[part->node->arg], list->keys.items, count,
                             list->numbers.items));
    } else {
        const nj_type *types[NJ_MAX_ARITY];
        for (uint32_t i = 0; i < vars->count; i++) types[i] = nj_program_type_of(program, input, vars->children[i]);
        NJ_TRY(nj_sort_by_content(cx, program->values, types, vars->count, list->keys.items, count));
        for (size_t i = 0; i < count; i++) list->numbers.items[i] = engine->next_number++;
    }
    nj_key row[NJ_MAX_ARITY];
    bool is_unsigned = part->node->children[0]->kind == NJ_UNSIGNED;
    for (size_t i = 0; i < count; i++) {
        memcpy(row, list->keys.items + i * list->arity, vars->count * sizeof *row);
        row[vars->count] = is_unsigned ? nj_key_of_unsigned((uint64_t)list->numbers.items[i]) : list->numbers.items[i];
        NJ_TRY(nj_rows_add(cx, &part->relation.unsorted, row));
    }
    return NJ_OK;
}

nj_status nj_compute_numbering(nj_engine *engine, nj_part *part)
{
    listing list = {0};
    nj_status rc = number_rows(engine, part, &list);
    nj_free(engine->cx, list.keys.items);
    nj_free(engine->cx, list.numbers.items);
    return rc;
}

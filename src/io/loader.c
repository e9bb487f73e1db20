#include "io/loader.h"

#include "io/causes.h"

nj_status nj_loader_init(nj_ctx *cx, nj_loader *loader, const nj_input *input, size_t capacity)
{
    const nj_directive *directive = input->file->directive;
    nj_values *values = input->file->io->values;
    *loader = (nj_loader){.input = input,
                          .capacity = capacity,
                          .parser = {.values = values},
                          .copies = {.cx = cx},
                          .rows = {.arity = input->rows->arity}};
    loader->columns = nj_alloc_zeroed(cx, directive->arity, sizeof *loader->columns);
    if (!loader->columns) return NJ_NOMEM;
    for (unsigned i = 0; i < input->kept_count; i++) loader->columns[input->kept[i]].is_interned = true;
    for (unsigned i = 0; i < directive->arity; i++) {
        nj_loaded_column *column = &loader->columns[i];
        column->type = directive->columns[i].type;
        column->is_interned |= nj_ord_is_tracked(values); /* so that pruning a column changes no ordinal */
        bool is_symbol = column->type->kind == NJ_SYMBOL;
        if (is_symbol && !column->is_interned) continue;
        column->keys = nj_alloc(cx, capacity, sizeof(nj_key) + (is_symbol ? sizeof(nj_slice) : 0));
        if (!column->keys) return NJ_NOMEM;
        if (is_symbol) column->texts = (nj_slice *)(column->keys + capacity);
    }
    return NJ_OK;
}

void nj_loader_clear(nj_ctx *cx, nj_loader *loader)
{
    for (unsigned i = 0; loader->columns && i < loader->input->file->directive->arity; i++)
        nj_free(cx, loader->columns[i].keys);
    nj_free(cx, loader->columns);
    nj_value_parser_clear(cx, &loader->parser);
    nj_arena_clear(&loader->copies);
    nj_rows_clear(cx, &loader->rows);
    NJ_VEC_CLEAR(cx, loader->unnumbered);
}

nj_status nj_loader_parse(nj_ctx *cx, nj_loader *loader, unsigned column, size_t row, nj_slice text)
{
    nj_loaded_column *target = &loader->columns[column];
    if (target->texts) target->texts[row] = text;
    if (target->type->kind == NJ_SYMBOL) return NJ_OK;
    loader->parser.only_check = !target->is_interned;
    return nj_value_parse(cx, &loader->parser, target->type, text, &target->keys[row]);
}

nj_status nj_loader_parse_copy(nj_ctx *cx, nj_loader *loader, unsigned column, nj_slice text)
{
    if (loader->columns[column].texts) {
        text.text = nj_arena_copy(&loader->copies, text.text, text.length);
        if (!text.text) return NJ_NOMEM;
    }
    return nj_loader_parse(cx, loader, column, loader->count, text);
}

nj_status nj_loader_explain(nj_ctx *cx, const nj_loader *loader, unsigned column, size_t position, nj_slice text)
{
    if (cx->error.status != NJ_INVALID) return cx->error.status;
    const nj_file *file = loader->input->file;
    const nj_field *field = &file->directive->columns[column];
    nj_fail(cx, NJ_INVALID, cx->error.code, "column %zu (%s) of %s: %s %s", position + 1, field->name,
            file->directive->relation, nj_show(text).text, cx->error.message);
    return nj_hint_at_value(cx, file, field->type, text);
}

/* The columns that hold symbols or records, in the order of the file. */
static unsigned list_numbered_columns(const nj_loader *loader, const nj_loaded_column **out)
{
    const nj_file *file = loader->input->file;
    unsigned count = 0;
    for (unsigned field = 0; field < file->field_count; field++) {
        int column = file->column_of_field[field];
        if (column != NJ_UNUSED_FIELD && !nj_kind_is_numeric(loader->columns[column].type->kind))
            out[count++] = &loader->columns[column];
    }
    return count;
}

static nj_status keep_for_numbering(nj_ctx *cx, nj_loader *loader)
{
    const nj_loaded_column *columns[NJ_MAX_ARITY];
    unsigned count = list_numbered_columns(loader, columns);
    for (size_t row = 0; row < loader->count; row++)
        for (unsigned i = 0; i < count; i++) NJ_TRY(NJ_PUSH(cx, loader->unnumbered, columns[i]->keys[row]));
    return NJ_OK;
}

nj_status nj_loader_flush(nj_ctx *cx, nj_loader *loader)
{
    const nj_input *input = loader->input;
    nj_values *values = loader->parser.values;
    if (!loader->count) return NJ_OK;
    for (unsigned i = 0; i < input->file->directive->arity; i++) {
        nj_loaded_column *column = &loader->columns[i];
        if (column->texts)
            NJ_TRY(nj_symbols_intern(cx, values, loader->is_large ? &column->cluster : NULL, column->texts,
                                     loader->count, column->keys));
    }
    if (nj_ord_is_tracked(values)) NJ_TRY(keep_for_numbering(cx, loader));

    const nj_key *kept[NJ_MAX_ARITY];
    for (unsigned i = 0; i < input->kept_count; i++) kept[i] = loader->columns[input->kept[i]].keys;
    if (input->kept_count)
        NJ_TRY(nj_rows_append(cx, &loader->rows, kept, loader->count));
    else if (!loader->rows.count)
        NJ_TRY(nj_rows_add(cx, &loader->rows, &(nj_key){0}));
    loader->count = 0;
    nj_arena_reset(&loader->copies);
    return NJ_OK;
}

nj_status nj_loader_number(nj_ctx *cx, nj_loader *loader)
{
    const nj_loaded_column *columns[NJ_MAX_ARITY];
    unsigned count = list_numbered_columns(loader, columns);
    for (size_t at = 0; at < loader->unnumbered.count; at += count)
        for (unsigned i = 0; i < count; i++)
            NJ_TRY(nj_ord_note(cx, loader->parser.values, columns[i]->type, loader->unnumbered.items[at + i]));
    loader->unnumbered.count = 0;
    return NJ_OK;
}

nj_status nj_loader_end_row(nj_ctx *cx, nj_loader *loader)
{
    if (++loader->count < loader->capacity) return NJ_OK;
    NJ_TRY(nj_check_interrupt(cx));
    NJ_TRY(nj_loader_flush(cx, loader));
    loader->is_large = true;
    return nj_loader_number(cx, loader);
}

nj_status nj_loader_finish(nj_ctx *cx, nj_loader *loader)
{
    NJ_TRY(nj_loader_flush(cx, loader));
    NJ_TRY(nj_loader_number(cx, loader));
    return nj_rows_take(cx, loader->input->rows, &loader->rows);
}

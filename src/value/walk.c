#include "value/walk.h"

#include <inttypes.h>

enum { SHALLOW_DEPTH = 16 };

typedef struct walk_stack {
    nj_walk_step shallow[SHALLOW_DEPTH];
    NJ_VEC(nj_walk_step) deep;
} walk_stack;

nj_status nj_fail_not_a_value(nj_ctx *cx, const nj_type *type, nj_key key)
{
    nj_fail(cx, NJ_INVALID, "not-a-value", "the number %" PRId64 " is not a value of type %s", key, type->name);
    return nj_hint(cx, "It was probably made by \"as\" or returned by a functor.");
}

static nj_walk_step *step_at(walk_stack *stack, size_t depth)
{
    return depth < SHALLOW_DEPTH ? &stack->shallow[depth] : &stack->deep.items[depth - SHALLOW_DEPTH];
}

static nj_status classify(nj_ctx *cx, const nj_values *values, nj_walk_step *step)
{
    const nj_type *type = step->type;
    bool valid = type->kind != NJ_SYMBOL || nj_symbol_exists(values, step->key);
    if (type->is_adt || (type->kind == NJ_RECORD && step->key != NJ_NIL)) {
        step->visit = NJ_VISIT_OPEN;
        step->branch = nj_value_unpack(values, type, step->key, &step->fields);
        valid = step->branch != NULL;
    }
    return valid ? NJ_OK : nj_fail_not_a_value(cx, type, step->key);
}

static nj_status walk(nj_ctx *cx, const nj_values *values, walk_stack *stack, nj_value_visitor *visitor, void *user)
{
    for (nj_walk_step *step = stack->shallow;;) {
        if (step->visit != NJ_VISIT_CLOSE) NJ_TRY(classify(cx, values, step));
        NJ_TRY(visitor(cx, user, step));
        size_t depth = step->depth;
        unsigned field = 0;
        if (step->visit != NJ_VISIT_OPEN || step->skip) {
            if (depth-- == 0) return NJ_OK;
            field = step->field + 1;
        }
        if (depth + 1 >= SHALLOW_DEPTH) NJ_TRY(NJ_RESERVE(cx, stack->deep, depth + 2 - SHALLOW_DEPTH));
        nj_walk_step *open = step_at(stack, depth);
        if (field < open->branch->field_count) {
            step = step_at(stack, depth + 1);
            *step = (nj_walk_step){.type = open->branch->fields[field].type,
                                   .key = open->fields[field],
                                   .parent = open,
                                   .field = field,
                                   .depth = depth + 1};
        } else {
            step = open;
            step->visit = NJ_VISIT_CLOSE;
            step->parent = depth ? step_at(stack, depth - 1) : NULL; /* the stack may have moved */
        }
    }
}

nj_status nj_value_walk(nj_ctx *cx, const nj_values *values, const nj_type *type, nj_key key, nj_value_visitor *visitor,
                        void *user)
{
    walk_stack stack;
    memset(&stack.deep, 0, sizeof stack.deep);
    stack.shallow[0] = (nj_walk_step){.type = type, .key = key};
    nj_status rc = walk(cx, values, &stack, visitor, user);
    NJ_VEC_CLEAR(cx, stack.deep);
    return rc;
}

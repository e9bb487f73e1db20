/* What the front end's nodes are like, as algebra.h lists them. */
#include "datalog/forest.h"
#include "datalog/syntax.h"
#include "plan/extensions.h"
#include "plan/rules/formula.h"

static bool is_users(const nj_node *node)
{
    return node->op >= NJ_FIRST_USER_OP;
}

static bool is_op(const nj_node *node, nj_op op)
{
    return is_users(node) || node->op == op;
}

static bool is_formula(const nj_node *node)
{
    return is_users(node) || (node->op >= NJ_ATOM && node->op <= NJ_AGGREGATE);
}

/* `kinds` has a bit for each that will do. */
static bool is_term(const nj_node *node, unsigned kinds)
{
    return is_users(node) || (node->op < NJ_ATOM && kinds >> node->kind & 1);
}

static bool is_any_term(const nj_node *node)
{
    return is_term(node, NJ_MAY_ANY);
}

static bool is_variable(const nj_node *node)
{
    return is_op(node, NJ_VAR);
}

static bool all_are(const nj_node *parent, bool (*test)(const nj_node *child))
{
    for (uint32_t i = 0; i < parent->count; i++)
        if (!test(parent->children[i])) return false;
    return true;
}

/* The children are terms of the same one of these kinds. */
static bool are_alike(const nj_node *parent, unsigned kinds)
{
    for (uint32_t i = 0; i < parent->count; i++) {
        const nj_node *term = parent->children[i];
        if (!is_term(term, kinds)) return false;
        if (!is_users(term) && term->op != NJ_ANY) kinds = 1U << term->kind;
    }
    return true;
}

static bool fits_type(const nj_node *term, const nj_type *type)
{
    return term->op == NJ_ANY || is_term(term, 1U << type->kind);
}

static bool fits_relation(const nj_node *atom, const nj_decl *decl)
{
    bool fits = atom->count == decl->arity;
    for (uint32_t i = 0; fits && i < atom->count; i++) fits = fits_type(atom->children[i], decl->columns[i].type);
    return fits;
}

static bool fits_functor(const nj_node *call, const nj_functor *functor)
{
    bool fits = call->count == functor->parameter_count && call->kind == functor->result->kind;
    for (uint32_t i = 0; fits && i < call->count; i++) fits = fits_type(call->children[i], functor->parameters[i]);
    return fits;
}

static bool fits_builtin(const nj_node *call, const nj_builtin *builtin)
{
    const unsigned kind = 1U << call->kind;
    bool fits = call->count >= builtin->min_count && call->count <= builtin->max_count;
    if (!builtin->result_kinds)
        return fits && are_alike(call, kind & builtin->first_kinds) && kind & builtin->first_kinds;
    for (uint32_t i = 0; fits && i < call->count; i++)
        fits = is_term(call->children[i], i && builtin->other_kinds ? builtin->other_kinds : builtin->first_kinds);
    return fits && kind & builtin->result_kinds;
}

static bool is_sound_call(const nj_program *program, const nj_node *call)
{
    if (call->arg >= NJ_FN_FIRST_FUNCTOR)
        return fits_functor(call, program->functors.items[call->arg - NJ_FN_FIRST_FUNCTOR]);
    if (call->arg == NJ_FN_REINTERPRET) return call->count == 1 && all_are(call, is_any_term);
    if (call->arg == NJ_FN_COMPARE_TEXT)
        return call->count == 2 && call->kind == NJ_NUMBER && are_alike(call, NJ_MAY_SYMBOL);
    if (call->arg == NJ_FN_ADD && call->kind == NJ_SYMBOL) return false;
    for (size_t i = 0; i < nj_builtin_count; i++)
        if (nj_builtins[i].form == NJ_SYN_CALL && nj_builtins[i].function == call->arg &&
            fits_builtin(call, &nj_builtins[i]))
            return true;
    return false;
}

static bool is_sound_logic(const nj_program *program, const nj_node *logic)
{
    const nj_user_relation *added = nj_logic_added(program->arena.cx, logic->arg);
    if (logic->arg == NJ_LOGIC_PRINT) return all_are(logic, is_any_term);
    if (logic->arg == NJ_LOGIC_STEPS) return logic->count >= 3 && logic->count <= 4 && are_alike(logic, NJ_MAY_NUMERIC);
    if (!added) return logic->count == 3 && are_alike(logic, NJ_MAY_INTEGER);
    bool fits = logic->count == added->arity;
    for (uint32_t i = 0; fits && i < logic->count; i++)
        fits = is_term(logic->children[i], 1U << nj_kind_holding(added->types[i]));
    return fits;
}

static bool lists_variables(const nj_node *node)
{
    return is_users(node) || (node->op == NJ_LIST && all_are(node, is_variable));
}

static bool is_sound_fold(const nj_program *program, const nj_node *const *parts)
{
    const nj_node *start = parts[NJ_AT_BODY + 1], *function = parts[NJ_AT_BODY + 2];
    const uint64_t index = (uint64_t)function->arg - NJ_FN_FIRST_FUNCTOR;
    if (function->op != NJ_CONST || index >= program->functors.count) return false;
    const nj_functor *functor = program->functors.items[index];
    return functor->parameter_count == 2 && fits_type(start, functor->parameters[0]) &&
           fits_type(start, functor->result) && fits_type(parts[NJ_AT_VALUE], functor->parameters[1]) &&
           fits_type(parts[NJ_AT_RESULT], functor->result);
}

static bool is_sound_aggregate(const nj_program *program, const nj_node *aggregate)
{
    const nj_node *const *parts = aggregate->children;
    if (aggregate->count != NJ_AT_BODY + 1U + 2 * (aggregate->arg == NJ_FOLD) || !is_variable(parts[NJ_AT_RESULT]) ||
        !lists_variables(parts[NJ_AT_OUTER]) || !lists_variables(parts[NJ_AT_INNER]) || !is_formula(parts[NJ_AT_BODY]))
        return false;
    if (aggregate->arg == NJ_FOLD) return is_sound_fold(program, parts);
    unsigned kinds = aggregate->arg == NJ_COUNT_OF  ? NJ_MAY_NUMBER
                     : aggregate->arg == NJ_MEAN_OF ? NJ_MAY_FLOAT
                                                    : NJ_MAY_NUMERIC;
    if (!is_users(parts[NJ_AT_RESULT])) kinds &= 1U << parts[NJ_AT_RESULT]->kind;
    return kinds && is_term(parts[NJ_AT_VALUE], kinds);
}

static bool is_sound_rule(const nj_node *rule)
{
    const nj_node *const *parts = rule->children;
    if (rule->op == NJ_RULE) return rule->count == 2 && is_op(parts[0], NJ_ATOM) && is_formula(parts[1]);
    return rule->count == 3 && is_op(parts[0], NJ_ATOM) && is_op(parts[1], NJ_ATOM) && is_formula(parts[2]) &&
           (is_users(parts[0]) || is_users(parts[1]) || parts[0]->arg == parts[1]->arg);
}

const char *nj_node_fault(const nj_program *program, const nj_node *node)
{
    switch (node->op) {
    case NJ_CALL: return is_sound_call(program, node) ? NULL : "a Call whose types do not fit its function";
    case NJ_PACK:
        return node->kind == NJ_RECORD && node->count <= NJ_MAX_ARITY && all_are(node, is_any_term)
                   ? NULL
                   : "a Pack that is not a record of terms";
    case NJ_ORD:
        return node->count == 1 && fits_type(node->children[0], program->types.items[node->arg])
                   ? NULL
                   : "an Ord of another type of term";
    case NJ_ATOM:
        return fits_relation(node, program->relations.items[node->arg]) ? NULL
                                                                        : "an Atom whose terms do not fit its relation";
    case NJ_COMPARE:
        return node->count == 2 && are_alike(node, node->arg > NJ_NE ? NJ_MAY_NUMERIC : NJ_MAY_ANY)
                   ? NULL
                   : "a Compare that is not of two terms of one type, or that orders what is not a number";
    case NJ_LOGIC: return is_sound_logic(program, node) ? NULL : "a Logic whose terms do not fit its relation";
    case NJ_NOT: return node->count == 1 && all_are(node, is_formula) ? NULL : "a Not that is not of one formula";
    case NJ_AND:
    case NJ_OR: return all_are(node, is_formula) ? NULL : "an And or an Or with a child that is not a formula";
    case NJ_AGGREGATE: return is_sound_aggregate(program, node) ? NULL : "an Aggregate with the wrong children";
    case NJ_RULE:
    case NJ_SUBSUME: return is_sound_rule(node) ? NULL : "a rule that is not a head and a formula";
    default: return node->op < NJ_ATOM && node->count ? "a simple term with children" : NULL;
    }
}

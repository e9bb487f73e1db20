/* Infers the kind of every term, and the type of every record, by unification. Subtypes play no part here. */
#include "datalog/rule.h"
#include "plan/extensions.h"
#include "plan/logic.h"

#include <inttypes.h>

typedef struct inference {
    nj_rule *rule;
    nj_items casts;
    unsigned depth;
} inference;

/* What asks for a kind, for messages: a relation's column, or an operator. */
typedef struct demand {
    const char *owner, *column;
} demand;

nj_class *nj_class_of(nj_item *term)
{
    nj_class *class = term->form == NJ_SYN_VARIABLE ? &term->variable->class : &term->class;
    for (; class->parent; class = class->parent)
        if (class->parent->parent) class->parent = class->parent->parent;
    return class;
}

/* Where several are possible it is the first of number, unsigned and float. */
nj_kind nj_kind_of(nj_item *term)
{
    const nj_class *class = nj_class_of(term);
    return class->type ? class->type->stored->kind : (nj_kind)__builtin_ctz(class->kinds);
}

static const char *describe(nj_arena *arena, const nj_class *class)
{
    static const char *const singles[] = {"a number", "an unsigned", "a float", "a symbol", "a record"};
    if (class->type) return nj_arena_format(arena, "of type \"%s\"", class->type->name);
    if (class->record) return nj_arena_format(arena, "a record of length %u", class->record->count);
    switch (class->kinds) {
    case NJ_MAY_INTEGER: return "a number or an unsigned";
    case NJ_MAY_NUMBER | NJ_MAY_FLOAT: return "a number or a float";
    case NJ_MAY_NUMERIC: return "numeric";
    case NJ_MAY_PRIMITIVE: return "numeric or a symbol";
    default: return singles[__builtin_ctz(class->kinds)];
    }
}

static nj_status mismatch(inference *in, nj_item *term, const nj_class *wanted, demand by)
{
    static const char *const conversions[] = {"to_number", "to_unsigned", "to_float", "to_string"};
    nj_rule *rule = in->rule;
    const nj_class *class = nj_class_of(term);
    const char *is = describe(rule->arena, class), *ought = describe(rule->arena, wanted);
    if (!is || !ought) return NJ_NOMEM;
    if (by.column)
        nj_fail_on(rule, term, "type-mismatch", "is %s, but \"%s\" of \"%s\" is %s", is, by.column, by.owner, ought);
    else
        nj_fail_on(rule, term, "type-mismatch", "is %s, but for \"%s\" it must be %s", is, by.owner, ought);
    if (!(class->kinds & NJ_MAY_PRIMITIVE) || !(wanted->kinds & NJ_MAY_PRIMITIVE)) return NJ_INVALID;
    return nj_hint(rule->cx, "Nothing is converted implicitly; %s(...) converts.",
                   conversions[__builtin_ctz(wanted->kinds)]);
}

static nj_status require_type(inference *in, nj_item *term, const nj_datatype *type, demand by);
static nj_status unify(inference *in, nj_item *term, nj_class *other, demand by);

static nj_status require_fields(inference *in, nj_item *term, nj_datatype *const *types, const nj_field *fields,
                                const char *owner)
{
    for (uint32_t i = 0; i < term->count; i++)
        NJ_TRY(require_type(in, term->children[i], types[i], (demand){owner, fields ? fields[i].name : NULL}));
    return NJ_OK;
}

static unsigned length_of(const nj_class *class)
{
    return class->type ? class->type->stored->branches->field_count : class->record->count;
}

/* Passes on to the fields of `record` what its class has just learnt. */
static nj_status unify_fields(inference *in, nj_item *record, const nj_class *class, demand by)
{
    if (++in->depth > NJ_MAX_NESTING)
        return nj_fail_on(in->rule, record, "too-deep", "is nested more than %d deep", NJ_MAX_NESTING);
    const nj_datatype *type = class->type;
    const nj_item *model = class->record;
    if (type) NJ_TRY(require_fields(in, record, type->parts, type->stored->branches->fields, type->name));
    for (uint32_t i = 0; !type && record != model && i < record->count; i++)
        NJ_TRY(unify(in, record->children[i], nj_class_of(model->children[i]), by));
    in->depth--;
    return NJ_OK;
}

/* Merges `other`, which is a root, into the term's class. */
static nj_status unify(inference *in, nj_item *term, nj_class *other, demand by)
{
    nj_class *class = nj_class_of(term);
    if (class == other) return NJ_OK;
    bool have_lengths = (class->type || class->record) && (other->type || other->record);
    if (!(class->kinds & other->kinds) || (class->type && other->type && class->type != other->type) ||
        (have_lengths && length_of(class) != length_of(other)))
        return mismatch(in, term, other, by);
    nj_item *records[] = {class->record, other->record};
    class->kinds &= other->kinds;
    if (!class->type) class->type = other->type;
    class->record = class->type ? NULL : records[0] ? records[0] : records[1];
    other->parent = class;
    const nj_class learnt = *class;
    for (int i = 0; i < 2; i++)
        if (records[i]) NJ_TRY(unify_fields(in, records[i], &learnt, by));
    return NJ_OK;
}

static nj_status require(inference *in, nj_item *term, unsigned kinds, const char *owner)
{
    return unify(in, term, &(nj_class){.kinds = kinds}, (demand){owner, NULL});
}

static nj_status require_type(inference *in, nj_item *term, const nj_datatype *type, demand by)
{
    type = nj_type_now(type);
    nj_class wanted = {.kinds = type->kinds, .type = type->kinds & NJ_MAY_PRIMITIVE ? NULL : type->root};
    return unify(in, term, &wanted, by);
}

/* The children are all of the same one of these kinds. */
static nj_status require_alike(inference *in, nj_item *parent, unsigned kinds, const char *owner)
{
    for (uint32_t i = 0; i < parent->count; i++) {
        NJ_TRY(require(in, parent->children[i], kinds, owner));
        NJ_TRY(unify(in, parent->children[i], nj_class_of(parent->children[0]), (demand){owner, NULL}));
    }
    return NJ_OK;
}

static nj_status infer_builtin(inference *in, nj_item *call)
{
    const nj_builtin *builtin = &nj_builtins[call->arg];
    call->class.kinds = builtin->result_kinds ? builtin->result_kinds : builtin->first_kinds;
    if (!builtin->result_kinds) {
        NJ_TRY(require_alike(in, call, builtin->first_kinds, builtin->spelling));
        return call->count ? unify(in, call->children[0], nj_class_of(call), (demand){builtin->spelling, NULL}) : NJ_OK;
    }
    for (uint32_t i = 0; i < call->count; i++) {
        unsigned kinds = i && builtin->other_kinds ? builtin->other_kinds : builtin->first_kinds;
        NJ_TRY(require(in, call->children[i], kinds, builtin->spelling));
    }
    return NJ_OK;
}

static nj_status infer_aggregate(inference *in, nj_item *aggregate)
{
    nj_item *result = aggregate->children[NJ_AGG_RESULT], *value = aggregate->children[NJ_AGG_VALUE];
    demand by = {result->variable->name, NULL};
    if (aggregate->arg == NJ_FOLD) {
        nj_datatype *const *types = aggregate->functor->types;
        by.owner = aggregate->functor->declared->name;
        NJ_TRY(require_type(in, value, types[1], by));
        NJ_TRY(require_type(in, aggregate->children[NJ_AGG_START], types[2], by));
        NJ_TRY(require_type(in, aggregate->children[NJ_AGG_START], types[0], by));
        return require_type(in, result, types[2], by);
    }
    unsigned kinds = aggregate->arg == NJ_COUNT_OF  ? NJ_MAY_NUMBER
                     : aggregate->arg == NJ_MEAN_OF ? NJ_MAY_FLOAT
                                                    : NJ_MAY_NUMERIC;
    NJ_TRY(require(in, value, kinds, by.owner));
    return unify(in, result, nj_class_of(value), by);
}

static nj_status infer_cast(inference *in, nj_item *cast)
{
    nj_item *argument = cast->children[0];
    NJ_TRY(require_type(in, cast, cast->type, (demand){"as", NULL}));
    if (argument->form == NJ_SYN_NUMBER || argument->form == NJ_SYN_STRING || argument->form == NJ_SYN_NIL)
        return require_type(in, argument, cast->type, (demand){"as", NULL});
    return NJ_ARENA_PUSH(in->rule->arena, in->casts, cast);
}

static nj_status infer_added_logic(inference *in, nj_item *logic)
{
    const nj_user_relation *added = nj_logic_added(in->rule->cx, logic->arg);
    for (uint32_t i = 0; i < logic->count; i++)
        NJ_TRY(require(in, logic->children[i], 1U << nj_kind_holding(added->types[i]), added->name));
    return NJ_OK;
}

static nj_status infer(inference *in, nj_item *item)
{
    bool is_aggregate = item->form == NJ_SYN_AGGREGATE;
    if (is_aggregate) NJ_TRY(infer(in, item->children[NJ_AGG_BODY]));
    for (uint32_t i = 0; i < item->count; i++)
        if (!is_aggregate || i != NJ_AGG_BODY) NJ_TRY(infer(in, item->children[i]));
    switch (item->form) {
    case NJ_SYN_NUMBER: return require(in, item, nj_number_kinds(item->syntax->text), "a number");
    case NJ_SYN_STRING: return require(in, item, NJ_MAY_SYMBOL, "a string");
    case NJ_SYN_NIL: return require(in, item, NJ_MAY_RECORD, "nil");
    case NJ_SYN_RECORD:
        return unify(in, item, &(nj_class){.kinds = NJ_MAY_RECORD, .record = item}, (demand){"[]", NULL});
    case NJ_SYN_BRANCH: {
        const nj_branch_info *branch = item->branch;
        NJ_TRY(require_type(in, item, branch->type, (demand){branch->name, NULL}));
        return require_fields(in, item, branch->fields, branch->type->stored->branches[branch->number].fields,
                              branch->name);
    }
    case NJ_SYN_CAST: return infer_cast(in, item);
    case NJ_SYN_FUNCTOR: {
        const char *name = item->functor->declared->name;
        NJ_TRY(require_type(in, item, item->functor->types[item->count], (demand){name, NULL}));
        return require_fields(in, item, item->functor->types, NULL, name);
    }
    case NJ_SYN_CALL:
    case NJ_SYN_ORD:
    case NJ_SYN_AUTOINC:
    case NJ_SYN_ROUND: return item->class.kinds == NJ_MAY_ANY && !item->class.parent ? infer_builtin(in, item) : NJ_OK;
    case NJ_SYN_AGGREGATE: return infer_aggregate(in, item);
    case NJ_SYN_ATOM:
        return require_fields(in, item, item->relation->columns, item->relation->decl->columns,
                              item->relation->decl->name);
    case NJ_SYN_COMPARE:
        return require_alike(in, item, item->arg > NJ_NE ? NJ_MAY_PRIMITIVE : NJ_MAY_ANY,
                             nj_comparison_marks[item->arg]);
    case NJ_SYN_LOGIC:
        if (item->arg == NJ_LOGIC_PRINT) return NJ_OK;
        if (item->arg >= NJ_LOGIC_FIRST_ADDED) return infer_added_logic(in, item);
        return require_alike(in, item, item->arg == NJ_LOGIC_STEPS ? NJ_MAY_NUMERIC : NJ_MAY_INTEGER,
                             nj_logic_name(in->rule->cx, (nj_logic)item->arg));
    default: return NJ_OK;
    }
}

/* Atoms go first, so that a clash is blamed on the term that disagrees with the declarations. */
static nj_status infer_from_atoms(inference *in, nj_item *item)
{
    for (uint32_t i = 0; i < item->count; i++) {
        nj_item *child = item->children[i];
        if (item->form != NJ_SYN_ATOM) {
            NJ_TRY(infer_from_atoms(in, child));
        } else if (child->form == NJ_SYN_VARIABLE) {
            const nj_decl *decl = item->relation->decl;
            NJ_TRY(require_type(in, child, item->relation->columns[i], (demand){decl->name, decl->columns[i].name}));
        }
    }
    return NJ_OK;
}

static nj_status settle_constants(nj_rule *rule, nj_item *item)
{
    for (uint32_t i = 0; i < item->count; i++) NJ_TRY(settle_constants(rule, item->children[i]));
    if (item->form == NJ_SYN_ORD) {
        const nj_class *class = nj_class_of(item->children[0]);
        if (class->kinds != NJ_MAY_RECORD || class->type) return NJ_OK;
        nj_fail_on(rule, item->children[0], "type-mismatch", "is a record of no known type");
        return nj_hint(rule->cx, "Give it one with as(..., Type).");
    }
    if (item->form != NJ_SYN_NUMBER) return NJ_OK;
    if ((rule->syntax->arg & NJ_IS_DATATOAD) && (nj_class_of(item)->kinds & NJ_MAY_UNSIGNED))
        nj_class_of(item)->kinds = NJ_MAY_UNSIGNED;
    nj_kind kind = nj_kind_of(item);
    unsigned word_bits = nj_values_word_bits(rule->loader->program->values);
    if (nj_number_key(item->syntax, kind, word_bits, &item->key)) return NJ_OK;
    nj_fail_on(rule, item, "out-of-range", "is out of range for a %u-bit %s", word_bits, nj_primitive_type(kind)->name);
    uint64_t largest = UINT64_MAX >> (64 - word_bits);
    if (kind == NJ_FLOAT) return nj_hint(rule->cx, "The largest is about %s.", word_bits == 32 ? "3.4e38" : "1.8e308");
    if (kind == NJ_UNSIGNED) return nj_hint(rule->cx, "The range is 0 to %" PRIu64 ".", largest);
    return nj_hint(rule->cx, "The range is -%" PRIu64 " to %" PRIu64 ".", largest / 2 + 1, largest / 2);
}

nj_status nj_rule_infer_kinds(nj_rule *rule)
{
    inference in = {.rule = rule};
    NJ_TRY(infer_from_atoms(&in, rule->body));
    NJ_TRY(infer(&in, rule->body));
    NJ_TRY(infer(&in, rule->head));
    /* A cast gives its type to an argument of which nothing else is known. */
    for (size_t i = in.casts.count; i-- > 0;) {
        nj_item *cast = in.casts.items[i];
        const nj_class *class = nj_class_of(cast->children[0]);
        if (class->kinds == NJ_MAY_ANY || (class->kinds == NJ_MAY_RECORD && !class->type))
            NJ_TRY(require_type(&in, cast->children[0], cast->type, (demand){"as", NULL}));
    }
    if (rule->loader->is_inferring) return NJ_OK;
    NJ_TRY(settle_constants(rule, rule->body));
    return settle_constants(rule, rule->head);
}

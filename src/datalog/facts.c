/* Facts made of constants go straight into their relation's rows. So, in a module, do those with built-in
 * functions of constants. Any other fact, a faulty one too, is a rule. */
#include "datalog/rule.h"
#include "plan/planner.h"

typedef struct reading {
    nj_loader *loader;
    nj_arena *arena;
    const nj_scope *scope;
    bool is_constant; /* so far */
} reading;

static nj_status read_constant(reading *r, const nj_syntax *term, const nj_datatype *type, nj_key *out);

static nj_status read_fields(reading *r, const nj_syntax *parent, nj_datatype *const *types, unsigned count,
                             nj_key *keys)
{
    r->is_constant &= parent->count == count;
    for (unsigned i = 0; r->is_constant && i < count; i++)
        NJ_TRY(read_constant(r, parent->children[i], types[i], &keys[i]));
    return NJ_OK;
}

/* `branch` is NULL for a record. */
static nj_status read_compound(reading *r, const nj_syntax *term, const nj_datatype *type, const nj_branch_info *branch,
                               nj_key *out)
{
    nj_values *values = r->loader->program->values;
    unsigned first = branch != NULL, count = type->stored->branches[branch ? branch->number : 0].field_count;
    nj_key *keys = NJ_NEW_ARRAY(r->arena, nj_key, count + 1);
    const nj_key **columns = NJ_NEW_ARRAY(r->arena, const nj_key *, count + 1);
    if (!keys || !columns) return NJ_NOMEM;
    *out = keys[0] = branch ? branch->number : 0;
    NJ_TRY(read_fields(r, term, branch ? branch->fields : type->parts, count, keys + first));
    if (!r->is_constant || type->stored->kind != NJ_RECORD) return NJ_OK;
    for (unsigned i = 0; i <= count; i++) columns[i] = &keys[i];
    nj_links links = nj_links_of(type->stored, &type->stored->branches[branch ? branch->number : 0]);
    NJ_TRY(nj_records_intern_linked(r->loader->cx, values, first + count, links, columns, 1, out));
    return nj_ord_is_tracked(values) ? nj_ord_note(r->loader->cx, values, type->stored, *out) : NJ_OK;
}

static nj_status read_constant(reading *r, const nj_syntax *term, const nj_datatype *type, nj_key *out)
{
    *out = term->form == NJ_SYN_STRING ? term->name->symbol : NJ_NIL;
    switch (term->form) {
    case NJ_SYN_STRING: r->is_constant = type->kinds == NJ_MAY_SYMBOL; return NJ_OK;
    case NJ_SYN_NIL: r->is_constant = type->kinds == NJ_MAY_RECORD; return NJ_OK;
    case NJ_SYN_NUMBER:
        r->is_constant = (nj_number_kinds(term->text) & type->kinds) &&
                         nj_number_key(term, type->stored->kind, nj_values_word_bits(r->loader->program->values), out);
        return NJ_OK;
    case NJ_SYN_RECORD:
        if (type->kinds == NJ_MAY_RECORD) return read_compound(r, term, type->root, NULL, out);
        break;
    case NJ_SYN_BRANCH: {
        const nj_branch_info *branch = nj_look_up(r->loader, r->scope, NJ_AS_BRANCH, term);
        if (branch && branch->type == type->root) return read_compound(r, term, type->root, branch, out);
        break;
    }
    default: break;
    }
    r->is_constant = false;
    return NJ_OK;
}

static bool has_only_built_ins(const nj_syntax *parent)
{
    for (uint32_t i = 0; i < parent->count; i++) {
        const nj_construct form = parent->children[i]->form;
        if (form == NJ_SYN_NAME) continue;
        if (form < NJ_SYN_NUMBER || form > NJ_SYN_CALL || form == NJ_SYN_FUNCTOR) return false;
        if (!has_only_built_ins(parent->children[i])) return false;
    }
    return true;
}

/* Lowers the fact as a rule, and takes that back. Whether it is a row must not depend on other rules' use of `ord`. */
static nj_status fold_fact(const nj_rule *rule, const nj_syntax *atom, nj_key *row, bool *is_row)
{
    nj_program *program = rule->loader->program;
    NJ_TRY(nj_add_head(rule->loader, rule->arena, (nj_statement){rule->syntax, rule->scope}, atom, 0));
    const nj_node *head = program->rules.items[--program->rules.count]->children[0];
    const bool uses_ord = program->uses_ord;
    program->uses_ord = false;
    nj_status rc = nj_evaluate_fact(program, rule->arena, head, row, is_row);
    program->uses_ord = uses_ord;
    return rc;
}

nj_status nj_read_fact(const nj_rule *rule, const nj_relation_info *relation, const nj_syntax *atom, nj_key *row,
                       bool *is_constant)
{
    nj_arena_reset(rule->arena);
    reading r = {rule->loader, rule->arena, rule->scope, true};
    row[0] = 0;
    NJ_TRY(read_fields(&r, atom, relation->columns, relation->decl->arity, row));
    *is_constant = r.is_constant;
    /* Under a choice-domain a computed fact competes with the rules of the first round. */
    if (r.is_constant || !rule->loader->module || relation->decl->choice_domains.count) return NJ_OK;
    return has_only_built_ins(atom) ? fold_fact(rule, atom, row, is_constant) : NJ_OK;
}

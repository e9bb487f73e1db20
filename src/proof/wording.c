/* The planner's printer does the spelling. It is given a copy of the formula with constants in place of variables, and
 * with a variable named by its text in place of anything that it would spell otherwise. Nodes are NULL on failure. */
#include "proof/wording.h"

#include "plan/print.h"
#include "value/notation.h"

static nj_status spell(nj_rule_solver *s, const nj_node *node, const char **out)
{
    if (!node) return NJ_NOMEM;
    nj_program view = *s->book->program;
    view.algebra = s->book->algebra;
    nj_text text = {0};
    nj_status rc = nj_print_line(s->cx, &view, node, &text);
    if (rc == NJ_OK && !(*out = nj_arena_text(&s->book->arena, text.items, text.count))) rc = NJ_NOMEM;
    NJ_VEC_CLEAR(s->cx, text);
    return rc;
}

static const nj_node *verbatim(nj_rule_solver *s, const char *text)
{
    return text ? nj_var(&s->book->algebra, NJ_NUMBER, text) : NULL;
}

static const nj_node *show_value(nj_rule_solver *s, nj_kind kind, const nj_type *type, nj_key key)
{
    if (!type || !type->branch_count) return nj_const(&s->book->algebra, kind, key);
    nj_text text = {0};
    const nj_status rc = nj_value_format_quoted(s->cx, s->book->program->values, type, key, &text);
    const nj_node *node = rc == NJ_OK ? verbatim(s, text.items) : NULL;
    NJ_VEC_CLEAR(s->cx, text);
    return node;
}

static const nj_type *type_of(const nj_rule_solver *s, nj_phrase term)
{
    const nj_node *node = term.node;
    if (node->op == NJ_CALL && node->arg >= NJ_FN_FIRST_FUNCTOR)
        return nj_program_call(s->book->program, node).functor->result;
    const nj_assignment *assignment = node->op == NJ_VAR ? nj_assignment_of(s, term) : NULL;
    return assignment ? assignment->type : NULL;
}

typedef struct showing {
    nj_rule_solver *s;
    const nj_node *open; /* NULL, or an aggregate whose own variables keep their names */
} showing;

static const nj_node *show(showing how, nj_phrase phrase, const nj_type *type);

static const nj_node *show_variable(showing how, nj_phrase variable, const nj_type *type)
{
    nj_rule_solver *s = how.s;
    const nj_assignment *assignment = nj_assignment_of(s, variable);
    const bool is_inner = how.open && variable.node != how.open->children[NJ_AT_RESULT] &&
                          !nj_node_contains(how.open->children[NJ_AT_OUTER], variable.node);
    if (assignment && assignment->type) type = assignment->type;
    if (assignment && !is_inner && (type || variable.node->kind != NJ_RECORD))
        return show_value(s, variable.node->kind, type, assignment->key);
    const char *name = nj_var_name(&s->book->program->algebra, variable.node);
    return verbatim(s, nj_arena_text(&s->book->arena, name, strcspn(name, "#")));
}

static const nj_type *type_of_child(const nj_rule_solver *s, nj_phrase parent, const nj_type *parent_type, uint32_t i)
{
    const nj_node *node = parent.node;
    if (node->op == NJ_ATOM) return s->book->chapters[node->arg].decl->columns[i].type;
    if (node->op == NJ_PACK) return nj_field_type(parent_type, node, i);
    if (node->op == NJ_CALL && node->arg >= NJ_FN_FIRST_FUNCTOR)
        return nj_program_call(s->book->program, node).functor->parameters[i];
    return node->op == NJ_COMPARE ? type_of(s, nj_child_phrase(parent, !i)) : NULL;
}

/* `fields` begins with the branch's number. */
static const nj_node *show_branch(nj_rule_solver *s, const nj_type *type, const nj_node *const *fields, uint32_t count)
{
    const char *list = "";
    if (count > 1 && spell(s, nj_node_new(&s->book->algebra, NJ_LIST, NJ_NUMBER, 0, fields + 1, count - 1), &list))
        return NULL;
    return verbatim(s, nj_arena_format(&s->book->arena, "$%s%s", type->branches[fields[0]->arg].name, list));
}

/* The front end makes comparisons with a number out of tests on text. */
static const nj_node *restore_text_test(nj_rule_solver *s, const nj_node *comparison)
{
    const nj_node *call = comparison->children[0];
    if (call->op != NJ_CALL) return comparison;
    if (call->arg == NJ_FN_COMPARE_TEXT) return nj_node_like(&s->book->algebra, comparison, call->children, 2);
    return call->arg == NJ_FN_MATCH || call->arg == NJ_FN_CONTAINS ? call : comparison;
}

static const nj_node *show(showing how, nj_phrase phrase, const nj_type *type)
{
    nj_rule_solver *s = how.s;
    const nj_node *node = phrase.node;
    if (node->op == NJ_VAR) return show_variable(how, phrase, type);
    if (node->op == NJ_CONST) return show_value(s, node->kind, type, node->arg);
    if (node->op == NJ_AGGREGATE && !how.open) how.open = node;
    const nj_node **children = NJ_NEW_ARRAY(&s->book->arena, const nj_node *, node->count);
    if (!children) return NULL;
    for (uint32_t i = 0; i < node->count; i++)
        if (!(children[i] = show(how, nj_child_phrase(phrase, i), type_of_child(s, phrase, type, i)))) return NULL;
    if (node->op == NJ_PACK && type && type->is_adt) return show_branch(s, type, children, node->count);
    const nj_node *shown = nj_node_like(&s->book->algebra, node, children, node->count);
    return shown && node->op == NJ_COMPARE ? restore_text_test(s, shown) : shown;
}

nj_status nj_word_literal(nj_rule_solver *s, const nj_literal *literal, const char **out)
{
    const nj_node *shown = show((showing){s, NULL}, literal->phrase, NULL);
    return spell(s, literal->demand == NJ_FAILS ? NJ_NODE(&s->book->algebra, NJ_NOT, 0, shown) : shown, out);
}

nj_status nj_word_fact(nj_rule_solver *s, uint32_t relation, const nj_key *row, const char **out)
{
    const nj_decl *decl = s->book->chapters[relation].decl;
    const nj_node *terms[NJ_MAX_ARITY];
    for (unsigned i = 0; i < decl->arity; i++)
        terms[i] = show_value(s, decl->columns[i].type->kind, decl->columns[i].type, row[i]);
    return spell(s, nj_node_new(&s->book->algebra, NJ_ATOM, NJ_NUMBER, relation, terms, decl->arity), out);
}

/* Takes each rule and fact through the steps of rule.h. */
#include "datalog/rule.h"

#include <stdarg.h>
#include <stdio.h>

enum { MAX_ATTEMPTS = 20000, LONGEST_QUOTE = 60 };

/* The attempts at one head of one rule. */
typedef struct trial {
    nj_rule start;
    const nj_syntax *head;
    int64_t origin;

    unsigned attempt_count;
} trial;

nj_status nj_fail_on(nj_rule *rule, const nj_item *item, const char *code, const char *format, ...)
{
    char predicate[sizeof rule->cx->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(predicate, sizeof predicate, format, arguments);
    va_end(arguments);
    const nj_syntax *syntax = item->syntax;
    nj_span span = syntax->span;
    rule->culprit = syntax->form == NJ_SYN_VARIABLE ? syntax->name : NULL;
    if (syntax->form == NJ_SYN_VARIABLE)
        return nj_fail_at(rule->cx, span, code, "\"%s\" %s", syntax->name->text, predicate);
    const char *text = span.line_text + span.column - 1, *quote = syntax->form == NJ_SYN_STRING ? "" : "\"";
    if (span.length > LONGEST_QUOTE) return nj_fail_at(rule->cx, span, code, "this term %s", predicate);
    return nj_fail_at(rule->cx, span, code, "%s%.*s%s %s", quote, (int)span.length, text, quote, predicate);
}

bool nj_mentions(const nj_syntax *syntax, const nj_name *name)
{
    if (syntax->form == NJ_SYN_VARIABLE) return syntax->name == name;
    for (uint32_t i = 0; i < syntax->count; i++)
        if (nj_mentions(syntax->children[i], name)) return true;
    return false;
}

bool nj_is_lattice_atom(const nj_rule *rule, const nj_syntax *syntax)
{
    if (syntax->form != NJ_SYN_ATOM || !rule->loader->has_lattices) return false;
    const nj_relation_info *relation = nj_look_up(rule->loader, rule->scope, NJ_AS_RELATION, syntax);
    return relation && relation->decl->lattice_columns.count;
}

const nj_syntax *nj_chosen(const nj_rule *rule, const nj_syntax *formula)
{
    for (const nj_choice *choice = rule->choices; choice && formula->form > NJ_SYN_NOT; choice = choice->earlier)
        if (choice->disjunction == formula) return nj_chosen(rule, choice->branch);
    return formula;
}

/* Whether the syntax has something that adds literals to the conjunction around it. */
static bool needs_conjunction(const nj_rule *rule, const nj_syntax *syntax)
{
    if (syntax->form == NJ_SYN_AGGREGATE || syntax->form == NJ_SYN_RANGE) return true;
    if (nj_is_lattice_atom(rule, syntax)) return true;
    for (uint32_t i = 0; i < syntax->count; i++)
        if (needs_conjunction(rule, syntax->children[i])) return true;
    return false;
}

typedef enum urgency { SPLIT_NONE, SPLIT_NEGATED, SPLIT_WRITTEN, SPLIT_BLAMED, SPLIT_NEEDED } urgency;

typedef struct candidate {
    const nj_syntax *disjunction;
    urgency urgency;
} candidate;

/* Finds the first of the disjunctions that it is best to split. `!(F, G)` comes last, as F may guard a division in G.
 */
static void find_disjunction(const nj_rule *rule, const nj_syntax *formula, bool is_negated, candidate *best)
{
    formula = nj_chosen(rule, formula);
    if (formula->count > 1 && nj_is_disjunction(formula->form, is_negated)) {
        urgency level = is_negated ? SPLIT_NEGATED : SPLIT_WRITTEN;
        if (rule->culprit && nj_mentions(formula, rule->culprit)) level = SPLIT_BLAMED;
        if (needs_conjunction(rule, formula)) level = SPLIT_NEEDED;
        if (level > best->urgency) *best = (candidate){formula, level};
        return;
    }
    for (uint32_t i = 0; formula->form >= NJ_SYN_NOT && i < formula->count; i++)
        find_disjunction(rule, formula->children[i], is_negated != (formula->form == NJ_SYN_NOT), best);
}

static candidate next_split(const nj_rule *rule)
{
    candidate best = {0};
    find_disjunction(rule, rule->syntax->children[rule->syntax->count - 1], false, &best);
    return best;
}

bool nj_depends_on_branch(nj_rule *rule, const nj_name *name)
{
    rule->culprit = name;
    return next_split(rule).urgency == SPLIT_BLAMED;
}

static nj_status analyse(nj_rule *rule, const nj_syntax *head)
{
    nj_arena_reset(rule->arena);
    NJ_TRY(nj_rule_resolve(rule, head));
    NJ_TRY(nj_rule_infer_kinds(rule));
    if (rule->loader->is_inferring) {
        nj_rule_teach(rule);
        return NJ_OK;
    }
    NJ_TRY(nj_rule_check_grounded(rule));
    /* An inferred column has no subtype, and takes whichever its reader needs. */
    return rule->mentions_implied ? NJ_OK : nj_rule_check_subtypes(rule);
}

static nj_status attempt(trial *t, const nj_choice *choices, unsigned depth)
{
    nj_rule rule = t->start;
    rule.choices = choices;
    nj_status rc = next_split(&rule).urgency == SPLIT_NEEDED ? NJ_INVALID : analyse(&rule, t->head);
    if (rc == NJ_OK) return rule.loader->is_inferring ? NJ_OK : nj_rule_lower(&rule, t->origin);
    const nj_syntax *disjunction = rc == NJ_INVALID ? next_split(&rule).disjunction : NULL;
    if (!disjunction) return rc;
    if (++t->attempt_count > MAX_ATTEMPTS || depth == NJ_MAX_NESTING) {
        nj_fail_at(rule.cx, rule.syntax->span, "too-complex", "this rule has too many combinations of alternatives");
        return nj_hint(rule.cx, "Give some of its disjunctions relations of their own.");
    }
    for (uint32_t i = 0; i < disjunction->count; i++)
        NJ_TRY(attempt(t, &(nj_choice){disjunction, disjunction->children[i], choices}, depth + 1));
    return NJ_OK;
}

nj_status nj_add_origin(nj_program *program, nj_span span, const char *text, const char *relation)
{
    nj_origin origin = {span, nj_arena_text(&program->arena, text, strlen(text)), relation};
    return origin.text ? NJ_ARENA_PUSH(&program->arena, program->origins, origin) : NJ_NOMEM;
}

/* How many nodes with forms from `first` to `last` the largest alternative has. */
static size_t count_forms(const nj_syntax *node, nj_construct first, nj_construct last)
{
    size_t count = 0;
    for (uint32_t i = 0; i < node->count; i++) {
        const size_t part = count_forms(node->children[i], first, last);
        count = node->form == NJ_SYN_OR ? NJ_MAX(count, part) : count + part;
    }
    return count + (first <= node->form && node->form <= last);
}

static nj_status check_size(nj_ctx *cx, const nj_syntax *rule, const nj_syntax *head)
{
    const nj_syntax *body = rule->children[rule->count - 1];
    if (count_forms(body, NJ_SYN_ATOM, NJ_SYN_LOGIC) > NJ_MAX_LITERALS)
        return nj_fail_at(cx, rule->span, "too-complex", "this rule has more than %d literals", NJ_MAX_LITERALS);
    /* A fact's records and constants are worked out without a plan. */
    const nj_construct first = nj_is_fact(rule) ? NJ_SYN_FUNCTOR : NJ_SYN_RECORD;
    if (count_forms(head, first, NJ_SYN_AGGREGATE) + count_forms(body, first, NJ_SYN_AGGREGATE) > NJ_MAX_OPERATIONS)
        return nj_fail_at(cx, rule->span, "too-complex", "this rule has more than %d operators, calls and records",
                          NJ_MAX_OPERATIONS);
    return NJ_OK;
}

nj_status nj_add_head(nj_loader *loader, nj_arena *arena, nj_statement statement, const nj_syntax *head, int64_t origin)
{
    nj_rule start = {
        .cx = loader->cx, .loader = loader, .arena = arena, .scope = statement.scope, .syntax = statement.syntax};
    NJ_TRY(check_size(loader->cx, statement.syntax, head));
    return attempt(&(trial){.start = start, .head = head, .origin = origin}, NULL, 0);
}

/* In a module an inline relation has no table, so its facts stay rules. */
static nj_status add_fact(const nj_rule *rule, const nj_relation_info *relation, const nj_syntax *atom, bool *is_added)
{
    nj_key row[NJ_MAX_ARITY];
    if (rule->loader->module && relation->decl->is_inline) return NJ_OK;
    NJ_TRY(nj_read_fact(rule, relation, atom, row, is_added));
    return *is_added && !rule->loader->is_old ? nj_rows_add(rule->cx, &relation->decl->facts, row) : NJ_OK;
}

static nj_status add_rule(nj_loader *loader, nj_arena *arena, nj_statement statement)
{
    const nj_syntax *syntax = statement.syntax;
    nj_program *program = loader->program;
    const nj_rule fact = {
        .cx = loader->cx, .loader = loader, .arena = arena, .scope = statement.scope, .syntax = syntax};
    size_t origin = program->origins.count;
    bool has_inline_head = false;
    loader->is_old = statement.scope->is_old;
    for (uint32_t i = 0; i < nj_head_count(syntax); i++) {
        const nj_syntax *head = syntax->children[i];
        if (nj_is_overridden(statement.scope, head->name)) continue;
        const nj_relation_info *relation = nj_look_up(loader, statement.scope, NJ_AS_RELATION, head);
        if (!relation) return NJ_INVALID;
        bool is_row = false;
        if (nj_is_fact(syntax)) NJ_TRY(add_fact(&fact, relation, head, &is_row));
        if (is_row) continue;
        has_inline_head |= relation->decl->is_inline;
        if (origin == program->origins.count)
            NJ_TRY(nj_add_origin(program, syntax->span, syntax->text, relation->decl->name));
        NJ_TRY(nj_add_head(loader, arena, statement, head, (int64_t)origin));
    }
    if (!loader->module) return NJ_OK;
    if (statement.scope->is_old && !statement.scope->prefix) loader->first_new_origin = program->origins.count;
    if (has_inline_head) return NJ_ARENA_PUSH(&loader->arena, loader->inline_rules, statement);
    if (origin < program->origins.count || statement.scope->is_old || statement.scope->prefix) return NJ_OK;
    return NJ_ARENA_PUSH(&loader->arena, loader->asserted, syntax);
}

/* log(x..., round) :- watched(x...) records each row in the round after it is derived. The converse rule adds nothing,
 * but puts the two in one stratum. */
static nj_status add_delta_log(nj_loader *loader, nj_arena *arena, const nj_syntax *syntax, const nj_scope *scope)
{
    nj_program *program = loader->program;
    nj_algebra *algebra = &program->algebra;
    const nj_relation_info *log = nj_look_up(loader, scope, NJ_AS_RELATION, syntax);
    const nj_relation_info *watched = nj_look_up(loader, scope, NJ_AS_RELATION, syntax->children[0]);
    unsigned arity = watched->decl->arity;
    const nj_node **terms = NJ_NEW_ARRAY(arena, const nj_node *, arity + 1);
    if (!terms) return NJ_NOMEM;
    for (unsigned i = 0; i < arity; i++)
        terms[i] = nj_var(algebra, log->decl->columns[i].type->kind, log->decl->columns[i].name);
    const nj_node *row = nj_node_new(algebra, NJ_ATOM, NJ_NUMBER, watched->id, terms, arity);
    terms[arity] = nj_any(algebra, NJ_UNSIGNED);
    const nj_node *entry = nj_node_new(algebra, NJ_ATOM, NJ_NUMBER, log->id, terms, arity + 1);
    terms[arity] = nj_node_new(algebra, NJ_ROUND, NJ_UNSIGNED, 0, NULL, 0);
    const nj_node *new_entry = nj_node_new(algebra, NJ_ATOM, NJ_NUMBER, log->id, terms, arity + 1);

    int64_t origin = (int64_t)program->origins.count;
    NJ_TRY(nj_add_origin(program, syntax->span, "debug_delta", log->decl->name));
    const nj_node *rules[] = {NJ_NODE(algebra, NJ_RULE, origin, new_entry, NJ_NODE(algebra, NJ_AND, 0, row)),
                              NJ_NODE(algebra, NJ_RULE, origin, row, NJ_NODE(algebra, NJ_AND, 0, entry))};
    for (int i = 0; i < 2; i++) {
        nj_dependency dependency = {i ? watched->id : log->id, i ? log->id : watched->id, 0, &syntax->span};
        if (!rules[i] || NJ_PUSH(loader->cx, loader->dependencies, dependency)) return NJ_NOMEM;
        NJ_TRY(NJ_ARENA_PUSH(&program->arena, program->rules, rules[i]));
    }
    return NJ_OK;
}

nj_status nj_lower_rules(nj_loader *loader)
{
    nj_arena arena = {.cx = loader->cx};
    nj_status rc = NJ_OK;
    for (size_t i = 0; rc == NJ_OK && i < loader->statements.count; i++) {
        nj_statement statement = loader->statements.items[i];
        nj_construct form = statement.syntax->form;
        if (form == NJ_SYN_DELTA_LOG) rc = add_delta_log(loader, &arena, statement.syntax, statement.scope);
        if (form == NJ_SYN_RULE || form == NJ_SYN_SUBSUMPTION) rc = add_rule(loader, &arena, statement);
    }
    nj_arena_clear(&arena);
    return rc;
}

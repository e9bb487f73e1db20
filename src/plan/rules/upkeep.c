/* Derives a stratum's upkeep from its rules. It runs before subqueries are closed, so that their domains take in the
 * change and they are worked out only for the rows that it touches. */
#include "plan/upkeep.h"

#include "plan/rules/bests.h"
#include "plan/rules/binding.h"
#include "plan/rules/hidden.h"
#include "plan/rules/neighbours.h"
#include "plan/rules/rules.h"

static bool shows_rounds(const nj_program *program, const nj_node *rule)
{
    const nj_decl *decl = program->relations.items[rule->children[0]->arg];
    return decl->choice_domains.count || decl->lattice_columns.count || decl->has_size_limit ||
           nj_holds(program, rule, NJ_HOLDS_ROUND | NJ_HOLDS_AUTOINC);
}

bool nj_is_volatile(const nj_program *program, const nj_node *rule)
{
    return rule->traits & NJ_REMOVES || shows_rounds(program, rule);
}

bool nj_has_upkeep(const nj_program *program, const nj_node *stratum)
{
    bool removes = false;
    for (uint32_t i = 1; i < stratum->count; i++) {
        if (shows_rounds(program, stratum->children[i])) return false;
        removes |= (stratum->children[i]->traits & NJ_REMOVES) != 0;
    }
    return !removes || (nj_is_ranked(program, stratum) && nj_keeps_bests(stratum));
}

static bool is_recursive(const nj_node *ids, const nj_node *rule)
{
    const nj_node *body = nj_body(rule);
    for (uint32_t i = 0; i < body->count; i++)
        if (nj_is_defined_in(ids, body->children[i])) return true;
    return false;
}

static bool has_recursion(const nj_node *stratum)
{
    for (uint32_t i = 1; i < stratum->count; i++)
        if (is_recursive(stratum->children[0], stratum->children[i])) return true;
    return false;
}

bool nj_is_ranked(const nj_program *program, const nj_node *stratum)
{
    for (uint32_t i = 0; i < stratum->children[0]->count; i++) {
        const nj_decl *decl = program->relations.items[stratum->children[0]->children[i]->arg];
        if (decl->is_partition || decl->keeps_rounds) return false;
    }
    return has_recursion(stratum);
}

bool nj_calls_user(const nj_program *program, const nj_node *stratum)
{
    return nj_holds(program, stratum, NJ_HOLDS_FUNCTOR);
}

bool nj_runs_alone(const nj_ctx *cx, const nj_program *program, const nj_node *stratum)
{
    return cx->host->calls_on_one_thread && nj_holds(program, stratum, NJ_HOLDS_FUNCTOR | NJ_HOLDS_ADDED_LOGIC);
}

typedef struct deriver {
    nj_rewriter *w;
    const nj_node *stratum, *ids;
    bool is_ranked, keeps_bests;
    nj_nodes rules[NJ_DUTY_COUNT];
    const nj_node *rule, *head;
    nj_nodes literals; /* of the rule */
    nj_nodes quiet;    /* those that may be evaluated again for a row that the rule has given before */
} deriver;

static const nj_node *reading(nj_rewriter *w, const nj_node *atom, nj_trait version)
{
    return nj_node_with_traits(NJ_ALGEBRA(w), atom, version == NJ_FORMER ? version : version | NJ_DELTA);
}

static bool is_negated_atom(const nj_node *literal)
{
    return literal->op == NJ_NOT && literal->children[0]->op == NJ_ATOM;
}

static void add_rule(deriver *d, nj_duty duty, const nj_node *head, const nj_nodes *literals, const nj_node *more)
{
    nj_rewriter *w = d->w;
    const nj_node *body = NJ_MAKE(w, NJ_AND, 0, nj_make(w, NJ_AND, 0, literals), more);
    nj_nodes conjuncts = nj_conjuncts(w, body);
    nj_add(w, &d->rules[duty], nj_with_body(w, nj_with_child(w, d->rule, 0, head), &conjuncts));
}

/* Literals that hold wherever those of `literals` but `left_out` held before the change, or hold after it. */
static nj_nodes loosened(const deriver *d, const nj_nodes *literals, const nj_node *left_out)
{
    nj_nodes loose = {0};
    for (size_t i = 0; i < literals->count; i++) {
        const nj_node *literal = literals->items[i];
        if (literal == left_out || is_negated_atom(literal) || nj_scope_in(literal)) continue;
        bool is_lower = literal->op == NJ_ATOM && !nj_is_defined_in(d->ids, literal);
        nj_add(d->w, &loose, is_lower ? reading(d->w, literal, NJ_FORMER) : literal);
    }
    return loose;
}

/* Adds a rule that gives the rows of the head which agree with the literals, as far as those can be evaluated. */
static void add_doubting_rule(deriver *d, nj_duty duty, nj_nodes literals, const nj_node *change)
{
    nj_rewriter *w = d->w;
    const nj_node *head = d->head;
    nj_nodes wanted = nj_vars_of(w, head), known = {0};
    nj_add(w, &literals, change);
    nj_nodes conjuncts = nj_conjuncts(w, nj_make(w, NJ_AND, 0, &literals));
    if (nj_decl_of(w, head)->is_partition) {
        const nj_node *class = nj_fresh(w, head->children[0]->kind, "class");
        head = NJ_MAKE(w, NJ_ATOM, head->arg, nj_fresh(w, head->children[0]->kind, "member"), class);
        nj_add(w, &conjuncts, nj_with_child(w, d->head, 1, class));
        nj_add(w, &conjuncts, head);
    }
    nj_nodes solved = nj_context(w, &conjuncts, &wanted, &known);
    if (head == d->head && (!nj_has_all(&known, &wanted) || nj_decl_of(w, head)->remembers_calls)) {
        nj_add(w, &conjuncts, reading(w, head, NJ_FORMER));
        solved = nj_context(w, &conjuncts, &wanted, &known);
    }
    add_rule(d, duty, head, &solved, nj_make(w, NJ_AND, 0, &(nj_nodes){0}));
}

/* What can be evaluated of `inside`, beside the rule's literals, with new names for the subquery's own variables.
 * `*term` is renamed likewise. */
static const nj_node *bring_out(const deriver *d, const nj_nodes *inside, const nj_node **term)
{
    nj_rewriter *w = d->w;
    nj_solver solver = {.w = w, .known = nj_vars_of(w, nj_body(d->rule))};
    size_t outer_count = solver.known.count;
    for (size_t i = 0; i < inside->count; i++)
        if (!nj_is_logic(inside->items[i], NJ_LOGIC_PRINT)) nj_add(w, &solver.pending, inside->items[i]);
    nj_solver_run(&solver);
    nj_node_map names = {0};
    for (size_t i = outer_count; i < solver.known.count; i++)
        nj_put(w, &names, solver.known.items[i], nj_fresh(w, solver.known.items[i]->kind, "t"));
    *term = nj_replace(w, *term, &names);
    return nj_replace(w, nj_make(w, NJ_AND, 0, &solver.solved), &names);
}

static bool reads_stratum(const deriver *d, const nj_node *node)
{
    for (uint32_t i = 0; node->op > NJ_LOGIC && i < node->count; i++)
        if (reads_stratum(d, node->children[i])) return true;
    return nj_is_defined_in(d->ids, node);
}

/* Any change to a row that `subquery` reads, within `scope` and beside `around`, may make it hold or fail. */
static void follow_scope(deriver *d, const nj_node *subquery, const nj_node *scope, const nj_nodes *around)
{
    nj_rewriter *w = d->w;
    nj_nodes literals = nj_conjuncts(w, nj_body(scope));
    for (size_t i = 0; i < literals.count; i++) {
        const nj_node *literal = literals.items[i], *atom = is_negated_atom(literal) ? literal->children[0] : literal;
        for (nj_trait version = NJ_ADDED; version <= NJ_REMOVED; version <<= 1) {
            nj_nodes inside = loosened(d, &literals, literal);
            nj_add_all(w, &inside, around);
            if (nj_scope_in(literal) && version == NJ_ADDED) follow_scope(d, subquery, nj_scope_in(literal), &inside);
            if (atom->op != NJ_ATOM || nj_is_defined_in(d->ids, atom)) continue; /* its gate stands for the latter */
            nj_add(w, &inside, reading(w, atom, version));
            const nj_node *value = subquery->op == NJ_AGGREGATE ? subquery->children[NJ_AT_VALUE] : NULL;
            const nj_node *touch = bring_out(d, &inside, &value);
            nj_nodes touches = {0};
            if (!reads_stratum(d, subquery)) touches = nj_touch_neighbours(w, subquery, touch, value);
            if (!touches.count) nj_add(w, &touches, touch);
            for (size_t t = 0; t < touches.count; t++) {
                add_doubting_rule(d, NJ_SUSPECT, loosened(d, &d->quiet, subquery), touches.items[t]);
                add_rule(d, NJ_EXTEND, d->head, &d->literals, touches.items[t]);
            }
        }
    }
}

static void follow_literal(deriver *d, const nj_node *literal)
{
    nj_rewriter *w = d->w;
    if (nj_is_defined_in(d->ids, literal)) {
        nj_nodes others = {0};
        for (size_t i = 0; i < d->quiet.count; i++)
            if (d->quiet.items[i] != literal &&
                !(nj_scope_in(d->quiet.items[i]) && reads_stratum(d, d->quiet.items[i])))
                nj_add(w, &others, d->quiet.items[i]);
        add_doubting_rule(d, NJ_SPREAD, others, reading(w, literal, NJ_DOUBTED));
    } else if (literal->op == NJ_ATOM) {
        nj_nodes others = nj_without(w, &d->literals, literal);
        add_doubting_rule(d, NJ_SUSPECT, loosened(d, &d->quiet, literal), reading(w, literal, NJ_REMOVED));
        add_rule(d, NJ_EXTEND, d->head, &others, reading(w, literal, NJ_ADDED));
    } else if (is_negated_atom(literal)) {
        add_doubting_rule(d, NJ_SUSPECT, loosened(d, &d->quiet, literal), reading(w, literal->children[0], NJ_ADDED));
        add_rule(d, NJ_EXTEND, d->head, &d->literals, reading(w, literal->children[0], NJ_REMOVED));
    } else if (nj_scope_in(literal)) {
        follow_scope(d, literal, nj_scope_in(literal), &(nj_nodes){0});
    }
}

static void add_support(deriver *d)
{
    nj_rewriter *w = d->w;
    nj_nodes literals = {0};
    for (size_t i = 0; i < d->quiet.count; i++) {
        const nj_node *literal = d->quiet.items[i];
        if (nj_is_defined_in(d->ids, literal)) {
            nj_nodes terms = {0};
            nj_add(w, &terms, nj_const(NJ_ALGEBRA(w), NJ_NUMBER, literal->arg));
            for (uint32_t t = 0; t < literal->count; t++) {
                if (literal->children[t]->op == NJ_ANY)
                    literal = nj_with_child(w, literal, t, nj_fresh(w, literal->children[t]->kind, "t"));
                nj_add(w, &terms, literal->children[t]);
            }
            nj_add(w, &literals, nj_make(w, NJ_LOGIC, NJ_LOGIC_RANKS_LOWER, &terms));
        }
        nj_add(w, &literals, literal);
    }
    d->rule = nj_node_with_traits(NJ_ALGEBRA(w), d->rule, d->rule->traits | NJ_OUTPUTS_FIRST);
    w->out_of_memory |= !d->rule;
    add_rule(d, NJ_SUPPORT, d->head, &literals, reading(w, d->head, NJ_DOUBTED));
}

/* A group that loses or gains a row shuts its gate. What was made of it goes, and comes again once it is whole. */
static void shut_gates(deriver *d, nj_duty duty, size_t first, size_t end)
{
    nj_rewriter *w = d->w;
    const nj_decl *decl = nj_decl_of(w, d->head);
    for (size_t i = first; i < end && !w->out_of_memory; i++) {
        const nj_node *rule = d->rules[duty].items[i];
        nj_nodes terms = {0}, literals = nj_conjuncts(w, nj_body(rule));
        for (unsigned column = 0; column < w->program->relations.items[decl->gate - 1]->arity; column++) {
            nj_kind kind = w->program->relations.items[decl->gate - 1]->columns[column].type->kind;
            nj_add(w, &terms, decl->is_gated_alike ? rule->children[0]->children[column] : nj_fresh(w, kind, "t"));
        }
        const nj_node *gate = nj_make(w, NJ_ATOM, decl->gate - 1, &terms);
        add_rule(d, NJ_SUSPECT, gate, &literals, gate);
    }
}

static void follow_rule(deriver *d, const nj_node *rule)
{
    nj_rewriter *w = d->w;
    const nj_decl *decl = nj_decl_of(w, rule->children[0]);
    d->rule = rule;
    d->head = rule->children[0];
    d->literals = nj_conjuncts(w, nj_body(rule));
    d->quiet = (nj_nodes){0};
    for (size_t i = 0; i < d->literals.count; i++) {
        const nj_node *literal = d->literals.items[i];
        if (!nj_is_logic(literal, NJ_LOGIC_PRINT) && !(decl->remembers_calls && nj_calls_function(literal)))
            nj_add(w, &d->quiet, literal);
    }
    size_t suspect_count = d->rules[NJ_SUSPECT].count, extend_count = d->rules[NJ_EXTEND].count;
    for (size_t i = 0; i < d->literals.count; i++) follow_literal(d, d->literals.items[i]);
    if (decl->gate && nj_is_defined_in(d->ids, &(nj_node){NJ_ATOM, .arg = decl->gate - 1})) {
        shut_gates(d, NJ_SUSPECT, suspect_count, d->rules[NJ_SUSPECT].count);
        shut_gates(d, NJ_EXTEND, extend_count, d->rules[NJ_EXTEND].count);
    }

    if (decl->is_partition) {
        const nj_node *member = nj_with_child(w, d->head, 1, nj_any(NJ_ALGEBRA(w), d->head->children[1]->kind));
        add_rule(d, NJ_RESTORE, d->head, &d->quiet, reading(w, member, NJ_REMOVED));
        return;
    }
    /* A base lacks the rows that its closure had, and is offered each of them that the closure loses. */
    const nj_node *closure = decl->closure ? nj_atom_in(w, d->head, decl->closure - 1) : NULL;
    if (closure && nj_is_defined_in(d->ids, closure))
        add_rule(d, NJ_RESTORE, d->head, &d->quiet, reading(w, closure, NJ_REMOVED));
    /* A group that has lost its best row takes the next best. */
    if (d->keeps_bests)
        add_rule(d, NJ_RESTORE, d->head, &d->quiet, reading(w, nj_group_of_best(w, d->stratum, d->head), NJ_REMOVED));
    bool recurs = is_recursive(d->ids, rule);
    add_rule(d, recurs ? NJ_DERIVE : NJ_GROUND, d->head, &d->quiet, reading(w, d->head, NJ_DOUBTED));
    if (recurs && d->is_ranked) add_support(d);
}

static nj_status derive_upkeep(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    deriver d = {.w = w,
                 .stratum = bound[0],
                 .ids = bound[0]->children[0],
                 .is_ranked = nj_is_ranked(w->program, bound[0]),
                 .keeps_bests = nj_keeps_bests(bound[0])};
    for (uint32_t i = 1; i < bound[0]->count && !w->out_of_memory; i++)
        if (!(bound[0]->children[i]->traits & NJ_REMOVES)) follow_rule(&d, bound[0]->children[i]);
    nj_nodes duties = {0};
    for (int duty = 0; duty < NJ_DUTY_COUNT; duty++) nj_add(w, &duties, nj_make(w, NJ_LIST, 0, &d.rules[duty]));
    *out = nj_make(w, NJ_LIST, 0, &duties);
    return NJ_OK;
}

const nj_rewrite nj_derive_upkeep = {.name = "derive-upkeep",
                                     .reason = "a row comes or goes only with a premise of one of its derivations",
                                     .pattern = "(Stratum)",
                                     .apply = derive_upkeep};

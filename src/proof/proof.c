/* Builds the steps breadth first: a stored premise gets its step at once, and its derivation when its turn comes. */
#include "proof/proof.h"

#include "plan/logic.h"
#include "proof/search.h"
#include "proof/wording.h"

enum { SHOWN_BINDINGS = 10 }; /* of an aggregate */

typedef NJ_VEC(size_t) indexes;

typedef struct step {
    nj_proof_step shown; /* without its premises, which are these: */
    indexes premises;
    size_t goal;
    bool awaits_derivation;
    /* The greatest standing among the stored rows of `recursion` that it rests on directly, or is. */
    uint32_t recursion;
    uint64_t standing;
} step;

typedef struct prover {
    nj_written_program book;
    nj_rule_solver solver;
    nj_search search;
    NJ_VEC(step) steps; /* the first stands for the question, and has the answer as its one premise */
    bool is_misled;     /* by a rank */
} prover;

static nj_status add_step(prover *p, step added, size_t *out)
{
    *out = p->steps.count;
    return NJ_PUSH(p->solver.cx, p->steps, added);
}

static void set_rule(nj_proof_step *shown, const nj_written_rule *rule)
{
    shown->kind = NJ_PROOF_DERIVED;
    shown->rule = rule->origin.text;
    shown->file = rule->origin.span.file ? rule->origin.span.file : "";
    shown->line = rule->origin.span.line;
}

static nj_status add_stored_premise(prover *p, uint32_t relation, const nj_key *row, size_t *out)
{
    const nj_chapter *chapter = &p->book.chapters[relation];
    size_t goal = 0;
    NJ_TRY(nj_goal_of(&p->search, relation, row, &goal));
    nj_goal *g = &p->search.goals.items[goal];
    if (!g->step) {
        step added = {.shown = {.kind = NJ_PROOF_ASSERTED}, .goal = goal, .awaits_derivation = chapter->rows != NULL};
        NJ_TRY(nj_word_fact(&p->solver, relation, row, &added.shown.text));
        NJ_TRY(add_step(p, added, &g->step));
    }
    step *s = &p->steps.items[ *out = g->step];
    if (!chapter->rows) { /* an inline relation's, which may have been derived first */
        *s = (step){.shown = {.kind = NJ_PROOF_ASSERTED, .text = s->shown.text}};
        return NJ_OK;
    }
    s->recursion = chapter->recursion;
    s->standing = (uint64_t)g->rank << 32 | (g->height ? g->height : UINT32_MAX);
    return NJ_OK;
}

static nj_status add_premises(prover *p, size_t first_literal, int parent, indexes *premises);

static uint64_t standing_of(const prover *p, const indexes *premises, uint32_t recursion)
{
    uint64_t highest = 0;
    for (size_t i = 0; i < premises->count; i++) {
        const step *s = &p->steps.items[premises->items[i]];
        if (s->shown.kind == NJ_PROOF_AGGREGATE)
            highest = NJ_MAX(highest, standing_of(p, &s->premises, recursion));
        else if (s->recursion == recursion)
            highest = NJ_MAX(highest, s->standing);
    }
    return highest;
}

/* A fact of an inline relation has no rank. It keeps whichever of its derivations stands lowest, and so below all the
 * rows that use it. */
static nj_status add_inline_premise(prover *p, size_t index, size_t *out)
{
    nj_rule_solver *s = &p->solver;
    const nj_literal literal = s->agenda.items[index];
    const uint32_t relation = (uint32_t)literal.phrase.node->arg;
    step added = {.recursion = p->book.chapters[relation].recursion};
    set_rule(&added.shown, literal.rule);
    NJ_TRY(add_premises(p, index + 1, (int)index, &added.premises));
    added.standing = standing_of(p, &added.premises, added.recursion);
    const nj_phrase atom = nj_term_is_known(s, literal.other) ? literal.other : literal.phrase;
    if (!nj_term_is_known(s, atom)) {
        NJ_TRY(nj_word_literal(s, &literal, &added.shown.text));
        return add_step(p, added, out);
    }
    const size_t base = s->scratch.count;
    NJ_TRY(nj_push_values(s, atom, &(bool){true}));
    NJ_TRY(NJ_PUSH(s->cx, s->scratch, 0)); /* so that there is a row, if it has no columns */
    s->scratch.count = base;
    NJ_TRY(nj_goal_of(&p->search, relation, s->scratch.items + base, &added.goal));
    NJ_TRY(nj_word_fact(s, relation, s->scratch.items + base, &added.shown.text));
    nj_goal *g = &p->search.goals.items[added.goal];
    if (!g->step) NJ_TRY(add_step(p, added, &g->step));
    if (added.standing < p->steps.items[ *out = g->step].standing) p->steps.items[g->step] = added;
    return NJ_OK;
}

/* An inquiry whose solutions' premises are gathered. */
typedef struct gathering {
    nj_inquiry inquiry;
    prover *p;
    indexes premises;
    nj_phrase aggregate;
    nj_row_ids seen;
} gathering;

static nj_status gather_binding(nj_rule_solver *s, nj_inquiry *inquiry)
{
    gathering *g = (gathering *)inquiry;
    bool is_new = false;
    NJ_TRY(nj_aggregate_note(s, g->aggregate, &g->seen, &(nj_key){0}, &is_new));
    inquiry->is_over = g->seen.ends.count == SHOWN_BINDINGS;
    return is_new ? add_premises(g->p, inquiry->first_literal, NJ_NO_PARENT, &g->premises) : NJ_OK;
}

static nj_status add_aggregate(prover *p, size_t index, size_t *out)
{
    nj_rule_solver *s = &p->solver;
    const nj_literal literal = s->agenda.items[index];
    step added = {.shown = {.kind = NJ_PROOF_AGGREGATE}};
    NJ_TRY(nj_word_literal(s, &literal, &added.shown.text));
    if (nj_is_extreme(literal.phrase.node)) {
        NJ_TRY(add_premises(p, index + 1, (int)index, &added.premises));
        return add_step(p, added, out);
    }
    nj_total total;
    NJ_TRY(nj_aggregate_total(s, literal.phrase, &total));
    gathering g = {.inquiry = {.visit = gather_binding}, .p = p, .aggregate = literal.phrase};
    const nj_status rc = nj_solve_formula(s, nj_child_phrase(literal.phrase, NJ_AT_BODY), &g.inquiry);
    added.premises = g.premises;
    added.shown.omitted_count = total.binding_count - g.seen.ends.count;
    nj_row_ids_clear(s->cx, &g.seen);
    return rc == NJ_OK ? add_step(p, added, out) : rc;
}

/* With a negative `function`, of any. */
static bool has_call(const nj_node *node, int64_t function)
{
    bool has = function < 0 ? node->op == NJ_CALL || node->op == NJ_ORD : node->op == NJ_CALL && node->arg == function;
    for (uint32_t i = 0; !has && i < node->count; i++) has = has_call(node->children[i], function);
    return has;
}

/* An equality that computes nothing would read "3 = 3", and only the front end writes square roots. */
static bool says_nothing(const nj_literal *literal)
{
    const nj_node *node = literal->phrase.node;
    if (node->op == NJ_LOGIC) return node->arg == NJ_LOGIC_PRINT;
    return node->op == NJ_COMPARE && node->arg == (literal->demand == NJ_HOLDS ? NJ_EQ : NJ_NE) &&
           (!has_call(node, -1) || has_call(node, NJ_FN_SQUARE_ROOT));
}

static nj_status add_premise(prover *p, size_t index, size_t *out)
{
    const nj_literal *literal = &p->solver.agenda.items[index];
    const nj_node *node = literal->phrase.node;
    if (nj_is_stored_premise(literal)) return add_stored_premise(p, (uint32_t)node->arg, literal->row, out);
    if (literal->demand == NJ_HOLDS && node->op == NJ_ATOM) return add_inline_premise(p, index, out);
    if (literal->demand == NJ_HOLDS && node->op == NJ_AGGREGATE) return add_aggregate(p, index, out);
    step added = {.shown = {.kind = NJ_PROOF_CONDITION}};
    NJ_TRY(nj_word_literal(&p->solver, literal, &added.shown.text));
    return add_step(p, added, out);
}

static bool lists(const indexes *premises, size_t index)
{
    for (size_t i = 0; i < premises->count; i++)
        if (premises->items[i] == index) return true;
    return false;
}

/* Those of the present solution that `parent` brought, in the order of writing. */
static nj_status add_premises(prover *p, size_t first_literal, int parent, indexes *premises)
{
    for (size_t i = first_literal; i < p->solver.agenda.count; i++) {
        const nj_literal literal = p->solver.agenda.items[i];
        if (literal.parent != parent || literal.is_silent || !literal.is_solved || says_nothing(&literal)) continue;
        if (literal.phrase.node->op == NJ_AND || literal.phrase.node->op == NJ_OR) {
            NJ_TRY(add_premises(p, i + 1, (int)i, premises));
            continue;
        }
        size_t premise = 0;
        NJ_TRY(add_premise(p, i, &premise));
        if (!lists(premises, premise)) NJ_TRY(NJ_ARENA_PUSH(&p->book.arena, *premises, premise));
    }
    return NJ_OK;
}

typedef struct deriving {
    nj_derivations derivations;
    prover *p;
    size_t step;
} deriving;

static nj_status take_derivation(nj_rule_solver *s, nj_inquiry *inquiry)
{
    (void)s;
    deriving *d = (deriving *)inquiry;
    indexes premises = {0};
    inquiry->is_over = true;
    NJ_TRY(add_premises(d->p, inquiry->first_literal, NJ_NO_PARENT, &premises));
    d->p->steps.items[d->step].premises = premises;
    if (d->derivations.rule) set_rule(&d->p->steps.items[d->step].shown, d->derivations.rule);
    return NJ_OK;
}

static nj_status try_deriving(prover *p, size_t index, bool *is_derived)
{
    const size_t goal = p->steps.items[index].goal;
    const uint32_t height = NJ_MAX(p->search.goals.items[goal].height, 1);
    deriving d = {{.inquiry = {.visit = take_derivation}, .search = &p->search, .height = height}, p, index};
    NJ_TRY(nj_visit_derivations(&d.derivations, goal, NJ_BASE_RULE, NJ_TRANSITIVE_RULE));
    if ((*is_derived = d.derivations.inquiry.is_over)) p->search.goals.items[goal].height = height;
    return NJ_OK;
}

static nj_status derive(prover *p, size_t index)
{
    const size_t goal = p->steps.items[index].goal;
    bool is_done = false;
    NJ_TRY(nj_check_interrupt(p->solver.cx));
    NJ_TRY(nj_goal_is_asserted(&p->search, goal, &is_done));
    if (!is_done) NJ_TRY(try_deriving(p, index, &is_done));
    if (!is_done && !p->search.goals.items[goal].height) {
        NJ_TRY(nj_search_for(&p->search, goal));
        const nj_goal *found = &p->search.goals.items[goal];
        if (found->height) NJ_TRY(try_deriving(p, index, &is_done));
    }
    if (is_done) return NJ_OK;
    bool *ignores_ranks = &p->search.ignores_ranks[p->steps.items[index].recursion];
    p->steps.items[index].shown.kind = NJ_PROOF_UNEXPLAINED;
    p->is_misled = !*ignores_ranks;
    *ignores_ranks = true;
    return NJ_OK;
}

static nj_status ask(prover *p, const nj_proof_request *request)
{
    const nj_decl *decl = p->book.chapters[request->relation].decl;
    const nj_node *terms[NJ_MAX_ARITY];
    for (unsigned i = 0; i < decl->arity; i++)
        terms[i] = nj_const(&p->book.algebra, decl->columns[i].type->kind, request->row[i]);
    const nj_node *atom = nj_node_new(&p->book.algebra, NJ_ATOM, NJ_NUMBER, request->relation, terms, decl->arity);
    if (!atom) return NJ_NOMEM;
    deriving d = {{.inquiry = {.visit = take_derivation}}, p, 0};
    NJ_TRY(add_step(p, (step){0}, &d.step));
    NJ_TRY(nj_solve_formula(&p->solver, (nj_phrase){atom, 0}, &d.derivations.inquiry));
    if (d.derivations.inquiry.is_over) return NJ_OK;
    const char *text = NULL;
    NJ_TRY(nj_word_fact(&p->solver, request->relation, request->row, &text));
    return nj_fail(p->solver.cx, NJ_INVALID, "no-such-fact", "%s does not hold", text);
}

/* Ranks belong to the rewritten rules, and may not fit the written ones. The proof then starts again without them. */
static nj_status build(prover *p, const nj_proof_request *request)
{
    const size_t relation_count = p->book.program->relations.count;
    if (!(p->search.ignores_ranks = NJ_NEW_ARRAY(&p->book.arena, bool, relation_count + 1))) return NJ_NOMEM;
    do {
        nj_search_clear(&p->search);
        p->steps.count = 0;
        p->is_misled = false;
        NJ_TRY(ask(p, request));
        for (size_t i = 1; i < p->steps.count && !p->is_misled; i++)
            if (p->steps.items[i].awaits_derivation) NJ_TRY(derive(p, i));
    } while (p->is_misled);
    return NJ_OK;
}

/* Numbers the steps that the answer rests on, which leaves out derivations that were replaced. */
static nj_status deliver(prover *p, const nj_proof_request *request)
{
    size_t *order = NJ_NEW_ARRAY(&p->book.arena, size_t, p->steps.count), count = 1;
    size_t *places = NJ_NEW_ARRAY(&p->book.arena, size_t, p->steps.count); /* 0 for the answer, and until it is met */
    nj_proof_step *shown = NJ_NEW_ARRAY(&p->book.arena, nj_proof_step, p->steps.count);
    if (!order || !places || !shown) return NJ_NOMEM;
    order[0] = p->steps.items[0].premises.items[0];
    for (size_t i = 0; i < count; i++) {
        const step *s = &p->steps.items[order[i]];
        for (size_t j = 0; j < s->premises.count; j++) {
            size_t *premise = &s->premises.items[j];
            if (!places[*premise]) order[places[*premise] = count++] = *premise;
            *premise = places[*premise];
        }
        shown[i] = s->shown;
        shown[i].premises = s->premises.items;
        shown[i].premise_count = s->premises.count;
    }
    request->read(request->user, shown, count);
    return NJ_OK;
}

nj_status nj_prove(nj_ctx *cx, const nj_proof_request *request)
{
    prover p = {.book = {.program = request->program, .live = request->live, .libraries = request->libraries}};
    p.solver = (nj_rule_solver){.cx = cx, .book = &p.book};
    p.search.solver = &p.solver;
    nj_status rc = nj_written_program_read(cx, &p.book);
    if (rc == NJ_OK) rc = build(&p, request);
    if (rc == NJ_OK) rc = deliver(&p, request);
    NJ_VEC_CLEAR(cx, p.steps);
    nj_search_clear(&p.search);
    nj_rule_solver_clear(&p.solver);
    nj_written_program_clear(&p.book);
    return rc;
}

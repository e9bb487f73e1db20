/* Turns an ordered join into steps. After each variable is bound, everything that can then be checked or sought is. */
#include "exec/pipeline.h"

#include "plan/rules/formula.h"

enum { BATCH_ROWS = 512, LEAST_BATCH_ROWS = 32, MEMORY_ROWS = 1 << 20 };

/* How far a conjunct has got. */
typedef struct reading {
    nj_access *access;
    unsigned level, cursor;
    unsigned unpacked; /* fields of a record that came from it */
    bool done;
} reading;

typedef struct placed_term {
    const nj_node *term;
    unsigned column;
} placed_term;

typedef struct compiler {
    nj_arena *arena, *scratch;
    const nj_program *program;
    const nj_planning *planning;
    nj_pipeline *pipeline;
    nj_join_graph graph;
    reading *readings;
    bool *bound;
    NJ_VEC(placed_term) placed;
    bool limited;
    unsigned low, high;
    unsigned question; /* its column */
} compiler;

static nj_status add_input(compiler *c, nj_step *step, unsigned column)
{
    return NJ_ARENA_PUSH(c->arena, step->inputs, column);
}

/* Its outputs are the next `output_count` columns, of which `*first` gets the first. */
static nj_status add_step(compiler *c, nj_step *step, unsigned output_count, unsigned *first)
{
    if (first) *first = c->pipeline->column_count;
    while (output_count--) NJ_TRY(NJ_ARENA_PUSH(c->arena, step->outputs, c->pipeline->column_count++));
    return NJ_ARENA_PUSH(c->arena, c->pipeline->steps, *step);
}

static nj_status place(compiler *c, const nj_node *term, unsigned column)
{
    return NJ_ARENA_PUSH(c->scratch, c->placed, (placed_term){term, column});
}

static nj_status add_term(compiler *c, nj_step *step, const nj_node *term);

static nj_status compile_call(compiler *c, const nj_node *call, bool negated, unsigned *column)
{
    nj_step step = {
        .run = nj_step_call, .node = call, .negated = negated, .function.call = nj_program_call(c->program, call)};
    step.unstable = step.function.call.functor != NULL;
    for (uint32_t i = 0; i < call->count; i++) NJ_TRY(add_term(c, &step, call->children[i]));
    return add_step(c, &step, 1, column);
}

static nj_status compile_term(compiler *c, const nj_node *term, unsigned *column)
{
    /* A constant is cheaper to write again than to carry. */
    if (term->op != NJ_VAR && term->op != NJ_CALL)
        return add_step(c, &(nj_step){.run = nj_step_fill, .node = term}, 1, column);
    for (size_t i = c->placed.count; i-- > 0;) {
        *column = c->placed.items[i].column;
        if (c->placed.items[i].term == term) return NJ_OK;
    }
    NJ_TRY(compile_call(c, term, false, column));
    return place(c, term, *column);
}

static nj_status add_term(compiler *c, nj_step *step, const nj_node *term)
{
    unsigned column = 0;
    NJ_TRY(compile_term(c, term, &column));
    return add_input(c, step, column);
}

static nj_status add_terms(compiler *c, nj_step *step, const nj_node *literal, uint32_t first)
{
    for (uint32_t i = first; i < literal->count; i++)
        if (literal->children[i]->op != NJ_ANY) NJ_TRY(add_term(c, step, literal->children[i]));
    return NJ_OK;
}

static nj_status add_limits(compiler *c, nj_step *step)
{
    if (!(step->limited = c->limited)) return NJ_OK;
    NJ_TRY(add_input(c, step, c->low));
    return add_input(c, step, c->high);
}

/* For a logic relation whose `known` is set. */
static nj_status add_known_terms(compiler *c, nj_step *step, const nj_conjunct *conjunct, unsigned target)
{
    const nj_node *core = conjunct->core;
    step->logic = (nj_logic_call){(nj_logic)core->arg,
                                  core->children[0]->kind,
                                  nj_values_word_bits(c->program->values),
                                  core->count,
                                  target,
                                  {0}};
    for (uint32_t i = 0; i < core->count; i++)
        if ((step->logic.known[i] = conjunct->known[i])) NJ_TRY(add_term(c, step, core->children[i]));
    return NJ_OK;
}

static nj_status compile_check(compiler *c, const nj_conjunct *conjunct)
{
    const nj_node *core = conjunct->core;
    nj_step step = {.node = core, .negated = conjunct->negated};
    if (core->op == NJ_CALL) return compile_call(c, core, true, &(unsigned){0});
    if (core->op == NJ_COMPARE) {
        step.run = nj_step_compare;
        step.comparison = (nj_comparison)core->arg;
    } else if (core->arg == NJ_LOGIC_RECORD) {
        step.run = nj_step_match_record;
    } else if (core->arg == NJ_LOGIC_RANKS_LOWER) {
        step.run = nj_step_ranks_lower;
        step.ranked = c->planning->relation_of(c->planning->user, &(nj_node){NJ_ATOM, .arg = core->children[0]->arg});
        NJ_TRY(add_terms(c, &step, core, 1));
        return add_step(c, &step, 0, NULL);
    } else if (core->arg == NJ_LOGIC_PRINT) {
        step.run = nj_step_print;
        c->pipeline->is_serial = true;
    } else if (core->arg >= NJ_LOGIC_FIRST_ADDED) {
        step.run = nj_step_added_logic;
    } else {
        step.run = nj_step_logic;
        memset(conjunct->known, true, core->count);
        NJ_TRY(add_known_terms(c, &step, conjunct, 0));
        return add_step(c, &step, 0, NULL);
    }
    NJ_TRY(add_terms(c, &step, core, 0));
    return add_step(c, &step, 0, NULL);
}

/* The term in the conjunct's next column, or NULL after the last. */
static const nj_node *next_term(const compiler *c, unsigned index)
{
    const reading *r = &c->readings[index];
    return r->level < r->access->columns.count
               ? c->graph.conjuncts[index].terms.items[r->access->columns.items[r->level]]
               : NULL;
}

static nj_source source_at(const reading *r)
{
    return (nj_source){r->access, r->level, r->level + 1 < r->access->columns.count};
}

static nj_status seek_known_columns(compiler *c, unsigned index)
{
    reading *r = &c->readings[index];
    for (const nj_node *term = NULL; (term = next_term(c, index)); r->level++) {
        if (term->op == NJ_VAR && !c->bound[c->graph.conjuncts[index].term_vars[r->access->columns.items[r->level]]])
            break;
        nj_step step = {.run = nj_step_seek, .source = source_at(r)};
        r->access->probed |= r->level == 0;
        NJ_TRY(add_term(c, &step, term));
        if (r->level) NJ_TRY(add_input(c, &step, r->cursor));
        NJ_TRY(add_step(c, &step, 1, &r->cursor));
    }
    return NJ_OK;
}

static nj_status add_prefix(compiler *c, nj_step *step, unsigned index, size_t length)
{
    reading *r = &c->readings[index];
    r->access->probed = r->done = true;
    for (; r->level < length; r->level++) NJ_TRY(add_term(c, step, next_term(c, index)));
    return NJ_OK;
}

static bool calls_function(const nj_node *literal)
{
    for (uint32_t i = 0; i < literal->count; i++)
        if (literal->children[i]->op == NJ_CALL) return true;
    return literal->op != NJ_COMPARE &&
           (literal->op != NJ_LOGIC || literal->arg == NJ_LOGIC_PRINT || literal->arg >= NJ_LOGIC_RANKS_LOWER);
}

/* Plain checks come first, then lookups, then whatever calls a function or has an effect. */
static nj_status settle(compiler *c)
{
    for (int phase = 0; phase < 3; phase++)
        for (unsigned i = 0; i < c->graph.conjunct_count; i++) {
            const nj_conjunct *conjunct = &c->graph.conjuncts[i];
            reading *r = &c->readings[i];
            if (r->done || phase != (conjunct->stored ? 1 : 2 * calls_function(conjunct->core))) continue;
            if (conjunct->stored && !conjunct->negated) {
                NJ_TRY(seek_known_columns(c, i));
            } else if (!nj_conjunct_is_ready(conjunct, c->bound, NJ_NOT_A_VAR)) {
                continue;
            } else if (conjunct->stored) {
                nj_step step = {.run = nj_step_absent, .source = source_at(r)};
                NJ_TRY(add_prefix(c, &step, i, r->access->columns.count));
                NJ_TRY(add_step(c, &step, 0, NULL));
            } else {
                r->done = true;
                NJ_TRY(compile_check(c, conjunct));
            }
        }
    return NJ_OK;
}

/* Whether solving `var` from the conjunct leaves nothing of it to check. */
static bool is_settled_by(const compiler *c, const nj_conjunct *conjunct, unsigned var)
{
    return nj_conjunct_is_ready(conjunct, c->bound, (int)var) && nj_conjunct_sole_term(&c->graph, conjunct, var) >= 0;
}

static nj_status compile_limit(compiler *c, const nj_conjunct *conjunct, unsigned term)
{
    static const nj_comparison mirrored[] = {[NJ_LT] = NJ_GT, [NJ_LE] = NJ_GE, [NJ_GT] = NJ_LT, [NJ_GE] = NJ_LE};
    const nj_node *core = conjunct->core;
    nj_step step = {.run = nj_step_limit, .node = core};
    NJ_TRY(add_limits(c, &step));
    if (core->op == NJ_COMPARE) step.comparison = term ? mirrored[core->arg] : (nj_comparison)core->arg;
    NJ_TRY(core->op == NJ_COMPARE ? add_term(c, &step, core->children[!term])
                                  : add_known_terms(c, &step, conjunct, term));
    NJ_TRY(add_step(c, &step, 2, &c->low));
    c->high = c->low + 1;
    c->limited = true;
    return NJ_OK;
}

static bool is_in_stored_atom(const compiler *c, unsigned var)
{
    for (size_t i = 0; i < c->graph.uses[var].count; i++) {
        const nj_conjunct *conjunct = &c->graph.conjuncts[c->graph.uses[var].items[i]];
        if (conjunct->stored && !conjunct->negated) return true;
    }
    return false;
}

static nj_status compile_record(compiler *c, unsigned index, unsigned var, unsigned term, unsigned *column)
{
    const nj_conjunct *conjunct = &c->graph.conjuncts[index];
    const nj_node *core = conjunct->core;
    reading *r = &c->readings[index];
    nj_step step = {.run = term ? nj_step_unpack : nj_step_pack, .node = core};
    if (term) {
        unsigned named = 0;
        for (uint32_t i = 1; i < core->count; i++) named += core->children[i]->op != NJ_ANY;
        r->done = ++r->unpacked == named;
        step.field = term - 1;
        NJ_TRY(add_term(c, &step, core->children[0]));
    } else {
        /* A record that must be in a stored row exists already, so none is interned just to be looked up. */
        step.unstable = step.finds_only = is_in_stored_atom(c, var);
        r->done = true;
        NJ_TRY(add_terms(c, &step, core, 1));
    }
    return add_step(c, &step, 1, column);
}

/* For a conjunct that offers one value. */
static nj_status compile_single(compiler *c, unsigned index, unsigned var, unsigned term, unsigned *column)
{
    const nj_conjunct *conjunct = &c->graph.conjuncts[index];
    if (conjunct->core->op == NJ_LOGIC && conjunct->core->arg == NJ_LOGIC_RECORD)
        return compile_record(c, index, var, term, column);
    c->readings[index].done = true;
    if (conjunct->core->op == NJ_COMPARE) return compile_term(c, conjunct->core->children[!term], column);
    NJ_TRY(compile_limit(c, conjunct, term));
    *column = c->low;
    return NJ_OK;
}

static nj_status open_root(compiler *c, reading *r)
{
    nj_step step = {.run = nj_step_open, .source = source_at(r)};
    NJ_TRY(add_limits(c, &step));
    return add_step(c, &step, 1, &r->cursor);
}

/* Lists the stored conjuncts that propose or intersect. One at its root does so only if it is a single column, or the
 * smallest where all are; the others validate through their directories afterwards. */
static nj_status choose_sources(compiler *c, unsigned var, nj_step *step, nj_numbers *chosen)
{
    const nj_numbers *uses = &c->graph.uses[var];
    nj_numbers roots = {0};
    for (size_t i = 0; i < uses->count; i++) {
        const nj_conjunct *conjunct = &c->graph.conjuncts[uses->items[i]];
        if (!conjunct->stored || conjunct->negated || next_term(c, uses->items[i]) != c->graph.vars.items[var])
            continue;
        nj_numbers *list = c->readings[uses->items[i]].level || conjunct->terms.count == 1 ? chosen : &roots;
        NJ_TRY(NJ_ARENA_PUSH(c->scratch, *list, uses->items[i]));
    }
    size_t smallest = SIZE_MAX;
    for (uint64_t i = 0, least = UINT64_MAX; !chosen->count && i < roots.count; i++) {
        const nj_access *access = c->readings[roots.items[i]].access;
        uint64_t rows = nj_root_weight(access->relation, access->age);
        smallest = rows < least ? i : smallest;
        least = NJ_MIN(rows, least);
    }
    for (size_t i = 0; i < roots.count; i++)
        NJ_TRY(i == smallest ? NJ_ARENA_PUSH(c->scratch, *chosen, roots.items[i])
                             : NJ_ARENA_PUSH(c->arena, step->bind.guides, source_at(&c->readings[roots.items[i]])));
    return NJ_OK;
}

static nj_status add_exclusions(compiler *c, unsigned var, nj_step *step)
{
    const nj_numbers *uses = &c->graph.uses[var];
    for (size_t i = 0; i < uses->count; i++) {
        const nj_conjunct *conjunct = &c->graph.conjuncts[uses->items[i]];
        reading *r = &c->readings[uses->items[i]];
        if (!conjunct->stored || !conjunct->negated || !is_settled_by(c, conjunct, var)) continue;
        size_t last = r->access->columns.count - 1;
        /* The roots of a wider relation are not one set. */
        if (conjunct->term_vars[r->access->columns.items[last]] != (int)var || (!last && conjunct->terms.count > 1))
            continue;
        NJ_TRY(add_prefix(c, step, uses->items[i], last));
        NJ_TRY(NJ_ARENA_PUSH(c->arena, step->bind.exclusions, source_at(r)));
    }
    for (size_t i = 0; i < uses->count; i++) {
        const nj_conjunct *conjunct = &c->graph.conjuncts[uses->items[i]];
        if (!nj_conjunct_excludes_one(&c->graph, conjunct, var, c->bound)) continue;
        c->readings[uses->items[i]].done = true;
        step->bind.unequal_count++;
        NJ_TRY(add_term(c, step, conjunct->core->children[conjunct->term_vars[0] == (int)var]));
    }
    return NJ_OK;
}

static const nj_user_relation *added_relation(const compiler *c, const nj_conjunct *conjunct)
{
    return conjunct->core->op == NJ_LOGIC ? nj_logic_added(c->arena->cx, conjunct->core->arg) : NULL;
}

static nj_status add_added_sources(compiler *c, unsigned var, nj_step *step)
{
    const nj_numbers *uses = &c->graph.uses[var];
    for (size_t i = 0; i < uses->count; i++) {
        const nj_conjunct *conjunct = &c->graph.conjuncts[uses->items[i]];
        nj_added_source source = {added_relation(c, conjunct), .first_input = step->inputs.count};
        if (!source.relation || !nj_conjunct_offer(&c->graph, conjunct, var, c->bound, &source.target)) continue;
        source.mode = (unsigned)nj_logic_mode(source.relation, conjunct->known, source.target);
        for (unsigned term = 0; term < source.relation->arity; term++)
            if (source.relation->modes.items[source.mode][term] == '+')
                NJ_TRY(add_term(c, step, conjunct->core->children[term]));
        NJ_TRY(NJ_ARENA_PUSH(c->arena, step->bind.added, source));
    }
    return NJ_OK;
}

static nj_status compile_bind(compiler *c, unsigned var, nj_step *step, const nj_numbers *chosen, unsigned *column)
{
    const nj_numbers *uses = &c->graph.uses[var];
    for (size_t i = 0; i < uses->count; i++) {
        const nj_conjunct *conjunct = &c->graph.conjuncts[uses->items[i]];
        unsigned term = 0;
        nj_offer offer = nj_conjunct_offer(&c->graph, conjunct, var, c->bound, &term);
        if (offer == NJ_OFFER_NOTHING || added_relation(c, conjunct)) continue;
        c->readings[uses->items[i]].done = offer != NJ_OFFER_LIST && is_settled_by(c, conjunct, var);
        NJ_TRY(compile_limit(c, conjunct, term));
    }
    NJ_TRY(add_limits(c, step));
    unsigned output_count = 1;
    for (size_t i = 0; i < chosen->count; i++) {
        reading *r = &c->readings[chosen->items[i]];
        if (!r->level) NJ_TRY(open_root(c, r));
        NJ_TRY(add_input(c, step, r->cursor));
        NJ_TRY(NJ_ARENA_PUSH(c->arena, step->bind.sources, source_at(r)));
        output_count += source_at(r).continues;
        if (c->pipeline->asks_for_sets && r->access->core->traits & NJ_DOUBTED && !source_at(r).continues)
            step->bind.asked = (unsigned)i + 1;
    }
    NJ_TRY(add_exclusions(c, var, step));
    NJ_TRY(add_added_sources(c, var, step));
    if ((step->bind.seeks_witness = c->pipeline->question > 0)) NJ_TRY(add_input(c, step, c->question));
    NJ_TRY(add_step(c, step, output_count, column));
    for (size_t i = 0, cursor = *column; i < chosen->count; i++) {
        reading *r = &c->readings[chosen->items[i]];
        if (source_at(r).continues) r->cursor = (unsigned)++cursor;
        r->level++;
    }
    return NJ_OK;
}

static nj_status compile_variable(compiler *c, unsigned var, unsigned *column)
{
    const nj_numbers *uses = &c->graph.uses[var];
    nj_offer best = NJ_OFFER_NOTHING;
    unsigned offering = 0, term = 0;
    bool has_added_offer = false;
    c->limited = false;
    for (size_t i = 0; i < uses->count; i++) {
        unsigned through = 0;
        const nj_conjunct *conjunct = &c->graph.conjuncts[uses->items[i]];
        nj_offer offer = nj_conjunct_offer(&c->graph, conjunct, var, c->bound, &through);
        has_added_offer |= offer != NJ_OFFER_NOTHING && added_relation(c, conjunct);
        if (offer < best || (offer == best && !nj_conjunct_is_ready(conjunct, c->bound, (int)var))) continue;
        best = offer;
        offering = uses->items[i];
        term = through;
    }
    if (best == NJ_OFFER_ONE) return compile_single(c, offering, var, term, column);
    nj_step step = {.run = nj_step_bind, .node = c->graph.vars.items[var]};
    nj_numbers chosen = {0};
    NJ_TRY(choose_sources(c, var, &step, &chosen));
    if (chosen.count || has_added_offer || best != NJ_OFFER_LIST) return compile_bind(c, var, &step, &chosen, column);

    const nj_conjunct *generator = &c->graph.conjuncts[offering];
    step = (nj_step){.run = nj_step_generate, .node = generator->core};
    c->readings[offering].done = is_settled_by(c, generator, var);
    NJ_TRY(add_known_terms(c, &step, generator, term));
    return add_step(c, &step, 1, column);
}

static nj_status read_plan(compiler *c, const nj_planning *planning, const nj_node *plan)
{
    const nj_node *literals = plan->children[2];
    NJ_TRY(nj_join_graph_build(c->scratch, &planning->program->algebra, c->pipeline->join->children[1], &c->graph));
    c->readings = NJ_NEW_ARRAY(c->scratch, reading, literals->count);
    c->bound = NJ_NEW_ARRAY(c->scratch, bool, c->graph.vars.count);
    if (!c->readings || !c->bound) return NJ_NOMEM;
    for (uint32_t i = 0; i < literals->count; i++) {
        if (literals->children[i]->op != NJ_ACCESS) continue;
        const nj_node *columns = literals->children[i]->children[1], *core = c->graph.conjuncts[i].core;
        nj_access *access = c->readings[i].access = NJ_NEW(c->arena, nj_access);
        if (!access) return NJ_NOMEM;
        access->core = core;
        access->relation = planning->relation_of(planning->user, core);
        access->age = nj_age_read_by(core);
        for (uint32_t j = 0; j < columns->count; j++)
            NJ_TRY(NJ_ARENA_PUSH(c->arena, access->columns, (unsigned)columns->children[j]->arg));
        NJ_TRY(NJ_ARENA_PUSH(c->arena, c->pipeline->accesses, access));
    }
    return NJ_OK;
}

/* If the last step binds the output's last column, or only multiplies an aggregate's rows, its values stay a set. */
static void choose_ending(compiler *c, nj_step *sink, nj_output_form form)
{
    nj_pipeline *pipeline = c->pipeline;
    nj_step *last = pipeline->steps.count ? &pipeline->steps.items[pipeline->steps.count - 1] : NULL;
    if (!last || last->run != nj_step_bind) return;
    size_t uses = 0;
    for (size_t i = 0; i < sink->inputs.count; i++) uses += sink->inputs.items[i] == last->outputs.items[0];
    bool is_leaf = uses == 1 && sink->inputs.items[sink->inputs.count - 1] == last->outputs.items[0];
    if (form == NJ_EVERY_BINDING ? uses > 0 : !is_leaf) return;
    sink->inputs.count -= uses;
    last->bind.mode = NJ_BIND_SET;
    pipeline->ends_in_sets = true;
}

static nj_status lay_out_memory(compiler *c, nj_output_form form)
{
    nj_pipeline *pipeline = c->pipeline;
    nj_numbers live = {0};
    for (size_t i = pipeline->steps.count; i-- > 0;) {
        nj_step *step = &pipeline->steps.items[i];
        size_t kept = 0;
        for (size_t j = 0; j < live.count; j++)
            if (!step->outputs.count || live.items[j] < step->outputs.items[0]) live.items[kept++] = live.items[j];
        if (step->run == nj_step_bind && step->bind.mode == NJ_BIND_EACH && kept == live.count &&
            form != NJ_EVERY_BINDING)
            step->bind.mode = NJ_BIND_ANY;
        live.count = kept;
        for (size_t j = 0; j < live.count && step->run != nj_step_fill; j++)
            NJ_TRY(NJ_ARENA_PUSH(c->arena, step->carried, live.items[j]));
        for (size_t j = 0; j < step->inputs.count; j++) {
            size_t at = 0;
            while (at < live.count && live.items[at] != step->inputs.items[j]) at++;
            if (at == live.count) NJ_TRY(NJ_ARENA_PUSH(c->scratch, live, step->inputs.items[j]));
        }
    }
    for (nj_step *step = pipeline->steps.items; step < pipeline->steps.items + pipeline->steps.count; step++) {
        size_t scratch = step->run == nj_step_bind       ? nj_bind_scratch_columns(step)
                         : step->run == nj_step_question ? sizeof(nj_open_question) / sizeof(nj_key)
                                                         : step->inputs.count / NJ_COLUMN_SLACK + 1;
        step->number = (size_t)(step - pipeline->steps.items);
        step->memory_at = pipeline->memory_columns;
        pipeline->memory_columns += 1 + step->outputs.count + scratch + step->carried.count;
    }
    size_t batch_rows = NJ_MAX(NJ_MIN(MEMORY_ROWS / pipeline->memory_columns, BATCH_ROWS), LEAST_BATCH_ROWS);
    pipeline->batch_rows = nj_piece_size(c->arena->cx, batch_rows, 5);
    return NJ_OK;
}

/* Whether the outputs have just been bound, and the variables from `next` on may give many witnesses. */
static bool has_question(const compiler *c, const nj_node *plan, uint32_t next)
{
    const nj_node *vars = plan->children[1], *outputs = c->pipeline->join->children[0];
    if (!c->planning->maintains || plan->arg == NJ_EVERY_BINDING || c->pipeline->question || !next) return false;
    bool spares_leaf = c->pipeline->join->traits & NJ_OUTPUTS_FIRST && next + 1 < vars->count &&
                       vars->children[vars->count - 1] == outputs->children[outputs->count - 1];
    for (uint32_t i = next; i + spares_leaf < vars->count; i++)
        if (nj_node_contains(outputs, vars->children[i])) return false;
    for (uint32_t i = 0; spares_leaf && i + 1 < outputs->count; i++)
        if (outputs->children[i] == outputs->children[outputs->count - 1]) return false;
    return !nj_holds(c->program, c->pipeline->join, NJ_HOLDS_PRINT);
}

static nj_status compile_steps(compiler *c, const nj_node *plan)
{
    const nj_node *layers = plan->children[0], *vars = plan->children[1], *outputs = c->pipeline->join->children[0];
    unsigned constants[NJ_MAX_ARITY + 1];
    NJ_TRY(settle(c));
    for (uint32_t i = 0; i < NJ_MAX(vars->count, 1); i++) {
        /* Before the last variable, so that it can be the last step. */
        for (uint32_t j = 0; i + 1 >= vars->count && j < outputs->count; j++)
            if (outputs->children[j]->op != NJ_VAR) NJ_TRY(compile_term(c, outputs->children[j], &constants[j]));
        if (!vars->count) break;
        if (has_question(c, plan, i)) {
            c->pipeline->question = c->pipeline->steps.count;
            c->pipeline->asks_for_sets = nj_node_contains(outputs, vars->children[vars->count - 1]);
            NJ_TRY(add_step(c, &(nj_step){.run = nj_step_question, .unstable = true}, 1, &c->question));
        }
        unsigned var = (unsigned)nj_nodes_find(&c->graph.vars, vars->children[i]), column = 0;
        NJ_TRY(compile_variable(c, var, &column));
        NJ_TRY(place(c, vars->children[i], column));
        c->bound[var] = true;

        NJ_TRY(settle(c));
        NJ_TRY(NJ_ARENA_PUSH(c->arena, c->pipeline->stage_ends, (unsigned)c->pipeline->steps.count));
    }
    nj_step sink = {.run = nj_step_sink};
    for (uint32_t i = 0; i < layers->count; i++) {
        const nj_node *term = outputs->children[layers->children[i]->arg];
        NJ_TRY(term->op == NJ_VAR ? add_term(c, &sink, term)
                                  : add_input(c, &sink, constants[layers->children[i]->arg]));
    }
    for (size_t i = 0; i < c->pipeline->steps.count; i++) {
        const nj_step *step = &c->pipeline->steps.items[i];
        if (step->run != nj_step_bind && step->run != nj_step_generate) continue;
        c->pipeline->ordered = sink.inputs.count > 1 && step->outputs.items[0] == sink.inputs.items[0];
        break;
    }
    if (c->pipeline->question)
        NJ_TRY(add_input(c, &sink, c->question));
    else
        choose_ending(c, &sink, (nj_output_form)plan->arg);
    NJ_TRY(add_step(c, &sink, 0, NULL));
    return lay_out_memory(c, (nj_output_form)plan->arg);
}

nj_status nj_pipeline_compile(const nj_evaluation *evaluation, const nj_planning *planning, nj_arena *arena,
                              const nj_node *join, const nj_node *plan, nj_pipeline **out)
{
    compiler c = {.arena = arena, .scratch = planning->scratch, .program = planning->program, .planning = planning};
    if (!(*out = c.pipeline = NJ_NEW(arena, nj_pipeline))) return NJ_NOMEM;
    c.pipeline->evaluation = evaluation;
    c.pipeline->join = join;
    nj_status rc = read_plan(&c, planning, plan);
    if (rc == NJ_OK) rc = compile_steps(&c, plan);
    nj_arena_reset(c.scratch);
    return rc;
}

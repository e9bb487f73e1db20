/* Groundedness: every variable must get finitely many values from the rule's body. The state has one word a variable.
 */
#include "datalog/rule.h"
#include "plan/logic.h"

enum { NO_LOWER_BOUND = 1, NO_UPPER_BOUND = 2, UNBOUND = NO_LOWER_BOUND | NO_UPPER_BOUND };

static bool is_pattern(const nj_item *term)
{
    return term->form == NJ_SYN_RECORD || term->form == NJ_SYN_BRANCH || term->form == NJ_SYN_CAST;
}

bool nj_is_ground(const nj_item *term, const uint64_t *state)
{
    if (term->form == NJ_SYN_VARIABLE) return !state[term->variable->index];
    for (uint32_t i = 0; i < term->count; i++)
        if (!nj_is_ground(term->children[i], state)) return false;
    return term->form != NJ_SYN_WILDCARD;
}

/* The term's value is known, and so are those of its parts if it can be taken apart. */
static void match(nj_flow *flow, nj_item *term, uint64_t *state)
{
    if (term->form == NJ_SYN_VARIABLE) nj_flow_narrow(flow, &state[term->variable->index], &(uint64_t){0}, 1);
    if (term->form == NJ_SYN_CAST && !nj_is_ground(term, state))
        term->is_inverted = term->children[0]->form == NJ_SYN_VARIABLE || is_pattern(term->children[0]);
    for (uint32_t i = 0; is_pattern(term) && i < term->count; i++) match(flow, term->children[i], state);
}

static bool is_equality(const nj_item *literal, bool is_negated)
{
    return literal->form == NJ_SYN_COMPARE && literal->arg == (is_negated ? NJ_NE : NJ_EQ);
}

static void solve_logic(nj_flow *flow, nj_item *logic, uint64_t *state)
{
    bool known[NJ_MAX_LOGIC_TERMS] = {0};
    for (uint32_t i = 0; i < logic->count; i++) known[i] = nj_is_ground(logic->children[i], state);
    /* Scopes are settled before kinds are known. */
    unsigned kinds = nj_class_of(logic->children[0])->kinds;
    nj_kind kind = kinds == NJ_MAY_ANY ? NJ_NUMBER : nj_kind_of(logic->children[0]);
    /* Rewrites order whole literals, so an added relation binds all of its terms or none. */
    if (logic->arg >= NJ_LOGIC_FIRST_ADDED) {
        bool is_solved = nj_logic_solve(flow->rule->cx, (nj_logic)logic->arg, kind, known, logic->count);
        for (uint32_t i = 0; is_solved && i < logic->count; i++) match(flow, logic->children[i], state);
        return;
    }
    for (uint32_t i = 0; i < logic->count; i++) {
        nj_item *term = logic->children[i];
        nj_offer offer = known[i] ? NJ_OFFER_NOTHING
                                  : nj_logic_offer(flow->rule->cx, (nj_logic)logic->arg, kind, known, logic->count, i);
        if (offer >= NJ_OFFER_LIST) match(flow, term, state);
        if ((offer == NJ_OFFER_LOWER || offer == NJ_OFFER_UPPER) && term->form == NJ_SYN_VARIABLE)
            nj_flow_narrow(flow, &state[term->variable->index],
                           &(uint64_t){offer == NJ_OFFER_LOWER ? NO_UPPER_BOUND : NO_LOWER_BOUND}, 1);
    }
}

static nj_status propagate(nj_flow *flow, nj_item *literal, bool is_negated, uint64_t *state)
{
    nj_item **terms = literal->children;
    if (is_equality(literal, is_negated)) {
        for (int side = 0; side < 2; side++) {
            if (terms[side]->form == NJ_SYN_VARIABLE) terms[side]->variable->is_equated = true;
            if (nj_is_ground(terms[!side], state)) match(flow, terms[side], state);
        }
    }
    if (is_negated) return NJ_OK;
    if (literal->form == NJ_SYN_ATOM)
        for (uint32_t i = 0; i < literal->count; i++) match(flow, terms[i], state);
    if (literal->form == NJ_SYN_LOGIC && literal->arg != NJ_LOGIC_PRINT) solve_logic(flow, literal, state);
    if (literal->form == NJ_SYN_AGGREGATE && nj_is_ground(terms[NJ_AGG_OUTER], state) &&
        (literal->arg != NJ_FOLD || nj_is_ground(terms[NJ_AGG_START], state)))
        match(flow, terms[NJ_AGG_RESULT], state);
    return NJ_OK;
}

static nj_status settle(nj_flow *flow, nj_item *formula, unsigned known_count, nj_item *const *given,
                        size_t given_count, uint64_t **state)
{
    flow->state_words = flow->rule->variable_count;
    flow->visit = propagate;
    if (!(*state = NJ_NEW_ARRAY(flow->rule->arena, uint64_t, flow->state_words))) return NJ_NOMEM;
    for (size_t i = known_count; i < flow->state_words; i++) (*state)[i] = UNBOUND;
    for (size_t i = 0; i < given_count; i++) match(flow, given[i], *state);
    return nj_flow_run(flow, formula, *state);
}

nj_status nj_ground(nj_rule *rule, nj_item *formula, unsigned known_count, const nj_items *given, uint64_t **state)
{
    return settle(&(nj_flow){.rule = rule}, formula, known_count, given->items, given->count, state);
}

typedef enum place { IN_HEAD, IN_NEGATION, IN_AGGREGATE, IN_LOGIC, ELSEWHERE } place;

static nj_status fail_unbound(nj_rule *rule, const nj_item *term, place where)
{
    static const char *const faults[][2] = {
        {"is in the head, but the body does not bind it",
         "Bind it in a positive atom, in every alternative of the body."},
        {"appears under negation, but nothing binds it",
         "Write \"_\" to match any value, or bind it in a positive atom."},
        {"is used outside this aggregate, but nothing there binds it",
         "Only min and max can bind a variable outside. To group by it, bind it before the aggregate."},
        {"is not limited to finitely many values", "Bind more arguments of this relation in other atoms."},
        {"is not bound",
         "Bind it in a positive atom, or equate it with bound terms. Comparisons and arithmetic do not."}};
    const char *name = term->variable->name;
    rule->culprit = term->syntax->form == NJ_SYN_VARIABLE ? term->syntax->name : NULL;
    nj_fail_at(rule->cx, term->syntax->span, "unbound-variable", "variable \"%s\" %s", name, faults[where][0]);
    if (nj_is_fact(rule->syntax) && !(rule->syntax->arg & NJ_IS_DATATOAD))
        return nj_hint(rule->cx, "A symbol is written in double quotes: \"%s\".", name);
    return nj_hint(rule->cx, "%s", faults[where][1]);
}

/* A wildcard can stand only where a value is taken apart, which is if `is_matched`. */
static nj_status check_term(nj_flow *flow, const nj_item *term, const uint64_t *state, place where, bool is_matched)
{
    nj_ctx *cx = flow->rule->cx;
    if (term->form == NJ_SYN_WILDCARD && !is_matched) {
        nj_fail_at(cx, term->syntax->span, "misplaced-wildcard", "\"_\" has no value %s",
                   where == IN_HEAD ? "to put in a head" : "here");
        return nj_hint(cx, "It belongs in a body atom, or in a record that is matched with a known value.");
    }
    if (term->form == NJ_SYN_VARIABLE && !nj_is_ground(term, state)) {
        if (term->variable->is_written && !term->variable->is_equated) return fail_unbound(flow->rule, term, where);
        if (!flow->suspect || !flow->suspect->variable->is_written) flow->suspect = term;
    }
    for (uint32_t i = 0; i < term->count; i++)
        NJ_TRY(check_term(flow, term->children[i], state, where, is_matched && is_pattern(term)));
    return NJ_OK;
}

static nj_status check_block(nj_rule *rule, nj_item *body, const nj_item *given, const nj_item *result, place where);

static nj_status check_literal(nj_flow *flow, nj_item *literal, bool is_negated, uint64_t *state)
{
    nj_item **terms = literal->children;
    if (literal->form == NJ_SYN_AGGREGATE) {
        NJ_TRY(check_term(flow, terms[NJ_AGG_OUTER], state, IN_AGGREGATE, false));
        if (literal->arg == NJ_FOLD) NJ_TRY(check_term(flow, terms[NJ_AGG_START], state, ELSEWHERE, false));
        return check_block(flow->rule, terms[NJ_AGG_BODY], terms[NJ_AGG_OUTER], terms[NJ_AGG_VALUE], ELSEWHERE);
    }
    place where = ELSEWHERE;
    if (literal->form == NJ_SYN_LOGIC && literal->arg != NJ_LOGIC_PRINT && literal->arg != NJ_LOGIC_STEPS)
        where = IN_LOGIC;
    if (literal->form != NJ_SYN_COMPARE && is_negated) where = IN_NEGATION;
    for (uint32_t i = 0; i < literal->count; i++) {
        bool is_matched = literal->form == NJ_SYN_ATOM || (is_equality(literal, is_negated) && is_pattern(terms[i]) &&
                                                           terms[!i]->form != NJ_SYN_WILDCARD);
        if (is_matched && i == 1 && literal->form == NJ_SYN_COMPARE && is_pattern(terms[0]))
            is_matched = nj_is_ground(terms[0], state);
        NJ_TRY(check_term(flow, terms[i], state, where, is_matched));
    }
    return NJ_OK;
}

/* The children of `given`, if there is one, are known beforehand. */
static nj_status check_block(nj_rule *rule, nj_item *body, const nj_item *given, const nj_item *result, place where)
{
    nj_flow flow = {.rule = rule};
    uint64_t *state = NULL;
    NJ_TRY(settle(&flow, body, 0, given ? given->children : NULL, given ? given->count : 0, &state));
    flow.visit = check_literal;
    NJ_TRY(nj_flow_run(&flow, body, state));
    NJ_TRY(check_term(&flow, result, state, where, false));
    return flow.suspect ? fail_unbound(rule, flow.suspect, ELSEWHERE) : NJ_OK;
}

nj_status nj_rule_check_grounded(nj_rule *rule)
{
    /* The callers of an inline relation may bind its head; whether they do shows once it is inlined. */
    return check_block(rule, rule->body, rule->head->relation->decl->is_inline ? rule->head : NULL, rule->head,
                       IN_HEAD);
}

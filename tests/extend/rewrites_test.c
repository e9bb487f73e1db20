/* Rewrite rules that are added through the public header, on programs. examples/coloured_tree.c has them on trees. */
#include "extend/runs.h"

#define GRAPH                                                                                          \
    ".decl e, r, spare(a: number, b: number) .decl secret(a: number) .decl name(a: symbol) .output r " \
    "e(x, x + 1) :- x = range(0, 4). secret(2). "
#define PATHS GRAPH "r(x, y) :- e(x, y). r(x, z) :- r(x, y), e(y, z)."

#define CHILDREN(...) \
    .children = (const nj_node *[]){__VA_ARGS__}, .child_count = NJ_COUNT(((const nj_node *[]){__VA_ARGS__}))
#define NODE(...) nj_make_node(forest, &(nj_node_parts){__VA_ARGS__})
#define NUMBER(text) NODE("Const", text, .type = NJ_TYPE_INTEGER)
#define VARIABLE(name) NODE("Var", name, .type = NJ_TYPE_INTEGER)

typedef const nj_node *action(void *user, nj_forest *forest, const nj_node *const *matched);

/* `it` has the parts of the node that matched. */
#define ACTION(name, result)                                                                 \
    static const nj_node *name(void *user, nj_forest *forest, const nj_node *const *matched) \
    {                                                                                        \
        const nj_node_parts it = nj_read_node(forest, matched[0]);                           \
        (void)user, (void)it;                                                                \
        return (result);                                                                     \
    }

static const nj_node *with_literal(nj_forest *forest, const nj_node *rule, const nj_node *literal)
{
    const nj_node *const *parts = nj_read_node(forest, rule).children;
    return nj_copy_node(forest, rule, 0, (const nj_node *[]){parts[0], NODE("And", CHILDREN(parts[1], literal))}, 2);
}

static bool is_labelled(nj_forest *forest, const nj_node *node, const char *label)
{
    return !strcmp(nj_read_node(forest, node).label, label);
}

#define FOR_R(result) (is_labelled(forest, matched[1], "r") ? (result) : NULL)
#define ALSO(literal) FOR_R(with_literal(forest, matched[0], literal))
#define HEAD_TERM(index) nj_read_node(forest, matched[1]).children[index]

ACTION(guard, ALSO(NODE("Public", CHILDREN(HEAD_TERM(1)))))
ACTION(lower_guard, NODE("Not", CHILDREN(NODE("Atom", "secret", CHILDREN(it.children[0])))))
ACTION(subtract,
       is_labelled(forest, matched[0], "+") ? NODE("Call", "-", it.type, CHILDREN(matched[1], matched[2])) : NULL)
ACTION(mark, nj_copy_node(forest, matched[0], *(uint32_t *)user, it.children, it.child_count))
ACTION(drop_recursion, is_labelled(forest, matched[3], "r") ? NODE(.kind = "List") : NULL)
ACTION(negate_itself, ALSO(NODE("Not", CHILDREN(matched[1]))))
ACTION(compare_unbound, ALSO(NODE("Compare", "<", CHILDREN(VARIABLE("free"), NUMBER("1")))))
ACTION(unbind_head, FOR_R(nj_copy_node(forest, matched[0], 0, (const nj_node *[]){matched[1], NODE(.kind = "And")}, 2)))
ACTION(mistype, ALSO(NODE("Atom", "name", CHILDREN(HEAD_TERM(0)))))
ACTION(misname, ALSO(NODE("Atom", "missing", CHILDREN(HEAD_TERM(0)))))
ACTION(short_call,
       ALSO(NODE("Compare", "=", CHILDREN(NUMBER("1"), NODE("Call", "*", NJ_TYPE_INTEGER, CHILDREN(NUMBER("1")))))))
ACTION(bad_number, NUMBER("one"))
ACTION(term_for_atom, NUMBER("1"))
ACTION(atom_for_rule, matched[1])
ACTION(grow, NODE("And", CHILDREN(matched[0])))

static void open_with_rule(session *s, fixture *f, const char *pattern, action *apply, bool once)
{
    static uint32_t seen = 0;
    open_session(s, f, (nj_options){0});
    assert_ok(nj_add_node_kind(s->db, "Public"));
    assert_ok(nj_add_trait(s->db, "Seen", &seen));
    const nj_user_rewrite rule = {"tested", NULL, pattern, apply, &seen, once};
    assert_ok(nj_add_rewrites(s->db, &(nj_rewrite_pass){.rules = &rule, .rule_count = 1}, 1));
}

static void changes_what_programs_mean(void **state)
{
    static session s;
    static const struct {
        const char *pattern;
        action *apply;
        const char *rows;
    } cases[] = {{"(Call _ _)", subtract, "0 -1,1 -1,1 0,2 -1,2 0,2 1,3 -1,3 0,3 1,3 2"},
                 {"(Rule _ (And (Atom)))", drop_recursion, "0 1,1 2,2 3,3 4"},
                 {"(Atom|Var|Const|And|Rule -Seen)", mark, "0 1,0 2,0 3,0 4,1 2,1 3,1 4,2 3,2 4,3 4"}};
    for (size_t i = 0; i < NJ_COUNT(cases); i++) {
        open_with_rule(&s, *state, cases[i].pattern, cases[i].apply, false);
        assert_string_equal(rows_of(&s, PATHS), cases[i].rows);
        nj_close(s.db);
    }
}

static nj_status add_lowering(nj_db *db)
{
    const nj_user_rewrite rule = {"lower", "public is not secret", "(Public _)", .apply = lower_guard};
    return nj_add_rewrites(db, &(nj_rewrite_pass){.rules = &rule, .rule_count = 1}, 1);
}

static void lowers_its_own_kinds_in_a_later_pass(void **state)
{
    static session s;
    open_with_rule(&s, *state, "(Rule _)", guard, true);
    check_refused(&s, PATHS, "bad-rewrite", "a node of an added kind");
    assert_ok(add_lowering(s.db));
    assert_string_equal(rows_of(&s, PATHS), "0 1,2 3,2 4,3 4");
    nj_close(s.db);
}

static void any_allocation_may_fail(void **state)
{
    static session s;
    fixture *f = *state;
    for (size_t nth = 1, done = 0; !done; nth++) {
        fixture_refuse(f, 0);
        open_with_rule(&s, f, "(Rule _)", guard, true);
        fixture_refuse(f, nth);
        nj_status rc = add_lowering(s.db);
        if (rc == NJ_OK) rc = run_batch(&s, PATHS);
        done = f->allocation_count < f->refused_allocation;
        if (rc != NJ_NOMEM || done) assert_non_null(strstr(s.output, "=\n0\t1\n2\t3\n2\t4\n3\t4\n="));
        nj_close(s.db);
        assert_int_equal(f->allocator_bytes, 0);
    }
}

static void refuses_what_the_front_end_would(void **state)
{
    static session s;
    static const struct {
        const char *pattern;
        action *apply;
        const char *code, *words;
    } cases[] = {{"(Rule _)", negate_itself, "not-stratified", "\"r\" is negated"},
                 {"(Rule _)", compare_unbound, "unbound-variable", "\"free\""},
                 {"(Rule _)", unbind_head, "unbound-variable", "\"x\""},
                 {"(Rule _)", mistype, "bad-node", "do not fit its relation"},
                 {"(Rule _)", misname, "bad-node", "\"missing\""},
                 {"(Rule _)", short_call, "bad-node", "a Call"},
                 {"(Const)", bad_number, "bad-node", "\"one\""},
                 {"(Atom)", term_for_atom, "bad-rewrite", "not a head and a formula"},
                 {"(Rule _)", atom_for_rule, "bad-rewrite", "a List of rules"}};
    for (size_t i = 0; i < NJ_COUNT(cases); i++) {
        open_with_rule(&s, *state, cases[i].pattern, cases[i].apply, true);
        check_refused(&s, PATHS, cases[i].code, cases[i].words);
        nj_close(s.db);
    }
    open_with_rule(&s, *state, "(And)", grow, false);
    check_refused(&s, PATHS, "endless-rewrites", "tested");
    nj_close(s.db);
}

/* Makes the node again from its parts where that is allowed, and otherwise copies it. Either must give the same. */
static const nj_node *remake(void *user, nj_forest *forest, const nj_node *const *matched)
{
    const nj_node_parts it = nj_read_node(forest, matched[0]);
    const bool is_made = !strstr("Rule Subsume Aggregate Ord Autoinc Round", it.kind) || !strcmp(it.kind, "Or");
    assert_ptr_equal(is_made ? nj_make_node(forest, &it)
                             : nj_copy_node(forest, matched[0], 0, it.children, it.child_count),
                     matched[0]);
    return mark(user, forest, matched);
}

static void every_written_node_is_well_formed(void **state)
{
    static session plain, marked;
    static const char program[] =
        ".type P = [n: number, s: symbol] .type T = A {} | B {u: unsigned} .decl p(p: P, t: T, f: float) "
        ".decl n(a: number) .decl r(a: number, b: symbol) .output r n(x) :- x = range(-2, 9, 2). "
        "p([x, to_string(-x)], $B(as(x, unsigned) bshl 1), 0.1 * to_float(x)) :- n(x). p(nil, $A(), 1.5) :- n(0). "
        "r(c + m, cat(s, \"a\") + substr(s, 0, 1)) :- p([x, s], $B(_), f), (f < 0.3; s > \"4\"; !contains(\"2\", s)), "
        "    c = count : { n(y), y < x }, m = max y : { :range(0, y, 3) }, !(x = 4, strlen(s) = 2). "
        "r(autoinc() + ord(s), s) :- p([_, s], _, _), :plus(x, 1, 3), n(x). r(a, s) <= r(b, s) :- a < b.";
    open_session(&plain, *state, (nj_options){0});
    open_with_rule(
        &marked, *state,
        "(Var|Const|Any|Call|Pack|Autoinc|Ord|Atom|Compare|Logic|Not|And|Or|Aggregate|List|Rule|Subsume -Seen)", remake,
        false);
    assert_string_equal(rows_of(&marked, program), rows_of(&plain, program));
    nj_close(plain.db);
    nj_close(marked.db);
}

static void refuses_bad_names_and_patterns(void **state)
{
    static session s;
    open_with_rule(&s, *state, "(Public)", grow, true);
    assert_int_equal(nj_add_node_kind(s.db, "Atom"), NJ_INVALID);
    assert_int_equal(nj_add_node_kind(s.db, "Public"), NJ_INVALID);
    assert_int_equal(nj_add_trait(s.db, "a b", NULL), NJ_INVALID);
    const nj_user_rewrite rule = {"odd", NULL, "(Public +Unseen)", .apply = grow};
    assert_int_equal(nj_add_rewrites(s.db, &(nj_rewrite_pass){.rules = &rule, .rule_count = 1}, 1), NJ_INVALID);
    check_error(nj_last_error(s.db), "bad-pattern", "Unseen");
    char name[8];
    unsigned added = 1;
    while (snprintf(name, sizeof name, "T%u", added) > 0 && nj_add_trait(s.db, name, NULL) == NJ_OK) added++;
    assert_int_equal(added, 16);

    nj_forest *forest = NULL;
    assert_ok(nj_open_forest(s.db, &forest));
    assert_ptr_equal(NODE("Public", .label = "a"), NODE("Public", .label = "a"));
    assert_ptr_not_equal(NODE("Public", .label = "a"), NODE("Public", .label = "b"));
    assert_null(NODE("Public", CHILDREN(NODE(.kind = "Private"))));
    check_error(nj_forest_error(forest), "bad-node", "Private");
    assert_null(NODE("Public", .traits = 1));
    assert_null(NODE(.kind = "Rule"));
    check_error(nj_forest_error(forest), "bad-node", "only be copied");
    nj_close_forest(forest);
    nj_close(s.db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(changes_what_programs_mean),        FIXTURE_TEST(lowers_its_own_kinds_in_a_later_pass),
        FIXTURE_TEST(any_allocation_may_fail),           FIXTURE_TEST(refuses_what_the_front_end_would),
        FIXTURE_TEST(every_written_node_is_well_formed), FIXTURE_TEST(refuses_bad_names_and_patterns)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

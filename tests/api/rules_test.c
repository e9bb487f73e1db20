/* Adding and dropping rules, inferred types, views, and programs with inputs and outputs. */
#include "session.h"

static text types_of(session *s, const char *relation)
{
    nj_cursor *cursor = NULL;
    unsigned count = 0;
    text types = {{0}};
    OK(nj_select(s->db, relation, NULL, 0, &cursor));
    const nj_column *columns = nj_cursor_columns(cursor, &count);
    for (unsigned i = 0; i < count; i++) {
        append_text(&types, " ", i > 0);
        append_text(&types, columns[i].type_name, strlen(columns[i].type_name));
    }
    nj_close_cursor(cursor);
    return types;
}

#define HAS_TYPES(relation, types) assert_string_equal(types_of(s, (relation)).bytes, (types))

static text listed(session *s, nj_status (*list)(nj_db *, nj_cursor **))
{
    nj_cursor *cursor = NULL;
    OK(list(s->db, &cursor));
    return take_rows(s, cursor);
}

static void rules_come_and_go(void **state)
{
    session *s = *state;
    nj_rules_id facts = 1, base = 0, step = 0;
    OK(nj_add_rules(s->db, "edge(1, 2). edge(2, 3).", NULL, &facts));
    assert_int_equal(facts, 0);
    OK(nj_add_rules(s->db, "path(x, y) :- edge(x, y).", NULL, &base));
    OK(nj_add_rules(s->db, "path(x, z) :- path(x, y), edge(y, z).", NULL, &step));
    HAS_ROWS("path", "1 2; 1 3; 2 3");
    assert_string_equal(listed(s, nj_list_relations).bytes, "edge asserted 2 2; path derived 2 3");

    OK(nj_subscribe(s->db, "path", record_changes, s, NULL));
    OK(nj_drop_rules(s->db, step));
    assert_string_equal(s->changes.bytes, "+ -1 3|");
    assert_string_equal(listed(s, nj_list_rules).bytes, "1 rules path(x, y) :- edge(x, y).");
    FAILS(nj_drop_rules(s->db, step), "unknown-rules");
    OK(nj_drop_rules(s->db, base));
    assert_string_equal(s->changes.bytes, "+ -1 3|+ -1 2; 2 3|");
    assert_string_equal(listed(s, nj_list_relations).bytes, "edge asserted 2 2");
}

static void facts_are_not_asserted_again(void **state)
{
    session *s = *state;
    ADD("edge(1, 2). edge(2,\n 3). edge(3, 2 + 2). edge(5, range(6, 7)).\n.comp C { .decl r(x: number) r(7). } .init a "
        "= C\n" CLOSURE);
    OK(nj_delete_facts(s->db, "edge(1, 2). edge(2, 3). edge(3, 5 - 1). edge(5, 6). a.r(7).", NULL));
    ADD("from(x) :- edge(x, _). .init b = C");
    HAS_ROWS("edge", "5 6"); /* which a rule derives */
    HAS_ROWS("a.r", "");
    HAS_ROWS("b.r", "7");
    assert_null(strstr(listed(s, nj_list_rules).bytes, "edge(1, 2)"));
    FAILS(nj_delete_facts(s->db, "edge(3, 2 / 0).", NULL), "not-a-row");
    REFUSE("edge(3, 2 / 0).", "undefined-result");
    REFUSE("parent(tom, bob).", "unbound-variable");
    assert_string_equal(nj_last_error(s->db)->hint, "A symbol is written in double quotes: \"tom\".");
    FAILS(nj_delete_facts(s->db, "edge(x, y) :- path(x, y).", NULL), "not-a-row");
    FAILS(nj_delete_facts(s->db, "edges(1, 2).", NULL), "unknown-relation");
}

static void places_survive_the_facts_around_them(void **state)
{
    session *s = *state;
    const nj_rule_options options = {.name = "sums.dl", .first_line = 10};
    OK(nj_add_rules(s->db, "n(1).\nn(2). q(6 / x) :- n(x). n(3).\n", &options, NULL));
    ADD("other(x) :- q(x).");
    FAILS(nj_insert(s->db, "n", ROW(nj_integer(0))), "undefined-result");
    assert_string_equal(nj_last_error(s->db)->file, "sums.dl");
    assert_int_equal(nj_last_error(s->db)->line, 11);
    assert_int_equal(nj_last_error(s->db)->column, 7);
}

static void types_follow_from_rules_and_first_rows(void **state)
{
    session *s = *state;
    ADD(CLOSURE " size(n) :- n = count : path(_, _). half(x, y / 2.0) :- weight(x, y), path(x, _).");
    HAS_TYPES("half", "number float");
    ANSWERS("path(x, y)", "");
    OK(nj_delete(s->db, "edge", ROW(nj_float(0.5), nj_float(1))));
    HAS_TYPES("edge", "number number");
    OK(nj_insert(s->db, "edge", ROW(nj_symbol("a"), nj_symbol("b"))));
    HAS_TYPES("half", "symbol float");
    OK(nj_insert(s->db, "weight", ROW(nj_symbol("a"), nj_integer(3))));
    HAS_ROWS("half", "a 1.5");
    HAS_ROWS("size", "1");

    FAILS(nj_insert(s->db, "edge", PAIR(1, 2)), "type-mismatch");
    REFUSE("edge(1, 2).", "type-mismatch");
    REFUSE("next(x - 1) :- edge(x, _).", "type-mismatch");
    REFUSE("edge(\"a\").", "arity-mismatch");
    REFUSE(".decl edge(x: number, y: number)", "type-mismatch");
    REFUSE(".decl weight(x: symbol, y: float) view", "has-rows");
    ADD(".type Node <: symbol .decl edge(from: Node, to: Node) .decl start(n: Node) start(x) :- path(x, _).");
    HAS_ROWS("start", "a");
}

static void types_pass_through_records(void **state)
{
    session *s = *state;
    ADD("first(x) :- later([x, _]). later(p) :- pairs(p). .type Pair = [a: symbol, b: float] .decl pairs(p: Pair)");
    HAS_TYPES("later", "Pair");
    HAS_TYPES("first", "symbol");
    ADD(".type Shape = Dot {} | Ring {r: float} shapes($Ring(1.5)). shapes($Dot()).");
    HAS_ROWS("shapes", "$Dot; $Ring(1.5)");
    REFUSE("loose([1, 2]).", "type-mismatch");
}

static void rows_outlive_their_declaration_while_rules_read_them(void **state)
{
    session *s = *state;
    nj_rules_id declarations = 0, type = 0;
    OK(nj_add_rules(s->db, ".type Box = [n: number]", NULL, &type));
    OK(nj_add_rules(s->db, ".decl a(x: symbol) .decl b(x: float) .decl c(x: Box)", NULL, &declarations));
    ADD("a(\"x\"). b(1). c([1]). copy(x) :- a(x). boxes(x) :- c(x).");
    OK(nj_drop_rules(s->db, declarations));
    HAS_ROWS("copy", "x");
    FAILS(nj_count_rows(s->db, "b", &(uint64_t){0}), "unknown-relation");
    FAILS(nj_drop_rules(s->db, type), "unknown-type");
    HAS_ROWS("boxes", "[1]");
}

static void an_emptied_relation_stays(void **state)
{
    session *s = *state;
    ADD("flag(1).");
    OK(nj_delete(s->db, "flag", ROW(nj_integer(1))));
    ADD("a(x) :- b(x).");
    ADD("c(x) :- a(x).");
    OK(nj_insert(s->db, "flag", ROW(nj_integer(2))));
    HAS_ROWS("flag", "2");
}

static void an_undefined_relation_draws_one_warning(void **state)
{
    session *s = *state;
    ADD("edge(1, 2). .decl given(_)\np(x) :- egde(x, _), egde(_, x), given(x), q(x). q(x) :- edge(x, _).");
    ADD("r(x) :- p(x).");
    assert_string_equal(s->warnings.bytes, "nothing defines relation \"egde\" yet. Did you mean \"edge\"?|");
    FAILS(nj_add_rules(s->db, "t(1).", &(nj_rule_options){.needs_declarations = true}, NULL), "unknown-relation");
}

static void dialects_mix(void **state)
{
    session *s = *state;
    const nj_rule_options datatoad = {.language = NJ_DATATOAD};
    OK(nj_add_rules(s->db, "arc(1, 2), arc(2, 3) :- . .decl count(_)\ncount(y) :- arc(x, y).", &datatoad, NULL));
    HAS_TYPES("arc", "unsigned unsigned");
    ADD("n(-1). n(1). both(x + 1) :- arc(x, _).");
    OK(nj_add_rules(s->db, "is-one(x) :- n(x), :plus(x, 1, 2).", &datatoad, NULL));
    HAS_ROWS("both", "2; 3");
    HAS_ROWS("is-one", "1");
    nj_cursor *cursor = NULL;
    OK(nj_ask(s->db, NJ_DATATOAD, "count(x), !arc(?, x)", ROW(nj_integer(1)), &cursor));
    assert_string_equal(take_rows(s, cursor).bytes, "3");
    FAILS(nj_add_rules(s->db, "a(1).", &(nj_rule_options){.language = NJ_SQL}, NULL), "misuse");
}

static void a_view_is_answered_but_not_stored(void **state)
{
    session *s = *state;
    ADD(".decl two(_, _) view\ntwo(x, z) :- edge(x, y), edge(y, z). two(9, 9).\n"
        ".decl next(x: number, y: number) view\nnext(x, y) :- :plus(x, 1, y).\n"
        "edge(1, 2). edge(2, 3). far(x, z) :- two(x, y), next(y, z). near(x) :- edge(x, _), !two(x, _).");
    HAS_ROWS("far", "1 4; 9 10");
    HAS_ROWS("near", "2");
    OK(nj_insert(s->db, "edge", PAIR(3, 4)));
    HAS_ROWS("far", "1 4; 2 5; 9 10");
    HAS_ROWS("two", "1 3; 2 4; 9 9");
    ANSWERS("two(2, y), next(y, z)", "4 5");
    nj_cursor *cursor = NULL;
    OK(nj_select(s->db, "next", ROW({0}, nj_integer(8)), &cursor));
    assert_string_equal(take_rows(s, cursor).bytes, "7 8");
    assert_non_null(strstr(listed(s, nj_list_relations).bytes, "two view 2 -1"));

    FAILS(nj_select(s->db, "next", NULL, 0, &cursor), "unbound-variable");
    FAILS(nj_insert(s->db, "two", PAIR(1, 1)), "not-stored");
    FAILS(nj_subscribe(s->db, "two", record_changes, s, NULL), "not-stored");
    REFUSE("two(x, y) :- two(y, x).", "bad-inline");
    REFUSE(".decl two(_, _)", "duplicate-name");
}

static void a_program_is_loaded_and_written(void **state)
{
    session *s = *state;
    write_file(s, "edge.facts", "b\tc\na\tb\n");
    write_file(s, "rules.dl", CLOSURE);
    text path = write_file(s, "main.dl",
                           "#define NODE symbol\n.decl edge(x: NODE, y: NODE)\n.input edge\n"
                           "#include \"rules.dl\"\n.output path\n.printsize path\n");
    FAILS(nj_add_rules_file(s->db, path.bytes, NULL, NULL), "file-access");
    assert_string_equal(listed(s, nj_list_relations).bytes, "");
    OK(nj_add_rules_file(s->db, path.bytes, &(nj_rule_options){.fact_directory = s->directory}, NULL));

    write_file(s, "rules.dl", "no longer a program");
    OK(nj_delete(s->db, "edge", ROW(nj_symbol("a"), nj_symbol("b"))));
    ADD("edge(\"c\", \"d\"). from(x) :- path(x, _).");
    OK(nj_write_outputs(s->db, s->directory));
    assert_string_equal(read_file(s, "path.csv").bytes, "b\tc\nb\td\nc\td\n");
    assert_string_equal(s->printed.bytes, "path\t3\n");
    FAILS(nj_write_outputs(s->db, path.bytes), "output-directory");
}

static void undeclared_inputs_take_the_types_of_their_files(void **state)
{
    session *s = *state;
    write_file(s, "edge.facts", "a\tb\n");
    write_file(s, "cost.facts", "a\t0.5\t3\n");
    const nj_rule_options options = {.fact_directory = s->directory};
    OK(nj_add_rules(s->db, ".input edge, cost\nedge(\"b\", x) :- cost(x, _, _). cost(y, 1, 1) :- known(y). " CLOSURE,
                    &options, NULL));
    HAS_TYPES("cost", "symbol float number");
    HAS_ROWS("path", "a a; a b; b a; b b");
    assert_null(strchr(strchr(s->warnings.bytes, '|') + 1, '|'));
    write_file(s, "n.facts", "x\n");
    FAILS(nj_add_rules(s->db, ".input n\nm(x * 2) :- n(x).", &options, NULL), "bad-value");
}

static void one_program_replaces_another(void **state)
{
    session *s = *state;
    nj_rules_id id = 0;
    OK(nj_add_rules(s->db, ".decl a, b(x: number) a(1). a(2). b(5). c(x) :- a(x).", NULL, &id));
    OK(nj_subscribe(s->db, "c", record_changes, s, NULL));
    OK(nj_add_rules(s->db, ".decl a, b(x: number) c(x + 1) :- a(x).", &(nj_rule_options){.replaces = id}, &id));
    const nj_rule_options options = {.replaces = id, .replaces_facts = true};
    OK(nj_add_rules(s->db, ".decl b(x: symbol) b(\"x\"). a(2). a(3). c(x + 1) :- a(x).", &options, NULL));
    HAS_ROWS("b", "x");
    assert_string_equal(s->changes.bytes, "+3 -1|+4 -2|");
}

static void a_plan_is_shown_without_adding(void **state)
{
    session *s = *state;
    text plan = {{0}};
    ADD("edge(1, 2). " CLOSURE);
    OK(nj_explain_rules(s->db, "loop(x) :- path(x, y), edge(y, x).", NULL, (nj_printer){append_text, &plan}));
    assert_non_null(strstr(plan.bytes, "loop(x)"));
    assert_null(strstr(plan.bytes, "path(x, z)"));
    FAILS(nj_count_rows(s->db, "loop", &(uint64_t){0}), "unknown-relation");
}

static void a_profile_lasts_as_long_as_its_rule(void **state)
{
    session *s = *state;
    nj_rule_cost cost;
    nj_rules_id first = 0;
    OK(session_open(s, (nj_options){.profile = true}));
    OK(nj_add_rules(s->db, "a(1). a(2). b(x + 1) :- a(x).", NULL, &first));
    ADD("c(x + 1) :- a(x), x > 1.");
    OK(nj_drop_rules(s->db, first));
    assert_true(nj_get_rule_cost(s->db, 0, &cost));
    assert_string_equal(cost.text, "c(x + 1) :- a(x), x > 1.");
    assert_int_equal(cost.rows, 1);
    assert_false(nj_get_rule_cost(s->db, 1, &cost));
}

static void batch_runs_share_the_handle(void **state)
{
    session *s = *state;
    const char program[] = ".decl n(x: number) n(1). n(2). .printsize n";
    ADD("n(7).");
    OK(nj_load_text(s->db, "batch.dl", program, strlen(program), NULL));
    OK(nj_run_batch(s->db, NULL, NULL));
    assert_string_equal(s->printed.bytes, "n\t2\n");
    HAS_ROWS("n", "7");
}

static void statements_are_told_apart(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a(1).", " b(2)."},
        {" // one\na(x) :- i.b(x),\n x != \".\".", "\nb"},
        {"?- a(1.5).", ""},
        {"a(x) :- b(x), x = y.", "\nc(1)."},
        {".decl a(x: number,\n y: number) eqrel", "\na(1, 2)."},
        {".type T = A {} |\n B {}", "\n"},
        {".comp C\n{ a(1). }", " .init c = C"},
        {"a(\"open", "\nb(1)."},
        {"", "a(x) :- b(x)"},
        {"", "a(1) /* ."},
        {"", ".decl a(x: number,"},
        {"", " // nothing"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char whole[128];
        snprintf(whole, sizeof whole, "%s%s", cases[i][0], cases[i][1]);
        assert_int_equal(nj_statement_length(whole, NJ_SOUFFLE), strlen(cases[i][0]));
    }
}

/* With tiny pieces each text is a layer over the last. */
static void later_rules_act_as_part_of_the_program(void **state)
{
    session *s = *state;
    nj_rules_id far = 0;
    ADD("edge(1, 2). edge(2, 3).");
    ADD(CLOSURE);
    OK(nj_add_rules(s->db, "far(x, y) :- path(x, y), !edge(x, y).", NULL, &far));
    ADD("copy(x) :- empty(x).");
    OK(nj_subscribe(s->db, "far", record_changes, s, NULL));
    ADD("path(x, 9) :- edge(x, 3).");
    ANSWERS("far(x, y), edge(y, _)", "");
    HAS_ROWS("far", "1 3; 2 9");
    REFUSE("edge(x, y) :- far(x, y).", "not-stratified");
    REFUSE(".decl far(a: number)", "arity-mismatch");
    ADD("named(x) :- copy(x), strlen(x) > 0."); /* which gives two earlier relations their types */
    OK(nj_insert(s->db, "empty", ROW(nj_symbol("a"))));
    HAS_ROWS("named", "a");

    OK(nj_begin(s->db));
    OK(nj_insert(s->db, "far", PAIR(5, 5)));
    nj_rollback(s->db);
    OK(nj_drop_rules(s->db, far));
    FAILS(nj_count_rows(s->db, "far", &(uint64_t){0}), "unknown-relation");
    assert_string_equal(s->changes.bytes, "+2 9 -|+ -1 3; 2 9|");
}

static void profiles_outlast_changes_of_rules(void **state)
{
    session *s = *state;
    nj_rule_cost cost;
    OK(session_open(s, (nj_options){.profile = true, .tiny_pieces = true}));
    OK(nj_begin(s->db));
    ADD("n(1). n(2). a(x) :- n(x).");
    ADD("b(x) :- a(x), x > 1.");
    ADD("c(x) :- b(x).");
    OK(nj_commit(s->db));
    for (size_t i = 0; i < 3; i++) {
        assert_true(nj_get_rule_cost(s->db, i, &cost));
        assert_int_equal(*cost.text, 'a' + i);
        assert_int_equal(cost.rows, i ? 1 : 2);
    }
    assert_false(nj_get_rule_cost(s->db, 3, &cost));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(profiles_outlast_changes_of_rules, session_setup, session_teardown),
        SESSION_TEST(later_rules_act_as_part_of_the_program),
        SESSION_TEST(rules_come_and_go),
        SESSION_TEST(facts_are_not_asserted_again),
        SESSION_TEST(places_survive_the_facts_around_them),
        SESSION_TEST(types_follow_from_rules_and_first_rows),
        SESSION_TEST(types_pass_through_records),
        SESSION_TEST(rows_outlive_their_declaration_while_rules_read_them),
        SESSION_TEST(an_emptied_relation_stays),
        SESSION_TEST(an_undefined_relation_draws_one_warning),
        SESSION_TEST(dialects_mix),
        SESSION_TEST(a_view_is_answered_but_not_stored),
        SESSION_TEST(a_program_is_loaded_and_written),
        SESSION_TEST(undeclared_inputs_take_the_types_of_their_files),
        SESSION_TEST(one_program_replaces_another),
        SESSION_TEST(a_plan_is_shown_without_adding),
        SESSION_TEST(a_profile_lasts_as_long_as_its_rule),
        SESSION_TEST(batch_runs_share_the_handle),
        cmocka_unit_test(statements_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

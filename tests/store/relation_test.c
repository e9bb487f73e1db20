/* A relation through the rounds of a recursion, read through random indexes. */
#include "model.h"
#include "store/relation.h"

enum { TRIALS = 240, ROUNDS = 8 };

/* The relation beside its model, whose rows are in the declared order. */
typedef struct subject {
    nj_relation relation;
    nj_pile dead;
    nj_view view;
    nj_rows rows;
    nj_run run;
    model old, delta;
} subject;

static model in_order_of(trial *t, model rows, const nj_index *index)
{
    return model_project(t, rows, index->columns, index->depth);
}

/* Row by row or as one run. */
static nj_status add_to_pile(trial *t, subject *s, model rows, nj_pile *pile)
{
    const nj_index *primary = nj_relation_primary(&s->relation);
    if (random_below(t->f, 2)) {
        model ordered = in_order_of(t, rows, primary);
        for (size_t i = 0; i < ordered.count; i++)
            NJ_TRY(nj_pile_insert(t->cx, pile, ordered.rows[i % 2 ? ordered.count - 1 - i / 2 : i / 2].keys));
        return NJ_OK;
    }
    NJ_TRY(rows_from_model(t, rows, &s->rows));
    NJ_TRY(nj_run_from_rows(t->cx, &s->rows, primary->columns, t->depth, &s->run));
    return nj_pile_take_run(t->cx, pile, &s->run);
}

static nj_status read_some_index(trial *t, subject *s)
{
    unsigned columns[MODEL_COLUMNS], count = 1 + (unsigned)random_below(t->f, t->depth);
    shuffle_columns(t, columns);
    nj_age age = (nj_age)random_below(t->f, 3);
    model rows = age == NJ_OLD_ROWS ? s->old : age == NJ_DELTA_ROWS ? s->delta : model_union(t, s->old, s->delta);
    assert_int_equal(nj_relation_count(&s->relation, age), rows.count);

    nj_index *index = NULL;
    NJ_TRY(nj_relation_index(t->cx, &s->relation, columns, count, age, &index));
    assert_memory_equal(index->columns, columns, count * sizeof *columns);
    NJ_TRY(nj_index_show(t->cx, index, age, random_below(t->f, 2), &s->view));

    size_t refused = t->f->refused_allocation, allocation_count = t->f->allocation_count;
    t->f->refused_allocation = 0; /* checking may allocate, and is not under test */
    assert_view_holds(t, &s->view, index->depth, in_order_of(t, rows, index));
    t->f->refused_allocation = refused;
    t->f->allocation_count = allocation_count;
    return NJ_OK;
}

static nj_status play_round(trial *t, subject *s)
{
    model all = model_union(t, s->old, s->delta), fresh = {0};
    for (uint64_t rules = random_below(t->f, 4); rules; rules--) {
        model derived = model_filter(t, model_overlapping(t, fresh), all, false);
        NJ_TRY(add_to_pile(t, s, derived, &s->relation.fresh));
        fresh = model_union(t, fresh, derived);
    }
    NJ_TRY(nj_relation_advance(t->cx, &s->relation));
    s->old = all;
    s->delta = fresh;
    if (!random_below(t->f, 4)) {
        model dead = model_overlapping(t, model_union(t, all, fresh));
        NJ_TRY(add_to_pile(t, s, dead, &s->dead));
        NJ_TRY(nj_relation_remove(t->cx, &s->relation, &s->dead));
        nj_pile_empty(t->cx, &s->dead);
        s->old = model_filter(t, s->old, dead, false);
        s->delta = model_filter(t, s->delta, dead, false);
    }
    for (uint64_t reads = random_below(t->f, 4); reads; reads--) NJ_TRY(read_some_index(t, s));
    return NJ_OK;
}

static nj_status play_recursion(trial *t, subject *s)
{
    unsigned columns[MODEL_COLUMNS];
    shuffle_columns(t, columns);
    s->delta = random_model(t);
    NJ_TRY(rows_from_model(t, s->delta, &s->relation.unsorted));
    NJ_TRY(nj_relation_order(t->cx, &s->relation, columns, (unsigned)random_below(t->f, t->depth + 1)));
    NJ_TRY(nj_relation_advance(t->cx, &s->relation));
    for (int round = 0; round < ROUNDS; round++) NJ_TRY(play_round(t, s));

    NJ_TRY(nj_relation_finish(t->cx, &s->relation));
    s->old = model_union(t, s->old, s->delta);
    s->delta = (model){0};
    for (int read = 0; read < 3; read++) NJ_TRY(read_some_index(t, s));
    return NJ_OK;
}

static nj_status play(trial *t, size_t most_rows)
{
    t->most_rows = NJ_MIN(t->most_rows, most_rows);
    subject s = {.relation = {.arity = t->depth, .is_growing = true, .unsorted.arity = t->depth},
                 .dead.depth = t->depth,
                 .rows.arity = t->depth};
    nj_status rc = play_recursion(t, &s);
    nj_relation_clear(t->cx, &s.relation);
    nj_pile_clear(t->cx, &s.dead);
    nj_rows_clear(t->cx, &s.rows);
    nj_run_clear(t->cx, &s.run);
    NJ_VEC_CLEAR(t->cx, s.view);
    return rc;
}

static void play_to_the_end(trial *t)
{
    assert_ok(play(t, 3000));
}

static void play_short_of_memory(trial *t)
{
    uint64_t random_state = t->f->random_state;
    for (size_t refused = 1;; refused += 1 + refused / 2 + random_state % 7) {
        t->f->random_state = random_state;
        fixture_refuse(t->f, refused);
        nj_status rc = play(t, 60);
        t->f->refused_allocation = 0;
        if (rc == NJ_OK) return;
        assert_int_equal(rc, NJ_NOMEM);
    }
}

static void every_index_holds_every_age(void **state)
{
    run_trials(state, TRIALS, MODEL_COLUMNS, play_to_the_end);
}

static void running_out_of_memory_leaks_nothing(void **state)
{
    run_trials(state, TRIALS, MODEL_COLUMNS, play_short_of_memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_index_holds_every_age),
        FIXTURE_TEST(running_out_of_memory_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

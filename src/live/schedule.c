/* Puts the strata of all modules in one order, and hands out those that wait in that order. */
#include "live/strata.h"

#include "base/graph.h"

bool nj_stratum_is_current(const nj_stratum *stratum)
{
    for (size_t i = 0; i < stratum->tables.count; i++)
        if (stratum->tables.items[i]->fingerprint != stratum->fingerprint) return false;
    return stratum->next_number >= 0;
}

void nj_stratum_invalidate(const nj_stratum *stratum)
{
    for (size_t i = 0; i < stratum->tables.count; i++) stratum->tables.items[i]->fingerprint = 0;
}

static nj_status list_stratum(nj_live *live, nj_stratum *stratum)
{
    stratum->turn = live->schedule.count;
    NJ_TRY(NJ_PUSH(live->cx, live->schedule, stratum));
    for (size_t i = 0; i < stratum->tables.count; i++) stratum->tables.items[i]->writer = stratum;
    for (size_t i = 0; i < stratum->inputs.count; i++)
        NJ_TRY(NJ_PUSH(live->cx, stratum->inputs.items[i]->readers, stratum));
    return NJ_OK;
}

static nj_status list_strata(nj_live *live)
{
    live->schedule.count = 0;
    for (size_t i = 0; i < live->tables.count; i++) {
        nj_table *table = live->tables.items[i];
        table->writer = NULL;
        table->readers.count = 0;
        if (!table->owner && !table->is_restored) table->fingerprint = 0; /* it misses the changes from here on */
    }
    for (size_t i = 0; i < live->modules.count; i++)
        for (size_t j = 0; j < live->modules.items[i]->strata.count; j++)
            NJ_TRY(list_stratum(live, &live->modules.items[i]->strata.items[j]));
    return NJ_OK;
}

static nj_status sort_strata(nj_live *live, nj_arena *arena)
{
    size_t count = live->schedule.count;
    nj_stratum **listed = nj_arena_copy(arena, live->schedule.items, count * sizeof(nj_stratum *));
    nj_ids *earlier = NJ_NEW_ARRAY(arena, nj_ids, count);
    uint32_t *numbers = NULL;
    if (!listed || !earlier) return NJ_NOMEM;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j <= listed[i]->inputs.count; j++) {
            const nj_stratum *other = j ? listed[i]->inputs.items[j - 1]->writer : listed[i]->numbered_before;
            if (other) NJ_TRY(NJ_ARENA_PUSH(arena, earlier[i], (uint32_t)other->turn));
        }
    NJ_TRY(nj_strong_components(arena, earlier, count, NULL, &numbers));
    memset(live->schedule.items, 0, count * sizeof(nj_stratum *));
    for (size_t i = 0; i < count; i++) {
        nj_stratum **place = &live->schedule.items[listed[i]->turn = numbers[i] - 1];
        if (*place)
            return nj_fail(live->cx, NJ_INVALID, "recursion",
                           "\"%s\" and \"%s\" are defined apart, and so cannot depend on each other",
                           (*place)->tables.items[0]->name, listed[i]->tables.items[0]->name);
        *place = listed[i];
    }
    return NJ_OK;
}

static nj_status repair(nj_ctx *cx, nj_table *table)
{
    for (size_t i = 0; i < table->readers.count; i++) nj_stratum_invalidate(table->readers.items[i]);
    nj_relation_drop_secondaries(cx, &table->rows);
    NJ_TRY(nj_table_order(cx, table));
    NJ_TRY(nj_pile_heal(cx, nj_table_pile(table)));
    table->is_damaged = false;
    return NJ_OK;
}

nj_status nj_schedule_build(nj_live *live)
{
    nj_arena arena = {.cx = live->cx};
    live->waiting.count = 0;
    NJ_TRY(list_strata(live));
    nj_status rc = live->schedule.count ? sort_strata(live, &arena) : NJ_OK;
    nj_arena_clear(&arena);
    NJ_TRY(rc);
    for (size_t i = 0; i < live->tables.count; i++)
        if (live->tables.items[i]->is_damaged) NJ_TRY(repair(live->cx, live->tables.items[i]));
    NJ_TRY(NJ_RESERVE(live->cx, live->waiting, live->schedule.count / 64 + 1));
    live->waiting.count = live->schedule.count / 64 + 1;
    memset(live->waiting.items, 0, live->waiting.count * sizeof *live->waiting.items);
    for (size_t i = 0; i < live->schedule.count; i++)
        if (!nj_stratum_is_current(live->schedule.items[i])) nj_schedule_wake(live, live->schedule.items[i]);
    live->needs_schedule = false;
    return NJ_OK;
}

static bool withdraw_last(nj_live *live)
{
    const nj_stratum *stratum = live->schedule.items[--live->schedule.count];
    live->waiting.items[stratum->turn / 64] &= ~(UINT64_C(1) << stratum->turn % 64);
    bool is_outgoing = stratum->module->is_outgoing;
    for (size_t i = 0; is_outgoing && i < stratum->inputs.count; i++) {
        nj_table *input = stratum->inputs.items[i];
        is_outgoing = input->readers.items[--input->readers.count]->module->is_outgoing;
    }
    return is_outgoing;
}

static bool withdraw(nj_live *live, nj_module *const *outgoing, size_t count, const nj_module *heir)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < outgoing[i]->strata.count; j++)
            if (!withdraw_last(live)) return false;
    const uint64_t kept = ++live->listing;
    for (size_t i = 0; heir && i < heir->owned.count; i++) heir->owned.items[i]->listing = kept;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < outgoing[i]->owned.count; j++) {
            nj_table *table = outgoing[i]->owned.items[j];
            if (table->readers.count) return false;
            table->writer = NULL;
            if (table->listing != kept) table->fingerprint = 0; /* it misses the changes from here on */
        }
    return true;
}

static nj_status append(nj_live *live, nj_module *module)
{
    for (size_t i = 0; i < module->strata.count; i++) {
        nj_stratum *stratum = &module->strata.items[i];
        NJ_TRY(list_stratum(live, stratum));
        if (stratum->turn / 64 == live->waiting.count) NJ_TRY(NJ_PUSH(live->cx, live->waiting, 0));
        if (!nj_stratum_is_current(stratum)) nj_schedule_wake(live, stratum);
    }
    live->has_new_strata = true;
    return NJ_OK;
}

void nj_schedule_amend(nj_live *live, nj_module *const *outgoing, size_t outgoing_count, nj_module *module)
{
    live->needs_schedule = live->needs_schedule || !withdraw(live, outgoing, outgoing_count, module) ||
                           (module && append(live, module) != NJ_OK);
}

nj_stratum *nj_schedule_next(nj_live *live, size_t from)
{
    for (size_t i = from / 64; i < live->waiting.count; i++) {
        uint64_t word = live->waiting.items[i];
        if (!word) continue;
        live->waiting.items[i] &= word - 1;
        return live->schedule.items[64 * i + (unsigned)__builtin_ctzll(word)];
    }
    return NULL;
}

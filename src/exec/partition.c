/* The union-find behind an eqrel. When two classes meet, the smaller one's members take the larger one's label, so each
 * moves at most log n times. Their earlier rows stay true, which keeps the relation monotone. */
#include "exec/admission.h"

#include "store/lookup.h"

/* The slot that holds the member's number plus one, or the empty one where it belongs. */
static uint32_t *slot_of(const nj_admission *a, nj_key key)
{
    for (uint64_t at = (uint64_t)key * UINT64_C(0x9E3779B97F4A7C15) >> 32;; at++) {
        uint32_t *slot = &a->slots.items[at & (a->slots.count - 1)];
        if (!*slot || a->members.items[*slot - 1].key == key) return slot;
    }
}

static nj_status note_move(nj_ctx *cx, nj_admission *a, uint32_t member)
{
    if (a->members.items[member].moved) return NJ_OK;
    a->members.items[member].moved = true;
    return NJ_PUSH(cx, a->moved, member);
}

static nj_status label_of(nj_ctx *cx, nj_admission *a, nj_key key, uint32_t *label)
{
    if (2 * a->members.count >= a->slots.count) {
        size_t slot_count = NJ_MAX(64, 2 * a->slots.count);
        if (slot_count > UINT32_MAX) return nj_fail(cx, NJ_NOMEM, "limit", "an eqrel has more than 2^30 members");
        NJ_TRY(NJ_RESERVE(cx, a->slots, slot_count));
        memset(a->slots.items, 0, (a->slots.count = slot_count) * sizeof *a->slots.items);
        for (uint32_t i = 0; i < a->members.count; i++) *slot_of(a, a->members.items[i].key) = i + 1;
    }
    uint32_t *slot = slot_of(a, key), member = (uint32_t)a->members.count;
    if (!*slot) {
        NJ_TRY(NJ_PUSH(cx, a->members, (nj_member){key, member, member, 1, false}));
        NJ_TRY(note_move(cx, a, member));
        *slot = member + 1;
        a->pair_count++;
    }
    *label = a->members.items[*slot - 1].label;
    return NJ_OK;
}

static nj_status unite(nj_ctx *cx, nj_admission *a, uint32_t large, uint32_t small)
{
    nj_member *members = a->members.items;
    if (members[large].size < members[small].size) return unite(cx, a, small, large);
    for (uint32_t member = small; members[member].label == small; member = members[member].next) {
        members[member].label = large;
        NJ_TRY(note_move(cx, a, member));
    }
    uint32_t after_large = members[large].next;
    members[large].next = members[small].next;
    members[small].next = after_large;
    a->pair_count += 2 * (uint64_t)members[large].size * members[small].size;
    members[large].size += members[small].size;
    return NJ_OK;
}

nj_status nj_partition_admit(nj_ctx *cx, nj_admission *a, nj_rows *admitted)
{
    for (size_t at = 0; at < a->candidates.count; at += 2) {
        uint32_t left = 0, right = 0;
        NJ_TRY(label_of(cx, a, a->candidates.items[at], &left));
        NJ_TRY(label_of(cx, a, a->candidates.items[at + 1], &right));
        if (left != right) NJ_TRY(unite(cx, a, left, right));
    }
    while (a->moved.count) {
        nj_member *member = &a->members.items[a->moved.items[--a->moved.count]];
        member->moved = false;
        NJ_TRY(nj_rows_add(cx, admitted, (nj_key[]){member->key, a->members.items[member->label].key}));
    }
    return NJ_OK;
}

/* The members of this union-find are the labels of whole classes, and keys that are in none yet. */
typedef struct merging {
    nj_admission *admission;
    nj_index *by_member, *by_class;
    nj_rows *admitted;
    nj_pile *dead;
    nj_key label; /* that a class is moving to */
} merging;

static uint64_t class_size(const merging *m, nj_key label)
{
    return nj_pile_count_under(&m->by_class->old, &label, 1) + nj_pile_count_under(&m->by_class->delta, &label, 1);
}

static nj_status find_class(nj_ctx *cx, const merging *m, nj_key key, uint32_t *label)
{
    nj_admission *a = m->admission;
    size_t count = a->members.count;
    nj_key class = key;
    if (!nj_pile_extreme_under(&m->by_member->old, &key, 1, false, &class))
        nj_pile_extreme_under(&m->by_member->delta, &key, 1, false, &class);
    NJ_TRY(label_of(cx, a, class, label));
    if (a->members.count > count) a->members.items[count].size += (uint32_t)class_size(m, class);
    return NJ_OK;
}

static nj_status move_member(nj_ctx *cx, void *argument, const nj_key *class_and_member)
{
    const merging *m = argument;
    unsigned class_layer = nj_relation_primary(m->admission->relation)->columns[0] != 1;
    nj_key stale[2];
    stale[class_layer] = class_and_member[0];
    stale[!class_layer] = class_and_member[1];
    NJ_TRY(nj_pile_insert(cx, m->dead, stale));
    return nj_rows_add(cx, m->admitted, (nj_key[]){class_and_member[1], m->label});
}

nj_status nj_partition_merge(nj_ctx *cx, nj_admission *a, nj_rows *admitted, nj_pile *dead)
{
    merging m = {.admission = a, .admitted = admitted, .dead = dead};
    a->members.count = a->slots.count = a->moved.count = 0;
    if (!a->candidates.count) return NJ_OK;
    NJ_TRY(nj_relation_index(cx, a->relation, (unsigned[]){0, 1}, 2, NJ_ALL_ROWS, &m.by_member));
    NJ_TRY(nj_relation_index(cx, a->relation, (unsigned[]){1, 0}, 2, NJ_ALL_ROWS, &m.by_class));
    NJ_TRY(nj_pile_ready(cx, &m.by_member->old));
    NJ_TRY(nj_pile_ready(cx, &m.by_class->old));
    for (size_t at = 0; at < a->candidates.count; at += 2) {
        uint32_t left = 0, right = 0;
        NJ_TRY(find_class(cx, &m, a->candidates.items[at], &left));
        NJ_TRY(find_class(cx, &m, a->candidates.items[at + 1], &right));
        if (left != right) NJ_TRY(unite(cx, a, left, right));
    }
    for (const nj_member *class = a->members.items; class < a->members.items + a->members.count; class ++) {
        m.label = a->members.items[class->label].key;
        if (!class_size(&m, class->key)) NJ_TRY(nj_rows_add(cx, admitted, (nj_key[]){class->key, m.label}));
        if (m.label == class->key) continue;
        NJ_TRY(nj_pile_each_under(cx, &m.by_class->old, &class->key, 1, move_member, &m));
        NJ_TRY(nj_pile_each_under(cx, &m.by_class->delta, &class->key, 1, move_member, &m));
    }
    return NJ_OK;
}

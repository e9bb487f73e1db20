/* The order of values by content, and a sort into it: a three-way quicksort which, for symbols, compares a cached word
 * of each text and moves on to the next word only among those that tie (multikey quicksort). */
#include "base/pool.h"
#include "value/values.h"

enum { DIGIT_BYTES = 7, INSERTION_ITEMS = 12, LEAST_TASK_ITEMS = 4096, TASKS_PER_WORKER = 8, PREFETCH_ITEMS = 8 };

#define THREE_WAY(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_symbols(const nj_values *values, nj_key a, nj_key b)
{
    size_t a_length = 0, b_length = 0;
    const char *a_text = nj_symbol_text(values, a, &a_length), *b_text = nj_symbol_text(values, b, &b_length);
    int order = memcmp(a_text, b_text, NJ_MIN(a_length, b_length));
    return order ? order : THREE_WAY(a_length, b_length);
}

int nj_value_compare(const nj_values *values, const nj_type *type, nj_key a, nj_key b)
{
    /* Equal contents have equal keys, so the first fields that differ decide and there is nothing to come back to. */
    while (a != b && type->kind == NJ_RECORD) {
        const nj_key *a_fields = NULL, *b_fields = NULL;
        const nj_branch *a_branch = nj_value_unpack(values, type, a, &a_fields);
        const nj_branch *b_branch = nj_value_unpack(values, type, b, &b_fields);
        if (!a_branch && !b_branch) break;
        if (!a_branch || !b_branch) return a_branch ? 1 : -1;
        if (a_branch != b_branch) return THREE_WAY(a_branch, b_branch);
        unsigned field = 0;
        while (a_fields[field] == b_fields[field]) field++;
        type = a_branch->fields[field].type;
        a = a_fields[field];
        b = b_fields[field];
    }
    return a != b && type->kind == NJ_SYMBOL ? compare_symbols(values, a, b) : THREE_WAY(a, b);
}

typedef struct item {
    uint64_t digit; /* of a symbol: the next DIGIT_BYTES of its text, above how many of them there are */
    const char *text;
    uint32_t length, key;
} item;

/* Items whose texts agree before `offset`. */
typedef struct range {
    item *items;
    size_t count, offset;
} range;

typedef struct sorter {
    const nj_values *values;
    const nj_type *type;
    NJ_VEC(range) tasks;
} sorter;

static void load_digits(range part)
{
    for (size_t i = 0; i < part.count; i++) {
        if (i + PREFETCH_ITEMS < part.count) __builtin_prefetch(part.items[i + PREFETCH_ITEMS].text + part.offset);
        const unsigned char *bytes = (const unsigned char *)part.items[i].text + part.offset;
        size_t count = NJ_MIN(part.items[i].length - part.offset, DIGIT_BYTES);
        uint64_t digit = count;
        if (count == DIGIT_BYTES) {
            memcpy(&digit, bytes, sizeof digit); /* the last may be the NUL */
            digit = (__builtin_bswap64(digit) & ~UINT64_C(0xFF)) | DIGIT_BYTES;
        } else {
            for (size_t at = 0; at < count; at++) digit |= (uint64_t)bytes[at] << (56 - 8 * at);
        }
        part.items[i].digit = digit;
    }
}

static inline int compare_digits(const sorter *s, const item *a, const item *b)
{
    if (s->type->kind == NJ_SYMBOL) return THREE_WAY(a->digit, b->digit);
    return nj_value_compare(s->values, s->type, a->key, b->key);
}

static bool precedes(const sorter *s, const item *a, const item *b, size_t offset)
{
    int order = compare_digits(s, a, b);
    if (order || s->type->kind != NJ_SYMBOL) return order < 0;
    order = memcmp(a->text + offset, b->text + offset, NJ_MIN(a->length, b->length) - offset);
    return order ? order < 0 : a->length < b->length;
}

static void swap_items(item *a, item *b)
{
    item held = *a;
    *a = *b;
    *b = held;
}

/* The median of three, taken from scattered places so that no pattern in the input is the worst case. */
static item choose_pivot(const sorter *s, range whole)
{
    item samples[3];
    uint64_t state = whole.count + whole.items[0].key;
    for (size_t i = 0; i < 3; i++) {
        state = (state + 1) * UINT64_C(0x9E3779B97F4A7C15);
        samples[i] = whole.items[(state >> 32) * whole.count >> 32];
        for (size_t at = i; at && compare_digits(s, &samples[at], &samples[at - 1]) < 0; at--)
            swap_items(&samples[at], &samples[at - 1]);
    }
    return samples[1];
}

/* Moves to the front the items whose digit is below `bound`, without a branch that could be mispredicted. */
static size_t move_below(item *items, size_t count, uint64_t bound)
{
    size_t below = 0;
    for (size_t at = 0; at < count; at++) {
        bool is_below = items[at].digit < bound;
        swap_items(&items[below], &items[at]);
        below += is_below;
    }
    return below;
}

/* Cuts a range into three that can be sorted apart. */
static void partition(const sorter *s, range whole, range parts[3])
{
    item pivot = choose_pivot(s, whole), *items = whole.items;
    size_t below = 0, above = whole.count;
    if (s->type->kind == NJ_SYMBOL) {
        below = move_below(items, whole.count, pivot.digit);
        above = below + move_below(items + below, whole.count - below, pivot.digit + 1);
    }
    for (size_t at = 0; s->type->kind != NJ_SYMBOL && at < above;) {
        int order = compare_digits(s, &items[at], &pivot);
        if (order < 0)
            swap_items(&items[below++], &items[at++]);
        else if (order > 0)
            swap_items(&items[at], &items[--above]);
        else
            at++;
    }
    bool texts_go_on = (pivot.digit & 0xFF) == DIGIT_BYTES && above - below > 1;
    parts[0] = (range){items, below, whole.offset};
    parts[1] = (range){items + below, texts_go_on ? above - below : 0, whole.offset + DIGIT_BYTES};
    parts[2] = (range){items + above, whole.count - above, whole.offset};
    load_digits(parts[1]);
}

/* Recurs on the smaller parts only, so no deeper than the logarithm of the count. */
static void sort_range(const sorter *s, range whole)
{
    while (whole.count > INSERTION_ITEMS) {
        range parts[3];
        partition(s, whole, parts);
        size_t largest = parts[1].count > parts[0].count;
        if (parts[2].count > parts[largest].count) largest = 2;
        for (size_t i = 0; i < 3; i++)
            if (i != largest) sort_range(s, parts[i]);
        whole = parts[largest];
    }
    for (size_t i = 1; i < whole.count; i++)
        for (size_t at = i; at && precedes(s, &whole.items[at], &whole.items[at - 1], whole.offset); at--)
            swap_items(&whole.items[at], &whole.items[at - 1]);
}

static nj_status sort_task(nj_ctx *cx, void *job, size_t index)
{
    (void)cx;
    const sorter *s = job;
    sort_range(s, s->tasks.items[index]);
    return NJ_OK;
}

static nj_status sort_in_tasks(nj_ctx *cx, sorter *s, range whole)
{
    size_t task_items = NJ_MAX(LEAST_TASK_ITEMS, whole.count / TASKS_PER_WORKER / nj_worker_count(cx));
    NJ_TRY(NJ_PUSH(cx, s->tasks, whole));
    for (size_t i = 0; i < s->tasks.count; i++) {
        while (s->tasks.items[i].count > task_items) {
            range parts[3];
            partition(s, s->tasks.items[i], parts);
            s->tasks.items[i] = parts[0];
            for (size_t part = 1; part < 3; part++)
                if (parts[part].count > 1) NJ_TRY(NJ_PUSH(cx, s->tasks, parts[part]));
        }
    }
    return nj_parallel_for(cx, s->tasks.count, sort_task, s);
}

nj_status nj_values_sort(nj_ctx *cx, const nj_values *values, const nj_type *type, nj_key *keys, size_t count)
{
    if (count < 2) return NJ_OK;
    range whole = {nj_alloc(cx, count, sizeof(item)), count, 0};
    if (!whole.items) return NJ_NOMEM;
    for (size_t i = 0; i < count; i++) {
        size_t length = 0;
        const char *text = type->kind == NJ_SYMBOL ? nj_symbol_text(values, keys[i], &length) : "";
        whole.items[i] = (item){0, text, (uint32_t)length, (uint32_t)keys[i]};
    }
    load_digits(whole);
    sorter s = {.values = values, .type = type};
    nj_status rc = sort_in_tasks(cx, &s, whole);
    for (size_t i = 0; i < count; i++) keys[i] = whole.items[i].key;
    NJ_VEC_CLEAR(cx, s.tasks);
    nj_free(cx, whole.items);
    return rc;
}

/* The stack machine, and the operations that are worth a loop of their own. */
#include "value/apply.h"
#include "value/sql/machine.h"

enum { STACK_CELLS = 4096, MOST_ROWS = 256, FEW_SLOTS = 32 };

/* A column on the stack. Its keys are its own room or an argument; those of a row without a value mean nothing. */
typedef struct slot {
    const nj_key *keys;
    nj_key *room;
    uint8_t *outcomes;
} slot;

typedef struct run {
    nj_sql_machine machine;
    const nj_key *const *arguments;
    size_t first_row, row_count;
    nj_sql_instruction instruction;
    bool explains;
    nj_sql_instruction culprit; /* the last to fail in the first row, and its first operand */
    nj_key culprit_operand;
} run;

static nj_sql_instruction instruction_at(nj_slice code, size_t index)
{
    nj_sql_instruction instruction;
    memcpy(&instruction, code.text + index * sizeof instruction, sizeof instruction);
    return instruction;
}

static size_t operand_count(const nj_sql_instruction *instruction)
{
    return instruction->op == NJ_SQL_INPUT ? 0 : instruction->count;
}

static int compare(const run *r, nj_key a, nj_key b)
{
    if (r->instruction.from.base != NJ_TYPE_TEXT || a == b) return (a > b) - (a < b);
    return nj_value_compare(r->machine.values, nj_primitive_type(NJ_SYMBOL), a, b);
}

static void push(const run *r, slot *top)
{
    const nj_sql_instruction *instruction = &r->instruction;
    const size_t row_count = r->row_count;
    uint8_t *restrict outcomes = top->outcomes;
    memset(outcomes, instruction->op == NJ_SQL_NULL, row_count);
    if (instruction->op != NJ_SQL_INPUT) {
        nj_key *restrict room = top->room;
        for (size_t row = 0; row < row_count; row++) room[row] = instruction->arg;
        top->keys = top->room;
        return;
    }
    top->keys = r->arguments[instruction->arg] + r->first_row;
    if (!instruction->count) return;
    const nj_key *tags = r->arguments[instruction->count] + r->first_row;
    for (size_t row = 0; row < row_count; row++) outcomes[row] = (uint8_t)tags[row];
}

/* One operand that has the deciding value settles it, whatever became of the others. */
static void connect(const run *r, slot *operands, nj_key deciding)
{
    const size_t row_count = r->row_count;
    slot *a = operands;
    for (const slot *b = operands + 1; b < operands + r->instruction.count; b++, a->keys = a->room)
        for (size_t row = 0; row < row_count; row++) {
            bool is_decided =
                (!a->outcomes[row] & (a->keys[row] == deciding)) | (!b->outcomes[row] & (b->keys[row] == deciding));
            a->outcomes[row] = is_decided ? 0 : NJ_MAX(a->outcomes[row], b->outcomes[row]);
            a->room[row] = is_decided == deciding;
        }
}

static uint8_t pick(const slot *chosen, size_t row, nj_key *out)
{
    *out = chosen->keys[row];
    return chosen->outcomes[row];
}

/* With a subject each condition is a candidate for equality with it. */
static uint8_t choose(const slot *subject, const slot *at, const slot *last, size_t row, nj_key *out)
{
    if (subject && subject->outcomes[row])
        return pick(subject->outcomes[row] > NJ_SQL_IS_NULL ? subject : last, row, out);
    for (; at < last; at += 2) {
        if (at->outcomes[row] > NJ_SQL_IS_NULL) return at->outcomes[row];
        if (!at->outcomes[row] && at->keys[row] == (subject ? subject->keys[row] : 1)) return pick(at + 1, row, out);
    }
    return pick(last, row, out);
}

static uint8_t find_in_list(const slot *subject, const slot *last, size_t row, nj_key *out)
{
    uint8_t worst = subject->outcomes[row];
    *out = 1;
    for (const slot *at = subject + 1; at <= last && !subject->outcomes[row]; at++) {
        if (!at->outcomes[row] && at->keys[row] == subject->keys[row]) return NJ_SQL_HAS_VALUE;
        worst = NJ_MAX(worst, at->outcomes[row]);
    }
    *out = 0;
    return worst;
}

static uint8_t find_extreme(const run *r, const slot *at, const slot *last, size_t row, nj_key *out)
{
    uint8_t outcome = NJ_SQL_IS_NULL;
    for (; at <= last && outcome <= NJ_SQL_IS_NULL; at++) {
        if (at->outcomes[row] == NJ_SQL_IS_NULL) continue;
        if (at->outcomes[row] || outcome ||
            (compare(r, at->keys[row], *out) > 0) == (r->instruction.op == NJ_SQL_GREATEST))
            outcome = pick(at, row, out);
    }
    return outcome;
}

static uint8_t decide(const run *r, const slot *a, size_t row, nj_key *out)
{
    const slot *b = a + 1, *last = a + r->instruction.count - 1;
    uint8_t worse = NJ_MAX(a->outcomes[row], last->outcomes[row]);
    switch (r->instruction.op) {
    case NJ_SQL_TEST_NULL: *out = worse; return worse > NJ_SQL_IS_NULL ? worse : 0;
    case NJ_SQL_CASE: return choose(NULL, a, last, row, out);
    case NJ_SQL_SWITCH: return choose(a, b, last, row, out);
    case NJ_SQL_IN: return find_in_list(a, last, row, out);
    case NJ_SQL_COALESCE:
        while (a < last && a->outcomes[row] == NJ_SQL_IS_NULL) a++;
        return pick(a, row, out);
    case NJ_SQL_NULLIF:
        if (worse > NJ_SQL_IS_NULL) return worse;
        return !worse && a->keys[row] == b->keys[row] ? NJ_SQL_IS_NULL : pick(a, row, out);
    case NJ_SQL_SAME:
        *out = worse ? a->outcomes[row] == b->outcomes[row] : a->keys[row] == b->keys[row];
        return worse > NJ_SQL_IS_NULL ? worse : 0;
    case NJ_SQL_BETWEEN:
        if (a->outcomes[row]) return a->outcomes[row];
        *out = (b->outcomes[row] || compare(r, a->keys[row], b->keys[row]) >= 0) &&
               (last->outcomes[row] || compare(r, a->keys[row], last->keys[row]) <= 0);
        return *out ? NJ_MAX(worse, b->outcomes[row]) : 0;
    case NJ_SQL_ONLY: return !b->outcomes[row] && b->keys[row] > 1 ? NJ_SQL_SEVERAL_ROWS : pick(a, row, out);
    default: return find_extreme(r, a, last, row, out);
    }
}

static void compare_columns(const run *r, slot *a)
{
    /* A bit each for whether it holds when the left is less, equal and greater. */
    static const unsigned char truths[] = {2, 5, 1, 3, 4, 6};
    const unsigned holds = truths[r->instruction.op - NJ_SQL_EQ];
    const nj_key *left = a->keys, *right = a[1].keys;
    nj_key *out = a->room;
    const size_t row_count = r->row_count;
    if (r->instruction.from.base != NJ_TYPE_TEXT || r->instruction.op <= NJ_SQL_NE) {
        for (size_t row = 0; row < row_count; row++)
            out[row] = holds >> ((left[row] >= right[row]) + (left[row] > right[row])) & 1;
        return;
    }
    for (size_t row = 0; row < row_count; row++) {
        int order = a->outcomes[row] ? 0 : compare(r, left[row], right[row]);
        out[row] = holds >> ((order >= 0) + (order > 0)) & 1;
    }
}

/* Returns whether the first row overflowed. */
static bool add_or_multiply(const run *r, slot *a)
{
    const nj_key *left = a->keys, *right = a[1].keys;
    nj_key *out = a->room;
    const uint32_t op = r->instruction.op;
    const size_t row_count = r->row_count;
    const uint8_t before = a->outcomes[0];
    for (size_t row = 0; row < row_count; row++) {
        nj_key result = 0;
        bool overflows = op == NJ_SQL_MULTIPLY ? __builtin_mul_overflow(left[row], right[row], &result)
                         : op == NJ_SQL_ADD    ? __builtin_add_overflow(left[row], right[row], &result)
                                               : __builtin_sub_overflow(left[row], right[row], &result);
        out[row] = result;
        if (__builtin_expect(overflows, 0) && !a->outcomes[row]) a->outcomes[row] = NJ_SQL_OUT_OF_RANGE;
    }
    return a->outcomes[0] != before;
}

static void apply_by_rows(run *r, slot *a)
{
    const nj_sql_instruction *instruction = &r->instruction;
    nj_sql_operation *operation = instruction->op == NJ_SQL_CAST      ? nj_sql_cast
                                  : instruction->op == NJ_SQL_SEARCH  ? nj_sql_search_list
                                  : instruction->op < NJ_SQL_ADD_TIME ? nj_sql_on_numbers
                                  : instruction->op < NJ_SQL_LIKE     ? nj_sql_on_times
                                                                      : nj_sql_on_texts;
    nj_key operands[NJ_SQL_MOST_OPERANDS] = {0};
    for (size_t row = 0; row < r->row_count; row++) {
        if (a->outcomes[row]) continue;
        for (uint32_t i = 0; i < instruction->count; i++) operands[i] = a[i].keys[row];
        a->outcomes[row] = (uint8_t)operation(&r->machine, instruction, operands, &a->room[row]);
        if (!r->explains || !a->outcomes[row]) continue;
        r->culprit = *instruction;
        r->culprit_operand = operands[0];
    }
}

static void apply_strictly(run *r, slot *a)
{
    const size_t row_count = r->row_count;
    const uint32_t op = r->instruction.op;
    for (uint32_t i = 1; i < r->instruction.count; i++) {
        uint8_t *restrict outcomes = a->outcomes;
        const uint8_t *restrict others = a[i].outcomes;
        for (size_t row = 0; row < row_count; row++) outcomes[row] = NJ_MAX(outcomes[row], others[row]);
    }
    if (op <= NJ_SQL_GE)
        compare_columns(r, a);
    else if (op == NJ_SQL_NOT)
        for (size_t row = 0; row < row_count; row++) a->room[row] = !a->keys[row];
    else if (op < NJ_SQL_ADD || op > NJ_SQL_MULTIPLY || r->instruction.type.base == NJ_TYPE_FLOAT)
        apply_by_rows(r, a);
    else if (add_or_multiply(r, a))
        r->culprit = r->instruction;
}

static void execute(run *r, nj_slice code, slot *stack)
{
    for (size_t at = 0, depth = 0; at < code.length / sizeof r->instruction; at++, depth++) {
        r->instruction = instruction_at(code, at);
        depth -= operand_count(&r->instruction);
        slot *top = stack + depth;
        if (r->instruction.op <= NJ_SQL_NULL) {
            push(r, top);
            continue;
        }
        if (r->instruction.op <= NJ_SQL_OR) {
            connect(r, top, r->instruction.op == NJ_SQL_OR);
        } else if (nj_sql_is_strict(r->instruction.op)) {
            apply_strictly(r, top);
        } else {
            for (size_t row = 0; row < r->row_count; row++) {
                nj_key key = 0;
                top->outcomes[row] = decide(r, top, row, &key);
                top->room[row] = key;
            }
        }
        top->keys = top->room;
    }
}

static size_t measure_depth(nj_slice code)
{
    size_t depth = 0, deepest = 1;
    for (size_t at = 0; at < code.length / sizeof(nj_sql_instruction); at++) {
        nj_sql_instruction instruction = instruction_at(code, at);
        depth += 1 - operand_count(&instruction);
        deepest = NJ_MAX(deepest, depth);
    }
    return deepest;
}

static nj_status explain(run *r, nj_sql_outcome outcome, nj_text *cause)
{
    nj_sql_machine *m = &r->machine;
    bool shows_operand = r->culprit.op == NJ_SQL_CAST;
    m->text.count = 0;
    if (shows_operand) NJ_TRY(nj_sql_format(m->cx, m->values, r->culprit.from, r->culprit_operand, &m->text));
    nj_slice operand = {m->text.count ? m->text.items : "", m->text.count};
    return nj_sql_describe_outcome(m->cx, outcome, r->culprit.type, shows_operand ? &operand : NULL, cause);
}

/* Runs the code on `width` rows at a time, and gives rows without a value the blank key. */
static nj_status compute(run *r, nj_slice code, slot *stack, size_t width, size_t row_count, nj_key *keys,
                         uint8_t *outcomes)
{
    nj_key blank = 0;
    for (r->first_row = 0; r->first_row < row_count; r->first_row += width) {
        r->row_count = NJ_MIN(width, row_count - r->first_row);
        execute(r, code, stack);
        NJ_TRY(r->machine.status);
        if (!r->first_row && r->instruction.type.base == NJ_TYPE_TEXT)
            NJ_TRY(nj_symbol_intern(r->machine.cx, r->machine.values, "", 0, &blank));
        const nj_key *results = stack->keys;
        // NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): code is never empty, so it has left a column
        const uint8_t *gaps = memcpy(outcomes + r->first_row, stack->outcomes, r->row_count);
        nj_key *restrict out = keys + r->first_row;
        for (size_t row = 0, count = r->row_count; row < count; row++) out[row] = gaps[row] ? blank : results[row];
        // NOLINTEND(clang-analyzer-core.uninitialized.Assign)
    }
    return NJ_OK;
}

nj_status nj_sql_compute(nj_ctx *cx, nj_values *values, nj_slice code, const nj_key *const *arguments, size_t row_count,
                         nj_key *keys, uint8_t *outcomes, nj_text *cause)
{
    nj_key few_keys[STACK_CELLS], *rooms = few_keys;
    uint8_t few_outcomes[STACK_CELLS], *flags = few_outcomes;
    slot few_slots[FEW_SLOTS], *stack = few_slots;
    size_t depth = measure_depth(code), width = NJ_MIN(MOST_ROWS, STACK_CELLS / NJ_MIN(depth, FEW_SLOTS));
    if (depth > FEW_SLOTS) {
        width = NJ_MIN(width, NJ_MAX(row_count, 1));
        if (!(stack = nj_alloc(cx, depth, sizeof *stack + width * (sizeof *rooms + 1)))) return NJ_NOMEM;
        rooms = (nj_key *)(stack + depth);
        flags = (uint8_t *)(rooms + depth * width);
    }
    for (size_t i = 0; i < depth; i++) stack[i] = (slot){rooms + i * width, rooms + i * width, flags + i * width};

    run r = {.machine = {.cx = cx, .values = values}, .arguments = arguments, .explains = cause != NULL};
    r.culprit.type = NJ_SQL_TYPE(INTEGER);
    nj_status rc = compute(&r, code, stack, width, row_count, keys, outcomes);
    if (rc == NJ_OK && cause && outcomes[0] > NJ_SQL_IS_NULL) rc = explain(&r, outcomes[0], cause);
    if (stack != few_slots) nj_free(cx, stack);
    if (r.machine.letters) freelocale(r.machine.letters);
    NJ_VEC_CLEAR(cx, r.machine.text);
    return rc;
}

nj_status nj_apply_sql(const nj_application *batch)
{
    if (!batch->row_count) return NJ_OK;
    uint8_t outcomes[NJ_BATCH_ROWS];
    const nj_slice code = nj_sql_text_of(batch->values, batch->arguments[0][0]);
    NJ_TRY(
        nj_sql_compute(batch->cx, batch->values, code, batch->arguments, batch->row_count, batch->out, outcomes, NULL));
    bool *restrict undefined = batch->undefined;
    for (size_t row = 0, count = batch->row_count; row < count; row++) undefined[row] |= outcomes[row] > NJ_SQL_IS_NULL;
    return NJ_OK;
}

nj_status nj_sql_fail_call(nj_ctx *cx, nj_values *values, nj_span span, const nj_key *const *arguments)
{
    const nj_slice code = nj_sql_text_of(values, arguments[0][0]);
    nj_text cause = {0};
    nj_status rc = nj_sql_compute(cx, values, code, arguments, 1, &(nj_key){0}, &(uint8_t){0}, &cause);
    if (rc == NJ_OK) rc = nj_fail_at(cx, span, "undefined-result", "%s", cause.count ? cause.items : "no result");
    NJ_VEC_CLEAR(cx, cause);
    return rc;
}

bool nj_sql_may_fail(const nj_sql_instruction *instruction)
{
    switch (instruction->op) {
    case NJ_SQL_ONLY:
    case NJ_SQL_SUBSTRING:
    case NJ_SQL_LPAD:
    case NJ_SQL_RPAD:
    case NJ_SQL_REPEAT:
    case NJ_SQL_REPLACE:
    case NJ_SQL_CONCAT:
    case NJ_SQL_CHR:
    case NJ_SQL_TO_CHAR:
    case NJ_SQL_SPLIT_PART: return true;
    case NJ_SQL_SPLIT_DOUBLE:
    case NJ_SQL_JOIN_DOUBLE: return false;
    case NJ_SQL_EXTRACT: return instruction->from.base == NJ_TYPE_INTERVAL;
    case NJ_SQL_CAST:
        if (instruction->arg) return false;
        if (instruction->type.base == NJ_TYPE_TEXT) return instruction->type.limit;
        return instruction->from.base == NJ_TYPE_TEXT || nj_sql_is_exact(instruction->type);
    default: return instruction->op >= NJ_SQL_ADD && instruction->op <= NJ_SQL_MAKE_DATE;
    }
}

const char *nj_sql_op_name(nj_sql_op op)
{
    // clang-format off
    static const char *const names[] = {
        "input", "constant", "null",
        "AND", "OR", "is_null", "case", "switch", "coalesce", "nullif", "same", "in", "between", "greatest", "least", "only",
        "=", "<>", "<", "<=", ">", ">=", "not", "cast", "search",
        "+", "-", "*", "/", "%", "-", "abs", "sign", "round", "trunc", "floor", "ceil", "power", "sqrt", "exp", "ln",
        "log10", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "cbrt", "split_double", "join_double",
        "+", "-", "*", "extract", "date_trunc", "make_date",
        "like", "sort_word", "length", "octet_length", "ascii", "strpos", "starts_with", "||", "upper", "lower", "initcap",
        "substring", "left", "right", "btrim", "ltrim", "rtrim", "lpad", "rpad", "replace", "repeat", "reverse", "split_part",
        "translate", "chr", "to_char"};
    // clang-format on
    _Static_assert(NJ_COUNT(names) == NJ_SQL_OP_COUNT, "every operation has a name");
    return names[op];
}

/* The index of the first instruction of the operand that ends before `end`. */
static size_t operand_start(nj_slice code, size_t end)
{
    for (size_t needed = 1; needed; needed--) {
        nj_sql_instruction instruction = instruction_at(code, --end);
        needed += operand_count(&instruction);
    }
    return end;
}

static nj_status print_operand(nj_ctx *cx, nj_slice code, size_t end, nj_text *out);

static nj_status print_operands(nj_ctx *cx, nj_slice code, size_t end, size_t count, const char *between, nj_text *out)
{
    size_t *ends = nj_alloc(cx, count, sizeof *ends);
    if (!ends) return NJ_NOMEM;
    for (size_t i = count; i--; end = operand_start(code, end)) ends[i] = end;
    nj_status rc = NJ_OK;
    for (size_t i = 0; i < count && rc == NJ_OK; i++) {
        if (i) rc = nj_text_format(cx, out, *between ? " %s " : ", %s", between);
        if (rc == NJ_OK) rc = print_operand(cx, code, ends[i], out);
    }
    nj_free(cx, ends);
    return rc;
}

static nj_status print_operand(nj_ctx *cx, nj_slice code, size_t end, nj_text *out)
{
    nj_sql_instruction last = instruction_at(code, end - 1);
    if (last.op == NJ_SQL_INPUT) return nj_text_format(cx, out, "$%d", (int)last.arg);
    if (last.op == NJ_SQL_CONSTANT) return nj_sql_format(cx, NULL, last.type, last.arg, out);
    if (last.op == NJ_SQL_NULL) return nj_text_format(cx, out, "NULL");
    const char *name = nj_sql_op_name(last.op);
    bool is_infix = last.count > 1 && (*name < 'a' || *name > 'z');
    NJ_TRY(nj_text_format(cx, out, "%s(", is_infix ? "" : name));
    NJ_TRY(print_operands(cx, code, end - 1, last.count, is_infix ? name : "", out));
    if (last.op == NJ_SQL_CAST) NJ_TRY(nj_text_format(cx, out, " AS %s", nj_sql_name_type(last.type).text));
    return nj_text_format(cx, out, ")");
}

nj_status nj_sql_code_print(nj_ctx *cx, nj_slice code, nj_text *out)
{
    return print_operand(cx, code, code.length / sizeof(nj_sql_instruction), out);
}

#include "plan/pattern.h"

static const char *const op_names[NJ_FIRST_USER_OP + 1] = {[NJ_VAR] = "Var",
                                                           [NJ_CONST] = "Const",
                                                           [NJ_ANY] = "Any",
                                                           [NJ_CALL] = "Call",
                                                           [NJ_PACK] = "Pack",
                                                           [NJ_AUTOINC] = "Autoinc",
                                                           [NJ_ORD] = "Ord",
                                                           [NJ_ROUND] = "Round",
                                                           [NJ_ATOM] = "Atom",
                                                           [NJ_COMPARE] = "Compare",
                                                           [NJ_LOGIC] = "Logic",
                                                           [NJ_NOT] = "Not",
                                                           [NJ_AND] = "And",
                                                           [NJ_OR] = "Or",
                                                           [NJ_AGGREGATE] = "Aggregate",
                                                           [NJ_PROJECT] = "Project",
                                                           [NJ_GROUP] = "Group",
                                                           [NJ_NUMBERING] = "Numbering",
                                                           [NJ_LIST] = "List",
                                                           [NJ_RULE] = "Rule",
                                                           [NJ_SUBSUME] = "Subsume",
                                                           [NJ_STRATUM] = "Stratum",
                                                           [NJ_ORDERED] = "Ordered",
                                                           [NJ_ACCESS] = "Access",
                                                           [NJ_FLOW] = "Flow",
                                                           [NJ_EXCHANGE] = "Exchange"};

static const char *const trait_names[] = {"Delta", "Old", "Recursive", "Removes", "Silent", NULL};

const char *nj_op_name(nj_op op)
{
    return op_names[NJ_MIN(op, NJ_FIRST_USER_OP)];
}

static int find_word(const char *const *words, const char *text, size_t length)
{
    for (int i = 0; words && words[i]; i++)
        if (words[i][0] == text[0] && !strncmp(words[i], text, length) && !words[i][length]) return i;
    return -1;
}

static int find_name(const char *const *ours, const char *const *users, int first_user, const char *name, size_t length)
{
    int found = find_word(ours, name, length);
    if (found < 0 && (found = find_word(users, name, length)) >= 0) found += first_user;
    return found;
}

int nj_op_named(const nj_vocabulary *vocabulary, const char *name, size_t length)
{
    return find_name(op_names, vocabulary->ops, NJ_FIRST_USER_OP, name, length);
}

int nj_trait_named(const nj_vocabulary *vocabulary, const char *name, size_t length)
{
    return find_name(trait_names, vocabulary->traits, __builtin_ctz(NJ_FIRST_USER_TRAIT), name, length);
}

/* Reads the name after the mark at `*at` and returns its bit, or 0. */
static uint64_t read_bit(const char **at, const nj_vocabulary *vocabulary, bool is_trait)
{
    const char *word = ++*at;
    size_t length = strcspn(word, " |()");
    int bit = (is_trait ? nj_trait_named : nj_op_named)(vocabulary, word, length);
    if (bit < 0 || bit >= 64) return 0;
    *at += length;
    return UINT64_C(1) << bit;
}

static bool parse_operand(const nj_vocabulary *vocabulary, const char **at, nj_pattern *pattern)
{
    if (pattern->count == NJ_MAX_OPERANDS || (**at != '_' && **at != '(')) return false;
    nj_operand *operand = &pattern->operands[pattern->count++];
    *operand = (nj_operand){0};
    if (**at == '_') {
        operand->ops = UINT64_MAX;
        ++*at;
        return true;
    }
    do {
        uint64_t op = read_bit(at, vocabulary, false);
        if (!op) return false;
        operand->ops |= op;
    } while (**at == '|');

    for (char next = 0; (next = **at) != ')';) {
        if (next == '+' || next == '-') {
            uint32_t trait = (uint32_t)read_bit(at, vocabulary, true);
            if (!trait) return false;
            *(next == '+' ? &operand->with_traits : &operand->without_traits) |= trait;
        } else if (next == ' ' || next == '.') {
            operand->is_leaf |= next == '.';
            ++*at;
        } else {
            if (!parse_operand(vocabulary, at, pattern)) return false;
            operand->child_count++;
        }
    }
    ++*at;
    return true;
}

const char *nj_pattern_parse(const nj_vocabulary *vocabulary, const char *text, nj_pattern *out)
{
    out->count = 0;
    return parse_operand(vocabulary, &text, out) && !*text ? NULL : text;
}

static bool match_operand(const nj_pattern *pattern, unsigned *next, const nj_node *node, const nj_node **bound)
{
    const nj_operand *operand = &pattern->operands[*next];
    if (!(operand->ops >> NJ_MIN((unsigned)node->op, 63U) & 1)) return false;
    if (operand->with_traits & ~node->traits || operand->without_traits & node->traits) return false;
    if (node->count < operand->child_count || (operand->is_leaf && node->count)) return false;
    bound[(*next)++] = node;
    for (uint32_t i = 0; i < operand->child_count; i++)
        if (!match_operand(pattern, next, node->children[i], bound)) return false;
    return true;
}

bool nj_pattern_match(const nj_pattern *pattern, const nj_node *node, const nj_node **bound)
{
    unsigned next = 0;
    return match_operand(pattern, &next, node, bound);
}

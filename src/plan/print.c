#include "plan/print.h"

#include "plan/extensions.h"
#include "plan/logic.h"
#include "value/sql/code.h"

#include <ctype.h>
#include <inttypes.h>

/* Keeps the first failure, after which it writes nothing. */
typedef struct writer {
    nj_ctx *cx;
    const nj_program *program;
    nj_text *out;
    nj_status status;
} writer;

static void put_node(writer *w, const nj_node *node);

#define PUT_FORMAT(w, ...) ((w)->status = (w)->status ? (w)->status : nj_text_format((w)->cx, (w)->out, __VA_ARGS__))

static void put(writer *w, const char *text)
{
    if (w->status == NJ_OK) w->status = nj_text_append(w->cx, w->out, text, strlen(text));
}

/* Writes the children from `first` on. */
static void put_children(writer *w, const nj_node *node, uint32_t first, const char *open, const char *between,
                         const char *close)
{
    put(w, open);
    for (uint32_t i = first; i < node->count; i++) {
        if (i > first) put(w, between);
        put_node(w, node->children[i]);
    }
    put(w, close);
}

static void put_applied(writer *w, const char *name, const nj_node *node, uint32_t first)
{
    put(w, name);
    put_children(w, node, first, "(", ", ", ")");
}

static void put_symbol(writer *w, nj_key symbol)
{
    static const char special[] = "\"\\\n\r\t", escaped[] = "\"\\nrt";
    put(w, "\"");
    for (const char *at = nj_symbol_text(w->program->values, symbol, NULL); *at;) {
        size_t plain = strcspn(at, special);
        PUT_FORMAT(w, "%.*s", (int)plain, at);
        at += plain;
        if (*at) PUT_FORMAT(w, "\\%c", escaped[strchr(special, *at) - special]);
        at += *at != '\0';
    }
    put(w, "\"");
}

static void put_constant(writer *w, const nj_node *node)
{
    if (node->kind == NJ_SYMBOL)
        put_symbol(w, node->arg);
    else if (node->kind == NJ_RECORD && node->arg == NJ_NIL)
        put(w, "nil");
    else if (node->kind == NJ_RECORD)
        PUT_FORMAT(w, "[#%" PRId64 "]", node->arg);
    else if (w->status == NJ_OK)
        w->status = nj_value_format(w->cx, w->program->values, nj_primitive_type(node->kind), node->arg, w->out);
}

static void put_function(writer *w, int64_t function, nj_kind kind)
{
    if (function < NJ_FN_FIRST_FUNCTOR)
        put(w, nj_function_name((nj_function)function, kind));
    else
        PUT_FORMAT(w, "@%s", w->program->functors.items[function - NJ_FN_FIRST_FUNCTOR]->name);
}

static bool is_operator(const nj_node *node)
{
    return node->op == NJ_CALL && node->arg < NJ_FN_MIN;
}

static void put_bracketed(writer *w, const nj_node *node, bool needs_brackets)
{
    put(w, needs_brackets ? "(" : "");
    put_node(w, node);
    put(w, needs_brackets ? ")" : "");
}

static void put_call(writer *w, const nj_node *call)
{
    if (nj_function_is_sql(call->arg)) {
        nj_slice code = {0};
        code.text = nj_symbol_text(w->program->values, call->children[0]->arg, &code.length);
        put(w, "{");
        if (w->status == NJ_OK) w->status = nj_sql_code_print(w->cx, code, w->out);
        put_applied(w, "}", call, 1);
        return;
    }
    if (!is_operator(call)) {
        put_function(w, call->arg, call->kind);
        put_applied(w, "", call, 0);
        return;
    }
    const char *name = nj_function_name((nj_function)call->arg, call->kind);
    if (call->count == 1) PUT_FORMAT(w, "%s%s", name, isalpha((unsigned char)*name) ? " " : "");
    for (uint32_t i = 0; i < call->count; i++) {
        if (i) PUT_FORMAT(w, " %s ", name);
        put_bracketed(w, call->children[i], is_operator(call->children[i]));
    }
}

static const char *version_read_by(const nj_node *atom)
{
    static const struct {
        nj_trait trait;
        const char *word;
    } versions[] = {{NJ_ADDED, "added "},   {NJ_REMOVED, "removed "}, {NJ_DOUBTED, "doubted "},
                    {NJ_FORMER, "former "}, {NJ_DELTA, "delta "},     {NJ_OLD, "old "}};
    for (size_t i = 0; i < NJ_COUNT(versions); i++)
        if (atom->traits & versions[i].trait) return versions[i].word;
    return "";
}

static void put_connective(writer *w, const nj_node *node)
{
    if (!node->count) put(w, node->op == NJ_AND ? "true" : "false");
    for (uint32_t i = 0; i < node->count; i++) {
        if (i) put(w, node->op == NJ_AND ? ", " : "; ");
        put_bracketed(w, node->children[i], node->children[i]->op == NJ_OR && node->children[i]->count);
    }
}

/* The part of an AGGREGATE, GROUP, PROJECT or NUMBERING that comes before its formula. */
static void put_heading(writer *w, const nj_node *node)
{
    if (node->op == NJ_PROJECT) {
        put_applied(w, node->traits & NJ_SILENT ? "domain" : "project", node->children[0], 0);
        return;
    }
    put_node(w, node->children[0]);
    put(w, " = ");
    if (node->op == NJ_NUMBERING) {
        put(w, node->arg < 0 ? "autoinc" : "ord");
        return;
    }
    put(w, nj_aggregator_names[node->arg]);
    if (node->arg == NJ_FOLD) {
        put(w, " ");
        put_function(w, node->children[node->count - 1]->arg, node->children[0]->kind);
        put(w, " ");
        put_node(w, node->children[node->count - 2]);
        put(w, ",");
    }
    if (node->arg != NJ_COUNT_OF) {
        put(w, " ");
        put_node(w, node->children[1]);
    }
    if (node->op == NJ_GROUP) {
        put_applied(w, " by ", node->children[NJ_AT_OUTER], 0);
        put_applied(w, " over ", node->children[NJ_AT_INNER], 0);
    }
}

static void put_subquery(writer *w, const nj_node *node)
{
    bool aggregates = node->op == NJ_AGGREGATE || node->op == NJ_GROUP;
    put_heading(w, node);
    put(w, " : { ");
    put_node(w, node->children[aggregates ? NJ_AT_BODY : 1]);
    put(w, " }");
    if (node->op == NJ_GROUP && node->children[NJ_AT_DOMAIN]->op == NJ_PROJECT) {
        put(w, " for ");
        put_node(w, node->children[NJ_AT_DOMAIN]);
    }
    for (uint32_t i = 0; nj_counts_shared(node) && i < node->children[NJ_AT_DOMAIN]->count; i++) {
        put(w, i ? " to " : " from ");
        put_node(w, node->children[NJ_AT_DOMAIN]->children[i]);
    }
}

static void put_rule_head(writer *w, const nj_node *rule)
{
    put(w, rule->traits & NJ_REMOVES ? "remove " : "");
    put_node(w, rule->children[0]);
    if (rule->op == NJ_SUBSUME) {
        put(w, " <= ");
        put_node(w, rule->children[1]);
    }
}

static void put_stratum_heading(writer *w, const nj_node *stratum)
{
    const nj_node *relations = stratum->children[0];
    put(w, stratum->traits & NJ_RECURSIVE ? "recursive stratum" : "stratum");
    for (uint32_t i = 0; i < relations->count; i++)
        PUT_FORMAT(w, "%s %s", i ? "," : "", w->program->relations.items[relations->children[i]->arg]->name);
}

static void put_op_name(writer *w, const nj_node *node)
{
    const nj_extensions *added = w->cx->host->extensions;
    if (nj_op_name(node->op))
        put(w, nj_op_name(node->op));
    else if (added)
        put(w, added->node_kinds[node->op - NJ_FIRST_USER_OP]);
    else
        PUT_FORMAT(w, "Op%d", (int)node->op - NJ_FIRST_USER_OP);
    for (unsigned i = 0; added && i < NJ_MAX_TRAITS; i++)
        if (node->traits & (uint32_t)NJ_FIRST_USER_TRAIT << i) PUT_FORMAT(w, "+%s", added->traits[i]);
}

static void put_node(writer *w, const nj_node *node)
{
    switch (node->op) {
    case NJ_VAR: put(w, nj_var_name(&w->program->algebra, node)); break;
    case NJ_CONST: put_constant(w, node); break;
    case NJ_ANY: put(w, "_"); break;
    case NJ_CALL: put_call(w, node); break;
    case NJ_PACK: put_children(w, node, 0, "[", ", ", "]"); break;
    case NJ_AUTOINC: put(w, "autoinc()"); break;
    case NJ_ORD: put_applied(w, "ord", node, 0); break;
    case NJ_ROUND: put(w, "recursive_iteration_cnt()"); break;
    case NJ_ATOM:
        put(w, version_read_by(node));
        put_applied(w, w->program->relations.items[node->arg]->name, node, 0);
        break;
    case NJ_COMPARE:
        put_node(w, node->children[0]);
        PUT_FORMAT(w, " %s ", nj_comparison_marks[node->arg]);
        put_node(w, node->children[1]);
        break;
    case NJ_LOGIC:
        if (node->arg == NJ_LOGIC_STEPS || node->arg == NJ_LOGIC_RECORD) {
            put_node(w, node->children[0]);
            put(w, " = ");
        }
        if (node->arg == NJ_LOGIC_RECORD)
            put_children(w, node, 1, "[", ", ", "]");
        else
            put_applied(w, nj_logic_name(w->cx, (nj_logic)node->arg), node, node->arg == NJ_LOGIC_STEPS);
        break;
    case NJ_NOT:
        put(w, "!");
        put_bracketed(w, node->children[0], node->children[0]->op != NJ_ATOM && node->children[0]->op != NJ_PROJECT);
        break;
    case NJ_AND:
    case NJ_OR: put_connective(w, node); break;
    case NJ_AGGREGATE:
    case NJ_PROJECT:
    case NJ_GROUP:
    case NJ_NUMBERING: put_subquery(w, node); break;
    case NJ_LIST: put_applied(w, "", node, 0); break;
    case NJ_RULE:
    case NJ_SUBSUME:
        put_rule_head(w, node);
        put_children(w, node, node->count - 1, " :- ", "", ".");
        break;
    case NJ_STRATUM:
        put_stratum_heading(w, node);
        if (node->count > 1) put_children(w, node, 1, ": ", " ", "");
        break;
    default: put_op_name(w, node); put_applied(w, "", node, 0);
    }
}

static void put_tree(writer *w, const nj_node *node, unsigned depth)
{
    uint32_t first = 0, end = node->count; /* the children that get lines of their own */
    PUT_FORMAT(w, "%*s", (int)(2 * depth), "");
    switch (node->op) {
    case NJ_STRATUM:
        put_stratum_heading(w, node);
        first = 1;
        break;
    case NJ_RULE:
    case NJ_SUBSUME:
        put_rule_head(w, node);
        put(w, " :-");
        first = end - 1;
        break;
    case NJ_AND: put(w, "join"); break;
    case NJ_OR: put(w, "union"); break;
    case NJ_LIST: put(w, "list"); break;
    case NJ_PROJECT:
    case NJ_NUMBERING:
        put_heading(w, node);
        first = 1;
        break;
    case NJ_AGGREGATE:
    case NJ_GROUP:
        put_heading(w, node);
        first = NJ_AT_BODY;
        end = first + 1 + (node->op == NJ_GROUP && node->children[NJ_AT_DOMAIN]->op == NJ_PROJECT);
        break;
    default:
        if (node->op > NJ_STRATUM) {
            put_op_name(w, node);
        } else if (node->op == NJ_NOT && node->children[0]->op > NJ_LOGIC) {
            put(w, "not");
        } else {
            put_node(w, node);
            end = 0;
        }
    }
    put(w, "\n");
    for (uint32_t i = first; i < end; i++) put_tree(w, node->children[i], depth + 1);
}

nj_status nj_print_line(nj_ctx *cx, const nj_program *program, const nj_node *node, nj_text *out)
{
    writer w = {cx, program, out, NJ_OK};
    put_node(&w, node);
    return w.status;
}

nj_status nj_print_tree(nj_ctx *cx, const nj_program *program, const nj_node *node, unsigned depth, nj_text *out)
{
    writer w = {cx, program, out, NJ_OK};
    put_tree(&w, node, depth);
    return w.status;
}

/* Runs the user's rewrite rules on a program, and checks what they leave as the program itself was checked. That every
 * variable is bound shows when it is planned. */
#include "datalog/forest.h"
#include "datalog/schema.h"
#include "plan/extensions.h"
#include "plan/rules/formula.h"

enum { MAX_DEPTH = 4 * NJ_MAX_NESTING };     /* a construct of the text may be several nodes */
enum { IN_HEAD = NJ_USE_WITH_AUTOINC << 1 }; /* beside the bits of nj_use */

typedef struct inspection {
    nj_loader *loader;
    const nj_node *rule;
    const nj_span *span;
} inspection;

static nj_status refuse(const inspection *in, const char *fault)
{
    return nj_fail_at(in->loader->cx, *in->span, "bad-rewrite", "the added rewrites left %s", fault);
}

/* Gives the node without its traits, which are all the user's, and notes the relations that it reads. */
static nj_status inspect(const inspection *in, unsigned depth, unsigned uses, const nj_node **node)
{
    nj_loader *loader = in->loader;
    nj_node shape = **node;
    if (depth > MAX_DEPTH) return refuse(in, "a rule that is nested too deep");
    if (shape.op >= NJ_FIRST_USER_OP) {
        refuse(in, "a node of an added kind");
        return nj_hint(loader->cx, "Add a rule that replaces every %s.",
                       nj_extensions_vocabulary(loader->cx).ops[shape.op - NJ_FIRST_USER_OP]);
    }
    const char *fault = nj_node_fault(loader->program, *node);
    if (fault) return refuse(in, fault);
    if (shape.op == NJ_AGGREGATE && uses & NJ_USE_NEGATED) return refuse(in, "an Aggregate under a Not");
    if (shape.op == NJ_AGGREGATE && shape.arg != NJ_MIN_OF && shape.arg != NJ_MAX_OF) uses |= NJ_USE_IN_AGGREGATE;
    if (shape.op == NJ_NOT) uses ^= NJ_USE_NEGATED;
    if (shape.op == NJ_ATOM && !(uses & IN_HEAD))
        NJ_TRY(NJ_PUSH(loader->cx, loader->dependencies,
                       (nj_dependency){(unsigned)in->rule->children[0]->arg, (unsigned)shape.arg, uses, in->span}));

    const nj_node **children = NJ_NEW_ARRAY(&loader->arena, const nj_node *, shape.count);
    if (!children) return NJ_NOMEM;
    for (uint32_t i = 0; i < shape.count; i++) {
        children[i] = (*node)->children[i];
        NJ_TRY(inspect(in, depth + 1, !depth && i + 1 < shape.count ? IN_HEAD : uses, &children[i]));
    }
    shape.traits = 0;
    return (*node = nj_node_like(&loader->program->algebra, &shape, children, shape.count)) ? NJ_OK : NJ_NOMEM;
}

static bool holds_autoinc(const nj_node *node, unsigned depth)
{
    bool holds = node->op == NJ_AUTOINC;
    for (uint32_t i = 0; !holds && depth < MAX_DEPTH && i < node->count; i++)
        holds = holds_autoinc(node->children[i], depth + 1);
    return holds;
}

static nj_status adopt(nj_loader *loader, const nj_node *node, unsigned depth)
{
    nj_program *program = loader->program;
    inspection in = {loader, node, &(nj_span){.file = loader->source ? loader->source->path : NULL}};
    NJ_TRY(nj_check_interrupt(loader->cx));
    if (node->op == NJ_LIST && depth < MAX_DEPTH) {
        for (uint32_t i = 0; i < node->count; i++) NJ_TRY(adopt(loader, node->children[i], depth + 1));
        return NJ_OK;
    }
    if (node->op != NJ_RULE && node->op != NJ_SUBSUME) return refuse(&in, "something other than a List of rules");
    in.span = &program->origins.items[node->arg].span;
    NJ_TRY(inspect(&in, 0, holds_autoinc(node, 0) ? NJ_USE_WITH_AUTOINC : 0, &node));
    if (program->relations.items[node->children[0]->arg]->is_imported)
        return refuse(&in, "a rule for a relation that is defined elsewhere");
    return NJ_ARENA_PUSH(&program->arena, program->rules, node);
}

nj_status nj_run_added_rewrites(nj_loader *loader)
{
    if (!nj_has_added_rewrites(loader->cx)) return NJ_OK;
    const nj_extensions *extensions = loader->cx->host->extensions;
    nj_program *program = loader->program;
    nj_forest forest = {.program = program, .trace = extensions->trace};
    const nj_node *written = nj_node_of(&program->algebra, NJ_LIST, 0, &program->rules), *rules = written;
    if (!written) return NJ_NOMEM;
    NJ_TRY(nj_rewrite_tree(&forest, extensions->passes.items, extensions->passes.count, &rules));
    if (rules == written) return NJ_OK;
    program->rules.count = loader->dependencies.count = 0;
    NJ_TRY(adopt(loader, rules, 0));
    return nj_check_dependencies(loader);
}

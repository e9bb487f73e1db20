/* Stores an equivalence relation as a partition: a row per member, not per pair. */
#include "plan/rules/graph.h"
#include "plan/rules/hidden.h"
#include "plan/rules/rules.h"

static const nj_node *member_of(nj_rewriter *w, int64_t partition, const nj_node *member, const nj_node *class)
{
    return NJ_MAKE(w, NJ_ATOM, partition, member, class);
}

/* `partitions` has, for each relation, 0 or the id of its partition. */
static const nj_node *read_partition(nj_rewriter *w, const nj_node *node, void *partitions)
{
    bool is_negated = node->op == NJ_NOT;
    const nj_node *atom = is_negated ? node->children[0] : node;
    if (atom->op > NJ_LOGIC) return NULL;
    int64_t partition = atom->op == NJ_ATOM ? ((const int64_t *)partitions)[atom->arg] : 0;
    if (!partition) return node;

    const nj_node *a = atom->children[0], *b = atom->children[1], *result = NULL;
    const nj_node *is_member = member_of(w, partition, a->op == NJ_ANY ? b : a, nj_any(NJ_ALGEBRA(w), a->kind));
    if (a->op == NJ_ANY || b->op == NJ_ANY || a == b) {
        result = is_negated ? NJ_MAKE(w, NJ_NOT, 0, is_member) : is_member;
    } else {
        const nj_node *class = nj_fresh(w, a->kind, "class"), *has_b = member_of(w, partition, b, class);
        result =
            NJ_MAKE(w, NJ_AND, 0, member_of(w, partition, a, class), is_negated ? NJ_MAKE(w, NJ_NOT, 0, has_b) : has_b);
        if (is_negated) result = NJ_MAKE(w, NJ_OR, 0, NJ_MAKE(w, NJ_NOT, 0, is_member), result);
    }
    w->out_of_memory |= !result;
    return result;
}

typedef struct grouping {
    const int64_t *partitions;
    const nj_graph *graph;
    const nj_component *component; /* of the rule; its partitions may hold a member in several classes */
} grouping;

/* `m = min v : { e(x, y), F }` is `p(x, c), m = min v : { p(y, c), F }`: one extreme for a class, not for each member.
 */
static const nj_node *group_by_class(nj_rewriter *w, const nj_node *node, void *user)
{
    const grouping *g = user;
    if (node->op != NJ_AGGREGATE || (node->arg != NJ_MIN_OF && node->arg != NJ_MAX_OF)) return NULL;
    if (nj_reads_component(g->graph, node, g->component)) return NULL;
    nj_nodes literals = nj_conjuncts(w, nj_body(node)), outer = nj_outer_vars(w, node);
    for (size_t i = 0; i < literals.count; i++) {
        const nj_node *atom = literals.items[i];
        int64_t partition = atom->op == NJ_ATOM ? g->partitions[atom->arg] : 0;
        for (int side = 0; partition && side < 2; side++) {
            const nj_node *member = atom->children[side];
            if (!nj_has(&outer, member)) continue;
            const nj_node *class = nj_fresh(w, member->kind, "class");
            nj_nodes inside = nj_without(w, &literals, atom), groups = nj_without(w, &outer, member);
            nj_add(w, &inside, member_of(w, partition, atom->children[!side], class));
            nj_add(w, &groups, class);
            const nj_node *shared =
                nj_with_child(w, nj_with_body(w, node, &inside), NJ_AT_OUTER, nj_make(w, NJ_LIST, 0, &groups));
            if (!nj_node_contains(shared, member))
                return NJ_MAKE(w, NJ_AND, 0, member_of(w, partition, member, class), shared);
        }
    }
    return NULL;
}

/* Declares the partition, and adds the rules that fill it with the given rows and write the relation out. */
static void add_partition(nj_rewriter *w, int64_t relation, int64_t *partitions, nj_nodes *rules)
{
    nj_decl *decl = w->program->relations.items[relation];
    int64_t partition = partitions[relation] = nj_hidden_twin(w, relation, "classes");
    int64_t origin = nj_origin_of_decl(w, decl, "eqrel");
    nj_decl *classes = w->program->relations.items[partition];
    classes->is_partition = true;
    classes->has_size_limit = decl->has_size_limit;
    classes->size_limit = decl->size_limit;
    decl->is_eqrel = false;
    decl->is_partitioned = true;
    if (nj_has_given_rows(decl)) nj_add(w, rules, nj_copy_rule(w, origin, partition, nj_move_given_rows(w, relation)));
    if (decl->outputs.count || decl->is_kept) {
        const nj_node *pair = nj_general_atom(w, relation);
        nj_add(w, rules, NJ_MAKE(w, NJ_RULE, origin, pair, nj_edit(w, pair, read_partition, partitions)));
    } else if (decl->prints_size) {
        decl->size_from_partition = (int)partition + 1;
    }
}

static nj_status partition_eqrels(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    nj_program *program = w->program;
    size_t count = program->relations.count;
    int64_t *partitions = NJ_NEW_ARRAY(w->scratch, int64_t, 3 * count); /* an eqrel adds up to two relations */
    if (!partitions) return NJ_NOMEM;
    nj_nodes rules = {0};
    for (size_t id = 0; id < count; id++)
        if (program->relations.items[id]->is_eqrel) add_partition(w, (int64_t)id, partitions, &rules);
    if (program->relations.count == count) return NJ_OK;
    nj_graph graph;
    NJ_TRY(nj_graph_build(w, bound[0], &graph));

    for (uint32_t i = 0; i < bound[0]->count; i++) {
        const nj_node *rule = bound[0]->children[i], *head = rule->children[0];
        if (partitions[head->arg] && rule->traits & NJ_REMOVES)
            return nj_fail_at(program->arena.cx, program->origins.items[rule->arg].span, "eqrel-subsumption",
                              "the equivalence relation \"%s\" cannot lose rows by subsumption",
                              nj_decl_of(w, head)->name);
        const nj_node *body =
            nj_edit(w, nj_body(rule), group_by_class, &(grouping){partitions, &graph, nj_component_of(&graph, rule)});
        if (partitions[head->arg]) rule = nj_with_child(w, rule, 0, nj_atom_in(w, head, partitions[head->arg]));
        nj_add(w, &rules, nj_with_child(w, rule, 1, nj_edit(w, body, read_partition, partitions)));
    }
    *out = nj_with_children(w, bound[0], &rules);
    return NJ_OK;
}

const nj_rewrite nj_partition_eqrels = {.name = "partition-eqrels",
                                        .reason = "two values are equivalent when they are in one class",
                                        .pattern = "(List)",
                                        .apply = partition_eqrels};

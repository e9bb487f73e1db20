/* In a live program, keeps the rows that were asserted apart from those that rules give. */
#include "plan/rules/hidden.h"
#include "plan/rules/rules.h"

static nj_status separate_assertions(nj_rewriter *w, const nj_node *const *bound, const nj_node **out)
{
    size_t count = w->program->relations.count;
    bool *has_rules = NJ_NEW_ARRAY(w->scratch, bool, count);
    if (!has_rules) return NJ_NOMEM;
    nj_nodes rules = nj_children(w, bound[0]);
    for (size_t i = 0; i < rules.count; i++) has_rules[rules.items[i]->children[0]->arg] = true;
    for (size_t id = 0; id < count; id++) {
        nj_decl *decl = w->program->relations.items[id];
        if (decl->is_hidden || decl->is_inline || decl->is_imported) continue;
        decl->is_kept = decl->is_asserted = true;
        if (!has_rules[id] && !decl->is_derived && !decl->is_eqrel && !decl->choice_domains.count &&
            !decl->lattice_columns.count)
            continue;
        decl->is_derived = true;
        int64_t twin = nj_hidden_twin(w, (int64_t)id, "asserted");
        nj_move_given_rows_to(w, (int64_t)id, twin);
        nj_add(w, &rules, nj_copy_rule(w, nj_origin_of_decl(w, decl, "asserted"), (int64_t)id, twin));
    }
    *out = nj_with_children(w, bound[0], &rules);
    return NJ_OK;
}

const nj_rewrite nj_separate_assertions = {.name = "separate-assertions",
                                           .reason = "a row that is deleted may still be derived",
                                           .pattern = "(List)",
                                           .apply = separate_assertions};

/* Hashes a stratum by the names of what it reads and calls, since ids and variables' names vary with the program. */
#include "live/strata.h"

#include "plan/extensions.h"
#include "plan/rules/formula.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct hasher {
    const nj_module *module;
    const nj_program *program;
    nj_ctx *cx;
    nj_nodes vars; /* of the rule, in order of appearance */
    uint64_t hash;
} hasher;

static void add_word(hasher *h, uint64_t word)
{
    h->hash = nj_mix(h->hash + word + 1);
}

static void add_text(hasher *h, const char *text)
{
    h->hash = XXH3_64bits_withSeed(text, strlen(text), h->hash);
}

static void add_function(hasher *h, int64_t function)
{
    if (function < NJ_FN_FIRST_FUNCTOR) {
        add_word(h, (uint64_t)function);
        return;
    }
    add_text(h, h->program->functors.items[function - NJ_FN_FIRST_FUNCTOR]->name);
    add_word(h, h->module->definition.functor_version);
}

static nj_status add_node(hasher *h, const nj_node *node)
{
    add_word(h, (uint64_t)node->op << 48 | (uint64_t)node->kind << 32 | node->traits);
    add_word(h, node->count);
    bool is_fold = node->op == NJ_GROUP && node->arg == NJ_FOLD;
    if (node->op == NJ_VAR) {
        if (!nj_has(&h->vars, node)) NJ_TRY(NJ_PUSH(h->cx, h->vars, node));
        add_word(h, (uint64_t)nj_nodes_find(&h->vars, node));
    } else if (node->op == NJ_ATOM) {
        add_text(h, h->module->tables[node->arg]->name);
    } else if (node->op == NJ_CONST && node->kind == NJ_SYMBOL) {
        size_t length = 0;
        const char *text = nj_symbol_text(h->program->values, node->arg, &length);
        h->hash = XXH3_64bits_withSeed(text, length, h->hash);
    } else if (node->op == NJ_CALL || is_fold) {
        add_function(h, is_fold ? node->children[node->count - 1]->arg : node->arg);
    } else if (node->op == NJ_LOGIC && node->arg >= NJ_LOGIC_FIRST_ADDED) {
        add_text(h, nj_logic_name(h->cx, (nj_logic)node->arg));
        add_word(h, h->module->definition.functor_version);
    } else if (node->op != NJ_RULE) {
        add_word(h, (uint64_t)node->arg);
    }
    for (uint32_t i = 0; i + is_fold < node->count; i++) NJ_TRY(add_node(h, node->children[i]));
    return NJ_OK;
}

static uint64_t hash_decl(hasher *h, int64_t id)
{
    const nj_decl *decl = h->program->relations.items[id];
    h->hash = (uint64_t)decl->is_partition << 2 | (uint64_t)(decl->closure > 0) << 1 | decl->has_size_limit;
    add_text(h, h->module->tables[id]->name);
    add_word(h, decl->size_limit);
    for (size_t i = 0; i < decl->choice_domains.count; i++) {
        const nj_column_set *domain = &decl->choice_domains.items[i];
        h->hash = XXH3_64bits_withSeed(domain->columns, domain->count * sizeof *domain->columns, h->hash);
    }
    for (size_t i = 0; i < decl->lattice_columns.count; i++) {
        add_word(h, decl->lattice_columns.items[i].column);
        add_function(h, decl->lattice_columns.items[i].least_upper_bound);
    }
    return h->hash;
}

nj_status nj_stratum_fingerprint(nj_ctx *cx, const nj_stratum *stratum, uint64_t *out)
{
    hasher h = {.module = stratum->module, .program = stratum->module->definition.rewriter->program, .cx = cx};
    const nj_node *ids = stratum->node->children[0];
    nj_status rc = NJ_OK;
    *out = nj_values_word_bits(h.program->values);
    for (uint32_t i = 0; i < ids->count; i++) *out += hash_decl(&h, ids->children[i]->arg);
    for (uint32_t i = 1; i < stratum->node->count && rc == NJ_OK; i++) {
        h.hash = h.vars.count = 0;
        rc = add_node(&h, stratum->node->children[i]);
        *out += h.hash;
    }
    *out |= 1;
    nj_free(cx, h.vars.items);
    return rc;
}

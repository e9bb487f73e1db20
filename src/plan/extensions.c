#include "plan/extensions.h"

nj_extensions *nj_extensions_open(nj_ctx *cx)
{
    if (cx->host->extensions) return cx->host->extensions;
    nj_extensions *extensions = nj_alloc_zeroed(cx, 1, sizeof *extensions);
    if (extensions) extensions->arena.cx = cx;
    return cx->host->extensions = extensions;
}

void nj_extensions_free(nj_ctx *cx)
{
    if (cx->host->extensions) nj_arena_clear(&cx->host->extensions->arena);
    nj_free(cx, cx->host->extensions);
    cx->host->extensions = NULL;
}

nj_vocabulary nj_extensions_vocabulary(const nj_ctx *cx)
{
    const nj_extensions *extensions = cx->host->extensions;
    return extensions ? (nj_vocabulary){extensions->node_kinds, extensions->traits} : (nj_vocabulary){0};
}

const nj_user_function *nj_added_function(const nj_ctx *cx, const char *name)
{
    const nj_extensions *extensions = cx->host->extensions;
    for (size_t i = 0; extensions && i < extensions->functions.count; i++)
        if (!strcmp(extensions->functions.items[i]->name, name)) return extensions->functions.items[i];
    return NULL;
}

static uint64_t mix_in(uint64_t hash, const char *name, uint64_t version)
{
    while (*name) hash = nj_mix(hash + (unsigned char)*name++);
    return nj_mix(hash ^ version);
}

uint64_t nj_extensions_version(const nj_ctx *cx)
{
    const nj_extensions *extensions = cx->host->extensions;
    uint64_t hash = 0;
    for (size_t i = 0; extensions && i < extensions->functions.count; i++)
        hash = mix_in(hash, extensions->functions.items[i]->name, extensions->functions.items[i]->version);
    for (size_t i = 0; extensions && i < extensions->relations.count; i++)
        hash = mix_in(hash, extensions->relations.items[i]->name, extensions->relations.items[i]->version);
    return hash;
}

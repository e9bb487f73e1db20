/* The names and strings of a program, interned so that equal means the same pointer. A name holds its own meanings. */
#ifndef NJ_DATALOG_NAMES_H
#define NJ_DATALOG_NAMES_H

#include "base/arena.h"
#include "base/key.h"

typedef enum nj_namespace {
    NJ_AS_RELATION,
    NJ_AS_TYPE,
    NJ_AS_BRANCH,
    NJ_AS_FUNCTOR,
    NJ_AS_COMPONENT, /* or instance, outside all components */
    NJ_AS_VARIABLE,  /* while a rule is being resolved */
    NJ_NAMESPACE_COUNT
} nj_namespace;

typedef struct nj_name {
    void *meanings[NJ_NAMESPACE_COUNT];
    nj_key symbol; /* once a string constant is interned */
    size_t length;
    uint32_t hash;
    bool is_reserved, is_symbol;
    char text[];
} nj_name;

/* Ready once `arena`, where the names live, is set and the rest is zero. */
typedef struct nj_name_table {
    nj_arena *arena;
    nj_name **slots;
    size_t slot_count, count;
    const struct nj_name_table *base; /* NULL, or a table with no base of its own, whose names this one has too */
} nj_name_table;

void nj_name_table_clear(nj_name_table *names);

/* The name `prefix.text`, or `text` if there is no prefix. NULL on failure. */
NJ_MUST_USE nj_name *nj_name_intern(nj_name_table *names, const nj_name *prefix, const char *text, size_t length);

/* The same, but NULL if it does not exist. */
nj_name *nj_name_find(const nj_name_table *names, const nj_name *prefix, const char *text, size_t length);

/* Keeps the candidate most like a misspelt word. Ready once `word` is set and the rest is zero. */
typedef struct nj_suggestion {
    const char *word, *best;
    size_t distance;
} nj_suggestion;

void nj_suggestion_offer(nj_suggestion *suggestion, const char *candidate);
void nj_suggestion_offer_names(nj_suggestion *suggestion, const nj_name_table *names, nj_namespace space);

/* Gives the failure just recorded the best candidate as its hint, or else `otherwise`, and returns its status. */
nj_status nj_suggest(nj_ctx *cx, const nj_suggestion *suggestion, const char *otherwise);

#endif

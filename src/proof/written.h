/* A program's rules as their author wrote them, by relation, beside the tables that hold what they derive. */
#ifndef NJ_PROOF_WRITTEN_H
#define NJ_PROOF_WRITTEN_H

#include "live/live.h"

typedef enum nj_rule_sort { NJ_BASE_RULE, NJ_RECURSIVE_RULE, NJ_TRANSITIVE_RULE } nj_rule_sort;

typedef struct nj_written_rule {
    const nj_node *node;
    nj_rule_sort sort;
    nj_origin origin;
    /* NULL, or atoms of the head's relation that must also follow from its rules without a guide. A closure then grows
     * one edge at a time, which proves the same rows with far fewer ways to try. */
    const nj_node *guide;
} nj_written_rule;

typedef struct nj_chapter {
    const nj_decl *decl;
    nj_table *rows;                /* NULL if it is inline */
    nj_table *asserted;            /* NULL if it has none */
    NJ_VEC(nj_written_rule) rules; /* in order of sort */
    uint32_t recursion;            /* shared by relations that depend on each other */
} nj_chapter;

typedef struct nj_written_program {
    const nj_program *program;
    nj_live *live;
    nj_libraries *libraries;
    nj_arena arena;
    nj_algebra algebra;   /* for nodes that are not the program's */
    nj_chapter *chapters; /* by relation */
} nj_written_program;

/* The first three members are set and the rest is zero. It may not move afterwards, and is cleared even on failure. */
NJ_MUST_USE nj_status nj_written_program_read(nj_ctx *cx, nj_written_program *book);
void nj_written_program_clear(nj_written_program *book);

#endif

/* A rulebook is a Datalog module of a live database: a program that is built from the kept sources. Most often there
 * is one. In a large program, later sources may make others, as layers over it; see datalog/layers.h. Each layer is at
 * least twice as large as the next, so that there are few and a source is built again only a few times. */
#ifndef NJ_API_DATALOG_RULEBOOK_H
#define NJ_API_DATALOG_RULEBOOK_H

#include "api/database.h"
#include "datalog/module.h"

typedef struct nj_rulebook_relation {
    nj_shape shape;
    const nj_relation_info *info;
    bool has_had_rows;  /* so that it stays, though no rule mentions it */
    uint64_t filled_in; /* the transaction that made it so, or 0 if that came before the module */
} nj_rulebook_relation;

/* Held by the database, by the tables while it defines them, and by the cursors that use its shapes. */
typedef struct nj_rulebook {
    nj_shared shared;
    struct nj_rulebook *below, *lowest; /* the first is held, or NULL; the second may be itself */
    unsigned layer;                     /* from 0 */
    nj_rules_id last_id_below;          /* its own sources have higher ids */
    size_t size_bytes;                  /* of those, with a little for each relation */
    nj_program program;
    nj_schema schema;
    nj_rewriter rewriter;
    nj_libraries *libraries;         /* the database's */
    nj_rulebook_relation *relations; /* by id, as many as the schema has */
    nj_rule_profile *profile;        /* NULL, or by origin */
    size_t first_rule;               /* how many the layers below have */
    size_t rule_count;               /* the origins that were written; planning adds others */
} nj_rulebook;

/* How a module is to differ from the database's present one. */
typedef struct nj_revision {
    const nj_datalog_source *added; /* or NULL */
    const nj_load_options *options; /* of that */
    bool needs_declarations;
    const nj_rule_source *dropped;    /* or NULL */
    bool drops_rows;                  /* every asserted row is to be deleted, and so holds no type in place */
    bool may_layer;                   /* so that the result need not hold all the rules */
    bool keeps_types;                 /* of the relations without rows too */
    const nj_known_relation *retyped; /* relations without rows that are to be so */
    size_t retyped_count;
} nj_revision;

/* Reads and checks the sources, gives the warnings of the added one, and changes nothing. `*out` has one holder, even
 * after a failure, unless it is NULL. */
NJ_MUST_USE nj_status nj_rulebook_build(nj_db *db, const nj_revision *revision, nj_rulebook **out);

/* Finds the asserted rows whose relation has other columns in the module, and refuses them or deletes them. */
NJ_MUST_USE nj_status nj_rulebook_fit_rows(nj_db *db, const nj_rulebook *module, bool may_delete);

/* Stages the module in place of the present layers above its `below`. A failure stages nothing. */
NJ_MUST_USE nj_status nj_rulebook_define(nj_db *db, nj_rulebook *module);

/* Builds and defines, for a revision that adds no source. */
NJ_MUST_USE nj_status nj_rulebook_revise(nj_db *db, const nj_revision *revision);

void nj_rulebook_release(nj_db *db, nj_rulebook *module); /* does nothing with NULL */

/* Gives the tables of all its layers their shapes. */
void nj_rulebook_attach(nj_db *db, nj_rulebook *module);

static inline const nj_relation_info *nj_rulebook_info(const nj_rulebook *module, size_t id)
{
    return module->schema.loader.relations.items[id];
}

static inline size_t nj_rulebook_relation_count(const nj_rulebook *module)
{
    return module->schema.loader.relations.count;
}

/* Looks through all its layers. NULL for another language's table, as for an unknown name. */
nj_rulebook_relation *nj_rulebook_find(const nj_rulebook *module, const char *name);

/* The relation whose shape this is, or NULL if it is another language's. */
nj_rulebook_relation *nj_rulebook_relation_of(const nj_shape *shape);

/* NULL for a view, and for another language's or layer's table. */
nj_table *nj_rulebook_table(const nj_db *db, const nj_relation_info *relation);

/* Whether the table is empty, and its first rows may still change its types. */
bool nj_awaits_types(nj_table *table);

/* Notes that rows are being asserted in the table, if it is Datalog's. */
void nj_rulebook_note_rows(const nj_db *db, const nj_table *table);

/* Takes back what was noted in this transaction. */
void nj_rulebook_forget_rows(const nj_db *db);

/* How the database's files are read and written, in the working directory. */
nj_io nj_db_io(const nj_db *db);

/* A text in memory, for the front end. Fails unless the language is one of Datalog's. */
NJ_MUST_USE nj_status nj_text_source(nj_db *db, nj_language language, const char *name, const char *text,
                                     nj_datalog_source *out);

/* The same for the arguments of a call that takes rules: a file, or else a text. */
NJ_MUST_USE nj_status nj_describe_source(nj_db *db, const char *path, const char *text, const nj_rule_options *options,
                                         nj_datalog_source *out);

/* Fails with NJ_INVALID, and stages nothing, unless the text is only rows. */
NJ_MUST_USE nj_status nj_db_change_facts(nj_db *db, const nj_datalog_source *source, nj_edit_kind kind);

/* nj_add_rules and nj_write_outputs, inside a frame. `id` may not be NULL, and is left alone if nothing is kept. */
NJ_MUST_USE nj_status nj_db_add_rules(nj_db *db, const nj_datalog_source *source, const nj_rule_options *options,
                                      nj_rules_id *id);
NJ_MUST_USE nj_status nj_db_write_outputs(nj_db *db, const char *output_directory);

/* nj_prepare, inside a frame. */
NJ_MUST_USE nj_status nj_datalog_prepare(nj_db *db, nj_language language, const char *text, nj_query **out);

/* The rows of a view that match a pattern, which may be NULL. */
NJ_MUST_USE nj_status nj_select_view(nj_db *db, const nj_rulebook_relation *view, const nj_datum *pattern,
                                     nj_cursor **out);

#endif

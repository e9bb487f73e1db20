/* The texts that a live database's rules came from. The Datalog among them is built into rulebooks, the modules
 * named "datalog", whenever they change. Facts are not kept here: they are asserted rows. */
#ifndef NJ_API_DATALOG_SOURCES_H
#define NJ_API_DATALOG_SOURCES_H

#include "base/arena.h"
#include "value/function.h"

typedef struct nj_rule_source {
    nj_rules_id id;
    nj_language language; /* NJ_SQL is only carried: kept, listed, rolled back and saved */
    const char *name, *text;
    nj_slice journal; /* the front end's, which stands in for every file and the preprocessor; for SQL the text */
    uint32_t lines_before;
    bool is_legacy;
    nj_strings library_directories, libraries;
    nj_arena arena;
    unsigned holder_count; /* the lists that it is in */
} nj_rule_source;

typedef NJ_VEC(nj_rule_source *) nj_source_list;

typedef struct nj_sources {
    nj_source_list list;        /* in order of adding, as this transaction sees it */
    struct nj_rulebook *module; /* the highest layer */
    bool have_changed;          /* in this transaction, so that a log must hold nj_sources_save */
    bool is_stale;              /* the module is to be built again */
    nj_rules_id last_id;
    uint64_t ended_count; /* of transactions */

    /* What a rollback returns to, once this transaction may have changed them. */
    nj_source_list committed_list; /* has room for them all, but is filled only when one is removed */
    size_t committed_count;
    struct nj_rulebook *committed_module;

    /* The inferred types that came with restored sources, until the module is built from them. */
    bool is_restored;
    const struct nj_known_relation *restored;
    size_t restored_count;
    nj_arena restored_arena;

    NJ_VEC(nj_libraries *) libraries; /* closed last of all, after the pool */
} nj_sources;

/* The first makes an empty module. */
NJ_MUST_USE nj_status nj_sources_open(nj_db *db);
void nj_sources_close(nj_db *db);

void nj_sources_commit(nj_db *db);
void nj_sources_roll_back(nj_db *db);

NJ_MUST_USE nj_status nj_sources_find(nj_db *db, nj_rules_id id, bool is_foreign, const nj_rule_source **out);

/* Makes a source that is in no list yet, and is to be appended or released. Releasing NULL does nothing. */
NJ_MUST_USE nj_status nj_source_copy(nj_db *db, const nj_rule_source *model, nj_rule_source **out);
void nj_source_release(nj_db *db, nj_rule_source *source);

/* After the first, the others cannot fail; it makes room to append once. */
NJ_MUST_USE nj_status nj_sources_will_change(nj_db *db);
nj_rules_id nj_sources_append(nj_db *db, nj_rule_source *source);
void nj_sources_remove(nj_db *db, const nj_rule_source *source);
void nj_sources_set_module(nj_db *db, struct nj_rulebook *module);

/* Drops every source, and leaves the module stale. */
NJ_MUST_USE nj_status nj_sources_empty(nj_db *db);

/* For another language, inside a write frame. The first copies `text`. */
NJ_MUST_USE nj_status nj_sources_add_foreign(nj_db *db, nj_language language, const char *text, nj_rules_id *id);
NJ_MUST_USE nj_status nj_sources_drop_foreign(nj_db *db, nj_rules_id id);

/* Appends all that is needed to build the rules again without any file: the sources, their options, and the types that
 * were inferred. */
NJ_MUST_USE nj_status nj_sources_save(nj_db *db, nj_text *out);

/* Inside a write frame: replaces every source with the saved ones. Asserts nothing and defines nothing, so that tables
 * can be restored and other modules defined first. */
NJ_MUST_USE nj_status nj_sources_restore(nj_db *db, const char *bytes, size_t length);

/* Defines the module if the sources have changed since it was last defined; nj_db_apply and nj_db_find call it. */
NJ_MUST_USE nj_status nj_sources_define(nj_db *db);

#endif

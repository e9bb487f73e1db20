/* The texts that a live database's rules came from. All the Datalog among them is one module, "datalog", which is built
 * again from them whenever they change. Facts are not kept here: they are asserted rows. */
#ifndef NJ_API_SOURCES_H
#define NJ_API_SOURCES_H

#include "base/text.h"

typedef struct nj_rule_source {
    nj_rules_id id;
    nj_language language; /* NJ_SQL is only carried: kept, listed, rolled back and saved */
    const char *name, *text;
} nj_rule_source;

typedef struct nj_sources {
    NJ_VEC(nj_rule_source *) list; /* in order of adding, as this transaction sees it */
    bool have_changed;             /* in this transaction, so that a log must hold nj_sources_save */
} nj_sources;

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

/* Has the module built again, because something that it uses has changed: a user's function, or an imported table. */
void nj_sources_invalidate(nj_db *db);

#endif

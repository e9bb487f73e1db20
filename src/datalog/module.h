/* The front end of a live database. Several texts make one program, in which relations need no declarations. What their
 * names mean is kept, as a schema, so that facts and queries can be read later without reading the rules again. */
#ifndef NJ_DATALOG_MODULE_H
#define NJ_DATALOG_MODULE_H

#include "datalog/schema.h"

/* A relation that the database has already. It counts only if no text declares it. */
typedef struct nj_known_relation {
    const char *name;
    unsigned arity;
    const char *const *type_names; /* NULL, or by column the type that it must keep or NULL */
    bool is_kept;                  /* even if no text mentions it */
} nj_known_relation;

/* A table that another language defines. Rules name its columns, which are some of its fields. */
typedef struct nj_import {
    const nj_field *fields;
    unsigned arity, column_count;
    nj_foreign_column columns[NJ_MAX_ARITY];
} nj_import;

/* Returns whether there is such a table. */
typedef bool nj_importer(void *user, const char *name, nj_import *out);

typedef struct nj_datalog_module {
    const nj_datalog_source *sources;
    size_t source_count;
    bool adds_last;          /* the last source is new: its facts are to be asserted, and its inputs read */
    bool needs_declarations; /* of it */
    const nj_known_relation *known;
    size_t known_count;
    const struct nj_schema *below; /* NULL, or see layers.h; it must outlive this one */
    nj_importer *import;
    bool (*has_had_rows)(void *user, const char *name); /* of a relation below */
    void *user;
} nj_datalog_module;

/* Its relations have the program's ids, and decls of their own that planning leaves alone. Those hold the new facts and
 * inputs; the program's hold none. */
typedef struct nj_schema {
    nj_loader loader;
    nj_datalog_module module; /* only the functions and their user are kept */
    bool adds_only_rows;      /* the new source need not be kept */
} nj_schema;

/* Fills in a program fresh from nj_program_init, and a zeroed schema, which must be cleared first and may not move. */
NJ_MUST_USE nj_status nj_schema_load(nj_ctx *cx, nj_schema *schema, nj_program *program,
                                     const nj_datalog_module *module);
void nj_schema_clear(nj_schema *schema);

/* In this layer alone. */
nj_relation_info *nj_schema_find(const nj_schema *schema, const char *name);

static inline bool nj_is_undeclared(const nj_relation_info *relation)
{
    return relation->possible_kinds && !relation->is_outlined && !relation->decl->is_imported;
}

/* Takes the facts that were asserted out of the new source's journal, where that is easy, and moves no other token. */
void nj_schema_strip_facts(const nj_schema *schema, nj_text *journal);

/* A loader for one more text, which knows the lowest layer's names and the relations of all. One at a time. */
void nj_overlay_init(nj_loader *overlay, const nj_schema *schema, nj_program *program);
void nj_overlay_clear(nj_loader *overlay);

typedef nj_status nj_fact_reader(void *user, const nj_relation_info *relation, const nj_key *row);

/* Shows `read` each fact of the text. Fails at the first statement that is not a row of one of the schema's relations.
 */
NJ_MUST_USE nj_status nj_schema_read_facts(const nj_schema *schema, const nj_datalog_source *source,
                                           nj_fact_reader *read, void *user);

typedef struct nj_lowered_query {
    unsigned result;     /* the relation of its answers */
    unsigned parameters; /* an inline relation with a column for each, still without its one rule */
    const nj_node *atom; /* NULL, or the one atom over a table of Datalog's that is all it reads */
    const nj_node *parameter_atom;
} nj_lowered_query;

typedef struct nj_query_request {
    const nj_datalog_source *source;
    /* Without a source: the whole rows of a relation, with a parameter for each column that `is_given`. */
    const nj_relation_info *relation;
    const bool *is_given;
    /* For the first parameters, the nj_kinds bit to choose where the query allows several. */
    const unsigned *preferred_kinds;
    size_t preferred_count;
} nj_query_request;

/* Fills in a program fresh from nj_program_init, which imports the schema's tables and must not outlive its program. */
NJ_MUST_USE nj_status nj_schema_lower_query(const nj_schema *schema, nj_program *program,
                                            const nj_query_request *request, nj_lowered_query *out);

NJ_MUST_USE nj_status nj_query_bind(nj_program *program, const nj_lowered_query *query, const nj_key *parameters);

/* Scans a text without parsing it. The first is false if it has anything but facts; true proves nothing. */
bool nj_may_be_only_facts(const char *text, bool is_datatoad);
size_t nj_first_statement_length(const char *text, bool is_datatoad);
bool nj_is_word(const char *name); /* in either dialect */

#endif

/* What the stages of one load share, and the stages in the order they run. */
#ifndef NJ_DATALOG_LOADER_H
#define NJ_DATALOG_LOADER_H

#include "datalog/datalog.h"
#include "datalog/syntax.h"

/* Where a statement stands: in one instance, and in one of the components that the instance inherits from. */
typedef struct nj_scope {
    const nj_name *prefix;        /* the instance's qualified name; NULL outside all components */
    const struct nj_scope *outer; /* where the instance was made */
    const struct nj_scope *heir;  /* the scope of the component that inherits this one */
    const struct nj_component_info *component;
    nj_name **arguments; /* one per type parameter */
    bool is_old;         /* an earlier load has asserted its facts and read its inputs */
} nj_scope;

typedef struct nj_statement {
    const nj_syntax *syntax;
    const nj_scope *scope;
} nj_statement;

typedef struct nj_loader {
    nj_ctx *cx;
    nj_program *program;
    const nj_datalog_source *source;        /* the one being read */
    const struct nj_datalog_module *module; /* NULL for a batch run */
    const struct nj_loader *below;          /* NULL, or the highest of the layers that it may borrow from */
    nj_arena arena;                         /* for what ends with the load */
    nj_name_table names;
    bool is_legacy, has_lattices;
    bool is_old;          /* the statement at hand */
    bool is_inferring;    /* some columns have no type yet */
    bool has_learnt_type; /* of such a column, that it holds a record type or ADT */
    size_t old_count;     /* of the statements outside components, the first so many are old */
    size_t replayed_bytes;
    const char *main_text;     /* of the last source; NULL if it was preprocessed */
    size_t base_functor_count; /* in an overlay, those that are the schema's */
    size_t first_new_origin;   /* of the rules outside components */
    NJ_VEC(nj_name *) symbols; /* string constants, in order of first appearance */
    NJ_VEC(nj_statement) statements;
    NJ_VEC(struct nj_datatype *) types;
    size_t set_words;                            /* the size of a type's `set`; 0 if there are no subtypes */
    NJ_VEC(struct nj_relation_info *) relations; /* by id */
    NJ_VEC(struct nj_dependency) dependencies;
    NJ_VEC(const nj_syntax *) asserted; /* in a module, the new facts outside components that have become rows */
    NJ_VEC(nj_statement) inline_rules;  /* in a module, those with an inline head */
    unsigned search_count;              /* for names like those that nothing defines */
} nj_loader;

/* The loader may not move afterwards. */
void nj_load_begin(nj_loader *loader, nj_ctx *cx, nj_program *program);
void nj_load_end(nj_loader *loader);

/* Passes the failure just recorded on as a warning instead. */
void nj_loader_warn(nj_loader *loader);

/* Gives the failure just recorded the hint for its code, unless it has one. */
void nj_add_usual_hint(nj_ctx *cx);

/* Marks the keywords of Soufflé's dialect. A module does so once, for all its sources. */
NJ_MUST_USE nj_status nj_reserve_words(nj_loader *loader);

/* Each gives the LIST of the source's statements. The first chooses between the others. */
NJ_MUST_USE nj_status nj_parse_source(nj_loader *loader, const nj_datalog_source *source, const nj_syntax **out);
NJ_MUST_USE nj_status nj_parse_souffle(nj_loader *loader, const nj_syntax **out);
NJ_MUST_USE nj_status nj_parse_datatoad(nj_loader *loader, const nj_syntax **out);

/* Gives the LIST of a query's parameters, as VARIABLEs, and then its body. */
NJ_MUST_USE nj_status nj_parse_query(nj_loader *loader, const nj_syntax **out);

NJ_MUST_USE nj_status nj_intern_symbols(nj_loader *loader);

/* All the stages that follow, in order. */
NJ_MUST_USE nj_status nj_load_statements(nj_loader *loader, const nj_syntax *statements);

/* Fills `statements` with those outside components, then those of every instance. */
NJ_MUST_USE nj_status nj_instantiate(nj_loader *loader, const nj_syntax *statements);

NJ_MUST_USE nj_status nj_declare_types(nj_loader *loader);
NJ_MUST_USE nj_status nj_declare_functors(nj_loader *loader);  /* with the functions that the user added */
NJ_MUST_USE nj_status nj_declare_relations(nj_loader *loader); /* with lattices */
NJ_MUST_USE nj_status nj_imply_relations(nj_loader *loader);   /* those of a module that have no full declaration */
NJ_MUST_USE nj_status nj_apply_directives(nj_loader *loader);
NJ_MUST_USE nj_status nj_learn_columns(nj_loader *loader); /* of implied relations, from the rules */
NJ_MUST_USE nj_status nj_settle_columns(nj_loader *loader);
NJ_MUST_USE nj_status nj_lower_rules(nj_loader *loader);
NJ_MUST_USE nj_status nj_check_dependencies(nj_loader *loader);
NJ_MUST_USE nj_status nj_run_added_rewrites(nj_loader *loader); /* the user's, and checks what they leave */
NJ_MUST_USE nj_status nj_warn_of_undefined(nj_loader *loader);

/* Declares the tables of other languages that a rule reads. */
NJ_MUST_USE nj_status nj_import_relations(nj_loader *loader, nj_statement statement);

#define NJ_UNKNOWN_RELATION_HINT "Add a declaration, a rule or a fact that names it."

/* Names in scopes. Each takes the name, and the place for an error, from `mention`. */

/* Gives the name, qualified by the scope's instance, a meaning. `*text` is then that name in the program's arena. */
NJ_MUST_USE nj_status nj_define(nj_loader *loader, const nj_scope *scope, nj_namespace space, const nj_syntax *mention,
                                void *meaning, const char **text);

/* The meaning in the innermost instance that has one, or NULL. The second records that as a failure. */
void *nj_meaning_of(const nj_loader *loader, const nj_scope *scope, nj_namespace space, const nj_syntax *mention);
NJ_MUST_USE void *nj_look_up(nj_loader *loader, const nj_scope *scope, nj_namespace space, const nj_syntax *mention);

/* Offers every name that has such a meaning, in the layers below too. */
void nj_offer_meanings(const nj_loader *loader, nj_namespace space, nj_suggestion *suggestion);

/* Whether an heir of the scope's component replaces its rules for this head. */
bool nj_is_overridden(const nj_scope *scope, const nj_name *relation);

#endif

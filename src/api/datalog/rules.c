/* Adds and drops the Datalog of a live database.
 */
#include "api/destination.h"

#include "api/files.h"
#include "plan/planner.h"
#include "plan/print.h"

nj_status nj_text_source(nj_db *db, nj_language language, const char *name, const char *text, nj_datalog_source *out)
{
    *out = (nj_datalog_source){
        .path = name, .text = text, .text_bytes = text ? strlen(text) : 0, .is_datatoad = language == NJ_DATATOAD};
    if (language == NJ_SOUFFLE || language == NJ_DATATOAD) return NJ_OK;
    return nj_fail(&db->cx, NJ_INVALID, "misuse", "this call takes only Datalog");
}

nj_status nj_describe_source(nj_db *db, const char *path, const char *text, const nj_rule_options *options,
                             nj_datalog_source *out)
{
    if (!path && !text) return nj_fail(&db->cx, NJ_INVALID, "misuse", "the rules are NULL");
    const char *name = path ? path : options->name ? options->name : "rules";
    NJ_TRY(nj_text_source(db, options->language, name, text, out));
    out->lines_before = options->first_line ? (uint32_t)(options->first_line - 1) : 0;
    nj_apply_load_options(out, &options->load);
    return NJ_OK;
}

typedef struct addition {
    nj_db *db;
    const nj_rule_options *options;
    nj_datalog_source source;
    nj_revision revision;
    nj_text journal;
    nj_arena arena;
    nj_rulebook *module;
    nj_rule_source *kept;
} addition;

static void clear_addition(addition *a)
{
    NJ_VEC_CLEAR(&a->db->cx, a->journal);
    nj_arena_clear(&a->arena);
    nj_rulebook_release(a->db, a->module);
    nj_source_release(a->db, a->kept);
}

static nj_status build(addition *a, bool may_layer)
{
    nj_db *db = a->db;
    a->source.journal = &a->journal;
    a->revision = (nj_revision){.added = &a->source,
                                .options = &a->options->load,
                                .needs_declarations = a->options->needs_declarations,
                                .drops_rows = a->options->replaces_facts,
                                .may_layer = may_layer};
    if (a->options->replaces) NJ_TRY(nj_sources_find(db, a->options->replaces, false, &a->revision.dropped));
    NJ_TRY(nj_db_apply(db)); /* to see which relations have rows */

    return nj_rulebook_build(db, &a->revision, &a->module);
}

static nj_io input_io(const addition *a)
{
    const nj_program *program = &a->module->program;
    nj_io io = nj_db_io(a->db);
    io.fact_directory = a->options->fact_directory ? a->options->fact_directory : nj_pragma(program, "fact-dir", ".");
    if (nj_pragma(program, "no-warn", NULL)) io.warn = NULL;
    return io;
}

/* Builds the module again, from the journal, if the inputs of undeclared relations need other types. */
static nj_status fit_inputs(addition *a)
{
    nj_db *db = a->db;
    const nj_io io = input_io(a);
    NJ_VEC(nj_known_relation) retyped = {0};
    for (size_t id = 0; id < nj_rulebook_relation_count(a->module); id++) {
        const nj_relation_info *relation = nj_rulebook_info(a->module, id);
        nj_known_relation known = {0};
        NJ_TRY(nj_check_decl_directives(&db->cx, &io, relation->decl));
        if (relation->possible_kinds && relation->decl->inputs.count)
            NJ_TRY(nj_read_or_retype(db, &a->arena, &io, relation, relation->decl, &known));
        if (known.name) NJ_TRY(NJ_ARENA_PUSH(&a->arena, retyped, known));
    }
    if (!retyped.count) return NJ_OK;
    a->source.replay = a->journal.items;
    a->source.replay_bytes = a->journal.count;
    a->source.journal = NULL;

    a->revision.retyped = retyped.items;
    a->revision.retyped_count = retyped.count;
    nj_rulebook_release(db, a->module);
    return nj_rulebook_build(db, &a->revision, &a->module);
}

static nj_status read_inputs(addition *a)
{
    NJ_TRY(fit_inputs(a));
    const nj_io io = input_io(a);
    for (size_t id = 0; id < nj_rulebook_relation_count(a->module); id++)
        NJ_TRY(nj_decl_read_inputs(&a->db->cx, &io, nj_rulebook_info(a->module, id)->decl));
    return NJ_OK;
}

static nj_status keep_source(addition *a)
{
    if (a->module->schema.adds_only_rows) return NJ_OK;
    nj_schema_strip_facts(&a->module->schema, &a->journal);
    const nj_rule_source model = {.language = nj_is_datatoad(&a->source) ? NJ_DATATOAD : NJ_SOUFFLE,
                                  .name = a->source.path,
                                  .journal = {a->journal.items, a->journal.count},
                                  .lines_before = a->source.lines_before,
                                  .is_legacy = a->source.legacy,
                                  .library_directories = a->options->load.library_directories,
                                  .libraries = a->options->load.libraries};
    return nj_source_copy(a->db, &model, &a->kept);
}

static nj_status assert_rows(addition *a)
{
    for (size_t id = 0; id < nj_rulebook_relation_count(a->module); id++) {
        const nj_relation_info *relation = nj_rulebook_info(a->module, id);
        uint64_t fact_count = relation->decl->facts.count;
        NJ_TRY(nj_team_sum(&a->db->cx, a->db->options.team, &fact_count, 1));
        if (!fact_count && !a->revision.drops_rows) continue;
        nj_table *table = nj_rulebook_table(a->db, relation);
        nj_change change = a->revision.drops_rows ? NJ_REPLACE_ROWS : NJ_INSERT_ROWS;
        if (table) NJ_TRY(nj_db_stage(a->db, table, change, &relation->decl->facts));
    }
    return NJ_OK;
}

/* All that can be refused comes before the module is defined. */
static nj_status add(addition *a, nj_rules_id *id)
{
    NJ_TRY(build(a, true));
    NJ_TRY(read_inputs(a));
    NJ_TRY(keep_source(a));
    if (a->kept) a->module->size_bytes += a->kept->journal.length;
    if (a->revision.drops_rows) NJ_TRY(nj_rulebook_fit_rows(a->db, a->module, true));
    NJ_TRY(nj_rulebook_define(a->db, a->module));
    if (a->revision.dropped) nj_sources_remove(a->db, a->revision.dropped);
    if (a->kept) *id = nj_sources_append(a->db, a->kept);
    a->kept = NULL;
    return assert_rows(a);
}

static nj_status add_rules(nj_db *db, const char *path, const char *text, const nj_rule_options *options,
                           nj_rules_id *id)
{
    nj_datalog_source source;
    NJ_TRY(nj_describe_source(db, path, text, options, &source));
    if (text && !options->replaces && !options->replaces_facts && !source.macro_count && !source.preprocessor &&
        nj_may_be_only_facts(text, nj_is_datatoad(&source))) {
        NJ_TRY(nj_sources_define(db));
        nj_status rc = nj_db_change_facts(db, &source, NJ_INSERT);
        if (rc != NJ_INVALID) return rc;
    }
    return nj_db_add_rules(db, &source, options, id);
}

nj_status nj_db_add_rules(nj_db *db, const nj_datalog_source *source, const nj_rule_options *options, nj_rules_id *id)
{
    addition a = {.db = db, .options = options, .arena = {.cx = &db->cx}, .source = *source};
    nj_status rc = add(&a, id);
    clear_addition(&a);
    return rc;
}

static nj_status add_in_frame(nj_db *db, const char *path, const char *text, const nj_rule_options *options,
                              nj_rules_id *id)
{
    nj_rules_id added = 0;
    nj_status rc = nj_db_begin_write(db);
    if (rc == NJ_OK)
        rc = nj_db_end_write(db, add_rules(db, path, text, options ? options : &(nj_rule_options){0}, &added));
    if (id) *id = rc == NJ_OK ? added : 0;
    return rc;
}

nj_status nj_add_rules(nj_db *db, const char *text, const nj_rule_options *options, nj_rules_id *id)
{
    return add_in_frame(db, NULL, text, options, id);
}

nj_status nj_add_rules_file(nj_db *db, const char *path, const nj_rule_options *options, nj_rules_id *id)
{
    return add_in_frame(db, path, NULL, options, id);
}

static nj_status drop_rules(nj_db *db, nj_rules_id id)
{
    nj_revision revision = {.may_layer = true};
    NJ_TRY(nj_sources_find(db, id, false, &revision.dropped));
    NJ_TRY(nj_db_apply(db));
    NJ_TRY(nj_rulebook_revise(db, &revision));
    nj_sources_remove(db, revision.dropped);
    return NJ_OK;
}

nj_status nj_drop_rules(nj_db *db, nj_rules_id id)
{
    NJ_TRY(nj_db_begin_write(db));
    return nj_db_end_write(db, drop_rules(db, id));
}

/* Plans the new rules alone, with those of views, over tables that are taken as given. */
static nj_status explain(addition *a, nj_text *plan)
{
    NJ_TRY(build(a, false));
    nj_program *program = &a->module->program;
    for (size_t id = 0; id < program->relations.count; id++) {
        nj_decl *decl = program->relations.items[id];
        decl->is_imported = !decl->is_inline;
        decl->outputs.count = decl->prints_size = false;
    }
    size_t kept = 0;
    for (size_t i = 0; i < program->rules.count; i++) {
        const nj_node *rule = program->rules.items[i];
        nj_decl *head = program->relations.items[rule->children[0]->arg];
        if (!head->is_inline && (size_t)rule->arg < a->module->schema.loader.first_new_origin) continue;
        head->is_imported = false;
        head->prints_size = !head->is_inline;
        program->rules.items[kept++] = rule;
    }
    program->rules.count = kept;
    NJ_TRY(nj_plan_program(&a->module->rewriter));
    for (size_t i = 0; i < program->strata.count; i++)
        if (program->strata.items[i]->count > 1)
            NJ_TRY(nj_print_tree(&a->db->cx, program, program->strata.items[i], 0, plan));
    return NJ_OK;
}

nj_status nj_explain_rules(nj_db *db, const char *text, const nj_rule_options *options, nj_printer printer)
{
    NJ_TRY(nj_db_begin_read(db));
    addition a = {.db = db, .options = options ? options : &(nj_rule_options){0}, .arena = {.cx = &db->cx}};
    nj_text plan = {0};
    nj_status rc = nj_describe_source(db, NULL, text, a.options, &a.source);
    if (rc == NJ_OK) rc = explain(&a, &plan);
    if (rc == NJ_OK && plan.count && printer.print) printer.print(printer.user, plan.items, plan.count);
    NJ_VEC_CLEAR(&db->cx, plan);
    clear_addition(&a);
    return nj_db_end_read(db, rc);
}

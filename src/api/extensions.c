/* Takes in a user's functions, logic relations, node kinds, traits and rewrite rules, after checking and copying them.
 */
#include "plan/extensions.h"
#include "api/database.h"
#include "datalog/forest.h"
#include "plan/logic.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

typedef nj_status adder(nj_db *db, nj_extensions *extensions, const void *given, void *out);

static nj_status add(nj_db *db, adder *add_given, const void *given, void *out)
{
    NJ_TRY(nj_db_enter(db));
    nj_extensions *extensions = nj_extensions_open(&db->cx);
    return nj_db_leave(db, extensions ? add_given(db, extensions, given, out) : NJ_NOMEM);
}

static nj_status check_name(nj_ctx *cx, const char *what, const char *name)
{
    if (name && strspn(name, LETTERS) && !name[strspn(name, LETTERS "0123456789_")]) return NJ_OK;
    nj_fail(cx, NJ_INVALID, "bad-extension", "\"%s\" cannot be the name of a %s", name ? name : "", what);
    return nj_hint(cx, "A name is a letter, and then letters, digits and \"_\".");
}

static nj_status refuse_duplicate(nj_ctx *cx, const char *what, const char *name)
{
    return nj_fail(cx, NJ_INVALID, "duplicate-name", "there is already a %s named \"%s\"", what, name);
}

static nj_status own_text(nj_arena *arena, const char **text)
{
    return !*text || (*text = nj_arena_text(arena, *text, strlen(*text))) ? NJ_OK : NJ_NOMEM;
}

static nj_status own_types(nj_arena *arena, const char *name, const nj_data_type **types, unsigned count,
                           nj_data_type last)
{
    for (unsigned i = 0; i < count; i++)
        if (!*types || (*types)[i] < NJ_TYPE_INTEGER || (*types)[i] > last)
            return nj_fail(arena->cx, NJ_INVALID, "bad-extension", "each type of \"%s\" must be a kind of number%s",
                           name, last == NJ_TYPE_TEXT ? " or text" : ", text or a record");
    return (*types = nj_arena_copy(arena, *types, count * sizeof **types)) ? NJ_OK : NJ_NOMEM;
}

static nj_status add_function(nj_db *db, nj_extensions *extensions, const void *given, void *out)
{
    (void)out;
    nj_ctx *cx = &db->cx;
    nj_arena *arena = &extensions->arena;
    nj_user_function *function = nj_arena_copy(arena, given, sizeof *function);
    if (!function) return NJ_NOMEM;
    NJ_TRY(check_name(cx, "function", function->name));
    if (nj_added_function(cx, function->name)) return refuse_duplicate(cx, "function", function->name);
    if (!function->call || function->parameter_count > NJ_MAX_ARITY)
        return nj_fail(cx, NJ_INVALID, "bad-extension", "function \"%s\" needs `call` and at most %d parameters",
                       function->name, NJ_MAX_ARITY);
    NJ_TRY(own_types(arena, function->name, &function->parameters, function->parameter_count, NJ_TYPE_RECORD));
    NJ_TRY(own_types(arena, function->name, &(const nj_data_type *){&function->result}, 1, NJ_TYPE_RECORD));
    NJ_TRY(own_text(arena, &function->name));
    return NJ_ARENA_PUSH(arena, extensions->functions, function);
}

nj_status nj_add_function(nj_db *db, const nj_user_function *function)
{
    return add(db, add_function, function, NULL);
}

static nj_status own_modes(nj_arena *arena, nj_user_relation *relation)
{
    const char **modes = nj_arena_copy(arena, relation->modes.items, relation->modes.count * sizeof *modes);
    if (!(relation->modes.items = modes)) return NJ_NOMEM;
    for (size_t i = 0; i < relation->modes.count; i++) {
        const char *mode = modes[i] ? modes[i] : "", *target = strchr(mode, '?');
        if (strspn(mode, "+?_") != relation->arity || mode[relation->arity] || !target || strchr(target + 1, '?')) {
            nj_fail(arena->cx, NJ_INVALID, "bad-extension", "\"%s\" is not a mode of \"%s\"", mode, relation->name);
            return nj_hint(arena->cx, "A mode has a \"+\" or a \"_\" for each term but one, which has a \"?\".");
        }
        NJ_TRY(own_text(arena, &modes[i]));
    }
    return NJ_OK;
}

static nj_status add_relation(nj_db *db, nj_extensions *extensions, const void *given, void *out)
{
    (void)out;
    nj_ctx *cx = &db->cx;
    nj_arena *arena = &extensions->arena;
    nj_user_relation *relation = nj_arena_copy(arena, given, sizeof *relation);
    if (!relation) return NJ_NOMEM;
    const char *name = relation->name;
    NJ_TRY(check_name(cx, "logic relation", name));
    if (nj_logic_named(cx, name, strlen(name)) >= 0 || !strcmp(name, "noteq"))
        return refuse_duplicate(cx, "logic relation", name);
    if (!relation->arity || relation->arity > NJ_MAX_LOGIC_TERMS)
        return nj_fail(cx, NJ_INVALID, "bad-extension", "logic relation \"%s\" must have 1 to %d terms, not %u", name,
                       NJ_MAX_LOGIC_TERMS, relation->arity);
    if (!relation->validate || (relation->modes.count && !relation->propose))
        return nj_fail(cx, NJ_INVALID, "bad-extension",
                       "logic relation \"%s\" needs `validate` and, if it has modes, `propose`", name);
    NJ_TRY(own_types(arena, name, &relation->types, relation->arity, NJ_TYPE_TEXT));
    NJ_TRY(own_modes(arena, relation));
    if (!(relation->name = nj_arena_format(arena, ":%s", name))) return NJ_NOMEM;
    return NJ_ARENA_PUSH(arena, extensions->relations, relation);
}

nj_status nj_add_logic_relation(nj_db *db, const nj_user_relation *relation)
{
    return add(db, add_relation, relation, NULL);
}

/* Adds a trait if there is somewhere to put its `bit`, and otherwise a node kind. */
static nj_status add_word(nj_db *db, nj_extensions *extensions, const void *given, void *bit)
{
    nj_ctx *cx = &db->cx;
    const char *name = given, *what = bit ? "trait" : "node kind";
    const char **names = bit ? extensions->traits : extensions->node_kinds;
    const nj_vocabulary vocabulary = nj_extensions_vocabulary(cx);
    NJ_TRY(check_name(cx, what, name));
    if ((bit ? nj_trait_named : nj_op_named)(&vocabulary, name, strlen(name)) >= 0)
        return refuse_duplicate(cx, what, name);
    unsigned count = 0;
    while (names[count]) count++;
    if (count == (bit ? NJ_MAX_TRAITS : NJ_MAX_NODE_KINDS))
        return nj_fail(cx, NJ_INVALID, "bad-extension", "no more than %u %ss can be added", count, what);
    NJ_TRY(own_text(&extensions->arena, &name));
    names[count] = name;
    if (bit) *(uint32_t *)bit = (uint32_t)NJ_FIRST_USER_TRAIT << count;
    return NJ_OK;
}

nj_status nj_add_node_kind(nj_db *db, const char *name)
{
    return add(db, add_word, name, NULL);
}

nj_status nj_add_trait(nj_db *db, const char *name, uint32_t *bit)
{
    return add(db, add_word, name, bit ? bit : &(uint32_t){0});
}

static nj_status add_pass(nj_extensions *extensions, nj_rewrite_pass pass)
{
    nj_arena *arena = &extensions->arena;
    nj_user_rewrite *rules = nj_arena_copy(arena, pass.rules, pass.rule_count * sizeof *rules);
    if (!(pass.rules = rules)) return NJ_NOMEM;
    for (size_t i = 0; i < pass.rule_count; i++) {
        NJ_TRY(own_text(arena, &rules[i].name));
        NJ_TRY(own_text(arena, &rules[i].reason));
        NJ_TRY(own_text(arena, &rules[i].pattern));
    }
    return NJ_ARENA_PUSH(arena, extensions->passes, pass);
}

static nj_status add_passes(nj_db *db, nj_extensions *extensions, const void *given, void *count)
{
    const nj_rewrite_pass *passes = given;
    const size_t pass_count = *(size_t *)count, count_before = extensions->passes.count;
    /* They would take effect on those rules only when the next change has them all read again. */
    if (db->sources.list.count || db->sources.committed_list.count)
        return nj_fail(&db->cx, NJ_INVALID, "misuse", "rewrites must be added before the database has rules");
    nj_status rc = nj_check_passes(&db->cx, passes, pass_count);
    for (size_t i = 0; i < pass_count && rc == NJ_OK; i++) rc = add_pass(extensions, passes[i]);
    if (rc != NJ_OK) extensions->passes.count = count_before;
    extensions->trace = db->options.trace;
    return rc;
}

nj_status nj_add_rewrites(nj_db *db, const nj_rewrite_pass *passes, size_t pass_count)
{
    return add(db, add_passes, passes, &pass_count);
}

/* A forest with a program of its own, which has no relations. */
typedef struct open_forest {
    nj_forest forest; /* first, so that its address is this one's */
    nj_ctx cx;
    nj_program program;
} open_forest;

static nj_status add_forest(nj_db *db, nj_extensions *extensions, const void *given, void *out)
{
    (void)extensions, (void)given;
    nj_values *values = NULL;
    open_forest *own = nj_alloc(&db->cx, 1, sizeof *own);
    if (!own || nj_values_new(&db->cx, db->options.word_bits, &values) != NJ_OK) {
        nj_free(&db->cx, own);
        return NJ_NOMEM;
    }
    *own = (open_forest){.forest = {.program = &own->program, .trace = db->options.trace},
                         .cx = {.host = &db->host, .error = {.code = ""}}};
    nj_program_init(&own->cx, &own->program, values);
    *(nj_forest **)out = &own->forest;
    return NJ_OK;
}

nj_status nj_open_forest(nj_db *db, nj_forest **out)
{
    *out = NULL;
    const nj_status rc = add(db, add_forest, NULL, out);
    if (rc == NJ_OK) return NJ_OK;
    nj_close_forest(*out); /* if the failure is another rank's */
    *out = NULL;
    return rc;
}

void nj_close_forest(nj_forest *forest)
{
    if (!forest) return;
    open_forest *own = (open_forest *)forest;
    nj_ctx cx = {.host = own->cx.host};
    nj_values_free(&cx, own->program.values);
    nj_program_clear(&own->program);
    nj_free(&cx, own);
}

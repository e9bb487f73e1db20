/* Adds a rewrite rule to the planner: wherever a rule reads `road(a, b)`, the town `b` must not be `closed`. */
#include <natterjack.h>

#include <stdio.h>
#include <string.h>

static const nj_node *node(nj_forest *forest, const char *kind, const char *label, const nj_node *const *children,
                           size_t count)
{
    return nj_make_node(forest, &(nj_node_parts){kind, label, .children = children, .child_count = count});
}

/* `matched` holds the atom and its two terms. `user` points to the trait that keeps the rule off its own result. */
static const nj_node *avoid_closed(void *user, nj_forest *forest, const nj_node *const *matched)
{
    if (strcmp(nj_read_node(forest, matched[0]).label, "road") != 0) return NULL;
    const nj_node *road = nj_copy_node(forest, matched[0], *(uint32_t *)user, &matched[1], 2);
    const nj_node *closed = node(forest, "Atom", "closed", &matched[2], 1);
    return node(forest, "And", NULL, (const nj_node *[]){road, node(forest, "Not", NULL, &closed, 1)}, 2);
}

static const char program[] = ".decl road(from: symbol, to: symbol)\n"
                              ".decl closed, reached(town: symbol)\n"
                              ".output reached\n"
                              "road(\"Ash\", \"Bree\"). road(\"Bree\", \"Cray\"). road(\"Cray\", \"Dale\").\n"
                              "closed(\"Cray\").\n"
                              "reached(\"Ash\").\n"
                              "reached(b) :- reached(a), road(a, b).\n";

static void print(void *user, const char *text, size_t length)
{
    fwrite(text, 1, length, user);
}

int main(void)
{
    uint32_t guarded = 0;
    const nj_user_rewrite rule = {.name = "avoid-closed",
                                  .reason = "no road leads into a closed town",
                                  .pattern = "(Atom -Guarded (Var|Const) (Var|Const))",
                                  .apply = avoid_closed,
                                  .user = &guarded};
    nj_db *db = NULL;
    nj_status rc = nj_open(&(nj_options){.output = {print, stdout}}, &db);
    if (rc == NJ_OK) rc = nj_add_trait(db, "Guarded", &guarded);
    if (rc == NJ_OK) rc = nj_add_rewrites(db, &(nj_rewrite_pass){.rules = &rule, .rule_count = 1}, 1);

    puts("A batch run:");
    if (rc == NJ_OK) rc = nj_load_text(db, "roads.dl", program, strlen(program), NULL);
    if (rc == NJ_OK) rc = nj_run_batch(db, NULL, "-");

    puts("A live database, once Cray has opened:");
    if (rc == NJ_OK) rc = nj_add_rules(db, program, NULL, NULL);
    if (rc == NJ_OK) rc = nj_delete(db, "closed", (nj_datum[]){nj_symbol("Cray")}, 1);
    if (rc == NJ_OK) rc = nj_write_outputs(db, "-");

    if (rc != NJ_OK) fprintf(stderr, "%s\n", nj_last_error(db)->message);
    nj_close(db);
    return rc != NJ_OK;
}

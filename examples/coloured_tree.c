/* Runs the planner's rewrite engine on trees of new kinds of node, whose traits are colours. */
#include <natterjack.h>

#include <stdio.h>

enum { RED, GREEN, BLUE, NONE };
static const char *const colour_names[] = {"RED", "GREEN", "BLUE", "NONE"};
static uint32_t colours[NONE + 1]; /* their bits */

static const nj_node *node(nj_forest *forest, const char *kind, int colour, const nj_node *child)
{
    return nj_make_node(forest,
                        &(nj_node_parts){kind, .traits = colours[colour], .children = &child, .child_count = 1});
}

/* Each rule matches a green node, and its child. */

static const nj_node *add_parent(void *user, nj_forest *forest, const nj_node *const *matched)
{
    (void)user;
    return node(forest, "Ruled", GREEN, node(forest, "Colored", NONE, matched[1]));
}

static const nj_node *add_child(void *user, nj_forest *forest, const nj_node *const *matched)
{
    (void)user;
    return node(forest, "Colored", NONE, node(forest, "Ruled", GREEN, matched[1]));
}

static const nj_node *replace(void *user, nj_forest *forest, const nj_node *const *matched)
{
    (void)user;
    return node(forest, "Ruled", NONE, matched[1]);
}

/* The node stays green, so this would fire for ever. */
static const nj_node *wrap(void *user, nj_forest *forest, const nj_node *const *matched)
{
    (void)user;
    return node(forest, "Ruled", NONE, matched[0]);
}

static void print_chain(nj_forest *forest, const nj_node *tree)
{
    const nj_node_parts parts = nj_read_node(forest, tree);
    int colour = RED;
    while (colours[colour] != parts.traits) colour++;
    printf("%s(%s)%s", parts.kind, colour_names[colour], parts.child_count ? " > " : "\n");
    if (parts.child_count) print_chain(forest, parts.children[0]);
}

/* Rewrites the tree with one rule on green nodes, in a pass with the given order and limit. */
static void show(nj_forest *forest, const nj_node *tree, nj_user_rewrite rule, nj_rewrite_pass pass)
{
    rule.pattern = "(Colored +GREEN _)";
    pass.rules = &rule;
    pass.rule_count = 1;
    printf("%-16s", rule.name);
    if (nj_rewrite_tree(forest, &pass, 1, &tree) == NJ_OK)
        print_chain(forest, tree);
    else
        puts(nj_forest_error(forest)->message);
}

static void show_all(nj_forest *forest)
{
    const nj_node *leaf = nj_make_node(forest, &(nj_node_parts){"Leaf", .traits = colours[BLUE]});
    const nj_node *green = node(forest, "Colored", GREEN, leaf), *tree = node(forest, "Colored", RED, green);
    const nj_rewrite_pass plain = {.order = NJ_TOP_DOWN};
    show(forest, tree, (nj_user_rewrite){"add-parent", .apply = add_parent}, plain);
    show(forest, tree, (nj_user_rewrite){"add-child", .apply = add_child}, plain);
    show(forest, tree, (nj_user_rewrite){"replace", .apply = replace}, plain);
    show(forest, tree, (nj_user_rewrite){"wrap-once", .apply = wrap, .once = true}, plain);
    show(forest, tree, (nj_user_rewrite){"wrap", .apply = wrap}, plain);

    tree = node(forest, "Colored", GREEN, node(forest, "Colored", GREEN, green));
    show(forest, tree, (nj_user_rewrite){"one-top-down", .apply = replace},
         (nj_rewrite_pass){.order = NJ_TOP_DOWN, .limit = 1});
    show(forest, tree, (nj_user_rewrite){"one-bottom-up", .apply = replace},
         (nj_rewrite_pass){.order = NJ_BOTTOM_UP, .limit = 1});
}

int main(void)
{
    static const char *const kinds[] = {"Colored", "Ruled", "Leaf"};
    nj_db *db = NULL;
    nj_forest *forest = NULL;
    nj_status rc = nj_open(NULL, &db);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds && rc == NJ_OK; i++) rc = nj_add_node_kind(db, kinds[i]);
    for (int i = RED; i < NONE && rc == NJ_OK; i++) rc = nj_add_trait(db, colour_names[i], &colours[i]);
    if (rc == NJ_OK) rc = nj_open_forest(db, &forest);
    if (rc == NJ_OK)
        show_all(forest);
    else
        fprintf(stderr, "%s\n", nj_last_error(db)->message);
    nj_close_forest(forest);
    nj_close(db);
    return rc != NJ_OK;
}

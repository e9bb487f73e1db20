/* The hint for each sort of mistake, for when the place that found it knows no better one. */
#include "datalog/loader.h"

static const struct {
    const char *code, *hint;
} usual_hints[] = {
    {"arity-mismatch", "Look for a missing or extra comma or bracket."},
    {"bad-inline", "Remove \"inline\" from the relation's declaration."},
    {"bad-lattice",
     "Declare \".lattice T<> { Bottom -> 0, Lub -> @f(_, _), Glb -> @g(_, _) }\", and put \"T<>\" last."},
    {"bad-override", "A component can override a relation that one of its bases declares \"overridable\"."},
    {"bad-plan", "Versions count from 0 and atoms from 1. The engine chooses its own order, so the .plan can go."},
    {"bad-qualifier", "Give each qualifier once, and only one of eqrel, btree, btree_delete and brie."},
    {"bad-subsumption", "Write \"r(...) <= r(...) :- condition.\" on a plain relation with columns."},
    {"bad-type", "A union joins types of one primitive, and a subtype needs a base that is no union or record."},
    {"cyclic-definition", "Break the cycle by defining one of its members without the others."},
    {"duplicate-directive", "Remove one of the two."},
    {"duplicate-name", "Rename or remove one of the two. If a file is included twice, start it with .once."},
    {"misplaced-autoinc", "Use it in a rule whose body gives the rows to number."},
    {"preprocessor", "This is from the C preprocessor, which reads # lines and expands macros."},
    {"syntax", "Look here and just before for a missing or stray bracket, quote, comma or point."},
    {"too-complex", "Split the program into smaller parts."},
    {"too-deep", "Give some of its parts names of their own."},
    {"too-wide", "Group some of the items in a record."},
    {"type-mismatch", "Compare the types in the declarations. Only as(...) and the to_ functions change one."},
};

void nj_add_usual_hint(nj_ctx *cx)
{
    for (size_t i = 0; i < NJ_COUNT(usual_hints) && !*cx->error.hint; i++)
        if (!strcmp(cx->error.code, usual_hints[i].code)) nj_hint(cx, "%s", usual_hints[i].hint);
}

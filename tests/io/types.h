/* Types for tests, and random values of them. */
#ifndef NJ_TESTS_IO_TYPES_H
#define NJ_TESTS_IO_TYPES_H

#include "support/fixture.h"
#include "value/notation.h"

static const nj_type number_type = {.kind = NJ_NUMBER, .name = "number"};
static const nj_type unsigned_type = {.kind = NJ_UNSIGNED, .name = "unsigned"};
static const nj_type float_type = {.kind = NJ_FLOAT, .name = "float"};
static const nj_type symbol_type = {.kind = NJ_SYMBOL, .name = "symbol"};
static const nj_type list_type, tree_type;

static const nj_field list_fields[] = {{"head", &symbol_type}, {"tail", &list_type}};
static const nj_branch list_branch = {"List", list_fields, 2};
static const nj_type list_type = {NJ_RECORD, "List", false, &list_branch, 1};

static const nj_field leaf_fields[] = {{"label", &symbol_type}};
static const nj_field node_fields[] = {{"left", &tree_type}, {"weight", &float_type}, {"items", &list_type}};
static const nj_branch tree_branches[] = {{"Empty", NULL, 0}, {"Leaf", leaf_fields, 1}, {"Node", node_fields, 3}};
static const nj_type tree_type = {NJ_RECORD, "Tree", true, tree_branches, 3};

static const nj_branch colour_branches[] = {{"paint.Blue", NULL, 0}, {"paint.Red", NULL, 0}};
static const nj_type colour_type = {NJ_NUMBER, "Colour", true, colour_branches, 2};

static inline nj_key record_of(nj_ctx *cx, nj_values *values, unsigned field_count, const nj_key *fields)
{
    const nj_key *columns[] = {fields, fields + 1, fields + 2, fields + NJ_MIN(field_count, 3)};
    nj_key record = NJ_NIL;
    assert_ok(nj_records_intern(cx, values, field_count, columns, 1, &record));
    return record;
}

/* Symbols are made of the bytes of `alphabet`. */
static inline nj_key random_value(fixture *f, nj_values *values, const nj_type *type, const char *alphabet)
{
    uint64_t bits = random_bits(f) >> random_below(f, 64);
    nj_key key = 0, fields[4] = {0};
    if (type->kind == NJ_SYMBOL) {
        char text[24];
        size_t length = random_below(f, random_below(f, 4) ? 4 : sizeof text);
        for (size_t i = 0; i < length; i++) text[i] = alphabet[random_below(f, strlen(alphabet))];
        assert_ok(nj_symbol_intern(&f->cx, values, text, length, &key));
        return key;
    }
    if (type->kind == NJ_UNSIGNED) return nj_key_of_unsigned(bits);
    if (type->kind == NJ_FLOAT) {
        double choices[] = {(double)bits / 1000, -1 / (double)(bits | 1), nj_float_of_key((nj_key)random_bits(f)),
                            -INFINITY, NAN};
        return nj_key_of_float(choices[random_below(f, NJ_COUNT(choices))]);
    }
    if (!type->branch_count) return (nj_key)(random_below(f, 2) ? bits : -bits);
    fields[0] = (nj_key)random_below(f, type->branch_count);
    if (type->kind != NJ_RECORD) return fields[0];
    if (!type->is_adt && random_below(f, 3) == 0) return NJ_NIL;
    const nj_branch *branch = &type->branches[fields[0]];
    for (unsigned i = 0; i < branch->field_count; i++)
        fields[type->is_adt + i] = random_value(f, values, branch->fields[i].type, alphabet);
    return record_of(&f->cx, values, type->is_adt + branch->field_count, fields);
}

#endif

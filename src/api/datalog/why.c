#include "api/datalog/rulebook.h"
#include "proof/proof.h"

static nj_status explain(nj_db *db, const char *name, const nj_datum *row, unsigned column_count, nj_proof_reader *read,
                         void *user)
{
    if (!name || !read || (column_count && !row))
        return nj_fail(&db->cx, NJ_INVALID, "misuse", "nj_why needs a relation, a row and a reader");
    const nj_rulebook_relation *relation = nj_rulebook_find(db->sources.module, name);
    if (!relation) {
        NJ_TRY(nj_db_find(db, name, &(nj_table *){NULL}));
        return nj_fail(&db->cx, NJ_INVALID, "unsupported", "\"%s\" is not defined in Datalog, so has no proofs", name);
    }
    const nj_shape *shape = &relation->shape;
    NJ_TRY(nj_check_width(&db->cx, shape, column_count));
    nj_key keys[NJ_MAX_ARITY] = {0};
    for (unsigned i = 0; i < column_count; i++)
        NJ_TRY(nj_key_of_datum(&db->cx, db->values, name, &shape->fields[i], &row[i], &keys[i]));
    nj_rulebook *module = db->sources.module->lowest, *whole = NULL;
    nj_status rc = NJ_OK;
    if (!nj_rulebook_find(module, name)) { /* a proof follows the rules of one program */
        rc = nj_rulebook_build(db, &(nj_revision){.keeps_types = true}, &whole);
        module = whole;
    }
    if (rc == NJ_OK) {
        const uint32_t id = nj_rulebook_find(module, name)->info->id;
        rc =
            nj_prove(&db->cx, &(nj_proof_request){&module->program, module->libraries, db->live, id, keys, read, user});
    }
    nj_rulebook_release(db, whole);
    return rc;
}

nj_status nj_why(nj_db *db, const char *relation, const nj_datum *row, unsigned column_count, nj_proof_reader *read,
                 void *user)
{
    NJ_TRY(nj_db_begin_read(db));
    return nj_db_end_read(db, explain(db, relation, row, column_count, read, user));
}

/* A byte that chooses a format, one that chooses the columns, and then a file of facts, of sets or of a matrix. */
#include "target.h"

#include <stdio.h>

static const char *const formats[] = {
    "IO=file",          "delimiter=\",\"", "rfc4180=true, headers=true",     "IO=jsonfile", "IO=sqlite",
    "delimiter=\"::\"", "columns=\"1:0\"", "rfc4180=true, delimiter=\"\\t\""};
static const char *const columns[] = {"a: number, b: number",
                                      "a: symbol, b: symbol",
                                      "a: number, b: symbol",
                                      "a: unsigned, b: float",
                                      "a: List, b: Shape",
                                      "a: symbol",
                                      "a: symbol, b: List, c: number",
                                      ""};

static void read_declared(nj_db *db, const char *format, const char *declaration)
{
    char program[512];
    snprintf(program, sizeof program,
             ".type List = [head: symbol, tail: List] .type Shape = Dot {} | Box {width: float, labels: List} "
             ".decl r(%s) .input r(filename=\"input\", %s) .output r",
             declaration, format);
    if (succeeded(db, nj_load_text(db, "fuzz.dl", program, strlen(program), NULL)))
        succeeded(db, nj_run_batch(db, NULL, "-"));
}

static void read_undeclared(nj_db *db)
{
    if (succeeded(db, nj_change_from_file(db, "r", NJ_INSERT_ROWS, "input", NULL))) read_relations(db);

    nj_family *family = NULL;
    if (succeeded(db, nj_family_read(db, "input", &family)))
        succeeded(db, nj_setjoin(db, family, family, &(nj_setjoin_options){.output.printer = sink, .seed = 1}, NULL));
    nj_family_free(family);

    nj_matrix *matrix = NULL;
    if (succeeded(db, nj_matrix_read(db, "input", &matrix))) succeeded(db, nj_matrix_print(db, matrix, sink));
    nj_matrix_free(matrix);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    if (length < 2) return 0;
    write_file("input", bytes + 2, length - 2);
    nj_db *db = open_confined(bytes[1] & 0x80);
    const size_t format = bytes[0] % (NJ_COUNT(formats) + 1);
    if (format < NJ_COUNT(formats))
        read_declared(db, formats[format], columns[bytes[1] % NJ_COUNT(columns)]);
    else
        read_undeclared(db);
    nj_close(db);
    return 0;
}

/* A byte that chooses how SQL reads it, and then a CSV file. */
#include "target.h"

#define TYPED "CREATE TABLE t(a INTEGER, b TEXT, c DECIMAL(8, 2), d DATE, e BOOLEAN, f DOUBLE, g TIMESTAMP, h INTERVAL)"

static const char *const scripts[][2] = {
    {"CREATE TABLE t AS SELECT * FROM read_csv('input')", "COPY t TO 'output' (HEADER)"},
    {"SELECT * FROM read_csv('input', header = false, delimiter = ';', null = 'n/a')", NULL},
    {TYPED, "COPY t FROM 'input'"},
    {TYPED, "COPY t FROM 'input' (HEADER)"},
    {"CREATE TABLE t(a INTEGER PRIMARY KEY, b VARCHAR(5) NOT NULL)", "COPY t FROM 'input' (HEADER, SYNC)"},
    {"CREATE TABLE t(a TEXT)", "COPY t FROM 'input' (DELIMITER ';', NULL 'n/a')"}};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    if (!length) return 0;
    write_file("input", bytes + 1, length - 1);
    nj_db *db = open_confined(*bytes & 0x80);
    const char *const *script = scripts[*bytes % NJ_COUNT(scripts)];
    for (size_t i = 0; i < NJ_COUNT(*scripts) && script[i]; i++) run_sql(db, script[i]);
    read_relations(db);
    nj_close(db);
    return 0;
}

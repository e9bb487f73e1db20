/* SQL statements, each of which ends with a semicolon and a line break. */
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    char *text = confined_text(bytes, length);
    if (!text) return 0;
    nj_db *db = open_confined(length % 4 == 0);
    for (char *statement = text, *end = NULL; statement; statement = end) {
        if ((end = strstr(statement, ";\n"))) *end++ = '\0';
        run_sql(db, statement);
    }
    read_relations(db);
    nj_close(db);
    free(text);
    return 0;
}

/* Loads a million readings as columns, then replaces them all. Only the one that differs costs any work downstream. */
#include <natterjack.h>

#include <inttypes.h>
#include <stdio.h>

enum { READINGS = 1000000 };

static const char rules[] = ".decl reading(id: number, sensor: number, degrees: float)\n"
                            "hot(sensor, id) :- reading(id, sensor, degrees), degrees > 90.\n";

static int64_t ids[READINGS], sensors[READINGS];
static double degrees[READINGS];

static nj_status replace_readings(nj_db *db)
{
    const nj_vector columns[] = {{.type = NJ_TYPE_INTEGER, .values = ids},
                                 {.type = NJ_TYPE_INTEGER, .values = sensors},
                                 {.type = NJ_TYPE_FLOAT, .values = degrees}};
    return nj_change_columns(db, "reading", NJ_REPLACE_ROWS, columns, 3, READINGS);
}

static void print_counts(void *user, nj_cursor *added, nj_cursor *removed)
{
    printf("%s: %" PRIu64 " added, %" PRIu64 " removed\n", (const char *)user, nj_cursor_size(added),
           nj_cursor_size(removed));
}

static nj_status print_latest(nj_query *hot_readings, int64_t sensor)
{
    nj_cursor *rows = NULL;
    nj_status rc = nj_run_query(hot_readings, (nj_datum[]){nj_integer(sensor)}, 1, &rows);
    if (rc != NJ_OK) return rc;
    int64_t latest = -1;
    const nj_vector *columns = NULL;
    for (size_t count; (count = nj_next_batch(rows, &columns));) {
        const int64_t *id = columns[0].values;
        for (size_t i = 0; i < count; i++) latest = id[i] > latest ? id[i] : latest;
    }
    printf("sensor %" PRId64 " was last hot in reading %" PRId64 "\n", sensor, latest);
    nj_close_cursor(rows);
    return NJ_OK;
}

int main(void)
{
    for (int i = 0; i < READINGS; i++) {
        ids[i] = i;
        sensors[i] = i % 7;
        degrees[i] = i % 100;
    }
    nj_db *db = NULL;
    nj_query *hot_readings = NULL;
    nj_status rc = nj_open(NULL, &db);
    if (rc == NJ_OK) rc = nj_add_rules(db, rules, NULL, NULL);
    if (rc == NJ_OK) rc = nj_subscribe(db, "hot", print_counts, "hot", NULL);
    if (rc == NJ_OK) rc = nj_prepare(db, NJ_SOUFFLE, "hot(?, id)", &hot_readings);
    if (rc == NJ_OK) rc = replace_readings(db);
    if (rc == NJ_OK) rc = print_latest(hot_readings, 0);
    degrees[READINGS - 1] = 20;
    if (rc == NJ_OK) rc = replace_readings(db);
    if (rc == NJ_OK) rc = print_latest(hot_readings, 0);
    if (rc != NJ_OK) fprintf(stderr, "%s\n", nj_last_error(db)->message);
    nj_close_query(hot_readings);
    nj_close(db);
    return rc != NJ_OK;
}

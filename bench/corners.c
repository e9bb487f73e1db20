/* The steps of corners.py through the C library, and then a proof, saving, and opening what was saved.
 * Usage: corners_bench PROGRAM TABLE */
#include "timing.h"

#include <string.h>

enum { CHANGED_ROWS = 100, COMMIT_SECONDS = 1 };

static const char saved_path[] = "saved.db";
static double step_start;

static void start_step(void)
{
    step_start = seconds(CLOCK_MONOTONIC);
}

static double step_seconds(void)
{
    return seconds(CLOCK_MONOTONIC) - step_start;
}

static void end_step(const char *name)
{
    printf("%s %g\n", name, step_seconds());
    start_step();
}

/* The script has one statement to a line. */
static void run_sql(nj_db *db, const char *path)
{
    FILE *script = fopen(path, "r");
    char line[1024];
    while (script && fgets(line, sizeof line, script)) {
        nj_cursor *rows = NULL;
        check(db, nj_ask(db, NJ_SQL, line, NULL, 0, &rows));
        nj_close_cursor(rows);
    }
    if (script) fclose(script);
}

/* Rows are taken at even distances. */
static const nj_datum *row_at(nj_cursor *rows, unsigned index, unsigned *column_count)
{
    nj_cursor_columns(rows, column_count);
    nj_seek_cursor(rows, nj_cursor_size(rows) * (2 * index + 1) / 2 / CHANGED_ROWS);
    return nj_next_row(rows);
}

static void time_commits(nj_db *db, const char *table)
{
    nj_cursor *rows = NULL;
    check(db, nj_select(db, table, NULL, 0, &rows));
    start_step();
    unsigned done = 0, column_count = 0;
    while (done < CHANGED_ROWS && step_seconds() < COMMIT_SECONDS) {
        const nj_datum *row = row_at(rows, done, &column_count);
        check(db, nj_delete(db, table, row, column_count));
        check(db, nj_insert(db, table, row, column_count));
        if (!done++) end_step("first");
    }
    printf("commit %g\n", step_seconds() / (2 * (done - 1)));
    nj_close_cursor(rows);
}

static void end_proof(void *user, const nj_proof_step *steps, size_t step_count)
{
    (void)user, (void)steps, (void)step_count;
    end_step("proof");
}

static void time_reading(nj_db *db, bool has_proofs)
{
    nj_cursor *rows = NULL;
    start_step();
    check(db, nj_select(db, "result", NULL, 0, &rows));
    while (nj_next_row(rows)) continue;
    end_step("read");
    unsigned column_count = 0;
    const nj_datum *row = row_at(rows, CHANGED_ROWS / 2, &column_count);
    if (row && has_proofs) check(db, nj_why(db, "result", row, column_count, end_proof, NULL));
    nj_close_cursor(rows);
}

int main(int argc, char **argv)
{
    if (argc != 3) return 2;
    const bool is_sql = strcmp(strrchr(argv[1], '.'), ".sql") == 0;
    nj_db *db = NULL;
    start_step();
    nj_status rc = nj_open(NULL, &db);
    check(db, rc);
    if (is_sql)
        run_sql(db, argv[1]);
    else
        check(db, nj_add_rules_file(db, argv[1], NULL, NULL));
    end_step("load");
    time_commits(db, argv[2]);
    time_reading(db, !is_sql);

    start_step();
    check(db, nj_save(db, saved_path));
    end_step("save");
    nj_close(db);
    start_step();
    rc = nj_open_file(saved_path, NULL, &db);
    check(db, rc);
    uint64_t size = 0;
    check(db, nj_count_rows(db, "result", &size));
    end_step("open");
    printf("size %" PRIu64 "\n", size);
    nj_close(db);
    return remove(saved_path);
}

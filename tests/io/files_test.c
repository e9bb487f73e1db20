/* What text cases cannot show: random round trips, any cut into pieces, odd bytes, and failures part of the way. */
#include "io/io.h"
#include "io/types.h"
#include "value/numeral.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef NJ_WITH_SQLITE
#include <sqlite3.h>
#endif

enum { WORKERS = 4, MOST_COLUMNS = 4, MOST_PARAMETERS = 3 };

typedef struct table {
    fixture *f;
    nj_ctx *cx;
    char folder[32], path[48];
    nj_io io;
    nj_field columns[MOST_COLUMNS];
    nj_parameter parameters[MOST_PARAMETERS + 1];
    nj_directive directive;
} table;

typedef struct dialect {
    nj_parameter parameters[MOST_PARAMETERS];
    bool holds_anything;
} dialect;

static const unsigned in_order[] = {0, 1, 2, 3};
static const dialect dialects[] = {
    {{{0}}, false},
    {{{"delimiter", ","}}, false},
    {{{"delimiter", ", "}, {"headers", "true"}}, false},
    {{{"delimiter", "aa"}}, false},
    {{{"delimiter", " "}}, false},
    {{{"delimiter", "-"}}, false},
    {{{"rfc4180", "true"}}, true},
    {{{"rfc4180", "true"}, {"delimiter", "\t;"}, {"headers", "true"}}, true},
#ifdef NJ_WITH_ZLIB
    {{{"compress", "true"}, {"rfc4180", "true"}}, true},
#endif
#ifdef NJ_WITH_JSON
    {{{"IO", "jsonfile"}}, true},
    {{{"IO", "jsonfile"}, {"format", "object"}}, true},
#endif
#ifdef NJ_WITH_SQLITE
    {{{"IO", "sqlite"}}, true},
#endif
};

static void declare(table *t, const dialect *d, const nj_type *const *types, unsigned arity)
{
    static const char *const names[] = {"w", "x", "X", "z"};
    for (unsigned i = 0; i < arity; i++) t->columns[i] = (nj_field){names[i], types[i]};
    t->parameters[0] = (nj_parameter){"filename", "data"};
    t->directive = (nj_directive){
        .relation = "r", .columns = t->columns, .arity = arity, .parameters = t->parameters, .parameter_count = 1};
    for (size_t i = 0; i < MOST_PARAMETERS && d->parameters[i].name; i++)
        t->parameters[t->directive.parameter_count++] = d->parameters[i];
}

static void table_open(table *t, fixture *f)
{
    *t = (table){.f = f, .cx = &f->cx, .folder = "/tmp/natterjack-test-XXXXXX"};
    assert_non_null(mkdtemp(t->folder));
    snprintf(t->path, sizeof t->path, "%s/data", t->folder);
    t->io = (nj_io){.fact_directory = t->folder, .output_directory = t->folder};
    f->host.tiny_pieces = true;
    f->host.kernels = nj_kernels_find(NULL);
    assert_ok(nj_values_new(t->cx, 64, &t->io.values));
    assert_ok(nj_pool_open(t->cx, WORKERS));
}

/* Fails if anything but the one file was left in the folder. */
static void table_close(table *t)
{
    nj_values_free(t->cx, t->io.values);
    unlink(t->path);
    assert_int_equal(rmdir(t->folder), 0);
}

static void save(const table *t, const char *bytes, size_t length)
{
    FILE *file = fopen(t->path, "wb");
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
}

#define SAVE(t, literal) save((t), (literal), sizeof(literal) - 1)

static void expect_file(const table *t, const char *expected)
{
    char bytes[256] = "";
    FILE *file = fopen(t->path, "rb");
    assert_int_equal(fread(bytes, 1, sizeof bytes - 1, file), strlen(expected));
    assert_int_equal(fclose(file), 0);
    assert_string_equal(bytes, expected);
}

static unsigned layer_count(const table *t)
{
    return NJ_MAX(t->directive.arity, 1);
}

static nj_status load(table *t, const unsigned *order, nj_run *out)
{
    nj_rows rows = {.arity = layer_count(t)};
    nj_status rc = nj_io_read(t->cx, &t->io, &t->directive, in_order, t->directive.arity, &rows);
    if (rc == NJ_OK) rc = nj_run_from_rows(t->cx, &rows, order, layer_count(t), out);
    nj_rows_clear(t->cx, &rows);
    return rc;
}

/* Reads the file, and writes it again in the plain dialect. */
static nj_status tidy(table *t)
{
    nj_run run = {0};
    nj_status rc = load(t, in_order, &run);
    nj_directive plain = t->directive;
    plain.parameter_count = 1;
    if (rc == NJ_OK) {
        assert_int_equal(unlink(t->path), 0);
        rc = nj_io_write(t->cx, &t->io, &plain, &run, in_order);
    }
    nj_run_clear(t->cx, &run);
    return rc;
}

static void expect_failure(table *t, uint64_t line, const char *words)
{
    assert_int_not_equal(tidy(t), NJ_OK);
    if (!strstr(t->cx->error.message, words)) fail_msg("\"%s\" lacks \"%s\"", t->cx->error.message, words);
    assert_int_equal(t->cx->error.line, line);
}

static void random_run(table *t, size_t row_count, const char *alphabet, const unsigned *order, nj_run *out)
{
    nj_rows rows = {.arity = layer_count(t)};
    for (size_t i = 0; i < row_count; i++) {
        nj_key row[MOST_COLUMNS] = {0};
        for (unsigned column = 0; column < t->directive.arity; column++)
            row[column] = random_value(t->f, t->io.values, t->columns[column].type, alphabet);
        assert_ok(nj_rows_add(t->cx, &rows, row));
    }
    assert_ok(nj_run_from_rows(t->cx, &rows, order, layer_count(t), out));
}

static void expect_reads_back(table *t, const nj_run *run, const unsigned *order)
{
    nj_run read = {0};
    if (load(t, order, &read) != NJ_OK) fail_msg("%s", t->cx->error.message);
    assert_int_equal(read.row_count, run->row_count);
    assert_ok(nj_run_subtract(t->cx, &read, run));
    assert_int_equal(read.row_count, 0);
    nj_run_clear(t->cx, &read);
}

static void what_is_written_reads_back_or_is_refused(void **state)
{
    static const nj_type *const choices[] = {&symbol_type, &symbol_type, &symbol_type, &number_type, &unsigned_type,
                                             &float_type,  &list_type,   &tree_type,   &colour_type};
    static const char *const alphabets[] = {"bc", "b,[]", "ab \"\\()", "b\r", "b\t\n\r\",;"};
    static const unsigned backwards[] = {3, 2, 1, 0};
    table t;
    table_open(&t, *state);
    size_t refusals = 0;
    for (size_t trial = 0; trial < 3000; trial++) {
        const dialect *d = &dialects[trial % NJ_COUNT(dialects)];
        const nj_type *types[MOST_COLUMNS];
        unsigned arity = (unsigned)random_below(t.f, MOST_COLUMNS + 1);
        for (unsigned i = 0; i < arity; i++) types[i] = choices[random_below(t.f, NJ_COUNT(choices))];
        declare(&t, d, types, arity);
        t.cx->host->tiny_pieces = random_below(t.f, 2);
        const unsigned *order = random_below(t.f, 2) ? in_order : backwards + MOST_COLUMNS - layer_count(&t);
        size_t alphabet = random_below(t.f, NJ_COUNT(alphabets));
        nj_run run = {0};
        random_run(&t, random_below(t.f, random_below(t.f, 2) ? 4 : 40), alphabets[alphabet], order, &run);
        unlink(t.path);
        if (nj_io_write(t.cx, &t.io, &t.directive, &run, order) == NJ_OK) {
            expect_reads_back(&t, &run, order);
        } else {
            assert_string_equal(t.cx->error.code, "unwritable-value");
            assert_false(d->holds_anything || (d == dialects && alphabet < 3));
            assert_int_not_equal(access(t.path, F_OK), 0);
            refusals++;
        }
        nj_run_clear(t.cx, &run);
    }
    assert_true(refusals > 0);
    table_close(&t);
}

static void large_files_read_back(void **state)
{
    table t;
    table_open(&t, *state);
    t.cx->host->tiny_pieces = false;
    for (size_t i = 0; i < NJ_COUNT(dialects); i++) {
        if (i && !dialects[i].holds_anything) continue;
        declare(&t, &dialects[i], (const nj_type *[]){&number_type, &symbol_type, &unsigned_type}, 3);
        nj_run run = {0};
        random_run(&t, 40000, i ? "ab\n\"" : "abc", in_order, &run);
        assert_ok(nj_io_write(t.cx, &t.io, &t.directive, &run, in_order));
        expect_reads_back(&t, &run, in_order);
        nj_run_clear(t.cx, &run);
        unlink(t.path);
    }
    table_close(&t);
}

static void files_as_people_save_them(void **state)
{
    static const char *const forms[] = {"10\tb\n-2\tæ ø\n3\t\n",
                                        "10\tb\r\n-2\tæ ø\r\n3\t\r\n",
                                        "\uFEFF10\tb\n-2\tæ ø\n3\t",
                                        "10\tb\r\n-2\tæ ø\n3\t\r\n\r\n\n  \n",
                                        "\n 10 \tb\n\n\t\n-2\tæ ø\n+03\t\n",
                                        "10\tb\t\n-2\tæ ø\n3\t\t\t\n",
                                        "10\tb\textra\n-2\tæ ø\t\n3\t\t1\n\n"};
    table t;
    table_open(&t, *state);
    declare(&t, dialects, (const nj_type *[]){&number_type, &symbol_type}, 2);
    for (size_t i = 0; i < 2 * NJ_COUNT(forms); i++) {
        t.cx->host->tiny_pieces = i % 2;
        save(&t, forms[i / 2], strlen(forms[i / 2]));
        assert_ok(tidy(&t));
        expect_file(&t, "-2\tæ ø\n3\t\n10\tb\n");
    }
    table_close(&t);
}

/* The second row takes the fast path, whose numbers must be those of the general parser. */
static void numerals_are_read_alike_in_every_row(void **state)
{
    static const char *const edges[] = {"9223372036854775807",
                                        "9223372036854775808",
                                        "-9223372036854775808",
                                        "-9223372036854775809",
                                        "18446744073709551615",
                                        "18446744073709551616",
                                        "99999999999999999999",
                                        "2147483648",
                                        "-2147483648",
                                        "4294967296",
                                        "-0",
                                        "-0.0",
                                        "9999999.99999999",
                                        "1.",
                                        ".5",
                                        "-",
                                        "1.2.3",
                                        "1.5e3"};
    static const nj_type *const types[] = {&number_type, &unsigned_type, &float_type};
    table t;
    table_open(&t, *state);
    t.cx->host->tiny_pieces = false;
    for (unsigned word_bits = 32; word_bits <= 64; word_bits += 32) {
        nj_values_free(t.cx, t.io.values);
        assert_ok(nj_values_new(t.cx, word_bits, &t.io.values));
        for (size_t trial = 0; trial < 900; trial++) {
            char made[24] = "", line[32];
            for (size_t at = 1 + random_below(t.f, 21); at-- > 0;) made[at] = (char)('0' + random_below(t.f, 10));
            if (random_below(t.f, 2)) made[random_below(t.f, strlen(made))] = '.';
            if (!random_below(t.f, 4)) made[0] = '-';
            const char *text = trial / 3 < NJ_COUNT(edges) ? edges[trial / 3] : made;
            declare(&t, dialects, &types[trial % 3], 1);
            unlink(t.path);
            save(&t, line, (size_t)snprintf(line, sizeof line, "1\n%s\n", text));
            nj_key expected = 0;
            bool is_valid =
                nj_numeral_parse(types[trial % 3]->kind, word_bits, text, strlen(text), &expected) == NJ_NUMERAL_OK;
            nj_run run = {0};
            bool was_read = false;
            assert_int_equal(load(&t, in_order, &run), is_valid ? NJ_OK : NJ_INVALID);
            for (size_t i = 0; i < run.chunks.count; i++)
                was_read |= run.chunks.items[i]->first == expected || run.chunks.items[i]->last == expected;
            assert_int_equal(was_read, is_valid);
            nj_run_clear(t.cx, &run);
        }
    }
    table_close(&t);
}

static void an_empty_line_is_the_empty_symbol_unless_it_trails(void **state)
{
    static const char *const cases[][2] = {
        {"b\n\na\n", "\na\nb\n"}, {"b\r\na\r\n\r\n\r\n", "a\nb\n"}, {"\n", "\n"}, {"\n\n", ""}};
    table t;
    table_open(&t, *state);
    declare(&t, dialects, (const nj_type *[]){&symbol_type}, 1);
    for (size_t i = 0; i < NJ_COUNT(cases); i++) {
        save(&t, cases[i][0], strlen(cases[i][0]));
        assert_ok(tidy(&t));
        expect_file(&t, cases[i][1]);
    }
    char many[2000] = "a";
    memset(many + 1, '\n', sizeof many - 1);
    save(&t, many, sizeof many);
    assert_ok(tidy(&t));
    expect_file(&t, "a\n");
    table_close(&t);
}

static void the_first_bad_line_is_reported(void **state)
{
    static const char *const mistakes[][2] = {{"1\tx\n", "\"x\" is not"},
                                              {"1\n", "is missing"},
                                              {"1\t2\t3\n", "has 3 columns"},
                                              {"1\t99999999999999999999\n", "range"}};
    table t;
    table_open(&t, *state);
    for (size_t trial = 0; trial < 64; trial++) {
        t.cx->host->tiny_pieces = trial % 4;
        declare(&t, &(dialect){{{"rfc4180", trial % 3 ? "false" : "true"}, {"delimiter", "\t"}}, false},
                (const nj_type *[]){&number_type, &number_type}, 2);
        size_t line_count = t.cx->host->tiny_pieces ? 400 : 150000, first_bad = 2 + random_below(t.f, line_count - 1);
        size_t kind = random_below(t.f, NJ_COUNT(mistakes));
        FILE *file = fopen(t.path, "wb");
        for (size_t line = 1; line <= line_count; line++) {
            if (line == first_bad || (line > first_bad && line % 3 == 0))
                fputs(mistakes[line == first_bad ? kind : line % NJ_COUNT(mistakes)][0], file);
            else
                fprintf(file, line % 97 ? "%zu\t1\n" : "\n", line);
        }
        assert_int_equal(fclose(file), 0);
        expect_failure(&t, first_bad, mistakes[kind][1]);
    }
    table_close(&t);
}

static void other_encodings_are_named(void **state)
{
    table t;
    table_open(&t, *state);
    declare(&t, dialects, (const nj_type *[]){&symbol_type}, 1);
    SAVE(&t, "\xFF\xFE"
             "a\0\n\0");
    expect_failure(&t, 1, "UTF-16");
    SAVE(&t, "\0a\0\n");
    expect_failure(&t, 1, "UTF-16");
    SAVE(&t, "one\0two\n");
    expect_failure(&t, 1, "binary data, as it has a NUL byte");
    SAVE(&t, "a\rb\r");
    expect_failure(&t, 1, "carriage return");
    SAVE(&t, "z\n\xEF\xBB\xBF"
             "a\n");
    assert_ok(tidy(&t));
    SAVE(&t, "\xEF\xBB\xBF\xEF\xBB\xBF"
             "a\n");
    expect_failure(&t, 0, "mark of an encoding");
    table_close(&t);
}

static void ordinals_follow_the_file_on_any_thread(void **state)
{
    enum { ROWS = 3000 };
    table t;
    table_open(&t, *state);
    assert_ok(nj_ord_track(t.cx, t.io.values));
    declare(&t, dialects, (const nj_type *[]){&symbol_type, &symbol_type, &symbol_type}, 3);
    FILE *file = fopen(t.path, "wb");
    for (int row = 0; row < ROWS; row++) fprintf(file, "%d\t%d\t%d\n", 2 * row, 2 * row + 1, row);
    assert_int_equal(fclose(file), 0);
    nj_rows rows = {.arity = 1};
    assert_ok(nj_io_read(t.cx, &t.io, &t.directive, (unsigned[]){1}, 1, &rows));
    assert_int_equal(rows.count, ROWS);
    for (int i = 2 * ROWS; i-- > 0;) {
        char name[12];
        nj_key key = 0, ordinal = 0;
        assert_ok(nj_symbol_intern(t.cx, t.io.values, name, (size_t)snprintf(name, sizeof name, "%d", i), &key));
        assert_ok(nj_ord_assign(t.cx, t.io.values, &symbol_type, &key, 1, &ordinal));
        assert_int_equal(ordinal, i);
    }
    nj_rows_clear(t.cx, &rows);
    table_close(&t);
}

static void unread_columns_are_checked_but_not_interned(void **state)
{
    table t;
    table_open(&t, *state);
    declare(&t, dialects, (const nj_type *[]){&symbol_type, &list_type, &number_type}, 3);
    nj_rows rows = {.arity = 1};
    SAVE(&t, "a\t[b, nil]\t1\nc\tnil\t2\n");
    assert_ok(nj_io_read(t.cx, &t.io, &t.directive, (unsigned[]){2}, 1, &rows));
    assert_int_equal(rows.count, 2);
    assert_false(nj_symbol_exists(t.io.values, 0));
    SAVE(&t, "a\t[b, nil]\t1\nc\t[d]\t2\n");
    assert_int_equal(nj_io_read(t.cx, &t.io, &t.directive, NULL, 0, &rows), NJ_INVALID);
    assert_int_equal(t.cx->error.line, 2);
    nj_rows_clear(t.cx, &rows);
    table_close(&t);
}

static void a_replaced_file_keeps_its_links_and_permissions(void **state)
{
    table t;
    table_open(&t, *state);
    declare(&t, dialects, (const nj_type *[]){&number_type}, 1);
    SAVE(&t, "2\n1\n");
    char link[64];
    snprintf(link, sizeof link, "%s/link", t.folder);
    assert_int_equal(symlink("data", link) | chmod(t.path, 0600), 0);
    t.parameters[0].value = "link";
    nj_run run = {0};
    assert_ok(load(&t, in_order, &run));
    assert_ok(nj_io_write(t.cx, &t.io, &t.directive, &run, in_order));
    expect_file(&t, "1\n2\n");
    struct stat status;
    assert_int_equal(stat(t.path, &status) | unlink(link), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    nj_run_clear(t.cx, &run);
    table_close(&t);
}

static void a_named_descriptor_is_written_where_it_stands(void **state)
{
    table t;
    table_open(&t, *state);
    declare(&t, dialects, (const nj_type *[]){&number_type}, 1);
    SAVE(&t, "1\n");
    nj_run run = {0};
    assert_ok(load(&t, in_order, &run));
    FILE *file = fopen(t.path, "wb");
    char name[24];
    snprintf(name, sizeof name, "/dev/fd/%d", fileno(file));
    t.parameters[0].value = name;
    assert_int_equal(write(fileno(file), "<", 1), 1);
    assert_ok(nj_io_write(t.cx, &t.io, &t.directive, &run, in_order));
    assert_int_equal(write(fileno(file), ">", 1), 1);
    assert_int_equal(fclose(file), 0);
    expect_file(&t, "<1\n>");
    nj_run_clear(t.cx, &run);
    table_close(&t);
}

/* Whichever allocation fails, the file holds all of its old rows or all of the new. */
static void running_out_of_memory_loses_nothing(void **state)
{
    table t;
    table_open(&t, *state);
    for (size_t i = 0; i < NJ_COUNT(dialects); i++) {
        if (i > 1 && !dialects[i].holds_anything) continue;
        declare(&t, &dialects[i], (const nj_type *[]){&symbol_type, &tree_type}, 2);
        nj_run old = {0}, fresh = {0};
        random_run(&t, 2, "bc", in_order, &old);
        random_run(&t, 12, "bc", in_order, &fresh);
        unlink(t.path);
        assert_ok(nj_io_write(t.cx, &t.io, &t.directive, &old, in_order));
        for (size_t count = 1, rc = NJ_NOMEM; rc != NJ_OK; count++) {
            fixture_refuse(t.f, count);
            rc = nj_io_write(t.cx, &t.io, &t.directive, &fresh, in_order);
            t.f->refused_allocation = 0;
            assert_true(rc == NJ_OK || rc == NJ_NOMEM);
            expect_reads_back(&t, rc == NJ_OK ? &fresh : &old, in_order);
        }
        for (size_t count = 1, rc = NJ_NOMEM; rc != NJ_OK; count++) {
            nj_io io = t.io;
            nj_rows rows = {.arity = 2};
            assert_ok(nj_values_new(t.cx, 64, &io.values));
            assert_ok(nj_ord_track(t.cx, io.values));
            fixture_refuse(t.f, count);
            rc = nj_io_read(t.cx, &io, &t.directive, in_order, 2, &rows);
            t.f->refused_allocation = 0;
            assert_true(rc == NJ_OK ? rows.count == fresh.row_count : rc == NJ_NOMEM);
            nj_rows_clear(t.cx, &rows);
            nj_values_free(t.cx, io.values);
        }
        nj_run_clear(t.cx, &old);
        nj_run_clear(t.cx, &fresh);
    }
    table_close(&t);
}

#ifdef NJ_WITH_ZLIB
static void damaged_gzip_is_an_error(void **state)
{
    table t;
    table_open(&t, *state);
    t.cx->host->tiny_pieces = false;
    declare(&t, &(dialect){{{"compress", "true"}}, false}, (const nj_type *[]){&number_type}, 1);
    nj_run run = {0};
    random_run(&t, 100, "", in_order, &run);
    assert_ok(nj_io_write(t.cx, &t.io, &t.directive, &run, in_order));
    struct stat status;
    assert_int_equal(stat(t.path, &status) | truncate(t.path, status.st_size - 4), 0);
    expect_failure(&t, 0, "cut short");
    assert_int_equal(truncate(t.path, status.st_size), 0);
    expect_failure(&t, 0, "damaged");
    nj_run_clear(t.cx, &run);
    table_close(&t);
}
#endif

#ifdef NJ_WITH_SQLITE
static void make_database(const table *t, const char *sql)
{
    sqlite3 *db = NULL;
    unlink(t->path);
    assert_int_equal(sqlite3_open(t->path, &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_close(db), SQLITE_OK);
}

static void count_warning(void *count, const nj_diagnostic *warning)
{
    assert_int_equal(warning->status, NJ_OK);
    ++*(size_t *)count;
}

static void sqlite_tables_made_by_others(void **state)
{
    table t;
    table_open(&t, *state);
    declare(&t, &(dialect){{{"IO", "sqlite"}, {"name", "it's \"r\""}}, true},
            (const nj_type *[]){&number_type, &symbol_type, &float_type}, 3);
#define VIEW "CREATE VIEW \"it's \"\"r\"\"\" AS VALUES "
    make_database(&t, VIEW "('7', 8, 0.1 + 0.2, 'extra'), (2.0, x'41', 3, NULL)");
    assert_ok(tidy(&t));
    expect_file(&t, "2\tA\t3\n7\t8\t0.30000000000000004\n");
    make_database(&t, VIEW "(1, NULL, 1), (2, NULL, 1)");
    size_t warning_count = 0;
    t.io.warn = count_warning;
    t.io.warn_user = &warning_count;
    assert_ok(tidy(&t));
    expect_file(&t, "1\t\t1\n2\t\t1\n");
    assert_int_equal(warning_count, 1);
    make_database(&t, VIEW "(1, 'a', 1), (NULL, 'a', 1)");
    expect_failure(&t, 0, "row 2");
    make_database(&t, VIEW "(1.5, 'a', 1)");
    expect_failure(&t, 0, "\"1.5\" is not a number");
    make_database(&t, VIEW "(1, 'a')");
    expect_failure(&t, 0, "needs 3 columns");
    nj_run run = {0};
    random_run(&t, 5, "ab", in_order, &run);
    assert_ok(nj_io_write(t.cx, &t.io, &t.directive, &run, in_order));
    expect_reads_back(&t, &run, in_order);
    nj_run_clear(t.cx, &run);
    make_database(&t, "CREATE TABLE other (x)");
    expect_failure(&t, 0, "no such table");
    table_close(&t);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(what_is_written_reads_back_or_is_refused),
        FIXTURE_TEST(large_files_read_back),
        FIXTURE_TEST(files_as_people_save_them),
        FIXTURE_TEST(numerals_are_read_alike_in_every_row),
        FIXTURE_TEST(an_empty_line_is_the_empty_symbol_unless_it_trails),
        FIXTURE_TEST(the_first_bad_line_is_reported),
        FIXTURE_TEST(other_encodings_are_named),
        FIXTURE_TEST(ordinals_follow_the_file_on_any_thread),
        FIXTURE_TEST(unread_columns_are_checked_but_not_interned),
        FIXTURE_TEST(a_replaced_file_keeps_its_links_and_permissions),
        FIXTURE_TEST(a_named_descriptor_is_written_where_it_stands),
        FIXTURE_TEST(running_out_of_memory_loses_nothing),
#ifdef NJ_WITH_ZLIB
        FIXTURE_TEST(damaged_gzip_is_an_error),
#endif
#ifdef NJ_WITH_SQLITE
        FIXTURE_TEST(sqlite_tables_made_by_others),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

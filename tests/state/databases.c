#include "state/databases.h"

#include "base/key.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NODES = 12, NAMES_KEPT = 5 };

static const char rules[] =
    ".type List = [head: symbol, tail: List]\n"
    ".type Shape = Dot {} | Box {width: float, labels: List}\n"
    ".decl step(n: number)\n"
    ".decl edge(a: number, b: number)\n"
    ".decl path(a: number, b: number)\n"
    ".decl name(node: unsigned, text: symbol, shape: Shape)\n"
    ".decl odd()\n"
    ".decl title(text: symbol, reach: number)\n"
    ".decl apart(a: number, b: number)\n"
    "path(a, b) :- edge(a, b).\n"
    "path(a, c) :- path(a, b), edge(b, c).\n"
    "apart(a, b) :- edge(a, _), edge(_, b), !path(a, b), odd().\n"
    "title(cat(t, \"!\"), n) :- name(a, t, $Box(_, [t, _])), n = count : path(to_number(a), _).\n";

int folder_open(void **state)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/natterjack-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    return mkdtemp(folder) && !chdir(folder) ? fixture_open(state) : -1;
}

static size_t visit_files(bool removes)
{
    size_t count = 0;
    DIR *folder = opendir(".");
    for (const struct dirent *entry = NULL; folder && (entry = readdir(folder));)
        if (entry->d_type != DT_DIR) count += !removes || !unlink(entry->d_name);
    if (folder) closedir(folder);
    return count;
}

size_t count_files(void)
{
    return visit_files(false);
}

int folder_close(void **state)
{
    char folder[PATH_MAX];
    visit_files(true);
    return getcwd(folder, sizeof folder) && !chdir("..") && !rmdir(folder) ? fixture_close(state) : -1;
}

void expect_ok(const nj_db *db, nj_status rc)
{
    if (rc != NJ_OK) fail_msg("%s: %s", nj_last_error(db)->code, nj_last_error(db)->message);
}

void expect_code(const nj_db *db, nj_status rc, const char *code)
{
    assert_int_not_equal(rc, NJ_OK);
    assert_string_equal(nj_last_error(db)->code, code);
}

nj_options options_of(fixture *f, bool tiny_pieces)
{
    return (nj_options){
        .thread_count = 1, .allocator = fixture_allocate, .allocator_user = f, .tiny_pieces = tiny_pieces};
}

nj_db *open_database(fixture *f, const char *path, bool tiny_pieces)
{
    nj_db *db = NULL;
    nj_options options = options_of(f, tiny_pieces);
    nj_status rc = path ? nj_open_file(path, &options, &db) : nj_open(&options, &db);
    expect_ok(db, rc);
    return db;
}

typedef nj_status row_change(nj_db *db, const char *relation, const nj_datum *row, unsigned column_count);

static nj_status change_name(nj_db *db, row_change *change, unsigned step)
{
    char text[32];
    snprintf(text, sizeof text, "name %u", step);
    const nj_datum last[] = {nj_symbol(""), nj_nil()}, first[] = {nj_symbol(text), nj_record(NULL, last, 2)};
    const nj_datum box[] = {nj_float(step / -4.0), nj_record(NULL, first, 2)};
    nj_datum shape = step % 4 ? nj_record("Box", box, 2) : nj_record("Dot", NULL, 0);
    return change(db, "name", (nj_datum[]){nj_unsigned(step % NODES), nj_symbol(text), shape}, 3);
}

static nj_status change_pair(nj_db *db, row_change *change, const char *relation, uint64_t seed)
{
    uint64_t bits = nj_mix(seed);
    return change(db, relation,
                  (nj_datum[]){nj_integer((int64_t)(bits % NODES)), nj_integer((int64_t)(bits / NODES % NODES))}, 2);
}

static nj_status change_rows(nj_db *db, unsigned step)
{
    NJ_TRY(nj_update(db, "step", (nj_datum[]){nj_integer(step - 1)}, (nj_datum[]){nj_integer(step)}, 1));
    NJ_TRY(change_pair(db, nj_insert, step % 5 ? "edge" : "path", step));
    if (step > 2 * NODES)
        NJ_TRY(change_pair(db, nj_delete, (step - 2 * NODES) % 5 ? "edge" : "path", step - 2 * NODES));
    NJ_TRY((step % 2 ? nj_insert : nj_delete)(db, "odd", NULL, 0));
    NJ_TRY(change_name(db, nj_insert, step));
    return step > NAMES_KEPT ? change_name(db, nj_delete, step - NAMES_KEPT) : NJ_OK;
}

nj_status take_step(nj_db *db, unsigned step)
{
    if (!step) return nj_add_rules(db, rules, NULL, NULL);
    NJ_TRY(nj_begin(db));
    nj_status rc = change_rows(db, step);
    if (rc == NJ_OK) return nj_commit(db);
    nj_rollback(db);
    return rc;
}

void take_steps(nj_db *db, unsigned from, unsigned to)
{
    for (unsigned step = from; step < to; step++) expect_ok(db, take_step(db, step));
}

unsigned step_count(nj_db *db)
{
    nj_cursor *cursor = NULL;
    if (nj_select(db, "step", NULL, 0, &cursor) != NJ_OK) return 0;
    const nj_datum *row = nj_next_row(cursor);
    unsigned count = row ? (unsigned)row->integer + 1 : 1;
    nj_close_cursor(cursor);
    return count;
}

static void print_to(void *stream, const char *text, size_t length)
{
    fwrite(text, 1, length, stream);
}

static void dump_relation(nj_db *db, const char *name, FILE *stream)
{
    nj_cursor *cursor = NULL;
    unsigned column_count = 0;
    expect_ok(db, nj_select(db, name, NULL, 0, &cursor));
    expect_ok(db, nj_sort_cursor(cursor));
    nj_cursor_columns(cursor, &column_count);
    for (const nj_datum *row = NULL; (row = nj_next_row(cursor)); fputc('\n', stream)) {
        fputs(name, stream);
        for (unsigned i = 0; i < column_count; i++) {
            fputc('\t', stream);
            expect_ok(db, nj_print_datum(db, &row[i], (nj_printer){print_to, stream}));
        }
    }
    nj_close_cursor(cursor);
}

char *dump(nj_db *db)
{
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    nj_cursor *relations = NULL;
    expect_ok(db, nj_list_relations(db, &relations));
    for (const nj_datum *row = NULL; (row = nj_next_row(relations));)
        if (strcmp(row[1].text.bytes, "virtual table") != 0) dump_relation(db, row->text.bytes, stream);
    nj_close_cursor(relations);
    fclose(stream);
    return text;
}

void expect_same(nj_db *db, nj_db *other)
{
    char *text = dump(db), *other_text = dump(other);
    assert_string_equal(text, other_text);
    free(text);
    free(other_text);
}

void expect_steps(fixture *f, nj_db *db, unsigned count)
{
    nj_db *model = open_database(f, NULL, false);
    take_steps(model, 0, count);
    expect_same(db, model);
    nj_close(model);
}

file_bytes read_file(const char *path)
{
    struct stat status = {0};
    assert_int_equal(stat(path, &status), 0);
    file_bytes file = {malloc((size_t)status.st_size + 1), (size_t)status.st_size};
    FILE *stream = fopen(path, "rb");
    assert_int_equal(fread(file.bytes, 1, file.length, stream), file.length);
    fclose(stream);
    file.bytes[file.length] = '\0';
    return file;
}

void write_file(const char *path, const char *bytes, size_t length)
{
    unlink(path);
    FILE *stream = fopen(path, "wb");
    assert_int_equal(fwrite(bytes, 1, length, stream), length);
    assert_int_equal(fclose(stream), 0);
}

void copy_file(const char *from, const char *to)
{
    file_bytes file = read_file(from);
    write_file(to, file.bytes, file.length);
    free(file.bytes);
}

/* Times live databases through the public header, and prints a row of a Markdown table for each program and size:
 * the load beside a batch run, commits of one fact, and the worst updates beside the load.
 *
 *     live_bench [--only NAME] [--facts N]... [--commits N] [--jobs N] [--cpu-time]
 */
#include "live_workloads.h"
#include "timing.h"

#include <string.h>
#include <unistd.h>

enum { MAX_SIZES = 16, NAME_BYTES = 24 };

typedef struct settings {
    const char *only;
    int64_t sizes[MAX_SIZES], commit_count;
    unsigned size_count, thread_count;
    clockid_t clock;
} settings;

typedef struct trial {
    const settings *settings;
    const workload *workload;
    int64_t size;
    char folder[32], program[2048];
    nj_db *db;
    uint64_t result_rows; /* as the batch run counts them */
} trial;

/* `name` has room for its text. */
static nj_datum datum_of(const trial *t, int64_t value, char *name)
{
    if (!t->workload->has_symbols) return nj_integer(value);
    snprintf(name, NAME_BYTES, "name-%" PRId64, value);
    return nj_symbol(name);
}

static void write_facts(const trial *t, const char *relation, fact_maker *make, int64_t count)
{
    char path[64];
    snprintf(path, sizeof path, "%s/%s.facts", t->folder, relation);
    FILE *file = fopen(path, "w");
    require(file != NULL, "cannot write a fact file");
    const char *stem = t->workload->has_symbols ? "name-" : "";
    for (int64_t i = 0; i < count; i++) {
        const fact row = make(i, t->size);
        fprintf(file, "%s%" PRId64 "\t%s%" PRId64 "\n", stem, row.a, stem, row.b);
    }
    require(fclose(file) == 0, "cannot write a fact file");
}

static void remove_facts(const trial *t)
{
    char path[64];
    for (const char *relation = "ef"; *relation; relation++) {
        snprintf(path, sizeof path, "%s/%c.facts", t->folder, *relation);
        unlink(path);
    }
    rmdir(t->folder);
}

static void note_size(void *user, const char *text, size_t length)
{
    char line[64];
    snprintf(line, sizeof line, "%.*s", (int)length, text);
    ((trial *)user)->result_rows = strtoull(line + strcspn(line, "\t"), NULL, 10);
}

static void open_database(trial *t)
{
    nj_close(t->db);
    check(t->db, nj_open(&(nj_options){.thread_count = t->settings->thread_count, .output = {note_size, t}}, &t->db));
}

static double time_batch(trial *t)
{
    open_database(t);
    const double start = seconds(t->settings->clock);
    check(t->db, nj_load_text(t->db, "bench.dl", t->program, strlen(t->program), NULL));
    check(t->db, nj_run_batch(t->db, t->folder, "-"));
    return seconds(t->settings->clock) - start;
}

static void check_result(const trial *t)
{
    uint64_t rows = 0;
    check(t->db, nj_count_rows(t->db, "result", &rows));
    require(rows == t->result_rows, "the live database and the batch run disagree");
}

static double time_load(trial *t)
{
    open_database(t);
    const double start = seconds(t->settings->clock);
    check(t->db, nj_add_rules(t->db, t->program, &(nj_rule_options){.fact_directory = t->folder}, NULL));
    const double took = seconds(t->settings->clock) - start;
    check_result(t);
    return took;
}

/* Changes the facts from `first` up to `end`, in one commit. */
static double time_change(const trial *t, nj_change change, int64_t first, int64_t end)
{
    const size_t count = (size_t)(end - first);
    nj_datum *values = calloc(2 * count, sizeof *values);
    char *names = calloc(t->workload->has_symbols ? 2 * count : 1, NAME_BYTES), *name = names;
    require(values && names, "out of memory");
    for (size_t i = 0; i < 2 * count; i++, name += t->workload->has_symbols ? NAME_BYTES : 0) {
        const fact row = t->workload->changing(first + (int64_t)(i % count), t->size);
        values[i] = datum_of(t, i < count ? row.a : row.b, name);
    }
    const nj_vector columns[] = {{NJ_TYPE_ANY, values, NULL}, {NJ_TYPE_ANY, values + count, NULL}};
    const double start = seconds(t->settings->clock);
    check(t->db, nj_change_columns(t->db, "e", change, columns, 2, count));
    const double took = seconds(t->settings->clock) - start;
    free(values);
    free(names);
    return took;
}

/* The slower of taking the facts out of a fresh load and putting them back. */
static double time_worst(trial *t, int64_t first, int64_t end)
{
    time_load(t);
    const double out = time_change(t, NJ_DELETE_ROWS, first, end), back = time_change(t, NJ_INSERT_ROWS, first, end);
    check_result(t);
    return out > back ? out : back;
}

/* Inserts the next fact and deletes the oldest in turn, so that the database keeps its size. */
static void time_commits(const trial *t)
{
    const int64_t count = t->settings->commit_count;
    double *micros = calloc((size_t)count, sizeof *micros);
    require(micros != NULL, "out of memory");
    for (int64_t i = 0; i < count; i++) {
        char names[2][NAME_BYTES];
        const fact changed = t->workload->changing(i % 2 ? i / 2 : t->size + i / 2, t->size);
        const nj_datum row[] = {datum_of(t, changed.a, names[0]), datum_of(t, changed.b, names[1])};
        const double start = seconds(t->settings->clock);
        check(t->db, (i % 2 ? nj_delete : nj_insert)(t->db, "e", row, 2));
        micros[i] = 1e6 * (seconds(t->settings->clock) - start);
    }
    qsort(micros, (size_t)count, sizeof *micros, by_value);
    printf(" %.1f | %.0f | %.0f |", micros[count / 2], micros[count - 1 - count / 1000], micros[count - 1]);
    free(micros);
}

static void run_trial(trial *t)
{
    const workload *w = t->workload;
    const int64_t fact_count = w->fact_count ? w->fact_count(t->size) : t->size;
    snprintf(t->program, sizeof t->program, ".decl e, f(a: %s, b: %s) .input e, f .printsize result\n%s",
             w->has_symbols ? "symbol" : "number", w->has_symbols ? "symbol" : "number", w->rules);
    strcpy(t->folder, "/tmp/live_bench.XXXXXX");
    require(mkdtemp(t->folder) != NULL, "cannot make a scratch folder");
    write_facts(t, "e", w->changing, fact_count);
    write_facts(t, "f", w->fixed, w->fixed ? t->size / FACTS_PER_KEY : 0);

    const double batch = time_batch(t), load = time_load(t);
    printf("| %s | %" PRId64 " | %.1f | %.1f | %.1f |", w->name, t->size, 1e3 * batch, 1e3 * load, load / batch);
    if (w->is_cycle)
        printf(" | | |");
    else
        time_commits(t);
    printf(" %.2f |", time_worst(t, 0, fact_count / 2) / load);
    if (w->is_cycle) printf(" %.2f", time_worst(t, fact_count / 4, fact_count / 4 + 1) / load);
    puts(" |");
    fflush(stdout);
    nj_close(t->db);
    remove_facts(t);
}

static settings read_settings(int argc, char **argv)
{
    static const char usage[] = "the options are --only NAME, --facts N, --commits N, --jobs N and --cpu-time";
    settings s = {.sizes = {1000, 100000, 10000000}, .commit_count = 20000, .clock = CLOCK_MONOTONIC};
    for (int i = 1; i < argc; i++) {
        const char *option = argv[i];
        if (!strcmp(option, "--cpu-time")) {
            s.clock = CLOCK_PROCESS_CPUTIME_ID;
            continue;
        }
        require(++i < argc, usage);
        const int64_t number = strtoll(argv[i], NULL, 10);
        if (!strcmp(option, "--only"))
            s.only = argv[i];
        else if (!strcmp(option, "--facts") && number >= 100 && s.size_count < MAX_SIZES)
            s.sizes[s.size_count++] = number;
        else if (!strcmp(option, "--commits") && number > 0)
            s.commit_count = number;
        else if (!strcmp(option, "--jobs") && number > 0)
            s.thread_count = (unsigned)number;
        else
            require(false, usage);
    }
    if (!s.size_count) s.size_count = 3;
    return s;
}

int main(int argc, char **argv)
{
    const settings s = read_settings(argc, argv);
    puts("| Program | Facts | Batch, ms | Load, ms | Load / batch | Commit median, µs | 99.9%, µs | Slowest, µs "
         "| Half of the facts / load | Cut / load |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
    for (const workload *w = workloads; w->name; w++)
        for (unsigned i = 0; i < s.size_count && (!s.only || !strcmp(s.only, w->name)); i++)
            run_trial(&(trial){.settings = &s, .workload = w, .size = s.sizes[i]});
    return 0;
}

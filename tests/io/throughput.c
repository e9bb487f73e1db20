/* Measures how fast one thread reads and writes fact files of several shapes: throughput FOLDER [PART-OF-A-NAME].
 * Reading ends with unsorted rows and interned symbols. Writing starts from a relation, and includes sorting by text.
 */
#include "io/io.h"
#include "kernel/kernels.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { FILE_BYTES = 64 << 20, RUNS = 5, MOST_COLUMNS = 10 };

typedef int value_printer(FILE *to, uint64_t value);

/* Each value is drawn from `distinct` ones; those of the first column come in groups of `group_rows`. */
typedef struct shape {
    const char *name;
    nj_kind kind;
    unsigned arity, group_rows;
    uint64_t distinct;
    value_printer *print;
} shape;

static uint64_t scramble(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

static int print_integer(FILE *to, uint64_t value)
{
    return fprintf(to, "%" PRId64, (int64_t)value);
}

static int print_decimal(FILE *to, uint64_t value)
{
    return fprintf(to, "%" PRIu64 ".%03" PRIu64, value / 1000, value % 1000);
}

static int print_word(FILE *to, uint64_t value)
{
    return fprintf(to, "node_%" PRIx64, value);
}

static int print_signature(FILE *to, uint64_t value)
{
    return fprintf(to,
                   "<org.example.p%" PRIu64 ".Class%" PRIu64 ": java.lang.Object method%" PRIu64 "(int)>/$r%" PRIu64,
                   value >> 13, value >> 7, value >> 3 & 15, value & 7);
}

static const shape shapes[] = {
    {"2 numbers below a million", NJ_NUMBER, 2, 16, 1000000, print_integer},
    {"10 numbers below 1,000", NJ_NUMBER, 10, 16, 1000, print_integer},
    {"2 numbers of 64 bits", NJ_NUMBER, 2, 1, UINT64_MAX, print_integer},
    {"2 floats", NJ_FLOAT, 2, 1, 100000000, print_decimal},
    {"2 long symbols out of 100,000", NJ_SYMBOL, 2, 16, 100000, print_signature},
    {"2 long symbols, all different", NJ_SYMBOL, 2, 1, UINT32_MAX, print_signature},
    {"2 short symbols out of 100,000", NJ_SYMBOL, 2, 16, 100000, print_word},
    {"2 short symbols, all different", NJ_SYMBOL, 2, 1, UINT32_MAX, print_word},
};

static bool generate(const shape *s, const char *path)
{
    FILE *file = fopen(path, "w");
    if (!file) return false;
    int bytes = 0;
    for (uint64_t row = 0; bytes < FILE_BYTES && !ferror(file); row++)
        for (unsigned column = 0; column < s->arity; column++) {
            uint64_t seed = (column ? row : row / s->group_rows) * MOST_COLUMNS + column;
            bytes += s->print(file, scramble(seed) % s->distinct) + 1;
            fputc(column + 1 < s->arity ? '\t' : '\n', file);
        }
    return !(ferror(file) | fclose(file));
}

static double processor_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

/* Raises `*best` to the speed at which the file was handled since `start`. */
static void note_speed(double *best, const char *path, double start)
{
    double seconds = processor_seconds() - start;
    struct stat status;
    if (stat(path, &status) == 0) *best = NJ_MAX(*best, (double)status.st_size / 1e6 / seconds);
}

static nj_status measure(nj_ctx *cx, const shape *s, double *read_speed, double *write_speed)
{
    nj_field fields[MOST_COLUMNS];
    unsigned columns[MOST_COLUMNS];
    for (unsigned i = 0; i < s->arity; i++) fields[columns[i] = i] = (nj_field){"x", nj_primitive_type(s->kind)};
    const nj_directive directive = {.relation = "throughput", .columns = fields, .arity = s->arity};
    nj_io io = {0};
    nj_rows rows = {.arity = s->arity};
    nj_run run = {0};
    NJ_TRY(nj_values_new(cx, 64, &io.values));
    double start = processor_seconds();
    nj_status rc = nj_io_read(cx, &io, &directive, columns, s->arity, &rows);
    note_speed(read_speed, "throughput.facts", start);
    if (rc == NJ_OK) rc = nj_run_from_rows(cx, &rows, NULL, s->arity, &run);
    start = processor_seconds();
    if (rc == NJ_OK) rc = nj_io_write(cx, &io, &directive, &run, columns);
    note_speed(write_speed, "throughput.csv", start);
    unlink("throughput.csv");
    nj_run_clear(cx, &run);
    nj_rows_clear(cx, &rows);
    nj_values_free(cx, io.values);
    return rc;
}

int main(int argument_count, char **arguments)
{
    if (argument_count < 2 || chdir(arguments[1]) != 0) {
        fputs("usage: throughput FOLDER [PART-OF-A-NAME]\n", stderr);
        return EXIT_FAILURE;
    }
    nj_host host = {.kernels = nj_kernels_find(NULL)};
    nj_ctx cx = {.host = &host};
    printf("%-32s %10s %10s\n", "a row holds", "read MB/s", "write MB/s");
    for (const shape *s = shapes; s < shapes + NJ_COUNT(shapes); s++) {
        if (argument_count > 2 && !strstr(s->name, arguments[2])) continue;
        double read_speed = 0, write_speed = 0;
        nj_status rc = generate(s, "throughput.facts") ? NJ_OK : nj_fail(&cx, NJ_IO, "", "cannot write in the folder");
        for (int i = 0; i < RUNS && rc == NJ_OK; i++) rc = measure(&cx, s, &read_speed, &write_speed);
        unlink("throughput.facts");
        if (rc != NJ_OK) {
            fprintf(stderr, "%s\n", cx.error.message);
            return EXIT_FAILURE;
        }
        printf("%-32s %10.0f %10.0f\n", s->name, read_speed, write_speed);
    }
    return EXIT_SUCCESS;
}

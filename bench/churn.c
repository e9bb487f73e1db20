/* Inserts and deletes strings that never repeat, one commit each, and prints the memory held and the commits' times.
 *
 *     churn_bench [STRINGS [RESIDENT]]
 *
 * Each string is deleted once RESIDENT newer ones are in. A rule makes another string and a record of each. */
#include "timing.h"

#include <sys/resource.h>

enum { REPORTS = 10, MOST_MICROSECONDS = 1000 };

typedef struct timings {
    uint64_t counts[MOST_MICROSECONDS + 1], total; /* the last is of those that took longer */
    double longest;
} timings;

/* Of this thread, so that other work on the machine is left out. */
static double microseconds(void)
{
    return 1e6 * seconds(CLOCK_THREAD_CPUTIME_ID);
}

static void commit(nj_db *db, bool inserts, uint64_t number, timings *times)
{
    char text[48];
    snprintf(text, sizeof text, "session-%" PRIu64 "-%" PRIx64, number, number * number);
    double start = microseconds();
    check(db, (inserts ? nj_insert : nj_delete)(db, "word", (nj_datum[]){nj_symbol(text)}, 1));
    double took = microseconds() - start;
    times->counts[took < MOST_MICROSECONDS ? (size_t)took : MOST_MICROSECONDS]++;
    times->total++;
    if (took > times->longest) times->longest = took;
}

static unsigned percentile(const timings *times, double share)
{
    unsigned at = 0;
    for (uint64_t seen = times->counts[0]; (double)seen < share * (double)times->total;) seen += times->counts[++at];
    return at + 1;
}

int main(int count, char **arguments)
{
    uint64_t strings = count > 1 ? strtoull(arguments[1], NULL, 10) : 10000000;
    uint64_t resident = count > 2 ? strtoull(arguments[2], NULL, 10) : 10000;
    static timings times;
    nj_db *db = NULL;
    nj_status rc = nj_open(&(nj_options){.thread_count = 1}, &db);
    check(db, rc);
    check(db, nj_add_rules(db,
                           ".type Pair = [word: symbol, loud: symbol] .decl word(w: symbol) .decl pair(p: Pair)\n"
                           "pair([w, cat(w, \"!\")]) :- word(w).",
                           NULL, NULL));
    puts("strings\tmost held, MB\tprocess peak, MB");
    size_t most_bytes = 0;
    for (uint64_t i = 1; i <= strings; i++) {
        commit(db, true, i, &times);
        if (i > resident) commit(db, false, i - resident, &times);
        size_t bytes = nj_get_progress(db).memory_bytes;
        if (bytes > most_bytes) most_bytes = bytes;
        if (i * REPORTS % strings >= REPORTS) continue;
        struct rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        printf("%" PRIu64 "\t%.2f\t%.1f\n", i, (double)most_bytes / 1e6, (double)usage.ru_maxrss / 1e3);
        most_bytes = 0;
    }
    printf("%" PRIu64 " commits: half within %u us, 99.9%% within %u us, %" PRIu64 " over 1 ms, the longest %.0f us\n",
           times.total, percentile(&times, 0.5), percentile(&times, 0.999), times.counts[MOST_MICROSECONDS],
           times.longest);
    nj_close(db);
    return 0;
}

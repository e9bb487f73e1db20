/* datatoad's commands for running and measuring scripts, whose lines of output keep its forms. */
#include "report.h"
#include "shell/commands.h"
#include "shell/reader.h"
#include "terminal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* A relative path is taken from the script that names it. */
bool run_exec(session *s, char *const *words)
{
    const char *script = s->input->path ? s->input->path : "", *slash = strrchr(script, '/');
    bool ok = true;
    for (; ok && *words && !s->has_quit; words++) {
        buffer path = {0};
        buffer_append(&path, script, slash && **words != '/' ? (size_t)(slash - script) + 1 : 0);
        buffer_add(&path, *words);
        ok = path.is_exhausted ? session_fail_for_memory(s) : read_script(s, path.bytes);
        buffer_clear(&path);
    }
    return ok;
}

bool run_test(session *s, char *const *words)
{
    uint64_t expected = 0, count = 0;
    if (!read_natural(words[1], &expected))
        return session_fail(s, "usage", "Write .test REL COUNT.", "\"%s\" is not a number of rows", words[1]);
    const nj_status rc = nj_count_rows(s->db, words[0], &count);
    if (rc != NJ_OK && !session_failed_with(s, "unknown-relation")) return session_check(s, rc);
    if (rc == NJ_OK && count == expected) {
        print(".test ok   %s: %" PRIu64 "\n", words[0], count);
        return true;
    }
    if (rc == NJ_OK)
        print(".test FAIL %s: expected %" PRIu64 ", got %" PRIu64 "\n", words[0], expected, count);
    else
        print(".test FAIL %s: relation does not exist\n", words[0]);
    s->has_failed = s->transaction_has_failed = true;
    return false;
}

static void print_tags(char *const *words)
{
    print("\t[");
    for (; *words; words++) print("\"%s\"%s", *words, words[1] ? ", " : "");
    print("]\n");
}

bool run_time(session *s, char *const *words)
{
    const double elapsed = seconds_now() - s->stopwatch_start;
    if (elapsed >= 1)
        print(".time\t%.6fs", elapsed);
    else
        print(".time\t%.3f%s", elapsed * (elapsed >= 1e-3 ? 1e3 : 1e6), elapsed >= 1e-3 ? "ms" : "µs");
    print_tags(words);
    s->stopwatch_start = seconds_now();
    return true;
}

/* 0 where there is no /proc. */
static size_t resident_bytes(void)
{
    char line[128] = "";
    FILE *sizes = fopen("/proc/self/statm", "r");
    if (!sizes) return 0;
    const char *resident = fgets(line, sizeof line, sizes) ? strchr(line, ' ') : NULL;
    fclose(sizes);
    return resident ? strtoul(resident, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE) : 0;
}

static void print_size(const char *label, size_t bytes)
{
    const size_text size = size_in_words(bytes);
    const char *space = strchr(size.text, ' ');
    print("%s=%.*s%s", label, (int)(space - size.text), size.text, space + 1);
}

bool run_heap(session *s, char *const *words)
{
    const size_t resident = resident_bytes();
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    const size_t peak = (size_t)usage.ru_maxrss * 1024;
    print_size(".heap\trss", resident);
    print_size(" peak_rss", peak > resident ? peak : resident);
    print_size(" database", nj_get_progress(s->db).memory_bytes);
    print_tags(words);
    return true;
}

bool run_plan(session *s, char *const *words)
{
    (void)words;
    const nj_rule_options options = session_rule_options(s);
    const char *rule = s->running->text + s->skipped_bytes;
    return session_check(s, nj_explain_rules(s->db, rule, &options, (nj_printer){.print = terminal_print}));
}

bool run_prof(session *s, char *const *words)
{
    (void)words;
    const bool ok = report_profile(s->db, stdout);
    s->has_failed |= !ok;
    return ok;
}

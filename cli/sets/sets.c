#include "sets/sets.h"

#include "report.h"
#include "sets/peer.h"
#include "terminal.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>

bool is_set_command(const char *word)
{
    return set_command_named(word);
}

static bool succeeded(const nj_db *db, nj_status rc)
{
    if (rc != NJ_OK && !(rc == NJ_INTERRUPTED && terminal_output_failed())) report_diagnostic(nj_last_error(db));
    return rc == NJ_OK;
}

static const char *path_of(const char *file)
{
    return strcmp(file, "-") != 0 ? file : NULL;
}

static bool multiply(nj_db *db, const set_settings *given)
{
    nj_matrix *a = NULL, *b = NULL, *product = NULL;
    nj_status rc = nj_matrix_read(db, path_of(given->files[0]), &a);
    if (rc == NJ_OK) rc = nj_matrix_read(db, path_of(given->files[1]), &b);
    if (rc == NJ_OK) rc = nj_matrix_multiply(db, a, b, &given->multiply, &product);
    if (rc == NJ_OK && given->count) printf("%" PRIu64 "\n", nj_matrix_get_shape(product).entries);
    if (rc == NJ_OK && !given->count) rc = nj_matrix_print(db, product, (nj_printer){.print = terminal_print});
    nj_matrix_free(a);
    nj_matrix_free(b);
    nj_matrix_free(product);
    return succeeded(db, rc);
}

/* `channel` is NULL unless there is another party. */
static nj_status join(nj_db *db, const set_settings *given, const nj_channel *channel, nj_join_report *report)
{
    nj_setjoin_options options = given->join;
    if (!given->count) options.output.printer.print = terminal_print;
    nj_family *first = NULL, *second = NULL;
    nj_status rc = nj_family_read(db, path_of(given->files[0]), &first);
    if (rc == NJ_OK && !channel && given->file_count == 2) rc = nj_family_read(db, path_of(given->files[1]), &second);
    if (rc == NJ_OK && given->command == SETJOIN)
        rc = !channel       ? nj_setjoin(db, first, second, &options, report)
             : given->serve ? nj_setjoin_serve(db, first, channel)
                            : nj_setjoin_ask(db, first, channel, &options, report);
    else if (rc == NJ_OK)
        rc = !channel       ? nj_closure(db, first, second, &options.output, report)
             : given->serve ? nj_closure_serve(db, first, channel)
                            : nj_closure_ask(db, first, channel, &options.output, report);
    nj_family_free(first);
    nj_family_free(second);
    return rc;
}

static void print_report(const set_settings *given, const nj_join_report *report)
{
    bool is_estimate = given->join.epsilon > 0;
    if (given->count || is_estimate) printf("%" PRIu64 "\n", report->count);
    fflush(stdout);
    if (is_estimate) fprintf(stderr, "low\t%" PRIu64 "\nhigh\t%" PRIu64 "\n", report->low, report->high);
    if (!given->stats) return;
    fprintf(stderr,
            "bytes_sent\t%" PRIu64 "\nbytes_received\t%" PRIu64 "\nmessages\t%" PRIu64 "\nbytes_result\t%" PRIu64 "\n",
            report->bytes_sent, report->bytes_received, report->messages, report->bytes_result);
    if (given->command == CLOSURE) fprintf(stderr, "rounds\t%u\n", report->rounds);
}

static bool is_peer_failure(const nj_diagnostic *error, const char *kind)
{
    return error->code && !strncmp(error->code, kind, strlen(kind));
}

static void report_peer_failure(nj_diagnostic error, const set_settings *given, int wait_status)
{
    if (is_peer_failure(&error, "peer-stalled"))
        snprintf(error.hint, sizeof error.hint, "It was silent for %g seconds; --timeout allows more.",
                 given->timeout_ms / 1000.0);
    if (is_peer_failure(&error, "peer-gone") && wait_status)
        snprintf(error.hint, sizeof error.hint, "\"%.160s\" %s %d.", given->via,
                 WIFEXITED(wait_status) ? "exited with status" : "was ended by signal",
                 WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : WTERMSIG(wait_status));
    report_diagnostic(&error);
}

static bool join_and_report(nj_db *db, const set_settings *given)
{
    nj_join_report report = {0};
    peer other;
    bool has_peer = given->via || given->serve;
    if (has_peer && !peer_open(&other, given)) return false;
    nj_status rc = join(db, given, has_peer ? &other.channel : NULL, &report);
    int wait_status = has_peer ? peer_close(&other) : 0;
    report.bytes_sent += has_peer ? other.pulse_bytes : 0;
    if (rc == NJ_OK && !given->serve) print_report(given, &report);
    if (rc == NJ_OK || !is_peer_failure(nj_last_error(db), "peer-")) return succeeded(db, rc);
    /* An asker that leaves has its own reason to give, on the same standard error. */
    if (!given->serve || !is_peer_failure(nj_last_error(db), "peer-gone"))
        report_peer_failure(*nj_last_error(db), given, wait_status);
    return false;
}

bool run_set_command(int count, char **arguments)
{
    set_settings given;
    if (!set_arguments_parse(&given, count, arguments)) return false;
    if (given.help) {
        print_set_help(given.command);
        return true;
    }
    if (given.escaped) peer_unescape(given.files[0]);
    if (!given.quiet) given.common.options.warn = terminal_warn;
    nj_db *db = NULL;
    const nj_options options = settings_options(&given.common);
    nj_status rc = nj_open(&options, &db);
    terminal_attach(db);
    bool ok = succeeded(db, rc) && (given.command == MATMUL ? multiply(db, &given) : join_and_report(db, &given));
    terminal_detach();
    nj_close(db);
    return ok;
}

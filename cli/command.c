#include "command.h"

#include "help.h"
#include "launcher.h"
#include "report.h"
#include "sets/sets.h"
#include "shell/shell.h"
#include "terminal.h"

#include <string.h>

/* Giving memory back piece by piece only delays the exit, but a leak checker needs it. */
#ifdef NJ_EXIT_WITHOUT_CLOSING
static const bool closes_at_exit = false;
#else
static const bool closes_at_exit = true;
#endif

static bool succeeded(const nj_db *db, nj_status rc)
{
    if (rc == NJ_OK) return true;
    if (rc == NJ_INTERRUPTED && terminal_output_failed()) return false; /* terminal_finish gives the real cause */
    fflush(stdout);
    nj_diagnostic error = *nj_last_error(db);
    if (rc == NJ_INTERRUPTED && error.line) snprintf(error.message, sizeof error.message, "interrupted in this rule");
    if (error.code && !strcmp(error.code, "encoding") && strstr(error.message, "NUL"))
        snprintf(error.hint, sizeof error.hint, "Save it as UTF-8. If it is a database, open it with --db.");
    report_diagnostic(&error);
    return false;
}

static nj_options options_of(const settings *given)
{
    const nj_printer printer = {.print = terminal_print};
    nj_options options = settings_options(given);
    options.output = options.bindings = printer;
    if (given->explain) options.explain = printer;
    if (given->trace) options.trace = printer;
    if (!given->quiet) options.warn = terminal_warn;
    options.profile = given->profile != NULL;
    return options;
}

static bool run(nj_db *db, const settings *given)
{
    FILE *profile = NULL;
    if (!report_open_profile(given->profile, &profile)) return false;

    terminal_show_progress();
    nj_status rc = given->state ? nj_run_with_state(db, given->state, given->fact_directory, given->output_directory)
                                : nj_run_batch(db, given->fact_directory, given->output_directory);
    terminal_hide_progress();

    const bool ok = report_finish_profile(db, given->profile, profile);
    return succeeded(db, rc) && ok;
}

static bool load_and_run(nj_db *db, const settings *given, const launcher *self)
{
    nj_load_options options = settings_load_options(given);
    options.keep_snapshot = given->launcher || given->state;
    nj_status rc = self->snapshot ? nj_load_snapshot(db, self->snapshot, self->snapshot_bytes, &options)
                                  : nj_load_file(db, settings_program(given), &options);
    if (!succeeded(db, rc)) return false;
    if (given->check_only) return true;
    if (given->launcher) {
        size_t bytes = 0;
        const void *snapshot = nj_get_snapshot(db, &bytes);
        if (!launcher_write(given->launcher, &given->lasting, snapshot, bytes)) return false;
        if (!given->run_launcher_too) return true;
    }
    return run(db, given);
}

static bool check_command(const settings *given, const launcher *self)
{
    const char *program = settings_program(given);
    if (self->snapshot && (program || given->launcher || given->interactive || given->database))
        return complain("Use natterjack itself.", "this launcher only runs the program that it was made from");
    if (is_same_file(program, given->launcher) || is_same_file(program, given->profile))
        return complain(NULL, "the program \"%s\" would be overwritten", program);
    if (is_same_file(given->profile, given->database) || is_same_file(given->profile, given->state))
        return complain(NULL, "the profile would overwrite \"%s\"", given->profile);
    return true;
}

static bool check_shell_command(const settings *given)
{
    const char *flag = given->state ? "--state" : given->launcher ? "-o" : given->check_only ? "--check" : NULL;
    if (!flag) return true;
    if (!settings_program(given))
        return complain("Run natterjack -F FACTS -D OUT PROGRAM.dl, or natterjack --help.", "no program was given");
    return complain(given->state ? "Use --db FILE to keep the shell's database." : NULL,
                    "%s is for batch runs, not for the shell or its scripts", flag);
}

static bool execute(const settings *given, const launcher *self)
{
    if (given->help) print_help();
    if (given->version) print_version(given->options.word_bits);
    if (given->list_rewrites) print_rewrites();
    if (given->help || given->version || given->list_rewrites) return true;
    if (!check_command(given, self)) return false;
    const nj_options options = options_of(given);
    if (!self->snapshot && shell_is_needed(given))
        return check_shell_command(given) && shell_run(given, options, closes_at_exit);
    nj_db *db = NULL;
    nj_status rc = nj_open(&options, &db);
    terminal_attach(db);
    bool ok = succeeded(db, rc) && load_and_run(db, given, self);
    terminal_detach();
    if (closes_at_exit) nj_close(db);
    return ok;
}

/* Rank 0 speaks for the team. */
static bool join_team(settings *given, const team_member *member)
{
    given->options.team = member->team;
    given->rank = member->rank;
    given->rank_count = member->rank_count;
    if (!given->options.thread_count) given->options.thread_count = member->thread_count;
    if (member->neighbour_count && !given->has_memory_limit) {
        given->options.memory_limit_bytes = nj_usual_memory_limit() / (member->neighbour_count + 1);
        given->has_memory_limit = true;
    }
    if (given->profile && member->rank) given->profile = "/dev/null";
    return !given->launcher || !member->team ||
           complain("Use natterjack itself.", "a launcher cannot run on a cluster");
}

int run_command(int argument_count, char **arguments, const team_member *member)
{
    if (member->rank) report_mute();
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    launcher self = {0};
    settings given = {0};
    bool ok = launcher_read_self(&self);
    if (ok && !self.snapshot && argument_count > 1 && is_set_command(arguments[1]))
        ok = member->rank || run_set_command(argument_count - 1, arguments + 1);
    else
        ok = ok && (!self.snapshot || arguments_parse(&given, self.argument_count, self.arguments)) &&
             arguments_parse(&given, argument_count, arguments) && join_team(&given, member) && execute(&given, &self);
    settings_clear(&given);
    launcher_clear(&self);
    return terminal_finish(ok);
}

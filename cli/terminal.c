#include "terminal.h"

#include "report.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { QUIET_MS = 1000, REFRESH_MS = 200, GRACE_SECONDS = 2 };

static _Atomic(nj_db *) attached;
static atomic_int stopping_signal;
static atomic_bool is_waiting_for_user;
static int output_failure; /* the errno of the first write that failed */

static struct {
    pthread_mutex_t lock; /* over the rest, and over writing while the thread lives */
    pthread_cond_t wake;
    pthread_t thread;
    unsigned depth;
    bool started, stopping, visible;
    bool shares_terminal, output_mid_line; /* with standard output, which must not be written over */
} progress = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void erase_progress(void)
{
    if (!progress.visible) return;
    fputs("\r\033[K", stderr);
    fflush(stderr);
    progress.visible = false;
}

static void draw_progress(unsigned elapsed_ms)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (progress.output_mid_line || (foreground != -1 && foreground != getpgrp())) return;
    nj_progress now = nj_get_progress(attached);
    char line[160];
    snprintf(line, sizeof line, "stratum %zu/%zu, round %" PRIu64 ", %" PRIu64 " facts, %s, %u s", now.stratum,
             now.stratum_count, now.round, now.fact_count, size_in_words(now.memory_bytes).text, elapsed_ms / 1000);
    struct winsize window = {0};
    int width = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
    fprintf(stderr, "\r%.*s\033[K", width - 1, line); /* a line that wrapped could not be erased */
    fflush(stderr);
    progress.visible = true;
}

static struct timespec after(struct timespec start, unsigned ms)
{
    long ns = start.tv_nsec + (long)(ms % 1000) * 1000000;
    return (struct timespec){.tv_sec = start.tv_sec + ms / 1000 + ns / 1000000000, .tv_nsec = ns % 1000000000};
}

static void *watch(void *unused)
{
    struct timespec start;
    clock_gettime(CLOCK_MONOTONIC, &start);
    pthread_mutex_lock(&progress.lock);
    for (unsigned ms = QUIET_MS; !progress.stopping;) {
        struct timespec next = after(start, ms);
        if (pthread_cond_timedwait(&progress.wake, &progress.lock, &next) != ETIMEDOUT) continue;
        draw_progress(ms);
        ms += REFRESH_MS;
    }
    erase_progress();
    pthread_mutex_unlock(&progress.lock);
    return unused;
}

void terminal_show_progress(void)
{
    if (progress.depth++) return;
    const char *kind = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (kind && !strcmp(kind, "dumb"))) return;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&progress.wake, &monotonic);
    pthread_condattr_destroy(&monotonic);
    progress.shares_terminal = isatty(STDOUT_FILENO);
    progress.started = pthread_create(&progress.thread, NULL, watch, NULL) == 0;
}

void terminal_hide_progress(void)
{
    if (--progress.depth || !progress.started) return;
    pthread_mutex_lock(&progress.lock);
    progress.stopping = true;
    pthread_cond_signal(&progress.wake);
    pthread_mutex_unlock(&progress.lock);
    pthread_join(progress.thread, NULL);
    pthread_cond_destroy(&progress.wake);
    progress.started = progress.stopping = false;
}

void terminal_print(void *unused, const char *text, size_t length)
{
    (void)unused;
    if (!length) return;
    pthread_mutex_lock(&progress.lock);
    if (progress.shares_terminal) {
        erase_progress();
        progress.output_mid_line = text[length - 1] != '\n';
    }
    if (!output_failure && fwrite(text, 1, length, stdout) != length) {
        output_failure = errno;
        nj_interrupt(attached);
    }
    pthread_mutex_unlock(&progress.lock);
}

void print(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        output_failure = ENOMEM;
        return;
    }
    terminal_print(NULL, text, (size_t)length);
    free(text);
}

void terminal_flush(void)
{
    if (fflush(stdout) != 0 && !output_failure) output_failure = errno;
}

void terminal_warn(void *unused, const nj_diagnostic *warning)
{
    (void)unused;
    pthread_mutex_lock(&progress.lock);
    erase_progress();
    report_diagnostic(warning);
    pthread_mutex_unlock(&progress.lock);
}

static void on_stop(int signal_number)
{
    stopping_signal = signal_number;
    nj_db *db = attached;
    if (db && !is_waiting_for_user) nj_interrupt(db);
    /* Nobody is there to press Ctrl-C again, should a functor never return. */
    if (signal_number != SIGINT) alarm(GRACE_SECONDS);
}

void terminal_attach(nj_db *db)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    attached = db;
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on the size of files fails a write, as a full disk does */
    struct sigaction inherited, action = {.sa_handler = on_stop, .sa_flags = (int)SA_RESETHAND};
    /* A shell makes its background jobs ignore Ctrl-C, and nohup ignores the end of the terminal. */
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        if (sigaction(signals[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
}

void terminal_detach(void)
{
    attached = NULL;
}

bool terminal_was_interrupted(void)
{
    return stopping_signal != 0;
}

bool terminal_recover(void)
{
    if (!atomic_compare_exchange_strong(&stopping_signal, &(int){SIGINT}, 0)) return false;
    terminal_attach(attached);
    return true;
}

void terminal_wait_for_user(bool is_waiting)
{
    is_waiting_for_user = is_waiting;
}

bool terminal_output_failed(void)
{
    return output_failure != 0;
}

int terminal_finish(bool succeeded)
{
    if ((fflush(stdout) != 0 || ferror(stdout)) && !output_failure) output_failure = errno ? errno : EIO;
    if (stopping_signal) raise(stopping_signal);
    if (output_failure) complain(NULL, "cannot write to standard output: %s", strerror(output_failure));
    return succeeded && !output_failure ? EXIT_SUCCESS : EXIT_FAILURE;
}

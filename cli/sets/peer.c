#include "sets/peer.h"

#include "report.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PULSES_PER_TIMEOUT = 6, GLANCE_MS = 50, EXIT_GRACE_MS = 1000, PULSE_BYTES = sizeof NJ_CHANNEL_PULSE - 1 };

static int unread_bytes(const peer *self)
{
    int count = 0;
    return ioctl(self->from, FIONREAD, &count) == 0 ? count : 0;
}

/* A party that is too busy to read shows that it lives by the pulses that pile up. */
static int await(peer *self, int descriptor, short event)
{
    for (int silent_ms = 0, unread = unread_bytes(self); silent_ms < self->timeout_ms; silent_ms += GLANCE_MS) {
        int ready = poll(&(struct pollfd){descriptor, event, 0}, 1, GLANCE_MS), before = unread;
        if (ready > 0) return 0;
        if (ready < 0) return errno; /* only the signals that ask us to stop have handlers */
        if ((unread = unread_bytes(self)) != before) silent_ms = 0;
    }
    self->has_stalled = true;
    return ETIMEDOUT;
}

static void set_waiting(peer *self, bool is_waiting)
{
    pthread_mutex_lock(&self->lock);
    self->is_waiting = is_waiting;
    pthread_mutex_unlock(&self->lock);
}

static int read_some(void *user, void *bytes, size_t room, size_t *got)
{
    peer *self = user;
    set_waiting(self, true);
    int error = await(self, self->from, POLLIN);
    ssize_t count = error ? 0 : read(self->from, bytes, room);
    if (count < 0) error = errno;
    *got = count > 0 ? (size_t)count : 0;
    set_waiting(self, false);
    return error;
}

/* A pipe that polls as writable takes PIPE_BUF bytes without blocking. */
static int write_all(void *user, const void *bytes, size_t count)
{
    peer *self = user;
    int error = 0;
    pthread_mutex_lock(&self->lock);
    for (size_t done = 0; done < count && !(error = await(self, self->to, POLLOUT));) {
        ssize_t written =
            write(self->to, (const char *)bytes + done, count - done < PIPE_BUF ? count - done : PIPE_BUF);
        if (written < 0 && errno != EINTR && (error = errno)) break;
        done += written > 0 ? (size_t)written : 0;
    }
    pthread_mutex_unlock(&self->lock);
    return error;
}

static void *pulse(void *user)
{
    peer *self = user;
    pthread_mutex_lock(&self->lock);
    while (self->is_pulsing) {
        struct timespec next;
        clock_gettime(CLOCK_MONOTONIC, &next);
        int64_t ns = next.tv_nsec + (int64_t)self->timeout_ms * 1000000 / PULSES_PER_TIMEOUT;
        next = (struct timespec){next.tv_sec + ns / 1000000000, ns % 1000000000};
        if (pthread_cond_timedwait(&self->wake, &self->lock, &next) != ETIMEDOUT) continue;
        if (!self->is_waiting && poll(&(struct pollfd){self->to, POLLOUT, 0}, 1, 0) > 0 &&
            write(self->to, NJ_CHANNEL_PULSE, PULSE_BYTES) == PULSE_BYTES)
            self->pulse_bytes += PULSE_BYTES;
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* From here on a closed standard output ends the process quietly again. */
static void hang_up(void *user)
{
    peer *self = user;
    pthread_mutex_lock(&self->lock);
    bool was_pulsing = self->is_pulsing;
    self->is_pulsing = false;
    pthread_cond_signal(&self->wake);
    pthread_mutex_unlock(&self->lock);
    if (was_pulsing) pthread_join(self->pulser, NULL);
    if (!self->child || self->to < 0) return;
    close(self->to);
    close(self->from);
    self->to = self->from = -1;
    signal(SIGPIPE, SIG_DFL);
}

/* The name passes through our shell and perhaps another party's, so all that a shell could read is written as %XX. */
static bool is_plain(char byte)
{
    return isalnum((unsigned char)byte) || strchr("_./+,:@-", byte);
}

void peer_unescape(char *path)
{
    char *to = path;
    for (const char *at = path; *at; at++) {
        bool is_escape = *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        *to++ = (char)(is_escape ? strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : *at);
        at += is_escape ? 2 : 0;
    }
    *to = '\0';
}

/* NULL if memory ran out. */
static char *server_command(const set_settings *given)
{
    const nj_options *options = &given->common.options;
    const char *path = given->files[given->file_count - 1], *at = path;
    char *command = NULL;
    FILE *text = open_memstream(&command, &(size_t){0});
    if (!text) return NULL;
    while (*at && is_plain(*at)) at++;
    fprintf(text, "%s %s --serve --timeout=%.3f", given->via, given->name, given->timeout_ms / 1000.0);
    if (options->thread_count) fprintf(text, " --jobs=%u", options->thread_count);
    if (given->common.has_memory_limit) fprintf(text, " --memory-limit=%zu", options->memory_limit_bytes);
    fprintf(text, "%s%s %s", given->quiet ? " --no-warn" : "", *at ? " --escaped" : "", *path == '-' ? "./" : "");
    for (at = path; *at; at++) fprintf(text, is_plain(*at) ? "%c" : "%%%02X", (unsigned char)*at);
    if (!fclose(text)) return command;
    free(command);
    return NULL;
}

/* These two return 0 or an errno value.
 * In a group of its own, all that the child starts can be ended with it. But on a terminal it has to stay in ours, or
 * it could not ask for a password. */
static int spawn_shell(peer *self, char *command, const posix_spawn_file_actions_t *actions)
{
    posix_spawnattr_t attributes;
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC), error = posix_spawnattr_init(&attributes);
    if (terminal >= 0) close(terminal);
    if (error) return error;
    self->has_group = terminal < 0;
    posix_spawnattr_setflags(&attributes, self->has_group ? POSIX_SPAWN_SETPGROUP : 0);
    error = posix_spawn(&self->child, "/bin/sh", actions, &attributes, (char *[]){"sh", "-c", command, NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    return error;
}

static int spawn(peer *self, char *command)
{
    int down[2] = {-1, -1}, up[2] = {-1, -1};
    posix_spawn_file_actions_t actions;
    int error = pipe2(down, O_CLOEXEC) || pipe2(up, O_CLOEXEC) ? errno : posix_spawn_file_actions_init(&actions);
    if (!error) {
        error = posix_spawn_file_actions_adddup2(&actions, down[0], STDIN_FILENO);
        if (!error) error = posix_spawn_file_actions_adddup2(&actions, up[1], STDOUT_FILENO);
        if (!error) error = spawn_shell(self, command, &actions);
        posix_spawn_file_actions_destroy(&actions);
    }
    const int ends[] = {down[0], up[1], self->to = down[1], self->from = up[0]};
    for (size_t i = 0; i < (error ? 4 : 2); i++)
        if (ends[i] >= 0) close(ends[i]);
    return error;
}

bool peer_open(peer *self, const set_settings *given)
{
    *self = (peer){.channel = {read_some, write_all, hang_up, self},
                   .from = STDIN_FILENO,
                   .to = STDOUT_FILENO,
                   .timeout_ms = given->timeout_ms};
    if (given->via) {
        char *command = server_command(given);
        int error = command ? spawn(self, command) : ENOMEM;
        free(command);
        if (error) return complain(NULL, "cannot start \"%s\": %s", given->via, strerror(error));
    }
    signal(SIGPIPE, SIG_IGN);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&self->wake, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&self->lock, NULL);
    self->is_pulsing = true;
    if (pthread_create(&self->pulser, NULL, pulse, self)) self->is_pulsing = false;
    return true;
}

static bool ends_within(const peer *self, int most_ms, int *status)
{
    for (int waited_us = 0, step_us = 100; waitpid(self->child, status, WNOHANG) == 0; waited_us += step_us) {
        if (waited_us >= 1000 * most_ms) return false;
        usleep((useconds_t)(step_us += step_us / 4));
    }
    return true;
}

int peer_close(peer *self)
{
    int status = 0;
    hang_up(self);
    pthread_cond_destroy(&self->wake);
    pthread_mutex_destroy(&self->lock);
    if (!self->child || ends_within(self, self->has_stalled ? 0 : EXIT_GRACE_MS, &status)) return status;
    pid_t target = self->has_group ? -self->child : self->child;
    kill(target, SIGTERM);
    if (ends_within(self, EXIT_GRACE_MS, &status)) return 0;
    kill(target, SIGKILL);
    waitpid(self->child, NULL, 0);
    return 0;
}

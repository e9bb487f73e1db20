/* Runs the system's C preprocessor, without a shell. */
#include "datalog/source.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Tried in order. cpp would otherwise define names such as `linux`, and find the C library's headers. */
static const char *const usual_commands[] = {"cpp -x c -undef -nostdinc", "mcpp -e utf8 -W0 -N"};

typedef NJ_VEC(char *) argument_list;

typedef struct child {
    FILE *input, *errors; /* temporary files, so that only the output needs reading while it runs */
    int output[2];
    nj_text text, complaints;
} child;

bool nj_needs_preprocessor(const char *text)
{
    for (const char *at = text; (at = strchr(at, '#')); at++) {
        const char *before = at;
        while (before > text && (before[-1] == ' ' || before[-1] == '\t')) before--;
        if (before == text || before[-1] == '\n' || before[-1] == '\r') return true;
    }
    static const char *const signs[] = {"\\\n", "\\\r", "RAM_DOMAIN_SIZE", "__COUNTER__", "__DATE__", "__TIME__"};
    for (size_t i = 0; i < NJ_COUNT(signs); i++)
        if (strstr(text, signs[i])) return true;
    return false;
}

static nj_status add_argument(nj_loader *loader, argument_list *list, const char *flag, const char *text, size_t length)
{
    char *argument = nj_arena_format(&loader->arena, "%s%.*s", flag, (int)length, text);
    return argument ? NJ_ARENA_PUSH(&loader->arena, *list, argument) : NJ_NOMEM;
}

/* Splits at the spaces that are not between double quotes. */
static nj_status add_words(nj_loader *loader, argument_list *list, const char *flag, const char *words)
{
    while (*(words += strspn(words, " "))) {
        size_t length = 0;
        for (bool is_quoted = false; words[length] && (is_quoted || words[length] != ' '); length++)
            is_quoted ^= words[length] == '"';
        NJ_TRY(add_argument(loader, list, flag, words, length));
        words += length;
    }
    return NJ_OK;
}

static nj_status build_command(nj_loader *loader, const char *command, const nj_source_file *file, argument_list *list)
{
    const nj_datalog_source *source = loader->source;
    NJ_TRY(add_words(loader, list, "", command));
    for (size_t i = 0; i < source->include_directory_count; i++) {
        const char *directory = source->include_directories[i];
        NJ_TRY(
            add_argument(loader, list, *directory && *directory != '-' ? "-I" : "-I./", directory, strlen(directory)));
    }
    for (size_t i = 0; i < source->macro_count; i++) NJ_TRY(add_words(loader, list, "-D", source->macros[i]));
    NJ_TRY(add_words(loader, list,
                     "-DRAM_DOMAIN_SIZE=", nj_values_word_bits(loader->program->values) == 32 ? "32" : "64"));
    const char *path = file->is_on_disk ? file->path : "-";
    bool looks_like_option = file->is_on_disk && (*path == '-' || *path == '@');
    NJ_TRY(add_argument(loader, list, looks_like_option ? "./" : "", path, strlen(path)));
    return NJ_ARENA_PUSH(&loader->arena, *list, NULL);
}

/* Returns an errno value. */
static int spawn(const child *job, char *const *arguments, pid_t *process)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error) return error;
    if (job->input) error = posix_spawn_file_actions_adddup2(&actions, fileno(job->input), STDIN_FILENO);
    if (!error) error = posix_spawn_file_actions_adddup2(&actions, job->output[1], STDOUT_FILENO);
    if (!error) error = posix_spawn_file_actions_adddup2(&actions, fileno(job->errors), STDERR_FILENO);
    if (!error) error = posix_spawnp(process, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static nj_status start(nj_loader *loader, const nj_source_file *file, child *job, pid_t *process)
{
    bool is_ready = (job->errors = tmpfile()) && !pipe2(job->output, O_CLOEXEC);
    if (is_ready && !file->is_on_disk)
        is_ready = (job->input = tmpfile()) && fputs(file->text, job->input) >= 0 && !fseek(job->input, 0, SEEK_SET);
    if (!is_ready)
        return nj_fail(loader->cx, NJ_IO, "preprocessor", "cannot make a temporary file for the C preprocessor: %s",
                       strerror(errno));

    const char *chosen = loader->source->preprocessor;
    int error = ENOENT;
    for (size_t i = 0; error == ENOENT && i < (chosen ? 1 : NJ_COUNT(usual_commands)); i++) {
        argument_list arguments = {0};
        NJ_TRY(build_command(loader, chosen ? chosen : usual_commands[i], file, &arguments));
        error = spawn(job, arguments.items, process);
    }
    if (!error) return NJ_OK;
    nj_fail(loader->cx, NJ_IO, "preprocessor", "\"%s\" needs the C preprocessor, but \"%s\" cannot be run: %s",
            file->path, chosen ? chosen : "cpp", strerror(error));
    return nj_hint(loader->cx, "Install cpp or mcpp, or name another with --preprocessor.");
}

/* Cuts ":number" off the end of `place` and returns the number, or 0. */
static uint32_t take_number(char *place)
{
    char *colon = strrchr(place, ':'), *end = NULL;
    unsigned long number = colon ? strtoul(colon + 1, &end, 10) : 0;
    if (!number || *end) return 0;
    *colon = '\0';
    return (uint32_t)number;
}

/* Records as our own a complaint "file:line[:column]: label: message", whose `label` starts at the colon before it. */
static void record(nj_loader *loader, const nj_source_file *file, char *place, char *label)
{
    const char *message = strchr(label + 1, ':') + 2;
    *label = '\0';
    uint32_t last = take_number(place), first = take_number(place);
    nj_span span = {.file = place, .line = first ? first : last, .column = first ? last : 1, .length = 1};
    nj_source_file culprit = *file;
    if (!span.line || !strcmp(place, NJ_STDIN_NAME))
        span.file = file->path;
    else if (!nj_source_is_file(place) || nj_source_read(loader, place, &culprit))
        culprit.text = NULL;
    span.line_text = nj_source_line(culprit.text, span.line);
    nj_fail_at(loader->cx, span, "preprocessor", "%s", message);
}

/* Passes on each #warning, as the other warnings are about C, and the first error if the preprocessor failed. */
static nj_status report(nj_loader *loader, const nj_source_file *file, char *complaints, bool has_failed)
{
    const char *first_line = NULL;
    for (char *rest = NULL, *line = strtok_r(complaints, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (!first_line) first_line = line;
        if (*line == ' ') continue; /* an excerpt */
        char *label = strstr(line, ": warning: #warning"), *flag = strstr(line, " [-W");
        if (label) {
            if (flag && flag > label) *flag = '\0';
            record(loader, file, line, label);
            nj_loader_warn(loader);
        } else if (has_failed && ((label = strstr(line, ": fatal error: ")) || (label = strstr(line, ": error: ")))) {
            record(loader, file, line, label);
            return NJ_INVALID;
        }
    }
    if (!has_failed) return NJ_OK;
    return nj_fail_at(loader->cx, (nj_span){.file = file->path}, "preprocessor", "%s",
                      first_line ? first_line : "the C preprocessor failed");
}

static nj_status run(nj_loader *loader, const nj_source_file *file, child *job)
{
    pid_t process = 0;
    NJ_TRY(start(loader, file, job, &process));
    close(job->output[1]);
    nj_status rc = nj_source_drain(loader->cx, job->output[0], "the preprocessor's output", &job->text);
    close(job->output[0]); /* which ends a child that is still writing */
    job->output[0] = job->output[1] = -1;
    int status = 0;
    pid_t ended = 0;
    while ((ended = waitpid(process, &status, 0)) < 0 && errno == EINTR) continue;
    NJ_TRY(rc);
    NJ_TRY(nj_check_interrupt(loader->cx));
    lseek(fileno(job->errors), 0, SEEK_SET);
    NJ_TRY(nj_source_drain(loader->cx, fileno(job->errors), "the preprocessor's messages", &job->complaints));
    /* A process that ignores SIGCHLD is not told how its children end. */
    const bool has_failed =
        ended < 0 ? strstr(job->complaints.items, "error: ") != NULL : !WIFEXITED(status) || WEXITSTATUS(status);
    return report(loader, file, job->complaints.items, has_failed);
}

nj_status nj_preprocess(nj_loader *loader, const nj_source_file *file, const char **out)
{
    child job = {.output = {-1, -1}};
    nj_status rc = run(loader, file, &job);
    if (rc == NJ_OK && !(*out = nj_arena_text(&loader->program->arena, job.text.items, job.text.count))) rc = NJ_NOMEM;
    for (int end = 0; end < 2; end++)
        if (job.output[end] >= 0) close(job.output[end]);
    if (job.input) fclose(job.input);
    if (job.errors) fclose(job.errors);
    NJ_VEC_CLEAR(loader->cx, job.text);
    NJ_VEC_CLEAR(loader->cx, job.complaints);
    return rc;
}

#include "arguments.h"

#include "report.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Flags without a letter. */
enum {
    CHECK = UCHAR_MAX + 1,
    DATABASE,
    DISABLE_REWRITES,
    EXPLAIN,
    KERNELS,
    LEGACY,
    LIST_REWRITES,
    LIVE_PROFILE,
    MAGIC_EXCLUDE,
    MEMORY_LIMIT,
    NO_EFFECT,
    NO_PREPROCESSOR,
    PREPROCESSOR,
    SHOW,
    STATE,
    TINY_PIECES,
    VERSION,
    WIDE_KEYS,
    WORD_SIZE,
};

static const struct option flags[] = {
    {"auto-schedule", required_argument, NULL, 'a'},
    {"check", no_argument, NULL, CHECK},
    {"compile", no_argument, NULL, 'c'},
    {"compile-many", no_argument, NULL, 'C'},
    {"db", required_argument, NULL, DATABASE},
    {"debug-report", required_argument, NULL, 'r'},
    {"disable-rewrites", required_argument, NULL, DISABLE_REWRITES},
    {"disable-transformers", required_argument, NULL, 'z'},
    {"dl-program", required_argument, NULL, 'o'},
    {"emit-statistics", no_argument, NULL, NO_EFFECT},
    {"explain", optional_argument, NULL, EXPLAIN},
    {"fact-dir", required_argument, NULL, 'F'},
    {"facts", required_argument, NULL, 'F'},
    {"generate", required_argument, NULL, 'g'},
    {"generate-many", required_argument, NULL, 'G'},
    {"generate-namespace", required_argument, NULL, 'N'},
    {"help", no_argument, NULL, 'h'},
    {"include-dir", required_argument, NULL, 'I'},
    {"inline-exclude", required_argument, NULL, NO_EFFECT},
    {"interactive", no_argument, NULL, 'i'},
    {"jobs", required_argument, NULL, 'j'},
    {"kernels", required_argument, NULL, KERNELS},
    {"legacy", no_argument, NULL, LEGACY},
    {"libraries", required_argument, NULL, 'l'},
    {"library-dir", required_argument, NULL, 'L'},
    {"list-rewrites", no_argument, NULL, LIST_REWRITES},
    {"live-profile", no_argument, NULL, LIVE_PROFILE},
    {"macro", required_argument, NULL, 'M'},
    {"magic-transform", required_argument, NULL, 'm'},
    {"magic-transform-exclude", required_argument, NULL, MAGIC_EXCLUDE},
    {"memory-limit", required_argument, NULL, MEMORY_LIMIT},
    {"no-preprocessor", no_argument, NULL, NO_PREPROCESSOR},
    {"no-warn", no_argument, NULL, 'w'},
    {"output-dir", required_argument, NULL, 'D'},
    {"output", required_argument, NULL, 'D'},
    {"parse-errors", no_argument, NULL, CHECK},
    {"pragma", required_argument, NULL, 'P'},
    {"preprocessor", required_argument, NULL, PREPROCESSOR},
    {"profile", required_argument, NULL, 'p'},
    {"profile-frequency", no_argument, NULL, NO_EFFECT},
    {"provenance", required_argument, NULL, 't'},
    {"show", required_argument, NULL, SHOW},
    {"state", required_argument, NULL, STATE},
    {"swig", required_argument, NULL, 's'},
    {"tiny-pieces", no_argument, NULL, TINY_PIECES},
    {"verbose", no_argument, NULL, 'v'},
    {"version", no_argument, NULL, VERSION},
    {"warn", required_argument, NULL, 'W'},
    {"wide-keys", no_argument, NULL, WIDE_KEYS},
    {"wno", required_argument, NULL, NO_EFFECT},
    {"word-size", required_argument, NULL, WORD_SIZE},
    {0},
};

/* The dash has getopt return file names in place, as 1, and the colon keeps it quiet. */
#define LETTERS "-:a:cCD:F:g:G:hiI:j:l:L:m:M:N:o:p:P:r:s:t:vW:z:w"

__attribute__((format(printf, 2, 3))) static bool push(string_list *list, const char *format, ...)
{
    char **items = realloc(list->items, (list->count + 1) * sizeof *items);
    if (!items) return complain(NULL, "out of memory");
    list->items = items;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&items[list->count], format, arguments);
    va_end(arguments);
    if (length < 0) return complain(NULL, "out of memory");
    list->count++;
    return true;
}

/* Leaves `*rest` after the digits. */
static bool read_digits(const char *text, uint64_t *out, char **rest)
{
    errno = 0;
    *out = strtoull(text, rest, 10);
    return isdigit((unsigned char)*text) && !errno;
}

bool read_natural(const char *text, uint64_t *out)
{
    char *rest = NULL;
    return read_digits(text, out, &rest) && !*rest;
}

bool set_jobs(settings *into, const char *text)
{
    uint64_t count = 0;
    if (strcmp(text, "auto") != 0 && (!read_natural(text, &count) || !count || count > UINT_MAX))
        return complain(NULL, "--jobs takes a number above 0 or \"auto\", not \"%s\"", text);
    into->options.thread_count = (unsigned)count;
    return true;
}

bool set_memory_limit(settings *into, const char *text)
{
    static const char units[] = "KMGT";
    uint64_t count = 0;
    char *rest = NULL;
    into->has_memory_limit = true;
    if (read_digits(text, &count, &rest)) {
        const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
        unsigned long long scale = unit ? 1ULL << (10 * (unit - units + 1)) : 1;
        if (unit) rest++;
        bool ends_well = !*rest || !strcasecmp(rest, "B") || (unit && !strcasecmp(rest, "iB"));
        if (ends_well && !__builtin_mul_overflow(count, scale, &into->options.memory_limit_bytes)) return true;
    }
    return complain(NULL, "--memory-limit takes a size such as 512M or 8G, not \"%s\"", text);
}

static bool set_word_size(settings *into, const char *text)
{
    into->options.word_bits = !strcmp(text, "32") ? 32 : !strcmp(text, "64") ? 64 : 0;
    return into->options.word_bits || complain(NULL, "--word-size takes 32 or 64, not \"%s\"", text);
}

static bool set_explain(settings *into, const char *mode)
{
    if (*mode && strcmp(mode, "trace") != 0)
        return complain(NULL, "--explain takes \"trace\" or nothing, not \"%s\"", mode);
    *(*mode ? &into->trace : &into->explain) = true;
    return true;
}

static bool refuse(const struct option *flag, const char *reason, const char *hint)
{
    return complain(hint, "--%s does not apply: %s", flag->name, reason);
}

static bool apply(settings *into, const struct option *flag, const char *value)
{
    switch (flag->val) {
    case 'F': into->fact_directory = value; return true;
    case 'D': into->output_directory = value; return true;
    case 'j': return set_jobs(into, value);
    case 'M': return push(&into->macros, "%s", value);
    case 'I': return push(&into->include_directories, "%s", value);
    case 'L': return push(&into->library_directories, "%s", value);
    case 'l': return push(&into->libraries, "%s", value);
    case 'm': into->load.magic_relations = value; return true;
    case 'o': into->launcher = value; return true;
    case 'c':
    case 'C': into->run_launcher_too = true; return true;
    case 'p': into->profile = value; return true;
    case 'w': into->quiet = true; return true;
    case 'i': into->interactive = true; return true;
    case DATABASE: into->database = value; return true;
    case STATE: into->state = value; return true;
    case 'h': into->help = true; return true;
    case VERSION: into->version = true; return true;
    case LIST_REWRITES: into->list_rewrites = true; return true;
    case CHECK: into->check_only = true; return true;
    case EXPLAIN: return set_explain(into, value);
    case MAGIC_EXCLUDE: into->load.magic_exclusions = value; return true;
    case PREPROCESSOR: into->load.preprocessor = value; return true;
    case NO_PREPROCESSOR: into->load.no_preprocessor = true; return true;
    case LEGACY: into->load.legacy = true; return true;
    case MEMORY_LIMIT: return set_memory_limit(into, value);
    case WORD_SIZE: return set_word_size(into, value);
    case DISABLE_REWRITES: into->options.disabled_rewrites = value; return true;
    case KERNELS: into->options.kernels = value; return true;
    case WIDE_KEYS: into->options.wide_keys = true; return true;
    case TINY_PIECES: into->options.tiny_pieces = true; return true;
    case 'g':
    case 'G':
    case 's':
        return refuse(flag, "programs are run directly, and no C++ is generated",
                      "Use -o for an executable, or libnatterjack to embed the program.");
    case 'r':
        return refuse(flag, "there is no report of Soufflé's passes",
                      "Use --explain for plans and --explain=trace for rewrites.");
    case LIVE_PROFILE:
        return refuse(flag, "there is no interactive profiler", "Use -p FILE. A terminal shows progress unasked.");
    case 't':
        return !strcmp(value, "none") || refuse(flag, "a batch run keeps no proofs", "Use -i, and then .why FACT.");
    case SHOW:
        into->check_only = true;
        return !strcmp(value, "parse-errors") ||
               refuse(flag, "Soufflé's internal forms do not exist here",
                      "Use --check to load, check and plan without running, or --explain for plans.");
    default: return true; /* it only tunes Soufflé */
    }
}

/* A launcher may be run from anywhere, so it gets whole paths to its libraries. */
static bool keep_for_launcher(settings *into, const struct option *flag, const char *value)
{
    if (flag->val == 'o' || flag->val == CHECK || flag->val == SHOW) return true;
    if (!value) return push(&into->lasting, "--%s", flag->name);
    bool is_library_path = flag->val == 'L' || (flag->val == 'l' && strchr(value, '/'));
    char *whole = is_library_path ? realpath(value, NULL) : NULL;
    bool ok = push(&into->lasting, "--%s=%s", flag->name, whole ? whole : value);
    free(whole);
    return ok;
}

/* `value` is NULL if none was given. */
static bool take_flag(settings *into, const struct option *flag, const char *value)
{
    return apply(into, flag, value ? value : "") && keep_for_launcher(into, flag, value);
}

/* -P NAME:VALUE is the flag --NAME=VALUE. As in Soufflé, other names are allowed and mean nothing. */
static bool take_pragma(settings *into, const char *text)
{
    size_t length = strcspn(text, ":");
    const char *value = text[length] ? text + length + 1 : NULL;
    for (const struct option *flag = flags; flag->name; flag++) {
        if (flag->val == 'P' || strncmp(flag->name, text, length) != 0 || flag->name[length]) continue;
        if (flag->has_arg == required_argument && !value) return complain(NULL, "the pragma %s needs a value", text);
        return take_flag(into, flag, flag->has_arg == no_argument ? NULL : value);
    }
    return true;
}

static const struct option *flag_of(int code)
{
    const struct option *flag = flags;
    while (flag->name && flag->val != code) flag++;
    return flag;
}

static bool is_datatoad(const char *path)
{
    const char *extension = strrchr(path, '.');
    return extension && !strcasecmp(extension, ".dt");
}

const char *settings_program(const settings *from)
{
    return from->programs.count ? from->programs.items[0] : NULL;
}

static bool take_program(settings *into, const char *path)
{
    const char *first = settings_program(into);
    if (first && !(is_datatoad(first) && is_datatoad(path)))
        return complain("Use #include to combine files.", "two programs were given: \"%s\" and \"%s\"", first, path);
    return push(&into->programs, "%s", path);
}

/* Beside a script of datatoad's, -w with a number is its count of workers. */
static bool take_workers(settings *into, const char *next_argument)
{
    const bool is_apart =
        !optarg && next_argument && *next_argument && !next_argument[strspn(next_argument, "0123456789")];
    optind += is_apart;
    return optarg || is_apart ? take_flag(into, flag_of('j'), is_apart ? next_argument : optarg)
                              : take_flag(into, flag_of('w'), NULL);
}

static bool begins_a_flag(const char *argument)
{
    const char *name = argument + strspn(argument, "-");
    const struct option *flag = flags;
    while (flag->name && strncmp(flag->name, name, strcspn(name, "=")) != 0) flag++;
    return flag->name != NULL;
}

static bool take(settings *into, int code, int long_index, const char *argument)
{
    const char *see_help = "Run natterjack --help for the options.";
    if (code == 1) return take_program(into, optarg);
    if (code == ':') return complain(see_help, "%s needs a value", argument);
    if (code == '?' && optopt && !flag_of(optopt)->name) return complain(see_help, "unknown option -%c", optopt);
    if (code == '?' && !optopt && begins_a_flag(argument))
        return complain(see_help, "%s is short for more than one option", argument);
    if (code == '?') return complain(see_help, optopt ? "%s takes no value" : "unknown option %s", argument);
    if (code == 'P') return take_pragma(into, optarg);
    const struct option *flag = long_index >= 0 ? &flags[long_index] : flag_of(code);
    return take_flag(into, flag, flag->has_arg == no_argument ? NULL : optarg);
}

bool arguments_parse(settings *into, int count, char **arguments)
{
    bool has_script = false;
    for (int i = 1; i < count; i++) has_script |= is_datatoad(arguments[i]);
    const char *letters = has_script ? LETTERS "::" : LETTERS;
    optind = 0; /* starts afresh */
    for (;;) {
        int long_index = -1, code = getopt_long(count, arguments, letters, flags, &long_index);
        if (code == -1) break;
        const bool may_count_workers = has_script && code == 'w' && long_index < 0;
        if (may_count_workers ? !take_workers(into, optind < count ? arguments[optind] : NULL)
                              : !take(into, code, long_index, arguments[optind - 1]))
            return false;
    }
    for (int i = optind; i < count; i++) /* those after "--" */
        if (!take_program(into, arguments[i])) return false;
    return true;
}

static nj_strings view_of(string_list list)
{
    return (nj_strings){(const char *const *)list.items, list.count};
}

nj_options settings_options(const settings *from)
{
    nj_options options = from->options;
    if (!from->has_memory_limit) options.memory_limit_bytes = nj_usual_memory_limit();
    return options;
}

nj_load_options settings_load_options(const settings *from)
{
    nj_load_options options = from->load;
    options.macros = view_of(from->macros);
    options.include_directories = view_of(from->include_directories);
    options.library_directories = view_of(from->library_directories);
    options.libraries = view_of(from->libraries);
    return options;
}

static void free_list(string_list list)
{
    for (size_t i = 0; i < list.count; i++) free(list.items[i]);
    free(list.items);
}

void settings_clear(settings *owned)
{
    free_list(owned->programs);
    free_list(owned->macros);
    free_list(owned->include_directories);
    free_list(owned->library_directories);
    free_list(owned->libraries);
    free_list(owned->lasting);
    *owned = (settings){0};
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return a && b && !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

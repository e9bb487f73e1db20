#include "sets/options.h"

#include "report.h"

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_TIMEOUT_SECONDS = 30, MOST_TIMEOUT_SECONDS = 1000000, ANY = SETJOIN | CLOSURE | MATMUL };

/* Flags without a letter. */
enum {
    BOOLEAN = UCHAR_MAX + 1,
    COUNT,
    ESCAPED,
    ESTIMATE,
    KERNELS,
    MAX_PAIRS,
    MAX_SET_SIZE,
    MEMORY_LIMIT,
    METHOD,
    ON,
    PROTOCOL,
    SEED,
    SERVE,
    SKETCH_CELLS,
    STATS,
    TIMEOUT,
    TINY_PIECES,
    VIA,
    WIDTH,
    WITNESSES
};

static const struct {
    struct option option;
    unsigned commands;
} flags[] = {
    {{"boolean", no_argument, NULL, BOOLEAN}, MATMUL},
    {{"count", no_argument, NULL, COUNT}, ANY},
    {{"escaped", no_argument, NULL, ESCAPED}, SETJOIN | CLOSURE},
    {{"estimate", required_argument, NULL, ESTIMATE}, SETJOIN},
    {{"help", no_argument, NULL, 'h'}, ANY},
    {{"jobs", required_argument, NULL, 'j'}, ANY},
    {{"kernels", required_argument, NULL, KERNELS}, ANY},
    {{"max-pairs", required_argument, NULL, MAX_PAIRS}, SETJOIN},
    {{"max-set-size", required_argument, NULL, MAX_SET_SIZE}, SETJOIN},
    {{"memory-limit", required_argument, NULL, MEMORY_LIMIT}, ANY},
    {{"method", required_argument, NULL, METHOD}, MATMUL},
    {{"no-warn", no_argument, NULL, 'w'}, ANY},
    {{"on", required_argument, NULL, ON}, SETJOIN},
    {{"protocol", required_argument, NULL, PROTOCOL}, SETJOIN},
    {{"seed", required_argument, NULL, SEED}, SETJOIN | MATMUL},
    {{"serve", no_argument, NULL, SERVE}, SETJOIN | CLOSURE},
    {{"sketch-cells", required_argument, NULL, SKETCH_CELLS}, SETJOIN},
    {{"stats", no_argument, NULL, STATS}, SETJOIN | CLOSURE},
    {{"timeout", required_argument, NULL, TIMEOUT}, SETJOIN | CLOSURE},
    {{"tiny-pieces", no_argument, NULL, TINY_PIECES}, ANY},
    {{"via", required_argument, NULL, VIA}, SETJOIN | CLOSURE},
    {{"width", required_argument, NULL, WIDTH}, MATMUL},
    {{"witnesses", no_argument, NULL, WITNESSES}, SETJOIN},
};
enum { FLAG_COUNT = sizeof flags / sizeof *flags };

/* In the order of their enumerations. */
static const char *const commands[] = {"setjoin", "closure", "matmul", NULL};
static const char *const predicates[] = {"intersect", "disjoint", "equal", NULL};
static const char *const protocols[] = {"auto", "ship", "semi", "split", "cap", "sketch", NULL};
static const char *const methods[] = {"gustavson", "boolean", "sketch", "count-sketch", NULL};

static int find_word(const char *word, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (!strcmp(word, words[i])) return i;
    return -1;
}

set_command set_command_named(const char *word)
{
    int place = find_word(word, commands);
    return place < 0 ? 0 : 1 << place;
}

static bool read_whole(const char *flag, const char *text, uint64_t least, uint64_t most, uint64_t *out)
{
    if (read_natural(text, out) && *out >= least && *out <= most) return true;
    return complain(NULL, "--%s takes a whole number%s, not \"%s\"", flag, least ? " above 0" : "", text);
}

static bool read_small(const char *flag, const char *text, unsigned *out)
{
    uint64_t value = 0;
    bool ok = read_whole(flag, text, 1, UINT_MAX, &value);
    *out = (unsigned)value;
    return ok;
}

static bool read_fraction(const char *flag, const char *text, double above, double *out)
{
    char *rest = NULL;
    *out = strtod(text, &rest);
    if (!*rest && *out > 0 && *out < above) return true;
    return complain(NULL, "--%s takes a number above 0 and below %.0f, not \"%s\"", flag, above, text);
}

static bool set_predicate(nj_setjoin_options *join, const char *text)
{
    int place = find_word(text, predicates);
    join->predicate = place < 0 ? NJ_SETS_SHARE_AT_LEAST : (nj_set_predicate)place;
    bool is_strict = !strncmp(text, "morethan:", strlen("morethan:"));
    bool has_threshold = is_strict || !strncmp(text, "atleast:", strlen("atleast:"));
    if (place < 0 &&
        !(has_threshold && read_natural(strchr(text, ':') + 1, &join->threshold) && join->threshold < UINT64_MAX))
        return complain(NULL, "--on takes intersect, disjoint, equal, atleast:T or morethan:T, not \"%s\"", text);
    join->threshold += is_strict;
    return true;
}

static bool apply(set_settings *into, const struct option *flag, const char *value)
{
    nj_setjoin_options *join = &into->join;
    int place = 0;
    double seconds = 0;
    switch (flag->val) {
    case 'h': return into->help = true;
    case 'j': return set_jobs(&into->common, value);
    case 'w': return into->quiet = true;
    case BOOLEAN: into->multiply.method = NJ_MULTIPLY_BOOLEAN; return true;
    case COUNT: return into->count = true;
    case ESCAPED: return into->escaped = true;
    case ESTIMATE: return read_fraction(flag->name, value, 1, &join->epsilon);
    case KERNELS: into->common.options.kernels = value; return true;
    case MAX_PAIRS:
        if (!read_whole(flag->name, value, 0, UINT64_MAX, &join->max_pairs)) return false;
        join->max_pairs += !join->max_pairs; /* to the library 0 is no bound */
        return true;
    case MAX_SET_SIZE: return read_whole(flag->name, value, 1, UINT64_MAX, &join->max_set_size);
    case MEMORY_LIMIT: return set_memory_limit(&into->common, value);
    case METHOD:
        into->multiply.method = (nj_multiply_method)(place = find_word(value, methods));
        return place >= 0 ||
               complain(NULL, "--method takes gustavson, boolean, sketch or count-sketch, not \"%s\"", value);
    case ON: return set_predicate(join, value);
    case PROTOCOL:
        join->protocol = (nj_protocol)(place = find_word(value, protocols));
        return place >= 0 ||
               complain(NULL, "--protocol takes auto, ship, semi, split, cap or sketch, not \"%s\"", value);
    case SEED:
        if (!read_whole(flag->name, value, 0, UINT64_MAX, &join->seed)) return false;
        into->multiply.seed = join->seed -= !join->seed; /* to the library 0 is a random seed */
        return true;
    case SERVE: return into->serve = true;
    case SKETCH_CELLS: return read_small(flag->name, value, &join->sketch_cells);
    case STATS: return into->stats = true;
    case TIMEOUT:
        if (!read_fraction(flag->name, value, MOST_TIMEOUT_SECONDS, &seconds)) return false;
        into->timeout_ms = seconds < 0.001 ? 1 : (int)(1000 * seconds);
        return true;
    case TINY_PIECES: return into->common.options.tiny_pieces = true;
    case VIA: into->via = value; return value[strspn(value, " \t")] || complain(NULL, "--via needs a command");
    case WIDTH: return read_small(flag->name, value, &into->multiply.width);
    default: return join->witnesses = true;
    }
}

static bool misuse(const set_settings *given, const char *fault, const char *detail)
{
    char hint[64];
    snprintf(hint, sizeof hint, "Run natterjack %s --help for its usage.", given->name);
    return complain(hint, "%s%s", fault, detail);
}

static bool take_file(set_settings *into, char *path)
{
    if (into->file_count == 2) return misuse(into, "there is one file too many: ", path);
    into->files[into->file_count++] = path;
    return true;
}

static bool check(const set_settings *given)
{
    unsigned least = given->serve || given->command == CLOSURE ? 1 : 2;
    if (given->file_count < least) return misuse(given, given->name, least == 1 ? " needs a file" : " needs two files");
    if (given->serve && (given->via || given->file_count > 1)) return misuse(given, "--serve takes only one file", "");
    const char *last = given->files[given->file_count - 1];
    if (!strcmp(last, "-") && (given->via || given->serve))
        return misuse(given, "the other party cannot read its file from standard input", "");
    if (given->file_count == 2 && !strcmp(last, "-") && !strcmp(given->files[0], "-"))
        return misuse(given, "only one file can be standard input", "");
    if (given->multiply.width && given->multiply.method != NJ_MULTIPLY_COUNT_SKETCH)
        return misuse(given, "--width is for --method count-sketch", "");
    return true;
}

bool set_arguments_parse(set_settings *into, int count, char **arguments)
{
    *into = (set_settings){
        .command = set_command_named(*arguments), .name = *arguments, .timeout_ms = 1000 * USUAL_TIMEOUT_SECONDS};
    struct option options[FLAG_COUNT + 1] = {0}, *end = options;
    for (size_t i = 0; i < FLAG_COUNT; i++)
        if (flags[i].commands & into->command) *end++ = flags[i].option;
    optind = 0; /* starts afresh */
    for (int code = 0; (code = getopt_long(count, arguments, "-:hj:w", options, NULL)) != -1;) {
        const struct option *flag = options;
        while (flag < end && flag->val != code) flag++;
        if (code == ':') return misuse(into, arguments[optind - 1], " needs a value");
        if (code == '?' && optopt && optopt <= UCHAR_MAX && !strchr("hw", optopt))
            return misuse(into, "unknown option -", (char[]){(char)optopt, '\0'});
        if (code == '?') return misuse(into, "unknown option ", arguments[optind - 1]);
        if (!(code == 1 ? take_file(into, optarg) : apply(into, flag, optarg ? optarg : ""))) return false;
    }
    for (int i = optind; i < count; i++) /* those after "--" */
        if (!take_file(into, arguments[i])) return false;
    return into->help || check(into);
}

void print_set_help(set_command command)
{
    if (command == SETJOIN)
        fputs("Usage: natterjack setjoin LEFT RIGHT [OPTION]...\n"
              "Prints left<TAB>right for pairs of sets. Each file has set<TAB>element rows.\n"
              "\n"
              "      --on=PREDICATE       intersect (default), disjoint, equal, atleast:T or morethan:T\n"
              "      --witnesses          print a row, with a third column, for each shared element\n"
              "      --estimate=EPSILON   print an estimate of the number of pairs, from one message\n"
              "      --protocol=NAME      auto (default), ship, semi, split, cap or sketch\n"
              "      --max-pairs=K        tell the sketch that at most K pairs intersect\n"
              "      --max-set-size=S     and that no right set has more than S elements\n"
              "      --sketch-cells=N     starve the sketch, for testing\n",
              stdout);
    if (command == CLOSURE)
        fputs("Usage: natterjack closure EDGES [MORE-EDGES] [OPTION]...\n"
              "Prints from<TAB>to for the nodes that a path joins. Each file has from<TAB>to rows.\n"
              "\n",
              stdout);
    if (command == MATMUL)
        fputs("Usage: natterjack matmul A.mtx B.mtx [OPTION]...\n"
              "Prints the product of two sparse integer matrices, all in Matrix Market format.\n"
              "\n"
              "      --method=NAME        gustavson (default), sketch, or the approximate count-sketch\n"
              "      --width=N            of the Count-Sketch (default: 256)\n"
              "      --boolean            the Boolean product, as a pattern\n",
              stdout);
    else
        fputs("      --via=COMMAND        have this command, such as 'ssh host natterjack', read the last file\n"
              "      --timeout=SECONDS    give up when it shows no sign of life for this long (default: 30)\n"
              "      --stats              print the bytes and messages to standard error\n",
              stdout);
    if (command != CLOSURE) fputs("      --seed=N             fix the random choices\n", stdout);
    fputs("      --count              print only the number of rows\n"
          "  -j, --jobs=N             threads (default: auto, one for each core)\n"
          "      --memory-limit=SIZE  stop rather than hold more, such as 512M or 8G\n"
          "  -w, --no-warn            show no warnings\n"
          "  -h, --help               show this\n"
          "\n"
          "A file may be in gzip, and - is standard input.\n",
          stdout);
}

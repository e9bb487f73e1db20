#include "shell/commands.h"

#include "terminal.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static command_function run_help, run_quit, run_sync;

const command commands[] = {
    {".begin", "", "start a transaction", run_begin},
    {".commit", "", "make its changes", run_commit},
    {".rollback", "", "undo them", run_rollback},
    {".insert", "REL FILE [NAME=VALUE...]", "assert the rows of a fact file", run_insert},
    {".delete", "REL FILE [NAME=VALUE...]", "retract them", run_delete},
    {".flow", "REL FILE [NOTE...]", "assert rows of numbers with commas between", run_flow},
    {".load", "REL REGEX FILE [NOTE...]", "assert the captures of each line", run_load},
    {".size", "REL...", "print the name and the number of rows", run_size},
    {".list", "", "the same for every relation", run_list},
    {".why", "FACT", "print a proof of it", run_why},
    {".watch", "REL...", "print each commit's changes", run_watch},
    {".unwatch", "REL...", "stop doing so", run_unwatch},
    {".rules", "", "print the rules, with their numbers", run_rules},
    {".drop", "NUMBER", "remove the rules of that number", run_drop},
    {".write", "[DIR]", "write each .output, and print each .printsize", run_write},
    {".save", "[FILE]", "write a copy of the database", run_save},
    {".open", "FILE", "change to the database in that file", run_open},
    {".wipe", "", "remove all facts, rules and declarations", run_wipe},
    {".exec", "FILE...", "run the statements of each file", run_exec},
    {".test", "REL COUNT", "fail unless it has that many rows", run_test},
    {".plan", "RULE", "print the plan of a rule, without adding it", run_plan},
    {".prof", "", "print the time that each rule has taken", run_prof},
    {".time", "[TAG...]", "print the time since the last .time", run_time},
    {".heap", "[TAG...]", "print the memory in use", run_heap},
    {".note", "TEXT", "a comment", NULL},
    {".sync", "", "nothing: every statement has finished", run_sync},
    {".help", "", "print this", run_help},
    {".quit", "", "leave", run_quit},
    {0},
};

static bool run_help(session *s, char *const *words)
{
    (void)s, (void)words;
    print("Statements end with a point, and may take several lines:\n"
          "  %-34s rules, facts and declarations, as in a file\n"
          "  %-34s assert a fact; retract it\n"
          "  %-34s print the values for which a body holds\n"
          "  %-34s a relation that is answered on demand, not stored\n"
          "SQL, such as SELECT * FROM edge;, ends with a semicolon.\n"
          "Commands take one line:\n",
          "path(x, y) :- edge(x, y).", "+edge(1, 2).  -edge(1, 2).", "?- path(1, x), x > 2.", ".decl name(_, _) view");
    for (const command *c = commands; c->name; c++)
        print("  %s %-*s %s\n", c->name, 33 - (int)strlen(c->name), c->arguments, c->summary);
    print("A FILE may be in double quotes, and $NAME or ${NAME} in it comes from the environment.\n");
    return true;
}

static bool run_quit(session *s, char *const *words)
{
    (void)words;
    return s->has_quit = true;
}

static bool run_sync(session *s, char *const *words)
{
    (void)s, (void)words;
    return true;
}

const command *command_find(const char *text)
{
    if (*text != '.') return NULL;
    for (const command *c = commands; c->name; c++) {
        if (c->name[1] != text[1] || !starts_with(text, c->name)) continue;
        const char *rest = text + strlen(c->name);
        if (!*c->arguments && (*rest == '.' || *rest == ';')) rest++;
        const bool is_souffle_plan = c->run == run_plan && isdigit((unsigned char)rest[strspn(rest, " \t")]);
        if (strchr(SPACES, *rest) && !is_souffle_plan) return c;
    }
    return NULL;
}

const char *command_argument(const command *c, size_t index)
{
    const char *argument = c->arguments;
    for (; index && *argument; index--) {
        const size_t length = strcspn(argument, " ");
        if (memchr(argument, '.', length)) break;
        argument += length + (argument[length] == ' ');
    }
    return argument;
}

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* Appends the text with $NAME and ${NAME} replaced from the environment. */
static bool add_expanded(session *s, buffer *to, const char *text, size_t length)
{
    for (const char *end = text + length; text < end;) {
        const bool is_braced = end - text > 1 && text[1] == '{';
        const char *name = text + 1 + is_braced, *after = name;
        while (*text == '$' && after < end && is_name_character(*after)) after++;
        if (after == name || (is_braced && (after == end || *after != '}'))) {
            buffer_append(to, text++, 1);
            continue;
        }
        char *variable = strndup(name, (size_t)(after - name));
        if (!variable) return session_fail_for_memory(s);
        const char *value = getenv(variable);
        if (!value) session_fail(s, "environment", NULL, "the environment variable %s is not set", variable);
        free(variable);
        if (!value) return false;
        buffer_add(to, value);
        text = after + is_braced;
    }
    return true;
}

static bool fail_usage(session *s, const command *c, const char *fault)
{
    char hint[128];
    snprintf(hint, sizeof hint, "Write %s%s%s.", c->name, *c->arguments ? " " : " alone", c->arguments);
    return session_fail(s, "usage", hint, "%s %s", c->name, fault);
}

/* Appends the word at `*text`, with a NUL after it, and moves past it. */
static bool take_word(session *s, const command *c, const char *argument, const char **text, buffer *to)
{
    const char *word = *text;
    argument += *argument == '[';
    const bool is_path = starts_with(argument, "FILE") || starts_with(argument, "DIR");
    size_t length = strcspn(word, SPACES);
    *text += length;
    if (starts_with(argument, "NAME=") && word[strcspn(word, "=" SPACES)] == '=') {
        const size_t name_length = strcspn(word, "=") + 1;
        buffer_append(to, word, name_length);
        word += name_length;
        length -= name_length;
    }
    if (*word == '"' && (is_path || starts_with(argument, "NAME="))) {
        length = strcspn(++word, "\"");
        if (!word[length]) return fail_usage(s, c, "has a quote that is not closed");
        *text = word + length + 1;
    }
    const bool ends_like_statement = length > 1 && (word[length - 1] == '.' || word[length - 1] == ';');
    if (starts_with(argument, "REL") && ends_like_statement) length--;
    if (!is_path) buffer_append(to, word, length);
    if (is_path && !add_expanded(s, to, word, length)) return false;
    buffer_append(to, "", 1);
    return true;
}

static bool split_words(session *s, const command *c, const char *text, buffer *store, char **words)
{
    size_t count = 0;
    for (; *(text += strspn(text, SPACES)) && !starts_with_word(text, "//"); count++) {
        const char *argument = command_argument(c, count);
        if (!*argument || count == MAX_WORDS) return fail_usage(s, c, "was given too many arguments");
        if (!take_word(s, c, argument, &text, store)) return false;
    }
    const char *next = command_argument(c, count);
    if (*next && *next != '[' && (!count || next != command_argument(c, count - 1)))
        return fail_usage(s, c, "lacks an argument");
    if (count && (store->is_exhausted || !store->bytes)) return session_fail_for_memory(s);
    for (size_t i = 0, at = 0; i < count; at += strlen(words[i++]) + 1) words[i] = store->bytes + at;
    words[count] = NULL;
    return true;
}

bool command_run(session *s, const command *c)
{
    const char *rest = session_pass_on(s, strcspn(s->running->text, SPACES));
    if (!strcmp(c->arguments, "FACT") || !strcmp(c->arguments, "RULE"))
        return rest[strspn(rest, SPACES)] ? c->run(s, NULL) : fail_usage(s, c, "lacks an argument");
    char *words[MAX_WORDS + 1];
    buffer store = {0};
    const bool ok = split_words(s, c, rest, &store, words) && c->run(s, words);
    buffer_clear(&store);
    return ok;
}

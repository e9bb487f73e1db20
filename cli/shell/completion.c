#include "shell/completion.h"

#include "shell/commands.h"
#include "shell/language.h"

#include <string.h>

static void offer(buffer *words, const char *prefix, const char *word)
{
    buffer_add(words, prefix);
    buffer_append(words, word, strlen(word) + 1);
}

/* A name in datatoad's dialect may hold these signs, so they do not end a word. */
static const char *sign_of(const char *word)
{
    return starts_with(word, "?-") ? "?-" : *word == '-' ? "-" : "";
}

static void offer_relations(const session *s, const char *word, buffer *words)
{
    nj_cursor *relations = NULL;
    if (nj_list_relations(s->db, &relations) != NJ_OK) return;
    for (const nj_datum *row; (row = nj_next_row(relations));) offer(words, sign_of(word), row[0].text.bytes);
    nj_close_cursor(relations);
}

static void offer_directives(buffer *words)
{
    for (const command *c = commands; c->name; c++) offer(words, "", c->name);
    for (const char *const *name = datalog_directives; *name; name++) offer(words, "", *name);
}

static size_t count_words(const char *text)
{
    size_t count = 0;
    for (; *(text += strspn(text, SPACES "\"")); text += strcspn(text, SPACES)) count++;
    return count;
}

bool complete_in_session(void *user, const char *before, const char *word, buffer *words)
{
    const command *c = command_find(before + strspn(before, SPACES));
    const char *argument = c ? command_argument(c, count_words(before) - 1) : "";
    argument += *argument == '[';
    if (starts_with(argument, "FILE") || starts_with(argument, "DIR")) return false;
    if (*word == '.' && !count_words(before))
        offer_directives(words);
    else
        offer_relations(user, word, words);
    return true;
}

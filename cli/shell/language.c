#include "shell/language.h"

#include <string.h>

static const language *const languages[] = {&souffle_language, &datatoad_language, &sql_language, NULL};

const language *language_of_file(const char *path)
{
    const char *extension = strrchr(path, '.');
    const language *const *known = languages;
    while (*known && (!extension || strcasecmp(extension, (*known)->extension) != 0)) known++;
    return *known;
}

const language *language_of_statement(const char *text, const language *usual)
{
    for (const language *const *known = languages; *known; known++)
        if ((*known)->claims && (*known)->claims(text)) return *known;
    return usual;
}

size_t language_comment_length(const char *text, const char *line_mark)
{
    if (starts_with(text, line_mark)) return line_length(text);
    if (!starts_with(text, "/*")) return 0;
    const char *end = strstr(text + 2, "*/");
    return end ? (size_t)(end - text) + 2 : SIZE_MAX;
}

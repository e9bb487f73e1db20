#include "io/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MOST_FIELDS = 1 << 16 };

typedef struct medium {
    const char *name;
    nj_format format;
    bool has_path, reads, writes;
    const char *input_suffix, *output_suffix;
} medium;

static const medium media[] = {
    {"file", NJ_FORMAT_TEXT, true, true, true, ".facts", ".csv"},
    {"stdin", NJ_FORMAT_TEXT, false, true, false, NULL, NULL},
    {"stdout", NJ_FORMAT_TEXT, false, false, true, NULL, NULL},
    {"jsonfile", NJ_FORMAT_JSON, true, true, true, ".json", ".json"},
    {"json", NJ_FORMAT_JSON, false, true, true, NULL, NULL},
    {"sqlite", NJ_FORMAT_SQLITE, true, true, true, ".sqlite", ".sqlite"},
    {"stdoutprintsize", NJ_FORMAT_SIZE, false, false, true, NULL, NULL},
};

static const char *const parameter_names[] = {"IO",       "filename",   "delimiter",      "headers", "columns",
                                              "rfc4180",  "compress",   "format",         "name",    "dbname",
                                              "fact-dir", "output-dir", "attributeNames", "no-warn", "operation"};

static const char *parameter(const nj_directive *directive, const char *name, const char *otherwise)
{
    for (unsigned i = directive->parameter_count; i-- > 0;)
        if (strcmp(directive->parameters[i].name, name) == 0) return directive->parameters[i].value;
    return otherwise;
}

static nj_status refuse(nj_ctx *cx, const nj_directive *directive, const char *name, const char *cure)
{
    const char *value = parameter(directive, name, "");
    nj_fail_at(cx, directive->span, "bad-parameter", "%s cannot be %s for relation %s", name,
               nj_show((nj_slice){value, strlen(value)}).text, directive->relation);
    return nj_hint(cx, "%s", cure);
}

static nj_status read_flag(nj_ctx *cx, const nj_directive *directive, const char *name, bool *out)
{
    const char *value = parameter(directive, name, "false");
    *out = strcmp(value, "true") == 0;
    return *out || strcmp(value, "false") == 0 ? NJ_OK : refuse(cx, directive, name, "Write true or false.");
}

void nj_file_warn_of_unknown_parameters(nj_ctx *cx, const nj_file *file)
{
    const nj_directive *directive = file->directive;
    for (unsigned i = 0; i < directive->parameter_count; i++) {
        const char *name = directive->parameters[i].name;
        bool known = false;
        for (size_t at = 0; at < NJ_COUNT(parameter_names); at++) known |= strcmp(name, parameter_names[at]) == 0;
        if (known) continue;
        nj_fail_at(cx, directive->span, "unknown-parameter", "the parameter \"%s\" is ignored", name);
        nj_hint(cx, "The usual ones are IO, filename, delimiter, headers, columns, rfc4180, compress and format.");
        nj_file_warn(cx, file);
    }
}

static nj_status map_fields(nj_arena *arena, nj_file *file)
{
    const nj_directive *directive = file->directive;
    const char *cure = "List a different position for each column, counting from 0, as in columns=\"2:0\".";
    const char *list = parameter(directive, "columns", "");
    unsigned long fields[NJ_MAX_ARITY];
    bool is_listed = *list != '\0';
    for (unsigned column = 0; column < directive->arity; column++) {
        fields[column] = column;
        if (is_listed) {
            char *end = NULL;
            fields[column] = strtoul(list, &end, 10);
            if (end == list || (*end && *end != ':') || fields[column] >= MOST_FIELDS)
                return refuse(arena->cx, directive, "columns", cure);
            list = end + (*end == ':');
        }
        file->field_count = NJ_MAX(file->field_count, (unsigned)fields[column] + 1);
    }
    if (*list) return refuse(arena->cx, directive, "columns", cure);

    int *column_of_field = NJ_NEW_ARRAY(arena, int, file->field_count);
    if (!column_of_field) return NJ_NOMEM;
    for (unsigned field = 0; field < file->field_count; field++) column_of_field[field] = NJ_UNUSED_FIELD;
    for (unsigned column = 0; column < directive->arity; column++) {
        if (column_of_field[fields[column]] != NJ_UNUSED_FIELD) return refuse(arena->cx, directive, "columns", cure);
        column_of_field[fields[column]] = (int)column;
    }
    file->column_of_field = column_of_field;
    return NJ_OK;
}

static nj_status find_path(nj_arena *arena, const medium *chosen, bool is_output, nj_file *file)
{
    const nj_directive *directive = file->directive;
    const char *directory = is_output ? parameter(directive, "output-dir", file->io->output_directory)
                                      : parameter(directive, "fact-dir", file->io->fact_directory);
    bool is_sqlite = file->format == NJ_FORMAT_SQLITE;
    const char *name = parameter(directive, "filename", is_sqlite ? parameter(directive, "dbname", NULL) : NULL);
    const char *suffix = name ? "" : is_output ? chosen->output_suffix : chosen->input_suffix;
    const char *gzip_suffix = !name && file->compress ? ".gz" : "";
    if (!name) name = file->name;
    if (!*name) return refuse(arena->cx, directive, "filename", "Give the name of a file.");
    file->is_uri = is_sqlite && (strncmp(name, "file:", strlen("file:")) == 0 || strcmp(name, ":memory:") == 0);
    if (*name == '/' || file->is_uri || !directory || strcmp(directory, ".") == 0) directory = "";
    const char *slash = *directory && directory[strlen(directory) - 1] != '/' ? "/" : "";
    file->path = nj_arena_format(arena, "%s%s%s%s%s", directory, slash, name, suffix, gzip_suffix);
    return file->path ? NJ_OK : NJ_NOMEM;
}

static nj_status read_dialect(nj_ctx *cx, nj_file *file)
{
    const nj_directive *directive = file->directive;
    NJ_TRY(read_flag(cx, directive, "headers", &file->headers));
    NJ_TRY(read_flag(cx, directive, "rfc4180", &file->rfc4180));
    const char *delimiter = parameter(directive, "delimiter", file->rfc4180 ? "," : "\t");
    file->delimiter = (nj_slice){delimiter, strlen(delimiter)};
    if (!*delimiter || strpbrk(delimiter, file->rfc4180 ? "\r\n\"" : "\r\n"))
        return refuse(cx, directive, "delimiter",
                      "A delimiter is one or more characters, without a line break or, with rfc4180, a quote.");
    const char *format = parameter(directive, "format", "list");
    file->json_objects = strcmp(format, "object") == 0;
    if (file->format == NJ_FORMAT_JSON && !file->json_objects && strcmp(format, "list") != 0)
        return refuse(cx, directive, "format", "Write list or object.");
    return NJ_OK;
}

nj_status nj_file_describe(nj_arena *arena, const nj_io *io, const nj_directive *directive, bool is_output,
                           nj_file *out)
{
    nj_ctx *cx = arena->cx;
    bool prints_all = is_output && io->output_directory && strcmp(io->output_directory, "-") == 0;
    const char *medium_name = prints_all ? "stdout" : parameter(directive, "IO", "file");
    const medium *chosen = NULL;
    for (size_t i = 0; i < NJ_COUNT(media); i++)
        if (strcmp(media[i].name, medium_name) == 0 && (is_output ? media[i].writes : media[i].reads))
            chosen = &media[i];
    if (!chosen)
        return refuse(cx, directive, "IO",
                      is_output ? "Write file, stdout, jsonfile, json or sqlite."
                                : "Write file, stdin, jsonfile, json or sqlite.");

    *out = (nj_file){.io = io,
                     .directive = directive,
                     .format = chosen->format,
                     .name = parameter(directive, "name", directive->relation),
                     .header = parameter(directive, "attributeNames", NULL)};
    out->compress = is_output && chosen->has_path && chosen->format != NJ_FORMAT_SQLITE &&
                    strcmp(parameter(directive, "compress", "false"), "false") != 0;
    NJ_TRY(read_dialect(cx, out));
    out->headers |= prints_all;
    NJ_TRY(read_flag(cx, directive, "no-warn", &out->may_be_absent));
    if (!is_output) NJ_TRY(map_fields(arena, out));
    return chosen->has_path ? find_path(arena, chosen, is_output, out) : NJ_OK;
}

const char *nj_file_label(const nj_file *file)
{
    return file->path ? file->path : "<stdin>";
}

bool nj_file_is_stream(const nj_file *file)
{
    struct stat status;
    return !file->path || (!stat(file->path, &status) && !S_ISREG(status.st_mode));
}

nj_purpose_words nj_file_purpose(const nj_file *file)
{
    nj_purpose_words purpose = {""};
    if (file->directive->relation)
        snprintf(purpose.text, sizeof purpose.text, " for relation %s", file->directive->relation);
    return purpose;
}

nj_status nj_file_fail(nj_ctx *cx, const nj_file *file, const char *action, const char *reason)
{
    nj_fail(cx, NJ_IO, "file-access", "cannot %s %s%s: %s", action, nj_file_label(file), nj_file_purpose(file).text,
            reason);
    return nj_locate(cx, file->directive->span);
}

nj_status nj_file_unsupported(nj_ctx *cx, const nj_file *file, const char *feature, const char *option)
{
    nj_fail_at(cx, file->directive->span, "feature-off", "the file%s needs %s, which this build lacks",
               nj_file_purpose(file).text, feature);
    return nj_hint(cx, "Build again with -D%s=ON.", option);
}

nj_status nj_file_cannot_hold(nj_ctx *cx, const nj_file *file, unsigned column, nj_key key, const char *reason)
{
    const nj_field *field = &file->directive->columns[column];
    nj_text text = {0};
    nj_status rc = nj_value_format(cx, file->io->values, field->type, key, &text);
    if (rc == NJ_OK)
        rc = nj_fail_at(cx, file->directive->span, "unwritable-value",
                        "%s cannot hold %s, in column %u (%s) of %s, because %s",
                        file->path ? file->path : "standard output", nj_show((nj_slice){text.items, text.count}).text,
                        column + 1, field->name, file->directive->relation, reason);
    NJ_VEC_CLEAR(cx, text);
    return rc;
}

void nj_file_warn(nj_ctx *cx, const nj_file *file)
{
    cx->error.status = NJ_OK;
    if (file->io->warn) file->io->warn(file->io->warn_user, &cx->error);
}

nj_shown nj_show(nj_slice text)
{
    enum { LONGEST_ENDING = 16 };
    nj_shown shown = {"\""};
    size_t length = 1, at = 0;
    for (; at < text.length; at++) {
        unsigned char byte = (unsigned char)text.text[at];
        bool starts_character = (byte & 0xC0) != 0x80;
        if (length + LONGEST_ENDING > sizeof shown.text + (starts_character ? 0 : 3)) break;
        const char *escape = byte == '\t' ? "\\t" : byte == '\n' ? "\\n" : byte == '\r' ? "\\r" : NULL;
        if (escape)
            length += (size_t)sprintf(shown.text + length, "%s", escape);
        else
            length += (size_t)sprintf(shown.text + length, byte < ' ' || byte == 0x7F ? "\\x%02x" : "%c", byte);
    }
    snprintf(shown.text + length, sizeof shown.text - length, "%s\"", at < text.length ? "..." : "");
    return shown;
}

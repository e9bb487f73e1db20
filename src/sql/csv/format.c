#include "sql/csv/csv.h"

static nj_status read_truth(nj_ctx *cx, const nj_sql_item *option, nj_key *out)
{
    const char *text = option->value->text;
    if (!nj_sql_parse_value(NJ_SQL_TYPE(BOOLEAN), (nj_slice){text, strlen(text)}, out)) return NJ_OK;
    return nj_fail_at(cx, option->value->span, "bad-option", "%s must be true or false", option->name.text);
}

nj_status nj_csv_describe(nj_ctx *cx, const char *path, nj_span span, const nj_sql_items *options, nj_csv_format *out)
{
    const char *extension = strrchr(path, '.');
    *out = (nj_csv_format){
        .path = path, .delimiter = extension && !strcmp(extension, ".tsv") ? "\t" : ",", .null = "", .span = span};
    for (size_t i = 0; i < options->count; i++) {
        const nj_sql_item *option = &options->items[i];
        const char *name = option->name.text, *value = option->value->text;
        nj_key truth = 0;
        if (!strcmp(name, "header") || !strcmp(name, "sync")) {
            NJ_TRY(read_truth(cx, option, &truth));
            if (*name == 's')
                out->syncs = truth;
            else
                out->header = truth ? NJ_HEADER_PRESENT : NJ_HEADER_ABSENT;
        } else if (!strcmp(name, "delimiter") || !strcmp(name, "delim")) {
            out->delimiter = strcmp(value, "\\t") != 0 ? value : "\t";
            if (!*value || strpbrk(value, "\"\r\n"))
                return nj_fail_at(cx, option->value->span, "bad-option",
                                  "a delimiter cannot be empty, or hold a quote or a line end");
        } else if (!strcmp(name, "null")) {
            out->null = value;
        } else if (strcmp(name, "format") != 0 || strcasecmp(value, "csv") != 0) {
            nj_fail_at(cx, option->name.span, "bad-option", "the option %s is not supported%s", name,
                       strcmp(name, "format") != 0 ? "" : " with this value");
            return nj_hint(cx, "There are HEADER, DELIMITER, NULL, SYNC and FORMAT csv.");
        }
    }
    if (!strpbrk(out->null, "\"\r\n") && !strstr(out->null, out->delimiter)) return NJ_OK;
    return nj_fail_at(cx, span, "bad-option", "the text for NULL cannot hold the delimiter, a quote or a line end");
}

nj_file nj_csv_file(const nj_io *io, const nj_csv_format *format, const nj_directive *directive)
{
    return (nj_file){.io = io,
                     .directive = directive,
                     .path = format->path,
                     .delimiter = {format->delimiter, strlen(format->delimiter)},
                     .rfc4180 = true};
}

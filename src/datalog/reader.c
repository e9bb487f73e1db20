#include "datalog/reader.h"

#include "datalog/alignment.h"

#include <limits.h>
#include <stdlib.h>

const nj_lexicon nj_souffle_lexicon = {.pairs = ":-<=>=!=<:->", .word_extras = "?", .line_comment = "//"};
const nj_lexicon nj_datatoad_lexicon = {.pairs = ":-", .word_extras = "?-'", .any_script = true, .line_comment = "//"};

static const char *const directives[] = {".decl",   ".input",   ".output", ".printsize",   ".limitsize",  ".type",
                                         ".comp",   ".init",    ".plan",   ".override",    ".functor",    ".lattice",
                                         ".pragma", ".include", ".once",   ".number_type", ".symbol_type"};

/* A file as it was before the preprocessor read it. */
typedef struct nj_original {
    const char *path;
    NJ_VEC(const char *) lines; /* none if it cannot be read */
} nj_original;

typedef struct nj_input {
    struct nj_input *includer;
    unsigned depth;
    nj_span included_at;
    nj_source_file file;
    nj_scanner scanner;
    bool is_preprocessed;
    const nj_original *original; /* of the scanner's present file, if it is preprocessed */
    nj_alignment alignment;
} nj_input;

void nj_suggestion_offer_directives(nj_suggestion *suggestion)
{
    for (size_t i = 0; i < NJ_COUNT(directives); i++) nj_suggestion_offer(suggestion, directives[i]);
}

nj_status nj_unquote(nj_loader *loader, const nj_token *token, nj_name **out)
{
    static const char escapes[] = "\"'\\abfnrtv", meanings[] = "\"'\\\a\b\f\n\r\t\v";
    const char *text = token->text + 1;
    size_t length = token->length - 2;
    if (memchr(text, '\\', length)) {
        char *plain = nj_arena_alloc(&loader->arena, length);
        if (!plain) return NJ_NOMEM;
        size_t count = 0;
        for (size_t i = 0; i < length; i++) {
            const char *escape = text[i] == '\\' ? strchr(escapes, text[i + 1]) : NULL;
            if (text[i] == '\\' && !escape) {
                nj_fail_at(loader->cx, token->span, "syntax", "unknown escape \"\\%c\" in a string", text[i + 1]);
                nj_hint(loader->cx, "Write \"\\\\\" for a backslash.");
                return NJ_INVALID;
            }
            plain[count++] = *(escape ? &meanings[escape - escapes] : &text[i]);
            i += escape != NULL;
        }
        text = plain;
        length = count;
    }
    return (*out = nj_name_intern(&loader->names, NULL, text, length)) ? NJ_OK : NJ_NOMEM;
}

static nj_status enter(nj_reader *reader, const nj_source_file *file, nj_span included_at, bool has_macros)
{
    nj_loader *loader = reader->loader;
    nj_input *input = NJ_NEW(&loader->arena, nj_input);
    if (!input) return NJ_NOMEM;
    *input = (nj_input){.includer = reader->input, .included_at = included_at, .file = *file};
    input->depth = reader->input ? reader->input->depth + 1 : 0;
    bool preprocesses = !reader->is_datatoad && !loader->source->no_preprocessor && !loader->source->replay;
    const char *text = NULL;
    if (preprocesses && (has_macros || nj_needs_preprocessor(file->text))) NJ_TRY(nj_preprocess(loader, file, &text));
    NJ_TRY(nj_source_journal(loader, true, &text));
    input->is_preprocessed = text != NULL;
    if (!text) text = file->text;
    input->scanner =
        nj_scanner_start(reader->is_datatoad ? &nj_datatoad_lexicon : &nj_souffle_lexicon, file->path, text);
    if (!reader->input) {
        input->scanner.line += loader->source->lines_before;
        loader->main_text = input->is_preprocessed ? NULL : text;
    }
    reader->input = input;
    return NJ_OK;
}

nj_status nj_reader_open(nj_reader *reader, nj_loader *loader, bool is_datatoad)
{
    *reader = (nj_reader){.loader = loader, .is_datatoad = is_datatoad};
    nj_source_file file;
    NJ_TRY(nj_source_main(loader, &file));
    return enter(reader, &file, (nj_span){0}, loader->source->macro_count || loader->source->preprocessor);
}

static nj_status find_original(nj_reader *reader, const char *path, const nj_original **out)
{
    nj_loader *loader = reader->loader;
    nj_source_file file = reader->input->file;
    if (!file.is_on_disk && !strcmp(path, NJ_STDIN_NAME)) path = file.path;
    for (size_t i = reader->originals.count; i-- > 0;)
        if (!strcmp((*out = reader->originals.items[i])->path, path)) return NJ_OK;

    nj_original *original = NJ_NEW(&loader->arena, nj_original);
    if (!original || !(original->path = nj_arena_text(&loader->program->arena, path, strlen(path)))) return NJ_NOMEM;
    if (strcmp(path, file.path) != 0) file.text = NULL;
    if (!file.text && reader->input->is_preprocessed && !loader->source->replay && nj_source_is_file(path))
        NJ_TRY(nj_source_read(loader, path, &file));
    NJ_TRY(nj_source_journal(loader, true, &file.text));
    for (const char *line = file.text; line; line = nj_source_line(line, 2))
        NJ_TRY(NJ_ARENA_PUSH(&loader->arena, original->lines, line));
    *out = original;
    return NJ_ARENA_PUSH(&loader->arena, reader->originals, original);
}

void nj_reader_skip_line(nj_reader *reader)
{
    reader->input->scanner.at += strcspn(reader->input->scanner.at, "\r\n");
}

/* Reads what follows a "#": a line marker, `# 12 "file"` or `#line 12 "file"`, or something to pass over. */
static nj_status read_hash_line(nj_reader *reader, const nj_token *hash)
{
    nj_input *input = reader->input;
    nj_scanner rest = input->scanner;
    nj_reader_skip_line(reader);
    nj_token token = nj_scan(&rest);
    if (nj_token_is(&token, "line")) token = nj_scan(&rest);
    if (token.kind != NJ_TOKEN_NUMBER || token.starts_line) {
        if (input->is_preprocessed) return NJ_OK;
        nj_fail_at(reader->loader->cx, hash->span, "preprocessor", "this line is ignored, as the preprocessor is off");
        nj_loader_warn(reader->loader);
        return NJ_OK;
    }
    input->scanner.line = (uint32_t)strtoul(token.text, NULL, 10) - 1;
    token = nj_scan(&rest);
    if (token.kind != NJ_TOKEN_STRING || token.starts_line) return NJ_OK;
    nj_name *path = NULL;
    const nj_original *original = NULL;
    NJ_TRY(nj_unquote(reader->loader, &token, &path));
    NJ_TRY(find_original(reader, path->text, &original));
    input->scanner.file = original->path;
    input->original = input->is_preprocessed ? original : NULL;
    return NJ_OK;
}

static nj_status relocate(nj_reader *reader, nj_token *token)
{
    nj_input *input = reader->input;
    uint32_t line = token->span.line;
    if (!input->original || !line || line > input->original->lines.count) return NJ_OK;
    if (token->starts_line)
        NJ_TRY(nj_align_line(&reader->loader->arena, &input->alignment, token, input->scanner,
                             input->original->lines.items[line - 1]));
    nj_align_token(&input->alignment, &token->span);
    return NJ_OK;
}

static nj_status scan(nj_reader *reader, nj_token *token)
{
    *token = nj_scan(&reader->input->scanner);
    while (!reader->is_datatoad && token->starts_line && nj_token_is(token, "#")) {
        NJ_TRY(read_hash_line(reader, token));
        *token = nj_scan(&reader->input->scanner);
    }
    NJ_TRY(relocate(reader, token));
    if (token->kind != NJ_TOKEN_UNCLOSED) return NJ_OK;
    return nj_fail_at(reader->loader->cx, token->span, "syntax",
                      *token->text == '"' ? "this string is not closed on its line" : "this comment is never closed");
}

/* A point and a directive's name are a directive only before a space: `a.input(x)` is an atom, and `a.plan` a name. */
static nj_status join_directive(nj_reader *reader, nj_token *point)
{
    const char *spaces = point->follows_space || point->starts_line ? " \t\r\n\v\f/\"" : " \t";
    for (size_t i = 0; i < NJ_COUNT(directives); i++) {
        if (directives[i][1] != point->text[1]) continue;
        size_t length = strlen(directives[i]);
        if (strncmp(point->text, directives[i], length) != 0 || !strchr(spaces, point->text[length])) continue;
        point->length = point->span.length = (uint32_t)length;
        return scan(reader, &(nj_token){0});
    }
    return NJ_OK;
}

static nj_status skip_annotation(nj_reader *reader, nj_span start)
{
    nj_token token;
    size_t depth = 0;
    do {
        NJ_TRY(scan(reader, &token));
        if (token.kind == NJ_TOKEN_END)
            return nj_fail_at(reader->loader->cx, start, "syntax", "this annotation is never closed");
        depth += nj_token_is(&token, "[");
        depth -= nj_token_is(&token, "]");
    } while (depth || nj_token_is(&token, "!"));
    return NJ_OK;
}

/* Looks beside the including file, then in each include directory. */
static nj_status read_included(nj_loader *loader, nj_span directive, nj_span mention, const char *name,
                               nj_source_file *out)
{
    const char *slash = strrchr(directive.file, '/');
    int beside = slash && *name != '/' ? (int)(slash + 1 - directive.file) : 0;
    const char *path = nj_arena_format(&loader->arena, "%.*s%s", beside, directive.file, name);
    for (size_t i = 0; path && !nj_source_is_file(path); i++) {
        if (i == loader->source->include_directory_count || *name == '/') {
            nj_fail_at(loader->cx, mention, "missing-include", "cannot find the file \"%s\"", name);
            return nj_hint(loader->cx, "Name its directory with -I.");
        }
        path = nj_arena_format(&loader->arena, "%s/%s", loader->source->include_directories[i], name);
    }
    if (!path) return NJ_NOMEM;
    nj_status rc = nj_source_read(loader, path, out);
    if (rc == NJ_IO) nj_locate(loader->cx, mention);
    return rc;
}

static nj_status include(nj_reader *reader, nj_span directive)
{
    nj_loader *loader = reader->loader;
    nj_token token;
    nj_name *name = NULL;
    NJ_TRY(scan(reader, &token));
    if (token.kind != NJ_TOKEN_STRING)
        return nj_fail_at(loader->cx, token.span, "syntax", "expected a file's name in double quotes");
    NJ_TRY(nj_unquote(loader, &token, &name));
    if (reader->input->depth == NJ_MAX_NESTING) {
        nj_fail_at(loader->cx, token.span, "too-deep", "files are included more than %d deep", NJ_MAX_NESTING);
        return nj_hint(loader->cx, "Start a file with .once if it may include itself.");
    }
    nj_source_file file = {0};
    if (!loader->source->replay) NJ_TRY(read_included(loader, directive, token.span, name->text, &file));
    NJ_TRY(nj_source_journal(loader, false, &file.path));
    NJ_TRY(nj_source_journal(loader, false, &file.text));
    return enter(reader, &file, directive, false);
}

/* Skips the rest of the file if this very `.once` has been passed before. */
static nj_status pass_once(nj_reader *reader, nj_span directive)
{
    nj_loader *loader = reader->loader;
    char real[PATH_MAX];
    const char *path = !loader->source->replay && realpath(directive.file, real) ? real : directive.file;
    NJ_TRY(nj_source_journal(loader, false, &path));
    const char *place = nj_arena_format(&loader->arena, "%s:%u", path, directive.line);
    const nj_name *name = place ? nj_name_intern(&loader->names, NULL, place, strlen(place)) : NULL;
    if (!name) return NJ_NOMEM;
    for (size_t i = 0; i < reader->passed_once.count; i++) {
        if (reader->passed_once.items[i] != name) continue;
        reader->input->scanner.at += strlen(reader->input->scanner.at);
        return NJ_OK;
    }
    return NJ_ARENA_PUSH(&loader->arena, reader->passed_once, name);
}

static nj_status append_escaped(nj_ctx *cx, nj_text *text, const char *plain)
{
    for (; *plain; plain++)
        NJ_TRY(nj_text_format(cx, text, "%s%c", *plain == '"' || *plain == '\\' ? "\\" : "", *plain));
    return NJ_OK;
}

/* Spells the places of the `.include`s that led to this file, outermost first. */
static nj_status append_includers(nj_ctx *cx, nj_text *text, const nj_input *input)
{
    if (!input->includer) return NJ_OK;
    NJ_TRY(append_includers(cx, text, input->includer));
    if (input->depth > 1) NJ_TRY(nj_text_append(cx, text, ";", 1));
    NJ_TRY(append_escaped(cx, text, input->included_at.file));
    return nj_text_format(cx, text, ":%u:%u", input->included_at.line, input->included_at.column);
}

static nj_status spell_place(const nj_reader *reader, const nj_token *token, nj_text *text)
{
    nj_ctx *cx = reader->loader->cx;
    if (nj_token_is(token, "__LINE__")) return nj_text_format(cx, text, "%u", token->span.line);
    NJ_TRY(nj_text_append(cx, text, "\"", 1));
    NJ_TRY(nj_token_is(token, "__FILE__") ? append_escaped(cx, text, token->span.file)
                                          : append_includers(cx, text, reader->input));
    return nj_text_append(cx, text, "\"", 1);
}

static nj_status expand_place(nj_reader *reader, nj_token *token)
{
    nj_text text = {0};
    nj_status rc = spell_place(reader, token, &text);
    if (rc == NJ_OK) {
        token->kind = *text.items == '"' ? NJ_TOKEN_STRING : NJ_TOKEN_NUMBER;
        token->length = text.count;
        if (!(token->text = nj_arena_text(&reader->loader->arena, text.items, text.count))) rc = NJ_NOMEM;
    }
    NJ_VEC_CLEAR(reader->loader->cx, text);
    return rc;
}

nj_status nj_reader_next(nj_reader *reader, nj_token *out)
{
    for (;;) {
        NJ_TRY(scan(reader, out));
        if (reader->is_datatoad) return NJ_OK;
        if (nj_token_is(out, ".")) NJ_TRY(join_directive(reader, out));

        if (out->kind == NJ_TOKEN_END && reader->input->includer)
            reader->input = reader->input->includer;
        else if (nj_token_is(out, ".include"))
            NJ_TRY(include(reader, out->span));
        else if (nj_token_is(out, ".once"))
            NJ_TRY(pass_once(reader, out->span));
        else if (nj_token_is(out, "@") && out->text[1 + (out->text[1] == '!')] == '[')
            NJ_TRY(skip_annotation(reader, out->span));
        else if (nj_token_is(out, "__FILE__") || nj_token_is(out, "__LINE__") || nj_token_is(out, "__INCL__"))
            return expand_place(reader, out);
        else
            return NJ_OK;
        NJ_TRY(nj_check_interrupt(reader->loader->cx));
    }
}

char nj_reader_peek(const nj_reader *reader)
{
    nj_scanner ahead = reader->input->scanner;
    nj_token token = nj_scan(&ahead);
    for (; token.starts_line && nj_token_is(&token, "#"); token = nj_scan(&ahead))
        ahead.at += strcspn(ahead.at, "\r\n");
    return *token.text;
}

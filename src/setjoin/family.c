#include "setjoin/family.h"

#include "io/causes.h"
#include "setjoin/input.h"

/* While rows are collected, a name is its number, or this plus its symbol. */
#define FIRST_TEXT_KEY NJ_NUMBER_LIMIT

enum { DOUBTED_ROWS = 16384 }; /* whose every byte is looked at */

typedef struct column {
    NJ_VEC(nj_key) keys;
    nj_values *symbols; /* NULL until there is a text */
    size_t text_count;
} column;

typedef struct draft {
    column sets, elements;
    NJ_VEC(nj_key) bare_sets; /* from rows without an element */
    /* For a file. */
    const nj_options *options;
    uint64_t row_count;
    bool has_tab, has_warned;
    nj_diagnostic if_no_tab, if_only_text; /* doubts about the first row, which the others settle */
} draft;

static nj_status key_of_name(nj_ctx *cx, column *c, nj_slice name, nj_key *out)
{
    if (nj_name_is_number(name, out)) return NJ_OK;
    if (!nj_name_is_sound(name))
        return nj_fail(cx, NJ_INVALID, "bad-name", "the name %s %s", nj_show(name).text,
                       name.length ? "holds a tab, a line break or a NUL" : "of a set is empty");
    if (!c->symbols) NJ_TRY(nj_values_new(cx, 64, &c->symbols));
    NJ_TRY(nj_symbol_intern(cx, c->symbols, name.text, name.length, out));
    *out += FIRST_TEXT_KEY;
    c->text_count++;
    return NJ_OK;
}

static nj_status add_row(nj_ctx *cx, draft *d, nj_slice set, nj_slice element)
{
    nj_key set_key = 0, element_key = 0;
    NJ_TRY(key_of_name(cx, &d->sets, set, &set_key));
    if (!element.length) return NJ_PUSH(cx, d->bare_sets, set_key);
    NJ_TRY(key_of_name(cx, &d->elements, element, &element_key));
    NJ_TRY(NJ_PUSH(cx, d->sets.keys, set_key));
    return NJ_PUSH(cx, d->elements.keys, element_key);
}

/* The texts among `names` are still keys, in order of their symbols. Spells them, and puts them in order of bytes. */
static nj_status order_texts(nj_desk *desk, const column *c, uint32_t *ids, nj_name_list *names)
{
    nj_set keys = nj_wide_set(names->numbers, names->count);
    uint32_t first = names->number_count = nj_array_rank(&keys, FIRST_TEXT_KEY), count = names->count - first;
    NJ_TRY(NJ_RESERVE(desk->cx, desk->buffer, count));
    NJ_TRY(NJ_RESERVE(desk->cx, desk->made, count));
    NJ_TRY(NJ_RESERVE(desk->cx, desk->inner, nj_values_id_limit(c->symbols, NJ_SYMBOL)));
    nj_key *symbols = (nj_key *)desk->buffer.items;
    nj_slice *texts = NJ_NEW_ARRAY(&desk->arena, nj_slice, count);
    if (!(names->texts = texts)) return NJ_NOMEM;
    for (uint32_t i = 0; i < count; i++) desk->inner.items[symbols[i] = names->numbers[first + i] - FIRST_TEXT_KEY] = i;
    NJ_TRY(nj_values_sort(desk->cx, c->symbols, nj_primitive_type(NJ_SYMBOL), symbols, count));
    for (uint32_t i = 0; i < count; i++) {
        const char *text = nj_symbol_text(c->symbols, symbols[i], &texts[i].length);
        if (!(texts[i].text = nj_arena_copy(&desk->arena, text, texts[i].length))) return NJ_NOMEM;
        desk->made.items[desk->inner.items[symbols[i]]] = first + i;
    }
    for (size_t i = 0; i < c->keys.count; i++)
        if (ids[i] >= first) ids[i] = desk->made.items[ids[i] - first];
    return NJ_OK;
}

static nj_status number_column(nj_desk *desk, const column *c, uint32_t *ids, nj_name_list *names)
{
    NJ_TRY(nj_names_of_keys(desk, c->keys.items, c->keys.count, ids, names));
    return c->symbols ? order_texts(desk, c, ids, names) : NJ_OK;
}

static nj_status build(nj_ctx *cx, draft *d, nj_family *family)
{
    for (size_t i = 0; i < d->bare_sets.count; i++) NJ_TRY(NJ_PUSH(cx, d->sets.keys, d->bare_sets.items[i]));
    NJ_TRY(nj_office_open(cx, &family->office));
    nj_desk *desk = family->office.desks;
    size_t count = d->elements.keys.count;
    uint32_t *element_ids = nj_alloc(cx, count + d->sets.keys.count, sizeof(uint32_t));
    if (!element_ids) return NJ_NOMEM;
    nj_status rc = number_column(desk, &d->elements, element_ids, &family->elements);
    if (rc == NJ_OK) rc = number_column(desk, &d->sets, element_ids + count, &family->sets);
    if (rc == NJ_OK)
        rc = nj_sparse_of_entries(desk, element_ids + count, element_ids, count, family->sets.count,
                                  family->elements.count, &family->members);
    nj_free(cx, element_ids);
    nj_office_tidy(cx, &family->office);
    return rc;
}

/* Builds the family if `rc` is NJ_OK, and frees the draft. */
static nj_status finish(nj_ctx *cx, draft *d, nj_status rc, nj_family *family)
{
    if (rc == NJ_OK) rc = build(cx, d, family);
    column *columns[] = {&d->sets, &d->elements};
    for (size_t i = 0; i < NJ_COUNT(columns); i++) {
        NJ_VEC_CLEAR(cx, columns[i]->keys);
        if (columns[i]->symbols) nj_values_free(cx, columns[i]->symbols);
    }
    NJ_VEC_CLEAR(cx, d->bare_sets);
    return rc;
}

static nj_slice slice_of(const char *text)
{
    return text ? (nj_slice){text, strlen(text)} : (nj_slice){"", 0};
}

nj_status nj_family_from_rows(nj_ctx *cx, const nj_membership *rows, size_t row_count, nj_family *family)
{
    draft d = {0};
    nj_status rc = NJ_OK;
    for (size_t i = 0; i < row_count && rc == NJ_OK; i++) {
        rc = add_row(cx, &d, slice_of(rows[i].set), slice_of(rows[i].element));
        if (rc == NJ_INVALID) nj_fail(cx, rc, "bad-name", "row %zu: %s", i + 1, cx->error.message);
    }
    return finish(cx, &d, rc, family);
}

static bool holds_only(const char *at, const char *end, const char *bytes)
{
    while (at < end && *at && strchr(bytes, *at)) at++;
    return at == end;
}

static void warn(const draft *d, nj_diagnostic doubt)
{
    doubt.status = NJ_OK;
    if (d->options->warn) d->options->warn(d->options->warn_user, &doubt);
}

/* A row without a tab is an empty set, so a file with another separator would be all empty sets. */
static void doubt_separator(nj_ctx *cx, draft *d, const nj_line *line)
{
    const char *separator = line->text.text + strcspn(line->text.text, ",;| \r\n");
    if (separator >= line->text.text + line->text.length) return;
    nj_fail(cx, NJ_INVALID, "bad-separator", "no row has a tab, and this one seems to be separated by \"%c\"",
            *separator);
    nj_hint(cx, "Put a tab between a set and its element. If these are all empty sets, end a row with a tab.");
    nj_locate_in_line(cx, line, (nj_slice){separator, 1});
    d->if_no_tab = cx->error;
}

static void doubt_first_row(nj_ctx *cx, draft *d, const nj_line *line)
{
    nj_fail(cx, NJ_INVALID, "possible-header", "the first row looks like a header or a title, but is read as data");
    nj_hint(cx, "If it is one, remove it.");
    nj_locate_in_line(cx, line, line->text);
    d->if_only_text = cx->error;
}

/* Such as 7.0 or 1,200, as a spreadsheet writes them. */
static bool is_dressed_number(nj_slice name)
{
    const char *end = name.text + name.length, *at = name.text + (*name.text == '-');
    const char *mark = at + strspn(at, "0123456789");
    if (mark == at || mark + 1 >= end || !strchr(".,' ", *mark)) return false;
    if (*mark == '.' && holds_only(mark + 1, end, "0")) return true;
    bool is_grouped = mark - at <= 3 && *at != '0';
    for (at = mark; is_grouped && at < end; at += 4)
        is_grouped = at + 4 <= end && *at == *mark && holds_only(at + 1, at + 4, "0123456789");
    return is_grouped;
}

static void doubt_name(nj_ctx *cx, draft *d, const nj_line *line, nj_slice name)
{
    if (d->has_warned || !name.length) return;
    char first = *name.text, last = name.text[name.length - 1];
    const char *difference = d->row_count <= DOUBTED_ROWS ? nj_hidden_difference(name) : NULL;
    if (first == '"' && last == '"')
        nj_fail(cx, NJ_INVALID, "possible-quoting", "the quotes of %s are part of the name", nj_show(name).text);
    else if (first == ' ' || last == ' ')
        nj_fail(cx, NJ_INVALID, "possible-padding", "the outer spaces of %s are part of the name", nj_show(name).text);
    else if (difference)
        nj_fail(cx, NJ_INVALID, "hidden-character", "the name %s has %s", nj_show(name).text, difference);
    else if (is_dressed_number(name))
        nj_fail(cx, NJ_INVALID, "possible-number", "%s is a text, unlike a number in plain digits", nj_show(name).text);
    else
        return;
    nj_hint(cx, "Names match only if they are the same byte for byte.");
    nj_locate_in_line(cx, line, name);
    warn(d, cx->error);
    d->has_warned = true;
}

static nj_status take_line(nj_ctx *cx, void *user, const nj_line *line)
{
    draft *d = user;
    const char *start = line->text.text, *end = start + line->text.length, *tab = start;
    if ((unsigned char)*start <= ' ' && holds_only(start, end, " \t")) return NJ_OK;
    while (tab < end && *tab != '\t') tab++;
    const char *second = tab + (tab < end), *rest = second;
    while (rest < end && *rest != '\t') rest++;
    if (!holds_only(rest, end, " \t")) {
        nj_fail(cx, NJ_INVALID, "ragged-row", "the row %s has more than two columns", nj_show(line->text).text);
        nj_hint(cx, "Write one set<TAB>element row for each element.");
        return nj_locate_in_line(cx, line, (nj_slice){rest + 1, (size_t)(end - rest - 1)});
    }
    nj_slice set = {start, (size_t)(tab - start)}, element = {second, (size_t)(rest - second)};
    nj_status rc = add_row(cx, d, set, element);
    if (rc != NJ_OK) return rc == NJ_INVALID ? nj_locate_in_line(cx, line, line->text) : rc;
    d->has_tab |= tab < end;
    if (!d->has_tab && !d->if_no_tab.status) doubt_separator(cx, d, line);
    if (!d->sets.text_count && !d->elements.text_count) {
        d->row_count++;
        return NJ_OK;
    }
    if (!d->row_count++) doubt_first_row(cx, d, line);
    doubt_name(cx, d, line, set);
    doubt_name(cx, d, line, element);
    return NJ_OK;
}

/* Whether the first row has a text in a column where every other row has a number. */
static bool has_odd_first_row(const draft *d, const column *c)
{
    bool starts_with_text = (c->keys.count && c->keys.items[0] >= FIRST_TEXT_KEY) ||
                            (c == &d->sets && d->bare_sets.count && d->bare_sets.items[0] >= FIRST_TEXT_KEY);
    return d->if_only_text.status && d->row_count > 2 && c->text_count == 1 && starts_with_text;
}

nj_status nj_family_from_file(nj_ctx *cx, const char *path, const nj_options *options, nj_family *family)
{
    draft d = {.options = options};
    nj_status rc = nj_for_lines(cx, path, take_line, &d);
    if (rc == NJ_OK && !d.has_tab && d.if_no_tab.status) rc = (cx->error = d.if_no_tab).status;
    if (rc == NJ_OK && (has_odd_first_row(&d, &d.sets) || has_odd_first_row(&d, &d.elements))) warn(&d, d.if_only_text);
    return finish(cx, &d, rc, family);
}

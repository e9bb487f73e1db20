#include "setjoin/output.h"

#include "base/pool.h"
#include "value/numeral.h"

enum {
    PIECE_LINES = 1 << 15,
    PIECES_PER_WORKER = 4,
    COPIED_BYTES = 16 /* most spellings are no longer, and are copied without a loop */
};

typedef struct piece {
    uint32_t first_row, end_row;
    nj_text text;
    char apart[64];
} piece;

typedef struct writing {
    const nj_office *office;
    const nj_row_text *text;
    piece *pieces;
} writing;

static nj_status format_piece(nj_ctx *cx, void *argument, size_t index)
{
    const writing *w = argument;
    piece *p = &w->pieces[index];
    nj_desk *desk = nj_office_desk(w->office, cx);
    p->text.count = 0;
    for (uint32_t row = p->first_row; row < p->end_row; row++)
        NJ_TRY(w->text->format(w->text->job, desk, row, &p->text));
    return NJ_OK;
}

static nj_status write_in_waves(writing *w, size_t most_pieces, uint32_t row_count)
{
    nj_desk *desk = w->office->desks;
    for (uint32_t row = 0; row < row_count;) {
        size_t count = 0;
        for (; count < most_pieces && row < row_count; count++) {
            w->pieces[count].first_row = row;
            for (uint64_t lines = 0; row < row_count && lines < nj_piece_size(desk->cx, PIECE_LINES, 3); row++)
                lines += 1 + w->text->line_bound(w->text->job, desk, row);
            w->pieces[count].end_row = row;
        }
        NJ_TRY(nj_parallel_for(desk->cx, count, format_piece, w));
        for (size_t i = 0; i < count; i++)
            if (w->pieces[i].text.count) NJ_TRY(w->text->deliver(w->text->job, desk->cx, &w->pieces[i].text));
    }
    return nj_check_interrupt(desk->cx);
}

nj_status nj_write_rows(const nj_office *office, uint32_t row_count, const nj_row_text *text)
{
    nj_ctx *cx = office->desks->cx;
    size_t piece_count = office->desk_count > 1 ? (size_t)PIECES_PER_WORKER * office->desk_count : 1;
    writing w = {office, text, NJ_NEW_ARRAY(&office->desks->arena, piece, piece_count)};
    if (!w.pieces) return NJ_NOMEM;
    nj_status rc = write_in_waves(&w, piece_count, row_count);
    for (size_t i = 0; i < piece_count; i++) NJ_VEC_CLEAR(cx, w.pieces[i].text);
    return rc;
}

/* Every name as text, each with the tab or newline that follows it. */
typedef struct spellings {
    char *bytes;
    size_t *starts, longest;
} spellings;

typedef struct lister {
    const nj_listing *listing;
    const nj_pair_output *output;
    spellings left, right, witness;
    atomic_uint_fast64_t line_count;
} lister;

static nj_status spell(nj_desk *desk, const nj_name_list *names, char ending, spellings *out)
{
    enum { LONGEST_NUMBER = 19 };
    size_t bytes = (size_t)names->number_count * LONGEST_NUMBER + names->count + NJ_NUMERAL_BYTES;
    for (uint32_t i = names->number_count; i < names->count; i++) bytes += names->texts[i - names->number_count].length;
    char *at = out->bytes = nj_arena_alloc(&desk->arena, bytes);
    out->starts = NJ_NEW_ARRAY(&desk->arena, size_t, (size_t)names->count + 1);
    if (!at || !out->starts) return NJ_NOMEM;
    for (uint32_t i = 0; i < names->count; i++) {
        const nj_slice *text = i < names->number_count ? NULL : &names->texts[i - names->number_count];
        at = text ? mempcpy(at, text->text, text->length) : nj_format_signed(names->numbers[i], at);
        *at++ = ending;
        out->starts[i + 1] = (size_t)(at - out->bytes);
        out->longest = NJ_MAX(out->longest, out->starts[i + 1] - out->starts[i]);
    }
    return NJ_OK;
}

static inline nj_slice spelling(const spellings *names, uint32_t id)
{
    return (nj_slice){names->bytes + names->starts[id], names->starts[id + 1] - names->starts[id]};
}

static inline char *put(char *at, nj_slice text)
{
    if (text.length > COPIED_BYTES) return mempcpy(at, text.text, text.length);
    memcpy(at, text.text, COPIED_BYTES);
    return at + text.length;
}

static nj_status format_pairs(lister *l, nj_desk *desk, uint32_t row, const nj_set *found, nj_text *out)
{
    enum { RESERVED_LINES = 256 };
    const uint32_t *ids = nj_set_list(desk->cx, found, &desk->listed);
    if (!ids) return NJ_NOMEM;
    const nj_slice left = spelling(&l->left, row);
    const spellings right = l->right;
    for (size_t done = 0, end = 0; done < found->count; done = end) {
        end = NJ_MIN(done + RESERVED_LINES, found->count);
        NJ_TRY(NJ_RESERVE(desk->cx, *out, out->count + (end - done) * (left.length + right.longest) + COPIED_BYTES));
        char *at = out->items + out->count;
        for (size_t i = done; i < end; i++) at = put(put(at, left), spelling(&right, ids[i]));
        out->count = (size_t)(at - out->items);
    }
    l->line_count += found->count;
    return NJ_OK;
}

/* Leaves in `desk->spare` the row's pairs and witnesses in order, each as a right id above an element. */
static nj_status find_witnesses(const nj_listing *listing, nj_desk *desk, uint32_t row, const nj_set *found)
{
    const nj_product *product = &listing->product;
    const nj_set *members = &(listing->whole_sets ? listing->whole_sets : product->left)->rows[row];
    const uint32_t *elements = nj_set_list(desk->cx, members, &desk->listed);
    if (!elements) return NJ_NOMEM;
    desk->spare.count = 0;
    for (uint32_t i = 0; i < members->count; i++) {
        nj_set partners = listing->whole_sets ? *found : product->right->rows[elements[i]];
        if (product->least > 1) NJ_TRY(nj_set_filter(desk, &partners, found, true, &partners));
        const uint32_t *ids = nj_set_list(desk->cx, &partners, &desk->inner);
        if (!ids) return NJ_NOMEM;
        NJ_TRY(NJ_RESERVE(desk->cx, desk->spare, desk->spare.count + partners.count + NJ_SLACK_IDS));
        for (uint32_t j = 0; j < partners.count; j++)
            desk->spare.items[desk->spare.count++] = (uint64_t)ids[j] << 32 | elements[i];
    }
    nj_key *keys = (nj_key *)desk->spare.items;
    return desk->spare.count ? nj_sort_rows(desk->cx, &desk->sorter, &keys, 1, desk->spare.count) : NJ_OK;
}

static nj_status format_row(void *job, nj_desk *desk, uint32_t row, nj_text *out)
{
    lister *l = job;
    nj_set found = {0};
    NJ_TRY(nj_product_row(desk, &l->listing->product, row, &found));
    if (!found.count) return NJ_OK;
    if (!l->listing->witness_names) return format_pairs(l, desk, row, &found, out);
    NJ_TRY(find_witnesses(l->listing, desk, row, &found));
    const nj_slice left = spelling(&l->left, row);
    for (size_t i = 0; i < desk->spare.count; i++) {
        uint64_t both = desk->spare.items[i];
        nj_slice right = spelling(&l->right, (uint32_t)(both >> 32)), witness = spelling(&l->witness, (uint32_t)both);
        NJ_TRY(NJ_RESERVE(desk->cx, *out, out->count + left.length + right.length + witness.length + COPIED_BYTES));
        out->count = (size_t)(put(put(put(out->items + out->count, left), right), witness) - out->items);
    }
    l->line_count += desk->spare.count;
    return NJ_OK;
}

static uint64_t line_bound(void *job, nj_desk *desk, uint32_t row)
{
    const nj_listing *listing = ((const lister *)job)->listing;
    const nj_product *product = &listing->product;
    uint64_t lines = product->extra ? product->extra->rows[row].count : 0, most = product->right->key_limit;
    if (product->complement || nj_product_terms(desk, &product->left->rows[row], product->right)) return most;
    for (size_t i = 0; i < desk->sets.count; i++) lines += desk->sets.items[i].count;
    if (listing->whole_sets) return lines * listing->whole_sets->rows[row].count;
    return listing->witness_names ? lines : NJ_MIN(lines, most);
}

/* Ends the field at `*at` with a NUL, and moves past it. */
static const char *cut_field(char **at, char ending)
{
    char *field = *at, *end = field;
    while (*end != ending) end++;
    *end = '\0';
    *at = end + 1;
    return field;
}

static nj_status deliver(void *job, nj_ctx *cx, nj_text *text)
{
    const lister *l = job;
    const nj_pair_output *output = l->output;
    if (!output->take) output->printer.print(output->printer.user, text->items, text->count);
    bool has_witness = l->listing->witness_names;
    for (char *at = text->items; output->take && at < text->items + text->count;) {
        const char *left = cut_field(&at, '\t'), *right = cut_field(&at, has_witness ? '\t' : '\n');
        if (!output->take(output->user, left, right, has_witness ? cut_field(&at, '\n') : NULL))
            return nj_fail(cx, NJ_INTERRUPTED, "interrupted", "the receiver of the pairs asked to stop");
    }
    return NJ_OK;
}

nj_status nj_list_pairs(const nj_office *office, const nj_listing *listing, const nj_pair_output *output,
                        uint64_t *count)
{
    lister l = {.listing = listing, .output = output};
    NJ_TRY(spell(office->desks, listing->left_names, '\t', &l.left));
    NJ_TRY(spell(office->desks, listing->right_names, listing->witness_names ? '\t' : '\n', &l.right));
    if (listing->witness_names) NJ_TRY(spell(office->desks, listing->witness_names, '\n', &l.witness));
    NJ_TRY(
        nj_write_rows(office, listing->product.left->row_count, &(nj_row_text){line_bound, format_row, deliver, &l}));
    *count = l.line_count;
    return NJ_OK;
}

#include "setjoin/size.h"

#include "store/union_size.h"

static const double DEVIATIONS = 2.576; /* hold 99% of a normal distribution */
static const double UNSEEN = 5.3;       /* sets as common as this many in the sample escape it once in 200 times */

static bool is_sampled(const nj_terms *terms)
{
    return terms->equality || terms->least > 1;
}

uint32_t nj_summary_size(double epsilon)
{
    return (uint32_t)fmin(ceil(7 / (epsilon * epsilon)) + 2, NJ_MOST_IDS);
}

nj_status nj_summarize(nj_desk *desk, const nj_terms *terms, const nj_side *left, nj_summary *out)
{
    nj_set large = {0}, remaining = {0};
    NJ_TRY(nj_sparse_rows_with(desk, &left->sets, terms->least, &large));
    uint32_t *ranked = (uint32_t *)large.data;
    out->population = large.count;
    out->drawn = is_sampled(terms) ? NJ_MIN(terms->kept, large.count) : large.count;
    for (uint32_t i = 0; i < out->drawn; i++) {
        uint32_t other = i + (uint32_t)(nj_draw(~terms->seed, i) % (large.count - i)), set = ranked[other];
        ranked[other] = ranked[i];
        ranked[i] = set;
    }
    nj_side drawn = *left;
    nj_set all = nj_all_ids(out->drawn);
    NJ_TRY(nj_sparse_pick(desk, &left->sets, ranked, out->drawn, &drawn.sets));
    NJ_TRY(nj_side_restrict(desk, &drawn, &all, &remaining));
    out->elements = drawn.elements;
    NJ_TRY(nj_sparse_transpose(desk, &drawn.sets, &out->lists));
    for (nj_set *list = out->lists.rows; list < out->lists.rows + out->lists.row_count; list++) {
        if (list->count <= terms->kept) continue;
        nj_set least = nj_id_array(nj_set_list(desk->cx, list, &desk->listed), terms->kept);
        if (!least.data) return NJ_NOMEM;
        NJ_TRY(nj_set_keep(desk, &least, list));
    }
    return NJ_OK;
}

nj_status nj_write_summary(nj_wire *wire, const nj_summary *summary)
{
    nj_put_natural(&wire->out, summary->population);
    nj_put_natural(&wire->out, summary->drawn);
    NJ_TRY(nj_write_dictionary(wire, &summary->elements));
    return nj_write_matrix(wire, &summary->lists, false);
}

nj_status nj_read_summary(nj_wire *wire, nj_summary *out)
{
    out->population = (uint32_t)nj_get_natural(&wire->in, NJ_MOST_IDS);
    out->drawn = (uint32_t)nj_get_natural(&wire->in, out->population);
    NJ_TRY(nj_read_dictionary(wire, &out->elements));
    return nj_read_matrix(wire, out->elements.count, out->drawn, &out->lists);
}

typedef struct sizing {
    nj_product product;
    uint32_t kept; /* rows with fewer keys are counted exactly */
    double rank_count;
    double *sizes;
} sizing;

static nj_status size_row(nj_desk *desk, void *job, uint32_t row)
{
    const sizing *s = job;
    nj_set keys = {0};
    NJ_TRY(nj_product_row(desk, &s->product, row, &keys));
    s->sizes[row] = nj_union_size(&keys, s->kept, s->rank_count);
    return NJ_OK;
}

static nj_status size_rows(const nj_office *office, sizing *s)
{
    if (!(s->sizes = NJ_NEW_ARRAY(&office->desks->arena, double, s->product.left->row_count))) return NJ_NOMEM;
    return nj_for_rows(office, s->product.left->row_count, size_row, s);
}

static void report_estimate(double count, double low, double high, double most, nj_join_report *report)
{
    report->count = (uint64_t)fmin(round(count), most);
    report->low = (uint64_t)fmin(floor(low), most);
    report->high = (uint64_t)fmin(ceil(high), most);
}

static nj_status estimate_by_ranks(const nj_office *office, uint32_t kept, const nj_summary *left,
                                   const nj_sparse *right_lists, nj_join_report *report)
{
    nj_sparse sets = {0};
    NJ_TRY(nj_sparse_transpose(office->desks, right_lists, &sets));
    sizing s = {{&sets, &left->lists, 1, NULL, false}, kept < left->drawn ? kept : UINT32_MAX, left->drawn, NULL};
    NJ_TRY(size_rows(office, &s));
    double exact = 0, guessed = 0, error = DEVIATIONS / sqrt(kept - 2);
    for (uint32_t set = 0; set < sets.row_count; set++)
        *(s.sizes[set] <= s.kept - 1 ? &exact : &guessed) += s.sizes[set];
    report_estimate(exact + guessed, exact + guessed / (1 + error), exact + guessed / fmax(1 - error, 1e-9),
                    (double)left->drawn * sets.row_count, report);
    return NJ_OK;
}

/* The interval is the normal one, widened by what a few sets with the most possible pairs could add unseen. */
static nj_status estimate_by_sample(const nj_office *office, const nj_terms *terms, const nj_summary *left,
                                    const nj_sparse *right_lists, double most_per_set, nj_join_report *report)
{
    nj_desk *desk = office->desks;
    nj_set ranks = {0};
    nj_sparse sets = {0};
    NJ_TRY(nj_sparse_used_keys(desk, &left->lists, &ranks));
    NJ_TRY(nj_sparse_compact_keys(desk, &left->lists, &ranks, &sets));
    NJ_TRY(nj_sparse_transpose(desk, &sets, &sets));
    sizing s = {{&sets, right_lists, terms->least, NULL, false}, UINT32_MAX, 0, NULL};
    NJ_TRY(size_rows(office, &s));
    double drawn = NJ_MAX(left->drawn, 1), rest = left->population - left->drawn, sum = 0, squares = 0;
    for (uint32_t set = 0; set < sets.row_count; set++) {
        sum += s.sizes[set];
        squares += s.sizes[set] * s.sizes[set];
    }
    double variance = fmax(squares - sum * sum / drawn, 0) / fmax(drawn - 1, 1), count = sum + rest * sum / drawn;
    double error = DEVIATIONS * sqrt(variance * left->population * rest / drawn), unseen = UNSEEN * rest / drawn;
    report_estimate(count, fmax(count - error - unseen * sum / drawn, sum), count + error + unseen * most_per_set,
                    sum + rest * most_per_set, report);
    return NJ_OK;
}

nj_status nj_estimate_pairs(const nj_office *office, const nj_terms *terms, const nj_summary *left,
                            const nj_side *right, nj_join_report *report)
{
    nj_desk *desk = office->desks;
    nj_sparse lists = {0};
    NJ_TRY(nj_side_lists(desk, right, &left->elements, &lists));
    if (!is_sampled(terms)) return estimate_by_ranks(office, terms->kept, left, &lists, report);
    uint32_t *sizes = NULL, *copies = NULL, most_per_set = 0;
    NJ_TRY(nj_sparse_lengths(desk, &right->sets, &sizes, &copies));
    for (uint32_t i = 0; terms->equality && i < right->sets.key_limit; i++)
        most_per_set = NJ_MAX(most_per_set, copies[i]);
    for (uint32_t i = 0; !terms->equality && i < right->sets.row_count; i++) most_per_set += sizes[i] >= terms->least;
    return estimate_by_sample(office, terms, left, &lists, most_per_set, report);
}

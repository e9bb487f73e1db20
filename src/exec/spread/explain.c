/* Says how a stratum was spread, above the plans that this rank ran. */
#include "exec/spread/state.h"

#include "plan/print.h"

static const char *name_of(const nj_spread *s, int64_t id)
{
    return s->engine->program->relations.items[id]->name;
}

static nj_status put_placement(const nj_spread *s, int64_t id, const nj_placement *placement, nj_text *text)
{
    const nj_decl *decl = s->engine->program->relations.items[id];
    if (placement->kind == NJ_EVERYWHERE) return nj_text_format(s->cx, text, "on every rank\n");
    if (placement->kind != NJ_BY_KEY) return nj_text_format(s->cx, text, "where it is derived\n");
    if (!decl->arity || (placement->cuts && !placement->cuts->keys.count && !placement->hubs))
        return nj_text_format(s->cx, text, "on one rank\n");
    NJ_TRY(nj_text_format(s->cx, text, "by %s of column %u", placement->cuts ? "ranges" : "a hash",
                          placement->column + 1));
    if (placement->hubs)
        NJ_TRY(nj_text_format(s->cx, text, ", with %u hubs spread and %u on every rank", placement->hubs->spread.count,
                              placement->hubs->copied.count));
    return nj_text_format(s->cx, text, "\n");
}

static nj_status put_copies(const nj_spread *s, const nj_spread_relation *r, nj_text *text)
{
    for (size_t i = 0; i < r->copies.count; i++) {
        const nj_copy *copy = r->copies.items[i];
        if (!copy->reader_count) continue;
        NJ_TRY(nj_text_format(s->cx, text, "  exchange %s: %s%s ", name_of(s, copy->id),
                              r->holding.changes && !r->maker && !copy->old_reader_count ? "delta " : "",
                              name_of(s, copy->source)));
        NJ_TRY(put_placement(s, copy->source, &copy->placement, text));
    }
    return NJ_OK;
}

static nj_status put_job(const nj_spread *s, const nj_job *job, nj_text *text)
{
    if (job->kind == NJ_FETCH_JOB)
        return nj_text_format(s->cx, text, "  exchange %s: the rows of %s whose column %u is in %s\n",
                              name_of(s, job->head->arg), name_of(s, job->node->children[0]->arg),
                              (unsigned)job->node->arg + 1, name_of(s, job->keys->head->arg));
    if (!job->local || job->node->op == NJ_RULE) return NJ_OK;
    NJ_TRY(nj_text_format(s->cx, text, "  "));
    NJ_TRY(nj_print_line(s->cx, s->engine->program, job->local, text));
    return nj_text_format(s->cx, text, "\n");
}

static nj_status put_all(const nj_spread *s, nj_text *text)
{
    static const char *const paces[] = {"", ", with an exchange in each round", ", with no exchange between rounds"};
    NJ_TRY(nj_text_format(s->cx, text, "on %u ranks%s:\n", s->d.team->size,
                          s->stratum->traits & NJ_RECURSIVE ? paces[s->pace] : ""));
    for (size_t i = 0; i < s->touched.count; i++) {
        const nj_spread_relation *r = s->touched.items[i];
        NJ_TRY(nj_text_format(s->cx, text, "  %s lies ", name_of(s, r->id)));
        NJ_TRY(put_placement(s, r->id, &r->holding.placement, text));
        NJ_TRY(put_copies(s, r, text));
    }
    for (size_t i = 0; i < s->jobs.count; i++) {
        NJ_TRY(put_job(s, s->jobs.items[i], text));
        if (s->jobs.items[i]->node->op != NJ_RULE)
            NJ_TRY(put_copies(s, nj_spread_relation_of(s, s->jobs.items[i]->head->arg), text));
    }
    return NJ_OK;
}

nj_status nj_spread_explain(nj_spread *s)
{
    const nj_printer *explain = &s->engine->evaluation->explain;
    nj_text text = {0};
    nj_status rc = put_all(s, &text);
    if (rc == NJ_OK) explain->print(explain->user, text.items, text.count);
    nj_free(s->cx, text.items);
    return rc;
}

#include "cluster/dictionary.h"

typedef struct mail {
    nj_text sent, received;
} mail;

static nj_status grant_wishes(nj_ctx *cx, nj_team *team, mail *m, nj_values *values, const nj_values *wishes,
                              bool grants_all, nj_wishing *wishing, uint64_t *count)
{
    nj_value_mark mark = {0};
    for (bool has_more = true; has_more;) {
        m->sent.count = 0;
        NJ_TRY(nj_values_write_pages(cx, wishes, &mark, nj_team_wave_bytes(cx, team), &m->sent, &has_more));
        wishing->wished_here |= m->sent.count > 0;
        NJ_TRY(nj_team_gather(cx, team, m->sent.items, m->sent.count, &m->received, &has_more));
        for (unsigned rank = 0; rank < team->size; rank++) {
            wishing->wished_anywhere |= team->incoming[rank].length > 0;
            NJ_TRY(nj_values_grant(cx, values, team->incoming[rank], grants_all,
                                   rank == team->rank ? wishing->symbols : NULL, count));
        }
    }
    return NJ_OK;
}

nj_status nj_work_and_wish(nj_ctx *cx, nj_team *team, nj_values *values, nj_rank_work *work, void *user,
                           nj_wishing *wishing)
{
    nj_values *wishes = NULL;
    NJ_TRY(nj_values_new(cx, nj_values_word_bits(values), &wishes));
    nj_values_freeze(values, wishes);
    nj_status rc = work(cx, user);
    nj_values_freeze(values, NULL);

    mail m = {0};
    uint64_t count = 0;
    wishing->wished_here = wishing->wished_anywhere = false;
    if (rc == NJ_OK) rc = grant_wishes(cx, team, &m, values, wishes, false, wishing, &count);
    /* If every record seems to hold a wish, none does: those are numbers. */
    if (rc == NJ_OK && wishing->wished_anywhere && !count)
        rc = grant_wishes(cx, team, &m, values, wishes, true, wishing, &count);
    nj_free(cx, m.sent.items);
    nj_free(cx, m.received.items);
    nj_values_free(cx, wishes);
    return rc;
}

static nj_status mirror(nj_ctx *cx, nj_team *team, mail *m, nj_values *values, nj_value_mark mark)
{
    for (bool has_more = true; has_more;) {
        m->sent.count = 0;
        has_more = false;
        if (!team->rank)
            NJ_TRY(nj_values_write_pages(cx, values, &mark, nj_team_wave_bytes(cx, team), &m->sent, &has_more));
        NJ_TRY(nj_team_gather(cx, team, m->sent.items, m->sent.count, &m->received, &has_more));
        if (team->rank) NJ_TRY(nj_values_mirror(cx, values, team->incoming[0]));
    }
    nj_values_close_pages(values);
    if (!nj_ord_is_tracked(values)) return NJ_OK;
    m->sent.count = 0;
    if (!team->rank) NJ_TRY(nj_ord_write_news(cx, values, &m->sent));
    NJ_TRY(nj_team_gather(cx, team, m->sent.items, m->sent.count, &m->received, NULL));
    return team->rank ? nj_ord_mirror(cx, values, team->incoming[0]) : NJ_OK;
}

nj_status nj_work_on_first_rank(nj_ctx *cx, nj_team *team, nj_values *values, nj_rank_work *work, void *user)
{
    nj_value_mark mark = nj_values_close_pages(values);
    nj_status worked = team->rank ? NJ_OK : work(cx, user);
    mail m = {0};
    nj_status rc = mirror(cx, team, &m, values, mark); /* work that failed may have added values too */
    if (rc == NJ_OK) rc = worked;
    nj_free(cx, m.sent.items);
    nj_free(cx, m.received.items);
    return rc;
}

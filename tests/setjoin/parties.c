#include "parties.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

const char *name_of(unsigned id)
{
    enum { NEGATIVE = 3, NUMBERS = 40 };
    static char names[MOST_SETS][NAME_BYTES];
    if (*names[id]) return names[id];
    if (id < NUMBERS)
        snprintf(names[id], NAME_BYTES, "%lld", id == NUMBERS - 1 ? 999999999999999999 : (long long)id - NEGATIVE);
    else
        snprintf(names[id], NAME_BYTES, id < 100 ? "0%u" : id < 150 ? "x%u" : "z a rather long name %u", id);
    return names[id];
}

static void draw_model(fixture *f, unsigned most_sets, unsigned element_count, model *m)
{
    *m = (model){.set_count = (unsigned)random_below(f, most_sets + 1), .element_count = element_count};
    uint64_t rarity = UINT64_C(1) << random_below(f, 9), skew = random_below(f, 4);
    for (unsigned set = 0; set < m->set_count; set++) {
        m->present[set] = random_below(f, 10);
        bool is_hub = skew == 3 && !random_below(f, 30);
        for (unsigned e = 0; m->present[set] && set % 7 != 3 && e < element_count; e++)
            m->holds[set][e] = !random_below(f, is_hub      ? 2
                                                : skew == 1 ? 1 + e
                                                : skew == 2 ? element_count - e
                                                            : 1 + rarity);
    }
}

void draw_models(fixture *f, unsigned most_sets, model *left, model *right)
{
    unsigned element_count = 1 + (unsigned)random_below(f, 1 + random_below(f, MOST_ELEMENTS));
    draw_model(f, most_sets, element_count, left);
    draw_model(f, most_sets, element_count, right);
    for (unsigned set = 0; left->set_count && set < right->set_count; set++)
        if (right->present[set] && !random_below(f, 8))
            memcpy(right->holds[set], left->holds[random_below(f, left->set_count)], MOST_ELEMENTS);
}

nj_status family_of(nj_db *db, const model *m, nj_family **out)
{
    static nj_membership rows[MOST_SETS * (MOST_ELEMENTS + 2)];
    size_t count = 0;
    for (unsigned set = m->set_count; set--;) { /* backwards, and with a repeat */
        if (!m->present[set]) continue;
        size_t first = count;
        for (unsigned e = m->element_count; e--;)
            if (m->holds[set][e]) rows[count++] = (nj_membership){name_of(set), name_of(e)};
        rows[count] = count == first || set % 2 ? (nj_membership){name_of(set), NULL} : rows[first];
        count++;
    }
    return nj_family_new(db, rows, count, out);
}

void transcribe(void *user, const char *text, size_t length)
{
    transcript *to = user;
    size_t needed = to->length + length + 1;
    if (!to->text || (needed ^ (to->length + 1)) > to->length + 1) { /* it has passed a power of two */
        char *grown = realloc(to->text, 2 * needed);
        if (!grown) abort();
        to->text = grown;
    }
    memcpy(to->text + to->length, text, length);
    to->text[to->length += length] = '\0';
}

void transcribe_row(transcript *to, const char *left, const char *right, const char *witness)
{
    const char *parts[] = {left, "\t", right, witness ? "\t" : "", witness ? witness : "", "\n"};
    for (size_t i = 0; i < NJ_COUNT(parts); i++) transcribe(to, parts[i], strlen(parts[i]));
}

void transcript_clear(transcript *self)
{
    free(self->text);
    *self = (transcript){0};
}

static int read_socket(void *user, void *bytes, size_t room, size_t *got)
{
    link_end *end = user;
    ssize_t count = read(end->socket, bytes, room);
    if (count < 0) return errno == EAGAIN ? ETIMEDOUT : errno;
    end->bytes += *got = (size_t)count;
    return 0;
}

static int write_socket(void *user, const void *bytes, size_t count)
{
    link_end *end = user;
    char *copy = malloc(count);
    if (!copy) abort();
    memcpy(copy, bytes, count);
    if (end->tamper) end->tamper(end, copy, count);
    int error = send(end->socket, copy, count, MSG_NOSIGNAL) == (ssize_t)count ? 0 : EPIPE;
    end->bytes += count;
    free(copy);
    return error;
}

static void *serve(void *user)
{
    meeting *m = user;
    const nj_channel channel = {read_socket, write_socket, NULL, &m->server_end};
    m->served = (m->closure ? nj_closure_serve : nj_setjoin_serve)(m->server, m->right, &channel);
    close(m->server_end.socket);
    return NULL;
}

nj_status meet(meeting *m, const nj_setjoin_options *options, nj_join_report *report)
{
    int sockets[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    link_end *ends[] = {&m->asker_end, &m->server_end};
    for (size_t i = 0; i < 2; i++) {
        *ends[i] = (link_end){.socket = sockets[i], .tamper = ends[i]->tamper, .random = ends[i]->random};
        struct timeval patience = {.tv_sec = 20};
        if (ends[0]->tamper || ends[1]->tamper) patience = (struct timeval){.tv_usec = 50000};
        assert_int_equal(setsockopt(sockets[i], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience), 0);
    }
    pthread_t server;
    assert_int_equal(pthread_create(&server, NULL, serve, m), 0);
    const nj_channel channel = {read_socket, write_socket, NULL, &m->asker_end};
    nj_status rc = m->closure ? nj_closure_ask(m->asker, m->left, &channel, &options->output, report)
                              : nj_setjoin_ask(m->asker, m->left, &channel, options, report);
    close(m->asker_end.socket);
    pthread_join(server, NULL);
    return rc;
}

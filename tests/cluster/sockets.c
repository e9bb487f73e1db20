#include "sockets.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static bool transfer(void *user, const nj_message *sends, size_t send_count, const nj_message *receives,
                     size_t receive_count)
{
    const endpoint *self = user;
    nj_message left[2 * MOST_RANKS];
    struct pollfd polls[2 * MOST_RANKS];
    size_t count = send_count + receive_count, open_count = count;
    for (size_t i = 0; i < count; i++) {
        left[i] = i < send_count ? sends[i] : receives[i - send_count];
        polls[i] = (struct pollfd){self->sockets[left[i].rank], i < send_count ? POLLOUT : POLLIN, 0};
    }
    while (open_count) {
        if (poll(polls, count, -1) < 0) return false;
        for (size_t i = 0; i < count; i++) {
            if (!polls[i].revents) continue;
            ssize_t done = i < send_count
                               ? send(polls[i].fd, left[i].bytes, left[i].length, MSG_DONTWAIT | MSG_NOSIGNAL)
                               : recv(polls[i].fd, left[i].bytes, left[i].length, MSG_DONTWAIT);
            if (done < 0 && errno == EAGAIN) continue;
            if (done <= 0) return false;
            left[i].bytes = (char *)left[i].bytes + done;
            if ((left[i].length -= (size_t)done)) continue;
            polls[i].fd = -1;
            open_count--;
        }
    }
    return true;
}

static bool notify(void *user, const void *out, void *in)
{
    const nj_transport *own = &((const endpoint *)user)->transport;
    nj_message sends[MOST_RANKS], receives[MOST_RANKS];
    size_t count = 0;
    for (unsigned rank = 0; rank < own->rank_count; rank++) {
        size_t at = (size_t)rank * NJ_NOTICE_BYTES;
        sends[count] = (nj_message){rank, (char *)out + at, NJ_NOTICE_BYTES};
        receives[count] = (nj_message){rank, (char *)in + at, NJ_NOTICE_BYTES};
        if (rank == own->rank) memcpy(receives[count].bytes, sends[count].bytes, NJ_NOTICE_BYTES);
        count += rank != own->rank;
    }
    return transfer(user, sends, count, receives, count);
}

void connect_endpoints(endpoint *endpoints, unsigned rank_count)
{
    for (unsigned a = 0; a < rank_count; a++) {
        endpoints[a].transport = (nj_transport){a, rank_count, notify, transfer, &endpoints[a]};
        for (unsigned b = 0; b < a; b++) {
            int pair[2];
            if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) abort();
            endpoints[a].sockets[b] = pair[0];
            endpoints[b].sockets[a] = pair[1];
        }
    }
}

void close_endpoint(const endpoint *self)
{
    for (unsigned rank = 0; rank < self->transport.rank_count; rank++)
        if (rank != self->transport.rank) close(self->sockets[rank]);
}

/* natterjack-mpi without MPI, whose start takes longer than a thousand small tests: forks RANKS ranks, joined by
 * sockets. Usage: forked RANKS ARGUMENT... */
#include "command.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_RANKS = 64 };

static unsigned own_rank, rank_count;
static int sockets[MOST_RANKS][MOST_RANKS]; /* from the first rank to the second */

static bool transfer(void *user, const nj_message *sends, size_t send_count, const nj_message *receives,
                     size_t receive_count)
{
    (void)user;
    nj_message left[2 * MOST_RANKS];
    struct pollfd polls[2 * MOST_RANKS];
    size_t count = send_count + receive_count, open_count = count;
    for (size_t i = 0; i < count; i++) {
        left[i] = i < send_count ? sends[i] : receives[i - send_count];
        polls[i] = (struct pollfd){sockets[own_rank][left[i].rank], i < send_count ? POLLOUT : POLLIN, 0};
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
    nj_message sends[MOST_RANKS], receives[MOST_RANKS];
    size_t count = 0;
    for (unsigned rank = 0; rank < rank_count; rank++) {
        size_t at = (size_t)rank * NJ_NOTICE_BYTES;
        sends[count] = (nj_message){rank, (char *)out + at, NJ_NOTICE_BYTES};
        receives[count] = (nj_message){rank, (char *)in + at, NJ_NOTICE_BYTES};
        if (rank == own_rank) memcpy(receives[count].bytes, sends[count].bytes, NJ_NOTICE_BYTES);
        count += rank != own_rank;
    }
    return transfer(user, sends, count, receives, count);
}

static void fork_ranks(void)
{
    for (unsigned a = 0; a < rank_count; a++)
        for (unsigned b = 0; b < a; b++) {
            int pair[2];
            if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) abort();
            sockets[a][b] = pair[0];
            sockets[b][a] = pair[1];
        }
    for (unsigned rank = 1; rank < rank_count && !own_rank; rank++) {
        pid_t child = fork();
        if (child < 0) abort();
        if (!child) own_rank = rank;
    }
    for (unsigned a = 0; a < rank_count; a++)
        for (unsigned b = 0; b < rank_count; b++)
            if (a != own_rank && a != b) close(sockets[a][b]);
}

int main(int argument_count, char **arguments)
{
    rank_count = argument_count > 1 ? (unsigned)strtoul(arguments[1], NULL, 10) : 0;
    if (!rank_count || rank_count > MOST_RANKS) return 2;
    fork_ranks();
    nj_team *team = nj_open_team(&(nj_transport){own_rank, rank_count, notify, transfer, NULL});
    if (!team) abort();
    arguments[1] = arguments[0];
    int status =
        run_command(argument_count - 1, arguments + 1, &(team_member){team, own_rank, rank_count, 1, rank_count - 1});
    if (!nj_close_team(team)) status = EXIT_FAILURE;
    for (unsigned rank = 0; rank < rank_count; rank++)
        if (rank != own_rank) close(sockets[own_rank][rank]);
    /* All ranks must end alike. */
    for (int theirs = 0; !own_rank && wait(&theirs) > 0;)
        if (!WIFEXITED(theirs) || WEXITSTATUS(theirs) != status) status = 98;
    return status;
}

/* natterjack-mpi without MPI, whose start takes longer than a thousand small tests: forks RANKS ranks, joined by
 * sockets. Usage: forked RANKS ARGUMENT... */
#include "command.h"
#include "sockets.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns this process's rank. */
static unsigned fork_ranks(unsigned rank_count)
{
    for (unsigned rank = 1; rank < rank_count; rank++) {
        pid_t child = fork();
        if (child < 0) abort();
        if (!child) return rank;
    }
    return 0;
}

int main(int argument_count, char **arguments)
{
    const unsigned rank_count = argument_count > 1 ? (unsigned)strtoul(arguments[1], NULL, 10) : 0;
    if (!rank_count || rank_count > MOST_RANKS) return 2;
    endpoint endpoints[MOST_RANKS];
    connect_endpoints(endpoints, rank_count);
    const unsigned own_rank = fork_ranks(rank_count);
    for (unsigned rank = 0; rank < rank_count; rank++)
        if (rank != own_rank) close_endpoint(&endpoints[rank]);

    nj_team *team = nj_open_team(&endpoints[own_rank].transport);
    if (!team) abort();
    arguments[1] = arguments[0];
    int status =
        run_command(argument_count - 1, arguments + 1, &(team_member){team, own_rank, rank_count, 1, rank_count - 1});
    if (!nj_close_team(team)) status = EXIT_FAILURE;
    close_endpoint(&endpoints[own_rank]);

    /* All ranks must end alike. */
    for (int theirs = 0; !own_rank && wait(&theirs) > 0;)
        if (!WIFEXITED(theirs) || WEXITSTATUS(theirs) != status) status = 98;
    return status;
}

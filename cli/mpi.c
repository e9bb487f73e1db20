/* natterjack-mpi: the same command on every rank of an MPI job. */
#include "command.h"
#include "mpi_transport.h"
#include "report.h"

#include <sched.h>
#include <stdlib.h>

static _Noreturn void end_job(const char *cause)
{
    complain(NULL, "%s", cause);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    _Exit(EXIT_FAILURE); /* MPI promises only to try */
}

/* A rank gets its share of the cores that the ranks on its machine may use, but no more than it may use itself. */
static void share_machine(team_member *member)
{
    cpu_set_t own, all;
    if (sched_getaffinity(0, sizeof own, &own) != 0) CPU_ZERO(&own);
    MPI_Comm machine;
    int rank_count = 1;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &rank_count);
    MPI_Allreduce(&own, &all, sizeof own, MPI_BYTE, MPI_BOR, machine);
    MPI_Comm_free(&machine);

    const int share = CPU_COUNT(&all) / rank_count, count = CPU_COUNT(&own) < share ? CPU_COUNT(&own) : share;
    member->thread_count = count ? (unsigned)count : 1;
    member->neighbour_count = (unsigned)rank_count - 1;
}

int main(int argument_count, char **arguments)
{
    int thread_level = MPI_THREAD_SINGLE;
    if (MPI_Init_thread(&argument_count, &arguments, MPI_THREAD_FUNNELED, &thread_level) != MPI_SUCCESS) {
        complain(NULL, "MPI cannot start");
        return EXIT_FAILURE;
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL); /* mpiexec may have chosen otherwise */
    if (thread_level < MPI_THREAD_FUNNELED) end_job("this MPI library allows no threads");

    mpi_transport *mpi = new_mpi_transport(USUAL_PIECE_BYTES);
    nj_team *team = mpi ? nj_open_team(&mpi->transport) : NULL;
    if (!team) end_job("out of memory");
    team_member member = {.team = team, .rank = mpi->transport.rank, .rank_count = mpi->transport.rank_count};
    share_machine(&member);

    int status = run_command(argument_count, arguments, &member);
    if (!nj_close_team(team)) status = EXIT_FAILURE;
    free(mpi);
    MPI_Finalize();
    return status;
}

/* natterjack-mpi: the same command on every rank of an MPI job. MPI's own errors end the job, as they do by default. */
#include "command.h"
#include "terminal.h"

#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { MOST_BYTES = 1 << 30 }; /* of one MPI message, whose count is an int */
static const double SPINNING_SECONDS = 0.005, DOZING_SECONDS = 0.5;

typedef struct job {
    MPI_Request *requests;
    bool has_given_up;
} job;

/* MPI's own waits spin, which starves ranks that share a core, and would not heed a signal. */
static bool wait_for(job *j, int request_count)
{
    const double start = MPI_Wtime();
    for (int at = 0; at < request_count && !j->has_given_up;) {
        int is_done = 0;
        MPI_Test(&j->requests[at], &is_done, MPI_STATUS_IGNORE);
        const double waited = is_done ? 0 : MPI_Wtime() - start;
        if (is_done)
            at++;
        else if (waited < SPINNING_SECONDS)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = waited < DOZING_SECONDS ? 50000 : 2000000}, NULL);
        j->has_given_up = waited > DOZING_SECONDS && terminal_was_interrupted();
    }
    return !j->has_given_up;
}

static bool notify(void *user, const void *out, void *in)
{
    job *j = user;
    MPI_Ialltoall(out, NJ_NOTICE_BYTES, MPI_BYTE, in, NJ_NOTICE_BYTES, MPI_BYTE, MPI_COMM_WORLD, j->requests);
    return wait_for(j, 1);
}

static bool transfer(void *user, const nj_message *sends, size_t send_count, const nj_message *receives,
                     size_t receive_count)
{
    job *j = user;
    for (size_t done = 0;; done += MOST_BYTES) {
        int count = 0;
        for (size_t i = 0; i < receive_count + send_count; i++) {
            const nj_message *m = i < receive_count ? &receives[i] : &sends[i - receive_count];
            if (m->length <= done) continue;
            char *piece = (char *)m->bytes + done;
            const int length = m->length - done < MOST_BYTES ? (int)(m->length - done) : MOST_BYTES;
            if (i < receive_count)
                MPI_Irecv(piece, length, MPI_BYTE, (int)m->rank, 0, MPI_COMM_WORLD, &j->requests[count++]);
            else
                MPI_Isend(piece, length, MPI_BYTE, (int)m->rank, 0, MPI_COMM_WORLD, &j->requests[count++]);
        }
        if (!count) return true;
        if (!wait_for(j, count)) return false;
    }
}

/* The cores that this rank may use, but no more than its share of the machine's. */
static unsigned count_threads(unsigned ranks_here)
{
    const long share = sysconf(_SC_NPROCESSORS_ONLN) / ranks_here;
    cpu_set_t allowed;
    const long own = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : share;
    return share < 1 ? 1 : (unsigned)(own < share ? own : share);
}

static unsigned count_ranks_here(void)
{
    MPI_Comm machine;
    int count = 1;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &count);
    MPI_Comm_free(&machine);
    return (unsigned)count;
}

int main(int argument_count, char **arguments)
{
    int rank = 0, rank_count = 0;
    MPI_Init_thread(&argument_count, &arguments, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    job j = {.requests = calloc(2 * (size_t)rank_count, sizeof(MPI_Request))};
    const nj_transport transport = {(unsigned)rank, (unsigned)rank_count, notify, transfer, &j};
    const unsigned here = count_ranks_here();
    const team_member member = {nj_open_team(&transport), transport.rank, transport.rank_count, count_threads(here),
                                here - 1};
    if (!j.requests || !member.team) {
        fputs("natterjack: error: out of memory\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    int status = run_command(argument_count, arguments, &member);
    if (!nj_close_team(member.team)) status = EXIT_FAILURE;
    if (!j.has_given_up) MPI_Finalize();
    free(j.requests);
    return status;
}

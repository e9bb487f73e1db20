#include "mpi_transport.h"

#include "terminal.h"

#include <sched.h>
#include <stdlib.h>
#include <time.h>

static const double SPINNING_SECONDS = 0.005, DOZING_SECONDS = 0.5;
static const double GRACE_SECONDS = 0.5; /* after a signal, for the ranks to agree that they have been interrupted */

/* MPI's own waits spin, which starves ranks that share a core, and would not heed a signal. MPI owns a request's buffer
 * until it is done, and a collective cannot be cancelled, so the only other way out is to end the process. */
static void wait_for(MPI_Request *requests, int request_count)
{
    const double start = MPI_Wtime();
    double undisturbed = 0;
    for (int at = 0; at < request_count;) {
        int is_done = 0;
        MPI_Test(&requests[at], &is_done, MPI_STATUS_IGNORE);
        if (is_done) {
            at++;
            continue;
        }
        const double waited = MPI_Wtime() - start;
        if (!terminal_was_interrupted()) undisturbed = waited;
        if (waited > undisturbed + GRACE_SECONDS) _Exit(terminal_finish(false));
        if (waited < SPINNING_SECONDS)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = waited < DOZING_SECONDS ? 50000 : 2000000}, NULL);
    }
}

static bool notify(void *user, const void *out, void *in)
{
    mpi_transport *self = user;
    MPI_Ialltoall(out, NJ_NOTICE_BYTES, MPI_BYTE, in, NJ_NOTICE_BYTES, MPI_BYTE, MPI_COMM_WORLD, self->requests);
    wait_for(self->requests, 1);
    return true;
}

/* One tag will do, as messages between two ranks do not overtake each other. */
static bool transfer(void *user, const nj_message *sends, size_t send_count, const nj_message *receives,
                     size_t receive_count)
{
    mpi_transport *self = user;
    const size_t most = (size_t)self->piece_bytes;
    for (size_t done = 0;; done += most) {
        int count = 0;
        for (size_t i = 0; i < receive_count + send_count; i++) {
            const nj_message *m = i < receive_count ? &receives[i] : &sends[i - receive_count];
            if (m->length <= done) continue;
            char *piece = (char *)m->bytes + done;
            const int length = (int)(m->length - done < most ? m->length - done : most);
            if (i < receive_count)
                MPI_Irecv(piece, length, MPI_BYTE, (int)m->rank, 0, MPI_COMM_WORLD, &self->requests[count++]);
            else
                MPI_Isend(piece, length, MPI_BYTE, (int)m->rank, 0, MPI_COMM_WORLD, &self->requests[count++]);
        }
        if (!count) return true;
        wait_for(self->requests, count);
    }
}

mpi_transport *new_mpi_transport(int piece_bytes)
{
    int rank = 0, rank_count = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    mpi_transport *self = malloc(sizeof *self + 2 * (size_t)rank_count * sizeof(MPI_Request));
    if (!self) return NULL;
    *self = (mpi_transport){
        {(unsigned)rank, (unsigned)rank_count, notify, transfer, self}, piece_bytes, (MPI_Request *)(self + 1)};
    return self;
}

/* Moves a team's bytes among the ranks of MPI_COMM_WORLD. Only the main thread may use it, and only once MPI's errors
 * are fatal, as no result of a call is looked at. */
#ifndef NJ_CLI_MPI_TRANSPORT_H
#define NJ_CLI_MPI_TRANSPORT_H

#include <natterjack.h>

#include <mpi.h>

enum { USUAL_PIECE_BYTES = 1 << 30 };

typedef struct mpi_transport {
    nj_transport transport;
    int piece_bytes;       /* MPI counts in ints, so a longer message goes in pieces */
    MPI_Request *requests; /* two for each rank, in the same block */
} mpi_transport;

/* NULL if there is no memory for it. It is freed with `free`. */
mpi_transport *new_mpi_transport(int piece_bytes);

#endif

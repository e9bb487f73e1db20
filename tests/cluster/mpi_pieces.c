/* Has each rank of an MPI job send every other a message that takes several pieces, and checks what arrives.
 * Usage: mpi_pieces [--huge], which is for two ranks with 5 GB each, and sends messages of over 2 GiB. */
#include "mpi_transport.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RANKS = 8, SMALL_PIECE_BYTES = 5000, GUARD = 0xFF };

/* They differ in their numbers of pieces, and end just before, at and just after a cut. */
static size_t length_between(const mpi_transport *mpi, unsigned from, unsigned to)
{
    if (mpi->piece_bytes == USUAL_PIECE_BYTES) return ((size_t)9 << 28) + from;
    return (size_t)(1 + (2 * from + to) % 4) * SMALL_PIECE_BYTES + (from + to) % 3 - 1;
}

/* Never GUARD. No piece is a multiple of the period. */
static unsigned char byte_at(unsigned from, unsigned to, size_t at)
{
    return (unsigned char)((at + (size_t)from * MOST_RANKS + to) % 251);
}

static nj_message new_message(unsigned rank, size_t length)
{
    void *bytes = malloc(length + 1);
    if (!bytes) abort();
    return (nj_message){rank, memset(bytes, GUARD, length + 1), length};
}

static bool is_intact(const nj_message *received, unsigned own_rank)
{
    const unsigned char *bytes = received->bytes;
    size_t at = 0;
    while (at < received->length && bytes[at] == byte_at(received->rank, own_rank, at)) at++;
    printf("rank %u has %zu of %zu bytes from rank %u\n", own_rank, at, received->length, received->rank);
    return at == received->length && bytes[at] == GUARD;
}

int main(int argument_count, char **arguments)
{
    MPI_Init(&argument_count, &arguments);
    const bool is_huge = argument_count > 1 && !strcmp(arguments[1], "--huge");
    mpi_transport *mpi = new_mpi_transport(is_huge ? USUAL_PIECE_BYTES : SMALL_PIECE_BYTES);
    if (!mpi || mpi->transport.rank_count < 2 || mpi->transport.rank_count > MOST_RANKS) abort();

    const unsigned own = mpi->transport.rank;
    nj_message sends[MOST_RANKS], receives[MOST_RANKS];
    size_t count = 0;
    for (unsigned rank = 0; rank < mpi->transport.rank_count; rank++) {
        if (rank == own) continue;
        const nj_message sent = sends[count] = new_message(rank, length_between(mpi, own, rank));
        for (size_t at = 0; at < sent.length; at++) ((unsigned char *)sent.bytes)[at] = byte_at(own, rank, at);
        receives[count++] = new_message(rank, length_between(mpi, rank, own));
    }

    bool ok = mpi->transport.transfer(mpi->transport.user, sends, count, receives, count);
    for (size_t i = 0; i < count; i++) {
        ok &= is_intact(&receives[i], own);
        free(sends[i].bytes);
        free(receives[i].bytes);
    }
    free(mpi);
    MPI_Finalize();
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

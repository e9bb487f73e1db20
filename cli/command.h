/* The natterjack command. It knows the library only through the public header. */
#ifndef NJ_CLI_COMMAND_H
#define NJ_CLI_COMMAND_H

#include <natterjack.h>

/* Zeroed for a process that works alone. */
typedef struct team_member {
    nj_team *team;
    unsigned rank, rank_count;
    unsigned thread_count;    /* unless -j says otherwise */
    unsigned neighbour_count; /* the other ranks on this machine, which share its memory */
} team_member;

/* Returns the exit status. */
int run_command(int argument_count, char **arguments, const team_member *member);

#endif

#include "command.h"

int main(int argument_count, char **arguments)
{
    return run_command(argument_count, arguments, &(team_member){0});
}

/* What --help, --version and --list-rewrites print. */
#ifndef NJ_CLI_HELP_H
#define NJ_CLI_HELP_H

void print_help(void);
void print_version(unsigned word_bits);
void print_rewrites(void);

#endif

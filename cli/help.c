#include "help.h"

#include <natterjack.h>

#include <stdio.h>

void print_help(void)
{
    fputs("Usage: natterjack [OPTION]... [PROGRAM]\n"
          "Runs a program: Soufflé's Datalog, or by its name's ending datatoad's (.dt) or SQL (.sql).\n"
          "Without one it is a shell, on a terminal or a pipe; .help there lists its commands.\n"
          "\n"
          "  natterjack -F facts -D out reach.dl    reads facts/NAME.facts, writes out/NAME.csv\n"
          "  natterjack -F facts -i reach.dl        then takes queries, inserts and deletes\n"
          "  natterjack setjoin|matmul|closure ...  joins families of sets; each has its own --help\n"
          "\n"
          "Running:\n"
          "  -F, --fact-dir=DIR          where inputs are (default: .)\n"
          "  -D, --output-dir=DIR        where outputs go (default: .); - prints them\n"
          "  -j, --jobs=N                threads (default: auto, one for each core)\n"
          "      --memory-limit=SIZE     stop rather than hold more, such as 8G; default 80%\n"
          "      --word-size=32|64       bits in a number, unsigned or float (default: 64)\n"
          "      --check                 load, check and plan, but do not run\n"
          "  -o, --dl-program=FILE       write an executable that runs the program\n"
          "  -w, --no-warn               show no warnings\n"
          "\n"
          "Keeping results:\n"
          "  -i, --interactive           enter the shell after the program\n"
          "      --db=FILE               keep the shell's database in this file\n"
          "      --state=FILE            compute only what has changed since the last run\n"
          "\n"
          "Reading the program:\n"
          "  -M, --macro='A=1 B'         define preprocessor macros\n"
          "  -I, --include-dir=DIR       look here for included files\n"
          "      --preprocessor=COMMAND  use this C preprocessor\n"
          "      --no-preprocessor       use none\n"
          "      --legacy                accept old forms and loose subtypes quietly\n"
          "  -l, --libraries=NAME        take functors from libNAME.so (default: functors)\n"
          "  -L, --library-dir=DIR       look here for libraries (default: .)\n"
          "  -m, --magic-transform=LIST  compute these relations on demand; * for all\n"
          "      --magic-transform-exclude=LIST\n"
          "                              never compute these on demand\n"
          "  -P, --pragma=NAME:VALUE     the same as --NAME=VALUE\n"
          "\n"
          "Looking inside:\n"
          "  -p, --profile=FILE          write time, rounds, rows and memory by rule; - prints\n"
          "      --explain               run, and print the plans that were used\n"
          "      --explain=trace         print each firing of a rewrite\n"
          "      --disable-rewrites=LIST turn off these optional rewrites, or all\n"
          "      --list-rewrites         show their names\n"
          "\n"
          "Testing (no answer changes):\n"
          "      --kernels=NAME          use this kernel table; --version lists them\n"
          "      --wide-keys             store 64 bits even where 32 would do\n"
          "      --tiny-pieces           cut data into tiny chunks and batches\n"
          "\n"
          "  -h, --help                  show this\n"
          "      --version               show the version and the word size\n"
          "\n"
          "Soufflé's -c and -C just run, and the flags that only tune it are ignored.\n"
          "With a .dt script, -w N is -j N.\n"
          "The exit status is 0 on success and 1 on any failure.\n",
          stdout);
}

void print_version(unsigned word_bits)
{
    printf("natterjack %s\nKernels:", nj_library_version());
    for (unsigned i = 0; nj_kernel_table(i); i++) printf(" %s", nj_kernel_table(i));
    /* Gigahorse's installer cuts columns 12 and 13 out of the third line. */
    printf("\nWord size: %u bits\n", word_bits ? word_bits : 64);
}

void print_rewrites(void)
{
    const char *name = NULL, *reason = NULL;
    for (size_t i = 0; (name = nj_optional_rewrite(i, &reason)); i++) printf("%-28s %s\n", name, reason);
}

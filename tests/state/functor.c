/* Built twice, to stand for a library before and after a change. Each call leaves a mark in the file "calls". */
#include <natterjack.h>

#include <stdio.h>

NJ_API int64_t shift(int64_t number)
{
    FILE *calls = fopen("calls", "a");
    if (calls) fclose(calls);
    return number + SHIFT;
}

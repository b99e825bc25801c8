/* allocator SECONDS: spends that much CPU time in malloc and free, called from make_scraps. */
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

static DISTINCT void make_scraps(void)
{
    for (size_t size = 1; size < 10000; size++) {
        void *volatile scrap = malloc(size);
        free(scrap);
    }
}

int main(int argc, char **argv)
{
    double seconds = argc == 2 ? strtod(argv[1], NULL) : 0;
    if (seconds <= 0) {
        fputs("usage: allocator SECONDS\n", stderr);
        return 2;
    }
    while (thread_seconds() < seconds)
        make_scraps();
    return 0;
}

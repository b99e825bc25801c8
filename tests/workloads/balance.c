/* balance FIRST SECOND: uses so many seconds of CPU time in first, and then so many in second. */
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

static DISTINCT void first(double seconds)
{
    burn(seconds);
}

static DISTINCT void second(double seconds)
{
    burn(seconds);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: balance FIRST SECOND\n", stderr);
        return 2;
    }
    first(strtod(argv[1], NULL));
    second(strtod(argv[2], NULL));
    return 0;
}

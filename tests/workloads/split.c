/* split SECONDS: uses that much CPU time, 60% in sixty, 30% in thirty and 10% in ten.
 * Each runs once, for its whole share, so there is no cycle for a sampling rate to keep step with.
 */
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

static DISTINCT void sixty(double seconds)
{
    burn(0.6 * seconds);
}

static DISTINCT void thirty(double seconds)
{
    burn(0.3 * seconds);
}

static DISTINCT void ten(double seconds)
{
    burn(0.1 * seconds);
}

int main(int argc, char **argv)
{
    double seconds = argc == 2 ? strtod(argv[1], NULL) : 0;
    if (seconds <= 0) {
        fputs("usage: split SECONDS\n", stderr);
        return 2;
    }
    sixty(seconds);
    thirty(seconds);
    ten(seconds);
    return 0;
}

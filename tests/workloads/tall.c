/* tall SECONDS KIBIBYTES: uses that much CPU time beneath a frame of that size. */
#include <alloca.h>
#include <stdlib.h>
#include <string.h>

#include "burn.h"

static DISTINCT void at_the_top(double seconds)
{
    burn(seconds);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    size_t size = strtoul(argv[2], NULL, 10) * 1024;
    char *frame = alloca(size);
    memset(frame, 1, size);
    __asm__ volatile("" : : "r"(frame) : "memory");
    at_the_top(strtod(argv[1], NULL));
    return 0;
}

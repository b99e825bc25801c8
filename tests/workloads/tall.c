/* tall SECONDS KIBIBYTES [SLEEP]: uses that much CPU time beneath a frame of that size, and then
 * sleeps there for SLEEP seconds. */
#include <alloca.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

static DISTINCT void at_the_top(double seconds, double sleep)
{
    burn(seconds);
    if (sleep > 0)
        usleep((useconds_t)(sleep * 1e6));
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    size_t size = strtoul(argv[2], NULL, 10) * 1024;
    char *frame = alloca(size);
    memset(frame, 1, size);
    __asm__ volatile("" : : "r"(frame) : "memory");
    at_the_top(strtod(argv[1], NULL), argc > 3 ? strtod(argv[3], NULL) : 0);
    return 0;
}

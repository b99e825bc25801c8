/* Spends its time in a static function, within two inlined calls; or, given "libc" or "kernel", in
 * those. Given "linger", it then works briefly ten times a second until it has input to read. */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "burn.h"

#define INLINE inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))

static volatile unsigned long heat;

static INLINE void dip(void)
{
    for (int i = 0; i < 1000000; i++)
        heat = heat * 3 + 1;
}

static INLINE void glaze(void)
{
    dip(); /* the call of dip */
}

static OUT_OF_LINE void fire(void)
{
    glaze(); /* the call of glaze */
}

static OUT_OF_LINE void allocate(void)
{
    for (int i = 0; i < 10000; i++) {
        void *volatile block = malloc(4096);
        free(block);
    }
}

static OUT_OF_LINE void read_zeros(void)
{
    static char zeros[1 << 22];
    int descriptor = open("/dev/zero", O_RDONLY);
    if (descriptor < 0 || read(descriptor, zeros, sizeof(zeros)) < 0)
        exit(EXIT_FAILURE);
    close(descriptor);
}

int main(int argc, char **argv)
{
    const char *place = argc > 1 ? argv[1] : "";
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    while (thread_seconds() < 0.06 || ticked_seconds() < 0.04 ||
           (strcmp(place, "linger") == 0 && poll(&input, 1, 100) <= 0)) {
        if (strcmp(place, "libc") == 0)
            allocate();
        else if (strcmp(place, "kernel") == 0)
            read_zeros();
        else
            fire();
    }
    return EXIT_SUCCESS;
}

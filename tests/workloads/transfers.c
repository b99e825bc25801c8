/* transfers MODE: moves bytes in large calls, and prints how many of the calls were short. */
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/uio.h>
#include <unistd.h>

#include "burn.h"

#define SECONDS 0.15

static char block[4 << 20];
static const struct iovec halves[] = {{block, sizeof(block) / 2},
                                      {block + sizeof(block) / 2, sizeof(block) / 2}};

static ssize_t by_getrandom(void)
{
    return getrandom(block, sizeof(block), 0);
}

static ssize_t by_read(void)
{
    return read(STDIN_FILENO, block, sizeof(block));
}

static ssize_t by_readv(void)
{
    return readv(STDIN_FILENO, halves, 2);
}

static ssize_t by_writev(void)
{
    return writev(STDOUT_FILENO, halves, 2);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        ssize_t (*move)(void);
    } modes[] = {
        {"getrandom", by_getrandom}, {"read", by_read}, {"readv", by_readv}, {"writev", by_writev}};
    for (size_t index = 0; argc == 2 && index < sizeof(modes) / sizeof(modes[0]); index++) {
        if (strcmp(argv[1], modes[index].name) != 0)
            continue;
        int short_count = 0;
        while (thread_seconds() < SECONDS)
            short_count += modes[index].move() != sizeof(block);
        fprintf(stderr, "%d short\n", short_count);
        return 0;
    }
    return 2;
}

/* deep SECONDS FRAMES TURN: `left` and `right` take turns of TURN seconds (0: left alone) at the
 * bottom of one recursion of 256-byte frames. The innermost function tells which of them it is. */
#include <stdlib.h>

#include "burn.h"

static void (*volatile work)(void);
static double turn;

static DISTINCT void for_left(void)
{
    burn(turn);
}

static DISTINCT void for_right(void)
{
    burn(turn);
}

static DISTINCT void descend(long depth) /* NOLINT(misc-no-recursion) */
{
    char room[240];
    __asm__ volatile("" : : "r"(room) : "memory");
    if (depth > 0)
        descend(depth - 1);
    else
        work();
    __asm__ volatile("" : : "r"(room) : "memory");
}

static DISTINCT void left(long depth)
{
    work = for_left;
    descend(depth);
    work = NULL;
}

static DISTINCT void right(long depth)
{
    work = for_right;
    descend(depth);
    work = NULL;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    double seconds = strtod(argv[1], NULL);
    long depth = strtol(argv[2], NULL, 10);
    turn = strtod(argv[3], NULL);
    if (turn == 0) {
        turn = seconds;
        left(depth);
    }
    while (thread_seconds() < seconds) {
        left(depth);
        right(depth);
    }
    return 0;
}

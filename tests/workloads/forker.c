/* Works for 2 ms, forks a child that exits at once, waits for it, and so on 200 times. It prints
 * the CPU time of its work in milliseconds. */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define TURNS 200
#define WORK_MILLISECONDS 2

static DISTINCT void between_forks(void)
{
    burn(WORK_MILLISECONDS / 1000.0);
}

int main(void)
{
    for (int turn = 0; turn < TURNS; turn++) {
        between_forks();
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        if (child < 0 || waitpid(child, NULL, 0) != child)
            return 1;
    }
    printf("%d\n", TURNS * WORK_MILLISECONDS);
    return 0;
}

/* phases: runs through `warms_up`, `serves`, `tidies` and `serves_again`, each until a byte can be
 * read from standard input, and prints each name as it enters it. A child that is started in
 * `tidies`, and names itself "latecomer", runs in `comes_late` for the rest. The thread "sleeper"
 * is blocked from start to end. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static volatile unsigned long sink;
static pthread_barrier_t started;

/* It also naps and touches new memory, so that every kind of recording has samples of it. */
static inline __attribute__((always_inline)) int work(int descriptor)
{
    for (int step = 0; step < 3000000; step++)
        sink += (unsigned long)step;
    char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *(volatile char *)page = 1;
    munmap(page, 1);
    return poll(&(struct pollfd){descriptor, POLLIN}, 1, 10);
}

#define PHASE(name)                                          \
    static DISTINCT void name(void)                          \
    {                                                        \
        puts(#name);                                         \
        fflush(stdout);                                      \
        while (work(STDIN_FILENO) <= 0)                      \
            continue;                                        \
        char byte;                                           \
        sink += (unsigned long)read(STDIN_FILENO, &byte, 1); \
    }

PHASE(warms_up)
PHASE(serves)
PHASE(tidies)
PHASE(serves_again)

static DISTINCT void comes_late(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "latecomer");
    for (;;)
        work(-1);
}

static DISTINCT void *sleeps(void *unused)
{
    prctl(PR_SET_NAME, "sleeper");
    pthread_barrier_wait(&started);
    while (pause() < 0)
        continue;
    return unused;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        comes_late();
    pthread_t thread;
    pthread_barrier_init(&started, NULL, 2);
    pthread_create(&thread, NULL, sleeps, NULL);
    pthread_barrier_wait(&started);
    warms_up();
    serves();
    /* The child executes the program again, so that it has mappings of its own. */
    pid_t child = fork();
    if (child == 0) {
        execl("/proc/self/exe", argv[0], "late", NULL);
        _exit(1);
    }
    tidies();
    serves_again();
    kill(child, SIGKILL);
    return waitpid(child, NULL, 0) < 0;
}

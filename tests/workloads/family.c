/* family SECONDS: uses that much CPU time in each of a named thread, a forked child, a child that
 * executes the program again, and twenty brief threads taken together. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define BRIEF_THREADS 20

static DISTINCT void *in_thread(void *seconds)
{
    pthread_setname_np(pthread_self(), "#odd one\n");
    burn(*(double *)seconds);
    return NULL;
}

static DISTINCT void *in_brief_thread(void *seconds)
{
    burn(*(double *)seconds / BRIEF_THREADS);
    return NULL;
}

static DISTINCT void after_fork(double seconds)
{
    burn(seconds);
}

static DISTINCT void after_exec(double seconds)
{
    burn(seconds);
}

static void run_thread(void *(*run)(void *), double seconds)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, &seconds) != 0)
        exit(1);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 0;
    if (argc > 2) {
        after_exec(seconds);
        return 0;
    }
    if (fork() == 0) {
        after_fork(seconds);
        return 0;
    }
    if (fork() == 0) {
        execl(argv[0], argv[0], argv[1], "again", NULL);
        return 1;
    }
    run_thread(in_thread, seconds);
    for (int count = 0; count < BRIEF_THREADS; count++)
        run_thread(in_brief_thread, seconds);
    while (wait(NULL) > 0)
        continue;
    return 0;
}

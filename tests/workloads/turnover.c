/* turnover ROUNDS PAUSE_US [LIBRARY]: each round works briefly in a child. With a library, the
 * child then executes this program and works again, and the round also works in a new thread and in
 * the library, which it loads and unloads. It prints the CPU time of it all, in milliseconds. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define SPELL 0.0001

static DISTINCT void *work(void *unused)
{
    burn(SPELL);
    return unused;
}

/* `program` may be NULL. */
static bool work_in_process(const char *program)
{
    pid_t child = fork();
    if (child == 0) {
        work(NULL);
        if (program)
            execl(program, program, NULL);
        _exit(program != NULL);
    }
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool work_in_thread(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0;
}

static bool work_in_library(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    void (*run)(double) = library ? (void (*)(double))dlsym(library, "plugin_run") : NULL;
    if (!run)
        return false;
    run(SPELL);
    return dlclose(library) == 0;
}

static long milliseconds(int whose)
{
    struct rusage usage;
    getrusage(whose, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return work(NULL) != NULL;
    useconds_t pause = (useconds_t)strtol(argv[2], NULL, 10);
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        if (!work_in_process(argc > 3 ? argv[0] : NULL))
            return 1;
        if (argc > 3 && !(work_in_thread() && work_in_library(argv[3])))
            return 1;
        if (pause > 0)
            usleep(pause);
    }
    printf("%ld\n", milliseconds(RUSAGE_SELF) + milliseconds(RUSAGE_CHILDREN));
    return 0;
}

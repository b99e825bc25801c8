/* heirs orphan|private|exec SECONDS: works for so long, and then as long again in `at_last`, in a
 * thread whose perf events are inherited and are hard to replace:
 *   orphan   a grandchild, whose parent has exited
 *   private  a child that has forbidden others to attach to it
 *   exec     a thread that is not the main one, and executes this program again in between */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static DISTINCT void at_last(double seconds)
{
    burn(seconds);
}

static void *work_and_execute(void *arguments)
{
    char **argv = arguments;
    burn(strtod(argv[2], NULL));
    execlp(argv[0], argv[0], "last", argv[2], NULL);
    exit(1);
}

int main(int argc, char **argv)
{
    int ends[2];
    if (argc != 3 || pipe(ends) != 0)
        return 2;
    double seconds = strtod(argv[2], NULL);
    if (strcmp(argv[1], "last") == 0) {
        at_last(seconds);
        return 0;
    }
    if (strcmp(argv[1], "exec") == 0) {
        pthread_t thread;
        return pthread_create(&thread, NULL, work_and_execute, argv) || pthread_join(thread, NULL);
    }
    if (fork() == 0) {
        if (strcmp(argv[1], "private") == 0)
            prctl(PR_SET_DUMPABLE, 0L, 0L, 0L, 0L);
        burn(seconds);
        if (strcmp(argv[1], "orphan") == 0 && fork() != 0)
            _exit(0);
        at_last(seconds);
        _exit(0);
    }
    /* The pipe ends when the last descendant does. */
    close(ends[1]);
    char byte;
    return read(ends[0], &byte, 1) != 0 || wait(NULL) < 0;
}

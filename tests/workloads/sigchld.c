/* sigchld CHILDREN: works by itself, then beside a brief child until that exits, and so on. It has
 * a second thread, which an ignored SIGCHLD could wake. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static void *wait_for_ever(void *unused)
{
    pause();
    return unused;
}

static DISTINCT void alone(void)
{
    burn(0.003);
}

static DISTINCT void beside_child(pid_t child)
{
    for (siginfo_t end = {0}; end.si_pid == 0;)
        waitid(P_PID, (id_t)child, &end, WEXITED | WNOHANG | WNOWAIT);
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc != 2 || pthread_create(&thread, NULL, wait_for_ever, NULL) != 0)
        return 2;
    for (long count = strtol(argv[1], NULL, 10); count > 0; count--) {
        alone();
        pid_t child = fork();
        if (child == 0) {
            burn(0.003);
            _exit(0);
        }
        beside_child(child);
        waitpid(child, NULL, 0);
    }
    return 0;
}

/* cputime COMMAND...: runs the command, and appends a line to the file $CPUTIME_LOG, or to stderr:
 *     PID NAME OWN ALL
 * OWN is the CPU time of the command's process while it had that name, without its children. ALL is
 * that of this process and all its descendants. Both are in seconds, and are the kernel's figures.
 *     gcc -O2 -D_GNU_SOURCE -o cputime cputime.c && ./cputime gzip -c /bin/bash >/dev/null */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "truth.h"

int main(int argc, char **argv)
{
    long *before_name =
        mmap(NULL, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (argc < 2 || before_name == MAP_FAILED)
        return 2;
    const char *name = basename(argv[1]);
    pid_t child = fork();
    if (child == 0) {
        /* execve would change the name part of the way through, where no clock can be read. */
        *before_name = 0;
        prctl(PR_SET_NAME, name);
        *before_name = read_clock(CLOCK_PROCESS_CPUTIME_ID);
        execvp(argv[1], argv + 1);
        perror(argv[1]);
        _exit(127);
    }

    /* A process's clock can be read until it is reaped. */
    siginfo_t end;
    clockid_t clock = 0;
    if (child < 0 || waitid(P_PID, (id_t)child, &end, WEXITED | WNOWAIT) != 0 ||
        clock_getcpuclockid(child, &clock) != 0)
        return 1;
    long own = read_clock(clock) - *before_name;
    waitpid(child, NULL, 0);

    const char *path = getenv("CPUTIME_LOG");
    int log = path ? open(path, O_WRONLY | O_APPEND | O_CREAT, 0666) : STDERR_FILENO;
    if (dprintf(log, "%d %.15s %.6f %.6f\n", child, name, (double)own / SECOND,
                (double)cpu_with_children() / SECOND) < 0)
        return 1;
    return end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
}

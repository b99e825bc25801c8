/* probe perf|ptrace: succeeds if the kernel lets this user open a perf event, or trace a child. */
#include <linux/perf_event.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "perf") == 0) {
        struct perf_event_attr attributes = {.size = sizeof(attributes),
                                             .type = PERF_TYPE_SOFTWARE,
                                             .config = PERF_COUNT_SW_CPU_CLOCK,
                                             .exclude_kernel = 1};
        return syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0) < 0;
    }
    pid_t child = fork();
    if (child <= 0)
        return child < 0 || pause();
    long result = ptrace(PTRACE_SEIZE, child, NULL, NULL);
    kill(child, SIGKILL);
    return result != 0;
}

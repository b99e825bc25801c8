/* Confines itself in each of the ways that its arguments name, and then forks a child that works.
 * It fails if the child is killed, or finds errno, its descriptors or its limits changed. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void kill_on(unsigned call, bool uses_prctl)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof(steps) / sizeof(*steps), steps};
    require(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0);
    require(uses_prctl ? prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &filter) == 0
                       : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
}

static void use_all_descriptors(rlim_t hard_limit)
{
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, hard_limit}) == 0);
    while (dup(STDERR_FILENO) >= 0)
        continue;
}

static void confine(const char *way)
{
    if (strcmp(way, "network") == 0)
        require(unshare(CLONE_NEWNET) == 0);
    else if (strcmp(way, "chroot") == 0)
        require(chroot(".") == 0);
    else if (strcmp(way, "nobody") == 0)
        require(setgid(65534) == 0 && setuid(65534) == 0);
    else if (strcmp(way, "no-socket") == 0)
        kill_on(SYS_socket, true);
    else if (strcmp(way, "no-memfd") == 0)
        kill_on(SYS_memfd_create, false);
    else if (strcmp(way, "no-readv") == 0)
        kill_on(SYS_process_vm_readv, false);
    else if (strcmp(way, "no-prctl") == 0)
        kill_on(SYS_prctl, false);
    else if (strcmp(way, "no-timer") == 0)
        kill_on(SYS_timer_create, false);
    else if (strcmp(way, "no-reboot") == 0)
        kill_on(SYS_reboot, false);
    else if (strcmp(way, "soft-descriptors") == 0)
        use_all_descriptors(32);
    else if (strcmp(way, "hard-descriptors") == 0)
        use_all_descriptors(16);
    else if (strcmp(way, "file-size") == 0)
        require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096}) == 0);
    else
        require(strcmp(way, "clone") == 0);
}

/* One number that changes with the open descriptors or with their limit. */
static unsigned long describe_descriptors(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    unsigned long description = limit.rlim_cur;
    for (int descriptor = 0; descriptor < 32; descriptor++)
        description = 2 * description + (fcntl(descriptor, F_GETFD) >= 0);
    return description;
}

static DISTINCT void *work(void *unused)
{
    burn(0.15);
    return unused;
}

/* After "--" comes a command to execute, in place of the fork. */
int main(int count, char **words)
{
    for (int index = 1; index < count; index++) {
        if (strcmp(words[index], "--") == 0)
            return execvp(words[index + 1], words + index + 1);
        confine(words[index]);
    }
    bool is_bare = count > 1 && strcmp(words[1], "clone") == 0;
    unsigned long descriptors = describe_descriptors();
    errno = EDOM;
    pid_t child = is_bare ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork();
    require(child >= 0 && *(volatile int *)&errno == EDOM && describe_descriptors() == descriptors);
    if (child == 0) {
        pthread_t thread;
        require(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
        _exit(EXIT_SUCCESS);
    }
    int status;
    require(waitpid(child, &status, 0) == child && status == 0);
    return EXIT_SUCCESS;
}

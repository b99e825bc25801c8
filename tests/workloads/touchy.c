/* touchy MODE SECONDS: does what a careless tracer disturbs, and fails if it was disturbed. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

#define CHILD_STATUS 42

static double seconds;
static char *program;
static volatile sig_atomic_t signals_taken;

/* A shortest wait after each brief spell of work, so that stops often meet a call's beginning. */
static int wait_in_epoll(void)
{
    int poller = epoll_create1(0);
    int interruptions = 0;
    while (thread_seconds() < seconds) {
        struct epoll_event event;
        for (int round = 0; round < 100000; round++)
            __asm__ volatile("");
        interruptions += epoll_wait(poller, &event, 1, 1) < 0 && errno == EINTR;
    }
    printf("%d interruptions\n", interruptions);
    return interruptions != 0;
}

static void take_signal(int number)
{
    (void)number;
    signals_taken++;
}

static int count_signals(void)
{
    signal(SIGUSR1, take_signal);
    int sent = 0;
    for (; thread_seconds() < seconds; sent++)
        raise(SIGUSR1);
    printf("%d signals lost\n", sent - signals_taken);
    return sent != signals_taken;
}

/* Children stop, go on and exit, and their parent must hear of exactly that. */
static int control_jobs(void)
{
    for (int count = 0; count < seconds * 1000; count++) {
        pid_t child = fork();
        if (child == 0) {
            burn(0.0005);
            raise(SIGSTOP);
            burn(0.0005);
            _exit(CHILD_STATUS);
        }
        int status = 0;
        if (waitpid(child, &status, WUNTRACED) != child || !WIFSTOPPED(status))
            return 1;
        kill(child, SIGCONT);
        if (waitpid(child, &status, WUNTRACED) != child || WEXITSTATUS(status) != CHILD_STATUS)
            return 1;
    }
    return 0;
}

static int work_then_sleep(void *unused)
{
    (void)unused;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    burn(seconds);
    puts("asleep");
    fflush(stdout);
    return pause();
}

/* Waits as in vfork, where nothing can stop it, for a child that never lets go. Copying the memory
 * takes long enough for a stop to be asked for on the way in. */
static int stay_in_vfork(void)
{
    static char stack[1 << 16] __attribute__((aligned(16)));
    static volatile char memory[64 << 20];
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    for (size_t offset = 0; offset < sizeof(memory); offset += 4096)
        memory[offset] = 1;
    return clone(work_then_sleep, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, NULL) < 0;
}

static void *spin_for_ever(void *unused)
{
    burn(60);
    return unused;
}

static void *execute_again(void *unused)
{
    char rest[32];
    burn(0.001);
    snprintf(rest, sizeof(rest), "%f", seconds - 0.001);
    execlp(program, program, "exec", rest, NULL);
    return unused;
}

/* Again and again, a thread other than the main one calls exec while the others run. */
static int execute_from_thread(void)
{
    pthread_t thread;
    if (seconds <= 0)
        return CHILD_STATUS;
    pthread_create(&thread, NULL, spin_for_ever, NULL);
    pthread_create(&thread, NULL, execute_again, NULL);
    spin_for_ever(NULL);
    return 1;
}

static DISTINCT void *outlive_main(void *unused)
{
    burn(seconds);
    return unused;
}

static int leave_early(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, outlive_main, NULL);
    pthread_exit(NULL);
}

static int hide(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    puts("hidden");
    fflush(stdout);
    burn(seconds);
    return 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(void);
    } modes[] = {
        {"epoll", wait_in_epoll}, {"signals", count_signals},    {"jobs", control_jobs},
        {"vfork", stay_in_vfork}, {"exec", execute_from_thread}, {"leave", leave_early},
        {"hide", hide},
    };
    for (size_t index = 0; argc == 3 && index < sizeof(modes) / sizeof(modes[0]); index++) {
        if (strcmp(argv[1], modes[index].name) == 0) {
            program = argv[0];
            seconds = strtod(argv[2], NULL);
            return modes[index].run();
        }
    }
    return 2;
}

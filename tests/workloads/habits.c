/* habits NAME: does something that a profiler inside the process could disturb, while using CPU
 * time in `work`. It fails, naming the check, if anything is not as it would be unprofiled. */
#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

#include "burn.h"

#define SECONDS 0.12
#define PAGE 4096
#define CHECK(condition) check(condition, #condition)

static volatile sig_atomic_t signal_count;
static char *volatile handler_frame;

static void check(int holds, const char *text)
{
    if (!holds) {
        fprintf(stderr, "habits: failed: %s\n", text);
        _exit(1);
    }
}

static DISTINCT void work(void)
{
    errno = EDOM;
    burn(SECONDS);
    CHECK(errno == EDOM);
}

static char *guarded_memory(size_t size)
{
    char *memory = mmap(NULL, size + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory + PAGE, size, PROT_READ | PROT_WRITE) == 0);
    return memory + PAGE;
}

static void run_thread(void *(*routine)(void *), size_t stack_size)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, stack_size) == 0);
    CHECK(pthread_create(&thread, &attributes, routine, NULL) == 0);
    pthread_join(thread, NULL);
}

static void count_signal(int number)
{
    signal_count += number == SIGPROF;
}

static void use_own_profiling_timer(void)
{
    signal(SIGPROF, count_signal);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
    work();
    while (signal_count == 0)
        burn(0.001);
    /* That clock counts whole ticks, so it is the one to hold the signals against. */
    struct timespec used;
    clock_gettime((clockid_t)(~0U << 3), &used);
    CHECK(signal_count <= used.tv_sec * 50 + used.tv_nsec / 20000000 + 1);
}

static void reset_handlers(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    work();
}

static void *work_with_all_blocked(void *unused)
{
    sigset_t all;
    sigset_t seen;
    sigfillset(&all);
    work();
    pthread_sigmask(SIG_BLOCK, NULL, &seen);
    for (int number = 1; number < NSIG; number++)
        CHECK(number == SIGKILL || number == SIGSTOP ||
              sigismember(&seen, number) == sigismember(&all, number));
    CHECK(sigtimedwait(&all, NULL, &(struct timespec){0}) == -1 && errno == EAGAIN);
    struct signalfd_siginfo details;
    CHECK(read(signalfd(-1, &all, SFD_NONBLOCK), &details, sizeof(details)) == -1 &&
          errno == EAGAIN);
    return unused;
}

static void block_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    run_thread(work_with_all_blocked, 1 << 20);
}

static void wait_often(void)
{
    int set = epoll_create1(0);
    struct epoll_event event;
    while (thread_seconds() < SECONDS) {
        CHECK(epoll_pwait2(set, &event, 1, &(struct timespec){0, 1000}, NULL) == 0 ||
              errno == ENOSYS);
        CHECK(nanosleep(&(struct timespec){0, 1000}, NULL) == 0);
        burn(0.0001);
    }
    /* The first ten samples or so after short runs are left to chance. They are few beside this. */
    for (int round = 0; round < 5; round++)
        work();
}

static DISTINCT void work_near_the_end_of(const char *stack)
{
    char *rest = alloca((size_t)((char *)__builtin_frame_address(0) - stack) - 600);
    __asm__ volatile("" : : "r"(rest) : "memory");
    work();
    __asm__ volatile("" : : : "memory");
}

static void *fill_stack(void *unused)
{
    pthread_attr_t attributes;
    void *stack = NULL;
    size_t size = 0;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &stack, &size);
    work_near_the_end_of(stack);
    return unused;
}

static void use_small_stack(void)
{
    run_thread(fill_stack, PTHREAD_STACK_MIN);
}

static void fill_alternate_stack(int number)
{
    (void)number;
    stack_t stack;
    sigaltstack(NULL, &stack);
    CHECK(stack.ss_flags == SS_ONSTACK);
    handler_frame = __builtin_frame_address(0);
    work_near_the_end_of(stack.ss_sp);
}

static void use_alternate_stack(void)
{
    stack_t stack = {.ss_sp = guarded_memory(4 * PAGE), .ss_size = 4 * PAGE};
    stack_t seen;
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = fill_alternate_stack, .sa_flags = SA_ONSTACK},
              NULL);
    CHECK(sigaltstack(&stack, &seen) == 0 && seen.ss_flags == SS_DISABLE);
    raise(SIGUSR1);
    CHECK((size_t)(handler_frame - (char *)stack.ss_sp) < stack.ss_size);
    work();
    work();
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &seen) == 0 && seen.ss_sp == stack.ss_sp);
    CHECK(sigaltstack(NULL, &seen) == 0 && seen.ss_flags == SS_DISABLE);
}

static void use_tiny_alternate_stack(void)
{
    stack_t stack = {.ss_sp = guarded_memory(PAGE), .ss_size = 2048};
    stack_t seen;
    if (sigaltstack(&stack, NULL) == 0)
        CHECK(sigaltstack(NULL, &seen) == 0 && seen.ss_sp == stack.ss_sp);
    work();
}

static void use_coroutine(void)
{
    ucontext_t caller;
    ucontext_t coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = guarded_memory(PAGE), .ss_size = PAGE};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, work, 0);
    swapcontext(&caller, &coroutine);
}

static void close_descriptors(void)
{
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        close(descriptor);
    work();
    CHECK(open("/dev/null", O_RDONLY) == 0);
    _exit(0);
}

static void *wait_for_ever(void *unused)
{
    while (pause() != 0)
        continue;
    return unused;
}

static void cancel_threads(void)
{
    for (int round = 0; round < 3; round++) {
        pthread_t thread;
        void *result = NULL;
        pthread_create(&thread, NULL, wait_for_ever, NULL);
        usleep(5000);
        pthread_cancel(thread);
        pthread_join(thread, &result);
        CHECK(result == PTHREAD_CANCELED);
    }
    work();
}

static int outlive_main(void *unused)
{
    (void)unused;
    work();
    return 0;
}

static void leave_main_first(void)
{
    thrd_t thread;
    CHECK(thrd_create(&thread, outlive_main, NULL) == thrd_success);
    pthread_exit(NULL);
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is the point. */
static DISTINCT void descend(int depth)
{
    volatile char frame[256];
    frame[0] = 1;
    if (depth == 0)
        work();
    else
        descend(depth - 1);
    frame[1] = frame[0];
}

static void go_deep(void)
{
    descend(2000);
}

static const struct {
    const char *name;
    void (*act)(void);
} habits[] = {
    {"sigprof", use_own_profiling_timer},
    {"reset", reset_handlers},
    {"block", block_signals},
    {"wait", wait_often},
    {"small-stack", use_small_stack},
    {"alternate-stack", use_alternate_stack},
    {"tiny-alternate-stack", use_tiny_alternate_stack},
    {"coroutine", use_coroutine},
    {"close", close_descriptors},
    {"cancel", cancel_threads},
    {"main-first", leave_main_first},
    {"deep", go_deep},
};

int main(int argc, char **argv)
{
    for (size_t index = 0; argc == 2 && index < sizeof(habits) / sizeof(*habits); index++) {
        if (strcmp(argv[1], habits[index].name) == 0) {
            habits[index].act();
            return 0;
        }
    }
    return 2;
}

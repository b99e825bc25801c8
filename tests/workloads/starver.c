/* starver SEED SECONDS SCALE_US: a thread named `subject` calls these functions in a random order,
 * for random times of about SCALE_US each:
 *
 *   works    uses the CPU.
 *   dozes    sleeps, and has its CPU as soon as it wakes, unless other programs want that.
 *   starves  sleeps while a rival thread takes its CPU and keeps it for a while after the wakeup.
 *   yields   uses the CPU while the rival does too.
 *
 * The two that sleep do so in one system call, at one address and one depth of the stack. For each
 * function it prints "NAME RUNNING RUNNABLE BLOCKED CALLS", with times in microseconds from its own
 * clocks and the scheduler's count of its run delay. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "burn.h"

struct totals {
    double running;
    double runnable;
    double all;
};

static int schedstat;
static sem_t rival_is_wanted;
static _Atomic double rival_deadline;

static inline __attribute__((always_inline)) double wall_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double run_delay(void)
{
    char text[100] = "";
    char *rest = text;
    if (pread(schedstat, text, sizeof(text) - 1, 0) <= 0)
        abort();
    strtod(text, &rest);
    return strtod(rest, NULL) / 1e9;
}

/* Again if the thread was preempted between the readings. */
static DISTINCT struct totals read_totals(void)
{
    for (;;) {
        struct totals totals = {.runnable = run_delay()};
        totals.running = thread_seconds();
        totals.all = wall_seconds();
        if (run_delay() == totals.runnable)
            return totals;
    }
}

static void *rival(void *unused)
{
    pthread_setname_np(pthread_self(), "rival");
    while (sem_wait(&rival_is_wanted) == 0)
        while (wall_seconds() < rival_deadline)
            continue;
    return unused;
}

static inline __attribute__((always_inline)) void call_rival(double seconds)
{
    rival_deadline = wall_seconds() + seconds;
    sem_post(&rival_is_wanted);
}

static inline __attribute__((always_inline)) void spin(double seconds)
{
    for (double end = wall_seconds() + seconds; wall_seconds() < end;)
        for (int round = 0; round < 2000; round++)
            __asm__ volatile("");
}

static inline __attribute__((always_inline)) void nap(double seconds)
{
    if (usleep((useconds_t)(seconds * 1e6)) != 0)
        abort();
}

static DISTINCT void works(double seconds)
{
    spin(seconds);
}

static DISTINCT void dozes(double seconds)
{
    nap(seconds);
}

static DISTINCT void starves(double seconds)
{
    call_rival(seconds);
    nap(seconds / 3);
}

static DISTINCT void yields(double seconds)
{
    call_rival(seconds / 2);
    spin(seconds);
}

static struct function {
    const char *name;
    void (*call)(double seconds);
    struct totals spent;
    long calls;
} functions[] = {{"works", works}, {"dozes", dozes}, {"starves", starves}, {"yields", yields}};

enum {
    FUNCTION_COUNT = sizeof(functions) / sizeof(*functions)
};

int main(int argc, char **argv)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    pthread_t thread;
    schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
    /* Under SCHED_BATCH a thread that wakes preempts no other. */
    if (argc != 4 || schedstat < 0 || sched_setaffinity(0, sizeof(cpus), &cpus) ||
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) ||
        prctl(PR_SET_TIMERSLACK, 1L, 0L, 0L, 0L) || sem_init(&rival_is_wanted, 0, 0) ||
        pthread_create(&thread, NULL, rival, NULL))
        return 2;
    pthread_setname_np(pthread_self(), "subject");

    unsigned seed = (unsigned)strtoul(argv[1], NULL, 10);
    double scale = strtod(argv[3], NULL) / 1e6;
    struct totals before = read_totals();
    for (double end = before.all + strtod(argv[2], NULL); before.all < end;) {
        struct function *function = &functions[rand_r(&seed) % FUNCTION_COUNT];
        function->call(scale * (0.5 + (double)rand_r(&seed) / RAND_MAX));
        struct totals after = read_totals();
        function->spent.running += after.running - before.running;
        function->spent.runnable += after.runnable - before.runnable;
        function->spent.all += after.all - before.all;
        function->calls++;
        before = after;
    }
    for (const struct function *function = functions; function < functions + FUNCTION_COUNT;
         function++) {
        struct totals spent = function->spent;
        double blocked = spent.all - spent.running - spent.runnable;
        printf("%s %.0f %.0f %.0f %ld\n", function->name, spent.running * 1e6, spent.runnable * 1e6,
               blocked > 0 ? blocked * 1e6 : 0, function->calls);
    }
    return 0;
}

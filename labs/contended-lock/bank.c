/* A teller serves customers, and two other threads share its lock on the ledger. `poster` takes it
 * often and briefly. `auditor` takes it once a second, and keeps it while it waits for a disk. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

#define KEPT __attribute__((noinline))
#define AUDITS 3

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_open = true;

static void nap(long microseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = microseconds * 1000}, NULL);
}

static long cpu_microseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static void compute(long microseconds)
{
    for (long end = cpu_microseconds() + microseconds; cpu_microseconds() < end;)
        for (int round = 0; round < 10000; round++)
            __asm__ volatile("");
}

KEPT static void look_up_balance(void)
{
    pthread_mutex_lock(&ledger);
    compute(20);
    pthread_mutex_unlock(&ledger);
}

KEPT static void check_entries(void)
{
    compute(2000);
}

/* Only the teller can be waiting when the auditor lets go, since this does not wait. */
KEPT static void post_entries(void)
{
    check_entries();
    if (pthread_mutex_trylock(&ledger) != 0)
        return;
    compute(100);
    pthread_mutex_unlock(&ledger);
}

KEPT static void write_report(void)
{
    pthread_mutex_lock(&ledger);
    nap(500000);
    pthread_mutex_unlock(&ledger);
}

KEPT static void *serve(void *unused)
{
    pthread_setname_np(pthread_self(), "teller");
    while (is_open) {
        nap(3000);
        look_up_balance();
    }
    return unused;
}

KEPT static void *post(void *unused)
{
    pthread_setname_np(pthread_self(), "poster");
    while (is_open) {
        nap(3000);
        post_entries();
    }
    return unused;
}

KEPT static void *audit(void *unused)
{
    pthread_setname_np(pthread_self(), "auditor");
    for (int round = 0; round < AUDITS; round++) {
        nap(500000);
        write_report();
    }
    is_open = false;
    return unused;
}

int main(void)
{
    void *(*const jobs[])(void *) = {serve, post, audit};
    pthread_t threads[3];
    for (int index = 0; index < 3; index++)
        pthread_create(&threads[index], NULL, jobs[index], NULL);
    for (int index = 0; index < 3; index++)
        pthread_join(threads[index], NULL);
    return 0;
}

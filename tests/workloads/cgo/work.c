/* The C half of main.go. */
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

void calledBack(int depth);
void parkedInCallback(void);

/* With a variable of its own, Go's is no longer the first below the thread pointer. */
__thread volatile long c_total;

__attribute__((noinline)) void c_work(void)
{
    /* As code without frame pointers may, it uses their register for something else. */
#ifdef __x86_64__
    __asm__ volatile("xor %%ebp, %%ebp" ::: "rbp");
#endif
    for (long round = 0; round < 300000; round++)
        c_total += round;
}

void c_relay(int depth)
{
    c_work();
    calledBack(depth);
    c_total++;
}

void c_sleep(void)
{
    for (;;)
        pause();
}

void c_call_parked(void)
{
    parkedInCallback();
    c_total++;
}

static void *c_thread(void *unused)
{
    prctl(PR_SET_NAME, "brief");
    for (int round = 0; round < 4; round++)
        calledBack(1);
    return unused;
}

void c_run_thread(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, c_thread, NULL) == 0)
        pthread_join(thread, NULL);
}

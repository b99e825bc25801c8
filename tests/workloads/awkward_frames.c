/* Passes through each kind of frame that is hard to unwind. With a number of milliseconds as its
 * argument it spends that much CPU time in each; with none it is short enough to single-step. */
#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

static volatile long sink;
static long milliseconds;

static long used_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static FRAME void spin(void)
{
    sink++;
    if (milliseconds == 0)
        return;
    for (long end = used_milliseconds() + milliseconds; used_milliseconds() < end;)
        for (int round = 0; round < 100000; round++)
            sink++;
}

static int in_callback(const void *a, const void *b)
{
    spin();
    return *(const int *)a - *(const int *)b;
}

static void in_handler(int number)
{
    spin();
    sink += number;
}

static void *in_thread(void *argument)
{
    spin();
    sink++;
    return argument;
}

/* With both, gcc finds the frame by an expression and clang by a second base register. */
static FRAME void in_realigned_frame(size_t size)
{
    _Alignas(64) volatile char aligned[64];
    volatile char *sized = alloca(size);
    aligned[0] = 1;
    sized[0] = 1;
    spin();
    sink += aligned[0] + sized[0];
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is the point. */
static FRAME void descend(int depth)
{
    if (depth == 0)
        spin();
    else
        descend(depth - 1);
    sink++;
}

static FRAME void read_clock(void)
{
    struct timespec now;
    clock_getres(CLOCK_MONOTONIC, &now);
    for (long end = used_milliseconds() + milliseconds; used_milliseconds() < end;)
        for (int round = 0; round < 10000; round++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

static FRAME void start_child(void)
{
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): its frame is under test. */
    pid_t child = vfork();
    if (child == 0)
        _exit(0);
    waitpid(child, NULL, 0);
}

static FRAME void jump_back(jmp_buf place)
{
    _longjmp(place, 1);
}

int main(int argc, char **argv)
{
    milliseconds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

    int pair[] = {2, 1};
    qsort(pair, 2, sizeof(pair[0]), in_callback);

    signal(SIGUSR1, in_handler);
    raise(SIGUSR1);

    pthread_t thread;
    if (pthread_create(&thread, NULL, in_thread, NULL) != 0)
        return EXIT_FAILURE;
    pthread_join(thread, NULL);

#ifndef WITHOUT_EXPRESSIONS
    in_realigned_frame((size_t)milliseconds + 16);
#endif
    descend(300);
    read_clock();
    start_child();

    jmp_buf place;
    if (getenv("WITH_LONGJMP") && _setjmp(place) == 0)
        jump_back(place);
    return EXIT_SUCCESS;
}

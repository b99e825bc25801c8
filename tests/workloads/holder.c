/* holder MODE: `waiter` is kept waiting by `holder` until standard input ends.
 *   threads    on a mutex
 *   processes  on a pipe; the holder is a child, which executes another program at once afterwards
 *   busy       on a mutex, while two more threads wake each other as fast as they can */
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t held;
static int gate[2];
static int ball[2][2];
static volatile int sink;

static void wait_for_input(void)
{
    char byte;
    while (read(STDIN_FILENO, &byte, 1) > 0)
        continue;
}

static inline __attribute__((always_inline)) void lets_go(void)
{
    sink = pthread_mutex_unlock(&lock);
}

static DISTINCT void *holds_lock(void *unused)
{
    prctl(PR_SET_NAME, "holder");
    pthread_mutex_lock(&lock);
    pthread_barrier_wait(&held);
    wait_for_input();
    lets_go();
    return unused;
}

static DISTINCT void wants_lock(void)
{
    sink = pthread_mutex_lock(&lock);
}

static DISTINCT void opens_gate(void)
{
    sink = (int)write(gate[1], "", 1);
}

static DISTINCT void waits_at_gate(void)
{
    char byte;
    sink = (int)read(gate[0], &byte, 1);
}

static DISTINCT void *rallies(void *side)
{
    prctl(PR_SET_NAME, side ? "pong" : "ping");
    char byte;
    while (read(ball[!!side][0], &byte, 1) == 1 && write(ball[!side][1], &byte, 1) == 1)
        continue;
    return NULL;
}

/* Only one ball is in play, so each of the two sleeps while the other has it. */
static void start_rally(void)
{
    pthread_t thread;
    if (pipe(ball[0]) != 0 || pipe(ball[1]) != 0 || write(ball[0][1], "", 1) != 1)
        _exit(2);
    pthread_create(&thread, NULL, rallies, NULL);
    pthread_create(&thread, NULL, rallies, ball);
}

static int between_processes(void)
{
    if (pipe(gate) != 0)
        return 2;
    if (fork() == 0) {
        prctl(PR_SET_NAME, "holder");
        wait_for_input();
        opens_gate();
        execlp("true", "true", NULL);
        _exit(2);
    }
    waits_at_gate();
    return wait(NULL) < 0;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    prctl(PR_SET_NAME, "waiter");
    if (strcmp(argv[1], "processes") == 0)
        return between_processes();
    if (strcmp(argv[1], "busy") == 0)
        start_rally();
    pthread_t thread;
    pthread_barrier_init(&held, NULL, 2);
    pthread_create(&thread, NULL, holds_lock, NULL);
    pthread_barrier_wait(&held);
    wants_lock();
    return 0;
}

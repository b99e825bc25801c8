/* Five threads each wait in another system call, again and again, with a little work in between.
 * It fails, and says which, if a wait is interrupted or ends early. */
#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "burn.h"

enum {
    ROUNDS = 40,
    MILLISECONDS = 10
};

static const struct timespec duration = {.tv_nsec = MILLISECONDS * 1000000L};

static DISTINCT bool in_sleep(void)
{
    return nanosleep(&duration, NULL) == 0;
}

static DISTINCT bool in_read(void)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value = duration}, NULL);
    unsigned long long expiries;
    bool is_whole = read(timer, &expiries, sizeof(expiries)) == sizeof(expiries);
    close(timer);
    return is_whole;
}

static DISTINCT bool in_poll(void)
{
    return poll(NULL, 0, MILLISECONDS) == 0;
}

static DISTINCT bool in_epoll(void)
{
    int set = epoll_create1(0);
    struct epoll_event event;
    bool is_whole = epoll_wait(set, &event, 1, MILLISECONDS) == 0;
    close(set);
    return is_whole;
}

static DISTINCT bool in_futex(void)
{
    int word = 0;
    return syscall(SYS_futex, &word, FUTEX_WAIT, 0, &duration) != 0 && errno == ETIMEDOUT;
}

static struct way {
    const char *name;
    bool (*wait)(void);
} ways[] = {
    {"sleep", in_sleep}, {"read", in_read},   {"poll", in_poll},
    {"epoll", in_epoll}, {"futex", in_futex},
};

static long nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void *keep_waiting(void *context)
{
    const struct way *way = context;
    for (int round = 0; round < ROUNDS; round++) {
        long start = nanoseconds(CLOCK_MONOTONIC);
        if (!way->wait() || nanoseconds(CLOCK_MONOTONIC) - start < duration.tv_nsec) {
            fprintf(stderr, "%s was disturbed\n", way->name);
            _exit(1);
        }
        for (start = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
             nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start < duration.tv_nsec / 10;)
            continue;
    }
    return NULL;
}

int main(void)
{
    enum {
        COUNT = sizeof(ways) / sizeof(*ways)
    };
    pthread_t threads[COUNT];
    for (int index = 0; index < COUNT; index++)
        if (pthread_create(&threads[index], NULL, keep_waiting, &ways[index]) != 0)
            return 2;
    for (int index = 0; index < COUNT; index++)
        pthread_join(threads[index], NULL);
    return 0;
}

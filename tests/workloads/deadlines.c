/* deadlines MODE COUNT: makes COUNT calls that must each time out after 20 ms, while the thread is
 * woken again and again. It prints how many ended otherwise or early, and how many took half as
 * long again. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "burn.h"

#define MILLISECONDS 20

/* A socket counts its timeout in ticks. */
#define LONGEST_TICK 10

static int ends[2];
static char bytes[1 << 20];

static void drain(void)
{
    while (recv(ends[0], bytes, sizeof(bytes), MSG_DONTWAIT) > 0)
        continue;
}

/* Any data wakes a poller that waits for urgent data, and it then sleeps again. */
static bool wait_in_epoll(void)
{
    static int poller;
    struct epoll_event event = {EPOLLPRI};
    if (poller == 0) {
        poller = epoll_create1(0);
        epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event);
    }
    drain();
    return epoll_wait(poller, &event, 1, MILLISECONDS) == 0;
}

static void *trickle(void *unused)
{
    while (write(ends[1], "", 1) == 1)
        usleep(1000);
    return unused;
}

static bool receive_all(void)
{
    return recv(ends[0], bytes, sizeof(bytes), MSG_WAITALL) < (ssize_t)sizeof(bytes);
}

static bool send_all(void)
{
    drain();
    ssize_t count = send(ends[1], bytes, sizeof(bytes), 0);
    return count > 0 && count < (ssize_t)sizeof(bytes);
}

static double milliseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        bool (*time_out)(void);
        void *(*disturb)(void *);
    } modes[] = {
        {"epoll", wait_in_epoll, trickle},
        {"receive", receive_all, trickle},
        {"send", send_all, NULL},
    };
    const struct timeval timeout = {.tv_usec = MILLISECONDS * 1000};
    if (argc != 3 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 ||
        setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) != 0 ||
        setsockopt(ends[1], SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) != 0)
        return 2;
    for (size_t index = 0; index < sizeof(modes) / sizeof(modes[0]); index++) {
        if (strcmp(argv[1], modes[index].name) != 0)
            continue;
        pthread_t thread;
        if (modes[index].disturb)
            pthread_create(&thread, NULL, modes[index].disturb, NULL);
        int wrong = 0;
        int late = 0;
        for (long count = strtol(argv[2], NULL, 10); count > 0; count--) {
            burn(0.0005);
            double start = milliseconds();
            bool has_timed_out = modes[index].time_out();
            double length = milliseconds() - start;
            wrong += !has_timed_out || length < MILLISECONDS - LONGEST_TICK;
            late += has_timed_out && length > MILLISECONDS * 1.5;
        }
        printf("%d wrong, %d late\n", wrong, late);
        return 0;
    }
    return 2;
}

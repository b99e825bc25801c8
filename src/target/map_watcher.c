/* inotify wakes the thread when a map is written, which bounds the time of the new lines from
 * above. Its events have no times, and the thread may be slow to wake. So it also wakes at a steady
 * interval, and finding no event then bounds the time of the next lines from below. A map that
 * inotify cannot report on is read at that interval. */
#include "map_watcher.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "fg/base/clock.h"
#include "fg/base/descriptor.h"
#include "fg/os/thread.h"

/* The interval between rounds. It is hurried for PERIOD after a frame went unnamed because a line's
 * time was too inexact, active for PERIOD after a map has grown, and otherwise quiet. */
#define HURRIED_MILLISECONDS 1
#define ACTIVE_MILLISECONDS 10
#define QUIET_MILLISECONDS 100
#define PERIOD FG_SECOND

/* A runtime that starts writes thousands of lines, and should not have to wake us for each. */
#define BURST_PAUSE (500 * FG_MICROSECOND)

struct watch {
    struct fg_perf_map *map;
    const struct fg_process_handle *process;
    uint64_t file_count; /* the map's, when its file was given to inotify */
    int number;          /* from inotify, or -1 */
    bool was_written;
};

struct fg_map_watcher {
    pthread_mutex_t lock;
    FG_ARRAY(struct watch) watches;
    uint64_t quiet_time; /* every write that inotify reported before this has been read */
    uint64_t active_until;
    uint64_t hurried_until;

    bool has_tried_thread;
    bool has_thread;
    pthread_t thread;
    int inotify;
    int stop; /* an eventfd */
};

struct fg_map_watcher *fg_map_watcher_create(void)
{
    struct fg_map_watcher *watcher = FG_NEW(struct fg_map_watcher);
    *watcher = (struct fg_map_watcher){.inotify = -1, .stop = -1};
    pthread_mutex_init(&watcher->lock, NULL);
    return watcher;
}

void fg_map_watcher_destroy(struct fg_map_watcher *watcher)
{
    if (watcher->has_thread) {
        eventfd_write(watcher->stop, 1);
        pthread_join(watcher->thread, NULL);
    }
    fg_close(&watcher->inotify);
    fg_close(&watcher->stop);
    FG_ARRAY_FREE(&watcher->watches);
    pthread_mutex_destroy(&watcher->lock);
    free(watcher);
}

void fg_map_watcher_lock(struct fg_map_watcher *watcher)
{
    pthread_mutex_lock(&watcher->lock);
}

void fg_map_watcher_unlock(struct fg_map_watcher *watcher)
{
    pthread_mutex_unlock(&watcher->lock);
}

/* Two watches share a number if they share a file, as a process does with itself after exec. */
static void unsubscribe(struct fg_map_watcher *watcher, struct watch *watch)
{
    int number = watch->number;
    watch->number = -1;
    for (size_t index = 0; index < watcher->watches.count; index++)
        if (watcher->watches.items[index].number == number)
            return;
    inotify_rm_watch(watcher->inotify, number);
}

static void update(struct fg_map_watcher *watcher, struct watch *watch)
{
    struct fg_perf_map *map = watch->map;
    uint64_t size = map->size;
    fg_perf_map_update(map, watch->process, watch->number >= 0 ? watcher->quiet_time : 0);
    if (watch->file_count != map->file_count) {
        watch->file_count = map->file_count;
        unsubscribe(watcher, watch);
        FG_AUTO_FREE char *path = fg_format("/proc/self/fd/%d", map->file.descriptor);
        watch->number = inotify_add_watch(watcher->inotify, path, IN_MODIFY);
        /* For what was written just before that. */
        fg_perf_map_update(map, watch->process, 0);
    }
    watch->was_written = false;
    if (map->size != size)
        watcher->active_until = map->check_time + PERIOD;
}

static void mark_written(struct fg_map_watcher *watcher, const struct inotify_event *event)
{
    for (size_t index = 0; index < watcher->watches.count; index++) {
        struct watch *watch = &watcher->watches.items[index];
        watch->was_written |= watch->number == event->wd || (event->mask & IN_Q_OVERFLOW);
    }
}

/* Events about a file have no name, and so have one size. */
static void take_events(struct fg_map_watcher *watcher)
{
    _Alignas(struct inotify_event) char events[64][sizeof(struct inotify_event)];
    for (ssize_t size = sizeof(events); size == sizeof(events);) {
        size = read(watcher->inotify, events, sizeof(events));
        for (ssize_t index = 0; index < size / (ssize_t)sizeof(events[0]); index++)
            mark_written(watcher, (const struct inotify_event *)events[index]);
    }
}

/* Returns how long to wait for the next round. */
static int run_round(struct fg_map_watcher *watcher)
{
    fg_map_watcher_lock(watcher);
    uint64_t now = fg_now();
    take_events(watcher);
    for (size_t index = 0; index < watcher->watches.count; index++) {
        struct watch *watch = &watcher->watches.items[index];
        if (watch->was_written || watch->number < 0 || fg_perf_map_is_buffered(watch->map))
            update(watcher, watch);
    }
    watcher->quiet_time = now;
    int timeout = now < watcher->active_until ? ACTIVE_MILLISECONDS : QUIET_MILLISECONDS;
    if (now < watcher->hurried_until)
        timeout = HURRIED_MILLISECONDS;
    fg_map_watcher_unlock(watcher);
    return timeout;
}

static void *run(void *context)
{
    struct fg_map_watcher *watcher = context;
    fg_raise_priority();
    struct pollfd polled[] = {{watcher->stop, POLLIN}, {watcher->inotify, POLLIN}};
    while (polled[0].revents == 0) {
        int timeout = run_round(watcher);
        if (polled[1].revents != 0)
            nanosleep(&(struct timespec){.tv_nsec = BURST_PAUSE}, NULL);
        poll(polled, FG_COUNT(polled), timeout);
    }
    return NULL;
}

/* Without the thread, maps are read only when they are needed. Their times are then less exact. */
static void start_thread(struct fg_map_watcher *watcher)
{
    struct fg_error error;
    watcher->has_tried_thread = true;
    watcher->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    watcher->stop = eventfd(0, EFD_CLOEXEC);
    watcher->has_thread =
        watcher->stop >= 0 && fg_thread_start(run, watcher, &watcher->thread, &error);
}

static struct watch *find_watch(const struct fg_map_watcher *watcher, const struct fg_perf_map *map)
{
    for (size_t index = 0; index < watcher->watches.count; index++)
        if (watcher->watches.items[index].map == map)
            return &watcher->watches.items[index];
    return NULL;
}

void fg_map_watcher_update(struct fg_map_watcher *watcher, struct fg_perf_map *map,
                           const struct fg_process_handle *process)
{
    struct watch *watch = find_watch(watcher, map);
    if (!watch) {
        fg_perf_map_update(map, process, 0);
        if (map->file.descriptor < 0)
            return;
        if (!watcher->has_tried_thread)
            start_thread(watcher);
        watcher->active_until = map->check_time + PERIOD;
        FG_ARRAY_PUSH(&watcher->watches, {map, process, .number = -1});
        watch = &FG_ARRAY_LAST(&watcher->watches);
    }
    fg_jit_file_find_stream(&map->file, process);
    update(watcher, watch);
}

void fg_map_watcher_hurry(struct fg_map_watcher *watcher)
{
    watcher->hurried_until = fg_now() + PERIOD;
}

void fg_map_watcher_remove(struct fg_map_watcher *watcher, const struct fg_perf_map *map)
{
    struct watch *watch = find_watch(watcher, map);
    if (!watch)
        return;
    unsubscribe(watcher, watch);
    *watch = watcher->watches.items[--watcher->watches.count];
}

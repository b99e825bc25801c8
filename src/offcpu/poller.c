#include "fg/offcpu/poller.h"

#include <errno.h>

#include "fg/os/procfs.h"
#include "fg/os/system.h"
#include "fg/tasks/poller.h"
#include "watch.h"

/* Less is not worth a stop. */
#define NOTABLE_PREEMPTION ((int64_t)(10 * FG_MILLISECOND))

struct fg_offcpu_poller {
    struct fg_watcher watcher;
    uint64_t look_time;
    uint64_t settle_time;
};

bool fg_offcpu_poller_check(pid_t pid, struct fg_error *error)
{
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    if (!fg_schedstat_check(error))
        return false;
    if (fg_proc_read(pid, pid, "syscall", &text))
        return true;
    int cause = errno;
    long yama = 0;
    if (cause != ENOENT && fg_kernel_setting("yama/ptrace_scope", &yama) && yama > 0)
        return fg_fail(error,
                       "waiting threads cannot be seen: kernel.yama.ptrace_scope is %ld, which "
                       "forbids reading /proc/%d/syscall; use the perf source, as root",
                       yama, pid);
    return fg_fail_errno(error, cause, "waiting threads cannot be seen without /proc/%d/syscall",
                         pid);
}

typedef void thread_visitor(struct fg_watcher *watcher, struct fg_polled_thread *thread);

static void visit_all(struct fg_offcpu_poller *vigil, thread_visitor *visit)
{
    const struct fg_map *threads = &vigil->watcher.census->threads;
    for (size_t index = 0; index < threads->entries.count; index++)
        visit(&vigil->watcher, threads->entries.items[index].pointer);
}

struct fg_offcpu_poller *fg_offcpu_poller_start(struct fg_poller *census,
                                                const struct fg_poll_timing *pace,
                                                enum fg_mode mode, uint64_t held_image,
                                                const struct fg_log *log)
{
    struct fg_offcpu_poller *vigil = FG_NEW(struct fg_offcpu_poller);
    *vigil = (struct fg_offcpu_poller){{census, pace, mode, held_image, log}, pace->round_time};
    vigil->settle_time = vigil->look_time + FG_SECOND;
    for (size_t index = 0; index < census->threads.entries.count; index++) {
        struct fg_polled_thread *thread = census->threads.entries.items[index].pointer;
        fg_watch_start(thread, vigil->look_time);
        thread->watch->is_counting = held_image == 0;
    }
    census->observer = (struct fg_poller_observer){fg_watch_take_reading, fg_watch_take_departure,
                                                   &vigil->watcher};
    visit_all(vigil, fg_watch_look);
    return vigil;
}

void fg_offcpu_poller_finish(struct fg_offcpu_poller *vigil)
{
    fg_poller_sweep(vigil->watcher.census);
    visit_all(vigil, fg_watch_look);
    visit_all(vigil, fg_watch_release);
    vigil->watcher.census->observer = (struct fg_poller_observer){0};
    fg_blocked_stack_deinit(&vigil->watcher.spare);
    free(vigil);
}

void fg_offcpu_poller_poll(struct fg_offcpu_poller *vigil)
{
    struct fg_poller *census = vigil->watcher.census;
    uint64_t now = fg_now();
    fg_poller_poll(census);
    if (now >= vigil->settle_time) {
        vigil->settle_time = now + FG_SECOND - (now - vigil->settle_time) % FG_SECOND;
        fg_poller_sweep(census);
        visit_all(vigil, fg_watch_look);
        visit_all(vigil, fg_watch_settle);
        fg_queue_settle(census->queue, fg_now());
    } else if (now - vigil->look_time >= FG_OFFCPU_POLL_GAP / 2) {
        vigil->look_time = now;
        for (size_t index = 0; index < census->active.count; index++)
            fg_watch_look(&vigil->watcher, fg_poller_thread(census, census->active.items[index]));
    }
}

bool fg_offcpu_poller_is_blocked(const struct fg_polled_thread *thread)
{
    return thread->watch && thread->watch->is_counting && thread->watch->sheet.is_parked;
}

bool fg_offcpu_poller_wants_stack(const struct fg_polled_thread *thread)
{
    return thread->watch && thread->watch->is_counting &&
           thread->watch->sheet.debts[FG_DEBT_PREEMPTED] >= NOTABLE_PREEMPTION;
}

void fg_offcpu_poller_discount_stop(struct fg_polled_thread *thread, uint64_t duration)
{
    if (thread->watch)
        fg_timesheet_excuse(&thread->watch->sheet, duration);
}

void fg_offcpu_poller_take_running(struct fg_offcpu_poller *vigil, struct fg_polled_thread *thread,
                                   uint64_t time, const struct fg_sample *sample)
{
    fg_watch_take_running(&vigil->watcher, thread, time, sample);
}

static void relay_sample(struct fg_offcpu_poller *vigil, struct fg_polled_thread *thread,
                         struct fg_event event)
{
    int64_t worth = (int64_t)(event.sample.weight * vigil->watcher.pace->period);
    if (thread && thread->watch && thread->watch->is_counting) {
        /* A first sample comes after only part of a period, and the totals lag by up to a tick.
         * Later samples may be on their way, for the rest of what it has used by now. */
        int64_t *running = &thread->watch->sheet.debts[FG_DEBT_RUNNING];
        int64_t tick = (int64_t)vigil->watcher.pace->tick;
        if (*running + tick < worth)
            fg_poller_read_schedstat(vigil->watcher.census, thread);
        int64_t paid = FG_MIN(worth, *running + tick);
        int64_t rest = *running - paid;
        *running = paid;
        fg_offcpu_poller_take_running(vigil, thread, event.time, &event.sample);
        *running += rest;
    } else if (vigil->watcher.mode == FG_MODE_WALL) {
        event.sample.weight = (uint64_t)worth / FG_MICROSECOND;
        fg_queue_push(vigil->watcher.census->queue, &event);
    }
}

void fg_offcpu_poller_relay(struct fg_offcpu_poller *vigil, const struct fg_event *event)
{
    struct fg_poller *census = vigil->watcher.census;
    if (!fg_poller_thread(census, event->tid) && event->kind != FG_EVENT_EXIT)
        fg_poller_add_new_threads(census);
    struct fg_polled_thread *thread = fg_poller_thread(census, event->tid);
    if (thread && !thread->watch)
        fg_poller_read_schedstat(census, thread);
    if (event->kind == FG_EVENT_SAMPLE) {
        relay_sample(vigil, thread, *event);
        return;
    }
    bool is_new_program = event->kind == FG_EVENT_EXEC || event->kind == FG_EVENT_FORK;
    if (thread && is_new_program) {
        if (thread->watch)
            fg_watch_report_wait(&vigil->watcher, thread);
        fg_poller_read_stat(census, thread);
        if (thread->watch && !thread->watch->is_counting)
            fg_watch_start(thread, thread->read_time);
        fg_poller_delegate_events(thread);
    }
    /* What the thread is still owed follows its exit. */
    if (thread && event->kind == FG_EVENT_EXIT)
        fg_thread_set_name(&thread->task, NULL);
    fg_queue_push(census->queue, event);
}

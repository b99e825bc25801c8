/* Finds who ends each wait, and limits what that costs the target.
 *
 * The tracepoint sched:sched_waking always runs in the waker's context, whereas sched_wakeup may
 * run on the woken thread's CPU. It is sampled in the recorded threads, so a wake-up from anywhere
 * else is not seen. Some kernels also give it to the events of the woken thread. That repeats a
 * sample, or gives one of a process whose mappings are not known, and both are discarded.
 *
 * Each sample costs the waker a copy of its stack, and sampling one wake-up in many would miss the
 * one that ends a long wait. So when there are too many, the threads that are woken most often are
 * called busy. A second set of events, with a filter that leaves those out, takes all the others.
 * The first set is then enabled only for short intervals, and while a busy thread is in a wait that
 * has a stack. The waits of a busy thread at other times get no stack, and so their time goes to
 * those that have both stacks: see offcpu/wait_buckets.c. */
#include "wakers.h"

#include "fg/base/clock.h"

/* TRACE_FLAG_HARDIRQ, TRACE_FLAG_SOFTIRQ and TRACE_FLAG_NMI. */
#define INTERRUPT_FLAGS (0x08 | 0x10 | 0x40)

/* Wake-ups a second: of all threads, above which some are called busy; and of one, for it to be. */
#define HIGHEST_RATE 10000
#define BUSY_RATE 1000

/* The kernel takes a filter of at most a page. */
#define MOST_BUSY 200

/* Rates are measured over this much of the time in which all wake-ups are sampled. */
#define COUNTING_TIME (100 * FG_MILLISECOND)

/* Intervals are apart by a random time of this many to twice as many of their lengths. */
#define INTERVAL (8 * FG_MILLISECOND)
#define LEAST_GAP 6

void fg_perf_wakers_deinit(struct fg_perf_wakers *wakers)
{
    fg_map_deinit(&wakers->counts);
    FG_ARRAY_FREE(&wakers->busy);
}

static bool samples_all(const struct fg_perf_wakers *wakers)
{
    return !wakers->events->is_disabled[FG_PERF_WAKERS];
}

static bool is_busy(const struct fg_perf_wakers *wakers, pid_t tid)
{
    for (size_t index = 0; index < wakers->busy.count; index++)
        if (wakers->busy.items[index] == tid)
            return true;
    return false;
}

bool fg_perf_wakers_take(struct fg_perf_wakers *wakers, struct fg_perf_words record,
                         struct fg_event *event)
{
    const struct fg_waking_format *format = &wakers->events->spec->waking;
    struct fg_span raw = fg_perf_decode_raw(record);
    pid_t woken;
    if (format->flags >= raw.length || format->woken + sizeof(woken) > raw.length)
        return false;
    memcpy(&woken, raw.bytes + format->woken, sizeof(woken));
    if (samples_all(wakers)) {
        fg_map_put(&wakers->counts, (uint64_t)woken)->number++;
        wakers->count++;
    }
    bool is_interrupt = raw.bytes[format->flags] & INTERRUPT_FLAGS;
    if (!is_interrupt && !fg_tasks_find(wakers->tasks, event->pid))
        return false;
    uint64_t number = fg_switches_take_waking(wakers->tracker, woken);
    struct fg_sample *sample = &event->sample;
    if (is_interrupt) {
        /* The interrupted thread had no part in it. */
        event->pid = event->tid = 0;
        *sample = (struct fg_sample){.kernel_frames = sample->kernel_frames,
                                     .kernel_frame_count = sample->kernel_frame_count};
    }
    sample->weight = 0;
    sample->wake =
        (struct fg_wake){is_interrupt ? FG_WAKE_BY_INTERRUPT : FG_WAKE_BY_THREAD, number};
    return number > 0;
}

bool fg_perf_wakers_cover(const struct fg_perf_wakers *wakers, const struct fg_event *event)
{
    return (samples_all(wakers) && event->time >= wakers->sampling_start) ||
           !is_busy(wakers, event->tid);
}

/* Lists the threads that are woken at BUSY_RATE, and returns whether they should replace the list
 * so far. That takes an event on every thread, so it is kept while it covers most of the wake-ups.
 */
static bool find_busy(const struct fg_perf_wakers *wakers, struct fg_ids *busy)
{
    uint64_t highest = HIGHEST_RATE * wakers->exposure / FG_SECOND;
    if (wakers->count <= highest / 2)
        return wakers->busy.count > 0;
    uint64_t uncovered = 0;
    for (size_t index = 0; index < wakers->counts.entries.count; index++) {
        struct fg_map_entry woken = wakers->counts.entries.items[index];
        if (woken.number < BUSY_RATE * wakers->exposure / FG_SECOND || busy->count == MOST_BUSY)
            continue;
        FG_ARRAY_PUSH(busy, (pid_t)woken.key);
        uncovered += is_busy(wakers, (pid_t)woken.key) ? 0 : woken.number;
    }
    /* One that has gone to sleep for long would keep all wake-ups sampled. */
    for (size_t index = 0; index < wakers->busy.count; index++)
        if (!fg_map_find(&wakers->counts, (uint64_t)wakers->busy.items[index]))
            return true;
    return uncovered > highest;
}

static void list_recorded_threads(const struct fg_perf_wakers *wakers, struct fg_ids *all)
{
    struct fg_ids threads = {0};
    const struct fg_map *processes = &wakers->tasks->processes;
    for (size_t index = 0; index < processes->entries.count; index++)
        if (fg_list_threads((pid_t)processes->entries.items[index].key, &threads))
            for (size_t place = 0; place < threads.count; place++)
                FG_ARRAY_PUSH(all, threads.items[place]);
    FG_ARRAY_FREE(&threads);
}

static void sample_all(struct fg_perf_wakers *wakers, bool is_on)
{
    if (is_on == samples_all(wakers))
        return;
    fg_event_set_enable(wakers->events, FG_PERF_WAKERS, is_on);
    wakers->sampling_start = fg_now();
}

/* Takes over `busy`. If its events cannot be opened, every wake-up is sampled, whatever it costs.
 */
static void set_busy(struct fg_perf_wakers *wakers, struct fg_ids busy)
{
    struct fg_ids threads = {0};
    if (busy.count > 0)
        list_recorded_threads(wakers, &threads);
    sample_all(wakers, true);
    if (!fg_event_set_open_rare_wakers(wakers->events, &threads, &busy))
        busy.count = 0;
    FG_ARRAY_FREE(&threads);
    FG_ARRAY_FREE(&wakers->busy);
    wakers->busy = busy;
    if (busy.count > 0 && !wakers->has_logged)
        fg_log(wakers->log,
               "over %d wake-ups a second: the wakers of the busiest threads' brief waits are "
               "sampled part of the time",
               HIGHEST_RATE);
    wakers->has_logged |= busy.count > 0;
}

static void end_count(struct fg_perf_wakers *wakers)
{
    struct fg_ids busy = {0};
    if (find_busy(wakers, &busy))
        set_busy(wakers, busy);
    else
        FG_ARRAY_FREE(&busy);
    fg_map_deinit(&wakers->counts);
    wakers->count = wakers->exposure = 0;
}

void fg_perf_wakers_end_round(struct fg_perf_wakers *wakers, uint64_t time)
{
    if (samples_all(wakers))
        wakers->exposure += time - wakers->time;
    wakers->time = time;
    if (wakers->exposure >= COUNTING_TIME)
        end_count(wakers);
    if (time >= wakers->next_interval) {
        uint64_t gap = LEAST_GAP * INTERVAL;
        wakers->interval_end = time + INTERVAL;
        wakers->next_interval = time + gap + (uint64_t)rand_r(&wakers->seed) % gap;
    }
    bool is_needed = wakers->busy.count == 0 || time < wakers->interval_end;
    for (size_t index = 0; !is_needed && index < wakers->busy.count; index++)
        is_needed = fg_switches_awaits_waker(wakers->tracker, wakers->busy.items[index]);
    sample_all(wakers, is_needed);
}

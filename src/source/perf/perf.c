/* The perf source: samples cpu-clock, or another event, through perf_event_open.
 *
 * The kernel copies the registers and the stack at each sample, and reports mappings, forks, execs
 * and exits as side-band records. This file opens the events, and runs the rounds in which drain.c
 * reads them. An event counts separately for each thread on each CPU, so with a fixed
 * period a thread that runs for less there gets no sample. For the clocks, families.c varies the
 * period, and unsampled.c reports the time that still has none. */
#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "drain.h"
#include "fg/base/clock.h"
#include "fg/os/thread.h"

/* A program that starts makes a burst of side-band records. The first wakes us, and the rest are
 * read together after this long. */
#define BURST_MILLISECONDS 2

/* That takes another event on each CPU, which every fork copies. With more, it would save nothing.
 */
#define MOST_CPUS_FOR_WAKEUPS 8

#define DRAIN_NICENESS (-10)

/* Nearly every fork that is under way as the events are enabled or disabled ends within this. */
#define USUAL_FORK_LIMIT (20 * FG_MILLISECOND)

/* The descriptors that are polled. */
enum {
    POLL_STOP,
    POLL_PAUSE,
    POLL_CGROUP,
    POLL_PLANS,
    POLL_READERS,
    POLL_BUFFERS
};

static void close_perf(void *state)
{
    struct fg_perf_source *perf = state;
    fg_unsampled_destroy(perf->unsampled);
    fg_clocks_destroy(perf->clocks);
    fg_skid_deinit(&perf->skid);
    fg_event_set_deinit(&perf->events);
    fg_attachment_deinit(&perf->attachment);
    fg_synthesizer_deinit(&perf->synthesizer);
    FG_ARRAY_FREE(&perf->polled);
    FG_ARRAY_FREE(&perf->found);
    free(perf);
}

static bool open_buffers(struct fg_perf_source *perf, const struct fg_source_options *options,
                         struct fg_error *error)
{
    bool records_waits = options->mode != FG_MODE_CPU;
    if (!fg_event_spec_parse(options->event ? options->event : "cpu-clock", &perf->spec, error))
        return false;
    if (records_waits && (options->event || options->period > 0))
        return fg_fail(error,
                       "--off-cpu and --wall measure time, and cannot be used with -e or -c");
    if (records_waits && fg_scope_is_wide(&options->scope))
        return fg_fail(error, "--off-cpu and --wall cannot be used with -a, -C or -G, which see "
                              "only threads that are on a CPU; use -p");
    if (options->wants_wakers && !fg_event_spec_add_wakers(&perf->spec, error))
        return false;
    perf->spec.time = options->mode;
    perf->spec.needs_kernel |= records_waits;
    fg_event_spec_set_period(&perf->spec, options);
    perf->skid.period = perf->spec.period;
    struct fg_cpus cpus = {0};
    fg_cpus_online(&cpus);
    bool separates_wakeups = options->launch && !records_waits && !options->scope.cpus &&
                             cpus.count <= MOST_CPUS_FOR_WAKEUPS;
    bool is_open = (!options->scope.cpus || fg_cpus_select(&cpus, options->scope.cpus, error)) &&
                   fg_event_set_init(&perf->events, &perf->spec, &cpus, separates_wakeups, error);
    FG_ARRAY_FREE(&cpus);
    perf->events.is_paused = options->starts_paused;
    return is_open;
}

static bool open_events(struct fg_perf_source *perf, const struct fg_source_options *options,
                        struct fg_error *error)
{
    if (options->launch)
        return fg_launch_hold(options->launch, NULL, NULL, error) &&
               fg_event_set_open(&perf->events, FG_PERF_ON_COMMAND, fg_launch_pid(options->launch),
                                 error);
    perf->is_attached = fg_scope_has_ids(&options->scope);
    perf->synthesizer.delays_exits = !perf->is_attached;
    if (!fg_attach(&perf->attachment, options->log, error))
        return false;
    perf->count_at_start = fg_event_set_count(&perf->events);
    return true;
}

static void start_accounting(struct fg_perf_source *perf, const struct fg_source_options *options)
{
    if (!perf->spec.is_clock || options->mode != FG_MODE_CPU)
        return;
    if (options->launch) {
        pid_t command = fg_launch_pid(options->launch);
        perf->unsampled = fg_unsampled_create(&perf->events, &(struct fg_ids){&command, 1});
    } else if (perf->is_attached && options->scope.threads.count == 0) {
        perf->unsampled = fg_unsampled_create(&perf->events, &perf->attachment.processes);
    }
}

static void *open_perf(const struct fg_source_options *options, struct fg_source_facts *facts,
                       struct fg_error *error)
{
    struct fg_perf_source *perf = FG_NEW(struct fg_perf_source);
    perf->options = options;
    perf->attachment = (struct fg_attachment){&options->scope, &perf->events, .inotify = -1};
    if (!open_buffers(perf, options, error) || !open_events(perf, options, error)) {
        close_perf(perf);
        return NULL;
    }
    if (perf->spec.least_period > 0)
        perf->clocks = fg_clocks_create(&perf->events);
    start_accounting(perf, options);
    perf->clock_offset = fg_monotonic_offset();
    facts->mode = perf->spec.mode;
    facts->event = perf->spec.name;
    facts->unit = perf->spec.unit;
    facts->rate = perf->spec.rate;
    facts->period = perf->spec.rate > 0 ? 0 : perf->spec.period;
    facts->has_shrunk_buffers = perf->events.has_shrunk;
    facts->sees_kernel = perf->events.sees_kernel;
    /* See read_proof.c and pinned_reader.c. */
    facts->may_not_halt = !facts->sees_kernel || (!fg_wakeups_preempt() && geteuid() != 0);
    return perf;
}

static bool wait_for_records(struct fg_perf_source *perf, struct fg_error *error)
{
    size_t count = perf->is_in_burst ? POLL_BUFFERS + perf->events.cpu_count : perf->polled.count;
    int timeout = fg_deep_stacks_prepare_poll(perf->deep_stacks, &perf->polled.items[POLL_READERS],
                                              &perf->polled.items[POLL_BUFFERS]);
    timeout = fg_publish_milliseconds(perf->options->language, timeout);
    if (perf->is_in_burst)
        timeout = BURST_MILLISECONDS;
    if (perf->off_cpu)
        timeout = FG_MIN(timeout, fg_perf_off_cpu_timeout(perf->off_cpu));
    if (perf->clocks)
        timeout = fg_clocks_timeout(perf->clocks, timeout);
    /* The rings of stacks come last. */
    if (perf->off_cpu && !perf->is_in_burst && !fg_perf_off_cpu_awaits_stacks(perf->off_cpu))
        count -= perf->events.cpu_count;
    if (poll(perf->polled.items, count, timeout) < 0 && errno != EINTR)
        return fg_fail_errno(error, errno, "cannot wait for samples");
    if (perf->polled.items[POLL_PLANS].revents)
        eventfd_read(perf->polled.items[POLL_PLANS].fd, &(eventfd_t){0});
    return !perf->attachment.cgroup || fg_attachment_follow_cgroup(&perf->attachment, error);
}

/* The events count nothing in a pause, unless they carry the side-band records too. */
static struct fg_usage read_usage(const struct fg_perf_source *perf, const struct fg_feed *feed)
{
    uint64_t count = fg_event_set_count(&perf->events);
    count -= FG_MIN(count, perf->count_at_start);
    const struct fg_attachment *attachment = &perf->attachment;
    /* A thread with two events was counted twice. */
    if (attachment->duplicates > 0)
        count = (uint64_t)((double)count * (double)attachment->kept /
                           (double)(attachment->kept + attachment->duplicates));
    if (!perf->spec.is_clock)
        return (struct fg_usage){.event_count = count};
    /* The clock of a CPU counts the idle task too. So may a cgroup's, if it is the root. */
    if (fg_scope_is_wide(&perf->options->scope) ||
        (perf->clocks && fg_clocks_have_overlapped(perf->clocks)))
        count =
            (perf->weight + feed->totals.lost_at_origin) / perf->spec.weight * perf->spec.period;
    return (struct fg_usage){count};
}

static void read_totals(const struct fg_perf_source *perf, struct fg_feed *feed)
{
    struct fg_usage usage = fg_feed_recorded(feed, read_usage(perf, feed));
    feed->totals.event_count = usage.event_count;
    feed->totals.cpu_time =
        FG_MAX(usage.cpu_time, perf->unsampled ? fg_unsampled_cpu_time(perf->unsampled) : 0);
}

static void pause_sampling(struct fg_perf_source *perf, struct fg_feed *feed)
{
    fg_event_set_pause(&perf->events, true);
    uint64_t time = fg_perf_drain(perf, feed, true);
    if (perf->off_cpu)
        fg_perf_off_cpu_pause(perf->off_cpu);
    fg_feed_set_paused(feed, true, time, read_usage(perf, feed));
}

static void resume_sampling(struct fg_perf_source *perf, struct fg_feed *feed)
{
    fg_perf_drain(perf, feed, false);
    if (perf->unsampled)
        fg_unsampled_resume(perf->unsampled);
    uint64_t time = fg_now();
    fg_feed_set_paused(feed, false, time, read_usage(perf, feed));
    fg_event_set_pause(&perf->events, false);
    if (perf->off_cpu)
        fg_perf_off_cpu_resume(perf->off_cpu, time);
}

static void follow_pauses(struct fg_perf_source *perf, struct fg_feed *feed)
{
    if (perf->polled.items[POLL_PAUSE].revents &&
        fg_feed_take_pause_request(feed) != feed->is_paused) {
        (feed->is_paused ? resume_sampling : pause_sampling)(perf, feed);
        perf->pause_repetition = fg_now() + USUAL_FORK_LIMIT;
    } else if (perf->pause_repetition > 0 && fg_now() >= perf->pause_repetition) {
        fg_event_set_pause(&perf->events, feed->is_paused);
        perf->pause_repetition = 0;
    }
}

/* Done first, before the processes can exit. Their events are open, so no mapping is missed. */
static void synthesize_processes(struct fg_perf_source *perf, struct fg_feed *feed)
{
    const struct fg_ids *processes = &perf->attachment.processes;
    for (size_t index = 0; index < processes->count; index++)
        if (processes->items[index] > 0 && processes->items[index] != getpid())
            fg_synthesizer_add_process(&perf->synthesizer, processes->items[index], feed->queue);
}

static bool run_perf(void *state, struct fg_feed *feed, struct fg_error *error)
{
    struct fg_perf_source *perf = state;
    /* This thread does little, but the rings overflow if it waits for a CPU. This may be refused.
     */
    setpriority(PRIO_PROCESS, (id_t)gettid(), DRAIN_NICENESS);

    FG_ARRAY_PUSH(&perf->polled, (struct pollfd){feed->stop_descriptor, POLLIN});
    FG_ARRAY_PUSH(&perf->polled, (struct pollfd){feed->pause_descriptor, POLLIN});
    FG_ARRAY_PUSH(&perf->polled, (struct pollfd){perf->attachment.inotify, POLLIN});
    FG_ARRAY_PUSH(&perf->polled,
                  (struct pollfd){fg_plans_descriptor(perf->options->language->plans), POLLIN});
    FG_ARRAY_PUSH(&perf->polled, (struct pollfd){-1});
    for (size_t index = 0; index < perf->events.buffers.count; index++)
        FG_ARRAY_PUSH(&perf->polled,
                      (struct pollfd){perf->events.buffers.items[index].descriptor, POLLIN});
    perf->deep_stacks = fg_deep_stacks_create(perf->options, &perf->events, perf->clocks, feed);
    synthesize_processes(perf, feed);
    if (perf->options->mode != FG_MODE_CPU)
        perf->off_cpu =
            fg_perf_off_cpu_start(perf->options, &perf->attachment, &perf->synthesizer, feed);

    bool is_ok = true;
    do {
        follow_pauses(perf, feed);
        fg_perf_drain(perf, feed, false);
        is_ok = wait_for_records(perf, error);
    } while (is_ok && !perf->polled.items[POLL_STOP].revents);
    fg_event_set_enable(&perf->events, FG_PERF_SAMPLES, false);
    fg_perf_drain(perf, feed, false);
    fg_deep_stacks_destroy(perf->deep_stacks);
    fg_synthesizer_flush_exits(&perf->synthesizer, UINT64_MAX, feed->queue);
    read_totals(perf, feed);
    if (perf->off_cpu)
        fg_perf_off_cpu_finish(perf->off_cpu);
    return is_ok;
}

const struct fg_backend fg_perf_backend = {
    .open = open_perf,
    .run = run_perf,
    .close = close_perf,
    .can_attach = true,
    .can_count_events = true,
    .can_sample_cpus = true,
    .unsampled_cause =
        "the kernel takes no sample as a thread starts or exits, or in a context switch",
};

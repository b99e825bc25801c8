/* The perf source: samples cpu-clock, or another event, through perf_event_open.
 *
 * The kernel copies the registers and the stack at each sample, and reports mappings, forks, execs
 * and exits as side-band records. This file drains the ring buffers of all CPUs into the queue, in
 * rounds, merged by time. An event counts separately for each thread on each CPU, so with a fixed
 * period a thread that runs for less there gets no sample. For the clocks, families.c varies the
 * period, and unsampled.c reports the time that still has none. */
#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "clocks.h"
#include "deep_stacks.h"
#include "fg/base/clock.h"
#include "fg/os/thread.h"
#include "off_cpu.h"
#include "skid.h"
#include "unsampled.h"

/* A program that starts makes a burst of side-band records. The first wakes us, and the rest are
 * read together after this long. */
#define BURST_MILLISECONDS 2

/* This many in a window would cost the target about 1% in wake-ups. Until a window has fewer, they
 * wake nobody, and are all read as in a burst. */
#define SIDE_BAND_WINDOW (40 * FG_MILLISECOND)
#define MOST_WAKEUPS 64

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

struct found_record {
    struct fg_perf_buffer *buffer;
    struct fg_ring_place place;
    bool precedes_gap; /* switches after it may have been dropped */
};

struct perf {
    const struct fg_source_options *options;
    struct fg_event_spec spec;
    struct fg_event_set events;
    bool is_attached; /* to ids, rather than to a command or to CPUs */
    struct fg_attachment attachment;
    struct fg_synthesizer synthesizer;
    struct fg_perf_off_cpu *off_cpu; /* NULL unless time off the CPU is being recorded */
    struct fg_deep_stacks *deep_stacks;
    struct fg_clocks *clocks;       /* NULL unless the period is varied */
    struct fg_unsampled *unsampled; /* NULL but for the CPU time of whole processes */
    struct fg_skid skid;

    uint64_t count_at_start;
    uint64_t samples;
    uint64_t weight;

    uint64_t pause_repetition; /* when to apply the last pause or resume again; or 0 */
    uint64_t clock_offset;
    FG_ARRAY(struct pollfd) polled;
    FG_ARRAY(struct found_record) found;
    bool is_in_burst;
    uint64_t window_end;
    uint64_t side_band_in_window;
    uint64_t spare[FG_PERF_RECORD_WORDS];
};

static void close_perf(void *state)
{
    struct perf *perf = state;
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

static bool open_buffers(struct perf *perf, const struct fg_source_options *options,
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

static bool open_events(struct perf *perf, const struct fg_source_options *options,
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

static void start_accounting(struct perf *perf, const struct fg_source_options *options)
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
    struct perf *perf = FG_NEW(struct perf);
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

/* Where weights vary, a lost sample is taken to be an average one. */
static uint64_t usual_weight(const struct perf *perf)
{
    if (perf->spec.weight > 0)
        return perf->spec.weight;
    return perf->samples > 0 ? FG_MAX(perf->weight / perf->samples, 1) : 1;
}

static void report_lost(struct perf *perf, const struct fg_perf_buffer *buffer, uint64_t count,
                        struct fg_feed *feed)
{
    enum fg_perf_role role = buffer->role;
    struct fg_event event = {.kind = FG_EVENT_LOST};
    if (perf->clocks && role == FG_PERF_SIDE_BAND)
        fg_clocks_note_gap(perf->clocks);
    if (role == FG_PERF_WAKERS)
        feed->totals.lost_wakers += count;
    /* Time is taken from the switches alone, and gaps among those are noticed sooner. */
    if (role == FG_PERF_SWITCHES || (perf->off_cpu && role != FG_PERF_SIDE_BAND))
        return;
    if (role != FG_PERF_SAMPLES)
        feed->totals.lost_changes += count;
    else if (perf->clocks)
        event.lost = fg_clocks_thin_lost(perf->clocks, buffer->cpu, count) * perf->spec.weight;
    else
        event.lost = count * usual_weight(perf);
    if (perf->unsampled)
        fg_unsampled_take(perf->unsampled, &event);
    feed->totals.lost_at_origin += event.lost;
    fg_queue_push(feed->queue, &event);
}

/* Switches that only skid.c needs are not sorted in among the other records. */
static bool is_for_skid(const struct perf *perf, const struct fg_perf_buffer *buffer)
{
    return buffer->role == FG_PERF_SWITCHES && !perf->off_cpu;
}

static void read_switches(struct perf *perf, struct fg_perf_buffer *buffer, uint64_t horizon)
{
    fg_skid_read_switches(&perf->skid, buffer->cpu, &buffer->ring, horizon, perf->spare);
}

static bool has_skidded(struct perf *perf, const struct found_record *found, pid_t tid)
{
    return found->buffer->role == FG_PERF_SAMPLES &&
           !fg_skid_keeps(&perf->skid, found->buffer->cpu, tid, found->place.time);
}

/* Sets a sample's weight; false if it is to be left out. */
static bool admit(struct perf *perf, const struct found_record *found, struct fg_event *event,
                  uint64_t event_id)
{
    /* The clocks leave the idle task out by themselves. */
    if (event->pid == 0 && !perf->spec.is_clock && event->sample.registers.known == 0)
        return false;
    if (perf->is_attached && !perf->clocks &&
        !fg_attachment_admits(&perf->attachment, event->tid, found->buffer->cpu, event_id))
        return false;
    if (has_skidded(perf, found, event->tid))
        return false;
    if (perf->spec.weight > 0)
        event->sample.weight = perf->spec.weight;
    perf->samples++;
    perf->weight += event->sample.weight;
    return true;
}

/* Blocking context swaps makes switches among a thread's children slower. Time that is taken from
 * the switches adds up without it, so --wall does it only for a new process, to get the stacks of
 * the parent. Random periods are unbiased in spite of swaps. */
static void block_swaps_of_parent(struct perf *perf, const struct fg_event *event)
{
    enum fg_mode mode = perf->options->mode;
    if (event->kind == FG_EVENT_EXIT)
        fg_event_set_unblock_swaps(&perf->events, event->tid);
    if (event->kind != FG_EVENT_FORK || fg_scope_is_wide(&perf->options->scope) ||
        (perf->clocks && !perf->events.combines_side_band))
        return;
    if (mode == FG_MODE_CPU || (mode == FG_MODE_WALL && event->pid != event->parent.pid))
        fg_event_set_block_swaps(&perf->events, event->parent.tid);
}

static void forward_waker(struct perf *perf, const struct found_record *found,
                          struct fg_perf_words record, struct fg_event *event, struct fg_feed *feed)
{
    if (event->kind != FG_EVENT_SAMPLE ||
        !fg_perf_off_cpu_take_waking(perf->off_cpu, record, event))
        return;
    fg_deep_stacks_take(perf->deep_stacks, found->buffer, found->place, event);
    fg_queue_push(feed->queue, event);
}

static void forward(struct perf *perf, const struct found_record *found, struct fg_feed *feed)
{
    const struct fg_perf_buffer *buffer = found->buffer;
    if (buffer->role == FG_PERF_SAMPLES && perf->spec.is_clock && !perf->off_cpu)
        read_switches(perf, fg_event_set_switches_beside(&perf->events, buffer), found->place.time);
    struct fg_event event;
    uint64_t event_id = 0;
    struct fg_perf_words record = fg_ring_record(&buffer->ring, found->place, perf->spare);
    enum fg_perf_record_kind kind = fg_perf_decode(record, buffer->ring.extras, &event, &event_id);
    if (kind == FG_PERF_THROTTLE)
        feed->totals.throttles++;
    if (kind == FG_PERF_MALFORMED)
        report_lost(perf, buffer, 1, feed);
    if (kind != FG_PERF_EVENT && kind != FG_PERF_SWITCH)
        return;

    if (event.kind == FG_EVENT_LOST) {
        found->buffer->reported_lost += event.lost;
        report_lost(perf, buffer, event.lost, feed);
        return;
    }
    if (kind == FG_PERF_SWITCH && perf->off_cpu) {
        fg_skid_take_switch(&perf->skid, buffer->cpu, &event);
        fg_perf_off_cpu_discount(
            perf->off_cpu, event.tid,
            fg_deep_stacks_take_switch(perf->deep_stacks, buffer->cpu, &event));
    }
    event.time += perf->clock_offset;
    if (buffer->role == FG_PERF_WAKERS) {
        forward_waker(perf, found, record, &event, feed);
        return;
    }
    if (perf->clocks && buffer->role == FG_PERF_SAMPLES && event.kind == FG_EVENT_SAMPLE &&
        !fg_clocks_admit(perf->clocks, &(struct fg_clock_sample){
                                           &event, buffer->cpu, found->place,
                                           fg_perf_decode_origin(record, buffer->ring.extras)}))
        return;
    if (kind == FG_PERF_EVENT)
        fg_deep_stacks_take(perf->deep_stacks, buffer, found->place, &event);
    if (perf->off_cpu && !(event.kind == FG_EVENT_SAMPLE && has_skidded(perf, found, event.tid)))
        fg_perf_off_cpu_take(perf->off_cpu, buffer->role, kind, &event);
    if (found->precedes_gap)
        fg_perf_off_cpu_overflow(perf->off_cpu, event.time);
    if (event.kind == FG_EVENT_SAMPLE &&
        (perf->off_cpu || feed->is_paused || !admit(perf, found, &event, event_id)))
        return;
    if (perf->is_attached)
        fg_attachment_follow(&perf->attachment, &event);
    if (perf->clocks)
        fg_clocks_follow(perf->clocks, &event, buffer->cpu);
    if (perf->unsampled)
        fg_unsampled_take(perf->unsampled, &event);
    block_swaps_of_parent(perf, &event);
    fg_synthesizer_push(&perf->synthesizer, &event, feed->queue);
}

static int compare_found(const void *left, const void *right)
{
    const struct found_record *a = left;
    const struct found_record *b = right;
    if (a->place.time != b->place.time)
        return FG_COMPARE(a->place.time, b->place.time);
    /* A coarse clock makes ties. Side-band records, whose buffers come later, then go first. */
    if (a->buffer != b->buffer)
        return FG_COMPARE(b->buffer, a->buffer);
    return FG_COMPARE(a->place.position, b->place.position);
}

static void find_records(struct perf *perf, struct fg_perf_buffer *buffer, uint64_t horizon,
                         struct fg_feed *feed)
{
    struct found_record found = {.buffer = buffer};
    enum fg_ring_search search = FG_RING_NOTHING;
    size_t before = perf->found.count;
    if (is_for_skid(perf, buffer))
        return;
    if (buffer->role == FG_PERF_WAKEUPS) {
        while (fg_ring_find(&buffer->ring, UINT64_MAX, &found.place) == FG_RING_FOUND)
            perf->is_in_burst = true;
        fg_ring_release(&buffer->ring);
        return;
    }
    while ((search = fg_ring_find(&buffer->ring, horizon, &found.place)) == FG_RING_FOUND) {
        FG_ARRAY_PUSH(&perf->found, found);
        perf->is_in_burst |= buffer->role == FG_PERF_SIDE_BAND;
        perf->side_band_in_window += buffer->role == FG_PERF_SIDE_BAND;
    }
    if (search == FG_RING_DAMAGED)
        report_lost(perf, buffer, 1, feed);
    if (buffer->role == FG_PERF_SWITCHES && perf->found.count > before)
        FG_ARRAY_LAST(&perf->found).precedes_gap =
            search == FG_RING_DAMAGED || fg_ring_is_nearly_full(&buffer->ring);
}

/* The kernel reports a loss only with the ring's next record. By then the other rings' switches
 * would have been paired wrongly, so a ring of switches that is nearly full counts as a loss. */
static void release_rings(struct perf *perf, uint64_t now)
{
    for (size_t index = 0; index < perf->events.buffers.count; index++) {
        struct fg_perf_buffer *buffer = &perf->events.buffers.items[index];
        if (is_for_skid(perf, buffer))
            read_switches(perf, buffer, now - perf->clock_offset);
        else if (buffer->role == FG_PERF_SWITCHES && fg_ring_is_nearly_full(&buffer->ring))
            fg_perf_off_cpu_overflow(perf->off_cpu, now);
        fg_ring_release(&buffer->ring);
    }
}

/* A ring reports a loss only before its next record, so the last loss has to be asked for. Some
 * kernels add to that count the periods that their timer has skipped, which are no loss. */
static void report_last_losses(struct perf *perf, struct fg_feed *feed)
{
    fg_event_set_count_lost(&perf->events);
    for (size_t index = 0; index < perf->events.buffers.count; index++) {
        const struct fg_perf_buffer *buffer = &perf->events.buffers.items[index];
        if (fg_ring_may_hide_loss(&buffer->ring) && buffer->lost > buffer->reported_lost)
            report_lost(perf, buffer, buffer->lost - buffer->reported_lost, feed);
    }
}

static void limit_wakeups(struct perf *perf, uint64_t now)
{
    bool is_busy = perf->side_band_in_window > MOST_WAKEUPS;
    /* Also in the round that enables them, for the records that have come since it began. */
    perf->is_in_burst |= perf->events.is_disabled[FG_PERF_WAKEUPS];
    if (is_busy || now >= perf->window_end)
        fg_event_set_enable(&perf->events, FG_PERF_WAKEUPS, !is_busy);
    if (now >= perf->window_end) {
        perf->window_end = now + SIDE_BAND_WINDOW;
        perf->side_band_in_window = 0;
    }
}

/* The clock is read before the rings, and newer records are left for the next round. Whatever a
 * record depends on (its fork, its mappings) was written before it was stamped, and so is found in
 * the same round or an earlier one, on whichever CPU it happened. Returns the clock's time. */
static uint64_t drain(struct perf *perf, struct fg_feed *feed, bool precedes_pause)
{
    uint64_t now = fg_now();
    perf->found.count = 0;
    perf->is_in_burst = false;
    for (size_t index = 0; index < perf->events.buffers.count; index++)
        find_records(perf, &perf->events.buffers.items[index], now - perf->clock_offset, feed);
    FG_ARRAY_SORT(&perf->found, compare_found);
    for (size_t index = 0; index < perf->found.count; index++)
        forward(perf, &perf->found.items[index], feed);
    release_rings(perf, now);
    if (perf->events.separates_wakeups)
        limit_wakeups(perf, now);
    bool is_last = perf->events.is_disabled[FG_PERF_SAMPLES];
    if (is_last)
        report_last_losses(perf, feed);
    else if (perf->clocks)
        fg_clocks_end_round(perf->clocks, now);
    if (perf->unsampled)
        fg_unsampled_end_round(perf->unsampled, now,
                               precedes_pause || (is_last && !feed->is_paused), feed->queue);
    fg_deep_stacks_end_round(perf->deep_stacks, now - perf->clock_offset);
    fg_synthesizer_flush_exits(&perf->synthesizer, now, feed->queue);
    if (perf->off_cpu)
        fg_perf_off_cpu_end_round(perf->off_cpu, now);
    else
        fg_queue_publish(feed->queue, now);
    return now;
}

static bool wait_for_records(struct perf *perf, struct fg_error *error)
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
static struct fg_usage read_usage(const struct perf *perf, const struct fg_feed *feed)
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

static void read_totals(const struct perf *perf, struct fg_feed *feed)
{
    struct fg_usage usage = fg_feed_recorded(feed, read_usage(perf, feed));
    feed->totals.event_count = usage.event_count;
    feed->totals.cpu_time =
        FG_MAX(usage.cpu_time, perf->unsampled ? fg_unsampled_cpu_time(perf->unsampled) : 0);
}

static void pause_sampling(struct perf *perf, struct fg_feed *feed)
{
    fg_event_set_pause(&perf->events, true);
    uint64_t time = drain(perf, feed, true);
    if (perf->off_cpu)
        fg_perf_off_cpu_pause(perf->off_cpu);
    fg_feed_set_paused(feed, true, time, read_usage(perf, feed));
}

static void resume_sampling(struct perf *perf, struct fg_feed *feed)
{
    drain(perf, feed, false);
    if (perf->unsampled)
        fg_unsampled_resume(perf->unsampled);
    uint64_t time = fg_now();
    fg_feed_set_paused(feed, false, time, read_usage(perf, feed));
    fg_event_set_pause(&perf->events, false);
    if (perf->off_cpu)
        fg_perf_off_cpu_resume(perf->off_cpu, time);
}

static void follow_pauses(struct perf *perf, struct fg_feed *feed)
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
static void synthesize_processes(struct perf *perf, struct fg_feed *feed)
{
    const struct fg_ids *processes = &perf->attachment.processes;
    for (size_t index = 0; index < processes->count; index++)
        if (processes->items[index] > 0 && processes->items[index] != getpid())
            fg_synthesizer_add_process(&perf->synthesizer, processes->items[index], feed->queue);
}

static bool run_perf(void *state, struct fg_feed *feed, struct fg_error *error)
{
    struct perf *perf = state;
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
        drain(perf, feed, false);
        is_ok = wait_for_records(perf, error);
    } while (is_ok && !perf->polled.items[POLL_STOP].revents);
    fg_event_set_enable(&perf->events, FG_PERF_SAMPLES, false);
    drain(perf, feed, false);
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

/* The perf backend: drains the kernel's rings into the queue, merged by time. */
#include <errno.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../backend.h"
#include "attach.h"
#include "cgroup.h"
#include "fg/base/clock.h"
#include "fg/tasks/synthesize.h"
#include "waiting.h"

/* A program that starts makes a burst of changes. After the first, the rest are fetched together.
 */
#define BURST_MILLISECONDS 2

#define DRAIN_NICENESS (-10)

/* What is waited for: these, and then the channels. */
enum {
    WAIT_STOP,
    WAIT_CGROUP,
    WAIT_CHANNELS
};

struct found_record {
    struct fg_channel *channel;
    struct fg_ring_place place;
    bool precedes_gap; /* switches after it may have been dropped */
};

struct perf {
    const struct fg_source_options *options;
    struct fg_perf_event event;
    struct fg_channels channels;
    bool is_attached; /* to ids, rather than to a command or to CPUs */
    struct fg_attachment attachment;
    struct fg_cgroup *cgroup; /* or NULL */
    struct fg_synthesizer synthesizer;
    struct fg_waiting *waiting; /* NULL unless time off the CPU is recorded */

    bool counts_idle;
    struct fg_channel_totals at_start;
    uint64_t lost[FG_CHANNEL_ROLE_COUNT]; /* the records that have been reported as lost */
    uint64_t samples;
    uint64_t weight;

    uint64_t clock_offset;
    FG_ARRAY(struct pollfd) waits;
    FG_ARRAY(struct found_record) found;
    bool is_in_burst;
    uint64_t spare[FG_PERF_RECORD_WORDS];
};

static void close_perf(void *state)
{
    struct perf *perf = state;
    fg_waiting_destroy(perf->waiting);
    fg_channels_close(&perf->channels);
    fg_attachment_deinit(&perf->attachment);
    fg_cgroup_destroy(perf->cgroup);
    fg_synthesizer_deinit(&perf->synthesizer);
    FG_ARRAY_FREE(&perf->waits);
    FG_ARRAY_FREE(&perf->found);
    free(perf);
}

static bool open_channels(struct perf *perf, const struct fg_source_options *options,
                          struct fg_error *error)
{
    if (!fg_perf_event_find(options->event ? options->event : "cpu-clock", &perf->event, error))
        return false;
    if (options->mode != FG_MODE_CPU && !fg_waiting_check(options, error))
        return false;
    perf->event.time = options->mode;
    perf->event.needs_kernel |= options->mode != FG_MODE_CPU;
    fg_perf_event_pace(&perf->event, options);
    struct fg_cpus cpus = {0};
    fg_cpus_online(&cpus);
    bool is_open = (!options->scope.cpus || fg_cpus_select(&cpus, options->scope.cpus, error)) &&
                   fg_channels_open(&perf->event, &cpus, &perf->channels, error);
    FG_ARRAY_FREE(&cpus);
    return is_open;
}

static bool tap_subject(struct perf *perf, const struct fg_source_options *options,
                        struct fg_error *error)
{
    const struct fg_scope *scope = &options->scope;
    if (options->launch) {
        if (!fg_launch_hold(options->launch, NULL, NULL, error))
            return false;
        struct fg_subject command = {FG_SUBJECT_COMMAND, fg_launch_pid(options->launch)};
        return fg_channels_tap(&perf->channels, command, error);
    }
    perf->is_attached = fg_scope_has_ids(scope);
    if (perf->is_attached)
        return fg_attach(&perf->attachment, scope, &perf->channels, options->log, error);
    perf->synthesizer.delays_exits = true;
    /* Even a cgroup may: the idle task belongs to the root one. */
    perf->counts_idle = true;
    if (scope->cgroup) {
        perf->cgroup = fg_cgroup_attach(scope->cgroup, &perf->channels, error);
        return perf->cgroup != NULL;
    }
    return fg_channels_tap(&perf->channels, (struct fg_subject){FG_SUBJECT_SYSTEM, -1}, error);
}

static void *open_perf(const struct fg_source_options *options, struct fg_source_facts *facts,
                       struct fg_error *error)
{
    struct perf *perf = FG_NEW(struct perf);
    perf->options = options;
    if (!open_channels(perf, options, error) || !tap_subject(perf, options, error)) {
        close_perf(perf);
        return NULL;
    }
    if (perf->cgroup)
        fg_cgroup_members(perf->cgroup, &perf->attachment.processes);
    if (!options->launch)
        perf->at_start = fg_channels_read(&perf->channels);

    perf->clock_offset = fg_monotonic_offset();
    facts->mode = perf->event.mode;
    facts->event = perf->event.name;
    facts->unit = perf->event.unit;
    facts->rate = perf->event.rate;
    facts->period = perf->event.rate > 0 ? 0 : perf->event.period;
    facts->lacks_room = perf->channels.has_shrunk;
    facts->sees_kernel = perf->channels.sees_kernel;
    return perf;
}

/* Where weights vary, a lost sample is taken to be an average one. */
static uint64_t usual_weight(const struct perf *perf)
{
    if (perf->event.weight > 0)
        return perf->event.weight;
    return perf->samples > 0 ? FG_MAX(perf->weight / perf->samples, 1) : 1;
}

static void report_lost(const struct perf *perf, enum fg_channel_role role, uint64_t count,
                        struct fg_feed *feed)
{
    struct fg_event event = {.kind = FG_EVENT_LOST};
    /* Time is taken from the switches alone, and gaps among those are noticed sooner. */
    if (perf->waiting && role != FG_CHANNEL_CHANGES)
        return;
    if (role == FG_CHANNEL_SAMPLES)
        event.lost = count * usual_weight(perf);
    else
        feed->totals.lost_changes += count;
    feed->totals.lost_at_origin += event.lost;
    fg_queue_push(feed->queue, &event);
}

/* Weighs a sample; false if it is to be left out. */
static bool admit(struct perf *perf, struct fg_event *event, int cpu, uint64_t origin)
{
    /* The clocks leave the idle task out by themselves. */
    if (event->pid == 0 && !perf->event.is_clock && event->sample.registers.known == 0)
        return false;
    if (perf->is_attached && !fg_attachment_admits(&perf->attachment, event->tid, cpu, origin))
        return false;
    if (perf->event.weight > 0)
        event->sample.weight = perf->event.weight;
    perf->samples++;
    perf->weight += event->sample.weight;
    return true;
}

/* An anchor makes switches among a thread's children dearer. Time that is taken from the switches
 * adds up without one, so there it is spent only on a process's fork, for the parent's stacks. */
static void anchor_parents(struct perf *perf, const struct fg_event *event)
{
    enum fg_mode mode = perf->options->mode;
    if (event->kind == FG_EVENT_EXIT)
        fg_channels_unanchor(&perf->channels, event->tid);
    if (event->kind != FG_EVENT_FORK || fg_scope_is_wide(&perf->options->scope))
        return;
    if (mode == FG_MODE_CPU || (mode == FG_MODE_WALL && event->pid != event->parent.pid))
        fg_channels_anchor(&perf->channels, event->parent.tid);
}

static void forward(struct perf *perf, const struct found_record *found, struct fg_feed *feed)
{
    const struct fg_channel *channel = found->channel;
    struct fg_event event;
    uint64_t origin = 0;
    enum fg_perf_meaning meaning =
        fg_perf_decode(fg_ring_record(&channel->ring, found->place, perf->spare),
                       fg_channels_extras(&perf->channels, channel->role), &event, &origin);
    if (meaning == FG_PERF_THROTTLE)
        feed->totals.throttles++;
    if (meaning == FG_PERF_MALFORMED)
        report_lost(perf, channel->role, 1, feed);
    if (meaning != FG_PERF_EVENT && meaning != FG_PERF_SWITCH)
        return;

    if (event.kind == FG_EVENT_LOST) {
        perf->lost[channel->role] += event.lost;
        report_lost(perf, channel->role, event.lost, feed);
        return;
    }
    event.time += perf->clock_offset;
    if (perf->waiting)
        fg_waiting_take(perf->waiting, channel->role, meaning, &event);
    if (found->precedes_gap)
        fg_waiting_interrupt(perf->waiting, event.time);
    if (event.kind == FG_EVENT_SAMPLE &&
        (perf->waiting || !admit(perf, &event, channel->cpu, origin)))
        return;
    if (perf->is_attached)
        fg_attachment_follow(&perf->attachment, &event, &perf->channels);
    anchor_parents(perf, &event);
    fg_synthesizer_push(&perf->synthesizer, &event, feed->queue);
}

static int compare_found(const void *left, const void *right)
{
    const struct found_record *a = left;
    const struct found_record *b = right;
    if (a->place.time != b->place.time)
        return FG_COMPARE(a->place.time, b->place.time);
    /* A coarse clock makes ties. Changes, whose channels come last, then go before samples. */
    if (a->channel != b->channel)
        return FG_COMPARE(b->channel, a->channel);
    return FG_COMPARE(a->place.position, b->place.position);
}

static void find_records(struct perf *perf, struct fg_channel *channel, uint64_t horizon,
                         struct fg_feed *feed)
{
    struct found_record found = {.channel = channel};
    enum fg_ring_search search = FG_RING_NOTHING;
    size_t before = perf->found.count;
    while ((search = fg_ring_find(&channel->ring, horizon, &found.place)) == FG_RING_FOUND) {
        FG_ARRAY_PUSH(&perf->found, found);
        perf->is_in_burst |= channel->role == FG_CHANNEL_CHANGES;
    }
    if (search == FG_RING_DAMAGED)
        report_lost(perf, channel->role, 1, feed);
    if (channel->role == FG_CHANNEL_SWITCHES && perf->found.count > before)
        FG_ARRAY_LAST(&perf->found).precedes_gap =
            search == FG_RING_DAMAGED || fg_ring_is_crowded(&channel->ring);
}

/* The kernel tells of a loss only with the ring's next record. By then the other rings' switches
 * would have been paired wrongly, so a ring of switches that is nearly full counts as a loss. */
static void release_rings(struct perf *perf, uint64_t now)
{
    for (size_t index = 0; index < perf->channels.count; index++) {
        struct fg_channel *channel = &perf->channels.items[index];
        if (channel->role == FG_CHANNEL_SWITCHES && fg_ring_is_crowded(&channel->ring))
            fg_waiting_interrupt(perf->waiting, now);
        fg_ring_release(&channel->ring);
    }
}

/* The clock is read before the rings, and newer records are left for the next round. Whatever a
 * record depends on (its fork, its mappings) was written before it was stamped, and so is found in
 * the same round or an earlier one, on whichever CPU it happened. */
static void drain(struct perf *perf, struct fg_feed *feed)
{
    uint64_t now = fg_now();
    perf->found.count = 0;
    perf->is_in_burst = false;
    for (size_t index = 0; index < perf->channels.count; index++)
        find_records(perf, &perf->channels.items[index], now - perf->clock_offset, feed);
    FG_ARRAY_SORT(&perf->found, compare_found);
    for (size_t index = 0; index < perf->found.count; index++)
        forward(perf, &perf->found.items[index], feed);
    release_rings(perf, now);
    fg_synthesizer_flush_exits(&perf->synthesizer, now, feed->queue);
    if (perf->waiting)
        fg_waiting_end_round(perf->waiting, now);
    else
        fg_queue_publish(feed->queue, now);
}

static bool wait_for_records(struct perf *perf, struct fg_error *error)
{
    size_t count = perf->waits.count;
    if (perf->is_in_burst)
        count = WAIT_CHANNELS + perf->channels.sample_channels;
    int timeout = perf->is_in_burst ? BURST_MILLISECONDS : FG_PUBLISH_MILLISECONDS;
    if (perf->waiting)
        timeout = FG_MIN(timeout, fg_waiting_patience(perf->waiting));
    if (poll(perf->waits.items, count, timeout) < 0 && errno != EINTR)
        return fg_fail_errno(error, errno, "cannot wait for samples");
    return !perf->cgroup || fg_cgroup_follow(perf->cgroup, &perf->channels, error);
}

/* A ring reports a loss only before its next record, so the last loss has to be asked for. */
static void read_totals(const struct perf *perf, struct fg_feed *feed)
{
    struct fg_channel_totals totals = fg_channels_read(&perf->channels);
    for (enum fg_channel_role role = 0; role < FG_CHANNEL_ROLE_COUNT; role++)
        if (totals.lost[role] > perf->lost[role])
            report_lost(perf, role, totals.lost[role] - perf->lost[role], feed);

    uint64_t count = totals.count - FG_MIN(totals.count, perf->at_start.count);
    const struct fg_attachment *attachment = &perf->attachment;
    /* A thread with two taps was counted twice. */
    if (attachment->repeated > 0)
        count = (uint64_t)((double)count * (double)attachment->kept /
                           (double)(attachment->kept + attachment->repeated));
    if (!perf->event.is_clock)
        feed->totals.event_count = count;
    else if (perf->counts_idle)
        feed->totals.cpu_time =
            (perf->samples + perf->lost[FG_CHANNEL_SAMPLES]) * perf->event.period;
    else
        feed->totals.cpu_time = count;
}

/* At once, while the processes are sure to be there. Their taps are open, so no change is missed.
 */
static void introduce_processes(struct perf *perf, struct fg_feed *feed)
{
    const struct fg_ids *processes = &perf->attachment.processes;
    for (size_t index = 0; index < processes->count; index++)
        if (processes->items[index] > 0 && processes->items[index] != getpid())
            fg_synthesizer_add_process(&perf->synthesizer, processes->items[index], feed->queue);
}

static bool run_perf(void *state, struct fg_feed *feed, struct fg_error *error)
{
    struct perf *perf = state;
    /* Where it is allowed. This thread does little, but the rings overflow if it is kept waiting.
     */
    setpriority(PRIO_PROCESS, (id_t)gettid(), DRAIN_NICENESS);

    FG_ARRAY_PUSH(&perf->waits, (struct pollfd){feed->stop_descriptor, POLLIN});
    FG_ARRAY_PUSH(&perf->waits, (struct pollfd){perf->cgroup ? perf->cgroup->watch : -1, POLLIN});
    for (size_t index = 0; index < perf->channels.count; index++)
        FG_ARRAY_PUSH(&perf->waits,
                      (struct pollfd){perf->channels.items[index].descriptor, POLLIN});
    introduce_processes(perf, feed);
    if (perf->options->mode != FG_MODE_CPU)
        perf->waiting = fg_waiting_create(perf->options, &perf->attachment, &perf->channels,
                                          &perf->synthesizer, feed);

    bool is_sound = true;
    do {
        drain(perf, feed);
        is_sound = wait_for_records(perf, error);
    } while (is_sound && !perf->waits.items[WAIT_STOP].revents);
    fg_channels_disable(&perf->channels);
    drain(perf, feed);
    fg_synthesizer_flush_exits(&perf->synthesizer, UINT64_MAX, feed->queue);
    read_totals(perf, feed);
    if (perf->waiting)
        fg_waiting_finish(perf->waiting);
    return is_sound;
}

const struct fg_backend fg_perf_backend = {
    .open = open_perf,
    .run = run_perf,
    .close = close_perf,
    .can_attach = true,
    .has_perf_events = true,
    .unsampled_cause = "threads that run for less than a period are missed; raise -F",
};

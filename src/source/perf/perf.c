/* The perf backend: drains the kernel's rings into the queue, merged by time. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../backend.h"
#include "../system.h"
#include "channels.h"
#include "fg/base/clock.h"

/* A program that starts makes a burst of changes. After the first, the rest are fetched together.
 */
#define BURST_MILLISECONDS 2

#define DRAIN_NICENESS (-10)

struct found_record {
    struct fg_channel *channel;
    struct fg_ring_place place;
};

struct perf {
    struct fg_channels channels;
    uint64_t clock_offset;
    FG_ARRAY(struct pollfd) waits; /* the stop descriptor, and then the channels */
    FG_ARRAY(struct found_record) found;
    bool is_in_burst;
    uint64_t spare[FG_PERF_RECORD_WORDS];
};

static void close_perf(void *state)
{
    struct perf *perf = state;
    fg_channels_close(&perf->channels);
    FG_ARRAY_FREE(&perf->waits);
    FG_ARRAY_FREE(&perf->found);
    free(perf);
}

static uint64_t allowed_rate(uint64_t rate)
{
    long limit = 0;
    if (fg_kernel_setting("perf_event_max_sample_rate", &limit) && limit > 0)
        return FG_MIN(rate, (uint64_t)limit);
    return rate;
}

static void *open_perf(const struct fg_source_options *options, struct fg_source_facts *facts,
                       struct fg_error *error)
{
    if (!options->launch) {
        fg_error_set(error, 0, "the perf source needs a command");
        return NULL;
    }
    uint64_t rate = allowed_rate(options->rate);
    struct perf *perf = FG_NEW(struct perf);
    if (!fg_launch_hold(options->launch, NULL, NULL, error) ||
        !fg_channels_open(fg_launch_pid(options->launch), rate, &perf->channels, error)) {
        close_perf(perf);
        return NULL;
    }
    if (rate < options->rate)
        fg_log(options->log,
               "sampling at %" PRIu64 " Hz, the most that kernel.perf_event_max_sample_rate allows",
               rate);
    perf->clock_offset = fg_monotonic_offset();
    facts->mode = "cpu";
    facts->event = "cpu-clock";
    facts->unit = "samples";
    facts->rate = rate;
    facts->sees_kernel = perf->channels.sees_kernel;
    return perf;
}

static void report_lost(const struct fg_channel *channel, uint64_t count, struct fg_feed *feed)
{
    bool are_samples = channel->role == FG_CHANNEL_SAMPLES;
    if (are_samples)
        feed->totals.lost_at_origin += count;
    else
        feed->totals.lost_changes += count;
    struct fg_event event = {.kind = FG_EVENT_LOST, .lost = are_samples ? count : 0};
    fg_queue_push(feed->queue, &event);
}

static void forward(struct perf *perf, const struct found_record *found, struct fg_feed *feed)
{
    struct fg_channel *channel = found->channel;
    struct fg_event event;
    switch (fg_perf_decode(fg_ring_record(&channel->ring, found->place, perf->spare), &event)) {
    case FG_PERF_EVENT:
        if (event.kind == FG_EVENT_LOST) {
            channel->lost += event.lost;
            report_lost(channel, event.lost, feed);
        } else {
            event.time += perf->clock_offset;
            fg_queue_push(feed->queue, &event);
        }
        break;
    case FG_PERF_THROTTLE:
        feed->totals.throttles++;
        break;
    case FG_PERF_MALFORMED:
        report_lost(channel, 1, feed);
        break;
    case FG_PERF_IRRELEVANT:
        break;
    }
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
    while ((search = fg_ring_find(&channel->ring, horizon, &found.place)) == FG_RING_FOUND) {
        FG_ARRAY_PUSH(&perf->found, found);
        perf->is_in_burst |= channel->role == FG_CHANNEL_CHANGES;
    }
    if (search == FG_RING_DAMAGED)
        report_lost(channel, 1, feed);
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
    for (size_t index = 0; index < perf->channels.count; index++)
        fg_ring_release(&perf->channels.items[index].ring);
    fg_queue_publish(feed->queue, now);
}

static bool wait_for_records(struct perf *perf, struct fg_error *error)
{
    size_t sample_channels = perf->channels.count / FG_CHANNEL_ROLE_COUNT;
    size_t count = perf->is_in_burst ? 1 + sample_channels : perf->waits.count;
    int timeout = perf->is_in_burst ? BURST_MILLISECONDS : FG_PUBLISH_MILLISECONDS;
    if (poll(perf->waits.items, count, timeout) < 0 && errno != EINTR)
        return fg_fail_errno(error, errno, "cannot wait for samples");
    /* An event whose threads have all gone stays ready for ever. */
    for (size_t index = 1; index < count; index++)
        if (perf->waits.items[index].revents & (POLLHUP | POLLERR))
            perf->waits.items[index].fd = -1;
    return true;
}

/* A ring reports a loss only before its next record, so the last loss has to be asked for. */
static void read_totals(const struct perf *perf, struct fg_feed *feed)
{
    for (size_t index = 0; index < perf->channels.count; index++) {
        const struct fg_channel *channel = &perf->channels.items[index];
        struct fg_channel_reading reading = fg_channel_read(channel);
        if (channel->role == FG_CHANNEL_SAMPLES)
            feed->totals.cpu_time += reading.value;
        if (reading.lost > channel->lost)
            report_lost(channel, reading.lost - channel->lost, feed);
    }
}

static bool run_perf(void *state, struct fg_feed *feed, struct fg_error *error)
{
    struct perf *perf = state;
    /* Where it is allowed. This thread does little, but the rings overflow if it is kept waiting.
     */
    setpriority(PRIO_PROCESS, (id_t)gettid(), DRAIN_NICENESS);

    FG_ARRAY_PUSH(&perf->waits, (struct pollfd){feed->stop_descriptor, POLLIN});
    for (size_t index = 0; index < perf->channels.count; index++)
        FG_ARRAY_PUSH(&perf->waits,
                      (struct pollfd){perf->channels.items[index].descriptor, POLLIN});

    bool is_sound = true;
    while ((is_sound = wait_for_records(perf, error)) && !perf->waits.items[0].revents)
        drain(perf, feed);
    fg_channels_disable(&perf->channels);
    drain(perf, feed);
    read_totals(perf, feed);
    return is_sound;
}

const struct fg_backend fg_perf_backend = {open_perf, run_perf, close_perf};

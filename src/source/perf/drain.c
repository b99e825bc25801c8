/* Drains the ring buffers of all CPUs into the queue, merged by time. Each record is shown to the
 * parts of the source that follow its kind, which may weigh a sample, add to it or leave it out. */
#include "drain.h"

#include "fg/base/clock.h"

/* This many side-band records in a window would cost the target about 1% in wake-ups. Until a
 * window has fewer, they wake nobody, and are all read as in a burst. */
#define SIDE_BAND_WINDOW (40 * FG_MILLISECOND)
#define MOST_WAKEUPS 64

/* Where weights vary, a lost sample is taken to be an average one. */
static uint64_t usual_weight(const struct fg_perf_source *perf)
{
    if (perf->spec.weight > 0)
        return perf->spec.weight;
    return perf->samples > 0 ? FG_MAX(perf->weight / perf->samples, 1) : 1;
}

static void report_lost(struct fg_perf_source *perf, const struct fg_perf_buffer *buffer,
                        uint64_t count, struct fg_feed *feed)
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
static bool is_for_skid(const struct fg_perf_source *perf, const struct fg_perf_buffer *buffer)
{
    return buffer->role == FG_PERF_SWITCHES && !perf->off_cpu;
}

static void read_switches(struct fg_perf_source *perf, struct fg_perf_buffer *buffer,
                          uint64_t horizon)
{
    fg_skid_read_switches(&perf->skid, buffer->cpu, &buffer->ring, horizon, perf->spare);
}

static bool has_skidded(struct fg_perf_source *perf, const struct fg_found_record *found, pid_t tid)
{
    return found->buffer->role == FG_PERF_SAMPLES &&
           !fg_skid_keeps(&perf->skid, found->buffer->cpu, tid, found->place.time);
}

/* Sets a sample's weight; false if it is to be left out. */
static bool admit(struct fg_perf_source *perf, const struct fg_found_record *found,
                  struct fg_event *event, uint64_t event_id)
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
static void block_swaps_of_parent(struct fg_perf_source *perf, const struct fg_event *event)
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

static void forward_waker(struct fg_perf_source *perf, const struct fg_found_record *found,
                          struct fg_perf_words record, struct fg_event *event, struct fg_feed *feed)
{
    if (event->kind != FG_EVENT_SAMPLE ||
        !fg_perf_off_cpu_take_waking(perf->off_cpu, record, event))
        return;
    fg_deep_stacks_take(perf->deep_stacks, found->buffer, found->place, event);
    fg_queue_push(feed->queue, event);
}

static void forward(struct fg_perf_source *perf, const struct fg_found_record *found,
                    struct fg_feed *feed)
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
    const struct fg_found_record *a = left;
    const struct fg_found_record *b = right;
    if (a->place.time != b->place.time)
        return FG_COMPARE(a->place.time, b->place.time);
    /* A coarse clock makes ties. Side-band records, whose buffers come later, then go first. */
    if (a->buffer != b->buffer)
        return FG_COMPARE(b->buffer, a->buffer);
    return FG_COMPARE(a->place.position, b->place.position);
}

static void find_records(struct fg_perf_source *perf, struct fg_perf_buffer *buffer,
                         uint64_t horizon, struct fg_feed *feed)
{
    struct fg_found_record found = {.buffer = buffer};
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
static void release_rings(struct fg_perf_source *perf, uint64_t now)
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
static void report_last_losses(struct fg_perf_source *perf, struct fg_feed *feed)
{
    fg_event_set_count_lost(&perf->events);
    for (size_t index = 0; index < perf->events.buffers.count; index++) {
        const struct fg_perf_buffer *buffer = &perf->events.buffers.items[index];
        if (fg_ring_may_hide_loss(&buffer->ring) && buffer->lost > buffer->reported_lost)
            report_lost(perf, buffer, buffer->lost - buffer->reported_lost, feed);
    }
}

static void limit_wakeups(struct fg_perf_source *perf, uint64_t now)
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
 * the same round or an earlier one, on whichever CPU it happened. */
uint64_t fg_perf_drain(struct fg_perf_source *perf, struct fg_feed *feed, bool precedes_pause)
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

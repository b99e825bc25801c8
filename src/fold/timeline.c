/* Keeps the samples between --from and --to, and divides them into the windows of --every. Times
 * are on the profiler's clock, and a range or window includes its start but not its end.
 *
 * Samples in time order pass straight through, and close windows as they go. Samples are buffered
 * in four cases:
 * - The reader's samples are not in time order. They are sorted when the recording ends.
 * - A window ends about when a checkpoint is due. It waits for that, to learn what was lost.
 * - The range is tentative (see range.h), so the samples may yet have to be dropped.
 * - The samples are waits, which are cut at any moment (see waits.h). They and each checkpoint are
 *   then handled one checkpoint late. */
#include "timeline.h"

#include "hints.h"
#include "open_window.h"

/* Checkpoints come about a second apart, and a window closes at the one nearest to its end. */
#define CHECKPOINT_SLACK (FG_SECOND / 2)

/* How early or late a checkpoint may be. */
#define CHECKPOINT_JITTER (FG_SECOND / 10)

/* Few enough to take a few megabytes, and enough that a steady program never passes it. */
#define NAME_LIMIT 16384

static struct fg_timeline *timeline_of(struct fg_sink *sink)
{
    return fg_collector_of(sink)->timeline;
}

static void reset(struct fg_sink *sink)
{
    struct fg_timeline *timeline = timeline_of(sink);
    fg_sample_buffer_clear(&timeline->pending);
    fg_sample_buffer_clear(&timeline->tentative);
    fg_map_deinit(&timeline->tentative_numbers);
    fg_waits_deinit(&timeline->waits);
    size_t kept = offsetof(struct fg_timeline, pending);
    memset((char *)timeline + kept, 0, sizeof(*timeline) - kept);
    sink->stream = (struct fg_sink_stream){0};
}

static void lose(struct fg_sink *sink, uint64_t since, uint64_t until, uint64_t lost)
{
    struct fg_timeline *timeline = timeline_of(sink);
    bool is_late_enough = until > timeline->from || since >= timeline->from;
    if (!timeline->has_begun || (is_late_enough && since < timeline->to))
        timeline->stream->lost = fg_later(timeline->stream->lost, lost);
}

static uint64_t start_of(const struct fg_timeline *timeline, const struct fg_sample_info *info)
{
    if (!timeline->stream->has_intervals)
        return info->time;
    return info->time - (uint64_t)FG_MIN(info->weight * FG_MICROSECOND / FG_WEIGHT_ONE, info->time);
}

static bool add_in_order(struct fg_timeline *timeline, struct fg_sample_info info,
                         struct fg_error *error)
{
    uint64_t start = start_of(timeline, &info);
    if ((!timeline->stream->has_sample && !fg_timeline_take_first_sample(timeline, start, error)) ||
        !fg_timeline_advance(timeline, info.time, error))
        return false;

    if (info.time < timeline->from || start >= timeline->to)
        return true;
    if (start < timeline->from || info.time > timeline->to) {
        uint64_t inside =
            fg_earlier(FG_MIN(info.time, timeline->to), FG_MAX(start, timeline->from));
        info.weight = fg_weight_of(inside / FG_MICROSECOND);
        if (info.weight == 0)
            return true;
    }
    return fg_timeline_keep(timeline, info, error);
}

/* Adds the part of a wait that lies in `interval`. */
static bool add_part(struct fg_timeline *timeline, const struct fg_timed_wait *wait,
                     struct fg_interval interval, struct fg_error *error)
{
    struct fg_sample_info info = wait->info;
    info.weight = fg_wait_weight_in(&timeline->waits, wait, interval);
    if (info.weight == 0)
        return true;
    if (fg_wait_weight_in(&timeline->waits, wait,
                          (struct fg_interval){interval.end, timeline->to}) > 0)
        info.observations = 0;
    fg_restore_stack(timeline->collector, wait->stacks, wait->node);
    return fg_timeline_keep(timeline, info, error);
}

static int compare_starts(const void *left, const void *right)
{
    const struct fg_timed_wait *a = left;
    const struct fg_timed_wait *b = right;
    return a->span.start != b->span.start ? FG_COMPARE(a->span.start, b->span.start)
                                          : FG_COMPARE(a->sequence, b->sequence);
}

/* Goes through the windows that the placed waits lie in. Those before `open_count` have begun and
 * not ended, and those from `next` on have not begun. */
static bool divide_waits(struct fg_timeline *timeline, struct fg_error *error)
{
    struct fg_wait_list *list = &timeline->waits.placed;
    uint64_t every = timeline->options->every;
    FG_ARRAY_SORT(list, compare_starts);
    uint64_t time = timeline->from;
    uint64_t last_end = 0;
    for (size_t i = 0; i < list->count; i++)
        last_end = FG_MAX(last_end, list->items[i].span.end);
    for (size_t open_count = 0, next = 0; open_count > 0 || next < list->count;) {
        if (open_count == 0)
            time = FG_MAX(time, list->items[next].span.start);
        if (time >= FG_MIN(last_end, timeline->to))
            break;
        if (!fg_timeline_advance(timeline, time, error))
            return false;
        while (next < list->count && list->items[next].span.start < timeline->window_end)
            list->items[open_count++] = list->items[next++];

        uint64_t change = next < list->count ? list->items[next].span.start : UINT64_MAX;
        for (size_t i = 0; i < open_count; i++)
            change = FG_MIN(change, list->items[i].span.end);
        uint64_t unchanged = fg_earlier(FG_MIN(change, timeline->to), timeline->window_end) / every;
        if (!timeline->sink->part.has_time && unchanged > FG_IDLE_WINDOW_LIMIT)
            timeline->window_end += unchanged * every;

        struct fg_interval window = {time, FG_MIN(timeline->window_end, timeline->to)};
        size_t kept = 0;
        for (size_t i = 0; i < open_count; i++) {
            if (!add_part(timeline, &list->items[i], window, error))
                return false;
            if (list->items[i].span.end > window.end)
                list->items[kept++] = list->items[i];
        }
        open_count = kept;
        time = window.end;
    }
    return fg_timeline_advance(timeline, fg_earlier(last_end, 1), error);
}

/* Adds the waits from the latest checkpoint to `end`. */
static bool add_waits(struct fg_timeline *timeline, uint64_t end, struct fg_error *error)
{
    const struct fg_wait_list *list = &timeline->waits.placed;
    /* A range that ends at a checkpoint holds what a long window that ends there does. */
    fg_waits_place(&timeline->waits, (struct fg_interval){timeline->latest_checkpoint, end},
                   end != timeline->from && end != timeline->to);
    if (timeline->writer)
        return divide_waits(timeline, error);
    for (size_t i = 0; i < list->count; i++)
        if (!fg_timeline_advance(timeline, list->items[i].info.time, error) ||
            !add_part(timeline, &list->items[i], (struct fg_interval){timeline->from, timeline->to},
                      error))
            return false;
    return true;
}

static bool add_pending(struct fg_timeline *timeline, struct fg_error *error)
{
    for (size_t i = 0; i < timeline->pending.samples.count; i++) {
        if (!add_in_order(timeline, *fg_restore_sample(timeline->collector, &timeline->pending, i),
                          error))
            return false;
    }
    fg_sample_buffer_clear(&timeline->pending);
    return true;
}

/* Whether a sample at `time` is past the end of a window that waits for a checkpoint. */
static bool awaits_checkpoint(const struct fg_timeline *timeline, uint64_t time)
{
    if (!timeline->writer || !timeline->stream->has_checkpoints ||
        timeline->stream->has_intervals || !timeline->is_open)
        return false;
    return time >= timeline->window_end &&
           timeline->window_end >=
               fg_later(timeline->latest_checkpoint, FG_SECOND - CHECKPOINT_JITTER) &&
           time < fg_later(timeline->latest_checkpoint, FG_SECOND + CHECKPOINT_JITTER);
}

static bool has_many_names(const struct fg_collector *collector)
{
    return fg_profile_name_count(collector->profile) + collector->sink.frames.frames.count >
           NAME_LIMIT;
}

/* Bounds the memory of an endless stream: if a window has just closed and there are many names,
 * frees them and returns true. */
static bool free_names(struct fg_timeline *timeline)
{
    struct fg_collector *collector = timeline->collector;
    struct fg_frame_set *frames = &collector->sink.frames;
    if (timeline->writer->window_count == timeline->windows_checked ||
        timeline->pending.samples.count > 0 || timeline->waits.held.count > 0)
        return false;
    timeline->windows_checked = timeline->writer->window_count;
    if (!has_many_names(collector))
        return false;

    /* The counts of frames with no symbol are freed with the names. */
    fg_report_unsymbolized(collector);
    collector->frame_count = 0;
    struct fg_frame_set empty = {frames->profile, frames->options, .features = frames->features};
    fg_frame_set_deinit(frames);
    *frames = empty;
    fg_profile_forget_names(collector->profile);
    return true;
}

static bool advance_stream(struct fg_sink *sink, uint64_t time, bool *has_freed_names,
                           struct fg_error *error)
{
    struct fg_timeline *timeline = timeline_of(sink);
    if (!fg_timeline_places_waits(timeline) && !awaits_checkpoint(timeline, time) &&
        !(add_pending(timeline, error) && fg_timeline_advance(timeline, time, error)))
        return false;
    *has_freed_names = free_names(timeline);
    return true;
}

static void resume(struct fg_timeline *timeline, uint64_t time)
{
    if (timeline->writer) {
        timeline->window_start = time;
        timeline->window_end = fg_timeline_end_of_window_at(timeline, time);
    } else {
        timeline->paused += fg_earlier(FG_MIN(time, timeline->to), timeline->latest_checkpoint);
    }
    timeline->resume_time = timeline->latest_checkpoint = time;
    timeline->latest = FG_MAX(timeline->latest, time);
}

static bool pass_checkpoint(struct fg_timeline *timeline, struct fg_checkpoint checkpoint,
                            struct fg_error *error)
{
    uint64_t time = checkpoint.time;
    uint64_t every = timeline->options->every;
    bool was_paused = timeline->is_paused;
    timeline->is_paused = checkpoint.is_paused;
    if (was_paused) {
        resume(timeline, time);
        return true;
    }
    fg_timeline_resolve_range(timeline, time, false);
    /* A loss goes to the window that holds most of its second. */
    uint64_t middle = time - fg_earlier(time, timeline->latest_checkpoint) / 2;
    if (timeline->pending.samples.count == 0 && !fg_timeline_advance(timeline, middle, error))
        return false;
    lose(timeline->sink, timeline->latest_checkpoint, time, checkpoint.lost);
    timeline->latest_checkpoint = time;
    if (!add_pending(timeline, error) || !fg_timeline_advance(timeline, time, error))
        return false;
    if (!timeline->is_open || every == 0 || timeline->window_start >= FG_MIN(time, timeline->to))
        return true;
    if (time >= timeline->to || timeline->is_paused)
        return fg_timeline_close_window(timeline, FG_MIN(time, timeline->to), error);

    uint64_t reach = fg_later(time, CHECKPOINT_SLACK);
    if (!fg_timeline_closes_at_checkpoints(timeline) || reach < timeline->window_end)
        return true;
    timeline->window_end = fg_later(reach - (reach - timeline->window_end) % every, every);
    return fg_timeline_close_window(timeline, time, error);
}

static bool pass_deferred(struct fg_timeline *timeline, struct fg_error *error)
{
    struct fg_checkpoint deferred = timeline->deferred;
    timeline->deferred.time = 0;
    return deferred.time == 0 || (add_waits(timeline, deferred.time, error) &&
                                  pass_checkpoint(timeline, deferred, error));
}

static bool take_checkpoint(struct fg_sink *sink, uint64_t time, uint64_t lost,
                            struct fg_error *error)
{
    struct fg_timeline *timeline = timeline_of(sink);
    const struct fg_sink_stream *stream = timeline->stream;
    struct fg_checkpoint checkpoint = {time, lost, stream->is_paused};
    if (!fg_timeline_places_waits(timeline) || !timeline->has_begun)
        return pass_checkpoint(timeline, checkpoint, error);
    if ((timeline->writer && stream->release && !stream->release(stream->context, error)) ||
        !pass_deferred(timeline, error))
        return false;
    timeline->deferred = checkpoint;
    /* No wait goes on across a pause, and names can be freed only while no wait is held. */
    bool can_wait =
        !stream->is_paused && !(timeline->writer && has_many_names(timeline->collector));
    return can_wait || pass_deferred(timeline, error);
}

static bool flush(struct fg_sink *sink, struct fg_error *error)
{
    struct fg_timeline *timeline = timeline_of(sink);
    if (!fg_timeline_places_waits(timeline))
        return add_pending(timeline, error);
    return pass_deferred(timeline, error) && add_waits(timeline, UINT64_MAX, error);
}

/* Waits are placed thread by thread, whatever names the options give the threads. */
static struct fg_named_thread identify_thread(struct fg_sink *sink,
                                              const struct fg_thread_text *text)
{
    struct fg_named_thread thread = timeline_of(sink)->name_thread(sink, text);
    if (!timeline_of(sink)->options->is_chart)
        thread.identity = fg_hash_span(text->tid) ^ fg_hash_span(text->pid) << 1;
    return thread;
}

static bool hold_wait(struct fg_timeline *timeline, struct fg_sample_info info,
                      struct fg_error *error)
{
    if (!timeline->stream->has_sample &&
        !fg_timeline_take_first_sample(timeline, start_of(timeline, &info), error))
        return false;
    uint64_t checkpoint = FG_MAX(timeline->deferred.time, timeline->latest_checkpoint);
    if (info.weight > 0)
        fg_waits_hold(&timeline->waits, timeline->collector, info, info.time <= checkpoint);
    return true;
}

static bool add_sample(struct fg_sink *sink, const struct fg_sink_sample *sample,
                       struct fg_error *error)
{
    struct fg_collector *collector = fg_collector_of(sink);
    struct fg_timeline *timeline = collector->timeline;
    struct fg_sample_info info;
    if (!fg_collector_prepare(collector, sample, &info, error))
        return false;
    /* A stack that is too deep is refused now, while the reader can say where it is. */
    if (collector->stack.count > FG_DEPTH_LIMIT)
        return fg_collector_add(collector, &info, error);
    if (fg_timeline_places_waits(timeline))
        return hold_wait(timeline, info, error);
    if (sink->stream.describe && !awaits_checkpoint(timeline, info.time))
        return add_in_order(timeline, info, error);

    struct fg_buffered_sample buffered = {info, timeline->pending.samples.count,
                                          fg_save_stack(collector, &timeline->pending.stacks)};
    FG_ARRAY_PUSH(&timeline->pending.samples, buffered);
    if (!sink->stream.describe)
        fg_collector_count(collector, &info);
    return true;
}

static int compare_times(const void *left, const void *right)
{
    const struct fg_buffered_sample *a = left;
    const struct fg_buffered_sample *b = right;
    return a->info.time != b->info.time ? FG_COMPARE(a->info.time, b->info.time)
                                        : FG_COMPARE(a->sequence, b->sequence);
}

static void copy_facts(void *context, struct fg_facts *facts)
{
    fg_facts_copy(facts, context);
}

static bool add_sorted(struct fg_timeline *timeline, struct fg_facts *facts, struct fg_error *error)
{
    FG_ARRAY_SORT(&timeline->pending.samples, compare_times);
    timeline->sink->part = (struct fg_sink_part){0};
    timeline->stream->describe = copy_facts;
    timeline->stream->context = facts;

    /* Such input does not say when a loss happened, or how its `start` relates to its samples'
     * clock. */
    if (!fg_facts_is(facts, "lost", "0"))
        fg_facts_remove(facts, "lost");
    fg_facts_remove(facts, "start");

    if (!fg_timeline_begin(timeline->sink, timeline->pending.samples.items[0].info.time, error))
        return fg_fail_at(error, "%s", timeline->sink->origin);
    return add_pending(timeline, error);
}

static bool end_part(struct fg_sink *sink, struct fg_facts *facts, const char *origin,
                     struct fg_error *error)
{
    (void)origin;
    struct fg_timeline *timeline = timeline_of(sink);
    bool is_done = (timeline->pending.samples.count == 0 || add_sorted(timeline, facts, error)) &&
                   fg_timeline_finish_range(timeline, error) &&
                   fg_timeline_close_last_window(timeline, facts, error);
    reset(sink);
    return is_done;
}

void fg_timeline_attach(struct fg_collector *collector, struct fg_window_writer *writer)
{
    static const struct fg_sink_timeline operations = {reset, fg_timeline_begin, advance_stream,
                                                       lose,  take_checkpoint,   flush};
    struct fg_sink *sink = &collector->sink;
    collector->timeline = FG_NEW(struct fg_timeline);
    *collector->timeline =
        (struct fg_timeline){collector,          sink,   &sink->stream,
                             collector->options, writer, .name_thread = sink->name_thread};
    sink->name_thread = identify_thread;
    sink->add = add_sample;
    sink->end_part = end_part;
    sink->timeline = &operations;
    sink->writes_windows = writer != NULL;
    if (fg_timeline_has_short_windows(collector->timeline) && !writer->stream &&
        !strchr(writer->pattern, '%'))
        fg_log(sink->log, "-o writes a numbered file for each window; for one file, use > %s",
               writer->pattern);
}

void fg_timeline_detach(struct fg_collector *collector)
{
    if (collector->timeline)
        reset(&collector->sink);
    free(collector->timeline);
}

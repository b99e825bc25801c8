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

#include "fg/base/clock.h"
#include "fg/base/map.h"
#include "hints.h"
#include "range.h"
#include "sample_buffer.h"
#include "waits.h"

/* A longer gap, as after a jump of the clock, becomes one idle window instead of thousands. */
#define IDLE_WINDOW_LIMIT 1000

/* Checkpoints come about a second apart, and a window closes at the one nearest to its end. */
#define CHECKPOINT_SLACK (FG_SECOND / 2)

/* How early or late a checkpoint may be. */
#define CHECKPOINT_JITTER (FG_SECOND / 10)

/* Few enough to take a few megabytes, and enough that a steady program never passes it. */
#define NAME_LIMIT 16384

struct checkpoint {
    uint64_t time;
    uint64_t lost;
    bool is_paused; /* from here to the next */
};

enum wait_handling {
    WAITS_UNDECIDED,
    WAITS_WHOLE, /* there are none, or windows close only at checkpoints */
    WAITS_PLACED,
};

struct fg_timeline {
    struct fg_collector *collector;
    struct fg_sink *sink;
    struct fg_sink_stream *stream;
    const struct fg_fold_options *options;
    struct fg_window_writer *writer;
    uint64_t windows_checked; /* by free_names */
    struct fg_named_thread (*name_thread)(struct fg_sink *, const struct fg_thread_text *);

    /* The rest describes one recording. */
    struct fg_sample_buffer pending;

    enum wait_handling wait_handling;
    struct fg_waits waits;
    struct checkpoint deferred; /* its time is 0 if there is none */

    /* What a tentative range has kept. Except in a chart, samples of one stack are added up. */
    struct fg_time_range range;
    struct fg_sample_buffer tentative;
    struct fg_map tentative_numbers; /* positions from 1, by node */

    bool has_begun;
    uint64_t begin;
    uint64_t begin_date; /* when it was read, to name the files of a recording with no date */
    uint64_t first_sample;
    uint64_t latest;
    uint64_t latest_checkpoint;
    uint64_t from; /* UINT64_MAX, as is `to`, while it counts from a first sample yet to come */
    uint64_t to;

    bool is_open; /* the range has started, so there is a window */
    uint64_t window_start;
    uint64_t window_end;

    bool is_paused;       /* since the latest checkpoint */
    uint64_t resume_time; /* the end of the last pause, or 0 */
    uint64_t paused;      /* within the open window; under --every, a pause ends a window instead */
};

static uint64_t later(uint64_t time, uint64_t length)
{
    return time + FG_MIN(length, UINT64_MAX - time);
}

static uint64_t earlier(uint64_t time, uint64_t length)
{
    return time - FG_MIN(length, time);
}

/* Converts `time` to another clock, which showed `there` when its own showed `here`. */
static uint64_t convert(uint64_t time, uint64_t here, uint64_t there)
{
    return time >= here ? later(there, time - here) : earlier(there, here - time);
}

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

static bool has_short_windows(const struct fg_timeline *timeline)
{
    return timeline->writer && timeline->options->every < FG_SECOND;
}

/* The timer and ptrace sources poll, and report a wait only when they find the thread's next. */
static bool places_waits(struct fg_timeline *timeline)
{
    if (timeline->wait_handling != WAITS_UNDECIDED || !timeline->stream->has_intervals)
        return timeline->wait_handling == WAITS_PLACED;
    FG_AUTO_FACTS struct fg_facts facts = {0};
    timeline->stream->describe(timeline->stream->context, &facts);
    bool is_polled =
        fg_facts_is(&facts, "backend", "timer") || fg_facts_is(&facts, "backend", "ptrace");
    if (is_polled && has_short_windows(timeline))
        fg_note_once(timeline->collector,
                     fg_span_of("only fg-record's perf source tells when within a second a thread "
                                "waited, so these windows last a second"));
    bool is_placed = !is_polled && (!timeline->writer || has_short_windows(timeline));
    timeline->wait_handling = is_placed ? WAITS_PLACED : WAITS_WHOLE;
    return is_placed;
}

static bool closes_at_checkpoints(struct fg_timeline *timeline)
{
    return timeline->stream->has_intervals && !places_waits(timeline);
}

/* Short windows are in step with the first sample, so that their ends are round figures for --from
 * and --to. A window that this would make shorter than its facts can say joins the next. */
static uint64_t end_of_window_at(const struct fg_timeline *timeline, uint64_t start)
{
    uint64_t every = timeline->options->every;
    if (!has_short_windows(timeline) || !timeline->stream->has_sample)
        return later(start, every);
    uint64_t origin = timeline->options->from.is_set ? timeline->from : timeline->first_sample;
    uint64_t length = (origin % every + every - start % every) % every;
    return later(start, length < FG_MILLISECOND ? length + every : length);
}

static uint64_t date_of(const struct fg_timeline *timeline, uint64_t time)
{
    return convert(time, timeline->stream->dated_time, timeline->stream->date);
}

/* The first of --from and --to that is a date or a time of day, or NULL. */
static const struct fg_time_bound *first_clock_bound(const struct fg_fold_options *options)
{
    if (options->from.kind != FG_BOUND_ELAPSED)
        return &options->from;
    return options->to.kind != FG_BOUND_ELAPSED ? &options->to : NULL;
}

static uint64_t time_of_bound(const struct fg_timeline *timeline, const struct fg_time_bound *bound,
                              uint64_t date, uint64_t otherwise)
{
    if (!bound->is_set)
        return otherwise;
    if (bound->kind != FG_BOUND_ELAPSED)
        return convert(date, timeline->stream->date, timeline->stream->dated_time);
    return timeline->stream->has_sample ? later(timeline->first_sample, bound->nanoseconds)
                                        : UINT64_MAX;
}

static void update_bounds(struct fg_timeline *timeline)
{
    timeline->from =
        time_of_bound(timeline, &timeline->options->from, timeline->range.from.date, 0);
    timeline->to =
        time_of_bound(timeline, &timeline->options->to, timeline->range.to.date, UINT64_MAX);
}

/* Checks the range, and logs the days and zones that were assumed. `end` is as for
 * fg_time_range_check. */
static bool check_range(struct fg_timeline *timeline, uint64_t end, struct fg_error *error)
{
    FG_AUTO_BUFFER struct fg_buffer notes = {0};
    if (!fg_time_range_check(timeline->range, timeline->options, date_of(timeline, timeline->begin),
                             end, &notes, error))
        return false;
    for (struct fg_span rest = fg_buffer_span(&notes); rest.length > 0;)
        fg_note_once(timeline->collector, fg_span_split(&rest, '\n'));
    return true;
}

static bool begin(struct fg_sink *sink, uint64_t time, struct fg_error *error)
{
    struct fg_timeline *timeline = timeline_of(sink);
    const struct fg_fold_options *options = timeline->options;
    if (first_clock_bound(options) && !timeline->stream->has_date)
        return fg_fail(error, "the recording does not tie its clock to UTC; give --from and --to "
                              "in seconds from its first sample");
    timeline->has_begun = true;
    timeline->begin = time;
    timeline->begin_date = fg_clock_read(CLOCK_REALTIME);
    timeline->latest = time;
    timeline->latest_checkpoint = time;
    timeline->range = fg_time_range_begin(options, date_of(timeline, time));
    update_bounds(timeline);
    return !timeline->writer || check_range(timeline, 0, error);
}

/* Makes the stack of sample `index` the collector's current one, and returns the rest of it. */
static struct fg_sample_info *restore(struct fg_collector *collector,
                                      struct fg_sample_buffer *buffer, size_t index)
{
    struct fg_buffered_sample *sample = &buffer->samples.items[index];
    fg_restore_stack(collector, buffer->stacks, sample->node);
    return &sample->info;
}

static void keep_tentatively(struct fg_timeline *timeline, struct fg_sample_info info)
{
    fg_collector_count(timeline->collector, &info);
    fg_node node = fg_save_stack(timeline->collector, &timeline->tentative.stacks);
    struct fg_map_entry *entry = fg_map_put(&timeline->tentative_numbers, node);
    if (entry->number > 0 && !timeline->options->is_chart) {
        timeline->tentative.samples.items[entry->number - 1].info.weight += info.weight;
        return;
    }
    FG_ARRAY_PUSH(&timeline->tentative.samples, (struct fg_buffered_sample){info, .node = node});
    entry->number = timeline->tentative.samples.count;
}

/* Resolves a tentative range if the recording, which has reached `time`, now decides its day. */
static void resolve_range(struct fg_timeline *timeline, uint64_t time, bool is_end)
{
    if (!timeline->range.is_tentative ||
        (!is_end && date_of(timeline, time) < timeline->range.later.date))
        return;
    if (!fg_time_range_resolve(&timeline->range, timeline->options,
                               date_of(timeline, timeline->begin), date_of(timeline, time))) {
        timeline->tentative.samples.count = 0;
        timeline->is_open = false;
        timeline->stream->lost = 0;
        timeline->sink->part = (struct fg_sink_part){0};
    }
    update_bounds(timeline);
}

/* At the recording's end, adds the tentative samples that proved to be inside the range. */
static bool add_tentative(struct fg_timeline *timeline, struct fg_error *error)
{
    struct fg_sink_part counted = timeline->sink->part;
    for (size_t i = 0; i < timeline->tentative.samples.count; i++) {
        if (!fg_collector_add(timeline->collector,
                              restore(timeline->collector, &timeline->tentative, i), error))
            return false;
    }
    timeline->sink->part = counted;
    return true;
}

static void mark_window(const struct fg_timeline *timeline, struct fg_facts *facts, uint64_t start)
{
    uint64_t offset = earlier(start, timeline->begin);
    offset -= offset % FG_MILLISECOND;
    fg_facts_set_number(facts, "window", offset);
    if (!timeline->stream->has_sample) {
        fg_facts_set(facts, "elapsed", fg_span_of("none"));
    } else if (start - timeline->first_sample != offset) {
        FG_AUTO_BUFFER struct fg_buffer text = {0};
        fg_buffer_add_text(&text, start < timeline->first_sample ? "-" : "");
        fg_add_weight(&text, FG_MAX(start, timeline->first_sample) -
                                 FG_MIN(start, timeline->first_sample));
        fg_facts_set(facts, "elapsed", fg_buffer_span(&text));
    }
}

/* Changes the recording's `facts` to describe the open window, and under --every writes it. */
static bool close_window(struct fg_timeline *timeline, struct fg_facts *facts, uint64_t end,
                         struct fg_error *error)
{
    uint64_t start = timeline->window_start;
    uint64_t date = convert(start, timeline->begin, timeline->begin_date);
    if (timeline->stream->has_date) {
        date = date_of(timeline, start);
        fg_set_start_fact(facts, date);
    }
    fg_facts_set_number(facts, "duration", 0);
    fg_set_duration_fact(facts, earlier(earlier(end, start), timeline->paused));
    if (timeline->writer)
        mark_window(timeline, facts, start);
    /* These are known only for the whole recording. */
    fg_facts_remove(facts, "unsampled");
    fg_facts_remove(facts, "of");
    fg_facts_remove(facts, "samples");
    /* A wait is counted in the window in which it ends, so a window may have weight and no count.
     */
    if (timeline->wait_handling == WAITS_PLACED)
        fg_facts_set_number(facts, "samples", 0);
    timeline->window_start = end;
    timeline->stream->lost = 0;

    if (!fg_collector_end_part(timeline->sink, facts, timeline->sink->origin, error))
        return false;
    if (!timeline->writer)
        return true;
    fg_collector_order_chart(timeline->collector);
    bool is_written =
        fg_window_writer_write(timeline->writer, timeline->collector->profile, date, error);
    fg_profile_clear(timeline->collector->profile);
    return is_written;
}

static bool close_window_in_stream(struct fg_timeline *timeline, uint64_t end,
                                   struct fg_error *error)
{
    const struct fg_sink_stream *stream = timeline->stream;
    if (stream->release && !places_waits(timeline) && !stream->release(stream->context, error))
        return false;
    FG_AUTO_FACTS struct fg_facts facts = {0};
    timeline->stream->describe(timeline->stream->context, &facts);
    fg_facts_remove(&facts, "partial");
    return close_window(timeline, &facts, end, error);
}

static bool advance(struct fg_timeline *timeline, uint64_t time, struct fg_error *error)
{
    uint64_t every = timeline->options->every;
    if (!timeline->has_begun)
        return true;
    timeline->latest = FG_MAX(timeline->latest, time);
    resolve_range(timeline, time, false);
    if (!timeline->is_open && time >= timeline->from) {
        timeline->is_open = true;
        timeline->window_start =
            FG_MAX(FG_MAX(timeline->begin, timeline->resume_time), timeline->from);
        timeline->paused = 0;
        timeline->window_end = end_of_window_at(timeline, timeline->window_start);
    }
    if (!timeline->is_open || every == 0 || closes_at_checkpoints(timeline))
        return true;

    uint64_t limit = FG_MIN(time, timeline->to);
    while (timeline->window_end <= limit && timeline->window_end < UINT64_MAX) {
        uint64_t overdue = (limit - timeline->window_end) / every;
        if (!timeline->sink->part.has_time && overdue > IDLE_WINDOW_LIMIT)
            timeline->window_end += overdue * every;
        if (!close_window_in_stream(timeline, timeline->window_end, error))
            return false;
        timeline->window_end = later(timeline->window_end, every);
    }
    return true;
}

static void lose(struct fg_sink *sink, uint64_t since, uint64_t until, uint64_t lost)
{
    struct fg_timeline *timeline = timeline_of(sink);
    bool is_late_enough = until > timeline->from || since >= timeline->from;
    if (!timeline->has_begun || (is_late_enough && since < timeline->to))
        timeline->stream->lost = later(timeline->stream->lost, lost);
}

static uint64_t start_of(const struct fg_timeline *timeline, const struct fg_sample_info *info)
{
    if (!timeline->stream->has_intervals)
        return info->time;
    return info->time - (uint64_t)FG_MIN(info->weight * FG_MICROSECOND / FG_WEIGHT_ONE, info->time);
}

static bool take_first_sample(struct fg_timeline *timeline, uint64_t start, struct fg_error *error)
{
    if (!timeline->has_begun && !begin(timeline->sink, start, error))
        return false;
    timeline->stream->has_sample = true;
    timeline->first_sample = FG_MAX(start, timeline->begin);
    update_bounds(timeline);
    if (timeline->is_open && has_short_windows(timeline))
        timeline->window_end = end_of_window_at(timeline, timeline->window_start);
    return true;
}

/* Adds the collector's current stack, with a weight that lies within the range. */
static bool keep(struct fg_timeline *timeline, struct fg_sample_info info, struct fg_error *error)
{
    /* Samples that follow tentative ones are buffered too, so that a chart stays in order. */
    if (!timeline->range.is_tentative && timeline->tentative.samples.count == 0)
        return fg_collector_add(timeline->collector, &info, error);
    keep_tentatively(timeline, info);
    return true;
}

static bool add_in_order(struct fg_timeline *timeline, struct fg_sample_info info,
                         struct fg_error *error)
{
    uint64_t start = start_of(timeline, &info);
    if ((!timeline->stream->has_sample && !take_first_sample(timeline, start, error)) ||
        !advance(timeline, info.time, error))
        return false;

    if (info.time < timeline->from || start >= timeline->to)
        return true;
    if (start < timeline->from || info.time > timeline->to) {
        uint64_t inside = earlier(FG_MIN(info.time, timeline->to), FG_MAX(start, timeline->from));
        info.weight = fg_weight_of(inside / FG_MICROSECOND);
        if (info.weight == 0)
            return true;
    }
    return keep(timeline, info, error);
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
    return keep(timeline, info, error);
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
        if (!advance(timeline, time, error))
            return false;
        while (next < list->count && list->items[next].span.start < timeline->window_end)
            list->items[open_count++] = list->items[next++];

        uint64_t change = next < list->count ? list->items[next].span.start : UINT64_MAX;
        for (size_t i = 0; i < open_count; i++)
            change = FG_MIN(change, list->items[i].span.end);
        uint64_t unchanged = earlier(FG_MIN(change, timeline->to), timeline->window_end) / every;
        if (!timeline->sink->part.has_time && unchanged > IDLE_WINDOW_LIMIT)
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
    return advance(timeline, earlier(last_end, 1), error);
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
        if (!advance(timeline, list->items[i].info.time, error) ||
            !add_part(timeline, &list->items[i], (struct fg_interval){timeline->from, timeline->to},
                      error))
            return false;
    return true;
}

static bool add_pending(struct fg_timeline *timeline, struct fg_error *error)
{
    for (size_t i = 0; i < timeline->pending.samples.count; i++) {
        if (!add_in_order(timeline, *restore(timeline->collector, &timeline->pending, i), error))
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
               later(timeline->latest_checkpoint, FG_SECOND - CHECKPOINT_JITTER) &&
           time < later(timeline->latest_checkpoint, FG_SECOND + CHECKPOINT_JITTER);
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
    if (!places_waits(timeline) && !awaits_checkpoint(timeline, time) &&
        !(add_pending(timeline, error) && advance(timeline, time, error)))
        return false;
    *has_freed_names = free_names(timeline);
    return true;
}

static void resume(struct fg_timeline *timeline, uint64_t time)
{
    if (timeline->writer) {
        timeline->window_start = time;
        timeline->window_end = end_of_window_at(timeline, time);
    } else {
        timeline->paused += earlier(FG_MIN(time, timeline->to), timeline->latest_checkpoint);
    }
    timeline->resume_time = timeline->latest_checkpoint = time;
    timeline->latest = FG_MAX(timeline->latest, time);
}

static bool pass_checkpoint(struct fg_timeline *timeline, struct checkpoint checkpoint,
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
    resolve_range(timeline, time, false);
    /* A loss goes to the window that holds most of its second. */
    uint64_t middle = time - earlier(time, timeline->latest_checkpoint) / 2;
    if (timeline->pending.samples.count == 0 && !advance(timeline, middle, error))
        return false;
    lose(timeline->sink, timeline->latest_checkpoint, time, checkpoint.lost);
    timeline->latest_checkpoint = time;
    if (!add_pending(timeline, error) || !advance(timeline, time, error))
        return false;
    if (!timeline->is_open || every == 0 || timeline->window_start >= FG_MIN(time, timeline->to))
        return true;
    if (time >= timeline->to || timeline->is_paused)
        return close_window_in_stream(timeline, FG_MIN(time, timeline->to), error);

    uint64_t reach = later(time, CHECKPOINT_SLACK);
    if (!closes_at_checkpoints(timeline) || reach < timeline->window_end)
        return true;
    timeline->window_end = later(reach - (reach - timeline->window_end) % every, every);
    return close_window_in_stream(timeline, time, error);
}

static bool pass_deferred(struct fg_timeline *timeline, struct fg_error *error)
{
    struct checkpoint deferred = timeline->deferred;
    timeline->deferred.time = 0;
    return deferred.time == 0 || (add_waits(timeline, deferred.time, error) &&
                                  pass_checkpoint(timeline, deferred, error));
}

static bool take_checkpoint(struct fg_sink *sink, uint64_t time, uint64_t lost,
                            struct fg_error *error)
{
    struct fg_timeline *timeline = timeline_of(sink);
    const struct fg_sink_stream *stream = timeline->stream;
    struct checkpoint checkpoint = {time, lost, stream->is_paused};
    if (!places_waits(timeline) || !timeline->has_begun)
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
    if (!places_waits(timeline))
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
        !take_first_sample(timeline, start_of(timeline, &info), error))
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
    if (places_waits(timeline))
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

    if (!begin(timeline->sink, timeline->pending.samples.items[0].info.time, error))
        return fg_fail_at(error, "%s", timeline->sink->origin);
    return add_pending(timeline, error);
}

/* Whether `bound` was given as a duration, but makes sense as a timestamp from `first` to
 * `last`. */
static bool looks_like_timestamp(const struct fg_time_bound *bound, uint64_t first, uint64_t last)
{
    return bound->is_set && bound->kind == FG_BOUND_ELAPSED && bound->nanoseconds > last - first &&
           bound->nanoseconds + FG_SECOND > first && bound->nanoseconds <= last;
}

static void explain_empty_range(struct fg_timeline *timeline)
{
    const struct fg_time_bound *from = &timeline->options->from;
    const struct fg_time_bound *zoned = first_clock_bound(timeline->options);
    uint64_t first = timeline->first_sample;
    uint64_t last = FG_MAX(timeline->latest, first);
    struct fg_buffer *text = &timeline->collector->why_outside;
    text->count = 0;
    fg_buffer_add_text(text, "no samples lie within --from and --to; the recording ends ");
    fg_add_seconds(text, last - first, 3);
    fg_buffer_add_text(text, " s after its first sample");
    if (timeline->stream->has_date) {
        fg_buffer_add_text(text, ", which is at ");
        fg_add_date(text, zoned ? zoned : from, date_of(timeline, first));
    }
    if (timeline->stream->has_date &&
        looks_like_timestamp(from, date_of(timeline, first), date_of(timeline, last))) {
        fg_buffer_add_text(text, "; put @ before seconds since 1970");
    } else if (looks_like_timestamp(from, first, last)) {
        fg_buffer_add_text(text, "; a number counts from that sample, so subtract its timestamp, ");
        fg_add_seconds(text, first, 6);
    }
}

static bool finish_range(struct fg_timeline *timeline, struct fg_error *error)
{
    uint64_t end = timeline->latest;
    if (!timeline->has_begun || timeline->writer)
        return true;
    resolve_range(timeline, end, true);
    if (check_range(timeline, date_of(timeline, end), error) && add_tentative(timeline, error))
        return true;
    return fg_fail_at(error, "%s", timeline->sink->origin);
}

static bool close_last_window(struct fg_timeline *timeline, struct fg_facts *facts,
                              struct fg_error *error)
{
    if (timeline->stream->has_sample)
        explain_empty_range(timeline);
    uint64_t end = FG_MIN(timeline->latest, timeline->to);
    bool has_content = timeline->sink->part.has_time || timeline->stream->lost > 0;
    if (!timeline->is_open ||
        (!has_content && earlier(end, timeline->window_start) < FG_MILLISECOND))
        return true;
    if (timeline->to < timeline->latest)
        fg_facts_remove(facts, "partial");
    return close_window(timeline, facts, end, error);
}

static bool end_part(struct fg_sink *sink, struct fg_facts *facts, const char *origin,
                     struct fg_error *error)
{
    (void)origin;
    struct fg_timeline *timeline = timeline_of(sink);
    bool is_done = (timeline->pending.samples.count == 0 || add_sorted(timeline, facts, error)) &&
                   finish_range(timeline, error) && close_last_window(timeline, facts, error);
    reset(sink);
    return is_done;
}

void fg_timeline_attach(struct fg_collector *collector, struct fg_window_writer *writer)
{
    static const struct fg_sink_timeline operations = {reset, begin,           advance_stream,
                                                       lose,  take_checkpoint, flush};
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
    if (has_short_windows(collector->timeline) && !writer->stream && !strchr(writer->pattern, '%'))
        fg_log(sink->log, "-o writes a numbered file for each window; for one file, use > %s",
               writer->pattern);
}

void fg_timeline_detach(struct fg_collector *collector)
{
    if (collector->timeline)
        reset(&collector->sink);
    free(collector->timeline);
}

/* Places the range of --from and --to on a recording's clock, and opens, describes and closes the
 * windows of --every in it. A range or window includes its start but not its end. */
#include "open_window.h"

#include "fg/base/clock.h"
#include "fg/profile/modes.h"
#include "hints.h"

/* Converts `time` to another clock, which showed `there` when its own showed `here`. */
static uint64_t convert(uint64_t time, uint64_t here, uint64_t there)
{
    return time >= here ? fg_later(there, time - here) : fg_earlier(there, here - time);
}

bool fg_timeline_places_waits(struct fg_timeline *timeline)
{
    if (timeline->wait_handling != FG_WAITS_UNDECIDED || !timeline->stream->has_intervals)
        return timeline->wait_handling == FG_WAITS_PLACED;
    FG_AUTO_FACTS struct fg_facts facts = {0};
    timeline->stream->describe(timeline->stream->context, &facts);
    bool is_polled =
        fg_facts_is(&facts, "backend", "timer") || fg_facts_is(&facts, "backend", "ptrace");
    if (is_polled && fg_timeline_has_short_windows(timeline))
        fg_note_once(timeline->collector,
                     fg_span_of("only fg-record's perf source tells when within a second a thread "
                                "waited, so these windows last a second"));
    bool is_placed = !is_polled && (!timeline->writer || fg_timeline_has_short_windows(timeline));
    timeline->wait_handling = is_placed ? FG_WAITS_PLACED : FG_WAITS_WHOLE;
    return is_placed;
}

bool fg_timeline_closes_at_checkpoints(struct fg_timeline *timeline)
{
    return timeline->stream->has_intervals && !fg_timeline_places_waits(timeline);
}

uint64_t fg_timeline_end_of_window_at(const struct fg_timeline *timeline, uint64_t start)
{
    uint64_t every = timeline->options->every;
    if (!fg_timeline_has_short_windows(timeline) || !timeline->stream->has_sample)
        return fg_later(start, every);
    uint64_t origin = timeline->options->from.is_set ? timeline->from : timeline->first_sample;
    uint64_t length = (origin % every + every - start % every) % every;
    return fg_later(start, length < FG_MILLISECOND ? length + every : length);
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
    return timeline->stream->has_sample ? fg_later(timeline->first_sample, bound->nanoseconds)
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

bool fg_timeline_begin(struct fg_sink *sink, uint64_t time, struct fg_error *error)
{
    struct fg_timeline *timeline = fg_collector_of(sink)->timeline;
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

void fg_timeline_resolve_range(struct fg_timeline *timeline, uint64_t time, bool is_end)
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
                              fg_restore_sample(timeline->collector, &timeline->tentative, i),
                              error))
            return false;
    }
    timeline->sink->part = counted;
    return true;
}

static void mark_window(const struct fg_timeline *timeline, struct fg_facts *facts, uint64_t start)
{
    uint64_t offset = fg_earlier(start, timeline->begin);
    offset -= offset % FG_MILLISECOND;
    fg_facts_set_number(facts, "window", offset);
    if (timeline->ticks > 0 && fg_mode_of(facts)->states == FG_STATES_ALL)
        fg_facts_set_number(facts, "ticks", fg_weight_of(timeline->ticks));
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
static bool describe_and_close(struct fg_timeline *timeline, struct fg_facts *facts, uint64_t end,
                               struct fg_error *error)
{
    uint64_t start = timeline->window_start;
    uint64_t date = convert(start, timeline->begin, timeline->begin_date);
    if (timeline->stream->has_date) {
        date = date_of(timeline, start);
        fg_set_start_fact(facts, date);
    }
    fg_facts_set_number(facts, "duration", 0);
    fg_set_duration_fact(facts, fg_earlier(fg_earlier(end, start), timeline->paused));
    if (timeline->writer)
        mark_window(timeline, facts, start);
    /* These are known only for the whole recording. */
    fg_facts_remove(facts, "unsampled");
    fg_facts_remove(facts, "of");
    fg_facts_remove(facts, "samples");
    /* A wait is counted in the window in which it ends, so a window may have weight and no count.
     */
    if (timeline->wait_handling == FG_WAITS_PLACED)
        fg_facts_set_number(facts, "samples", 0);
    timeline->window_start = end;
    timeline->stream->lost = 0;
    timeline->ticks = 0;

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

bool fg_timeline_close_window(struct fg_timeline *timeline, uint64_t end, struct fg_error *error)
{
    const struct fg_sink_stream *stream = timeline->stream;
    if (stream->release && !fg_timeline_places_waits(timeline) &&
        !stream->release(stream->context, error))
        return false;
    FG_AUTO_FACTS struct fg_facts facts = {0};
    timeline->stream->describe(timeline->stream->context, &facts);
    fg_facts_remove(&facts, "partial");
    return describe_and_close(timeline, &facts, end, error);
}

bool fg_timeline_advance(struct fg_timeline *timeline, uint64_t time, struct fg_error *error)
{
    uint64_t every = timeline->options->every;
    if (!timeline->has_begun)
        return true;
    timeline->latest = FG_MAX(timeline->latest, time);
    fg_timeline_resolve_range(timeline, time, false);
    if (!timeline->is_open && time >= timeline->from) {
        timeline->is_open = true;
        timeline->window_start =
            FG_MAX(FG_MAX(timeline->begin, timeline->resume_time), timeline->from);
        timeline->paused = 0;
        timeline->window_end = fg_timeline_end_of_window_at(timeline, timeline->window_start);
    }
    if (!timeline->is_open || every == 0 || fg_timeline_closes_at_checkpoints(timeline))
        return true;

    uint64_t limit = FG_MIN(time, timeline->to);
    while (timeline->window_end <= limit && timeline->window_end < UINT64_MAX) {
        uint64_t overdue = (limit - timeline->window_end) / every;
        if (!timeline->sink->part.has_time && overdue > FG_IDLE_WINDOW_LIMIT)
            timeline->window_end += overdue * every;
        if (!fg_timeline_close_window(timeline, timeline->window_end, error))
            return false;
        timeline->window_end = fg_later(timeline->window_end, every);
    }
    return true;
}

bool fg_timeline_take_first_sample(struct fg_timeline *timeline, uint64_t start,
                                   struct fg_error *error)
{
    if (!timeline->has_begun && !fg_timeline_begin(timeline->sink, start, error))
        return false;
    timeline->stream->has_sample = true;
    timeline->first_sample = FG_MAX(start, timeline->begin);
    update_bounds(timeline);
    if (timeline->is_open && fg_timeline_has_short_windows(timeline))
        timeline->window_end = fg_timeline_end_of_window_at(timeline, timeline->window_start);
    return true;
}

bool fg_timeline_keep(struct fg_timeline *timeline, struct fg_sample_info info,
                      struct fg_error *error)
{
    if (timeline->writer && timeline->stream->has_intervals && info.observations > 0)
        timeline->ticks += !fg_is_waiting(timeline->collector);
    /* Samples that follow tentative ones are buffered too, so that a chart stays in order. */
    if (!timeline->range.is_tentative && timeline->tentative.samples.count == 0)
        return fg_collector_add(timeline->collector, &info, error);
    keep_tentatively(timeline, info);
    return true;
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

bool fg_timeline_finish_range(struct fg_timeline *timeline, struct fg_error *error)
{
    uint64_t end = timeline->latest;
    if (!timeline->has_begun || timeline->writer)
        return true;
    fg_timeline_resolve_range(timeline, end, true);
    if (check_range(timeline, date_of(timeline, end), error) && add_tentative(timeline, error))
        return true;
    return fg_fail_at(error, "%s", timeline->sink->origin);
}

bool fg_timeline_close_last_window(struct fg_timeline *timeline, struct fg_facts *facts,
                                   struct fg_error *error)
{
    if (timeline->stream->has_sample)
        explain_empty_range(timeline);
    uint64_t end = FG_MIN(timeline->latest, timeline->to);
    bool has_content = timeline->sink->part.has_time || timeline->stream->lost > 0;
    if (!timeline->is_open ||
        (!has_content && fg_earlier(end, timeline->window_start) < FG_MILLISECOND))
        return true;
    if (timeline->to < timeline->latest)
        fg_facts_remove(facts, "partial");
    return describe_and_close(timeline, facts, end, error);
}

#include "timeline.h"

#include "fg/base/clock.h"
#include "series.h"
#include "sink.h"

/* A longer gap, as after a leap of the clock, becomes one idle window rather than a flood. */
#define MOST_IDLE_WINDOWS 1000

/* Marks come about a second apart, and a window takes the one nearest to its end. */
#define MARK_SLACK (FG_SECOND / 2)

/* How far from a second after the last one a mark is still expected. */
#define MARK_JITTER (FG_SECOND / 10)

static uint64_t later(uint64_t time, uint64_t length)
{
    return time + FG_MIN(length, UINT64_MAX - time);
}

static uint64_t earlier(uint64_t time, uint64_t length)
{
    return time - FG_MIN(length, time);
}

/* Reads `time` on another clock, which showed `there` when its own showed `here`. */
static uint64_t convert(uint64_t time, uint64_t here, uint64_t there)
{
    return time >= here ? later(there, time - here) : earlier(there, here - time);
}

void fg_timeline_deinit(struct fg_timeline *timeline)
{
    fg_profile_destroy(timeline->held_stacks);
    FG_ARRAY_FREE(&timeline->held);
    fg_profile_destroy(timeline->tentative_stacks);
    FG_ARRAY_FREE(&timeline->tentative);
    fg_map_deinit(&timeline->tentative_numbers);
    *timeline = (struct fg_timeline){0};
}

static uint64_t date_of(const struct fg_sink *sink, uint64_t time)
{
    return convert(time, sink->dated_time, sink->date);
}

/* The first of --from and --to that is a time on the clock, or NULL. */
static const struct fg_instant *clock_time(const struct fg_fold_options *options)
{
    if (options->from.kind != FG_INSTANT_ELAPSED)
        return &options->from;
    return options->to.kind != FG_INSTANT_ELAPSED ? &options->to : NULL;
}

static uint64_t place(const struct fg_sink *sink, const struct fg_instant *instant, uint64_t date,
                      uint64_t otherwise)
{
    if (!instant->is_set)
        return otherwise;
    if (instant->kind != FG_INSTANT_ELAPSED)
        return convert(date, sink->date, sink->dated_time);
    const struct fg_timeline *timeline = &sink->timeline;
    return timeline->has_sample ? later(timeline->first_sample, instant->nanoseconds) : UINT64_MAX;
}

static void place_cut(struct fg_sink *sink)
{
    struct fg_timeline *timeline = &sink->timeline;
    timeline->from = place(sink, &sink->options->from, timeline->cut.from.date, 0);
    timeline->to = place(sink, &sink->options->to, timeline->cut.to.date, UINT64_MAX);
}

/* Says what was assumed. `end` is as for fg_cut_review. */
static bool review_cut(struct fg_sink *sink, uint64_t end, struct fg_error *error)
{
    FG_AUTO_BUFFER struct fg_buffer notes = {0};
    if (!fg_cut_review(sink->timeline.cut, sink->options, date_of(sink, sink->timeline.begin), end,
                       &notes, error))
        return false;
    for (struct fg_span rest = fg_buffer_span(&notes); rest.length > 0;)
        fg_sink_note(sink, fg_span_split(&rest, '\n'));
    return true;
}

bool fg_timeline_begin(struct fg_sink *sink, uint64_t time, struct fg_error *error)
{
    const struct fg_fold_options *options = sink->options;
    if (clock_time(options) && !sink->has_date)
        return fg_fail(error, "the recording does not tie its clock to UTC; give --from and --to "
                              "in seconds from its first sample");
    struct fg_timeline *timeline = &sink->timeline;
    timeline->has_begun = true;
    timeline->begin = time;
    timeline->begin_date = fg_clock_read(CLOCK_REALTIME);
    timeline->latest = time;
    timeline->latest_mark = time;
    timeline->cut = fg_cut_begin(options, date_of(sink, time));
    place_cut(sink);
    return !sink->series || review_cut(sink, 0, error);
}

/* Makes the stack of `node` the sink's. */
static void recall(struct fg_sink *sink, const struct fg_profile *stacks, fg_node node)
{
    sink->stack.count = fg_profile_depth(stacks, node);
    fg_profile_frames(stacks, node, sink->stack.items, sink->stack.count);
}

static void keep_tentatively(struct fg_sink *sink, struct fg_tally tally)
{
    struct fg_timeline *timeline = &sink->timeline;
    if (!timeline->tentative_stacks)
        timeline->tentative_stacks = fg_profile_create();
    fg_sink_count(&sink->part, tally);
    fg_node node =
        fg_profile_place(timeline->tentative_stacks, sink->stack.items, sink->stack.count);
    struct fg_map_entry *entry = fg_map_put(&timeline->tentative_numbers, node);
    if (entry->number > 0 && !sink->options->is_chart) {
        timeline->tentative.items[entry->number - 1].tally.weight += tally.weight;
        return;
    }
    FG_ARRAY_PUSH(&timeline->tentative, (struct fg_held_sample){tally, .node = node});
    entry->number = timeline->tentative.count;
}

/* Settles a tentative cut if the recording, which has reached `time`, now shows its day. */
static void settle_cut(struct fg_sink *sink, uint64_t time, bool is_end)
{
    struct fg_timeline *timeline = &sink->timeline;
    if (!timeline->cut.is_tentative || (!is_end && date_of(sink, time) < timeline->cut.later.date))
        return;
    if (!fg_cut_settle(&timeline->cut, sink->options, date_of(sink, timeline->begin),
                       date_of(sink, time))) {
        timeline->tentative.count = 0;
        timeline->is_open = false;
        timeline->lost = 0;
        sink->part = (struct fg_sink_part){0};
    }
    place_cut(sink);
}

/* At the recording's end, adds what was kept tentatively and proved to be inside the cut. */
static bool keep_settled(struct fg_sink *sink, struct fg_error *error)
{
    struct fg_timeline *timeline = &sink->timeline;
    struct fg_sink_part counted = sink->part;
    for (size_t i = 0; i < timeline->tentative.count; i++) {
        recall(sink, timeline->tentative_stacks, timeline->tentative.items[i].node);
        if (!fg_sink_keep(sink, timeline->tentative.items[i].tally, error))
            return false;
    }
    sink->part = counted;
    return true;
}

/* Makes the recording's `facts` those of the open window, and writes it if windows are written. */
static bool close_window(struct fg_sink *sink, struct fg_facts *facts, uint64_t end,
                         struct fg_error *error)
{
    struct fg_timeline *timeline = &sink->timeline;
    uint64_t start = timeline->window_start;
    uint64_t date = convert(start, timeline->begin, timeline->begin_date);
    if (sink->has_date) {
        FG_AUTO_BUFFER struct fg_buffer text = {0};
        date = date_of(sink, start);
        fg_add_utc(&text, date);
        fg_facts_set(facts, "start", fg_buffer_span(&text));
    }
    fg_facts_set_number(facts, "duration", 0);
    fg_set_duration_fact(facts, earlier(end, start));
    /* These are known only of the whole. */
    fg_facts_remove(facts, "unsampled");
    fg_facts_remove(facts, "of");
    fg_facts_remove(facts, "samples");
    timeline->window_start = end;
    timeline->lost = 0;

    if (!fg_sink_settle_part(sink, facts, sink->origin, error))
        return false;
    if (!sink->series)
        return true;
    if (sink->options->is_chart)
        fg_chart_arrange(&sink->chart, sink->profile);
    bool is_written = fg_series_write(sink->series, sink->profile, date, error);
    fg_profile_clear(sink->profile);
    return is_written;
}

static bool close_early_window(struct fg_sink *sink, uint64_t end, struct fg_error *error)
{
    FG_AUTO_FACTS struct fg_facts facts = {0};
    sink->timeline.describe(sink->timeline.context, &facts);
    fg_facts_remove(&facts, "partial");
    return close_window(sink, &facts, end, error);
}

static bool advance(struct fg_sink *sink, uint64_t time, struct fg_error *error)
{
    struct fg_timeline *timeline = &sink->timeline;
    uint64_t every = sink->options->every;
    if (!timeline->has_begun)
        return true;
    timeline->latest = FG_MAX(timeline->latest, time);
    settle_cut(sink, time, false);
    if (!timeline->is_open && time >= timeline->from) {
        timeline->is_open = true;
        timeline->window_start = FG_MAX(timeline->begin, timeline->from);
        timeline->due = later(timeline->window_start, every);
    }
    if (!timeline->is_open || every == 0 || timeline->has_stretches)
        return true;

    uint64_t limit = FG_MIN(time, timeline->to);
    while (timeline->due <= limit && timeline->due < UINT64_MAX) {
        uint64_t overdue = (limit - timeline->due) / every;
        if (!sink->part.has_time && overdue > MOST_IDLE_WINDOWS)
            timeline->due += overdue * every;
        if (!close_early_window(sink, timeline->due, error))
            return false;
        timeline->due = later(timeline->due, every);
    }
    return true;
}

void fg_timeline_lose(struct fg_timeline *timeline, uint64_t since, uint64_t until, uint64_t lost)
{
    bool is_late_enough = until > timeline->from || since >= timeline->from;
    if (!timeline->has_begun || (is_late_enough && since < timeline->to))
        timeline->lost = later(timeline->lost, lost);
}

static bool add_in_order(struct fg_sink *sink, struct fg_tally tally, struct fg_error *error)
{
    struct fg_timeline *timeline = &sink->timeline;
    uint64_t start = tally.time;
    if (timeline->has_stretches)
        start -= (uint64_t)FG_MIN(tally.weight * FG_MICROSECOND / FG_WEIGHT_ONE, tally.time);
    if (!timeline->has_begun && !fg_timeline_begin(sink, start, error))
        return false;
    if (!timeline->has_sample) {
        timeline->has_sample = true;
        timeline->first_sample = FG_MAX(start, timeline->begin);
        place_cut(sink);
    }
    if (!advance(sink, tally.time, error))
        return false;

    if (tally.time < timeline->from || start >= timeline->to)
        return true;
    if (start < timeline->from || tally.time > timeline->to) {
        uint64_t inside = earlier(FG_MIN(tally.time, timeline->to), FG_MAX(start, timeline->from));
        tally.weight = fg_weight_of(inside / FG_MICROSECOND);
        if (tally.weight == 0)
            return true;
    }
    /* Those that follow tentative samples join them, so that a chart stays in order. */
    if (!timeline->cut.is_tentative && timeline->tentative.count == 0)
        return fg_sink_keep(sink, tally, error);
    keep_tentatively(sink, tally);
    return true;
}

static void hold(struct fg_sink *sink, struct fg_tally tally)
{
    struct fg_timeline *timeline = &sink->timeline;
    if (!timeline->held_stacks)
        timeline->held_stacks = fg_profile_create();
    fg_node node = fg_profile_place(timeline->held_stacks, sink->stack.items, sink->stack.count);
    struct fg_held_sample sample = {tally, timeline->held.count, node};
    FG_ARRAY_PUSH(&timeline->held, sample);
}

bool fg_timeline_catch_up(struct fg_sink *sink, struct fg_error *error)
{
    struct fg_timeline *timeline = &sink->timeline;
    for (size_t i = 0; i < timeline->held.count; i++) {
        const struct fg_held_sample *sample = &timeline->held.items[i];
        recall(sink, timeline->held_stacks, sample->node);
        if (!add_in_order(sink, sample->tally, error))
            return false;
    }
    timeline->held.count = 0;
    fg_profile_destroy(timeline->held_stacks);
    timeline->held_stacks = NULL;
    return true;
}

/* Whether a sample at `time` is past the end of a window that waits for its mark. */
static bool awaits_mark(const struct fg_sink *sink, uint64_t time)
{
    const struct fg_timeline *timeline = &sink->timeline;
    if (!sink->series || !timeline->has_marks || timeline->has_stretches || !timeline->is_open)
        return false;
    return time >= timeline->due &&
           timeline->due >= later(timeline->latest_mark, FG_SECOND - MARK_JITTER) &&
           time < later(timeline->latest_mark, FG_SECOND + MARK_JITTER);
}

bool fg_timeline_advance(struct fg_sink *sink, uint64_t time, struct fg_error *error)
{
    return awaits_mark(sink, time) ||
           (fg_timeline_catch_up(sink, error) && advance(sink, time, error));
}

bool fg_timeline_mark(struct fg_sink *sink, uint64_t time, uint64_t lost, struct fg_error *error)
{
    struct fg_timeline *timeline = &sink->timeline;
    uint64_t every = sink->options->every;
    settle_cut(sink, time, false);
    /* A loss goes to the window that holds most of its second. */
    uint64_t middle = time - earlier(time, timeline->latest_mark) / 2;
    if (timeline->held.count == 0 && !advance(sink, middle, error))
        return false;
    fg_timeline_lose(timeline, timeline->latest_mark, time, lost);
    timeline->latest_mark = time;
    if (!fg_timeline_catch_up(sink, error) || !advance(sink, time, error))
        return false;
    if (!timeline->is_open || every == 0 || timeline->window_start >= FG_MIN(time, timeline->to))
        return true;
    if (time >= timeline->to)
        return close_early_window(sink, timeline->to, error);

    uint64_t reach = later(time, MARK_SLACK);
    if (!timeline->has_stretches || reach < timeline->due)
        return true;
    timeline->due = later(reach - (reach - timeline->due) % every, every);
    return close_early_window(sink, time, error);
}

bool fg_timeline_add(struct fg_sink *sink, struct fg_tally tally, struct fg_error *error)
{
    if (sink->timeline.describe && !awaits_mark(sink, tally.time))
        return add_in_order(sink, tally, error);
    hold(sink, tally);
    if (!sink->timeline.describe)
        fg_sink_count(&sink->part, tally);
    return true;
}

static int compare_held(const void *left, const void *right)
{
    const struct fg_held_sample *a = left;
    const struct fg_held_sample *b = right;
    return a->tally.time != b->tally.time ? FG_COMPARE(a->tally.time, b->tally.time)
                                          : FG_COMPARE(a->sequence, b->sequence);
}

static void describe_held(void *context, struct fg_facts *facts)
{
    fg_facts_copy(facts, context);
}

static bool release_held(struct fg_sink *sink, struct fg_facts *facts, struct fg_error *error)
{
    struct fg_timeline *timeline = &sink->timeline;
    FG_ARRAY_SORT(&timeline->held, compare_held);
    sink->part = (struct fg_sink_part){0};
    timeline->describe = describe_held;
    timeline->context = facts;

    /* Nothing says when a loss happened, or where on the clock the start of an undated source is.
     */
    if (!fg_facts_is(facts, "lost", "0"))
        fg_facts_remove(facts, "lost");
    fg_facts_remove(facts, "start");

    if (!fg_timeline_begin(sink, timeline->held.items[0].tally.time, error)) {
        fg_error_locate(error, "%s", sink->origin);
        return false;
    }
    return fg_timeline_catch_up(sink, error);
}

/* Whether `instant` was given as a duration, but reads as a time from `first` to `last`. */
static bool is_mistaken(const struct fg_instant *instant, uint64_t first, uint64_t last)
{
    return instant->is_set && instant->kind == FG_INSTANT_ELAPSED &&
           instant->nanoseconds > last - first && instant->nanoseconds + FG_SECOND > first &&
           instant->nanoseconds <= last;
}

static void explain_empty_cut(struct fg_sink *sink)
{
    const struct fg_timeline *timeline = &sink->timeline;
    const struct fg_instant *from = &sink->options->from;
    const struct fg_instant *zoned = clock_time(sink->options);
    uint64_t first = timeline->first_sample;
    uint64_t last = FG_MAX(timeline->latest, first);
    struct fg_buffer *text = &sink->why_outside;
    text->count = 0;
    fg_buffer_add_text(text, "no samples lie within --from and --to; the recording ends ");
    fg_add_seconds(text, last - first, 3);
    fg_buffer_add_text(text, " s after its first sample");
    if (sink->has_date) {
        fg_buffer_add_text(text, ", which is at ");
        fg_add_date(text, zoned ? zoned : from, date_of(sink, first));
    }
    if (sink->has_date && is_mistaken(from, date_of(sink, first), date_of(sink, last))) {
        fg_buffer_add_text(text, "; put @ before seconds since 1970");
    } else if (is_mistaken(from, first, last)) {
        fg_buffer_add_text(text, "; a number counts from that sample, so subtract its timestamp, ");
        fg_add_seconds(text, first, 6);
    }
}

static bool finish_cut(struct fg_sink *sink, struct fg_error *error)
{
    uint64_t end = sink->timeline.latest;
    if (!sink->timeline.has_begun || sink->series)
        return true;
    settle_cut(sink, end, true);
    if (review_cut(sink, date_of(sink, end), error) && keep_settled(sink, error))
        return true;
    fg_error_locate(error, "%s", sink->origin);
    return false;
}

static bool close_last_window(struct fg_sink *sink, struct fg_facts *facts, struct fg_error *error)
{
    struct fg_timeline *timeline = &sink->timeline;
    if (timeline->has_sample)
        explain_empty_cut(sink);
    uint64_t end = FG_MIN(timeline->latest, timeline->to);
    bool has_content = sink->part.has_time || timeline->lost > 0;
    if (!timeline->is_open ||
        (!has_content && earlier(end, timeline->window_start) < FG_MILLISECOND))
        return true;
    if (timeline->to < timeline->latest)
        fg_facts_remove(facts, "partial");
    return close_window(sink, facts, end, error);
}

bool fg_timeline_end(struct fg_sink *sink, struct fg_facts *facts, struct fg_error *error)
{
    bool is_done = (sink->timeline.held.count == 0 || release_held(sink, facts, error)) &&
                   finish_cut(sink, error) && close_last_window(sink, facts, error);
    fg_timeline_deinit(&sink->timeline);
    return is_done;
}

/* A window does not say when within it a sample was taken, so it is kept or dropped whole. A time
 * of day is resolved as under --every, at the first window. */
#include "fg/fold/window_range.h"

#include "fg/profile/windows.h"
#include "range.h"

static bool is_on_clock(const struct fg_time_bound *bound)
{
    return bound->is_set && bound->kind != FG_BOUND_ELAPSED;
}

static bool begin(struct fg_window_range *range, uint64_t date, const struct fg_log *log,
                  struct fg_error *error)
{
    struct fg_fold_options options = {.from = range->from, .to = range->to, .every = FG_SECOND};
    struct fg_time_range dates = fg_time_range_begin(&options, date);
    range->has_begun = true;
    range->dates[0] = dates.from.date;
    range->dates[1] = dates.to.date;
    FG_AUTO_BUFFER struct fg_buffer notes = {0};
    if (!fg_time_range_check(dates, &options, date, 0, &notes, error))
        return false;
    for (struct fg_span rest = fg_buffer_span(&notes); rest.length > 0;) {
        struct fg_span note = fg_span_split(&rest, '\n');
        fg_log(log, "%.*s", FG_SPAN_ARGUMENTS(note));
    }
    return true;
}

/* How far a bound is past the window's start. */
static __int128 depth_of(const struct fg_window_range *range, size_t side,
                         const struct fg_window_mark *mark)
{
    const struct fg_time_bound *bound = side == 0 ? &range->from : &range->to;
    if (is_on_clock(bound))
        return (__int128)range->dates[side] - mark->date;
    return mark->is_before_any ? UINT64_MAX : (__int128)bound->nanoseconds - mark->elapsed;
}

static void add_elapsed(struct fg_buffer *text, __int128 elapsed)
{
    fg_buffer_add_text(text, elapsed < 0 ? "-" : "");
    fg_add_weight(text, (fg_weight)(elapsed < 0 ? -elapsed : elapsed));
}

static void log_straddle(struct fg_window_range *range, size_t side,
                         const struct fg_window_mark *mark, const struct fg_log *log)
{
    const struct fg_time_bound *bound = side == 0 ? &range->from : &range->to;
    __int128 depth = depth_of(range, side, mark);
    if (!bound->is_set || range->has_straddled[side] || depth <= 0 || depth >= mark->length)
        return;
    range->has_straddled[side] = true;
    FG_AUTO_BUFFER struct fg_buffer edge = {0};
    uint64_t offset = side == 0 ? 0 : mark->length;
    if (is_on_clock(bound))
        fg_add_date(&edge, bound, mark->date + offset);
    else
        add_elapsed(&edge, (__int128)mark->elapsed + offset);
    fg_log(log, "--%s %s lies inside a window, which is kept whole, so the result %s at %s",
           side == 0 ? "from" : "to", bound->text, side == 0 ? "starts" : "ends",
           fg_buffer_text(&edge));
}

bool fg_window_range_holds(struct fg_window_range *range, const struct fg_facts *facts,
                           const struct fg_log *log, bool *is_inside, struct fg_error *error)
{
    struct fg_window_mark mark;
    if (!fg_window_mark_of(facts, &mark))
        return fg_fail(error, "--from and --to need windows, and these stacks are in none; fold "
                              "the recording with fg-fold --every 20ms, or give it the range");
    if ((is_on_clock(&range->from) || is_on_clock(&range->to)) && !mark.has_date)
        return fg_fail(error, "the windows are not dated; give --from and --to in seconds from the "
                              "first sample");
    if (!range->has_begun && !begin(range, mark.date, log, error))
        return false;
    if (!mark.is_before_any) {
        int64_t end = (int64_t)FG_MIN((__int128)mark.elapsed + mark.length, INT64_MAX);
        range->earliest = range->has_timed ? FG_MIN(range->earliest, mark.elapsed) : mark.elapsed;
        range->latest = range->has_timed ? FG_MAX(range->latest, end) : end;
        range->has_timed = true;
    }
    *is_inside = (!range->from.is_set || depth_of(range, 0, &mark) < FG_MAX(mark.length, 1)) &&
                 (!range->to.is_set || depth_of(range, 1, &mark) > 0);
    range->has_kept |= *is_inside;
    for (size_t side = 0; side < 2 && *is_inside; side++)
        log_straddle(range, side, &mark, log);
    return true;
}

bool fg_window_range_log_miss(const struct fg_window_range *range, const struct fg_log *log)
{
    if (!range->has_timed || range->has_kept)
        return false;
    FG_AUTO_BUFFER struct fg_buffer span = {0};
    add_elapsed(&span, FG_MAX(range->earliest, 0));
    fg_buffer_add_text(&span, " to ");
    add_elapsed(&span, range->latest);
    fg_log(log, "no window lies within --from and --to; they are from %s s after the first sample",
           fg_buffer_text(&span));
    return true;
}

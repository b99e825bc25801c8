#include "cut.h"

#include "fg/base/number.h"

/* Occurrences that are closer are on one day, on which the clocks went back. */
#define HALF_DAY (FG_SECOND * 12 * 3600)

/* With --every, a --from that is this little before the recording is not tomorrow's. */
#define JUST_PASSED (FG_SECOND * 3600)

static bool is_time_of_day(const struct fg_instant *instant)
{
    return instant->kind == FG_INSTANT_TIME_OF_DAY;
}

/* Both are times of day, and the cut is the one that ends at `to`. */
static struct fg_cut ending_at(const struct fg_fold_options *options, struct fg_occurrence to)
{
    return (struct fg_cut){fg_previous_occurrence(&options->from, to.date), to};
}

struct fg_cut fg_cut_begin(const struct fg_fold_options *options, uint64_t begin)
{
    const struct fg_instant *from = &options->from;
    const struct fg_instant *to = &options->to;
    if (is_time_of_day(from) && is_time_of_day(to))
        return ending_at(options, fg_next_occurrence(to, begin + 1));

    struct fg_cut cut = {{from->nanoseconds}, {to->nanoseconds}};
    if (is_time_of_day(from) && to->kind == FG_INSTANT_DATE) {
        cut.from = fg_previous_occurrence(from, cut.to.date);
    } else if (is_time_of_day(to) && from->kind == FG_INSTANT_DATE) {
        cut.to = fg_next_occurrence(to, cut.from.date + 1);
    } else if (is_time_of_day(from) || is_time_of_day(to)) {
        const struct fg_instant *lone = is_time_of_day(from) ? from : to;
        cut.is_tentative = options->every == 0;
        cut.earlier = fg_previous_occurrence(lone, begin);
        cut.later = fg_next_occurrence(lone, begin);
        bool has_just_passed = begin - cut.earlier.date <= JUST_PASSED;
        cut.from = cut.is_tentative || has_just_passed ? cut.earlier : cut.later;
        cut.to = cut.later;
    }
    return cut;
}

static bool is_later_nearer(uint64_t earlier, uint64_t later, uint64_t begin, uint64_t end)
{
    return later <= end || later - end < begin - earlier;
}

bool fg_cut_settle(struct fg_cut *cut, const struct fg_fold_options *options, uint64_t begin,
                   uint64_t end)
{
    bool is_later = is_later_nearer(cut->earlier.date, cut->later.date, begin, end);
    cut->is_tentative = false;
    cut->from = cut->to = is_later ? cut->later : cut->earlier;
    return is_later == is_time_of_day(&options->to);
}

/* One end of a cut, in one recording. */
struct bound {
    const char *option;
    const struct fg_instant *instant;
    struct fg_occurrence chosen;
    bool has_dated_partner;
    bool crosses_midnight;
};

static bool check_single(const struct bound *bound, uint64_t begin, uint64_t end,
                         struct fg_error *error)
{
    uint64_t first = bound->chosen.date;
    uint64_t second = fg_next_occurrence(bound->instant, first + 1).date;
    uint64_t previous = fg_previous_occurrence(bound->instant, first).date;
    if (previous > begin && first < end && first - previous < HALF_DAY) {
        second = first;
        first = previous;
    }
    if (second >= end || second <= begin || (bound->has_dated_partner && second - first > HALF_DAY))
        return true;

    FG_AUTO_BUFFER struct fg_buffer choices = {0};
    fg_add_date(&choices, bound->instant, first);
    fg_buffer_add_text(&choices, " or ");
    fg_add_date(&choices, bound->instant, second);
    if (first < begin && bound->crosses_midnight)
        return fg_fail(
            error,
            "--to is earlier in the day than --from, so the cut would cross midnight and "
            "hold both ends of this recording; swap them, or give --%s in full, as %s",
            bound->option, fg_buffer_text(&choices));
    return fg_fail(error, "--%s %s fits this recording more than once; give it in full, as %s",
                   bound->option, bound->instant->text, fg_buffer_text(&choices));
}

static bool review_bound(const struct bound *bound, uint64_t begin, uint64_t end,
                         struct fg_buffer *notes, struct fg_error *error)
{
    const struct fg_instant *instant = bound->instant;
    if (!is_time_of_day(instant) && instant->zone == FG_ZONE_GIVEN)
        return true;
    FG_AUTO_BUFFER struct fg_buffer date = {0};
    fg_add_date(&date, instant, bound->chosen.date);
    if (bound->chosen.is_skipped)
        return fg_fail(error,
                       "--%s %s: the local clocks went forward over that time on %.10s; if it is "
                       "another zone's, add its offset",
                       bound->option, instant->text, fg_buffer_text(&date));
    if (is_time_of_day(instant) && !check_single(bound, begin, end, error))
        return false;

    fg_buffer_printf(notes, "--%s %s is taken as %s", bound->option, instant->text,
                     fg_buffer_text(&date));
    if (bound->chosen.date < begin)
        fg_buffer_add_text(notes, " (before the recording)");
    else if (end > 0 && bound->chosen.date > end)
        fg_buffer_add_text(notes, " (after the recording)");
    fg_add_assumed_zone(notes, instant, bound->chosen.date);
    fg_buffer_add_byte(notes, '\n');
    return true;
}

bool fg_cut_review(struct fg_cut cut, const struct fg_fold_options *options, uint64_t begin,
                   uint64_t end, struct fg_buffer *notes, struct fg_error *error)
{
    const struct fg_instant *from = &options->from;
    const struct fg_instant *to = &options->to;
    /* A cut that misses the recording is empty on either side of it; the nearer is what was meant.
     */
    if (is_time_of_day(from) && is_time_of_day(to) && end > 0) {
        struct fg_occurrence previous = fg_previous_occurrence(to, begin + 1);
        if (!is_later_nearer(previous.date, cut.from.date, begin, end))
            cut = ending_at(options, previous);
    }
    bool crosses_midnight =
        is_time_of_day(from) && is_time_of_day(to) && to->nanoseconds < from->nanoseconds;
    const struct bound bounds[] = {
        {"from", from, cut.from, to->kind == FG_INSTANT_DATE, crosses_midnight},
        {"to", to, cut.to, from->kind == FG_INSTANT_DATE, crosses_midnight},
    };
    return review_bound(&bounds[0], begin, end, notes, error) &&
           review_bound(&bounds[1], begin, end, notes, error);
}

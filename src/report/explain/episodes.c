#include "episodes.h"

#include <math.h>

#include "fg/analyze/bursts.h"
#include "fg/profile/modes.h"

#define LISTED_TIMES 4

/* With as many decimals as tell one window from the next. */
static void say_moment(struct fg_top_writer *writer, const char *before, double seconds,
                       double window_seconds)
{
    int decimals = (int)fmin(fmax(ceil(-log10(window_seconds) - 0.01), 0), 6);
    fg_say(writer, "%s%.*f s", before, decimals, seconds);
}

/* "At 2.30 s, for 200 ms", or "12 times, every 2.00 s from 2.30 s, for 200 ms on average". */
static void say_when(struct fg_top_writer *writer, const struct fg_burst *burst,
                     double window_seconds)
{
    size_t count = burst->episodes.count;
    if (burst->period > 0) {
        fg_say_time(writer, "Every ", burst->period);
        fg_say_count(writer, ", ", (double)count);
        say_moment(writer, " times from ", burst->episodes.items[0].from, window_seconds);
    } else {
        fg_say(writer, "At ");
        size_t listed = count > LISTED_TIMES + 1 ? LISTED_TIMES : count;
        for (size_t i = 0; i < listed; i++)
            say_moment(writer, fg_list_separator(i, count), burst->episodes.items[i].from,
                       window_seconds);
        if (listed < count) {
            fg_say_count(writer, " and ", (double)(count - listed));
            fg_say(writer, " more times");
        }
    }
    fg_say_time(writer, ", for ", burst->seconds / (double)count);
    fg_say(writer, count > 1 ? " on average, " : ", ");
}

/* `level` is a weight per second. Time is given as a number of CPUs or threads. */
static void say_level(struct fg_top_writer *writer, const char *before, double level)
{
    const struct fg_facts *facts = fg_profile_facts(writer->top->given);
    if (fg_seconds_of(facts, 1) > 0)
        fg_say(writer, "%s%.2f", before, fg_seconds_of(facts, level));
    else
        fg_say_count(writer, before, level);
}

static void say_load(struct fg_top_writer *writer, const struct fg_burst *burst)
{
    const struct fg_facts *facts = fg_profile_facts(writer->top->given);
    say_level(writer, "", burst->level);
    if (fg_seconds_of(facts, 1) == 0)
        fg_say(writer, " %s a second were recorded", writer->unit ? writer->unit : "counts");
    else
        fg_say(writer, fg_is_off_cpu(facts) ? " threads were waiting" : " CPUs were busy");
    say_level(writer, ", against the usual ", burst->usual_level);
}

/* Where every thread is always counted, a share would say more of the idle ones than of this. */
static void say_risen(struct fg_top_writer *writer, const struct fg_contrast *risen)
{
    const struct fg_profile *profile = writer->top->given;
    const struct fg_facts *facts = fg_profile_facts(profile);
    fg_name name = fg_profile_name(profile, risen->node);
    bool is_wait = risen->state != FG_ROLE_FUNCTION;
    if (fg_seconds_of(facts, 1) == 0 || !(fg_mode_of(facts)->states & FG_STATES_WAITING)) {
        fg_say_name(writer, ". ", name);
        fg_say(writer, " took %.0f%% of the profile then, and %.0f%%", 100 * risen->share_inside,
               100 * risen->share_outside);
    } else {
        say_level(writer, ". On average ", risen->level_inside);
        fg_say(writer, " threads %s",
               risen->state == FG_ROLE_RUNNABLE ? "waited for a CPU"
               : is_wait                        ? "were blocked"
                                                : "ran");
        fg_say_name(writer, " in ", name);
        say_level(writer, " then, and ", risen->level_outside);
    }
    struct fg_short_path path = is_wait ? fg_short_path_to_wait(profile, risen->node)
                                        : fg_short_path_to(profile, risen->node, FG_ROOT);
    fg_say_path(writer, " otherwise: ", &path);
}

static void say_burst(struct fg_top_writer *writer, const struct fg_burst *burst)
{
    bool has_load = burst->kind == FG_BURST_MORE || burst->kind == FG_BURST_GAP;
    if (has_load)
        say_load(writer, burst);
    else
        fg_say(writer, burst->kind == FG_BURST_WAIT ? "threads waited where they seldom do"
                                                    : "code ran that seldom does");
    if (burst->risen.node != FG_ROOT)
        say_risen(writer, &burst->risen);
    else if (burst->kind == FG_BURST_MORE)
        fg_say(writer, ". It was more of the usual work.");
    else
        fg_say(writer, ". Nothing unusual ran in its place.");
}

static fg_weight excess_of(const struct fg_burst *burst)
{
    double excess = 0;
    for (size_t i = 0; i < burst->episodes.count; i++)
        excess += burst->episodes.items[i].excess;
    return fg_weight_of((uint64_t)round(fmin(excess, 0x1p63)));
}

static void write_burst(struct fg_top_writer *writer, const struct fg_burst *burst,
                        double window_seconds)
{
    const struct fg_profile *profile = writer->top->given;
    const struct fg_episode *strongest = &burst->episodes.items[burst->strongest];
    say_when(writer, burst, window_seconds);
    say_burst(writer, burst);
    bool has_waits = fg_mode_of(fg_profile_facts(profile))->states & FG_STATES_WAITING;
    /* A CPU profile holds nothing of the time in which nothing ran. */
    bool needs_waits = burst->kind == FG_BURST_GAP && burst->risen.node == FG_ROOT && !has_waits;
    if (needs_waits) {
        fg_say(writer, burst->episodes.count > 1 ? " The longest is " : " That is ");
        fg_add_episode_range(&writer->text, profile, strongest);
        fg_say(writer, ".");
    }
    fg_end_finding(writer, fg_burst_is_gap(burst) ? "gap" : "burst",
                   fg_profile_name(profile, burst->risen.node), excess_of(burst));
    if (needs_waits) {
        fg_say(writer, "fg-record --wall -p PID -d 30 | fg-fold --every 20ms | fg-top --explain");
    } else {
        fg_say(writer, "fg-filter ");
        fg_add_episode_range(&writer->text, profile, strongest);
        fg_say_files(writer);
        fg_say(writer, has_waits ? " | fg-top --explain" : " | fg-view");
    }
    fg_end_command(writer);
}

size_t fg_write_bursts(struct fg_top_writer *writer, size_t limit)
{
    FG_AUTO_BURSTS struct fg_bursts bursts = fg_bursts_of(writer->top->given);
    size_t count = FG_MIN(bursts.groups.count, limit);
    for (size_t i = 0; i < count; i++)
        write_burst(writer, &bursts.groups.items[i], bursts.window_seconds);
    size_t omitted = bursts.groups.count - count + bursts.omitted;
    if (omitted > 0)
        fg_grid_add_note(
            writer->grid,
            "Showing %zu of %zu kinds of burst or gap; fg-svg --heatmap draws them all", count,
            count + omitted);
    else if (bursts.is_searched && count == 0)
        fg_grid_add_note(writer->grid, "No burst or gap stands out");
    else if (bursts.window_seconds > 0 && count == 0)
        fg_grid_add_note(writer->grid, "Too few windows to look for bursts and gaps");
    return count;
}

/* Finds bursts and gaps, and groups them by their cause.
 *
 * Each suspect activity's samples are scanned for bursts (scan.c), and what one scan finds is one
 * group. Then all the running samples are scanned for bursts and for gaps, outside the windows that
 * are already explained. A group is dropped if the program does not go back to what it did before,
 * since that is a phase. */
#include "fg/analyze/bursts.h"

#include <math.h>

#include "fg/profile/modes.h"
#include "repeats.h"
#include "samples.h"
#include "suspects.h"

/* The probability of any finding in steady work. It is shared equally between the activities, the
 * bursts of all running time, and its gaps. */
#define RISK 0.01

#define LEAST_WINDOWS 8
#define SCAN_LIMIT 48

/* How far from the usual level a deviation is, at least. */
#define ACTIVITY_RATIO 4
#define BURST_RATIO 2
#define GAP_RATIO 2.5

/* A window longer than this can hold a whole stall among its ordinary work. */
#define STALL_SECONDS 0.2

/* What fills more of the recording than this is the program's ordinary work. */
#define GREATEST_PART 0.4

/* The work before and after an episode is the same if no function's share differs by more. */
#define SAME_WORK 0.3
#define EPISODES_COMPARED 9

#define NEARLY_ALL 0.7

struct search {
    const struct fg_profile *profile;
    struct fg_activities activities;
    struct fg_scan_axis axis;
    struct fg_activity_totals inside;
    struct fg_activity_totals outside;
    bool is_off_cpu;
    double thread_rate;                     /* the samples a second of one busy thread */
    double least_rates[FG_ACTIVITY_STATES]; /* that an activity has to rise by */
    struct fg_bursts result;
};

static double *sum_samples(const struct search *search, const bool *is_chosen)
{
    return fg_sum_samples(&search->axis, &search->activities, is_chosen, search->thread_rate);
}

/* An activity matters if it takes half a thread. That is less in a process that does not fill one,
 * more in one that fills dozens, and less in long windows. */
static void set_least_rates(struct search *search, double running_rate)
{
    double thread = search->thread_rate;
    double dilution = fmax(0.2, fmin(1, STALL_SECONDS / search->result.window_seconds));
    double running = fmax(fmin(thread, fmax(running_rate, thread / 5)) / 2, running_rate / 20);
    search->least_rates[FG_ACTIVITY_RUNNING] = dilution * running;
    search->least_rates[FG_ACTIVITY_BLOCKED] = dilution * thread / 2;
    search->least_rates[FG_ACTIVITY_RUNNABLE] = dilution * thread / 2;
}

static struct fg_stretch stretch_of(const struct fg_episode *episode)
{
    return (struct fg_stretch){episode->first, episode->end};
}

static void set_taken(struct search *search, const struct fg_burst *group, bool is_taken)
{
    for (size_t i = 0; i < group->episodes.count; i++) {
        const struct fg_episode *episode = &group->episodes.items[i];
        memset(search->axis.is_taken + episode->first, is_taken, episode->end - episode->first);
    }
}

static void add_usual_windows(const struct search *search, struct fg_activity_totals *totals,
                              struct fg_stretch stretch)
{
    for (size_t i = stretch.first; i < stretch.end; i++)
        if (!search->axis.is_taken[i])
            fg_activity_totals_add(totals, &search->activities, &search->axis.windows[i]);
}

/* Whether the work after `stretch` is the work before it, within sampling error. A window whose
 * running time is all that of a later sample does not tell what ran in it. */
static bool is_same_work(struct search *search, struct fg_stretch stretch, struct fg_stretch around)
{
    const struct fg_stretch sides[] = {{around.first, stretch.first}, {stretch.end, around.end}};
    struct fg_activity_totals *totals[] = {&search->inside, &search->outside};
    double variance = 0;
    for (size_t i = 0; i < FG_COUNT(sides); i++) {
        fg_activity_totals_clear(totals[i], &search->activities);
        for (size_t window = sides[i].first; window < sides[i].end; window++)
            if (fg_observed_in(&search->axis, (struct fg_stretch){window, window + 1}) > 0)
                add_usual_windows(search, totals[i], (struct fg_stretch){window, window + 1});
        fg_activity_totals_finish(totals[i], &search->activities);
        variance += 0.25 / fmax(totals[i]->all / search->axis.sample_weight, 0.25);
    }
    return fg_activity_distance(&search->activities, totals[0], totals[1]) <=
           SAME_WORK + 2 * sqrt(variance);
}

/* Many short phases look alike from afar, so the nearest windows are compared too. */
static bool work_resumes(struct search *search, struct fg_stretch stretch)
{
    const struct fg_scan_axis *axis = &search->axis;
    double reach = fmax(fg_stretch_sum(axis->seconds, stretch), STALL_SECONDS);
    return is_same_work(search, stretch, fg_widen(axis, stretch, reach)) &&
           is_same_work(search, stretch, fg_surroundings_of(axis, stretch));
}

static bool is_phase(struct search *search, const struct fg_burst *group)
{
    if (group->seconds > GREATEST_PART * search->axis.seconds[search->axis.count])
        return true;
    size_t compared = FG_MIN(group->episodes.count, EPISODES_COMPARED);
    size_t resumed = 0;
    for (size_t i = 0; i < compared; i++)
        resumed += work_resumes(
            search, stretch_of(&group->episodes.items[i * group->episodes.count / compared]));
    return 2 * resumed < compared;
}

/* Fills `inside` and `outside` for a group whose windows are taken. */
static void add_up_group(struct search *search, const struct fg_burst *group)
{
    fg_activity_totals_clear(&search->inside, &search->activities);
    fg_activity_totals_clear(&search->outside, &search->activities);
    size_t counted = 0;
    for (size_t i = 0; i < group->episodes.count; i++) {
        struct fg_stretch stretch = stretch_of(&group->episodes.items[i]);
        for (size_t window = stretch.first; window < stretch.end; window++)
            fg_activity_totals_add(&search->inside, &search->activities,
                                   &search->axis.windows[window]);
        struct fg_stretch around = fg_surroundings_of(&search->axis, stretch);
        add_usual_windows(search, &search->outside,
                          (struct fg_stretch){FG_MAX(around.first, counted), around.end});
        counted = FG_MAX(counted, around.end);
    }
    fg_activity_totals_finish(&search->inside, &search->activities);
    fg_activity_totals_finish(&search->outside, &search->activities);
}

static double level_of(const struct search *search, const struct fg_activity_totals *totals)
{
    double weight = search->is_off_cpu ? totals->all : totals->running;
    return totals->seconds > 0 ? weight / totals->seconds : 0;
}

static double excess_of(const struct fg_burst *group)
{
    double excess = 0;
    for (size_t i = 0; i < group->episodes.count; i++)
        excess += group->episodes.items[i].excess;
    return excess;
}

/* Sets the figures from `inside` and `outside`. */
static void measure(const struct search *search, struct fg_burst *group)
{
    group->level = level_of(search, &search->inside);
    group->usual_level = level_of(search, &search->outside);
    fg_measure_contrast(&group->risen, &search->activities, &search->inside, &search->outside);
    fg_measure_contrast(&group->stopped, &search->activities, &search->inside, &search->outside);
}

/* Finds the two functions that stand out, and sets the figures. */
static void compare_with_usual(struct search *search, struct fg_burst *group)
{
    add_up_group(search, group);
    /* In a gap of many threads, one thread's work is enough to be its cause. */
    double thread = search->thread_rate * search->axis.sample_weight * group->seconds;
    double least = fmax(FG_LEAST_EXCESS * search->axis.sample_weight * 2 / 3,
                        fmin(excess_of(group), thread) / 3);
    struct fg_contrast risen =
        fg_contrast_of(&search->activities, &search->inside, &search->outside, least, false);
    group->risen = risen.node != FG_ROOT ? risen : group->risen;
    group->stopped = fg_contrast_of(&search->activities, &search->outside, &search->inside, least,
                                    !search->is_off_cpu);
    measure(search, group);
}

/* For a group that an activity gave away. A change of level has to be clear of sampling error. */
static enum fg_burst_kind kind_of(const struct search *search, const struct fg_burst *group)
{
    double samples = group->level * group->seconds / search->axis.sample_weight;
    double expected = group->usual_level * group->seconds / search->axis.sample_weight;
    bool differs = !search->is_off_cpu && fabs(samples - expected) > 2 * sqrt(expected) + 1;
    if (differs && samples <= expected / 2)
        return FG_BURST_GAP;
    if (group->risen.node != FG_ROOT && group->risen.state != FG_ROLE_FUNCTION)
        return FG_BURST_WAIT;
    return differs && samples >= 1.5 * expected ? FG_BURST_MORE : FG_BURST_OTHER_CODE;
}

static void add_episode(const struct search *search, struct fg_burst *group,
                        struct fg_stretch stretch, double excess)
{
    int64_t from = FG_MAX(search->axis.windows[stretch.first].elapsed, 0);
    int64_t to = fg_window_elapsed_end(search->profile, stretch.end - 1);
    FG_ARRAY_PUSH(&group->episodes,
                  (struct fg_episode){stretch.first, stretch.end, (double)from / FG_SECOND,
                                      (double)to / FG_SECOND, excess});
    group->seconds += fg_stretch_sum(search->axis.seconds, stretch);
}

static int compare_episodes(const void *left, const void *right)
{
    return FG_COMPARE(((const struct fg_episode *)left)->first,
                      ((const struct fg_episode *)right)->first);
}

static bool have_one_cause(const struct search *search, const struct fg_burst *a,
                           const struct fg_burst *b)
{
    const struct fg_activity_node *nodes = search->activities.nodes;
    if (a->risen.node == FG_ROOT || b->risen.node == FG_ROOT)
        return a->risen.node == b->risen.node && a->kind == b->kind;
    return a->risen.state == b->risen.state &&
           nodes[a->risen.branch].name == nodes[b->risen.branch].name;
}

/* Takes over `group`, whose windows are taken. */
static void keep(struct search *search, struct fg_burst *group)
{
    for (size_t i = 0; i < search->result.groups.count; i++) {
        struct fg_burst *earlier = &search->result.groups.items[i];
        if (!have_one_cause(search, earlier, group))
            continue;
        for (size_t episode = 0; episode < group->episodes.count; episode++)
            FG_ARRAY_PUSH(&earlier->episodes, group->episodes.items[episode]);
        FG_ARRAY_SORT(&earlier->episodes, compare_episodes);
        earlier->seconds += group->seconds;
        FG_ARRAY_FREE(&group->episodes);
        return;
    }
    FG_ARRAY_PUSH(&search->result.groups, *group);
}

/* Scans one series, and keeps what it finds as a group. */
static void find_group(struct search *search, const double *sums,
                       const struct fg_scan_question *question, bool is_activity)
{
    struct fg_deviations found = fg_scan(&search->axis, sums, question);
    struct fg_burst group = {question->seeks_gaps ? FG_BURST_GAP : FG_BURST_MORE};
    for (size_t i = 0; i < found.count; i++)
        add_episode(search, &group, found.items[i].stretch,
                    found.items[i].excess * search->axis.sample_weight);
    FG_ARRAY_FREE(&found);
    if (group.episodes.count == 0)
        return;
    set_taken(search, &group, true);
    if (!is_phase(search, &group)) {
        compare_with_usual(search, &group);
        group.kind = is_activity ? kind_of(search, &group) : group.kind;
        if (group.risen.node != FG_ROOT || group.kind == FG_BURST_MORE || !is_activity) {
            keep(search, &group);
            return;
        }
    }
    set_taken(search, &group, false);
    FG_ARRAY_FREE(&group.episodes);
}

/* Callers and callees mostly share their samples, and one scan serves for all of them. */
static bool is_like_any(const struct fg_suspect *suspect, const struct fg_suspect *others,
                        size_t count)
{
    for (const struct fg_suspect *other = others; other < others + count; other++)
        if (suspect->stretch.first < other->stretch.end &&
            other->stretch.first < suspect->stretch.end &&
            fabs(suspect->samples - other->samples) <= other->samples / 5)
            return true;
    return false;
}

static void scan_activity(struct search *search, fg_activity activity, double risk)
{
    FG_AUTO_FREE bool *is_chosen = fg_stacks_with(&search->activities, activity);
    FG_AUTO_FREE double *sums = sum_samples(search, is_chosen);
    if (activity % FG_ACTIVITY_STATES == FG_ACTIVITY_RUNNING)
        fg_count_observations(&search->axis, is_chosen,
                              search->result.window_seconds > STALL_SECONDS, sums);
    struct fg_scan_question question = {
        .ratio = ACTIVITY_RATIO,
        .least_rate = search->least_rates[activity % FG_ACTIVITY_STATES],
        .risk = risk,
    };
    find_group(search, sums, &question, true);
}

static void find_activities(struct search *search)
{
    struct fg_suspects suspects = fg_suspects_of(&search->activities, &search->axis,
                                                 search->axis.sample_weight, search->least_rates);
    struct fg_suspect scanned[SCAN_LIMIT];
    size_t count = 0;
    for (size_t i = 0; i < suspects.list.count && count < SCAN_LIMIT; i++) {
        const struct fg_suspect *suspect = &suspects.list.items[i];
        if (search->axis.is_taken[(suspect->stretch.first + suspect->stretch.end) / 2] ||
            is_like_any(suspect, scanned, count))
            continue;
        scanned[count++] = *suspect;
        size_t group_count = search->result.groups.count;
        scan_activity(search, suspect->activity, RISK / 3 / (double)suspects.tried);
        /* The suspect may be a frame that only some repeats have, such as one of the kernel's. */
        if (search->result.groups.count > group_count &&
            FG_ARRAY_LAST(&search->result.groups).risen.node != FG_ROOT)
            scan_activity(
                search,
                fg_activity_of(&search->activities, &FG_ARRAY_LAST(&search->result.groups).risen),
                RISK);
    }
    FG_ARRAY_FREE(&suspects.list);
}

static int compare_groups(const void *left, const void *right)
{
    const struct fg_burst *a = left;
    const struct fg_burst *b = right;
    return excess_of(a) != excess_of(b) ? FG_COMPARE(excess_of(b), excess_of(a))
                                        : compare_episodes(a->episodes.items, b->episodes.items);
}

/* One pause can have several phases, as a collector's has, of which only one gave it away. So if
 * nearly all the usual work stopped, an episode lasts for as long as that stays stopped. */
static void lengthen_episodes(struct search *search, struct fg_burst *group)
{
    const struct fg_contrast *stopped = &group->stopped;
    if (group->risen.node == FG_ROOT || stopped->node == FG_ROOT || search->is_off_cpu ||
        stopped->level_outside < NEARLY_ALL * group->usual_level)
        return;
    FG_AUTO_FREE bool *is_chosen =
        fg_stacks_with(&search->activities, fg_activity_of(&search->activities, stopped));
    FG_AUTO_FREE double *sums = sum_samples(search, is_chosen);
    size_t count = group->episodes.count;
    group->episodes.count = 0;
    group->seconds = 0;
    for (size_t i = 0; i < count; i++) {
        struct fg_episode episode = group->episodes.items[i];
        struct fg_stretch stretch =
            fg_extend_gap(&search->axis, sums, stretch_of(&episode),
                          stopped->level_outside / search->axis.sample_weight);
        memset(search->axis.is_taken + stretch.first, true, stretch.end - stretch.first);
        add_episode(search, group, stretch, episode.excess);
    }
    add_up_group(search, group);
    measure(search, group);
}

/* Keeps the greatest groups, and describes each again now that all the others are known. */
static void finish_groups(struct search *search)
{
    struct fg_bursts *result = &search->result;
    /* With no cause to go by, only their lengths can tell two things apart. */
    for (size_t i = 0, count = result->groups.count; i < count; i++) {
        if (result->groups.items[i].risen.node != FG_ROOT)
            continue;
        struct fg_burst shorter = fg_take_shorter_episodes(&result->groups.items[i]);
        if (shorter.episodes.count > 0)
            FG_ARRAY_PUSH(&result->groups, shorter);
    }
    FG_ARRAY_SORT(&result->groups, compare_groups);
    for (; result->groups.count > FG_BURST_LIMIT; result->groups.count--, result->omitted++)
        FG_ARRAY_FREE(&FG_ARRAY_LAST(&result->groups).episodes);
    for (size_t i = 0; i < result->groups.count; i++) {
        struct fg_burst *group = &result->groups.items[i];
        compare_with_usual(search, group);
        lengthen_episodes(search, group);
        for (size_t episode = 0; episode < group->episodes.count; episode++)
            if (group->episodes.items[episode].excess >
                group->episodes.items[group->strongest].excess)
                group->strongest = episode;
        group->period = fg_period_of(group, result->window_seconds);
    }
}

static void find_all(struct search *search)
{
    const struct fg_scan_axis *axis = &search->axis;
    const struct fg_facts *facts = fg_profile_facts(search->profile);
    double sample_seconds = fg_seconds_of(facts, search->axis.sample_weight);
    search->thread_rate =
        sample_seconds > 0 ? 1 / sample_seconds : fg_facts_get_real(facts, "rate");
    FG_AUTO_FREE double *running = sum_samples(search, NULL);
    double running_rate = running[axis->count] / axis->seconds[axis->count];
    if (search->thread_rate == 0)
        search->thread_rate = running_rate;
    set_least_rates(search, running_rate);

    search->axis.running = running;
    fg_sum_unplaced(&search->axis, &search->activities);
    find_activities(search);
    if (running_rate > 0) {
        struct fg_scan_question burst = {.is_weighted = true,
                                         .ratio = BURST_RATIO,
                                         .least_rate = search->least_rates[FG_ACTIVITY_RUNNING],
                                         .risk = RISK / 3};
        struct fg_scan_question gap = {
            .is_weighted = true, .seeks_gaps = true, .ratio = GAP_RATIO, .risk = RISK / 3};
        find_group(search, running, &gap, false);
        find_group(search, running, &burst, false);
    }
    finish_groups(search);
}

struct fg_bursts fg_bursts_of(const struct fg_profile *profile)
{
    size_t count;
    const struct fg_window *windows = fg_profile_windows(profile, &count);
    struct search search = {profile, .is_off_cpu = fg_is_off_cpu(fg_profile_facts(profile))};
    search.result.window_seconds = (double)fg_usual_window_length(profile) / FG_SECOND;
    if (count < LEAST_WINDOWS || fg_profile_is_reversed(profile) || fg_profile_is_empty(profile))
        return search.result;

    search.result.is_searched = true;
    fg_activities_init(&search.activities, profile);
    fg_scan_axis_init(&search.axis, windows, count, fg_sample_weight_of(profile, windows, count));
    fg_activity_totals_init(&search.inside, &search.activities);
    fg_activity_totals_init(&search.outside, &search.activities);
    find_all(&search);
    fg_activity_totals_deinit(&search.inside);
    fg_activity_totals_deinit(&search.outside);
    fg_scan_axis_deinit(&search.axis);
    fg_activities_deinit(&search.activities);
    return search.result;
}

void fg_bursts_deinit(struct fg_bursts *bursts)
{
    for (size_t i = 0; i < bursts->groups.count; i++)
        FG_ARRAY_FREE(&bursts->groups.items[i].episodes);
    FG_ARRAY_FREE(&bursts->groups);
}

void fg_add_episode_range(struct fg_buffer *text, const struct fg_profile *profile,
                          const struct fg_episode *episode)
{
    fg_add_window_range(text, profile, episode->first, episode->end);
}

/* Under fg-record's perf source, most samples are intervals that end at their timestamps. But when
 * a thread waits too often for each wait to have a stack, the time of its brief waits is pooled and
 * reported later, in batches and at each line of totals. Such a sample can weigh 100 ms and stand
 * for a hundred separate waits, so placing it at its timestamp would invent a stall.
 *
 * The stream does not mark these samples. They are told by their company: the samples of one thread
 * with one timestamp form a group. A small group between two lines of totals is a wait that has
 * just ended, with its run delay. A large group is a batch. A group at a line of totals is pooled
 * too, but for a wait that is still going on, which is known by its next part.
 *
 * Pooled time is known only to the second. It is spread evenly over what the thread's intervals
 * leave of that second. A sample of running time stands for all since the thread's previous one. If
 * it is heavy and waits lay between them, it is spread likewise, from that one on. */
#include "waits.h"

#include "fg/base/number.h"
#include "pooling.h"
#include "sample_buffer.h"

/* fg-record reports a sleep once it knows the run delay, which on a busy machine can take this
 * long. The thread's later samples may come first. */
#define LATEST_REPORT (100 * FG_MILLISECOND)

/* More than fg-record writes of one thread in that time. It keeps the searches linear. */
#define MOST_SEARCHED 4096

void fg_waits_deinit(struct fg_waits *waits)
{
    FG_ARRAY_FREE(&waits->held);
    FG_ARRAY_FREE(&waits->placed);
    FG_ARRAY_FREE(&waits->holes);
    for (size_t i = 0; i < FG_COUNT(waits->stacks); i++)
        fg_profile_destroy(waits->stacks[i]);
    *waits = (struct fg_waits){0};
}

static bool is_named(const struct fg_collector *collector, size_t depth, const char *name)
{
    return fg_span_is(fg_profile_text(collector->profile, collector->stack.items[depth]), name);
}

static uint32_t place_of(const struct fg_collector *collector)
{
    for (size_t depth = collector->stack.count; depth-- > 0;)
        if (is_named(collector, depth, "[blocked]") || is_named(collector, depth, "[runnable]"))
            return 1 | fg_hash_span((struct fg_span){(const char *)collector->stack.items,
                                                     (depth + 1) * sizeof(fg_name)});
    return 0;
}

bool fg_is_waiting(const struct fg_collector *collector)
{
    return place_of(collector) != 0;
}

void fg_waits_hold(struct fg_waits *waits, const struct fg_collector *collector,
                   struct fg_sample_info info, bool is_late)
{
    fg_node node = fg_save_stack(collector, &waits->stacks[0]);
    bool is_part = is_late || is_named(collector, collector->stack.count - 1, "[not-woken]");
    FG_ARRAY_PUSH(&waits->held, (struct fg_timed_wait){info, waits->sequence++, waits->stacks[0],
                                                       node, place_of(collector), is_part});
}

static uint64_t length_of(const struct fg_timed_wait *wait)
{
    return (uint64_t)FG_MIN(wait->info.weight / FG_WEIGHT_ONE * FG_MICROSECOND, wait->info.time);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

/* The samples of one thread with one timestamp. */
struct group {
    struct fg_timed_wait *first;
    struct fg_timed_wait *end;
    uint64_t time;
    uint64_t start;                    /* if they followed one another */
    const struct fg_timed_wait *limit; /* the end of the thread's samples */
};

/* Empty at `limit`. */
static struct group group_at(struct fg_timed_wait *first, const struct fg_timed_wait *limit)
{
    uint64_t time = first < limit ? first->info.time : 0;
    struct group group = {first, first, time, time, limit};
    for (; group.end < limit && group.end->info.time == group.time; group.end++)
        group.start -= FG_MIN(length_of(group.end), group.start);
    return group;
}

/* Whether `wait` is a long sleep that may have been reported after the samples at `time`. */
static bool may_be_late(const struct fg_timed_wait *wait, struct group group, uint64_t time)
{
    return wait->place != 0 && length_of(wait) >= FG_NEVER_POOLED &&
           group.end - group.first < FG_SMALLEST_BATCH && group.time - time <= LATEST_REPORT;
}

/* The sample of `group` that is the beginning of `rest`, or NULL. */
static struct fg_timed_wait *find_beginning(struct group group, const struct fg_timed_wait *rest)
{
    struct fg_timed_wait *part = NULL;
    for (struct fg_timed_wait *wait = group.first; wait < group.end; wait++)
        if (wait->place == rest->place && (!part || wait->is_part))
            part = wait;
    /* The rest may know the waker. */
    if (part && part->is_part && !rest->is_part) {
        part->stacks = rest->stacks;
        part->node = rest->node;
    }
    return part;
}

/* The sample of `group`, at a line of totals, whose wait goes on until the thread's `next` group.
 */
static struct fg_timed_wait *find_unfinished(struct group group, struct group next)
{
    if (group.end - group.first > MOST_SEARCHED)
        return NULL;
    for (struct group later = next;
         later.first < later.end && later.time - next.time <= LATEST_REPORT;
         later = group_at(later.end, later.limit)) {
        for (const struct fg_timed_wait *rest = later.first; rest < later.end; rest++) {
            uint64_t length = length_of(rest);
            uint64_t error = distance(next.time - FG_MIN(length, next.time), group.time);
            if (rest < next.end)
                error = FG_MIN(error, distance(next.start, group.time));
            bool is_candidate =
                rest < next.end ? rest->place != 0 : may_be_late(rest, later, next.time);
            struct fg_timed_wait *part =
                is_candidate && error <= FG_MIN(FG_NEVER_POOLED, length / 4)
                    ? find_beginning(group, rest)
                    : NULL;
            if (part)
                return part;
        }
    }
    return NULL;
}

/* The latest time before a wait's report in which its thread has no sample and the wait fits; or an
 * empty interval. The thread's samples start at `first`. */
static struct fg_interval find_room(const struct fg_timed_wait *wait,
                                    const struct fg_timed_wait *first, struct fg_interval second)
{
    uint64_t length = length_of(wait);
    for (const struct fg_timed_wait *after = wait;
         wait->info.time - after->info.time <= LATEST_REPORT; after--) {
        uint64_t end = after->info.time;
        uint64_t start = FG_MIN(after > first ? after[-1].info.time : second.start, end);
        if (distance(end - start, length) <= FG_MIN(FG_NEVER_POOLED, length / 3))
            return (struct fg_interval){start, FG_MIN(start + length, end)};
        if (end - start > length)
            return (struct fg_interval){end - length, end};
        if (after == first || wait - after == MOST_SEARCHED)
            break;
    }
    return (struct fg_interval){0};
}

/* Sets the spans of a group's intervals, and leaves those of its pooled samples empty. The thread's
 * samples start at `first`, and `next` is empty if no group follows. */
static void place_intervals(struct group group, const struct fg_timed_wait *first,
                            struct group next, struct fg_interval second)
{
    bool is_at_totals = group.time == second.end;
    bool may_be_pooled = is_at_totals || group.end - group.first >= FG_SMALLEST_BATCH;
    uint64_t previous = group.first > first ? group.first[-1].info.time : 0;
    if (!may_be_pooled && group.start + FG_NEVER_POOLED / 2 >= previous) {
        uint64_t start = group.start;
        for (struct fg_timed_wait *wait = group.first; wait < group.end; wait++) {
            wait->span =
                (struct fg_interval){start, start + FG_MIN(length_of(wait), group.time - start)};
            start = wait->span.end;
        }
        return;
    }
    const struct fg_timed_wait *unfinished = is_at_totals ? find_unfinished(group, next) : NULL;
    for (struct fg_timed_wait *wait = group.first; wait < group.end; wait++) {
        uint64_t length = length_of(wait);
        bool is_long = wait->place != 0 && length >= FG_NEVER_POOLED;
        /* A sleep comes before the pools. Any of their many shares might fit a time by chance. */
        uint64_t silence = group.time - FG_MIN(FG_MAX(previous, second.start), group.time);
        bool fills_silence = wait == group.first && is_long &&
                             distance(silence, length) <= FG_MIN(FG_NEVER_POOLED, length / 8);
        if (wait == unfinished || wait->is_part || fills_silence || (!may_be_pooled && !is_long))
            wait->span = (struct fg_interval){group.time - length, group.time};
        else if (!may_be_pooled)
            wait->span = find_room(wait, first, second);
    }
}

/* Keeps a span within its second, whose windows are the first that are still open. */
static void clamp(struct fg_timed_wait *wait, struct fg_interval second)
{
    /* The parts of several seconds may have been added up while their waker was awaited. */
    if (!wait->is_part ||
        (wait->span.end > second.start && wait->span.start + FG_NEVER_POOLED > second.start))
        wait->span.start = FG_MAX(wait->span.start, second.start);
    if (wait->span.end <= wait->span.start) {
        wait->span.start -= wait->span.start > second.start;
        wait->span.end = wait->span.start + 1;
    }
}

/* The length of the holes before `time`. */
static uint64_t holes_before(const struct fg_hole *holes, size_t count, uint64_t time)
{
    size_t rank =
        fg_array_rank(holes, count, sizeof(*holes), offsetof(struct fg_hole, start), time);
    return rank > 0
               ? holes[rank - 1].earlier + FG_MIN(holes[rank - 1].end, time) - holes[rank - 1].start
               : 0;
}

static int compare_holes(const void *left, const void *right)
{
    return FG_COMPARE(((const struct fg_hole *)left)->start,
                      ((const struct fg_hole *)right)->start);
}

/* One thread's samples of one second. Its holes are the last of the `waits`. */
struct thread {
    struct fg_waits *waits;
    struct fg_timed_wait *first;
    struct fg_timed_wait *end;
    struct fg_interval second;
    size_t first_hole;
    uint64_t last_run; /* the time of its latest running sample, or the start of the second */
};

/* Makes holes of the samples that have a span. */
static void find_holes(struct thread *thread)
{
    struct fg_waits *waits = thread->waits;
    thread->first_hole = waits->holes.count;
    FG_ARRAY_RESERVE(&waits->holes, waits->holes.count + (size_t)(thread->end - thread->first));
    struct fg_hole *holes = waits->holes.items + thread->first_hole;
    size_t count = 0;
    for (const struct fg_timed_wait *wait = thread->first; wait < thread->end; wait++)
        if (wait->span.end > wait->span.start)
            holes[count++] = (struct fg_hole){wait->span.start, wait->span.end};
    qsort(holes, count, sizeof(*holes), compare_holes);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct fg_hole *last = kept > 0 ? &holes[kept - 1] : NULL;
        if (last && holes[i].start <= last->end)
            last->end = FG_MAX(last->end, holes[i].end);
        else
            holes[kept++] = (struct fg_hole){holes[i].start, holes[i].end,
                                             last ? last->earlier + last->end - last->start : 0};
    }
    waits->holes.count += kept;
}

static void spread(const struct thread *thread, struct fg_timed_wait *wait, struct fg_interval span)
{
    wait->span = span;
    wait->first_hole = thread->first_hole;
    wait->hole_count = thread->waits->holes.count - thread->first_hole;
}

/* Whether it is running time that may have been spent long before its timestamp. */
static bool is_heavy_run(const struct fg_timed_wait *wait)
{
    return wait->place == 0 && (wait->is_continued || length_of(wait) > FG_NEVER_POOLED);
}

/* Takes the span from each heavy running sample that does not fill the time since the one before.
 */
static void unplace_heavy_runs(const struct thread *thread)
{
    uint64_t last_run = thread->second.start;
    for (struct fg_timed_wait *wait = thread->first; wait < thread->end; wait++) {
        if (wait->place != 0)
            continue;
        bool is_new = wait == thread->first && !wait->is_continued;
        if (is_heavy_run(wait) && !is_new && wait->span.start > last_run + length_of(wait) / 4)
            wait->span = (struct fg_interval){0};
        last_run = wait->info.time;
    }
}

/* A stack's pool was last emptied when that stack was last reported from it. */
static void spread_the_rest(struct thread *thread)
{
    struct fg_map emptied = {0};
    thread->last_run = thread->second.start;
    for (struct fg_timed_wait *next = thread->first; next < thread->end;) {
        struct group group = group_at(next, thread->end);
        for (struct fg_timed_wait *wait = group.first; wait < group.end; wait++) {
            const struct fg_map_entry *last = fg_map_find(&emptied, wait->place);
            uint64_t start = wait->place == 0 ? thread->last_run
                             : last           ? last->number
                                              : thread->second.start;
            if (wait->span.end == 0)
                spread(thread, wait, (struct fg_interval){start, group.time});
        }
        for (next = group.first; next < group.end; next++) {
            if (next->place == 0)
                thread->last_run = group.time;
            else if (group.end - group.first >= FG_SMALLEST_BATCH)
                fg_map_put(&emptied, next->place)->number = group.time;
        }
    }
    fg_map_deinit(&emptied);
}

/* Places `weight` of a sample of the next second in this one. `part` is a copy with its span. */
static void take_part(const struct thread *thread, struct fg_timed_wait *wait,
                      struct fg_timed_wait part, fg_weight weight)
{
    part.info.weight = FG_MIN(weight, wait->info.weight);
    part.info.observations = part.info.weight == wait->info.weight ? part.info.observations : 0;
    part.info.time = thread->second.end;
    wait->info.weight -= part.info.weight;
    clamp(&part, thread->second);
    FG_ARRAY_PUSH(&thread->waits->placed, part);
}

/* The length of the sleeps that are reported after `run`, and are too long to have followed it. */
static uint64_t late_sleeps(struct fg_timed_wait *run, const struct fg_timed_wait *limit)
{
    uint64_t length = 0;
    for (struct group group = group_at(run + 1, limit);
         group.first < limit && group.time - run->info.time <= LATEST_REPORT;
         group = group_at(group.end, limit))
        for (const struct fg_timed_wait *wait = group.first; wait < group.end; wait++)
            if (may_be_late(wait, group, run->info.time) &&
                length_of(wait) > group.time - run->info.time + FG_NEVER_POOLED / 2)
                length += FG_MIN(length_of(wait), FG_SECOND);
    return length;
}

/* Gives this second its share of the next one's first running sample, if that is heavy. */
static void take_heavy_run(const struct thread *thread, const struct fg_timed_wait *limit)
{
    uint64_t end = thread->second.end;
    uint64_t waited = 0;
    struct fg_timed_wait *run = thread->end;
    for (; run < limit && run->place != 0; run++)
        waited += length_of(run) >= FG_NEVER_POOLED ? FG_MIN(length_of(run), FG_SECOND) : 0;
    if (run == limit || !is_heavy_run(run) || thread->first == thread->end ||
        thread->last_run > end)
        return;
    const struct fg_hole *holes = thread->waits->holes.items + thread->first_hole;
    size_t count = thread->waits->holes.count - thread->first_hole;
    uint64_t before =
        end - thread->last_run -
        (holes_before(holes, count, end) - holes_before(holes, count, thread->last_run));
    waited += late_sleeps(run, limit);
    uint64_t after = run->info.time - end - FG_MIN(waited, run->info.time - end);
    run->is_continued = true;
    if (before == 0)
        return;
    struct fg_timed_wait part = *run;
    spread(thread, &part, (struct fg_interval){thread->last_run, end});
    fg_weight microseconds = FG_MIN(run->info.weight, FG_WEIGHT_LIMIT) / FG_WEIGHT_ONE;
    take_part(thread, run, part,
              microseconds * before / ((fg_weight)before + after) * FG_WEIGHT_ONE);
}

/* Running time is not split at a line of totals, and a sleep may be reported late. So this places
 * the part of a later group that lies before the end of the second. */
static void take_beginnings(const struct thread *thread, struct group group)
{
    uint64_t end = thread->second.end;
    place_intervals(group, thread->first, (struct group){0}, thread->second);
    for (struct fg_timed_wait *wait = group.first; wait < group.end; wait++) {
        struct fg_timed_wait part = *wait;
        wait->span = (struct fg_interval){0};
        if (part.span.end == 0 || part.span.start >= end || part.is_part || part.is_continued)
            continue;
        fg_weight weight = part.span.end > end
                               ? fg_weight_of((end - part.span.start) / FG_MICROSECOND)
                               : part.info.weight;
        part.span.end = FG_MIN(part.span.end, end);
        take_part(thread, wait, part, weight);
    }
}

/* Places one thread's samples up to the end of `second`, and returns the first of the others. */
static struct fg_timed_wait *place_thread(struct fg_waits *waits, struct fg_timed_wait *first,
                                          const struct fg_timed_wait *limit,
                                          struct fg_interval second, bool may_cross)
{
    struct group group = group_at(first, limit);
    while (group.first < limit && group.time <= second.end) {
        struct group next = group_at(group.end, limit);
        place_intervals(group, first, next, second);
        group = next;
    }
    struct thread thread = {waits, first, group.first, second};
    unplace_heavy_runs(&thread);
    find_holes(&thread);
    spread_the_rest(&thread);
    for (struct fg_timed_wait *wait = first; wait < thread.end; wait++) {
        clamp(wait, second);
        FG_ARRAY_PUSH(&waits->placed, *wait);
    }
    if (!may_cross)
        return thread.end;
    take_heavy_run(&thread, limit);
    uint64_t reach = FG_MIN(group.time - second.end + LATEST_REPORT, FG_SECOND / 2);
    for (; group.first < limit && group.time - second.end < reach;
         group = group_at(group.end, limit))
        take_beginnings(&thread, group);
    return thread.end;
}

static int compare_sequences(const void *left, const void *right)
{
    const struct fg_timed_wait *a = left;
    const struct fg_timed_wait *b = right;
    return FG_COMPARE(a->sequence, b->sequence);
}

static int compare_threads(const void *left, const void *right)
{
    const struct fg_timed_wait *a = left;
    const struct fg_timed_wait *b = right;
    if (a->info.thread != b->info.thread)
        return FG_COMPARE(a->info.thread, b->info.thread);
    return a->info.time != b->info.time ? FG_COMPARE(a->info.time, b->info.time)
                                        : compare_sequences(a, b);
}

void fg_waits_place(struct fg_waits *waits, struct fg_interval second, bool may_cross)
{
    fg_profile_destroy(waits->stacks[2]);
    waits->stacks[2] = waits->stacks[1];
    waits->stacks[1] = waits->stacks[0];
    waits->stacks[0] = NULL;
    waits->placed.count = waits->holes.count = 0;

    struct fg_wait_list *held = &waits->held;
    FG_ARRAY_SORT(held, compare_threads);
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < held->count; first = end) {
        while (end < held->count && held->items[end].info.thread == held->items[first].info.thread)
            end++;
        struct fg_timed_wait *limit = held->items + end;
        for (struct fg_timed_wait *wait =
                 place_thread(waits, held->items + first, limit, second, may_cross);
             wait < limit; wait++) {
            /* One from the future is placed now, since its stack would not outlast the next call.
             */
            if (wait->stacks == waits->stacks[1]) {
                held->items[kept++] = *wait;
                continue;
            }
            wait->span = (struct fg_interval){second.start, second.end};
            clamp(wait, second);
            FG_ARRAY_PUSH(&waits->placed, *wait);
        }
    }
    held->count = kept;
    FG_ARRAY_SORT(&waits->placed, compare_sequences);
}

/* How much of the span before `time` is in no hole. */
static uint64_t open_time_before(const struct fg_waits *waits, const struct fg_timed_wait *wait,
                                 size_t hole_count, uint64_t time)
{
    time = FG_MAX(wait->span.start, FG_MIN(time, wait->span.end));
    if (hole_count == 0)
        return time - wait->span.start;
    const struct fg_hole *holes = waits->holes.items + wait->first_hole;
    return time - wait->span.start -
           (holes_before(holes, hole_count, time) -
            holes_before(holes, hole_count, wait->span.start));
}

fg_weight fg_wait_weight_in(const struct fg_waits *waits, const struct fg_timed_wait *wait,
                            struct fg_interval interval)
{
    if (interval.end <= interval.start)
        return 0;
    size_t holes = wait->hole_count;
    if (open_time_before(waits, wait, holes, UINT64_MAX) <= length_of(wait) / 2)
        holes = 0;
    uint64_t all = open_time_before(waits, wait, holes, UINT64_MAX);
    uint64_t before = open_time_before(waits, wait, holes, interval.start);
    uint64_t through = open_time_before(waits, wait, holes, interval.end);
    fg_weight microseconds = FG_MIN(wait->info.weight, FG_WEIGHT_LIMIT) / FG_WEIGHT_ONE;
    return all > 0 ? (microseconds * through / all - microseconds * before / all) * FG_WEIGHT_ONE
                   : 0;
}

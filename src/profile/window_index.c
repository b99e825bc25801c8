/* A stack belongs to the window whose facts line it follows. Programs such as sort break that link,
 * so each window is checked against its stated total. The windows are then sorted by time, and
 * those that cover the same time are joined. */
#include "window_index.h"

#include "fg/base/clock.h"
#include "fg/base/number.h"
#include "line.h"
#include "storage.h"

/* fg-fold rounds a duration down to this, so a last window can have stacks and a duration of 0. */
#define SHORTEST_WINDOW FG_MILLISECOND

struct marked_window {
    fg_weight stated; /* the total, if `has_total` */
    fg_weight found;
    struct fg_window_mark mark;
    double lost;
    double samples;
    double ticks;
    size_t first_run;
    size_t run_count;
    size_t facts_start; /* in `facts_lines` */
    size_t facts_length;
    bool has_total;
    bool is_cut_short;
};

struct window_index {
    FG_ARRAY(struct marked_window) marked; /* in the order read */
    FG_ARRAY(struct fg_run) runs;
    struct fg_buffer facts_lines;
    size_t file_start; /* the first of `marked` in the file being read */
    bool has_moved_lines;
    bool has_undated;

    /* Set by fg_window_index_finish. */
    FG_ARRAY(struct fg_window) windows;
    uint64_t origin;
    bool has_several_recordings;
};

struct placement {
    uint64_t start;
    uint64_t end;
    struct marked_window *window;
};

/* A weight counts billionths, so a weight in seconds is a number of nanoseconds. */
static bool get_nanoseconds(const struct fg_facts *facts, const char *key, uint64_t *nanoseconds)
{
    fg_weight seconds;
    if (!fg_facts_get_number(facts, key, &seconds) || seconds > INT64_MAX)
        return false;
    *nanoseconds = (uint64_t)seconds;
    return true;
}

bool fg_facts_mark_window(const struct fg_facts *facts)
{
    uint64_t unused;
    return get_nanoseconds(facts, "window", &unused) && get_nanoseconds(facts, "duration", &unused);
}

bool fg_window_mark_of(const struct fg_facts *facts, struct fg_window_mark *mark)
{
    *mark = (struct fg_window_mark){.is_before_any = fg_facts_is(facts, "elapsed", "none")};
    if (!get_nanoseconds(facts, "window", &mark->offset) ||
        !get_nanoseconds(facts, "duration", &mark->length))
        return false;
    const char *date = fg_facts_get(facts, "start");
    mark->has_date = date && fg_parse_utc(fg_span_of(date), &mark->date) && mark->date <= INT64_MAX;

    const char *elapsed = fg_facts_get(facts, "elapsed");
    struct fg_span digits = fg_span_of(elapsed ? elapsed : "");
    bool is_negative = fg_span_skip(&digits, "-");
    uint64_t size;
    if (fg_parse_seconds(digits, &size) && size <= INT64_MAX)
        mark->elapsed = is_negative ? -(int64_t)size : (int64_t)size;
    else
        mark->elapsed = (int64_t)mark->offset;
    return true;
}

struct window_index *fg_window_index_begin(struct fg_profile *profile, const struct fg_facts *facts,
                                           struct fg_span line)
{
    struct marked_window window = {0};
    if (profile->is_differential || profile->is_time_ordered ||
        !fg_window_mark_of(facts, &window.mark))
        return NULL;
    if (!profile->windows)
        profile->windows = FG_NEW(struct window_index);
    struct window_index *index = profile->windows;

    index->has_undated |= !window.mark.has_date;
    window.lost = fg_facts_get_real(facts, "lost");
    window.samples = fg_facts_get_real(facts, "samples");
    window.ticks = fg_facts_get_real(facts, "ticks");
    window.has_total = fg_facts_get_number(facts, "total", &window.stated);
    window.first_run = index->runs.count;
    window.facts_start = index->facts_lines.count;
    window.facts_length = line.length;
    fg_buffer_add(&index->facts_lines, line);
    FG_ARRAY_PUSH(&index->marked, window);
    return index;
}

void fg_window_index_add(struct window_index *index, fg_node node, fg_weight weight)
{
    struct marked_window *window = &FG_ARRAY_LAST(&index->marked);
    window->found += weight;
    window->run_count++;
    FG_ARRAY_PUSH(&index->runs, (struct fg_run){.weights[FG_AFTER] = weight, .node = node});
}

/* A window that only falls short, as after grep -v, still has its own stacks. Sorting puts all the
 * stacks after one facts line, which exceeds its total unless lines were also removed. */
void fg_window_index_end_file(struct window_index *index, bool is_cut_short)
{
    if (!index || index->file_start == index->marked.count)
        return;
    size_t with_stacks = 0;
    size_t emptied = 0;
    for (size_t i = index->file_start; i < index->marked.count; i++) {
        const struct marked_window *window = &index->marked.items[i];
        index->has_moved_lines |= window->has_total && window->found > window->stated;
        with_stacks += window->found > 0;
        emptied += window->found == 0 && window->stated > 0 && i + 1 < index->marked.count;
    }
    index->has_moved_lines |= with_stacks == 1 && emptied > 0;
    FG_ARRAY_LAST(&index->marked).is_cut_short = is_cut_short;
    index->file_start = index->marked.count;
}

void fg_window_index_destroy(struct window_index *index)
{
    if (!index)
        return;
    FG_ARRAY_FREE(&index->marked);
    FG_ARRAY_FREE(&index->runs);
    fg_buffer_deinit(&index->facts_lines);
    FG_ARRAY_FREE(&index->windows);
    free(index);
}

/* Of two that start together the longer is first, so that the shorter joins it. */
static int compare_placements(const void *left, const void *right)
{
    const struct placement *a = left;
    const struct placement *b = right;
    if (a->start != b->start)
        return FG_COMPARE(a->start, b->start);
    return a->end != b->end ? FG_COMPARE(b->end, a->end) : FG_COMPARE(a->window, b->window);
}

/* Puts the runs in the order of `placements`, so that joined windows have theirs together. */
static void reorder_runs(struct window_index *index, const struct placement *placements)
{
    size_t in_place = 0;
    while (in_place < index->marked.count &&
           placements[in_place].window == &index->marked.items[in_place])
        in_place++;
    if (in_place == index->marked.count)
        return;

    struct fg_run *runs = fg_allocate(index->runs.capacity, sizeof(*runs));
    size_t count = 0;
    for (size_t i = 0; i < index->marked.count; i++) {
        struct marked_window *window = placements[i].window;
        memcpy(runs + count, index->runs.items + window->first_run,
               window->run_count * sizeof(*runs));
        window->first_run = count;
        count += window->run_count;
    }
    free(index->runs.items);
    index->runs.items = runs;
}

/* A window joins the one before if its midpoint lies inside that one, and otherwise starts where
 * that one ends at the earliest. */
static void place_window(struct window_index *index, struct placement next)
{
    uint64_t length = next.end - next.start;
    uint64_t taken = 0;
    if (index->windows.count > 0) {
        struct fg_window *last = &FG_ARRAY_LAST(&index->windows);
        taken = last->start + last->length;
        /* One idle window can stand for days, and must not swallow another recording. */
        if (last->run_count == 0 && last->length / 2 > length && next.start < taken &&
            next.end > last->start) {
            taken = FG_MAX(next.start, last->start);
            last->length = taken - last->start;
            index->windows.count -= last->length == 0;
        } else if (next.start + length / 2 < taken) {
            last->run_count += next.window->run_count;
            last->lost += next.window->lost;
            last->samples += next.window->samples;
            last->ticks += next.window->ticks;
            return;
        }
    }
    uint64_t start = FG_MAX(next.start, taken);
    const struct marked_window *window = next.window;
    FG_ARRAY_PUSH(&index->windows,
                  (struct fg_window){start, next.end - start,
                                     window->mark.is_before_any ? INT64_MIN : window->mark.elapsed,
                                     window->lost, window->samples, window->ticks,
                                     index->runs.items + window->first_run, window->run_count});
}

static int64_t clamp_time(__int128 time)
{
    return (int64_t)FG_MAX(FG_MIN(time, (__int128)INT64_MAX), (__int128)-INT64_MAX);
}

/* A window's own `elapsed` is exact, and stays if all come from one recording. The others count
 * from the earliest recording's first sample. */
static void count_elapsed(struct window_index *index, const struct placement *placements)
{
    bool is_known = false;
    __int128 zero = index->origin;
    for (size_t i = 0; i < index->marked.count; i++) {
        if (placements[i].window->mark.is_before_any)
            continue;
        __int128 own = (__int128)placements[i].start - placements[i].window->mark.elapsed;
        zero = is_known ? zero : own;
        is_known = true;
        index->has_several_recordings |=
            own > zero + 2 * SHORTEST_WINDOW || own < zero - 2 * SHORTEST_WINDOW;
    }
    for (size_t i = 0; i < index->windows.count; i++) {
        struct fg_window *window = &index->windows.items[i];
        if (index->has_several_recordings || window->elapsed == INT64_MIN)
            window->elapsed = clamp_time(window->start - zero);
    }
}

static int compare_times(const void *left, const void *right)
{
    return FG_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Marks the window whose start is nearest to `time`. */
static void mark_seam(struct window_index *index, uint64_t time)
{
    struct fg_window *windows = index->windows.items;
    size_t rank = fg_array_rank(windows, index->windows.count, sizeof(*windows),
                                offsetof(struct fg_window, start), time);
    if (rank > 0 && time - windows[rank - 1].start < windows[rank - 1].length / 2)
        rank--;
    if (rank < index->windows.count)
        windows[rank].is_at_seam = true;
}

/* Within a recording, each window starts where another ends. A seam is a start or an end that is
 * left over. */
static void mark_seams(struct window_index *index, const struct placement *placements)
{
    size_t count = index->marked.count;
    FG_AUTO_FREE uint64_t *ends = fg_allocate(count, sizeof(*ends));
    for (size_t i = 0; i < count; i++)
        ends[i] = placements[i].start + placements[i].window->mark.length;
    qsort(ends, count, sizeof(*ends), compare_times);
    for (size_t start = 0, end = 0; end < count;) {
        if (start == count || ends[end] + 2 * SHORTEST_WINDOW < placements[start].start) {
            mark_seam(index, ends[end++]);
        } else if (placements[start].start < ends[end]) {
            mark_seam(index, placements[start++].start);
        } else {
            start++;
            end++;
        }
    }
}

static void place_windows(struct window_index *index)
{
    size_t count = index->marked.count;
    FG_AUTO_FREE struct placement *placements = fg_allocate(count, sizeof(*placements));
    for (size_t i = 0; i < count; i++) {
        struct marked_window *window = &index->marked.items[i];
        uint64_t start = index->has_undated ? window->mark.offset : window->mark.date;
        uint64_t length = window->mark.length > 0 ? window->mark.length : SHORTEST_WINDOW;
        placements[i] = (struct placement){start, start + length, window};
    }
    qsort(placements, count, sizeof(*placements), compare_placements);
    FG_ARRAY_RESERVE(&index->runs, 1);
    reorder_runs(index, placements);
    for (size_t i = 0; i < count; i++)
        place_window(index, placements[i]);
    index->origin = placements[0].start;
    count_elapsed(index, placements);
    if (index->has_several_recordings || index->windows.count < count)
        mark_seams(index, placements);
    for (size_t i = 0; i < index->windows.count; i++)
        index->windows.items[i].start -= index->origin;
}

void fg_window_index_finish(struct fg_profile *profile)
{
    struct window_index *index = profile->windows;
    if (!index)
        return;
    fg_weight inside = 0;
    for (size_t i = 0; i < index->marked.count; i++)
        inside += index->marked.items[i].found;
    if (inside == profile->tree.totals[FG_AFTER] && !index->has_moved_lines &&
        !profile->is_differential && !profile->is_time_ordered) {
        place_windows(index);
        return;
    }
    fg_window_index_destroy(index);
    profile->windows = NULL;
}

struct window_index *fg_window_index_copy(const struct window_index *index, const fg_node *nodes)
{
    struct window_index *copy = FG_NEW(struct window_index);
    copy->has_undated = index->has_undated;
    copy->origin = index->origin;
    copy->has_several_recordings = index->has_several_recordings;
    fg_buffer_add(&copy->facts_lines, fg_buffer_span(&index->facts_lines));
    for (size_t i = 0; i < index->marked.count; i++)
        FG_ARRAY_PUSH(&copy->marked, index->marked.items[i]);
    FG_ARRAY_RESERVE(&copy->runs, index->runs.count);
    for (size_t i = 0; i < index->runs.count; i++) {
        struct fg_run run = index->runs.items[i];
        run.node = nodes[run.node];
        FG_ARRAY_PUSH(&copy->runs, run);
    }
    for (size_t i = 0; i < index->windows.count; i++) {
        struct fg_window window = index->windows.items[i];
        window.runs = copy->runs.items + (window.runs - index->runs.items);
        FG_ARRAY_PUSH(&copy->windows, window);
    }
    return copy;
}

const struct fg_window *fg_profile_windows(const struct fg_profile *profile, size_t *count)
{
    *count = profile->windows ? profile->windows->windows.count : 0;
    return profile->windows ? profile->windows->windows.items : NULL;
}

bool fg_profile_windows_date(const struct fg_profile *profile, uint64_t *date)
{
    if (!profile->windows || profile->windows->has_undated)
        return false;
    *date = profile->windows->origin;
    return true;
}

uint64_t fg_usual_window_length(const struct fg_profile *profile)
{
    size_t count;
    const struct fg_window *windows = fg_profile_windows(profile, &count);
    FG_AUTO_FREE uint64_t *lengths = fg_allocate(count + 1, sizeof(*lengths));
    for (size_t i = 0; i < count; i++)
        lengths[i] = windows[i].length;
    qsort(lengths, count, sizeof(*lengths), compare_times);
    return lengths[count / 2];
}

int64_t fg_window_elapsed_end(const struct fg_profile *profile, size_t index)
{
    const struct fg_window *window = &profile->windows->windows.items[index];
    if (index + 1 < profile->windows->windows.count && !fg_window_precedes_pause(window))
        return window[1].elapsed;
    /* A window that was cut short may have a sample in the part that its length was rounded by. */
    bool is_whole = index > 0 && window[-1].length == window->length;
    return clamp_time((__int128)window->elapsed + window->length +
                      (is_whole ? 0 : SHORTEST_WINDOW));
}

void fg_add_window_range(struct fg_buffer *text, const struct fg_profile *profile, size_t first,
                         size_t end)
{
    const struct window_index *index = profile->windows;
    const struct fg_window *from = &index->windows.items[first];
    const struct fg_window *last = &index->windows.items[end - 1];
    bool gives_dates = index->has_several_recordings && !index->has_undated;
    fg_buffer_add_text(text, "--from ");
    if (gives_dates)
        fg_add_utc(text, index->origin + from->start);
    else
        fg_add_weight(text, (fg_weight)FG_MAX(from->elapsed, 0));
    fg_buffer_add_text(text, " --to ");
    if (gives_dates)
        fg_add_utc(text, index->origin + last->start + last->length);
    else
        fg_add_weight(text, (fg_weight)FG_MAX(fg_window_elapsed_end(profile, end - 1), 0));
}

size_t fg_profile_marked_count(const struct fg_profile *profile)
{
    return profile->windows ? profile->windows->marked.count : 0;
}

/* The stacks and the facts were all accepted once, so nothing here can fail. */
struct fg_profile *fg_profile_extract_marked(const struct fg_profile *profile, size_t index)
{
    const struct window_index *windows = profile->windows;
    const struct marked_window *window = &windows->marked.items[index];
    struct fg_profile *result = fg_profile_create();
    struct fg_error unused;

    FG_ARRAY(fg_name) frames = {0};
    for (size_t i = 0; i < window->run_count; i++) {
        const struct fg_run *run = &windows->runs.items[window->first_run + i];
        size_t depth = fg_profile_depth(profile, run->node);
        FG_ARRAY_RESERVE(&frames, depth);
        fg_profile_frames(profile, run->node, frames.items, depth);
        for (size_t level = 0; level < depth; level++)
            frames.items[level] =
                fg_profile_intern(result, fg_profile_text(profile, frames.items[level]));
        fg_profile_add(result, frames.items, depth, FG_AFTER, run->weights[FG_AFTER], &unused);
    }
    FG_ARRAY_FREE(&frames);

    FG_AUTO_FACTS struct fg_facts facts = {0};
    struct fg_span line = {windows->facts_lines.items + window->facts_start, window->facts_length};
    size_t zeros;
    fg_line_parse_facts(line, &facts, &zeros, &unused);
    fg_facts_remove(&facts, "order");
    if (window->is_cut_short)
        fg_facts_set(&facts, "partial", fg_span_of("1"));
    fg_profile_end_part(result, &facts, "a window", NULL, &unused);
    if (fg_profile_is_reversed(result) != fg_profile_is_reversed(profile))
        fg_profile_note_reversal(result);
    return result;
}

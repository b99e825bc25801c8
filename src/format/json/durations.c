/* Turns the durations of a Trace Event file into stacks. An event is whole ("X"), or a begin ("B")
 * and an end ("E"), and events come in any order. Once they are paired and sorted, the stack of a
 * thread at any moment is the events that are open, in the order in which they began. So an event
 * keeps its whole duration even if it outlasts the one that it began in, and no time counts
 * twice. */
#include "durations.h"

#include "fg/base/map.h"
#include "fg/base/number.h"
#include "fg/base/sort.h"
#include "fg/reader/name.h"

/* The sum or difference of two times within this does not overflow. It is the year 2116. */
#define TIME_LIMIT (INT64_MAX / 2)

/* When an event ends, those that outlast it are put on a new stack. Without a bound, events that
 * all overlap would take memory in the square of their number. */
#define MOVE_ALLOWANCE 1000000
#define MOVES_PER_EVENT 4

/* Of whole events, begins, ends, threads and processes together. A document of 1 GiB has room for
 * about this many as tracers write them. */
#define EVENT_LIMIT 10000000

#define UNFINISHED INT64_MAX

struct event {
    const struct fg_named_frame *frame; /* NULL for an end with no name */
    int64_t start;
    int64_t end;
    uint32_t index; /* in the trace; see sort_events */
    uint32_t thread : 30;
    uint32_t is_end : 1;
    uint32_t is_include : 1; /* clang's time in a header, which may end within a declaration */
};

struct events {
    struct event *items;
    size_t count;
    size_t capacity;
};

/* A thread or a process. */
struct task {
    struct fg_span name;
    uint32_t process;
    int64_t last_time;
};

struct open_event {
    const struct event *event;
    int64_t end;
    int64_t first_end; /* of this and the events under it */
    uint32_t stack;
};

struct fg_durations {
    struct fg_samples *samples;
    struct fg_strings task_keys; /* the pid, and for a thread a NUL and the tid */
    FG_ARRAY(struct task) tasks; /* by key */
    struct fg_strings names;
    struct fg_buffer scratch;

    struct events whole;
    struct events halves;
    struct events include_halves;
    uint32_t count;     /* of the events in those three */
    int64_t time_zero;  /* the earliest time if that is negative, else 0 */
    bool has_fractions; /* of a microsecond */
    /* Positive if the trace lists an event after those within it, as it does if it writes each
     * when it ends. That tells which of two events with the same times is the outer one. */
    int64_t inner_first_votes;

    FG_ARRAY(struct open_event) open;
    struct fg_map stacks; /* by caller and frame */
    int64_t now;
    size_t moves;

    size_t async, untimed, unbegun, unfinished, overlapping;
};

struct fg_durations *fg_durations_create(struct fg_samples *samples)
{
    struct fg_durations *durations = FG_NEW(struct fg_durations);
    *durations = (struct fg_durations){.samples = samples};
    return durations;
}

void fg_durations_destroy(struct fg_durations *durations)
{
    if (!durations)
        return;
    fg_strings_deinit(&durations->task_keys);
    FG_ARRAY_FREE(&durations->tasks);
    fg_strings_deinit(&durations->names);
    fg_buffer_deinit(&durations->scratch);
    FG_ARRAY_FREE(&durations->whole);
    FG_ARRAY_FREE(&durations->halves);
    FG_ARRAY_FREE(&durations->include_halves);
    FG_ARRAY_FREE(&durations->open);
    fg_map_deinit(&durations->stacks);
    free(durations);
}

static bool has_text(const struct fg_buffer *buffer, const char *text)
{
    return fg_span_is(fg_buffer_span(buffer), text);
}

static uint32_t find_process(struct fg_durations *durations, const struct fg_trace_event *event)
{
    uint32_t process = fg_strings_intern(&durations->task_keys, fg_buffer_span(&event->pid));
    if (process == durations->tasks.count)
        FG_ARRAY_PUSH(&durations->tasks, (struct task){fg_span_of(""), process, INT64_MIN});
    return process;
}

static uint32_t find_thread(struct fg_durations *durations, const struct fg_trace_event *event)
{
    struct fg_buffer *key = &durations->scratch;
    key->count = 0;
    fg_buffer_add(key, fg_buffer_span(&event->pid));
    fg_buffer_add_byte(key, '\0');
    fg_buffer_add(key, fg_buffer_span(&event->tid));
    uint32_t thread;
    if (fg_strings_find(&durations->task_keys, fg_buffer_span(key), &thread))
        return thread;
    struct task task = {fg_span_of(""), find_process(durations, event), INT64_MIN};
    FG_ARRAY_PUSH(&durations->tasks, task);
    return fg_strings_intern(&durations->task_keys, fg_buffer_span(key));
}

/* PyTorch writes "thread 123 (python)". The id would keep two runs from matching in a diff. */
static struct fg_span without_thread_id(struct fg_span name)
{
    struct fg_span rest = name;
    if (!fg_span_skip(&rest, "thread ") || !fg_span_is_digits(fg_span_split(&rest, ' ')) ||
        !fg_span_skip(&rest, "(") || !fg_span_ends_with(rest, ")"))
        return name;
    return fg_span_take(rest, rest.length - 1);
}

static void take_metadata(struct fg_durations *durations, const struct fg_trace_event *event)
{
    bool is_thread = has_text(&event->name, "thread_name");
    if (!is_thread && !has_text(&event->name, "process_name"))
        return;
    uint32_t task = is_thread ? find_thread(durations, event) : find_process(durations, event);
    struct fg_span name = without_thread_id(fg_buffer_span(&event->name_argument));
    durations->tasks.items[task].name =
        fg_strings_get(&durations->names, fg_strings_intern(&durations->names, name));
}

/* LLVM's "detail" is what it worked on: a file, a place in one, a declaration or a symbol. Returns
 * the whole of a path, of which only the last part is added. */
static struct fg_span add_detail(struct fg_buffer *name, const struct fg_trace_event *event,
                                 const struct fg_read_options *options)
{
    struct fg_span detail = fg_buffer_span(&event->detail_argument);
    fg_buffer_add_text(name, ": ");
    if (fg_span_starts_with(detail, "/") || has_text(&event->name, "Source")) {
        const char *macro = fg_span_find(detail, " <Spelling=");
        struct fg_span path = macro ? fg_span_between(detail.bytes, macro) : detail;
        fg_buffer_add(name, fg_span_base_name(path));
        return path;
    }
    /* A pass over a cycle of the call graph has its functions in parentheses. */
    if (fg_span_starts_with(detail, "(_Z") && fg_span_ends_with(detail, ")") &&
        !fg_span_find(detail, ","))
        detail = (struct fg_span){detail.bytes + 1, detail.length - 2};
    if (fg_span_starts_with(detail, "_Z"))
        fg_add_tidy_name(name, detail, !options->keeps_mangled);
    else
        fg_buffer_add(name, detail);
    return fg_span_of("");
}

static const struct fg_named_frame *name_event(struct fg_durations *durations,
                                               const struct fg_trace_event *event, bool is_include)
{
    struct fg_sink *sink = durations->samples->sink;
    struct fg_buffer *name = &durations->scratch;
    struct fg_span text = fg_buffer_span(&event->name);
    name->count = 0;
    /* PyTorch's "<built-in method add of Tensor object at 0x7f12>" differs for every object. */
    const char *address =
        has_text(&event->category, "python_function") ? fg_span_find(text, " at 0x") : NULL;
    fg_buffer_add(name, address ? fg_span_between(text.bytes, address) : text);
    fg_buffer_add_text(name, address ? ">" : text.length == 0 ? "[unknown]" : "");

    struct fg_span path = fg_span_of("");
    if (event->detail_argument.count > 0 && (event->category.count == 0 || is_include))
        path = add_detail(name, event, sink->options);
    struct fg_frame_text frame = {.symbol = fg_buffer_span(name), .is_final = true};
    if (sink->options->shows_source)
        frame.source = path;
    return fg_frame_set_name(&sink->frames, &frame);
}

/* LLVM adds the total of each kind of event, and PyTorch the span of the whole recording, each as
 * an event on a thread that does not exist. */
static bool is_summary(const struct fg_trace_event *event)
{
    return (event->has_average_argument &&
            fg_span_starts_with(fg_buffer_span(&event->name), "Total ")) ||
           (has_text(&event->category, "Trace") &&
            (has_text(&event->pid, "Spans") || has_text(&event->pid, "Traces")));
}

static bool is_within(const struct event *inner, const struct event *outer)
{
    return outer->start <= inner->start && inner->end <= outer->end;
}

static void add_whole(struct fg_durations *durations, struct event event)
{
    const struct event *last =
        durations->whole.count > 0 ? &FG_ARRAY_LAST(&durations->whole) : NULL;
    if (last && last->thread == event.thread)
        durations->inner_first_votes += is_within(last, &event) - is_within(&event, last);
    FG_ARRAY_PUSH(&durations->whole, event);
}

static void note_time(struct fg_durations *durations, uint32_t thread, int64_t time)
{
    struct task *task = &durations->tasks.items[thread];
    struct task *process = &durations->tasks.items[task->process];
    task->last_time = FG_MAX(task->last_time, time);
    process->last_time = FG_MAX(process->last_time, time);
    durations->time_zero = FG_MIN(durations->time_zero, time);
    durations->has_fractions |= time % (int64_t)FG_MICROSECOND != 0;
}

static bool is_past_limit(const struct fg_durations *durations)
{
    return durations->count + durations->tasks.count > EVENT_LIMIT;
}

void fg_durations_take(struct fg_durations *durations, const struct fg_trace_event *event)
{
    /* This is no error yet, since a V8 profile that comes later is read in their place. */
    if (is_past_limit(durations))
        return;
    char phase = event->phase;
    if (phase == 'M')
        take_metadata(durations, event);
    /* Since version 19, clang writes its time in a header as a pair of async events. */
    bool is_include = (phase == 'b' || phase == 'e') && has_text(&event->category, "Source") &&
                      has_text(&event->name, "Source");
    durations->async += !is_include && (phase == 'b' || phase == 'S');
    bool is_duration = is_include || phase == 'X' || phase == 'B' || phase == 'E';
    if ((!is_duration && phase != 'I' && phase != 'i') || is_summary(event))
        return;
    if (event->time < -TIME_LIMIT || event->time > TIME_LIMIT ||
        event->duration == FG_JSON_INVALID ||
        event->duration > TIME_LIMIT - FG_MAX(event->time, 0)) {
        durations->untimed += is_duration;
        return;
    }

    /* Chrome writes no duration, or -1, for an event that had not ended. */
    bool has_end = phase == 'X' && event->duration >= 0;
    struct event kept = {
        .start = event->time,
        .end = has_end ? event->time + event->duration : UNFINISHED,
        .index = durations->count,
        .thread = find_thread(durations, event),
        .is_end = phase == 'E' || phase == 'e',
        .is_include = is_include,
    };
    note_time(durations, kept.thread, kept.start);
    if (has_end)
        note_time(durations, kept.thread, kept.end);
    if (!is_duration)
        return;
    durations->count++;
    if (!kept.is_end || event->name.count > 0)
        kept.frame = name_event(durations, event, is_include);
    if (phase == 'X')
        add_whole(durations, kept);
    else
        FG_ARRAY_PUSH(is_include ? &durations->include_halves : &durations->halves, kept);
}

static uint64_t thread_of(const void *event)
{
    return ((const struct event *)event)->thread;
}

static uint64_t start_of(const void *event)
{
    return (uint64_t)((const struct event *)event)->start - (uint64_t)INT64_MIN;
}

/* These two keep the order of events that are equal. */
static void sort_by_thread(struct events *events)
{
    FG_ARRAY_SORT_BY(events, thread_of);
}

static void sort_by_start(struct events *events)
{
    FG_ARRAY_SORT_BY(events, start_of);
    sort_by_thread(events);
}

static int compare_outer_first(const void *left, const void *right)
{
    const struct event *a = left;
    const struct event *b = right;
    return a->end != b->end ? FG_COMPARE(b->end, a->end) : FG_COMPARE(a->index, b->index);
}

/* Of the events of a thread that start together, puts the outer first. */
static void sort_ties(struct events *events)
{
    for (size_t done = 0; done < events->count;) {
        struct events ties = {&events->items[done], 1};
        while (++done < events->count && events->items[done].start == ties.items->start &&
               events->items[done].thread == ties.items->thread)
            ties.count++;
        FG_ARRAY_SORT(&ties, compare_outer_first);
    }
}

/* How many of the begins that are open an end looks through for its own name. */
#define NAME_SEARCH_DEPTH 64

/* Moves sorted halves to the whole events. An end closes the innermost begin of its own name, if
 * there is one, or else the innermost of all. */
static void pair_halves(struct fg_durations *durations, struct events *halves)
{
    FG_ARRAY(size_t) open = {0};
    for (size_t i = 0; i < halves->count; i++) {
        struct event half = halves->items[i];
        if (i > 0 && half.thread != halves->items[i - 1].thread)
            open.count = 0;
        if (!half.is_end) {
            FG_ARRAY_PUSH(&open, durations->whole.count);
            FG_ARRAY_PUSH(&durations->whole, half);
            continue;
        }
        if (open.count == 0) {
            durations->unbegun++;
            continue;
        }
        size_t above = 0;
        size_t reach = half.frame ? FG_MIN(open.count, NAME_SEARCH_DEPTH) : 0;
        while (above < reach &&
               durations->whole.items[open.items[open.count - 1 - above]].frame != half.frame)
            above++;
        above = above < reach ? above : 0;
        size_t *slot = &open.items[--open.count - above];
        struct event *begin = &durations->whole.items[*slot];
        begin->end = FG_MAX(half.start, begin->start);
        if (durations->inner_first_votes > 0)
            begin->index = half.index;
        memmove(slot, slot + 1, above * sizeof(*slot));
    }
    FG_ARRAY_FREE(&open);
    FG_ARRAY_FREE(halves);
}

/* An event with no end was still open at the last event of its process. If the trace is cut, its
 * end may be lost, and it is known to be open only until the last event of its thread.
 *
 * Of events with the same times, the outer one gets the lower index: it is the first to be listed
 * or, in a trace that lists inner events first, the last to be ended. */
static void sort_events(struct fg_durations *durations, bool is_cut)
{
    sort_by_start(&durations->halves);
    pair_halves(durations, &durations->halves);
    /* clang writes each pair together, which is surer than their times. */
    sort_by_thread(&durations->include_halves);
    pair_halves(durations, &durations->include_halves);
    for (size_t i = 0; i < durations->whole.count; i++) {
        struct event *event = &durations->whole.items[i];
        const struct task *thread = &durations->tasks.items[event->thread];
        if (event->end == UNFINISHED) {
            event->end = (is_cut ? thread : &durations->tasks.items[thread->process])->last_time;
            durations->unfinished++;
        } else if (durations->inner_first_votes > 0) {
            event->index = UINT32_MAX - event->index;
        }
    }
    sort_by_start(&durations->whole);
    sort_ties(&durations->whole);
}

static uint32_t find_stack(struct fg_durations *durations, uint32_t caller,
                           const struct fg_named_frame *frame)
{
    struct fg_map_entry *entry = fg_map_put(&durations->stacks, (uint64_t)caller << 32 | frame->id);
    if (entry->number == FG_EMPTY_STACK)
        entry->number = fg_samples_push_frame(durations->samples, caller, frame);
    return (uint32_t)entry->number;
}

static void push_event(struct fg_durations *durations, const struct event *event, int64_t end)
{
    struct open_event under = {.first_end = end, .stack = FG_EMPTY_STACK};
    if (durations->open.count > 0)
        under = FG_ARRAY_LAST(&durations->open);
    uint32_t stack = find_stack(durations, under.stack, event->frame);
    FG_ARRAY_PUSH(&durations->open,
                  (struct open_event){event, end, FG_MIN(end, under.first_end), stack});
}

/* Gives the time up to `time` to the stack that is open. */
static void add_time(struct fg_durations *durations, int64_t time)
{
    if (durations->open.count > 0 && time > durations->now) {
        struct fg_buffered_sample sample = {
            .weight = fg_weight_of((uint64_t)(time - durations->now)) / FG_MICROSECOND,
            .start = (uint64_t)(durations->now - durations->time_zero),
            .end = (uint64_t)(time - durations->time_zero),
            .stack = FG_ARRAY_LAST(&durations->open).stack,
        };
        fg_samples_accumulate(durations->samples, sample);
    }
    durations->now = time;
}

/* Closes, in order, the events that end by `time`. */
static bool close_events(struct fg_durations *durations, int64_t time, struct fg_error *error)
{
    while (durations->open.count > 0 && FG_ARRAY_LAST(&durations->open).first_end <= time) {
        int64_t end = FG_ARRAY_LAST(&durations->open).first_end;
        add_time(durations, FG_MAX(end, durations->now));
        size_t count = durations->open.count;
        while (durations->open.count > 0 && FG_ARRAY_LAST(&durations->open).first_end == end)
            durations->open.count--;
        for (size_t i = durations->open.count; i < count; i++) {
            struct open_event other = durations->open.items[i];
            if (other.end == end)
                continue;
            if (++durations->moves > MOVE_ALLOWANCE + MOVES_PER_EVENT * durations->whole.count)
                return fg_fail(error,
                               "the events of a thread pass the limit of %d overlaps each, so they "
                               "are not a stack; give concurrent events each their own \"tid\"",
                               MOVES_PER_EVENT);
            push_event(durations, other.event, other.end);
        }
    }
    return true;
}

/* A start and a duration are rounded separately, so an event can seem to outlast the one around it,
 * or the one before to outlast its start, by the last digit. */
static bool open_event(struct fg_durations *durations, const struct event *event,
                       struct fg_error *error)
{
    int64_t rounding = durations->has_fractions ? 1 : (int64_t)FG_MICROSECOND;
    int64_t end = event->end;
    if (!close_events(durations, event->start, error))
        return false;
    add_time(durations, FG_MAX(event->start, durations->now));
    while (durations->open.count > 0 && FG_ARRAY_LAST(&durations->open).end < end) {
        const struct open_event *last = &FG_ARRAY_LAST(&durations->open);
        if (end - last->end <= rounding) {
            end = last->end;
        } else if (last->end - event->start <= rounding) {
            durations->open.count--;
        } else {
            durations->overlapping += !event->is_include && !last->event->is_include;
            break;
        }
    }
    push_event(durations, event, end);
    return fg_check_depth(durations->open.count, error);
}

static void begin_thread(struct fg_durations *durations, uint32_t thread)
{
    const struct task *task = &durations->tasks.items[thread];
    struct fg_thread_text text = {task->name, .tid = fg_strings_get(&durations->task_keys, thread)};
    text.pid = fg_span_split(&text.tid, '\0');
    /* Some tracers write a name in place of the id. */
    if (text.name.length == 0 && text.tid.length > 0 && !fg_is_digit(text.tid.bytes[0]) &&
        text.tid.bytes[0] != '-')
        text.name = text.tid;
    /* A process may name any number of threads, so no more is taken than a path could need. */
    struct fg_span process = durations->tasks.items[task->process].name;
    if (text.name.length == 0)
        text.name = fg_span_take(process, FG_MIN(process.length, 256));
    if (text.name.length == 0)
        text.name = fg_span_of("thread");
    fg_samples_begin_thread(durations->samples, &text);
    durations->now = INT64_MIN;
}

static void report(const struct fg_durations *durations, bool is_cut)
{
    const struct {
        size_t count;
        const char *text;
    } notes[] = {
        {durations->async, "left out async events, which are on no thread's stack"},
        {durations->untimed, "left out events whose time is missing or out of range"},
        {durations->unbegun, "left out events that end and never began"},
        {durations->unfinished,
         is_cut ? "events that never end are counted up to the last event of their thread"
                : "events that never end are counted up to the last event of their process"},
        {durations->overlapping,
         "events that overlap without nesting are stacked in the order in which they began"},
    };
    for (size_t i = 0; i < FG_COUNT(notes); i++)
        if (notes[i].count > 0)
            fg_sink_log(durations->samples->sink, "%s (%zu)", notes[i].text, notes[i].count);
}

bool fg_durations_finish(struct fg_durations *durations, bool is_cut, struct fg_error *error)
{
    struct fg_samples *samples = durations->samples;
    if (samples->sink->options->weighing == FG_WEIGH_SAMPLES)
        return fg_fail(error, "durations have no samples to count; use --weight=period");
    if (is_past_limit(durations))
        return fg_fail(error, "the trace passes the limit of 10 million events and threads; record "
                              "a shorter one, or fewer categories");
    sort_events(durations, is_cut);
    const struct event *events = durations->whole.items;
    for (size_t i = 0; i < durations->whole.count; i++) {
        if (i == 0 || events[i].thread != events[i - 1].thread)
            begin_thread(durations, events[i].thread);
        if (events[i].end > events[i].start && !open_event(durations, &events[i], error))
            return false;
        bool is_last = i + 1 == durations->whole.count || events[i + 1].thread != events[i].thread;
        if (is_last && !close_events(durations, INT64_MAX, error))
            return false;
    }
    FG_ARRAY_FREE(&durations->whole);
    fg_map_deinit(&durations->stacks);

    report(durations, is_cut);
    samples->has_time = true;
    fg_set_event_facts(&samples->facts, "wall", "wall-clock", "us");
    if (is_cut && durations->unfinished > 0)
        fg_facts_set(&samples->facts, "partial", fg_span_of("1"));
    if (samples->list.count == 0)
        fg_buffer_add_text(&samples->sink->why_empty,
                           "no event of the trace lasts for any time on a thread; record more "
                           "categories, or in Chrome or node disabled-by-default-v8.cpu_profiler");
    return true;
}

#include "trace.h"

#include "fg/base/number.h"
#include "foreign.h"
#include "v8_profile.h"

enum kind {
    WHOLE,
    START,
    CHUNK,
    THREAD_NAME,
    OTHER,
};

static const char *const event_names[] = {
    [WHOLE] = "CpuProfile",
    [START] = "Profile",
    [CHUNK] = "ProfileChunk",
    [THREAD_NAME] = "thread_name",
};

struct event {
    enum kind kind;
    uint32_t profile; /* the same for a start and its chunks, which come from another thread */
    uint32_t thread;
    int64_t time;
    size_t index;
    struct json_object *value;
};

/* The time for which a profile accounts. */
struct cover {
    uint32_t thread;
    uint64_t start;
    uint64_t end;
};

struct trace {
    struct fg_batch *batch;
    struct fg_strings keys;
    FG_ARRAY(struct event) events;
    FG_ARRAY(struct cover) covers;
    size_t repeats; /* samples of time that another profile covers */
    bool is_open;   /* the array of events has no closing bracket */
    bool has_unended_profile;
    bool has_lost_nodes;
    struct fg_map names;         /* by thread */
    struct fg_map whole_threads; /* those that have a profile in one event */
};

static void trace_deinit(struct trace *trace)
{
    for (size_t i = 0; i < trace->events.count; i++)
        json_object_put(trace->events.items[i].value);
    FG_ARRAY_FREE(&trace->events);
    FG_ARRAY_FREE(&trace->covers);
    fg_strings_deinit(&trace->keys);
    fg_map_deinit(&trace->names);
    fg_map_deinit(&trace->whole_threads);
}

static struct json_object *argument(struct json_object *event, const char *key)
{
    return fg_json_member(fg_json_member(event, "args"), key);
}

/* Ids of threads and of profiles are unique only within a process. */
static uint32_t key_of(struct trace *trace, struct json_object *event, const char *member)
{
    FG_AUTO_BUFFER struct fg_buffer key = {0};
    fg_buffer_add(&key, fg_json_text(fg_json_member(event, "pid")));
    fg_buffer_add_text(&key, member);
    fg_buffer_add(&key, fg_json_text(fg_json_member(event, member)));
    return fg_strings_intern(&trace->keys, fg_buffer_span(&key));
}

static enum kind kind_of(struct json_object *event)
{
    struct fg_span name = fg_json_text(fg_json_member(event, "name"));
    enum kind kind = WHOLE;
    while (kind < OTHER && !fg_span_is(name, event_names[kind]))
        kind++;
    /* A page can give its own marks and measures any name. */
    if (fg_span_starts_with(fg_json_text(fg_json_member(event, "cat")), "blink."))
        return OTHER;
    /* So can any program its durations. */
    struct fg_span phase = fg_json_text(fg_json_member(event, "ph"));
    if (kind == START && phase.length == 1 && strchr("BEXbe", phase.bytes[0]))
        return OTHER;
    if (kind == WHOLE && !fg_json_member(argument(event, "data"), "cpuProfile"))
        return OTHER;
    return kind;
}

/* False for an event that is of no use. */
static bool keep_event(struct trace *trace, struct json_object *value, size_t index)
{
    struct event event = {.kind = kind_of(value), .index = index, .value = value};
    if (event.kind == OTHER)
        return false;
    event.profile = key_of(trace, value, "id");
    event.thread = key_of(trace, value, "tid");
    if (!fg_json_scaled(fg_json_member(value, "ts"), FG_MICROSECOND, &event.time))
        event.time = 0;
    if (event.kind == THREAD_NAME)
        fg_map_put(&trace->names, event.thread)->pointer = argument(value, "name");
    if (event.kind == WHOLE)
        fg_map_put(&trace->whole_threads, event.thread);
    json_object_get(value);
    FG_ARRAY_PUSH(&trace->events, event);
    return true;
}

static bool read_events(struct trace *trace, struct fg_json_document *document, bool may_be_open,
                        struct fg_error *error)
{
    if (fg_json_accept(document, ']'))
        return true;
    size_t index = 0;
    do {
        if (may_be_open && !fg_json_has_object_left(document))
            break;
        size_t held = document->held;
        FG_AUTO_JSON struct json_object *value = NULL;
        if (!fg_json_next(document, &value, error))
            return false;
        if (!keep_event(trace, value, index++))
            document->held = held;
    } while (fg_json_accept(document, ','));
    if (fg_json_accept(document, ']'))
        return true;
    trace->is_open = may_be_open && !fg_json_has_object_left(document);
    return trace->is_open || fg_json_expect(document, ']', error);
}

/* Each start comes just before its own chunks. */
static int compare_events(const void *left, const void *right)
{
    const struct event *a = left;
    const struct event *b = right;
    if (a->profile != b->profile)
        return FG_COMPARE(a->profile, b->profile);
    if (a->time != b->time)
        return FG_COMPARE(a->time, b->time);
    return a->kind != b->kind ? FG_COMPARE(a->kind, b->kind) : FG_COMPARE(a->index, b->index);
}

static void begin_thread(struct trace *trace, const struct event *event)
{
    struct fg_thread_text text = {
        .name = fg_json_text(fg_map_pointer(&trace->names, event->thread)),
        .pid = fg_json_text(fg_json_member(event->value, "pid")),
        .tid = fg_json_text(fg_json_member(event->value, "tid")),
    };
    fg_batch_begin_thread(trace->batch, &text);
}

/* Reads the start at `events` and the chunks after it. */
static bool read_chunks(struct trace *trace, const struct event *events, size_t count,
                        struct fg_error *error)
{
    FG_AUTO_V8_PROFILE struct fg_v8_profile profile = {.batch = trace->batch, .is_chunked = true};
    if (!fg_v8_profile_begin(&profile, argument(events->value, "data"), error))
        return false;
    /* "startTime" can be on another clock than the events, and so than the other profiles. */
    if (events->time > 0)
        profile.start = events->time;
    for (size_t i = 1; i < count; i++) {
        struct json_object *data = argument(events[i].value, "data");
        if (!fg_v8_profile_add(&profile, fg_json_member(data, "cpuProfile"),
                               fg_json_member(data, "timeDeltas"), error)) {
            fg_error_locate(error, "its chunk in event %zu", events[i].index);
            return false;
        }
    }
    if (!fg_v8_profile_end(&profile, error))
        return false;
    trace->has_lost_nodes |= profile.has_lost_nodes;
    trace->has_unended_profile |=
        !fg_json_member(argument(events[count - 1].value, "data"), "endTime");
    return true;
}

static bool read_profile(struct trace *trace, const struct event *events, size_t count,
                         struct fg_error *error)
{
    if (events->kind == WHOLE) {
        begin_thread(trace, events);
        struct json_object *value = fg_json_member(argument(events->value, "data"), "cpuProfile");
        return fg_v8_read_profile(trace->batch, value, error);
    }
    /* A thread that has its profile in both forms is counted once. */
    if (events->kind != START || fg_map_find(&trace->whole_threads, events->thread))
        return true;
    begin_thread(trace, events);
    return read_chunks(trace, events, count, error);
}

/* Two profilers can watch one thread at once. Of the samples from `first` on, which are one
 * profile's, this drops those whose time an earlier profile has counted. */
static void drop_repeats(struct trace *trace, uint32_t thread, size_t first)
{
    struct fg_batch *batch = trace->batch;
    if (!batch->has_time || first == batch->samples.count)
        return;
    struct fg_batch_sample *samples = batch->samples.items;
    struct cover own = {thread, samples[first].start, FG_ARRAY_LAST(&batch->samples).end};
    for (size_t i = 0; i < trace->covers.count; i++) {
        struct cover other = trace->covers.items[i];
        if (other.thread != thread || other.end <= own.start || own.end <= other.start)
            continue;
        size_t kept = first;
        for (size_t next = first; next < batch->samples.count; next++)
            if (samples[next].end <= other.start || samples[next].start >= other.end)
                samples[kept++] = samples[next];
        trace->repeats += batch->samples.count - kept;
        batch->samples.count = kept;
    }
    FG_ARRAY_PUSH(&trace->covers, own);
}

static bool read_profiles(struct trace *trace, const char *origin, struct fg_error *error)
{
    FG_ARRAY_SORT(&trace->events, compare_events);
    size_t orphans = 0;
    for (size_t first = 0, count; first < trace->events.count; first += count) {
        const struct event *events = &trace->events.items[first];
        count = 1;
        while (events->kind == START && first + count < trace->events.count &&
               events[count].kind == CHUNK && events[count].profile == events->profile)
            count++;
        orphans += events->kind == CHUNK;
        size_t first_sample = trace->batch->samples.count;
        if (!read_profile(trace, events, count, error)) {
            fg_error_locate(error, "%s: the profile in event %zu", origin, events->index);
            return false;
        }
        drop_repeats(trace, events->thread, first_sample);
    }
    if (trace->repeats > 0)
        fg_log(trace->batch->sink->log,
               "%s: two profilers watched one thread at once; left out %zu of the second's samples",
               origin, trace->repeats);
    if (orphans > 0)
        fg_log(trace->batch->sink->log,
               "%s: left out %zu chunk%s of a profile whose start is not in the trace", origin,
               orphans, orphans == 1 ? "" : "s");
    if (trace->has_lost_nodes)
        fg_log(trace->batch->sink->log,
               "%s: chunks of a profile are missing, so some stacks start with [truncated]",
               origin);
    bool is_cut = trace->is_open && trace->has_unended_profile;
    if (is_cut)
        fg_log(trace->batch->sink->log,
               "%s: the trace stops before its profile ends, so the profile is marked partial",
               origin);
    if (orphans > 0 || trace->has_lost_nodes || is_cut)
        fg_facts_set(&trace->batch->facts, "partial", fg_span_of("1"));
    if (orphans > 0 && trace->batch->samples.count == 0)
        fg_buffer_add_text(&trace->batch->sink->why_empty,
                           "the start of the profile is not in the trace; record a shorter one, or "
                           "with a larger buffer");
    return true;
}

static bool has_profile(const struct trace *trace)
{
    for (size_t i = 0; i < trace->events.count; i++)
        if (trace->events.items[i].kind != THREAD_NAME)
            return true;
    return false;
}

bool fg_trace_read(struct fg_batch *batch, struct fg_json_document *document, bool may_be_open,
                   struct fg_error *error)
{
    FG_CLEANUP(trace_deinit) struct trace trace = {.batch = batch};
    if (!read_events(&trace, document, may_be_open, error))
        return false;
    if (!has_profile(&trace))
        return fg_fail(error, "%s: this is %s; %s", document->name,
                       fg_format_trace_events.description, fg_format_trace_events.advice);
    return read_profiles(&trace, document->name, error);
}

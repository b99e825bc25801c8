/* Reads V8's profiles, a .cpuprofile or a .heapprofile, and Trace Event files: the CPU profiles
 * that V8 wrote in one, or else its durations.
 *
 * A trace has a profile either whole, in a "CpuProfile" event, or as a "Profile" event followed by
 * "ProfileChunk" events with the same id. Events are in no particular order, so these are collected
 * and sorted. The other events go to durations.c. */
#include "detect.h"
#include "durations.h"
#include "fg/base/number.h"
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
    uint32_t profile_key; /* the same for a start and its chunks, which come from another thread */
    uint32_t thread_key;
    bool has_profile;
    bool has_end_time;
    int64_t time;
    int64_t start_time;
    struct fg_v8_profile profile;
};

/* The time that a profile covers. */
struct interval {
    uint32_t thread;
    uint64_t start;
    uint64_t end;
};

struct thread {
    const char *name; /* or NULL */
    bool has_whole_profile;
};

struct trace {
    struct fg_samples *samples;
    FG_ARRAY(struct event) events;
    struct fg_strings profile_keys;
    struct fg_strings thread_keys;
    FG_ARRAY(struct thread) threads; /* by key */
    struct fg_arena names;
    struct fg_trace_event members; /* of the event being read, as is the next */
    struct fg_buffer id;
    struct fg_durations *durations; /* NULL once it is known that they are not wanted */
    bool wants_profiles;

    FG_ARRAY(struct interval) intervals;
    size_t duplicates; /* samples of time that another profile covers */
    size_t orphans;    /* chunks with no start */
    bool has_unended_profile;
    bool has_lost_nodes;
};

static void trace_deinit(struct trace *trace)
{
    for (size_t i = 0; i < trace->events.count; i++)
        fg_v8_profile_deinit(&trace->events.items[i].profile);
    FG_ARRAY_FREE(&trace->events);
    fg_strings_deinit(&trace->profile_keys);
    fg_strings_deinit(&trace->thread_keys);
    FG_ARRAY_FREE(&trace->threads);
    fg_arena_deinit(&trace->names);
    fg_buffer_deinit(&trace->members.name);
    fg_buffer_deinit(&trace->members.category);
    fg_buffer_deinit(&trace->members.pid);
    fg_buffer_deinit(&trace->members.tid);
    fg_buffer_deinit(&trace->members.name_argument);
    fg_buffer_deinit(&trace->members.detail_argument);
    fg_buffer_deinit(&trace->id);
    fg_durations_destroy(trace->durations);
    FG_ARRAY_FREE(&trace->intervals);
}

static bool recognises_trace(struct fg_head head)
{
    /* DevTools writes its metadata first, with source maps that can be longer than the head. */
    static const char trace[] = "traceEvents | [].ph [].pid | [].ph [].ts | metadata.dataOrigin | "
                                "metadata.enhancedTraceVersion | metadata.source \"DevTools\"";
    FG_AUTO_JSON_KEYS struct fg_json_keys keys;
    fg_json_keys_init(&keys, head);
    return fg_json_keys_match(&keys, "", trace);
}

static bool recognises_profile(struct fg_head head)
{
    static const char profile[] =
        "timeDeltas | nodes[].callFrame | nodes[].functionName nodes[].hitCount | "
        "nodes[].functionName samples | head.callFrame | head.functionName | head.callUID | "
        "head.hitCount | head.selfSize | head.children[].callFrame";
    FG_AUTO_JSON_KEYS struct fg_json_keys keys;
    fg_json_keys_init(&keys, head);
    return fg_json_keys_match(&keys, "", profile) ||
           fg_json_keys_match(&keys, "profile.", profile) ||
           fg_json_keys_match(&keys, "result.profile.", profile);
}

static void read_data(struct fg_json *json, struct event *event)
{
    for (unsigned data = fg_json_object(json); fg_json_next(json, data);) {
        if (fg_json_key_is(json, "cpuProfile")) {
            event->has_profile = true;
            fg_v8_read_profile(json, &event->profile);
        } else if (fg_json_key_is(json, "timeDeltas")) {
            fg_v8_read_member(json, &event->profile);
        } else if (fg_json_key_is(json, "startTime")) {
            event->start_time = fg_json_scale(fg_json_number(json), FG_MICROSECOND);
        } else if (fg_json_key_is(json, "endTime")) {
            event->has_end_time = true;
        }
    }
}

static void read_arguments(struct trace *trace, struct fg_json *json, struct event *event)
{
    for (unsigned arguments = fg_json_object(json); fg_json_next(json, arguments);) {
        if (fg_json_key_is(json, "name"))
            fg_buffer_add(&trace->members.name_argument, fg_json_text(json));
        else if (fg_json_key_is(json, "detail"))
            fg_buffer_add(&trace->members.detail_argument, fg_json_text(json));
        else if (fg_json_key_is(json, "avg ms"))
            trace->members.has_average_argument = true;
        else if (fg_json_key_is(json, "data") && trace->wants_profiles)
            read_data(json, event);
    }
}

/* "args" often comes before "name", so the arguments are read before the kind is known. */
static void read_members(struct trace *trace, struct fg_json *json, struct event *event)
{
    struct fg_trace_event *members = &trace->members;
    members->name.count = members->category.count = members->pid.count = members->tid.count = 0;
    members->name_argument.count = members->detail_argument.count = trace->id.count = 0;
    members->time = FG_JSON_INVALID;
    members->duration = -1;
    members->phase = '\0';
    members->has_average_argument = false;
    for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
        struct fg_span text = fg_json_text(json);
        if (fg_json_key_is(json, "name"))
            fg_buffer_add(&members->name, text);
        else if (fg_json_key_is(json, "cat"))
            fg_buffer_add(&members->category, text);
        else if (fg_json_key_is(json, "ph") && text.length == 1)
            members->phase = text.bytes[0];
        else if (fg_json_key_is(json, "ts"))
            members->time = fg_json_nanoseconds(json);
        else if (fg_json_key_is(json, "dur"))
            members->duration = fg_json_nanoseconds(json);
        else if (fg_json_key_is(json, "pid"))
            fg_buffer_add(&members->pid, text);
        else if (fg_json_key_is(json, "tid"))
            fg_buffer_add(&members->tid, text);
        else if (fg_json_key_is(json, "id"))
            fg_buffer_add(&trace->id, text);
        else if (fg_json_key_is(json, "args"))
            read_arguments(trace, json, event);
    }
}

static void read_event(struct trace *trace, struct fg_json *json, struct event *event)
{
    const struct fg_trace_event *members = &trace->members;
    read_members(trace, json, event);
    event->time = members->time == FG_JSON_INVALID ? 0 : members->time;
    event->kind = trace->wants_profiles ? WHOLE : OTHER;
    while (event->kind < OTHER &&
           !fg_span_is(fg_buffer_span(&members->name), event_names[event->kind]))
        event->kind++;
    /* A page can give any name to its marks and measures, and any program to its durations. */
    bool is_from_page = fg_span_starts_with(fg_buffer_span(&members->category), "blink.");
    bool is_duration = members->phase && strchr("BEXbe", members->phase);
    if (is_from_page || (event->kind == START && is_duration) ||
        (event->kind == WHOLE && !event->has_profile))
        event->kind = OTHER;
}

/* Ids of threads and of profiles are unique only within a process, so a key is the id, a NUL and
 * the pid. */
static uint32_t intern_id(struct trace *trace, struct fg_strings *keys, struct fg_buffer *id)
{
    fg_buffer_add_byte(id, '\0');
    fg_buffer_add(id, fg_buffer_span(&trace->members.pid));
    return fg_strings_intern(keys, fg_buffer_span(id));
}

static void read_events(struct trace *trace, struct fg_json *json)
{
    size_t index = 0;
    for (unsigned array = fg_json_array(json); fg_json_next(json, array); index++) {
        struct event event = {.profile.event_index = index};
        read_event(trace, json, &event);
        if (event.kind < THREAD_NAME) {
            fg_durations_destroy(trace->durations);
            trace->durations = NULL;
        } else if (trace->durations) {
            fg_durations_take(trace->durations, &trace->members);
        }
        if (event.kind != OTHER) {
            event.profile_key = intern_id(trace, &trace->profile_keys, &trace->id);
            event.thread_key = intern_id(trace, &trace->thread_keys, &trace->members.tid);
            FG_ARRAY_EXTEND(&trace->threads, event.thread_key + 1);
            struct thread *thread = &trace->threads.items[event.thread_key];
            thread->has_whole_profile |= event.kind == WHOLE;
            if (event.kind == THREAD_NAME)
                thread->name =
                    fg_arena_copy(&trace->names, fg_buffer_span(&trace->members.name_argument));
        }
        if (event.kind == OTHER || event.kind == THREAD_NAME)
            fg_v8_profile_deinit(&event.profile);
        else
            FG_ARRAY_PUSH(&trace->events, event);
    }
}

/* Sorts each start just before its own chunks. */
static int compare_events(const void *left, const void *right)
{
    const struct event *a = left;
    const struct event *b = right;
    if (a->profile_key != b->profile_key)
        return FG_COMPARE(a->profile_key, b->profile_key);
    if (a->time != b->time)
        return FG_COMPARE(a->time, b->time);
    return a->kind != b->kind ? FG_COMPARE(a->kind, b->kind)
                              : FG_COMPARE(a->profile.event_index, b->profile.event_index);
}

/* `events` is a whole profile, or a start and its chunks. */
static bool add_profile(struct trace *trace, struct event *events, size_t count,
                        struct fg_error *error)
{
    const struct thread *thread = &trace->threads.items[events->thread_key];
    /* A thread that has its profile in both forms is counted once. */
    if (events->kind == START && thread->has_whole_profile)
        return true;
    struct fg_thread_text text = {
        .name = fg_span_of(thread->name ? thread->name : ""),
        .pid = fg_strings_get(&trace->thread_keys, events->thread_key),
    };
    text.tid = fg_span_split(&text.pid, '\0');
    fg_samples_begin_thread(trace->samples, &text);
    if (events->kind == WHOLE)
        return fg_v8_add_profile(trace->samples, &events->profile, error);

    /* "startTime" can be on another clock than the events, and so than the other profiles. */
    events->profile.start = events->time > 0 ? events->time : events->start_time;
    for (size_t i = 1; i < count; i++)
        events[i - 1].profile.next_chunk = &events[i].profile;
    trace->has_unended_profile |= !events[count - 1].has_end_time;
    return fg_v8_add_chunks(trace->samples, &events->profile, &trace->has_lost_nodes, error);
}

/* Two profilers can sample one thread at once. Of the samples from `first` on, which are one
 * profile's, this drops those whose time an earlier profile has counted. */
static void drop_duplicates(struct trace *trace, uint32_t thread, size_t first)
{
    struct fg_samples *output = trace->samples;
    if (!output->has_time || first == output->list.count)
        return;
    struct fg_buffered_sample *samples = output->list.items;
    struct interval own = {thread, samples[first].start, FG_ARRAY_LAST(&output->list).end};
    for (size_t i = 0; i < trace->intervals.count; i++) {
        struct interval other = trace->intervals.items[i];
        if (other.thread != thread || other.end <= own.start || own.end <= other.start)
            continue;
        size_t kept = first;
        for (size_t next = first; next < output->list.count; next++)
            if (samples[next].end <= other.start || samples[next].start >= other.end)
                samples[kept++] = samples[next];
        trace->duplicates += output->list.count - kept;
        output->list.count = kept;
    }
    FG_ARRAY_PUSH(&trace->intervals, own);
}

static void report_losses(const struct trace *trace, const struct fg_json *json)
{
    struct fg_sink *sink = trace->samples->sink;
    if (trace->duplicates > 0)
        fg_sink_log(
            sink, "two profilers sampled one thread at once; left out %zu of the second's samples",
            trace->duplicates);
    if (trace->orphans > 0)
        fg_sink_log(sink, "left out %zu chunk%s of a profile whose start is not in the trace",
                    trace->orphans, trace->orphans == 1 ? "" : "s");
    if (trace->has_lost_nodes)
        fg_sink_log(sink, "chunks of a profile are missing, so some stacks start with [truncated]");
    bool is_cut = json->is_unclosed && trace->has_unended_profile;
    if (is_cut)
        fg_sink_log(sink,
                    "the trace stops before its profile ends, so the profile is marked partial");
    if (trace->orphans > 0 || trace->has_lost_nodes || is_cut)
        fg_facts_set(&trace->samples->facts, "partial", fg_span_of("1"));
    if (trace->orphans > 0 && trace->samples->list.count == 0)
        fg_buffer_add_text(&sink->why_empty, "the start of the profile is not in the trace; record "
                                             "a shorter one, or with a larger buffer");
}

static bool add_trace(struct trace *trace, const struct fg_json *json, struct fg_error *error)
{
    if (trace->durations)
        return fg_durations_finish(trace->durations, json->is_unclosed, error);
    if (trace->events.count == 0)
        return fg_fail(error, "this is a Trace Event file with no V8 CPU profile; in Chrome or "
                              "node, record with the category disabled-by-default-v8.cpu_profiler");
    FG_ARRAY_SORT(&trace->events, compare_events);
    for (size_t first = 0, count; first < trace->events.count; first += count) {
        struct event *events = &trace->events.items[first];
        count = 1;
        while (events->kind == START && first + count < trace->events.count &&
               events[count].kind == CHUNK && events[count].profile_key == events->profile_key)
            count++;
        trace->orphans += events->kind == CHUNK;
        size_t first_sample = trace->samples->list.count;
        if (events->kind != CHUNK && !add_profile(trace, events, count, error))
            return fg_fail_at(error, "the profile in event %zu", events->profile.event_index);
        drop_duplicates(trace, events->thread_key, first_sample);
    }
    report_losses(trace, json);
    return true;
}

/* `type` is what to read of a trace: "samples", "durations", or NULL for the first that it has. */
static bool read_document(struct fg_samples *samples, struct fg_json *json, const char *type,
                          struct fg_error *error)
{
    FG_CLEANUP(trace_deinit) struct trace trace = {.samples = samples};
    trace.wants_profiles = !type || strcmp(type, "samples") == 0;
    if (!type || !trace.wants_profiles)
        trace.durations = fg_durations_create(samples);
    FG_AUTO_V8_PROFILE struct fg_v8_profile bare = {0};
    FG_AUTO_V8_PROFILE struct fg_v8_profile wrapped = {0};
    struct fg_v8_profile *profile = &bare;
    unsigned object = fg_json_object(json);
    bool is_array = fg_json_array(json);
    bool is_trace = is_array;
    if (is_array)
        read_events(&trace, json);
    while (fg_json_next(json, object)) {
        if (fg_json_key_is(json, "traceEvents")) {
            is_trace = true;
            read_events(&trace, json);
        } else if (!fg_json_key_is(json, "result") && !fg_json_key_is(json, "profile")) {
            fg_v8_read_member(json, &bare);
        } else if (fg_json_key_is(json, "profile") || fg_json_find(json, "profile")) {
            /* The inspector's reply to Profiler.stop is often saved whole, or from "result" on. */
            profile = &wrapped;
            fg_v8_read_profile(json, profile);
        }
    }
    /* The Trace Event format lets a bare array end without its "]". */
    if (!fg_json_finish(json, is_array))
        return false;
    if (!is_trace)
        fg_samples_begin_thread(samples, &(struct fg_thread_text){0});
    bool is_added =
        is_trace ? add_trace(&trace, json, error) : fg_v8_add_profile(samples, profile, error);
    return is_added || fg_fail_at(error, "%s", json->name);
}

static bool read_type(struct fg_sink *sink, struct fg_input *input, const char *type,
                      struct fg_error *error)
{
    FG_AUTO_SAMPLES struct fg_samples samples = {.sink = sink};
    FG_AUTO_JSON struct fg_json json;
    fg_json_open(&json, input, sink->log, error);
    return read_document(&samples, &json, type, error) &&
           fg_samples_finish(&samples, json.parsed, error);
}

static bool read_v8(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    return read_type(sink, input, "samples", error);
}

static bool read_trace(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    const char *type = sink->options->sample_type;
    if (type && strcmp(type, "samples") != 0 && strcmp(type, "durations") != 0)
        return fg_fail(error, "%s: no sample type '%s'; --sample-type can be samples, durations",
                       sink->origin, type);
    return read_type(sink, input, type, error);
}

const struct fg_format fg_format_trace_event = {
    .name = "trace-event",
    .description = "Trace Event JSON, as from Chrome, clang or PyTorch",
    .selectors = FG_SELECT_SAMPLE_TYPE,
    .recognises = recognises_trace,
    .read = read_trace,
};

const struct fg_format fg_format_v8 = {
    .name = "v8",
    .description = "a V8 .cpuprofile, .heapprofile or Chrome trace",
    .recognises = recognises_profile,
    .read = read_v8,
};

/* Reads speedscope's JSON: a table of frames, and profiles that list either samples or the events
 * that open and close frames. The table and a profile's unit may come after the data that needs
 * them, so stacks are first built from frame indexes, and numbers are kept unscaled. */
#include <math.h>

#include "detect.h"
#include "fg/base/map.h"
#include "fg/base/number.h"
#include "fg/reader/json.h"
#include "fg/reader/json_samples.h"

/* In place of a frame index or a stack that is malformed. */
#define INVALID UINT32_MAX

struct unit {
    const char *name;
    const char *measure; /* profiles of one measure can be added up */
    const char *fact;
    uint64_t scale;   /* from a value to ticks, which for time are nanoseconds */
    uint64_t divisor; /* from ticks to the unit of `fact` */
};

static const struct unit units[] = {
    {"nanoseconds", "time", "ns", 1, 1},
    {"microseconds", "time", "us", FG_MICROSECOND, FG_MICROSECOND},
    {"milliseconds", "time", "us", FG_MILLISECOND, FG_MICROSECOND},
    {"seconds", "time", "us", FG_SECOND, FG_MICROSECOND},
    {"bytes", "bytes", "bytes", 1, 1},
    {"none", "none", NULL, 1000, 1000},
};

struct event {
    struct fg_json_number at;
    uint32_t frame;
    char type; /* 'O' opens the frame and 'C' closes it */
};

struct frame_use {
    int64_t frame;
    size_t sample;
    size_t depth;
};

struct profile {
    struct fg_span name;
    struct fg_span type;
    const struct unit *unit;
    struct fg_json_number start;
    bool has_samples;
    bool has_events;
    FG_ARRAY(uint32_t) stacks;
    FG_ARRAY(struct fg_json_number) weights;
    FG_ARRAY(struct event) events;
    struct frame_use highest; /* the highest frame index in the samples; -1 if there is none */
};

struct reader {
    struct fg_samples samples;
    FG_ARRAY(struct profile) profiles;
    FG_ARRAY(const struct fg_named_frame *) frames;
    struct fg_map stacks; /* the keys are caller << 32 | frame; stack N is entry N - 1 */
    bool has_profiles;
    bool has_frames;
    bool has_unnamed_frame; /* `frames` ends before it */
    bool is_from_rbspy;

    const struct unit *unit; /* of the first profile that is kept */
    bool counts_samples;
    bool ignores_weights;
    int64_t time_zero; /* ticks; the earliest start of a profile if that is negative, else 0 */
    size_t negative_weights;
};

static void free_profiles(struct reader *reader)
{
    for (size_t i = 0; i < reader->profiles.count; i++) {
        FG_ARRAY_FREE(&reader->profiles.items[i].stacks);
        FG_ARRAY_FREE(&reader->profiles.items[i].weights);
        FG_ARRAY_FREE(&reader->profiles.items[i].events);
    }
    FG_ARRAY_FREE(&reader->profiles);
}

static void reader_deinit(struct reader *reader)
{
    free_profiles(reader);
    fg_samples_deinit(&reader->samples);
    FG_ARRAY_FREE(&reader->frames);
    fg_map_deinit(&reader->stacks);
}

static bool recognises(struct fg_head head)
{
    FG_AUTO_JSON_KEYS struct fg_json_keys keys;
    fg_json_keys_init(&keys, head);
    return fg_json_keys_match(
        &keys, "",
        "$schema \"https://www.speedscope.app/file-format-schema.json\" | shared.frames | "
        "profiles[].startValue | profiles[].endValue | profiles[].samples \"sampled\" | "
        "profiles[].events[].at profiles[].events[].frame");
}

static void read_frames(struct reader *reader, struct fg_json *json)
{
    reader->has_frames = true;
    for (unsigned array = fg_json_array(json); fg_json_next(json, array);) {
        struct fg_script_function function = {0};
        for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
            if (fg_json_key_is(json, "name"))
                function.name = fg_json_intern(json);
            else if (fg_json_key_is(json, "file"))
                function.file = fg_json_intern(json);
            else if (fg_json_key_is(json, "line"))
                function.line = fg_json_integer(json);
            else if (fg_json_key_is(json, "col"))
                function.column = fg_json_integer(json);
        }
        reader->has_unnamed_frame |= !function.name.bytes;
        if (!reader->has_unnamed_frame)
            FG_ARRAY_PUSH(&reader->frames, fg_samples_name_frame(&reader->samples, &function));
    }
}

static uint32_t read_frame_index(const struct fg_json *json)
{
    uint64_t index = (uint64_t)fg_json_integer(json);
    return (uint32_t)FG_MIN(index, INVALID);
}

static uint32_t push_frame(struct reader *reader, uint32_t caller, uint32_t frame)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it misses the cast. */
    const struct fg_map_entry *entry = fg_map_put(&reader->stacks, (uint64_t)caller << 32 | frame);
    return (uint32_t)(entry - reader->stacks.entries.items) + 1;
}

static void read_stacks(struct reader *reader, struct fg_json *json, struct profile *profile)
{
    profile->has_samples = fg_json_array(json);
    for (unsigned samples = fg_json_array(json); fg_json_next(json, samples);) {
        unsigned frames = fg_json_array(json);
        uint32_t stack = frames ? FG_EMPTY_STACK : INVALID;
        for (size_t depth = 0; fg_json_next(json, frames); depth++) {
            uint32_t frame = read_frame_index(json);
            if (frame > profile->highest.frame)
                profile->highest = (struct frame_use){frame, profile->stacks.count, depth};
            stack = push_frame(reader, stack, frame);
        }
        FG_ARRAY_PUSH(&profile->stacks, stack);
    }
}

static void read_events(struct fg_json *json, struct profile *profile)
{
    profile->has_events = fg_json_array(json);
    for (unsigned array = fg_json_array(json); fg_json_next(json, array);) {
        struct event event = {.at.real = NAN, .frame = INVALID};
        for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
            if (fg_json_key_is(json, "at"))
                event.at = fg_json_number(json);
            else if (fg_json_key_is(json, "frame"))
                event.frame = read_frame_index(json);
            else if (fg_json_key_is(json, "type") && fg_json_text(json).length == 1)
                event.type = fg_json_text(json).bytes[0];
        }
        FG_ARRAY_PUSH(&profile->events, event);
        if (event.frame == INVALID)
            return; /* it will be refused, so the rest need no memory */
    }
}

static const struct unit *find_unit(struct fg_span name)
{
    for (size_t i = 0; i < FG_COUNT(units); i++)
        if (fg_span_is(name, units[i].name))
            return &units[i];
    return NULL;
}

static void read_profiles(struct reader *reader, struct fg_json *json)
{
    reader->has_profiles = fg_json_array(json);
    for (unsigned array = fg_json_array(json); fg_json_next(json, array);) {
        struct profile profile = {.name = fg_span_of(""), .highest.frame = -1};
        for (unsigned object = fg_json_object(json); fg_json_next(json, object);) {
            if (fg_json_key_is(json, "name"))
                profile.name = fg_json_intern(json);
            else if (fg_json_key_is(json, "type"))
                profile.type = fg_json_intern(json);
            else if (fg_json_key_is(json, "unit"))
                profile.unit = find_unit(fg_json_text(json));
            else if (fg_json_key_is(json, "startValue"))
                profile.start = fg_json_number(json);
            else if (fg_json_key_is(json, "samples"))
                read_stacks(reader, json, &profile);
            else if (fg_json_key_is(json, "events"))
                read_events(json, &profile);
            else if (fg_json_key_is(json, "weights"))
                for (unsigned weights = fg_json_array(json); fg_json_next(json, weights);)
                    FG_ARRAY_PUSH(&profile.weights, fg_json_number(json));
        }
        FG_ARRAY_PUSH(&reader->profiles, profile);
        if (!profile.unit)
            return; /* it will be refused, so the rest need no memory */
    }
}

/* `observations` is 1 for a sample, and 0 for the time between two events. */
static void add_interval(struct reader *reader, uint32_t stack, int64_t start, int64_t end,
                         uint64_t observations)
{
    struct fg_buffered_sample sample = {
        .weight = FG_WEIGHT_ONE, .observations = observations, .stack = stack};
    if (!reader->counts_samples)
        sample.weight = fg_weight_of((uint64_t)end - (uint64_t)start) / reader->unit->divisor;
    if (reader->samples.has_time) {
        sample.start = (uint64_t)start - (uint64_t)reader->time_zero;
        sample.end = (uint64_t)end - (uint64_t)reader->time_zero;
    }
    fg_samples_add(&reader->samples, sample);
}

/* In ticks; 0 if the profile does not say. */
static int64_t start_of(const struct profile *profile)
{
    int64_t start =
        fg_json_scale(profile->events.count > 0 ? profile->events.items[0].at : profile->start,
                      profile->unit->scale);
    return start == FG_JSON_INVALID ? 0 : start;
}

static bool add_sampled(struct reader *reader, const struct profile *profile,
                        struct fg_error *error)
{
    if (!profile->has_samples)
        return fg_fail(error, "there is no list of \"samples\"");
    if (!reader->ignores_weights && profile->stacks.count != profile->weights.count)
        return fg_fail(error, "there are %zu samples but %zu weights", profile->stacks.count,
                       profile->weights.count);
    if (profile->highest.frame >= (int64_t)reader->frames.count)
        return fg_fail(error, "samples[%zu][%zu] is not an index of shared.frames",
                       profile->highest.sample, profile->highest.depth);
    int64_t now = start_of(profile);
    for (size_t i = 0; i < profile->stacks.count; i++) {
        if (profile->stacks.items[i] == INVALID)
            return fg_fail(error, "samples[%zu] is not a list of frames", i);
        int64_t weight = reader->ignores_weights
                             ? 0
                             : fg_json_scale(profile->weights.items[i], profile->unit->scale);
        int64_t end = 0;
        if (weight == FG_JSON_INVALID || __builtin_add_overflow(now, FG_MAX(weight, 0), &end))
            return fg_fail(error, "weights[%zu] is too large or not a number", i);
        reader->negative_weights += weight < 0 && !reader->counts_samples;
        add_interval(reader, profile->stacks.items[i], now, end, 1);
        now = end;
    }
    return true;
}

static uint32_t innermost_frame(const struct reader *reader, uint32_t stack)
{
    return (uint32_t)reader->stacks.entries.items[stack - 1].key;
}

static bool apply_event(struct reader *reader, const struct event *event, uint32_t *stack,
                        struct fg_error *error)
{
    if (event->frame >= reader->frames.count)
        return fg_fail(error, "\"frame\" is not an index of shared.frames");
    if (event->type == 'O') {
        *stack = push_frame(reader, *stack, event->frame);
        return true;
    }
    if (event->type != 'C')
        return fg_fail(error, "\"type\" is neither \"O\" nor \"C\"");
    if (*stack == FG_EMPTY_STACK || innermost_frame(reader, *stack) != event->frame)
        return fg_fail(error, "it closes frame %u, which is not the innermost one open",
                       event->frame);
    *stack = (uint32_t)(reader->stacks.entries.items[*stack - 1].key >> 32);
    return true;
}

static bool add_evented(struct reader *reader, const struct profile *profile,
                        struct fg_error *error)
{
    if (!profile->has_events)
        return fg_fail(error, "there is no list of \"events\"");
    if (reader->counts_samples)
        return fg_fail(error, "an evented profile has no samples to count; use --weight=period");

    uint32_t stack = FG_EMPTY_STACK;
    int64_t now = start_of(profile);
    for (size_t i = 0; i < profile->events.count; i++) {
        const struct event *event = &profile->events.items[i];
        int64_t at = fg_json_scale(event->at, profile->unit->scale);
        if (at == FG_JSON_INVALID || at < now)
            return fg_fail(error, "events[%zu]: \"at\" goes backwards or is not a number", i);
        if (at > now && stack != FG_EMPTY_STACK)
            add_interval(reader, stack, now, at, 0);
        now = at;
        if (!apply_event(reader, event, &stack, error))
            return fg_fail_at(error, "events[%zu]", i);
    }
    return stack == FG_EMPTY_STACK ||
           fg_fail(error, "frame %u is never closed", innermost_frame(reader, stack));
}

/* py-spy writes `Process 12 Thread 13 "name"`, the first part only when it follows children. A
 * profile that is alone is usually named for its file, and that name would keep two runs from
 * matching in a diff. */
static struct fg_thread_text thread_of(struct fg_span title, bool is_alone)
{
    struct fg_thread_text thread = {0};
    struct fg_span rest = title;
    struct fg_span word = fg_span_word(&rest);
    if (fg_span_is(word, "Process")) {
        thread.pid = fg_span_word(&rest);
        word = fg_span_word(&rest);
    }
    thread.tid = fg_span_word(&rest);
    rest = fg_span_trim(rest);
    if (!fg_span_is(word, "Thread") || rest.length < 2 || !fg_span_starts_with(rest, "\"") ||
        !fg_span_ends_with(rest, "\""))
        return (struct fg_thread_text){.name = is_alone ? fg_span_of("") : title};
    thread.name = rest.length > 2 ? (struct fg_span){rest.bytes + 1, rest.length - 2} : word;
    return thread;
}

/* Whether profiles in `unit` are read. The first such profile decides the unit of the result. */
static bool keeps_unit(struct reader *reader, const struct unit *unit)
{
    const char *wanted =
        reader->unit ? reader->unit->measure : reader->samples.sink->options->sample_type;
    if (wanted && strcmp(wanted, unit->measure) != 0)
        return false;
    if (!reader->unit) {
        reader->unit = unit;
        reader->samples.has_time = strcmp(unit->measure, "time") == 0 && !reader->ignores_weights;
        const char *fact = reader->counts_samples ? "samples" : unit->fact;
        if (fact)
            fg_facts_set(&reader->samples.facts, "unit", fg_span_of(fact));
    }
    return true;
}

static bool add_profile(struct reader *reader, const struct profile *profile,
                        struct fg_error *error)
{
    if (!profile->unit)
        return fg_fail(error, "\"unit\" is missing, or is not one that speedscope defines");
    if (!keeps_unit(reader, profile->unit)) {
        fg_sink_log(reader->samples.sink,
                    "left out the profile \"%s\"; read it with --sample-type %s",
                    profile->name.bytes, profile->unit->measure);
        return true;
    }
    struct fg_thread_text thread = thread_of(profile->name, reader->profiles.count == 1);
    fg_samples_begin_thread(&reader->samples, &thread);
    if (fg_span_is(profile->type, "sampled"))
        return add_sampled(reader, profile, error);
    if (fg_span_is(profile->type, "evented"))
        return add_evented(reader, profile, error);
    return fg_fail(error, "\"type\" is neither \"sampled\" nor \"evented\"");
}

/* Adds the stacks in order, so that they keep their numbers. */
static void add_stacks(struct reader *reader)
{
    /* Only the samples of a profile that is left out can have an index past the table. */
    static const struct fg_named_frame no_frame = {0};
    for (size_t i = 0; i < reader->stacks.entries.count; i++) {
        uint64_t key = reader->stacks.entries.items[i].key;
        uint32_t frame = (uint32_t)key;
        fg_samples_push_frame(&reader->samples, (uint32_t)(key >> 32),
                              frame < reader->frames.count ? reader->frames.items[frame]
                                                           : &no_frame);
    }
}

static bool add_profiles(struct reader *reader, struct fg_error *error)
{
    if (!reader->has_profiles || !reader->has_frames)
        return fg_fail(error, "not a speedscope file: it needs \"profiles\" and \"shared.frames\"");
    if (reader->has_unnamed_frame)
        return fg_fail(error, "shared.frames[%zu] has no \"name\"", reader->frames.count);
    struct fg_sink *sink = reader->samples.sink;
    const struct profile *profiles = reader->profiles.items;
    size_t count = reader->profiles.count;
    size_t sample_count = 0;
    for (size_t i = 0; i < count; i++) {
        sample_count += profiles[i].stacks.count;
        if (profiles[i].unit && strcmp(profiles[i].unit->measure, "time") == 0)
            reader->time_zero = FG_MIN(reader->time_zero, start_of(&profiles[i]));
    }
    /* rbspy gives each process the weights of all processes, in an order that is not saved. */
    reader->ignores_weights =
        reader->is_from_rbspy && count > 1 && profiles[0].weights.count == sample_count;
    if (reader->ignores_weights && sink->options->weighing != FG_WEIGH_SAMPLES)
        fg_sink_log(sink, "rbspy does not save which process each weight belongs to, "
                          "so samples are counted");
    reader->counts_samples = reader->ignores_weights || sink->options->weighing == FG_WEIGH_SAMPLES;

    for (size_t i = 0; i < count; i++) {
        if (!add_profile(reader, &profiles[i], error))
            return fg_fail_at(error, "profiles[%zu]", i);
    }
    free_profiles(reader);
    add_stacks(reader);
    if (reader->negative_weights > 0)
        fg_sink_log(sink, "counted %zu negative weight%s as 0", reader->negative_weights,
                    reader->negative_weights == 1 ? "" : "s");
    if (count > 0 && !reader->unit)
        fg_buffer_printf(&sink->why_empty, "no profile measures '%s'; try without --sample-type",
                         sink->options->sample_type);
    return true;
}

static bool read_speedscope(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    FG_CLEANUP(reader_deinit) struct reader reader = {.samples.sink = sink};
    FG_AUTO_JSON struct fg_json json;
    fg_json_open(&json, input, sink->log, error);
    for (unsigned object = fg_json_object(&json); fg_json_next(&json, object);) {
        if (fg_json_key_is(&json, "profiles"))
            read_profiles(&reader, &json);
        else if (fg_json_key_is(&json, "exporter"))
            reader.is_from_rbspy = fg_span_starts_with(fg_json_text(&json), "rbspy@");
        else if (fg_json_key_is(&json, "shared") && fg_json_find(&json, "frames"))
            read_frames(&reader, &json);
    }
    if (!fg_json_finish(&json, false))
        return false;
    if (!add_profiles(&reader, error))
        return fg_fail_at(error, "%s", sink->origin);
    return fg_samples_finish(&reader.samples, json.parsed, error);
}

const struct fg_format fg_format_speedscope = {
    .name = "speedscope",
    .description = "speedscope JSON",
    .selectors = FG_SELECT_SAMPLE_TYPE,
    .recognises = recognises,
    .read = read_speedscope,
};

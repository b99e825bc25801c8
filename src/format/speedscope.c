/* speedscope's own JSON: a table of frames, and profiles that list samples or events. */
#include "fg/base/number.h"
#include "json/batch.h"
#include "json/list.h"
#include "json/outline.h"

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

struct reader {
    struct fg_batch batch;
    const struct unit *unit; /* of the first profile that is kept */
    bool counts;
    bool ignores_weights;
    int64_t origin; /* ticks; the earliest start of a profile if that is negative, else 0 */
    size_t negative_weights;
    FG_ARRAY(const struct fg_named_frame *) frames;
    struct fg_map stacks; /* by caller and index of frame */
    FG_ARRAY(uint32_t) open_frames;
};

static void reader_deinit(struct reader *reader)
{
    fg_batch_deinit(&reader->batch);
    FG_ARRAY_FREE(&reader->frames);
    fg_map_deinit(&reader->stacks);
    FG_ARRAY_FREE(&reader->open_frames);
}

static bool recognises(struct fg_head head)
{
    static const char *const signatures[] = {
        "$schema \"https://www.speedscope.app/file-format-schema.json\"",
        "shared.frames",
        "profiles[].startValue",
        "profiles[].endValue",
        "profiles[].events[].at profiles[].events[].frame",
        "profiles[].samples \"sampled\"",
    };
    FG_AUTO_JSON_OUTLINE struct fg_json_outline outline;
    fg_json_outline_init(&outline, head);
    for (size_t i = 0; i < FG_COUNT(signatures); i++)
        if (fg_json_outline_matches(&outline, "", signatures[i]))
            return true;
    return false;
}

static bool read_frames(struct reader *reader, struct json_object *frames, struct fg_error *error)
{
    for (size_t i = 0; i < fg_json_length(frames); i++) {
        struct json_object *frame = fg_json_item(frames, i);
        struct json_object *name = fg_json_member(frame, "name");
        if (!name)
            return fg_fail(error, "shared.frames[%zu] has no \"name\"", i);
        struct fg_script_function function = {
            .name = fg_json_text(name),
            .file = fg_json_text(fg_json_member(frame, "file")),
        };
        if (!fg_json_integer(fg_json_member(frame, "line"), &function.line))
            function.line = 0;
        if (!fg_json_integer(fg_json_member(frame, "col"), &function.column))
            function.column = 0;
        FG_ARRAY_PUSH(&reader->frames, fg_batch_frame(&reader->batch, &function));
    }
    return true;
}

static bool frame_index(const struct reader *reader, struct json_object *value, uint32_t *index)
{
    int64_t number = 0;
    if (!fg_json_integer(value, &number) || (uint64_t)number >= reader->frames.count)
        return false;
    *index = (uint32_t)number;
    return true;
}

static uint32_t enter(struct reader *reader, uint32_t caller, uint32_t frame)
{
    struct fg_map_entry *entry = fg_map_put(&reader->stacks, (uint64_t)caller << 32 | frame);
    if (entry->number == FG_EMPTY_STACK)
        entry->number = fg_batch_call(&reader->batch, caller, reader->frames.items[frame]);
    return (uint32_t)entry->number;
}

/* `observations` is 1 for a sample, and 0 for the time between two events. */
static void add_stretch(struct reader *reader, uint32_t stack, int64_t start, int64_t end,
                        uint64_t observations)
{
    struct fg_batch_sample sample = {
        .weight = FG_WEIGHT_ONE, .observations = observations, .stack = stack};
    if (!reader->counts)
        sample.weight = fg_weight_of((uint64_t)end - (uint64_t)start) / reader->unit->divisor;
    if (reader->batch.has_time) {
        sample.start = (uint64_t)start - (uint64_t)reader->origin;
        sample.end = (uint64_t)end - (uint64_t)reader->origin;
    }
    fg_batch_add(&reader->batch, sample);
}

/* Where a profile starts, in ticks; 0 if it does not say. */
static int64_t start_of(struct json_object *profile, uint64_t scale)
{
    struct json_object *event = fg_json_item(fg_json_member(profile, "events"), 0);
    struct json_object *value =
        event ? fg_json_member(event, "at") : fg_json_member(profile, "startValue");
    int64_t start = 0;
    return fg_json_scaled(value, scale, &start) ? start : 0;
}

static bool read_sampled(struct reader *reader, struct json_object *profile, uint64_t scale,
                         struct fg_error *error)
{
    struct json_object *samples = fg_json_member(profile, "samples");
    struct json_object *weights = fg_json_member(profile, "weights");
    if (!json_object_is_type(samples, json_type_array))
        return fg_fail(error, "there is no list of \"samples\"");
    if (!reader->ignores_weights && fg_json_length(samples) != fg_json_length(weights))
        return fg_fail(error, "there are %zu samples but %zu weights", fg_json_length(samples),
                       fg_json_length(weights));
    int64_t now = start_of(profile, scale);

    for (size_t i = 0; i < fg_json_length(samples); i++) {
        struct json_object *frames = fg_json_item(samples, i);
        if (!json_object_is_type(frames, json_type_array))
            return fg_fail(error, "samples[%zu] is not a list of frames", i);
        uint32_t stack = FG_EMPTY_STACK;
        for (size_t depth = 0; depth < fg_json_length(frames); depth++) {
            uint32_t frame = 0;
            if (!frame_index(reader, fg_json_item(frames, depth), &frame))
                return fg_fail(error, "samples[%zu][%zu] is not an index of shared.frames", i,
                               depth);
            stack = enter(reader, stack, frame);
        }
        int64_t weight = 0;
        int64_t end = 0;
        if ((!reader->ignores_weights &&
             !fg_json_scaled(fg_json_item(weights, i), scale, &weight)) ||
            __builtin_add_overflow(now, FG_MAX(weight, 0), &end))
            return fg_fail(error, "weights[%zu] is too large or not a number", i);
        reader->negative_weights += weight < 0 && !reader->counts;
        add_stretch(reader, stack, now, end, 1);
        now = end;
    }
    return true;
}

static bool apply_event(struct reader *reader, struct json_object *event, uint32_t *stack,
                        struct fg_error *error)
{
    struct fg_span type = fg_json_text(fg_json_member(event, "type"));
    uint32_t frame = 0;
    if (!frame_index(reader, fg_json_member(event, "frame"), &frame))
        return fg_fail(error, "\"frame\" is not an index of shared.frames");
    if (fg_span_is(type, "O")) {
        FG_ARRAY_PUSH(&reader->open_frames, frame);
        *stack = enter(reader, *stack, frame);
        return true;
    }
    if (!fg_span_is(type, "C"))
        return fg_fail(error, "\"type\" is neither \"O\" nor \"C\"");
    if (reader->open_frames.count == 0 || FG_ARRAY_LAST(&reader->open_frames) != frame)
        return fg_fail(error, "it closes frame %u, which is not the innermost one open", frame);
    reader->open_frames.count--;
    *stack = reader->batch.calls.items[*stack - 1].caller;
    return true;
}

static bool read_evented(struct reader *reader, struct json_object *profile, uint64_t scale,
                         struct fg_error *error)
{
    struct json_object *events = fg_json_member(profile, "events");
    if (!json_object_is_type(events, json_type_array))
        return fg_fail(error, "there is no list of \"events\"");
    if (reader->counts)
        return fg_fail(error, "an evented profile has no samples to count; use --weight=period");

    uint32_t stack = FG_EMPTY_STACK;
    int64_t now = start_of(profile, scale);
    for (size_t i = 0; i < fg_json_length(events); i++) {
        struct json_object *event = fg_json_item(events, i);
        int64_t at = 0;
        if (!fg_json_scaled(fg_json_member(event, "at"), scale, &at) || at < now)
            return fg_fail(error, "events[%zu]: \"at\" goes backwards or is not a number", i);
        if (at > now && stack != FG_EMPTY_STACK)
            add_stretch(reader, stack, now, at, 0);
        now = at;
        if (!apply_event(reader, event, &stack, error)) {
            fg_error_locate(error, "events[%zu]", i);
            return false;
        }
    }
    if (reader->open_frames.count > 0)
        return fg_fail(error, "frame %u is never closed", FG_ARRAY_LAST(&reader->open_frames));
    return true;
}

/* py-spy writes `Process 12 Thread 13 "name"`, the first part only when it follows children. A
 * profile that is alone is usually named for its file, which would keep runs from comparing. */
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

static const struct unit *find_unit(struct fg_span name)
{
    for (size_t i = 0; i < FG_COUNT(units); i++)
        if (fg_span_is(name, units[i].name))
            return &units[i];
    return NULL;
}

/* Whether profiles in `unit` are read. The first that is settles the unit of the result. */
static bool keeps_unit(struct reader *reader, const struct unit *unit)
{
    const char *wanted =
        reader->unit ? reader->unit->measure : reader->batch.sink->options->sample_type;
    if (wanted && strcmp(wanted, unit->measure) != 0)
        return false;
    if (!reader->unit) {
        reader->unit = unit;
        reader->batch.has_time = strcmp(unit->measure, "time") == 0 && !reader->ignores_weights;
        const char *fact = reader->counts ? "samples" : unit->fact;
        if (fact)
            fg_facts_set(&reader->batch.facts, "unit", fg_span_of(fact));
    }
    return true;
}

static bool read_profile(struct reader *reader, struct json_object *profile, bool is_alone,
                         const char *origin, struct fg_error *error)
{
    struct fg_span title = fg_json_text(fg_json_member(profile, "name"));
    const struct unit *unit = find_unit(fg_json_text(fg_json_member(profile, "unit")));
    if (!unit)
        return fg_fail(error, "\"unit\" is missing, or is none that speedscope defines");
    if (!keeps_unit(reader, unit)) {
        fg_log(reader->batch.sink->log,
               "%s: left out the profile \"%s\"; read it with --sample-type %s", origin,
               title.bytes, unit->measure);
        return true;
    }
    struct fg_thread_text thread = thread_of(title, is_alone);
    fg_batch_begin_thread(&reader->batch, &thread);
    struct fg_span type = fg_json_text(fg_json_member(profile, "type"));
    if (fg_span_is(type, "sampled"))
        return read_sampled(reader, profile, unit->scale, error);
    if (fg_span_is(type, "evented"))
        return read_evented(reader, profile, unit->scale, error);
    return fg_fail(error, "\"type\" is neither \"sampled\" nor \"evented\"");
}

static int64_t find_origin(struct json_object *profiles)
{
    int64_t origin = 0;
    for (size_t i = 0; i < fg_json_length(profiles); i++) {
        struct json_object *profile = fg_json_item(profiles, i);
        const struct unit *unit = find_unit(fg_json_text(fg_json_member(profile, "unit")));
        int64_t start =
            unit && strcmp(unit->measure, "time") == 0 ? start_of(profile, unit->scale) : 0;
        origin = FG_MIN(origin, start);
    }
    return origin;
}

/* rbspy gives each process the weights of the samples of all, in an order that is not saved. */
static bool has_pooled_weights(struct json_object *file, struct json_object *profiles)
{
    size_t count = fg_json_length(profiles);
    if (count < 2 || !fg_span_starts_with(fg_json_text(fg_json_member(file, "exporter")), "rbspy@"))
        return false;
    size_t samples = 0;
    for (size_t i = 0; i < count; i++)
        samples += fg_json_length(fg_json_member(fg_json_item(profiles, i), "samples"));
    return fg_json_length(fg_json_member(fg_json_item(profiles, 0), "weights")) == samples;
}

static bool read_profiles(struct reader *reader, struct json_object *file, const char *origin,
                          struct fg_error *error)
{
    struct json_object *profiles = fg_json_member(file, "profiles");
    struct json_object *frames = fg_json_member(fg_json_member(file, "shared"), "frames");
    if (!json_object_is_type(profiles, json_type_array) || !frames)
        return fg_fail(error, "not a speedscope file: it needs \"profiles\" and \"shared.frames\"");
    if (!read_frames(reader, frames, error))
        return false;
    struct fg_sink *sink = reader->batch.sink;
    reader->origin = find_origin(profiles);
    reader->ignores_weights = has_pooled_weights(file, profiles);
    if (reader->ignores_weights && !reader->counts)
        fg_log(
            sink->log,
            "%s: rbspy does not save which process each weight belongs to, so samples are counted",
            origin);
    reader->counts |= reader->ignores_weights;

    size_t count = fg_json_length(profiles);
    for (size_t i = 0; i < count; i++) {
        if (!read_profile(reader, fg_json_item(profiles, i), count == 1, origin, error)) {
            fg_error_locate(error, "profiles[%zu]", i);
            return false;
        }
    }
    if (reader->negative_weights > 0)
        fg_log(sink->log, "%s: counted %zu negative weight%s as 0", origin,
               reader->negative_weights, reader->negative_weights == 1 ? "" : "s");
    if (count > 0 && !reader->unit)
        fg_buffer_printf(&sink->why_empty, "no profile measures '%s'; try without --sample-type",
                         sink->options->sample_type);
    return true;
}

static bool read_member(void *state, struct fg_json_document *document, struct fg_span key,
                        struct json_object **value, struct fg_error *error)
{
    (void)state;
    if (!fg_span_is(key, "profiles") || !fg_json_accept(document, '['))
        return fg_json_next_object(document, NULL, NULL, value, error);
    *value = json_object_new_array();
    if (!*value)
        fg_out_of_memory();
    if (fg_json_accept(document, ']'))
        return true;
    do {
        struct json_object *profile = NULL;
        bool is_read = fg_json_next_object(document, NULL, NULL, &profile, error);
        if (json_object_array_add(*value, profile) != 0)
            fg_out_of_memory();
        if (!is_read)
            return false;
    } while (fg_json_accept(document, ','));
    return fg_json_expect(document, ']', error);
}

static bool read_speedscope(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    FG_AUTO_JSON_DOCUMENT struct fg_json_document document = {0};
    FG_AUTO_JSON struct json_object *file = NULL;
    if (!fg_json_open(&document, input, sink->log, error) ||
        !fg_json_next_object(&document, read_member, NULL, &file, error) ||
        !fg_json_end(&document, error))
        return false;

    FG_CLEANUP(reader_deinit)
    struct reader reader = {
        .batch = {.sink = sink},
        .counts = sink->options->weighing == FG_WEIGH_SAMPLES,
    };
    if (read_profiles(&reader, file, document.name, error))
        return fg_batch_finish(&reader.batch, &document, error);
    fg_error_locate(error, "%s", document.name);
    return false;
}

const struct fg_format fg_format_speedscope = {
    .name = "speedscope",
    .description = "speedscope JSON",
    .recognises = recognises,
    .read = read_speedscope,
};

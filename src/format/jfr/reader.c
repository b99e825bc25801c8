/* Reads the events of Java Flight Recorder and of async-profiler, as `jfr print` writes them. The
 * samples are buffered to the end of the text. Only then is it known which kinds the recording has,
 * what its shortest sampling period is, and at what depth its stacks were truncated. Different
 * samplers see the same time or the same bytes, so only one sample type is folded. */
#include "event.h"
#include "fg/profile/modes.h"

#define DEFAULT_STACK_DEPTH 5
#define OTHER_EVENTS_SHOWN 4

/* async-profiler writes at most this many samples of an idle thread as one event. */
#define BATCH_LIMIT 1000

/* A thread's first allocation sample is suspect if it is this many times as heavy as any other. */
#define FIRST_ALLOCATION_FACTOR 10

enum kind {
    CPU_TIME,
    STATELESS, /* by async-profiler's CPU sampler, from its version 3 on */
    SLEEPING,
    RUNNING,
    WALL_SLEEPING,
    WALL_RUNNING,
    ALLOCATION,
    NEW_TLAB,
    OUTSIDE_TLAB,
    MONITOR_ENTER,
    NATIVE_LOCK,
    PARK,
    MONITOR_WAIT,
    SLEEP,
    NATIVE,
    NO_KIND,
};

#define BIT(kind) (1U << (kind))

/* A profile that a recording can give. */
struct sample_type {
    const char *name; /* for --sample-type */
    const char *mode; /* or NULL */
    const char *unit;
    unsigned kinds;
    unsigned needs;    /* a kind that the recording must have for this row to apply; or 0 */
    const char *event; /* set by find_types */
};

#define EXECUTION "jdk.ExecutionSample"
#define WALL_CLOCK "profiler.WallClockSample"

/* The first row that matches an event gives its kind. */
static const struct {
    const char *event;
    enum fg_jfr_field amount; /* with none, an event is one sample */
    const char *state;
} kind_rules[NO_KIND] = {
    [CPU_TIME] = {"jdk.CPUTimeSample", FG_JFR_SAMPLING_PERIOD},
    [STATELESS] = {EXECUTION, FG_JFR_NO_FIELD, "\"STATE_DEFAULT\""},
    [SLEEPING] = {EXECUTION, FG_JFR_NO_FIELD, "\"STATE_SLEEPING\""},
    [RUNNING] = {EXECUTION, FG_JFR_NO_FIELD},
    [WALL_SLEEPING] = {WALL_CLOCK, FG_JFR_SAMPLES, "\"STATE_SLEEPING\""},
    [WALL_RUNNING] = {WALL_CLOCK, FG_JFR_SAMPLES},
    [ALLOCATION] = {"jdk.ObjectAllocationSample", FG_JFR_WEIGHT},
    /* The object that needs a new buffer stands for all that will be allocated in it. */
    [NEW_TLAB] = {"jdk.ObjectAllocationInNewTLAB", FG_JFR_TLAB_SIZE},
    [OUTSIDE_TLAB] = {"jdk.ObjectAllocationOutsideTLAB", FG_JFR_ALLOCATION_SIZE},
    [MONITOR_ENTER] = {"jdk.JavaMonitorEnter", FG_JFR_DURATION},
    [NATIVE_LOCK] = {"profiler.NativeLock", FG_JFR_DURATION},
    [PARK] = {"jdk.ThreadPark", FG_JFR_DURATION},
    [MONITOR_WAIT] = {"jdk.JavaMonitorWait", FG_JFR_DURATION},
    [SLEEP] = {"jdk.ThreadSleep", FG_JFR_DURATION},
    [NATIVE] = {"jdk.NativeMethodSample", FG_JFR_NO_FIELD},
};

/* In order of preference. A type's event is that of its first kind. */
static const struct sample_type known_types[] = {
    {"cpu", "cpu", "samples", BIT(CPU_TIME)},
    {"cpu", "cpu", "samples", BIT(STATELESS)},
    {"cpu", "cpu", "samples", BIT(RUNNING)},
    {"wall", "wall", "samples", BIT(WALL_SLEEPING) | BIT(WALL_RUNNING)},
    {"wall", "wall", "samples", BIT(SLEEPING) | BIT(RUNNING), BIT(SLEEPING)},
    {"cpu", "cpu", "samples", BIT(WALL_RUNNING)},
    {"alloc", NULL, "bytes", BIT(ALLOCATION)},
    {"alloc", NULL, "bytes", BIT(NEW_TLAB) | BIT(OUTSIDE_TLAB)},
    {"lock", "off-cpu", "ns", BIT(MONITOR_ENTER)},
    {"native-lock", "off-cpu", "ns", BIT(NATIVE_LOCK)},
    {"park", "off-cpu", "ns", BIT(PARK)},
    {"wait", "off-cpu", "ns", BIT(MONITOR_WAIT)},
    {"sleep", "off-cpu", "ns", BIT(SLEEP)},
    /* One thread in native code is sampled at a time, whether it runs or waits. */
    {"native", NULL, "samples", BIT(NATIVE)},
};

static enum kind kind_of(const struct fg_jfr_event *event)
{
    struct fg_span state = fg_jfr_field(event, FG_JFR_STATE);
    enum kind kind = 0;
    while (kind < NO_KIND &&
           !(fg_span_is(fg_buffer_span(&event->name), kind_rules[kind].event) &&
             (!kind_rules[kind].state || fg_span_is(state, kind_rules[kind].state))))
        kind++;
    return kind;
}

/* This needs only the event's name, since every name has a row with no state. */
static bool is_sample(const struct fg_jfr_event *event)
{
    return kind_of(event) != NO_KIND;
}

/* What an event of that kind stands for: samples, nanoseconds or bytes. */
static bool weigh(const struct fg_jfr_event *event, enum kind kind, uint64_t *amount)
{
    enum fg_jfr_field field = kind_rules[kind].amount;
    *amount = field == FG_JFR_NO_FIELD;
    /* A duration of zero is not printed. */
    if (field == FG_JFR_NO_FIELD ||
        (field == FG_JFR_DURATION && fg_jfr_field(event, field).length == 0))
        return true;
    if (!fg_jfr_amount(event, field, amount))
        return false;
    /* As async-profiler's own converter reads it. */
    if (kind == NEW_TLAB && *amount == 0)
        return fg_jfr_amount(event, FG_JFR_ALLOCATION_SIZE, amount);
    return kind != CPU_TIME || *amount > 0;
}

/* The event that a jdk.ActiveSetting says was sampled, if it is not time; otherwise empty. */
static struct fg_span counted_event_of(const struct fg_jfr_event *setting)
{
    static const char *const clocks[] = {"cpu",       "itimer",     "ctimer", "wall",
                                         "cpu-clock", "task-clock", "cycles", "cpu-cycles"};
    struct fg_span value = fg_jfr_field(setting, FG_JFR_VALUE);
    if (!fg_span_is(fg_jfr_field(setting, FG_JFR_NAME), "\"event\"") ||
        !fg_text_skip(&value, "\"") || !fg_text_cut(&value, "\"", NULL) || FG_IS_ANY(value, clocks))
        return fg_span_of("");
    return value;
}

struct sample {
    uint64_t amount;
    uint64_t time;
    uint64_t time_span; /* from the first sample of a batch to the last */
    struct fg_named_thread thread;
    uint32_t stack;
    enum kind kind;
    bool has_time;
    bool has_ellipsis;
    bool ends_at_entry;
    bool is_first_allocation; /* of its thread */
    uint32_t allocator;       /* that thread, in the reader's `allocators` */
};

struct reader {
    struct fg_text_reader text;
    struct fg_jfr_event event;
    FG_ARRAY(struct sample) samples;
    struct fg_strings stacks; /* the bytes of arrays of frames */
    unsigned kinds;
    struct fg_span counted_event; /* what async-profiler sampled in place of CPU time */
    struct fg_strings other_events;
    uint64_t lost;
    uint64_t shortest_period;

    size_t greatest_depth;
    bool is_deepest_truncated;

    struct fg_strings allocators; /* the ids of the threads that have allocated */
    struct fg_strings started;    /* and of those that started during the recording */
    uint64_t heaviest_later_allocation;

    struct sample_type types[FG_COUNT(known_types)]; /* those that the recording has */
    size_t type_count;
};

static bool is_binary_recording(struct fg_span bytes)
{
    return fg_text_skip(&bytes, "FLR") && bytes.length > 0 && bytes.bytes[0] == '\0';
}

static bool recognises(struct fg_head head)
{
    return is_binary_recording(head.bytes) || fg_jfr_has_event(head);
}

static void note_allocation(struct reader *reader, struct sample *sample, struct fg_span tid)
{
    size_t known = fg_strings_count(&reader->allocators);
    sample->allocator = fg_strings_intern(&reader->allocators, tid);
    sample->is_first_allocation = sample->allocator == known;
    if (!sample->is_first_allocation)
        reader->heaviest_later_allocation =
            FG_MAX(reader->heaviest_later_allocation, sample->amount);
}

static bool buffer_sample(struct reader *reader, enum kind kind)
{
    struct fg_jfr_event *event = &reader->event;
    struct fg_text_reader *text = &reader->text;
    struct sample sample = {
        .kind = kind, .has_ellipsis = event->has_ellipsis, .ends_at_entry = event->ends_at_entry};
    if (!weigh(event, kind, &sample.amount))
        return fg_text_skip_line(text, "the end of a JFR event whose weight cannot be read");
    sample.has_time = fg_jfr_time(event, &sample.time);
    if (!fg_jfr_amount(event, FG_JFR_TIME_SPAN, &sample.time_span))
        sample.time_span = 0;
    bool is_sampled = fg_jfr_field(event, FG_JFR_SAMPLED_THREAD).length > 0;
    struct fg_thread_text thread =
        fg_jfr_thread(event, is_sampled ? FG_JFR_SAMPLED_THREAD : FG_JFR_EVENT_THREAD);
    sample.thread = fg_sink_thread(text->sink, &thread);

    /* The time or the bytes were spent even if the JVM failed to walk the stack. */
    if (event->depth == 0 && !event->has_ellipsis)
        fg_text_push(text, (struct fg_frame_text){.symbol = fg_span_of("[unknown]")});
    struct fg_span frames = {text->frames.count > 0 ? (const char *)text->frames.items : "",
                             text->frames.count * sizeof(void *)};
    sample.stack = fg_strings_intern(&reader->stacks, frames);

    if (kind == CPU_TIME)
        reader->shortest_period = FG_MIN(reader->shortest_period, sample.amount);
    else if (kind == ALLOCATION)
        note_allocation(reader, &sample, thread.tid);
    reader->kinds |= BIT(kind);
    FG_ARRAY_PUSH(&reader->samples, sample);
    return true;
}

static bool read_event(struct reader *reader)
{
    const struct fg_jfr_event *event = &reader->event;
    if (event->depth > reader->greatest_depth) {
        reader->greatest_depth = event->depth;
        reader->is_deepest_truncated = false;
    }
    bool seems_truncated = event->depth > DEFAULT_STACK_DEPTH && event->ends_in_callee;
    if (event->depth == reader->greatest_depth && (event->has_ellipsis || seems_truncated))
        reader->is_deepest_truncated = true;
    if (event->keeps_frames)
        return buffer_sample(reader, kind_of(event));

    struct fg_span name = fg_buffer_span(&event->name);
    uint64_t lost;
    if (fg_span_is(name, "jdk.CPUTimeSamplesLost") &&
        fg_jfr_amount(event, FG_JFR_LOST_SAMPLES, &lost))
        reader->lost += FG_MIN(lost, UINT64_MAX - reader->lost);
    if (fg_span_is(name, "jdk.ActiveSetting") && reader->counted_event.length == 0)
        reader->counted_event = fg_text_copy(&reader->text, counted_event_of(event));
    if (fg_span_is(name, "jdk.ThreadStart"))
        fg_strings_intern(&reader->started, fg_jfr_thread(event, FG_JFR_THREAD).tid);
    fg_strings_intern(&reader->other_events, name);
    return true;
}

static bool read_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    bool was_open = reader->event.open_brackets > 0;
    if (!fg_jfr_parse_line(&reader->event, &reader->text, line))
        return false;
    return !was_open || reader->event.open_brackets > 0 || read_event(reader);
}

/* From JDK 17 on, jfr print omits the "..." of a truncated stack if it has skipped a hidden frame,
 * such as a lambda's. So a stack that is as deep as the limit is complete only if it reaches the
 * entry point of its thread. The limit is not printed, but the deepest stacks show it: by their
 * depth of 5, by a "...", or by ending in a method in which no thread would start. */
static bool is_truncated(const struct reader *reader, const struct sample *sample)
{
    bool is_limit_reached =
        reader->is_deepest_truncated || reader->greatest_depth == DEFAULT_STACK_DEPTH;
    return sample->has_ellipsis || (is_limit_reached && !sample->ends_at_entry &&
                                    reader->text.frames.count == reader->greatest_depth);
}

/* The JVM weighs an allocation sample by all that its thread has allocated since the last. For the
 * first, that is since the thread started, which may be days before the recording did. */
static bool is_from_before_recording(const struct reader *reader, const struct sample *sample)
{
    uint32_t id;
    return sample->is_first_allocation && reader->heaviest_later_allocation > 0 &&
           sample->amount / FIRST_ALLOCATION_FACTOR > reader->heaviest_later_allocation &&
           !fg_strings_find(&reader->started,
                            fg_strings_get(&reader->allocators, sample->allocator), &id);
}

static void load_stack(struct reader *reader, uint32_t stack)
{
    struct fg_span bytes = fg_strings_get(&reader->stacks, stack);
    reader->text.frames.count = bytes.length / sizeof(void *);
    FG_ARRAY_RESERVE(&reader->text.frames, reader->text.frames.count + 1);
    memcpy(reader->text.frames.items, bytes.bytes, bytes.length);
}

/* A batch is spread over its time span, for --from, --to and --every. */
static bool add_batch(struct reader *reader, struct fg_sink_sample added,
                      const struct sample *sample)
{
    uint64_t count = sample->amount;
    uint64_t parts = sample->time_span > 0 ? FG_MIN(count, BATCH_LIMIT) : 1;
    for (uint64_t i = 0; i < parts; i++) {
        added.observations = count / parts + (i < count % parts);
        added.weight = fg_weight_of(added.observations);
        added.time = sample->time + (i > 0 ? sample->time_span / (parts - 1) * i : 0);
        if (count > 0 && !fg_sink_add(reader->text.sink, &added, reader->text.error))
            return false;
    }
    return true;
}

static bool add_sample(struct reader *reader, const struct sample *sample)
{
    struct fg_text_reader *text = &reader->text;
    struct fg_sink_sample added = {
        .thread = sample->thread,
        .frames = text->frames.items,
        .depth = text->frames.count,
        .weight = fg_weight_of(sample->amount),
        .observations = 1,
        .has_time = sample->has_time,
        .time = sample->time,
    };
    if (sample->kind == WALL_SLEEPING || sample->kind == WALL_RUNNING)
        return add_batch(reader, added, sample);
    if (text->sink->options->weighing == FG_WEIGH_SAMPLES)
        added.weight = FG_WEIGHT_ONE;
    else if (sample->kind == CPU_TIME)
        added.weight /= reader->shortest_period;
    return added.weight == 0 || fg_sink_add(text->sink, &added, text->error);
}

static void report_truncation(const struct reader *reader, size_t count, size_t total)
{
    const char *advice =
        reader->greatest_depth == DEFAULT_STACK_DEPTH
            ? "jfr print shows 5 frames unless it is given --stack-depth 2048"
            : "the limits are jfr print's --stack-depth and the recorder's own, which for the JVM "
              "is 64 without -XX:FlightRecorderOptions:stackdepth=2048";
    fg_sink_log(reader->text.sink, "%zu of %zu stacks are marked [truncated]; %s", count, total,
                advice);
}

static void report_early_allocations(const struct reader *reader, size_t count, uint64_t bytes)
{
    FG_AUTO_BUFFER struct fg_buffer amount = {0};
    fg_add_grouped(&amount, bytes);
    fg_sink_log(
        reader->text.sink,
        "the first sample of %zu thread%s is left out, %s bytes in all: it counts from the "
        "thread's start, and no jdk.ThreadStart event in the text puts that within the recording",
        count, count == 1 ? "" : "s", fg_buffer_text(&amount));
}

static bool add_samples(struct reader *reader, unsigned kinds)
{
    struct fg_text_reader *text = &reader->text;
    bool uses_weights = text->sink->options->weighing == FG_WEIGH_PERIOD;
    size_t added = 0;
    size_t truncated = 0;
    size_t early = 0;
    uint64_t early_bytes = 0;
    for (size_t i = 0; i < reader->samples.count; i++) {
        const struct sample *sample = &reader->samples.items[i];
        if (!(kinds & BIT(sample->kind)))
            continue;
        if (uses_weights && is_from_before_recording(reader, sample)) {
            early++;
            early_bytes += FG_MIN(sample->amount, UINT64_MAX - early_bytes);
            continue;
        }
        load_stack(reader, sample->stack);
        if (is_truncated(reader, sample)) {
            fg_text_push_truncated(text);
            truncated++;
        }
        if (!add_sample(reader, sample))
            return fg_fail_at(text->error, "%s", text->sink->origin);
        added++;
    }
    if (truncated > 0)
        report_truncation(reader, truncated, added);
    if (early > 0)
        report_early_allocations(reader, early, early_bytes);
    return true;
}

static void describe(struct reader *reader, const struct sample_type *type)
{
    struct fg_facts *facts = &reader->text.facts;
    bool uses_weights = reader->text.sink->options->weighing == FG_WEIGH_PERIOD;
    fg_set_event_facts(facts, type->mode, type->event, uses_weights ? type->unit : "samples");
    if (type->kinds != BIT(CPU_TIME))
        return;
    if (uses_weights)
        fg_facts_set_number(facts, "rate", fg_weight_of(FG_SECOND) / reader->shortest_period);
    if (reader->lost > 0)
        fg_facts_set_number(facts, "lost", fg_weight_of(reader->lost));
}

static void find_types(struct reader *reader)
{
    for (size_t i = 0; i < FG_COUNT(known_types); i++) {
        struct sample_type type = known_types[i];
        type.event = kind_rules[__builtin_ctz(type.kinds)].event;
        if (reader->counted_event.length > 0 &&
            (type.kinds == BIT(STATELESS) || type.kinds == BIT(RUNNING))) {
            type.name = reader->counted_event.bytes;
            type.event = type.name;
            type.mode = NULL;
        }
        if ((reader->kinds & type.kinds) && (reader->kinds & type.needs) == type.needs)
            reader->types[reader->type_count++] = type;
    }
}

/* The type that --sample-type and --mode select, or NULL. Either may be NULL. */
static const struct sample_type *choose_type(const struct reader *reader, const char *name,
                                             const char *mode)
{
    for (size_t i = 0; i < reader->type_count; i++) {
        const struct sample_type *type = &reader->types[i];
        if (name && strcmp(name, type->name) != 0 && strcmp(name, type->event) != 0)
            continue;
        if (!mode || (name && !type->mode) ||
            (type->mode &&
             fg_mode_named(fg_span_of(type->mode)) == fg_mode_named(fg_span_of(mode))))
            return type;
    }
    return NULL;
}

/* Lists the types in the recording other than `chosen`, by the word that selects each. */
static void add_choices(struct fg_buffer *text, const struct reader *reader,
                        const struct sample_type *chosen)
{
    const char *separator = "";
    for (size_t i = 0; i < reader->type_count; i++) {
        const struct sample_type *type = &reader->types[i];
        const char *word = choose_type(reader, type->name, NULL) == type ? type->name : type->event;
        if (type != chosen && choose_type(reader, word, NULL) == type) {
            fg_buffer_printf(text, "%s%s", separator, word);
            separator = ", ";
        }
    }
}

static void report_choice(const struct reader *reader, const struct sample_type *type)
{
    const struct fg_sink *sink = reader->text.sink;
    if (sink->options->sample_type || sink->options->mode)
        return;
    if (type->kinds == BIT(RUNNING) && reader->kinds & BIT(SLEEPING))
        fg_sink_log(sink,
                    "sleeping threads use no CPU time, so their samples are left out; --mode wall "
                    "keeps them");
    FG_AUTO_BUFFER struct fg_buffer others = {0};
    add_choices(&others, reader, type);
    if (others.count > 0)
        fg_sink_log(sink, "folded %s (%s); --sample-type can also be %s", type->name, type->event,
                    fg_buffer_text(&others));
}

static bool fail_choice(const struct reader *reader)
{
    const struct fg_read_options *options = reader->text.sink->options;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    if (options->sample_type)
        fg_buffer_printf(&text, " of type '%s'", options->sample_type);
    if (options->mode)
        fg_buffer_printf(&text, " for --mode=%s", options->mode);
    fg_buffer_printf(&text, "; %s--sample-type can be ", options->mode ? "without --mode, " : "");
    add_choices(&text, reader, NULL);
    return fg_fail(reader->text.error, "%s: no JFR samples%s", reader->text.sink->origin,
                   fg_buffer_text(&text));
}

static void explain_no_samples(const struct reader *reader)
{
    struct fg_buffer *why = &reader->text.sink->why_empty;
    if (fg_strings_count(&reader->other_events) == 0) {
        fg_buffer_add_text(why, "no whole JFR event with a weight; check the command that made it");
        return;
    }
    fg_buffer_add_text(why, "these JFR events are not read: ");
    fg_add_list(why, &reader->other_events, OTHER_EVENTS_SHOWN);
    uint32_t id;
    fg_buffer_add_text(why,
                       fg_strings_find(&reader->other_events, fg_span_of("jdk.ThreadDump"), &id)
                           ? "; --input-format=jstack reads the dumps in jdk.ThreadDump"
                           : "; fg-formats(7) lists those that are");
}

static bool end_recording(struct reader *reader)
{
    struct fg_text_reader *text = &reader->text;
    const struct fg_read_options *options = text->sink->options;
    text->is_partial |= reader->event.open_brackets > 0;
    if (reader->kinds == 0) {
        explain_no_samples(reader);
        return fg_text_end_part(text);
    }
    find_types(reader);
    const struct sample_type *type = choose_type(reader, options->sample_type, options->mode);
    if (!type)
        return fail_choice(reader);
    report_choice(reader, type);
    describe(reader, type);
    return add_samples(reader, type->kinds) && fg_text_end_part(text);
}

static bool read_jfr(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    struct fg_span start;
    if (!fg_input_peek(input, sizeof("FLR"), &start, error))
        return false;
    if (is_binary_recording(start))
        return fg_fail(error, "%s: this is a binary JFR recording; turn it into text first: %s",
                       fg_input_name(input), FG_JFR_COMMAND);

    struct reader reader = {.text = {.sink = sink, .input = input, .error = error},
                            .event = {.is_sample = is_sample},
                            .shortest_period = UINT64_MAX};
    bool is_done = fg_text_read_lines(&reader.text, read_line, &reader) && end_recording(&reader);
    fg_jfr_event_deinit(&reader.event);
    FG_ARRAY_FREE(&reader.samples);
    fg_strings_deinit(&reader.stacks);
    fg_strings_deinit(&reader.other_events);
    fg_strings_deinit(&reader.allocators);
    fg_strings_deinit(&reader.started);
    fg_text_reader_deinit(&reader.text);
    return is_done;
}

const struct fg_format fg_format_jfr = {
    .name = "jfr",
    .description = "the text of jfr print",
    .selectors = FG_SELECT_SAMPLE_TYPE,
    .recognises = recognises,
    .read = read_jfr,
};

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

/* See is_from_before_recording. */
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
    const char *event;
    const char *mode; /* or NULL */
    const char *unit;
    unsigned kinds;
    unsigned needs; /* a kind that the recording must have for this row to apply; or 0 */
};

/* What a recording was found to hold. */
struct contents {
    unsigned kinds;
    const char *counted; /* what async-profiler sampled in place of CPU time, or NULL */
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
static const struct sample_type types[] = {
    {"cpu", NULL, "cpu", "samples", BIT(CPU_TIME)},
    {"cpu", NULL, "cpu", "samples", BIT(STATELESS)},
    {"cpu", NULL, "cpu", "samples", BIT(RUNNING)},
    {"wall", NULL, "wall", "samples", BIT(WALL_SLEEPING) | BIT(WALL_RUNNING)},
    {"wall", NULL, "wall", "samples", BIT(SLEEPING) | BIT(RUNNING), BIT(SLEEPING)},
    {"cpu", NULL, "cpu", "samples", BIT(WALL_RUNNING)},
    {"alloc", NULL, NULL, "bytes", BIT(ALLOCATION)},
    {"alloc", NULL, NULL, "bytes", BIT(NEW_TLAB) | BIT(OUTSIDE_TLAB)},
    {"lock", NULL, "off-cpu", "ns", BIT(MONITOR_ENTER)},
    {"native-lock", NULL, "off-cpu", "ns", BIT(NATIVE_LOCK)},
    {"park", NULL, "off-cpu", "ns", BIT(PARK)},
    {"wait", NULL, "off-cpu", "ns", BIT(MONITOR_WAIT)},
    {"sleep", NULL, "off-cpu", "ns", BIT(SLEEP)},
    /* One thread in native code is sampled at a time, whether it runs or waits. */
    {"native", NULL, NULL, "samples", BIT(NATIVE)},
};

/* Before the event's fields are read, this only tells whether it has a kind. */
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

/* Gives row `index` as it applies to this recording, and returns whether the recording has it. */
static bool find_type(struct contents contents, size_t index, struct sample_type *type)
{
    *type = types[index];
    type->event = kind_rules[__builtin_ctz(type->kinds)].event;
    if (contents.counted && (type->kinds == BIT(STATELESS) || type->kinds == BIT(RUNNING))) {
        type->name = contents.counted;
        type->event = contents.counted;
        type->mode = NULL;
    }
    return (contents.kinds & type->kinds) && (contents.kinds & type->needs) == type->needs;
}

static bool is_wanted(const struct sample_type *type, const struct fg_read_options *options)
{
    const char *name = options->sample_type;
    if (name && strcmp(name, type->name) != 0 && strcmp(name, type->event) != 0)
        return false;
    if (!options->mode)
        return true;
    if (!type->mode)
        return name != NULL;
    return fg_mode_named(fg_span_of(type->mode)) == fg_mode_named(fg_span_of(options->mode));
}

static bool choose_type(struct contents contents, const struct fg_read_options *options,
                        struct sample_type *chosen)
{
    for (size_t i = 0; i < FG_COUNT(types); i++)
        if (find_type(contents, i, chosen) && is_wanted(chosen, options))
            return true;
    return false;
}

static bool selects(struct contents contents, const char *word, unsigned type_kinds)
{
    struct sample_type type;
    return choose_type(contents, &(struct fg_read_options){.sample_type = word}, &type) &&
           type.kinds == type_kinds;
}

/* Lists the types in the recording other than `chosen`, by the word that selects each. */
static void add_choices(struct fg_buffer *text, struct contents contents,
                        const struct sample_type *chosen)
{
    const char *separator = "";
    for (size_t i = 0; i < FG_COUNT(types); i++) {
        struct sample_type type;
        if (!find_type(contents, i, &type) || (chosen && type.kinds == chosen->kinds))
            continue;
        const char *word = selects(contents, type.name, type.kinds) ? type.name : type.event;
        if (selects(contents, word, type.kinds)) {
            fg_buffer_printf(text, "%s%s", separator, word);
            separator = ", ";
        }
    }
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
    uint32_t allocator;       /* that thread, in the reader's `thread_ids` */
};

struct thread {
    bool has_allocated;
    bool has_start; /* it started during the recording */
};

struct reader {
    struct fg_text_reader text;
    struct fg_jfr_event event;
    FG_ARRAY(struct sample) samples;
    struct fg_strings stacks; /* the bytes of arrays of frames */
    unsigned kinds;
    struct fg_buffer counted_event;
    struct fg_strings other_events;
    bool has_thread_dump;
    uint64_t lost;
    uint64_t shortest_period;

    size_t greatest_depth;
    bool is_deepest_truncated;

    struct fg_strings thread_ids;
    FG_ARRAY(struct thread) threads;
    uint64_t heaviest_later_allocation;
};

static bool is_binary_recording(struct fg_span bytes)
{
    static const char magic[] = "FLR";
    return bytes.length >= sizeof(magic) && memcmp(bytes.bytes, magic, sizeof(magic)) == 0;
}

static bool recognises(struct fg_head head)
{
    return is_binary_recording(head.bytes) || fg_jfr_has_event(head);
}

static uint32_t find_thread(struct reader *reader, struct fg_span tid)
{
    uint32_t index = fg_strings_intern(&reader->thread_ids, tid);
    if (index == reader->threads.count)
        FG_ARRAY_PUSH(&reader->threads, (struct thread){0});
    return index;
}

static void note_allocation(struct reader *reader, struct sample *sample, struct fg_span tid)
{
    sample->allocator = find_thread(reader, tid);
    struct thread *thread = &reader->threads.items[sample->allocator];
    sample->is_first_allocation = !thread->has_allocated;
    thread->has_allocated = true;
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
    struct fg_thread_text thread = fg_jfr_thread(event);
    sample.thread = fg_sink_thread(text->sink, &thread);

    /* The time or the bytes were spent even if the JVM failed to walk the stack. */
    if (event->depth == 0 && !event->has_ellipsis)
        fg_text_push(text, &(struct fg_frame_text){.symbol = fg_span_of("[unknown]")});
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
    if (fg_span_is(name, "jdk.ActiveSetting") && reader->counted_event.count == 0)
        fg_buffer_add(&reader->counted_event, counted_event_of(event));
    if (fg_span_is(name, "jdk.ThreadStart")) {
        uint32_t index = find_thread(reader, fg_jfr_started_thread_id(event));
        reader->threads.items[index].has_start = true;
    }
    reader->has_thread_dump |= fg_span_is(name, "jdk.ThreadDump");
    fg_strings_intern(&reader->other_events, name);
    return true;
}

static bool read_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    enum fg_jfr_step step = fg_jfr_parse_line(&reader->event, &reader->text, line);
    if (step == FG_JFR_OPENED)
        reader->event.keeps_frames = kind_of(&reader->event) != NO_KIND;
    return step == FG_JFR_CLOSED ? read_event(reader) : step != FG_JFR_FAILED;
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
    return sample->is_first_allocation && !reader->threads.items[sample->allocator].has_start &&
           reader->heaviest_later_allocation > 0 &&
           sample->amount / FIRST_ALLOCATION_FACTOR > reader->heaviest_later_allocation;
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

static void report_choice(const struct reader *reader, struct contents contents,
                          const struct sample_type *type)
{
    const struct fg_sink *sink = reader->text.sink;
    if (sink->options->sample_type || sink->options->mode)
        return;
    if (type->kinds == BIT(RUNNING) && contents.kinds & BIT(SLEEPING))
        fg_sink_log(sink,
                    "sleeping threads use no CPU time, so their samples are left out; --mode wall "
                    "keeps them");
    FG_AUTO_BUFFER struct fg_buffer others = {0};
    add_choices(&others, contents, type);
    if (others.count > 0)
        fg_sink_log(sink, "folded %s (%s); --sample-type can also be %s", type->name, type->event,
                    fg_buffer_text(&others));
}

static bool fail_choice(const struct reader *reader, struct contents contents)
{
    const struct fg_read_options *options = reader->text.sink->options;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    if (options->sample_type)
        fg_buffer_printf(&text, " of type '%s'", options->sample_type);
    if (options->mode)
        fg_buffer_printf(&text, " for --mode=%s", options->mode);
    fg_buffer_printf(&text, "; %s--sample-type can be ", options->mode ? "without --mode, " : "");
    add_choices(&text, contents, NULL);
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

    fg_buffer_add_text(why, reader->has_thread_dump
                                ? "; --input-format=jstack reads the dumps in jdk.ThreadDump"
                                : "; fg-formats(7) lists those that are");
}

static bool end_recording(struct reader *reader)
{
    struct fg_text_reader *text = &reader->text;
    struct contents contents = {reader->kinds};
    struct sample_type type;
    text->is_partial |= reader->event.open_brackets > 0;
    if (reader->kinds == 0) {
        explain_no_samples(reader);
        return fg_text_end_part(text);
    }
    if (reader->counted_event.count > 0)
        contents.counted = fg_buffer_text(&reader->counted_event);
    if (!choose_type(contents, text->sink->options, &type))
        return fail_choice(reader, contents);
    report_choice(reader, contents, &type);
    describe(reader, &type);
    return add_samples(reader, type.kinds) && fg_text_end_part(text);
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
                            .shortest_period = UINT64_MAX};
    bool is_done = fg_text_read_lines(&reader.text, read_line, &reader) && end_recording(&reader);
    fg_jfr_event_deinit(&reader.event);
    FG_ARRAY_FREE(&reader.samples);
    fg_strings_deinit(&reader.stacks);
    fg_buffer_deinit(&reader.counted_event);
    fg_strings_deinit(&reader.other_events);
    fg_strings_deinit(&reader.thread_ids);
    FG_ARRAY_FREE(&reader.threads);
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

/* Chooses a sample type, and gives its samples to the sink. Different samplers see the same time or
 * the same bytes, so only one type is folded. */
#include "fg/profile/modes.h"
#include "recording.h"

#define OTHER_EVENTS_SHOWN 4

/* A thread's first allocation sample is suspect if it is this many times as heavy as any other. */
#define FIRST_ALLOCATION_FACTOR 10

/* async-profiler writes at most this many samples of an idle thread as one event. */
#define BATCH_LIMIT 1000

/* Bounds the time and the memory that spreading the batches takes, however long the recording. */
#define SPREAD_FRAME_LIMIT 320000000

#define BIT FG_JFR_BIT

/* A profile that a recording can give. */
struct sample_type {
    const char *name; /* for --sample-type */
    const char *mode; /* or NULL */
    const char *unit;
    unsigned kinds;
    unsigned needs;    /* a kind that the recording must have for this row to apply; or 0 */
    const char *event; /* set by find_types */
};

/* In order of preference. A type's event is that of its first kind. */
static const struct sample_type known_types[] = {
    {"cpu", "cpu", "samples", BIT(FG_JFR_CPU_TIME)},
    {"cpu", "cpu", "samples", BIT(FG_JFR_STATELESS)},
    {"cpu", "cpu", "samples", BIT(FG_JFR_RUNNING)},
    {"wall", "wall", "samples", BIT(FG_JFR_WALL_SLEEPING) | BIT(FG_JFR_WALL_RUNNING)},
    {"wall", "wall", "samples", BIT(FG_JFR_SLEEPING) | BIT(FG_JFR_RUNNING), BIT(FG_JFR_SLEEPING)},
    {"cpu", "cpu", "samples", BIT(FG_JFR_WALL_RUNNING)},
    {"alloc", NULL, "bytes", BIT(FG_JFR_ALLOCATION)},
    {"alloc", NULL, "bytes", BIT(FG_JFR_NEW_TLAB) | BIT(FG_JFR_OUTSIDE_TLAB)},
    {"lock", "off-cpu", "ns", BIT(FG_JFR_MONITOR_ENTER)},
    {"native-lock", "off-cpu", "ns", BIT(FG_JFR_NATIVE_LOCK)},
    {"park", "off-cpu", "ns", BIT(FG_JFR_PARK)},
    {"wait", "off-cpu", "ns", BIT(FG_JFR_MONITOR_WAIT)},
    {"sleep", "off-cpu", "ns", BIT(FG_JFR_SLEEP)},
    /* One thread in native code is sampled at a time, whether it runs or waits. */
    {"native", NULL, "samples", BIT(FG_JFR_NATIVE)},
};

/* The types that a recording has. */
struct choices {
    struct sample_type types[FG_COUNT(known_types)];
    size_t count;
};

/* From JDK 17 on, jfr print omits the "..." of a truncated stack if it has skipped a hidden frame,
 * such as a lambda's, and async-profiler flags no stack as truncated. So a stack that is as deep as
 * the limit is complete only if it reaches the entry point of its thread. The limit is not stated,
 * but the deepest stacks show it: by jfr print's depth of 5, by a "...", or by ending in a method
 * in which no thread would start. */
static bool has_printed_depth(const struct fg_jfr_recording *recording)
{
    return !recording->is_binary && recording->greatest_depth == FG_JFR_PRINTED_DEPTH;
}

static bool is_truncated(const struct fg_jfr_recording *recording, struct fg_jfr_stack stack)
{
    bool is_limit_reached = recording->is_deepest_truncated || has_printed_depth(recording);
    return stack.is_truncated || (is_limit_reached && stack.may_be_truncated &&
                                  recording->text.frames.count == recording->greatest_depth);
}

/* The JVM weighs an allocation sample by all that its thread has allocated since the last. For the
 * first, that is since the thread started, which may be days before the recording did. */
static bool is_from_before_recording(const struct fg_jfr_recording *recording,
                                     const struct fg_jfr_sample *sample)
{
    return sample->is_first_allocation && recording->heaviest_later_allocation > 0 &&
           sample->amount / FIRST_ALLOCATION_FACTOR > recording->heaviest_later_allocation &&
           !recording->threads.items[sample->thread.id].has_started;
}

static void load_stack(struct fg_jfr_recording *recording, uint32_t stack)
{
    struct fg_span bytes = fg_strings_get(&recording->stacks, stack);
    recording->text.frames.count = bytes.length / sizeof(void *);
    FG_ARRAY_RESERVE(&recording->text.frames, recording->text.frames.count + 1);
    memcpy(recording->text.frames.items, bytes.bytes, bytes.length);
}

/* jfr print shows times to the millisecond. Both forms use that, so that they give the same windows
 * and the same duration. */
static uint64_t whole_milliseconds(uint64_t time)
{
    return time - time % FG_MILLISECOND;
}

static uint64_t count_parts(const struct fg_jfr_sample *sample)
{
    return sample->time_span > 0 ? FG_MIN(sample->amount, BATCH_LIMIT) : 1;
}

/* How many samples of a batch stay together when it is spread: one, unless that passes the limit.
 */
static uint64_t samples_per_part(const struct fg_jfr_recording *recording)
{
    uint64_t frames = 0;
    for (size_t i = 0; recording->text.sink->timeline && i < recording->samples.count; i++) {
        const struct fg_jfr_sample *sample = &recording->samples.items[i];
        size_t size = fg_strings_get(&recording->stacks, sample->stack.frames).length;
        /* A part takes memory even if its stack is shallow. */
        frames += (count_parts(sample) - 1) * FG_MAX(size / sizeof(void *), 32);
    }
    return frames / SPREAD_FRAME_LIMIT + 1;
}

/* A batch is spread over its time span, for --from, --to and --every. */
static bool add_batch(struct fg_jfr_recording *recording, struct fg_sink_sample added,
                      const struct fg_jfr_sample *sample, uint64_t per_part)
{
    uint64_t count = sample->amount;
    uint64_t parts = (count_parts(sample) + per_part - 1) / per_part;
    for (uint64_t i = 0; i < parts; i++) {
        added.observations = count / parts + (i < count % parts);
        added.weight = fg_weight_of(added.observations);
        fg_weight offset = i > 0 ? (fg_weight)sample->time_span * i / (parts - 1) : 0;
        added.time = whole_milliseconds(sample->time + (uint64_t)offset);
        if (!fg_sink_add(recording->text.sink, &added, recording->text.error))
            return false;
    }
    return true;
}

static fg_weight weight_of(const struct fg_jfr_recording *recording,
                           const struct fg_jfr_sample *sample)
{
    if (recording->text.sink->options->weighing == FG_WEIGH_SAMPLES &&
        !fg_jfr_is_batch(sample->kind))
        return fg_weight_of(sample->event_count);
    if (sample->kind != FG_JFR_CPU_TIME)
        return fg_weight_of(sample->amount);
    uint64_t period = sample->amount / sample->event_count;
    return fg_weight_of(period) / recording->shortest_period * sample->event_count;
}

/* The times of the samples that have been added. */
struct interval {
    uint64_t first;
    uint64_t last;
};

static bool add_sample(struct fg_jfr_recording *recording, const struct fg_jfr_sample *sample,
                       uint64_t per_part, struct interval *times)
{
    struct fg_text_reader *text = &recording->text;
    bool is_batch = fg_jfr_is_batch(sample->kind);
    struct fg_sink_sample added = {
        .thread = sample->thread.named,
        .frames = text->frames.items,
        .depth = text->frames.count,
        .weight = weight_of(recording, sample),
        .observations = is_batch ? sample->amount : sample->event_count,
        .has_time = sample->has_time,
        .time = whole_milliseconds(sample->time),
    };
    if (added.weight == 0)
        return true;
    if (sample->has_time) {
        times->first = FG_MIN(times->first, added.time);
        times->last = FG_MAX(times->last, whole_milliseconds(sample->time + sample->time_span));
    }
    if (is_batch && text->sink->timeline)
        return add_batch(recording, added, sample, per_part);
    return fg_sink_add(text->sink, &added, text->error);
}

static void report_truncation(const struct fg_jfr_recording *recording, uint64_t count,
                              uint64_t total)
{
    const char *limit = recording->is_binary
                            ? "the limit is the recorder's, which for the JVM is 64"
                            : "the limits are jfr print's --stack-depth and the recorder's own, "
                              "which for the JVM is 64";
    const char *remedy = "without -XX:FlightRecorderOptions:stackdepth=2048";
    if (recording->is_from_async_profiler) {
        limit = "the limit is async-profiler's,";
        remedy = "which its -j or jstackdepth sets";
    } else if (has_printed_depth(recording)) {
        limit = "jfr print shows 5 frames unless it is given --stack-depth 2048,";
        remedy = "so give fg-fold the .jfr file itself";
    }
    fg_sink_log(recording->text.sink, "%llu of %llu stacks are marked [truncated]; %s %s",
                (unsigned long long)count, (unsigned long long)total, limit, remedy);
}

static void report_early_allocations(const struct fg_jfr_recording *recording, size_t count,
                                     uint64_t bytes)
{
    FG_AUTO_BUFFER struct fg_buffer amount = {0};
    fg_add_grouped(&amount, bytes);
    fg_sink_log(recording->text.sink,
                "the first sample of %zu thread%s is left out, %s bytes in all: it counts from the "
                "thread's start, and no jdk.ThreadStart event puts that within the recording",
                count, count == 1 ? "" : "s", fg_buffer_text(&amount));
}

static bool add_samples(struct fg_jfr_recording *recording, unsigned kinds)
{
    struct fg_text_reader *text = &recording->text;
    bool uses_weights = text->sink->options->weighing == FG_WEIGH_PERIOD;
    struct interval times = {UINT64_MAX, 0};
    uint64_t per_part = samples_per_part(recording);
    uint64_t added = 0;
    uint64_t truncated = 0;
    size_t early = 0;
    uint64_t early_bytes = 0;
    for (size_t i = 0; i < recording->samples.count; i++) {
        const struct fg_jfr_sample *sample = &recording->samples.items[i];
        if (!(kinds & BIT(sample->kind)))
            continue;
        if (uses_weights && is_from_before_recording(recording, sample)) {
            early++;
            early_bytes += FG_MIN(sample->amount, UINT64_MAX - early_bytes);
            continue;
        }
        load_stack(recording, sample->stack.frames);
        if (is_truncated(recording, sample->stack)) {
            fg_text_push_truncated(text);
            truncated += sample->event_count;
        }
        if (!add_sample(recording, sample, per_part, &times))
            return fg_fail_at(text->error, "%s", text->sink->origin);
        added += sample->event_count;
    }
    /* The sink has seen only the first time of samples that were added up. */
    if (!text->sink->timeline && times.last > times.first)
        fg_set_duration_fact(&text->facts, times.last - times.first);
    if (per_part > 1 && kinds & (BIT(FG_JFR_WALL_SLEEPING) | BIT(FG_JFR_WALL_RUNNING)))
        fg_sink_log(text->sink,
                    "the recording is long, so the samples of idle threads are placed in time "
                    "%llu at once",
                    (unsigned long long)per_part);
    if (truncated > 0)
        report_truncation(recording, truncated, added);
    if (early > 0)
        report_early_allocations(recording, early, early_bytes);
    return true;
}

static void describe(struct fg_jfr_recording *recording, const struct sample_type *type)
{
    struct fg_facts *facts = &recording->text.facts;
    bool uses_weights = recording->text.sink->options->weighing == FG_WEIGH_PERIOD;
    fg_set_event_facts(facts, type->mode, type->event, uses_weights ? type->unit : "samples");
    if (type->kinds != BIT(FG_JFR_CPU_TIME))
        return;
    if (uses_weights)
        fg_facts_set_number(facts, "rate", fg_weight_of(FG_SECOND) / recording->shortest_period);
    if (recording->lost > 0)
        fg_facts_set_number(facts, "lost", fg_weight_of(recording->lost));
}

static void find_types(const struct fg_jfr_recording *recording, struct choices *choices)
{
    for (size_t i = 0; i < FG_COUNT(known_types); i++) {
        struct sample_type type = known_types[i];
        type.event = fg_jfr_event_name((enum fg_jfr_kind)__builtin_ctz(type.kinds));
        if (recording->counted_event.length > 0 &&
            (type.kinds == BIT(FG_JFR_STATELESS) || type.kinds == BIT(FG_JFR_RUNNING))) {
            type.name = recording->counted_event.bytes;
            type.event = type.name;
            type.mode = NULL;
        }
        if ((recording->kinds & type.kinds) && (recording->kinds & type.needs) == type.needs)
            choices->types[choices->count++] = type;
    }
}

/* The type that --sample-type and --mode select, or NULL. Either may be NULL. */
static const struct sample_type *choose_type(const struct choices *choices, const char *name,
                                             const char *mode)
{
    for (size_t i = 0; i < choices->count; i++) {
        const struct sample_type *type = &choices->types[i];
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
static void add_choices(struct fg_buffer *text, const struct choices *choices,
                        const struct sample_type *chosen)
{
    const char *separator = "";
    for (size_t i = 0; i < choices->count; i++) {
        const struct sample_type *type = &choices->types[i];
        const char *word =
            choose_type(choices, type->name, NULL) == type ? type->name : type->event;
        if (type != chosen && choose_type(choices, word, NULL) == type) {
            fg_buffer_printf(text, "%s%s", separator, word);
            separator = ", ";
        }
    }
}

static void report_choice(const struct fg_jfr_recording *recording, const struct choices *choices,
                          const struct sample_type *type)
{
    const struct fg_sink *sink = recording->text.sink;
    if (sink->options->sample_type || sink->options->mode)
        return;
    if (type->kinds == BIT(FG_JFR_RUNNING) && recording->kinds & BIT(FG_JFR_SLEEPING))
        fg_sink_log(sink,
                    "sleeping threads use no CPU time, so their samples are left out; --mode wall "
                    "keeps them");
    FG_AUTO_BUFFER struct fg_buffer others = {0};
    add_choices(&others, choices, type);
    if (others.count > 0)
        fg_sink_log(sink, "folded %s (%s); --sample-type can also be %s", type->name, type->event,
                    fg_buffer_text(&others));
}

static void explain_no_choice(const struct fg_jfr_recording *recording,
                              const struct choices *choices)
{
    const struct fg_read_options *options = recording->text.sink->options;
    struct fg_buffer *why = &recording->text.sink->why_empty;
    why->count = 0;
    fg_buffer_add_text(why, "no JFR samples");
    if (options->sample_type)
        fg_buffer_printf(why, " of type '%s'", options->sample_type);
    if (options->mode)
        fg_buffer_printf(why, " for --mode=%s", options->mode);
    fg_buffer_printf(why, "; %s--sample-type can be ", options->mode ? "without --mode, " : "");
    add_choices(why, choices, NULL);
}

static void explain_no_samples(const struct fg_jfr_recording *recording)
{
    struct fg_buffer *why = &recording->text.sink->why_empty;
    if (why->count > 0)
        return;
    if (fg_strings_count(&recording->other_events) == 0) {
        fg_buffer_add_text(why, "no whole JFR event with a weight; check the command that made it");
        return;
    }
    fg_buffer_add_text(why, "these JFR events are not read: ");
    fg_add_list(why, &recording->other_events, OTHER_EVENTS_SHOWN);
    uint32_t id;
    if (!fg_strings_find(&recording->other_events, fg_span_of("jdk.ThreadDump"), &id))
        fg_buffer_add_text(why, "; fg-formats(7) lists those that are");
    else if (recording->is_binary)
        fg_buffer_add_text(why, "; to read its thread dumps: jfr print --events jdk.ThreadDump "
                                "FILE | fg-fold --input-format=jstack");
    else
        fg_buffer_add_text(why, "; --input-format=jstack reads the dumps in jdk.ThreadDump");
}

bool fg_jfr_fold(struct fg_jfr_recording *recording)
{
    struct fg_text_reader *text = &recording->text;
    const struct fg_read_options *options = text->sink->options;
    if (recording->kinds == 0) {
        explain_no_samples(recording);
        return fg_text_end_part(text);
    }
    struct choices choices = {0};
    find_types(recording, &choices);
    const struct sample_type *type = choose_type(&choices, options->sample_type, options->mode);
    /* This fails only a lone input. One chunk file of many may well have no lock, say. */
    if (!type) {
        explain_no_choice(recording, &choices);
        bool is_partial = text->is_partial || fg_facts_get(&text->facts, "partial");
        return !is_partial || fg_text_end_part(text);
    }
    report_choice(recording, &choices, type);
    describe(recording, type);
    return add_samples(recording, type->kinds) && fg_text_end_part(text);
}

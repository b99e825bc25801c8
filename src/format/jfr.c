/* Java Flight Recorder's events, and async-profiler's, as `jfr print` gives them. The samples are
 * held to the end of the text. Only then is it known which kinds the recording has, what its
 * shortest sampling period is, and at what depth its stacks were cut. */
#include "java/jfr_types.h"

#define DEFAULT_STACK_DEPTH 5
#define UNREAD_NAMES_SHOWN 4

/* async-profiler writes at most this many samples of an idle thread as one event. */
#define BATCH_LIMIT 1000

/* See is_from_before_recording. */
#define FIRST_ALLOCATION_FACTOR 10

struct sample {
    uint64_t amount;
    uint64_t time;
    uint64_t time_span; /* from the first sample of a batch to the last */
    struct fg_named_thread thread;
    uint32_t stack;
    enum fg_jfr_kind kind;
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
    struct fg_strings unread_events;
    bool has_thread_dump;
    uint64_t lost;
    uint64_t shortest_period;

    size_t greatest_depth;
    bool is_deepest_cut;

    struct fg_strings thread_ids;
    FG_ARRAY(struct thread) threads;
    uint64_t heaviest_later_allocation;
};

static bool is_recording(struct fg_span bytes)
{
    static const char magic[] = "FLR";
    return bytes.length >= sizeof(magic) && memcmp(bytes.bytes, magic, sizeof(magic)) == 0;
}

static bool recognises(struct fg_head head)
{
    return is_recording(head.bytes) || fg_jfr_has_event(head);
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

static bool hold_sample(struct reader *reader, enum fg_jfr_kind kind)
{
    struct fg_jfr_event *event = &reader->event;
    struct fg_text_reader *text = &reader->text;
    struct sample sample = {
        .kind = kind, .has_ellipsis = event->has_ellipsis, .ends_at_entry = event->ends_at_entry};
    if (!fg_jfr_weigh(event, kind, &sample.amount))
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

    if (kind == FG_JFR_CPU_TIME)
        reader->shortest_period = FG_MIN(reader->shortest_period, sample.amount);
    else if (kind == FG_JFR_ALLOCATION)
        note_allocation(reader, &sample, thread.tid);
    reader->kinds |= FG_JFR_BIT(kind);
    FG_ARRAY_PUSH(&reader->samples, sample);
    return true;
}

static bool take_event(struct reader *reader)
{
    const struct fg_jfr_event *event = &reader->event;
    if (event->depth > reader->greatest_depth) {
        reader->greatest_depth = event->depth;
        reader->is_deepest_cut = false;
    }
    bool seems_cut = event->depth > DEFAULT_STACK_DEPTH && event->ends_in_callee;
    if (event->depth == reader->greatest_depth && (event->has_ellipsis || seems_cut))
        reader->is_deepest_cut = true;
    if (event->keeps_frames)
        return hold_sample(reader, fg_jfr_kind_of(event));

    struct fg_span name = fg_buffer_span(&event->name);
    uint64_t lost;
    if (fg_span_is(name, "jdk.CPUTimeSamplesLost") &&
        fg_jfr_amount(event, FG_JFR_LOST_SAMPLES, &lost))
        reader->lost += FG_MIN(lost, UINT64_MAX - reader->lost);
    if (fg_span_is(name, "jdk.ActiveSetting") && reader->counted_event.count == 0)
        fg_buffer_add(&reader->counted_event, fg_jfr_counted_event(event));
    if (fg_span_is(name, "jdk.ThreadStart")) {
        uint32_t index = find_thread(reader, fg_jfr_started_thread_id(event));
        reader->threads.items[index].has_start = true;
    }
    reader->has_thread_dump |= fg_span_is(name, "jdk.ThreadDump");
    fg_strings_intern(&reader->unread_events, name);
    return true;
}

static bool take_line(void *state, struct fg_span line)
{
    struct reader *reader = state;
    enum fg_jfr_step step = fg_jfr_parse_line(&reader->event, &reader->text, line);
    if (step == FG_JFR_OPENED)
        reader->event.keeps_frames = fg_jfr_kind_of(&reader->event) != FG_JFR_NO_KIND;
    return step == FG_JFR_CLOSED ? take_event(reader) : step != FG_JFR_FAILED;
}

/* From JDK 17 on, jfr print omits the "..." of a stack that it cuts if it has passed over a hidden
 * frame, such as a lambda's. So a stack that is as deep as the limit is whole only if it reaches
 * the start of its thread. The limit is not printed, but the deepest stacks show it: by their
 * depth of 5, by a "...", or by stopping in a method in which no thread would start. */
static bool is_truncated(const struct reader *reader, const struct sample *sample)
{
    bool is_limit_reached = reader->is_deepest_cut || reader->greatest_depth == DEFAULT_STACK_DEPTH;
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

/* A batch is spread over its time, for the options that divide time. */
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
    if (sample->kind == FG_JFR_WALL_SLEEPING || sample->kind == FG_JFR_WALL_RUNNING)
        return add_batch(reader, added, sample);
    if (text->sink->options->weighing == FG_WEIGH_SAMPLES)
        added.weight = FG_WEIGHT_ONE;
    else if (sample->kind == FG_JFR_CPU_TIME)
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
    fg_log(reader->text.sink->log, "%s: %zu of %zu stacks are marked [truncated]; %s",
           fg_input_name(reader->text.input), count, total, advice);
}

static void report_early_allocations(const struct reader *reader, size_t count, uint64_t bytes)
{
    FG_AUTO_BUFFER struct fg_buffer amount = {0};
    fg_add_grouped(&amount, bytes);
    fg_log(
        reader->text.sink->log,
        "%s: the first sample of %zu thread%s is left out, %s bytes in all: it counts from the "
        "thread's start, and no jdk.ThreadStart event in the text puts that within the recording",
        fg_input_name(reader->text.input), count, count == 1 ? "" : "s", fg_buffer_text(&amount));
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
        if (!(kinds & FG_JFR_BIT(sample->kind)))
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
            return fg_fail_at(text->error, "%s", fg_input_name(text->input));
        added++;
    }
    if (truncated > 0)
        report_truncation(reader, truncated, added);
    if (early > 0)
        report_early_allocations(reader, early, early_bytes);
    return true;
}

static void describe(struct reader *reader, const struct fg_jfr_type *type)
{
    struct fg_facts *facts = &reader->text.facts;
    bool uses_weights = reader->text.sink->options->weighing == FG_WEIGH_PERIOD;
    if (type->mode)
        fg_facts_set(facts, "mode", fg_span_of(type->mode));
    fg_facts_set(facts, "event", fg_span_of(type->event));
    fg_facts_set(facts, "unit", fg_span_of(uses_weights ? type->unit : "samples"));
    if (type->kinds != FG_JFR_BIT(FG_JFR_CPU_TIME))
        return;
    if (uses_weights)
        fg_facts_set_number(facts, "rate", fg_weight_of(FG_SECOND) / reader->shortest_period);
    if (reader->lost > 0)
        fg_facts_set_number(facts, "lost", fg_weight_of(reader->lost));
}

static void report_choice(const struct reader *reader, struct fg_jfr_contents contents,
                          const struct fg_jfr_type *type)
{
    const struct fg_sink *sink = reader->text.sink;
    if (sink->options->sample_type || sink->options->mode)
        return;
    if (type->kinds == FG_JFR_BIT(FG_JFR_RUNNING) && contents.kinds & FG_JFR_BIT(FG_JFR_SLEEPING))
        fg_log(sink->log,
               "%s: sleeping threads use no CPU time, so their samples are left out; --mode wall "
               "keeps them",
               sink->origin);
    FG_AUTO_BUFFER struct fg_buffer others = {0};
    fg_jfr_add_choices(&others, contents, type);
    if (others.count > 0)
        fg_log(sink->log, "%s: folded %s (%s); --sample-type can also be %s", sink->origin,
               type->name, type->event, fg_buffer_text(&others));
}

static bool fail_choice(const struct reader *reader, struct fg_jfr_contents contents)
{
    const struct fg_read_options *options = reader->text.sink->options;
    FG_AUTO_BUFFER struct fg_buffer text = {0};
    if (options->sample_type)
        fg_buffer_printf(&text, " of type '%s'", options->sample_type);
    if (options->mode)
        fg_buffer_printf(&text, " for --mode=%s", options->mode);
    fg_buffer_printf(&text, "; %s--sample-type can be ", options->mode ? "without --mode, " : "");
    fg_jfr_add_choices(&text, contents, NULL);
    return fg_fail(reader->text.error, "%s: no JFR samples%s", fg_input_name(reader->text.input),
                   fg_buffer_text(&text));
}

static void explain_no_samples(const struct reader *reader)
{
    struct fg_buffer *why = &reader->text.sink->why_empty;
    size_t count = fg_strings_count(&reader->unread_events);
    if (count == 0) {
        fg_buffer_add_text(why, "no whole JFR event with a weight; check the command that made it");
        return;
    }
    fg_buffer_add_text(why, "these JFR events are not read: ");
    for (uint32_t i = 0; i < FG_MIN(count, UNREAD_NAMES_SHOWN); i++)
        fg_buffer_printf(why, "%s%.*s", i > 0 ? ", " : "",
                         FG_SPAN_ARGUMENTS(fg_strings_get(&reader->unread_events, i)));
    if (count > UNREAD_NAMES_SHOWN)
        fg_buffer_printf(why, " and %zu more", count - UNREAD_NAMES_SHOWN);
    fg_buffer_add_text(why, reader->has_thread_dump
                                ? "; --input-format=jstack reads the dumps in jdk.ThreadDump"
                                : "; fg-formats(7) lists those that are");
}

static bool end_recording(struct reader *reader)
{
    struct fg_text_reader *text = &reader->text;
    struct fg_jfr_contents contents = {reader->kinds};
    struct fg_jfr_type type;
    text->is_cut |= reader->event.open_brackets > 0;
    if (reader->kinds == 0) {
        explain_no_samples(reader);
        return fg_text_end_part(text);
    }
    if (reader->counted_event.count > 0)
        contents.counted = fg_buffer_text(&reader->counted_event);
    if (!fg_jfr_choose(contents, text->sink->options, &type))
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
    if (is_recording(start))
        return fg_fail(error, "%s: this is a binary JFR recording; turn it into text first: %s",
                       fg_input_name(input), FG_JFR_COMMAND);

    struct reader reader = {.text = {.sink = sink, .input = input, .error = error},
                            .shortest_period = UINT64_MAX};
    bool is_done = fg_text_read_lines(&reader.text, take_line, &reader) && end_recording(&reader);
    fg_jfr_event_deinit(&reader.event);
    FG_ARRAY_FREE(&reader.samples);
    fg_strings_deinit(&reader.stacks);
    fg_buffer_deinit(&reader.counted_event);
    fg_strings_deinit(&reader.unread_events);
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

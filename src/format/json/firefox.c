/* Reads the JSON of the Firefox Profiler, which Firefox and samply write, and weighs its samples.
 *
 * Firefox, and samply on macOS and Windows, sample every thread by the wall clock. samply on Linux
 * samples only threads that run. Each sample may also have a CPU delta: the CPU time that its
 * thread used since the sample before. */
#include "firefox.h"

#include "detect.h"
#include "fg/base/number.h"

#define NEWEST_PROCESSED_VERSION 70

/* Before these, subprocesses were strings of JSON, and weights had another name and no type. */
#define OLDEST_GECKO_VERSION 5
#define OLDEST_PROCESSED_VERSION 29

/* A sample that comes late says nothing of most of the time before it. It takes at most this many
 * intervals of CPU time, which leaves room for an ordinary delay. */
#define INTERVALS_PER_SAMPLE 2

enum type {
    CPU,
    WALL,
    SAMPLES,
    JS_ALLOCATIONS,
    NATIVE_ALLOCATIONS,
    TYPE_COUNT,
};

static const struct {
    const char *name;
    enum fg_firefox_column stacks;
} types[TYPE_COUNT] = {
    [CPU] = {"cpu", FG_SAMPLE_STACK},
    [WALL] = {"wall", FG_SAMPLE_STACK},
    [SAMPLES] = {"samples", FG_SAMPLE_STACK},
    [JS_ALLOCATIONS] = {"js-allocations", FG_JS_ALLOCATION_STACK},
    [NATIVE_ALLOCATIONS] = {"native-allocations", FG_NATIVE_ALLOCATION_STACK},
};

struct reader {
    struct fg_samples samples;
    struct fg_firefox_profile profile;
    struct fg_firefox_stacks *stacks;
    const struct fg_firefox_process *root;

    struct fg_span weight_type; /* of the first thread that has samples */
    double cpu_scale;           /* from a CPU delta to nanoseconds; 0 if it counts cycles */
    bool has_type[TYPE_COUNT];
    bool samples_only_running;
    enum type type;
    bool counts_samples;

    uint32_t unknown_stack, unsampled_stack;
    size_t without_delta;
};

static void reader_deinit(struct reader *reader)
{
    fg_firefox_stacks_destroy(reader->stacks);
    fg_firefox_profile_deinit(&reader->profile);
    fg_samples_deinit(&reader->samples);
}

static bool recognises(struct fg_head head)
{
    FG_AUTO_JSON_KEYS struct fg_json_keys keys;
    fg_json_keys_init(&keys, head);
    return fg_json_keys_match(&keys, "",
                              "meta.preprocessedProfileVersion | meta.interval meta.processType | "
                              "meta.interval meta.stackwalk | shared.stackTable.frame | "
                              "threads[].stackTable.frame | threads[].samples.schema.stack");
}

static size_t count_rows(const struct fg_firefox_thread *thread, enum type type)
{
    return thread->columns[types[type].stacks].count;
}

/* With --per-cpu-threads, samply repeats every sample in a process that stands for the CPUs. */
static bool is_cpu_track(const struct reader *reader, const struct fg_firefox_thread *thread)
{
    return reader->root->is_from_samply && fg_span_is(thread->process_name, "CPU") &&
           fg_span_is(thread->pid, "0");
}

/* Since version 50, each time may be given from the one before. */
static void add_up_times(struct fg_firefox_thread *thread)
{
    struct fg_firefox_values *deltas = &thread->columns[FG_SAMPLE_TIME_DELTA];
    if (thread->columns[FG_SAMPLE_TIME].items)
        return;
    for (size_t i = 1; i < deltas->count; i++)
        deltas->items[i] += deltas->items[i - 1];
    thread->columns[FG_SAMPLE_TIME] = *deltas;
    *deltas = (struct fg_firefox_values){0};
}

/* Drops the samples that would be counted twice, or that cannot be added to the others. */
static void choose_threads(struct reader *reader)
{
    bool has_cpu_tracks = false;
    for (size_t i = 0; i < reader->profile.threads.count; i++) {
        struct fg_firefox_thread *thread = &reader->profile.threads.items[i];
        add_up_times(thread);
        if (count_rows(thread, SAMPLES) == 0)
            continue;
        if (!reader->weight_type.bytes)
            reader->weight_type = thread->weight_type;
        if (is_cpu_track(reader, thread))
            has_cpu_tracks = true;
        else if (!fg_span_equals(thread->weight_type, reader->weight_type))
            fg_sink_log(reader->samples.sink,
                        "left out the samples of \"%s\", which are in %s and not in %.64s",
                        thread->name.bytes, thread->weight_type.bytes, reader->weight_type.bytes);
        else
            continue;
        thread->columns[FG_SAMPLE_STACK].count = 0;
    }
    if (has_cpu_tracks)
        fg_sink_log(reader->samples.sink,
                    "left out the tracks of the CPUs, which repeat the samples of the threads");
}

/* Finds what the CPU deltas show. The first of a thread has no sample before it, and shows nothing.
 * samply takes the period of any event in a perf.data for nanoseconds, which shows if a thread
 * seems to use far more CPU time than has passed. */
static void find_types(struct reader *reader)
{
    const struct fg_firefox_process *root = reader->root;
    bool has_cycles = fg_span_is(root->cpu_unit, "variable CPU cycles");
    reader->cpu_scale = fg_span_is(root->cpu_unit, "ns")   ? 1
                        : fg_span_is(root->cpu_unit, "µs") ? FG_MICROSECOND
                                                           : 0;
    bool has_idle = false;
    double used = 0;
    double passed = 0;
    for (size_t i = 0; i < reader->profile.threads.count; i++) {
        const struct fg_firefox_thread *thread = &reader->profile.threads.items[i];
        for (enum type type = SAMPLES; type < TYPE_COUNT; type++)
            reader->has_type[type] |= count_rows(thread, type) > 0;
        for (size_t row = 1; row < count_rows(thread, SAMPLES); row++) {
            double delta = fg_firefox_value(thread, FG_SAMPLE_CPU_DELTA, (double)row);
            has_idle |= delta == 0;
            used += delta > 0 ? delta : 0;
            passed += fg_firefox_value(thread, FG_SAMPLE_TIME, (double)row) -
                      fg_firefox_value(thread, FG_SAMPLE_TIME, (double)row - 1);
        }
    }
    bool is_sampled = fg_span_is(reader->weight_type, "samples");
    bool is_time = reader->cpu_scale > 0 &&
                   used * reader->cpu_scale <= 1.25 * (passed + root->interval) * FG_MILLISECOND;
    reader->has_type[CPU] = is_sampled && used > 0 && (is_time || has_cycles);
    reader->samples_only_running = root->is_from_samply && is_sampled && !has_idle &&
                                   (fg_span_starts_with(root->system, "Linux") ||
                                    fg_span_starts_with(root->system, "Android"));
    /* Other tools convert profiles of any kind to this format, so this needs evidence. */
    reader->has_type[WALL] =
        fg_span_is(reader->weight_type, "tracing-ms") ||
        (is_sampled && (root->is_from_firefox || (has_idle && reader->has_type[CPU])));
}

static void add_choices(struct fg_buffer *text, const struct reader *reader, enum type chosen)
{
    for (enum type type = 0; type < TYPE_COUNT; type++) {
        /* Where there are wall-clock samples, "samples" is another name for them. */
        bool is_alias = type == SAMPLES && reader->has_type[WALL];
        if (reader->has_type[type] && type != chosen && !is_alias)
            fg_buffer_printf(text, "%s%s", text->count > 0 ? ", " : "", types[type].name);
    }
}

static bool choose_type(struct reader *reader, struct fg_error *error)
{
    const struct fg_sink *sink = reader->samples.sink;
    const char *wanted = sink->options->sample_type;
    reader->counts_samples = sink->options->weighing == FG_WEIGH_SAMPLES;
    /* --mode chooses too, unless the profile does not say what it measured. */
    if (!wanted && (reader->has_type[CPU] || reader->has_type[WALL]))
        wanted = sink->options->mode;
    enum type type = wanted || !reader->counts_samples ? CPU : WALL;
    while (type < TYPE_COUNT &&
           !(reader->has_type[type] && (!wanted || strcmp(wanted, types[type].name) == 0)))
        type++;

    FG_AUTO_BUFFER struct fg_buffer others = {0};
    add_choices(&others, reader, type);
    if (type == TYPE_COUNT)
        return fg_fail(error, "no samples of type '%s'; --sample-type can be %s", wanted,
                       fg_buffer_text(&others));
    if (!wanted && !reader->counts_samples && others.count > 0 &&
        (type != CPU || reader->has_type[WALL]))
        fg_sink_log(sink, "folded %s; --sample-type can also be %s", types[type].name,
                    fg_buffer_text(&others));
    reader->type = type;
    return true;
}

static bool weighs_time(const struct reader *reader)
{
    return !reader->counts_samples &&
           (reader->type == CPU
                ? reader->cpu_scale > 0
                : reader->type <= SAMPLES && fg_span_is(reader->weight_type, "tracing-ms"));
}

static void set_facts(struct reader *reader)
{
    struct fg_facts *facts = &reader->samples.facts;
    enum type type = reader->type;
    bool is_sampled = type <= SAMPLES && fg_span_is(reader->weight_type, "samples");
    bool counts_cycles = type == CPU && reader->cpu_scale == 0;
    if (type > SAMPLES)
        fg_set_event_facts(facts, NULL, types[type].name, NULL);
    else if (type == CPU || (reader->samples_only_running && reader->has_type[CPU]))
        fg_set_event_facts(facts, "cpu", counts_cycles ? "cycles" : "cpu-clock", NULL);
    else if (reader->has_type[WALL])
        fg_set_event_facts(facts, "wall", "wall-clock", NULL);

    if (weighs_time(reader))
        fg_set_event_facts(facts, NULL, NULL, "us");
    else if (reader->counts_samples || (is_sampled && type != CPU))
        fg_set_event_facts(facts, NULL, NULL, "samples");
    else
        fg_set_event_facts(facts, NULL, NULL, counts_cycles ? "events" : "bytes");
    if (is_sampled && fg_facts_get(facts, "mode") && reader->root->interval > 0)
        fg_facts_set_number(facts, "rate",
                            fg_nearest_weight(roundl(1e6L / reader->root->interval) / 1000));
}

static uint64_t nanoseconds_of(double milliseconds)
{
    long double scaled = (long double)milliseconds * FG_MILLISECOND;
    return scaled > 0 ? (uint64_t)llrintl(FG_MIN(scaled, 0x1p62L)) : 0;
}

/* `amount` is in nanoseconds if the weights are time. */
static fg_weight weight_of(const struct reader *reader, double amount)
{
    bool is_time = weighs_time(reader);
    amount = is_time ? round(amount) : amount;
    bool is_whole = amount < 0x1p53 && amount == floor(amount);
    fg_weight weight = is_whole ? fg_weight_of((uint64_t)amount) : fg_nearest_weight(amount);
    return is_time ? weight / FG_MICROSECOND : weight;
}

/* The CPU delta is the time since the sample before, in which the thread may have gone to sleep.
 * The stack is then not the one that used the time. A sleep shows in the stack's category, or in
 * that the thread used no time until the next sample. */
static void add_cpu_sample(struct reader *reader, const struct fg_firefox_thread *thread,
                           size_t row, struct fg_buffered_sample sample, bool is_idle)
{
    double scale = reader->cpu_scale > 0 ? reader->cpu_scale : 1;
    double interval = (double)nanoseconds_of(reader->root->interval);
    double used = fg_firefox_value(thread, FG_SAMPLE_CPU_DELTA, (double)row) * scale;
    if (row == 0)
        used = reader->samples_only_running ? interval : 0;
    reader->without_delta += isnan(used);
    if (!(used > 0))
        return;
    double sampled = used;
    if (is_idle || fg_firefox_value(thread, FG_SAMPLE_CPU_DELTA, (double)row + 1) == 0)
        sampled = 0;
    else if (reader->cpu_scale > 0 && interval > 0)
        sampled =
            fmin(used, INTERVALS_PER_SAMPLE * interval * (double)FG_MAX(sample.observations, 1));

    if (sampled < used && !reader->counts_samples) {
        struct fg_buffered_sample rest = sample;
        rest.weight = weight_of(reader, used - sampled);
        rest.stack = reader->unsampled_stack;
        rest.observations = 0;
        fg_samples_accumulate(&reader->samples, rest);
    }
    sample.weight =
        reader->counts_samples ? fg_weight_of(sample.observations) : weight_of(reader, sampled);
    if (sampled > 0)
        fg_samples_accumulate(&reader->samples, sample);
}

static bool add_row(struct reader *reader, const struct fg_firefox_thread *thread, size_t row,
                    struct fg_error *error)
{
    enum fg_firefox_column table = types[reader->type].stacks;
    double index = fg_firefox_value(thread, table, (double)row);
    const struct fg_firefox_stack *stack = fg_firefox_stacks_get(reader->stacks, index);
    if (!stack && !isnan(index))
        return fg_fail(error, "the stack of sample %zu is not in the table of stacks", row);
    double amount = thread->columns[table + FG_FIREFOX_WEIGHT].count > 0
                        ? fg_firefox_value(thread, table + FG_FIREFOX_WEIGHT, (double)row)
                        : 1;
    if (amount < 0 && reader->type == NATIVE_ALLOCATIONS)
        return true; /* memory was freed */
    if (amount < 0)
        return fg_fail(error, "a weight is negative, as in a comparison of two profiles; fold each "
                              "and use fg-diff");
    if (!(amount < 0x1p53))
        return fg_fail(error, "the weight of sample %zu is too large or not a number", row);

    /* Each process of Gecko counts from its own start. */
    double time = fg_firefox_value(thread, table + FG_FIREFOX_TIME, (double)row);
    if (isnan(time) && !isnan(index) && reader->samples.has_time)
        return fg_fail(error, "sample %zu has no time", row);
    time = isnan(time) ? 0 : time;
    double start = reader->profile.processes.items[thread->process].start_time;
    bool is_sampled = reader->type <= SAMPLES && fg_span_is(reader->weight_type, "samples");
    struct fg_buffered_sample sample = {
        .observations = is_sampled ? (uint64_t)amount : 1,
        .stack = stack ? stack->stack : reader->unknown_stack,
    };
    if (reader->samples.has_time)
        sample.start = sample.end = nanoseconds_of(start + time);

    if (reader->type == CPU) {
        add_cpu_sample(reader, thread, row, sample, stack && stack->is_idle);
        return true;
    }
    if (weighs_time(reader)) {
        sample.end += reader->samples.has_time ? nanoseconds_of(amount) : 0;
        amount *= FG_MILLISECOND;
    }
    sample.weight =
        reader->counts_samples ? fg_weight_of(sample.observations) : weight_of(reader, amount);
    fg_samples_accumulate(&reader->samples, sample);
    return true;
}

/* An id that was used before in the profile has a suffix: "123.1". */
static struct fg_span without_suffix(struct fg_span id)
{
    return fg_span_split(&id, '.');
}

static bool add_thread(struct reader *reader, const struct fg_firefox_thread *thread,
                       struct fg_error *error)
{
    if (count_rows(thread, reader->type) == 0)
        return true;
    if (!fg_firefox_stacks_use(reader->stacks, thread, error))
        return false;
    /* The main thread of every process of Firefox has one name. */
    bool is_main = fg_span_is(thread->name, "GeckoMain") && thread->process_name.length > 0;
    struct fg_thread_text text = {is_main ? thread->process_name : thread->name,
                                  without_suffix(thread->pid), without_suffix(thread->tid)};
    fg_samples_begin_thread(&reader->samples, &text);
    for (size_t row = 0; row < count_rows(thread, reader->type); row++)
        if (!add_row(reader, thread, row, error))
            return false;
    return true;
}

static bool check_version(const struct reader *reader, struct fg_error *error)
{
    double version = reader->root->processed_version;
    if (isnan(version) || (version == 0 && !(reader->root->gecko_version > 0)))
        return fg_fail(error, "not a profile of the Firefox Profiler: \"meta\" has no version");
    if (version > 0 ? version < OLDEST_PROCESSED_VERSION
                    : reader->root->gecko_version < OLDEST_GECKO_VERSION)
        return fg_fail(error,
                       "this version of the Firefox Profiler's format is too old to be read; "
                       "load it at https://profiler.firefox.com, and give fg-fold the "
                       "profile that the page downloads");
    if (version > NEWEST_PROCESSED_VERSION)
        fg_sink_log(reader->samples.sink,
                    "version %g of the Firefox Profiler's format is read as version %d", version,
                    NEWEST_PROCESSED_VERSION);
    return true;
}

static uint32_t push_mark(struct reader *reader, const char *mark)
{
    struct fg_frame_text text = {.symbol = fg_span_of(mark), .is_final = true};
    return fg_samples_push_frame(&reader->samples, FG_EMPTY_STACK,
                                 fg_frame_set_name(&reader->samples.sink->frames, &text));
}

static bool add_threads(struct reader *reader, struct fg_error *error)
{
    if (!check_version(reader, error))
        return false;
    choose_threads(reader);
    find_types(reader);
    if (!memchr(reader->has_type, true, sizeof(reader->has_type)))
        return true;
    static const char *const weight_types[] = {"samples", "tracing-ms", "bytes", NULL};
    if (reader->has_type[SAMPLES] &&
        !fg_span_matches_any(reader->weight_type, fg_span_is, weight_types))
        return fg_fail(error, "\"weightType\" is not one that the Firefox Profiler defines");
    if (!choose_type(reader, error))
        return false;

    /* A profile of a file's size has offsets in place of times. */
    reader->samples.has_time = !fg_span_is(reader->root->time_unit, "bytes");
    reader->unknown_stack = push_mark(reader, "[unknown]");
    reader->unsampled_stack = push_mark(reader, "[unsampled]");
    for (size_t i = 0; i < reader->profile.threads.count; i++)
        if (!add_thread(reader, &reader->profile.threads.items[i], error))
            return fg_fail_at(error, "thread %zu", i);
    set_facts(reader);
    if (reader->without_delta > 0)
        fg_sink_log(reader->samples.sink, "left out samples that have no CPU time recorded (%zu)",
                    reader->without_delta);
    fg_firefox_stacks_report(reader->stacks);
    return true;
}

static bool read_firefox(struct fg_sink *sink, struct fg_input *input, struct fg_error *error)
{
    FG_AUTO_JSON struct fg_json json;
    FG_CLEANUP(reader_deinit) struct reader reader = {.samples.sink = sink};
    fg_json_open(&json, input, sink->log, error);
    fg_firefox_read(&json, &reader.profile);
    if (!fg_json_finish(&json, false))
        return false;
    reader.root = &reader.profile.processes.items[0];
    reader.stacks = fg_firefox_stacks_create(&reader.profile, &reader.samples, json.parsed, error);
    if (!reader.stacks)
        return false;
    if (!add_threads(&reader, error))
        return fg_fail_at(error, "%s", sink->origin);
    fg_firefox_profile_deinit(&reader.profile);
    return fg_samples_finish(&reader.samples, json.parsed, error);
}

const struct fg_format fg_format_firefox = {
    .name = "firefox",
    .description = "Firefox Profiler JSON, as from Firefox or samply",
    .selectors = FG_SELECT_SAMPLE_TYPE,
    .recognises = recognises,
    .read = read_firefox,
};

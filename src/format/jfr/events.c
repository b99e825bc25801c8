/* The rules for events: which are samples, what each weighs, and how its frames are named. */
#include "recording.h"

static const char *const field_names[FG_JFR_NO_FIELD] = {
    [FG_JFR_START_TIME] = "startTime",
    [FG_JFR_SAMPLED_THREAD] = "sampledThread",
    [FG_JFR_EVENT_THREAD] = "eventThread",
    [FG_JFR_THREAD] = "thread",
    [FG_JFR_STATE] = "state",
    [FG_JFR_DURATION] = "duration",
    [FG_JFR_SAMPLING_PERIOD] = "samplingPeriod",
    [FG_JFR_SAMPLES] = "samples",
    [FG_JFR_TIME_SPAN] = "timeSpan",
    [FG_JFR_LOST_SAMPLES] = "lostSamples",
    [FG_JFR_WEIGHT] = "weight",
    [FG_JFR_TLAB_SIZE] = "tlabSize",
    [FG_JFR_ALLOCATION_SIZE] = "allocationSize",
    [FG_JFR_NAME] = "name",
    [FG_JFR_VALUE] = "value",
    [FG_JFR_STACK_TRACE] = "stackTrace",
    [FG_JFR_TRUNCATED] = "truncated",
    [FG_JFR_FRAMES] = "frames",
    [FG_JFR_METHOD] = "method",
    [FG_JFR_LINE_NUMBER] = "lineNumber",
    [FG_JFR_TYPE] = "type",
    [FG_JFR_DESCRIPTOR] = "descriptor",
    [FG_JFR_HIDDEN] = "hidden",
    [FG_JFR_JAVA_NAME] = "javaName",
    [FG_JFR_JAVA_THREAD_ID] = "javaThreadId",
    [FG_JFR_OS_NAME] = "osName",
    [FG_JFR_OS_THREAD_ID] = "osThreadId",
};

#define EXECUTION "jdk.ExecutionSample"
#define WALL_CLOCK "profiler.WallClockSample"

/* The first row that matches an event gives its kind. */
static const struct {
    const char *event;
    enum fg_jfr_field amount; /* with none, an event is one sample */
    const char *state;
} kind_rules[FG_JFR_KIND_COUNT] = {
    [FG_JFR_CPU_TIME] = {"jdk.CPUTimeSample", FG_JFR_SAMPLING_PERIOD},
    [FG_JFR_STATELESS] = {EXECUTION, FG_JFR_NO_FIELD, "STATE_DEFAULT"},
    [FG_JFR_SLEEPING] = {EXECUTION, FG_JFR_NO_FIELD, "STATE_SLEEPING"},
    [FG_JFR_RUNNING] = {EXECUTION, FG_JFR_NO_FIELD},
    [FG_JFR_WALL_SLEEPING] = {WALL_CLOCK, FG_JFR_SAMPLES, "STATE_SLEEPING"},
    [FG_JFR_WALL_RUNNING] = {WALL_CLOCK, FG_JFR_SAMPLES},
    [FG_JFR_ALLOCATION] = {"jdk.ObjectAllocationSample", FG_JFR_WEIGHT},
    /* The object that needs a new buffer stands for all that will be allocated in it. */
    [FG_JFR_NEW_TLAB] = {"jdk.ObjectAllocationInNewTLAB", FG_JFR_TLAB_SIZE},
    [FG_JFR_OUTSIDE_TLAB] = {"jdk.ObjectAllocationOutsideTLAB", FG_JFR_ALLOCATION_SIZE},
    [FG_JFR_MONITOR_ENTER] = {"jdk.JavaMonitorEnter", FG_JFR_DURATION},
    [FG_JFR_NATIVE_LOCK] = {"profiler.NativeLock", FG_JFR_DURATION},
    [FG_JFR_PARK] = {"jdk.ThreadPark", FG_JFR_DURATION},
    [FG_JFR_MONITOR_WAIT] = {"jdk.JavaMonitorWait", FG_JFR_DURATION},
    [FG_JFR_SLEEP] = {"jdk.ThreadSleep", FG_JFR_DURATION},
    [FG_JFR_NATIVE] = {"jdk.NativeMethodSample", FG_JFR_NO_FIELD},
    [FG_JFR_LOSS] = {"jdk.CPUTimeSamplesLost", FG_JFR_LOST_SAMPLES},
    [FG_JFR_SETTING] = {"jdk.ActiveSetting", FG_JFR_NO_FIELD},
    [FG_JFR_THREAD_START] = {"jdk.ThreadStart", FG_JFR_NO_FIELD},
};

void fg_jfr_recording_deinit(struct fg_jfr_recording *recording)
{
    FG_ARRAY_FREE(&recording->samples);
    fg_strings_deinit(&recording->sample_keys);
    FG_ARRAY_FREE(&recording->samples_by_key);
    fg_strings_deinit(&recording->stacks);
    fg_strings_deinit(&recording->thread_ids);
    FG_ARRAY_FREE(&recording->threads);
    fg_strings_deinit(&recording->other_events);
    fg_text_reader_deinit(&recording->text);
}

enum fg_jfr_field fg_jfr_field_named(struct fg_span name)
{
    enum fg_jfr_field field = 0;
    while (field < FG_JFR_NO_FIELD && !fg_span_is(name, field_names[field]))
        field++;
    return field;
}

unsigned fg_jfr_kinds_of(struct fg_span name)
{
    unsigned kinds = 0;
    for (enum fg_jfr_kind kind = 0; kind < FG_JFR_KIND_COUNT; kind++)
        if (fg_span_is(name, kind_rules[kind].event))
            kinds |= FG_JFR_BIT(kind);
    return kinds;
}

const char *fg_jfr_event_name(enum fg_jfr_kind kind)
{
    return kind_rules[kind].event;
}

enum fg_jfr_field fg_jfr_thread_field(unsigned kinds, bool has_sampled_thread)
{
    if (kinds == FG_JFR_BIT(FG_JFR_THREAD_START))
        return FG_JFR_THREAD;
    return has_sampled_thread ? FG_JFR_SAMPLED_THREAD : FG_JFR_EVENT_THREAD;
}

struct fg_jfr_thread fg_jfr_name_thread(struct fg_jfr_recording *recording,
                                        const struct fg_thread_text *text)
{
    uint32_t id = fg_strings_intern(&recording->thread_ids, text->tid);
    FG_ARRAY_EXTEND(&recording->threads, (size_t)id + 1);
    return (struct fg_jfr_thread){fg_sink_thread(recording->text.sink, text), id};
}

/* async-profiler writes a native function as a method, at line 0, of a class that is named after
 * its library or has no name. It gives the kernel's functions one argument, of class k. */
static enum fg_code code_of(struct fg_span method, struct fg_span arguments, struct fg_span line)
{
    if (!fg_span_is(line, "0"))
        return FG_CODE_JIT;
    bool has_no_class = fg_span_starts_with(method, ".");
    if (fg_span_is(arguments, "(k)") && has_no_class)
        return FG_CODE_KERNEL;
    bool is_native = has_no_class || fg_span_find(method, ".so.") || fg_span_find(method, ".so ") ||
                     fg_span_find(method, ".dylib.") || fg_span_find(method, "::");
    return is_native && fg_span_is(arguments, "()") ? FG_CODE_NATIVE : FG_CODE_JIT;
}

/* The library at the start of "libc.so.6.read", or an empty one. The name keeps it, so that it is
 * the same as in a profile that was folded without modules. */
static struct fg_span library_of(struct fg_span symbol)
{
    struct fg_span rest = symbol;
    struct fg_span function;
    if (!fg_text_cut(&rest, ".so.", &function) && !fg_text_cut(&rest, ".dylib.", &function))
        return fg_span_of("");
    for (rest = function; fg_span_is_digits(fg_span_split(&rest, '.')) && rest.length > 0;)
        function = rest;
    return fg_span_between(symbol.bytes, function.bytes - 1);
}

static const struct fg_named_frame *name_frame(struct fg_sink *sink, struct fg_frame_text frame)
{
    FG_AUTO_BUFFER struct fg_buffer joined = {0};
    struct fg_span function;
    if (frame.code != FG_CODE_JIT && fg_text_cut(&frame.symbol, " (deleted)", &function)) {
        fg_buffer_add(&joined, frame.symbol);
        fg_buffer_add(&joined, function);
        frame.symbol = fg_buffer_span(&joined);
    }
    if (frame.code == FG_CODE_NATIVE && sink->options->shows_modules)
        frame.module = library_of(frame.symbol);
    if (fg_span_is(frame.symbol, ".unknown"))
        frame.symbol = fg_span_of("[unknown]");
    else if (frame.symbol.length > 1)
        fg_text_skip(&frame.symbol, ".");
    return fg_frame_set_name(&sink->frames, &frame);
}

/* The JVM calls these itself, to start a recording and to load the main class. In a small program
 * the deepest stack is often one of theirs. */
static bool is_called_by_jvm(struct fg_span method)
{
    static const char *const methods[] = {
        "jdk.jfr.internal.dcmd.AbstractDCmd.execute",
        "jdk.jfr.internal.dcmd.DCmdStart.execute",
        "sun.launcher.LauncherHelper.checkAndLoadMain",
    };
    return FG_IS_ANY(method, methods);
}

struct fg_jfr_frame fg_jfr_name_frame(struct fg_jfr_recording *recording, struct fg_span method,
                                      struct fg_span arguments, struct fg_span line)
{
    struct fg_sink *sink = recording->text.sink;
    struct fg_frame_text text = {.symbol = method, .code = code_of(method, arguments, line)};
    if (sink->options->shows_source && !fg_span_is(line, "0"))
        text.source = line;
    bool is_entry = fg_java_is_entry(method) || is_called_by_jvm(method);
    return (struct fg_jfr_frame){
        .named = name_frame(sink, text),
        .is_entry = is_entry,
        .is_callee = text.code == FG_CODE_JIT && !is_entry && !fg_span_ends_with(method, ".run"),
    };
}

void fg_jfr_push(struct fg_jfr_recording *recording, struct fg_jfr_stack_end *end,
                 struct fg_jfr_frame frame)
{
    end->depth++;
    end->outermost = frame;
    /* One frame too many is enough for the stack to be refused. */
    if (recording->text.frames.count <= FG_DEPTH_LIMIT)
        FG_ARRAY_PUSH(&recording->text.frames, frame.named);
}

static void note_depth(struct fg_jfr_recording *recording, const struct fg_jfr_stack_end *end)
{
    if (end->depth > recording->greatest_depth) {
        recording->greatest_depth = end->depth;
        recording->is_deepest_truncated = false;
    }
    bool seems_truncated =
        !end->is_complete && end->depth > FG_JFR_PRINTED_DEPTH && end->outermost.is_callee;
    if (end->depth == recording->greatest_depth && (end->is_truncated || seems_truncated))
        recording->is_deepest_truncated = true;
}

struct fg_jfr_stack fg_jfr_end_stack(struct fg_jfr_recording *recording,
                                     const struct fg_jfr_stack_end *end)
{
    struct fg_text_reader *text = &recording->text;
    note_depth(recording, end);
    /* The time or the bytes were spent even if the JVM failed to walk the stack. */
    if (end->depth == 0 && !end->is_truncated)
        fg_text_push(text, (struct fg_frame_text){.symbol = fg_span_of("[unknown]")});
    struct fg_span frames = {text->frames.count > 0 ? (const char *)text->frames.items : "",
                             text->frames.count * sizeof(void *)};
    text->frames.count = 0;
    return (struct fg_jfr_stack){
        .frames = fg_strings_intern(&recording->stacks, frames),
        .is_truncated = end->is_truncated,
        .may_be_truncated = !end->is_complete && !end->outermost.is_entry,
    };
}

/* Every name has a row with no state, which is its last. */
static enum fg_jfr_kind kind_of(const struct fg_jfr_event *event)
{
    enum fg_jfr_kind kind = (enum fg_jfr_kind)__builtin_ctz(event->kinds);
    while (kind_rules[kind].state && !fg_span_is(event->state, kind_rules[kind].state))
        kind++;
    return kind;
}

/* What an event of that kind stands for: samples, nanoseconds or bytes. */
static bool weigh(const struct fg_jfr_event *event, enum fg_jfr_kind kind, uint64_t *amount)
{
    enum fg_jfr_field field = kind_rules[kind].amount;
    *amount = field == FG_JFR_NO_FIELD;
    /* A duration of zero is not printed. */
    if (field == FG_JFR_NO_FIELD || (field == FG_JFR_DURATION && !event->amounts[field].is_present))
        return true;
    /* As async-profiler's own converter reads it. */
    if (kind == FG_JFR_NEW_TLAB && event->amounts[field].is_known &&
        event->amounts[field].number == 0)
        field = FG_JFR_ALLOCATION_SIZE;
    *amount = event->amounts[field].number;
    return event->amounts[field].is_known && (kind != FG_JFR_CPU_TIME || *amount > 0);
}

/* The setting "event" says what async-profiler sampled, which may not be time. */
static void note_setting(struct fg_jfr_recording *recording, const struct fg_jfr_event *setting)
{
    static const char *const clocks[] = {"cpu",       "itimer",     "ctimer", "wall",
                                         "cpu-clock", "task-clock", "cycles", "cpu-cycles"};
    if (recording->counted_event.length == 0 && fg_span_is(setting->name, "event") &&
        !FG_IS_ANY(setting->value, clocks))
        recording->counted_event = fg_text_copy(&recording->text, setting->value);
}

/* Marks `sample`, which is about to be kept, if it is the earliest of its thread so far. The events
 * of a binary file are not in order. */
static void note_allocation(struct fg_jfr_recording *recording, struct fg_jfr_sample *sample)
{
    struct fg_jfr_thread_history *thread = &recording->threads.items[sample->thread.id];
    struct fg_jfr_sample *later = sample;
    if (!thread->has_allocated) {
        later = NULL;
    } else if (sample->time < recording->samples.items[thread->first_allocation].time) {
        later = &recording->samples.items[thread->first_allocation];
    }
    if (later != sample) {
        sample->is_first_allocation = thread->has_allocated = true;
        thread->first_allocation = recording->samples.count;
    }
    if (later) {
        later->is_first_allocation = false;
        recording->heaviest_later_allocation =
            FG_MAX(recording->heaviest_later_allocation, later->amount);
    }
}

/* The index of what `sample` shares with those that it may be added to. */
static uint32_t key_of(struct fg_jfr_recording *recording, const struct fg_jfr_sample *sample)
{
    /* A CPU-time sample's weight is rounded, and samples that weigh nothing are not counted. */
    uint64_t amount = sample->kind == FG_JFR_CPU_TIME ? sample->amount : sample->amount > 0;
    const bool flags[] = {sample->thread.named.is_shown, sample->stack.is_truncated,
                          sample->stack.may_be_truncated, sample->has_time};
    uint64_t key[] = {amount, (uint64_t)sample->stack.frames << 32 | sample->thread.named.name,
                      sample->kind};
    for (size_t i = 0; i < FG_COUNT(flags); i++)
        key[2] = key[2] << 1 | flags[i];
    return fg_strings_intern(&recording->sample_keys,
                             (struct fg_span){(const char *)key, sizeof(key)});
}

static bool merge(struct fg_jfr_sample *sum, const struct fg_jfr_sample *sample)
{
    if (sum->is_first_allocation || sample->is_first_allocation ||
        sample->amount > UINT64_MAX - sum->amount)
        return false;
    uint64_t last = FG_MAX(sum->time + sum->time_span, sample->time + sample->time_span);
    sum->amount += sample->amount;
    sum->event_count++;
    sum->time = FG_MIN(sum->time, sample->time);
    sum->time_span = last - sum->time;
    return true;
}

static void keep_sample(struct fg_jfr_recording *recording, const struct fg_jfr_sample *sample)
{
    uint32_t key = key_of(recording, sample);
    size_t depth = fg_strings_get(&recording->stacks, sample->stack.frames).length / sizeof(void *);
    if (key == recording->samples_by_key.count) {
        FG_ARRAY_EXTEND(&recording->samples_by_key, (size_t)key + 1);
        recording->frame_count += depth;
    } else if (fg_jfr_keeps_times(recording)) {
        recording->repeated_frame_count += depth;
    } else if (merge(&recording->samples.items[recording->samples_by_key.items[key]], sample)) {
        return;
    }
    recording->samples_by_key.items[key] = recording->samples.count;
    FG_ARRAY_PUSH(&recording->samples, *sample);
}

static bool add_sample(struct fg_jfr_recording *recording, const struct fg_jfr_event *event,
                       enum fg_jfr_kind kind)
{
    struct fg_jfr_sample sample = {
        .event_count = 1,
        .time = event->has_time ? event->time : 0,
        .sequence = recording->samples.count,
        .thread = event->thread,
        .stack = event->stack,
        .kind = kind,
        .has_time = event->has_time,
    };
    if (!weigh(event, kind, &sample.amount))
        return false;
    if (fg_jfr_is_batch(kind) && sample.amount > 1 && event->amounts[FG_JFR_TIME_SPAN].is_known)
        sample.time_span =
            FG_MIN(event->amounts[FG_JFR_TIME_SPAN].number, UINT64_MAX - sample.time);
    if (kind == FG_JFR_ALLOCATION)
        note_allocation(recording, &sample);
    if (kind == FG_JFR_CPU_TIME &&
        (recording->shortest_period == 0 || sample.amount < recording->shortest_period))
        recording->shortest_period = sample.amount;
    recording->kinds |= FG_JFR_BIT(kind);
    keep_sample(recording, &sample);
    return true;
}

bool fg_jfr_add_event(struct fg_jfr_recording *recording, const struct fg_jfr_event *event)
{
    enum fg_jfr_kind kind = kind_of(event);
    if (FG_JFR_BIT(kind) & FG_JFR_SAMPLE_KINDS)
        return add_sample(recording, event, kind);
    uint64_t lost;
    if (kind == FG_JFR_SETTING)
        note_setting(recording, event);
    else if (kind == FG_JFR_THREAD_START)
        recording->threads.items[event->thread.id].has_started = true;
    else if (weigh(event, kind, &lost))
        recording->lost += FG_MIN(lost, UINT64_MAX - recording->lost);
    return true;
}

static uint64_t end_of(const struct fg_jfr_sample *sample)
{
    return sample->time + (kind_rules[sample->kind].amount == FG_JFR_DURATION ? sample->amount : 0);
}

static int compare_ends(const void *left, const void *right)
{
    const struct fg_jfr_sample *a = left;
    const struct fg_jfr_sample *b = right;
    return end_of(a) != end_of(b) ? FG_COMPARE(end_of(a), end_of(b))
                                  : FG_COMPARE(a->sequence, b->sequence);
}

void fg_jfr_sort_samples(struct fg_jfr_recording *recording)
{
    FG_ARRAY_SORT(&recording->samples, compare_ends);
}

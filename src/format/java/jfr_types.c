#include "jfr_types.h"

#define EXECUTION "jdk.ExecutionSample"
#define WALL_CLOCK "profiler.WallClockSample"

/* The first row that matches an event gives its kind. */
static const struct {
    const char *event;
    enum fg_jfr_field amount; /* with none, an event is one sample */
    const char *state;
} kinds[FG_JFR_NO_KIND] = {
    [FG_JFR_CPU_TIME] = {"jdk.CPUTimeSample", FG_JFR_SAMPLING_PERIOD},
    [FG_JFR_STATELESS] = {EXECUTION, FG_JFR_NO_FIELD, "\"STATE_DEFAULT\""},
    [FG_JFR_SLEEPING] = {EXECUTION, FG_JFR_NO_FIELD, "\"STATE_SLEEPING\""},
    [FG_JFR_RUNNING] = {EXECUTION, FG_JFR_NO_FIELD},
    [FG_JFR_WALL_SLEEPING] = {WALL_CLOCK, FG_JFR_SAMPLES, "\"STATE_SLEEPING\""},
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
};

#define OF(kind) FG_JFR_BIT(FG_JFR_##kind)

/* In order of preference. A type's event is that of its first kind. */
static const struct fg_jfr_type types[] = {
    {"cpu", NULL, "cpu", "samples", OF(CPU_TIME)},
    {"cpu", NULL, "cpu", "samples", OF(STATELESS)},
    {"cpu", NULL, "cpu", "samples", OF(RUNNING)},
    {"wall", NULL, "wall", "samples", OF(WALL_SLEEPING) | OF(WALL_RUNNING)},
    {"wall", NULL, "wall", "samples", OF(SLEEPING) | OF(RUNNING), OF(SLEEPING)},
    {"cpu", NULL, "cpu", "samples", OF(WALL_RUNNING)},
    {"alloc", NULL, NULL, "bytes", OF(ALLOCATION)},
    {"alloc", NULL, NULL, "bytes", OF(NEW_TLAB) | OF(OUTSIDE_TLAB)},
    {"lock", NULL, "off-cpu", "ns", OF(MONITOR_ENTER)},
    {"native-lock", NULL, "off-cpu", "ns", OF(NATIVE_LOCK)},
    {"park", NULL, "off-cpu", "ns", OF(PARK)},
    {"wait", NULL, "off-cpu", "ns", OF(MONITOR_WAIT)},
    {"sleep", NULL, "off-cpu", "ns", OF(SLEEP)},
    /* One thread in native code is sampled at a time, whether it runs or waits. */
    {"native", NULL, NULL, "samples", OF(NATIVE)},
};

enum fg_jfr_kind fg_jfr_kind_of(const struct fg_jfr_event *event)
{
    struct fg_span state = fg_jfr_field(event, FG_JFR_STATE);
    enum fg_jfr_kind kind = 0;
    while (kind < FG_JFR_NO_KIND && !(fg_span_is(fg_buffer_span(&event->name), kinds[kind].event) &&
                                      (!kinds[kind].state || fg_span_is(state, kinds[kind].state))))
        kind++;
    return kind;
}

bool fg_jfr_weigh(const struct fg_jfr_event *event, enum fg_jfr_kind kind, uint64_t *amount)
{
    enum fg_jfr_field field = kinds[kind].amount;
    *amount = field == FG_JFR_NO_FIELD;
    /* A duration of zero is not printed. */
    if (field == FG_JFR_NO_FIELD ||
        (field == FG_JFR_DURATION && fg_jfr_field(event, field).length == 0))
        return true;
    if (!fg_jfr_amount(event, field, amount))
        return false;
    /* As async-profiler's own converter reads it. */
    if (kind == FG_JFR_NEW_TLAB && *amount == 0)
        return fg_jfr_amount(event, FG_JFR_ALLOCATION_SIZE, amount);
    return kind != FG_JFR_CPU_TIME || *amount > 0;
}

struct fg_span fg_jfr_counted_event(const struct fg_jfr_event *setting)
{
    static const char *const clocks[] = {"cpu",       "itimer",     "ctimer", "wall",
                                         "cpu-clock", "task-clock", "cycles", "cpu-cycles"};
    struct fg_span value = fg_jfr_field(setting, FG_JFR_VALUE);
    if (!fg_span_is(fg_jfr_field(setting, FG_JFR_NAME), "\"event\"") ||
        !fg_text_skip(&value, "\"") || !fg_text_cut(&value, "\"", NULL))
        return fg_span_of("");
    for (size_t i = 0; i < FG_COUNT(clocks); i++)
        if (fg_span_is(value, clocks[i]))
            return fg_span_of("");
    return value;
}

/* Gives row `index` as it applies to this recording, and returns whether the recording has it. */
static bool find_type(struct fg_jfr_contents contents, size_t index, struct fg_jfr_type *type)
{
    *type = types[index];
    type->event = kinds[__builtin_ctz(type->kinds)].event;
    if (contents.counted && (type->kinds == OF(STATELESS) || type->kinds == OF(RUNNING))) {
        type->name = contents.counted;
        type->event = contents.counted;
        type->mode = NULL;
    }
    return (contents.kinds & type->kinds) && (contents.kinds & type->needs) == type->needs;
}

static bool is_wanted(const struct fg_jfr_type *type, const struct fg_read_options *options)
{
    const char *name = options->sample_type;
    if (name && strcmp(name, type->name) != 0 && strcmp(name, type->event) != 0)
        return false;
    return !options->mode || (type->mode ? strcmp(options->mode, type->mode) == 0 : name != NULL);
}

bool fg_jfr_choose(struct fg_jfr_contents contents, const struct fg_read_options *options,
                   struct fg_jfr_type *chosen)
{
    for (size_t i = 0; i < FG_COUNT(types); i++)
        if (find_type(contents, i, chosen) && is_wanted(chosen, options))
            return true;
    return false;
}

static bool selects(struct fg_jfr_contents contents, const char *word, unsigned type_kinds)
{
    struct fg_jfr_type type;
    return fg_jfr_choose(contents, &(struct fg_read_options){.sample_type = word}, &type) &&
           type.kinds == type_kinds;
}

void fg_jfr_add_choices(struct fg_buffer *text, struct fg_jfr_contents contents,
                        const struct fg_jfr_type *chosen)
{
    const char *separator = "";
    for (size_t i = 0; i < FG_COUNT(types); i++) {
        struct fg_jfr_type type;
        if (!find_type(contents, i, &type) || (chosen && type.kinds == chosen->kinds))
            continue;
        const char *word = selects(contents, type.name, type.kinds) ? type.name : type.event;
        if (selects(contents, word, type.kinds)) {
            fg_buffer_printf(text, "%s%s", separator, word);
            separator = ", ";
        }
    }
}

/* What a recording of Java Flight Recorder or async-profiler means, in whichever form it is read.
 * text.c and binary.c give it events, events.c keeps their samples, and types.c folds one type.
 *
 * Samples are kept to the end of the input. Only then is it known which kinds the recording has,
 * what its shortest sampling period is, and at what depth its stacks were truncated. */
#ifndef FG_FORMAT_JFR_RECORDING_H
#define FG_FORMAT_JFR_RECORDING_H

#include "fg/reader/java.h"
#include "fg/reader/text.h"

/* The frames that jfr print shows without --stack-depth. */
#define FG_JFR_PRINTED_DEPTH 5

/* The fields that are read, of events and of the objects that they refer to. */
enum fg_jfr_field {
    /* Counts, sizes in bytes and durations in nanoseconds. */
    FG_JFR_DURATION,
    FG_JFR_SAMPLING_PERIOD,
    FG_JFR_SAMPLES,
    FG_JFR_TIME_SPAN,
    FG_JFR_LOST_SAMPLES,
    FG_JFR_WEIGHT,
    FG_JFR_TLAB_SIZE,
    FG_JFR_ALLOCATION_SIZE,
    FG_JFR_AMOUNT_COUNT,

    FG_JFR_START_TIME = FG_JFR_AMOUNT_COUNT,
    FG_JFR_SAMPLED_THREAD,
    FG_JFR_EVENT_THREAD,
    FG_JFR_THREAD,
    FG_JFR_STATE,
    FG_JFR_NAME,
    FG_JFR_VALUE,

    /* jfr print shows these without their names. */
    FG_JFR_STACK_TRACE,
    FG_JFR_TRUNCATED,
    FG_JFR_FRAMES,
    FG_JFR_METHOD,
    FG_JFR_LINE_NUMBER,
    FG_JFR_TYPE,
    FG_JFR_DESCRIPTOR,
    FG_JFR_HIDDEN,
    FG_JFR_JAVA_NAME,
    FG_JFR_JAVA_THREAD_ID,
    FG_JFR_OS_NAME,
    FG_JFR_OS_THREAD_ID,
    FG_JFR_NO_FIELD,
};

enum fg_jfr_kind {
    FG_JFR_CPU_TIME,
    FG_JFR_STATELESS, /* by async-profiler's CPU sampler, from its version 3 on */
    FG_JFR_SLEEPING,
    FG_JFR_RUNNING,
    FG_JFR_WALL_SLEEPING,
    FG_JFR_WALL_RUNNING,
    FG_JFR_ALLOCATION,
    FG_JFR_NEW_TLAB,
    FG_JFR_OUTSIDE_TLAB,
    FG_JFR_MONITOR_ENTER,
    FG_JFR_NATIVE_LOCK,
    FG_JFR_PARK,
    FG_JFR_MONITOR_WAIT,
    FG_JFR_SLEEP,
    FG_JFR_NATIVE,

    /* These are not samples, but say something about them. */
    FG_JFR_LOSS,
    FG_JFR_SETTING,
    FG_JFR_THREAD_START,
    FG_JFR_KIND_COUNT,
};

#define FG_JFR_BIT(kind) (1U << (kind))
#define FG_JFR_SAMPLE_KINDS (FG_JFR_BIT(FG_JFR_LOSS) - 1)

struct fg_jfr_frame {
    const struct fg_named_frame *named;
    bool is_entry;  /* threads start in it */
    bool is_callee; /* it is a Java method in which threads almost never start */
};

struct fg_jfr_stack {
    uint32_t frames; /* in the recording's `stacks` */
    bool is_truncated;
    bool may_be_truncated; /* nothing says that it is, but its depth may show it */
};

struct fg_jfr_thread {
    struct fg_named_thread named;
    uint32_t id; /* in the recording's `threads` */
};

struct fg_jfr_amount {
    uint64_t number;
    bool is_present;
    bool is_known; /* present, and a number from 0 to 2^64-1 */
};

/* An event that has some kind. */
struct fg_jfr_event {
    unsigned kinds; /* as fg_jfr_kinds_of gives them */
    struct fg_jfr_amount amounts[FG_JFR_AMOUNT_COUNT];
    struct fg_span state;
    struct fg_span name; /* of a setting */
    struct fg_span value;
    struct fg_jfr_thread thread;
    struct fg_jfr_stack stack;
    bool has_time;
    uint64_t time;
};

/* One event or, if the options have no use for their times, all that are alike. */
struct fg_jfr_sample {
    uint64_t amount;
    uint64_t event_count;
    uint64_t time;
    uint64_t time_span; /* from its first sample to its last */
    size_t sequence;
    struct fg_jfr_thread thread;
    struct fg_jfr_stack stack;
    enum fg_jfr_kind kind;
    bool has_time;
    bool is_first_allocation; /* of its thread */
};

struct fg_jfr_thread_history {
    bool has_started; /* during the recording */
    bool has_allocated;
    size_t first_allocation; /* in the recording's `samples` */
};

/* Starts zeroed but for the first three members of `text`. */
struct fg_jfr_recording {
    struct fg_text_reader text;
    bool is_binary;
    bool is_from_async_profiler; /* known only of a binary file */

    FG_ARRAY(struct fg_jfr_sample) samples;
    struct fg_strings sample_keys; /* what alike events have in common */
    FG_ARRAY(size_t) samples_by_key;
    unsigned kinds;

    /* Since binary.c last zeroed them: in the stacks of new keys, and of other samples kept. */
    uint64_t frame_count;
    uint64_t repeated_frame_count;

    struct fg_strings stacks; /* the bytes of arrays of named frames */
    size_t greatest_depth;
    bool is_deepest_truncated;

    struct fg_strings thread_ids;
    FG_ARRAY(struct fg_jfr_thread_history) threads;
    uint64_t heaviest_later_allocation;

    struct fg_span counted_event;   /* what async-profiler sampled in place of CPU time */
    struct fg_strings other_events; /* the names of those that are not samples */
    uint64_t lost;
    uint64_t shortest_period; /* 0 before the first CPU-time sample */
};

/* events.c */

void fg_jfr_recording_deinit(struct fg_jfr_recording *recording);

enum fg_jfr_field fg_jfr_field_named(struct fg_span name);

/* The kinds that an event of this name may have, as bits; none if it is not read. */
unsigned fg_jfr_kinds_of(struct fg_span name);
const char *fg_jfr_event_name(enum fg_jfr_kind kind);

/* The field that refers to the thread of an event of those kinds. */
enum fg_jfr_field fg_jfr_thread_field(unsigned kinds, bool has_sampled_thread);

struct fg_jfr_thread fg_jfr_name_thread(struct fg_jfr_recording *recording,
                                        const struct fg_thread_text *text);

/* From "Kiln.fire", "(int)" and "30". The line may be empty. */
struct fg_jfr_frame fg_jfr_name_frame(struct fg_jfr_recording *recording, struct fg_span method,
                                      struct fg_span arguments, struct fg_span line);

/* How a stack ends. */
struct fg_jfr_stack_end {
    size_t depth;
    struct fg_jfr_frame outermost; /* zeroed if it is not known */
    bool is_truncated;
    bool is_complete; /* certainly so */
};

/* Adds a caller to the current stack. */
void fg_jfr_push(struct fg_jfr_recording *recording, struct fg_jfr_stack_end *end,
                 struct fg_jfr_frame frame);

/* Keeps the current stack, and empties it. */
struct fg_jfr_stack fg_jfr_end_stack(struct fg_jfr_recording *recording,
                                     const struct fg_jfr_stack_end *end);

/* False if the event is a sample whose weight is not known. */
bool fg_jfr_add_event(struct fg_jfr_recording *recording, const struct fg_jfr_event *event);

/* Puts the samples in the order in which their events ended, as jfr print does. No event may be
 * added afterwards. */
void fg_jfr_sort_samples(struct fg_jfr_recording *recording);

static inline bool fg_jfr_keeps_times(const struct fg_jfr_recording *recording)
{
    return fg_sink_needs_times(recording->text.sink);
}

static inline bool fg_jfr_is_batch(enum fg_jfr_kind kind)
{
    return kind == FG_JFR_WALL_SLEEPING || kind == FG_JFR_WALL_RUNNING;
}

/* types.c: gives the sink the samples of the type that the options choose. */
bool fg_jfr_fold(struct fg_jfr_recording *recording);

/* text.c and binary.c. Each reads the whole input. */
bool fg_jfr_is_text(struct fg_head head);
bool fg_jfr_read_text(struct fg_jfr_recording *recording);
bool fg_jfr_read_binary(struct fg_jfr_recording *recording);

#endif

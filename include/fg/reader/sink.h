/* The interface to which readers give their samples. src/fold implements it.
 *
 * A reader names each frame with fg_frame_set_name and each thread with fg_sink_thread, gives each
 * sample to fg_sink_add, and ends each recording with fg_sink_end_part. Most need nothing else.
 * Times are nanoseconds on the profiler's own clock. */
#ifndef FG_READER_SINK_H
#define FG_READER_SINK_H

#include "fg/base/input.h"
#include "fg/reader/frames.h"

/* A thread as the input describes it. Fields that the input lacks are empty. */
struct fg_thread_text {
    struct fg_span name;
    struct fg_span pid;
    struct fg_span tid;
};

/* A thread's root frame, after --pid, --tid and --no-comm. */
struct fg_named_thread {
    bool is_shown;
    fg_name name;
    uint32_t identity; /* tells threads of one name apart in a flame chart */
};

struct fg_sink_sample {
    struct fg_named_thread thread;
    const struct fg_named_frame *const *frames; /* innermost first */
    size_t depth;
    fg_weight weight;
    uint64_t observations; /* 1, unless the profiler has added samples up; 0 if it has no count */
    bool has_time;
    uint64_t time;
};

/* The totals of the current recording or window. */
struct fg_sink_part {
    uint64_t observations;
    fg_weight weight;
    fg_weight stitched;
    bool has_time;
    uint64_t first_time;
    uint64_t last_time;
};

/* A recording whose samples arrive in time order, so that --every can write windows while it is
 * read. For any other this stays zeroed, and the timeline sorts the samples at the end. */
struct fg_sink_stream {
    /* Adds to `facts` what is known of the recording so far. */
    void (*describe)(void *context, struct fg_facts *facts);
    /* Adds the samples that the reader has held back, before a window is written; or NULL. */
    bool (*release)(void *context, struct fg_error *error);
    void *context;

    bool has_checkpoints; /* the reader calls `checkpoint` once a second */
    bool is_paused;       /* nothing was recorded from the coming checkpoint until the next */

    /* Each sample is an interval that ends at its time, lasts its weight in microseconds, and spans
     * no checkpoint. Windows then close only at checkpoints. */
    bool has_intervals;

    /* One moment, on the profiler's clock and in nanoseconds since 1970. */
    bool has_date;
    uint64_t dated_time;
    uint64_t date;

    /* Set by the timeline. */
    bool has_sample; /* inside the range of --from and --to or not */
    uint64_t lost;   /* in the open window, in the unit given to `lose` and `checkpoint` */
};

struct fg_sink;

/* How the reader of such a stream reports the passing of time. */
struct fg_sink_timeline {
    /* Forgets the current recording, and zeroes the sink's `stream`. */
    void (*reset)(struct fg_sink *sink);

    /* Gives the start of the recording, if that is known before its first sample. */
    bool (*begin)(struct fg_sink *sink, uint64_t time, struct fg_error *error);

    /* With --every, before each sample: closes the windows that end by its `time`. To bound memory
     * it may then free every named frame and thread, and sets `has_freed_names` if it did. */
    bool (*advance)(struct fg_sink *sink, uint64_t time, bool *has_freed_names,
                    struct fg_error *error);

    /* Counts a loss at some time from `since` to `until`. */
    void (*lose)(struct fg_sink *sink, uint64_t since, uint64_t until, uint64_t lost);

    /* No sample older than `time` will follow, and `lost` was lost since the last checkpoint. */
    bool (*checkpoint)(struct fg_sink *sink, uint64_t time, uint64_t lost, struct fg_error *error);

    /* Adds the samples that wait for a checkpoint. Call it before ending the recording. */
    bool (*flush)(struct fg_sink *sink, struct fg_error *error);
};

/* How to read chunks of one file on several threads. Each chunk starts after a blank line. */
struct fg_chunk_operations {
    /* A reader for a later chunk, which assumes that the recording goes on as `reader` found it. */
    void *(*fork)(const void *reader, struct fg_sink *sink, struct fg_error *error);

    /* Reads some more of `input`. A forked reader fails on anything that it cannot handle alone. */
    enum fg_read (*advance)(void *reader, struct fg_input *input);

    /* Whether the assumptions of `forked` proved right, now that `reader` has reached its chunk. */
    bool (*can_join)(const void *reader, const void *forked);

    /* Moves `reader` past that chunk, whose samples have been merged into its sink. */
    bool (*join)(void *reader, const void *forked);

    void (*destroy)(void *forked);
};

struct fg_sink {
    const struct fg_read_options *options;
    struct fg_log *log;
    const char *origin; /* the name of the input */
    struct fg_frame_set frames;
    struct fg_sink_part part;

    /* Set by the reader. */
    struct fg_buffer why_empty; /* if it adds no samples, "cause; what to do" */
    const char *why_no_module;  /* if not NULL, why a frame may have neither symbol nor module */
    bool is_from_fg_record;
    struct fg_sink_stream stream;

    /* Called through the functions below. */
    struct fg_named_thread (*name_thread)(struct fg_sink *, const struct fg_thread_text *);
    bool (*add)(struct fg_sink *, const struct fg_sink_sample *, struct fg_error *);
    bool (*end_part)(struct fg_sink *, struct fg_facts *, const char *, struct fg_error *);

    /* Merges an input that is folded text already. */
    bool (*add_folded)(struct fg_sink *sink, struct fg_input *input, struct fg_error *error);

    /* Reads on to near the end of `input`, or does nothing if that is not a large plain file. NULL
     * if the options need the samples in order. */
    bool (*read_parallel)(struct fg_sink *sink, struct fg_input *input,
                          const struct fg_chunk_operations *operations, void *reader,
                          struct fg_error *error);

    /* For a recording that may go on in another file. The first gives the next input, or NULL if
     * there is none to go on in; the reader may peek at it. The second makes it part of the input
     * being read, after which only that part may be used. */
    struct fg_input *(*next_input)(struct fg_sink *sink);
    void (*take_next_input)(struct fg_sink *sink);

    const struct fg_sink_timeline *timeline; /* NULL without --from, --to or --every */
    bool writes_windows;                     /* --every */
};

/* Whether an option depends on when each sample was taken. If none does, a reader may add up
 * samples, and give them in any order. */
static inline bool fg_sink_needs_times(const struct fg_sink *sink)
{
    return !sink->read_parallel;
}

static inline struct fg_named_thread fg_sink_thread(struct fg_sink *sink,
                                                    const struct fg_thread_text *text)
{
    return sink->name_thread(sink, text);
}

/* Fails as fg_profile_add does, or if the options need a time that the sample lacks. The reader
 * adds the position to the message. */
static inline bool fg_sink_add(struct fg_sink *sink, const struct fg_sink_sample *sample,
                               struct fg_error *error)
{
    return sink->add(sink, sample, error);
}

/* Ends one recording, which `facts` describe. Adds to them the total, the number of samples, the
 * weight stitched and, if they have no duration, the time from the first sample to the last. */
static inline bool fg_sink_end_part(struct fg_sink *sink, struct fg_facts *facts,
                                    const char *origin, struct fg_error *error)
{
    return sink->end_part(sink, facts, origin, error);
}

/* Set `duration`, unless it is under a millisecond, and `start`, from nanoseconds since 1970. */
void fg_set_duration_fact(struct fg_facts *facts, uint64_t nanoseconds);
void fg_set_start_fact(struct fg_facts *facts, uint64_t date);

/* Sets a fact from a pair as fg_pairs_next gives it. */
void fg_set_encoded_fact(struct fg_facts *facts, struct fg_span key, struct fg_span value);

/* Sets `mode`, `event` and `unit`, but for those that are NULL. */
void fg_set_event_facts(struct fg_facts *facts, const char *mode, const char *event,
                        const char *unit);

/* As fg_log, with the name of the input before the message. `format` is a literal. */
#define fg_sink_log(sink, format, ...) \
    fg_log((sink)->log, "%s: " format, (sink)->origin, ##__VA_ARGS__)

#endif

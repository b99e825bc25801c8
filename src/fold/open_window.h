/* The state of a timeline, and its range and open window. timeline.c feeds it samples in order. */
#ifndef FG_FOLD_OPEN_WINDOW_H
#define FG_FOLD_OPEN_WINDOW_H

#include "fg/base/number.h"
#include "range.h"
#include "sample_buffer.h"
#include "waits.h"
#include "windows.h"

/* A longer gap, as after a jump of the clock, becomes one idle window instead of thousands. */
#define FG_IDLE_WINDOW_LIMIT 1000

struct fg_checkpoint {
    uint64_t time;
    uint64_t lost;
    bool is_paused; /* from here to the next */
};

enum fg_wait_handling {
    FG_WAITS_UNDECIDED,
    FG_WAITS_WHOLE, /* there are none, or windows close only at checkpoints */
    FG_WAITS_PLACED,
};

struct fg_timeline {
    struct fg_collector *collector;
    struct fg_sink *sink;
    struct fg_sink_stream *stream;
    const struct fg_fold_options *options;
    struct fg_window_writer *writer;
    uint64_t windows_checked; /* by free_names */
    struct fg_named_thread (*name_thread)(struct fg_sink *, const struct fg_thread_text *);

    /* The rest describes one recording. */
    struct fg_sample_buffer pending;

    enum fg_wait_handling wait_handling;
    struct fg_waits waits;
    struct fg_checkpoint deferred; /* its time is 0 if there is none */

    /* What a tentative range has kept. Except in a chart, samples of one stack are added up. */
    struct fg_time_range range;
    struct fg_sample_buffer tentative;
    struct fg_map tentative_numbers; /* positions from 1, by node */

    bool has_begun;
    uint64_t begin;
    uint64_t begin_date; /* when it was read, to name the files of a recording with no date */
    uint64_t first_sample;
    uint64_t latest;
    uint64_t latest_checkpoint;
    uint64_t from; /* UINT64_MAX, as is `to`, while it counts from a first sample yet to come */
    uint64_t to;

    bool is_open; /* the range has started, so there is a window */
    uint64_t window_start;
    uint64_t window_end;
    uint64_t ticks; /* its samples of running time, in a stream of waits */

    bool is_paused;       /* since the latest checkpoint */
    uint64_t resume_time; /* the end of the last pause, or 0 */
    uint64_t paused;      /* within the open window; under --every, a pause ends a window instead */
};

static inline uint64_t fg_later(uint64_t time, uint64_t length)
{
    return time + FG_MIN(length, UINT64_MAX - time);
}

static inline uint64_t fg_earlier(uint64_t time, uint64_t length)
{
    return time - FG_MIN(length, time);
}

static inline bool fg_timeline_has_short_windows(const struct fg_timeline *timeline)
{
    return timeline->writer && timeline->options->every < FG_SECOND;
}

/* The timer and ptrace sources poll, and report a wait only when they find the thread's next. */
bool fg_timeline_places_waits(struct fg_timeline *timeline);

/* Whether waits cannot be cut, so that a window has to end at a checkpoint. */
bool fg_timeline_closes_at_checkpoints(struct fg_timeline *timeline);

/* Short windows are in step with the first sample, so that their ends are round figures for --from
 * and --to. A window that this would make shorter than its facts can say joins the next. */
uint64_t fg_timeline_end_of_window_at(const struct fg_timeline *timeline, uint64_t start);

/* The recording begins at `time`. */
bool fg_timeline_begin(struct fg_sink *sink, uint64_t time, struct fg_error *error);

/* Resolves a tentative range if the recording, which has reached `time`, now decides its day. */
void fg_timeline_resolve_range(struct fg_timeline *timeline, uint64_t time, bool is_end);

/* Ends the open window at `end`, and under --every writes it. */
bool fg_timeline_close_window(struct fg_timeline *timeline, uint64_t end, struct fg_error *error);

/* Opens the range, and closes the windows that end by `time`. */
bool fg_timeline_advance(struct fg_timeline *timeline, uint64_t time, struct fg_error *error);

/* Ties --from and --to to the `start` of the first sample. */
bool fg_timeline_take_first_sample(struct fg_timeline *timeline, uint64_t start,
                                   struct fg_error *error);

/* Adds the collector's current stack, with a weight that lies within the range. */
bool fg_timeline_keep(struct fg_timeline *timeline, struct fg_sample_info info,
                      struct fg_error *error);

/* At the end of a recording: checks the range, and adds what was kept tentatively. */
bool fg_timeline_finish_range(struct fg_timeline *timeline, struct fg_error *error);

/* `facts` are those of the whole recording. */
bool fg_timeline_close_last_window(struct fg_timeline *timeline, struct fg_facts *facts,
                                   struct fg_error *error);

#endif

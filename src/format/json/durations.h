/* The events of a Trace Event file that last for some time on one thread. */
#ifndef FG_FORMAT_JSON_DURATIONS_H
#define FG_FORMAT_JSON_DURATIONS_H

#include "fg/reader/json.h"
#include "fg/reader/json_samples.h"

/* The members of any event. Those that it lacks are empty. */
struct fg_trace_event {
    char phase;
    int64_t time;     /* nanoseconds, or FG_JSON_INVALID */
    int64_t duration; /* likewise, but -1 if there is none */
    struct fg_buffer name, category, pid, tid;
    struct fg_buffer name_argument, detail_argument;
    bool has_average_argument;
};

struct fg_durations;

/* `samples` outlives the result. */
struct fg_durations *fg_durations_create(struct fg_samples *samples);
void fg_durations_destroy(struct fg_durations *durations);

/* Takes each event of the trace in turn, and keeps what it needs. */
void fg_durations_take(struct fg_durations *durations, const struct fg_trace_event *event);

/* Adds the self time of each stack of events to the samples, or says in the sink why there is none.
 * `is_cut` is whether the trace may lack its end. */
bool fg_durations_finish(struct fg_durations *durations, bool is_cut, struct fg_error *error);

#endif

/* The wakers in a stream of fg-record --wakers, and the waits whose wakers are still to come. */
#ifndef FG_FORMAT_PERF_WAKERS_H
#define FG_FORMAT_PERF_WAKERS_H

#include "fg/base/map.h"
#include "fg/reader/sink.h"

/* What the first frame of a blocked sample says. */
struct fg_perf_waker {
    struct fg_thread_text thread; /* the ids are empty for a mark, such as "[interrupt]" */
    uint64_t wait;                /* the number of a wait that is written in parts, or 0 */
    bool is_awaited;
};

/* False if the frame is no waker. The result points into the frame's text. */
bool fg_perf_parse_waker(const struct fg_frame_text *frame, struct fg_perf_waker *waker);

/* The waker's thread is named as a root frame is, with the ids that the options ask for. */
const struct fg_named_frame *fg_perf_name_waker(struct fg_sink *sink,
                                                const struct fg_perf_waker *waker);

/* Zeroed is empty. */
struct fg_open_waits {
    struct fg_map parts; /* by the number of the wait: its latest part */
};

void fg_open_waits_deinit(struct fg_open_waits *waits);

/* Takes the place of fg_sink_add for a sample whose `waker` has the number of a wait. */
bool fg_open_waits_add(struct fg_open_waits *waits, struct fg_sink *sink,
                       const struct fg_sink_sample *sample, const struct fg_perf_waker *waker,
                       struct fg_error *error);

/* Adds all the parts that are held to the sink, as not woken. */
bool fg_open_waits_release(struct fg_open_waits *waits, struct fg_sink *sink,
                           struct fg_error *error);

#endif

/* Makes events on a thread of its own, a batch ahead of the one that takes them. */
#ifndef FG_PERF_READ_AHEAD_H
#define FG_PERF_READ_AHEAD_H

#include "fg/base/error.h"
#include "fg/event/event.h"

/* Returns a packed event for the caller to free(), or NULL after the last. It must not wait long.
 */
typedef struct fg_event *fg_event_maker(void *context);

struct fg_read_ahead;

struct fg_read_ahead *fg_read_ahead_start(fg_event_maker *make, void *context,
                                          struct fg_error *error);

/* Ends the thread, whether or not it has made all. */
void fg_read_ahead_destroy(struct fg_read_ahead *ahead);

/* The next event, which lasts until the next call. After NULL, the thread uses `context` no more.
 */
struct fg_event *fg_read_ahead_next(struct fg_read_ahead *ahead);

#endif

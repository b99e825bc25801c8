/* Where events come from. A source samples on a thread of its own and never waits for its reader:
 * samples that do not fit its queue are dropped, and reported as lost. */
#ifndef FG_SOURCE_SOURCE_H
#define FG_SOURCE_SOURCE_H

#include "fg/source/options.h"

struct fg_source;

/* Opens the backend that was chosen, or the first that works. What the options point to outlives
 * it. */
struct fg_source *fg_source_open(const struct fg_source_options *options, struct fg_error *error);

/* Ends the sampling, discards the events that were not taken, and closes the backend, so that the
 * targets run on at no cost. The facts go with it. Only fg_source_stop and fg_source_close may
 * follow. */
void fg_source_detach(struct fg_source *source);

/* Call it only once the command has ended: one that set PR_SET_PDEATHSIG is signalled now. */
void fg_source_close(struct fg_source *source);

const struct fg_source_facts *fg_source_facts(const struct fg_source *source);

/* Waits for the next event, which lasts until the next call; NULL after the last. Progress events
 * come several times a second even when nothing runs, and one comes last. */
const struct fg_event *fg_source_next(struct fg_source *source);

/* Says that stacks of this process need copies of about `size` bytes. It is a hint, which lapses
 * unless it is repeated. */
void fg_source_request_stack(struct fg_source *source, pid_t pid, size_t size);

/* Asks for the sampling to pause or resume; an event says when it has. Mappings and names are still
 * followed in a pause, and its CPU time is left out of the totals. Any thread may call it. */
void fg_source_set_paused(struct fg_source *source, bool is_paused);

/* Asks for the sampling to end; what was taken so far still comes. Any thread may call it. */
void fg_source_stop(struct fg_source *source);

/* After the last event: gives the totals, and fails if the source ended because of an error. */
bool fg_source_finish(const struct fg_source *source, struct fg_source_totals *totals,
                      struct fg_error *error);

#endif

/* --off-cpu and --wall: feeds the ledger from the rings, thins the stack copies while switches are
 * frequent, and looks from outside at the waits that have no stack. */
#ifndef FG_SOURCE_PERF_WAITING_H
#define FG_SOURCE_PERF_WAITING_H

#include "../backend.h"
#include "attach.h"
#include "fg/tasks/synthesize.h"

struct fg_waiting;

/* Fails if these options cannot be recorded in their mode. */
bool fg_waiting_check(const struct fg_source_options *options, struct fg_error *error);

/* Takes on the threads that are attached to, if any. All arguments outlive it. */
struct fg_waiting *fg_waiting_create(const struct fg_source_options *options,
                                     const struct fg_attachment *attachment,
                                     struct fg_channels *channels,
                                     struct fg_synthesizer *synthesizer, struct fg_feed *feed);
void fg_waiting_destroy(struct fg_waiting *waiting);

/* Takes any decoded record but a loss. Samples and switches end here; the caller passes on the
 * other events afterwards. */
void fg_waiting_take(struct fg_waiting *waiting, enum fg_channel_role role,
                     enum fg_perf_meaning meaning, const struct fg_event *event);

/* Switches after `time` may be missing, until this round ends. */
void fg_waiting_interrupt(struct fg_waiting *waiting, uint64_t time);

/* Call it when all records up to `time` have been taken and the rings released. It publishes. */
void fg_waiting_end_round(struct fg_waiting *waiting, uint64_t time);

/* The longest that the next round may be put off, in milliseconds. */
int fg_waiting_patience(const struct fg_waiting *waiting);

/* Reports all that is left, up to the end of the last round. */
void fg_waiting_finish(struct fg_waiting *waiting);

#endif

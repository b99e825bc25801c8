/* Decides when the recording ends and what becomes of the command. It has a thread of its own, so
 * that a time limit or a signal takes effect even while the loop waits for its reader. */
#ifndef FG_RECORD_SUPERVISOR_H
#define FG_RECORD_SUPERVISOR_H

#include "fg/source/targets.h"

struct fg_supervisor;

struct fg_outcome {
    int status; /* the command's, or 0 if there is none or we ended it */
    bool was_interrupted;
};

/* Blocks the signals that end a recording, so that they wait for a supervisor, and those that a
 * failed write raises, so that it is an error instead. Call it before the command is released. */
void fg_supervisor_block_signals(void);

/* What a recording ends with, whichever comes first. */
struct fg_limits {
    struct fg_launch *launch;   /* or NULL */
    struct fg_targets *targets; /* or NULL */
    uint64_t duration;          /* from now; 0 is no limit */
};

struct fg_supervisor *fg_supervisor_start(struct fg_source *source, struct fg_limits limits,
                                          const struct fg_log *log, struct fg_error *error);

/* Ends the command if nothing has yet, and waits for it, unless it is to be left running. Frees the
 * supervisor. */
struct fg_outcome fg_supervisor_finish(struct fg_supervisor *supervisor, bool leaves_command);

#endif

/* Decides when the recording pauses and ends, and what becomes of the command. It has a thread of
 * its own, so that a time limit or a signal takes effect even while the loop waits for its reader.
 */
#ifndef FG_RECORD_SUPERVISOR_H
#define FG_RECORD_SUPERVISOR_H

#include "fg/source/source.h"
#include "fg/tasks/scope.h"

struct fg_supervisor;

/* Why the command was sent SIGTERM, other than because we were signalled ourselves. */
enum fg_limit {
    FG_LIMIT_NONE,
    FG_LIMIT_DURATION,
    FG_LIMIT_TARGETS, /* they have all exited */
};

struct fg_outcome {
    bool has_command_ended; /* also if there is none */
    int status;             /* the command's, as a shell gives it; 0 if there is none */
    enum fg_limit limit;
    int stop_signal; /* the first SIGINT, SIGTERM or SIGHUP that we got, or 0 */
};

/* Blocks the signals that end a recording, so that they wait for a supervisor, and those that a
 * failed write raises, so that it is an error instead. Call it before the command is released. */
void fg_supervisor_block_signals(void);

/* Blocks the signals that pause and resume, so that one which is sent while a source is being
 * opened does not end us. Call it after the launch, which keeps the mask for the command, has been
 * made. */
void fg_supervisor_block_pause_signals(void);

/* What a recording ends with, whichever comes first. */
struct fg_limits {
    struct fg_launch *launch;       /* or NULL */
    struct fg_named_tasks *targets; /* or NULL */
    uint64_t duration;              /* not counting pauses; 0 is no limit */
    bool starts_paused;
    uint64_t delay; /* from now until that pause ends; 0 is until a signal */
};

struct fg_supervisor *fg_supervisor_start(struct fg_source *source, struct fg_limits limits,
                                          const struct fg_log *log, struct fg_error *error);

/* The outcome so far, which counts every signal that was sent to us before the call. */
struct fg_outcome fg_supervisor_peek(struct fg_supervisor *supervisor);

/* Waits for the command to end, and frees the supervisor. Limits and signals act on the command
 * meanwhile as they do during the recording, and nothing else does. */
struct fg_outcome fg_supervisor_finish(struct fg_supervisor *supervisor);

#endif

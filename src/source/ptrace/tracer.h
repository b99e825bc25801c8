/* The process that does the sampling, apart from the recorder.
 *
 * While a call is being completed, the thread's registers are not its own, and the kernel would let
 * it go on with them if its tracer died. A tracer that is stopped leaves the thread stopped. So the
 * tracer has a process group and a name of its own, and keeps none of the recorder's files. It
 * takes no sample while the recorder is stopped, and once that has gone it finishes its calls and
 * exits. */
#ifndef FG_SOURCE_PTRACE_TRACER_H
#define FG_SOURCE_PTRACE_TRACER_H

#include "sampler.h"

#define FG_TRACER_NAME "fg-tracer"

struct fg_tracer {
    pid_t pid;
    /* The records of relay.h come from it. A byte asks for the sampling to end. */
    int link;
    int messages; /* its standard error */
    /* The command, where Yama lets only an ancestor trace it, and the tracer is therefore its
     * parent; or NULL. */
    const struct fg_launch *child;
};

/* Returns once the tracer is ready, and holds the command if there is one. fg_tracer_deinit must
 * follow, even after a failure. No other thread may be at work. */
bool fg_tracer_init(struct fg_tracer *tracer, struct fg_sampling sampling, struct fg_error *error);

/* Lets the tracer exit. `is_idle` says that it has ended the sampling, and holds no thread. */
void fg_tracer_deinit(struct fg_tracer *tracer, bool is_idle);

#endif

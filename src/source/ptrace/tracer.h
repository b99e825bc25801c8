/* The tracer process, and what it exchanges with the recorder over their socket. Both are the same
 * program, so structures are sent as they are. */
#ifndef FG_SOURCE_PTRACE_TRACER_H
#define FG_SOURCE_PTRACE_TRACER_H

#include "sampler.h"

#define FG_TRACER_NAME "fg-tracer"

/* The tracer writes once it has collected this much. */
#define FG_TRACER_WRITE_SIZE ((size_t)64 << 10)

/* The tracer sends one byte once it is ready, then packets of events, and last a packet with a
 * summary. The recorder sends requests. */
struct fg_tracer_request {
    enum {
        FG_TRACER_STOP,
        FG_TRACER_COPY_MORE,
        FG_TRACER_PAUSE,
        FG_TRACER_RESUME,
    } kind;
    struct fg_stack_request stack; /* for FG_TRACER_COPY_MORE */
};

struct fg_tracer_packet {
    uint64_t size; /* with its body; a multiple of 8 */
    uint64_t is_summary;
    uint64_t body[]; /* a packed event, or a struct fg_tracer_summary */
};

struct fg_tracer_summary {
    struct fg_source_totals totals;
    bool holds_threads; /* so the tracer will outlast the recording */
    bool has_open_call; /* one of them is in a call that the tracer has injected */
    bool has_failed;
    struct fg_error error;
};

/* Call it in the newly forked tracer. `is_parent` says that the command is its child. `messages`
 * becomes its standard error. */
_Noreturn void fg_tracer_main(struct fg_sampling sampling, bool is_parent, int link, int messages);

#endif

/* The tracer's work for the timer source: it chooses the instants, and the agent takes the samples.
 */
#ifndef FG_SOURCE_PTRACE_AGENT_REQUEST_H
#define FG_SOURCE_PTRACE_AGENT_REQUEST_H

#include "fg/source/options.h"
#include "fg/tasks/poller.h"
#include "fg/tracee/stop.h"

/* In the recorder. The first leaves the launch to be held again. The second holds it, and returns
 * state for fg_ptrace_backend, whose `run` need only be called to stop the tracer. */
bool fg_agent_tracer_is_allowed(struct fg_launch *launch);
void *fg_agent_tracer_open(const struct fg_source_options *options, fg_launch_preparer *prepare,
                           void *context, struct fg_error *error);

void fg_tracer_set_paused(void *state, bool is_paused);

/* The rest is in the tracer. Zeroed is a new thread. */
struct fg_agent_thread {
    uint64_t image;         /* of the program in which it was found to have a timer, or 0 */
    uint64_t sleeps;        /* its voluntary switches as last read, plus our stops since */
    uint64_t sleep_time;    /* its CPU time when it was last found to have slept */
    uint64_t run_length;    /* its CPU time per sleep, as a moving average */
    uint64_t carried;       /* the weight of the cost of sampling itself, for the next request */
    uint64_t runqueue_time; /* as last observed */
    uint64_t steady_since;  /* its CPU time when it last slept or competed for a CPU */
    bool reads_clock;
    bool is_steady; /* so its next request is the last */
    bool is_left_alone;
};

/* Call the first when a round finds that the thread has used CPU time, and the second at each stop.
 */
void fg_agent_thread_observe(struct fg_agent_thread *state, const struct fg_polled_thread *thread,
                             uint64_t used);
void fg_agent_thread_note_stop(struct fg_agent_thread *state, const struct fg_polled_thread *thread,
                               const struct fg_stop *stop);

/* Whether it has an agent, and its samples would be truer from requests than from the tick. */
bool fg_agent_thread_needs_requests(struct fg_agent_thread *state,
                                    const struct fg_polled_thread *thread, uint64_t period,
                                    bool is_remote);

/* What one stop asks of the agent. The caller adds to the weight. */
struct fg_agent_request {
    uint64_t weight;
    uint64_t carried;
    bool is_last;
    bool was_sent;
};

/* Call the first before the stop and the last after it. The second, which needs no lock, comes just
 * before the release; where the signal could do harm, it leaves the sample out. */
struct fg_agent_request fg_agent_request_begin(const struct fg_agent_thread *state);
void fg_agent_request_sample(struct fg_agent_request *request, const struct fg_stop *stop);
void fg_agent_request_end(const struct fg_agent_request *request, struct fg_agent_thread *state,
                          uint64_t weight_in_stop);

#endif

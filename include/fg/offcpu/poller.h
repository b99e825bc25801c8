/* Records the waiting of a census's threads from outside, beside a source that samples them while
 * they run. It stops, wakes and signals none. It is used as its census is: by one thread at a time.
 */
#ifndef FG_OFFCPU_POLLER_H
#define FG_OFFCPU_POLLER_H

#include "fg/base/log.h"
#include "fg/offcpu/poll_timing.h"
#include "fg/tasks/poller.h"

struct fg_offcpu_poller;

/* Whether the kernel shows us where this process's threads wait. Fails with the remedy. */
bool fg_offcpu_poller_check(pid_t pid, struct fg_error *error);

/* Time counts from the pace's last round; for a command that is held, from when its image ceases
 * to be `held_image`. The census, the pace and the log outlive the vigil. */
struct fg_offcpu_poller *fg_offcpu_poller_start(struct fg_poller *census,
                                                const struct fg_poll_timing *pace,
                                                enum fg_mode mode, uint64_t held_image,
                                                const struct fg_log *log);

/* Reports all that is still owed, and frees the vigil. */
void fg_offcpu_poller_finish(struct fg_offcpu_poller *vigil);

/* Takes the place of fg_poller_poll. It also looks at the threads that have run, and each second
 * reports the open waits and settles the queue. */
void fg_offcpu_poller_poll(struct fg_offcpu_poller *vigil);

/* Whether the thread was seen to wait, and had had no turn since when it was last read. */
bool fg_offcpu_poller_is_blocked(const struct fg_polled_thread *thread);

/* Whether the thread has been preempted for long enough to be worth a stop, to see where. */
bool fg_offcpu_poller_wants_stack(const struct fg_polled_thread *thread);

/* The source has let go of a thread that it kept stopped for `duration`. */
void fg_offcpu_poller_discount_stop(struct fg_polled_thread *thread, uint64_t duration);

/* Reports with this stack, on which the thread was caught running, the time that it has run and
 * been preempted since it last was. The sample's weight is ignored. */
void fg_offcpu_poller_take_running(struct fg_offcpu_poller *vigil, struct fg_polled_thread *thread,
                                   uint64_t time, const struct fg_sample *sample);

/* Takes the place of fg_queue_push, for a source that learns of programs, mappings and exits
 * without the census. Its samples weigh in periods of CPU time. */
void fg_offcpu_poller_relay(struct fg_offcpu_poller *vigil, const struct fg_event *event);

#endif

/* Records the waits of an fg_poller's threads through /proc, for a source that samples them only
 * while they run. No thread is stopped, woken or signalled. It is not thread-safe. */
#ifndef FG_OFFCPU_POLLER_H
#define FG_OFFCPU_POLLER_H

#include "fg/base/log.h"
#include "fg/language/reader.h"
#include "fg/offcpu/poll_timing.h"
#include "fg/tasks/poller.h"

struct fg_offcpu_poller;

/* Whether the kernel shows us where this process's threads wait. Fails with the remedy. */
bool fg_offcpu_poller_check(pid_t pid, struct fg_error *error);

/* Time counts from the timing's last round; for a command that is held, from when its image ceases
 * to be `held_image`. The other arguments outlive the result, which shortens the
 * timing's `wanted_gap` as the waits need. */
struct fg_offcpu_poller *fg_offcpu_poller_start(struct fg_poller *poller,
                                                struct fg_poll_timing *timing, enum fg_mode mode,
                                                uint64_t held_image, const struct fg_log *log,
                                                struct fg_language_reader *language);

/* Reports all unreported time, and frees it. */
void fg_offcpu_poller_finish(struct fg_offcpu_poller *offcpu);

/* The first reports all unreported time. Until the second, threads are only followed, and no time
 * is counted. A command must have been executed before the second. */
void fg_offcpu_poller_pause(struct fg_offcpu_poller *offcpu);
void fg_offcpu_poller_resume(struct fg_offcpu_poller *offcpu);

/* Takes the place of fg_poller_poll. It also samples the waits of the threads that have run, and
 * each second reports the open waits and calls fg_queue_publish_waits. */
void fg_offcpu_poller_poll(struct fg_offcpu_poller *offcpu);

/* Whether the thread's wait was sampled, and it had not run since when it was last read. */
bool fg_offcpu_poller_is_blocked(const struct fg_polled_thread *thread);

/* Whether the thread has been preempted for long enough to be worth a stop, to see where. */
bool fg_offcpu_poller_wants_stack(const struct fg_polled_thread *thread);

/* The source has resumed a thread that it kept stopped for `duration`. That counts as runnable. */
void fg_offcpu_poller_discount_stop(struct fg_polled_thread *thread, uint64_t duration);

/* Reports with this sample of the running thread the time that it has run and been preempted since
 * the last. The sample's weight is ignored. */
void fg_offcpu_poller_take_running(struct fg_polled_thread *thread, uint64_t time,
                                   const struct fg_sample *sample);

/* Takes the place of fg_queue_push, for a source that learns of execs, mappings and exits without
 * the poller. The weights of its samples are periods of CPU time. */
void fg_offcpu_poller_relay(struct fg_offcpu_poller *offcpu, const struct fg_event *event);

#endif

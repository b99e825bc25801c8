/* Feeds each thread's time account from context-switch records. It makes no system call. Times are
 * in nanoseconds and never go back. */
#ifndef FG_OFFCPU_SWITCHES_H
#define FG_OFFCPU_SWITCHES_H

#include "fg/language/plans.h"
#include "fg/offcpu/switch_tracker.h"

/* Adds a thread that exists already. Its next switch or an inspection will show its state. */
void fg_switches_add_thread(struct fg_switch_tracker *tracker, pid_t pid, pid_t tid, uint64_t time);

/* The thread is in the sample's state from the event's time on. A duplicate does no harm. */
void fg_switches_take_switch(struct fg_switch_tracker *tracker, const struct fg_event *event);

/* Leaves out that much of a preempted thread's present wait, for which the recorder took its CPU.
 */
void fg_switches_discount(struct fg_switch_tracker *tracker, pid_t tid, uint64_t length);

/* A sample taken as the thread leaves its CPU, just before the switch. A wait is followed if the
 * recorder woke up for it although stacks are thinned. */
void fg_switches_take_stack(struct fg_switch_tracker *tracker, const struct fg_event *event,
                            bool is_followed);

/* A sample of the CPU clock. It gets the time that the thread has run since the last. */
void fg_switches_take_clock(struct fg_switch_tracker *tracker, const struct fg_event *event);

/* Whether the thread is in a sleep that will be reported with a waker, if one is seen. */
bool fg_switches_awaits_waker(const struct fg_switch_tracker *tracker, pid_t tid);

/* The thread is being woken. Returns the number that its samples will have for that waker, or 0 if
 * they need none. A duplicate does no harm. */
uint64_t fg_switches_take_waking(struct fg_switch_tracker *tracker, pid_t tid);

/* Follows forks, execs and exits. Call it before the event is passed on. */
void fg_switches_take_side_band(struct fg_switch_tracker *tracker, const struct fg_event *event);

/* Switches between these times may be missing, so that time is reported as lost: for each thread,
 * the part in which it existed. */
void fg_switches_skip(struct fg_switch_tracker *tracker, uint64_t from, uint64_t to);

/* Ends an interval of recording, and returns the most waits that one thread began in it. A thread
 * that is now in a longer sleep is left out, since a pause would magnify the start of that. */
uint64_t fg_switches_end_interval(struct fg_switch_tracker *tracker, uint64_t time);

/* No switches are recorded from `time` until fg_switches_resume. */
void fg_switches_pause(struct fg_switch_tracker *tracker, uint64_t time);

/* Each thread's time since `paused` is divided as its next `interval` nanoseconds are. */
void fg_switches_resume(struct fg_switch_tracker *tracker, uint64_t paused, uint64_t time,
                        uint64_t interval);

/* Inspects threads of unknown state, and, once a wait, those that have been blocked since `before`
 * and have no stack. */
void fg_switches_inspect(struct fg_switch_tracker *tracker, uint64_t before);

/* Inspects the sleeping threads whose stacks were taken before their processes had plans. False if
 * some have been put off. */
bool fg_switches_add_language_frames(struct fg_switch_tracker *tracker,
                                     const struct fg_plans *plans);

/* Reads the totals of the threads that have been switched in, to learn their run delay. All records
 * up to `time` have been taken. Each sleep's delay is exact if this is called before the next ends.
 */
void fg_switches_read_totals(struct fg_switch_tracker *tracker, uint64_t time);

/* Reads whether sleeping threads have been woken: all of them, or those that are due, which is
 * less often the longer that they have slept. Returns when the next is due, or UINT64_MAX. */
uint64_t fg_switches_read_states(struct fg_switch_tracker *tracker, uint64_t time, bool reads_all);

/* Reports open waits up to `time`; call fg_switches_read_states for all threads first. Short ones
 * that still lack a stack are kept for later. */
void fg_switches_flush(struct fg_switch_tracker *tracker, uint64_t time);

/* Reports all that is left, and frees the tracker's memory. */
void fg_switches_finish(struct fg_switch_tracker *tracker, uint64_t time);

/* After that, makes it ready again for threads and for the switches from `time` on. */
void fg_switches_restart(struct fg_switch_tracker *tracker, uint64_t time);

#endif

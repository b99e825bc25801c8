/* Tells a census's reader what it needs to make sense of samples: programs, mappings, names and
 * exits. A thread or a later process that is never sampled is never mentioned. */
#ifndef FG_TASKS_POLLER_EVENTS_H
#define FG_TASKS_POLLER_EVENTS_H

#include "fg/tasks/poller.h"

/* Whether the mappings that were last read are of the thread's program, as of its last condition,
 * and hold both its code and its stack. */
bool fg_poller_has_mapped(const struct fg_polled_thread *thread,
                          const struct fg_registers *registers);

/* Reads the process's mappings through the thread, and announces what is new, an exec included. */
bool fg_poller_synthesize_maps(struct fg_poller *census, struct fg_polled_thread *thread,
                               uint64_t time);

/* Surveys the process if its mappings may have changed, and that is not too costly. */
void fg_poller_refresh_maps(struct fg_poller *census, struct fg_polled_thread *thread,
                            uint64_t time);

/* Pushes the sample, after the thread's name if that is new. */
void fg_poller_push_sample(struct fg_poller *census, struct fg_polled_thread *thread, uint64_t time,
                           const struct fg_sample *sample);

/* Somebody else announces the thread's program, as of its last condition, and later its exit. */
void fg_poller_delegate_events(struct fg_polled_thread *thread);

void fg_poller_thread_exit(struct fg_poller *census, const struct fg_polled_thread *thread);
void fg_poller_process_exit(struct fg_poller *census, const struct fg_polled_process *process);

/* How many bytes from `stack_pointer` upwards are worth copying. `thread_pointer` is the address of
 * the thread's control block, or 0 if that is not known. */
size_t fg_poller_stack_size(const struct fg_polled_thread *thread, uint64_t stack_pointer,
                            uint64_t thread_pointer);

#endif

/* Synthesizes from /proc the exec, name and map events that a source did not see happen. */
#ifndef FG_TASKS_SYNTHESIZE_H
#define FG_TASKS_SYNTHESIZE_H

#include "fg/base/buffer.h"
#include "fg/event/queue.h"
#include "fg/tasks/tasks.h"

/* Reads the maps file through the thread `tid`. False, with errno set, if it cannot be read or the
 * thread has exited, after which it shows nothing. */
bool fg_read_maps(pid_t pid, pid_t tid, struct fg_buffer *maps);

typedef void fg_map_handler(void *context, struct fg_event *event);

/* Makes a map event for each executable mapping in `maps` (the text of a maps file) that is not in
 * the snapshot, and then replaces the snapshot. Ids, time and `is_unverified` come from `model`. */
void fg_synthesize_maps_from(struct fg_maps_snapshot *snapshot, struct fg_span maps,
                             const struct fg_event *model, fg_map_handler *handle, void *context);

/* The same for the process's current maps, with the events pushed. They are read through the thread
 * `tid`, since a leader that has exited shows none. False, with errno set, if they cannot be. */
bool fg_synthesize_maps(struct fg_process *process, pid_t tid, uint64_t time,
                        struct fg_queue *queue);

/* False if that would push nothing. It is much faster, but before Linux 6.11 always says true. */
bool fg_may_have_new_code(const struct fg_process *process, pid_t tid);

/* Pushes an exec event, after which the process's mappings and names must all be sent again. Its
 * threads stay in the table, since the exec may have happened long before they started. */
void fg_synthesize_exec(struct fg_process *process, const char *name, uint64_t time,
                        struct fg_queue *queue);

/* For a source that gets its events from the kernel. A process that started before the recording,
 * or outside its scope, is synthesized just before its first event. Zeroed is ready. */
struct fg_synthesizer {
    struct fg_tasks tasks; /* each process's leader, and the threads that have had an event */
    /* A per-CPU event still samples a thread that is cleaning up after its exit record. So that
     * these samples have a name, exit events can be delayed by one to two periods. */
    bool delays_exits;
    struct fg_map exits[2]; /* the pid, by tid: of this period, and of the previous one */
    uint64_t period_end;
};

void fg_synthesizer_deinit(struct fg_synthesizer *synthesizer);

/* Pushes the process's exec event, thread names and mappings, unless it is in the table. */
void fg_synthesizer_add_process(struct fg_synthesizer *synthesizer, pid_t pid,
                                struct fg_queue *queue);

/* Pushes the event, after any synthesized events that it depends on. */
void fg_synthesizer_push(struct fg_synthesizer *synthesizer, const struct fg_event *event,
                         struct fg_queue *queue);

/* Pushes the delayed exits that are due at `now`; all of them at UINT64_MAX. */
void fg_synthesizer_flush_exits(struct fg_synthesizer *synthesizer, uint64_t now,
                                struct fg_queue *queue);

#endif

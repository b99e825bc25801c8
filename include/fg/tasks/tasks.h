/* The processes being recorded, with their threads and executable mappings, kept up from events. */
#ifndef FG_TASKS_TASKS_H
#define FG_TASKS_TASKS_H

#include "fg/event/event.h"
#include "fg/tasks/mappings.h"

struct fg_tasks;
struct fg_process;

struct fg_tasks *fg_tasks_create(void);
void fg_tasks_destroy(struct fg_tasks *tasks);

/* Adds what a map event describes, in place of whatever it overlaps. */
void fg_tasks_add_mapping(struct fg_tasks *tasks, pid_t pid, struct fg_mapping mapping);

/* Takes in any event. A map event changes nothing, since only the caller can find its module. */
void fg_tasks_apply(struct fg_tasks *tasks, const struct fg_event *event);

/* Never NULL: a process that was not announced is made, with no mappings. It lasts until the next
 * fg_tasks_apply. */
struct fg_process *fg_tasks_process(struct fg_tasks *tasks, pid_t pid);

/* "" if it is not known. Lasts until the next fg_tasks_apply. */
const char *fg_tasks_thread_name(struct fg_tasks *tasks, pid_t pid, pid_t tid);

/* How many processes are being kept. */
size_t fg_tasks_process_count(const struct fg_tasks *tasks);

/* By which its memory can be read; 0 if it is known only by hearsay. */
pid_t fg_process_pid(const struct fg_process *process);

/* The executable mapping that holds `address`, or NULL. Lasts until the next fg_tasks_apply. */
const struct fg_mapping *fg_process_mapping(struct fg_process *process, uint64_t address);

#endif

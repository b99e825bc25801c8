/* Which threads and processes a census holds: those of its scope, and all that they go on to make.
 * When each is read is up to census.c. */
#ifndef FG_TASKS_MEMBERS_H
#define FG_TASKS_MEMBERS_H

#include "fg/tasks/poller.h"

/* A new thread starts among the active. */
void fg_members_init(struct fg_poller *census, const struct fg_scope *scope);
void fg_members_deinit(struct fg_poller *census);

/* NULL if it is not watched. */
struct fg_polled_process *fg_members_process(const struct fg_poller *census, pid_t pid);

/* Each frees the member, and tells nobody. A process must have no threads left. */
void fg_members_remove_thread(struct fg_poller *census, struct fg_polled_thread *thread);
void fg_members_remove_process(struct fg_poller *census, struct fg_polled_process *process);

#endif

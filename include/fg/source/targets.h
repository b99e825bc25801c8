/* The running processes and threads that the user named. They are watched, and never signalled. */
#ifndef FG_SOURCE_TARGETS_H
#define FG_SOURCE_TARGETS_H

#include "fg/source/source.h"

struct fg_targets;

/* Fails if an id of the scope is gone, a zombie, someone else's, or a thread's where a process's
 * was wanted. */
struct fg_targets *fg_targets_find(const struct fg_scope *scope, struct fg_error *error);
void fg_targets_destroy(struct fg_targets *targets);

/* What to call the recording: the first target's name, the cgroup's, or "system". */
char *fg_targets_name(const struct fg_targets *targets);

/* Whether all of them have exited; never so for a scope that names no ids. */
bool fg_targets_have_ended(struct fg_targets *targets);

#endif

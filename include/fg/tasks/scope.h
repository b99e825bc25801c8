/* What a recording attaches to. The processes that the user named are never signalled. */
#ifndef FG_TASKS_SCOPE_H
#define FG_TASKS_SCOPE_H

#include "fg/base/error.h"
#include "fg/os/procfs.h"

/* What to sample, when it is not a command that is launched. */
struct fg_scope {
    struct fg_ids processes; /* with all their threads and descendants, present and later */
    struct fg_ids threads;   /* these alone */
    bool is_whole_system;
    const char *cpus;   /* a list such as "0-3,8", or NULL */
    const char *cgroup; /* or NULL */
    pid_t recorder;     /* to be left out, where the sampling has a process of its own; or 0 */
};

/* Whether it covers whatever runs on some CPUs or in a cgroup, rather than given ids. */
static inline bool fg_scope_is_wide(const struct fg_scope *scope)
{
    return scope->is_whole_system || scope->cpus || scope->cgroup;
}

static inline bool fg_scope_has_ids(const struct fg_scope *scope)
{
    return scope->processes.count > 0 || scope->threads.count > 0;
}

struct fg_named_tasks;

/* Fails if an id of the scope is gone, a zombie, someone else's, or a thread's where a process's
 * was wanted. */
struct fg_named_tasks *fg_named_tasks_find(const struct fg_scope *scope, struct fg_error *error);
void fg_named_tasks_destroy(struct fg_named_tasks *tasks);

/* What to call the recording: the first task's name, the cgroup's, or "system". */
char *fg_named_tasks_name(const struct fg_named_tasks *tasks);

/* Whether all of them have exited; never so for a scope that names no ids. */
bool fg_named_tasks_have_ended(struct fg_named_tasks *tasks);

#endif

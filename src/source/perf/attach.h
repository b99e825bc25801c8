/* Opens events on a scope: -p, -t, -G, -a or -C. */
#ifndef FG_SOURCE_PERF_ATTACH_H
#define FG_SOURCE_PERF_ATTACH_H

#include "event_set.h"

/* Set the first two fields and zero the rest. */
struct fg_attachment {
    const struct fg_scope *scope;
    struct fg_event_set *events;
    struct fg_ids processes; /* all that were found, descendants too */
    struct fg_map attached;  /* by thread id: when, until its next fork has been seen */
    struct fg_map refused;   /* by pid: the descendants that we may not sample */
    struct fg_map owners;    /* by thread id and CPU: the id of the event whose samples count */
    uint64_t kept;           /* samples */
    uint64_t duplicates;

    char *cgroup;       /* its path, or NULL */
    ino_t cgroup_inode; /* of the one that the events are on */
    int inotify;        /* with a cgroup: readable when another is made beside it; or -1 */
};

/* The scope's cgroup is a folder, a path within the hierarchy, or a unit in system.slice. */
bool fg_attach(struct fg_attachment *attachment, const struct fg_log *log, struct fg_error *error);
void fg_attachment_deinit(struct fg_attachment *attachment);

/* Follows forks, execs and exits. */
void fg_attachment_follow(struct fg_attachment *attachment, const struct fg_event *event);

/* False if the sample is a duplicate: another event samples the same thread on that CPU. */
bool fg_attachment_admits(struct fg_attachment *attachment, pid_t tid, int cpu, uint64_t event_id);

/* Moves the events to the cgroup that has the name now, if that is another. */
bool fg_attachment_follow_cgroup(struct fg_attachment *attachment, struct fg_error *error);

/* The mount point, in a file of the form of /proc/mounts, of the hierarchy that perf follows: the
 * version 1 one with its controller, else the unified one. NULL if there is neither. */
char *fg_cgroup_mount(const char *table);

#endif

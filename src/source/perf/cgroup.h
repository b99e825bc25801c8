/* A cgroup, followed by name: when a service restarts, a new one takes the old one's place. */
#ifndef FG_SOURCE_PERF_CGROUP_H
#define FG_SOURCE_PERF_CGROUP_H

#include "channels.h"

struct fg_cgroup {
    char *path;
    ino_t inode; /* of the one that is tapped */
    int watch;   /* readable when a cgroup is made beside it; or -1 */
};

/* `name` is a cgroup's folder, its path within the hierarchy, or a unit in system.slice. */
struct fg_cgroup *fg_cgroup_attach(const char *name, struct fg_channels *channels,
                                   struct fg_error *error);
void fg_cgroup_destroy(struct fg_cgroup *cgroup);

/* Moves the taps to the cgroup that has the name now, if that is another. */
bool fg_cgroup_follow(struct fg_cgroup *cgroup, struct fg_channels *channels,
                      struct fg_error *error);

/* Appends the processes that are in it, but not those in the cgroups below. */
void fg_cgroup_members(const struct fg_cgroup *cgroup, struct fg_ids *ids);

/* The mount point, in a file of the form of /proc/mounts, of the hierarchy that perf follows: the
 * version 1 one with its controller, else the unified one. NULL if there is neither. */
char *fg_cgroup_mount(const char *table);

#endif

/* A process and its /tmp, held so that a later owner of the pid is never taken for it, and so that
 * its files can be read after it and its container have gone. It is not trusted. */
#ifndef FG_SYMBOL_JIT_TARGET_H
#define FG_SYMBOL_JIT_TARGET_H

#include <sys/stat.h>

#include "fg/base/buffer.h"
#include "fg/process/event.h"

struct fg_target {
    pid_t pid;
    pid_t own_pid; /* in its own namespace */
    uid_t user;    /* effective */
    gid_t group;
    uint64_t start_date; /* in nanoseconds since 1970 */
    int proc;            /* its folder in /proc, or -1 if it had gone */
    int tmp;             /* or -1 */
    bool is_hearsay;     /* as its event was */
};

struct fg_target_status {
    bool is_alive;
    bool is_stopped;
    uint64_t caught_signals; /* bit 0 is signal 1 */
};

/* Opens the process of an event. One that has gone already is taken to have shared our namespaces
 * and user, and to have started at `earliest`, by CLOCK_MONOTONIC. */
void fg_target_open(struct fg_target *target, const struct fg_event *event, uint64_t earliest);
void fg_target_close(struct fg_target *target);

/* Also brings the user and group up to date. */
struct fg_target_status fg_target_status(struct fg_target *target);

/* Replaces `content` with a file of the process's folder in /proc, or with nothing. */
bool fg_target_read(const struct fg_target *target, const char *name, struct fg_buffer *content);

bool fg_target_has_thread(const struct fg_target *target, const char *name);
bool fg_target_signal(const struct fg_target *target, int number);

/* Whether a file was last written before the process began. */
bool fg_target_is_older(const struct fg_target *target, const struct stat *status);

/* An O_PATH descriptor for `name` in `folder`, if it is of `type` (such as S_IFREG), has no other
 * name, and belongs to the process's user or to root. Otherwise -1, and `problem` says what is
 * wrong with it, or is NULL if there is no such file. Follows no link and opens no device. */
int fg_target_find(const struct fg_target *target, int folder, const char *name, mode_t type,
                   const char **problem);

/* fg_target_find, for a regular file, which is then opened for reading. */
int fg_target_open_file(const struct fg_target *target, int folder, const char *name,
                        const char **problem);

#endif

/* A process and its /tmp, held so that a later owner of the pid is never taken for it, and so that
 * its files can be read after it and its container have gone. It is not trusted. */
#ifndef FG_TARGET_PROCESS_HANDLE_H
#define FG_TARGET_PROCESS_HANDLE_H

#include <sys/stat.h>

#include "fg/base/buffer.h"
#include "fg/event/event.h"

struct fg_process_handle {
    pid_t pid;
    pid_t own_pid; /* in its own namespace */
    uid_t user;    /* effective */
    gid_t group;
    uint64_t start_date; /* in nanoseconds since 1970 */
    int proc;            /* its folder in /proc, or -1 if it had gone */
    int tmp;             /* or -1 */
    bool is_unverified;  /* as its event was */
};

struct fg_handle_status {
    bool is_alive;
    bool is_stopped;
    uint64_t caught_signals; /* bit 0 is signal 1 */
};

/* Opens the process of an event. One that has gone already is taken to have shared our namespaces
 * and user, and to have started at `earliest`, by CLOCK_MONOTONIC. */
void fg_handle_open(struct fg_process_handle *process, const struct fg_event *event,
                    uint64_t earliest);
void fg_handle_close(struct fg_process_handle *process);

/* Also brings the user and group up to date. */
struct fg_handle_status fg_handle_status(struct fg_process_handle *process);

/* Replaces `content` with a file of the process's folder in /proc, or with nothing. */
bool fg_handle_read(const struct fg_process_handle *process, const char *name,
                    struct fg_buffer *content);

/* As fg_jit_map_read_options. */
void fg_handle_read_options(const struct fg_process_handle *process, const char *const *variables,
                            struct fg_buffer *options);

bool fg_handle_has_thread(const struct fg_process_handle *process, const char *name);
bool fg_handle_signal(const struct fg_process_handle *process, int number);

/* Whether a file was last written before the process began. */
bool fg_handle_is_older(const struct fg_process_handle *process, const struct stat *status);

/* An O_PATH descriptor for `name` in `folder`, if it is of `type` (such as S_IFREG), has no other
 * name, and belongs to the process's user or to root. Otherwise -1, and `problem` says what is
 * wrong with it, or is NULL if there is no such file. Follows no link and opens no device. */
int fg_handle_find(const struct fg_process_handle *process, int folder, const char *name,
                   mode_t type, const char **problem);

/* fg_handle_find, for a regular file, which is then opened for reading. */
int fg_handle_open_file(const struct fg_process_handle *process, int folder, const char *name,
                        const char **problem);

/* An O_PATH descriptor for a folder, as the process sees its path; or -1. */
int fg_handle_open_folder(const struct fg_process_handle *process, const char *path);

/* As fg_handle_open_file, for a file that the process has open, and which may have been removed.
 * `path` is as /proc gives it. `problem` is left alone if there is no such file. */
int fg_handle_open_held_file(const struct fg_process_handle *process, const char *path,
                             const char **problem);

/* What to add to the process's CLOCK_MONOTONIC to get ours, across time namespaces. */
uint64_t fg_handle_clock_offset(const struct fg_process_handle *process);

#endif

/* What one of a traced thread's descriptors refers to, and the settings of that socket or
 * terminal. */
#ifndef FG_TRACEE_TRACEE_FD_H
#define FG_TRACEE_TRACEE_FD_H

#include "fg/base/memory.h"
#include "fg/tracee/stop.h"

enum fg_remote_file_kind {
    FG_FILE_OTHER,
    FG_FILE_REGULAR,
    FG_FILE_PIPE,
    FG_FILE_SOCKET,
    FG_FILE_TERMINAL,
    FG_FILE_ENDLESS, /* a device that never blocks or ends, such as /dev/zero and /dev/urandom */
};

struct fg_remote_file {
    pid_t pid;
    pid_t tid;
    struct fg_stop *stop; /* NULL if the thread is not stopped */
    int number;
    enum fg_remote_file_kind kind;
    dev_t device;
    uint64_t inode;
    bool is_pty_master;
    bool has_tried_copy;
    int copy; /* our duplicate of the descriptor, or -1 */
};

struct fg_remote_file fg_remote_file_of(pid_t pid, pid_t tid, struct fg_stop *stop,
                                        uint64_t number);
void fg_remote_file_deinit(struct fg_remote_file *file);
#define FG_AUTO_REMOTE_FILE FG_CLEANUP(fg_remote_file_deinit)

/* Whether the descriptor still refers to the same file. */
bool fg_remote_file_is_unchanged(const struct fg_remote_file *file);

bool fg_remote_file_is_blocking(const struct fg_remote_file *file);

enum fg_socket_kind {
    FG_SOCKET_MESSAGES, /* it preserves message boundaries, or its kind is unknown */
    FG_SOCKET_UNIX_STREAM,
    FG_SOCKET_NETWORK_STREAM,
};

enum fg_socket_kind fg_socket_kind(struct fg_remote_file *file);

/* poll's revents, without waiting; 0 if the descriptor cannot be duplicated. */
short fg_socket_events(struct fg_remote_file *file, short wanted);

/* An integer option of SOL_SOCKET; 0 if it cannot be read. */
int fg_socket_option(struct fg_remote_file *file, int option);

/* FIONREAD; 0 if it cannot be read. */
int fg_socket_unread(struct fg_remote_file *file);

/* SIOCATMARK: whether the next byte is out-of-band, which ends a receive. */
bool fg_socket_is_at_mark(struct fg_remote_file *file);

/* SO_RCVTIMEO or SO_SNDTIMEO in nanoseconds, where 0 is none. False if it cannot be read. */
bool fg_socket_timeout(struct fg_remote_file *file, int option, uint64_t *timeout);

/* VMIN, and VTIME in nanoseconds. They are 1 and 0 where they do not apply or cannot be read. */
struct fg_terminal_mode {
    uint64_t minimum;
    uint64_t timeout;
};

struct fg_terminal_mode fg_terminal_mode(struct fg_remote_file *file);

#endif

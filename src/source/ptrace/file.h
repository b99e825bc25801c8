/* What one of a target's descriptors refers to, and how it is set. */
#ifndef FG_SOURCE_PTRACE_FILE_H
#define FG_SOURCE_PTRACE_FILE_H

#include "fg/base/memory.h"
#include "stop.h"

enum fg_file_kind {
    FG_FILE_OTHER,
    FG_FILE_REGULAR,
    FG_FILE_PIPE,
    FG_FILE_SOCKET,
    FG_FILE_TERMINAL,
    FG_FILE_GENERATOR, /* /dev/zero, /dev/urandom and their like, which never wait or run out */
};

/* The settings of a socket or terminal are read from a copy of the descriptor. Where the kernel
 * refuses us one, as in most containers, a stopped thread is made to read them. */
struct fg_file {
    pid_t pid;
    pid_t tid;
    struct fg_stop *stop; /* NULL if the thread is not stopped */
    int number;
    enum fg_file_kind kind;
    dev_t device;
    uint64_t inode;
    bool is_pty_master;
    bool has_tried_copy;
    int copy;
};

struct fg_file fg_file_of(pid_t pid, pid_t tid, struct fg_stop *stop, uint64_t number);
void fg_file_deinit(struct fg_file *file);
#define FG_AUTO_FILE FG_CLEANUP(fg_file_deinit)

/* Whether the descriptor still refers to it. */
bool fg_file_is_unchanged(const struct fg_file *file);

bool fg_file_is_blocking(const struct fg_file *file);

enum fg_socket_kind {
    FG_SOCKET_MESSAGES, /* it keeps the boundaries of messages, or is not known */
    FG_SOCKET_UNIX_STREAM,
    FG_SOCKET_NETWORK_STREAM,
};

enum fg_socket_kind fg_socket_kind(struct fg_file *file);

/* What poll says now; 0 if we have no copy to ask about. */
short fg_socket_events(struct fg_file *file, short wanted);

/* An integer option of SOL_SOCKET; 0 if it cannot be read. */
int fg_socket_option(struct fg_file *file, int option);

/* How many bytes can be received at once; 0 if that cannot be read. */
int fg_socket_unread(struct fg_file *file);

/* Whether the next byte is out-of-band, before which a receive ends. */
bool fg_socket_is_at_mark(struct fg_file *file);

/* SO_RCVTIMEO or SO_SNDTIMEO in nanoseconds, where 0 is none. False if it cannot be read. */
bool fg_socket_timeout(struct fg_file *file, int option, uint64_t *timeout);

/* VMIN, and VTIME in nanoseconds. They are 1 and 0 where they do not apply or cannot be read. */
struct fg_terminal_mode {
    uint64_t minimum;
    uint64_t timeout;
};

struct fg_terminal_mode fg_terminal_mode(struct fg_file *file);

#endif

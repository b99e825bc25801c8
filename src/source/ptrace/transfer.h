/* To a system call in progress a stop looks like a signal, so one that moves bytes may return with
 * only some of them moved. Nothing shows from outside that a running thread is in such a call. So
 * the stopped thread is made to call again for the rest, and then returns the sum.
 *
 * Nor does anything show whether the stop was the cause. If it was not, the further call meets the
 * same end of file, error or signal, and the count stays as it was.
 *
 * It is the same system call, so that a seccomp filter sees nothing new. This file decides whether
 * a further call is due and safe; remainder.h and batch.h say what it moves. */
#ifndef FG_SOURCE_PTRACE_TRANSFER_H
#define FG_SOURCE_PTRACE_TRANSFER_H

#include "attempt.h"
#include "file.h"

struct fg_transfer;

/* How the bytes are given. `length_argument` is the last of those named. */
enum fg_layout {
    FG_LAYOUT_BUFFER,   /* an address and a length */
    FG_LAYOUT_VECTOR,   /* the address and the count of some struct iovec */
    FG_LAYOUT_MESSAGE,  /* the address of a struct msghdr */
    FG_LAYOUT_MESSAGES, /* the address and the count of some struct mmsghdr */
    FG_LAYOUT_LENGTH,   /* a length; the kernel has advanced the offsets */
};

/* How many of `length` bytes the call would have waited for, undisturbed. */
typedef uint64_t fg_goal_finder(struct fg_transfer *transfer, uint64_t length);

struct fg_transfer_rule {
    fg_goal_finder *find_goal;
    enum fg_layout layout;
    size_t length_argument;
    size_t flags_argument; /* with MSG_ flags, or 0 */
    size_t file_argument;
};

struct fg_transfer {
    struct fg_stop *stop;
    const struct fg_transfer_rule *rule;
    struct fg_syscall call; /* as the thread made it, but for flags that apply only once */
    struct fg_file file;    /* that it may wait for */
    struct fg_attempt attempt;
    uint64_t flags;
    enum fg_socket_kind socket;
    bool never_waits; /* so it is over once it has come back short with no signal to blame */
    bool hides_signal;
    bool is_output_full; /* the last call was a send that came back short */
    short events;        /* for which a TCP socket is polled before each further call; or 0 */
    bool is_repeated;    /* it consumes nothing, so each further call starts from the first byte */
};

/* False if the call at which the thread has stopped is no transfer; nothing is then to be freed. */
bool fg_transfer_init(struct fg_transfer *transfer, struct fg_stop *stop);
void fg_transfer_deinit(struct fg_transfer *transfer);

/* Makes one further call, and returns its result; or 0 if it failed, or must not be made. */
uint64_t fg_transfer_attempt(struct fg_transfer *transfer, const struct fg_syscall *call);

/* Whether the call waits when it can move nothing. If so, this also reads its timeout. */
bool fg_transfer_waits(struct fg_transfer *transfer);

/* An error that a further call has taken from the socket, and that would else have been left there
 * for the thread's next call; or 0. */
int fg_transfer_taken_error(struct fg_transfer *transfer);

/* Whether `call` moves bytes to or from this descriptor. */
bool fg_is_transfer_on(const struct fg_syscall *call, int descriptor);

#endif

/* Completes a system call that moves bytes, when a stop has made it return a short count. */
#ifndef FG_TRACEE_SHORT_IO_H
#define FG_TRACEE_SHORT_IO_H

#include "fg/tracee/timeout.h"
#include "tracee_fd.h"

/* An error that an injected call took from a socket, and that the thread's next call should get. */
struct fg_socket_error {
    int number; /* 0 if there is none */
    int descriptor;
};

/* Moves the rest of the bytes, and sets the result that the thread will return. Does nothing if it
 * has not stopped in such a call. */
struct fg_socket_error fg_transfer_complete(struct fg_stop *stop);

/* Whether `call` moves bytes to or from this descriptor. */
bool fg_is_transfer_on(const struct fg_syscall *call, int descriptor);

/* The rest is what short_io_rules.c provides to short_io.c. */

/* How a call describes its bytes. `length_argument` is the last of the arguments named here. */
enum fg_transfer_layout {
    FG_TRANSFER_BUFFER,   /* an address and a length */
    FG_TRANSFER_IOVECS,   /* the address and the count of an array of struct iovec */
    FG_TRANSFER_MSGHDR,   /* the address of a struct msghdr */
    FG_TRANSFER_MMSGHDRS, /* the address and the count of an array of struct mmsghdr */
    FG_TRANSFER_LENGTH,   /* only a length, since the kernel has advanced the offsets */
};

struct fg_transfer {
    struct fg_stop *stop;
    const struct fg_transfer_rule *rule;
    struct fg_syscall call;     /* as the thread made it, less the flags that apply only once */
    struct fg_remote_file file; /* the one that it may block on */
    struct fg_retry retry;
    uint64_t flags;
    enum fg_socket_kind socket;
    bool never_waits;     /* so a short count is final, unless a signal caused it */
    bool discards_signal; /* the SIGPIPE or SIGXFSZ of a failed injected call */
    bool is_output_full;  /* the last call was a send with a short count */
    short events;         /* for which a TCP socket is polled before each injected call; or 0 */
    bool is_repeated;     /* it consumes nothing, so each call starts from the first byte */
    bool has_read_pending;
    uint64_t pending; /* the thread's signals before the first injected call */
    int error;        /* of the last injected call that failed, or 0 */
};

struct fg_transfer_rule {
    /* How many of `length` bytes the call would have waited for, had there been no stop. */
    uint64_t (*full_count)(struct fg_transfer *transfer, uint64_t length);
    enum fg_transfer_layout layout;
    size_t length_argument;
    size_t flags_argument; /* the one with MSG_ flags, or 0 */
    size_t file_argument;
};

/* False if the thread has not stopped in a short transfer. Otherwise fg_transfer_finish follows. */
bool fg_transfer_init(struct fg_transfer *transfer, struct fg_stop *stop);
struct fg_socket_error fg_transfer_finish(struct fg_transfer *transfer);

/* Injects one call, and returns its count; or 0 if it failed, or must not be made. */
uint64_t fg_transfer_call(struct fg_transfer *transfer, const struct fg_syscall *call);

/* Whether the call blocks when it can move nothing. If so, this also reads its timeout. */
bool fg_transfer_is_blocking(struct fg_transfer *transfer);

#endif

/* To a system call in progress a stop looks like a signal, so one that moves bytes may return with
 * only some of them moved. Nothing shows from outside that a running thread is in such a call. So
 * the stopped thread is made to call again for the rest, and then returns the sum.
 *
 * Nor does anything show whether the stop was the cause. If it was not, the further call meets the
 * same end of file, error or signal, and the count stays as it was.
 *
 * It is the same system call, so that a seccomp filter sees nothing new. */
#ifndef FG_SOURCE_PTRACE_TRANSFER_H
#define FG_SOURCE_PTRACE_TRANSFER_H

#include "attempt.h"
#include "file.h"
#include "message.h"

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
    bool is_repeated; /* it consumes nothing, so each further call starts from the first byte */
};

/* False if the call at which the thread has stopped is no transfer; nothing is then to be freed. */
bool fg_transfer_init(struct fg_transfer *transfer, struct fg_stop *stop);
void fg_transfer_deinit(struct fg_transfer *transfer);

/* For all but sendmmsg and recvmmsg. Sets the result that the thread will return. */
void fg_transfer_complete(struct fg_transfer *transfer);

/* Completes one message, of which `moved` bytes have been moved, and returns how many then have. */
uint64_t fg_transfer_complete_message(struct fg_transfer *transfer, struct fg_header *header,
                                      uint64_t moved);

/* Whether the call waits when it can move nothing. If so, this also reads its timeout. */
bool fg_transfer_waits(struct fg_transfer *transfer);

/* An error that a further call has taken from the socket, and that would else have been left there
 * for the thread's next call; or 0. */
int fg_transfer_taken_error(struct fg_transfer *transfer);

/* Whether `call` moves bytes to or from this descriptor. */
bool fg_is_transfer_on(const struct fg_syscall *call, int descriptor);

#endif

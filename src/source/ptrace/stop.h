/* Stopping one thread for a moment. It is traced only from the request to the release, so between
 * samples its signals, job control, exec and exit are no concern of ours, and a debugger or a
 * sanitizer may trace it.
 *
 * All calls for a stop come from one thread, which has no children and no other stop. Whenever that
 * thread ends, the kernel lets the target go, with any signal or exit status that was on its way.
 */
#ifndef FG_SOURCE_PTRACE_STOP_H
#define FG_SOURCE_PTRACE_STOP_H

#include "fg/base/buffer.h"
#include "machine.h"

struct fg_stop {
    pid_t tid;         /* not the one requested, if the thread has called exec meanwhile */
    int signal;        /* that the thread was about to take, or 0 */
    unsigned count;    /* of the times that it stopped for us */
    bool is_cut_short; /* it returns from a transfer that the stop may have shortened */
    struct fg_machine machine;
};

/* False with errno set. It waits while the process is in the midst of an exec. */
bool fg_stop_request(pid_t pid, pid_t tid);

/* Waits until the thread has stopped: in vfork or an uninterruptible sleep, that takes any time.
 * A shortened call that can be repeated is, and the thread stops at the end of that.
 * False if it has died or a signal ended the wait; the caller's thread must then end. */
bool fg_stop_await(struct fg_stop *stop);

/* Replaces `stack` with up to `size` bytes from the stack pointer upwards. */
void fg_stop_copy_stack(const struct fg_stop *stop, size_t size, struct fg_buffer *stack);

/* False if the thread has been killed; the caller's thread must then end. */
bool fg_stop_release(const struct fg_stop *stop);

/* As process_vm_readv, for one range. It needs the same permission as a stop. */
ssize_t fg_read_remote(pid_t tid, uint64_t address, void *bytes, size_t size);

#endif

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

#define FG_NO_DEADLINE UINT64_MAX

struct fg_stop {
    pid_t pid;
    pid_t tid; /* not the one requested, if the thread has called exec meanwhile */
    /* Called before the thread first makes a call for us, and some 20 times a second while it keeps
     * us waiting. */
    void (*tick)(void *context);
    void *context;

    uint64_t request_time; /* no call that the stop has interrupted began after this */
    unsigned count;        /* of the times that it stopped for us */
    bool has_executed;     /* it has just started a new program */
    /* Where it stopped first. It goes on from there when it is released, with `machine.result`. */
    struct fg_machine machine;

    /* Once any of these is set, the thread can make no more calls for us. */
    bool is_gone;
    bool has_own_signal; /* it is about to take one, or is stopped by job control */
    bool is_abandoned;   /* a tick may set it, to interrupt the call that is being made */

    int signal;
    bool was_interrupted; /* by us, at the deadline of its last call */
    bool is_diverted;     /* its registers are not those of `machine` */
    bool has_saved_scratch;
    unsigned char saved_scratch[FG_SCRATCH_SIZE];
    bool has_timer;
    int timer;
};

/* Call it once, before starting the threads that make stops. */
void fg_stop_prepare(void);

/* Set the first four fields, and zero the rest. False with errno set; otherwise fg_stop_release
 * must follow. It waits while the process is in the midst of an exec. */
bool fg_stop_request(struct fg_stop *stop);

/* Waits until the thread has stopped: in vfork or an uninterruptible sleep, that takes any time.
 * False if it has died. */
bool fg_stop_await(struct fg_stop *stop);

/* Replaces `stack` with up to `size` bytes from the stack pointer upwards. */
void fg_stop_copy_stack(const struct fg_stop *stop, size_t size, struct fg_buffer *stack);

/* False if the thread has been killed; the caller's thread must then end. */
bool fg_stop_release(struct fg_stop *stop);

/* The rest are for a thread that has stopped just after a system call. Each that returns a bool
 * fails if the thread has gone or has a signal of its own. Signals that it ignores are dropped. */

/* The address of FG_SCRATCH_SIZE bytes of its memory, which get their content back at the release.
 */
uint64_t fg_stop_scratch(struct fg_stop *stop);

/* Has it make `call`, and interrupts that at the deadline. On failure the call was not made. */
bool fg_stop_call(struct fg_stop *stop, const struct fg_syscall *call, uint64_t deadline,
                  long *result);

/* Whether it may be given calls that it does not make itself. A seccomp filter of its own could
 * kill it for one. */
bool fg_stop_may_add_calls(const struct fg_stop *stop);

/* Whether a signal, even an ignored one, or the deadline may have ended that call early. */
bool fg_stop_was_disturbed(const struct fg_stop *stop);

/* Takes back a signal that the call has raised, even if the thread blocks it. */
void fg_stop_discard_signal(struct fg_stop *stop, int number);

/* Lets it run its own code up to its next system call, which `machine` then is. That is left
 * undone, and is made after the release unless `machine.result` is set. It also fails at the
 * deadline. */
bool fg_stop_run_to_call(struct fg_stop *stop, uint64_t deadline);

/* Has it make that call now, and interrupts it at the deadline. Unlike after fg_stop_call, the
 * thread keeps the registers that the call leaves. */
bool fg_stop_allow_call(struct fg_stop *stop, uint64_t deadline);

/* Has it make `call` once it is released, in place of returning. */
void fg_stop_leave_with_call(struct fg_stop *stop, const struct fg_syscall *call);

#endif

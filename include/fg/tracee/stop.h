/* Stops one thread with ptrace, and makes it execute system calls for us.
 *
 * All functions for one stop must be called from one thread, which has no children and no other
 * tracee. If that thread ends, the kernel detaches the tracee, which keeps any signal or exit
 * status that was being reported. */
#ifndef FG_TRACEE_STOP_H
#define FG_TRACEE_STOP_H

#include "fg/arch/tracee.h"

#define FG_NO_DEADLINE UINT64_MAX

/* Where the thread was when it stopped. */
enum fg_stop_site {
    FG_SITE_USER_CODE,
    FG_SITE_SYSCALL_EXIT, /* returning from a system call that is none of the below */
    FG_SITE_WAIT_EXIT,    /* returning from one that does little but wait */
    FG_SITE_INTERRUPTED,  /* in one that the stop has interrupted */
    FG_SITE_EXEC,         /* starting a new program */
};

struct fg_stop {
    pid_t pid;
    pid_t tid; /* changes if the thread calls exec before it stops */
    /* Called before the first injected call, and every 50 ms while we wait for the thread. */
    void (*on_wait)(void *context);
    void *context;

    bool is_imminent; /* the thread is running on another CPU, so its stop is worth spinning for */

    uint64_t request_time; /* any call that the stop has interrupted began before this */
    unsigned count;        /* of its ptrace stops, including those of injected calls */
    bool has_executed;     /* it has just started a new program */
    enum fg_stop_site site;
    /* Its state at the first stop. It resumes from there, and its call returns `tracee.result`. */
    struct fg_tracee tracee;

    /* Once any of these is set, no more calls can be injected. */
    bool is_gone;
    bool has_own_signal; /* it is about to take a signal, or is stopped by job control */
    bool is_cancelled;   /* on_wait may set this, to interrupt the injected call */

    int signal;                 /* to deliver when it is released */
    bool has_passed_deadline;   /* so we interrupted its last call */
    bool has_changed_registers; /* they are not those of `tracee` */
    bool has_saved_scratch;
    unsigned char saved_scratch[FG_SCRATCH_SIZE];
    bool has_timer;
    int timer;
};

/* Call it once, before starting the threads that make stops. */
void fg_stop_prepare(void);

/* Attaches to the thread and interrupts it. Set the first five fields, and zero the rest. Returns
 * false with errno set; otherwise fg_stop_release must follow. Blocks during the process's exec. */
bool fg_stop_request(struct fg_stop *stop);

/* Waits until the thread has stopped, which in vfork or an uninterruptible sleep can take any time.
 * False if it has died. */
bool fg_stop_await(struct fg_stop *stop);

/* A thread that waits in vfork wakes only for SIGKILL. The kernel turns any other fatal signal into
 * SIGKILL, but not while a stop is requested, and a request cannot be withdrawn. Returns the signal
 * that would otherwise have killed the process by now, or 0. */
int fg_stop_delayed_fatal_signal(const struct fg_stop *stop);

/* Detaches. False if the thread has been killed; the calling thread must then end. */
bool fg_stop_release(struct fg_stop *stop);

/* The rest are for a thread that has stopped just after a system call. Those that resume it fail if
 * it has gone or has a signal of its own. Signals that it ignores are discarded. */

/* The address of FG_SCRATCH_SIZE bytes of its memory, which are restored when it is released. */
uint64_t fg_stop_scratch(struct fg_stop *stop);

/* Makes it execute `call`, which is interrupted at the deadline. False if the call was not made. */
bool fg_stop_inject_call(struct fg_stop *stop, const struct fg_syscall *call, uint64_t deadline,
                         long *result);

/* Whether calls other than the one that it was making may be injected. A seccomp filter of its own
 * could kill it for those. */
bool fg_stop_may_add_calls(const struct fg_stop *stop);

/* Whether a signal, even an ignored one, or the deadline may have ended the injected call early. */
bool fg_stop_was_cut_short(const struct fg_stop *stop);

static inline uint64_t fg_signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

/* Whether it blocks the signal, or has gone. */
bool fg_stop_blocks_signal(const struct fg_stop *stop, int number);

/* The signals that are pending for this thread alone, as a set of such bits. */
uint64_t fg_stop_pending_signals(const struct fg_stop *stop);

/* Discards a signal that an injected call has raised, even if the thread blocks it. */
void fg_stop_discard_signal(struct fg_stop *stop, int number);

/* Runs the thread up to its next system call, and describes that in `tracee`. The call is skipped;
 * the thread makes it once released, unless `tracee.result` is changed. Fails at the deadline. */
bool fg_stop_run_to_call(struct fg_stop *stop, uint64_t deadline);

/* Runs that skipped call now, and interrupts it at the deadline. Unlike after an injected call, the
 * thread keeps the registers that the call leaves. */
bool fg_stop_run_call(struct fg_stop *stop, uint64_t deadline);

/* Makes the thread execute `call` once it is released, instead of returning from its own. */
void fg_stop_call_on_release(struct fg_stop *stop, const struct fg_syscall *call);

#endif

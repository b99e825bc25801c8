/* Reads and sets the registers of a thread that is in a ptrace stop. Each function fails if the
 * thread has been killed. */
#ifndef FG_ARCH_TRACEE_H
#define FG_ARCH_TRACEE_H

#include <sys/user.h>

#include "fg/arch/registers.h"
#include "fg/arch/syscall_abi.h"

/* Holds a struct mmsghdr, a struct iovec and, last, a struct pollfd. With 4-byte words, the upper
 * half starts with the arguments of socketcall. */
#define FG_SCRATCH_SIZE 88

struct fg_tracee {
    struct fg_registers registers;
    uint64_t thread_pointer;
    bool is_foreign;           /* it runs 32-bit code */
    struct fg_syscall syscall; /* zeroed unless it stopped in one */
    long result;               /* of that call */
    uint64_t scratch; /* FG_SCRATCH_SIZE bytes of stack that a signal frame could overwrite too */
    struct user_regs_struct user; /* private to src/arch */
};

bool fg_tracee_read(pid_t tid, struct fg_tracee *tracee);

/* Whether the thread is just past the instruction that made `tracee->syscall`. False if it is about
 * to run a signal handler, or if its memory cannot be read. */
bool fg_tracee_is_after_syscall(pid_t tid, const struct fg_tracee *tracee);

/* Each moves the pc back to that instruction, to make `call`, or the thread's own call again. */
bool fg_tracee_set_syscall(pid_t tid, const struct fg_tracee *tracee,
                           const struct fg_syscall *call);
bool fg_tracee_repeat_syscall(pid_t tid, const struct fg_tracee *tracee);

/* At a syscall-exit stop: reads only the result. */
bool fg_tracee_read_result(pid_t tid, const struct fg_syscall *call, long *result);

/* Whether `tracee->result` differs from the register that it was read from. */
bool fg_tracee_has_new_result(const struct fg_tracee *tracee);

/* Writes back the registers that were read, with the current `tracee->result`. */
bool fg_tracee_restore(pid_t tid, const struct fg_tracee *tracee);

#endif

/* The registers of a thread that the caller has stopped. Each function fails if it was killed. */
#ifndef FG_SOURCE_PTRACE_MACHINE_H
#define FG_SOURCE_PTRACE_MACHINE_H

#include <sys/user.h>

#include "fg/arch/registers.h"
#include "syscall.h"

/* What the thread was doing when it stopped. */
enum fg_call {
    FG_CALL_NONE,      /* running its own code */
    FG_CALL_FINISHED,  /* returning from a system call that is none of the below */
    FG_CALL_WAIT,      /* returning from one that does little but wait */
    FG_CALL_SUSPENDED, /* waiting in one, to which it will go back */
    FG_CALL_EXEC,      /* starting a new program */
};

/* Holds a struct mmsghdr, a struct iovec and, last, a struct pollfd. With 4-byte words, the upper
 * half starts with the arguments of socketcall. */
#define FG_SCRATCH_SIZE 88

struct fg_machine {
    struct fg_registers registers;
    uint64_t thread_pointer;
    bool is_foreign;
    enum fg_call call;
    struct fg_syscall syscall; /* zeroed with FG_CALL_NONE */
    long result;
    uint64_t scratch; /* FG_SCRATCH_SIZE bytes of the stack that a signal could overwrite too */
    struct user_regs_struct user;
};

bool fg_machine_read(pid_t tid, struct fg_machine *machine);

/* Whether the thread is just past the instruction that made `machine->syscall`. It is not if it is
 * about to run a signal handler, or if its memory may not be read. */
bool fg_machine_is_after_call(pid_t tid, const struct fg_machine *machine);

/* Has the thread go back to that instruction, and make `call` with it. */
bool fg_machine_prepare_call(pid_t tid, const struct fg_machine *machine,
                             const struct fg_syscall *call);

/* Has the thread go back to that instruction, and make its own call again. */
bool fg_machine_repeat_call(pid_t tid, const struct fg_machine *machine);

/* At the exit of a call: reads its result alone. */
bool fg_machine_read_result(pid_t tid, const struct fg_syscall *call, long *result);

/* Gives the thread the registers that were read, with `machine->result` as it is now. */
bool fg_machine_restore(pid_t tid, const struct fg_machine *machine);

#endif

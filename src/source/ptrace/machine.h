/* The registers of a thread that the caller has stopped. */
#ifndef FG_SOURCE_PTRACE_MACHINE_H
#define FG_SOURCE_PTRACE_MACHINE_H

#include <sys/types.h>

#include "fg/process/registers.h"
#include "transfer.h"

/* What the thread was doing when it stopped. */
enum fg_call {
    FG_CALL_NONE,      /* running its own code */
    FG_CALL_FINISHED,  /* returning from a system call that is none of the below */
    FG_CALL_WAIT,      /* returning from one that does little but wait */
    FG_CALL_SUSPENDED, /* waiting in one, to which it will go back */
    FG_CALL_EXEC,      /* starting a new program */
};

struct fg_machine {
    struct fg_registers registers;
    uint64_t thread_pointer;
    bool is_foreign;
    enum fg_call call;
    bool has_called_scheduler;   /* the call is a cheap one in which it may lose its CPU */
    struct fg_transfer transfer; /* zeroed unless a native call has finished */
};

/* With `hides_stop`, a system call that the stop has made fail with EINTR is set to start again,
 * unless a signal handler runs first. False if the thread has been killed. */
bool fg_machine_read(pid_t tid, bool hides_stop, struct fg_machine *machine);

/* Has the thread make the call from which it is returning again, once it is let go. */
void fg_machine_repeat_call(pid_t tid);

#endif

#include "repair.h"

#include "batch.h"
#include "fg/base/clock.h"
#include "remainder.h"
#include "restart.h"

/* For how long a thread is followed, to give it an error that was taken from its socket. */
#define MOST_CALLS_FOLLOWED 64
#define LONGEST_FOLLOWING (100 * FG_MILLISECOND)

struct socket_error {
    int number; /* or 0 */
    int descriptor;
};

static struct socket_error repair(struct fg_stop *stop)
{
    const struct fg_machine *machine = &stop->machine;
    enum fg_syscall_name name = machine->syscall.name;
    struct socket_error taken = {0};
    if (machine->call == FG_CALL_NONE || stop->has_own_signal ||
        (fg_is_interruption(machine->result) && !fg_restart_call(stop)))
        return taken;
    if (name == FG_SYS_IO_GETEVENTS || name == FG_SYS_IO_URING_ENTER)
        fg_restart_event_wait(stop);
    struct fg_transfer transfer;
    if (!fg_transfer_init(&transfer, stop))
        return taken;
    if (name == FG_SYS_SENDMMSG || name == FG_SYS_RECVMMSG)
        fg_batch_complete(&transfer);
    else
        fg_remainder_move(&transfer);
    taken = (struct socket_error){fg_transfer_taken_error(&transfer), transfer.file.number};
    fg_transfer_deinit(&transfer);
    return taken;
}

/* A traced thread must not execute a program or start a leak check, and after a close the number
 * may be another file's. */
static bool ends_following(const struct fg_syscall *call, int descriptor)
{
    return call->name == FG_SYS_EXECVE || call->name == FG_SYS_CLONE ||
           call->name == FG_SYS_VFORK ||
           (call->name == FG_SYS_CLOSE && (int)call->arguments[0] == descriptor);
}

/* No call puts an error back in a socket. Without it, the thread's next write would raise SIGPIPE,
 * and its next read would take a reset for the end of the data. So we give it that result. This is
 * needed only where the transfer could not wait in poll. */
static void deliver_error(struct fg_stop *stop, struct socket_error taken)
{
    uint64_t deadline = fg_now() + LONGEST_FOLLOWING;
    const struct fg_syscall *call = &stop->machine.syscall;
    for (int count = 0; count < MOST_CALLS_FOLLOWED && fg_stop_run_to_call(stop, deadline);
         count++) {
        if (fg_is_transfer_on(call, taken.descriptor)) {
            stop->machine.result = -taken.number;
            return;
        }
        if (ends_following(call, taken.descriptor) || !fg_stop_allow_call(stop, deadline))
            return;
        if (fg_stop_was_disturbed(stop)) {
            repair(stop);
            return;
        }
    }
}

void fg_repair_call(struct fg_stop *stop)
{
    struct socket_error taken = repair(stop);
    if (taken.number != 0)
        deliver_error(stop, taken);
}

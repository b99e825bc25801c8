#include "vfork.h"

#include "../watch/gauge.h"
#include "signals.h"
#include "syscall.h"

static bool is_making_process(pid_t tid, long number, const uint64_t *arguments)
{
    /* Which ABI it uses does not show; in the other, these numbers are not of calls that sleep. */
    for (int is_32_bit = 0; is_32_bit <= 1; is_32_bit++) {
        enum fg_syscall_name name = fg_syscall_decode(tid, is_32_bit, number, arguments).name;
        if (name == FG_SYS_VFORK || name == FG_SYS_CLONE)
            return true;
    }
    return false;
}

int fg_vfork_overdue_signal(pid_t pid, pid_t tid)
{
    struct fg_signals signals = fg_signals_read(tid);
    uint64_t due = signals.pending & signals.fatal & ~signals.blocked;
    struct fg_gauge gauge = fg_gauge_of(pid, tid);
    long number = 0;
    uint64_t arguments[FG_CALL_ARGUMENT_COUNT];
    bool is_overdue = due != 0 && fg_gauge_call(&gauge, &number, arguments) &&
                      is_making_process(tid, number, arguments);
    fg_gauge_close(&gauge);
    return is_overdue ? __builtin_ctzll(due) + 1 : 0;
}

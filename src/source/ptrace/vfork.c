#include "vfork.h"

#include "../watch/gauge.h"
#include "signals.h"
#include "syscall.h"

static bool is_making_process(pid_t pid, pid_t tid)
{
    struct fg_gauge gauge = fg_gauge_of(pid, tid);
    struct fg_condition condition;
    long number = 0;
    uint64_t arguments[FG_CALL_ARGUMENT_COUNT];
    enum fg_syscall_name name = FG_SYS_OTHER;
    if (fg_gauge_condition(&gauge, &condition) && fg_gauge_call(&gauge, &number, arguments))
        name = fg_syscall_decode(tid, condition.stack_start <= UINT32_MAX, number, arguments).name;
    fg_gauge_close(&gauge);
    return name == FG_SYS_VFORK || name == FG_SYS_CLONE;
}

int fg_vfork_overdue_signal(pid_t pid, pid_t tid)
{
    struct fg_signals signals = fg_signals_read(tid);
    uint64_t due = signals.pending & signals.fatal & ~signals.blocked;
    return due != 0 && is_making_process(pid, tid) ? __builtin_ctzll(due) + 1 : 0;
}

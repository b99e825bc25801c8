#include "vfork.h"

#include "fg/os/task_files.h"
#include "signals.h"
#include "syscall.h"

static bool is_making_process(pid_t pid, pid_t tid)
{
    struct fg_task_files files = fg_task_files_of(pid, tid);
    struct fg_task_stat condition;
    long number = 0;
    uint64_t arguments[FG_CALL_ARGUMENT_COUNT];
    enum fg_syscall_name name = FG_SYS_OTHER;
    if (fg_task_read_stat(&files, &condition) && fg_task_read_syscall(&files, &number, arguments))
        name = fg_syscall_decode(tid, condition.stack_start <= UINT32_MAX, number, arguments).name;
    fg_task_files_close(&files);
    return name == FG_SYS_VFORK || name == FG_SYS_CLONE;
}

int fg_vfork_overdue_signal(pid_t pid, pid_t tid)
{
    struct fg_signals signals = fg_signals_read(tid);
    uint64_t due = signals.pending & signals.fatal & ~signals.blocked;
    return due != 0 && is_making_process(pid, tid) ? __builtin_ctzll(due) + 1 : 0;
}

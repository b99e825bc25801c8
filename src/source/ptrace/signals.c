#include "signals.h"

#include <signal.h>

#include "fg/base/number.h"
#include "fg/os/procfs.h"

#define BIT(name) (UINT64_C(1) << (SIG##name - 1))

/* The default actions, as in signal(7). */
#define IGNORED (BIT(CHLD) | BIT(CONT) | BIT(URG) | BIT(WINCH))
#define STOPPING (BIT(STOP) | BIT(TSTP) | BIT(TTIN) | BIT(TTOU))
#define DUMPING                                                                                  \
    (BIT(QUIT) | BIT(ILL) | BIT(TRAP) | BIT(ABRT) | BIT(FPE) | BIT(SEGV) | BIT(BUS) | BIT(SYS) | \
     BIT(XCPU) | BIT(XFSZ))

static uint64_t set_in(struct fg_span status, const char *key)
{
    uint64_t set = 0;
    fg_parse_hex(fg_status_field(status, key), &set);
    return set;
}

struct fg_signals fg_signals_read(pid_t tid)
{
    FG_AUTO_BUFFER struct fg_buffer file = {0};
    if (!fg_proc_read(tid, tid, "status", &file))
        return (struct fg_signals){0};
    struct fg_span status = fg_buffer_span(&file);
    uint64_t ignored = set_in(status, "SigIgn");
    uint64_t by_default = ~(ignored | set_in(status, "SigCgt"));
    /* The first process of a pid namespace takes only the signals that it handles. */
    if (fg_span_ends_with(fg_status_field(status, "NStgid"), "\t1"))
        ignored |= by_default & ~(BIT(KILL) | BIT(STOP));
    uint64_t own_pending = set_in(status, "SigPnd");
    return (struct fg_signals){
        .pending = own_pending | set_in(status, "ShdPnd"),
        .own_pending = own_pending,
        .blocked = set_in(status, "SigBlk"),
        .ignored = ignored | (by_default & IGNORED),
        .fatal = by_default & ~(ignored | IGNORED | STOPPING | DUMPING),
    };
}

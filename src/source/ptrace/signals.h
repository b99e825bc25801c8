/* What a target's thread does with signals, as /proc shows it. Each set has bit N-1 for signal N.
 */
#ifndef FG_SOURCE_PTRACE_SIGNALS_H
#define FG_SOURCE_PTRACE_SIGNALS_H

#include <stdint.h>
#include <sys/types.h>

struct fg_signals {
    uint64_t pending;     /* for this thread, or for any of its process */
    uint64_t own_pending; /* for this thread alone */
    uint64_t blocked;
    /* The kernel drops these as they are sent, unless the thread is traced. Then they wake it. */
    uint64_t ignored;
    uint64_t fatal; /* these end the process, with no core dump */
};

static inline uint64_t fg_signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

/* All the sets are empty if the thread has gone. */
struct fg_signals fg_signals_read(pid_t tid);

#endif

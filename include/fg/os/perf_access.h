/* Says why perf_event_open was refused, and what would allow it. */
#ifndef FG_OS_PERF_ACCESS_H
#define FG_OS_PERF_ACCESS_H

#include "fg/base/error.h"

/* Each is the highest kernel.perf_event_paranoid that allows it. */
enum fg_perf_access {
    FG_ACCESS_WHOLE_CPUS = 0,
    FG_ACCESS_KERNEL = 1,
    FG_ACCESS_OWN_PROCESSES = 2,
};

/* Always false. `cause` is the errno of perf_event_open. */
bool fg_explain_perf_refusal(int cause, enum fg_perf_access access, struct fg_error *error);

#endif

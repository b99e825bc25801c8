/* Why perf_event_open said no, and what would change its mind. */
#ifndef FG_SOURCE_PERF_REFUSAL_H
#define FG_SOURCE_PERF_REFUSAL_H

#include "events.h"

/* Each is the highest kernel.perf_event_paranoid that allows it. */
enum fg_perf_need {
    FG_NEEDS_WHOLE_CPUS = 0,
    FG_NEEDS_KERNEL = 1,
    FG_NEEDS_OWN_PROCESSES = 2,
};

/* `cause` is the errno. */
void fg_perf_explain_refusal(int cause, enum fg_perf_need need, struct fg_error *error);

/* False, with the error untouched, unless `cause` means that the machine lacks the event. */
bool fg_perf_explain_absence(int cause, const struct fg_perf_event *event, struct fg_error *error);

#endif

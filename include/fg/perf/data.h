/* A recording of perf record, as a source of events. It is read only as fast as they are taken, so
 * none is dropped. No id in an event is that of a process here. */
#ifndef FG_PERF_DATA_H
#define FG_PERF_DATA_H

#include <sys/stat.h>

#include "fg/base/log.h"
#include "fg/event/event.h"

struct fg_perf_data;

/* The texts are empty, and the numbers 0, where the recording does not say. */
struct fg_perf_data_facts {
    /* In the words of the sample stream's header. */
    const char *mode;
    const char *event;
    const char *unit;
    const char *command;
    uint64_t rate;
    uint64_t period;
    uint64_t cpus;
    uint64_t time; /* of the start, by the clock of the events */
    uint64_t date; /* the same instant, in nanoseconds since 1970 */

    enum fg_callers callers;
    bool is_foreign;   /* it was made on another kind of processor */
    bool is_monotonic; /* its clock is CLOCK_MONOTONIC, and not perf's own */
    const char *host;
    const char *release; /* of the kernel */

    /* Of the file itself. */
    const char *path;
    struct stat status;
    uint64_t created; /* as `date` */
};

/* `path` is a file, a folder or "-". `event` names the one to take, or is NULL for the first. They
 * and `log` outlast it. It reads as far as the first record that has a time. */
struct fg_perf_data *fg_perf_data_open(const char *path, const char *event,
                                       const struct fg_log *log, struct fg_error *error);
void fg_perf_data_close(struct fg_perf_data *data);

const struct fg_perf_data_facts *fg_perf_data_facts(const struct fg_perf_data *data);

/* The next event, which lasts until the next call; NULL after the last, which is one of progress.
 */
const struct fg_event *fg_perf_data_next(struct fg_perf_data *data);

/* After the last event. Fails if the recording is damaged or could not be read. One that only stops
 * short of its end is no failure. */
bool fg_perf_data_finish(const struct fg_perf_data *data, bool *is_cut, struct fg_error *error);

/* Then: says what the recording lacks, and what of it was left out. */
void fg_perf_data_advise(const struct fg_perf_data *data);

#endif

/* Takes perf's warnings out of its text. With 2>&1 they land wherever its output buffer last filled
 * up, which is mostly within a line:
 *
 *     <tab>4a10 glaWarning:
 *     Processed 900 events and lost 2 chunks!
 *
 *     Check IO/CPU overload!
 *
 *     ze+0x1a (/opt/kiln/bin/kiln)
 */
#ifndef FG_FORMAT_PERF_WARNING_H
#define FG_FORMAT_PERF_WARNING_H

#include "fg/base/buffer.h"
#include "fg/base/log.h"

/* Starts zeroed but for its first two members. */
struct fg_perf_warning {
    const struct fg_log *log;
    const char *origin;
    bool has_come; /* some warning has, so far */
    bool is_open;
    bool expects_blank;
    struct fg_buffer broken_line;
};

void fg_perf_warning_deinit(struct fg_perf_warning *warning);

/* Returns true for a line that belongs to a warning, which it passes on to the log. Otherwise `raw`
 * is the line to read: itself, or a broken one made whole, which lasts until the next call. Either
 * has its line end. */
bool fg_perf_warning_absorb(struct fg_perf_warning *warning, struct fg_span *raw);

#endif

/* Tapping threads that run already, while they start others. The kernel does not say which of the
 * newcomers inherited a tap, so all that might not have are tapped too, and where that makes two,
 * the samples of one are dropped. */
#ifndef FG_SOURCE_PERF_ATTACH_H
#define FG_SOURCE_PERF_ATTACH_H

#include "channels.h"
#include "fg/base/map.h"

/* Zeroed is attached to nothing. */
struct fg_attachment {
    struct fg_ids processes; /* all that were found, descendants too */
    struct fg_map tapped;    /* by thread id: when, until its next fork has been seen */
    struct fg_map owners;    /* by thread id and CPU: the tap whose samples count */
    uint64_t kept;
    uint64_t repeated;
};

bool fg_attach(struct fg_attachment *attachment, const struct fg_scope *scope,
               struct fg_channels *channels, const struct fg_log *log, struct fg_error *error);
void fg_attachment_deinit(struct fg_attachment *attachment);

/* Takes note of a fork or an exit. */
void fg_attachment_follow(struct fg_attachment *attachment, const struct fg_event *event,
                          struct fg_channels *channels);

/* Whether a sample counts, which the tap numbered `tap` took of a thread on a CPU. */
bool fg_attachment_admits(struct fg_attachment *attachment, pid_t tid, int cpu, uint64_t tap);

#endif

/* Checks the threads and files that records name against what the kernel says. */
#ifndef FG_SOURCE_TIMER_VERIFY_H
#define FG_SOURCE_TIMER_VERIFY_H

#include "channel_reader.h"
#include "fg/base/log.h"
#include "fg/base/map.h"
#include "fg/os/launch.h"

enum fg_ancestry {
    FG_ANCESTRY_DESCENDANT, /* the command, or a descendant */
    FG_ANCESTRY_EXITED,     /* the id is not in use, so it cannot be verified */
    FG_ANCESTRY_UNRELATED,
};

#define FG_CACHED_PIDFD_COUNT 8

/* Shows cheaply that a verified process still has its pid. */
struct fg_cached_pidfd {
    pid_t pid; /* 0 if there is none */
    int descriptor;
};

/* Set `launch`, which adopts orphans, and zero the rest. */
struct fg_verifier {
    const struct fg_launch *launch;
    struct fg_map descendants; /* the start time of each verified process, by pid */
    struct fg_map results;     /* of this round, by pid */
    struct fg_cached_pidfd pidfds[FG_CACHED_PIDFD_COUNT]; /* by pid, modulo their number */
    uint64_t refused_records;
    uint64_t refused_files;
};

void fg_verifier_deinit(struct fg_verifier *verifier);

/* Ids are reused, so a result is cached only until this is called again. */
void fg_verifier_begin_round(struct fg_verifier *verifier);

/* Checks that `tid` is a thread of the sender; one of any other process is unrelated. Marks the
 * sender as exited if its pid has been reused. */
enum fg_ancestry fg_verify_thread(struct fg_verifier *verifier, struct fg_sender *sender,
                                  pid_t tid);

/* Whether the process that has this pid now is the command or a descendant. */
bool fg_verify_descendant(struct fg_verifier *verifier, pid_t pid);

/* Drops what is cached for a process that has exited. */
void fg_verifier_forget(struct fg_verifier *verifier, pid_t pid);

/* Sets `is_forbidden` in a map event made from a record, unless the process has the file mapped
 * now or its user could read it. */
void fg_verify_file(struct fg_verifier *verifier, const struct fg_sender *sender,
                    struct fg_event *event);

/* Logs what was refused, if anything. */
void fg_verifier_report(const struct fg_verifier *verifier, const struct fg_log *log);

#endif

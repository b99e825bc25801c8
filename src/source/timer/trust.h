/* Which of the notes' claims to believe. A process can write any note in its own channel, naming
 * any thread and any file, so only the kernel's word counts. */
#ifndef FG_SOURCE_TIMER_TRUST_H
#define FG_SOURCE_TIMER_TRUST_H

#include "fg/base/log.h"
#include "fg/base/map.h"
#include "fg/os/launch.h"
#include "sender.h"

enum fg_kinship {
    FG_KIN_MEMBER, /* the command, or a descendant */
    FG_KIN_GONE,   /* nobody has the id, so all that is known of it is hearsay */
    FG_KIN_STRANGER,
};

#define FG_TRUST_HANDLE_COUNT 8

/* A pidfd, which shows at little cost that a member is still the one that has its pid. */
struct fg_member_handle {
    pid_t pid; /* 0 if there is none */
    int descriptor;
};

/* Set `launch`, which adopts orphans, and zero the rest. */
struct fg_trust {
    const struct fg_launch *launch;
    struct fg_map members;  /* the start time of each that has been traced, by pid */
    struct fg_map verdicts; /* of this round, by pid */
    struct fg_member_handle handles[FG_TRUST_HANDLE_COUNT]; /* by pid, modulo their number */
    uint64_t refused_notes;
    uint64_t refused_files;
};

void fg_trust_deinit(struct fg_trust *trust);

/* Ids pass to other processes, so a verdict holds only until this is called again. */
void fg_trust_begin_round(struct fg_trust *trust);

/* Of the thread `tid` of a sender. A thread of any other process is a stranger. Marks the sender as
 * ended if its pid has passed to another process. */
enum fg_kinship fg_trust_judge(struct fg_trust *trust, struct fg_sender *sender, pid_t tid);

/* Whether the process that has this pid now is the command or a descendant. */
bool fg_trust_is_member(struct fg_trust *trust, pid_t pid);

/* Drops what is kept of a process that has ended. */
void fg_trust_forget(struct fg_trust *trust, pid_t pid);

/* Bars the file of a map event that a note has claimed, unless the process has it mapped now or
 * its user could read it. */
void fg_trust_vet_file(struct fg_trust *trust, const struct fg_sender *sender,
                       struct fg_event *event);

/* Says what was refused, if anything. */
void fg_trust_report(const struct fg_trust *trust, const struct fg_log *log);

#endif

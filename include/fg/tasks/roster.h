/* The processes that the reader has been told about. One that began before the recording, or
 * outside its scope, is described from /proc when it is first heard from. */
#ifndef FG_TASKS_ROSTER_H
#define FG_TASKS_ROSTER_H

#include "fg/base/map.h"
#include "fg/event/queue.h"

/* Zeroed knows nobody. */
struct fg_roster {
    struct fg_map known; /* by pid, a set of thread ids */
    /* A CPU is still sampled while a thread on it cleans up after its exit record. So that these
     * samples have a name, exits can be held back: this period's and the last's, by thread id. */
    bool holds_exits;
    struct fg_map exits[2];
    uint64_t period_end;
};

void fg_roster_deinit(struct fg_roster *roster);

/* Describes the process, unless it is known. */
void fg_roster_introduce(struct fg_roster *roster, pid_t pid, struct fg_queue *queue);

/* Pushes the event, after whatever is needed to understand it. */
void fg_roster_pass(struct fg_roster *roster, const struct fg_event *event, struct fg_queue *queue);

/* Pushes the exits that have been held for long enough at `now`; all of them at UINT64_MAX. */
void fg_roster_advance(struct fg_roster *roster, uint64_t now, struct fg_queue *queue);

#endif

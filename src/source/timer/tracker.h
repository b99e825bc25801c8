/* Turns the agents' notes into events, and makes up from /proc what they cannot tell. */
#ifndef FG_SOURCE_TIMER_TRACKER_H
#define FG_SOURCE_TIMER_TRACKER_H

#include "decode.h"
#include "escapes.h"
#include "fg/event/queue.h"
#include "fg/offcpu/poller.h"
#include "fg/os/procfs.h"
#include "fg/tasks/tasks.h"
#include "trust.h"

/* Set `queue`, `escapes.log` and `trust.launch`, and zero the rest. */
struct fg_tracker {
    struct fg_queue *queue;
    struct fg_offcpu_poller *vigil; /* which events go through, if waiting is recorded; or NULL */
    struct fg_escapes escapes;
    struct fg_trust trust;
    uint64_t now;             /* of this round; no event is later */
    struct fg_sender *sender; /* of the note which is being taken */
    bool is_thread_gone;      /* that of the same note */
    uint64_t cpu_time;        /* the sum of what the notes reported */
    struct fg_tasks tasks;
    struct fg_buffer text;
};

void fg_tracker_init(struct fg_tracker *tracker);
void fg_tracker_deinit(struct fg_tracker *tracker);

/* To be called before each drain. */
void fg_tracker_begin_round(struct fg_tracker *tracker, uint64_t now);

/* The context is the tracker. */
fg_note_taker fg_tracker_take;

/* Tells that a process has ended, and that all its notes have been taken. */
void fg_tracker_mark_gone(struct fg_tracker *tracker, pid_t pid);

/* To be called a few times a second, just after a drain. Ends the processes that were gone at the
 * call before, and looks for code that was mapped without the loader. */
void fg_tracker_sweep(struct fg_tracker *tracker);

/* Adds the processes that the agent has been heard from, and that are still there. */
void fg_tracker_list(struct fg_tracker *tracker, struct fg_ids *ids);

#endif

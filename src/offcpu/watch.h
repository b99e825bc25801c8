/* One thread's part of a vigil: where it waits, and reporting the time on its timesheet. */
#ifndef FG_OFFCPU_WATCH_H
#define FG_OFFCPU_WATCH_H

#include "fg/base/log.h"
#include "fg/offcpu/blocked_stack.h"
#include "fg/offcpu/poll_timing.h"
#include "fg/tasks/poller.h"
#include "timesheet.h"

/* What the watches of one vigil share. */
struct fg_watcher {
    struct fg_poller *census;
    const struct fg_poll_timing *pace;
    enum fg_mode mode;
    uint64_t held_image;
    const struct fg_log *log;
    struct fg_blocked_stack spare;
    bool has_told_of_refusal;
};

/* What is kept for each thread. */
struct fg_watch {
    struct fg_timesheet sheet;
    bool is_counting; /* not before the command is executed, nor once the thread is dead */
    struct fg_blocked_stack wait; /* the last that was seen */
    bool has_wait;
    uint64_t look_turn; /* its count of turns at the last look */
    uint64_t image;     /* of the program that `wait` is in */
};

/* The thread's time counts from `time`. It gets a watch if it has none. */
void fg_watch_start(struct fg_polled_thread *thread, uint64_t time);

/* Reports all that the thread is owed, and frees its watch if it has one. */
void fg_watch_release(struct fg_watcher *watcher, struct fg_polled_thread *thread);

/* The census's observer, whose context is the watcher. */
void fg_watch_take_reading(void *context, struct fg_polled_thread *thread);
void fg_watch_take_departure(void *context, struct fg_polled_thread *thread);

/* Finds where the thread waits, unless it has not run since that was last seen. */
void fg_watch_look(struct fg_watcher *watcher, struct fg_polled_thread *thread);

/* Reports the time owed to its last wait. The thread must have a watch. */
void fg_watch_report_wait(struct fg_watcher *watcher, struct fg_polled_thread *thread);

/* Reports its open wait, and time that has gone too long without a running sample. */
void fg_watch_settle(struct fg_watcher *watcher, struct fg_polled_thread *thread);

/* As fg_offcpu_poller_take_running. */
void fg_watch_take_running(struct fg_watcher *watcher, struct fg_polled_thread *thread,
                           uint64_t time, const struct fg_sample *sample);

#endif

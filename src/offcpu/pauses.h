/* One thread's time in the pauses of a duty cycle, when no switches are recorded. It makes no
 * system call. Times are in nanoseconds. */
#ifndef FG_OFFCPU_PAUSES_H
#define FG_OFFCPU_PAUSES_H

#include "fg/offcpu/readings.h"
#include "fg/offcpu/time_account.h"

/* Zeroed has none. */
struct fg_pauses {
    uint64_t undivided;
    uint64_t recorded[3]; /* time outside pauses and long sleeps, by state */

    /* While the thread is watched: from the start of a pause to that of the next. */
    bool is_watched;
    struct fg_totals_reading last;
    uint64_t change_time;  /* when it last ran in the pause */
    bool is_still;         /* the last reading showed no change */
    uint64_t unseen;       /* in long sleeps that began and ended in the pause */
    uint64_t tail;         /* of the pause, since it last ran */
    uint64_t busy_time;    /* when it was last seen to switch often in a pause */
    uint64_t calm_running; /* in this pause, since then */
};

/* A pause begins. The thread is watched if there is a reading. */
void fg_pauses_begin(struct fg_pauses *pauses, struct fg_totals_reading reading);

/* Takes a later reading of a thread that is watched, in the pause. */
void fg_pauses_watch(struct fg_pauses *pauses, struct fg_totals_reading reading);

/* The pause ends, at the account's time. Long sleeps that lay within it are reported. */
void fg_pauses_end(struct fg_pauses *pauses, uint64_t length, struct fg_time_account *account);

/* Takes the part of the pauses that `length` in this state stands for. `ratio` is the length of the
 * last pause over that of the interval after it. */
uint64_t fg_pauses_take(struct fg_pauses *pauses, enum fg_thread_state state, uint64_t length,
                        double ratio);

/* Takes the end of the last pause, for the sleep that was in progress then. */
uint64_t fg_pauses_take_tail(struct fg_pauses *pauses);

/* Reports what is left with no stack, divided as the recorded time was. Returns the running part
 * instead of reporting it. */
uint64_t fg_pauses_report_rest(struct fg_pauses *pauses, struct fg_time_account *account);

#endif

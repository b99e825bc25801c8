/* The state that the functions of switches.h share with the account of each thread. */
#ifndef FG_OFFCPU_SWITCH_TRACKER_H
#define FG_OFFCPU_SWITCH_TRACKER_H

#include "fg/base/map.h"
#include "fg/offcpu/brief_threads.h"
#include "fg/offcpu/readings.h"
#include "fg/offcpu/time_account.h"

/* How the tracker reads /proc. Each function gets the output's context. */
struct fg_thread_reader {
    /* Returns false to put off this thread and those after it. */
    bool (*inspect)(void *context, pid_t pid, pid_t tid, struct fg_inspection *inspection);
    struct fg_state_reading (*read_state)(void *context, pid_t pid, pid_t tid);
    struct fg_totals_reading (*read_totals)(void *context, pid_t pid, pid_t tid);
};

/* Set the first two fields, and the period in the third, and zero the rest. */
struct fg_switch_tracker {
    struct fg_time_output output;
    struct fg_thread_reader reader;
    struct fg_brief_threads brief;
    struct fg_map threads;
    struct fg_ids unread;     /* the threads whose totals are to be read or taken */
    uint64_t contended_until; /* a while after a thread last had to wait for a CPU on waking */
    uint64_t start;           /* switches before this are ignored */
    uint64_t gap_end;         /* of the last time in which switches were lost */
    uint64_t cpu_time;        /* of all threads so far */
    bool is_paused;
    double pause_ratio; /* the length of the last pause over that of the interval after it */
    uint64_t interval;  /* the number of the present one */
    bool has_wakers;
    uint64_t waker_count; /* for the numbers of struct fg_wake */
    uint64_t wait_count;
};

#endif

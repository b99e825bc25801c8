/* The threads that are being recorded, found and followed through /proc alone. None is stopped,
 * woken or signalled. One thread at a time may use a census. */
#ifndef FG_TASKS_POLLER_H
#define FG_TASKS_POLLER_H

#include "fg/base/map.h"
#include "fg/os/cpu_budget.h"
#include "fg/os/launch.h"
#include "fg/os/task_files.h"
#include "fg/tasks/new_ids.h"
#include "fg/tasks/scope.h"
#include "fg/tasks/synthesize.h"

/* The least mean gap between polls that is worth their cost while no thread is active. */
#define FG_IDLE_GAP (10 * FG_MILLISECOND)

struct fg_polled_process {
    pid_t pid;
    bool is_whole; /* with all its threads and children, rather than chosen threads */
    bool is_root;  /* it was there at the start, and its parent is not watched */
    /* A child that was made as sanitizers make the one that inspects their threads; or 0. */
    pid_t inspector;
    size_t thread_count;

    clockid_t clock;
    uint64_t clock_time;       /* as last read */
    uint64_t children_time;    /* as last read */
    int64_t unexplained;       /* CPU time that the clock has shown and no thread has */
    uint64_t read_running;     /* the sum of its threads' `running`, each as last read */
    uint64_t swept_excess;     /* of its clock over that, at the last sweep */
    uint64_t sweep_clock_time; /* as read in this sweep, or 0 */
    bool is_still;             /* none of its idle threads has run since the sweep before */
    bool is_searched;          /* its idle threads are polled in this round */

    /* What the reader has been told. */
    bool is_announced;
    bool has_other_herald; /* which will tell of its exit */
    uint64_t image;
    struct fg_maps_snapshot maps;
    bool may_have_new_code;
    struct fg_cpu_budget surveying;
};

struct fg_polled_thread {
    struct fg_polled_process *process;
    struct fg_task_files files;
    struct fg_schedstat schedstat; /* as last read */
    struct fg_task_stat stat;      /* as last read */
    uint64_t read_time;            /* of `schedule` */
    uint64_t active_time;          /* when it was last found to have run, or 0 */
    uint64_t used;                 /* CPU time since the recording began */
    uint64_t waited;               /* for a CPU, likewise */

    char announced_name[FG_THREAD_NAME_SIZE];
    bool is_announced;
    bool is_listed; /* among the active */
    bool is_being_stopped;
    bool is_in_repair; /* it waits in calls of ours, which stand for the one named next */
    char repaired_call[32];
    void *note;             /* the source's own, freed with the thread */
    struct fg_watch *watch; /* the observer's own */
};

/* Zeroed is none. */
struct fg_poller_observer {
    void (*take_reading)(void *context, struct fg_polled_thread *thread);   /* of its schedule */
    void (*take_departure)(void *context, struct fg_polled_thread *thread); /* before it is freed */
    void *context;
};

struct fg_poller {
    struct fg_queue *queue;
    struct fg_map processes; /* by pid */
    struct fg_map threads;   /* by tid */
    struct fg_ids active; /* the threads that have run lately; it shrinks only in a poll or sweep */
    struct fg_poller_observer observer;
    const struct fg_launch *launch; /* whose orphans are watched, or NULL */
    pid_t recorder;                 /* never watched, and neither is the calling process */
    struct fg_births births;
    bool has_missed_births;
    struct fg_cpu_budget clocking;
    struct fg_cpu_budget listing;
    struct fg_cpu_budget searching;
    struct fg_cpu_budget sweeping;
    uint64_t seen_time;  /* the CPU time of what has been watched */
    int64_t family_time; /* that of the roots, and of the children that they have waited for */
};

/* Starts with the scope's processes and threads. Events go to `queue`. */
void fg_poller_init(struct fg_poller *census, const struct fg_scope *scope, struct fg_queue *queue);
void fg_poller_deinit(struct fg_poller *census);

/* Also watches the orphans that the launch adopts. */
void fg_poller_follow_orphans(struct fg_poller *census, const struct fg_launch *launch);

/* Adds new threads, drops those that have gone, and reads the schedules of the active. Pointers to
 * threads and processes last until the next call. */
void fg_poller_poll(struct fg_poller *census);

/* Reads every thread's schedule now, and drops those that have gone. */
void fg_poller_sweep(struct fg_poller *census);

/* The first step of a poll, alone. It drops nothing. */
void fg_poller_add_new_threads(struct fg_poller *census);

/* NULL if it is not watched. */
struct fg_polled_thread *fg_poller_thread(const struct fg_poller *census, pid_t tid);

/* Each reads the thread's file again, and fails if it has gone or its gauge is starved. */
bool fg_poller_read_schedstat(struct fg_poller *census, struct fg_polled_thread *thread);
bool fg_poller_read_stat(struct fg_poller *census, struct fg_polled_thread *thread);

/* The CPU time that the targets have used so far, even children too brief to be seen. */
uint64_t fg_poller_cpu_time(struct fg_poller *census);

#endif

/* Finds the threads of a scope and follows their CPU time by polling /proc. No thread is stopped,
 * woken or signalled. A poller is not thread-safe. */
#ifndef FG_TASKS_POLLER_H
#define FG_TASKS_POLLER_H

#include "fg/event/queue.h"
#include "fg/os/cpu_budget.h"
#include "fg/os/launch.h"
#include "fg/os/task_files.h"
#include "fg/tasks/new_ids.h"
#include "fg/tasks/scope.h"
#include "fg/tasks/tasks.h"

/* The shortest mean gap between polls that is worth their cost while no thread is active. */
#define FG_IDLE_GAP (10 * FG_MILLISECOND)

struct fg_polled_process {
    struct fg_process task;
    bool is_whole; /* all its threads and children are polled, rather than chosen threads */
    bool is_root;  /* it was there at the start, and its parent is not polled */
    /* A child that was cloned the way LeakSanitizer clones its tracer; or 0. */
    pid_t leak_checker;

    clockid_t clock;
    uint64_t clock_time; /* as last read */
    uint64_t clock_read_time;
    uint64_t children_time;    /* as last read */
    int64_t unattributed_time; /* CPU time that the clock has shown and no thread has */
    uint64_t threads_time;     /* the sum of its threads' `schedstat.running` */
    uint64_t sweep_excess;     /* of its clock over that sum, at the last sweep */
    uint64_t sweep_clock_time; /* as read in this sweep, or 0 */
    bool skips_idle_threads;   /* in this sweep, since none has run since the previous one */
    bool needs_search;         /* an idle thread may have run */

    bool has_exec_event;
    bool is_delegated;     /* see fg_poller_delegate_events */
    uint64_t image;        /* of the program that the exec event was for */
    uint64_t wanted_stack; /* how much to copy of a stack with no known top, if not the usual */
    uint64_t wanted_until;
    bool has_had_threads;
    uint64_t checked_faults; /* its page faults when its mappings were last checked */
};

struct fg_polled_thread {
    struct fg_thread task;
    struct fg_polled_process *process;
    struct fg_task_files files;
    struct fg_schedstat schedstat; /* as last read */
    struct fg_task_stat stat;      /* as last read */
    uint64_t read_time;            /* of `schedstat` */
    uint64_t active_time;          /* when it was last found to have run, or 0 */
    uint64_t cpu_time;             /* since the recording began */
    uint64_t runqueue_time;        /* likewise */
    bool is_in_active_list;

    /* Set by the ptrace source. */
    bool is_quiet; /* it used little of the time between the last two rounds */
    bool is_being_stopped;
    bool is_in_injected_call; /* its waits then belong to `interrupted_call` */
    char interrupted_call[32];
    void *source_data; /* freed with the thread */

    struct fg_offcpu_thread *offcpu; /* the observer's own */
};

/* Zeroed is none. */
struct fg_poller_observer {
    void (*after_schedstat)(void *context, struct fg_polled_thread *thread);
    void (*before_removal)(void *context, struct fg_polled_thread *thread);
    void *context;
};

struct fg_poller {
    struct fg_queue *queue;
    struct fg_tasks tasks;
    struct fg_map threads; /* an index of all the table's threads, by tid */
    struct fg_ids active;  /* threads that have run lately; it shrinks only in a poll or sweep */
    struct fg_poller_observer observer;
    const struct fg_launch *launch; /* whose orphans are polled, or NULL */
    pid_t recorder;                 /* never polled, and neither is the calling process */
    struct fg_new_ids new_ids;
    bool has_missed_ids;
    struct fg_cpu_budget clock_budget;
    struct fg_cpu_budget listing_budget;
    struct fg_cpu_budget search_budget;
    struct fg_cpu_budget sweep_budget;
    uint64_t polled_time; /* the CPU time of all that has been polled */
    int64_t roots_time;   /* that of the roots, and of the children that they have waited for */
};

/* Starts with the scope's processes and threads. Events go to `queue`. */
void fg_poller_init(struct fg_poller *poller, const struct fg_scope *scope, struct fg_queue *queue);
void fg_poller_deinit(struct fg_poller *poller);

/* Also polls the orphans that the launch adopts. */
void fg_poller_follow_orphans(struct fg_poller *poller, const struct fg_launch *launch);

/* Adds new threads, removes those that have exited, and reads the schedstat of the active ones.
 * Pointers to threads and processes are valid until the next poll or sweep. */
void fg_poller_poll(struct fg_poller *poller);

/* Brings every thread's schedstat up to date, and removes those that have exited. */
void fg_poller_sweep(struct fg_poller *poller);

/* The first step of a poll, alone. It removes nothing. */
void fg_poller_add_new_threads(struct fg_poller *poller);

/* NULL if it is not polled. */
static inline struct fg_polled_thread *fg_poller_thread(const struct fg_poller *poller, pid_t tid)
{
    return fg_map_pointer(&poller->threads, (uint64_t)tid);
}

static inline struct fg_polled_process *fg_poller_process(const struct fg_poller *poller, pid_t pid)
{
    return (struct fg_polled_process *)fg_tasks_find(&poller->tasks, pid);
}

/* Each reads the thread's file again. It fails if the thread has been reaped, or for lack of
 * descriptors or memory. */
bool fg_poller_read_schedstat(struct fg_poller *poller, struct fg_polled_thread *thread);
bool fg_poller_read_stat(struct fg_poller *poller, struct fg_polled_thread *thread);

/* False if the process's clock, read no earlier than `time`, shows that none of its threads has run
 * since its schedstat was last read. That is much cheaper than reading them all. */
bool fg_poller_has_unread_time(struct fg_poller *poller, struct fg_polled_process *process,
                               uint64_t time);

/* Call it once all of the threads for which that was true have been read. What is left was used by
 * threads that have exited. */
void fg_poller_clear_unread_time(struct fg_poller *poller, uint64_t time);

/* The CPU time that the scope has used so far, including children too brief to be polled. */
uint64_t fg_poller_cpu_time(struct fg_poller *poller);

/* The CPU time of the whole processes that are polled and of the children that they have waited
 * for, as last read. It reads nothing, and only its growth means anything. */
uint64_t fg_poller_family_time(const struct fg_poller *poller);

/* Whether the maps snapshot is of the program in the thread's last `stat`, and holds both its code
 * and its stack. */
bool fg_poller_has_mapped(const struct fg_polled_thread *thread,
                          const struct fg_registers *registers);

/* Pushes an exec event for the program in the thread's last `stat`, unless it has had one. */
void fg_poller_synthesize_exec(struct fg_poller *poller, struct fg_polled_thread *thread,
                               uint64_t time);

/* Reads the process's maps through the thread, and pushes what is new, including an exec. */
bool fg_poller_synthesize_maps(struct fg_poller *poller, struct fg_polled_thread *thread,
                               uint64_t time);

/* The same, but only if there may be new code, as of the thread's last `stat`. */
void fg_poller_refresh_maps(struct fg_poller *poller, struct fg_polled_thread *thread,
                            uint64_t time);

/* Pushes the sample, after the thread's name if that is new. */
void fg_poller_push_sample(struct fg_poller *poller, struct fg_polled_thread *thread, uint64_t time,
                           const struct fg_sample *sample);

/* The same, for a sample from when the thread was called `name`. */
void fg_poller_push_named_sample(struct fg_poller *poller, struct fg_polled_thread *thread,
                                 uint64_t time, const struct fg_sample *sample, const char *name);

/* The source pushes the exec or fork event for the program in the thread's last `stat`, and later
 * the process's exit, so the poller must push neither. */
void fg_poller_delegate_events(struct fg_polled_thread *thread);

/* How many bytes from `stack_pointer` upwards are worth copying. `thread_pointer` is the address of
 * the thread's control block, or 0 if that is not known. */
size_t fg_poller_stack_size(const struct fg_polled_thread *thread, uint64_t stack_pointer,
                            uint64_t thread_pointer);

#endif

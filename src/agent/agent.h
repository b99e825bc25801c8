/* The library that the timer source preloads. It has no caller to keep its state, hence the
 * globals. */
#ifndef FG_AGENT_AGENT_H
#define FG_AGENT_AGENT_H

#include <errno.h>
#include <pthread.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <threads.h>

#include "fg/agent/channel.h"
#include "fg/agent/handover.h"
#include "fg/agent/obstacle.h"
#include "machine.h"

#define EXPORTED __attribute__((visibility("default")))

/* The signal that glibc keeps for cancelling threads. It lets no program handle, ignore, block or
 * wait for it, and Go's run time respects that too, so no use of signals can collide with ours. */
#define TIMER_SIGNAL 32
#define TIMER_SIGNAL_BIT (UINT64_C(1) << (TIMER_SIGNAL - 1))

#define CALL_COUNT 512
#define NO_TIMER (-1)
#define PAGE_BYTES ((size_t)4096)

/* It lies in a mapping of its own, above the thread's signal stack. */
struct thread {
    pid_t tid;
    int timer;
    bool has_fired;
    bool is_leaving;
    int64_t due;      /* the CPU time at which the next unit of weight is earned */
    int64_t reported; /* the CPU time of the last note, or of the start */
    uintptr_t stack_top;
    size_t stack_size;
    stack_t signal_stack;
    stack_t declined_stack; /* the program's alternate stack, if it is too small to be used */
    void *(*routine)(void *);
    thrd_start_t standard_routine;
    void *argument;
};

typedef int spawn_function(pid_t *, const char *, const posix_spawn_file_actions_t *,
                           const posix_spawnattr_t *, char *const[], char *const[]);

/* The definitions that the agent's own hide. */
struct originals {
    __typeof__(pthread_create) *pthread_create;
    __typeof__(pthread_cancel) *pthread_cancel;
    __typeof__(thrd_create) *thrd_create;
    __typeof__(sigaction) *sigaction;
    int (*execve)(const char *, char *const[], char *const[]);
    int (*execvpe)(const char *, char *const[], char *const[]);
    int (*fexecve)(int, char *const[], char *const[]);
    spawn_function *posix_spawn;
    spawn_function *posix_spawnp;
};

/* A copy of what FG_AGENT_VARIABLE says, since a program may overwrite its environment. */
struct recorder {
    char secret[FG_SECRET_LENGTH];
    pid_t pid;
    uid_t user;
    uint64_t pid_namespace;
    /* The abstract socket, for a chroot; the file, for another network namespace; and the file by
     * way of /proc, for both at once. */
    struct sockaddr_un addresses[3];
};

struct agent {
    bool has_started;
    bool samples_children; /* a child of fork is to make a channel */
    bool is_counted;       /* by the parent, as a fork */
    const char *path;      /* of this library */
    struct recorder recorder;
    pid_t pid; /* of the process that made the last channel */
    uint64_t image;
    uint64_t first_load_count; /* how many objects had been loaded at the start */
    int64_t period;
    int64_t tick;
    pthread_key_t thread_key;
    struct kernel_action displaced; /* what TIMER_SIGNAL would do without us */
    atomic_bool has_small_stack;    /* some thread's alternate stack may not hold two signals */
    atomic_bool has_originals;
    struct originals originals;

    /* What is known of seccomp filters. */
    unsigned safe_filters; /* how many allow all of the agent's calls */
    atomic_bool has_own_filter;
    atomic_bool has_unsafe_filter;     /* this program has installed one that does not */
    atomic_bool is_handover_forbidden; /* likewise, for the calls that make a channel */
    atomic_bool has_told_of_filter;
    atomic_bool is_forbidden[CALL_COUNT]; /* by the call's number */
};

extern void *__libc_stack_end;

extern struct agent agent;
extern _Thread_local struct thread *this_thread __attribute__((tls_model("initial-exec")));

/* A system call of the agent's own, as machine_call, which fails if a filter would punish it. */
#define KERNEL_ARGUMENTS(a, b, c, d, e, f, ...) \
    (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)
#define KERNEL(number, ...)                   \
    (atomic_load(&agent.is_forbidden[number]) \
         ? -EPERM                             \
         : machine_call(number, KERNEL_ARGUMENTS(__VA_ARGS__, 0, 0, 0, 0, 0, 0)))

/* agent.c */

const struct originals *originals(void);

/* Starts the agent if need be, and says whether this process is being sampled. Keeps errno. */
bool agent_is_sampling(void);

/* Tries again to open a deferred channel, and says whether it did. May be called in the handler. */
bool agent_resume(void);

/* channel.c */

struct handover {
    bool is_fork;        /* the parent has counted this process */
    bool is_for_samples; /* only a process in fg-record's pid namespace may write those */
    bool is_urgent;      /* it may use the room that is kept for when fg-record is behind */
};

/* Makes a channel for this process and hands it over, without waiting. */
bool channel_open(struct handover handover);

/* Whether the last channel_open failed only because fg-record was behind. */
bool channel_is_deferred(void);

/* NULL if this process has none, as in a child that ran no fork handlers. */
struct fg_channel *own_channel(void);

/* Stops this process from writing notes. */
void channel_abandon(void);

/* connect.c */

/* Reads FG_AGENT_VARIABLE's value into `agent`. */
bool read_address(const char *text);

/* Returns a socket that is connected to fg-record, or the negated error: EAGAIN if it is behind. */
long connect_recorder(struct handover handover);

/* Returns what sendmsg does. */
long send_greeting(long link, long memory, bool is_fork);

/* filter.c */

#define ANY_ARGUMENT (-1)

struct call {
    int number;
    int first; /* argument, if it is always the same */
};

struct sock_fprog;

/* Whether the filter certainly lets the call succeed or fail, and does nothing worse. */
bool survives_filter(const struct sock_fprog *filter, struct call call);

/* seccomp.c */

/* Whether the handover is known to be safe from seccomp filters: those that a new program has
 * inherited, and those of a child of fork. */
bool inherited_filters_are_safe(void);
bool own_filters_are_safe(void);

/* notes.c: all of it may be called in a signal handler. */

struct draft {
    struct fg_note *note;
    void *body;
    size_t room; /* for the body */
    struct fg_channel *channel;
    uint32_t slot;
    uint64_t signal_mask; /* to be restored */
};

int64_t read_clock(clockid_t clock);

/* Claims a slot and fills in who is writing. Only a sample may get less room than it wants.
 * False if no slot is free, or there is no channel. Otherwise note_send or note_cancel must follow.
 */
bool note_begin(enum fg_note_kind kind, size_t wanted, struct draft *draft);
void note_send(const struct draft *draft, size_t body_size);
void note_cancel(const struct draft *draft);
void note_escape(enum fg_obstacle obstacle, const char *program);

/* Adds to one of the channel's counters. */
void note_count(_Atomic uint64_t *counter, uint64_t amount);

/* mappings.c */

void announce_program(void);
void announce_library(uintptr_t address_within);

/* sampler.c */

/* Takes TIMER_SIGNAL, and passes those that are not ours to the handler that had it. */
void sampler_install(void);

/* Each acts on the calling thread. */
void sampler_start(struct thread *thread);
void sampler_stop(struct thread *thread);

/* threads.c */

bool adopt_main_thread(void);

/* stacks.c */

/* Makes the calling thread take signals on its signal stack, unless it has an alternate one. */
void signal_stack_offer(const struct thread *thread);

/* False if the stack is in use, and must stay. */
bool signal_stack_withdraw(const struct thread *thread);

#endif

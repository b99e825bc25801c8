/* State and functions shared by the files of the agent, the library that the timer source preloads.
 * The agent is entered from constructors, interposed functions and a signal handler, so its state
 * has to be global. */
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
#include "fg/agent/handshake.h"
#include "fg/agent/preload_check.h"
#include "fg/arch/agent.h"
#include "fg/language/thread.h"

#define EXPORTED __attribute__((visibility("default")))

#define TIMER_SIGNAL FG_AGENT_SIGNAL
#define TIMER_SIGNAL_BIT (UINT64_C(1) << (TIMER_SIGNAL - 1))

#define CALL_COUNT 512
#define NO_TIMER (-1)

/* It shares a mapping with the thread's signal stack, and lies above it. */
struct thread {
    pid_t tid;
    int timer;
    bool has_fired;
    bool is_exiting;
    int64_t due;      /* the CPU time at which the next period ends */
    int64_t reported; /* the CPU time at the last record, or at the start */
    uintptr_t stack_top;
    size_t stack_size;
    uint64_t stack_root; /* from a walk of its language's frames; or 0 */
    stack_t signal_stack;
    stack_t program_stack; /* the program's alternate stack, if it is too small for us */
    void *(*routine)(void *);
    thrd_start_t standard_routine;
    void *argument;
};

typedef int spawn_function(pid_t *, const char *, const posix_spawn_file_actions_t *,
                           const posix_spawnattr_t *, char *const[], char *const[]);

/* The functions that the agent interposes, from dlsym(RTLD_NEXT). */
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
    int (*dlclose)(void *);
};

/* Parsed from FG_AGENT_VARIABLE at the start, since a program may overwrite its environment. */
struct recorder {
    char secret[FG_SECRET_LENGTH];
    pid_t pid;
    uid_t user;
    uint64_t pid_namespace;
    /* The abstract socket, which works in a chroot; the socket's path, which works in another
     * network namespace; and that path under /proc/PID/root, which works in both at once. */
    struct sockaddr_un addresses[3];
};

struct agent {
    bool has_started;
    bool samples_children; /* a forked child should register */
    bool is_counted_fork;  /* the parent has counted it in `forks` */
    const char *path;      /* of this library */
    struct recorder recorder;
    pid_t pid; /* of the process that registered last */
    uint64_t image;
    uint64_t first_load_count; /* how many objects had been loaded at the start */
    int64_t period;
    int64_t first_grace;
    int64_t tick;
    pthread_key_t thread_key;
    struct fg_kernel_sigaction previous_action; /* of TIMER_SIGNAL */
    atomic_bool has_small_stack; /* some thread's alternate stack may not hold two signals */
    atomic_bool has_had_threads; /* besides the first */
    atomic_bool has_originals;
    struct originals originals;

    /* What is known of seccomp filters. */
    unsigned safe_filters; /* how many allow all of the agent's calls */
    atomic_bool has_own_filter;
    atomic_bool has_unsafe_filter;         /* this program has installed one that does not */
    atomic_bool is_registration_forbidden; /* likewise, for the calls that registration needs */
    atomic_bool has_reported_filter;
    atomic_bool is_forbidden[CALL_COUNT]; /* by the call's number */
};

extern void *__libc_stack_end;

extern struct agent agent;
extern _Thread_local struct thread *this_thread __attribute__((tls_model("initial-exec")));

/* The agent's own system calls. Each returns -errno on failure, and fails with EPERM without
 * entering the kernel if a seccomp filter might kill the program for it. */
#define SYSCALL_ARGUMENTS(a, b, c, d, e, f, ...) \
    (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)
#define SYSCALL(number, ...)                  \
    (atomic_load(&agent.is_forbidden[number]) \
         ? -EPERM                             \
         : fg_raw_syscall(number, SYSCALL_ARGUMENTS(__VA_ARGS__, 0, 0, 0, 0, 0, 0)))

/* agent.c */

const struct originals *originals(void);

/* Starts the agent if necessary, and returns whether this process is being sampled. Preserves
 * errno. */
bool agent_is_sampling(void);

/* Retries a deferred registration, and returns whether it succeeded. Async-signal-safe. */
bool agent_resume(void);

/* connect.c */

/* Parses the value of FG_AGENT_VARIABLE into `agent`. */
bool parse_agent_variable(const char *text);

struct registration_options {
    bool is_fork;        /* the parent has counted this process */
    bool is_for_samples; /* only a process in fg-record's pid namespace may write those */
    bool is_urgent;      /* it may use the reserve when fg-record is behind */
};

/* Creates this process's channel and sends it to fg-record, without waiting. */
bool channel_register(struct registration_options options);

/* Whether the last channel_register failed only because fg-record was behind. */
bool registration_is_deferred(void);

/* NULL if this process has none, as in a child that ran no fork handlers. */
struct fg_agent_channel *own_channel(void);

/* Stops this process from writing records. */
void channel_abandon(void);

/* seccomp.c */

/* Whether registering is known to be safe under the seccomp filters that a new program has
 * inherited, and under those that a forked child has. */
bool inherited_filters_are_safe(void);
bool own_filters_are_safe(void);

/* records.c: all but report_library is async-signal-safe. */

struct reservation {
    struct fg_agent_record *record;
    void *body;
    size_t room; /* for the body */
    struct fg_agent_channel *channel;
    uint32_t slot;
    uint64_t signal_mask; /* to be restored */
};

int64_t read_clock(clockid_t clock);

/* Claims a slot and fills in the calling thread's id and name. Only a sample may get less room than
 * `wanted`. False if no slot is free, or there is no channel. Otherwise record_submit or
 * record_discard must follow. */
bool record_reserve(enum fg_agent_record_kind kind, size_t wanted, struct reservation *reservation);
void record_submit(const struct reservation *reservation, size_t body_size);
void record_discard(const struct reservation *reservation);
void report_skipped(enum fg_skip_reason reason, const char *program);

/* Adds to a counter in the channel. */
void add_to_counter(_Atomic uint64_t *counter, uint64_t amount);

/* These report mappings, since the process may exit before fg-record can read its maps file. */
void report_exec(void);
void report_library(uintptr_t address_within);

/* sampler.c */

/* Installs the handler of TIMER_SIGNAL, which forwards other senders' signals to the previous
 * one. */
void sampler_install(void);

/* Each acts on the calling thread. */
void sampler_start(struct thread *thread);
void sampler_stop(struct thread *thread);

/* No requests will come, so this thread and new ones are sampled by their timers at once. */
void sampler_end_grace(void);

/* language.c: async-signal-safe. */

/* The records last until they are released. */
struct language_frames {
    struct fg_span records; /* empty if the process has no plan */
    struct language_slot *slot;
    uint64_t stack_root; /* see fg_walk_stack_root */
};

/* For a process that has a channel. */
struct language_frames language_frames_read(const struct fg_walked_thread *thread);
void language_frames_release(struct language_frames frames);

/* threads.c */

bool sample_main_thread(void);

/* signal_stack.c */

/* Makes it the calling thread's alternate signal stack, unless the thread already has one. */
void signal_stack_install(const struct thread *thread);

/* False if the stack is in use, and must stay mapped. */
bool signal_stack_remove(const struct thread *thread);

/* unload.c */

/* Call them around a fork, the second in both processes. They preserve errno. */
void unload_prepare_fork(void);
void unload_end_fork(bool is_child);

#endif

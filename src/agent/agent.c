/* The agent's start-up: in a new program, and again in a forked child.
 *
 * The timer source preloads this library into the command and its descendants. Each process creates
 * memory that it shares with fg-record (connect.c). Each thread gets a CPU-time timer (threads.c),
 * whose signal handler copies its registers and stack into that memory (sampler.c, records.c). The
 * other files interpose libc functions, so that the program behaves as it would without the agent.
 *
 * Threads are found by interposing pthread_create and thrd_create, and children by pthread_atfork.
 * So threads made by a raw clone or inside libc are not sampled, and a child of _Fork or of a raw
 * clone is sampled only from its next exec. */
#include "agent.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct agent agent;
_Thread_local struct thread *this_thread;

/* Only their addresses matter, which are null unless the program has that sanitizer. */
extern void __asan_init(void) __attribute__((weak));
extern void __tsan_init(void) __attribute__((weak));
extern void __msan_init(void) __attribute__((weak));

EXPORTED void __gmon_start__(void);
EXPORTED const char *__asan_default_options(void);

#define FIND_ORIGINAL(name) \
    (agent.originals.name = (__typeof__(agent.originals.name))dlsym(RTLD_NEXT, #name))

const struct originals *originals(void)
{
    if (!atomic_load(&agent.has_originals)) {
        FIND_ORIGINAL(pthread_create);
        FIND_ORIGINAL(pthread_cancel);
        FIND_ORIGINAL(thrd_create);
        FIND_ORIGINAL(sigaction);
        FIND_ORIGINAL(execve);
        FIND_ORIGINAL(execvpe);
        FIND_ORIGINAL(fexecve);
        FIND_ORIGINAL(posix_spawn);
        FIND_ORIGINAL(posix_spawnp);
        FIND_ORIGINAL(dlclose);
        atomic_store(&agent.has_originals, true);
    }
    return &agent.originals;
}

static void skip_process(enum fg_skip_reason reason)
{
    report_skipped(reason, program_invocation_name);
    channel_abandon();
    agent.samples_children = false;
}

/* atfork handlers are not told whether the fork succeeded, but errno shows it. */
static _Thread_local int errno_before_fork __attribute__((tls_model("initial-exec")));

static _Thread_local bool is_parent_sampled __attribute__((tls_model("initial-exec")));

static void prepare_fork(void)
{
    errno_before_fork = errno;
    unload_prepare_fork();
    is_parent_sampled = own_channel() != NULL;
    errno = 0;
}

/* A child that cannot register cannot report that either, so its parent reports it. */
static void continue_in_parent(void)
{
    unload_end_fork(false);
    if (errno != 0)
        return;
    errno = errno_before_fork;
    if (!is_parent_sampled || !agent_is_sampling())
        return;
    if (!atomic_load(&agent.is_registration_forbidden))
        add_to_counter(&own_channel()->forks, 1);
    else if (!atomic_exchange(&agent.has_reported_filter, true))
        report_skipped(FG_SKIP_CHILD_SECCOMP, program_invocation_name);
}

/* A child inherits the handler and the signal stack, but not the timer or the shared memory. */
static void continue_in_child(void)
{
    unload_end_fork(true);
    errno = errno_before_fork;
    if (this_thread)
        this_thread->timer = NO_TIMER;
    channel_abandon();
    if (!agent.samples_children || !own_filters_are_safe())
        return;
    pid_t parent = agent.pid;
    /* A parent outside the child's pid namespace has no pid there. */
    bool is_in_namespace = SYSCALL(SYS_getppid, 0) == 0;
    agent.is_counted_fork = is_parent_sampled;
    bool is_open =
        channel_register((struct registration_options){agent.is_counted_fork, !is_in_namespace});
    if (is_in_namespace) {
        skip_process(FG_SKIP_NAMESPACE);
        return;
    }
    struct reservation reservation;
    if (!is_parent_sampled) {
        report_exec();
    } else if (record_reserve(FG_AGENT_FORK, 0, &reservation)) {
        reservation.record->parent = parent;
        record_submit(&reservation, 0);
    }
    if ((is_open || registration_is_deferred()) && this_thread)
        sampler_start(this_thread);
}

static enum fg_skip_reason own_skip_reason(void)
{
    if (__asan_init || __tsan_init || __msan_init)
        return FG_SKIP_SANITIZER;
    struct stat status;
    uint64_t wanted = agent.recorder.pid_namespace;
    if (wanted != 0 && stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != wanted)
        return FG_SKIP_NAMESPACE;
    return FG_SKIP_NONE;
}

static void start_sampling(void)
{
    struct timespec tick = {0};
    SYSCALL(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
    agent.tick = tick.tv_nsec;
    agent.image = (uint64_t)read_clock(CLOCK_MONOTONIC);
    enum fg_skip_reason reason = own_skip_reason();
    if (!channel_register(
            (struct registration_options){.is_for_samples = reason == FG_SKIP_NONE}) &&
        !registration_is_deferred())
        return;
    if (reason != FG_SKIP_NONE) {
        skip_process(reason);
        return;
    }
    agent.samples_children = true;
    report_exec();
    sampler_install();
    if (pthread_atfork(prepare_fork, continue_in_parent, continue_in_child) != 0 ||
        !sample_main_thread())
        skip_process(FG_SKIP_NO_TIMER);
}

__attribute__((constructor)) static void start(void)
{
    /* There is no environment until libc has been initialised. */
    if (agent.has_started || !environ)
        return;
    agent.has_started = true;
    int saved = errno;
    originals();
    Dl_info library;
    if (dladdr(&agent, &library))
        agent.path = library.dli_fname;
    const char *address = getenv(FG_AGENT_VARIABLE);
    if (address && parse_agent_variable(address) && inherited_filters_are_safe())
        start_sampling();
    errno = saved;
}

bool agent_is_sampling(void)
{
    start();
    const struct fg_agent_channel *channel = own_channel();
    return channel && !atomic_load(&channel->is_closed);
}

/* During a registration, another thread could see its descriptors and limits, or fork with them. */
static bool has_one_thread(void)
{
    /* The directory's link count is the number of threads plus two. Without /proc, we rely on
     * pthread_create having cancelled the deferred registration. */
    struct stat status = {0};
    SYSCALL(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &status, 0);
    return status.st_nlink <= 3;
}

bool agent_resume(void)
{
    if (!registration_is_deferred())
        return false;
    if (!own_filters_are_safe() || !has_one_thread()) {
        channel_abandon();
        return false;
    }
    if (!channel_register(
            (struct registration_options){agent.is_counted_fork, true, .is_urgent = true}))
        return false;
    report_exec();
    return true;
}

/* Every library's _init calls this gprof hook, if it is defined, before the constructors. It
 * reveals a dlopen without interposing dlopen, which would change whose search path and $ORIGIN
 * apply. */
void __gmon_start__(void)
{
    if (agent_is_sampling() || registration_is_deferred())
        report_library((uintptr_t)__builtin_return_address(0));
}

/* ASan aborts if it is not the first library. The interposed exec functions keep the agent out of
 * such a program, but a raw execve system call bypasses them. */
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
